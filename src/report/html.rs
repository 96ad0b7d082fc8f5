//! One self-contained page. `maud` escapes everything that comes from a record.

use super::chart::{self, Axis, Dot, Line};
use super::findings::METHOD;
use super::series::{Figure, Interval, Results, Series, Workload, grouped};
use super::tables::Table;
use super::units::{amount, duration};
use crate::harness::record::Record;
use maud::{DOCTYPE, Markup, PreEscaped, html};

const TIME: Axis<'_> = Axis { title: "time for one query", label: |seconds| whole(&duration(seconds)) };
const SEARCH_TIME: Axis<'_> = Axis { title: "search time", ..TIME };
const ERROR: Axis<'_> = Axis { title: "largest error (probability)", label: |value| format!("{value:.0e}") };
const TOTAL: Axis<'_> = Axis { title: "total table size (entries)", ..ERROR };
const RATE: Axis<'_> = Axis { title: "samples a second", label: |rate| whole(&amount(rate)) };
const THREADS: Axis<'_> = Axis { title: "threads", ..RATE };
const VARIABLES: Axis<'_> = Axis { title: "model size (variables)", ..RATE };

/// Ticks are round numbers, which need no decimals.
fn whole(label: &str) -> String {
    label.replace(".00", "").replace(".0", "")
}

fn rate(series: &Series<'_>) -> Option<Interval> {
    series.speed(|figures| figures.samples_per_second)
}

pub fn page(results: &Results<'_>) -> String {
    let labels: Vec<String> =
        grouped(results.series(), |series| series.label.clone()).into_iter().map(|group| group.0).collect();
    let (peers, scaling) = (results.peers(), scaling(results));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (results.title()) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                h1 { (results.title()) }
                ul { @for finding in results.findings() { li { (finding) } } }
                @if !results.workloads.iter().all(Workload::is_ordering) {
                    p { "sumout's quickest way to every marginal within " (results.runs[0].accuracy) ":" }
                }
                (table(&results.choices()))
                @if !peers.rows.is_empty() {
                    h2 { "Peers" }
                    p.soft { "Times are times to accuracy. A lead below 1 is a loss." }
                    (table(&peers))
                }
                @for workload in &results.workloads { (section(workload, &labels)) }
                @if !scaling.0.is_empty() {
                    h2 { "Scaling" }
                    .charts { (scaling) }
                }
                h2 { "Method and machine" }
                @for line in results.machines() { p { (line) } }
                p { (METHOD) }
            }
        }
    };
    page.into_string()
}

fn section(workload: &Workload<'_>, labels: &[String]) -> Markup {
    let style = |series: &Series<'_>| labels.iter().position(|label| *label == series.label).unwrap_or(0);
    let against_time = |figure: Figure, admits: fn(&Series<'_>) -> bool| {
        let point = |rung: &super::series::Rung<'_>| {
            Some((rung.figure(|figures| Some(figures.seconds))?.middle, rung.figure(figure)?.middle))
        };
        let line = |series: &Series<'_>| Line {
            name: series.label.clone(),
            style: style(series),
            points: series.rungs.iter().filter_map(point).collect(),
        };
        workload.series.iter().filter(|series| !series.is_wrong() && admits(series)).map(line).collect()
    };
    let dots = |figure: &dyn Fn(&Series<'_>) -> Option<Interval>| {
        workload
            .series
            .iter()
            .filter_map(|series| Some(Dot { name: series.label.clone(), style: style(series), value: figure(series)? }))
            .collect()
    };
    html! {
        h2 { (workload.name) }
        p.soft { (workload.first().variables) " variables, " (workload.first().observed) " observed." }
        (table(&workload.summary()))
        @for refusal in workload.refusals() { p.soft { (refusal) } }
        .charts {
            (chart::lines("Error against time", against_time(|figures| figures.max_error, |series| series.is_sampler()), &TIME, &ERROR))
            (chart::dots("Time to accuracy", dots(&|series| series.time_to_accuracy()), &TIME))
            (chart::dots("Throughput", dots(&rate), &RATE))
            (chart::lines("Order cost against search time", against_time(|figures| Some(figures.log2_total_table_size?.min(1000.0).exp2()), |_| true), &SEARCH_TIME, &TOTAL))
        }
        details {
            summary { "Loading, compiling, latency percentiles and memory" }
            (table(&workload.costs()))
        }
    }
}

/// Throughput along each axis that the records vary, with the others held at their greatest.
fn scaling(results: &Results<'_>) -> Markup {
    let ours = || results.series().filter(|series| series.first().simd.is_some() && rate(series).is_some());
    let (threads, level) = (
        ours().map(|series| series.first().threads).max(),
        ours().last().and_then(|series| series.first().simd.as_ref()),
    );
    let largest = ours().max_by_key(|series| series.first().variables).map(|series| &series.first().workload);
    let holds = |record: &Record| {
        [Some(record.threads) == threads, record.simd.as_ref() == level, Some(&record.workload) == largest]
    };
    let along = |axis: usize| {
        ours()
            .filter(move |series| holds(series.first()).iter().enumerate().all(|(other, &held)| held || other == axis))
    };
    let lines = |axis: usize, x: fn(&Record) -> usize| {
        let line = |(style, (name, series)): (usize, (String, Vec<&Series<'_>>))| {
            let sizes = grouped(series, |series| x(series.first())).into_iter();
            let mut points: Vec<_> = sizes
                .filter_map(|(x, series)| {
                    Some((x as f64, Interval::of(series.into_iter().filter_map(rate).map(|rate| rate.middle))?.middle))
                })
                .collect();
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            Line { name, style, points }
        };
        grouped(along(axis), |series| series.first().method.clone())
            .into_iter()
            .enumerate()
            .map(line)
            .filter(|line| line.points.len() > 1)
            .collect()
    };
    let dot = |(style, series): (usize, &Series<'_>)| {
        Some(Dot {
            name: format!("{}, {}", series.first().method, series.first().simd.as_ref()?),
            style,
            value: rate(series)?,
        })
    };
    let by_level = along(1)
        .enumerate()
        .filter_map(dot)
        .filter(|_| ours().any(|series| series.first().simd.as_ref() != level))
        .collect();
    let on = largest.map_or("", |name| name);
    html! {
        (chart::lines(&format!("By threads, on {on}"), lines(0, |record| record.threads), &THREADS, &RATE))
        (chart::dots(&format!("By SIMD level, on {on}"), by_level, &RATE))
        (chart::lines("By model size", lines(2, |record| record.variables), &VARIABLES, &RATE))
    }
}

fn table(table: &Table) -> Markup {
    html! {
        .scroll { table {
            tr { @for title in &table.header { th { (title) } } }
            @for row in &table.rows { tr { @for cell in row { td { (cell.text) @if let Some(range) = &cell.range { small { (range) } } } } } }
        } }
    }
}

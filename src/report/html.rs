//! One self-contained page. `maud` escapes everything that comes from a record.

use super::chart::{self, Axis, Series};
use super::summary::{log2_total, summary, time_to_accuracy};
use super::{amount, duration, grouped};
use crate::harness::record::{Figures, Record, Verdict};
use maud::{DOCTYPE, Markup, PreEscaped, html};

const TIME: Axis<'_> = Axis { title: "time per query", label: |seconds| whole(&duration(seconds)) };
const SEARCH_TIME: Axis<'_> = Axis { title: "search time", ..TIME };
const TOTAL: Axis<'_> = Axis { title: "total table size (entries)", label: |entries| format!("{entries:.0e}") };
const ERROR: Axis<'_> = Axis { title: "largest error in a probability", label: |error| format!("{error:.0e}") };
const THROUGHPUT: Axis<'_> = Axis { title: "samples a second", label: |rate| whole(&amount(rate)) };

/// Ticks are powers of ten, which need no decimals.
fn whole(label: &str) -> String {
    label.replace(".00", "").replace(".0", "")
}

/// `records` is not empty.
pub fn page(records: &[Record]) -> String {
    let (run, workloads) = (&records[0].run, grouped(records, |record| &record.workload));
    let plotted = records.iter().filter(|record| {
        record.figures.as_ref().is_some_and(|figures| figures.samples.is_some() || figures.width.is_some())
    });
    let styles: Vec<&str> = grouped(plotted, |record| &record.method).into_iter().map(|group| group.0).collect();
    let is_ordering = records.iter().any(|record| log2_total(record).is_some());
    let wrong = records.iter().filter(|record| record.verdict == Verdict::Wrong).count();
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "sumout: " (run.suite) }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                h1 { "sumout: " (run.suite) }
                @if !is_ordering {
                    p {
                        (records.len()) " measurements; "
                        @if wrong == 0 { "none was wrong without a warning. " } @else { strong { (wrong) " were wrong without a warning. " } }
                        "The quickest way to every marginal within " (run.accuracy) ":"
                    }
                    (table(&["workload", "exact", "approximate"], workloads.iter().map(|(name, records)| vec![name.to_string(), quickest(records, true), quickest(records, false)])))
                }
                @for (name, records) in &workloads { (section(name, records, &styles)) }
                h2 { "Method and machine" }
                p { "sumout " (run.sumout) " on " (run.machine) ", " (run.threads) " of " (run.cores) " cores, " (run.simd) " kernels, seed " (run.seed) ", started " (run.started) "." }
                @if is_ordering {
                    p { "Each heuristic runs once. The tuner runs afresh at times that grow fourfold; its row is for the longest." }
                } @else { p {
                    "Each sampler runs at sample counts that grow fourfold, several times each with different seeds; figures are medians. "
                    "A time covers one whole query, compiling the plan or ordering the variables included, but not loading the model. "
                    "Time to accuracy is that of the first count from which the largest error stays within the target, so it may overstate by up to four times. "
                    "Other columns are for the largest count. Every timed answer is checked against the exact method that its row names."
                } }
            }
        }
    };
    page.into_string()
}

fn quickest(records: &[&Record], exact: bool) -> String {
    let is_exact =
        |record: &&Record| record.method.parse::<crate::Method>().is_ok_and(|method| method.algorithm.is_exact());
    let methods = grouped(records.iter().copied().filter(|record| is_exact(record) == exact), |record| &record.method);
    let times = methods.iter().filter_map(|(method, rungs)| Some((time_to_accuracy(rungs)?, method)));
    times
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .map_or_else(|| "none".into(), |(seconds, method)| format!("{method}, {}", duration(seconds)))
}

fn section(name: &str, records: &[&Record], styles: &[&str]) -> Markup {
    let methods = grouped(records.iter().copied(), |record| &record.method);
    let series = |point: fn(&Figures) -> Option<(f64, f64)>| -> Vec<Series<'_>> {
        let all = methods.iter().filter_map(|(name, rungs)| {
            let points = rungs
                .iter()
                .filter_map(|rung| point(rung.figures.as_ref()?))
                .filter(|point| point.0 > 0.0 && point.1 > 0.0);
            Some(Series { name, style: styles.iter().position(|style| style == name)?, points: points.collect() })
        });
        all.filter(|series| !series.points.is_empty()).collect()
    };
    let errors = series(|figures| Some((figures.seconds, figures.max_error?)));
    let costs = series(|figures| Some((figures.seconds, figures.log2_total_table_size?.min(1000.0).exp2())));
    let (header, rows) = summary(records);
    let rates = series(|figures| Some((figures.samples_per_second?, 1.0)));
    html! {
        h2 { (name) }
        p.soft { (records[0].variables) " variables, " (records[0].observed) " observed." }
        (table(&header[1..], rows.into_iter().map(|row| row[1..].to_vec())))
        @for record in records.iter().filter(|record| record.verdict == Verdict::Refused) {
            p.soft { (record.method) " refused: " (record.note.as_deref().unwrap_or("")) }
        }
        .charts {
            @if !errors.is_empty() { (chart::lines(&errors, &TIME, &ERROR)) }
            @if !costs.is_empty() { (chart::lines(&costs, &SEARCH_TIME, &TOTAL)) }
            @if !rates.is_empty() { (chart::dots(&rates, &THROUGHPUT)) }
        }
    }
}

fn table(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Markup {
    html! {
        .scroll { table {
            tr { @for title in header { th { (title) } } }
            @for row in rows { tr { @for cell in row { td { (cell) } } } }
        } }
    }
}

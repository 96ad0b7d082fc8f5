//! One row for each workload and method.

use super::{amount, duration, grouped, rounded};
use crate::error::count_from_log2;
use crate::harness::record::{Figures, Record, Verdict};

const ORDER_COLUMNS: [&str; 6] = ["workload", "method", "width", "total size", "over the best", "time"];
const COLUMNS: [&str; 11] = [
    "workload",
    "method",
    "time to accuracy",
    "vs enum",
    "samples/s",
    "ESS/s",
    "max error",
    "Hellinger",
    "p50",
    "p99",
    "check",
];

/// The time of the first rung from which every longer one is accurate too.
pub fn time_to_accuracy(rungs: &[&Record]) -> Option<f64> {
    let accurate = |record: &&Record| {
        let figures = record.figures.as_ref().filter(|_| record.verdict != Verdict::Wrong)?;
        (figures.max_error? <= record.run.accuracy).then_some(figures.seconds)
    };
    rungs.iter().rev().map_while(accurate).last()
}

pub fn log2_total(record: &Record) -> Option<f64> {
    record.figures.as_ref()?.log2_total_table_size
}

/// The header and the rows. Figures other than the time to accuracy are those of the longest rung.
pub fn summary(records: &[&Record]) -> (&'static [&'static str], Vec<Vec<String>>) {
    match records.iter().any(|record| log2_total(record).is_some()) {
        true => (&ORDER_COLUMNS, order_rows(records.iter().copied())),
        false => (&COLUMNS, rows(records.iter().copied())),
    }
}

fn order_rows<'a>(records: impl IntoIterator<Item = &'a Record>) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    for (workload, records) in grouped(records, |record| &record.workload) {
        let least = records.iter().filter_map(|record| log2_total(record)).fold(f64::INFINITY, f64::min);
        for (method, rungs) in grouped(records, |record| &record.method) {
            let cells = rungs[rungs.len() - 1].figures.as_ref().and_then(|figures| {
                let (width, total) = (figures.width?, figures.log2_total_table_size?);
                let ratio =
                    if total - least < 10.0 { rounded((total - least).exp2()) } else { count_from_log2(total - least) };
                Some([width.to_string(), count_from_log2(total), ratio + "x", duration(figures.seconds)])
            });
            rows.push(
                [workload.into(), method.into()]
                    .into_iter()
                    .chain(cells.unwrap_or_else(|| ["unfinished", "-", "-", "-"].map(String::from)))
                    .collect(),
            );
        }
    }
    rows
}

fn rows<'a>(records: impl IntoIterator<Item = &'a Record>) -> Vec<Vec<String>> {
    let mut rows = Vec::new();
    for (workload, records) in grouped(records, |record| &record.workload) {
        let enumeration = records
            .iter()
            .find(|record| record.method == "enum")
            .and_then(|record| Some(record.figures.as_ref()?.seconds));
        for (method, rungs) in grouped(records, |record| &record.method) {
            let (last, reached) = (rungs[rungs.len() - 1], time_to_accuracy(&rungs));
            let shown = |figure: fn(&Figures) -> Option<f64>, show: fn(f64) -> String| {
                last.figures.as_ref().and_then(figure).map(show)
            };
            let verdict =
                if rungs.iter().any(|rung| rung.verdict == Verdict::Wrong) { Verdict::Wrong } else { last.verdict };
            let check = match (verdict, &last.note, &last.reference) {
                (Verdict::Warned, Some(codes), _) => format!("warned: {codes}"),
                (Verdict::Ok, _, Some(reference)) if reference == method => "reference".into(),
                (Verdict::Ok | Verdict::Wrong, _, Some(reference)) => format!("{} by {reference}", verdict.name()),
                _ => verdict.name(),
            };
            let cells = [
                Some(workload.into()),
                Some(method.into()),
                reached.map(duration).or_else(|| shown(|figures| figures.max_error, |_| "not reached".into())),
                enumeration
                    .zip(reached)
                    .map(|(slow, fast)| slow / fast)
                    .map(|ratio| if ratio < 0.1 { format!("{ratio:.1e}x") } else { format!("{}x", rounded(ratio)) }),
                shown(|figures| figures.samples_per_second, amount),
                shown(|figures| figures.ess_per_second, amount),
                shown(|figures| figures.max_error, |error| format!("{error:.1e}")),
                shown(|figures| figures.hellinger, |error| format!("{error:.1e}")),
                shown(|figures| Some(figures.latency_p50), duration),
                shown(|figures| Some(figures.latency_p99), duration),
                Some(check),
            ];
            rows.push(cells.map(|cell| cell.unwrap_or_else(|| "-".into())).into());
        }
    }
    rows
}

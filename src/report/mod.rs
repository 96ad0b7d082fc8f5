//! Reports, made from saved records alone.

mod chart;
mod html;
mod summary;

pub use html::page;
pub use summary::summary;

use crate::harness::record::Record;

/// Groups records by a key, in order of first appearance.
fn grouped<'a>(
    records: impl IntoIterator<Item = &'a Record>,
    key: fn(&Record) -> &str,
) -> Vec<(&'a str, Vec<&'a Record>)> {
    let mut groups: Vec<(&str, Vec<&Record>)> = Vec::new();
    for record in records {
        match groups.iter_mut().find(|group| group.0 == key(record)) {
            Some(group) => group.1.push(record),
            None => groups.push((key(record), vec![record])),
        }
    }
    groups
}

/// Three significant figures.
fn rounded(value: f64) -> String {
    format!(
        "{value:.*}",
        if value >= 99.95 {
            0
        } else if value >= 9.995 {
            1
        } else {
            2
        }
    )
}

fn duration(seconds: f64) -> String {
    let (scale, unit) =
        [(1.0, "s"), (1e-3, "ms")].into_iter().find(|(scale, _)| seconds >= 0.9995 * scale).unwrap_or((1e-6, "µs"));
    format!("{} {unit}", rounded(seconds / scale))
}

fn amount(value: f64) -> String {
    let (scale, unit) = [(1e9, "G"), (1e6, "M"), (1e3, "k")]
        .into_iter()
        .find(|(scale, _)| value >= 0.9995 * scale)
        .unwrap_or((1.0, ""));
    format!("{}{unit}", rounded(value / scale))
}

//! Figures in words.

use crate::error::{bytes_from_log2, count_from_log2};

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

pub fn duration(seconds: f64) -> String {
    let (scale, unit) =
        [(1.0, "s"), (1e-3, "ms")].into_iter().find(|(scale, _)| seconds >= 0.9995 * scale).unwrap_or((1e-6, "µs"));
    format!("{} {unit}", rounded(seconds / scale))
}

pub fn amount(value: f64) -> String {
    let (scale, unit) = [(1e9, "G"), (1e6, "M"), (1e3, "k")]
        .into_iter()
        .find(|(scale, _)| value >= 0.9995 * scale)
        .unwrap_or((1.0, ""));
    format!("{}{unit}", rounded(value / scale))
}

pub fn ratio(value: f64) -> String {
    if (0.1..1e6).contains(&value) { format!("{}x", rounded(value)) } else { format!("{value:.1e}x") }
}

pub fn error(value: f64) -> String {
    format!("{value:.1e}")
}

pub fn bytes(value: f64) -> String {
    bytes_from_log2(value.log2())
}

pub fn entries(log2: f64) -> String {
    count_from_log2(log2)
}

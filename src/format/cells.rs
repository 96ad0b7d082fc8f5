//! Names in CSV cells.

use std::borrow::Cow;

/// `name`, behind an apostrophe if a spreadsheet would take it for a formula. Numbers and bare signs are left alone,
/// so that states such as `-1` and `+` read back into any tool.
pub fn defused(name: &str) -> Cow<'_, str> {
    let is_harmless = name.parse::<f64>().is_ok() || name.chars().all(|c| "+-".contains(c));
    if name.starts_with(['=', '+', '-', '@', '\t', '\r']) && !is_harmless {
        format!("'{name}").into()
    } else {
        name.into()
    }
}

//! Reports and comparisons, made from saved records alone.

mod chart;
mod compare;
mod findings;
mod html;
mod series;
mod tables;
mod text;
mod units;

pub use compare::Comparison;
pub use html::page;
pub use series::Results;
pub use text::{csv_rows, markdown};

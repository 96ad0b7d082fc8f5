//! Methods that pass local information round a factor graph.

pub mod loopy;
mod minibucket;
mod support;

pub use minibucket::Partition;
pub use support::{Search, Support};

//! Methods that pass local information round a factor graph.

mod support;

pub use support::{Search, Support};

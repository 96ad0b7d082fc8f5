//! Methods that pass local information round a factor graph.

mod icm;
pub mod loopy;
mod minibucket;
mod support;

pub use icm::Climber;
pub use minibucket::Partition;
pub use support::{Search, Support};

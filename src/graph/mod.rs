//! Graph structure, with no knowledge of probabilities.

mod dag;
mod lists;
mod undirected;

pub use dag::{ancestors_first, topological_order};
pub use lists::Lists;
pub use undirected::Graph;

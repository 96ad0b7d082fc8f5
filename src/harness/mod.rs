//! Benchmarks that check every answer they time: suites in, records out.

mod evidence;
mod measure;
pub mod record;
pub mod suite;

pub use measure::Harness;

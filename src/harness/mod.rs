//! Benchmarks that check every answer they time: suites in, records out.

pub mod baseline;
mod check;
mod contender;
mod evidence;
mod measure;
mod own;
mod peer;
pub mod record;
mod schedule;
pub mod suite;

pub use schedule::{Harness, Options};

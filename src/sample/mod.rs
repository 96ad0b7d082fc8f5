//! Sampling: each method compiles a [plan](plan), which the [kernel] runs over blocks of lanes.

mod chains;
mod dataset;
mod diagnose;
mod forward;
mod gibbs;
mod kernel;
mod moments;
mod plan;
mod starts;
mod weighted;

pub use dataset::Dataset;
pub use forward::{likelihood_weighting, rejection};
pub use gibbs::gibbs;

use crate::control::Control;
use crate::error::{Error, ErrorKind, Result};
use crate::exact::Question;
use crate::factor::{FactorGraph, ScaledTables};
use crate::model::{Evidence, Model};
use crate::simd::SimdLevel;
use crate::warning::Warning;

/// One query, and how to sample it.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub model: &'a Model,
    pub tables: &'a ScaledTables,
    pub evidence: &'a Evidence,
    /// The model under the evidence, less what is barren for the question.
    pub graph: &'a FactorGraph<'a>,
    pub question: Question<'a>,
    pub samples: Option<u64>,
    pub tolerance: Option<f64>,
    pub chains: Option<usize>,
    pub max_table: usize,
    pub seed: u64,
    pub level: SimdLevel,
    pub control: &'a Control,
}

/// What a sampler found. The lists follow the [`Question`].
pub struct Estimate {
    pub probabilities: Vec<f64>,
    pub standard_errors: Vec<f64>,
    pub ln_total: Option<f64>,
    pub statistics: Statistics,
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Debug, Default)]
pub struct Statistics {
    pub samples: u64,
    pub effective_samples: f64,
    /// Samples of positive weight.
    pub accepted: Option<u64>,
    pub ln_total_error: Option<f64>,
    pub r_hat: Option<f64>,
    pub chains: Option<usize>,
    pub burn_in: Option<u64>,
    pub sweeps: Option<u64>,
}

/// With a tolerance and no other limit, sampling gives up after this many draws of one variable: a few minutes.
const MOST_DRAWS: f64 = (1u64 << 39) as f64;

impl Job<'_> {
    /// The samples to draw, where that is known in advance. By default a million, or fewer for a very large model.
    fn fixed_samples(&self) -> Option<u64> {
        let is_open = self.tolerance.is_some() || self.control.time_left().is_some();
        self.samples
            .or((!is_open).then(|| (2_000_000_000 / self.graph.free.len().max(1) as u64).clamp(4096, 1_000_000)))
    }

    /// Whether to go on from a largest standard error of `error` after `samples`, which cost `draws` each.
    fn wants_more(&self, error: f64, samples: u64, draws: f64) -> bool {
        let Some(tolerance) = self.tolerance else { return false };
        let is_bounded = self.samples.is_some() || self.control.time_left().is_some();
        let projected = samples as f64 * draws * (error / tolerance).powi(2);
        error > tolerance && !self.control.should_stop() && (is_bounded || projected < MOST_DRAWS)
    }

    /// For each variable, where its cells start, if it has cells of its own. Each takes `spare` fewer than its states.
    fn first_cells(&self, spare: usize) -> Result<Vec<Option<usize>>> {
        let mut firsts = vec![None; self.model.len()];
        match self.question {
            Question::Marginals(targets) => {
                targets.iter().fold(0, |first, &var| {
                    firsts[var as usize] = Some(first);
                    first + self.model.cards()[var as usize] as usize - spare
                });
            }
            Question::Joint(targets) if self.model.names().table_size(targets) >= plan::MOST_ROWS => {
                return Err(Error::limit(
                    "a sampled joint table is past the limit of 65535 entries; name fewer targets, or use --method jt",
                ));
            }
            Question::Joint(_) => {}
        }
        Ok(firsts)
    }

    /// The refusal for a sampler that found nothing, which the engine may sharpen into a proof.
    fn nothing_found(&self, what: &str, remedy: &str) -> Error {
        if self.control.is_cancelled() {
            return Error::new(ErrorKind::Cancelled, "interrupted before there was a usable sample");
        }
        Error::new(ErrorKind::NoSample, format!("{what}; try {remedy}"))
    }
}

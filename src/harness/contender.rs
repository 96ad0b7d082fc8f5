//! What the harness needs from anything that it measures, ours or a peer's.

use crate::gaussian::Normal;

/// One answer and the time that it took.
#[derive(Default)]
pub struct Trial {
    /// The whole query, `compile_seconds` included.
    pub seconds: f64,
    pub compile_seconds: Option<f64>,
    pub samples: Option<u64>,
    pub effective_samples: Option<f64>,
    pub warnings: Vec<String>,
    pub result: Found,
}

pub enum Found {
    /// Over every state of the model.
    Marginals { probabilities: Vec<f64>, bounds: Bounds, ln_evidence: Option<f64> },
    /// For every variable of a linear-Gaussian network, with standard errors if they were sampled.
    Normals { normals: Vec<Normal>, errors: Option<Vec<Normal>>, ln_evidence: f64 },
    /// Variables, first eliminated first.
    Order(Vec<u32>),
}

impl Default for Found {
    fn default() -> Self {
        Self::Order(Vec::new())
    }
}

/// What an answer claims of its own accuracy.
pub enum Bounds {
    Exact {
        tolerance: f64,
    },
    StandardErrors(Vec<f64>),
    /// A sampler that gives no error bars. Chains are allowed more than independent samples.
    Unstated {
        is_weighting: bool,
    },
    None,
}

pub trait Contender {
    /// `effort` is the samples to draw, or the microseconds to search. A failure is returned in words.
    fn run(&mut self, effort: u64, seed: u64) -> Result<Trial, String>;
    /// The time that reading or generating the model took.
    fn load_seconds(&self) -> f64;
    /// The most memory that its process has held since this was last asked, or else since it began.
    fn peak_bytes(&mut self) -> Option<u64>;
}

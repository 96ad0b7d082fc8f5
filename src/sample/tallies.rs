//! What a sampler added up, before any division. The tallies of a run's shares merge to those of the whole run.

use super::moments::Moments;
use super::visits::Visits;
use super::weighted::{Node, assembled};
use super::{Estimate, Statistics, diagnose};
use crate::error::{Error, ErrorKind, Result};
use crate::warning::Warning;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tallies {
    sums: Sums,
    /// What to try if the sums cannot be trusted.
    remedy: String,
    pub seconds: f64,
    pub(super) proposal: Option<String>,
    pub(super) ln_upper_bound: Option<f64>,
    /// A warning that zeros can split the chains.
    pub(super) zeros: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sums {
    Weights { ln_scale: f64, leaves: u64, nodes: Vec<Node> },
    Visits(Visits),
}

impl Tallies {
    pub(super) fn new(sums: Sums, remedy: &str, seconds: f64) -> Self {
        Self { sums, remedy: remedy.into(), seconds, proposal: None, ln_upper_bound: None, zeros: None }
    }

    /// Adds the next share of the same run. `None` if it did not run the same plan.
    pub fn followed_by(mut self, next: Self) -> Option<Self> {
        match (&mut self.sums, next.sums) {
            (
                Sums::Weights { ln_scale, leaves, nodes },
                Sums::Weights { ln_scale: scale, leaves: count, nodes: more },
            ) if (*ln_scale, *leaves, &self.proposal) == (scale, count, &next.proposal) => nodes.extend(more),
            (Sums::Visits(visits), Sums::Visits(more)) if visits.lengths == more.lengths => {
                visits.groups.extend(more.groups)
            }
            _ => return None,
        }
        Some(Self { seconds: self.seconds.max(next.seconds), ..self })
    }

    /// For the tallies of a whole run.
    pub fn estimate(self) -> Result<Estimate> {
        let Self { sums, remedy, seconds, proposal, ln_upper_bound, zeros } = self;
        let mut estimate = match sums {
            Sums::Weights { ln_scale, leaves, nodes } => weighed(&assembled(nodes, leaves)?, ln_scale, &remedy)?,
            Sums::Visits(visits) => visits.estimate(&remedy),
        };
        estimate.statistics = Statistics { seconds, proposal, ln_upper_bound, ..estimate.statistics };
        estimate.warnings.extend(zeros.map(|message| Warning::new("zeros-split-chain", message)));
        Ok(estimate)
    }
}

fn weighed(moments: &Moments, ln_scale: f64, remedy: &str) -> Result<Estimate> {
    if moments.positive == 0 {
        let message = format!("none of {} samples agreed with the evidence; try {remedy}", moments.samples);
        return Err(Error::new(ErrorKind::NoSample, message));
    }
    let (probabilities, standard_errors) = moments.shares().unzip();
    let statistics = Statistics {
        samples: moments.samples,
        effective_samples: moments.effective_samples(),
        accepted: Some(moments.positive),
        ln_total_error: Some(moments.ln_mean_weight_error()),
        ..Statistics::default()
    };
    let (ln_total, warnings) = (Some(ln_scale + moments.ln_mean_weight()), diagnose::weights(moments, remedy));
    Ok(Estimate { probabilities, standard_errors, ln_total, statistics, warnings })
}

//! An answer from somebody else's method.

#![deny(missing_docs)]

use super::naming::Naming;
use super::{Assignment, Bounds, Found, Trial};
use crate::harness::task::Task;
use crate::harness::workload::Workload;
use std::collections::BTreeMap;

/// An exact answer may come from probabilities read in single precision, unless it claims to be nearer.
const USUAL_TOLERANCE: f64 = 1e-5;
/// A row that is further than this from summing to 1 is taken for counts or weights. Ten states, each rounded to two decimals,
/// stay within it.
const MOST_ROUNDING: f64 = 0.05;

/// A [`Solver`](super::solver::Solver)'s answer, and what it claims of it. Every claim is checked.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Solution {
    pub(super) rows: Vec<Vec<f64>>,
    pub(super) standard_errors: Option<Vec<Vec<f64>>>,
    pub(super) ln_evidence: Option<f64>,
    pub(super) ln_evidence_standard_error: Option<f64>,
    pub(super) states: Vec<u16>,
    pub(super) ln_value: Option<f64>,
    pub(super) ln_upper_bound: Option<f64>,
    pub(super) order: Vec<u32>,
    pub(super) path: Option<Vec<[usize; 2]>>,
    pub(super) samples: Option<u64>,
    pub(super) effective_samples: Option<f64>,
    pub(super) is_exact: bool,
    /// How near an exact answer claims to be.
    pub(super) tolerance: Option<f64>,
    pub(super) warnings: Vec<String>,
    pub(super) metrics: BTreeMap<String, f64>,
    /// Zero until it has been timed.
    pub(super) seconds: f64,
}

impl Solution {
    /// A distribution for each target, or a table for each pair. For `joint` it is one table, last target fastest; for `evidence`, none.
    pub fn probabilities(rows: Vec<Vec<f64>>) -> Self {
        Self { rows, ..Self::default() }
    }

    /// For `mpe` and `mmap`: a state for each target, and if known a bound on the log of the best value.
    pub fn assignment(states: Vec<u16>, ln_upper_bound: Option<f64>) -> Self {
        Self { states, ln_upper_bound, ..Self::default() }
    }

    /// For `order`: the unobserved variables, first eliminated first.
    pub fn order(order: Vec<u32>) -> Self {
        Self { order, ..Self::default() }
    }

    /// Claims that it is right but for rounding, or that no assignment is better.
    pub fn exact(self) -> Self {
        Self { is_exact: true, ..self }
    }

    /// The samples drawn, and if known how many independent ones they are worth.
    pub fn samples(self, drawn: u64, effective: Option<f64>) -> Self {
        Self { samples: Some(drawn), effective_samples: effective, ..self }
    }

    /// One for each probability.
    pub fn standard_errors(self, rows: Vec<Vec<f64>>) -> Self {
        Self { standard_errors: Some(rows), ..self }
    }

    /// The natural log of the probability of the evidence, and if known its standard error.
    pub fn ln_evidence(self, ln_evidence: f64, standard_error: Option<f64>) -> Self {
        Self { ln_evidence: Some(ln_evidence), ln_evidence_standard_error: standard_error, ..self }
    }

    /// Adds the code of a reason to distrust it.
    pub fn warning(mut self, code: &str) -> Self {
        self.warnings.push(code.into());
        self
    }

    /// Adds a figure of your own, which goes into the record.
    pub fn metric(mut self, name: &str, value: f64) -> Self {
        self.metrics.insert(name.into(), value);
        self
    }

    /// Refuses an answer of the wrong shape.
    pub(super) fn into_trial(mut self, workload: &Workload, naming: Naming) -> Result<Trial, String> {
        self.metrics.retain(|_, value| value.is_finite());
        let tolerance = self.tolerance.map_or(USUAL_TOLERANCE, |claimed| claimed.min(USUAL_TOLERANCE));
        let result = match workload.task() {
            Task::Order => self.path.map_or(Found::Order(self.order), Found::Path),
            Task::Mpe | Task::Mmap => Found::Assignment(Assignment {
                states: self.states,
                ln_value: self.ln_value,
                ln_upper_bound: self.ln_upper_bound,
                is_proved: self.is_exact,
                tolerance,
            }),
            Task::Evidence if self.ln_evidence.is_none() => {
                return Err("unreadable reply: it needs `ln_evidence`".into());
            }
            Task::Marginals | Task::Joint | Task::Evidence => {
                let bounds = match self.standard_errors {
                    _ if self.is_exact => Bounds::Exact { tolerance },
                    Some(errors) => Bounds::StandardErrors(cells(&errors, "standard errors", workload, naming)?),
                    None => Bounds::Unstated,
                };
                let probabilities = cells(&self.rows, "probabilities", workload, naming)?;
                let sums = self.rows.iter().take(workload.rows().len()).map(|row| row.iter().sum::<f64>());
                if let Some((row, sum)) = sums.enumerate().find(|(_, sum)| (sum - 1.0).abs() > MOST_ROUNDING) {
                    let whose = row_name(row, workload, naming);
                    return Err(format!(
                        "unreadable reply: the probabilities of {whose} sum to {sum}; divide them by that"
                    ));
                }
                Found::Sums { probabilities, ln_evidence: self.ln_evidence, bounds }
            }
        };
        Ok(Trial {
            seconds: self.seconds,
            samples: self.samples.filter(|_| !self.is_exact),
            effective_samples: self.effective_samples.filter(|&effective| effective > 0.0 && effective.is_finite()),
            warnings: self.warnings,
            metrics: self.metrics,
            ln_evidence_standard_error: self.ln_evidence_standard_error,
            result,
            ..Trial::default()
        })
    }
}

/// The `rows` end to end, if each is as long as the workload's.
fn cells(rows: &[Vec<f64>], what: &str, workload: &Workload, naming: Naming) -> Result<Vec<f64>, String> {
    let lengths = workload.rows();
    let is_short = |&(row, &length): &(usize, &usize)| rows.get(row).map(Vec::len) != Some(length);
    let Some((row, length)) = lengths.iter().enumerate().find(is_short) else {
        return Ok(rows[..lengths.len()].concat());
    };
    Err(format!("unreadable reply: {} needs {length} {what}", row_name(row, workload, naming)))
}

fn row_name(row: usize, workload: &Workload, naming: Naming) -> String {
    match workload.task() {
        Task::Joint => "the joint".into(),
        _ if !workload.pairs.is_empty() => format!("entry {row} of `pairs`"),
        _ => naming.variable(workload, workload.targets[row]),
    }
}

//! Queries on a linear-Gaussian network.

use super::{Algorithm, Diagnostics, Method, Query};
use crate::control::{Control, thread_pool};
use crate::error::{Error, ErrorKind, Result};
use crate::gaussian::{Budget, Normal, Posterior, Sampler};
use crate::model::GaussianNetwork;
use crate::sample::{Statistics, diagnose};
use crate::warning::Warning;
use rayon::prelude::*;
use std::time::Instant;

const MOST_JOINT_TARGETS: usize = 4096;
/// With a tolerance and no other limit, sampling gives up after this many draws of one variable: a minute or so.
const MOST_DRAWS: u64 = 1 << 34;

/// Posterior means and variances, and how far to trust them.
#[derive(Clone, Debug)]
pub struct GaussianAnswer {
    pub(crate) network: GaussianNetwork,
    algorithm: Algorithm,
    pub(crate) targets: Vec<u32>,
    /// By variable, for targets and observed variables.
    pub(crate) normals: Vec<Option<Normal>>,
    pub(crate) errors: Option<Vec<Normal>>,
    covariance: Option<Vec<f64>>,
    ln_evidence: f64,
    diagnostics: Diagnostics,
    warnings: Vec<Warning>,
}

impl GaussianNetwork {
    /// The posterior of each target, or of every unobserved variable. The method is `gaussian`, which is exact and
    /// which `auto`, `ve` and `jt` stand for here; or `prior` or `lw`.
    pub fn marginals(&self, query: &Query, method: &Method) -> Result<GaussianAnswer> {
        let (evidence, targets) = query.resolve_values(self)?;
        self.answer(&evidence, targets, method, false)
    }

    /// As [`GaussianNetwork::marginals`], exactly, with the targets' [covariance](GaussianAnswer::covariance).
    pub fn joint(&self, query: &Query, method: &Method) -> Result<GaussianAnswer> {
        let (evidence, targets) = query.resolve_values(self)?;
        if targets.len() > MOST_JOINT_TARGETS {
            return Err(Error::limit(format!(
                "a covariance is past the limit of {MOST_JOINT_TARGETS} targets; name fewer"
            )));
        }
        self.answer(&evidence, targets, method, true)
    }

    /// Independent samples of all the variables, one sample after another.
    pub fn sample(&self, samples: usize, seed: u64) -> Result<Vec<f64>> {
        let cells = crate::model::limits::DATA_CELLS.check(samples.saturating_mul(self.len()))?;
        let (evidence, all) = (vec![None; self.len()], Vec::from_iter(0..self.len() as u32));
        let (sampler, mut values) = (Sampler::new(self, &evidence, &all, seed), vec![0.0; cells]);
        let blocks = values.par_chunks_mut(sampler.lanes * self.len()).enumerate();
        blocks.for_each(|(block, part)| part.copy_from_slice(&sampler.values(block as u64)[..part.len()]));
        Ok(values)
    }

    pub(crate) fn answer(
        &self,
        evidence: &[Option<f64>],
        targets: Vec<u32>,
        method: &Method,
        joint: bool,
    ) -> Result<GaussianAnswer> {
        method.check_options()?;
        let (started, control) = (Instant::now(), method.control.within(method.time));
        let free: Vec<u32> = targets.iter().copied().filter(|&var| evidence[var as usize].is_none()).collect();
        let mut answer = GaussianAnswer {
            network: self.clone(),
            algorithm: method.algorithm,
            targets,
            normals: evidence.iter().map(|value| value.map(|mean| Normal { mean, variance: 0.0 })).collect(),
            errors: None,
            covariance: None,
            ln_evidence: 0.0,
            diagnostics: Diagnostics::default(),
            warnings: Vec::new(),
        };
        let is_observed = evidence.iter().any(Option::is_some);
        let mut work = || {
            answer.diagnostics.threads = rayon::current_num_threads();
            match method.algorithm {
                _ if method.device != super::Device::Cpu => {
                    Err(Error::unsupported("a linear-Gaussian network does not run on a GPU; use --device cpu"))
                }
                Algorithm::Auto | Algorithm::Gaussian | Algorithm::Elimination | Algorithm::JunctionTree => {
                    answer.solve(evidence, &free, joint, &control)
                }
                Algorithm::PRIOR if is_observed => {
                    Err(Error::unsupported("prior sampling takes no evidence; use --method lw"))
                }
                Algorithm::PRIOR | Algorithm::WEIGHTING if !joint => answer.sample(evidence, &free, method, &control),
                other => Err(Error::unsupported(format!(
                    "{other} does not answer this on a linear-Gaussian network; use --method gaussian, or lw for marginals"
                ))),
            }
        };
        match method.threads {
            Some(threads) => thread_pool(threads)?.install(work)?,
            None => work()?,
        }
        let normals = answer.normals.iter().flatten().chain(answer.errors.iter().flatten());
        if !normals.flat_map(|normal| [normal.mean, normal.variance]).chain([answer.ln_evidence]).all(f64::is_finite) {
            return Err(Error::limit(
                "a mean or variance is past the limit of double precision; rescale the variables",
            ));
        }
        // Exactly 0, where rounding would leave something like 2e-16.
        answer.ln_evidence = if is_observed { answer.ln_evidence } else { 0.0 };
        answer.diagnostics.seconds = started.elapsed().as_secs_f64();
        Ok(answer)
    }
}

impl GaussianAnswer {
    fn solve(&mut self, evidence: &[Option<f64>], free: &[u32], joint: bool, control: &Control) -> Result<()> {
        let advised =
            |error: Error| if error.kind() == ErrorKind::Limit { error.advising("or try --method lw") } else { error };
        let posterior = Posterior::new(&self.network, evidence, free, control).map_err(advised)?;
        (self.algorithm, self.ln_evidence) = (Algorithm::Gaussian, posterior.ln_evidence);
        free.iter().zip(posterior.marginals(free)).for_each(|(&var, normal)| self.normals[var as usize] = Some(normal));
        let is_free = |var: &u32| evidence[*var as usize].is_none();
        let row = |var: &u32| {
            let mut found = if is_free(var) { posterior.covariances(*var, free) } else { Vec::new() }.into_iter();
            Vec::from_iter(
                self.targets.iter().map(|other| is_free(other).then(|| found.next()).flatten().unwrap_or(0.0)),
            )
        };
        self.covariance = joint.then(|| self.targets.par_iter().flat_map_iter(row).collect());
        Ok(())
    }

    fn sample(&mut self, evidence: &[Option<f64>], free: &[u32], method: &Method, control: &Control) -> Result<()> {
        let (sampler, count) = (Sampler::new(&self.network, evidence, free, method.seed), self.network.len() as u64);
        let samples = method.samples.unwrap_or(match (method.time, method.tolerance) {
            (Some(_), _) => 1 << 60,
            (None, Some(_)) => MOST_DRAWS / count,
            (None, None) => (1_000_000_000 / count).clamp(4096, 1_000_000),
        });
        let sums = sampler.run(&Budget { samples, tolerance: method.tolerance, control });
        let (mut errors, effective_samples) = (vec![Normal::default(); evidence.len()], sums.effective_samples());
        for (&var, (normal, error)) in free.iter().zip(sampler.estimates(&sums)) {
            (self.normals[var as usize], errors[var as usize]) = (Some(normal), error);
        }
        self.warnings.extend(diagnose::uneven_weights(effective_samples, sums.samples, "--method gaussian"));
        let shortfall =
            diagnose::shortfall(control, method.tolerance, method.samples, sums.samples, sampler.largest_error(&sums));
        self.warnings.extend(shortfall);
        let ln_total_error = Some((1.0 / effective_samples - 1.0 / sums.samples as f64).max(0.0).sqrt());
        self.diagnostics.sampling =
            Some(Statistics { samples: sums.samples, effective_samples, ln_total_error, ..Statistics::default() });
        (self.errors, self.ln_evidence) = (Some(errors), sums.ln_mean_weight());
        Ok(())
    }

    /// The method that ran: `gaussian`, `prior` or `lw`.
    pub fn method(&self) -> &'static str {
        self.algorithm.name()
    }

    /// Whether the answer is right but for rounding.
    pub fn is_exact(&self) -> bool {
        self.algorithm.is_exact()
    }

    /// The natural log of the density of the evidence.
    pub fn ln_evidence(&self) -> f64 {
        self.ln_evidence
    }

    /// Each target's name, mean and variance.
    pub fn marginals(&self) -> impl ExactSizeIterator<Item = (&str, f64, f64)> {
        self.targets.iter().map(|&var| {
            let Normal { mean, variance } = self.normals[var as usize].unwrap_or_default();
            (self.network.skeleton.names().name(var as usize), mean, variance)
        })
    }

    /// The mean of a target or an observed variable.
    pub fn mean(&self, variable: &str) -> Result<f64> {
        Ok(self.find(variable)?.1.mean)
    }

    /// The variance of a target or an observed variable.
    pub fn variance(&self, variable: &str) -> Result<f64> {
        Ok(self.find(variable)?.1.variance)
    }

    /// The standard errors of the mean and of the variance, if they were sampled.
    pub fn standard_errors(&self, variable: &str) -> Result<Option<(f64, f64)>> {
        let (var, _) = self.find(variable)?;
        Ok(self.errors.as_ref().map(|errors| (errors[var].mean, errors[var].variance)))
    }

    /// From [`GaussianNetwork::joint`]: the covariance matrix of the targets as they were named, row by row.
    pub fn covariance(&self) -> Option<&[f64]> {
        self.covariance.as_deref()
    }

    /// How the answer was reached.
    pub fn diagnostics(&self) -> &Diagnostics {
        &self.diagnostics
    }

    /// Reasons to distrust the answer.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    fn find(&self, variable: &str) -> Result<(usize, Normal)> {
        let var = self.network.skeleton.names().find(variable)?;
        Ok((var, self.normals[var].ok_or_else(|| super::answer::not_a_target(variable))?))
    }
}

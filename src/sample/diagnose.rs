//! Reasons to distrust a sampled answer. `docs/methods.md` lists the codes.

use super::Job;
use super::chains::Summary;
use super::moments::Moments;
use crate::warning::Warning;

/// Below this, standard errors are themselves too noisy to trust.
const LEAST_EFFECTIVE: f64 = 200.0;
const MOST_R_HAT: f64 = 1.05;

fn low_ess(effective: f64, remedy: &str) -> Option<Warning> {
    let message = || format!("the samples are worth only {effective:.0} independent ones, too few to trust; {remedy}");
    (effective < LEAST_EFFECTIVE).then(|| Warning::new("low-ess", message()))
}

pub fn weights(moments: &Moments) -> Vec<Warning> {
    low_ess(moments.effective_samples(), "draw more, or try --method jt").into_iter().collect()
}

pub fn chains(summary: &Summary) -> Vec<Warning> {
    let message =
        || format!("the chains disagree (split R-hat {:.2}); run them longer, or try --method jt", summary.r_hat);
    let disagreement = (summary.r_hat > MOST_R_HAT).then(|| Warning::new("high-r-hat", message()));
    disagreement.into_iter().chain(low_ess(summary.effective_samples, "run the chains longer")).collect()
}

/// Says so where a run ended short of what was asked.
pub fn budget(job: &Job<'_>, samples: u64, standard_errors: &[f64]) -> Option<Warning> {
    let error = standard_errors.iter().copied().fold(0.0, f64::max);
    match (job.tolerance, job.samples) {
        _ if job.control.is_cancelled() => {
            Some(Warning::new("interrupted", format!("interrupted after {samples} samples; the answer uses those")))
        }
        (Some(tolerance), _) if error > tolerance => Some(Warning::new(
            "tolerance-not-reached",
            format!(
                "the largest standard error is {error:.2e}, above the tolerance; allow more --time or --samples, or try --method jt"
            ),
        )),
        (None, Some(asked)) if samples < asked => Some(Warning::new(
            "out-of-time",
            format!("the time ran out after {samples} of {asked} samples; raise --time"),
        )),
        _ => None,
    }
}

pub fn progress(job: &Job<'_>, samples: u64) -> String {
    match job.fixed_samples() {
        Some(asked) => {
            format!("sampling: {samples} of {asked} ({}%)", (samples as f64 / asked as f64 * 100.0).min(100.0).floor())
        }
        None => format!("sampling: {samples} so far"),
    }
}

//! Holding a run against what else is known. No figure of a run can show a region that it never drew, so other methods
//! look for mass that it missed, and certain bounds on ln Z may refute it outright.
//!
//! Every doubt has a size, and the standard errors rise to it. A sound second opinion limits that: the run is then known
//! to be off by no more than its distance from that opinion, and the opinion's own error.

use super::diagnose::{Concern, Doubt};
use super::estimate::{Estimate, largest};
use super::findings::{Findings, Miss, WHOLE_RANGE};
use serde::{Deserialize, Serialize};
use sumout_base::message::Message;

/// Less missed mass than this only widens the standard errors.
const TELLING_MISS: f64 = 0.005;
/// By Markov's inequality, an unbiased estimate of Z is this many nats too high in at most one run of twenty.
const LUCKY_EXCESS: f64 = 3.0;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Review {
    pub opinions: Vec<Findings>,
    /// Certain bounds on ln Z.
    pub ln_lower: Option<f64>,
    pub ln_upper: Option<f64>,
    /// Whether annealing has looked for modes, which a proposal from the tables alone may miss.
    pub has_looked_for_modes: bool,
    /// Whether an estimate outside the bounds is moved to the nearer. A baseline keeps its textbook estimate.
    pub keeps_to_bounds: bool,
    pub seconds: f64,
}

/// A run by its own account.
pub struct Judged<'a> {
    pub estimate: Estimate,
    /// `None` for chains that know no total.
    pub findings: Option<Findings>,
    pub doubts: Vec<Doubt>,
    /// The log of the most that a sample can weigh, which bounds ln Z too.
    pub ln_bound: Option<f64>,
    pub remedy: &'a Message,
}

impl Judged<'_> {
    pub fn doubt(&self) -> f64 {
        self.doubts.iter().map(|doubt| doubt.size).fold(0.0, f64::max)
    }
}

impl Review {
    pub fn raise_lower_bound(&mut self, ln_bound: Option<f64>) {
        self.ln_lower = self.ln_lower.into_iter().chain(ln_bound).filter(|bound| bound.is_finite()).reduce(f64::max);
    }

    pub fn lower_upper_bound(&mut self, ln_bound: Option<f64>) {
        self.ln_upper = self.ln_upper.into_iter().chain(ln_bound).filter(|bound| bound.is_finite()).reduce(f64::min);
    }

    /// With what a run found out for itself.
    pub(super) fn joined(mut self, own: Self) -> Self {
        self.opinions.extend(own.opinions);
        self.lower_upper_bound(own.ln_upper);
        self.has_looked_for_modes |= own.has_looked_for_modes;
        self
    }

    fn shortfall_of(&self, run: &Findings) -> f64 {
        self.ln_lower.map_or(0.0, |ln_lower| run.short_of(ln_lower))
    }

    /// The opinions that have some error to their name, and that nothing refutes.
    fn sound_opinions(&self, run: Option<&Findings>) -> Vec<&Findings> {
        let is_sound = |own: &&Findings| {
            let missed = || Miss::worst(self.opinions.iter().chain(run), own).map_or(0.0, |miss| miss.share);
            own.doubt < WHOLE_RANGE && missed().max(self.shortfall_of(own)) <= TELLING_MISS.max(own.doubt)
        };
        self.opinions.iter().filter(is_sound).collect()
    }

    /// Opinions that agree prove nothing while all of them may have missed the same mode.
    pub fn can_vouch(&self) -> bool {
        self.has_looked_for_modes && !self.sound_opinions(None).is_empty()
    }

    /// The run's estimate, with the errors and the warnings that all this calls for.
    pub fn applied(&self, judged: Judged<'_>) -> Estimate {
        let own_doubt = judged.doubt();
        let Judged { mut estimate, findings, doubts, ln_bound, remedy } = judged;
        let Estimate { probabilities, standard_errors, ln_total, statistics, warnings } = &mut estimate;
        warnings.extend(doubts.iter().map(Doubt::warning));

        let sound = self.sound_opinions(findings.as_ref());
        let miss = match &findings {
            Some(run) => Miss::worst(&self.opinions, run),
            None => {
                let misses = sound.iter().filter_map(|other| other.beyond_shares(probabilities, standard_errors));
                misses.max_by(|a, b| a.share.total_cmp(&b.share))
            }
        };
        miss.inspect(|miss| miss.widen(probabilities, standard_errors));
        let missed =
            miss.map_or(0.0, |miss| miss.share).max(findings.as_ref().map_or(0.0, |run| self.shortfall_of(run)));
        if missed > TELLING_MISS {
            let finding = format!(
                "another method finds about {:.1}% of the probability where this one drew too seldom or never",
                100.0 * missed
            );
            warnings.push(Doubt::new(Concern::MissedMass, missed, finding, remedy).warning());
        }

        let doubt = own_doubt.max(missed).min(WHOLE_RANGE);
        let reach = |own: &Findings| largest(&own.errors).max(own.doubt);
        let witness =
            sound.into_iter().filter(|_| self.has_looked_for_modes).min_by(|a, b| reach(a).total_cmp(&reach(b)));
        for (cell, (error, share)) in standard_errors.iter_mut().zip(&*probabilities).enumerate() {
            let distance = |other: &Findings| (other.shares[cell] - share).hypot(other.errors[cell].max(other.doubt));
            *error = error.max(witness.map_or(doubt, distance).min(doubt));
        }

        statistics.checking_seconds = self.seconds;
        statistics.ln_lower_bound = self.ln_lower;
        statistics.ln_upper_bound = self.ln_upper;
        if let (Some(ln_total), Some(error)) = (ln_total, &mut statistics.ln_total_error) {
            // With nothing else to go by, two errors reach as far as the truth can be, on either side.
            let ln_ceiling =
                self.ln_upper.into_iter().chain(ln_bound.filter(|&bound| bound < f64::MAX)).reduce(f64::min);
            let above = ln_ceiling.map_or(LUCKY_EXCESS, |ceiling| (ceiling - *ln_total).abs());
            let below = self.ln_lower.map_or(LUCKY_EXCESS, |floor| (*ln_total - floor).min(LUCKY_EXCESS));
            let unwitnessed = if doubt < WHOLE_RANGE { 2.0 * doubt } else { above.max(below) / 2.0 };
            let distance =
                |other: &Findings| (other.ln_total - *ln_total).hypot(other.ln_error().max(2.0 * other.doubt));
            *error = error.max(witness.map_or(unwitnessed, distance).min(2.0 * unwitnessed));
            let bounded =
                ln_total.min(self.ln_upper.unwrap_or(f64::INFINITY)).max(self.ln_lower.unwrap_or(f64::NEG_INFINITY));
            if self.keeps_to_bounds {
                *ln_total = bounded;
            } else if missed > 0.0 {
                *error = error.max(bounded - *ln_total);
            }
        }
        estimate
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sample::Statistics;
    use sumout_base::message;

    #[test]
    fn a_doubted_estimate_at_the_upper_bound_may_still_be_too_high() {
        let estimate = Estimate {
            probabilities: vec![1.0, 0.0],
            standard_errors: vec![0.0; 2],
            ln_total: Some(5.0),
            statistics: Statistics { ln_total_error: Some(0.0), ..Statistics::default() },
            warnings: Vec::new(),
        };
        let doubts = vec![Doubt::unchecked()];
        let judged = Judged { estimate, findings: None, doubts, ln_bound: Some(5.0), remedy: &message!["more time"] };
        let error = Review::default().applied(judged).statistics.ln_total_error.unwrap();
        assert!((-2.0 * error).exp() <= 0.05, "Markov's inequality allows more than {error}");
    }
}

//! Handing a query to a sampler, and which one `auto` takes.

use super::answer::Outcome;
use super::{Algorithm, Engine, Method};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::exact::Question;
use crate::factor::FactorGraph;
use crate::model::Evidence;
use crate::sample::{self, Estimate, Job, Proposal};

impl Engine {
    pub(super) fn sample(
        &self,
        graph: &FactorGraph<'_>,
        evidence: &Evidence,
        question: Question<'_>,
        control: &Control,
    ) -> Result<Outcome> {
        let Method { algorithm, samples, tolerance, chains, max_table, seed, .. } = self.method;
        let (model, tables, level) = (&self.inner.model, &self.tables, self.level);
        let job = Job {
            model,
            tables,
            evidence,
            graph,
            question,
            samples,
            tolerance,
            chains,
            max_table,
            order: self.planner.given(),
            seed,
            level,
            control,
        };
        let outcome = |algorithm, estimate: Result<Estimate>| Ok(Outcome::sampled(algorithm, estimate?));
        match algorithm {
            Algorithm::Prior if !evidence.is_empty() => {
                Err(Error::unsupported("prior sampling takes no evidence; use --method lw or rejection"))
            }
            Algorithm::Prior | Algorithm::Weighting => outcome(algorithm, sample::likelihood_weighting(&job)),
            Algorithm::Rejection => outcome(algorithm, sample::rejection(&job)),
            Algorithm::Importance => outcome(algorithm, sample::importance(&job)),
            Algorithm::Gibbs => outcome(algorithm, sample::gibbs(&job)),
            Algorithm::BlockedGibbs => outcome(algorithm, sample::blocked_gibbs(&job)),
            _ if job.is_vast() => outcome(Algorithm::Gibbs, sample::gibbs(&job)),
            // Independent samples give P(e) and surer error bars, so chains are for where the weights collapse.
            _ => match Proposal::choose(&Job { control: &control.share(0.7), ..job })? {
                proposal if proposal.is_promising() => outcome(Algorithm::Importance, proposal.run(&job)),
                _ => outcome(Algorithm::BlockedGibbs, sample::blocked_gibbs(&job)),
            },
        }
    }
}

//! Most probable assignments.

use super::{Algorithm, Engine, Patience, Query};
use crate::control::Control;
use crate::error::{Error, ErrorKind, Result};
use crate::exact::enumerate::Enumeration;
use crate::exact::{Goal, Maximum};
use crate::model::{Evidence, Model};
use crate::propagate::{Climber, Search, Support};
use crate::rng::{Purpose, stream};
use bumpalo::Bump;

/// Table entries that the search for a possible state to climb from may visit: a few seconds.
const SEARCH_WORK: u64 = 1 << 30;

/// A most probable assignment.
#[derive(Clone, Debug)]
pub struct Explanation {
    pub(crate) model: Model,
    pub(crate) targets: Vec<u32>,
    /// By variable; meaningful for targets and observed variables.
    pub(crate) states: Vec<u16>,
    ln_value: f64,
    is_exact: bool,
}

impl Explanation {
    /// Each target's name, and its state.
    pub fn assignment(&self) -> impl ExactSizeIterator<Item = (&str, &str)> {
        let names = self.model.names();
        self.targets
            .iter()
            .map(|&var| var as usize)
            .map(move |var| (names.name(var), &*names.states(var)[usize::from(self.states[var])]))
    }

    /// The natural log of the product of all tables at the assignment and the evidence, summed over other variables.
    pub fn ln_value(&self) -> f64 {
        self.ln_value
    }

    /// Whether it is proved that no assignment is better. `icm` proves nothing.
    pub fn is_exact(&self) -> bool {
        self.is_exact
    }
}

impl Engine {
    /// The most probable assignment of the targets, summing over other unobserved variables (marginal MAP). With no
    /// target named, that is the most probable explanation of the evidence.
    pub fn mpe(&self, query: &Query) -> Result<Explanation> {
        let (evidence, targets) = query.resolve(&self.model)?;
        self.run(&evidence, |control| {
            let found = self.maximum(&evidence, &self.free_among(&targets, &evidence), control)?;
            let Maximum { ln_value, states } = found.ok_or_else(|| self.impossible(&evidence))?;
            let states =
                evidence.fixed(&self.model).iter().zip(states).map(|(fixed, own)| fixed.unwrap_or(own)).collect();
            let is_exact = self.method.algorithm != Algorithm::Modes;
            Ok(Explanation { model: self.model.clone(), targets, states, ln_value, is_exact })
        })
    }

    fn maximum(&self, evidence: &Evidence, targets: &[u32], control: &Control) -> Result<Option<Maximum>> {
        const REMEDY: &str = "more evidence or --method icm";
        let (arena, inner_evidence) = (Bump::new(), self.inner.evidence(evidence));
        let graph = self.graph(&inner_evidence, targets, &arena);
        match self.method.algorithm {
            Algorithm::Enumeration => Enumeration::new(&self.model, evidence, control)?.maximum(targets),
            Algorithm::Modes if targets.len() < self.free_among(&evidence.unobserved(), evidence).len() => {
                Err(Error::unsupported("icm cannot sum over variables; name no target, or use --method jt"))
            }
            Algorithm::Modes => {
                let climber = Climber::new(&self.model, evidence);
                let found = climber.climb(climber.greedy_start(), control);
                if found.ln_value.is_finite() {
                    return Ok(Some(found));
                }
                let rng = &mut stream(self.method.seed, Purpose::Start, 0);
                let climbed = match Support::new(&graph).search(rng, SEARCH_WORK, control) {
                    Search::Impossible => return Ok(None),
                    Search::Found(start) => Some(climber.climb(start, control)).filter(|top| top.ln_value.is_finite()),
                    Search::NotFound => None,
                };
                let stuck =
                    || Error::new(ErrorKind::NoSample, "icm found no possible state to start from; try --method jt");
                climbed.map(Some).ok_or_else(stuck)
            }
            algorithm if algorithm.is_exact() || algorithm == Algorithm::Auto => {
                let graph = self
                    .tabulated(&graph, &inner_evidence, &arena)
                    .map_err(|e| e.advising(&format!("try {REMEDY}")))?;
                let schedule =
                    self.planner.schedule(&self.inner.model, &graph, Goal::Maximum(targets), Patience::Named, control);
                self.solver(&graph, &schedule.map_err(|refusal| refusal.into_error(REMEDY, control))?, control)
                    .maximum()
            }
            algorithm => Err(Error::unsupported(format!(
                "{algorithm} does not find a most probable assignment; use --method jt or icm"
            ))),
        }
    }
}

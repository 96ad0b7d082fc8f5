//! What a sampler is asked.

use super::review::Review;
use super::{Accelerator, Draws, plan};
use crate::Stopping;
use bumpalo::Bump;
use rand::Rng as _;
use std::sync::Arc;
use sumout_base::control::Control;
use sumout_base::error::{Error, ErrorKind, Result};
use sumout_base::graph::Lists;
use sumout_base::message;
use sumout_base::message::{methods, option};
use sumout_base::rng::{Purpose, stream};
use sumout_base::simd::SimdLevel;
use sumout_base::work::{DRAW, ORDER_MOVE, Work};
use sumout_exact::Question;
use sumout_exact::factor::{FactorGraph, ScaledTables};
use sumout_model::{Evidence, Model};
use sumout_order::{self as order, Problem};
use sumout_population::{Landscape, Moves};

/// A table entry costs a sampler many times what it costs one exact query, so its order is worth this many of those.
const QUERIES_WORTH: f64 = 30.0;
/// The share of a limit on effort that may go on the search for an order.
const ORDER_SHARE: f64 = 0.1;
/// What a run is sized for where only a tolerance ends it.
const OPEN_ENDED_SAMPLES: f64 = 1e6;

/// One query, and how to sample it.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub model: &'a Model,
    pub tables: &'a ScaledTables,
    pub evidence: &'a Evidence,
    /// The same as the user gave them. In `model`, noisy gates may be chains, whose links follow the user's variables.
    pub stated: (&'a Model, &'a Evidence),
    /// The model under the evidence, less what is barren for the question.
    pub graph: &'a FactorGraph<'a>,
    pub question: Question<'a>,
    /// With these, the answer is a joint table over each list. The question is then the marginals of all their variables.
    pub joints: Option<&'a Lists>,
    /// Whether whole samples are wanted, so that a plan must keep the state of every variable.
    pub keeps_states: bool,
    pub samples: Option<u64>,
    pub tolerance: Option<f64>,
    /// What a pilot run may spend in all, in steps. With a tolerance it only sizes the run.
    pub effort: Option<f64>,
    pub chains: Option<usize>,
    pub max_table: usize,
    pub draws: Draws,
    /// An elimination order that the user chose.
    pub order: Option<&'a [u32]>,
    pub seed: u64,
    pub level: SimdLevel,
    pub control: &'a Control,
    pub share: Share,
    /// What runs the plan in place of the CPU kernels. Pilots and starts stay on the CPU.
    pub accelerator: Option<&'a dyn Accelerator>,
    /// Gets second opinions for a run of so much work. A run that is itself one has none.
    pub checker: Option<fn(&Job<'_>, Work) -> Review>,
    /// What the heats of a race found, which its final run is held against.
    pub heats: Option<&'a Review>,
}

/// The part of a run to do here.
#[derive(Clone, Copy, PartialEq)]
pub struct Share {
    pub index: usize,
    pub count: usize,
}

impl Share {
    pub const WHOLE: Self = Self { index: 0, count: 1 };

    /// This share's stretch of so many numbered units of work.
    pub(super) fn of(self, units: u64) -> std::ops::Range<u64> {
        let bound = |index: usize| (u128::from(units) * index as u128 / self.count as u128) as u64;
        bound(self.index)..bound(self.index + 1)
    }
}

/// The most entries that gates are written out to, in all.
const EXPANDED_ENTRIES: usize = 1 << 20;

impl<'a> Job<'a> {
    /// The part of the model that the evidence bears on: in a network, its ancestors.
    pub(super) fn core<'b>(&'b self, arena: &'b Bump) -> FactorGraph<'b> {
        let mut graph = FactorGraph::new(self.model, self.tables, self.evidence, Some(&[]), arena);
        // Proposals and blocks gain from the gates that fit as tables. The others stay gates.
        let _ = graph.expand_gates(self.model, self.evidence, self.max_table, EXPANDED_ENTRIES, arena);
        graph
    }

    /// An elimination order of the variables of `graph`.
    pub(super) fn order(&self, graph: &FactorGraph<'_>, steps: f64, control: &Control) -> Vec<u32> {
        let given = self
            .order
            .map(|order| order.iter().copied().filter(|var| graph.free.binary_search(var).is_ok()).collect::<Vec<_>>());
        given.filter(|order| order.len() == graph.free.len()).unwrap_or_else(|| {
            let problem = Problem::over(&graph.free, graph.cards, &graph.scopes());
            let steps = steps.min(ORDER_SHARE * self.affords(ORDER_MOVE));
            let (found, _) = order::for_inference(&problem, None, QUERIES_WORTH, steps, control);
            found.into_iter().map(|vertex| graph.free[vertex as usize]).collect()
        })
    }

    /// Refuses a cap on tables that cannot hold even one variable.
    pub(super) fn require_room(&self, method: &str) -> Result<()> {
        let widest = self.graph.free.iter().map(|&var| (self.graph.cards[var as usize] as usize, var)).max();
        let Some((states, var)) = widest.filter(|widest| widest.0 > self.max_table) else { return Ok(()) };
        let name = self.model.names().name(var as usize);
        Err(Error::limit(message![
            format!("{method} needs "),
            option("max_table"),
            format!(" {states} or more, for the {states} states of `{name}`; the limit given is {}", self.max_table)
        ]))
    }

    /// How many of `item` the limit on effort allows.
    pub(super) fn affords(&self, item: Work) -> f64 {
        self.effort.map_or(f64::INFINITY, |effort| effort / item.0)
    }

    /// The samples to draw, where that is known in advance and each costs `sample`. By default a million, or fewer for a
    /// very large model.
    pub(super) fn fixed_samples(&self, sample: Work) -> Option<u64> {
        let affordable =
            (self.effort.is_some() && self.tolerance.is_none()).then(|| self.affords(sample).max(1.0) as u64);
        let usual = || self.stopping().fixed_samples(Work(sample.0.max(DRAW.0 * self.graph.free.len() as f64)));
        self.samples.or(affordable).or_else(usual)
    }

    /// About how many samples the run will draw.
    pub(super) fn planned_samples(&self, sample: Work) -> f64 {
        let in_time = self.control.time_for(sample) * rayon::current_num_threads() as f64;
        let planned = self.fixed_samples(sample).map_or(self.affords(sample), |samples| samples as f64).min(in_time);
        if planned.is_finite() { planned } else { OPEN_ENDED_SAMPLES }
    }

    /// Second opinions for this run, whose samples cost `sample` each. Of a run in shares, the first gets them.
    pub(super) fn review(&self, sample: Work) -> Review {
        let checker = self.checker.filter(|_| self.share.index == 0);
        checker.map_or_else(Review::default, |checker| checker(self, sample.times(self.planned_samples(sample))))
    }

    /// A run of its own for the same question, of so many steps, whose seed differs by `number`.
    pub(super) fn pilot<'b>(&'b self, effort: f64, number: u64, control: &'b Control) -> Job<'b> {
        Job {
            samples: None,
            tolerance: None,
            effort: Some(effort),
            chains: None,
            keeps_states: false,
            seed: stream(self.seed, Purpose::Pilot, u64::MAX - number).next_u64(),
            control,
            share: Share::WHOLE,
            accelerator: None,
            checker: None,
            heats: None,
            ..*self
        }
    }

    /// Whether to go on from a largest standard error of `error` after `samples`, which cost `sample` each.
    pub(super) fn wants_more(&self, error: f64, samples: u64, sample: Work) -> bool {
        self.stopping().wants_more(error, samples, sample)
    }

    pub(super) fn stopping(&self) -> Stopping<'a> {
        Stopping { samples: self.samples, tolerance: self.tolerance, control: self.control }
    }

    /// The moves of a population, on this job's device.
    pub(super) fn moves(&self, landscape: &Arc<Landscape>, depth: f64) -> Result<Moves> {
        Ok(match self.accelerator {
            Some(accelerator) => Moves::on(accelerator.landscape(landscape)?, landscape, depth),
            None => Moves::new(landscape, depth),
        })
    }

    /// The variables of each joint table that is asked for.
    pub(super) fn joint_tables(&self) -> impl Iterator<Item = &'a [u32]> + use<'a> {
        let only = if let Question::Joint(targets) = self.question { Some(targets) } else { None };
        only.into_iter().chain(self.joints.into_iter().flat_map(Lists::iter))
    }

    /// The variables whose own marginals are asked for. There are none beside joint tables.
    pub(super) fn marginal_targets(&self) -> &'a [u32] {
        if self.joint_tables().next().is_some() { &[] } else { self.question.variables() }
    }

    /// The sizes of the distributions in the answer.
    pub(super) fn sizes(&self) -> Vec<usize> {
        let joints = self.joint_tables().map(|table| self.model.names().table_size(table));
        joints.chain(Question::Marginals(self.marginal_targets()).sizes(self.model.cards())).collect()
    }

    /// For each variable, where its cells start, if it has cells of its own: those of the question, then the `watched`.
    /// Each distribution takes `spare` fewer cells than it has states.
    pub(super) fn first_cells(&self, spare: usize, watched: &[u32]) -> Result<Vec<Option<usize>>> {
        let joint_sizes = || self.joint_tables().map(|table| self.model.names().table_size(table));
        if joint_sizes().any(|size| size >= plan::MOST_ROWS) {
            return Err(Error::limit(message![
                "a sampled joint table is past the limit of 65535 entries; name fewer targets, or use ",
                methods(&["jt"])
            ]));
        }
        let mut next = joint_sizes().map(|size| size - spare).sum();
        let mut firsts = vec![None; self.model.len()];
        for &var in self.marginal_targets().iter().chain(watched) {
            firsts[var as usize] = Some(next);
            next += self.model.cards()[var as usize] as usize - spare;
        }
        Ok(firsts)
    }

    /// A sampler that was interrupted has not failed.
    pub(super) fn unless_cancelled(&self, error: Error) -> Error {
        if self.control.is_cancelled() {
            return Error::new(ErrorKind::Cancelled, "interrupted before there was a usable sample");
        }
        error
    }
}

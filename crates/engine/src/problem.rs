//! What a method is handed: a model under its evidence, the options, and the tools that methods share.

use super::Engine;
use super::options::Options;
use super::planner::Patience;
use super::refusal::Refusal;
use bumpalo::Bump;
use std::borrow::Cow;
use sumout_base::control::Control;
use sumout_base::error::{Error, ErrorKind, Result};
use sumout_base::memory::size_to_text;
use sumout_base::message;
use sumout_base::message::{methods, option};
use sumout_base::simd::SimdLevel;
use sumout_exact::cap::Overhead;
use sumout_exact::factor::{FactorGraph, Traced};
use sumout_exact::{Goal, Question, Schedule, Solver};
use sumout_model::{Evidence, GaussianNetwork, Model};
use sumout_sample::Stopping;
use sumout_sample::{Job, Setup, Share, second_opinions};

/// The most entries that logistic tables are written out to, in all, for a method that needs tables.
const MOST_EXPANDED: usize = 1 << 24;
/// What each such entry takes of a cap on memory, with its logarithm and the tree's messages.
const EXPANDED_BYTES: usize = 32;

/// One query on a discrete model.
#[derive(Clone, Copy)]
pub(super) struct Problem<'a> {
    pub engine: &'a Engine,
    /// Unless the method keeps gates, noisy ones are chains here, whose links follow the engine's own variables.
    pub model: &'a Model,
    pub evidence: &'a Evidence,
    /// The same evidence, on the engine's own model.
    pub stated_evidence: &'a Evidence,
    /// It ends at the query's time limit.
    pub control: &'a Control,
    /// Lives as long as the query.
    pub arena: &'a Bump,
}

/// One query on a linear-Gaussian network.
#[derive(Clone, Copy)]
pub(super) struct GaussianProblem<'a> {
    pub network: &'a GaussianNetwork,
    pub evidence: &'a [Option<f64>],
    /// Unobserved, and distinct.
    pub targets: &'a [u32],
    pub is_joint: bool,
    pub seed: u64,
    pub stopping: Stopping<'a>,
}

/// A method's proof that no assignment agrees with the evidence. The engine words it for the user.
pub(super) fn impossible() -> Error {
    Error::new(ErrorKind::ImpossibleEvidence, "the evidence is impossible")
}

impl<'a> Problem<'a> {
    pub fn options(&self) -> &'a Options {
        &self.engine.method.options
    }

    pub fn level(&self) -> SimdLevel {
        self.engine.level
    }

    /// The model under the evidence, less what is barren for `targets`.
    pub fn graph(&self, targets: &[u32]) -> Result<FactorGraph<'a>> {
        let graph = self.engine.graph(self.evidence, targets, self.arena);
        if graph.ln_scale == f64::NEG_INFINITY { Err(impossible()) } else { Ok(graph) }
    }

    /// The same function with tables alone.
    pub fn tabulated(&self, graph: &'a FactorGraph<'a>) -> Result<Cow<'a, FactorGraph<'a>>> {
        let mut graph = Cow::Borrowed(graph);
        if !graph.gates.is_empty() {
            self.expand_gates(graph.to_mut())?;
        }
        Ok(graph)
    }

    /// An order and a tree for `graph`, which has no gates, within the time and memory.
    pub fn schedule(&self, graph: &FactorGraph<'_>, goal: Goal<'_>, patience: Patience) -> Result<Schedule, Refusal> {
        let prepared = &self.engine.prepared;
        let schedule = prepared.planner.schedule(self.model, graph, goal, patience, self.control)?;
        // Under a cap, kept messages give way to those of this query.
        self.control.room().inspect(|room| prepared.shelf.shrink_to(room - schedule.log2_bytes.exp2()));
        Ok(schedule)
    }

    /// As [`Problem::schedule`], for the passes that keep their messages.
    pub fn schedule_to_keep(
        &self,
        graph: &FactorGraph<'_>,
        goal: Goal<'_>,
        patience: Patience,
    ) -> Result<Schedule, Refusal> {
        self.schedule(graph, goal, patience)?.without_plan(graph, goal).ok_or(Refusal::Unkept)
    }

    /// The [tabulated](Problem::tabulated) graph, whose factors can be traced to their tables. With no `targets`,
    /// nothing is barren.
    pub fn traced(&self, targets: Option<&[u32]>) -> Result<Traced<'a>> {
        let mut traced = Traced::new(self.model, self.engine.prepared.tables(), self.evidence, targets, self.arena);
        self.expand_gates(&mut traced.graph)?;
        if traced.graph.ln_scale == f64::NEG_INFINITY { Err(impossible()) } else { Ok(traced) }
    }

    fn expand_gates(&self, graph: &mut FactorGraph<'a>) -> Result<()> {
        let cap = self.options().memory;
        let most = cap.map_or(MOST_EXPANDED, |cap| MOST_EXPANDED.min(cap as usize / EXPANDED_BYTES));
        graph.expand_gates(self.model, self.evidence, most, most, self.arena)
    }

    /// The control for a method with this `setup`, or a refusal that says what it needs.
    pub fn admit(&self, method: &str, setup: Setup, graph: &FactorGraph<'_>) -> Result<Control> {
        let refusal = |need: String, limit: &str| {
            Error::limit(message![
                methods(&[method]),
                format!(" needs about {need} for any answer on a model this large; raise "),
                option(limit)
            ])
        };
        if !setup.has_time(graph, self.control) {
            return Err(refusal(format!("{:.1} s", setup.seconds_for(graph)), "time"));
        } else if !setup.has_room(graph, self.control) {
            let cap = Overhead::of(&self.engine.model).cap_for(setup.bytes_for(graph));
            return Err(refusal(size_to_text(cap), "memory"));
        }
        Ok(setup.deducted(graph, self.control))
    }

    pub fn solver(&self, graph: &'a FactorGraph<'a>, schedule: &'a Schedule) -> Solver<'a> {
        Solver { graph, schedule, level: self.level(), control: self.control }
    }

    /// The query as a sampler takes it.
    pub fn job(&self, graph: &'a FactorGraph<'a>, question: Question<'a>, share: Share) -> Job<'a> {
        let Options { samples, tolerance, chains, max_table, draws, seed, .. } = *self.options();
        let prepared = &*self.engine.prepared;
        Job {
            model: self.model,
            tables: prepared.tables(),
            evidence: self.evidence,
            stated: (&self.engine.model, self.stated_evidence),
            graph,
            question,
            joints: None,
            keeps_states: false,
            samples,
            tolerance,
            effort: None,
            chains,
            max_table,
            draws,
            order: prepared.planner.given(),
            seed,
            level: self.level(),
            control: self.control,
            share,
            accelerator: prepared.accelerator.as_deref(),
            checker: Some(second_opinions),
            heats: None,
        }
    }
}

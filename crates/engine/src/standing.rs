//! The queries that an engine has met, and the standing queries that it keeps for those that come again.
//!
//! A query's *shape* is which variables it observes, weighs and asks for, whatever their states. The first queries of a
//! shape are answered afresh. The third makes a [`StandingQuery`], which costs about as much as those did, and that
//! answers the rest. The least recently used go when the memory is needed.

use super::diagnostics::TableCost;
use super::outcome::Outcome;
use super::problem::Problem;
use super::{Answer, Engine};
use rustc_hash::FxHashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;
use sumout_base::control::Control;
use sumout_base::error::Result;
use sumout_base::work::{SUMMED_ENTRY, TREE_ENTRY, TREE_VARIABLE, Work};
use sumout_exact::{Question, Standing, StandingQuery};
use sumout_model::Evidence;

pub const QUERIES_TO_STAND: usize = 3;
const MOST_SHAPES: usize = 256;
/// An engine keeps at most 2 to this power in bytes.
const LOG2_MOST_BYTES: f64 = 30.0;
/// A query answered afresh may have propagated zeros. A standing query finds those for itself, so its tree may have 2 to
/// this power times the entries, and as many as the next in any case.
const LOG2_SPARSE_GAIN: f64 = 3.0;
const LOG2_ALWAYS_TRIED: f64 = 16.0;
/// Making one takes about as long as this many passes over its tree, with the search for its order.
const PASSES_TO_MAKE: f64 = 8.0;
/// Where every finding changes, a standing query may take this many times the work of one answered afresh. That is what
/// its steps up and down are charged on the same dense tree. It is several times quicker wherever few findings change.
const MOST_SLOWDOWN: f64 = 2.0 * SUMMED_ENTRY.in_units_of(TREE_ENTRY);
/// A few milliseconds.
const BRIEF: Work = Work(1e7);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    observed: Vec<u32>,
    weighed: Vec<u32>,
    targets: Vec<u32>,
}

#[derive(Debug, Default)]
pub struct Shelf(Mutex<Shelved>);

#[derive(Debug, Default)]
struct Shelved {
    shapes: FxHashMap<Shape, Met>,
    /// Counts every look-up.
    clock: u64,
}

#[derive(Debug)]
struct Met {
    times: usize,
    last_used: u64,
    /// That of the last answer made afresh.
    work: Work,
    kept: Option<Arc<Kept>>,
}

/// A standing query, and what its answers say of themselves.
#[derive(Debug)]
struct Kept {
    query: StandingQuery,
    work: Work,
    is_brief: bool,
    method: &'static str,
    reason: Option<String>,
    cost: TableCost,
}

impl Shape {
    pub fn of(evidence: &Evidence, targets: &[u32]) -> Self {
        Self {
            observed: evidence.observed().map(|(var, _)| var as u32).collect(),
            weighed: evidence.likelihoods().iter().map(|soft| soft.0).collect(),
            targets: targets.into(),
        }
    }
}

impl Shelf {
    fn open(&self) -> MutexGuard<'_, Shelved> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn kept(&self, shape: &Shape) -> Option<Arc<Kept>> {
        let Shelved { shapes, clock } = &mut *self.open();
        let met = shapes.get_mut(shape)?;
        *clock += 1;
        met.last_used = *clock;
        met.kept.clone()
    }

    /// Counts an answer that was made afresh, and returns how many there have been.
    fn count(&self, shape: &Shape, work: Work) -> usize {
        let Shelved { shapes, clock } = &mut *self.open();
        if shapes.len() >= MOST_SHAPES && !shapes.contains_key(shape) {
            // The older half of those that have no standing query go first.
            let mut ages = Vec::from_iter(shapes.values().map(|met| (met.kept.is_some(), met.last_used)));
            let (_, &mut middle, _) = ages.select_nth_unstable(MOST_SHAPES / 2);
            shapes.retain(|_, met| (met.kept.is_some(), met.last_used) >= middle);
        }
        *clock += 1;
        let met = shapes.entry(shape.clone()).or_insert(Met { times: 0, last_used: 0, work, kept: None });
        *met = Met { times: met.times + 1, last_used: *clock, work, kept: met.kept.take() };
        met.times
    }

    /// Forgets the shapes that were used least recently, until the rest take at most `bytes`.
    pub fn shrink_to(&self, mut bytes: f64) {
        let shapes = &mut self.open().shapes;
        let mut sizes =
            Vec::from_iter(shapes.values().filter_map(|met| Some((met.last_used, met.kept.as_ref()?.query.bytes()))));
        sizes.sort_by_key(|size| std::cmp::Reverse(size.0));
        let overflows = |&(_, size): &(u64, f64)| {
            bytes -= size;
            bytes < 0.0
        };
        if let Some((too_old, _)) = sizes.into_iter().find(overflows) {
            shapes.retain(|_, met| met.kept.is_none() || met.last_used > too_old);
        }
    }
}

impl Kept {
    /// `None` where the evidence is impossible, which a query made afresh will say.
    fn outcome(&self, engine: &Engine, evidence: &Evidence, control: &Control) -> Result<Option<Outcome>> {
        let started = Instant::now();
        let Some(posterior) = self.query.posterior(engine.prepared.tables(), evidence, engine.level, control)? else {
            return Ok(None);
        };
        let mut outcome = Outcome::exact(self.method, posterior);
        outcome.diagnostics.tables = Some(self.cost);
        outcome.diagnostics.reason.clone_from(&self.reason);
        outcome.diagnostics.running_seconds = Some(started.elapsed().as_secs_f64());
        Ok(Some(outcome))
    }
}

impl Problem<'_> {
    /// Answers by a standing query if there is one, and otherwise `afresh`.
    pub fn by_standing_query(
        self,
        question: Question<'_>,
        afresh: impl FnOnce() -> Result<Outcome>,
    ) -> Result<Outcome> {
        let Question::Marginals(targets) = question else { return afresh() };
        let shelf = &self.engine.prepared.shelf;
        let shape = Shape::of(self.evidence, targets);
        if let Some(kept) = shelf.kept(&shape).filter(|kept| self.control.time_for(kept.work) >= 1.0) {
            return kept.outcome(self.engine, self.evidence, self.control)?.map_or_else(afresh, Ok);
        }
        let outcome = afresh()?;
        let Some(cost) = outcome.diagnostics.tables.filter(|_| outcome.is_exact && self.engine.learns) else {
            return Ok(outcome);
        };
        let work = Work(TREE_ENTRY.0 * cost.log2_work.exp2() + TREE_VARIABLE.0 * cost.variables as f64);
        if shelf.count(&shape, work) == QUERIES_TO_STAND {
            let kept = self.stand(targets, &outcome, cost, work).map(Arc::new);
            let shapes = &mut shelf.open().shapes;
            if self.control.is_cancelled() {
                shapes.remove(&shape);
            } else if let Some(met) = shapes.get_mut(&shape) {
                met.kept = kept;
            }
        }
        Ok(outcome)
    }

    /// `None` unless it fits the time and the memory, and keeps up with the `work` that `outcome` took.
    fn stand(self, targets: &[u32], outcome: &Outcome, cost: TableCost, work: Work) -> Option<Kept> {
        let prepared = &*self.engine.prepared;
        let control = &self.control.silent();
        let log2_in_time = control.time_for(TREE_ENTRY.times(PASSES_TO_MAKE)).log2();
        let log2_most = (cost.log2_work + LOG2_SPARSE_GAIN).max(LOG2_ALWAYS_TRIED).min(log2_in_time);
        let graph = self.graph(targets).ok().filter(|graph| graph.gates.is_empty())?;
        let bytes = prepared.planner.table_memory(self.model, LOG2_MOST_BYTES).min(LOG2_MOST_BYTES.exp2());
        // Making it takes twice its own size, and further threads each take a workspace.
        let share = bytes / 3.0;
        prepared.shelf.shrink_to(share);
        let job = Standing {
            model: self.model,
            tables: prepared.tables(),
            evidence: self.evidence,
            targets,
            level: self.level(),
            control,
        };
        let orders = prepared.planner.orders_to_repeat(&graph, &targets[..targets.len().min(1)], log2_most, control);
        let query = orders
            .iter()
            .filter_map(|order| StandingQuery::new(job, order, share))
            .min_by(|a, b| a.work().0.total_cmp(&b.work().0))?;
        (query.work().0 < MOST_SLOWDOWN * work.0).then(|| Kept {
            work: query.work(),
            is_brief: query.work().0 < BRIEF.0 && !query.is_parallel(),
            method: outcome.method,
            reason: outcome.diagnostics.reason.clone(),
            cost: TableCost { log2_bytes: query.bytes().log2(), ..cost },
            query,
        })
    }
}

impl Engine {
    /// The answer of a standing query that takes a few milliseconds at most, on the calling thread. `None` if there is no
    /// such query. `targets` are distinct.
    #[doc(hidden)]
    pub fn recall(&self, evidence: &Evidence, targets: Vec<u32>) -> Option<Answer> {
        let inner = self.prepared.inner.evidence(evidence);
        let kept = self
            .prepared
            .shelf
            .kept(&Shape::of(&inner, &self.free_among(&targets, evidence)))
            .filter(|kept| kept.is_brief)?;
        let mut outcome = kept.outcome(self, &inner, &Control::new()).ok()??;
        outcome.diagnostics.seconds = outcome.diagnostics.running_seconds?;
        outcome.diagnostics.simd = Some(self.level);
        outcome.diagnostics.threads = 1;
        Some(Answer::new(&self.model, self.model.is_network(), evidence, targets, false, outcome))
    }

    /// What the next query like this one would take, if one has been answered exactly. `targets` are free.
    pub(super) fn work_of(&self, evidence: &Evidence, targets: &[u32]) -> Option<Work> {
        let shelved = self.prepared.shelf.open();
        let met = shelved.shapes.get(&Shape::of(&self.prepared.inner.evidence(evidence), targets))?;
        Some(met.kept.as_ref().map_or(met.work, |kept| kept.work))
    }
}

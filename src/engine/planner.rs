//! Choosing an order for an exact query, and deciding whether the query can be afforded.

use super::Method;
use crate::control::Control;
use crate::error::{Error, Result, bytes_from_log2, count_from_log2};
use crate::exact::{Goal, Schedule};
use crate::factor::FactorGraph;
use crate::model::Model;
use crate::order::{self, ABSENT, Cost, Greedy, Heuristic, Problem, greedy, positions};
use std::fmt;
use std::sync::OnceLock;

/// Table entries that one core takes through both passes in a second, on the slow side.
const ENTRIES_PER_SECOND: f64 = 2.5e8;
/// Past this many entries nothing is scheduled, since even describing the tree could exhaust memory.
const LOG2_HOPELESS: f64 = 46.0;
/// Up to this many entries a variable, a new order for the evidence would cost more than it could save.
const ENTRIES_WORTH_NO_SEARCH: f64 = 4096.0;
/// Below this, the system is not asked what memory it has left.
const TRIVIAL_BYTES: f64 = (1 << 22) as f64;

/// How much work to take on where no time limit says.
#[derive(Clone, Copy, PartialEq)]
pub enum Patience {
    /// Up to half a minute of one core, since a sampler is the alternative.
    Auto,
    /// Up to an hour or so.
    Named,
}

/// Why an exact answer is out of reach.
pub enum Refusal {
    Work { log2_work: f64, log2_allowed: f64, log2_bytes: f64, is_lower_bound: bool },
    Memory { log2_bytes: f64, allowed: f64 },
    Order(Error),
}

#[derive(Debug)]
pub struct Planner {
    heuristic: Option<Heuristic>,
    given: Option<Vec<u32>>,
    memory: Option<u64>,
    /// An order for the model without evidence, if a cheap one exists. Any evidence only makes it cheaper.
    compiled: OnceLock<Option<Vec<u32>>>,
}

impl Planner {
    pub fn new(model: &Model, method: &Method) -> Result<Self> {
        let given = method
            .order
            .as_ref()
            .map(|names| {
                crate::format::order::resolve(names.iter().map(|name| (&**name, None)), model.len(), &|name| {
                    model.names().find(name)
                })
            })
            .transpose()?;
        Ok(Self { heuristic: method.heuristic, given, memory: method.memory, compiled: OnceLock::new() })
    }

    pub fn given(&self) -> Option<&[u32]> {
        self.given.as_deref()
    }

    /// Finds the order that all queries start from. Given a typical query and how many like it will follow, it
    /// searches for as long as they would repay.
    pub fn compile(&self, model: &Model, batch: Option<(&FactorGraph<'_>, f64)>, control: &Control) -> Option<&[u32]> {
        let search = || {
            let variables: Vec<u32> = (0..model.len() as u32).filter(|&var| model.cards()[var as usize] > 1).collect();
            let (problem, control) = (Problem::over(&variables, model.cards(), model.scopes()), control.share(0.2));
            let (mut found, mut cost) = order::for_inference(&problem, None, 0.0, 0.0, &control);
            if let Some((typical, queries)) = batch {
                let (_, reduced) = order::for_inference(
                    &Problem::over(&typical.free, typical.cards, &typical.scopes()),
                    None,
                    0.0,
                    0.0,
                    &control,
                );
                let uses = queries * (reduced.log2_total - cost.log2_total).exp2();
                (found, cost) = order::for_inference(&problem, Some(found), uses, order::AMPLE_STEPS, &control);
            }
            (cost.log2_total < LOG2_HOPELESS)
                .then(|| found.into_iter().map(|vertex| variables[vertex as usize]).collect())
        };
        // Not `get_or_init`: a thread that waited there could be holding up the parallel search it waits for.
        if self.compiled.get().is_none() {
            let _ = self.compiled.set(search());
        }
        self.compiled.get()?.as_deref()
    }

    /// What the given or compiled order makes of `graph`: the order of its free variables, and the entries of its tree.
    pub fn standing_order(&self, graph: &FactorGraph<'_>) -> Option<(Vec<u32>, f64)> {
        let compiled = || self.compiled.get()?.as_deref().filter(|_| self.heuristic.is_none());
        let vertex_of = positions(graph.cards.len(), &graph.free);
        let free = self.given().or_else(compiled)?.iter().filter(|&&var| vertex_of[var as usize] != ABSENT);
        let (order, vertices): (Vec<u32>, Vec<u32>) = free.map(|&var| (var, vertex_of[var as usize])).unzip();
        let cost = || Cost::of(&Problem::over(&graph.free, graph.cards, &graph.scopes()), &vertices);
        (order.len() == graph.free.len()).then(|| (order, cost().log2_total.exp2()))
    }

    pub fn schedule(
        &self,
        model: &Model,
        graph: &FactorGraph<'_>,
        goal: Goal<'_>,
        patience: Patience,
        control: &Control,
    ) -> Result<Schedule, Refusal> {
        let last = match goal {
            Goal::Joint(targets) | Goal::Maximum(targets) if targets.len() < graph.free.len() => targets,
            _ => &[],
        };
        let vertex_of = positions(model.len(), &graph.free);
        let free_part =
            |order: &[u32]| order.iter().copied().filter(|&var| vertex_of[var as usize] != ABSENT).collect::<Vec<_>>();
        let is_compiled = self.given.is_none()
            && self.heuristic.is_none()
            && !matches!(goal, Goal::Marginals { cliques: false })
            && (model.len() <= order::LARGE || self.compiled.get().is_some());
        let start = match &self.given {
            Some(given) => Some(complete(free_part(given), model, graph).map_err(Refusal::Order)?),
            None => is_compiled.then(|| self.compile(model, None, control)).flatten().map(free_part),
        };
        if let Some(order) = start.as_ref().filter(|_| is_compiled && last.is_empty()) {
            let schedule = Schedule::new(graph, order.clone(), goal, f64::INFINITY);
            let is_cheap = schedule.log2_work.exp2() <= ENTRIES_WORTH_NO_SEARCH * order.len() as f64;
            if is_cheap && schedule.log2_bytes.exp2() <= self.table_memory(model, schedule.log2_bytes) {
                return Ok(schedule);
            }
        }
        let vertices = |variables: &[u32]| variables.iter().map(|&var| vertex_of[var as usize]).collect::<Vec<_>>();
        let problem = Problem::over(&graph.free, graph.cards, &graph.scopes());
        let (found, cost, is_lower_bound) =
            self.order(&problem, start.as_deref().map(vertices), &vertices(last), &control.share(0.4));
        let log2_allowed = match (control.time_left(), patience) {
            (Some(left), _) => {
                let slack = if patience == Patience::Auto { 0.7 } else { 4.0 };
                (left.as_secs_f64() * rayon::current_num_threads() as f64 * ENTRIES_PER_SECOND * slack)
                    .log2()
                    .clamp(12.0, LOG2_HOPELESS)
            }
            (None, Patience::Auto) => 33.0,
            (None, Patience::Named) => 40.0,
        };
        if cost.log2_total > log2_allowed {
            return Err(Refusal::Work {
                log2_work: cost.log2_total,
                log2_allowed,
                log2_bytes: cost.log2_bytes(),
                is_lower_bound,
            });
        }
        let allowed = self.table_memory(model, cost.log2_total + 5.0);
        let schedule =
            Schedule::new(graph, found.into_iter().map(|vertex| graph.free[vertex as usize]).collect(), goal, allowed);
        // Buckets that are not maximal add to the total of the cliques, but at most as much again.
        if schedule.log2_bytes > allowed.log2() || schedule.log2_work > log2_allowed + 1.0 {
            return Err(Refusal::Memory { log2_bytes: schedule.log2_bytes_uncut, allowed });
        }
        Ok(schedule)
    }

    /// An order that ends with `last`, its cost, and whether that is only the cost of an abandoned search.
    fn order(
        &self,
        problem: &Problem,
        start: Option<Vec<u32>>,
        last: &[u32],
        control: &Control,
    ) -> (Vec<u32>, Cost, bool) {
        let by_rule = |heuristic| {
            let outcome =
                greedy(problem, Greedy { last, log2_ceiling: LOG2_HOPELESS, ..Greedy::new(heuristic, control) });
            (outcome.order, !outcome.finished)
        };
        let ending_with_last = |mut order: Vec<u32>| {
            let place = positions(problem.len(), last);
            order.sort_by_key(|&vertex| place[vertex as usize] != ABSENT);
            (order, false)
        };
        let candidates = match (self.heuristic, start) {
            (_, Some(given)) if self.given.is_some() => vec![ending_with_last(given)],
            (Some(heuristic), _) => vec![by_rule(heuristic)],
            (None, start) => {
                let searched =
                    ending_with_last(order::for_inference(problem, start, 1.0, order::AMPLE_STEPS, control).0);
                [searched].into_iter().chain((!last.is_empty()).then(|| by_rule(Heuristic::WeightedMinFill))).collect()
            }
        };
        let costed = candidates.into_iter().map(|(order, abandoned)| (Cost::of(problem, &order), order, abandoned));
        let (cost, order, abandoned) =
            costed.min_by(|a, b| a.0.log2_total.total_cmp(&b.0.log2_total)).expect("each arm gives a candidate");
        (order, cost, abandoned)
    }

    /// The bytes that tables may take, given that they would like 2^`log2_wanted`.
    pub fn table_memory(&self, model: &Model, log2_wanted: f64) -> f64 {
        // The cap covers the whole process: the program, the model twice over, and each variable's bookkeeping.
        let others = 16e6 + 24.0 * model.stored().items().len() as f64 + 1000.0 * model.len() as f64;
        let capped = self.memory.map_or(f64::INFINITY, |cap| (cap as f64 * 0.9 - others).max(cap as f64 / 8.0));
        if log2_wanted.exp2() < TRIVIAL_BYTES { capped } else { capped.min(0.75 * crate::memory::available() as f64) }
    }
}

fn complete(order: Vec<u32>, model: &Model, graph: &FactorGraph<'_>) -> Result<Vec<u32>> {
    let place = positions(model.len(), &order);
    match graph.free.iter().find(|&&var| place[var as usize] == ABSENT) {
        Some(&var) => Err(crate::format::order::missing(model.names().name(var as usize))),
        None => Ok(order),
    }
}

impl Refusal {
    /// `alternative` is the first thing to suggest.
    pub fn into_error(self, alternative: &str, control: &Control) -> Error {
        match (self, control.is_cancelled().then(|| control.check().err()).flatten()) {
            (_, Some(error)) | (Self::Order(error), _) => error,
            (refusal, None) => Error::limit(format!(
                "{refusal}; try {alternative}, more --time or --memory, or a longer search with `sumout order` and --order"
            )),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Work { is_lower_bound: true, .. } => write!(
                f,
                "an exact answer by this heuristic would need more than {} table entries, which is past the limit",
                count_from_log2(LOG2_HOPELESS)
            ),
            Self::Work { log2_work, log2_allowed, log2_bytes, .. } => write!(
                f,
                "an exact answer by the best order found would need {} table entries ({} of memory), past the limit of {} for the time allowed",
                count_from_log2(log2_work),
                bytes_from_log2(log2_bytes),
                count_from_log2(log2_allowed)
            ),
            Self::Memory { log2_bytes, allowed } => write!(
                f,
                "an exact answer would need {} of memory, and cannot be cut to the limit of {} in the time allowed",
                bytes_from_log2(log2_bytes),
                bytes_from_log2(allowed.log2())
            ),
            Self::Order(ref error) => error.fmt(f),
        }
    }
}

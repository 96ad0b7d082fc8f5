//! The front door: a model and a method, ready for queries.

mod answer;
mod conflict;
mod method;
mod planner;
mod query;

pub use answer::{Answer, Diagnostics, Explanation};
pub(crate) use method::Algorithm;
pub use method::Method;
pub use query::Query;

use crate::control::Control;
use crate::error::{Error, ErrorKind, Result};
use crate::exact::enumerate::Enumeration;
use crate::exact::{Goal, Maximum, Posterior, Question, Schedule, Solver};
use crate::factor::{FactorGraph, ScaledTables};
use crate::model::{Evidence, Model};
use crate::propagate::loopy;
use crate::sample::{self, Estimate, Job, Proposal};
use crate::simd::SimdLevel;
use answer::Outcome;
use bumpalo::Bump;
use planner::{Patience, Planner, Refusal};
use std::time::Instant;

/// The most entries in a joint table.
const MOST_JOINT: usize = 1 << 24;

/// Answers queries on one model by one method. What does not depend on the evidence is prepared once and kept, and
/// an engine may be shared between threads.
///
/// ```
/// use sumout::{Engine, Method, Query};
///
/// let model = sumout::load("asia")?;
/// let query = Query::new().given("smoke", "yes").target("lung");
/// let answer = Engine::new(&model, Method::auto())?.marginals(&query)?;
/// assert!((answer.probability("lung", "yes")? - 0.1).abs() < 1e-12);
/// # Ok::<(), sumout::Error>(())
/// ```
#[derive(Debug)]
pub struct Engine {
    model: Model,
    method: Method,
    level: SimdLevel,
    tables: ScaledTables,
    planner: Planner,
    pool: Option<rayon::ThreadPool>,
}

impl Engine {
    /// Checks that `method` applies to `model`, and prepares its tables.
    pub fn new(model: &Model, method: Method) -> Result<Self> {
        method.check(model)?;
        let level = method.simd.map_or(Ok(SimdLevel::best()), SimdLevel::require)?;
        let pool = method.threads.map(crate::control::thread_pool).transpose()?;
        Ok(Self {
            model: model.clone(),
            level,
            tables: ScaledTables::new(model),
            planner: Planner::new(model, &method)?,
            method,
            pool,
        })
    }

    /// The posterior of each target, or of every unobserved variable if the query names none.
    pub fn marginals(&self, query: &Query) -> Result<Answer> {
        let (evidence, targets) = query.resolve(&self.model)?;
        self.answer(&evidence, targets, false)
    }

    /// The joint posterior of the targets: see [`Answer::joint`].
    pub fn joint(&self, query: &Query) -> Result<Answer> {
        let (evidence, targets) = query.resolve(&self.model)?;
        if self.model.names().table_size(&targets) > MOST_JOINT {
            return Err(Error::limit(format!(
                "a joint table over these {} variables is past the limit of {MOST_JOINT} entries; name a few targets",
                targets.len()
            )));
        }
        self.answer(&evidence, targets, true)
    }

    /// The most probable assignment of the targets, summing over other unobserved variables (marginal MAP). With no
    /// target named, that is the most probable explanation of the evidence.
    pub fn mpe(&self, query: &Query) -> Result<Explanation> {
        let (evidence, targets) = query.resolve(&self.model)?;
        self.run(&evidence, |control| {
            let free = self.free_among(&targets, &evidence);
            let found = self.maximum(&evidence, &free, control)?.ok_or_else(|| self.impossible(&evidence))?;
            Ok(Explanation::new(&self.model, &evidence, targets, found))
        })
    }

    /// Prepares for about this many queries, with evidence like this.
    pub(crate) fn expect(&self, queries: f64, typical: &Evidence, targets: &[u32]) {
        if matches!(self.method.algorithm, Algorithm::Auto | Algorithm::JunctionTree) {
            let arena = Bump::new();
            let graph = self.graph(typical, &self.free_among(targets, typical), &arena);
            self.planner.compile(&self.model, Some((&graph, queries)), &self.method.control.silent());
        }
    }

    /// `targets` are distinct.
    pub(crate) fn answer(&self, evidence: &Evidence, targets: Vec<u32>, joint: bool) -> Result<Answer> {
        self.run(evidence, |control| {
            let (started, free) = (Instant::now(), self.free_among(&targets, evidence));
            let question = if joint { Question::Joint(&free) } else { Question::Marginals(&free) };
            let mut outcome = self.infer(evidence, question, control)?.ok_or_else(|| self.impossible(evidence))?;
            outcome.diagnostics.seconds = started.elapsed().as_secs_f64();
            (outcome.diagnostics.simd, outcome.diagnostics.threads) = (Some(self.level), rayon::current_num_threads());
            Ok(Answer::new(&self.model, evidence, targets, joint, outcome))
        })
    }

    /// Starts the clock and enters the engine's threads. A sampler's failure is turned into a proof where one is cheap.
    fn run<T: Send>(&self, evidence: &Evidence, work: impl FnOnce(&Control) -> Result<T> + Send) -> Result<T> {
        let control = self.method.control.within(self.method.time);
        let checked = || match work(&control) {
            Err(error) if error.kind() == ErrorKind::NoSample => Err(self.explain_no_sample(evidence, error)),
            outcome => outcome,
        };
        match &self.pool {
            Some(pool) => pool.install(checked),
            None => checked(),
        }
    }

    fn free_among(&self, targets: &[u32], evidence: &Evidence) -> Vec<u32> {
        targets
            .iter()
            .copied()
            .filter(|&var| evidence.state(var as usize).is_none() && self.model.cards()[var as usize] > 1)
            .collect()
    }

    /// The model under the evidence. Where every free variable is a target, nothing is barren and no search is made.
    fn graph<'a>(&'a self, evidence: &Evidence, targets: &[u32], arena: &'a Bump) -> FactorGraph<'a> {
        let free =
            (0..self.model.len()).filter(|&var| evidence.state(var).is_none() && self.model.cards()[var] > 1).count();
        FactorGraph::new(&self.model, &self.tables, evidence, (targets.len() < free).then_some(targets), arena)
    }

    /// `None` where the evidence is impossible.
    fn infer(&self, evidence: &Evidence, question: Question<'_>, control: &Control) -> Result<Option<Outcome>> {
        let algorithm = self.method.algorithm;
        if algorithm == Algorithm::Enumeration {
            let posterior = Enumeration::new(&self.model, evidence, control)?.posterior(question)?;
            return Ok(posterior.map(|posterior| Outcome::exact(algorithm, posterior)));
        }
        let arena = Bump::new();
        let graph = self.graph(evidence, question.variables(), &arena);
        if graph.ln_scale == f64::NEG_INFINITY {
            return Ok(None);
        }
        if algorithm == Algorithm::Loopy {
            let Question::Marginals(targets) = question else {
                return Err(Error::unsupported("lbp gives no joint table; use --method jt or importance"));
            };
            return Ok(loopy::propagate(&graph, self.method.tolerance, self.level, control)
                .map(|beliefs| Outcome::propagated(&beliefs, targets)));
        }
        if !algorithm.is_exact() && algorithm != Algorithm::Auto {
            return self.sample(algorithm, &graph, evidence, question, control).map(Some);
        }
        let goal = match question {
            Question::Marginals(_) => Goal::Marginals { cliques: algorithm != Algorithm::Elimination },
            Question::Joint(targets) => Goal::Joint(targets),
        };
        let is_auto = algorithm == Algorithm::Auto;
        // Should the tree prove slower than foreseen, `auto` still has time for a sampler.
        let (patience, trying) =
            if is_auto { (Patience::Auto, &control.share(0.85)) } else { (Patience::Named, control) };
        let obstacle = match self.planner.schedule(&self.model, &graph, goal, patience, trying) {
            Ok(schedule) => match (Instant::now(), self.solver(&graph, &schedule, trying).posterior(question)) {
                (_, Err(error)) if is_auto && error.kind() == ErrorKind::Limit => {
                    "the exact answer ran out of time".into()
                }
                (started, solved) => {
                    return Ok(solved?.map(|posterior| self.exact_outcome(&schedule, posterior, started)));
                }
            },
            Err(refusal) if is_auto && !matches!(refusal, Refusal::Order(_)) && !control.is_cancelled() => {
                refusal.to_string()
            }
            Err(refusal) => return Err(refusal.into_error("--method auto or importance", control)),
        };
        let mut outcome = self.sample(Algorithm::Auto, &graph, evidence, question, control)?;
        outcome.diagnostics.reason = Some(format!("chose {}: {obstacle}", outcome.algorithm));
        Ok(Some(outcome))
    }

    fn solver<'a>(&self, graph: &'a FactorGraph<'a>, schedule: &'a Schedule, control: &'a Control) -> Solver<'a> {
        Solver { graph, schedule, level: self.level, control }
    }

    fn exact_outcome(&self, schedule: &Schedule, posterior: Posterior, started: Instant) -> Outcome {
        let is_auto = self.method.algorithm == Algorithm::Auto;
        let mut outcome =
            Outcome::exact(if is_auto { Algorithm::JunctionTree } else { self.method.algorithm }, posterior);
        outcome.diagnostics.tables = Some((schedule.log2_work, schedule.log2_bytes));
        outcome.diagnostics.running_seconds = Some(started.elapsed().as_secs_f64());
        outcome.diagnostics.conditioned = schedule.cutset.len();
        outcome.diagnostics.reason = is_auto.then(|| "chose jt: an exact answer fits the time and memory".into());
        outcome
    }

    fn sample(
        &self,
        algorithm: Algorithm,
        graph: &FactorGraph<'_>,
        evidence: &Evidence,
        question: Question<'_>,
        control: &Control,
    ) -> Result<Outcome> {
        let Method { samples, tolerance, chains, max_table, seed, .. } = self.method;
        let (model, tables, level) = (&self.model, &self.tables, self.level);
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

    fn maximum(&self, evidence: &Evidence, targets: &[u32], control: &Control) -> Result<Option<Maximum>> {
        match self.method.algorithm {
            Algorithm::Enumeration => Enumeration::new(&self.model, evidence, control)?.maximum(targets),
            algorithm if algorithm.is_exact() || algorithm == Algorithm::Auto => {
                let arena = Bump::new();
                let graph = self.graph(evidence, targets, &arena);
                let schedule =
                    self.planner.schedule(&self.model, &graph, Goal::Maximum(targets), Patience::Named, control);
                self.solver(&graph, &schedule.map_err(|refusal| refusal.into_error("more evidence", control))?, control)
                    .maximum()
            }
            algorithm => Err(Error::unsupported(format!(
                "{algorithm} does not find a most probable assignment; use --method jt"
            ))),
        }
    }
}

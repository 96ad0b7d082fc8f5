//! Whole samples given evidence: exact ones from the tree, or else resampled by weight from the best sampler.
//!
//! Only the evidence and its ancestors need a tree. The rest of a network is then drawn parents first.

use super::planner::Patience;
use super::problem::{Problem, impossible};
use super::refusal::Refusal;
use super::{Engine, Query};
use rayon::prelude::*;
use sumout_base::error::Result;
use sumout_base::graph::Lists;
use sumout_base::warning::Warning;
use sumout_exact::factor::FactorGraph;
use sumout_exact::{Goal, Question};
use sumout_model::{Model, limits};
use sumout_sample::{Chain, Dataset, Job, Setup, Share, best_samples};

/// The share of the time that may go on the tree.
const TREE_SHARE: f64 = 0.6;
/// Resampled rows are handed on this many at a time.
const HELD_BLOCK: usize = 1 << 10;

/// Samples of all the variables, from [`Engine::sample`].
#[derive(Clone, Debug)]
pub struct Samples {
    states: Vec<u16>,
    effective_samples: Option<f64>,
    warnings: Vec<Warning>,
}

impl Samples {
    /// One sample after another, as the number of each variable's state.
    pub fn into_states(self) -> Vec<u16> {
        self.states
    }

    /// `None` for samples that are exact and independent. Otherwise they were resampled by weight, from proposals that
    /// count as about this many.
    pub fn effective_samples(&self) -> Option<f64> {
        self.effective_samples
    }

    /// Says so if they were resampled, and why.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }
}

/// Samples in numbered blocks that any thread can make.
#[doc(hidden)]
pub enum Blocks {
    Forward(Dataset),
    Exact(Chain),
    Resampled(Samples),
}

#[doc(hidden)]
impl Blocks {
    pub fn block_len(&self) -> usize {
        match self {
            Self::Forward(dataset) => dataset.block_len(),
            Self::Exact(chain) => chain.block_len(),
            Self::Resampled(_) => HELD_BLOCK,
        }
    }

    /// Calls `visit` with each of the first `samples` of a block, as the states of the model's `width` variables.
    fn visit(&self, block: u64, samples: usize, width: usize, mut visit: impl FnMut(&[u16])) {
        match self {
            Self::Forward(dataset) => dataset.visit_block(block, samples, |states| visit(&states[..width])),
            Self::Exact(chain) => chain.visit_block(block, samples, |states| visit(&states[..width])),
            Self::Resampled(held) => {
                held.states[block as usize * HELD_BLOCK * width..].chunks(width).take(samples).for_each(visit);
            }
        }
    }

    /// The same samples as text. `cells` has that of every state of every variable of `model`, in order. The loop is
    /// here because the command's crate is optimised for size, which makes it take twice as long.
    pub fn text(&self, block: u64, samples: usize, model: &Model, cells: &Lists<u8>) -> Vec<u8> {
        let firsts = Vec::from_iter((0..model.len()).map(|var| model.names().span(var).start));
        let longest = |var: usize| model.names().span(var).map(|cell| cells[cell].len()).max().unwrap_or(0);
        let mut text = Vec::with_capacity(samples * (0..model.len()).map(longest).sum::<usize>());
        self.visit(block, samples, model.len(), |states| {
            for (first, &state) in firsts.iter().zip(states) {
                text.extend_from_slice(&cells[first + usize::from(state)]);
            }
        });
        text
    }
}

impl Engine {
    /// `count` samples of all the variables given the query's evidence, under the method's seed. They are exact and
    /// independent wherever a tree fits the time and memory, and otherwise [resampled](Samples::effective_samples).
    ///
    /// ```
    /// use sumout::{Engine, Method, Query};
    ///
    /// let engine = Engine::new(&sumout::load("burglary")?, Method::auto().seed(7))?;
    /// let samples = engine.sample(&Query::new().given("JohnCalls", "true"), 100)?;
    /// assert_eq!((samples.effective_samples(), samples.into_states().len()), (None, 500));
    /// # Ok::<(), sumout::Error>(())
    /// ```
    pub fn sample(&self, query: &Query, count: usize) -> Result<Samples> {
        let width = self.model.len();
        let mut states = vec![0; limits::DATA_CELLS.check(count.saturating_mul(width))?];
        let blocks = match self.sample_blocks(query, count)? {
            Blocks::Resampled(held) => return Ok(held),
            blocks => blocks,
        };
        let fill = |(block, part): (usize, &mut [u16])| {
            let mut rows = part.chunks_mut(width);
            blocks.visit(block as u64, rows.len(), width, |drawn| {
                rows.next().into_iter().for_each(|row| row.copy_from_slice(drawn))
            });
            self.method.control.check()
        };
        self.on_threads(|| states.par_chunks_mut(blocks.block_len() * width).enumerate().try_for_each(fill))?;
        Ok(Samples { states, effective_samples: None, warnings: Vec::new() })
    }

    /// Exact samples are made as they are asked for, so their `count` may be past what memory holds.
    #[doc(hidden)]
    pub fn sample_blocks(&self, query: &Query, count: usize) -> Result<Blocks> {
        let (evidence, _) = self.resolve(query)?;
        if evidence.is_empty() && self.model.is_network() {
            return Dataset::new(&self.model, self.method.options.seed, self.level).map(Blocks::Forward);
        }
        self.ask(&evidence, |_, problem| {
            let graph = problem.graph(&[])?;
            let hurried = Problem { control: &problem.control.share(TREE_SHARE), ..problem };
            match from_tree(hurried, &graph) {
                Ok(chain) => Ok(Blocks::Exact(chain)),
                Err(Refusal::Failed(error)) => Err(error),
                Err(obstacle) => resampled(problem, count, &obstacle).map(Blocks::Resampled),
            }
        })
    }
}

pub(super) fn from_tree<'a>(problem: Problem<'a>, graph: &'a FactorGraph<'a>) -> Result<Chain, Refusal> {
    let graph = problem.tabulated(graph).map_err(Refusal::Gates)?;
    let schedule = problem.schedule(&graph, Goal::Marginals { cliques: false }, Patience::Auto)?;
    if !schedule.is_whole() {
        return Err(Refusal::Unkept);
    }
    let mut chain = Chain::new(problem.model, problem.evidence, problem.options().seed);
    match problem.solver(&graph, &schedule).conditionals(|var, tables| chain.draw(var, tables)) {
        Ok(true) => Ok(chain.completed()),
        Ok(false) => Err(Refusal::Failed(impossible())),
        Err(error) => Err(Refusal::of_run(error)),
    }
}

fn resampled(problem: Problem<'_>, count: usize, obstacle: &Refusal) -> Result<Samples> {
    let engine = problem.engine;
    limits::DATA_CELLS.check(count.saturating_mul(engine.model.len()))?;
    let free = engine.free_among(&Vec::from_iter(0..engine.model.len() as u32), problem.stated_evidence);
    let graph = problem.graph(&free)?;
    let control = &problem.admit("annealing", Setup::POPULATION, &graph)?;
    let job = Job { control, ..problem.job(&graph, Question::Marginals(&free), Share::WHOLE) };
    let (found, mut warnings) = best_samples(&job, count)?;
    let proposals = found.proposals;
    let effective = found.effective_samples;
    let verdict = if effective < count as f64 { "so many rows are repeats" } else { "so a few rows may be repeats" };
    let message = format!(
        "these rows are not exact: they were resampled by weight from {proposals} proposals with an effective count of {effective:.0}, {verdict}; {obstacle}"
    );
    warnings.insert(0, Warning::new("resampled", message));
    Ok(Samples { states: found.states, effective_samples: Some(effective), warnings })
}

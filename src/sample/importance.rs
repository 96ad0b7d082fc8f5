//! Importance sampling from a weighted mini-bucket proposal.
//!
//! Variables are drawn against the elimination order, each from the product of its mini-buckets. A bucket that was not
//! split is thereby summed out exactly and adds no variance; no weight exceeds the mini-bucket bound. Larger tables are
//! not always better, so a short pilot run chooses among sizes and plain likelihood weighting.

use super::forward::{Head, weighting_head, with_tallies};
use super::plan::{Plan, PlanBuilder, Scores};
use super::weighted::{self, Runner, Source};
use super::{Job, Sampler, Tallies};
use crate::control::Control;
use crate::error::Result;
use crate::factor::{Factor, FactorGraph};
use crate::propagate::Partition;
use crate::rng::Purpose;
use bumpalo::Bump;

/// Each proposal's tables are up to this many times the last one's.
const GROWTH: usize = 16;
const SMALLEST_TABLE: usize = 256;
/// No proposal has more entries in all: about half a gigabyte, once compiled.
const MOST_ENTRIES: f64 = 2e7;
/// Passes of moment matching, while they visit no more than this many entries in all.
const MOST_PASSES: usize = 12;
const REFINED_ENTRIES: f64 = 1e7;
/// A cautious rate for building a proposal, to tell whether there is time to.
const ENTRIES_PER_SECOND: f64 = 1.5e7;
/// A pilot's length, in draws of one variable.
const PILOT_DRAWS: usize = 1 << 23;
/// With this share of effective samples, a larger proposal has little left to gain.
const GOOD_SHARE: f64 = 0.4;
/// A smaller proposal must show this many effective samples, at this many times the rate, to be preferred.
const TELLING_SAMPLES: f64 = 100.0;
const CLEAR_GAIN: f64 = 1.5;
const ORDER_STEPS: f64 = 3e6;

pub struct Proposal {
    plan: Plan,
    /// `None` for likelihood weighting.
    max_table: Option<usize>,
    ln_bound: Option<f64>,
    /// From the pilot.
    effective_share: f64,
    effective_samples: f64,
    ln_total: f64,
}

pub const SAMPLER: Sampler =
    Sampler { name: "importance", tally: importance, needs_network: false, keeps_gates: false, runs_on_gpu: true };

fn importance(job: &Job<'_>) -> Result<Tallies> {
    Proposal::choose(job)?.run(job)
}

/// The mini-bucket proposal as a plan, and its bound. `None` if stopped first.
pub fn mini_bucket_head(
    job: &Job<'_>,
    graph: &FactorGraph<'_>,
    partition: &Partition<'_>,
    passes: usize,
    control: &Control,
) -> Option<(Head, f64)> {
    let arena = Bump::new();
    let eliminated = partition.eliminate(passes, job.level, control, &arena)?;
    let mut head = Head { builder: PlanBuilder::new(graph.cards, job.max_table), drawn: Vec::new() };
    head.builder.ln_scale = eliminated.ln_bound;
    if eliminated.ln_bound == f64::NEG_INFINITY {
        // The evidence is impossible, which the engine words better than a sampler can.
        head.builder.weigh(&[Factor { axes: &[], values: &[f64::NEG_INFINITY] }]);
    }
    for (var, tables) in eliminated.conditionals.into_iter().rev() {
        let factors: Vec<_> = tables.iter().map(|(axes, values)| Factor { axes, values }).collect();
        head.builder.draw_product(var, &factors, factors.len() > 1);
        head.drawn.push(var);
    }
    // The proposal knows nothing of gates. None is above 1, so its bound still holds.
    let fixed = job.evidence.fixed(job.model);
    graph
        .gates
        .iter()
        .filter_map(|&var| Scores::of(job.model, &fixed, var))
        .for_each(|gate| head.builder.weigh_child(gate));
    Some((head, eliminated.ln_bound))
}

impl Proposal {
    pub fn choose(job: &Job<'_>) -> Result<Self> {
        job.require_room("importance")?;
        let (arena, building) = (Bump::new(), job.control.share(0.5));
        let graph = job.core(&arena);
        let order = job.order(&graph, ORDER_STEPS, &job.control.share(0.12));
        let mut tried = Vec::new();
        if job.model.is_network() {
            tried.push(Self::piloted(job, weighting_head(job), None, None)?);
        }
        let mut sizes: Vec<usize> = std::iter::successors(Some(job.max_table), |size| {
            Some(size / GROWTH).filter(|&size| size >= SMALLEST_TABLE)
        })
        .collect();
        while let Some(size) = sizes.pop() {
            let (partition, is_first) =
                (Partition::new(&graph, &order, size), tried.iter().all(|tried| tried.max_table.is_none()));
            let affordable = building
                .time_left()
                .map_or(MOST_ENTRIES, |left| MOST_ENTRIES.min(left.as_secs_f64() * ENTRIES_PER_SECOND));
            let is_last_resort = is_first && size <= 4;
            if partition.entries > affordable && !is_last_resort {
                let smaller = size / if is_first { 4 } else { 2 };
                sizes =
                    Vec::from_iter(tried.iter().all(|tried| tried.max_table < Some(smaller / 2)).then_some(smaller));
                continue;
            }
            // With nothing usable in hand, a late proposal is better than none.
            let control = if is_first && tried.iter().all(|tried| tried.effective_samples == 0.0) {
                &Control::new()
            } else {
                &building
            };
            // Smaller proposals are a quick look, in case one is good enough; the largest gets the further passes.
            let is_last = sizes.is_empty() || partition.entries * GROWTH as f64 > 4.0 * affordable;
            let passes = if is_last {
                ((affordable.min(REFINED_ENTRIES) / (2.0 * partition.entries)) as usize).min(MOST_PASSES)
            } else {
                1
            };
            let Some((head, ln_bound)) = mini_bucket_head(job, &graph, &partition, passes, control) else { break };
            tried.push(Self::piloted(job, head, Some(size), Some(ln_bound))?);
            if partition.is_exact() || tried.iter().any(|tried| tried.effective_share > GOOD_SHARE) {
                break;
            }
        }
        let ln_bound = tried.iter().filter_map(|tried| tried.ln_bound).reduce(f64::min);
        // Pilots with few effective samples cannot be told apart; then the largest tables are the best hope.
        let (mut best, mut smaller) = (tried.pop().expect("the first proposal is always built"), tried);
        smaller.retain(|other| other.effective_samples > TELLING_SAMPLES);
        for other in smaller.into_iter().rev() {
            // A pilot that misses the heavy weights looks better than it is, but gives itself away by a low total.
            let shortfall = (other.ln_total - best.ln_total).min(0.0);
            let rate = |tried: &Self| tried.effective_share / tried.plan.weight() as f64;
            if best.effective_samples == 0.0 || rate(&other) * (2.0 * shortfall).exp() > CLEAR_GAIN * rate(&best) {
                best = other;
            }
        }
        Ok(Self { ln_bound, ..best })
    }

    fn piloted(job: &Job<'_>, head: Head, max_table: Option<usize>, ln_bound: Option<f64>) -> Result<Self> {
        let (plan, control) = (with_tallies(job, head)?, job.control.share(0.04).silent());
        let samples = (PILOT_DRAWS / plan.weight()).clamp(1024, 1 << 16) as u64;
        let moments = {
            let job = Job { control: &control, ..*job };
            let mut runner = Runner::new(&job, &plan, Purpose::Pilot, samples);
            runner.run(0..runner.leaves())?
        };
        let (effective_share, ln_total) =
            (moments.effective_samples() / moments.samples as f64, plan.ln_scale + moments.ln_mean_weight());
        Ok(Self {
            plan,
            max_table,
            ln_bound,
            effective_share,
            effective_samples: moments.effective_samples(),
            ln_total,
        })
    }

    /// Whether the pilot had more than a handful of effective samples.
    pub fn is_promising(&self) -> bool {
        self.effective_samples > 8.0
    }

    pub fn run(&self, job: &Job<'_>) -> Result<Tallies> {
        let mut tallies = weighted::tally(job, &self.plan, "a larger --max-table, or --method blocked-gibbs or jt")?;
        tallies.ln_upper_bound = self.ln_bound;
        tallies.proposal = Some(
            self.max_table
                .map_or_else(|| "likelihood weighting".into(), |size| format!("mini-buckets of up to {size} entries")),
        );
        Ok(tallies)
    }
}

//! Runs a plan of independent weighted samples over threads.
//!
//! Each block has its own stream, and sums are added up a tree that depends only on block numbers, so one seed and
//! count give the same bits however the work is shared out.

use super::kernel::Machine;
use super::moments::Moments;
use super::plan::Plan;
use super::tallies::{Sums, Tallies};
use super::{Job, diagnose};
use crate::error::{Error, ErrorKind, Result};
use crate::rng::{Purpose, stream};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

/// Blocks that one thread runs in a row: a leaf of the tree of sums.
pub const LEAF: u64 = 8;
/// Blocks shrink until there are this many, whose spread gives the standard errors.
pub const LEAST_BLOCKS: u64 = 128;
/// Stands for "until stopped".
const ENDLESS: u64 = 1 << 60;
/// A search for the first usable sample ends after this many draws of one variable, unless a limit says otherwise.
const FRUITLESS_DRAWS: f64 = 4e9;

/// Numbered leaves of weighted samples.
pub trait Source {
    fn leaves(&self) -> u64;
    /// The sums over those leaves, or over what ran of them before a stop. The very first block always runs.
    fn run(&mut self, leaves: Range<u64>) -> Result<Moments>;
}

/// A whole branch of the tree of sums.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Node {
    leaves: Range<u64>,
    moments: Moments,
}

pub struct Runner<'a> {
    job: &'a Job<'a>,
    plan: &'a Plan,
    purpose: Purpose,
    samples: u64,
    block: u64,
    machines: Mutex<Vec<Machine>>,
    done: AtomicU64,
}

/// Long blocks spread each step's fixed costs, but their states should stay within the L2 cache.
pub fn most_lanes(plan: &Plan) -> u64 {
    match plan.slots {
        ..=400 => 1024,
        401..=1600 => 512,
        1601..=50_000 => 256,
        _ => 64,
    }
}

/// `remedy` is what to try if this plan fails.
pub fn tally(job: &Job<'_>, plan: &Plan, remedy: &str) -> Result<Tallies> {
    if plan.ln_scale == f64::NEG_INFINITY {
        return Err(Error::new(ErrorKind::NoSample, format!("no sample can agree with the evidence; try {remedy}")));
    }
    let samples = job.fixed_samples().unwrap_or(ENDLESS);
    let mut source = match job.accelerator {
        Some(accelerator) => accelerator.weighted(job, plan, samples)?,
        None => Box::new(Runner::new(job, plan, Purpose::Block, samples)),
    };
    let (started, leaves) = (Instant::now(), source.leaves());
    let node = |leaves: Range<u64>| {
        let moments = if job.tolerance.is_some() {
            until_tolerance(job, plan, &mut *source)?
        } else {
            source.run(leaves.clone())?
        };
        Ok(Node { leaves, moments })
    };
    let nodes = branches(0..leaves, &job.share.of(leaves)).into_iter().map(node).collect::<Result<_>>()?;
    Ok(Tallies::new(Sums::Weights { ln_scale: plan.ln_scale, leaves, nodes }, remedy, started.elapsed().as_secs_f64()))
}

/// The two branches of a node that is not a leaf.
fn halves(leaves: Range<u64>) -> [Range<u64>; 2] {
    let middle = leaves.start + (1 << (leaves.end - leaves.start - 1).ilog2());
    [leaves.start..middle, middle..leaves.end]
}

/// The largest branches of `node` that lie within `wanted`, in order.
fn branches(node: Range<u64>, wanted: &Range<u64>) -> Vec<Range<u64>> {
    match node.start.max(wanted.start)..node.end.min(wanted.end) {
        shared if shared.is_empty() => Vec::new(),
        shared if shared == node => vec![node],
        _ => halves(node).map(|half| branches(half, wanted)).concat(),
    }
}

/// The root of the tree, from branches that cover it in order.
pub fn assembled(nodes: Vec<Node>, leaves: u64) -> Result<Moments> {
    fn sum(leaves: Range<u64>, nodes: &mut std::iter::Peekable<std::vec::IntoIter<Node>>) -> Option<Moments> {
        if let Some(node) = nodes.next_if(|node| node.leaves == leaves) {
            return Some(node.moments);
        }
        let [low, high] = (leaves.end - leaves.start > 1).then(|| halves(leaves))?;
        Some(sum(low, nodes)?.merged(sum(high, nodes)?))
    }
    sum(0..leaves, &mut nodes.into_iter().peekable())
        .ok_or_else(|| Error::invalid("some blocks are missing; run them again"))
}

/// Checks the error at fixed counts, each a quarter above the last.
fn until_tolerance(job: &Job<'_>, plan: &Plan, source: &mut dyn Source) -> Result<Moments> {
    let (mut total, mut done, draws) = (Moments::new(plan.cells), 0, plan.steps.len() as f64);
    loop {
        let end = (done + (done / 4).max(LEAST_BLOCKS / LEAF)).min(source.leaves());
        (total, done) = (total.merged(source.run(done..end)?), end);
        let error = total.shares().fold(0.0, |most, (_, error)| error.max(most));
        let goes_on = match total.positive {
            0 => {
                !job.control.should_stop() && (job.samples.is_some() || total.samples as f64 * draws < FRUITLESS_DRAWS)
            }
            _ => job.wants_more(error, total.samples, draws),
        };
        if done == source.leaves() || !goes_on {
            return Ok(total);
        }
    }
}

impl Source for Runner<'_> {
    fn leaves(&self) -> u64 {
        self.samples.div_ceil(self.block * LEAF)
    }

    fn run(&mut self, leaves: Range<u64>) -> Result<Moments> {
        Ok(self.sum(leaves).unwrap_or_else(|| Moments::new(self.plan.cells)))
    }
}

impl<'a> Runner<'a> {
    pub fn new(job: &'a Job<'a>, plan: &'a Plan, purpose: Purpose, samples: u64) -> Self {
        let block = (1 << (samples / LEAST_BLOCKS).max(1).ilog2()).min(most_lanes(plan));
        Self { job, plan, purpose, samples, block, machines: Mutex::default(), done: AtomicU64::new(0) }
    }

    /// `None` if stopped before any block.
    fn sum(&self, leaves: Range<u64>) -> Option<Moments> {
        if leaves.start > 0 && self.job.control.should_stop() {
            return None;
        }
        if leaves.end - leaves.start == 1 {
            return Some(self.leaf(leaves.start));
        }
        let [low, high] = halves(leaves);
        let (low, high) = rayon::join(|| self.sum(low), || self.sum(high));
        low.into_iter().chain(high).reduce(Moments::merged)
    }

    fn leaf(&self, leaf: u64) -> Moments {
        let (job, plan) = (self.job, self.plan);
        let spare = self.machines.lock().ok().and_then(|mut machines| machines.pop());
        let mut machine =
            spare.unwrap_or_else(|| Machine::new(plan, self.block as usize, job.level, stream(0, self.purpose, 0)));
        let mut moments = Moments::new(plan.cells);
        for number in leaf * LEAF..((leaf + 1) * LEAF).min(self.samples.div_ceil(self.block)) {
            if moments.blocks > 0 && job.control.should_stop() {
                break;
            }
            let live = self.block.min(self.samples - number * self.block);
            machine.begin_block(stream(job.seed, self.purpose, number), live as usize);
            machine.run(&plan.steps);
            moments.add_block(live, machine.block_weight(), &machine.cells);
        }
        if let Ok(mut machines) = self.machines.lock() {
            machines.push(machine);
        }
        let done = self.done.fetch_add(moments.samples, Ordering::Relaxed) + moments.samples;
        if leaf.is_multiple_of((1 << 14) / plan.steps.len() as u64 + 1) {
            job.control.report(|| diagnose::progress(job, done));
        }
        moments
    }
}

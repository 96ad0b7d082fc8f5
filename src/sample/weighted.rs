//! Runs a plan of independent weighted samples over threads.
//!
//! Each block has its own stream, and sums are added up a tree that depends only on block numbers, so one seed and
//! count give the same bits however the work is shared out.

use super::kernel::Machine;
use super::moments::Moments;
use super::plan::Plan;
use super::{Estimate, Job, Statistics, diagnose};
use crate::error::Result;
use crate::rng::{Purpose, stream};
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

/// Blocks that one thread runs in a row: a leaf of the tree of sums.
const LEAF: u64 = 8;
/// Blocks shrink until there are this many, whose spread gives the standard errors.
const LEAST_BLOCKS: u64 = 128;
/// Stands for "until stopped".
const ENDLESS: u64 = 1 << 60;
/// A search for the first usable sample ends after this many draws of one variable, unless a limit says otherwise.
const FRUITLESS_DRAWS: f64 = 4e9;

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
pub fn estimate(job: &Job<'_>, plan: &Plan, remedy: &str) -> Result<Estimate> {
    let runner = Runner::new(job, plan, Purpose::Block, job.fixed_samples().unwrap_or(ENDLESS));
    let started = Instant::now();
    let moments = if job.tolerance.is_some() { runner.until_tolerance() } else { runner.all() };
    if moments.positive == 0 {
        let what = format!("none of {} samples agreed with the evidence", moments.samples);
        return Err(job.nothing_found(&what, remedy));
    }
    let (probabilities, standard_errors): (Vec<f64>, Vec<f64>) = moments.shares().unzip();
    let statistics = Statistics {
        seconds: started.elapsed().as_secs_f64(),
        samples: moments.samples,
        effective_samples: moments.effective_samples(),
        accepted: Some(moments.positive),
        ln_total_error: Some(moments.ln_mean_weight_error()),
        ..Statistics::default()
    };
    let mut warnings = diagnose::weights(&moments, remedy);
    warnings.extend(diagnose::budget(job, moments.samples, &standard_errors));
    Ok(Estimate {
        probabilities,
        standard_errors,
        ln_total: Some(plan.ln_scale + moments.ln_mean_weight()),
        statistics,
        warnings,
    })
}

impl<'a> Runner<'a> {
    pub fn new(job: &'a Job<'a>, plan: &'a Plan, purpose: Purpose, samples: u64) -> Self {
        let block = (1 << (samples / LEAST_BLOCKS).max(1).ilog2()).min(most_lanes(plan));
        Self { job, plan, purpose, samples, block, machines: Mutex::default(), done: AtomicU64::new(0) }
    }

    fn leaves(&self) -> u64 {
        self.samples.div_ceil(self.block * LEAF)
    }

    pub fn all(&self) -> Moments {
        self.run(0..self.leaves()).unwrap_or_else(|| Moments::new(self.plan.cells))
    }

    /// Checks the error at fixed counts, each a quarter above the last.
    fn until_tolerance(&self) -> Moments {
        let (mut total, mut done, draws) = (Moments::new(self.plan.cells), 0, self.plan.steps.len() as f64);
        loop {
            let end = (done + (done / 4).max(LEAST_BLOCKS / LEAF)).min(self.leaves());
            total = self.run(done..end).into_iter().fold(total, Moments::merged);
            done = end;
            let error = total.shares().fold(0.0, |most, (_, error)| error.max(most));
            let goes_on = match total.positive {
                0 => {
                    !self.job.control.should_stop()
                        && (self.job.samples.is_some() || total.samples as f64 * draws < FRUITLESS_DRAWS)
                }
                _ => self.job.wants_more(error, total.samples, draws),
            };
            if done == self.leaves() || !goes_on {
                return total;
            }
        }
    }

    /// `None` if stopped before any block. The very first always runs, so that there is some answer.
    fn run(&self, leaves: Range<u64>) -> Option<Moments> {
        if leaves.start > 0 && self.job.control.should_stop() {
            return None;
        }
        if leaves.end - leaves.start == 1 {
            return Some(self.leaf(leaves.start));
        }
        let middle = leaves.start + (1 << (leaves.end - leaves.start - 1).ilog2());
        let (low, high) = rayon::join(|| self.run(leaves.start..middle), || self.run(middle..leaves.end));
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

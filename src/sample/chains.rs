//! Runs a plan in a cycle, one Markov chain a lane.
//!
//! Chains go in groups, each with its own stream, and all counts are integers, so threads do not affect the result.
//! Standard errors come from the spread between chains, which accounts for autocorrelation at every lag.

use super::kernel::Machine;
use super::plan::Plan;
use super::starts::Starts;
use super::{Estimate, Job, Statistics, diagnose};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::rng::{Purpose, stream};
use crate::simd::LANES;
use crate::stats::standard_error;
use rayon::prelude::*;
use std::time::Instant;

/// By default a chain gets at least this many sweeps before more chains are added.
const AMPLE_SWEEPS: u64 = 2000;
/// Burn-in is a tenth of the sweeps, within these bounds.
const LEAST_BURN_IN: u64 = 200;
const MOST_BURN_IN: u64 = 20_000;
const SLOW_SWEEP: usize = 8000;
const MOST_SWEEPS: u64 = u32::MAX as u64;
/// With fewer chains than this, their spread says too little by itself.
const FEW_CHAINS: usize = 16;
/// Vector steps by one group between looks at the clock: a millisecond or two.
const ROUND_WORK: usize = 1 << 18;

struct Group {
    machine: Machine,
    chains: usize,
    /// For each half of the run, counter by counter, each chain's count.
    halves: [Vec<u32>; 2],
}

struct Ensemble<'a> {
    job: &'a Job<'a>,
    plan: &'a Plan,
    groups: Vec<Group>,
    chains: usize,
    lengths: [u64; 2],
}

pub struct Summary {
    probabilities: Vec<f64>,
    standard_errors: Vec<f64>,
    /// The worst over all states.
    pub r_hat: f64,
    pub effective_samples: f64,
    /// Chains in which no variable ever changed, though others were in other states.
    pub frozen: usize,
}

fn default_chains(job: &Job<'_>, plan: &Plan) -> usize {
    let wanted = match job.fixed_samples() {
        Some(samples) => (samples / AMPLE_SWEEPS).clamp((samples / 250).clamp(4, LANES as u64), 4096),
        None if job.tolerance.is_some() => 256,
        // Slow sweeps call for fewer chains, so that each is still long.
        None => (if plan.weight() > SLOW_SWEEP { 32 } else { 128 }) * rayon::current_num_threads().max(2) as u64,
    };
    let room = ((1 << 22) / (plan.cells + plan.lane_words())).max(LANES);
    1 << room.min(wanted as usize).ilog2()
}

/// `remedy` is what to try if these chains mix badly.
pub fn estimate(job: &Job<'_>, plan: &Plan, remedy: &str) -> Result<Estimate> {
    let chains = job.chains.unwrap_or_else(|| default_chains(job, plan));
    let sweeps = job.fixed_samples().map(|samples| samples.div_ceil(chains as u64));
    if chains.saturating_mul(plan.cells + plan.lane_words()) > 1 << 30 || sweeps > Some(MOST_SWEEPS) {
        return Err(Error::limit(format!(
            "{chains} chains are past the limit of 2^30 counters in all and 2^32 sweeps each; change --chains"
        )));
    }
    let mut ensemble = Ensemble::new(job, plan, chains, &Starts::find(job, chains)?);
    let (most, started) = (sweeps.unwrap_or(MOST_SWEEPS), Instant::now());
    let first = if job.tolerance.is_some() { most.min(AMPLE_SWEEPS) } else { most };
    let burn_in = ensemble.run((first / 10).clamp(LEAST_BURN_IN, MOST_BURN_IN), None, &job.control.share(0.2));
    ensemble.run(first.div_ceil(2), Some(0), &job.control.share(0.5));
    ensemble.run(first - ensemble.lengths[0], Some(1), job.control);
    let mut summary = ensemble.summary();
    loop {
        let (error, length) = (summary.standard_errors.iter().copied().fold(0.0, f64::max), ensemble.length());
        if length >= most || !job.wants_more(error, length * chains as u64, 4.0 * plan.steps.len() as f64) {
            break;
        }
        ensemble.fold_halves();
        ensemble.run(length.min(most - length), Some(1), job.control);
        summary = ensemble.summary();
    }
    let samples = ensemble.length() * chains as u64;
    let mut warnings = diagnose::chains(&summary, chains, remedy);
    warnings.extend(diagnose::budget(job, samples, &summary.standard_errors));
    let statistics = Statistics {
        seconds: started.elapsed().as_secs_f64(),
        samples,
        effective_samples: summary.effective_samples,
        r_hat: Some(summary.r_hat),
        chains: Some(chains),
        burn_in: Some(burn_in),
        sweeps: Some(ensemble.length()),
        ..Statistics::default()
    };
    Ok(Estimate {
        probabilities: summary.probabilities,
        standard_errors: summary.standard_errors,
        ln_total: None,
        statistics,
        warnings,
    })
}

impl<'a> Ensemble<'a> {
    fn new(job: &'a Job<'a>, plan: &'a Plan, chains: usize, starts: &Starts) -> Self {
        // Wide groups spread each step's fixed costs; several groups keep several threads busy.
        let lanes = (chains / 2).next_power_of_two().clamp(LANES, 256);
        let group = |number: usize| {
            let mut machine = Machine::new(plan, lanes, job.level, stream(job.seed, Purpose::Chain, number as u64));
            for (place, &var) in job.graph.free.iter().enumerate() {
                (0..lanes).for_each(|lane| machine.set_state(var, lane, starts.state(number * lanes + lane, place)));
            }
            let chains = lanes.min(chains - number * lanes);
            Group { machine, chains, halves: [vec![0; plan.cells * chains], vec![0; plan.cells * chains]] }
        };
        Self {
            job,
            plan,
            groups: (0..chains.div_ceil(lanes)).into_par_iter().map(group).collect(),
            chains,
            lengths: [0; 2],
        }
    }

    fn length(&self) -> u64 {
        self.lengths[0] + self.lengths[1]
    }

    /// Runs up to `sweeps`, at least one if any, counting them into a half or else into nothing. Returns how many ran.
    fn run(&mut self, sweeps: u64, half: Option<usize>, control: &Control) -> u64 {
        let (plan, job) = (self.plan, self.job);
        let vectors = self.groups[0].chains.div_ceil(LANES);
        let round = (ROUND_WORK / (plan.weight() * vectors).max(1)).clamp(1, 1 << 14) as u64;
        let (mut done, mut unflushed) = (0, 0);
        while done < sweeps {
            // Without a clock to watch, longer rounds leave threads waiting less.
            let now = if control.time_left().is_some() { round } else { (8 * round).min(1 << 14) }.min(sweeps - done);
            self.groups.par_iter_mut().for_each(|group| (0..now).for_each(|_| group.machine.run(&plan.steps)));
            (done, unflushed) = (done + now, unflushed + now);
            half.inspect(|&half| self.lengths[half] += now);
            let is_last = done == sweeps || control.should_stop();
            // The lanes count in 16 bits.
            if is_last || unflushed >= 1 << 15 {
                self.groups.par_iter_mut().for_each(|group| group.flush(half));
                unflushed = 0;
            }
            control.report(|| {
                half.map_or_else(
                    || format!("burning in: {done} sweeps"),
                    |_| diagnose::progress(job, self.length() * self.chains as u64),
                )
            });
            if is_last {
                break;
            }
        }
        done
    }

    /// Makes all the sweeps so far the first half.
    fn fold_halves(&mut self) {
        for Group { halves: [first, second], .. } in &mut self.groups {
            first.iter_mut().zip(second).for_each(|(first, second)| *first += std::mem::take(second));
        }
        self.lengths = [self.length(), 0];
    }

    fn summary(&self) -> Summary {
        let samples = (self.length() * self.chains as u64) as f64;
        let mut summary = Summary {
            probabilities: Vec::new(),
            standard_errors: Vec::new(),
            r_hat: 1.0,
            effective_samples: samples,
            frozen: 0,
        };
        let (mut counter, mut counts, mut moved) = (0, Vec::new(), vec![false; self.chains]);
        for size in self.job.question.sizes(self.job.model.cards()) {
            let mut last = vec![self.lengths; self.chains];
            for _ in 1..size {
                counts.clear();
                counts.extend(self.groups.iter().flat_map(|group| group.counts(counter)));
                last.iter_mut().zip(&counts).for_each(|(left, count)| *left = [left[0] - count[0], left[1] - count[1]]);
                summary.add_state(&counts, self.lengths);
                moved
                    .iter_mut()
                    .zip(&counts)
                    .for_each(|(moved, count)| *moved |= !(count[0] + count[1]).is_multiple_of(self.length()));
                counter += 1;
            }
            summary.add_state(&last, self.lengths);
        }
        // Only counted variables can be seen to move.
        if summary.r_hat > 1.0 && self.job.question.variables().len() == self.job.graph.free.len() {
            summary.frozen = moved.iter().filter(|moved| !**moved).count();
        }
        summary
    }
}

impl Group {
    fn flush(&mut self, half: Option<usize>) {
        if let Some(totals) = half.map(|half| &mut self.halves[half]) {
            for (totals, lanes) in totals.chunks_mut(self.chains).zip(self.machine.counters()) {
                totals
                    .iter_mut()
                    .zip(lanes.iter().flat_map(|lanes| lanes.0))
                    .for_each(|(total, count)| *total += u32::from(count));
            }
        }
        self.machine.clear_counters();
    }

    fn counts(&self, counter: usize) -> impl Iterator<Item = [u64; 2]> {
        (counter * self.chains..(counter + 1) * self.chains)
            .map(|at| [0, 1].map(|half| u64::from(self.halves[half][at])))
    }
}

impl Summary {
    /// `counts` holds each chain's visits to one state in each half.
    fn add_state(&mut self, counts: &[[u64; 2]], lengths: [u64; 2]) {
        let (chains, length) = (counts.len() as f64, (lengths[0] + lengths[1]) as f64);
        let share = counts.iter().map(|count| count[0] + count[1]).sum::<u64>() as f64 / (chains * length);
        let (mut between_chains, mut between_halves, mut within, mut halves) = (0.0, 0.0, 0.0, 0.0f64);
        for count in counts {
            between_chains += ((count[0] + count[1]) as f64 / length - share).powi(2);
            for half in (0..2).filter(|&half| lengths[half] > 0) {
                let (mean, weight) = (count[half] as f64 / lengths[half] as f64, 2.0 * lengths[half] as f64 / length);
                between_halves += weight * (mean - share).powi(2);
                within += weight * mean * (1.0 - mean);
                halves += weight;
            }
        }
        let independent = share * (1.0 - share) / (chains * length);
        let variance = match counts.len() {
            ..FEW_CHAINS => (between_halves / (halves - 1.0) / halves).max(independent),
            _ => between_chains / (chains - 1.0) / chains,
        };
        if variance > 0.0 {
            // Chains that never leave their states have no variance within; one move's worth keeps the ratio finite.
            let (within, half) = ((within / halves).max(1.0 / (chains * length)), (length / 2.0).max(2.0));
            self.r_hat =
                self.r_hat.max(((half - 1.0) / half * (1.0 + between_halves / (halves - 1.0) / within)).sqrt());
            self.effective_samples = self.effective_samples.min(share * (1.0 - share) / variance);
        }
        self.probabilities.push(share);
        self.standard_errors.push(standard_error(variance, chains * length));
    }
}

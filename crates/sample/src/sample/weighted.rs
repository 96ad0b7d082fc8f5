//! The run loop of every weighted sampler, and the leaves of one that runs a plan.

use super::findings::Findings;
use super::kernel::{MOST_LANES, Machine};
use super::leaves::{ENDLESS, OnThreads, Source, Subtotal, branches};
use super::moments::{Moments, Sampling};
use super::plan::Plan;
use super::review::Review;
use super::tallies::{Sums, Tallies, Weighing};
use super::{Draws, Job};
use std::sync::Mutex;
use std::time::Instant;
use sumout_base::error::{Error, ErrorKind, Result};
use sumout_base::message;
use sumout_base::message::Message;
use sumout_base::rng::{Purpose, stream};
use sumout_base::work::{VECTOR_DRAW, Work};

/// Blocks that one thread runs in a row: a leaf of the tree of sums.
pub const LEAF: u64 = 8;
/// Blocks shrink until there are this many, whose spread gives the standard errors.
pub const LEAST_BLOCKS: u64 = 64;
/// A search for the first usable sample ends after this much, unless a limit says otherwise.
const FRUITLESS: Work = Work(2e9);
/// Progress is reported about once in this many steps' worth of leaves, so that short plans do not flood it.
const STEPS_PER_REPORT: u64 = 1 << 14;
/// A plan's pilot run takes a millisecond or two, and no more than this share of the time or the effort.
const PILOT: Work = Work(2e6);
const PILOT_SHARE: f64 = 0.04;
const PILOT_SAMPLES: std::ops::RangeInclusive<f64> = 1024.0..=65536.0;
/// It takes fewer samples to see whether the weights lie near their bound.
const GLANCE_SAMPLES: f64 = 2048.0;

/// Runs this job's share of `source`, each of whose samples costs `sample`. `remedy` is what to try if it fails.
pub fn run(
    job: &Job<'_>,
    source: &mut dyn Source,
    weighing: Weighing,
    sample: Work,
    review: Review,
    remedy: &Message,
) -> Result<Tallies> {
    let started = Instant::now();
    let leaves = source.leaves();
    let mut nodes = Vec::new();
    for branch in branches(0..leaves, &job.share.of(leaves)) {
        let moments = match job.tolerance {
            Some(_) => until_tolerance(job, source, weighing, sample, &review)?,
            None => source.run(branch.clone())?,
        };
        nodes.push(Subtotal { leaves: branch, moments });
    }
    Ok(Tallies::new(Sums::Weights { weighing, leaves, nodes }, remedy, started.elapsed().as_secs_f64(), review))
}

/// Checks the error at fixed counts, each a quarter above the last. It is the error that the answer would state.
fn until_tolerance(
    job: &Job<'_>,
    source: &mut dyn Source,
    weighing: Weighing,
    sample: Work,
    review: &Review,
) -> Result<Moments> {
    let with_heats = job.heats.map(|heats| heats.clone().joined(review.clone()));
    let review = with_heats.as_ref().unwrap_or(review);
    let next_look = |done: u64, leaves: u64| (done + (done / 4).max(LEAST_BLOCKS / LEAF)).min(leaves);
    let mut done = next_look(0, source.leaves());
    let mut total = source.run(0..done)?;
    loop {
        let goes_on = match weighing.judge(&total, review, &"".into()) {
            Ok(judged) => job.wants_more(review.applied(judged).largest_error(), total.samples, sample),
            Err(_) => {
                !job.control.should_stop()
                    && (job.samples.is_some() || (total.samples as f64) < FRUITLESS.in_units_of(sample))
            }
        };
        if done == source.leaves() || !goes_on {
            return Ok(total);
        }
        let end = next_look(done, source.leaves());
        let more = source.run(done..end)?;
        if more.samples == 0 {
            return Ok(total);
        }
        (total, done) = (total.merged(more), end);
    }
}

/// Long blocks spread each step's fixed costs, but their states should stay within the L2 cache.
pub fn most_lanes(plan: &Plan) -> u64 {
    match plan.slots {
        ..=400 => MOST_LANES as u64,
        401..=1600 => 1024,
        1601..=50_000 => 512,
        _ => 128,
    }
}

pub fn work_of(plan: &Plan) -> Work {
    VECTOR_DRAW.times(plan.weight().max(1) as f64)
}

/// Runs a plan that can weigh no sample above e^`ln_bound`. With no bound, its samples are the posterior's own.
pub fn tally(job: &Job<'_>, plan: &Plan, ln_bound: Option<f64>, remedy: &Message) -> Result<Tallies> {
    if plan.ln_scale == f64::NEG_INFINITY {
        return Err(Error::new(ErrorKind::NoSample, message!["no sample can agree with the evidence; try ", remedy]));
    }
    let sample = work_of(plan);
    let started = Instant::now();
    let is_in_doubt = |ln_bound: f64| {
        let is_sure = |glance: Findings| glance.would_be_sure(ln_bound, job.planned_samples(sample));
        job.checker.is_some() && !short_run(job, plan, GLANCE_SAMPLES).is_ok_and(|glance| glance.is_some_and(is_sure))
    };
    let mut review = if ln_bound.is_some_and(is_in_doubt) { job.review(sample) } else { Review::default() };
    review.seconds = started.elapsed().as_secs_f64();

    let samples = job.fixed_samples(sample).unwrap_or(ENDLESS);
    let mut source = match job.accelerator {
        Some(accelerator) => accelerator.weighted(plan, samples, job.seed, job.stopping())?,
        None => Box::new(leaves_of(job, plan, Purpose::Block, samples)),
    };
    let is_stratified = job.draws == Draws::Stratified && job.accelerator.is_none();
    let sampling = if is_stratified { Sampling::Stratified } else { Sampling::Independent };
    run(job, &mut *source, Weighing { ln_scale: plan.ln_scale, sampling, ln_bound }, sample, review, remedy)
}

/// A short run of `plan`. `None` if none of its samples had any weight.
pub fn pilot(job: &Job<'_>, plan: &Plan) -> Result<Option<Findings>> {
    let samples = PILOT.in_units_of(work_of(plan)).min(PILOT_SHARE * job.affords(work_of(plan)));
    short_run(job, plan, samples.clamp(*PILOT_SAMPLES.start(), *PILOT_SAMPLES.end()))
}

fn short_run(job: &Job<'_>, plan: &Plan, samples: f64) -> Result<Option<Findings>> {
    let control = job.control.share(PILOT_SHARE).silent();
    let job = Job { control: &control, ..*job };
    let mut source = leaves_of(&job, plan, Purpose::Pilot, samples as u64);
    Ok(source.run(0..source.leaves())?.findings(plan.ln_scale))
}

fn leaves_of<'a>(job: &'a Job<'a>, plan: &'a Plan, purpose: Purpose, samples: u64) -> OnThreads<'a> {
    let block = (1 << (samples / LEAST_BLOCKS).max(1).ilog2()).min(most_lanes(plan));
    // Idle machines, whose buffers the next leaf takes over.
    let machines = Mutex::new(Vec::new());
    let mut source =
        OnThreads::new(job.control, job.samples, samples.div_ceil(block * LEAF), plan.cells, move |leaf| {
            if leaf > 0 && job.control.should_stop() {
                return None;
            }
            let spare = machines.lock().ok().and_then(|mut machines| machines.pop());
            let mut machine = spare
                .unwrap_or_else(|| Machine::new(plan, block as usize, job.level, job.draws, stream(0, purpose, 0)));
            let mut moments = Moments::new(plan.cells);
            for number in leaf * LEAF..((leaf + 1) * LEAF).min(samples.div_ceil(block)) {
                if moments.blocks > 0 && job.control.should_stop() {
                    break;
                }
                let live = block.min(samples - number * block);
                machine.begin_block(stream(job.seed, purpose, number), live as usize);
                machine.run(&plan.steps);
                moments.add_block(live, machine.block_weight(), &machine.cells);
            }
            if let Ok(mut machines) = machines.lock() {
                machines.push(machine);
            }
            Some(moments)
        });
    source.leaves_a_report = STEPS_PER_REPORT / plan.steps.len().max(1) as u64 + 1;
    source
}

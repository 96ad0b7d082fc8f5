//! One round of annealing: a population from each start, cooled to β = 1 and then tallied.
//!
//! Lanes are resampled only within their island. With several starts, each final state is shared out among them in
//! proportion to its chance under each, so a start answers for its own region and the sum counts every state once.

use super::modes::Start;
use crate::sample::Job;
use crate::sample::ladder;
use crate::sample::moments::Island;
use crate::sample::resample::Batch;
use crate::sample::terrain::{Mixing, Terrain};
use rand::RngExt;
use std::f64::consts::{LN_2, SQRT_2};
use sumout_base::rng::{Purpose, stream};
use sumout_base::stats::ln_add;
use sumout_population::{Clusters, ISLANDS, Moves, Population, WIDTH};

const ISLAND_LANES: usize = WIDTH / ISLANDS;
/// An island is resampled at this variance of its log weights, where lognormal ones are worth half their number.
const MOST_VARIANCE: f64 = LN_2;
/// Where a sweep changes the energy by less than about a sixth of its spread, the lanes are frozen, and further steps
/// gain ever less. This is the square of six, times √2.
const FROZEN: f64 = 50.0;

/// What all the rounds of a run share.
pub struct Course<'a> {
    pub job: &'a Job<'a>,
    pub terrain: &'a Terrain,
    pub moves: &'a Moves,
    pub starts: &'a [Start],
    /// With [`Mixing::Clusters`], there are cluster moves on the way too.
    pub mixing: Mixing,
}

pub struct Round<'a> {
    pub betas: &'a [f64],
    pub tallied: usize,
    pub purpose: Purpose,
    pub number: u64,
    /// Whether it hurries to its end when the time is up, where others are given up.
    pub must_end: bool,
}

impl<'a> Course<'a> {
    /// Adds to any `gaps` how hard each step was to follow.
    pub fn run(&self, round: &Round<'_>, mut gaps: Option<&mut [f64]>) -> Option<[Island; ISLANDS]> {
        let mut whole: Option<[Island; ISLANDS]> = None;
        for place in 0..self.starts.len() {
            let (mut population, ln_weights) = self.cooled(round, place, gaps.as_deref_mut())?;
            let mut left = 1..round.tallied;
            let next_sweep = || left.next().is_some() && !self.job.control.should_stop();
            let islands = self.terrain.islands(&mut population, &ln_weights, self.mixing, next_sweep);
            match &mut whole {
                Some(whole) => whole.iter_mut().zip(&islands).for_each(|(whole, part)| add(whole, part)),
                None => whole = Some(islands),
            }
        }
        whole
    }

    /// The lanes themselves, as whole samples. Each is looked at up to so many `times`, over the sweeps that a round tallies.
    pub fn draw(&self, round: &Round<'_>, times: usize) -> Option<Batch> {
        let times = times.clamp(1, round.tallied.max(1));
        let (model, evidence) = self.job.stated;
        let mut batch = Batch::new(model, evidence, times);
        for place in 0..self.starts.len() {
            let (mut population, ln_weights) = self.cooled(round, place, None)?;
            batch.ln_weights.extend(ln_weights);
            for time in 0..times {
                let sweeps = if self.job.control.should_stop() { 1 } else { round.tallied.max(1) / times };
                (0..sweeps).for_each(|_| population.sweep_all(self.terrain.hard(), None));
                batch.add_states(time, WIDTH, &self.terrain.landscape.variables, |var, lane| {
                    population.state(var, lane)
                });
            }
        }
        Some(batch)
    }

    /// The population from the start at `place`, at β = 1, and each lane's log weight.
    fn cooled(
        &self,
        round: &Round<'_>,
        place: usize,
        mut gaps: Option<&mut [f64]>,
    ) -> Option<(Population<'a>, [f64; WIDTH])> {
        let number = round.number.wrapping_mul(self.starts.len() as u64).wrapping_add(place as u64);
        let rng = stream(self.job.seed, round.purpose, number);
        let mut population = Population::new(self.moves, &self.starts[place].base, self.job.level, rng);
        population.anchor_energies(self.moves);
        let mut clusters = Clusters::new(&self.terrain.landscape, self.moves.depth);
        let mut ln_weights = [0.0; WIDTH];
        for (step, [before, beta]) in ladder::steps(round.betas, self.job.control).enumerate() {
            if !round.must_end && self.job.control.should_stop() {
                return None;
            }
            ln_weights.iter_mut().zip(population.energies).for_each(|(log, energy)| *log += (beta - before) * energy);
            let spread = gaps.is_some().then(|| variance(&population.energies));
            resample(&mut population, &mut ln_weights);

            population.betas = [beta as f32; WIDTH];
            let energies = population.energies;
            population.sweep(self.moves);
            if let Some((gaps, spread)) = gaps.as_deref_mut().zip(spread) {
                let changes: [f64; WIDTH] = std::array::from_fn(|lane| population.energies[lane] - energies[lane]);
                gaps[step] += (beta - before) * friction(spread, variance(&changes).sqrt());
            }
            if matches!(self.mixing, Mixing::Clusters(period) if (step + 1) % period == 0) {
                population.flip_clusters(&mut clusters, None);
            }
        }
        self.terrain.enforce_zeros(&population, &mut ln_weights);
        self.share_out(&population, place, &mut ln_weights);
        Some((population, ln_weights))
    }

    fn share_out(&self, population: &Population<'_>, place: usize, ln_weights: &mut [f64; WIDTH]) {
        if self.starts.len() == 1 {
            return;
        }
        let claim =
            |start: &Start| population.ln_chances(&self.terrain.landscape, &start.base).map(|log| log + start.ln_mass);
        let claims = Vec::from_iter(self.starts.iter().map(claim));
        for (lane, log) in ln_weights.iter_mut().enumerate() {
            *log += claims[place][lane] - claims.iter().map(|claim| claim[lane]).fold(f64::NEG_INFINITY, ln_add);
        }
    }
}

/// The thermodynamic length for each unit of β (Sivak and Crooks, 2012): the deviation of the energy, times the root of
/// the sweeps that it takes to forget itself. Those are judged from its `variance` and its `change` in one sweep.
fn friction(variance: f64, change: f64) -> f64 {
    if change > 0.0 { (SQRT_2 * variance / change).min(FROZEN * change) } else { 0.0 }
}

fn variance(values: &[f64]) -> f64 {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64
}

/// Systematic resampling of each island whose weights have grown uneven. Its lanes then all have their mean weight.
fn resample(population: &mut Population<'_>, ln_weights: &mut [f64; WIDTH]) {
    let mut copies = Vec::new();
    for island in 0..ISLANDS {
        let lane = |member: usize| island + member * ISLANDS;
        let logs: [f64; ISLAND_LANES] = std::array::from_fn(|member| ln_weights[lane(member)]);
        if variance(&logs) <= MOST_VARIANCE {
            continue;
        }
        let peak = logs.into_iter().fold(f64::MIN, f64::max);
        let weights = logs.map(|log| (log - peak).exp());
        let mean = weights.iter().sum::<f64>() / ISLAND_LANES as f64;
        let mut owed = population.stream.random::<f64>();
        let offspring = weights.map(|weight| {
            let before = owed as usize;
            owed += weight / mean;
            owed as usize - before
        });
        let parents =
            (0..ISLAND_LANES).flat_map(|member| std::iter::repeat_n(member, offspring[member].saturating_sub(1)));
        let vacancies = (0..ISLAND_LANES).filter(|&member| offspring[member] == 0);
        copies.extend(parents.zip(vacancies).map(|(from, to)| [lane(from) as u8, lane(to) as u8]));
        (0..ISLAND_LANES).for_each(|member| ln_weights[lane(member)] = peak + mean.ln());
    }
    if !copies.is_empty() {
        population.copy_lanes(&copies);
    }
}

/// Adds what the same island found from another start.
fn add(whole: &mut Island, part: &Island) {
    if whole.ln_weight == f64::NEG_INFINITY {
        return whole.clone_from(part);
    } else if part.ln_weight == f64::NEG_INFINITY {
        return;
    }
    let ln_weight = ln_add(whole.ln_weight, part.ln_weight);
    let added = (part.ln_weight - ln_weight).exp().min(1.0);
    whole.shares.iter_mut().zip(&part.shares).for_each(|(share, other)| *share += added * (other - *share));
    whole.worth = ((1.0 - added).powi(2) / whole.worth + added * added / part.worth).recip();
    whole.ln_weight = ln_weight;
}

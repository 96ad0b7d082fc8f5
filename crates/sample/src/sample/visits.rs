//! How often each chain was in each state. Standard errors come from the spread between chains, which accounts for
//! autocorrelation at every lag.
//!
//! The same counts, in two halves of each chain, give split R-hat (Gelman and others, "Bayesian Data Analysis", third
//! edition, 2013). A state's indicator is 0 or 1, so its mean gives its variance, and no draws need be stored.

use super::diagnose::{self, Concern, Doubt};
use super::findings::{Findings, WHOLE_RANGE};
use super::review::Judged;
use super::{Estimate, Statistics};
use serde::{Deserialize, Serialize};
use sumout_base::message::Message;
use sumout_base::stats::{ln_add, standard_error};

/// With fewer chains than this, their spread says too little by itself.
pub const FEW_CHAINS: usize = 16;
/// Glimpses of a watched variable that are worth under this share of their number show that it mixes slowly. Above it,
/// they say only that it mixes faster than it was looked at.
const SLOW_SHARE: f64 = 0.5;
/// As Vehtari and others (2021) advise.
const MOST_R_HAT: f64 = 1.01;
/// Below Gelman and Rubin's older limit, chains are short but have mixed, and their spread is still a fair error.
const UNMIXED_R_HAT: f64 = 1.1;
/// Chains that disagree are weighed by their starts and not by the model, so the truth may lie well beyond their spread.
const DOUBT_PER_SPREAD: f64 = 2.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Visits {
    pub groups: Vec<Counts>,
    /// The sweeps in each half of the run.
    pub lengths: [u64; 2],
    pub burn_in: u64,
    /// The states of each distribution. All but the last have a counter.
    pub sizes: Vec<usize>,
    /// Whether every variable that the targets depend on is counted. Only stored shards say no.
    pub counts_all: bool,
    /// The same as `sizes` for the watched variables, whose counters follow, and the sweeps that counted them.
    #[serde(default)]
    pub watched: Vec<usize>,
    #[serde(default)]
    pub glimpses: [u64; 2],
    /// What a whole sweep in one state adds to its count. Above 1, a sweep may share that out by the states' chances.
    #[serde(default = "whole_sweeps")]
    pub unit: u64,
    /// Whether every sweep gives the exact chances, so that the only error is in rounding them to counts.
    #[serde(default)]
    pub is_exact: bool,
}

fn whole_sweeps() -> u64 {
    1
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Counts {
    chains: usize,
    /// For each half of the run, counter by counter, each chain's count.
    pub halves: [Vec<u64>; 2],
    /// For tempering, each chain's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ladders: Vec<LadderFigures>,
}

/// What one chain of tempering found after burn-in, over all its temperatures.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LadderFigures {
    pub rungs: usize,
    pub ln_total: f64,
    pub round_trips: u64,
    pub barrier: f64,
}

struct Summary {
    /// Over the states of the question, then of the watched variables.
    shares: Vec<f64>,
    standard_errors: Vec<f64>,
    /// The worst over all those states.
    r_hat: f64,
    effective_samples: f64,
    /// The largest deviation between halves of chains, among the states whose R-hat is too high.
    disagreement: f64,
    /// The largest change of a share from the first half of the run to the second.
    drift: f64,
    /// Chains in which no variable ever changed, though others were in other states.
    frozen: usize,
}

/// What the chains say of one state.
struct Spread {
    share: f64,
    variance: f64,
    r_hat: f64,
    between_halves: f64,
    drift: f64,
}

impl Counts {
    pub fn new(chains: usize, counters: usize) -> Self {
        Self { chains, halves: [vec![0; counters * chains], vec![0; counters * chains]], ladders: Vec::new() }
    }

    fn of(&self, counter: usize) -> impl Iterator<Item = [u64; 2]> {
        (counter * self.chains..(counter + 1) * self.chains).map(|at| [0, 1].map(|half| self.halves[half][at]))
    }
}

impl Visits {
    pub fn length(&self) -> u64 {
        self.lengths[0] + self.lengths[1]
    }

    pub fn chains(&self) -> usize {
        self.groups.iter().map(|group| group.chains).sum()
    }

    /// Makes all the sweeps so far the first half.
    pub fn fold_halves(&mut self) {
        for Counts { halves: [first, second], .. } in &mut self.groups {
            first.iter_mut().zip(second).for_each(|(first, second)| *first += std::mem::take(second));
        }
        self.lengths = [self.length(), 0];
        self.glimpses = [self.glimpses[0] + self.glimpses[1], 0];
    }

    pub fn largest_error(&self) -> f64 {
        self.summary().standard_errors.into_iter().take(self.sizes.iter().sum()).fold(0.0, f64::max)
    }

    /// The doubt of a run whose burn-in was cut short, unless its chains forget so quickly that this was plenty. The way
    /// left to go may be several times the way gone since.
    pub fn doubt_of_burn_in(&self, remedy: &Message) -> Option<Doubt> {
        const DOUBT_PER_DRIFT: f64 = 3.0;
        /// Where correlations decay geometrically, a start has e^-40 of its influence left after this many. The margin is for
        /// a slow mode, which the integrated time of a short run understates.
        const AUTOCORRELATION_TIMES: f64 = 20.0;
        let Summary { drift, effective_samples, .. } = self.summary();
        let autocorrelation_time = (self.length() * self.chains() as u64) as f64 / effective_samples;
        let is_ample = self.burn_in as f64 >= AUTOCORRELATION_TIMES * autocorrelation_time;
        let finding = || format!("the time allowed only {} sweeps of burn-in", self.burn_in);
        (!is_ample).then(|| Doubt::new(Concern::ShortBurnIn, DOUBT_PER_DRIFT * drift, finding(), remedy))
    }

    pub fn judge<'a>(&self, remedy: &'a Message) -> Judged<'a> {
        let Summary { mut shares, mut standard_errors, r_hat, effective_samples, disagreement, frozen, .. } =
            self.summary();
        shares.truncate(self.sizes.iter().sum());
        standard_errors.truncate(shares.len());
        let chains = self.chains();
        let mut doubts = Vec::new();
        if r_hat > MOST_R_HAT {
            let finding = format!("the chains disagree (split R-hat {r_hat:.3})");
            doubts.push(Doubt::new(Concern::HighRHat, DOUBT_PER_SPREAD * disagreement, finding, remedy));
        }
        if frozen > 0 {
            let finding = format!("{frozen} of {chains} chains never moved");
            doubts.push(Doubt::new(Concern::StuckChains, DOUBT_PER_SPREAD * disagreement, finding, remedy));
        }
        doubts.extend(diagnose::few_samples(effective_samples, remedy));
        let statistics = Statistics {
            samples: self.length() * chains as u64,
            effective_samples,
            r_hat: Some(r_hat),
            chains: Some(chains),
            burn_in: Some(self.burn_in),
            sweeps: Some(self.length()),
            ..Statistics::default()
        };
        let estimate =
            Estimate { probabilities: shares, standard_errors, ln_total: None, statistics, warnings: Vec::new() };
        let mut judged = Judged { estimate, findings: None, doubts, ln_bound: None, remedy };
        add_ladders(&mut judged, &Vec::from_iter(self.groups.iter().flat_map(|group| &group.ladders)));
        judged
    }

    /// Calls `visit` with each chain's count of a state in each half, the sweeps in the halves, and whether the
    /// state is a watched one. A run too short to have glimpsed those leaves them out.
    fn for_each_state(&self, mut visit: impl FnMut(&[[u64; 2]], [u64; 2], bool)) {
        let asked = self.sizes.iter().map(|&size| (size, self.lengths, false));
        let watched = self.watched.iter().map(|&size| (size, self.glimpses, true));
        let mut counter = 0;
        let mut counts = Vec::new();
        for (size, lengths, is_watched) in asked.chain(watched.filter(|_| self.glimpses != [0, 0])) {
            let mut last = vec![lengths.map(|length| length * self.unit); self.chains()];
            for _ in 1..size {
                counts.clear();
                counts.extend(self.groups.iter().flat_map(|group| group.of(counter)));
                last.iter_mut().zip(&counts).for_each(|(left, count)| *left = [left[0] - count[0], left[1] - count[1]]);
                visit(&counts, lengths, is_watched);
                counter += 1;
            }
            visit(&last, lengths, is_watched);
        }
    }

    fn summary(&self) -> Summary {
        let chains = self.chains();
        let mut effective_samples = (self.length() * chains as u64) as f64;
        let mut moved = vec![false; chains];
        let mut spreads = Vec::new();
        self.for_each_state(|counts, lengths, is_watched| {
            let length = lengths[0] + lengths[1];
            for (moved, count) in moved.iter_mut().zip(counts) {
                // The chances of a chain that stays put add up to a little less than all its sweeps.
                *moved |= (self.unit..=(length - 1) * self.unit).contains(&(count[0] + count[1]));
            }
            let spread = Spread::of(counts, lengths, self.unit);
            let worth = spread.share * (1.0 - spread.share) / spread.variance;
            if spread.variance > 0.0 && (!is_watched || worth < SLOW_SHARE * (length * chains as u64) as f64) {
                effective_samples = effective_samples.min(worth);
            }
            spreads.push(spread);
        });

        // Chains in which nothing ever changed are worth their starts, however long they ran.
        let can_stick = self.counts_all && !self.is_exact;
        if can_stick && !spreads.is_empty() && !moved.contains(&true) {
            effective_samples = effective_samples.min(chains as f64);
        }
        let r_hat = spreads.iter().map(|spread| spread.r_hat).fold(1.0, f64::max);
        let resolution = if self.is_exact { effective_samples * self.unit as f64 } else { effective_samples };
        Summary {
            shares: spreads.iter().map(|spread| spread.share).collect(),
            standard_errors: spreads.iter().map(|spread| standard_error(spread.variance, resolution)).collect(),
            r_hat,
            effective_samples,
            disagreement: spreads
                .iter()
                .filter(|own| own.r_hat > UNMIXED_R_HAT)
                .map(|own| own.between_halves.sqrt())
                .fold(0.0, f64::max),
            drift: spreads.iter().map(|spread| spread.drift).fold(0.0, f64::max),
            frozen: if r_hat > 1.0 && can_stick { moved.iter().filter(|moved| !**moved).count() } else { 0 },
        }
    }
}

impl Spread {
    /// `counts` holds each chain's count of one state in each half, at `unit` a sweep.
    fn of(counts: &[[u64; 2]], lengths: [u64; 2], unit: u64) -> Self {
        let sweeps = |count: u64| count as f64 / unit as f64;
        let chains = counts.len() as f64;
        let length = (lengths[0] + lengths[1]) as f64;
        let share = sweeps(counts.as_flattened().iter().sum()) / (chains * length);

        let mut between_chains = 0.0;
        let mut between_halves = 0.0;
        let mut within = 0.0;
        let mut halves = 0.0;
        for count in counts {
            between_chains += (sweeps(count[0] + count[1]) / length - share).powi(2);
            for half in (0..2).filter(|&half| lengths[half] > 0) {
                let mean = sweeps(count[half]) / lengths[half] as f64;
                let weight = 2.0 * lengths[half] as f64 / length;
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

        // Chains that never leave their states have no variance within; one move's worth keeps the ratio finite.
        let within = (within / halves).max(1.0 / (chains * length));
        let half = (length / 2.0).max(2.0);
        let r_hat = ((half - 1.0) / half * (1.0 + between_halves / (halves - 1.0) / within)).sqrt();
        let mean_of =
            |half: usize| sweeps(counts.iter().map(|count| count[half]).sum()) / (chains * lengths[half] as f64);
        let drift = if lengths.contains(&0) { WHOLE_RANGE } else { (mean_of(1) - mean_of(0)).abs() };
        Self { share, variance, r_hat, between_halves: between_halves / (halves - 1.0).max(1.0), drift }
    }
}

/// Adds what chains of tempering know beyond their counts, if these are such.
fn add_ladders(judged: &mut Judged<'_>, ladders: &[&LadderFigures]) {
    let Some(rungs) = ladders.first().map(|ladder| ladder.rungs) else { return };
    let count = ladders.len() as f64;
    let ln_totals = || ladders.iter().map(|ladder| ladder.ln_total);
    let ln_total = ln_totals().fold(f64::NEG_INFINITY, ln_add) - count.ln();
    let squares: f64 = ln_totals().map(|own| (own - ln_total).powi(2)).sum();
    let ln_error = if ladders.len() > 1 { (squares / (count - 1.0) / count).sqrt() } else { 1.0 };
    let round_trips = ladders.iter().map(|ladder| ladder.round_trips).sum();
    // Only a round trip brings a fresh state down from the hot end, so the modes are weighed by that many draws.
    if (round_trips as f64) < count {
        let finding =
            format!("{} ladders made only {round_trips} round trips between the hot and the cold end", ladders.len());
        judged.doubts.push(Doubt::new(Concern::StuckChains, WHOLE_RANGE, finding, judged.remedy));
    }

    let Estimate { probabilities, standard_errors, statistics, .. } = &mut judged.estimate;
    statistics.samples *= rungs as u64;
    statistics.temperatures = Some(rungs);
    statistics.round_trips = Some(round_trips);
    statistics.barrier = Some(ladders.iter().map(|ladder| ladder.barrier).sum::<f64>() / count);
    statistics.ln_total_error = Some(ln_error);
    let mass_errors = probabilities.iter().zip(&*standard_errors).map(|(share, error)| error.hypot(share * ln_error));
    judged.findings = Some(Findings {
        samples: statistics.samples,
        effective_samples: statistics.effective_samples,
        ln_total,
        mass_errors: mass_errors.chain([ln_error]).collect(),
        shares: probabilities.clone(),
        errors: standard_errors.clone(),
        doubt: 0.0,
    });
    judged.estimate.ln_total = Some(ln_total);
}

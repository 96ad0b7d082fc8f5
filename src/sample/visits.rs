//! How often each chain was in each state. Standard errors come from the spread between chains, which accounts for
//! autocorrelation at every lag.

use super::{Estimate, Statistics, diagnose};
use crate::stats::standard_error;
use serde::{Deserialize, Serialize};

/// With fewer chains than this, their spread says too little by itself.
const FEW_CHAINS: usize = 16;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Visits {
    pub groups: Vec<Counts>,
    /// The sweeps in each half of the run.
    pub lengths: [u64; 2],
    pub burn_in: u64,
    /// The states of each distribution. All but the last have a counter.
    pub sizes: Vec<usize>,
    /// Whether every variable that is drawn is counted.
    pub counts_all: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Counts {
    chains: usize,
    /// For each half of the run, counter by counter, each chain's count.
    pub halves: [Vec<u32>; 2],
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

impl Counts {
    pub fn new(chains: usize, counters: usize) -> Self {
        Self { chains, halves: [vec![0; counters * chains], vec![0; counters * chains]] }
    }

    fn of(&self, counter: usize) -> impl Iterator<Item = [u64; 2]> {
        (counter * self.chains..(counter + 1) * self.chains)
            .map(|at| [0, 1].map(|half| u64::from(self.halves[half][at])))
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
    }

    pub fn largest_error(&self) -> f64 {
        self.summary().standard_errors.into_iter().fold(0.0, f64::max)
    }

    pub fn estimate(&self, remedy: &str) -> Estimate {
        let (summary, chains) = (self.summary(), self.chains());
        let statistics = Statistics {
            samples: self.length() * chains as u64,
            effective_samples: summary.effective_samples,
            r_hat: Some(summary.r_hat),
            chains: Some(chains),
            burn_in: Some(self.burn_in),
            sweeps: Some(self.length()),
            ..Statistics::default()
        };
        let (warnings, Summary { probabilities, standard_errors, .. }) =
            (diagnose::chains(&summary, chains, remedy), summary);
        Estimate { probabilities, standard_errors, ln_total: None, statistics, warnings }
    }

    fn summary(&self) -> Summary {
        let (chains, length) = (self.chains(), self.length());
        let mut summary = Summary {
            probabilities: Vec::new(),
            standard_errors: Vec::new(),
            r_hat: 1.0,
            effective_samples: (length * chains as u64) as f64,
            frozen: 0,
        };
        let (mut counter, mut counts, mut moved) = (0, Vec::new(), vec![false; chains]);
        for &size in &self.sizes {
            let mut last = vec![self.lengths; chains];
            for _ in 1..size {
                counts.clear();
                counts.extend(self.groups.iter().flat_map(|group| group.of(counter)));
                last.iter_mut().zip(&counts).for_each(|(left, count)| *left = [left[0] - count[0], left[1] - count[1]]);
                summary.add_state(&counts, self.lengths);
                moved
                    .iter_mut()
                    .zip(&counts)
                    .for_each(|(moved, count)| *moved |= !(count[0] + count[1]).is_multiple_of(length));
                counter += 1;
            }
            summary.add_state(&last, self.lengths);
        }
        // Only counted variables can be seen to move.
        if summary.r_hat > 1.0 && self.counts_all {
            summary.frozen = moved.iter().filter(|moved| !**moved).count();
        }
        summary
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

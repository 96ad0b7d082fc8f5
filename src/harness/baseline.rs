//! Likelihood weighting as a careful programmer would first write it: one thread, one sample at a time.

use crate::model::{Evidence, Model};
use crate::rng::{Purpose, stream};
use rand::RngExt;

/// The weight that falls on each state of the network.
pub fn weigh(model: &Model, evidence: &Evidence, samples: u64, seed: u64) -> Vec<f64> {
    let (order, mut rng) = (model.ancestry(0..model.len() as u32), stream(seed, Purpose::Block, 0));
    let (mut states, mut tallies) = (vec![0; model.len()], vec![0.0; model.names().all_states()]);
    for _ in 0..samples {
        let mut weight = 1.0;
        for var in order.iter().map(|&var| var as usize) {
            let number = model
                .parents(var)
                .iter()
                .fold(0, |row, &parent| row * model.cards()[parent as usize] as usize + states[parent as usize]);
            let card = model.cards()[var] as usize;
            let row = &model.table(var)[number * card..][..card];
            states[var] = evidence.state(var).inspect(|&state| weight *= row[state]).unwrap_or_else(|| {
                let mut left: f64 = rng.random();
                row[..card - 1].iter().take_while(|&probability| (left -= probability, left >= 0.0).1).count()
            });
        }
        states.iter().enumerate().for_each(|(var, state)| tallies[model.names().span(var).start + state] += weight);
    }
    tallies
}

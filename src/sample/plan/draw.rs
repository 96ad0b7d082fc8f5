//! One conditional table, in the form that is quickest to draw from.
//!
//! A draw spends 16 random bits against 16-bit thresholds. Where they tie, 53 more bits settle it against the full
//! row, so a state is drawn at its true rate however rare it is, and never if its probability is zero.

use crate::simd::{PairTable, WordTable};

/// Roughly the cycles that 32 gathers take, in the units of [`threshold_cost`].
pub const GATHER_COST: usize = 36;
/// An alias entry has a byte for each of its two states.
const MOST_ALIAS_STATES: usize = 256;

pub enum DrawTable {
    /// Every row has one possible state, and there are few rows.
    Fixed(WordTable),
    /// Every row has one possible state.
    FixedGather(PairTable),
    /// The state is the number of cumulative thresholds that the bits reach.
    Thresholds {
        thresholds: Box<[WordTable]>,
        cumulative: Box<[f64]>,
    },
    Alias(Box<Alias>),
    /// A binary search, lane by lane, for tables with too many rows or states for the others.
    Search {
        card: usize,
        cumulative: Box<[f64]>,
    },
}

/// Walker's method: the low bits pick one of a row's equally likely buckets, and the rest one of its two states.
pub struct Alias {
    pub shift: u32,
    /// The threshold, and the states below and above it as the low and high byte.
    pub entries: PairTable,
    /// The chance of the lower state on a tie.
    pub remainders: Box<[f64]>,
}

pub fn threshold_cost(rows: usize, card: usize) -> usize {
    if rows > WordTable::MAX_LEN { usize::MAX } else { (card - 1) * (2 + rows.next_power_of_two() / 32) }
}

impl DrawTable {
    /// `probabilities` holds rows of `card` entries that each sum to 1.
    pub fn new(mut probabilities: Vec<f64>, card: usize) -> Self {
        let rows = probabilities.len() / card;
        if widest(&probabilities, card) == 1 && rows <= super::MOST_ROWS {
            let states = probabilities.chunks(card).map(|row| row.iter().position(|&p| p > 0.0).unwrap_or(0) as u16);
            return match rows {
                ..=WordTable::MAX_LEN => Self::Fixed(WordTable::new(&states.collect::<Vec<_>>())),
                _ => Self::FixedGather(PairTable::new(states.map(|state| (state, 0)))),
            };
        }
        let by_thresholds = threshold_cost(rows, card) <= GATHER_COST;
        if !by_thresholds && card <= MOST_ALIAS_STATES && rows <= super::MOST_ROWS {
            return Self::Alias(Box::new(Alias::new(&probabilities, card)));
        }
        probabilities.chunks_mut(card).for_each(cumulative);
        if !by_thresholds {
            return Self::Search { card, cumulative: probabilities.into() };
        }
        // The cast saturates, so a cumulative 1 ties with the top value of the bits and is settled like any other tie.
        let column =
            |state: usize| probabilities.chunks(card).map(|row| (row[state] * 65_536.0) as u16).collect::<Vec<_>>();
        let thresholds = (0..card - 1).map(|state| WordTable::new(&column(state))).collect();
        Self::Thresholds { thresholds, cumulative: probabilities.into() }
    }
}

/// The most possible states in a row.
fn widest(probabilities: &[f64], card: usize) -> usize {
    probabilities.chunks(card).map(|row| row.iter().filter(|&&p| p > 0.0).count()).max().unwrap_or(1)
}

/// Turns weights into running shares of their sum, which are exactly 1 from the last positive weight on.
pub fn cumulative(weights: &mut [f64]) {
    let mut sum = 0.0;
    for weight in weights.iter_mut() {
        sum += *weight;
        *weight = sum;
    }
    weights.iter_mut().for_each(|share| *share /= sum);
}

/// The state at `point`, from 0 to 1, of a row made by [`cumulative`].
pub fn pick(cumulative: &[f64], point: f64) -> u16 {
    cumulative.partition_point(|&share| share <= point.min(1.0 - f64::EPSILON / 2.0)) as u16
}

impl Alias {
    pub fn new(probabilities: &[f64], card: usize) -> Self {
        let buckets = widest(probabilities, card).next_power_of_two();
        let shift = buckets.trailing_zeros();
        let (mut entries, mut remainders) = (Vec::new(), Vec::new());
        let (mut short, mut tall) = (Vec::new(), Vec::new());
        for row in probabilities.chunks(card) {
            let heights =
                row.iter().zip(0u16..).filter(|(p, _)| **p > 0.0).map(|(p, state)| (p * buckets as f64, state));
            heights.for_each(|bar| if bar.0 < 1.0 { short.push(bar) } else { tall.push(bar) });
            // Empty buckets are filled first, while there are sure to be tall bars left.
            short.resize(buckets - tall.len(), (0.0, 0));
            while let Some((height, own)) = short.pop().or_else(|| tall.pop().map(|(_, state)| (1.0, state))) {
                let donor = if height < 1.0 { tall.pop() } else { None };
                if let Some((donor_height, state)) = donor {
                    let left = donor_height - (1.0 - height);
                    if left < 1.0 && !tall.is_empty() {
                        short.insert(0, (left, state))
                    } else {
                        tall.push((left, state))
                    }
                }
                let other = donor.map_or(own, |(_, state)| state);
                let (own, scaled) = (if height > 0.0 { own } else { other }, height * f64::from(65_536 >> shift));
                // With one state in the bucket, a threshold out of the bits' reach avoids needless ties.
                entries.push((if own == other { u16::MAX } else { scaled as u16 }, own | other << 8));
                remainders.push(scaled.fract());
            }
        }
        Self { shift, entries: PairTable::new(entries), remainders: remainders.into() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn alias_buckets_add_up_to_the_row_at_full_precision() {
        let rows = [
            [0.0, 1e-12, 0.3, 0.0, 0.7 - 1e-12, 0.0],
            [0.0, 0.0, 0.0, 0.0, 0.0, 1.0],
            [1.0 / 6.0; 6],
            [0.0, 0.25, 0.25, 0.25, 0.25, 0.0],
        ];
        let alias = Alias::new(rows.as_flattened(), 6);
        for (number, row) in rows.iter().enumerate() {
            let mut mass = [0.0; 6];
            for entry in number * 8..number * 8 + 8 {
                let (threshold, states) = alias.entries.get(entry);
                let low = ((f64::from(threshold) + alias.remainders[entry]) / 8192.0).min(1.0);
                mass[usize::from(states & 255)] += low / 8.0;
                mass[usize::from(states >> 8)] += (1.0 - low) / 8.0;
            }
            row.iter().zip(mass).for_each(|(p, mass)| assert!((mass - p).abs() <= 1e-14 * p, "{mass} for {p}"));
        }
    }

    #[test]
    fn no_point_picks_a_state_of_probability_zero() {
        let mut row = [0.0, 0.1, 0.0, 0.2, 0.0];
        cumulative(&mut row);
        assert_eq!([0.0, row[1], 1.0].map(|point| pick(&row, point)), [1, 3, 3]);
    }
}

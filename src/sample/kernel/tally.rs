//! Adding up states. All of it is integer arithmetic, so every route gives the same bits.

use crate::simd::{LANES, Simd, Words};

/// With more states than these, one pass lane by lane beats a vector pass for each state.
const MOST_VECTOR_CELLS: usize = 40;
const MOST_VECTOR_COUNTERS: usize = 24;

/// Sets each of `cells` to the weight of the lanes in that state. `total` is the sum of `weights`.
///
/// The sum of `weight * min(state, k)` grows from one `k` to the next by the weight of the states from `k` up, so a
/// minimum and a multiply-add replace a compare and a masked add, and the first state comes free.
#[inline(always)]
pub fn weigh_states<S: Simd>(s: S, states: &[Words], weights: &[Words], total: u32, cells: &mut [u32]) {
    if cells.len() > MOST_VECTOR_CELLS {
        return weigh_lane_by_lane(states, weights, cells);
    }
    let mut sums = Sums { state: 0, capped: 0, from_here_up: total };
    while sums.state + 1 < cells.len() {
        match cells.len() - 1 - sums.state {
            1 => sums.advance::<S, 1, true>(s, states, weights, cells),
            2 => sums.advance::<S, 2, true>(s, states, weights, cells),
            3 => sums.advance::<S, 3, true>(s, states, weights, cells),
            4 => sums.advance::<S, 4, true>(s, states, weights, cells),
            _ => sums.advance::<S, 4, false>(s, states, weights, cells),
        }
    }
    cells[sums.state] = sums.from_here_up;
}

struct Sums {
    state: usize,
    capped: u32,
    from_here_up: u32,
}

impl Sums {
    #[inline(always)]
    fn advance<S: Simd, const N: usize, const IS_LAST: bool>(
        &mut self,
        s: S,
        states: &[Words],
        weights: &[Words],
        cells: &mut [u32],
    ) {
        let mut dots = [s.dot_zero(); N];
        for (states, weights) in states.iter().zip(weights) {
            let (states, weights) = (s.load(states), s.load(weights));
            for (i, dot) in dots.iter_mut().enumerate() {
                // The top state caps nothing.
                let cap = s.splat((self.state + i + 1) as u16);
                *dot = s.dot(*dot, if IS_LAST && i + 1 == N { states } else { s.min(states, cap) }, weights);
            }
        }
        for dot in dots {
            let capped = s.dot_total(dot);
            let above = capped.wrapping_sub(self.capped);
            cells[self.state] = self.from_here_up - above;
            *self = Self { state: self.state + 1, capped, from_here_up: above };
        }
    }
}

fn weigh_lane_by_lane(states: &[Words], weights: &[Words], cells: &mut [u32]) {
    cells.fill(0);
    for (states, weights) in states.iter().zip(weights) {
        states.0.iter().zip(weights.0).for_each(|(&state, weight)| cells[usize::from(state)] += u32::from(weight));
    }
}

/// `counters` holds a run of vectors for each state but the last.
#[inline(always)]
pub fn count_states<S: Simd>(s: S, states: &[Words], counters: &mut [Words]) {
    let vectors = states.len();
    if counters.len() > MOST_VECTOR_COUNTERS * vectors {
        for lane in 0..vectors * LANES {
            let state = usize::from(states[lane / LANES].0[lane % LANES]);
            if let Some(counter) = counters.get_mut(state * vectors + lane / LANES) {
                counter.0[lane % LANES] += 1;
            }
        }
        return;
    }
    let (mut rest, mut state) = (counters, 0);
    while let Some((counters, later)) = rest.split_at_mut_checked(vectors) {
        for (counter, states) in counters.iter_mut().zip(states) {
            s.store(s.count(s.load(counter), s.equal(s.load(states), s.splat(state))), counter);
        }
        (rest, state) = (later, state + 1);
    }
}

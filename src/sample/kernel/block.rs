//! Draws a block of variables together. The sums are plain arithmetic on short arrays, which the compiler vectorises.

use super::{Machine, States};
use crate::sample::plan::{Block, Bucket, Row};
use crate::simd::LANES;
use rand::RngExt;

/// Lanes summed at once: half a vector, so that a large block's cells stay in cache.
const WIDTH: usize = 16;

#[derive(Clone, Copy)]
#[repr(align(64))]
pub struct Cell([f64; WIDTH]);

#[inline(always)]
pub fn run(machine: &mut Machine, block: &Block) {
    if machine.block_cells.len() < block.cells {
        machine.block_cells.resize(block.cells, Cell([0.0; WIDTH]));
    }
    let Machine { states, random, block_cells: cells, .. } = machine;
    for first in (0..states.vectors * LANES).step_by(WIDTH) {
        // A lane whose sums all underflow keeps its states. That depends only on variables outside the block, so the
        // chain still has the right distribution.
        let mut is_sound = [true; WIDTH];
        for bucket in &block.buckets {
            let peaks = sum_up(bucket, states, first, cells);
            (0..WIDTH).for_each(|lane| is_sound[lane] &= peaks[lane] >= f64::MIN_POSITIVE);
        }
        for bucket in block.buckets.iter().rev() {
            let (rows, products) = (rows(states, &bucket.row, first), &cells[bucket.first_product..]);
            let out = &mut states.of_mut(bucket.out)[first / LANES].0[first % LANES..][..WIDTH];
            for lane in (0..WIDTH).filter(|&lane| is_sound[lane]) {
                let span = bucket.row_starts[rows[lane] as usize] as usize
                    ..bucket.row_starts[rows[lane] as usize + 1] as usize;
                let weights = products[span.clone()].iter().map(|cell| cell.0[lane]);
                // The point is below the total, so a weight of zero is always passed over.
                let (point, mut sum) = (random.fine.random::<f64>() * weights.clone().sum::<f64>(), 0.0);
                let passed: usize = weights.map(|weight| usize::from((sum += weight, sum <= point).1)).sum();
                out[lane] = bucket.entries[(span.start + passed).min(span.end - 1)].state;
            }
        }
    }
}

#[inline(always)]
fn rows(states: &States, row: &Row, first: usize) -> [u32; WIDTH] {
    let mut rows = [0; WIDTH];
    for term in row {
        let lanes = &states.of(term.slot)[first / LANES].0[first % LANES..][..WIDTH];
        (0..WIDTH).for_each(|lane| rows[lane] += u32::from(lanes[lane]) * term.stride);
    }
    rows
}

/// Fills in a bucket's products and sums, scales the sums to a peak of 1, and returns what the peaks were.
#[inline(always)]
fn sum_up(bucket: &Bucket, states: &States, first: usize, cells: &mut [Cell]) -> [f64; WIDTH] {
    for load in &bucket.loads {
        for (lane, row) in rows(states, &load.row, first).into_iter().enumerate() {
            let values = &load.values[row as usize * load.width..][..load.width];
            cells[load.first_cell..].iter_mut().zip(values).for_each(|(cell, &value)| cell.0[lane] = value);
        }
    }
    let (inputs, own) = cells.split_at_mut(bucket.first_product);
    let (products, sums) = own.split_at_mut(bucket.entries.len());
    let (sums, mut peaks) = (&mut sums[..bucket.row_starts.len() - 1], [0.0; WIDTH]);
    for (span, stored) in bucket.row_starts.windows(2).zip(sums.iter_mut()) {
        let mut sum = [0.0; WIDTH];
        let span = span[0] as usize..span[1] as usize;
        for (at, kept) in span.clone().zip(&mut products[span]) {
            let mut product = [bucket.entries[at].constant; WIDTH];
            for &operand in &bucket.operands[at * bucket.arity..][..bucket.arity] {
                let factor = &inputs[operand as usize].0;
                (0..WIDTH).for_each(|lane| product[lane] *= factor[lane]);
            }
            (0..WIDTH).for_each(|lane| sum[lane] += product[lane]);
            kept.0 = product;
        }
        (0..WIDTH).for_each(|lane| peaks[lane] = if sum[lane] > peaks[lane] { sum[lane] } else { peaks[lane] });
        stored.0 = sum;
    }
    let scales = peaks.map(|peak| 1.0 / if peak > f64::MIN_POSITIVE { peak } else { 1.0 });
    sums.iter_mut().for_each(|sum| (0..WIDTH).for_each(|lane| sum.0[lane] *= scales[lane]));
    peaks
}

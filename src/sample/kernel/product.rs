//! Draws from, and weighs by, a product of tables.
//!
//! Scores are multiplied in `f32`. A lane whose random bits fall within rounding of a threshold, or whose total is
//! small enough to have underflowed, is redone from the logarithms, which is also the plain reference.

use super::{Doubt, Machine, note_doubt, rows};
use crate::sample::plan::{Product, SCORE_EXPONENT, cumulative, pick};
use crate::simd::{Floats, Simd, Words};
use smallvec::SmallVec;

#[inline(always)]
pub fn run<S: Simd>(s: S, machine: &mut Machine, product: &Product) {
    let vectors = machine.states.vectors;
    if machine.rows.len() < product.factors.len() * vectors {
        machine.rows.resize(product.factors.len() * vectors, Words::default());
    }
    for (factor, rows) in product.factors.iter().zip(machine.rows.chunks_mut(vectors)) {
        if factor.table.is_none() {
            return all_by_logarithms(s, machine, product);
        }
        rows::number(s, &machine.states, &factor.row, rows);
    }
    let doubts = match product.card {
        1 => in_registers::<S, 1>(s, machine, product),
        2 => in_registers::<S, 2>(s, machine, product),
        3 => in_registers::<S, 3>(s, machine, product),
        4 => in_registers::<S, 4>(s, machine, product),
        _ => in_memory(s, machine, product),
    };
    if doubts > 0 {
        by_logarithms(machine, product, doubts);
    }
}

/// The scores of the `N` states from `first`, each added to those before it and to `below`.
#[inline(always)]
fn running_scores<S: Simd, const N: usize>(
    s: S,
    product: &Product,
    rows: &[Words],
    vectors: usize,
    first: usize,
    below: Option<S::F>,
) -> [S::F; N] {
    let mut scores = [s.splat_f(2f32.powi(SCORE_EXPONENT)); N];
    for (i, factor) in product.factors.iter().enumerate() {
        let (Some(table), index) = (&factor.table, s.index(s.load(&rows[i * vectors]))) else { continue };
        for (state, score) in scores.iter_mut().enumerate() {
            *score = s.mul_f(*score, s.lookup_f(table, first + state, index));
        }
    }
    if let Some(below) = below {
        scores[0] = s.add_f(below, scores[0]);
    }
    for state in 1..N {
        scores[state] = s.add_f(scores[state - 1], scores[state]);
    }
    scores
}

/// The span of the total that one vector's random bits stand for, and the thresholds that each end has passed.
struct Span<S: Simd> {
    bits: S::W,
    ends: [S::F; 2],
    passed: [S::W; 2],
}

impl<S: Simd> Span<S> {
    #[inline(always)]
    fn new(s: S, bits: S::W, total: S::F, margin: f32) -> Self {
        let (point, step) = (s.to_float(bits), s.mul_f(total, s.splat_f(1.0 / 65_536.0)));
        let low = s.mul_f(s.add_f(point, s.splat_f(-margin)), step);
        let high = s.mul_f(s.add_f(point, s.splat_f(1.0 + margin)), step);
        Self { bits, ends: [low, high], passed: [s.splat(0); 2] }
    }

    #[inline(always)]
    fn meet(&mut self, s: S, threshold: S::F) {
        self.passed[0] = s.count(self.passed[0], s.at_most_f(threshold, self.ends[0]));
        self.passed[1] = s.count(self.passed[1], s.at_most_f(threshold, self.ends[1]));
    }
}

/// Stores one vector's states and weights, and notes its doubtful lanes.
#[inline(always)]
fn conclude<S: Simd>(
    s: S,
    machine: &mut Machine,
    product: &Product,
    vector: usize,
    span: Span<S>,
    total: S::F,
    doubts: &mut usize,
) {
    let mut doubtful = 0;
    if let Some(out) = product.out {
        s.store(span.passed[0], &mut machine.states.of_mut(out)[vector]);
        doubtful = !s.bits(s.equal(span.passed[0], span.passed[1]));
    }
    let mut underflowed = 0;
    if product.trusted_total > 0.0 {
        underflowed = s.bits(s.at_most_f(total, s.splat_f(product.trusted_total)));
    }
    if product.weighs {
        let mut totals = Floats::default();
        s.store_f(total, &mut totals);
        // The logarithms give these lanes their whole factor.
        for lane in (Doubt { lanes: doubtful | underflowed, ..Doubt::default() }).lanes() {
            totals.0[lane] = 2f32.powi(SCORE_EXPONENT);
        }
        machine.weights.multiply(vector, &totals, -SCORE_EXPONENT);
    }
    note_doubt(s, &mut machine.random.doubts, doubts, vector, span.bits, doubtful | underflowed);
}

#[inline(always)]
fn in_registers<S: Simd, const CARD: usize>(s: S, machine: &mut Machine, product: &Product) -> usize {
    let (mut rng, mut doubts, vectors) = (s.rng_load(&machine.random.wide), 0, machine.states.vectors);
    for vector in 0..vectors {
        let scores = running_scores::<S, CARD>(s, product, &machine.rows[vector..], vectors, 0, None);
        let bits = if CARD == 1 { s.splat(0) } else { s.random(&mut rng) };
        let mut span = Span::new(s, bits, scores[CARD - 1], product.margin);
        for &threshold in &scores[..CARD - 1] {
            span.meet(s, threshold);
        }
        conclude(s, machine, product, vector, span, scores[CARD - 1], &mut doubts);
    }
    s.rng_store(rng, &mut machine.random.wide);
    doubts
}

#[inline(always)]
fn in_memory<S: Simd>(s: S, machine: &mut Machine, product: &Product) -> usize {
    let (mut rng, mut doubts, vectors) = (s.rng_load(&machine.random.wide), 0, machine.states.vectors);
    if machine.scores.len() < product.card {
        machine.scores.resize(product.card, Floats::default());
    }
    for vector in 0..vectors {
        let (rows, mut total) = (&machine.rows[vector..], s.splat_f(0.0));
        let (pairs, odd) = machine.scores[..product.card].as_chunks_mut::<2>();
        for (pair, stored) in pairs.iter_mut().enumerate() {
            let scores = running_scores::<S, 2>(s, product, rows, vectors, 2 * pair, Some(total));
            s.store_f(scores[0], &mut stored[0]);
            s.store_f(scores[1], &mut stored[1]);
            total = scores[1];
        }
        if !odd.is_empty() {
            [total] = running_scores::<S, 1>(s, product, rows, vectors, product.card - 1, Some(total));
        }
        let mut span = Span::new(s, s.random(&mut rng), total, product.margin);
        for threshold in &machine.scores[..product.card - 1] {
            span.meet(s, s.load_f(threshold));
        }
        conclude(s, machine, product, vector, span, total, &mut doubts);
    }
    s.rng_store(rng, &mut machine.random.wide);
    doubts
}

#[inline(always)]
fn all_by_logarithms<S: Simd>(s: S, machine: &mut Machine, product: &Product) {
    let (mut rng, mut doubts) = (s.rng_load(&machine.random.wide), 0);
    for vector in 0..machine.states.vectors {
        note_doubt(s, &mut machine.random.doubts, &mut doubts, vector, s.random(&mut rng), u32::MAX);
    }
    s.rng_store(rng, &mut machine.random.wide);
    by_logarithms(machine, product, doubts);
}

#[cold]
fn by_logarithms(machine: &mut Machine, product: &Product, doubts: usize) {
    let Machine { states, random, weights, .. } = machine;
    let mut scores: SmallVec<[f64; 32]> = smallvec::smallvec![0.0; product.card];
    for doubt in &random.doubts[..doubts] {
        for lane in doubt.lanes() {
            if product.weighs && !weights.is_positive(doubt.vector, lane) {
                continue;
            }
            scores.fill(0.0);
            for factor in &product.factors {
                let logs = &factor.logs[states.row_of_lane(&factor.row, doubt.vector, lane) * product.card..];
                scores.iter_mut().zip(logs).for_each(|(score, log)| *score += log);
            }
            let peak = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            scores.iter_mut().for_each(|score| *score = if peak.is_finite() { (*score - peak).exp() } else { 1.0 });
            if product.weighs {
                weights.multiply_lane(doubt.vector, lane, peak + scores.iter().sum::<f64>().ln());
            }
            if let Some(out) = product.out {
                cumulative(&mut scores);
                states.of_mut(out)[doubt.vector].0[lane] = pick(&scores, doubt.refined(lane, &mut random.fine));
            }
        }
    }
}

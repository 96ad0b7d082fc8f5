//! Draws from one table.

use super::{Machine, Random, note_doubt, rows};
use crate::sample::plan::{Alias, DrawTable, Row, pick};
use crate::simd::{LANES, Simd, WordTable, Words};
use rand::RngExt;

/// Calls a function whose last generic argument is the reach of a [`WordTable`].
macro_rules! by_reach {
    ($table:expr, $call:ident::<$($generic:tt),*>($($arg:expr),*)) => {
        match $table.reach() {
            16 => $call::<$($generic),*, 16>($($arg),*),
            32 => $call::<$($generic),*, 32>($($arg),*),
            64 => $call::<$($generic),*, 64>($($arg),*),
            128 => $call::<$($generic),*, 128>($($arg),*),
            _ => $call::<$($generic),*, 256>($($arg),*),
        }
    };
}

#[inline(always)]
pub fn run<S: Simd>(s: S, machine: &mut Machine, row: &Row, table: &DrawTable, out: u32) {
    let Machine { states, random, rows, .. } = machine;
    let vectors = states.vectors;
    if let DrawTable::Search { card, cumulative } = table {
        for lane in 0..vectors * LANES {
            let start = states.row_of_lane(row, lane / LANES, lane % LANES) * card;
            states.of_mut(out)[lane / LANES].0[lane % LANES] =
                pick(&cumulative[start..start + card], random.fine.random());
        }
        return;
    }
    let (rows, out) = if let [parent] = row[..] {
        // One parent's states are already the row numbers.
        let span = |slot: u32| slot as usize * vectors..(slot as usize + 1) * vectors;
        let [rows, out] =
            states.words.get_disjoint_mut([span(parent.slot), span(out)]).expect("a draw never reads its own slot");
        (&*rows, out)
    } else {
        rows::number(s, states, row, &mut rows[..vectors]);
        (&rows[..vectors], states.of_mut(out))
    };
    match table {
        DrawTable::Fixed(table) => by_reach!(table, look_up::<S>(s, table, rows, out)),
        DrawTable::FixedGather(table) => {
            for (row, out) in rows.iter().zip(out) {
                s.store(s.gather(table, s.load(row), 0, s.splat(0)).0, out);
            }
        }
        DrawTable::Thresholds { thresholds, cumulative } => {
            let ties = match thresholds.len() {
                1 => by_reach!(thresholds[0], by_thresholds::<S, 1>(s, thresholds, rows, out, random)),
                2 => by_reach!(thresholds[0], by_thresholds::<S, 2>(s, thresholds, rows, out, random)),
                3 => by_reach!(thresholds[0], by_thresholds::<S, 3>(s, thresholds, rows, out, random)),
                _ => by_reach!(thresholds[0], by_thresholds::<S, 0>(s, thresholds, rows, out, random)),
            };
            if ties > 0 {
                settle_thresholds(cumulative, thresholds.len() + 1, rows, out, random, ties);
            }
        }
        DrawTable::Alias(alias) => {
            let ties = by_alias(s, alias, rows, out, random);
            if ties > 0 {
                settle_alias(alias, rows, out, random, ties);
            }
        }
        DrawTable::Search { .. } => {}
    }
}

#[inline(always)]
fn look_up<S: Simd, const REACH: usize>(s: S, table: &WordTable, rows: &[Words], out: &mut [Words]) {
    for (row, out) in rows.iter().zip(out) {
        s.store(s.lookup::<REACH>(table, s.load(row)), out);
    }
}

/// `N` is the number of thresholds, or 0 for any number. Returns how many vectors had a tie.
#[inline(always)]
fn by_thresholds<S: Simd, const N: usize, const REACH: usize>(
    s: S,
    thresholds: &[WordTable],
    rows: &[Words],
    out: &mut [Words],
    random: &mut Random,
) -> usize {
    let thresholds = if N == 0 { thresholds } else { &thresholds[..N] };
    let (mut rng, mut ties, doubts) = (s.rng_load(&random.wide), 0, &mut random.doubts[..]);
    for (vector, (row, out)) in rows.iter().zip(out).enumerate() {
        let (row, bits) = (s.load(row), s.random(&mut rng));
        let threshold = s.lookup::<REACH>(&thresholds[0], row);
        let (mut state, mut tied) = (s.count(s.splat(0), s.at_most(threshold, bits)), s.equal(threshold, bits));
        for table in &thresholds[1..] {
            let threshold = s.lookup::<REACH>(table, row);
            (state, tied) = (s.count(state, s.at_most(threshold, bits)), s.either(tied, s.equal(threshold, bits)));
        }
        s.store(state, out);
        if s.any(tied) {
            note_doubt(s, doubts, &mut ties, vector, bits, s.bits(tied));
        }
    }
    s.rng_store(rng, &mut random.wide);
    ties
}

#[cold]
fn settle_thresholds(
    cumulative: &[f64],
    card: usize,
    rows: &[Words],
    out: &mut [Words],
    random: &mut Random,
    ties: usize,
) {
    for doubt in &random.doubts[..ties] {
        for lane in doubt.lanes() {
            let row = &cumulative[usize::from(rows[doubt.vector].0[lane]) * card..][..card];
            out[doubt.vector].0[lane] = pick(row, doubt.refined(lane, &mut random.fine));
        }
    }
}

#[inline(always)]
fn by_alias<S: Simd>(s: S, alias: &Alias, rows: &[Words], out: &mut [Words], random: &mut Random) -> usize {
    let (mut rng, mut ties, doubts) = (s.rng_load(&random.wide), 0, &mut random.doubts[..]);
    let (bucket_bits, low_byte) = (s.splat((1 << alias.shift) - 1), s.splat(0xff));
    for (vector, (row, out)) in rows.iter().zip(out).enumerate() {
        let bits = s.random(&mut rng);
        let (threshold, states) = s.gather(&alias.entries, s.load(row), alias.shift, s.and(bits, bucket_bits));
        let height = s.shift_right(bits, alias.shift);
        s.store(s.select(s.at_most(threshold, height), s.shift_right(states, 8), s.and(states, low_byte)), out);
        note_doubt(s, doubts, &mut ties, vector, bits, s.bits(s.equal(threshold, height)));
    }
    s.rng_store(rng, &mut random.wide);
    ties
}

#[cold]
fn settle_alias(alias: &Alias, rows: &[Words], out: &mut [Words], random: &mut Random, ties: usize) {
    for doubt in &random.doubts[..ties] {
        for lane in doubt.lanes() {
            let bucket = usize::from(doubt.bits.0[lane]) % (1 << alias.shift);
            let entry = (usize::from(rows[doubt.vector].0[lane]) << alias.shift) + bucket;
            let states = alias.entries.get(entry).1;
            out[doubt.vector].0[lane] =
                if random.fine.random::<f64>() < alias.remainders[entry] { states & 0xff } else { states >> 8 };
        }
    }
}

//! Row numbers from the states of a table's other variables.

use super::States;
use crate::sample::plan::Term;
use crate::simd::{Simd, Words};

/// The first term of a row always has stride 1.
#[inline(always)]
pub fn number<S: Simd>(s: S, states: &States, terms: &[Term], out: &mut [Words]) {
    let Some((first, mut rest)) = terms.split_first() else { return out.fill(Words::default()) };
    let first = Some(states.of(first.slot));
    match rest.len() {
        0 => add::<S, 0>(s, states, first, &mut rest, out),
        1 => add::<S, 1>(s, states, first, &mut rest, out),
        2 => add::<S, 2>(s, states, first, &mut rest, out),
        _ => add::<S, 3>(s, states, first, &mut rest, out),
    }
    while rest.len() > 1 {
        add::<S, 2>(s, states, None, &mut rest, out);
    }
    if !rest.is_empty() {
        add::<S, 1>(s, states, None, &mut rest, out);
    }
}

/// Takes `N` of `terms`, and adds them to `start` or else to what `out` holds.
#[inline(always)]
fn add<S: Simd, const N: usize>(
    s: S,
    states: &States,
    start: Option<&[Words]>,
    terms: &mut &[Term],
    out: &mut [Words],
) {
    let (mut columns, mut strides) = ([&[][..]; N], [s.splat(0); N]);
    for i in 0..N {
        (columns[i], strides[i]) = (&states.of(terms[i].slot)[..out.len()], s.splat(terms[i].stride as u16));
    }
    *terms = &terms[N..];
    let start = start.map(|start| &start[..out.len()]);
    for (vector, out) in out.iter_mut().enumerate() {
        let mut row = s.load(start.map_or(out, |start| &start[vector]));
        for i in 0..N {
            row = s.add(row, s.mul(s.load(&columns[i][vector]), strides[i]));
        }
        s.store(row, out);
    }
}

//! Loopy belief propagation: sum-product messages passed until they settle, as if the graph had no loops.

use crate::control::Control;
use crate::factor::{Factor, FactorGraph, Output, SumProduct, contract, dense_axes};
use crate::graph::Lists;
use crate::simd::SimdLevel;
use bumpalo::Bump;

/// The share of the old log message that is kept, which calms oscillation. A graph without loops needs none.
const DAMPING: f64 = 0.3;
const DEFAULT_TOLERANCE: f64 = 1e-9;
const MOST_ITERATIONS: usize = 2000;
/// Large models get fewer iterations, so as to stay within this many table entries.
const MOST_ENTRIES: usize = 1 << 31;
/// Within one table, positive numbers are raised to this log at least, so that only true zeros make zeros.
const LN_FLOOR: f64 = -300.0;

pub struct Beliefs {
    /// By variable; empty for those that are not free.
    pub marginals: Lists<f64>,
    pub convergence: Convergence,
    pub has_loops: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Convergence {
    pub iterations: usize,
    pub converged: bool,
    /// The largest change of a belief in the last iteration.
    pub change: f64,
}

/// `None` where the zeros prove the evidence impossible.
pub fn propagate(
    graph: &FactorGraph<'_>,
    tolerance: Option<f64>,
    level: SimdLevel,
    control: &Control,
) -> Option<Beliefs> {
    let (arena, mut scratch, has_loops) = (Bump::new(), Bump::new(), has_loops(graph));
    let mut beliefs: Vec<Vec<f64>> = vec![Vec::new(); graph.cards.len()];
    graph.free.iter().for_each(|&var| beliefs[var as usize] = vec![0.0; graph.cards[var as usize] as usize]);
    let mut tables = Vec::new();
    for logs in graph.factors.iter().map(|table| table.logs(&arena)) {
        if let [axis] = logs.axes {
            beliefs[axis.var as usize]
                .iter_mut()
                .enumerate()
                .for_each(|(state, belief)| *belief += logs.values[state * axis.stride]);
        } else {
            let messages: Vec<Vec<f64>> = logs.axes.iter().map(|axis| vec![0.0; axis.size as usize]).collect();
            tables.push((logs.map(|log| floored(log, LN_FLOOR), &arena), messages));
        }
    }
    let entries: usize = tables.iter().map(|(table, _)| 200 + table.values.len()).sum();
    let mut marginals = normalised(&beliefs)?;
    let mut convergence = Convergence { iterations: 0, converged: false, change: 1.0 };
    while !convergence.converged && convergence.iterations < MOST_ITERATIONS.min(10 + MOST_ENTRIES / entries.max(1)) {
        // There and back, so that news crosses a chain in one iteration.
        for number in (0..tables.len()).chain((0..tables.len()).rev()) {
            let (table, messages) = &mut tables[number];
            scratch.reset();
            update(*table, messages, &mut beliefs, if has_loops { DAMPING } else { 0.0 }, level, &scratch);
        }
        let latest = normalised(&beliefs)?;
        let change =
            latest.items().iter().zip(marginals.items()).map(|(new, old)| (new - old).abs()).fold(0.0, f64::max);
        convergence = Convergence {
            iterations: convergence.iterations + 1,
            converged: change <= tolerance.unwrap_or(DEFAULT_TOLERANCE),
            change,
        };
        marginals = latest;
        control.report(|| format!("propagating: iteration {}, change {change:.1e}", convergence.iterations));
        if control.should_stop() {
            break;
        }
    }
    Some(Beliefs { marginals, convergence, has_loops })
}

fn floored(log: f64, floor: f64) -> f64 {
    if log.is_finite() { log.max(floor).exp() } else { 0.0 }
}

/// Recomputes one table's log messages to its variables, and their log beliefs.
fn update(
    table: Factor<'_>,
    messages: &mut [Vec<f64>],
    beliefs: &mut [Vec<f64>],
    damping: f64,
    level: SimdLevel,
    scratch: &Bump,
) {
    let (mut inputs, mut outputs) = (vec![table], Vec::new());
    for (axis, message) in table.axes.iter().zip(&*messages) {
        let others = scratch
            .alloc_slice_fill_iter(beliefs[axis.var as usize].iter().zip(message).map(|(belief, own)| belief - own));
        let peak = others.iter().copied().fold(f64::MIN, f64::max);
        others.iter_mut().for_each(|log| *log = floored(*log - peak, LN_FLOOR / table.axes.len() as f64));
        let axes = scratch.alloc_slice_copy(dense_axes(&[0], &[axis.size], scratch));
        axes[0].var = axis.var;
        inputs.push(Factor { axes, values: others });
        outputs.push(Output { axes, values: scratch.alloc_slice_fill_copy(message.len(), 0.0) });
    }
    contract::<SumProduct>(level, table.axes, &inputs, &mut outputs);
    for ((output, input), message) in outputs.iter().zip(&inputs[1..]).zip(messages) {
        let (belief, total) = (&mut beliefs[output.axes[0].var as usize], output.values.iter().sum::<f64>());
        for state in 0..message.len() {
            // A zero is final and lives in the belief, so messages stay finite.
            let fresh = if output.values[state] > 0.0 {
                (output.values[state] / total / input.values[state]).ln()
            } else {
                f64::NEG_INFINITY
            };
            let step = (1.0 - damping) * (fresh - message[state]);
            belief[state] += step;
            message[state] += if step.is_finite() { step } else { 0.0 };
        }
    }
}

fn normalised(beliefs: &[Vec<f64>]) -> Option<Lists<f64>> {
    let mut marginals = Lists::default();
    for logs in beliefs {
        let peak = logs.iter().copied().reduce(f64::max).map_or(Some(0.0), |peak| peak.is_finite().then_some(peak))?;
        let total: f64 = logs.iter().map(|log| (log - peak).exp()).sum();
        marginals.push(logs.iter().map(|log| (log - peak).exp() / total));
    }
    Some(marginals)
}

/// A forest of variables and tables has one edge fewer than nodes for each of its trees.
fn has_loops(graph: &FactorGraph<'_>) -> bool {
    let (scopes, count) = (graph.scopes(), graph.cards.len());
    let trees =
        crate::graph::Graph::from_cliques(count, &scopes).components(0..count as u32, &mut vec![false; count]).len();
    scopes.items().len() + trees > count + scopes.len()
}

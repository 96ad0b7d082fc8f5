//! Sampling a network parents first: prior sampling, rejection and likelihood weighting.

use super::plan::{Child, Plan, PlanBuilder, Scores};
use super::{Job, Sampler, Tallies, weighted};
use crate::error::Result;
use crate::exact::Question;
use crate::factor::{Axis, Factor, dense_axes};
use crate::model::Model;
use bumpalo::Bump;

pub const WEIGHTING: Sampler =
    Sampler { name: "lw", tally: likelihood_weighting, needs_network: true, keeps_gates: true, runs_on_gpu: true };
pub const PRIOR: Sampler = Sampler { name: "prior", ..WEIGHTING };
pub const REJECTION: Sampler = Sampler { name: "rejection", tally: rejection, ..WEIGHTING };

/// Without evidence this is prior sampling.
fn likelihood_weighting(job: &Job<'_>) -> Result<Tallies> {
    weighted::tally(job, &with_tallies(job, weighting_head(job))?, "--method importance or jt")
}

fn rejection(job: &Job<'_>) -> Result<Tallies> {
    weighted::tally(job, &with_tallies(job, rejection_head(job))?, "--method lw, importance or jt")
}

/// A scope, and dense entries over it.
type Table = (Vec<u32>, Vec<f64>);

/// The steps that fix a sample's weight, and the variables that they draw.
pub struct Head {
    pub builder: PlanBuilder,
    pub drawn: Vec<u32>,
}

/// Draws `var` from its own table, at the `fixed` states of its parents.
pub fn draw_own(builder: &mut PlanBuilder, model: &Model, fixed: &[Option<u16>], var: u32) {
    if let Some(scores) = Scores::of(model, fixed, var) {
        return builder.draw_child(var, scores);
    }
    let (mut context, weights) = slice(model, fixed, &model.scopes()[var as usize], model.table(var as usize));
    context.pop();
    builder.draw_rows(var, &context, weights);
}

/// The variables and entries that are left of a table at the `fixed` states.
fn slice(model: &Model, fixed: &[Option<u16>], scope: &[u32], values: &[f64]) -> Table {
    if scope.iter().all(|&var| fixed[var as usize].is_none()) {
        return (scope.to_vec(), values.to_vec());
    }
    let arena = Bump::new();
    let table =
        Factor { axes: dense_axes(scope, model.cards(), &arena), values }.observed(|var| fixed[var as usize], &arena);
    (table.scope().collect(), table.map(|entry| entry, &arena).values.to_vec())
}

/// Draws the ancestors of the evidence, and lists the tables and gates that score it.
fn draw_ancestors(job: &Job<'_>) -> (Head, Vec<Table>, Vec<Scores>) {
    let (model, fixed) = (job.model, job.evidence.fixed(job.model));
    let mut builder = PlanBuilder::new(model.cards(), job.max_table);
    let (drawn, observed): (Vec<u32>, Vec<u32>) =
        model.ancestry(job.evidence.variables()).into_iter().partition(|&var| fixed[var as usize].is_none());
    drawn.iter().for_each(|&var| draw_own(&mut builder, model, &fixed, var));
    let gates = observed.iter().filter_map(|&var| Scores::of(model, &fixed, var)).collect();
    let plain = observed.iter().map(|&var| var as usize).filter(|&var| model.large_gate(var).is_none());
    let hard = plain.map(|var| slice(model, &fixed, &model.scopes()[var], model.table(var)));
    let soft = job.evidence.likelihoods().iter().map(|(var, weights)| slice(model, &fixed, &[*var], weights));
    (Head { builder, drawn }, hard.chain(soft).collect(), gates)
}

pub fn weighting_head(job: &Job<'_>) -> Head {
    let ((mut head, mut scores, gates), arena) = (draw_ancestors(job), Bump::new());
    gates.into_iter().for_each(|gate| head.builder.weigh_child(gate));
    scores.iter_mut().flat_map(|(_, values)| values).for_each(|value| *value = value.ln());
    let tables: Vec<_> = scores
        .iter()
        .map(|(scope, values)| Factor { axes: dense_axes(scope, job.model.cards(), &arena), values })
        .collect();
    head.builder.weigh(&tables);
    head
}

/// Each observed variable is drawn only as "matches" or "does not": a sample that is kept needs no more.
fn rejection_head(job: &Job<'_>) -> Head {
    let ((mut head, scores, gates), arena) = (draw_ancestors(job), Bump::new());
    let mut tests = Vec::new();
    for gate in gates {
        let (Child::Observed(seen), card) = (gate.child, gate.link.scores() + 1) else { continue };
        let slot = head.builder.new_slot(card);
        head.builder.draw_child(slot, gate);
        let values = arena.alloc_slice_fill_with(card, |state| f64::from(state == usize::from(seen)).ln());
        tests.push(Factor { axes: arena.alloc([Axis { var: slot, size: card as u32, stride: 1 }]), values });
    }
    for (scope, chances) in scores {
        // Soft evidence may be on any scale.
        let scale = chances.iter().copied().fold(1.0, f64::max);
        head.builder.ln_scale += scale.ln();
        let slot = head.builder.new_slot(2);
        head.builder.draw_rows(
            slot,
            &scope,
            chances.iter().flat_map(|chance| [chance / scale, 1.0 - chance / scale]).collect(),
        );
        let axes = arena.alloc([Axis { var: slot, size: 2, stride: 1 }]);
        tests.push(Factor { axes, values: &[0.0, f64::NEG_INFINITY] });
    }
    head.builder.weigh(&tests);
    head
}

/// Settles the weights, draws what else the question needs, and tallies each variable while it is still in cache.
pub fn with_tallies(job: &Job<'_>, Head { mut builder, drawn }: Head) -> Result<Plan> {
    let firsts = job.first_cells(0)?;
    builder.settle();
    let tally = |builder: &mut PlanBuilder, var: u32| {
        firsts[var as usize].into_iter().for_each(|first| builder.tally(var, first))
    };
    drawn.iter().rev().for_each(|&var| tally(&mut builder, var));
    let fixed = job.evidence.fixed(job.model);
    for var in downstream(job, &drawn) {
        draw_own(&mut builder, job.model, &fixed, var);
        tally(&mut builder, var);
    }
    if let Question::Joint(targets) = job.question {
        let slot = builder.combine(targets);
        builder.tally(slot, 0);
    }
    Ok(builder.finish().reuse_slots())
}

/// The free variables of a network that are not among those `drawn`, parents first.
pub fn downstream(job: &Job<'_>, drawn: &[u32]) -> Vec<u32> {
    let mut pending = vec![false; job.model.len()];
    job.graph.free.iter().for_each(|&var| pending[var as usize] = true);
    drawn.iter().for_each(|&var| pending[var as usize] = false);
    if !job.model.is_network() {
        return Vec::new();
    }
    job.model.ancestry(job.graph.free.iter().copied()).into_iter().filter(|&var| pending[var as usize]).collect()
}

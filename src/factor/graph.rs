//! A model with its evidence applied: the input to every method but enumeration.

use super::{Axis, Factor, Range, Scaled, dense_axes, rescale};
use crate::graph::Lists;
use crate::model::{Evidence, Model};
use bumpalo::Bump;

/// A model's tables, scaled once so that every query can share them.
#[derive(Debug)]
pub struct ScaledTables {
    axes: Lists<Axis>,
    values: Lists<f64>,
    scales: Vec<(f64, Range)>,
}

impl ScaledTables {
    pub fn new(model: &Model) -> Self {
        let mut tables = Self { axes: Lists::default(), values: Lists::default(), scales: Vec::new() };
        let mut arena = Bump::new();
        for (scope, table) in model.scopes().iter().zip(model.tables().iter()) {
            arena.reset();
            let values = arena.alloc_slice_copy(table);
            tables.scales.push(rescale(values));
            tables.values.push(values.iter().copied());
            tables.axes.push(dense_axes(scope, model.cards(), &arena).iter().copied());
        }
        tables
    }

    /// One table, and the log of its scale.
    pub fn get(&self, table: usize) -> (Scaled<'_>, f64) {
        let (ln_scale, range) = self.scales[table];
        (Scaled { factor: Factor { axes: &self.axes[table], values: &self.values[table] }, range }, ln_scale)
    }
}

/// The function `exp(ln_scale)` times the product of `factors`, over the `free` variables.
#[derive(Clone, Debug)]
pub struct FactorGraph<'a> {
    pub cards: &'a [u32],
    pub free: Vec<u32>,
    /// Each has at least one axis; constants are folded into `ln_scale`.
    pub factors: Vec<Scaled<'a>>,
    pub ln_scale: f64,
}

impl<'a> FactorGraph<'a> {
    /// Applies `evidence`. Given the `targets` of a sum, a network also drops its barren variables: those that are
    /// ancestors of no target and no evidence, whose tables sum to 1.
    pub fn new(
        model: &'a Model,
        tables: &'a ScaledTables,
        evidence: &Evidence,
        targets: Option<&[u32]>,
        arena: &'a Bump,
    ) -> Self {
        let kept = targets.filter(|_| model.is_network()).map(|targets| {
            let mut kept = model.ancestry(evidence.variables().into_iter().chain(targets.iter().copied()));
            kept.sort_unstable();
            kept
        });
        let all = |count: usize| (0..count as u32).collect::<Vec<_>>();
        let kept_tables = kept.clone().unwrap_or_else(|| all(model.tables().len()));
        let fixed = evidence.fixed(model);
        let mut free = kept.unwrap_or_else(|| all(model.len()));
        free.retain(|&var| fixed[var as usize].is_none());
        let mut graph =
            Self { cards: model.cards(), free, factors: Vec::with_capacity(kept_tables.len()), ln_scale: 0.0 };
        let soft = evidence.likelihoods().iter().map(|(var, weights)| {
            let values = arena.alloc_slice_copy(weights);
            let (ln_scale, range) = rescale(values);
            (Scaled { factor: Factor { axes: dense_axes(&[*var], model.cards(), arena), values }, range }, ln_scale)
        });
        for (table, ln_scale) in kept_tables.iter().map(|&table| tables.get(table as usize)).chain(soft) {
            graph.ln_scale += ln_scale;
            graph.push(Scaled { factor: table.factor.observed(|var| fixed[var as usize], arena), ..table });
        }
        graph
    }

    pub fn push(&mut self, table: Scaled<'a>) {
        if table.factor.axes.is_empty() {
            self.ln_scale += table.ln_at(&[]);
        } else {
            self.factors.push(table);
        }
    }

    pub fn scopes(&self) -> Lists {
        self.factors.iter().map(|table| table.factor.scope()).collect()
    }
}

//! Many queries on one engine: an order worth their number, and a circuit where that would be quicker.

use super::{Algorithm, Answer, Engine, Query};
use crate::error::Result;
use crate::exact::{CASES, Circuit, Tree};
use crate::factor::FactorGraph;
use crate::model::Evidence;
use bumpalo::Bump;
use rayon::prelude::*;
use std::time::Instant;

/// Rough nanoseconds on one core. Only their ratios matter, and no clock is read, so that the choice repeats.
const TREE_VARIABLE: f64 = 900.0;
const TREE_ENTRY: f64 = 3.0;
const COMPILE_VARIABLE: f64 = 3000.0;
const COMPILE_ENTRY: f64 = 12.0;
const CIRCUIT_CELL: f64 = 3.0;
/// Past this a circuit would stream from memory more slowly than a tree computes.
const MOST_CIRCUIT_BYTES: f64 = (1 << 28) as f64;

/// Evidence, and distinct targets.
pub(crate) type Case = (Evidence, Vec<u32>);

impl Engine {
    /// [`Engine::marginals`] for each query, in parallel. Preparation lasts as long as they all repay, so a large
    /// batch is many times quicker than a loop, and may differ from it in the last digits.
    pub fn batch(&self, queries: &[Query]) -> Vec<Result<Answer>> {
        self.on_threads(|| {
            let resolve = |query: &Query| self.method.control.check().and_then(|()| query.resolve(&self.model));
            if let Some((typical, targets)) = queries[queries.len() / 2..].iter().find_map(|query| resolve(query).ok())
            {
                self.expect(queries.len() as f64, &typical, &targets);
            }
            let groups = queries.par_chunks(self.cases_together());
            groups.flat_map_iter(|group| self.answer_together(group.iter().map(resolve).collect())).collect()
        })
    }

    /// Prepares for about this many queries, with evidence like this.
    pub(crate) fn expect(&self, queries: f64, typical: &Evidence, targets: &[u32]) {
        if !matches!(self.method.algorithm, Algorithm::Auto | Algorithm::JunctionTree) || self.circuit.get().is_some() {
            return;
        }
        let (arena, model, control) = (Bump::new(), &self.inner.model, &self.method.control.silent());
        let typical = self.graph(&self.inner.evidence(typical), &self.free_among(targets, typical), &arena);
        self.planner.compile(model, Some((&typical, queries)), control);
        let whole = FactorGraph::new(model, &self.tables, &Evidence::none(model), None, &arena);
        let priced = self.planner.standing_order(&whole).zip(self.planner.standing_order(&typical));
        let Some(((order, entries), (_, typical_entries))) = priced.filter(|_| whole.gates.is_empty()) else { return };
        let by_tree = TREE_VARIABLE * typical.free.len() as f64 + TREE_ENTRY * typical_entries;
        if 2.0 * (COMPILE_VARIABLE * order.len() as f64 + COMPILE_ENTRY * entries) > queries * by_tree {
            return;
        }
        let memory = self.planner.table_memory(model, entries.log2() + 7.0);
        let build = || {
            let scopes = whole.factors.iter().map(|table| table.factor.scope());
            let tree = Tree::new(scopes, whole.cards, &order, order.len(), true);
            // Lists that grow may hold twice what they need.
            Circuit::new(&whole, &tree, MOST_CIRCUIT_BYTES.min(memory / 4.0) as usize, control)
        };
        let pays = |circuit: &Circuit| {
            CIRCUIT_CELL * circuit.work() < CASES as f64 * by_tree
                && circuit.workspace_bytes() * rayon::current_num_threads() as f64 <= memory / 2.0
        };
        let _ = self.circuit.set((entries < MOST_CIRCUIT_BYTES).then(build).flatten().filter(pays));
    }

    /// The most cases that [`Engine::answer_together`] takes.
    pub(crate) fn cases_together(&self) -> usize {
        if matches!(self.circuit.get(), Some(Some(_))) { CASES } else { 1 }
    }

    pub(crate) fn answer_together(&self, cases: Vec<Result<Case>>) -> Vec<Result<Answer>> {
        let alone = |(evidence, targets): Case| self.answer(&evidence, targets, false);
        let Some(Some(circuit)) = self.circuit.get() else {
            return cases.into_iter().map(|case| alone(case?)).collect();
        };
        let started = Instant::now();
        let free = Vec::from_iter(cases.iter().flatten().map(|(evidence, targets)| self.free_among(targets, evidence)));
        let asked = Vec::from_iter(cases.iter().flatten().zip(&free).map(|(case, free)| (&case.0, &free[..])));
        let mut posteriors = circuit.posteriors(&asked, self.level).into_iter();
        let seconds = started.elapsed().as_secs_f64() / cases.len() as f64;
        let tables = (circuit.work().log2(), circuit.workspace_bytes().log2());
        let finish = |case: Result<Case>| {
            let (evidence, targets) = case?;
            let Some(posterior) = posteriors.next().flatten() else { return alone((evidence, targets)) };
            Ok(self.concluded(&evidence, targets, false, self.exact_outcome(tables, posterior, seconds), seconds))
        };
        cases.into_iter().map(finish).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Method;
    use crate::generate::Generator;
    use crate::simd::SimdLevel;

    #[test]
    fn only_a_large_batch_gets_a_circuit_which_gives_the_same_bits_at_every_level() {
        let model = Generator::new("dag", 16).unwrap().parents(6).window(16).zeros(0.2).build().unwrap();
        let queries = Vec::from_iter((0..203).map(|case| Query::new().likelihood("X15", [1.0, f64::from(case)])));
        let by_level = |level| {
            let engine = Engine::new(&model, Method::auto().simd(level)).unwrap();
            engine.batch(&queries[..2]);
            assert_eq!(engine.cases_together(), 1);
            let found = engine.batch(&queries).into_iter().flat_map(|found| found.unwrap().marginals.probabilities);
            assert_eq!(engine.cases_together(), CASES);
            Vec::from_iter(found)
        };
        let expected = by_level(SimdLevel::Scalar);
        assert!(SimdLevel::available().all(|level| by_level(level) == expected));
        let truth = Engine::new(&model, "enum".parse().unwrap()).unwrap().marginals(&queries[202]).unwrap();
        let mut pairs = truth.marginals.probabilities.iter().rev().zip(expected.iter().rev());
        assert!(pairs.all(|(truth, found)| (truth - found).abs() < 1e-12));
    }
}

//! Elimination orders: their cost, the classic heuristics, and the tuner.

mod cost;
mod fill;
mod greedy;

pub(crate) use cost::Cost;
pub use greedy::Heuristic;
pub(crate) use greedy::{Greedy, greedy};

use crate::control::Control;
use crate::error::{Error, Result};
use crate::graph::{Graph, Lists};

/// A graph whose vertices have numbers of states.
#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub graph: Graph,
    pub cards: Vec<u32>,
}

impl Problem {
    /// The graph of `scopes` over `variables`, whose `i`th becomes vertex `i`. Other variables are left out.
    pub fn over(variables: &[u32], cards: &[u32], scopes: &Lists) -> Self {
        let vertex_of = &positions(cards.len(), variables);
        let vertices = |scope: &[u32]| {
            scope
                .iter()
                .map(|&var| vertex_of[var as usize])
                .filter(|&v| v != ABSENT)
                .collect::<smallvec::SmallVec<[u32; 8]>>()
        };
        let graph = Graph::from_cliques(variables.len(), &scopes.iter().map(vertices).collect());
        Self { graph, cards: variables.iter().map(|&var| cards[var as usize]).collect() }
    }

    pub fn len(&self) -> usize {
        self.cards.len()
    }
}

pub(crate) const ABSENT: u32 = u32::MAX;

/// Where each of `count` items stands in `order`, or [`ABSENT`].
pub(crate) fn positions(count: usize, order: &[u32]) -> Vec<u32> {
    let mut positions = vec![ABSENT; count];
    order.iter().enumerate().for_each(|(position, &item)| positions[item as usize] = position as u32);
    positions
}

/// Looks up the names of an order, and refuses one that is repeated.
pub(crate) fn resolve(names: &[String], count: usize, find: impl Fn(&str) -> Result<usize>) -> Result<Vec<u32>> {
    let mut seen = vec![false; count];
    let one = |name: &String| match find(name)? {
        vertex if std::mem::replace(&mut seen[vertex], true) => {
            Err(Error::invalid(format!("the order repeats `{name}`; list each variable once")))
        }
        vertex => Ok(vertex as u32),
    };
    names.iter().map(one).collect()
}

pub(crate) fn missing(name: &str) -> Error {
    Error::invalid(format!("the order misses `{name}`; list every unobserved variable once"))
}

/// The cheapest of `start` and the greedy orders, trying more of them where that is worthwhile for `uses` queries.
pub(crate) fn for_inference(
    problem: &Problem,
    start: Option<Vec<u32>>,
    uses: f64,
    control: &Control,
) -> (Vec<u32>, Cost) {
    let costed = |order: Vec<u32>| (Cost::of(problem, &order), order);
    let run =
        |heuristic| costed(greedy(problem, Greedy { log2_ceiling: 64.0, ..Greedy::new(heuristic, control) }).order);
    let mut best = start.map_or_else(|| run(Heuristic::WeightedMinFill), costed);
    for heuristic in [Heuristic::MinFill, Heuristic::WeightedMinFill, Heuristic::MinWeight] {
        if best.0.log2_total.exp2() * uses > 2000.0 * problem.len() as f64 {
            best = std::cmp::min_by(best, run(heuristic), |a, b| a.0.log2_total.total_cmp(&b.0.log2_total));
        }
    }
    (best.1, best.0)
}

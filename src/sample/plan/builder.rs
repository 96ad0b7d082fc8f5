//! From tables to steps.

use super::draw::{GATHER_COST, threshold_cost};
use super::{Block, DrawTable, GateFactor, Gated, MOST_ROWS, Plan, Product, Row, Scores, Step, Sum, Term};
use crate::factor::{Factor, dense_axes, log_product, volume};
use bumpalo::Bump;
use smallvec::SmallVec;

/// Tables are merged while their rows fit one permute.
const GROUP_ROWS: usize = 32;
/// The most entries in a whole conditional table built only for speed: past this it falls out of cache.
const LARGEST_CONDITIONAL: usize = 1 << 11;

type Scope = SmallVec<[u32; 8]>;

pub struct PlanBuilder {
    /// The states of each slot: the model's variables, then any that the plan adds.
    cards: Vec<u32>,
    steps: Vec<Step>,
    registers: usize,
    cells: usize,
    max_table: usize,
    scratch: Bump,
    pub ln_scale: f64,
}

/// Tables that one lookup stands for, and the variables that pick its row.
struct Group<'a> {
    context: Scope,
    tables: SmallVec<[Factor<'a>; 4]>,
}

impl PlanBuilder {
    pub fn new(cards: &[u32], max_table: usize) -> Self {
        Self {
            cards: cards.to_vec(),
            steps: Vec::new(),
            registers: 0,
            cells: 0,
            max_table,
            scratch: Bump::new(),
            ln_scale: 0.0,
        }
    }

    pub fn finish(self) -> Plan {
        Plan {
            steps: self.steps,
            slots: self.cards.len(),
            registers: self.registers,
            cells: self.cells,
            ln_scale: self.ln_scale,
        }
    }

    pub fn new_slot(&mut self, card: usize) -> u32 {
        self.cards.push(card as u32);
        self.cards.len() as u32 - 1
    }

    fn rows(&self, context: &[u32]) -> usize {
        context.iter().fold(1, |rows: usize, &var| rows.saturating_mul(self.cards[var as usize] as usize))
    }

    fn row(&self, context: &[u32]) -> Row {
        let mut stride = 1;
        let term = |&slot: &u32| Term {
            slot,
            stride: {
                let own = stride;
                stride *= self.cards[slot as usize];
                own
            },
        };
        context.iter().rev().map(term).collect()
    }

    /// Draws `var` from `weights`: a row for each state of `context`, the last of it fastest.
    pub fn draw_rows(&mut self, var: u32, context: &[u32], mut weights: Vec<f64>) {
        let card = self.cards[var as usize] as usize;
        for row in weights.chunks_mut(card) {
            // Only a lane that already has weight zero reaches a row of zeros, but it still needs some state.
            if row.iter().all(|&weight| weight == 0.0) {
                row[0] = 1.0;
            }
            crate::stats::normalise(row);
        }
        self.steps.push(Step::Draw { row: self.row(context), table: DrawTable::new(weights, card), out: var });
    }

    /// Draws `var` from the product of log-domain `tables`, given their other variables. With `weighs`, the weight is
    /// multiplied by the product's total.
    pub fn draw_product(&mut self, var: u32, tables: &[Factor<'_>], weighs: bool) {
        let card = self.cards[var as usize] as usize;
        let mut groups = self.groups(tables, Some(var), card);
        if !weighs && let Some(whole) = self.as_one(&groups, card) {
            let mut weights = self.logs(&whole, Some(var));
            for row in weights.chunks_mut(card) {
                subtract_peak(row);
                row.iter_mut().for_each(|log| *log = log.exp());
            }
            return self.draw_rows(var, &whole.context, weights);
        }
        if groups.is_empty() {
            groups.push(Group { context: Scope::new(), tables: SmallVec::new() });
        }
        self.push_product(&groups, Some(var), weighs);
    }

    /// Multiplies the weight by log-domain `tables`.
    pub fn weigh(&mut self, tables: &[Factor<'_>]) {
        // A few at a time, so that their product seldom leaves the range of an `f32`.
        for groups in self.groups(tables, None, 1).chunks(4) {
            self.push_product(groups, None, true);
        }
    }

    pub fn sum(&mut self, sum: Sum) {
        self.registers = self.registers.max(sum.to + sum.constants.len());
        self.steps.push(Step::Sum(Box::new(sum)));
    }

    pub fn draw_child(&mut self, var: u32, scores: Scores) {
        let link = scores.link;
        self.sum(scores.into_sum(0));
        self.steps.push(Step::DrawChild { link, out: var });
    }

    /// Multiplies the weight by the chance of a gate's child.
    pub fn weigh_child(&mut self, scores: Scores) {
        let gates = vec![GateFactor { link: scores.link, registers: vec![0], own: None, child: scores.child }];
        self.sum(scores.into_sum(0));
        self.steps.push(Step::Gated(Box::new(Gated { gates, tables: Vec::new(), card: 1, out: None })));
    }

    /// Draws `var` from the product of `gates` and log-domain `tables`.
    pub fn draw_gated(&mut self, var: u32, tables: &[Factor<'_>], gates: Vec<GateFactor>) {
        let card = self.cards[var as usize] as usize;
        let groups = self.groups(tables, Some(var), card);
        let tables = groups.iter().map(|group| (self.row(&group.context), self.logs(group, Some(var)))).collect();
        self.steps.push(Step::Gated(Box::new(Gated { gates, tables, card, out: Some(var) })));
    }

    fn push_product(&mut self, groups: &[Group<'_>], var: Option<u32>, weighs: bool) {
        let card = var.map_or(1, |var| self.cards[var as usize] as usize);
        let mut tables = Vec::with_capacity(groups.len());
        for group in groups {
            let mut logs = self.logs(group, var);
            if weighs {
                self.ln_scale += subtract_peak(&mut logs);
            } else {
                logs.chunks_mut(card).for_each(|row| _ = subtract_peak(row));
            }
            tables.push((self.row(&group.context), logs));
        }
        self.steps.push(Step::Product(Box::new(Product::new(tables, card, var, weighs))));
    }

    fn logs(&mut self, group: &Group<'_>, var: Option<u32>) -> Vec<f64> {
        self.scratch.reset();
        let scope: Scope = group.context.iter().copied().chain(var).collect();
        log_product(&group.tables, dense_axes(&scope, &self.cards, &self.scratch))
    }

    /// Packs tables, largest first, into groups of few rows. A table inside another's scope always joins it.
    fn groups<'a>(&self, tables: &[Factor<'a>], var: Option<u32>, card: usize) -> Vec<Group<'a>> {
        // A hub may have thousands of tables, so only the latest groups are tried.
        const TRIED: usize = 12;
        let mut sorted = tables.to_vec();
        sorted.sort_by_key(|table| std::cmp::Reverse(volume(table.axes)));
        let mut groups: Vec<Group<'a>> = Vec::new();
        for table in sorted {
            let context: Scope = table.scope().filter(|&other| Some(other) != var).collect();
            let options = groups.iter_mut().rev().take(TRIED).filter_map(|group| {
                let (before, joined) = (self.rows(&group.context), union(&group.context, &context));
                let after = self.rows(&joined);
                (after == before || after <= GROUP_ROWS.min(self.max_table / card)).then_some((
                    after / before,
                    joined,
                    group,
                ))
            });
            match options.min_by_key(|option| option.0) {
                Some((_, joined, group)) => {
                    group.context = joined;
                    group.tables.push(table);
                }
                None => groups.push(Group { context, tables: smallvec::smallvec![table] }),
            }
        }
        groups
    }

    /// All the groups as one, if a draw from their whole table would be quicker than from their product.
    fn as_one<'a>(&self, groups: &[Group<'a>], card: usize) -> Option<Group<'a>> {
        let mut whole = Group { context: Scope::new(), tables: SmallVec::new() };
        for group in groups {
            whole.context = union(&whole.context, &group.context);
            whole.tables.extend_from_slice(&group.tables);
            if groups.len() > 1
                && self.rows(&whole.context).saturating_mul(card) > LARGEST_CONDITIONAL.min(self.max_table)
            {
                return None;
            }
        }
        let lookup_cost = |group: &Group<'_>| (4 * self.rows(&group.context).div_ceil(GROUP_ROWS)).min(GATHER_COST);
        let product_cost = 12 + card * (6 + groups.iter().map(lookup_cost).sum::<usize>());
        (groups.len() <= 1 || threshold_cost(self.rows(&whole.context), card).min(GATHER_COST) <= product_cost)
            .then_some(whole)
    }

    /// A slot that holds the joint state of `variables`, which have at most [`MOST_ROWS`] of them.
    pub fn combine(&mut self, variables: &[u32]) -> u32 {
        debug_assert!(self.rows(variables) <= MOST_ROWS);
        let out = self.new_slot(self.rows(variables));
        self.steps.push(Step::Combine { row: self.row(variables), out });
        out
    }

    pub fn draw_block(&mut self, block: Block) {
        self.steps.push(Step::Block(Box::new(block)));
    }

    pub fn settle(&mut self) {
        self.steps.push(Step::Settle);
    }

    pub fn tally(&mut self, slot: u32, first: usize) {
        let card = self.cards[slot as usize];
        self.cells = self.cells.max(first + card as usize);
        self.steps.push(Step::Tally { slot, card, first });
    }

    pub fn count(&mut self, slot: u32, first: usize) {
        let card = self.cards[slot as usize];
        self.cells = self.cells.max(first + card as usize - 1);
        self.steps.push(Step::Count { slot, card, first });
    }
}

fn union(a: &[u32], b: &[u32]) -> Scope {
    a.iter().chain(b.iter().filter(|var| !a.contains(var))).copied().collect()
}

/// Returns what was subtracted: the largest logarithm, or 0 if all stand for zero.
fn subtract_peak(logs: &mut [f64]) -> f64 {
    let peak = logs.iter().copied().filter(|log| log.is_finite()).reduce(f64::max).unwrap_or(0.0);
    logs.iter_mut().for_each(|log| *log -= peak);
    peak
}

//! Conditional tables given by a few numbers a parent, where the whole table could have 2^200 rows.

#[derive(Clone, Debug, PartialEq)]
pub enum Gate {
    /// P(second state) = sigmoid(bias + the sum of each weight times the index of its parent's state).
    Logistic {
        bias: f64,
        weights: Vec<f64>,
    },
    NoisyMax(NoisyMax),
}

/// The leak and each parent draw a state of the child independently, and the child takes the strongest.
#[derive(Clone, Debug, PartialEq)]
pub struct NoisyMax {
    /// Whether the first of the child's states is the strongest, or else the last.
    pub strongest_first: bool,
    pub leak: Vec<f64>,
    /// For each parent, a row over the child's states for each of its own.
    pub effects: Vec<Vec<f64>>,
}

impl Gate {
    /// The child's distribution at one state of each parent. This is the plain reference for every other route.
    pub fn row(&self, states: impl Iterator<Item = usize>) -> Vec<f64> {
        match self {
            Self::Logistic { bias, weights } => {
                let score = bias + weights.iter().zip(states).map(|(weight, state)| weight * state as f64).sum::<f64>();
                vec![1.0 / (1.0 + score.exp()), 1.0 / (1.0 + (-score).exp())]
            }
            Self::NoisyMax(gate) => states
                .enumerate()
                .fold(gate.leak.clone(), |row, (parent, state)| gate.stronger(&row, gate.effect(parent, state))),
        }
    }

    /// The table at the `fixed` states of the parents, over the others and the child. The caller checks its size.
    pub fn table(&self, cards: &[usize], fixed: &[Option<u16>]) -> Vec<f64> {
        match self {
            Self::Logistic { bias, weights } => {
                log_odds(*bias, weights, cards, fixed).map(|odds| 1.0 / (1.0 + (-odds).exp())).collect()
            }
            // Parent by parent, so that each entry costs a step and not a pass over all parents.
            Self::NoisyMax(gate) => (0..cards.len()).fold(gate.leak.clone(), |rows, parent| {
                let states = span(cards[parent], fixed[parent]);
                let pairs = rows.chunks(gate.leak.len()).flat_map(|row| states.clone().map(move |state| (row, state)));
                pairs.flat_map(|(row, state)| gate.stronger(row, gate.effect(parent, state))).collect()
            }),
        }
    }

    /// The logarithms of [`Gate::table`]. A logistic one's never underflow.
    pub fn ln_table(&self, cards: &[usize], fixed: &[Option<u16>]) -> Vec<f64> {
        match self {
            Self::Logistic { bias, weights } => {
                log_odds(*bias, weights, cards, fixed).map(|odds| odds.min(0.0) - (-odds.abs()).exp().ln_1p()).collect()
            }
            Self::NoisyMax(_) => self.table(cards, fixed).into_iter().map(f64::ln).collect(),
        }
    }

    pub fn free_parameters(&self) -> usize {
        match self {
            Self::Logistic { weights, .. } => weights.len() + 1,
            Self::NoisyMax(gate) => {
                let rows = gate.effects.iter().flat_map(|rows| rows.chunks(gate.leak.len()));
                (1 + rows.filter(|row| !gate.is_off(row)).count()) * (gate.leak.len() - 1)
            }
        }
    }
}

fn span(card: usize, fixed: Option<u16>) -> std::ops::Range<usize> {
    fixed.map_or(0..card, |state| state.into()..usize::from(state) + 1)
}

/// Those of each entry of a logistic table.
fn log_odds(bias: f64, weights: &[f64], cards: &[usize], fixed: &[Option<u16>]) -> impl Iterator<Item = f64> {
    let scores = weights.iter().zip(cards).zip(fixed).fold(vec![bias], |scores, ((weight, &card), &fixed)| {
        scores.iter().flat_map(|score| span(card, fixed).map(move |state| score + weight * state as f64)).collect()
    });
    scores.into_iter().flat_map(|score| [-score, score])
}

impl NoisyMax {
    pub fn effect(&self, parent: usize, state: usize) -> &[f64] {
        &self.effects[parent][state * self.leak.len()..][..self.leak.len()]
    }

    /// The child's state of this rank, where 0 is the weakest. It is its own inverse.
    pub fn ranked(&self, rank: usize) -> usize {
        if self.strongest_first { self.leak.len() - 1 - rank } else { rank }
    }

    /// Whether a row is sure to draw the weakest state, and so has no effect.
    pub fn is_off(&self, row: &[f64]) -> bool {
        (1..row.len()).all(|rank| row[self.ranked(rank)] == 0.0)
    }

    /// The distribution of the stronger of two independent draws. It only adds, so tiny chances keep their digits.
    pub fn stronger(&self, a: &[f64], b: &[f64]) -> Vec<f64> {
        let (mut row, mut a_below, mut b_below) = (vec![0.0; a.len()], 0.0, 0.0);
        for state in (0..a.len()).map(|rank| self.ranked(rank)) {
            row[state] = a[state] * (b_below + b[state]) + a_below * b[state];
            (a_below, b_below) = (a_below + a[state], b_below + b[state]);
        }
        row
    }
}

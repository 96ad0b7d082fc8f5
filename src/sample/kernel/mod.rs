//! The machine that runs a plan over one block of lanes. It knows plans, and nothing of models or methods.

mod block;
mod draw;
mod gate;
mod product;
mod rows;
mod tally;
mod weights;

pub use weights::{BlockWeight, QUANTUM_EXPONENT};

use super::plan::{Plan, Row, Step};
use crate::rng::Stream;
use crate::simd::{Floats, Kernel, LANES, Simd, SimdLevel, WideRng, Words};
use rand::RngExt;
use weights::Weights;

pub struct Machine {
    level: SimdLevel,
    states: States,
    random: Random,
    /// Row numbers: one run of vectors for each table of the step in hand.
    rows: Vec<Words>,
    scores: Vec<Floats>,
    block_cells: Vec<block::Cell>,
    /// Gates' scores: a run of vectors for each register.
    registers: Vec<gate::Doubles>,
    doubles: Vec<gate::Doubles>,
    weights: Weights,
    /// What `Tally` steps add into.
    pub cells: Vec<u32>,
    /// What `Count` steps add into: a run of vectors for each counter.
    counters: Vec<Words>,
}

/// The states of a block, slot by slot.
struct States {
    words: Vec<Words>,
    vectors: usize,
}

impl States {
    #[inline(always)]
    fn of(&self, slot: u32) -> &[Words] {
        &self.words[slot as usize * self.vectors..][..self.vectors]
    }

    #[inline(always)]
    fn of_mut(&mut self, slot: u32) -> &mut [Words] {
        &mut self.words[slot as usize * self.vectors..][..self.vectors]
    }

    fn row_of_lane(&self, row: &Row, vector: usize, lane: usize) -> usize {
        row.iter().map(|term| usize::from(self.of(term.slot)[vector].0[lane]) * term.stride as usize).sum()
    }
}

struct Random {
    wide: WideRng,
    /// More bits, for the lanes that 16 leave in doubt.
    fine: Stream,
    /// The vectors with such lanes in the step in hand. Noting them keeps calls out of the vector loops.
    doubts: Vec<Doubt>,
}

#[derive(Clone, Copy, Default)]
struct Doubt {
    bits: Words,
    vector: usize,
    lanes: u32,
}

impl Doubt {
    fn lanes(&self) -> impl Iterator<Item = usize> + use<> {
        std::iter::successors(Some(self.lanes), |&left| Some(left & left.wrapping_sub(1)))
            .take_while(|&left| left != 0)
            .map(|left| left.trailing_zeros() as usize)
    }

    /// A point from 0 to 1 whose first 16 bits are those already drawn for the lane.
    fn refined(&self, lane: usize, fine: &mut Stream) -> f64 {
        (f64::from(self.bits.0[lane]) + fine.random::<f64>()) / 65_536.0
    }
}

/// Records a [`Doubt`] if `lanes` has any bit set.
#[inline(always)]
fn note_doubt<S: Simd>(s: S, doubts: &mut [Doubt], count: &mut usize, vector: usize, bits: S::W, lanes: u32) {
    if lanes != 0 {
        let doubt = &mut doubts[*count];
        s.store(bits, &mut doubt.bits);
        (doubt.vector, doubt.lanes) = (vector, lanes);
        *count += 1;
    }
}

impl Machine {
    pub fn new(plan: &Plan, lanes: usize, level: SimdLevel, mut stream: Stream) -> Self {
        let vectors = lanes.div_ceil(LANES);
        let counts = plan.steps.iter().any(|step| matches!(step, Step::Count { .. }));
        Self {
            level,
            states: States { words: vec![Words::default(); plan.slots * vectors], vectors },
            random: Random { wide: WideRng::new(&mut stream), fine: stream, doubts: vec![Doubt::default(); vectors] },
            rows: vec![Words::default(); vectors],
            scores: Vec::new(),
            block_cells: Vec::new(),
            registers: vec![gate::Doubles::default(); plan.registers * vectors],
            doubles: Vec::new(),
            weights: Weights::new(vectors),
            cells: vec![0; if counts { 0 } else { plan.cells }],
            counters: vec![Words::default(); if counts { plan.cells * vectors } else { 0 }],
        }
    }

    /// Starts a block of weighted samples on its own stream. Lanes from `live` on have weight zero.
    pub fn begin_block(&mut self, mut stream: Stream, live: usize) {
        self.random.wide = WideRng::new(&mut stream);
        self.random.fine = stream;
        self.weights.reset(live);
    }

    pub fn run(&mut self, steps: &[Step]) {
        self.level.run(Steps { machine: self, steps });
    }

    /// After a `Settle` step.
    pub fn block_weight(&self) -> BlockWeight {
        self.weights.block
    }

    /// The lanes of each counter.
    pub fn counters(&self) -> impl Iterator<Item = &[Words]> {
        self.counters.chunks(self.states.vectors)
    }

    pub fn clear_counters(&mut self) {
        self.counters.fill(Words::default());
    }

    pub fn has_weight(&self, lane: usize) -> bool {
        self.weights.is_positive(lane / LANES, lane % LANES)
    }

    pub fn state(&self, slot: u32, lane: usize) -> u16 {
        self.states.of(slot)[lane / LANES].0[lane % LANES]
    }

    pub fn set_state(&mut self, slot: u32, lane: usize, state: u16) {
        self.states.of_mut(slot)[lane / LANES].0[lane % LANES] = state;
    }
}

struct Steps<'a> {
    machine: &'a mut Machine,
    steps: &'a [Step],
}

impl Kernel for Steps<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, s: S) {
        let machine = self.machine;
        let vectors = machine.states.vectors;
        for step in self.steps {
            match step {
                Step::Draw { row, table, out } => draw::run(s, machine, row, table, *out),
                Step::Product(product) => product::run(s, machine, product),
                Step::Combine { row, out } => {
                    rows::number(s, &machine.states, row, &mut machine.rows[..vectors]);
                    machine.states.of_mut(*out).copy_from_slice(&machine.rows[..vectors]);
                }
                Step::Block(block) => block::run(machine, block),
                Step::Sum(sum) => gate::sum(machine, sum),
                Step::DrawChild { link, out } => gate::draw(s, machine, *link, *out),
                Step::Gated(gated) => gate::product(s, machine, gated),
                Step::Settle => machine.weights.settle(s, &mut machine.random.wide),
                Step::Tally { slot, card, first } => {
                    let cells = &mut machine.cells[*first..][..*card as usize];
                    tally::weigh_states(
                        s,
                        machine.states.of(*slot),
                        &machine.weights.quanta,
                        machine.weights.block.quanta,
                        cells,
                    );
                }
                Step::Count { slot, card, first } => {
                    let counters = &mut machine.counters[first * vectors..][..(*card as usize - 1) * vectors];
                    tally::count_states(s, machine.states.of(*slot), counters);
                }
            }
        }
    }
}

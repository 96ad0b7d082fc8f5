//! The machine that runs a plan over one block of lanes. It knows plans, and nothing of models or methods.
//!
//! A step runs over the whole block before the next begins, so its table stays in registers or the nearest cache, and
//! finding out what it is costs little for each lane. States are bytes. Most steps work on them as they are, a group of
//! 128 at a time; those that need floats or gathers widen them, a vector of 32 at a time.
//!
//! The draws share one pattern: a few random bits settle nearly every lane in vector code, and the rare lane that they
//! cannot settle is redone alone, in full precision. So speed costs no bias. Each kind of [`Step`] has a file here,
//! named as in [`plan`](super::plan), which prepares its tables. All of it is written once over [`Simd`], whose value
//! is always called `s`.

mod block;
mod count;
mod draw;
mod gate;
mod product;
mod random;
mod rows;
mod states;
mod tally;
mod thresholds;
mod weights;

pub use weights::{BlockWeight, QUANTUM_EXPONENT};

use super::Draws;
use super::plan::{Plan, Step};
use count::Counts;
use random::Random;
use states::States;
use sumout_base::rng::Stream;
use sumout_base::simd::{Bytes, Floats, Kernel, Simd, SimdLevel, Words};
use weights::Weights;

/// The longest block.
pub const MOST_LANES: usize = sumout_base::simd::MOST_SIGNS;

pub struct Machine {
    level: SimdLevel,
    states: States,
    random: Random,
    /// The row numbers of the step in hand: a run of groups, or of vectors, for each of its tables.
    short_rows: Vec<Bytes>,
    long_rows: Vec<Words>,
    /// The rounded thresholds of the last draw that kept them: a run of groups for each.
    thresholds: Vec<Bytes>,
    scores: Vec<Floats>,
    block_cells: block::Cells,
    /// Gates' scores: a run of vectors for each register.
    registers: Vec<gate::Doubles>,
    doubles: Vec<gate::Doubles>,
    weights: Weights,
    /// What `Tally` steps add into.
    pub cells: Vec<u32>,
    /// What `Count` steps and blocks add into.
    counts: Counts,
}

/// Lengthens a buffer that is too short for the step in hand.
#[inline(always)]
fn ensure<T: Clone>(buffer: &mut Vec<T>, len: usize, blank: T) {
    if buffer.len() < len {
        buffer.resize(len, blank);
    }
}

impl Machine {
    pub fn new(plan: &Plan, lanes: usize, level: SimdLevel, draws: Draws, stream: Stream) -> Self {
        assert!(lanes <= MOST_LANES);
        let states = States::new(plan, lanes);
        let tallies = plan.steps.iter().any(|step| matches!(step, Step::Settle));
        Self {
            level,
            random: Random::new(draws, stream, states.vectors),
            short_rows: vec![Bytes::ZERO; states.groups],
            long_rows: vec![Words::default(); states.vectors],
            thresholds: Vec::new(),
            scores: Vec::new(),
            block_cells: block::Cells::default(),
            registers: vec![gate::Doubles::default(); plan.registers * states.vectors],
            doubles: Vec::new(),
            weights: Weights::new(states.vectors),
            cells: vec![0; if tallies { plan.cells } else { 0 }],
            counts: if tallies { Counts::default() } else { Counts::new(plan, &states) },
            states,
        }
    }

    /// For one Markov chain a lane.
    pub fn for_chains(plan: &Plan, lanes: usize, level: SimdLevel, stream: Stream) -> Self {
        let mut machine = Self::new(plan, lanes, level, Draws::Independent, stream);
        machine.random.is_pairwise = true;
        machine
    }

    /// Starts a block of weighted samples on its own stream. Lanes from `live` on have weight zero.
    pub fn begin_block(&mut self, stream: Stream, live: usize) {
        self.random.restart(stream);
        self.weights.reset(live);
    }

    /// The steps after `Settle` are left out if no lane has any weight.
    pub fn run(&mut self, steps: &[Step]) {
        self.level.run(Steps { machine: self, steps });
    }

    /// After a `Settle` step.
    pub fn block_weight(&self) -> BlockWeight {
        self.weights.block
    }

    /// The same lane by lane, less the plan's scale.
    pub fn ln_weights(&self) -> Vec<f64> {
        self.weights.logs()
    }

    /// Clears the counts of the last `sweeps`, after adding them to any `totals`: counter by counter, each chain's.
    pub fn flush_counts(&mut self, sweeps: u64, chains: usize, totals: Option<&mut [u64]>) {
        if let Some(totals) = totals {
            self.counts.add_to(totals, chains, sweeps, &mut self.random.fine);
        }
        self.counts.clear();
    }

    pub fn has_weight(&self, lane: usize) -> bool {
        self.weights.is_positive(lane)
    }

    #[inline]
    pub fn state(&self, slot: u32, lane: usize) -> u16 {
        self.states.get(slot, lane)
    }

    pub fn set_state(&mut self, slot: u32, lane: usize, state: u16) {
        self.states.set(slot, lane, state);
    }
}

struct Steps<'a> {
    machine: &'a mut Machine,
    steps: &'a [Step],
}

/// Runs a step as a function of its own. The commonest steps are not worth a call.
macro_rules! apart {
    ($s:expr, $work:expr) => {
        $s.apart(
            #[inline(always)]
            || $work,
        )
    };
}
use apart;

impl Kernel for Steps<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, s: S) {
        let machine = self.machine;
        for step in self.steps {
            match step {
                Step::Draw { row, table, out } => draw::run(s, machine, row, &table.form, *out),
                Step::Tally(cells) => tally::run(s, machine, cells),
                Step::Count(cells) => count::run(s, machine, cells),
                Step::Product(product) => product::run(s, machine, product),
                Step::Combine { row, out } => apart!(s, draw::combine(s, machine, row, *out)),
                Step::Block(block) => apart!(s, block::run(machine, block)),
                Step::Sum(sum) => apart!(s, gate::sum(machine, sum)),
                Step::DrawChild { link, out } => apart!(s, gate::draw(s, machine, *link, *out)),
                Step::Gated(gated) => apart!(s, gate::product(s, machine, gated)),
                Step::Settle => {
                    apart!(s, machine.weights.settle(s, &mut machine.random));
                    if machine.weights.block.positive == 0 {
                        return;
                    }
                }
            }
        }
    }
}

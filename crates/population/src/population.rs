//! The lanes themselves, whichever kernel moves them.

use super::device::{DeviceLandscape, DeviceSweep, RemoteLanes, Resident};
use super::lanes::{PerLane, WIDTH};
use super::spins::{SpinMoves, Spins, Tally};
use super::tables::{Scratch, States, Sweep, TableMoves};
use super::thresholds::Thresholds;
use super::{Base, Clusters, Heat, IslandSums, Landscape, SpinCounts};
use rand::RngExt;
use std::sync::{Arc, OnceLock};
use sumout_base::error::Result;
use sumout_base::rng::Stream;
use sumout_base::simd::{Lanes, SimdLevel};
use sumout_base::work::Work;

/// A landscape compiled for Gibbs sweeps, with its zeros raised to minus a depth.
pub struct Moves {
    pub landscape: Arc<Landscape>,
    pub depth: f64,
    kernel: Compiled,
    /// The log of the product where every variable is in its first state.
    ln_first: f64,
    /// Made when plain chains first need them.
    thresholds: OnceLock<Thresholds>,
}

enum Compiled {
    Spins(SpinMoves),
    Tables(TableMoves),
    Remote(Arc<Resident>),
}

impl Moves {
    pub fn new(landscape: &Arc<Landscape>, depth: f64) -> Self {
        let kernel = match landscape.is_spins() {
            true => Compiled::Spins(SpinMoves::new(landscape, depth)),
            false => Compiled::Tables(TableMoves::new(landscape, depth)),
        };
        Self::with(kernel, landscape, depth)
    }

    /// The same, where `resident` is the landscape on another device.
    pub fn on(resident: Box<dyn DeviceLandscape>, landscape: &Arc<Landscape>, depth: f64) -> Self {
        Self::with(Compiled::Remote(Arc::new(Resident::new(resident))), landscape, depth)
    }

    /// Other moves for the same lanes.
    pub fn at_depth(&self, depth: f64) -> Self {
        match &self.kernel {
            Compiled::Remote(resident) => Self::with(Compiled::Remote(resident.clone()), &self.landscape, depth),
            _ => Self::new(&self.landscape, depth),
        }
    }

    /// Fails if the device has. Nothing that its lanes have said can then be trusted.
    pub fn check(&self) -> Result<()> {
        if let Compiled::Remote(resident) = &self.kernel { resident.check() } else { Ok(()) }
    }

    fn with(kernel: Compiled, landscape: &Arc<Landscape>, depth: f64) -> Self {
        Self {
            landscape: landscape.clone(),
            depth,
            kernel,
            thresholds: OnceLock::new(),
            ln_first: landscape.ln_value(&vec![0; landscape.core], depth),
        }
    }

    /// One sweep of one lane: over the core, and over what lies downstream.
    pub fn work(&self) -> [Work; 2] {
        let Landscape { core, ref cards, .. } = *self.landscape;
        match &self.kernel {
            Compiled::Spins(moves) => [moves.work(), Work(0.0)],
            Compiled::Tables(moves) => [0..core, core..cards.len()].map(|part| moves.work(&self.landscape, part)),
            Compiled::Remote(resident) => [resident.landscape.work(), Work(0.0)],
        }
    }
}

#[expect(clippy::large_enum_variant, reason = "a population holds one, and sweeps reach into it")]
enum Held {
    Spins(Spins),
    Tables(Vec<States>, Scratch),
    Remote(RemoteLanes),
}

/// [`WIDTH`] lanes. Each call that moves them takes moves of the same landscape.
pub struct Population<'a> {
    base: &'a Base,
    held: Held,
    /// Each lane's inverse temperature.
    pub betas: PerLane<f32>,
    /// The log of the model's product at each lane's state, less the log of its chance under the base.
    pub energies: PerLane<f64>,
    pub stream: Stream,
    level: SimdLevel,
}

impl<'a> Population<'a> {
    /// Independent draws from `base`, at β = 0.
    pub fn new(moves: &Moves, base: &'a Base, level: SimdLevel, stream: Stream) -> Self {
        let held = match &moves.kernel {
            Compiled::Spins(moves) => Held::Spins(moves.all_down()),
            Compiled::Tables(_) => Held::Tables(vec![States::default(); moves.landscape.len()], Scratch::default()),
            Compiled::Remote(resident) => Held::Remote(RemoteLanes::new(resident, base)),
        };
        let energies = [moves.ln_first - base.ln_first; WIDTH];
        let mut population = Self { base, held, betas: [0.0; WIDTH], energies, stream, level };
        population.sweep(moves);
        population
    }

    /// Shifts all the energies so that the first lane's is exact. They are sums of changes in single precision, from the
    /// state in which every variable is first. Lanes near one mode have made the same changes, and so share their rounding,
    /// which would bias ln Z by more than its standard error.
    pub fn anchor_energies(&mut self, moves: &Moves) {
        let landscape = &*moves.landscape;
        let states = self.lane(landscape, 0);
        let exact = landscape.ln_value(&states, moves.depth) - self.base.ln_chance(landscape, &states);
        let shift = exact - self.energies[0];
        self.energies.iter_mut().for_each(|energy| *energy += shift);
    }

    /// Draws each variable of the core in turn, given the others.
    pub fn sweep(&mut self, moves: &Moves) {
        self.run(moves, false, None, None);
    }

    /// The same, and then draws those downstream. All their chances are added to any `sums`.
    pub fn sweep_all(&mut self, moves: &Moves, sums: Option<&mut IslandSums>) {
        self.run(moves, true, sums, None);
    }

    /// For an Ising model at β = 1: `sweeps` that add to each lane's own counts. They leave the energies stale.
    pub fn sweep_and_count(&mut self, moves: &Moves, sweeps: u64, counts: &mut SpinCounts) {
        if let Held::Remote(lanes) = &mut self.held {
            let key = self.stream.random();
            let sweep = DeviceSweep { betas: &self.betas, depth: moves.depth, reaches_downstream: true, key };
            lanes.change(|lanes| lanes.sweep_and_count(sweep, sweeps, counts));
        } else {
            (0..sweeps).for_each(|_| self.run(moves, true, None, Some(counts)));
        }
    }

    fn run(
        &mut self,
        moves: &Moves,
        reaches_downstream: bool,
        sums: Option<&mut IslandSums>,
        counts: Option<&mut SpinCounts>,
    ) {
        let heat = Heat { base: self.base, betas: &self.betas, level: self.level };
        let stream = &mut self.stream;
        let landscape = &moves.landscape;
        let thresholds = || moves.thresholds.get_or_init(|| Thresholds::new(landscape, moves.depth));
        let changes = match (&moves.kernel, &mut self.held) {
            (Compiled::Spins(moves), Held::Spins(spins)) => {
                let tally = match (sums, counts) {
                    (Some(IslandSums { weights, cells }), _) => {
                        Tally::Islands { weights, cells: cells.as_chunks_mut().0 }
                    }
                    (None, Some(counts)) => Tally::Counts(&mut counts.0, thresholds()),
                    (None, None) => Tally::Nothing,
                };
                moves.sweep(spins, heat, tally, stream)
            }
            (Compiled::Tables(moves), Held::Tables(states, scratch)) => {
                heat.level.run(Sweep { landscape, moves, states, scratch, heat, reaches_downstream, sums, stream })
            }
            (Compiled::Remote(_), Held::Remote(lanes)) => {
                let sweep =
                    DeviceSweep { betas: heat.betas, depth: moves.depth, reaches_downstream, key: stream.random() };
                lanes.change(|lanes| lanes.sweep(sweep, sums)).unwrap_or([0.0; WIDTH])
            }
            _ => unreachable!("the moves are of another landscape"),
        };
        self.energies.iter_mut().zip(changes).for_each(|(energy, change)| *energy += change);
    }

    /// For an Ising model at β = 1 on the CPU, lets each lane turn all its spins over at once. Where the fields are weak,
    /// that carries it between two opposite modes. It leaves the energies stale. Any other lanes stay as they are.
    pub fn turn_over(&mut self, moves: &Moves) {
        if let (Compiled::Spins(kernel), Held::Spins(spins)) = (&moves.kernel, &mut self.held) {
            kernel.turn_over(spins, &mut self.stream);
        }
    }

    /// Makes one cluster move in each lane, on the CPU. Each cluster's chances are added to any `sums`.
    pub fn flip_clusters(&mut self, clusters: &mut Clusters<'_>, mut sums: Option<&mut IslandSums>) {
        let landscape = clusters.landscape;
        for lane in 0..WIDTH {
            let mut states = self.lane(landscape, lane);
            self.energies[lane] += clusters.flip(&mut states, self.betas[lane].into(), self.base, &mut self.stream);
            self.set_lane(lane, &states);
            if let Some(IslandSums { weights, cells }) = sums.as_deref_mut().filter(|sums| sums.weights[lane] > 0.0) {
                let weight = f64::from(weights[lane]);
                clusters.for_each_chance(|cell, chance| cells[cell][lane % super::ISLANDS] += weight * chance);
            }
        }
    }

    #[inline]
    pub fn state(&self, var: usize, lane: usize) -> u16 {
        match &self.held {
            Held::Spins(spins) => spins.states[var].0[lane].into(),
            Held::Tables(states, _) => Lanes::flat(&states[var])[lane],
            Held::Remote(lanes) => lanes.states(var)[lane],
        }
    }

    /// One variable's state in every lane.
    pub fn states(&self, var: usize) -> PerLane<u16> {
        match &self.held {
            Held::Spins(spins) => spins.states[var].0.map(u16::from),
            Held::Tables(states, _) => *Lanes::flat(&states[var]),
            Held::Remote(lanes) => *lanes.states(var),
        }
    }

    /// The states of the core in one lane.
    pub fn lane(&self, landscape: &Landscape, lane: usize) -> Vec<u16> {
        (0..landscape.core).map(|var| self.state(var, lane)).collect()
    }

    fn set_lane(&mut self, lane: usize, new: &[u16]) {
        match &mut self.held {
            Held::Spins(spins) => new.iter().enumerate().for_each(|(spin, &state)| spins.set(spin, lane, state as u8)),
            Held::Tables(states, _) => {
                states.iter_mut().zip(new).for_each(|(own, &state)| Lanes::flat_mut(own)[lane] = state)
            }
            Held::Remote(_) => unreachable!("a device makes no cluster moves"),
        }
    }

    /// For each `[from, to]`, the second lane becomes a copy of the first. No lane is both copied and overwritten.
    pub fn copy_lanes(&mut self, copies: &[[u8; 2]]) {
        fn copy<T: Copy>(lanes: &mut PerLane<T>, copies: &[[u8; 2]]) {
            copies.iter().for_each(|&[from, to]| lanes[usize::from(to) % WIDTH] = lanes[usize::from(from) % WIDTH]);
        }
        copy(&mut self.energies, copies);
        match &mut self.held {
            Held::Spins(Spins { states, packs }) => {
                states.iter_mut().chain(packs).for_each(|own| copy(&mut own.0, copies))
            }
            Held::Tables(states, _) => states.iter_mut().for_each(|own| copy(Lanes::flat_mut(own), copies)),
            Held::Remote(lanes) => _ = lanes.change(|lanes| lanes.copy_lanes(copies)),
        }
    }

    /// The log chance of each lane's state under another base.
    pub fn ln_chances(&self, landscape: &Landscape, base: &Base) -> PerLane<f64> {
        let mut logs = [base.ln_first; WIDTH];
        for var in 0..landscape.core {
            let ln_odds = &base.ln_odds[landscape.cells(var)];
            match &self.held {
                Held::Spins(spins) => {
                    let up = f64::from(ln_odds[1]);
                    logs.iter_mut().zip(spins.states[var].0).for_each(|(log, state)| *log += up * f64::from(state));
                }
                _ => (0..WIDTH).for_each(|lane| logs[lane] += f64::from(ln_odds[usize::from(self.state(var, lane))])),
            }
        }
        logs
    }
}

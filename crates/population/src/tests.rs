//! Every move against enumeration of the plain [`Landscape::ln_value`], and that against the model.

use super::*;
use rand::RngExt;
use std::sync::Arc;
use sumout_base::rng::{Purpose, Stream, stream};
use sumout_base::simd::SimdLevel;
use sumout_model::{Evidence, Model, ModelBuilder};

fn rng(seed: u64) -> Stream {
    stream(seed, Purpose::Generate, 0)
}

/// Tables over `arity` variables each, with energies of up to `strength` and this share of `zeros`.
fn field(cards: &[usize], arity: usize, tables: usize, strength: f64, zeros: f64) -> Model {
    let rng = &mut rng(tables as u64);
    let names = Vec::from_iter((0..cards.len()).map(|var| var.to_string()));
    let mut builder = ModelBuilder::field("field");
    names
        .iter()
        .zip(cards)
        .for_each(|(name, &card)| _ = builder.variable(name, (0..card).map(|state| state.to_string())).unwrap());
    for number in 0..tables {
        let scope = rand::seq::index::sample(rng, cards.len(), if number % 4 == 0 { 1 } else { arity }).into_vec();
        let energy =
            |entry| if entry > 0 && rng.random_bool(zeros) { f64::INFINITY } else { rng.random_range(0.0..strength) };
        let energies = Vec::from_iter((0..scope.iter().map(|&var| cards[var]).product()).map(energy));
        builder.energies(&Vec::from_iter(scope.iter().map(|&var| &*names[var])), &energies).unwrap();
    }
    builder.build().unwrap()
}

/// A complete graph of Potts tables of three states, one of which forbids agreement, and one table that is not such.
fn potts() -> Model {
    let rng = &mut rng(7);
    let names = ["0", "1", "2", "3", "4", "5", "6", "7"];
    let mut builder = ModelBuilder::field("potts");
    for (var, name) in names.iter().enumerate() {
        builder.variable(name, ["a", "b", "c"]).unwrap();
        for other in &names[..var] {
            let same = if var == 1 { f64::INFINITY } else { rng.random_range(-0.5..0.5) };
            builder.energies(&[other, name], &[same, 0.0, 0.0, 0.0, same, 0.0, 0.0, 0.0, same]).unwrap();
        }
    }
    builder.energies(&["2", "5"], &[0.0, 1.0, 2.0, 0.5, 0.0, 1.0, 1.0, 2.0, 3.0]).unwrap();
    builder.build().unwrap()
}

/// Seven causes, a noisy-MAX and a logistic table of them, and an observed noisy-OR of all nine.
fn gated() -> (Model, Evidence) {
    let names = ["0", "1", "2", "3", "4", "5", "6", "Max", "Logit"];
    let mut builder = ModelBuilder::network("gates");
    names[..7]
        .iter()
        .for_each(|name| _ = builder.variable(name, ["a", "b"]).unwrap().conditional(name, &[], &[0.8, 0.2]).unwrap());
    let effect = [1.0, 0.0, 0.0, 0.5, 0.3, 0.2];
    builder
        .variable("Max", ["a", "b", "c"])
        .unwrap()
        .noisy_max("Max", &names[..7], &[0.9, 0.09, 0.01], &[&effect[..]; 7])
        .unwrap();
    builder
        .variable("Logit", ["a", "b"])
        .unwrap()
        .logistic("Logit", &names[..8], -1.0, &[0.5, -2.0, 1.0, 3.0, 0.1, 0.0, -0.4, 0.7])
        .unwrap();
    let parents = [&names[..7], &names[8..]].concat();
    builder.variable("Or", ["a", "b"]).unwrap().noisy_or("Or", &parents, 1e-6, &[0.3; 8]).unwrap();
    let model = builder.build().unwrap();
    let mut evidence = Evidence::none(&model);
    evidence.observe(&model, 9, 1).unwrap();
    (model, evidence)
}

fn cases() -> Vec<(Model, Evidence)> {
    let fields = [
        field(&[2; 9], 2, 12, 1.0, 0.0),
        field(&[2; 12], 2, 200, 0.3, 0.0),
        field(&[2; 6], 2, 10, 1e-6, 0.1),
        field(&[3, 2, 5, 11, 2], 2, 9, 1.0, 0.1),
        field(&[3, 20, 2, 17], 3, 6, 1.0, 0.0),
        potts(),
    ];
    let with_evidence = |model: Model| (Evidence::none(&model), model);
    fields.map(with_evidence).into_iter().map(|(evidence, model)| (model, evidence)).chain([gated()]).collect()
}

fn all_states(landscape: &Landscape) -> Vec<Vec<u16>> {
    let longer = |all: Vec<Vec<u16>>, &card: &u32| {
        all.iter().flat_map(|states| (0..card as u16).map(move |state| [&states[..], &[state]].concat())).collect()
    };
    landscape.cards.iter().fold(vec![Vec::new()], longer)
}

fn uneven_base(landscape: &Landscape) -> Base {
    let mut field = MeanField::even(landscape);
    field.chances.iter_mut().step_by(3).for_each(|chance| *chance *= 2.0);
    Base::near(landscape, &field.chances)
}

#[test]
fn a_landscape_has_the_values_of_its_model() {
    for (model, evidence) in cases() {
        let landscape = Landscape::new(&model, &evidence, &[], 0);
        for states in all_states(&landscape) {
            let whole = [&states[..], &[1]].concat();
            let expected: f64 = (0..model.scopes().len()).map(|table| model.ln_entry(table, &whole)).sum();
            let found = landscape.ln_value(&states, f64::INFINITY);
            assert!(found == expected || (found - expected).abs() < 1e-8, "{found} for {expected}");
            assert_eq!(landscape.allows(|var| states[var as usize].into()), expected.is_finite());
        }
    }
}

#[test]
fn lanes_near_a_mode_share_no_rounding_error() {
    const SPINS: usize = 4096;
    let names = Vec::from_iter((0..SPINS).map(|spin| spin.to_string()));
    let mut builder = ModelBuilder::field("ring");
    names.iter().for_each(|name| _ = builder.variable(name, ["down", "up"]).unwrap());
    for spin in 0..SPINS {
        builder.energies(&[&*names[spin], &*names[(spin + 1) % SPINS]], &[-0.7, 0.7, 0.7, -0.7]).unwrap();
    }
    let model = builder.build().unwrap();
    let landscape = Arc::new(Landscape::new(&model, &Evidence::none(&model), &[], 0));
    let moves = Moves::new(&landscape, 20.0);
    let all_up = Base::near(&landscape, &[0.0, 1.0].repeat(SPINS));
    let mut population = Population::new(&moves, &all_up, SimdLevel::best(), rng(1));
    population.anchor_energies(&moves);
    for lane in 0..WIDTH {
        let states = population.lane(&landscape, lane);
        let error =
            population.energies[lane] - landscape.ln_value(&states, 20.0) + all_up.ln_chance(&landscape, &states);
        assert!(error.abs() < 5e-4, "{error}");
    }
}

#[test]
fn every_move_keeps_its_distribution_and_its_energies() {
    const SWEEPS: usize = 1500;
    const DEPTH: f64 = 20.0;
    for (model, evidence) in cases() {
        let landscape = Arc::new(Landscape::new(&model, &evidence, &[], 0));
        let moves = Moves::new(&landscape, DEPTH);
        let base = uneven_base(&landscape);
        let energy = |states: &[u16]| landscape.ln_value(states, DEPTH) - base.ln_chance(&landscape, states);
        for by_clusters in [false, true].into_iter().filter(|&by_clusters| !by_clusters || landscape.is_pairwise()) {
            let mut population = Population::new(&moves, &base, SimdLevel::best(), rng(1));
            // The even islands are at one temperature, and the odd ones at another.
            population.betas = std::array::from_fn(|lane| [1.0, 0.4][lane % 2]);
            (0..50).for_each(|_| population.sweep(&moves));
            let mut sums = IslandSums::new(&landscape, [1.0; WIDTH]);
            let mut clusters = Clusters::new(&landscape, DEPTH);
            for _ in 0..if by_clusters { SWEEPS / 3 } else { SWEEPS } {
                if by_clusters {
                    population.flip_clusters(&mut clusters, Some(&mut sums));
                }
                population.sweep_all(&moves, Some(&mut sums).filter(|_| !by_clusters));
            }
            for lane in 0..WIDTH {
                assert!((population.energies[lane] - energy(&population.lane(&landscape, lane))).abs() < 2e-3);
            }
            for (parity, beta) in [1.0, 0.4].into_iter().enumerate() {
                let weight = |states: &Vec<u16>| (base.ln_chance(&landscape, states) + beta * energy(states)).exp();
                let weighted =
                    Vec::from_iter(all_states(&landscape).into_iter().map(|states| (weight(&states), states)));
                let total: f64 = weighted.iter().map(|row| row.0).sum();
                for var in 0..landscape.len() {
                    let first: f64 = weighted.iter().filter(|row| row.1[var] == 0).map(|row| row.0 / total).sum();
                    let islands =
                        (parity..ISLANDS).step_by(2).flat_map(|island| sums.shares(&landscape, var, island).next());
                    // Five standard errors, if one cluster move in three gives an independent draw.
                    let allowed = 5.0 * (first * (1.0 - first) / (WIDTH / 2 * SWEEPS / 9) as f64).sqrt() + 1e-5;
                    let found = islands.sum::<f64>() / (ISLANDS / 2) as f64;
                    assert!((found - first).abs() < allowed, "{found} for {first}, by clusters: {by_clusters}");
                }
            }
        }
    }
}

#[test]
fn every_level_and_any_number_of_threads_give_the_same_bits() {
    let grid = sumout_model::generate::Generator::new("grid", 66_049).unwrap().build().unwrap();
    let evidence = Evidence::none(&grid);
    for (model, evidence) in cases().into_iter().chain([(grid, evidence)]) {
        let landscape = Arc::new(Landscape::new(&model, &evidence, &[], 0));
        let moves = Moves::new(&landscape, 20.0);
        let base = uneven_base(&landscape);
        let ending = |level: SimdLevel, threads: usize| {
            let mut population = Population::new(&moves, &base, level, rng(2));
            population.betas = std::array::from_fn(|lane| lane as f32 / WIDTH as f32);
            sumout_base::control::thread_pool(threads).unwrap().install(|| population.sweep(&moves));
            let states = population.lane(&landscape, 77);
            let energy = landscape.ln_value(&states, 20.0) - base.ln_chance(&landscape, &states);
            assert!((population.energies[77] - energy).abs() < 1e-2);
            (population.energies, states)
        };
        let expected = ending(SimdLevel::Scalar, 1);
        SimdLevel::available().for_each(|level| assert!(ending(level, 3) == expected, "{level}"));
    }
}

#[test]
fn a_rare_spin_is_drawn_at_its_true_rate_beside_a_strong_coupling() {
    const PAIRS: usize = 500;
    const SWEEPS: usize = 3000;
    // Each first spin is up once in 1e7, whatever its partner, which is held down by 50 nats.
    let mut builder = ModelBuilder::field("rare");
    for [rare, partner] in (0..PAIRS).map(|pair| [format!("R{pair}"), format!("P{pair}")]) {
        builder.variable(&rare, ["down", "up"]).unwrap().variable(&partner, ["down", "up"]).unwrap();
        builder.energies(&[&rare, &partner], &[0.0, 50.0, 1e7f64.ln(), 100.0]).unwrap();
    }
    let model = builder.build().unwrap();
    let landscape = Arc::new(Landscape::new(&model, &Evidence::none(&model), &[], 0));
    let moves = Moves::new(&landscape, landscape.hard_depth());
    let base = Base::uniform(&landscape);
    let mut population = Population::new(&moves, &base, SimdLevel::best(), rng(3));
    population.betas = [1.0; WIDTH];
    population.sweep(&moves);
    let mut ups = [0.0; 2];
    for _ in 0..SWEEPS / 250 {
        let mut counts = SpinCounts::new(&landscape);
        population.sweep_and_count(&moves, 250, &mut counts);
        for (spin, counts) in counts.0.iter().enumerate() {
            ups[spin % 2] +=
                counts.iter().map(|&count| 250.0 - f64::from(count) / f64::from(SpinCounts::UNIT)).sum::<f64>();
        }
    }
    let expected = 1e-7 * (PAIRS * SWEEPS * WIDTH) as f64;
    assert!((ups[0] - expected).abs() < 4.0 * expected.sqrt() && ups[1] == 0.0, "{ups:?} for {expected}");
}

#[test]
fn spins_are_drawn_rightly_beside_couplings_from_a_millionth_to_fifty() {
    const SWEEPS: u64 = 250;
    // A hub with enough neighbours for the path through floats, and leaves that take the path through bytes. The two
    // strongest leaves are held up by their own fields, and their pulls on the hub cancel.
    let couplings = [1e-6, -1e-4, 0.01, -0.3, 1.0, -2.0, 0.5, 50.0, -50.0, 0.7];
    let mut builder = ModelBuilder::field("star");
    builder.variable("Hub", ["down", "up"]).unwrap();
    for (leaf, coupling) in couplings.into_iter().enumerate() {
        let name = leaf.to_string();
        let own = if f64::abs(coupling) > 10.0 { -60.0 } else { 0.2 };
        builder.variable(&name, ["down", "up"]).unwrap();
        builder.energies(&["Hub", &name], &[0.0, own, 0.0, own - coupling]).unwrap();
    }
    let model = builder.build().unwrap();
    let landscape = Arc::new(Landscape::new(&model, &Evidence::none(&model), &[], 0));
    let moves = Moves::new(&landscape, landscape.hard_depth());
    let base = Base::uniform(&landscape);
    let mut population = Population::new(&moves, &base, SimdLevel::best(), rng(4));
    population.betas = [1.0; WIDTH];
    (0..50).for_each(|_| population.sweep(&moves));
    let mut counts = SpinCounts::new(&landscape);
    population.sweep_and_count(&moves, SWEEPS, &mut counts);

    let weight = |states: Vec<u16>| (landscape.ln_value(&states, f64::INFINITY).exp(), states);
    let weighted = Vec::from_iter(all_states(&landscape).into_iter().map(weight));
    let total: f64 = weighted.iter().map(|row| row.0).sum();
    for (spin, counts) in counts.0.iter().enumerate() {
        let down: f64 = weighted.iter().filter(|row| row.1[spin] == 0).map(|row| row.0 / total).sum();
        let draws = (SWEEPS * WIDTH as u64) as f64;
        let found = counts.iter().map(|&count| f64::from(count)).sum::<f64>() / f64::from(SpinCounts::UNIT) / draws;
        // Five standard errors, if one sweep in three gives an independent draw.
        assert!((found - down).abs() <= 5.0 * (3.0 * down * (1.0 - down) / draws).sqrt() + 1e-12, "{found} for {down}");
    }
}

#[test]
fn mean_field_climbs_and_stays_below_the_truth() {
    for (model, evidence) in cases() {
        let landscape = Landscape::new(&model, &evidence, &[], 1 << 12);
        let ln_total = all_states(&landscape)
            .iter()
            .map(|states| landscape.ln_value(states, f64::INFINITY).exp())
            .sum::<f64>()
            .ln();
        let start = vec![0; landscape.core];
        let mut field = MeanField::at(&landscape, &start);
        let mut bounds = vec![landscape.ln_value(&start, f64::INFINITY)];
        for _ in 0..5 {
            bounds.push(field.ln_bound(&landscape, f64::INFINITY));
            field.improve(&landscape, f64::INFINITY);
        }
        bounds.push(ln_total);
        assert!(bounds.is_sorted_by(|a, b| *a <= b + 1e-9) && bounds[0] < bounds[5], "{bounds:?}");
    }
}

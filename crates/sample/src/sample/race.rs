//! The weighted schedules, run against each other on the model in hand.
//!
//! In a *heat* each entrant gets the same effort, and its result is held against all the others'. The one with the least
//! error after that leads. Heats grow fourfold, since a method that is poor on a small budget may be best on a large one.
//! The leader then has the rest of the budget, and the last results of the others are its second opinions.

use super::anneal::{self, Style};
use super::estimate::largest;
use super::findings::{Findings, WHOLE_RANGE};
use super::resample::Resampled;
use super::review::Review;
use super::terrain::Terrain;
use super::{
    Estimate, Job, Setup, Starts, Statistics, Tallies, blocked, chains, diagnose, gibbs, importance, particles,
};
use std::time::Instant;
use sumout_base::control::Control;
use sumout_base::error::{ErrorKind, Result};
use sumout_base::warning::Warning;
use sumout_base::work::{DRAW, STEP, Work};
use sumout_order::LARGE;
use sumout_population::MeanField;

/// The budget where no limit is given: about 15 s of one core. A run ends sooner if it can reach this standard error.
const USUAL_BUDGET: f64 = 1.2e10;
pub(super) const USUAL_ERROR: f64 = 0.002;
/// The first heat takes a few milliseconds an entrant, and the last this share of the budget.
const FIRST_HEAT: f64 = 3e6;
const LAST_HEAT_SHARE: f64 = 0.05;
const GROWTH: f64 = 4.0;
const FINALISTS: usize = 3;
/// An entrant that cannot start within any heat may take this share of the budget, once.
const GRACE_SHARE: f64 = 0.15;
/// An error in ln Z counts as one of this size in a probability, for each nat.
const LN_ERROR_WEIGHT: f64 = 0.1;
/// Past this error the weights have collapsed, and chains may give better marginals.
const COLLAPSED: f64 = 0.1;
/// Most of what mean field adds to a lower bound comes in its first few passes.
const POLISHING_PASSES: usize = 4;
/// Second opinions take this share of a run, within these bounds. A short timed run gives them more.
const CHECKING_SHARE: f64 = 0.15;
const CHECKING: std::ops::RangeInclusive<f64> = 6e6..=2e9;
const MOST_CHECKING_SHARE: f64 = 0.6;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Entrant {
    Importance,
    Particles,
    Anneal(Style),
}

/// Those that fail in the most different ways come first, and give second opinions.
const ENTRANTS: [Entrant; 6] = [
    Entrant::Importance,
    Entrant::Anneal(Style::FromModes),
    Entrant::Anneal(Style::Hot),
    Entrant::Particles,
    Entrant::Anneal(Style::HotWithClusters),
    Entrant::Anneal(Style::HotAmongZeros),
];
const CHECKERS: usize = 3;

/// A method of chains, by its name.
type Chained = (&'static str, fn(&Job<'_>) -> Result<Box<dyn chains::Sweeper>>);

/// An entrant's latest result.
struct Lap {
    entrant: Entrant,
    effort: f64,
    tallies: Tallies,
    findings: Findings,
    /// The highest ln Z of all its laps. A poor run is often far too low, and seldom too high.
    ln_most: f64,
    /// Whether a bound on its weights proves that it missed nothing.
    is_sure: bool,
}

struct Race<'a> {
    job: &'a Job<'a>,
    /// On the CPU, as all the heats are.
    terrain: Terrain,
    laps: Vec<Lap>,
    /// The bounds, and whether modes were looked for.
    known: Review,
    tried: Vec<Entrant>,
}

/// `annealing`: the best of the weighted schedules.
pub fn annealing(job: &Job<'_>) -> Result<Tallies> {
    let mut race = Race::new(job)?;
    race.run_heats()?;
    race.run_final().map(|(_, tallies)| tallies)
}

/// For `auto`: the same, and the name of the sampler that won. Where all weights collapse, chains may give the marginals.
pub fn best_estimate(job: &Job<'_>) -> Result<(&'static str, Estimate)> {
    let mut race = Race::new(job)?;
    race.run_heats()?;
    if let Some(found) = race.by_chains() {
        return Ok(found);
    }
    let (winner, tallies) = race.run_final()?;
    let name = match winner {
        Entrant::Importance => "importance",
        Entrant::Particles => "particles",
        Entrant::Anneal(_) => "annealing",
    };
    Ok((name, tallies.answer(job)?))
}

/// So many whole samples from the winner, and any warning that it may have missed a mode. The job asks for the marginals of
/// all the user's free variables.
pub fn best_samples(job: &Job<'_>, count: usize) -> Result<(Resampled, Vec<Warning>)> {
    let job = &Job { keeps_states: true, samples: None, tolerance: None, accelerator: None, ..*job };
    let mut race = Race::new(job)?;
    race.run_heats()?;
    let (winner, last) = race.winner();
    let missed =
        race.standings().into_iter().filter(|(lap, _)| lap.entrant == winner).flat_map(|(_, lap)| lap.warnings);
    let warnings = missed.filter(diagnose::is_of_modes).collect();
    let found = match winner {
        Entrant::Anneal(style) => anneal::samples(&last, &race.terrain, style, count, race.final_budget()),
        _ => importance::samples(&last, count, race.final_budget()),
    };
    Ok((found?, warnings))
}

/// What other methods find, for a run of so much work.
pub fn second_opinions(job: &Job<'_>, run: Work) -> Review {
    let started = Instant::now();
    let in_time = job.control.time_for(STEP);
    let budget = (CHECKING_SHARE * run.0).clamp(*CHECKING.start(), *CHECKING.end()).min(MOST_CHECKING_SHARE * in_time);
    // A run of so many samples is meant to repeat, so a busy machine does not cut its check short.
    let share =
        if job.samples.is_some() { MOST_CHECKING_SHARE } else { (2.0 * budget / in_time).min(MOST_CHECKING_SHARE) };
    let control = job.control.share(share).silent();
    let job = &Job { control: &control, accelerator: None, ..*job };
    // With no clock to keep to, a model of ordinary size is always checked.
    let grace = if in_time.is_infinite() && job.graph.free.len() <= LARGE { f64::INFINITY } else { budget };
    let is_affordable =
        Setup::POPULATION.work_for(job.graph).0 <= grace && Setup::POPULATION.has_room(job.graph, &control);
    let checked = is_affordable.then(|| Race::new(job).ok()).flatten().map(|mut race| {
        let _ = race.run_heat(&ENTRANTS[..CHECKERS], budget / CHECKERS as f64, grace);
        race.review(None)
    });
    Review { seconds: started.elapsed().as_secs_f64(), ..checked.unwrap_or_default() }
}

fn score(estimate: &Estimate) -> f64 {
    estimate.largest_error().hypot(LN_ERROR_WEIGHT * estimate.statistics.ln_total_error.unwrap_or(0.0))
}

impl<'a> Race<'a> {
    fn new(job: &'a Job<'a>) -> Result<Self> {
        let terrain = Terrain::new(&Job { accelerator: None, ..*job })?;
        let mut known = Review::default();
        known.lower_upper_bound(Some(terrain.landscape.ln_ceiling()));
        Ok(Self { job, terrain, laps: Vec::new(), known, tried: Vec::new() })
    }

    /// The steps of one thread that are left, or that were asked for.
    fn budget(&self) -> f64 {
        let Job { samples, control, graph, .. } = *self.job;
        let asked = samples.map(|samples| samples as f64 * DRAW.0 * graph.free.len() as f64);
        let in_time = control.time_for(STEP);
        asked.unwrap_or(if in_time.is_finite() { in_time } else { USUAL_BUDGET }).min(in_time)
    }

    /// The standard error that is good enough, unless the run is to use up its samples or its time.
    fn goal(&self) -> Option<f64> {
        let is_open = self.job.samples.is_none() && self.job.control.time_left().is_none();
        self.job.tolerance.or(is_open.then_some(USUAL_ERROR))
    }

    /// `None` if it does not apply, or has no room.
    fn least_effort(&self, entrant: Entrant) -> Option<f64> {
        let Job { graph, control, .. } = *self.job;
        let of = |setup: Setup| setup.has_room(graph, control).then(|| setup.work_for(graph).0);
        let is_on_device = self.job.accelerator.is_some();
        match entrant {
            Entrant::Particles if is_on_device || self.job.keeps_states => None,
            Entrant::Anneal(Style::HotWithClusters) if is_on_device => None,
            Entrant::Importance => of(Setup::IMPORTANCE),
            Entrant::Particles => of(Setup::PARTICLES).map(|setup| 3.0 * setup),
            Entrant::Anneal(style) => style.least_effort(&self.terrain),
        }
    }

    fn run(&self, entrant: Entrant, job: &Job<'_>) -> Result<Tallies> {
        match entrant {
            Entrant::Importance => importance::importance(job),
            Entrant::Particles => particles::particles(job),
            Entrant::Anneal(style) => anneal::anneal(job, &self.terrain, style),
        }
    }

    fn is_settled(&self) -> bool {
        self.laps.iter().any(|lap| lap.is_sure)
    }

    fn run_heats(&mut self) -> Result<()> {
        let budget = self.budget();
        let is_timed = self.job.control.time_left().is_some();
        let last = (LAST_HEAT_SHARE * budget).max(if is_timed { 0.0 } else { FIRST_HEAT });
        let grace = if is_timed || self.job.graph.free.len() > LARGE { GRACE_SHARE * budget } else { f64::INFINITY };
        let heats = (last / FIRST_HEAT).log(GROWTH).max(0.0) as i32;
        for heat in (0..=heats).rev() {
            let effort = last / GROWTH.powi(heat);
            let mut entrants = ENTRANTS.to_vec();
            if heat == 0 {
                let beaten = Vec::from_iter(self.standings().into_iter().skip(FINALISTS).map(|(lap, _)| lap.entrant));
                entrants.retain(|entrant| !beaten.contains(entrant));
            }
            self.run_heat(&entrants, effort, if heat == 0 { grace } else { 0.0 })?;
            let is_near_goal =
                |goal: f64| self.standings().first().is_some_and(|(_, best)| score(best) < GROWTH * goal);
            if self.is_settled() || (self.known.has_looked_for_modes && self.goal().is_some_and(is_near_goal)) {
                return Ok(());
            }
        }
        // Mini-buckets improve by leaps. Where they lead and yet fall short, the next leap may make resampling needless.
        let leader = self.standings().first().map(|(lap, estimate)| (lap.entrant, score(estimate)));
        if leader.is_some_and(|(entrant, score)| entrant == Entrant::Particles && score > COLLAPSED) {
            self.run_heat(&[Entrant::Importance], GROWTH * last, 0.0)?;
        }
        Ok(())
    }

    /// An entrant that has never run may take up to `grace`. The only error is a proof that the evidence is impossible.
    fn run_heat(&mut self, entrants: &[Entrant], effort: f64, grace: f64) -> Result<()> {
        for &entrant in entrants {
            let allowed = if self.tried.contains(&entrant) { effort } else { effort.max(grace) };
            let Some(least) = self.least_effort(entrant).filter(|&least| least <= allowed) else { continue };
            if self.is_settled() || self.job.control.should_stop() {
                break;
            }
            let effort = effort.max(least);
            self.tried.push(entrant);
            let control = self.control_for(effort);
            match self.run(entrant, &self.job.pilot(effort, self.tried.len() as u64, &control)) {
                Ok(tallies) => self.note(entrant, effort, tallies),
                Err(error) if error.kind() == ErrorKind::ImpossibleEvidence => return Err(error),
                Err(_) => {}
            }
        }
        Ok(())
    }

    /// Steps are only an estimate of time, so a pilot is stopped at twice what it should take.
    fn control_for(&self, effort: f64) -> Control {
        self.job.control.share((2.0 * effort / self.job.control.time_for(STEP)).min(0.5)).silent()
    }

    fn note(&mut self, entrant: Entrant, effort: f64, tallies: Tallies) {
        self.known.lower_upper_bound(tallies.review.ln_upper);
        self.known.has_looked_for_modes |= tallies.review.has_looked_for_modes;
        let Ok(judged) = tallies.judged(&Review { has_looked_for_modes: true, ..Review::default() }) else { return };
        let doubt = judged.doubt();
        let Some(findings) = judged.findings else { return };
        let is_sure = entrant == Entrant::Importance
            && doubt == 0.0
            && judged.ln_bound.is_some_and(|bound| findings.would_be_sure(bound, findings.samples as f64));
        self.known.has_looked_for_modes |= is_sure;
        let earlier = self.laps.extract_if(.., |lap| lap.entrant == entrant);
        let ln_most = earlier.map(|lap| lap.ln_most).fold(findings.ln_total, f64::max);
        self.laps.push(Lap { entrant, effort, ln_most, findings: Findings { doubt, ..findings }, is_sure, tallies });
    }

    /// All that is known, for a run of `entrant`. Its own lap has its blind spots, and so cannot vouch for it.
    fn review(&self, entrant: Option<Entrant>) -> Review {
        let mut review = self.known.clone();
        review.raise_lower_bound(self.terrain.ln_lower());
        for lap in &self.laps {
            let doubt = if Some(lap.entrant) == entrant { WHOLE_RANGE } else { lap.findings.doubt };
            review.opinions.push(Findings { doubt, ..lap.findings.clone() });
            review.opinions.extend(lap.tallies.review.opinions.iter().cloned());
        }
        review
    }

    /// Each lap and its estimate, best first.
    fn standings(&self) -> Vec<(&Lap, Estimate)> {
        let mut standings = Vec::from_iter(self.laps.iter().filter_map(|lap| {
            let review = Review { keeps_to_bounds: true, ..self.review(Some(lap.entrant)) };
            Some((lap, review.applied(lap.tallies.judged(&review).ok()?)))
        }));
        // Errors cannot rank runs that leave everything open. Of those, the one that found the most mass is nearest.
        let most = self.laps.iter().map(|lap| lap.ln_most).fold(f64::MIN, f64::max);
        let rank = |(lap, estimate): &(&Lap, Estimate)| match score(estimate) {
            score if score < WHOLE_RANGE && lap.findings.doubt < WHOLE_RANGE => score,
            score => score.min(COLLAPSED + largest(&lap.findings.errors).hypot(LN_ERROR_WEIGHT * (most - lap.ln_most))),
        };
        standings.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
        standings
    }

    /// What the heats leave.
    fn final_budget(&self) -> f64 {
        self.budget() * (1.0 - (FINALISTS + 2) as f64 * LAST_HEAT_SHARE)
    }

    /// The job of a run that follows a lap of `effort` with this `error`.
    fn final_job(&self, effort: f64, error: f64) -> Job<'a> {
        let to_goal = |goal: f64| (effort * (error / goal).powi(2).max(GROWTH * GROWTH)).min(self.final_budget());
        Job { effort: self.goal().filter(|_| !self.is_settled()).map(to_goal), checker: None, ..*self.job }
    }

    fn winner(&self) -> (Entrant, Job<'a>) {
        let standings = self.standings();
        match standings.iter().find(|(lap, _)| lap.is_sure).or(standings.first()) {
            Some((lap, estimate)) => (lap.entrant, self.final_job(lap.effort, score(estimate))),
            None => (Entrant::Anneal(Style::Hot), self.final_job(f64::INFINITY, 1.0)),
        }
    }

    fn run_final(&self) -> Result<(Entrant, Tallies)> {
        let (winner, job) = self.winner();
        if !self.laps.is_empty() {
            self.prove_some_state();
        }
        let mut heats = Review { keeps_to_bounds: true, ..self.review(Some(winner)) };
        let job = Job { heats: Some(&heats), ..job };
        let mut tallies = match winner {
            Entrant::Anneal(style) if job.accelerator.is_some() => {
                let on_device = Terrain::new(&job)?;
                let tallies = anneal::anneal(&job, &on_device, style)?;
                on_device.ln_lower().into_iter().for_each(|bound| self.terrain.prove(bound));
                tallies
            }
            _ => self.run(winner, &job)?,
        };
        heats.raise_lower_bound(self.terrain.ln_lower());
        tallies.review = heats.joined(tallies.review);
        Ok((winner, tallies))
    }

    /// Gets a lower bound from one state, and from mean field round it, if there is none yet.
    fn prove_some_state(&self) {
        let control = self.job.control.share(LAST_HEAT_SHARE);
        let job = Job { control: &control, ..*self.job };
        let Some(starts) = self.terrain.ln_lower().is_none().then(|| Starts::find(&job, 1, false).ok()).flatten()
        else {
            return;
        };
        let landscape = &self.terrain.landscape;
        let state = |var: &u32| job.graph.free.binary_search(var).map_or(0, |place| starts.state(0, place));
        let states = Vec::from_iter(landscape.variables[..landscape.core].iter().map(state));
        self.terrain.prove(landscape.ln_value(&states, f64::INFINITY));
        if !landscape.has_gates() {
            let mut field = MeanField::at(landscape, &states);
            (0..POLISHING_PASSES)
                .take_while(|_| !control.should_stop())
                .for_each(|_| _ = field.improve(landscape, f64::INFINITY));
            self.terrain.prove(field.ln_bound(landscape, f64::INFINITY));
        }
    }

    /// Marginals from Markov chains, with ln Z from the leader, if that is better than the leader alone.
    fn by_chains(&mut self) -> Option<(&'static str, Estimate)> {
        let job = self.job;
        let all: [(Chained, Setup); 2] = [
            (("gibbs", gibbs::gibbs), gibbs::setup(job)),
            (("blocked-gibbs", blocked::blocked_gibbs), Setup::BLOCKED_GIBBS),
        ];
        let fitting = all.into_iter().filter(|(_, setup)| setup.fits(job.graph, &job.control.share(0.4)));
        let samplers = Vec::from_iter(fitting.map(|(sampler, _)| sampler));
        if !self.terrain.has_question() || samplers.is_empty() {
            return None;
        } else if self.tried.is_empty() {
            let effort = 2.0 * GRACE_SHARE * self.budget();
            let _ = self.run_heat(&[Entrant::Anneal(Style::Hot)], effort, 2.0 * effort);
        }
        let has_collapsed = |(lap, best): &(&Lap, Estimate)| best.largest_error().min(lap.findings.doubt) > COLLAPSED;
        let (lap, weighted) = self.standings().into_iter().next().filter(has_collapsed)?;
        let run = |(name, prepare): Chained, job: &Job<'_>| {
            let mut tallies = chains::tally(job, &*prepare(job).ok()?).ok()?;
            tallies.review = self.review(None);
            Some((name, tallies.answer(job).ok()?))
        };
        let mixes = |found: &(&str, Estimate)| found.1.warnings.is_empty();
        let whole = self.final_job(f64::INFINITY, 1.0);
        let (name, estimate) = if job.graph.free.len() <= LARGE {
            let pilot = || run(samplers[0], &job.pilot(lap.effort, 0, &self.control_for(lap.effort)));
            self.known.has_looked_for_modes.then(pilot)?.filter(mixes)?;
            run(samplers[0], &whole)?
        } else {
            // On a vast model a pilot would take as long as a run. Blocks are tried only where plain chains disagree.
            let control = &job.control.share((samplers.len() as f64).recip());
            let plain = run(samplers[0], &Job { control, ..whole })?;
            let blocked = samplers.get(1).filter(|_| !mixes(&plain)).and_then(|&sampler| run(sampler, &whole));
            blocked.filter(|blocked| blocked.1.largest_error() < plain.1.largest_error()).unwrap_or(plain)
        };
        let statistics = Statistics { ln_total_error: weighted.statistics.ln_total_error, ..estimate.statistics };
        Some((name, Estimate { ln_total: weighted.ln_total, statistics, ..estimate }))
    }
}

//! Timing and checking. A sampler climbs a ladder of sample counts, and each rung is one record.

use super::record::{self, Figures, Record, Run, Verdict};
use super::suite::{Suite, Task, Workload};
use crate::control::Control;
use crate::engine::{Algorithm, Answer, Engine, Method};
use crate::error::{Error, Result};
use crate::exact::enumerate::log2_assignments;
use crate::order::{Heuristic, Problem, Tuner};
use crate::simd::SimdLevel;
use crate::stats::{hellinger, median};
use hdrhistogram::Histogram;
use std::time::{Duration, Instant};

const FIRST_RUNG: u64 = 10_000;
const RUNG_RATIO: u64 = 4;
const REPEATS: std::ops::RangeInclusive<usize> = 3..=200;
/// Enumeration is run up to this many assignments: about half a second of one core.
const LOG2_ENUMERABLE: f64 = 25.0;
const EXACT_TOLERANCE: f64 = 1e-9;
/// A sampled probability is wrong if it is off by more than both of these. Thousands are checked in one run.
const SAMPLED_TOLERANCE: f64 = 0.02;
const STANDARD_ERRORS: f64 = 7.0;

pub struct Harness<'a> {
    suite: &'a Suite,
    run: Run,
    level: SimdLevel,
    control: &'a Control,
}

/// One timed answer.
struct Trial {
    seconds: f64,
    samples: Option<u64>,
    effective_samples: Option<f64>,
    /// The largest error, and the mean Hellinger distance.
    errors: Option<(f64, f64)>,
    verdict: Verdict,
}

impl<'a> Harness<'a> {
    pub fn new(suite: &'a Suite, seed: u64, level: SimdLevel, control: &'a Control) -> Self {
        let run = Run {
            suite: suite.name.clone(),
            started: jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string(),
            sumout: env!("CARGO_PKG_VERSION").into(),
            machine: record::machine(),
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            simd: level.to_string(),
            threads: rayon::current_num_threads(),
            seed,
            accuracy: suite.accuracy,
        };
        Self { suite, run, level, control }
    }

    /// Hands each record to `save` as it is made. Once cancelled, drops the measurement in hand and returns.
    pub fn run(&self, mut save: impl FnMut(Record) -> Result<()>) -> Result<()> {
        for (number, workload) in self.suite.workloads.iter().enumerate() {
            let (evidence, unobserved) = workload.query.resolve(&workload.model)?;
            let blank = Record {
                version: record::VERSION,
                run: self.run.clone(),
                workload: workload.name.clone(),
                variables: workload.model.len(),
                observed: evidence.variables().len(),
                method: String::new(),
                verdict: Verdict::Unchecked,
                note: None,
                reference: None,
                figures: None,
            };
            if self.suite.task == Task::Order {
                self.control
                    .report(|| format!("workload {} of {}: {}", number + 1, self.suite.workloads.len(), workload.name));
                self.orders(
                    &Problem::over(&unobserved, workload.model.cards(), workload.model.scopes()),
                    &blank,
                    &mut save,
                )?;
                continue;
            }
            let is_enumerable = log2_assignments(&workload.model, &evidence) <= LOG2_ENUMERABLE;
            let applies = |algorithm: &Algorithm| match algorithm {
                Algorithm::Auto => false,
                Algorithm::Enumeration => is_enumerable,
                Algorithm::Prior if !evidence.is_empty() => false,
                _ => workload.model.is_network() || !algorithm.needs_network(),
            };
            let methods =
                workload.methods.clone().unwrap_or_else(|| Algorithm::all().filter(applies).map(Method::of).collect());
            let reference = self.reference(workload, is_enumerable);
            for method in methods {
                self.control.report(|| {
                    format!(
                        "workload {} of {}: {}, {}",
                        number + 1,
                        self.suite.workloads.len(),
                        workload.name,
                        method.name()
                    )
                });
                let mut samples = FIRST_RUNG;
                loop {
                    let (verdict, note, figures) = self.rung(workload, &method, samples, reference.as_ref());
                    if self.control.is_cancelled() {
                        return Ok(());
                    }
                    let climbs = figures.as_ref().is_some_and(|found| {
                        found.samples.is_some() && found.seconds * RUNG_RATIO as f64 <= self.suite.seconds
                    });
                    let reference = reference.as_ref().map(|answer| answer.method().into());
                    save(Record { method: method.name().into(), verdict, note, reference, figures, ..blank.clone() })?;
                    if !climbs {
                        break;
                    }
                    samples *= RUNG_RATIO;
                }
            }
        }
        Ok(())
    }

    /// Each heuristic once, then the tuner at times that grow fourfold.
    fn orders(&self, problem: &Problem, blank: &Record, save: &mut impl FnMut(Record) -> Result<()>) -> Result<()> {
        const RUNGS: i32 = 5;
        let tuner = Tuner::new().seed(self.run.seed).control(self.control.silent());
        let classic = Heuristic::all()
            .map(|heuristic| (heuristic.to_string(), tuner.clone().heuristic(heuristic).time(self.patience())));
        let times =
            (0..RUNGS).rev().map(|rung| Duration::from_secs_f64(self.suite.seconds / (RUNG_RATIO as f64).powi(rung)));
        for (method, tuner) in classic.chain(times.map(|time| ("tuned".into(), tuner.clone().time(time)))) {
            let order = tuner.solve(problem, None, |_| String::new());
            if self.control.is_cancelled() {
                break;
            }
            let (seconds, width, log2_total_table_size) =
                (order.seconds, Some(order.width()), Some(order.log2_total_table_size()));
            let latencies = Figures {
                repeats: 1,
                seconds,
                latency_p50: seconds,
                latency_p90: seconds,
                latency_p99: seconds,
                ..Figures::default()
            };
            save(match order.is_finished {
                true => Record {
                    method,
                    figures: Some(Figures { width, log2_total_table_size, ..latencies }),
                    ..blank.clone()
                },
                false => Record { method, verdict: Verdict::Refused, note: Some("unfinished".into()), ..blank.clone() },
            })?;
        }
        Ok(())
    }

    fn engine(&self, workload: &Workload, method: Method) -> Result<Engine> {
        Engine::new(&workload.model, method.simd(self.level).control(self.control.silent()))
    }

    /// Exact methods are cut off at this, so that one large model cannot stall a suite.
    fn patience(&self) -> Duration {
        Duration::from_secs_f64((20.0 * self.suite.seconds).max(5.0))
    }

    fn reference(&self, workload: &Workload, is_enumerable: bool) -> Option<Answer> {
        let method = Method::of(if is_enumerable { Algorithm::Enumeration } else { Algorithm::JunctionTree });
        self.engine(workload, method.time(self.patience())).ok()?.marginals(&workload.query).ok()
    }

    fn rung(
        &self,
        workload: &Workload,
        method: &Method,
        samples: u64,
        reference: Option<&Answer>,
    ) -> (Verdict, Option<String>, Option<Figures>) {
        let (started, mut trials, mut codes) = (Instant::now(), Vec::new(), Vec::new());
        let method = if method.algorithm.is_exact() {
            method.clone().time(self.patience())
        } else {
            method.clone().samples(samples)
        };
        let wants_more = |done: usize| {
            let spent = started.elapsed().as_secs_f64() / self.suite.seconds;
            done < *REPEATS.end() && spent < if done < *REPEATS.start() { 10.0 } else { 0.25 }
        };
        while trials.is_empty() || (wants_more(trials.len()) && !self.control.is_cancelled()) {
            let attempt = self
                .engine(workload, method.clone().seed(self.run.seed.wrapping_add(trials.len() as u64)))
                .and_then(|engine| {
                    let started = Instant::now();
                    Ok::<_, Error>((engine.marginals(&workload.query)?, started.elapsed().as_secs_f64()))
                });
            let (answer, seconds) = match attempt {
                Ok(timed) => timed,
                Err(refusal) => return (Verdict::Refused, Some(refusal.to_string()), None),
            };
            codes.extend(answer.warnings().iter().map(|warning| warning.code().to_string()));
            trials.push(Trial::new(&answer, seconds, reference));
        }
        codes.sort();
        codes.dedup();
        let verdict = trials.iter().map(|trial| trial.verdict).max().unwrap_or(Verdict::Unchecked);
        (verdict, (!codes.is_empty()).then(|| codes.join(", ")), Some(figures(&trials)))
    }
}

impl Trial {
    fn new(answer: &Answer, seconds: f64, reference: Option<&Answer>) -> Self {
        let mut verdict = if reference.is_some() { Verdict::Ok } else { Verdict::Unchecked };
        let errors = reference.map(|reference| {
            let (found, truth) = (&answer.marginals, &reference.marginals.probabilities);
            let gaps = found.probabilities.iter().zip(truth).map(|(found, truth)| (found - truth).abs());
            let allowed = |cell: usize| match &found.standard_errors {
                _ if answer.is_exact() => EXACT_TOLERANCE,
                Some(errors) => SAMPLED_TOLERANCE.max(STANDARD_ERRORS * errors[cell]),
                None => f64::INFINITY,
            };
            let evidence_gap = answer
                .ln_evidence()
                .zip(reference.ln_evidence())
                .map_or(0.0, |(a, b)| (a - b).abs() / b.abs().max(1.0));
            if !gaps.clone().enumerate().all(|(cell, gap)| gap <= allowed(cell))
                || (answer.is_exact() && evidence_gap > EXACT_TOLERANCE)
            {
                verdict = Verdict::Wrong;
            }
            let distances =
                answer.marginals().zip(reference.marginals()).map(|(found, truth)| hellinger(found.1, truth.1));
            (gaps.fold(0.0, f64::max), distances.sum::<f64>() / answer.targets.len().max(1) as f64)
        });
        let (diagnostics, verdict) =
            (answer.diagnostics(), if answer.warnings().is_empty() { verdict } else { Verdict::Warned });
        Self {
            seconds,
            samples: diagnostics.samples(),
            effective_samples: diagnostics.effective_samples(),
            errors,
            verdict,
        }
    }
}

fn figures(trials: &[Trial]) -> Figures {
    let mut nanoseconds = Histogram::<u64>::new(3).expect("three significant figures are within hdrhistogram's range");
    trials.iter().for_each(|trial| _ = nanoseconds.record((trial.seconds * 1e9) as u64));
    let latency = |quantile: f64| nanoseconds.value_at_quantile(quantile) as f64 / 1e9;
    let middle = |figure: fn(&Trial) -> Option<f64>| median(trials.iter().filter_map(figure).collect());
    Figures {
        repeats: trials.len(),
        seconds: middle(|trial| Some(trial.seconds)).unwrap_or(0.0),
        latency_p50: latency(0.5),
        latency_p90: latency(0.9),
        latency_p99: latency(0.99),
        samples: trials[0].samples,
        samples_per_second: middle(|trial| Some(trial.samples? as f64 / trial.seconds)),
        ess_per_second: middle(|trial| Some(trial.effective_samples? / trial.seconds)),
        max_error: middle(|trial| Some(trial.errors?.0)),
        hellinger: middle(|trial| Some(trial.errors?.1)),
        ..Figures::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Query;

    #[test]
    fn an_answer_to_another_question_is_marked_wrong() {
        let model = crate::load("burglary").unwrap();
        let ask = |method: &str, call: &str| {
            Engine::new(&model, method.parse().unwrap())
                .unwrap()
                .marginals(&Query::new().given("JohnCalls", call))
                .unwrap()
        };
        for method in ["ve", "lw"] {
            let verdict = |call| Trial::new(&ask(method, call), 1.0, Some(&ask("enum", "true"))).verdict;
            assert_eq!([verdict("true"), verdict("false")], [Verdict::Ok, Verdict::Wrong], "{method}");
        }
    }
}

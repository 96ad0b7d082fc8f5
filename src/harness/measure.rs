//! One measurement: a contender at one effort, warmed up, then run until its slice of time is used.

use super::check::Score;
use super::contender::{Contender, Trial};
use super::record::{Figures, Verdict};
use crate::stats::median;
use hdrhistogram::Histogram;

const MOST_TRIALS: usize = 200;

pub struct Measurement {
    pub verdict: Verdict,
    pub note: Option<String>,
    pub figures: Option<Figures>,
}

pub struct Meter<'a> {
    /// Seconds since some start.
    pub clock: &'a dyn Fn() -> f64,
    /// Trials go on until this long has passed.
    pub slice: f64,
    pub judge: &'a dyn Fn(&Trial) -> Score,
}

impl Meter<'_> {
    /// Trials take seeds from `seed` up. The first is a warm-up, checked but not timed, unless it fills the slice.
    pub fn measure(&self, contender: &mut dyn Contender, effort: u64, seed: u64) -> Measurement {
        contender.peak_bytes();
        let (started, mut trials, mut codes) = ((self.clock)(), Vec::new(), Vec::new());
        while trials.is_empty() || (trials.len() <= MOST_TRIALS && (self.clock)() - started < self.slice) {
            let mut trial = match contender.run(effort, seed.wrapping_add(trials.len() as u64)) {
                Ok(trial) => trial,
                Err(cause) => return Measurement { verdict: Verdict::Refused, note: Some(cause), figures: None },
            };
            let score = (self.judge)(&trial);
            codes.append(&mut trial.warnings);
            trials.push((Trial { result: Default::default(), ..trial }, score));
        }
        codes.sort();
        codes.dedup();
        let verdict = trials.iter().map(|(_, score)| score.verdict).max().unwrap_or_default();
        let timed = &trials[usize::from(trials.len() > 1)..];
        let figures =
            Figures { load_seconds: contender.load_seconds(), peak_bytes: contender.peak_bytes(), ..figures(timed) };
        Measurement { verdict, note: (!codes.is_empty()).then(|| codes.join(", ")), figures: Some(figures) }
    }
}

fn figures(trials: &[(Trial, Score)]) -> Figures {
    let mut nanoseconds = Histogram::<u64>::new(3).expect("three significant figures are within hdrhistogram's range");
    trials.iter().for_each(|(trial, _)| _ = nanoseconds.record((trial.seconds.min(1e9) * 1e9) as u64));
    let latency = |quantile: f64| nanoseconds.value_at_quantile(quantile) as f64 / 1e9;
    let middle = |figure: fn(&Trial, &Score) -> Option<f64>| {
        median(trials.iter().filter_map(|(trial, score)| figure(trial, score)).collect())
    };
    Figures {
        trials: trials.len(),
        seconds: middle(|trial, _| Some(trial.seconds)).unwrap_or(0.0),
        compile_seconds: middle(|trial, _| trial.compile_seconds),
        latency_p50: latency(0.5),
        latency_p90: latency(0.9),
        latency_p99: latency(0.99),
        samples: trials[0].0.samples,
        samples_per_second: middle(|trial, _| {
            Some(trial.samples? as f64 / (trial.seconds - trial.compile_seconds.unwrap_or(0.0)).max(1e-9))
        }),
        ess_per_second: middle(|trial, _| Some(trial.effective_samples? / trial.seconds)),
        max_error: middle(|_, score| score.max_error),
        hellinger: middle(|_, score| score.hellinger),
        width: middle(|_, score| Some(score.cost?.width as f64)),
        log2_total_table_size: middle(|_, score| Some(score.cost?.log2_total)),
        ..Figures::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::Cell;

    /// Takes the listed times in turn, by the fake clock, and fails when they run out.
    struct Scripted<'a>(&'a Cell<f64>, Vec<f64>);

    impl Contender for Scripted<'_> {
        fn run(&mut self, effort: u64, seed: u64) -> Result<Trial, String> {
            let seconds = *self.1.get(seed as usize).ok_or("broke")?;
            self.0.set(self.0.get() + seconds);
            Ok(Trial { seconds, compile_seconds: Some(0.5), samples: Some(effort), ..Trial::default() })
        }

        fn load_seconds(&self) -> f64 {
            7.0
        }

        fn peak_bytes(&mut self) -> Option<u64> {
            None
        }
    }

    /// A trial of exactly 5 seconds counts as wrong.
    fn measure(times: &[f64]) -> Measurement {
        let now = Cell::new(0.0);
        let judge = |trial: &Trial| Score {
            verdict: if trial.seconds == 5.0 { Verdict::Wrong } else { Verdict::Ok },
            ..Score::default()
        };
        Meter { clock: &|| now.get(), slice: 10.0, judge: &judge }.measure(&mut Scripted(&now, times.to_vec()), 3000, 0)
    }

    #[test]
    fn the_warm_up_is_checked_but_not_timed_and_compiling_is_kept_out_of_the_rate() {
        let Measurement { verdict, figures, .. } = measure(&[5.0, 1.0, 2.0, 3.0, 99.0]);
        let Figures { trials, seconds, samples_per_second, latency_p99, load_seconds, .. } = figures.unwrap();
        assert_eq!(
            (verdict, trials, seconds, samples_per_second, load_seconds),
            (Verdict::Wrong, 3, 2.0, Some(2000.0), 7.0)
        );
        assert!((latency_p99 - 3.0).abs() < 0.01);
    }

    #[test]
    fn a_trial_that_fills_the_slice_stands_alone_and_a_failure_is_kept_in_words() {
        assert_eq!(measure(&[12.0, 1.0]).figures.map(|figures| (figures.trials, figures.seconds)), Some((1, 12.0)));
        let failed = measure(&[1.0]);
        assert_eq!(
            (failed.verdict, failed.note.as_deref(), failed.figures.is_some()),
            (Verdict::Refused, Some("broke"), false)
        );
    }
}

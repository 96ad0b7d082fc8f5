//! Records gathered by workload, contender and rung, with the spread of each figure over the rounds.

use crate::harness::record::{Figures, Record, Run, Verdict};
use crate::stats::median;

/// The median over the rounds, and their least and greatest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    pub low: f64,
    pub middle: f64,
    pub high: f64,
}

impl Interval {
    pub fn of(values: impl Iterator<Item = f64>) -> Option<Self> {
        let values: Vec<f64> = values.collect();
        let (low, high) = (values.iter().copied().reduce(f64::min)?, values.iter().copied().reduce(f64::max)?);
        Some(Self { low, middle: median(values)?, high })
    }

    pub fn over(self, other: Self) -> Self {
        Self { low: self.low / other.high, middle: self.middle / other.middle, high: self.high / other.low }
    }
}

pub type Figure = fn(&Figures) -> Option<f64>;

/// One effort, in every round.
pub struct Rung<'a>(pub Vec<&'a Record>);

/// One method in one setting, on one workload.
pub struct Series<'a> {
    pub label: String,
    /// By rising effort; never empty.
    pub rungs: Vec<Rung<'a>>,
}

pub struct Workload<'a> {
    pub name: String,
    pub series: Vec<Series<'a>>,
}

pub struct Results<'a> {
    pub runs: Vec<&'a Run>,
    pub workloads: Vec<Workload<'a>>,
}

/// Groups items by a key, in order of first appearance.
pub fn grouped<T, K: PartialEq>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<(K, Vec<T>)> {
    let mut groups: Vec<(K, Vec<T>)> = Vec::new();
    for item in items {
        let own = key(&item);
        match groups.iter_mut().find(|group| group.0 == own) {
            Some(group) => group.1.push(item),
            None => groups.push((own, vec![item])),
        }
    }
    groups
}

impl<'a> Results<'a> {
    /// Labels say only what varies: the threads, the SIMD level, or which of several runs.
    pub fn new(runs: &'a [Vec<Record>]) -> Self {
        let all = || runs.iter().enumerate().flat_map(|(run, records)| records.iter().map(move |record| (run, record)));
        let varies = |key: fn(&Record) -> Option<String>| {
            grouped(all().filter_map(|(_, record)| key(record)), String::clone).len() > 1
        };
        let (by_threads, by_level) =
            (varies(|record| Some(record.threads.to_string())), varies(|record| record.simd.clone()));
        let label = |&(run, record): &(usize, &Record)| {
            let name =
                record.peer.as_ref().map_or_else(|| record.method.clone(), |peer| format!("{peer} {}", record.method));
            let threads =
                by_threads.then(|| format!("{} thread{}", record.threads, if record.threads == 1 { "" } else { "s" }));
            let parts = [
                Some(name),
                record.simd.clone().filter(|_| by_level),
                record.device.as_ref().map(|_| "gpu".into()),
                threads,
                (runs.len() > 1).then(|| format!("run {}", run + 1)),
            ];
            parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
        };
        let series = |(label, records): (String, Vec<(usize, &'a Record)>)| {
            let rungs = grouped(records.into_iter().map(|(_, record)| record), |record| record.effort);
            Series { label, rungs: rungs.into_iter().map(|(_, records)| Rung(records)).collect() }
        };
        let workloads = grouped(all(), |(_, record)| record.workload.clone()).into_iter();
        let workloads = workloads.map(|(name, records)| Workload {
            name,
            series: grouped(records, label).into_iter().map(series).collect(),
        });
        Self {
            runs: runs.iter().filter_map(|records| Some(&records.first()?.run)).collect(),
            workloads: workloads.collect(),
        }
    }

    pub fn series(&self) -> impl Iterator<Item = &Series<'a>> + Clone {
        self.workloads.iter().flat_map(|workload| &workload.series)
    }
}

impl Rung<'_> {
    pub fn figure(&self, figure: Figure) -> Option<Interval> {
        Interval::of(self.0.iter().filter_map(|record| figure(record.figures.as_ref()?)))
    }
}

impl<'a> Workload<'a> {
    pub fn is_ordering(&self) -> bool {
        self.series.iter().any(|series| series.longest(|figures| figures.width).is_some())
    }

    pub fn first(&self) -> &'a Record {
        self.series[0].first()
    }
}

impl<'a> Series<'a> {
    pub fn first(&self) -> &'a Record {
        self.rungs[0].0[0]
    }

    pub fn records(&self) -> impl DoubleEndedIterator<Item = &'a Record> + Clone {
        self.rungs.iter().flat_map(|rung| rung.0.iter().copied())
    }

    pub fn is_wrong(&self) -> bool {
        self.records().any(|record| record.verdict == Verdict::Wrong)
    }

    /// The record that speaks for the series: a wrong one, or else the worst at the greatest effort.
    pub fn verdict(&self) -> &'a Record {
        let worst = self.rungs[self.rungs.len() - 1].0.iter().copied().max_by_key(|record| record.verdict);
        self.records().find(|record| record.verdict == Verdict::Wrong).or(worst).unwrap_or(self.first())
    }

    /// At the greatest effort that gave one.
    pub fn longest(&self, figure: Figure) -> Option<Interval> {
        self.rungs.iter().rev().find_map(|rung| rung.figure(figure))
    }

    /// As [`Series::longest`], but a series that was ever wrong has no speed.
    pub fn speed(&self, figure: Figure) -> Option<Interval> {
        self.longest(figure).filter(|_| !self.is_wrong())
    }

    /// The time of the first rung from which every longer one has its median error within the target.
    pub fn time_to_accuracy(&self) -> Option<Interval> {
        let measured = self
            .rungs
            .iter()
            .rev()
            .filter(|_| !self.is_wrong())
            .filter_map(|rung| Some((rung, rung.figure(|figures| figures.max_error)?)));
        measured
            .take_while(|(_, error)| error.middle <= self.first().run.accuracy)
            .last()?
            .0
            .figure(|figures| Some(figures.seconds))
    }

    pub fn is_sampler(&self) -> bool {
        self.longest(|figures| figures.samples_per_second).is_some()
    }
}

//! What the figures come to, in sentences.

use super::series::{Results, Series, Workload, grouped};
use super::tables::{Cell, Table, cell};
use super::units;
use crate::harness::record::Verdict;

pub const METHOD: &str = "Each figure is the median over the rounds, which run the whole suite in turn; a range gives their least and greatest. \
A sampler runs at sample counts that grow fourfold, after a warm-up. Time to accuracy is that of the first count from which the largest error in any \
marginal stays within the target, so it may overstate by up to four times. It includes compiling, but not loading; samples a second exclude both. \
Every timed answer is checked against the exact method that its row names, and a method that is ever wrong gets no speed. \
A lead over a peer is the geometric mean over the workloads where both reached the target. \
Peak memory is that of the whole process.";

fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}

/// Less is better: the time to accuracy, or the log of an order's total size.
fn merit(workload: &Workload<'_>, series: &Series<'_>) -> Option<f64> {
    Some(
        if workload.is_ordering() {
            series.speed(|figures| figures.log2_total_table_size)?
        } else {
            series.time_to_accuracy()?
        }
        .middle,
    )
}

fn best<'a, 'b>(workload: &'a Workload<'b>, admits: impl Fn(&Series<'_>) -> bool) -> Option<&'a Series<'b>> {
    let ranked = workload
        .series
        .iter()
        .filter(|series| admits(series))
        .filter_map(|series| Some((merit(workload, series)?, series)));
    ranked.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, series)| series)
}

impl Results<'_> {
    pub fn findings(&self) -> Vec<String> {
        let mut findings = Vec::new();
        let wrong = self.workloads.iter().flat_map(|workload| {
            workload.series.iter().filter(|series| series.is_wrong()).map(move |series| (workload, series))
        });
        for (label, cases) in grouped(wrong, |(_, series)| series.label.clone()) {
            let names: Vec<&str> = cases.iter().map(|(workload, _)| &*workload.name).collect();
            findings.push(format!("Wrong without a warning, and so not ranked: {label}, on {}.", names.join("; ")));
        }
        let count = |verdict: Verdict| self.series().filter(|series| series.verdict().verdict == verdict).count();
        let unchecked = self
            .workloads
            .iter()
            .filter(|workload| !workload.is_ordering() && workload.first().reference.is_none())
            .count();
        findings.push(format!(
            "Of {} results, {} were right, {} wrong, {} carried a warning and {} gave no answer.",
            self.series().count(),
            count(Verdict::Ok),
            count(Verdict::Wrong),
            count(Verdict::Warned),
            count(Verdict::Refused)
        ));
        findings.extend((unchecked > 0).then(|| {
            format!(
                "No exact reference was within reach for {unchecked} of the workloads, so they have no error figures."
            )
        }));
        let mut winners = grouped(self.workloads.iter().filter_map(|workload| best(workload, |_| true)), |series| {
            series.label.clone()
        });
        winners.sort_by_key(|(_, wins)| std::cmp::Reverse(wins.len()));
        let wins: Vec<String> = winners.iter().map(|(label, wins)| format!("{label}, {}", wins.len())).collect();
        findings.extend((!wins.is_empty()).then(|| format!("Workloads won: {}.", wins.join("; "))));
        let peers = self.workloads.iter().flat_map(|workload| {
            workload.series.iter().filter(|series| series.first().peer.is_some()).map(move |series| (workload, series))
        });
        for (label, pairs) in grouped(peers, |(_, series)| series.label.clone()) {
            let lead = |&(workload, theirs): &(&Workload<'_>, &Series<'_>)| {
                let (ours, theirs) = (merit(workload, workload.rival_of(theirs)?)?, merit(workload, theirs)?);
                Some(if workload.is_ordering() { (theirs - ours).clamp(-1000.0, 1000.0).exp2() } else { theirs / ours })
            };
            let (leads, what): (Vec<f64>, _) = (
                pairs.iter().filter_map(lead).collect(),
                if pairs[0].0.is_ordering() { "total table size" } else { "time to accuracy" },
            );
            let (losses, tried) = (leads.iter().filter(|&&lead| lead < 1.0 - 1e-9).count(), pairs.len());
            findings.push(match leads.len() {
                0 => format!("Against {label}: no comparison, since the two never both reached a right answer."),
                both => format!(
                    "Against {label}: a lead of {} in {what} over {both} of {tried} workloads; behind on {losses}.",
                    units::ratio(geometric_mean(&leads))
                ),
            });
        }
        findings
    }

    /// For each workload, which of our methods to use.
    pub fn choices(&self) -> Table {
        let row = |workload: &Workload<'_>| {
            let pick = |samples: bool| match best(workload, |series| {
                series.first().peer.is_none() && series.is_sampler() == samples
            }) {
                Some(series) if workload.is_ordering() => [
                    series.label.clone().into(),
                    cell(series.speed(|figures| figures.log2_total_table_size), units::entries),
                ],
                Some(series) => [series.label.clone().into(), cell(series.time_to_accuracy(), units::duration)],
                None => ["-".into(), "-".into()],
            };
            [Cell::from(workload.name.clone())].into_iter().chain(pick(false)).chain(pick(true)).collect::<Vec<_>>()
        };
        let mut rows: Vec<_> = self.workloads.iter().map(row).collect();
        if self.workloads.iter().all(Workload::is_ordering) {
            rows.iter_mut().for_each(|row| row.truncate(3));
            return Table { header: vec!["workload", "best order", "total size"], rows };
        }
        Table { header: vec!["workload", "without sampling", "time", "by sampling", "time"], rows }
    }

    pub fn title(&self) -> String {
        format!(
            "sumout: {}",
            grouped(&self.runs, |run| &*run.suite).iter().map(|group| group.0).collect::<Vec<_>>().join(", ")
        )
    }

    pub fn machines(&self) -> Vec<String> {
        let line = |(number, run): (usize, &&crate::harness::record::Run)| {
            let own = || self.series().map(Series::first).filter(|record| record.run == **run);
            let list = |values: Vec<String>| {
                grouped(values, String::clone).into_iter().map(|group| group.0).collect::<Vec<_>>().join(", ")
            };
            let (threads, levels) = (
                list(own().map(|record| record.threads.to_string()).collect()),
                list(own().filter_map(|record| record.simd.clone()).collect()),
            );
            let gpu = own()
                .find_map(|record| record.device.as_ref())
                .map_or_else(String::new, |name| format!("; GPU {name}"));
            format!(
                "Run {}: sumout {} on {}, {} cores; threads {threads}; SIMD {levels}{gpu}; seed {}; accuracy {}; started {}.",
                number + 1,
                run.sumout,
                run.machine,
                run.cores,
                run.seed,
                run.accuracy,
                run.started
            )
        };
        self.runs.iter().enumerate().map(line).collect()
    }
}

impl Workload<'_> {
    /// Why each method that gave no answer did not.
    pub fn refusals(&self) -> impl Iterator<Item = String> {
        self.series.iter().filter_map(|series| {
            Some(format!(
                "{}: {}",
                series.label,
                series.records().find(|record| record.verdict == Verdict::Refused)?.note.as_ref()?
            ))
        })
    }
}

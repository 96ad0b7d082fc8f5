//! `sumout bench`

use super::{Terminal, output};
use crate::error::Result;
use crate::harness::Harness;
use crate::harness::record::{self, Log, Verdict};
use crate::harness::suite::{Suite, Task};
use crate::report;
use crate::simd::SimdLevel;
use clap::Args;
use std::path::PathBuf;
use std::process::ExitCode;

const WRONG_ANSWER: u8 = 3;

#[derive(Args)]
#[command(after_help = "Examples:\n  sumout bench\n  sumout bench asia --out asia-results")]
pub struct Arguments {
    /// A suite file (.toml), a built-in suite (default, hard-evidence, ordering), or a model
    #[arg(value_name = "SUITE | MODEL", default_value = "default")]
    target: PathBuf,
    /// The folder for the records and the report [default: a new one under ./results]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Seed for drawn evidence and for the samplers
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// scalar, avx2 or avx512 [default: the best that this processor has]
    #[arg(long, value_name = "LEVEL")]
    simd: Option<SimdLevel>,
}

pub fn run(arguments: &Arguments, terminal: &Terminal) -> Result<ExitCode> {
    let level = arguments.simd.map_or(Ok(SimdLevel::best()), SimdLevel::require)?;
    let suite = Suite::open(&arguments.target, arguments.seed)?;
    let folder = arguments.out.clone().unwrap_or_else(new_folder);
    let (mut log, control) = (Log::create(&folder)?, terminal.control());
    Harness::new(&suite, arguments.seed, level, &control).run(|record| log.append(&record))?;
    terminal.clear();
    let (records, page) = (record::read(&folder)?, folder.join("report.html"));
    if control.is_cancelled() {
        terminal.say("warning", format!("interrupted after {} measurements, which were kept", records.len()));
    }
    if records.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    output::write(Some(&page), |out| out.write_all(report::page(&records).as_bytes()))?;
    output::write(None, |out| {
        let (header, rows) = report::summary(&records.iter().collect::<Vec<_>>());
        output::table(out, header, rows)?;
        if suite.task == Task::Marginals {
            writeln!(out, "\nAccuracy means every marginal within {}.", suite.accuracy)?;
        }
        writeln!(out, "\nReport: {}", page.display())
    })?;
    let wrong = records.iter().filter(|record| record.verdict == Verdict::Wrong);
    let wrong = wrong.inspect(|record| {
        terminal.say("error", format!("{} gave a wrong answer on {}", record.method, record.workload))
    });
    Ok(if wrong.count() > 0 { ExitCode::from(WRONG_ANSWER) } else { ExitCode::SUCCESS })
}

fn new_folder() -> PathBuf {
    let stamp = jiff::Timestamp::now().strftime("%Y-%m-%dT%H%M%SZ").to_string();
    let named = |attempt: u32| {
        PathBuf::from("results").join(if attempt == 1 { stamp.clone() } else { format!("{stamp}-{attempt}") })
    };
    (1..).map(named).find(|folder| !folder.exists()).unwrap_or_default()
}

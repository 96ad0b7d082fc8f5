//! `sumout sample`

use super::flags::MethodFlags;
use super::output::{self, csv_field};
use super::{Terminal, args};
use clap::Args;
use rayon::prelude::*;
use std::cell::Cell;
use std::io::Write;
use std::path::PathBuf;
use sumout_base::control::Control;
use sumout_base::error::{Error, ErrorKind, Result};
use sumout_base::graph::Lists;
use sumout_engine::keys::Group;
use sumout_engine::options::Options;
use sumout_engine::{Blocks, Engine, Method, Query};
use sumout_model::{AnyModel, Model};
use sumout_sample::gaussian::Sampler;

#[derive(Args)]
#[command(after_help = "Examples:
  sumout sample asia --samples 1000 -o asia.csv
  sumout sample asia --samples 10 -e xray=yes
  sumout sample asia --samples 1000 --method blocked-gibbs --chains 4 -o chains.csv")]
pub struct Arguments {
    /// A model file, or a built-in name
    model: PathBuf,
    /// Rows to write; with --method, they are shared equally among the chains, and rounded up
    #[arg(long, value_name = "N", value_parser = args::positive::<u64>)]
    samples: u64,
    #[command(flatten)]
    evidence: args::Evidence,
    #[command(flatten)]
    interventions: args::Interventions,
    #[command(flatten)]
    exactly: MethodFlags<{ Group::EXACT | Group::SEED }>,
    /// Write the Markov chains of this method, in place of independent rows: gibbs, blocked-gibbs, tempering or cluster
    #[arg(long, value_name = "NAME")]
    method: Option<String>,
    /// How many chains [default: 4]
    #[arg(long, value_name = "N", requires = "method", value_parser = args::positive::<usize>)]
    chains: Option<usize>,
    /// The only format of a data set
    #[arg(long, value_parser = ["csv"], hide = true)]
    format: Option<String>,
    /// Write to this file, whole or not at all, in place of standard output
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    path: Option<PathBuf>,
}

pub fn run(arguments: &Arguments, terminal: &Terminal) -> Result<()> {
    super::destination::warn_of_extension(arguments.path.as_deref(), "CSV", &["csv"]);
    match arguments.interventions.apply_to_any(args::load(&arguments.model)?)? {
        AnyModel::Discrete(model) => {
            let query = arguments.evidence.query(&model, &[])?;
            let control = terminal.control();
            let method = arguments.exactly.method().control(control.clone());
            if let Some(name) = &arguments.method {
                let mut chained = name.parse::<Method>()?.control(control);
                chained.options = Options { chains: arguments.chains, ..method.options };
                return write_chains(arguments, &Engine::new(&model, chained)?, &query, &model, terminal);
            }
            let blocks = Engine::new(&model, method)?
                .sample_blocks(&query, arguments.samples.try_into().unwrap_or(usize::MAX))?;
            if let Blocks::Resampled(samples) = &blocks {
                samples.warnings().iter().for_each(|warning| terminal.say("warning", warning));
            }
            let names = model.names();
            let cell = |var: usize, name: &str| format!("{}{}", csv_field(name), end(&model, var)).into_bytes();
            let cells: Lists<u8> =
                (0..model.len()).flat_map(|var| names.states(var).iter().map(move |state| cell(var, state))).collect();
            write(arguments, &model, blocks.block_len(), &control, terminal, |block, rows| {
                blocks.text(block, rows, &model, &cells)
            })
        }
        AnyModel::Gaussian(_) if arguments.method.is_some() => Err(Error::unsupported(
            "the rows of a Gaussian network are exact, and no chains are run; leave out --method",
        )),
        AnyModel::Gaussian(network) => {
            let query = arguments.evidence.gaussian_query(&network, &[])?;
            let network = Engine::gaussian(&network, Method::auto())?.posterior_network(&query)?;
            let model = &network.skeleton;
            let evidence = vec![None; network.len()];
            let all = Vec::from_iter(0..network.len() as u32);
            let sampler = Sampler::new(&network, &evidence, &all, arguments.exactly.method().options.seed);
            write(arguments, model, sampler.lanes, &terminal.control(), terminal, |block, rows| {
                let values = sampler.values(block).into_iter().take(rows * all.len()).enumerate();
                values
                    .map(|(at, value)| format!("{value:?}{}", end(model, at % all.len())))
                    .collect::<String>()
                    .into_bytes()
            })
        }
    }
}

fn write_chains(
    arguments: &Arguments,
    engine: &Engine,
    query: &Query,
    model: &Model,
    terminal: &Terminal,
) -> Result<()> {
    const INDEX: [&str; 2] = ["chain", "draw"];
    if let Some(name) = model.variables().find(|name| INDEX.contains(name)) {
        return Err(Error::invalid(format!(
            "the variable `{name}` has the name of a column that numbers the draws; rename it"
        )));
    }
    let found = engine.chains(query, arguments.samples.try_into().unwrap_or(usize::MAX))?;
    terminal.clear();
    found.warnings.iter().for_each(|warning| terminal.say("warning", warning));
    let fill = |out: &mut dyn Write| {
        output::csv(out, &Vec::from_iter(INDEX.into_iter().chain(model.variables())), [])?;
        for (chain, states) in found.states.iter().enumerate() {
            for (draw, states) in states.chunks(model.len().max(1)).enumerate() {
                let cells = states
                    .iter()
                    .enumerate()
                    .map(|(var, &state)| csv_field(&model.names().states(var)[usize::from(state)]));
                writeln!(out, "{chain},{draw},{}", Vec::from_iter(cells).join(","))?;
            }
        }
        Ok(())
    };
    output::write_or_set_aside(arguments.path.as_deref(), Box::new(fill), &|| true).map(drop)
}

fn end(model: &Model, var: usize) -> char {
    if var + 1 == model.len() { '\n' } else { ',' }
}

/// `text` gives the first rows of a block.
fn write(
    arguments: &Arguments,
    model: &Model,
    block_len: usize,
    control: &Control,
    terminal: &Terminal,
    text: impl Fn(u64, usize) -> Vec<u8> + Sync,
) -> Result<()> {
    let asked = arguments.samples;
    let block_len = block_len as u64;
    let block_text = |block: u64| text(block, block_len.min(asked - block * block_len) as usize);
    let blocks = asked.div_ceil(block_len);
    let batch = 2 * rayon::current_num_threads() as u64;
    let mut done = 0;
    if arguments.path.is_none() && std::io::IsTerminal::is_terminal(&std::io::stdout()) {
        terminal.clear();
    }
    let is_cut_short = Cell::new(false);
    let fill = |out: &mut dyn Write| {
        output::csv(out, &Vec::from_iter(model.variables()), [])?;
        while done < blocks && !control.is_cancelled() {
            let texts: Vec<_> = (done..blocks.min(done + batch)).into_par_iter().map(block_text).collect();
            texts.iter().try_for_each(|text| out.write_all(text))?;
            done += texts.len() as u64;
            control.report(|| format!("sampling: {} of {asked} rows", asked.min(done * block_len)));
        }
        is_cut_short.set(done < blocks);
        Ok(())
    };
    let place = output::write_or_set_aside(arguments.path.as_deref(), Box::new(fill), &|| !is_cut_short.get())?;
    terminal.clear();
    if is_cut_short.get() {
        let message = format!("interrupted after {} rows, which were kept in {place}", done * block_len);
        return Err(Error::new(ErrorKind::Cancelled, message));
    }
    Ok(())
}

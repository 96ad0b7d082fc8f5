//! `sumout info`

use super::args::{Evidence, Format, Output};
use super::{Terminal, output};
use crate::error::{Error, Result, bytes_from_log2, count_from_log2};
use crate::exact::enumerate::log2_assignments;
use crate::order::{self, Problem};
use clap::Args;
use serde_json::{Value, json};
use std::path::PathBuf;
use std::time::Duration;

#[derive(Args)]
#[command(after_help = "Example:\n  sumout info asia --variables")]
pub struct Arguments {
    /// A model file, or a built-in name
    model: PathBuf,
    /// Also list each variable's states and parents
    #[arg(long)]
    variables: bool,
    #[command(flatten)]
    evidence: Evidence,
    #[command(flatten)]
    output: Output,
}

pub fn run(arguments: &Arguments, terminal: &Terminal) -> Result<()> {
    let model = crate::load(&arguments.model)?;
    let (evidence, mut free) = arguments.evidence.query(&model, &[])?.resolve(&model)?;
    free.retain(|&var| model.cards()[var as usize] > 1);
    let control = terminal.control().within(Some(Duration::from_secs(3)));
    let (_, cost) = order::for_inference(
        &Problem::over(&free, model.cards(), model.scopes()),
        None,
        1.0,
        order::AMPLE_STEPS,
        &control,
    );
    terminal.clear();
    let (names, entries, is_network) = (model.names(), model.stored().items(), model.is_network());
    let plain = |value: Value| (value.as_str().map_or_else(|| value.to_string(), String::from), value);
    let mut facts = vec![
        ("name", "name", plain(json!(model.name()))),
        (
            "kind",
            "kind",
            (
                if is_network { "Bayesian network" } else { "Markov field" }.into(),
                json!(if is_network { "network" } else { "field" }),
            ),
        ),
        ("variables", "variables", plain(json!(model.len()))),
        ("max_states", "most states", plain(json!(model.cards().iter().max()))),
        ("tables", "tables", plain(json!(model.scopes().len()))),
        ("table_entries", "table entries", plain(json!(entries.len()))),
        ("zero_entries", "zero entries", plain(json!(entries.iter().filter(|&&entry| entry == 0.0).count()))),
    ];
    if is_network {
        facts.insert(3, ("arcs", "arcs", plain(json!(model.scopes().items().len() - model.len()))));
    }
    let (log2_assignments, log2_bytes) = (log2_assignments(&model, &evidence), cost.log2_bytes());
    facts.extend([
        ("log2_assignments", "assignments to enumerate", (count_from_log2(log2_assignments), json!(log2_assignments))),
        ("width", "exact: width", plain(json!(cost.width))),
        (
            "log2_total_table_size",
            "exact: total table size",
            (count_from_log2(cost.log2_total), json!(cost.log2_total)),
        ),
        ("log2_bytes", "exact: memory", (bytes_from_log2(log2_bytes), json!(log2_bytes))),
    ]);
    let parents = |var: usize| {
        if is_network {
            model.parents(var).iter().map(|&parent| names.name(parent as usize)).collect()
        } else {
            Vec::new()
        }
    };
    let listed = 0..if arguments.variables { model.len() } else { 0 };
    let format = arguments.output.format().unwrap_or(Format::Table);
    if format == Format::Uai {
        return Err(Error::unsupported("there is no UAI format for this; use --format table, json or csv"));
    }
    output::write(arguments.output.path.as_deref(), |out| match format {
        Format::Json => {
            let list = listed
                .map(|var| json!({"name": names.name(var), "states": names.states(var), "parents": parents(var)}));
            let list = arguments.variables.then(|| ("variable_list", list.collect()));
            output::json(
                out,
                &super::answer::Object(facts.into_iter().map(|(key, _, (_, value))| (key, value)).chain(list)),
            )
        }
        Format::Csv => {
            let row = facts
                .iter()
                .map(|(_, _, (_, value))| value.as_str().map_or_else(|| value.to_string(), output::csv_cell))
                .collect();
            output::csv(out, &facts.iter().map(|fact| fact.0).collect::<Vec<_>>(), [row])
        }
        _ => {
            output::table(out, &[], facts.into_iter().map(|(_, label, (text, _))| vec![label.into(), text]))?;
            if arguments.variables {
                writeln!(out)?;
                let row = |var| vec![names.name(var).into(), names.states(var).join(", "), parents(var).join(", ")];
                output::table(out, &["variable", "states", "parents"], listed.map(row))?;
            }
            Ok(())
        }
    })
}

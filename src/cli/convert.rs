//! `sumout convert`

use super::{Terminal, output};
use crate::error::Result;
use crate::format::save::Saving;
use crate::model::Model;
use clap::Args;
use std::path::{Path, PathBuf};

#[derive(Args)]
#[command(after_help = "Example:\n  sumout convert asia asia.uai")]
pub struct Arguments {
    /// A model file, or a built-in name
    input: PathBuf,
    /// The file to write; its extension picks the format: .bif, .xml, .net, .xdsl, .uai, .json or .dot
    output: PathBuf,
}

pub fn run(arguments: &Arguments, terminal: &Terminal) -> Result<()> {
    output::check(Some(&arguments.output))?;
    save(&crate::load(&arguments.input)?, Some(&arguments.output), terminal)
}

/// Without a path, writes BIF or, for a field, UAI to standard output.
pub fn save(model: &Model, path: Option<&Path>, terminal: &Terminal) -> Result<()> {
    let saving = Saving::new(model, path.unwrap_or(Path::new(if model.is_network() { "-.bif" } else { "-.uai" })))?;
    output::write(path, |out| {
        saving.write(out).map(|losses| losses.iter().for_each(|loss| terminal.say("warning", loss)))
    })
}

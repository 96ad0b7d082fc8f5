//! Reading and writing files: one module a format.

mod bif;
#[cfg(feature = "cli")]
pub(crate) mod cases;
pub(crate) mod cells;
pub(crate) mod evidence;
pub(crate) mod order;
pub(crate) mod pace;
mod rows;
mod scanner;
pub(crate) mod source;
mod uai;

use crate::error::{Error, Result};
use crate::graph::Graph;
use crate::model::Model;
use std::io::Write;
use std::path::Path;

/// Writes a model, and returns a note on each thing that the format could not hold.
type Writer = fn(&Model, &mut dyn Write) -> std::io::Result<Vec<String>>;

struct Format {
    extensions: &'static [&'static str],
    /// Whether a text opens as this format does. This outranks the extension, which people and tools mix up.
    recognises: fn(&str) -> bool,
    /// Takes the text, and a name for a model that has none of its own.
    read: fn(&str, &str) -> Result<Model>,
    write: Option<Writer>,
    holds_fields: bool,
}

const FORMATS: &[Format] = &[bif::FORMAT, uai::FORMAT];

const BUILT_IN: [(&str, &str); 3] = [
    ("asia", include_str!("../../workloads/models/asia.bif")),
    ("burglary", include_str!("../../workloads/models/burglary.bif")),
    ("sprinkler", include_str!("../../workloads/models/sprinkler.bif")),
];

/// Reads a model from a file, which may be gzipped, or by the name of a built-in one: `asia`, `burglary`, `sprinkler`.
///
/// ```
/// assert_eq!(sumout::load("asia")?.states("smoke")?, ["yes", "no"]);
/// # Ok::<(), sumout::Error>(())
/// ```
pub fn load(path: impl AsRef<Path>) -> Result<Model> {
    let path = path.as_ref();
    match built_in(path).filter(|_| !path.is_file()) {
        Some((name, text)) => parse(text, name, "bif"),
        None => {
            let (name, extension) = source::name_and_extension(path);
            source::read_text(path)
                .and_then(|text| parse(&text, &name, &extension))
                .map_err(|error| error.in_file(path))
        }
    }
}

/// The PACE graph in a file, or else its model.
pub(crate) fn load_graph(path: &Path) -> Result<Result<Graph, Model>> {
    if built_in(path).is_some() {
        return load(path).map(Err);
    }
    let ((name, extension), text) = (source::name_and_extension(path), source::read_text(path)?);
    let is_graph = extension == "gr" || pace::is_graph(&text);
    if is_graph { pace::read_graph(&text).map(Ok) } else { parse(&text, &name, &extension).map(Err) }
        .map_err(|error| error.in_file(path))
}

pub(crate) fn built_in(path: &Path) -> Option<(&'static str, &'static str)> {
    BUILT_IN.into_iter().find(|(name, _)| path.as_os_str().eq_ignore_ascii_case(name))
}

pub(crate) fn parse(text: &str, name: &str, extension: &str) -> Result<Model> {
    if text.trim().is_empty() {
        return Err(Error::invalid("the file is empty; check that it was saved").at(text, 0));
    }
    let by_extension = || FORMATS.iter().find(|format| format.extensions.contains(&extension));
    match FORMATS.iter().find(|format| (format.recognises)(text)).or_else(by_extension) {
        Some(format) => (format.read)(text, name),
        None if pace::is_graph(text) => {
            Err(Error::unsupported("a PACE graph has no tables; only `sumout order` reads one"))
        }
        None => {
            Err(Error::invalid(format!("this is not a model in a known format: {}", extensions(|_| true))).at(text, 0))
        }
    }
}

/// The writer that the extension of `path` names.
pub(crate) fn writer(model: &Model, path: &Path) -> Result<Writer> {
    let (_, extension) = source::name_and_extension(path);
    let suits = |format: &Format| format.write.is_some() && (model.is_network() || format.holds_fields);
    let chosen = FORMATS.iter().find(|format| format.extensions.contains(&&*extension) && suits(format));
    chosen.and_then(|format| format.write).ok_or_else(|| {
        let kind = if model.is_network() { "network" } else { "Markov field" };
        Error::unsupported(format!(
            "cannot write a {kind} as {}; end the name in one of {}",
            path.display(),
            extensions(suits)
        ))
    })
}

fn extensions(wanted: impl Fn(&Format) -> bool) -> String {
    let all = FORMATS.iter().filter(|format| wanted(format)).flat_map(|format| format.extensions);
    all.map(|extension| format!(".{extension}")).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests;

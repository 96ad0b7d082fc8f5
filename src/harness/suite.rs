//! Suite files: which models, evidence and methods to measure. `docs/benchmarks.md` describes the keys.

use super::evidence::Kind;
use crate::engine::{Method, Query};
use crate::error::{Error, Result};
use crate::format::source;
use crate::generate::Generator;
use crate::model::Model;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use toml::Spanned;

const VERSION: u32 = 1;

const BUILT_IN: [(&str, &str); 3] = [
    ("default", include_str!("../../workloads/default.toml")),
    ("hard-evidence", include_str!("../../workloads/hard-evidence.toml")),
    ("ordering", include_str!("../../workloads/ordering.toml")),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WireSuite {
    version: Spanned<u32>,
    name: String,
    methods: Option<Vec<Spanned<String>>>,
    task: Option<Task>,
    seconds: Option<Spanned<f64>>,
    accuracy: Option<Spanned<f64>>,
    workload: Vec<Spanned<WireWorkload>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WireWorkload {
    name: Option<String>,
    model: Option<PathBuf>,
    generate: Option<WireGenerator>,
    evidence: Option<WireEvidence>,
    methods: Option<Vec<Spanned<String>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WireGenerator {
    family: String,
    variables: usize,
    states: Option<usize>,
    parents: Option<usize>,
    window: Option<usize>,
    zeros: Option<f64>,
    seed: Option<u64>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "evidence must be \"none\", \"light\", \"heavy\", \"rare\" or a table such as { smoke = \"yes\" }"
)]
enum WireEvidence {
    Drawn(Kind),
    Given(BTreeMap<String, toml::Value>),
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Task {
    #[default]
    Marginals,
    Order,
}

pub struct Suite {
    pub name: String,
    pub task: Task,
    /// The longest single run of a sampler or search; other budgets follow from it.
    pub seconds: f64,
    /// The largest error that counts as accurate.
    pub accuracy: f64,
    pub workloads: Vec<Workload>,
}

pub struct Workload {
    pub name: String,
    pub model: Model,
    pub query: Query,
    /// `None` for every method that applies.
    pub methods: Option<Vec<Method>>,
}

impl Suite {
    /// A suite file, a built-in suite, or else a model to make one for. Drawn evidence follows from `seed`.
    pub fn open(target: &Path, seed: u64) -> Result<Self> {
        let (name, extension) = source::name_and_extension(target);
        if extension == "toml" {
            let folder = target.parent().unwrap_or(Path::new(""));
            return Self::parse(&source::read_text(target)?, folder, seed).map_err(|error| error.in_file(target));
        }
        match BUILT_IN.iter().find(|(name, _)| target.as_os_str().eq_ignore_ascii_case(name) && !target.is_file()) {
            Some((_, text)) => Self::parse(text, Path::new(""), seed),
            None if extension.is_empty() && !target.exists() && crate::format::built_in(target).is_none() => {
                Err(Error::unknown(
                    format!("no file, suite or model is named `{name}`"),
                    &name,
                    BUILT_IN.map(|suite| suite.0),
                ))
            }
            None => Self::for_model(&crate::load(target)?, seed),
        }
    }

    fn for_model(model: &Model, seed: u64) -> Result<Self> {
        let kinds: &[Kind] = if model.is_network() { &[Kind::None, Kind::Light, Kind::Rare] } else { &[Kind::None] };
        let workload = |kind: &Kind| {
            Ok(Workload {
                name: format!("{} {kind}", model.name()),
                model: model.clone(),
                query: kind.draw(model, seed)?,
                methods: None,
            })
        };
        Ok(Self {
            name: model.name().into(),
            task: Task::Marginals,
            seconds: 0.2,
            accuracy: 0.01,
            workloads: kinds.iter().map(workload).collect::<Result<_>>()?,
        })
    }

    /// Loads every model too, so that a fault is found before anything runs.
    fn parse(text: &str, folder: &Path, seed: u64) -> Result<Self> {
        let wire: WireSuite = toml::from_str(text)
            .map_err(|cause| Error::invalid(cause.message()).at(text, cause.span().map_or(0, |span| span.start)))?;
        if *wire.version.get_ref() != VERSION {
            return Err(Error::invalid(format!(
                "this sumout reads suites of version {VERSION}; a later one needs a later sumout"
            ))
            .at(text, wire.version.span().start));
        }
        let positive = |number: &Option<Spanned<f64>>, default: f64| match number {
            Some(number) if !(1e-9..=1e6).contains(number.get_ref()) => {
                Err(Error::invalid("expected a number above zero, up to a million").at(text, number.span().start))
            }
            _ => Ok(number.as_ref().map_or(default, |number| *number.get_ref())),
        };
        let mut suite = Self {
            name: wire.name.clone(),
            task: wire.task.unwrap_or_default(),
            seconds: positive(&wire.seconds, 0.1)?,
            accuracy: positive(&wire.accuracy, 0.01)?,
            workloads: Vec::new(),
        };
        for entry in &wire.workload {
            let located = |error: Error| error.at(text, entry.span().start);
            let names = entry.get_ref().methods.as_ref().or(wire.methods.as_ref());
            let method = |name: &Spanned<String>| {
                name.get_ref().parse().map_err(|error: Error| error.at(text, name.span().start))
            };
            let methods = names.map(|names| names.iter().map(method).collect()).transpose()?;
            let workload = entry.get_ref().build(folder, seed, methods).map_err(located)?;
            if suite.workloads.iter().any(|other| other.name == workload.name) {
                return Err(located(Error::invalid(format!(
                    "two workloads are named `{}`; give one another `name`",
                    workload.name
                ))));
            }
            suite.workloads.push(workload);
        }
        Ok(suite)
    }
}

impl WireWorkload {
    fn build(&self, folder: &Path, seed: u64, methods: Option<Vec<Method>>) -> Result<Workload> {
        let model = match (&self.model, &self.generate) {
            (Some(name), None) if crate::format::built_in(name).is_some() => crate::load(name)?,
            (Some(path), None) => crate::load(folder.join(path))?,
            (None, Some(generator)) => generator.build()?,
            _ => return Err(Error::invalid("a workload needs one of `model` and `generate`")),
        };
        let (query, suffix) = match &self.evidence {
            None => (Query::new(), String::new()),
            Some(WireEvidence::Drawn(kind)) => (kind.draw(&model, seed)?, format!(" {kind}")),
            Some(WireEvidence::Given(states)) => {
                let spelled = |state: &toml::Value| state.as_str().map_or_else(|| state.to_string(), String::from);
                (
                    states.iter().fold(Query::new(), |query, (variable, state)| query.given(variable, spelled(state))),
                    String::new(),
                )
            }
        };
        query.resolve(&model)?;
        Ok(Workload {
            name: self.name.clone().unwrap_or_else(|| format!("{}{suffix}", model.name())),
            model,
            query,
            methods,
        })
    }
}

impl WireGenerator {
    fn build(&self) -> Result<Model> {
        let sizes = [
            (self.states, Generator::states as fn(_, _) -> _),
            (self.parents, Generator::parents),
            (self.window, Generator::window),
        ];
        let generator =
            Generator::new(&self.family, self.variables)?.zeros(self.zeros.unwrap_or(0.0)).seed(self.seed.unwrap_or(0));
        sizes.into_iter().fold(generator, |generator, (size, set)| size.into_iter().fold(generator, set)).build()
    }
}

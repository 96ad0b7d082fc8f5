//! One sampling run split over processes or machines, and put together again to the same bits.

use super::answer::Outcome;
use super::{Algorithm, Answer, Device, Engine, Method, Query};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::exact::Question;
use crate::model::{Evidence, ModelBuilder};
use crate::sample::{Share, Tallies};
use bumpalo::Bump;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::hash::BuildHasher;

const FORMAT: &str = "sumout-shard";
const VERSION: u64 = 1;
const MOST_SHARDS: usize = 1_000_000;

/// One part of a sampling run, from [`Engine::shard`].
///
/// ```
/// use sumout::{Engine, Method, Query, Shard};
///
/// let engine = Engine::new(&sumout::load("asia")?, "lw".parse::<Method>()?.samples(100_000))?;
/// let query = Query::new().given("xray", "yes");
/// let sent = [1, 2, 3].map(|number| engine.shard(&query, number, 3).unwrap().to_json());
/// let merged = Shard::merge(sent.iter().map(|text| Shard::from_json(text).unwrap()))?;
/// assert_eq!(merged.marginal("lung")?, engine.marginals(&query)?.marginal("lung")?);
/// # Ok::<(), sumout::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shard {
    number: usize,
    run: Run,
    tallies: Tallies,
}

/// What all shards of a run share, with enough of the model to name the answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Run {
    shards: usize,
    model: String,
    is_network: bool,
    variables: Vec<(String, Vec<String>)>,
    observed: Vec<(usize, usize)>,
    likelihoods: Vec<(u32, Vec<f64>)>,
    targets: Vec<u32>,
    is_joint: bool,
    method: String,
    seed: u64,
    samples: Option<u64>,
    chains: Option<usize>,
    max_table: usize,
    order: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize)]
struct Envelope<'a> {
    format: &'a str,
    version: u64,
    /// Another version may draw other samples from the same seed.
    sumout: &'a str,
    checksum: &'a str,
    #[serde(borrow)]
    shard: &'a RawValue,
}

fn checksum(text: &str) -> String {
    format!("{:016x}", rustc_hash::FxBuildHasher.hash_one(text))
}

impl Engine {
    /// Does part `number`, from 1, of `count` of [`Engine::marginals`]. The method must be a named sampler on the CPU,
    /// with no time limit or tolerance. Weighted samples are shared out by block, and chains in groups of up to 256.
    pub fn shard(&self, query: &Query, number: usize, count: usize) -> Result<Shard> {
        self.shard_of(query, number, count, false)
    }

    pub(crate) fn shard_of(&self, query: &Query, number: usize, count: usize, is_joint: bool) -> Result<Shard> {
        let Method { algorithm, seed, samples, chains, max_table, time, tolerance, device, .. } = self.method;
        if !(1..=count).contains(&number) || count > MOST_SHARDS {
            return Err(Error::invalid(format!(
                "there is no shard {number} of {count}; they count from 1, up to the limit of {MOST_SHARDS}"
            )));
        } else if !algorithm.is_sampler() || time.is_some() || tolerance.is_some() || device != Device::Cpu {
            return Err(Error::unsupported(
                "shards need a run that is the same everywhere; name a sampler with --method, on the CPU, and give --samples in place of --time or --tolerance",
            ));
        }
        let ((evidence, targets), names) = (query.resolve(&self.model)?, self.model.names());
        let work = |control: &Control| {
            let (arena, inner, free) =
                (Bump::new(), self.inner.evidence(&evidence), self.free_among(&targets, &evidence));
            let question = if is_joint { Question::Joint(&free) } else { Question::Marginals(&free) };
            let graph = self.graph(&inner, &free, &arena);
            if graph.ln_scale == f64::NEG_INFINITY {
                return Err(self.impossible(&evidence));
            }
            let job = self.job(&graph, &inner, question, control, Share { index: number - 1, count });
            let (_, tallies) = self.tally(&job)?;
            control.check().map(|()| tallies)
        };
        let tallies = self.run(&evidence, work)?;
        let run = Run {
            shards: count,
            model: checksum(&self.model.to_json()),
            is_network: self.model.is_network(),
            variables: (0..self.model.len()).map(|var| (names.name(var).into(), names.states(var).into())).collect(),
            observed: evidence.observed().collect(),
            likelihoods: evidence.likelihoods().into(),
            targets,
            is_joint,
            method: algorithm.name().into(),
            seed,
            samples,
            chains,
            max_table,
            order: self.method.order.clone(),
        };
        Ok(Shard { number, run, tallies })
    }
}

impl Run {
    fn difference(&self, other: &Self) -> Option<&'static str> {
        let differences = [
            (self.model != other.model, "model"),
            ((&self.observed, &self.likelihoods) != (&other.observed, &other.likelihoods), "set of evidence"),
            ((&self.targets, self.is_joint) != (&other.targets, other.is_joint), "set of targets"),
            (self.seed != other.seed, "seed"),
            (self.samples != other.samples, "number of samples"),
            ((&self.method, self.chains) != (&other.method, other.chains), "method or number of chains"),
            ((self.max_table, &self.order) != (other.max_table, &other.order), "largest table or order"),
            (self.shards != other.shards, "number of shards"),
        ];
        differences.into_iter().find_map(|(differs, what)| differs.then_some(what))
    }

    fn answer(self, tallies: Tallies) -> Result<Answer> {
        let mut builder = ModelBuilder::field("");
        self.variables.into_iter().try_for_each(|(name, states)| builder.variable(&name, states).map(drop))?;
        let model = builder.build()?;
        let mut evidence = Evidence::none(&model);
        self.observed.into_iter().try_for_each(|(var, state)| evidence.observe(&model, var, state))?;
        self.likelihoods.iter().try_for_each(|(var, weights)| evidence.weigh(&model, *var as usize, weights))?;
        let (algorithm, seconds): (Algorithm, _) = (self.method.parse::<Method>()?.algorithm, tallies.seconds);
        let mut outcome = Outcome::sampled(algorithm, tallies.estimate()?);
        outcome.diagnostics.seconds = seconds;
        Ok(Answer::new(&model, self.is_network, &evidence, self.targets, self.is_joint, outcome))
    }
}

impl Shard {
    /// The answer of the whole run, given each of its shards once, in any order.
    pub fn merge(shards: impl IntoIterator<Item = Self>) -> Result<Answer> {
        let mut shards = Vec::from_iter(shards);
        shards.sort_by_key(|shard| shard.number);
        let Some((first, run)) = shards.first().map(|shard| (shard.number, shard.run.clone())) else {
            return Err(Error::invalid("there is no shard to merge; give them all"));
        };
        let numbers = Vec::from_iter(shards.iter().map(|shard| shard.number));
        let missing = Vec::from_iter((1..=run.shards).filter(|number| numbers.binary_search(number).is_err()).take(10));
        let fault = if let Some((other, what)) = shards.iter().find_map(|s| Some((s.number, run.difference(&s.run)?))) {
            format!("shard {other} is from another {what} than shard {first}; merge the shards of one run")
        } else if let Some(pair) = numbers.windows(2).find(|pair| pair[0] == pair[1]) {
            format!("shard {} is repeated; give each once", pair[0])
        } else if !missing.is_empty() {
            format!(
                "{} of {} shards are missing, starting with {missing:?}; give them all",
                run.shards - numbers.len(),
                run.shards
            )
        } else {
            let mut all = shards.into_iter().map(|shard| shard.tallies);
            match all.next().and_then(|first| all.try_fold(first, Tallies::followed_by)) {
                Some(tallies) => return run.answer(tallies),
                None => "the shards ran different plans; run them all on one kind of system".into(),
            }
        };
        Err(Error::invalid(fault))
    }

    /// The shard as versioned JSON.
    pub fn to_json(&self) -> String {
        let shard = serde_json::value::to_raw_value(self).expect("numbers and text always serialise");
        let (sumout, checksum) = (env!("CARGO_PKG_VERSION"), &checksum(shard.get()));
        let envelope = Envelope { format: FORMAT, version: VERSION, sumout, checksum, shard: &shard };
        serde_json::to_string(&envelope).expect("numbers and text always serialise")
    }

    /// Reads what [`Shard::to_json`] wrote in this version of sumout.
    pub fn from_json(text: &str) -> Result<Self> {
        let unreadable = |cause| {
            Error::invalid(format!("this is not a whole shard ({cause}); write it with `sumout query --shard`"))
        };
        let Envelope { format, version, sumout, checksum: expected, shard } =
            serde_json::from_str(text).map_err(unreadable)?;
        if (format, version, sumout) != (FORMAT, VERSION, env!("CARGO_PKG_VERSION")) {
            return Err(Error::invalid(format!(
                "this shard is from another version, sumout {sumout} with format {version}; merge it with that version"
            )));
        } else if checksum(shard.get()) != expected {
            return Err(Error::invalid("this shard has changed since it was written; run it again"));
        }
        serde_json::from_str(shard.get()).map_err(unreadable)
    }
}

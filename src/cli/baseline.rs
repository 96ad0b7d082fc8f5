//! `sumout baseline`: the plain scalar sampler, behind the peer protocol.

use crate::engine::Query;
use crate::error::{Error, Result};
use crate::harness::baseline::weigh;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Instant;

#[derive(Deserialize)]
struct Opening {
    bif: Option<PathBuf>,
    evidence: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct Request {
    samples: u64,
    seed: u64,
}

fn next<T: DeserializeOwned>() -> Result<Option<T>> {
    let line = std::io::stdin().lines().next().and_then(Result::ok);
    line.map(|line| {
        serde_json::from_str(&line).map_err(|cause| Error::invalid(format!("this is not a request: {cause}")))
    })
    .transpose()
}

pub fn run() -> Result<()> {
    let reply = |value: Value| super::output::write(None, |out| super::output::json(out, &value));
    let (Some(Opening { bif, evidence }), started) = (next()?, Instant::now()) else { return Ok(()) };
    let model = crate::format::load(bif.ok_or_else(|| Error::unsupported("the baseline samples only networks"))?)?;
    let (evidence, _) =
        evidence.iter().fold(Query::new(), |query, (variable, state)| query.given(variable, state)).resolve(&model)?;
    reply(json!({"seconds": started.elapsed().as_secs_f64()}))?;
    while let (Some(Request { samples, seed }), started) = (next()?, Instant::now()) {
        let tallies = weigh(&model, &evidence, samples, seed);
        let (seconds, names) = (started.elapsed().as_secs_f64(), model.names());
        let total: f64 = tallies[names.span(0)].iter().sum();
        let row = |var: usize| {
            (names.name(var).to_string(), tallies[names.span(var)].iter().map(|weight| weight / total).collect())
        };
        reply(match total > 0.0 {
            true => {
                json!({"seconds": seconds, "samples": samples, "marginals": (0..model.len()).map(row).collect::<Map<_, _>>()})
            }
            false => json!({"error": "no sample had positive weight"}),
        })?;
    }
    Ok(())
}

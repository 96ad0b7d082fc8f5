//! Evidence files: UAI `.evid`, or a JSON object of variables and states.

use super::scanner::{Kind, Scanner};
use super::{source, uai};
use crate::error::{Error, Result};
use crate::model::Model;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use std::path::Path;

/// The observations in a file, as the indices of a variable and its state.
pub fn read(model: &Model, path: &Path) -> Result<Vec<(usize, usize)>> {
    source::read_text(path).and_then(|text| parse(model, &text)).map_err(|error| error.in_file(path))
}

pub(super) fn parse(model: &Model, text: &str) -> Result<Vec<(usize, usize)>> {
    if text.trim_start().starts_with(['{', '[']) { parse_json(model, text) } else { parse_uai(model, text) }
}

/// Keeps repeated keys, which a map would drop without a word.
struct Entries;

impl<'de> Visitor<'de> for Entries {
    type Value = Vec<(String, Value)>;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(r#"an object such as {"smoke": "yes"}"#)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

fn parse_json(model: &Model, text: &str) -> Result<Vec<(usize, usize)>> {
    let mut reader = serde_json::Deserializer::from_str(text);
    let entries = reader.deserialize_map(Entries).and_then(|entries| reader.end().map(|()| entries));
    let entries = entries.map_err(|cause| Error::invalid(format!("the evidence is not a JSON object: {cause}")))?;
    let observe = |name: &str, value: &Value| {
        let var = model.names().find(name)?;
        let state = value.as_str().map_or_else(|| value.to_string(), String::from);
        Ok((var, model.names().find_state(var, &state)?))
    };
    let locate = |error: Error, name: &str| match text.find(&format!("\"{name}\"")) {
        Some(at) => error.at(text, at),
        None => error,
    };
    let observed = entries.iter().filter(|(_, value)| !value.is_null());
    observed.map(|(name, value)| observe(name, value).map_err(|error| locate(error, name))).collect()
}

fn parse_uai(model: &Model, text: &str) -> Result<Vec<(usize, usize)>> {
    let mut scanner = Scanner::new(text, &uai::SYNTAX);
    let mut numbers = Vec::new();
    while scanner.peek().kind != Kind::End {
        numbers.push((
            scanner.position(),
            scanner.count(r#"a whole number (UAI evidence) or a JSON object such as {"smoke": "yes"}"#)?,
        ));
    }
    // The 2010 competition put the number of evidence sets first, which makes the count of tokens even.
    let sets_first = numbers.len() % 2 == 0 && numbers.first().is_some_and(|first| first.1 == 1);
    let Some((&(at, count), pairs)) = numbers[usize::from(sets_first)..].split_first() else { return Ok(Vec::new()) };
    if count.checked_mul(2) != Some(pairs.len()) {
        let follow = pairs.len();
        return Err(scanner.error(at, format!("{count} observations are declared but {follow} numbers follow; give one set of evidence: a count, then a variable and a state for each")));
    }
    let observe =
        |pair: &[(usize, usize)]| {
            let [(var_at, var), (state_at, state)] = [pair[0], pair[1]];
            match model.cards().get(var) {
                None => Err(scanner
                    .error(var_at, format!("there is no variable {var}: the {} variables count from 0", model.len()))),
                Some(&card) if state >= card as usize => Err(scanner
                    .error(state_at, format!("variable {var} has no state {state}: its {card} states count from 0"))),
                Some(_) => Ok((var, state)),
            }
        };
    pairs.chunks(2).map(observe).collect()
}

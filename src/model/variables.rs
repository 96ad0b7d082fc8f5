//! The names of variables and states, and their lookup.

use super::limits;
use crate::error::{Error, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::{Arc, OnceLock};

#[derive(Clone, Debug, Default)]
pub struct Variables {
    names: Vec<Arc<str>>,
    numbers: FxHashMap<Arc<str>, u32>,
    /// Lower-case names, with `None` where two collide. Built on the first inexact lookup.
    folded: OnceLock<FxHashMap<String, Option<u32>>>,
    cards: Vec<u32>,
    /// Variables with the same states share one list; numbered states share a prefix of `numerals`.
    states: Vec<Option<Arc<[String]>>>,
    state_lists: FxHashSet<Arc<[String]>>,
    numerals: Vec<String>,
    first_states: Vec<usize>,
    all_states: usize,
}

impl Variables {
    pub fn push(&mut self, name: &str, states: Vec<String>) -> Result<usize> {
        let list = match self.state_lists.get(&states[..]) {
            Some(list) => list.clone(),
            None => {
                let mut seen = FxHashSet::default();
                if let Some(state) = states.iter().find(|&state| !seen.insert(state)) {
                    return Err(Error::invalid(format!("`{name}` lists the state `{state}` twice; rename one")));
                }
                let list: Arc<[String]> = states.into();
                self.state_lists.insert(list.clone());
                list
            }
        };
        self.push_any(name, list.len(), Some(list))
    }

    /// Adds a variable whose states are named 0, 1, 2...
    pub(super) fn push_numbered(&mut self, name: &str, card: usize) -> Result<usize> {
        let var = self.push_any(name, card, None)?;
        self.numerals.extend((self.numerals.len()..card).map(|state| state.to_string()));
        Ok(var)
    }

    fn push_any(&mut self, name: &str, card: usize, states: Option<Arc<[String]>>) -> Result<usize> {
        if card == 0 {
            return Err(Error::invalid(format!("variable `{name}` has no states; give it at least one")));
        }
        if self.numbers.contains_key(name) {
            return Err(Error::invalid(format!("variable `{name}` is declared twice; rename or remove one")));
        }
        let var = limits::VARIABLES.check(self.names.len() + 1)? - 1;
        self.all_states = limits::ALL_STATES.check(self.all_states + limits::STATES.check(card)?)?;
        self.first_states.push(self.all_states - card);
        let name: Arc<str> = name.into();
        self.numbers.insert(name.clone(), var as u32);
        self.names.push(name);
        self.cards.push(card as u32);
        self.states.push(states);
        self.folded.take();
        Ok(var)
    }

    pub fn cards(&self) -> &[u32] {
        &self.cards
    }

    /// Where a variable's states lie in a flat list of every state of every variable.
    pub fn span(&self, var: usize) -> std::ops::Range<usize> {
        self.first_states[var]..self.first_states[var] + self.cards[var] as usize
    }

    pub fn all_states(&self) -> usize {
        self.all_states
    }

    pub fn name(&self, var: usize) -> &str {
        &self.names[var]
    }

    pub fn states(&self, var: usize) -> &[String] {
        self.states[var].as_deref().unwrap_or_else(|| &self.numerals[..self.cards[var] as usize])
    }

    pub fn exactly(&self, name: &str) -> Option<usize> {
        self.numbers.get(name).map(|&var| var as usize)
    }

    /// The variable of this name or, failing that, the only one that differs from it in letter case alone.
    pub fn get(&self, name: &str) -> Option<usize> {
        let loosely = || *self.folded.get_or_init(|| self.fold()).get(&name.trim().to_lowercase())?;
        self.numbers.get(name).copied().or_else(loosely).map(|var| var as usize)
    }

    fn fold(&self) -> FxHashMap<String, Option<u32>> {
        let mut folded = FxHashMap::default();
        for (var, name) in self.names.iter().enumerate() {
            folded.entry(name.trim().to_lowercase()).and_modify(|found| *found = None).or_insert(Some(var as u32));
        }
        folded
    }

    pub fn find(&self, name: &str) -> Result<usize> {
        self.get(name).ok_or_else(|| self.unknown(name))
    }

    pub fn unknown(&self, name: &str) -> Error {
        Error::unknown(format!("no variable is named `{name}`"), name, self.names.iter().map(|name| &**name))
    }

    /// As [`Variables::get`], for a state.
    pub fn get_state(&self, var: usize, name: &str) -> Option<usize> {
        let states = self.states(var);
        states.iter().position(|state| state == name).or_else(|| {
            let folded = name.trim().to_lowercase();
            let mut alike = (0..states.len()).filter(|&state| states[state].trim().to_lowercase() == folded);
            alike.next().filter(|_| alike.next().is_none())
        })
    }

    pub fn find_state(&self, var: usize, name: &str) -> Result<usize> {
        self.get_state(var, name).ok_or_else(|| {
            let complaint = format!("`{}` has no state `{name}`", self.name(var));
            Error::unknown(complaint, name, self.states(var).iter().map(String::as_str))
        })
    }

    /// The states of `scope` at one index of a table over it.
    pub fn row_states(&self, scope: &[u32], mut index: usize) -> Vec<&str> {
        let mut row = vec![""; scope.len()];
        for (slot, &var) in row.iter_mut().zip(scope).rev() {
            let states = self.states(var as usize);
            *slot = &states[index % states.len()];
            index /= states.len();
        }
        row
    }

    /// [`Variables::row_states`] as `A=a, B=b`.
    pub fn describe_row(&self, scope: &[u32], index: usize) -> String {
        let pairs = scope.iter().zip(self.row_states(scope, index));
        pairs.map(|(&var, state)| format!("{}={state}", self.name(var as usize))).collect::<Vec<_>>().join(", ")
    }

    /// The number of entries in a table over `scope`, saturating.
    pub fn table_size(&self, scope: &[u32]) -> usize {
        scope.iter().fold(1, |size: usize, &var| size.saturating_mul(self.cards[var as usize] as usize))
    }
}

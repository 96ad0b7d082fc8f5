//! Discrete models: validated once by the builder, then immutable.

mod builder;
mod evidence;
pub(crate) mod limits;
mod variables;

pub use builder::ModelBuilder;
pub(crate) use builder::RowSums;
pub(crate) use evidence::Evidence;
pub(crate) use variables::Variables;

use crate::error::Result;
use crate::graph::{Lists, ancestors_first};
use std::sync::Arc;

/// A Bayesian network or a Markov random field over discrete variables.
///
/// Get one from [`load`](crate::load) or a [`ModelBuilder`]. Clones share their tables.
#[derive(Clone, Debug)]
pub struct Model(Arc<Parts>);

#[derive(Debug)]
struct Parts {
    name: String,
    is_network: bool,
    variables: Variables,
    /// In a network, table `i` belongs to variable `i`, which ends its scope.
    scopes: Lists,
    /// One flat arena. The last variable of a scope changes fastest.
    tables: Lists<f64>,
}

impl Model {
    /// The name that the file or builder gave it.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Whether this is a Bayesian network, as opposed to a Markov random field.
    pub fn is_network(&self) -> bool {
        self.0.is_network
    }

    /// The names of the variables, in the order declared.
    pub fn variables(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.len()).map(|var| self.names().name(var))
    }

    /// The names of one variable's states, in the order declared.
    pub fn states(&self, variable: &str) -> Result<Vec<&str>> {
        Ok(self.names().states(self.names().find(variable)?).iter().map(String::as_str).collect())
    }

    pub(crate) fn names(&self) -> &Variables {
        &self.0.variables
    }

    pub(crate) fn len(&self) -> usize {
        self.cards().len()
    }

    /// The number of states of each variable.
    pub(crate) fn cards(&self) -> &[u32] {
        self.names().cards()
    }

    pub(crate) fn scopes(&self) -> &Lists {
        &self.0.scopes
    }

    pub(crate) fn tables(&self) -> &Lists<f64> {
        &self.0.tables
    }

    /// For a network only.
    pub(crate) fn parents(&self, var: usize) -> &[u32] {
        self.scopes()[var].split_last().map_or(&[], |(_, parents)| parents)
    }

    /// `seeds` and their ancestors in a network, parents first.
    pub(crate) fn ancestry(&self, seeds: impl IntoIterator<Item = u32>) -> Vec<u32> {
        ancestors_first(self.len(), seeds, |var| self.parents(var))
    }
}

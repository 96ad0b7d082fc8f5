//! Linear-Gaussian networks: validated once by the builder, then immutable.

use super::{Model, ModelBuilder, RowSums, Structure};
use crate::error::{Error, Result};
use crate::graph::Lists;
use std::sync::Arc;

/// Within this magnitude, and its reciprocal for a variance, squares and quotients stay within a double.
pub(crate) const LARGEST_NUMBER: f64 = 1e100;

/// A Bayesian network in which each variable is normal, with a mean linear in its parents.
///
/// ```
/// use sumout::{GaussianBuilder, Method, Query};
///
/// let mut builder = GaussianBuilder::new("thermometer");
/// builder.variable("Heat", 20.0, &[], 4.0)?.variable("Reading", 0.0, &[("Heat", 1.0)], 1.0)?;
/// let answer = builder.build()?.marginals(&Query::new().given_value("Reading", 25.0), &Method::auto())?;
/// assert!((answer.mean("Heat")? - 24.0).abs() < 1e-12 && (answer.variance("Heat")? - 0.8).abs() < 1e-12);
/// # Ok::<(), sumout::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct GaussianNetwork {
    /// The names and arcs, as a network whose variables have one state each.
    pub(crate) skeleton: Model,
    /// Those of each variable's [`Conditional`].
    numbers: Arc<Lists<f64>>,
}

/// One variable's distribution given its parents.
#[derive(Clone, Copy)]
pub(crate) struct Conditional<'a> {
    pub parents: &'a [u32],
    pub weights: &'a [f64],
    pub intercept: f64,
    pub variance: f64,
}

impl<'a> Conditional<'a> {
    /// `numbers` are a weight for each parent, then the intercept and the variance.
    pub fn new(parents: &'a [u32], numbers: &'a [f64]) -> Self {
        let (weights, rest) = numbers.split_at(parents.len());
        Self { parents, weights, intercept: rest[0], variance: rest[1] }
    }

    pub fn terms(&self) -> impl Iterator<Item = (usize, f64)> {
        self.parents.iter().zip(self.weights).map(|(&parent, &weight)| (parent as usize, weight))
    }

    /// The weighted sum of the parents' `values`.
    pub fn combine(&self, values: &[f64]) -> f64 {
        self.terms().map(|(parent, weight)| weight * values[parent]).sum()
    }
}

impl GaussianNetwork {
    /// The name that the file or builder gave it.
    pub fn name(&self) -> &str {
        self.skeleton.name()
    }

    /// The names of the variables, in the order declared.
    pub fn variables(&self) -> impl ExactSizeIterator<Item = &str> {
        self.skeleton.variables()
    }

    /// Its graph.
    pub fn structure(&self) -> Structure {
        self.skeleton.structure()
    }

    pub(crate) fn len(&self) -> usize {
        self.skeleton.len()
    }

    pub(crate) fn conditional(&self, var: usize) -> Conditional<'_> {
        Conditional::new(self.skeleton.parents(var), &self.numbers[var])
    }

    /// Every weight, intercept and variance.
    pub(crate) fn numbers(&self) -> &[f64] {
        self.numbers.items()
    }
}

/// Builds a [`GaussianNetwork`]. Variables may come in any order.
#[derive(Debug)]
pub struct GaussianBuilder {
    skeleton: ModelBuilder,
    parents: Lists<String>,
    numbers: Lists<f64>,
}

impl GaussianBuilder {
    /// Starts a network with no variables.
    pub fn new(name: &str) -> Self {
        Self { skeleton: ModelBuilder::network(name), parents: Lists::default(), numbers: Lists::default() }
    }

    /// Declares `name` = `intercept` + Σ weight · parent + noise of this `variance`, which must be above zero.
    pub fn variable(
        &mut self,
        name: &str,
        intercept: f64,
        parents: &[(&str, f64)],
        variance: f64,
    ) -> Result<&mut Self> {
        let numbers = || parents.iter().map(|parent| parent.1).chain([intercept, variance]);
        let fault = if let Some(number) = numbers().find(|number| number.is_nan() || number.abs() > LARGEST_NUMBER) {
            format!("has the value {number:e}, which is not a number within the limit of ±1e100; correct it")
        } else if variance < 0.0 {
            format!("has the negative variance {variance}; give one above zero")
        } else if variance < 1.0 / LARGEST_NUMBER {
            "has zero variance, and so no density; give it a small one, such as 1e-12".into()
        } else {
            self.skeleton.numbered_variable(name, 1)?;
            self.parents.push(parents.iter().map(|parent| parent.0.into()));
            self.numbers.push(numbers());
            return Ok(self);
        };
        Err(Error::invalid(format!("`{name}` {fault}")))
    }

    /// Finishes the network, which must be acyclic.
    pub fn build(mut self) -> Result<GaussianNetwork> {
        for (var, parents) in self.parents.iter().enumerate() {
            let (child, parents) =
                (self.skeleton.names().name(var), Vec::from_iter(parents.iter().map(String::as_str)));
            let family = self.skeleton.family(child, &parents);
            let family = family.map_err(|error| error.advising(&format!("correct the parents of `{child}`")))?;
            self.skeleton.add_conditional(&family, vec![1.0], RowSums::NearOne)?;
        }
        Ok(GaussianNetwork { skeleton: self.skeleton.build()?, numbers: Arc::new(self.numbers) })
    }
}

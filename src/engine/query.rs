//! What is known and what is asked, by name.

use crate::error::Result;
use crate::model::{Evidence, Model};
use std::path::Path;

/// Evidence and targets. Names are checked when an [`Engine`](super::Engine) answers it.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Query {
    given: Vec<(String, String)>,
    likelihoods: Vec<(String, Vec<f64>)>,
    targets: Vec<String>,
}

impl Query {
    /// No evidence, and every variable a target.
    pub fn new() -> Self {
        Self::default()
    }

    /// Observes `variable` in `state`.
    pub fn given(mut self, variable: impl Into<String>, state: impl Into<String>) -> Self {
        self.given.push((variable.into(), state.into()));
        self
    }

    /// Adds the observations in a file: UAI `.evid`, or a JSON object such as `{"smoke": "yes"}`.
    pub fn given_file(self, model: &Model, path: impl AsRef<Path>) -> Result<Self> {
        let (names, observed) = (model.names(), crate::format::evidence::read(model, path.as_ref())?);
        Ok(observed
            .into_iter()
            .fold(self, |query, (var, state)| query.given(names.name(var), &names.states(var)[state])))
    }

    /// Soft evidence: multiplies each state of `variable` by its weight.
    pub fn likelihood(mut self, variable: impl Into<String>, weights: impl Into<Vec<f64>>) -> Self {
        self.likelihoods.push((variable.into(), weights.into()));
        self
    }

    /// Asks about `variable`. With no target, a query asks about every unobserved variable.
    pub fn target(mut self, variable: impl Into<String>) -> Self {
        self.targets.push(variable.into());
        self
    }

    /// The evidence, and each target once.
    pub(crate) fn resolve(&self, model: &Model) -> Result<(Evidence, Vec<u32>)> {
        let (names, mut evidence) = (model.names(), Evidence::none(model));
        for (variable, state) in &self.given {
            let var = names.find(variable)?;
            evidence.observe(model, var, names.find_state(var, state)?)?;
        }
        for (variable, weights) in &self.likelihoods {
            evidence.weigh(model, names.find(variable)?, weights)?;
        }
        if self.targets.is_empty() {
            let unobserved = evidence.unobserved();
            return Ok((evidence, unobserved));
        }
        let mut targets = self.targets.iter().map(|name| Ok(names.find(name)? as u32)).collect::<Result<Vec<_>>>()?;
        let mut seen = vec![false; model.len()];
        targets.retain(|&var| !std::mem::replace(&mut seen[var as usize], true));
        Ok((evidence, targets))
    }
}

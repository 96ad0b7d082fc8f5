//! Many rows of evidence, answered into one matrix.

use crate::model::Kind;
use crate::options::Options;
use crate::query::Cases;
use rayon::prelude::*;
use sumout::{Control, Engine, Query, Warning};

/// Answers in hand at once hold about this many numbers.
const CELLS_AT_ONCE: usize = 1 << 23;

/// A row of numbers a case: the log evidence, then each state of each of the variables.
#[derive(Default)]
pub struct Matrix {
    pub numbers: Vec<f64>,
    /// A row, a code and a message. The code of a row without an answer is `no-answer`.
    pub remarks: Vec<(usize, String, String)>,
}

impl Matrix {
    fn push(&mut self, row: usize, width: usize, found: sumout::Result<(Vec<f64>, Vec<Warning>)>) {
        match found {
            Ok((numbers, warnings)) => {
                self.numbers.extend(numbers);
                self.remarks.extend(warnings.iter().map(|own| (row, own.code().into(), own.message().into())));
            }
            Err(error) => {
                self.numbers.extend(std::iter::repeat_n(f64::NAN, width));
                self.remarks.push((row, "no-answer".into(), error.to_string()));
            }
        }
    }
}

pub struct Batch<'a> {
    pub kind: &'a Kind,
    pub cases: Cases,
    pub rows: usize,
    /// The variables that get columns, and the query that asks for them.
    pub variables: Vec<String>,
    pub base: Query,
    pub options: Options,
}

impl Batch<'_> {
    pub fn answer(&self, control: Control) -> sumout::Result<Matrix> {
        let (mut matrix, variables) = (Matrix::default(), &self.variables);
        let query = |row| self.cases.query(row, &self.base);
        match self.kind {
            Kind::Discrete(model) => {
                let cells = |name: &str| model.states(name).map(|states| states.len());
                let width = 1 + variables.iter().map(|name| cells(name)).sum::<sumout::Result<usize>>()?;
                let at_once = (CELLS_AT_ONCE / model.variables().flat_map(cells).sum::<usize>()).clamp(64, 1 << 16);
                let engine = Engine::new(model, self.options.method(Some(model))?.control(control.clone()))?;
                for first in (0..self.rows).step_by(at_once).take_while(|_| !control.is_cancelled()) {
                    let queries: Vec<_> = (first..self.rows.min(first + at_once)).into_par_iter().map(query).collect();
                    let rows = engine.batch(&queries).into_par_iter().map(|found| {
                        let (found, mut numbers) = (found?, Vec::with_capacity(width));
                        numbers.push(found.ln_evidence().unwrap_or(f64::NAN));
                        variables.iter().try_for_each(|name| found.marginal(name).map(|own| numbers.extend(own)))?;
                        Ok((numbers, found.warnings().to_vec(), found.diagnostics().samples().map(|_| found.method())))
                    });
                    for (found, row) in rows.collect::<Vec<sumout::Result<_>>>().into_iter().zip(first..) {
                        // A frame has no column to say that `auto` fell back on a sampler.
                        if let (Ok((.., Some(sampler))), true) = (&found, self.options.is_auto()) {
                            let message = format!("an exact answer was out of reach, so {sampler} sampled one");
                            matrix.remarks.push((row, "sampled".into(), message));
                        }
                        matrix.push(row, width, found.map(|(numbers, warnings, _)| (numbers, warnings)));
                    }
                }
            }
            Kind::Gaussian(network) => {
                let method = self.options.method(None)?.control(control.clone());
                let rows = (0..self.rows).into_par_iter().take_any_while(|_| !control.is_cancelled()).map(|row| {
                    let found = network.marginals(&query(row), &method)?;
                    let mut numbers = vec![found.ln_evidence()];
                    for name in variables {
                        numbers.extend([found.mean(name)?, found.variance(name)?]);
                    }
                    Ok((numbers, found.warnings().to_vec()))
                });
                for (row, found) in rows.collect::<Vec<_>>().into_iter().enumerate() {
                    matrix.push(row, 1 + 2 * variables.len(), found);
                }
            }
        }
        Ok(matrix)
    }
}

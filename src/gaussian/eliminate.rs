//! Exact conditioning by variable elimination, on square roots of precisions so that no digits are lost to squaring.
//!
//! Each variable gives one equation, `(x - its linear mean) / its deviation = noise`. Rotations make those triangular,
//! and a triangular system is again a linear-Gaussian network, whose mean and covariance recursions give the answer.

use super::{LN_SQRT_TAU, Normal};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::graph::Lists;
use crate::model::{Conditional, GaussianNetwork, limits};
use crate::order::{Greedy, Heuristic, Problem, greedy, positions};

/// The posterior as a network. Its variables are numbered by elimination, and each one's parents come later.
pub struct Posterior {
    /// For each variable of the model, its number here.
    places: Vec<u32>,
    parents: Lists,
    /// Those of each variable's [`Conditional`].
    numbers: Lists<f64>,
    pub ln_evidence: f64,
}

/// Coefficients over `scope`, which ascends, then a right-hand side. Each further row starts one place later.
struct Equations {
    scope: Vec<u32>,
    rows: Vec<Vec<f64>>,
}

impl Posterior {
    /// Only `targets` may be asked about afterwards.
    pub fn new(
        network: &GaussianNetwork,
        evidence: &[Option<f64>],
        targets: &[u32],
        control: &Control,
    ) -> Result<Self> {
        let observed = (0..network.len() as u32).filter(|&var| evidence[var as usize].is_some());
        let relevant = network.skeleton.ancestry(observed.chain(targets.iter().copied()));
        let free: Vec<u32> = relevant.iter().copied().filter(|&var| evidence[var as usize].is_none()).collect();
        let scopes: Lists = relevant.iter().map(|&var| network.skeleton.scopes()[var as usize].to_vec()).collect();
        let problem = Problem::over(&free, &vec![2; network.len()], &scopes);
        let order = greedy(&problem, Greedy::new(Heuristic::MinDegree, control)).order;
        let places = positions(network.len(), &Vec::from_iter(order.iter().map(|&vertex| free[vertex as usize])));
        let mut posterior = Self { places, parents: Lists::default(), numbers: Lists::default(), ln_evidence: 0.0 };
        let mut buckets: Vec<Vec<Equations>> = free.iter().map(|_| Vec::new()).collect();
        for var in relevant.into_iter().map(|var| var as usize) {
            let equation = posterior.equation(var, network.conditional(var), evidence);
            match equation.scope.first() {
                Some(&first) => buckets[first as usize].push(equation),
                None => posterior.ln_evidence -= 0.5 * equation.rows[0][0].powi(2),
            }
        }
        for place in 0..free.len() {
            control.check()?;
            if let Some(rest) = posterior.eliminate(std::mem::take(&mut buckets[place]))? {
                buckets[rest.scope[0] as usize].push(rest);
            }
        }
        Ok(posterior)
    }

    fn equation(&mut self, var: usize, own: Conditional<'_>, evidence: &[Option<f64>]) -> Equations {
        let (deviation, mut side, mut terms) = (own.variance.sqrt(), own.intercept, Vec::new());
        self.ln_evidence -= deviation.ln() + if evidence[var].is_some() { LN_SQRT_TAU } else { 0.0 };
        for (other, coefficient) in own.terms().map(|(parent, weight)| (parent, -weight)).chain([(var, 1.0)]) {
            match evidence[other] {
                Some(value) => side -= coefficient * value,
                None => terms.push((self.places[other], coefficient / deviation)),
            }
        }
        terms.sort_unstable_by_key(|term| term.0);
        let (scope, mut row): (Vec<u32>, Vec<f64>) = terms.into_iter().unzip();
        row.push(side / deviation);
        Equations { scope, rows: vec![row] }
    }

    /// Records the first variable's conditional, and returns what the equations say of the others.
    fn eliminate(&mut self, mut bucket: Vec<Equations>) -> Result<Option<Equations>> {
        let mut scope: Vec<u32> = bucket.iter().flat_map(|equations| &equations.scope).copied().collect();
        scope.sort_unstable();
        scope.dedup();
        limits::ENTRIES.check(self.numbers.items().len() + scope.len() * scope.len())?;
        // The first rows fall into empty places with no rotation, so the tallest set goes first.
        bucket.sort_by_key(|equations| std::cmp::Reverse(equations.rows.len()));
        let mut triangle = vec![Vec::new(); scope.len()];
        for equations in &bucket {
            let column = |var: &u32| scope.partition_point(|other| other < var);
            let columns: Vec<usize> = equations.scope.iter().map(column).chain([scope.len()]).collect();
            for (first, own) in equations.rows.iter().enumerate().filter(|(_, own)| !own.is_empty()) {
                let mut row = vec![0.0; scope.len() + 1];
                columns[first..].iter().zip(own).for_each(|(&column, &entry)| row[column] = entry);
                self.ln_evidence -= 0.5 * absorb(&mut triangle, row).powi(2);
            }
        }
        let head = triangle.remove(0);
        let Some((&pivot, others)) = head.split_first() else {
            return Err(Error::limit("the network's numbers are past the limit of double precision; rescale them"));
        };
        self.ln_evidence -= pivot.abs().ln();
        let (weights, side) = others.split_at(scope.len() - 1);
        self.numbers.push(weights.iter().map(|entry| -entry / pivot).chain([side[0] / pivot, pivot.powi(-2)]));
        scope.remove(0);
        self.parents.push(scope.iter().copied());
        Ok((!scope.is_empty()).then_some(Equations { scope, rows: triangle }))
    }

    fn conditional(&self, place: usize) -> Conditional<'_> {
        Conditional::new(&self.parents[place], &self.numbers[place])
    }

    /// The recursions need only each variable's covariances with its parents, who are all parents of one another.
    pub fn marginals(&self, targets: &[u32]) -> Vec<Normal> {
        let count = self.parents.len();
        let (mut means, mut variances, mut with_parents) =
            (vec![0.0; count], vec![0.0; count], vec![Vec::new(); count]);
        for place in (0..count).rev() {
            let own = self.conditional(place);
            let mut covariances = vec![0.0; own.parents.len()];
            for (i, (parent, weight)) in own.terms().enumerate() {
                covariances[i] += weight * variances[parent];
                let mut known = self.parents[parent].iter().zip(&with_parents[parent]);
                for j in i + 1..own.parents.len() {
                    let shared = known.find(|known| *known.0 == own.parents[j]).map_or(0.0, |known| *known.1);
                    covariances[i] += own.weights[j] * shared;
                    covariances[j] += weight * shared;
                }
            }
            let explained: f64 = covariances.iter().zip(own.weights).map(|(shared, weight)| shared * weight).sum();
            (means[place], variances[place]) = (own.intercept + own.combine(&means), own.variance + explained.max(0.0));
            with_parents[place] = covariances;
        }
        let places = targets.iter().map(|&var| self.places[var as usize] as usize);
        places.map(|place| Normal { mean: means[place], variance: variances[place] }).collect()
    }

    /// The covariance of `var` with each of `targets`: up to each noise that it holds, then down from those.
    pub fn covariances(&self, var: u32, targets: &[u32]) -> Vec<f64> {
        let mut column = vec![0.0; self.parents.len()];
        column[self.places[var as usize] as usize] = 1.0;
        for place in 0..column.len() {
            let share = column[place];
            self.conditional(place).terms().for_each(|(parent, weight)| column[parent] += weight * share);
        }
        for place in (0..column.len()).rev() {
            let own = self.conditional(place);
            column[place] = column[place] * own.variance + own.combine(&column);
        }
        targets.iter().map(|&other| column[self.places[other as usize] as usize]).collect()
    }
}

/// Rotates `row` into a triangle, whose rows start at their diagonals or are empty. Returns the residual.
fn absorb(triangle: &mut [Vec<f64>], mut row: Vec<f64>) -> f64 {
    for (column, upper) in triangle.iter_mut().enumerate() {
        if row[column] == 0.0 {
            continue;
        } else if upper.is_empty() {
            *upper = row.split_off(column);
            return 0.0;
        }
        let length = upper[0].hypot(row[column]);
        let (cos, sin) = (upper[0] / length, row[column] / length);
        for (upper, lower) in upper.iter_mut().zip(&mut row[column..]) {
            (*upper, *lower) = (cos * *upper + sin * *lower, cos * *lower - sin * *upper);
        }
    }
    row[triangle.len()]
}

//! The public face of the search.

use super::budget::Budget;
use super::search::{Found, Search};
use super::{Cost, Greedy, Heuristic, Problem, greedy};
use crate::control::Control;
use crate::error::{Error, Result};
use crate::model::Model;
use std::fmt;
use std::str::FromStr;
use std::time::{Duration, Instant};

const DEFAULT_TIME: Duration = Duration::from_secs(5);

/// What an order is tuned for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Objective {
    /// `size`: the table entries of all maximal cliques together, which exact inference takes time in proportion to.
    #[default]
    Size,
    /// `width`: the variables in the largest clique, less one.
    Width,
}

impl Objective {
    pub(crate) fn prefers(self, a: Cost, b: Cost) -> bool {
        let key = |cost: Cost| (if self == Self::Width { cost.width } else { 0 }, cost.log2_total);
        key(a) < key(b)
    }
}

impl fmt::Display for Objective {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Width { "width" } else { "size" })
    }
}

impl FromStr for Objective {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let found =
            [Self::Size, Self::Width].into_iter().find(|objective| objective.to_string().eq_ignore_ascii_case(text));
        found.ok_or_else(|| Error::unknown(format!("no objective is named `{text}`"), text, ["size", "width"]))
    }
}

/// Searches for a good elimination order, on rayon's current pool. With no limit set, it searches for five seconds.
///
/// ```
/// use sumout::{Engine, Method, Tuner};
///
/// let model = sumout::load("asia")?;
/// let order = Tuner::new().steps(100_000).tune(&model);
/// assert_eq!(order.width(), 2);
/// let engine = Engine::new(&model, Method::auto().order(order.variables()))?;
/// # Ok::<(), sumout::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Tuner {
    pub(crate) objective: Objective,
    time: Option<Duration>,
    steps: Option<u64>,
    heuristic: Option<Heuristic>,
    seed: u64,
    control: Control,
}

impl Tuner {
    /// Tunes for [`Objective::Size`], with seed 0.
    pub fn new() -> Self {
        Self::default()
    }

    /// What to minimise.
    pub fn objective(self, objective: Objective) -> Self {
        Self { objective, ..self }
    }

    /// Stop after this long.
    pub fn time(self, time: Duration) -> Self {
        Self { time: Some(time), ..self }
    }

    /// Stop after this many steps, of which one core takes ten or twenty million a second. Without a time limit, one
    /// seed and count give the same order on any number of threads.
    pub fn steps(self, steps: u64) -> Self {
        Self { steps: Some(steps), ..self }
    }

    /// Run this heuristic once, in place of the search.
    pub fn heuristic(self, heuristic: Heuristic) -> Self {
        Self { heuristic: Some(heuristic), ..self }
    }

    /// The seed.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// A handle for progress and cancellation. A cancelled search returns its best order so far.
    pub fn control(self, control: Control) -> Self {
        Self { control, ..self }
    }

    /// An order of all the variables of `model`, and of the links that exact methods make of its noisy gates.
    pub fn tune(&self, model: &Model) -> Order {
        // A model whose chains are past the limits is ordered as it stands; exact methods refuse it in any case.
        let model = &model.decomposed().map_or_else(|_| model.clone(), |inner| inner.model);
        let problem = Problem::over(&(0..model.len() as u32).collect::<Vec<_>>(), model.cards(), model.scopes());
        self.solve(&problem, None, |vertex| model.names().name(vertex as usize).into())
    }

    pub(crate) fn time_limit(&self) -> Option<Duration> {
        self.time.or((self.steps.is_none() && self.heuristic.is_none()).then_some(DEFAULT_TIME))
    }

    pub(crate) fn solve(&self, problem: &Problem, start: Option<Vec<u32>>, name: impl Fn(u32) -> String) -> Order {
        let (started, control) = (Instant::now(), self.control.within(self.time_limit()));
        let (found, is_finished) = match self.heuristic {
            Some(heuristic) => {
                let outcome = greedy(problem, Greedy::new(heuristic, &control));
                (
                    Found {
                        cost: Cost::of(problem, &outcome.order),
                        order: outcome.order,
                        width_bound: 0,
                        is_optimal: false,
                    },
                    outcome.finished,
                )
            }
            None => (
                Search { problem, objective: self.objective, start, seed: self.seed, wants_bound: true }
                    .run(&mut Budget::new(self.steps, control)),
                true,
            ),
        };
        Order {
            variables: found.order.iter().map(|&vertex| name(vertex)).collect(),
            found,
            method: self.heuristic.map_or_else(|| "tuned".into(), |heuristic| heuristic.to_string()),
            objective: self.objective,
            is_finished,
            seconds: started.elapsed().as_secs_f64(),
        }
    }
}

/// An elimination order, and what it costs.
#[derive(Clone, Debug)]
pub struct Order {
    variables: Vec<String>,
    pub(crate) found: Found,
    /// `tuned`, `given`, or a heuristic's name.
    pub(crate) method: String,
    pub(crate) objective: Objective,
    /// False for a heuristic that ran out of time.
    pub(crate) is_finished: bool,
    pub(crate) seconds: f64,
}

impl Order {
    pub(crate) fn scored(
        problem: &Problem,
        order: Vec<u32>,
        objective: Objective,
        name: impl Fn(u32) -> String,
    ) -> Self {
        let (variables, cost) = (order.iter().map(|&vertex| name(vertex)).collect(), Cost::of(problem, &order));
        Self {
            variables,
            found: Found { order, cost, width_bound: 0, is_optimal: false },
            method: "given".into(),
            objective,
            is_finished: true,
            seconds: 0.0,
        }
    }

    /// The variables, first eliminated first.
    pub fn variables(&self) -> &[String] {
        &self.variables
    }

    /// The variables in the largest clique, less one.
    pub fn width(&self) -> usize {
        self.found.cost.width
    }

    /// The base-2 logarithm of the table entries in all maximal cliques.
    pub fn log2_total_table_size(&self) -> f64 {
        self.found.cost.log2_total
    }

    /// No order of this model is narrower.
    pub fn width_lower_bound(&self) -> usize {
        self.found.width_bound
    }

    /// Whether the order is proved to be the best for its objective.
    pub fn is_optimal(&self) -> bool {
        self.found.is_optimal
    }

    /// The versioned JSON that `sumout order` saves, and `--order` reads.
    pub fn to_json(&self) -> String {
        let document = serde_json::json!({
            "format": crate::format::order::FORMAT,
            "version": crate::format::order::VERSION,
            "order": self.variables,
            "width": self.width(),
            "log2_total_table_size": self.log2_total_table_size(),
            "width_lower_bound": self.width_lower_bound(),
            "optimal": self.is_optimal(),
            "objective": self.objective.to_string(),
            "method": self.method,
            "finished": self.is_finished,
            "seconds": self.seconds,
        });
        document.to_string()
    }
}

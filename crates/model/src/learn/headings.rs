//! What the columns of users' data stand for, when their headings name no variable. Files and frames share these rules.
//!
//! Such a column is welcome, as a record's number is, unless it was surely meant to count: a misspelt variable, or the
//! weight of each row. To ignore either would be to give a wrong answer.

use crate::model::Model;
use std::collections::HashMap;
use sumout_base::error::{Error, Result};
use sumout_base::message;
use sumout_base::message::option;
use sumout_base::warning::Warning;

/// Netica's heading for the number of cases that a row stands for.
const NETICA_WEIGHT: &str = "numcases";
/// What R, pandas, polars, SQL and people head a column of counts with, in lower case and without signs.
const COUNTS: &str = "freq frequency frequencies count counts cnt n num number len size weight weights wt wts w cases total \
    occurrences proportion sampleweight sampleweights caseweight rowcount ncases";
/// In a shorter name, one letter's difference makes another word.
const SHORTEST_MISSPELT: usize = 4;
/// From this length, two slips are likelier than another word.
const SHORTEST_WITH_TWO_SLIPS: usize = 9;
/// Each heading is compared with each variable that has its digits and no column, up to this many pairs.
const MOST_PAIRS: usize = 1 << 24;

/// A column whose heading names no variable, with its first few cells that are not empty.
#[derive(Clone)]
pub struct OtherColumn {
    pub heading: String,
    pub cells: Vec<String>,
}

fn letters(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn digits(name: &str) -> String {
    name.chars().filter(char::is_ascii_digit).collect()
}

impl OtherColumn {
    fn is_misspelling_of(&self, model: &Model, var: usize) -> bool {
        let name = model.names().name(var);
        let [own, other] = [&*self.heading, name].map(letters);
        let shorter = own.chars().count().min(other.chars().count());
        if own.is_empty() {
            return false;
        } else if own == other || shorter < SHORTEST_MISSPELT.min(other.chars().count()) {
            return own == other;
        }

        let is_state = |cell: &String| model.names().named_state(var, cell.trim()).is_some();
        let holds_its_states = !self.cells.is_empty() && self.cells.iter().all(is_state);
        let slips = strsim::osa_distance(&own, &other);
        if shorter < SHORTEST_MISSPELT {
            return holds_its_states && slips == 1 && shorter > 2;
        }
        // A longer form of the name, as `smoking` or `dyspnoea`. With a word added, as `lung_predicted`, it is not.
        let shared = own.chars().zip(other.chars()).take_while(|(a, b)| a == b).count();
        let words = |text: &str| text.split(|c: char| !c.is_alphanumeric()).count();
        let is_other_form = shared >= SHORTEST_MISSPELT && shared + 1 >= shorter && words(&self.heading) == words(name);
        slips <= 1 + usize::from(shorter >= SHORTEST_WITH_TWO_SLIPS) || (is_other_form && holds_its_states)
    }

    fn looks_like_counts(&self) -> bool {
        let is_count = |cell: &String| cell.trim().replace(',', ".").parse::<f64>().is_ok_and(|count| count >= 0.0);
        COUNTS.split_whitespace().any(|word| word == letters(&self.heading)) && self.cells.iter().all(is_count)
    }
}

/// Refuses a column that seems meant for one of the `absent` variables, which have none.
pub fn refuse_misspelt(model: &Model, others: &[OtherColumn], absent: &[u32]) -> Result<()> {
    // `X11` is no slip for `X1`, so only names with the same digits are compared.
    let mut by_digits: HashMap<String, Vec<usize>> = HashMap::new();
    for &var in absent {
        by_digits.entry(digits(model.names().name(var as usize))).or_default().push(var as usize);
    }
    let pairs = others.iter().flat_map(|column| {
        let candidates = by_digits.get(&digits(&column.heading)).into_iter().flatten();
        candidates.map(move |&var| (column, var))
    });
    match pairs.take(MOST_PAIRS).find(|(column, var)| column.is_misspelling_of(model, *var)) {
        None => Ok(()),
        Some((OtherColumn { heading, .. }, var)) => Err(Error::invalid(format!(
            "the column `{heading}` names no variable, and `{name}` has no column; head it `{name}`, or if it is something else, rename or remove it",
            name = model.names().name(var)
        ))),
    }
}

/// The place among `others` of the column that weighs the rows of a fit: the one that is `named`, or else `NumCases`.
pub fn weights_column(others: &[OtherColumn], named: Option<&str>) -> Result<Option<usize>> {
    let headed = |is_heading: &dyn Fn(&str) -> bool| others.iter().position(|column| is_heading(&column.heading));
    if let Some(name) = named {
        let place =
            headed(&|heading| heading == name).or_else(|| headed(&|heading| heading.eq_ignore_ascii_case(name.trim())));
        let complaint = format!("no column besides the variables' is headed `{name}`, to weigh the rows");
        let unknown = || Error::unknown(complaint, name, others.iter().map(|column| &*column.heading));
        return place.map(Some).ok_or_else(unknown);
    }
    let netica = headed(&|heading| letters(heading) == NETICA_WEIGHT);
    match others.iter().find(|column| column.looks_like_counts()).filter(|_| netica.is_none()) {
        None => Ok(netica),
        Some(OtherColumn { heading, .. }) => Err(Error::invalid(message![
            format!("the column `{heading}` looks like the count of each row; name it as "),
            option("weights"),
            ", or if it is something else, rename or remove it"
        ])),
    }
}

/// What a fit says of the `absent` variables.
pub fn no_column(model: &Model, absent: &[u32]) -> Option<Warning> {
    let message = || format!("the data has no column for {}, which is taken to be hidden", model.listed(absent));
    (!absent.is_empty()).then(|| Warning::new("no-column", message()))
}

/// Refuses a number that is no weight of a row.
pub fn checked_weight(weight: f64) -> Result<f64> {
    /// No data set has more, and sums of such weights stay far within a double.
    const LARGEST: f64 = 1e18;
    let fault = || Error::invalid(format!("the weight is {weight}; give a number from 0 to {LARGEST:e}"));
    (0.0..=LARGEST).contains(&weight).then_some(weight).ok_or_else(fault)
}

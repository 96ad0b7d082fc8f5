//! A product of tables over one variable, in `f32` for the vector lanes and in logarithms for the doubtful ones.

use super::{MOST_ROWS, Row};
use crate::simd::FloatTable;
use std::f64::consts::LN_2;

/// Scores start at two to this power, which nearly doubles the range that an `f32` leaves below them.
pub const SCORE_EXPONENT: i32 = 100;

pub struct Product {
    pub factors: Vec<ProductFactor>,
    pub card: usize,
    pub out: Option<u32>,
    /// Whether the total multiplies the lane's weight.
    pub weighs: bool,
    /// A lane whose total is below this may have lost a score to underflow, and is redone in logarithms.
    pub trusted_total: f32,
    /// How far, in steps of the 16 random bits, rounding could have moved a threshold.
    pub margin: f32,
}

pub struct ProductFactor {
    pub row: Row,
    /// A column for each state. `None` past [`MOST_ROWS`], when every lane goes by the logarithms.
    pub table: Option<FloatTable>,
    /// Row by row; none is above zero.
    pub logs: Box<[f64]>,
}

impl Product {
    pub fn new(tables: Vec<(Row, Vec<f64>)>, card: usize, out: Option<u32>, weighs: bool) -> Self {
        let floors = tables
            .iter()
            .map(|(_, logs)| logs.iter().copied().filter(|log| log.is_finite()).fold(0.0, f64::min) / LN_2);
        let (deepest, all) = floors.fold((0.0, 0.0), |(deepest, all), floor| (floor.min(deepest), all + floor));
        let trusted_total = match () {
            // An entry was flushed to zero, and must be negligible beside the total.
            _ if deepest < -125.0 => 2f32.powi(SCORE_EXPONENT - 125 + 40),
            _ if all + f64::from(SCORE_EXPONENT) < -80.0 => 2f32.powi(-80),
            _ => 0.0,
        };
        let margin = ((2 * tables.len() + card + 2) as f32 / 128.0).min(1.0);
        let factor = |(row, logs): (Row, Vec<f64>)| {
            let entry = |row: usize, state: usize| {
                Some(logs[row * card + state].exp() as f32).filter(|p| p.is_normal()).unwrap_or(0.0)
            };
            let rows = logs.len() / card;
            ProductFactor {
                row,
                table: (rows <= MOST_ROWS).then(|| FloatTable::new(rows, card, entry)),
                logs: logs.into(),
            }
        };
        Self { factors: tables.into_iter().map(factor).collect(), card, out, weighs, trusted_total, margin }
    }
}

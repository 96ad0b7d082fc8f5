//! Single-site Gibbs sampling: each variable in turn is drawn given all the others.

use super::plan::PlanBuilder;
use super::{Estimate, Job, chains, diagnose};
use crate::error::Result;
use crate::exact::Question;
use crate::factor::Factor;
use bumpalo::Bump;

const REMEDY: &str = "--method blocked-gibbs or importance";

pub fn gibbs(job: &Job<'_>) -> Result<Estimate> {
    let (graph, arena, firsts) = (job.graph, Bump::new(), job.first_cells(1)?);
    let logs: Vec<Factor<'_>> = graph.factors.iter().map(|table| table.logs(&arena)).collect();
    let tables_of = graph.scopes().transposed(graph.cards.len());
    let mut builder = PlanBuilder::new(graph.cards, job.max_table);
    for &var in &graph.free {
        let tables: Vec<_> = tables_of[var as usize].iter().map(|&table| logs[table as usize]).collect();
        builder.draw_product(var, &tables, false);
        firsts[var as usize].inspect(|&first| builder.count(var, first));
    }
    if let Question::Joint(targets) = job.question {
        let slot = builder.combine(targets);
        builder.count(slot, 0);
    }
    let mut estimate = chains::estimate(job, &builder.finish(), REMEDY)?;
    estimate.warnings.extend(diagnose::zeros(job, REMEDY));
    Ok(estimate)
}

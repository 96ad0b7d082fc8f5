//! Single-site Gibbs sampling: each variable in turn is drawn given all the others.

use super::plan::PlanBuilder;
use super::{Job, Sampler, Tallies, chains, diagnose, sweep};
use crate::error::Result;
use crate::exact::Question;
use crate::factor::Factor;
use bumpalo::Bump;

const REMEDY: &str = "--method blocked-gibbs or importance";

pub const SAMPLER: Sampler =
    Sampler { name: "gibbs", tally: gibbs, needs_network: false, keeps_gates: true, runs_on_gpu: true };

pub fn gibbs(job: &Job<'_>) -> Result<Tallies> {
    let (graph, arena, firsts) = (job.graph, Bump::new(), job.first_cells(1)?);
    let logs: Vec<Factor<'_>> = graph.factors.iter().map(|table| table.logs(&arena)).collect();
    let mut builder = PlanBuilder::new(graph.cards, job.max_table);
    sweep::draw_each(job, graph, &logs, &graph.free, &mut builder, |builder, var| {
        firsts[var as usize].inspect(|&first| builder.count(var, first));
    });
    if let Question::Joint(targets) = job.question {
        let slot = builder.combine(targets);
        builder.count(slot, 0);
    }
    let mut tallies = chains::tally(job, &builder.finish(), REMEDY)?;
    tallies.zeros = diagnose::zeros(job, REMEDY);
    Ok(tallies)
}

//! What a step asks of one rank, for the performance model.

use haloflux_core::Result;
use haloflux_core::grid::Grid;
use haloflux_core::transpose::{Rows, TransposePlan};
use haloflux_run::{MemoryTraffic, Overlap, PlannedExchange, RankSpec, Work};

use crate::lines::transpose_along;
use crate::margins::Margin;
use crate::problem::Problem;
use crate::rates::rates_route;
use crate::runge_kutta::STAGES;
use crate::scratch::WIDTH;

/// Operations per point of a first derivative, a second one and the filter, counted in the sweeps.
const SOLVE_FLOPS: [f64; 3] = [9.0, 12.0, 25.0];
/// For each variable and axis: its flux and its rate, and the copies to and from the scratch.
const FORMULA_FLOPS: f64 = 18.0;
/// Work that is not vectorised, in vector operations that take as long: a look-up in the table, and
/// a point on a side and in a sponge.
const LOOKUP_FLOPS: f64 = 200.0;
const MARGIN_FLOPS: [f64; 2] = [2000.0, 250.0];

/// One kind of pass along an axis.
struct PassCost {
    reads: usize,
    writes: usize,
    per_step: f64,
}

/// The rates' and the filter's.
fn passes(problem: &Problem, axis: usize) -> [PassCost; 2] {
    let (route, variables) = (rates_route(problem.places(), axis), problem.places().variables());
    let filters = if problem.filter.every == 0 { 0.0 } else { 1.0 / problem.filter.every as f64 };
    let (reads, writes) = (route.reads.len(), route.writes.len());
    [
        PassCost { reads, writes, per_step: STAGES.len() as f64 },
        PassCost { reads: variables, writes: variables, per_step: filters },
    ]
}

/// Of the transposes: a piece, and two messages each way.
pub(crate) fn buffer_bytes(problem: &Problem, grid: &Grid) -> Result<usize> {
    let mut values = 0;
    for axis in 0..problem.dimensions() {
        for (plan, pass) in transpose_along(axis, grid)?.iter().cycle().zip(passes(problem, axis)) {
            let cost = plan.clone().fields(pass.writes).round_plan().cost(grid.chunk().rank);
            values += cost.copied + 5 * cost.sent;
        }
    }
    Ok(values * size_of::<f64>())
}

pub(crate) fn work(problem: &Problem, grid: &Grid, rank: RankSpec) -> Result<Work> {
    let (places, owned, stages) = (problem.places(), grid.chunk().cells, STAGES.len() as f64);
    let (variables, points) = (places.variables() as f64, owned.len() as f64);
    let mut work = Work::default();
    work.kernel = if places.is_mixture { "dns flamelets" } else { "dns gas" }.into();
    // The stable step and its place, and the look-ups that missed.
    work.reductions = if places.is_mixture { 3.0 } else { 2.0 };
    // The change of the inlets' speed.
    work.reductions += f64::from(u8::from(problem.inlet.varies_in_time()));
    work.useful_threads = owned.row_count().div_ceil(WIDTH);
    let footprint = (Rows::new(owned, places.fields()).storage_len() * size_of::<f64>()) as f64;
    // The state is read once more for the stable step.
    let mut words = variables;
    for axis in 0..places.dimensions {
        let firsts = 2.0 * variables - 1.0 + if places.is_mixture { 2.0 } else { 0.0 };
        let rates = firsts * SOLVE_FLOPS[0]
            + (variables - 1.0) * SOLVE_FLOPS[1]
            + variables * FORMULA_FLOPS;
        // Lanes that have no line cost as much.
        let across = if axis == 0 { owned.row_count() } else { owned.shape()[0] };
        let padded = points * across.next_multiple_of(WIDTH) as f64 / across.max(1) as f64;
        let plan = transpose_along(axis, grid)?;
        let filter = variables * SOLVE_FLOPS[2];
        for (pass, flops) in passes(problem, axis).into_iter().zip([rates, filter]) {
            work.flops += pass.per_step * flops * padded;
            words += pass.per_step * (pass.reads + 2 * pass.writes) as f64;
            let rounds = plan.clone().map(|plan| plan.fields(pass.writes));
            work.parallel_loops +=
                pass.per_step * rounds.as_ref().map_or(1, |plan| 7 * plan.rounds()) as f64;
            let both_ways = |plan: TransposePlan| [plan.carrying(pass.reads), plan.reversed()];
            for plan in rounds.into_iter().flat_map(both_ways) {
                let per_step = pass.per_step * plan.rounds() as f64;
                work.exchanges.push(PlannedExchange::of::<f64>(plan.round_plan(), per_step));
            }
        }
        if plan.is_some() && rank.overlap == Overlap::On {
            work.overlapped_share += 1.0 / places.dimensions as f64;
        }
    }
    let [edge, damped] = Margin::counts(problem, owned).map(|count| count as f64);
    let lookups = if places.is_mixture { points * LOOKUP_FLOPS } else { 0.0 };
    work.flops += stages * (lookups + edge * MARGIN_FLOPS[0] + damped * MARGIN_FLOPS[1]);
    work.traffic =
        vec![MemoryTraffic { bytes: words * points * size_of::<f64>() as f64, footprint }];
    Ok(work)
}

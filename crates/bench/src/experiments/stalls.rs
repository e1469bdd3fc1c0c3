//! How long each kernel waits for memory.
//!
//! One that prefetches hides its traffic behind its arithmetic. One that gathers or strides waits
//! for longer than a stream of the same bytes would take. Which it is depends on the processor too.

use haloflux_core::Result;
use haloflux_run::{Blueprint, Context, Work};

use super::alone::{alone, steps_per_second, updates_per_second};
use crate::lab::enlarged_shape;
use crate::model::{MOST_STALL, NodeRates};
use crate::report::{Sheet, cells};
use crate::stopwatch::quartiles;
use crate::{BenchmarkCases, Lab, MachineProfile};

/// None of the sizes on which the model is checked.
const CELLS_PER_CORE: f64 = 5e5;
/// What the largest such problem needs, with room to spare.
const BYTES_PER_CORE: usize = 500 << 20;
/// Traffic that takes less than this share of the arithmetic's time is lost in the noise.
const LEAST_SHARE: f64 = 0.1;

/// Collective. It needs the profile's bandwidths, and is left out of a quick campaign.
pub(super) fn measure(
    lab: &Lab,
    benchmarks: &[BenchmarkCases],
    profile: &mut MachineProfile,
) -> Result<Option<Sheet>> {
    let (cores, rounds) = (lab.machine.cores, lab.effort.choose(0, 3));
    let is_able = lab.machine.free_bytes / cores >= BYTES_PER_CORE
        && profile.load_mut(cores).copy_bandwidth > 0.0;
    if rounds == 0 || lab.comm.range(is_able.into())?[0] == 0 {
        return Ok(None);
    }
    let title = "Waiting for memory, over the time of a stream of the same bytes";
    let mut sheet = Sheet::new("stalls", title, &["kernel", "stall"]);
    for blueprint in benchmarks.iter().flat_map(|solver| &solver.blueprints) {
        let shape = enlarged_shape(&blueprint.outline(&lab.context)?, CELLS_PER_CORE)?;
        let Some(large) = blueprint.with_cells(shape) else { continue };
        let (work, node) = (work_of(&*large, &lab.context)?, NodeRates { profile, busy: cores });
        let times = node.times(&work, 1);
        if times.of_streams() < LEAST_SHARE * times.arithmetic {
            continue;
        }
        let stall = |_| {
            let [cached, whole] = flop_seconds(lab, &**blueprint, shape)?;
            // The arithmetic is timed again beside it, because a machine's speed drifts.
            Ok(((whole - cached) * work.flops / times.of_streams()).clamp(0.0, MOST_STALL))
        };
        let stall = quartiles((0..rounds).map(stall).collect::<Result<Vec<_>>>()?);
        sheet.add(cells![&work.kernel, stall]);
        profile.stalls.insert(work.kernel, stall.median);
    }
    Ok(Some(sheet))
}

fn work_of(blueprint: &dyn Blueprint, context: &Context) -> Result<Work> {
    blueprint.outline(context)?.work_alone(context.tuning.simd)
}

/// Collective. The slowest core's time for an operation, in the cache and then at this `shape`.
fn flop_seconds(lab: &Lab, small: &(dyn Blueprint + Sync), shape: [usize; 3]) -> Result<[f64; 2]> {
    let (simd, time) = (lab.context.tuning.simd, lab.effort.trial());
    let mut seconds = vec![[0.0; 2]; lab.share_of(lab.machine.cores)];
    lab.on_cores(&mut seconds, |seconds| {
        *seconds = alone(simd, |context| {
            let large = small.with_cells(shape).expect("it was enlarged before");
            let mut solver = large.build(context)?;
            let whole = steps_per_second(&mut *solver, 2, time)? * work_of(&*large, context)?.flops;
            let updates = small.build(context)?.description().updates_per_step as f64;
            let cached = updates_per_second(small, context, time)? * work_of(small, context)?.flops
                / updates;
            Ok([cached.recip(), whole.recip()])
        })?;
        Ok(0.0)
    })?;
    lab.comm.greatest([0, 1].map(|nth| seconds.iter().map(|own| own[nth]).fold(0.0, f64::max)))
}

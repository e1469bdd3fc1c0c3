//! How fast each solver computes when memory does not hold it back.

use std::time::{Duration, Instant};

use haloflux_core::Result;
use haloflux_core::simd::SimdLevel;
use haloflux_core::team::Team;
use haloflux_io::picture::Panel;
use haloflux_run::Blueprint;

use super::alone::{alone, updates_per_second};
use super::stalls;
use crate::report::{Sheet, cells, figures};
use crate::stopwatch::{quartiles, rate_over};
use crate::{BenchmarkCases, Finding, Lab, MachineProfile};

pub(super) fn run(
    lab: &Lab,
    benchmarks: &[BenchmarkCases],
    profile: &mut MachineProfile,
) -> Result<Finding> {
    let mut finding = Finding::new(
        "Kernels in the cache",
        "Each busy core steps a problem of its own that fits its cache. These are a node's rates at the pace \
         of the slowest core, for which the ranks of a real run would wait. A second problem, far \
         beyond the caches, then shows how much of the time of its memory traffic each kernel waits for.",
    );
    let simd = lab.context.tuning.simd;
    let mut loads = vec![1, lab.machine.cores];
    loads.dedup();
    let mut tasks = Vec::new();
    for blueprint in benchmarks.iter().flat_map(|solver| &solver.blueprints) {
        tasks.extend(loads.iter().map(|&cores| (&**blueprint, cores)));
    }
    let mut rates = vec![Vec::new(); tasks.len()];
    for _ in 0..lab.effort.rounds() {
        for (&(blueprint, cores), rates) in tasks.iter().zip(&mut rates) {
            rates.push(node_rate(lab, blueprint, cores)?);
        }
    }
    let headings = ["kernel", "cores", "million updates/s", "GFLOP/s"];
    let mut sheet = Sheet::new("kernels", "By the cores that are used", &headings);
    let mut bars = Vec::new();
    for (&(blueprint, cores), rates) in tasks.iter().zip(rates) {
        let ((kernel, flops_per_update), rate) = (count(blueprint, simd)?, quartiles(rates));
        let flops = rate.scaled(1e-9 * flops_per_update);
        sheet.add(cells![&kernel, cores, rate.scaled(1e-6), flops]);
        bars.extend((cores == lab.machine.cores).then(|| flops.bar(&kernel)));
        profile.load_mut(cores).kernels.insert(kernel, 1e9 * flops.median);
    }
    if lab.machine.cores > 1 {
        profile.loop_seconds = loop_seconds(lab)?;
        let (threads, time) = (lab.machine.cores, figures(1e6 * profile.loop_seconds));
        finding.note(format!("Sharing a loop among {threads} threads takes {time} µs."));
    }
    finding.panels.push(Panel::bars("GFLOP/s on all of a node's cores", bars));
    finding.sheets.push(sheet);
    finding.sheets.extend(stalls::measure(lab, benchmarks, profile)?);
    Ok(finding)
}

/// Collective. The updates a second of so many `cores` of a node, at the pace of the slowest.
fn node_rate(lab: &Lab, blueprint: &(dyn Blueprint + Sync), cores: usize) -> Result<f64> {
    let (simd, time) = (lab.context.tuning.simd, lab.effort.trial() / 2);
    let own = lab.on_cores(&mut vec![(); lab.share_of(cores)], |_| {
        alone(simd, |context| updates_per_second(blueprint, context, time))
    })?;
    let [slowest] = lab.comm.greatest([own.into_iter().map(f64::recip).fold(0.0, f64::max)])?;
    Ok(cores as f64 / slowest)
}

/// Collective. `profile` with one kernel at the speed that it has now, on one core or on all.
pub(super) fn refreshed(
    lab: &Lab,
    profile: &MachineProfile,
    blueprint: &(dyn Blueprint + Sync),
    is_alone: bool,
) -> Result<MachineProfile> {
    let (mut profile, cores) = (profile.clone(), if is_alone { 1 } else { lab.machine.cores });
    let (kernel, flops_per_update) = count(blueprint, lab.context.tuning.simd)?;
    let flops = flops_per_update * node_rate(lab, blueprint, cores)?;
    profile.load_mut(cores).kernels.insert(kernel, flops);
    Ok(profile)
}

/// The kernel's name, and its operations for each update.
fn count(blueprint: &(dyn Blueprint + Sync), simd: SimdLevel) -> Result<(String, f64)> {
    alone(simd, |context| {
        let work = blueprint.outline(context)?.work_alone(simd)?;
        let updates = blueprint.build(context)?.description().updates_per_step;
        Ok((work.kernel, work.flops / updates as f64))
    })
}

/// Collective. What it costs to hand a loop to all of a node's cores, and to see it end.
fn loop_seconds(lab: &Lab) -> Result<f64> {
    // Long enough that the caller cannot take every task itself.
    const TASK: Duration = Duration::from_micros(5);
    let task = |_| {
        let start = Instant::now();
        while start.elapsed() < TASK {}
    };
    let time = || {
        let team = Team::new(lab.machine.cores)?;
        let rate = rate_over(lab.effort.trial(), || {
            team.for_each(team.threads(), task, || {});
            Ok(1.0)
        });
        rate.map(|rate| (1.0 / rate - TASK.as_secs_f64()).max(0.0))
    };
    let mut seconds = 0.0;
    lab.comm.among(lab.comm.rank() == 0, &mut |_| {
        lab.machine.borrowing(lab.machine.nodes[0].len(), time).map(|own| seconds = own)
    })?;
    Ok(lab.comm.greatest([seconds])?[0])
}

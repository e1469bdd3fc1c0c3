//! What a node's memory and arithmetic units can do, by the cores that are used.

use std::collections::BTreeMap;

use haloflux_core::Result;
use haloflux_io::picture::{Curve, Panel, Scale, Stroke};
use haloflux_workloads::{Access, CoreArrays, arithmetic};

use crate::machine::doublings;
use crate::report::{Sheet, TableCell, cells, figures};
use crate::stopwatch::{quartiles, rate_over};
use crate::system::PageKind;
use crate::{Finding, Lab, MachineProfile, Quartiles};

const ROUNDS_OF_ARITHMETIC: usize = 20_000;
const HEADINGS: [&str; 6] =
    ["copy", "copy 2 × 19", "in place", "reading", "multiply and add", "fused"];

pub(super) fn run(lab: &Lab, profile: &mut MachineProfile) -> Result<Finding> {
    let mut finding = Finding::new(
        "Memory and arithmetic",
        "The rates of one node, while all nodes work. Copies have 2 streams, or 2 × 19 like lattice Boltzmann \
         with two grids, and count three bytes for each that they copy, because a store first fetches its \
         line. The update of 19 streams in place counts two. Only lattice Boltzmann and hydro fuse a \
         multiplication with an addition.",
    );
    let unit = |nth: usize| if nth < 4 { "GB/s" } else { "GFLOP/s" };
    let headings = HEADINGS.iter().enumerate().map(|(nth, name)| format!("{name} ({})", unit(nth)));
    let mut by_cores =
        Sheet::new("by cores", "Far beyond the caches", &["cores"]).with_columns(headings);
    let (loads, mut size_rows) = (doublings(lab.machine.cores), BTreeMap::new());
    let title = "GB/s in place, by the size of each core's arrays";
    let headings = loads.iter().map(|cores| format!("{cores} busy"));
    let mut by_size = Sheet::new("by size", title, &["bytes"]).with_columns(headings);
    let (mut curves, mut size_curves) = (HEADINGS.map(|_| Vec::new()), Vec::new());
    for (nth, &cores) in loads.iter().enumerate() {
        let beyond = beyond_caches(lab, cores);
        let powers = (18..).step_by(lab.effort.choose(3, 1)).map(|power| 1 << power);
        let sizes: Vec<usize> =
            powers.take_while(|&bytes| bytes < beyond).chain([beyond]).collect();
        let mut tasks: Vec<_> =
            sizes.iter().map(|&bytes| (Access::Update, bytes, PageKind::Huge)).collect();
        let others = [Access::Copy, Access::CopyStreams, Access::Read];
        tasks.extend(others.map(|access| (access, beyond, PageKind::Huge)));
        let mut updates = bandwidths(lab, cores, &tasks)?;
        let copies = updates.split_off(sizes.len());
        let (unfused, fused) = (peak(lab, cores, false)?, peak(lab, cores, true)?);
        let rates = [copies[0], copies[1], updates[sizes.len() - 1], copies[2], unfused, fused];

        let load = profile.load_mut(cores);
        (load.copy_bandwidth, load.peak_flops) = (rates[1].median, unfused.median);
        load.read_bandwidth = Some(rates[3].median);
        load.update_bandwidth =
            sizes.iter().zip(&updates).map(|(&bytes, rate)| [bytes as f64, rate.median]).collect();

        by_cores.add_with(cells![cores], rates.map(|rate| rate.scaled(1e-9)));
        for (&bytes, rate) in sizes.iter().zip(&updates) {
            let row = size_rows.entry(bytes).or_insert_with(|| vec![TableCell::Empty; loads.len()]);
            row[nth] = rate.scaled(1e-9).into();
        }
        for (curve, rate) in curves.iter_mut().zip(rates) {
            curve.push([cores as f64, 1e-9 * rate.median]);
        }
        let points = load.update_bandwidth.iter().map(|[bytes, rate]| [*bytes, 1e-9 * rate]);
        size_curves.push(Curve::new(format!("{cores} busy"), Stroke::MarkedLine, points));
    }
    size_rows.into_iter().for_each(|(bytes, rates)| by_size.add_with(cells![bytes], rates));
    let in_place = curves[2][curves[2].len() - 1][1];
    finding.note(format!(
        "With one sweep in place for each step, a node's memory allows {} million D3Q19 updates a second, at 304 B each.",
        figures(1e3 * in_place / 304.0)
    ));
    let curve = |(name, points)| Curve::new(name, Stroke::MarkedLine, points);
    let mut curves: Vec<_> = HEADINGS.into_iter().zip(curves).map(curve).collect();
    let (across, flops) = (("cores used", Scale::Doubling), curves.split_off(4));
    let across_sizes = ("each core's arrays", Scale::Bytes);
    finding.panels = vec![
        Panel::scaled(across, ("GB/s", Scale::FromZero), curves),
        Panel::scaled(across, ("GFLOP/s", Scale::FromZero), flops),
        Panel::scaled(across_sizes, ("GB/s in place", Scale::FromZero), size_curves),
    ];
    finding.sheets = vec![by_cores, by_size];
    Ok(finding)
}

/// A size for each core's arrays, of which the caches hold little.
pub(super) fn beyond_caches(lab: &Lab, cores: usize) -> usize {
    // About four times as much is allocated at once.
    let affordable = lab.machine.free_bytes / (8 * cores);
    (lab.effort.choose(4, 8) * lab.machine.cache_bytes / cores)
        .clamp(64 << 20, 1 << 30)
        .min(affordable)
}

/// Collective. A node's bytes a second, for each way to go through so many bytes on each of `cores`.
pub(super) fn bandwidths(
    lab: &Lab,
    cores: usize,
    tasks: &[(Access, usize, PageKind)],
) -> Result<Vec<Quartiles>> {
    let simd = lab.context.tuning.simd;
    let allocate = |&(access, bytes, _): &(Access, usize, PageKind)| {
        (0..lab.share_of(cores)).map(|_| CoreArrays::new(access, bytes, simd)).collect()
    };
    let mut arrays: Vec<Vec<CoreArrays>> = lab.comm.agree(tasks.iter().map(allocate).collect())?;
    for (arrays, (.., pages)) in arrays.iter_mut().zip(tasks) {
        pages.during(|| lab.on_cores(arrays, |own| Ok(own.pass())))?;
        // Ranks in one process share the setting.
        lab.comm.barrier()?;
    }
    let (mut rates, turn) = (vec![Vec::new(); tasks.len()], 3 * lab.effort.turn());
    for _ in 0..lab.effort.rounds() {
        for (arrays, rates) in arrays.iter_mut().zip(&mut rates) {
            rates.push(lab.node_rate(arrays, |own| {
                // The first passes fill the caches.
                rate_over(turn / 2, || Ok(own.pass()))?;
                rate_over(turn, || Ok(own.pass()))
            })?);
        }
    }
    arrays.iter().flatten().try_for_each(CoreArrays::verify)?;
    Ok(rates.into_iter().map(quartiles).collect())
}

pub(super) fn peak(lab: &Lab, cores: usize, is_fused: bool) -> Result<Quartiles> {
    let (simd, turn) = (lab.context.tuning.simd, 3 * lab.effort.turn());
    let rate = |_: &mut ()| rate_over(turn, || arithmetic(simd, is_fused, ROUNDS_OF_ARITHMETIC));
    let rates =
        (0..lab.effort.rounds()).map(|_| lab.node_rate(&mut vec![(); lab.share_of(cores)], rate));
    Ok(quartiles(rates.collect::<Result<Vec<_>>>()?))
}

//! What a node's memory and arithmetic units can do, by the cores that are used.

use std::collections::BTreeMap;

use haloflux_core::Result;
use haloflux_io::picture::{Curve, Panel, Scale, Stroke};

use super::loops::{Access, CoreArrays, arithmetic};
use crate::machine::doublings;
use crate::report::{Sheet, TableCell, figures};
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
         line. The update of 19 streams in place counts two. The solvers never fuse a multiplication with \
         an addition.",
    );
    let units = HEADINGS
        .iter()
        .enumerate()
        .map(|(nth, name)| format!("{name} ({})", if nth < 4 { "GB/s" } else { "GFLOP/s" }));
    let mut by_cores =
        Sheet::new("by cores", "Far beyond the caches", ["cores".into()].into_iter().chain(units));
    let loads = doublings(lab.site.cores);
    let headings =
        ["bytes".into()].into_iter().chain(loads.iter().map(|cores| format!("{cores} busy")));
    let (mut by_size, mut size_rows) = (
        Sheet::new("by size", "GB/s in place, by the size of each core's arrays", headings),
        BTreeMap::new(),
    );
    let (mut curves, mut size_curves) = (HEADINGS.map(|_| Vec::new()), Vec::new());
    for (nth, &cores) in loads.iter().enumerate() {
        let beyond = beyond_caches(lab, cores);
        let in_caches = (18..)
            .step_by(lab.effort.choose(3, 1))
            .map(|power| 1 << power)
            .take_while(|&bytes| bytes < beyond);
        let sizes: Vec<usize> = in_caches.chain([beyond]).collect();
        let tasks = sizes.iter().map(|&bytes| (Access::Update, bytes)).chain([
            (Access::Copy, beyond),
            (Access::CopyStreams, beyond),
            (Access::Read, beyond),
        ]);
        let mut updates = bandwidths(
            lab,
            cores,
            &tasks.map(|(access, bytes)| (access, bytes, PageKind::Huge)).collect::<Vec<_>>(),
        )?;
        let copies = updates.split_off(sizes.len());
        let rates = [
            copies[0],
            copies[1],
            updates[sizes.len() - 1],
            copies[2],
            peak::<false>(lab, cores)?,
            peak::<true>(lab, cores)?,
        ];

        let load = profile.load_mut(cores);
        (load.copy_bandwidth, load.peak_flops) = (rates[1].median, rates[4].median);
        load.read_bandwidth = Some(rates[3].median);
        load.update_bandwidth =
            sizes.iter().zip(&updates).map(|(&bytes, rate)| [bytes as f64, rate.median]).collect();

        let in_billions = |rate: Quartiles| TableCell::from(rate.map(|rate| 1e-9 * rate));
        by_cores.add([cores.into()].into_iter().chain(rates.map(in_billions)));
        for (&bytes, &rate) in sizes.iter().zip(&updates) {
            size_rows.entry(bytes).or_insert_with(|| vec![TableCell::Empty; loads.len()])[nth] =
                in_billions(rate);
        }
        curves
            .iter_mut()
            .zip(rates)
            .for_each(|(curve, rate)| curve.push([cores as f64, 1e-9 * rate.median]));
        let points = load.update_bandwidth.iter().map(|[bytes, rate]| [*bytes, 1e-9 * rate]);
        size_curves.push(Curve::new(format!("{cores} busy"), Stroke::MarkedLine, points));
    }
    size_rows
        .into_iter()
        .for_each(|(bytes, rates)| by_size.add([bytes.into()].into_iter().chain(rates)));
    let in_place = curves[2][curves[2].len() - 1][1];
    finding.notes.push(format!(
        "With one sweep in place for each step, a node's memory allows {} million D3Q19 updates a second, at 304 B each.",
        figures(1e3 * in_place / 304.0)
    ));
    let mut curves: Vec<_> = HEADINGS
        .iter()
        .zip(curves)
        .map(|(name, points)| Curve::new(*name, Stroke::MarkedLine, points))
        .collect();
    let (across, flops) = (("cores used", Scale::Doubling), curves.split_off(4));
    finding.panels = vec![
        Panel::scaled(across, ("GB/s", Scale::FromZero), curves),
        Panel::scaled(across, ("GFLOP/s", Scale::FromZero), flops),
        Panel::scaled(
            ("each core's arrays", Scale::Bytes),
            ("GB/s in place", Scale::FromZero),
            size_curves,
        ),
    ];
    finding.sheets = vec![by_cores, by_size];
    Ok(finding)
}

/// A size for each core's arrays, of which the caches hold little.
pub(super) fn beyond_caches(lab: &Lab, cores: usize) -> usize {
    // About four times as much is allocated at once.
    let affordable = lab.site.free_bytes / (8 * cores);
    (lab.effort.choose(4, 8) * lab.site.cache_bytes / cores)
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

pub(super) fn peak<const FUSED: bool>(lab: &Lab, cores: usize) -> Result<Quartiles> {
    let (simd, turn) = (lab.context.tuning.simd, 3 * lab.effort.turn());
    let rate = |_: &mut ()| rate_over(turn, || arithmetic::<FUSED>(simd, ROUNDS_OF_ARITHMETIC));
    let rates =
        (0..lab.effort.rounds()).map(|_| lab.node_rate(&mut vec![(); lab.share_of(cores)], rate));
    Ok(quartiles(rates.collect::<Result<Vec<_>>>()?))
}

//! The finite-element study's experiment: both products, and gather, scatter-add and reduction.

use haloflux_core::Result;
use haloflux_core::grid::Grid;
use haloflux_io::picture::Panel;
use haloflux_run::{Blueprint, Routine, RoutineKind};
use haloflux_workloads::Access;

use super::memory::{bandwidths, beyond_caches, peak};
use crate::report::{Sheet, cells, figures};
use crate::statistics::Comparison;
use crate::system::PageKind;
use crate::trial::{Candidate, TrialSeries};
use crate::{Finding, Lab, Subject};

/// The nodes of a core on which products are far beyond the caches, and on which communication shows.
pub(super) const NODES_PER_CORE: [f64; 2] = [170_000.0, 8000.0];

pub(super) fn has_routines(subject: &Subject) -> bool {
    !subject.blueprint.routines().is_empty()
}

/// Products are timed on the first subject, and communication on the second.
pub(super) fn run(lab: &Lab, [large, small]: [&Subject; 2]) -> Result<Finding> {
    let mut finding = Finding::new(
        "The routines of an implicit solver",
        "Each runs alone on the solver's mesh. A product's bytes are the least that it must move, and its bounds are \
         the fastest way to read memory, and unfused arithmetic. The solver's own reduction is the collective.",
    );
    products(lab, large, &mut finding)?;
    communication(lab, small, &mut finding)?;
    iterations(lab, small, &mut finding)?;
    Ok(finding)
}

/// Collective. The bytes that all nodes read in a second, from arrays of at least so many `bytes`, and their
/// operations. A host may have more cache than it tells of.
fn bounds(lab: &Lab, bytes: f64) -> Result<[f64; 2]> {
    let (cores, nodes) = (lab.machine.cores, lab.machine.nodes.len() as f64);
    let each = beyond_caches(lab, cores).max((bytes / nodes) as usize / cores);
    let tasks = [Access::Read, Access::ReadStreams].map(|access| (access, each, PageKind::Huge));
    let reading =
        bandwidths(lab, cores, &tasks)?.iter().map(|rate| rate.median).fold(0.0, f64::max);
    Ok([reading, peak(lab, cores, false)?.median].map(|rate| nodes * rate))
}

fn products(lab: &Lab, subject: &Subject, finding: &mut Finding) -> Result<()> {
    let mut routines = subject.blueprint.routines();
    routines.retain(|routine| routine.kind == RoutineKind::Computes);
    let entries = routines.iter().map(|own| Candidate::new(own.name, &*own.blueprint, lab.setup()));
    let counts = |blueprint: &dyn Blueprint| {
        let outline = blueprint.outline(&lab.context)?;
        let work = outline.work_of(&Grid::alone(outline.domain)?, lab.context.rank_spec()?)?;
        let bytes = work.traffic.iter().chain(&work.reading).map(|traffic| traffic.bytes).sum();
        Result::Ok([bytes, work.flops])
    };
    let most = routines.iter().try_fold(0.0, |most, routine| {
        counts(&*routine.blueprint).map(|[bytes, _]| bytes.max(most))
    })?;
    let before = bounds(lab, most)?;
    let series = TrialSeries::run(lab, entries.collect(), lab.effort.rounds())?;
    // The machine may drift, so the products face the higher of two measures.
    let after = bounds(lab, most)?;
    let [bandwidth, arithmetic] = [0, 1].map(|nth| before[nth].max(after[nth]));
    let headings = [
        "product",
        "time (ms)",
        "over the first",
        "GB/s",
        "of memory (%)",
        "GFLOP/s",
        "of peak (%)",
    ];
    let mut sheet = Sheet::new("products", &subject.name, &headings);
    for entry in &series.entries {
        let [bytes, flops] = counts(entry.blueprint)?;
        let rate = |count: f64| entry.seconds().map(|seconds| count / seconds);
        let measures = [
            entry.milliseconds(),
            series.entries[0].percent_of(entry).scaled(0.01),
            rate(1e-9 * bytes),
            rate(100.0 * bytes / bandwidth),
            rate(1e-9 * flops),
            rate(100.0 * flops / arithmetic),
        ];
        sheet.add_with(cells![&entry.name], measures);
    }
    let [bandwidth, arithmetic] = [bandwidth, arithmetic].map(|rate| figures(1e-9 * rate));
    finding.note(format!(
        "The bounds are {bandwidth} GB/s and {arithmetic} GFLOP/s. The study's matrix-free solver reached 33% of the \
         peak on a vector machine, and 8 to 10% on Intel's processors."
    ));
    finding.notes.extend(series.notes(&subject.name));
    finding.sheets.push(sheet);
    Ok(())
}

/// Collective. Times a problem under the first so many exchangers.
fn under_exchangers<'b>(
    lab: &Lab,
    blueprint: &'b dyn Blueprint,
    most: usize,
) -> Result<TrialSeries<'b>> {
    let under = |(exchanger, _)| Candidate::under(exchanger, blueprint, lab.setup());
    TrialSeries::run(lab, lab.buffered().take(most).map(under).collect(), Comparison::FEWEST_ROUNDS)
}

fn communication(lab: &Lab, subject: &Subject, finding: &mut Finding) -> Result<()> {
    let title = format!("{}, on {} ranks", subject.name, lab.comm.size());
    let mut sheet = Sheet::new("communication", title, &["routine", "way", "time (µs)"]);
    for Routine { name, kind, blueprint } in subject.blueprint.routines() {
        let series = match kind {
            RoutineKind::Computes => continue,
            RoutineKind::Exchanges => under_exchangers(lab, &*blueprint, usize::MAX)?,
            RoutineKind::Collective => under_exchangers(lab, &*blueprint, 1)?,
        };
        let mut bars = Vec::new();
        for entry in &series.entries {
            let way = if kind == RoutineKind::Collective { "collective" } else { &entry.name };
            let time = entry.seconds().scaled(1e6);
            bars.push(time.bar(way));
            sheet.add(cells![name, way, time]);
        }
        finding.notes.extend(series.one_sided_verdict(name));
        finding.notes.extend(series.notes(name));
        if kind == RoutineKind::Exchanges {
            finding.panels.push(Panel::bars("µs", bars).headed(name));
        }
    }
    finding.sheets.push(sheet);
    Ok(())
}

fn iterations(lab: &Lab, subject: &Subject, finding: &mut Finding) -> Result<()> {
    let headings = [
        "exchanger",
        "iteration (ms)",
        "packing (%)",
        "waiting (%)",
        "reducing (%)",
        "communicating (%)",
    ];
    let mut sheet =
        Sheet::new("iterations", "Whole iterations, with the wait for slower ranks", &headings);
    let series = under_exchangers(lab, &*subject.blueprint, usize::MAX)?;
    for entry in &series.entries {
        let shares = [1..2, 2..3, 3..4, 1..4].map(|parts| {
            entry.median(|trial| {
                100.0 * trial.parts[parts.clone()].iter().sum::<f64>() / trial.seconds
            })
        });
        sheet.add_with(cells![&entry.name, entry.milliseconds()], shares);
    }
    finding.notes.extend(series.one_sided_verdict("An iteration"));
    finding.notes.extend(series.notes(&subject.name));
    finding.sheets.push(sheet);
    Ok(())
}

//! The model against real runs, none of which went into the profile.

use haloflux_core::Result;
use haloflux_core::comm::ExchangerKind;
use haloflux_core::grid::Split;
use haloflux_io::picture::{Curve, Panel, Scale, Stroke};

use super::kernels;
use crate::report::{Sheet, cells, figures};
use crate::stopwatch::quartiles;
use crate::trial::{BatchChoice, Candidate, Setup, TrialSeries};
use crate::{Allocation, BenchmarkCases, Finding, Lab, MachineProfile, StepCost, Subject};

/// From blocks on which messages count, to ones far beyond the caches.
const CELLS_PER_CORE: [f64; 3] = [9e3, 1.2e5, 1.5e6];

pub(super) fn run(
    lab: &Lab,
    benchmarks: &[BenchmarkCases],
    case: Option<&Subject>,
    profile: &MachineProfile,
) -> Result<Finding> {
    let mut finding = Finding::new(
        "The model against real runs",
        "Each run is predicted from the profile alone, which knows none of their sizes, and no solver on more than \
         one rank or thread. The error is the predicted time over the measured one, less one. \
         The speed of a shared machine drifts, so each kernel is also timed in the cache just before each run. The \
         error without drift is that of a prediction from this rate.",
    );
    let (ways, mut enlarged) = (ways(lab), Vec::new());
    let sizes = &CELLS_PER_CORE[..lab.effort.choose(2, 3)];
    let cores = (lab.machine.cores * lab.machine.nodes.len()) as f64;
    for (nth, blueprint) in benchmarks.iter().flat_map(|solver| &solver.blueprints).enumerate() {
        let kernel = blueprint.outline(&lab.context)?.work_alone(lab.context.tuning.simd)?.kernel;
        for (size, cells) in sizes.iter().enumerate() {
            let subject = lab.enlarged(&format!("{kernel},"), &**blueprint, cells * cores)?;
            let way = ways[(nth + size) % ways.len()];
            enlarged.extend(subject.map(|subject| (subject, way, &**blueprint)));
        }
    }
    let runs = enlarged.iter().map(|(subject, setup, _)| (subject, *setup));
    let entries = runs.chain(case.map(|case| (case, lab.setup()))).map(|(subject, setup)| {
        let setup = Setup { batch: BatchChoice::Usual, ..setup };
        Candidate::new(&subject.name, &*subject.blueprint, setup)
    });
    let mut series = TrialSeries::run(lab, entries.collect(), 1)?;
    // For each entry and each round after the first: the profile just then, and the time of a step.
    let mut paired = vec![Vec::new(); series.entries.len()];
    for _ in 0..lab.effort.choose(0, 4) {
        for (entry, paired) in series.entries.iter_mut().zip(&mut paired) {
            let is_alone = entry.setup.ranks * entry.setup.threads == 1;
            let small = enlarged.iter().find(|own| own.0.name == entry.name);
            let now =
                small.map(|own| kernels::refreshed(lab, profile, own.2, is_alone)).transpose()?;
            if let Ok(trial) = lab.trial(entry.blueprint, entry.setup, false)? {
                paired.extend(now.map(|now| (now, trial.seconds)));
                entry.trials.push(trial);
            }
        }
    }

    let headings = [
        "case",
        "ranks",
        "threads",
        "decomposition",
        "exchanger",
        "measured (ms)",
        "predicted (ms)",
        "error (%)",
        "error without drift (%)",
    ];
    let (mut sheet, mut points) = (Sheet::new("runs", "The time of a step", &headings), Vec::new());
    let mut steady_errors = Vec::new();
    for (entry @ Candidate { name, setup, .. }, paired) in series.entries.iter().zip(paired) {
        let Setup { ranks, threads, exchanger, .. } = *setup;
        let split = Split(entry.trials[0].decomposition);
        let ranks_per_node =
            Some(lab.machine.ranks_per_node() / threads.div_ceil(lab.machine.threads));
        let allocation =
            Allocation { ranks_per_node, exchanger, tuning: setup.cut(split).full_tuning() };
        let outline = entry.blueprint.outline(&lab.context)?;
        let predicted = match StepCost::of(&outline, profile, &allocation, ranks) {
            Ok(cost) => 1e3 * cost.seconds(),
            Err(refusal) => {
                finding.note(format!("{name} was not predicted: {refusal}."));
                continue;
            }
        };
        let measured = entry.milliseconds();
        points.push([measured.median, predicted]);
        let error = 100.0 * (predicted / measured.median - 1.0);
        let mut in_rounds = Vec::new();
        for (now, seconds) in paired {
            let cost = StepCost::of(&outline, &now, &allocation, ranks)?;
            in_rounds.push(100.0 * (cost.seconds() / seconds - 1.0));
        }
        let steady = if in_rounds.is_empty() { error } else { quartiles(in_rounds).median };
        steady_errors.push(steady.abs());
        let (split, exchanger) = (split.to_string(), exchanger.name());
        sheet.add(cells![
            name, ranks, threads, split, exchanger, measured, predicted, error, steady
        ]);
    }
    finding.notes.extend(series.notes("The model"));
    if !points.is_empty() {
        let errors = || {
            points.iter().map(|[measured, predicted]| 100.0 * (predicted / measured - 1.0).abs())
        };
        let (median, worst) = (quartiles(errors()).median, errors().fold(0.0, f64::max));
        let steady = quartiles(steady_errors).median;
        finding.note(format!(
            "Over {} runs the median error is {}%, and the worst {}%. Without drift the median is {}%.",
            points.len(),
            figures(median),
            figures(worst),
            figures(steady)
        ));
        let headings = ["runs", "median error (%)", "worst error (%)", "median without drift (%)"];
        let mut summary = Sheet::new("errors", "In all", &headings);
        summary.add(cells![points.len(), median, worst, steady]);
        finding.sheets = vec![sheet, summary];
        finding.panels.push(panel(points));
    }
    Ok(finding)
}

/// The job as it is, cut across the fast axis under two-sided messages, with threads for ranks, and on one rank.
fn ways(lab: &Lab) -> Vec<Setup> {
    let (whole, per_node) = (lab.setup().cut(Split::AUTO), lab.machine.ranks_per_node());
    let two_sided =
        lab.all_exchangers().map(|entry| entry.0).find(|&kind| kind == ExchangerKind::TwoSided);
    let across_x = Split(if whole.ranks.is_multiple_of(2) { [2, 0, 0] } else { [0; 3] });
    let is_small = whole.ranks <= 2 && lab.machine.nodes.len() == 1;
    vec![
        whole,
        Setup { exchanger: two_sided.unwrap_or(whole.exchanger), ..whole.cut(across_x) },
        whole.on(lab.machine.nodes.len(), whole.threads * per_node),
        whole.on(if is_small { 1 } else { whole.ranks.div_ceil(2).max(2) }, whole.threads),
    ]
}

fn panel(points: Vec<[f64; 2]>) -> Panel {
    let times = || points.iter().flatten().copied();
    let ends = [times().fold(f64::INFINITY, f64::min), times().fold(0.0, f64::max)];
    let band = [0.8, 1.2].map(|factor| ends.map(|time| [time, factor * time]));
    let curves = vec![
        Curve::new("exact", Stroke::Line, ends.map(|time| [time, time])),
        Curve::new("runs", Stroke::Marks, points),
        // One curve there and back, so that both edges have one colour.
        Curve::new("20% off", Stroke::Line, [band[0][0], band[0][1], band[1][1], band[1][0]])
            .dashed_after(0),
    ];
    Panel::scaled(("measured ms a step", Scale::Log), ("predicted ms a step", Scale::Log), curves)
}

//! The model against real runs, none of which went into the profile.

use haloflux_core::Result;
use haloflux_core::comm::ExchangerKind;
use haloflux_core::grid::Split;
use haloflux_io::picture::{Curve, Panel, Scale, Stroke};

use crate::report::{Sheet, figures};
use crate::stopwatch::quartiles;
use crate::trial::{BatchChoice, Candidate, Setup, TrialSeries};
use crate::{Allocation, BenchmarkCases, Finding, Lab, MachineProfile, StepCost, Subject};

/// From blocks on which messages count, to ones far beyond the caches.
const CELLS_PER_CORE: [f64; 3] = [9e3, 1.2e5, 1.5e6];

pub(super) fn run(
    lab: &Lab,
    benchmark_cases: &[BenchmarkCases],
    case: Option<&Subject>,
    profile: &MachineProfile,
) -> Result<Finding> {
    let mut finding = Finding::new(
        "The model against real runs",
        "Each run is predicted from the profile alone, which knows none of their sizes, and no solver on more than \
         one rank or thread. The error is the predicted time over the measured one, less one.",
    );
    let (ways, mut enlarged) = (ways(lab), Vec::new());
    let sizes = &CELLS_PER_CORE[..lab.effort.choose(2, 3)];
    for (nth, benchmark_case) in
        benchmark_cases.iter().flat_map(|benchmark_cases| &benchmark_cases.blueprints).enumerate()
    {
        let kernel =
            benchmark_case.outline(&lab.context)?.work_alone(lab.context.tuning.simd)?.kernel;
        for (size, cells) in sizes.iter().enumerate() {
            let (setup, cores) =
                (ways[(nth + size) % ways.len()], lab.site.cores * lab.site.nodes.len());
            enlarged.extend(
                lab.enlarged(&format!("{kernel},"), &**benchmark_case, cells * cores as f64)?
                    .map(|subject| (subject, setup)),
            );
        }
    }
    let runs = enlarged
        .iter()
        .map(|(subject, setup)| (subject, *setup))
        .chain(case.map(|case| (case, lab.setup())));
    let entries = runs.map(|(subject, setup)| {
        Candidate::new(
            &subject.name,
            &*subject.blueprint,
            Setup { pace: BatchChoice::Usual, ..setup },
        )
    });
    let series = TrialSeries::run(lab, entries.collect(), lab.effort.choose(1, 5))?;

    let headings = [
        "case",
        "ranks",
        "threads",
        "decomposition",
        "exchanger",
        "measured (ms)",
        "predicted (ms)",
        "error (%)",
    ];
    let (mut sheet, mut points) = (Sheet::new("runs", "The time of a step", headings), Vec::new());
    for entry @ Candidate { setup, .. } in &series.entries {
        let (split, per_node) = (
            Split(entry.trials[0].decomposition),
            lab.site.ranks_per_node() / setup.threads.div_ceil(lab.site.threads),
        );
        let allocation = Allocation {
            ranks_per_node: Some(per_node),
            exchanger: setup.exchanger,
            tuning: setup.cut(split).tuned(|tuning| tuning.threads = Some(setup.threads)).tuning,
        };
        let predicted = match StepCost::of(
            &entry.blueprint.outline(&lab.context)?,
            profile,
            &allocation,
            setup.ranks,
        ) {
            Ok(cost) => 1e3 * cost.seconds(),
            Err(refusal) => {
                finding.notes.push(format!("{} was not predicted: {refusal}.", entry.name));
                continue;
            }
        };
        let measured = entry.milliseconds();
        points.push([measured.median, predicted]);
        sheet.add([
            entry.name.as_str().into(),
            setup.ranks.into(),
            setup.threads.into(),
            split.to_string().into(),
            setup.exchanger.name().into(),
            measured.into(),
            predicted.into(),
            (100.0 * (predicted / measured.median - 1.0)).into(),
        ]);
    }
    finding.notes.extend(series.notes("The model"));
    if !points.is_empty() {
        let errors = || {
            points.iter().map(|[measured, predicted]| 100.0 * (predicted / measured - 1.0).abs())
        };
        let (median, worst) = (quartiles(errors()).median, errors().fold(0.0, f64::max));
        finding.notes.push(format!(
            "Over {} runs the median error is {}%, and the worst {}%.",
            points.len(),
            figures(median),
            figures(worst)
        ));
        let mut summary =
            Sheet::new("errors", "In all", ["runs", "median error (%)", "worst error (%)"]);
        summary.add([points.len().into(), median.into(), worst.into()]);
        finding.sheets = vec![sheet, summary];
        finding.panels.push(panel(points));
    }
    Ok(finding)
}

/// The job as it is, cut across the fast axis under two-sided messages, with threads for ranks, and on one rank.
fn ways(lab: &Lab) -> Vec<Setup> {
    let (whole, per_node) = (lab.setup().cut(Split::AUTO), lab.site.ranks_per_node());
    let two_sided =
        lab.all_exchangers().map(|entry| entry.0).find(|&kind| kind == ExchangerKind::TwoSided);
    let across_x = Split(if whole.ranks.is_multiple_of(2) { [2, 0, 0] } else { [0; 3] });
    vec![
        whole,
        Setup { exchanger: two_sided.unwrap_or(whole.exchanger), ..whole.cut(across_x) },
        whole.on(lab.site.nodes.len(), whole.threads * per_node),
        if whole.ranks <= 2 && lab.site.nodes.len() == 1 {
            whole.on(1, whole.threads)
        } else {
            whole.on(whole.ranks.div_ceil(2).max(2), whole.threads)
        },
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

//! A case on more and more of the job's ranks, and in other shapes on all of them.

use haloflux_core::Result;
use haloflux_core::grid::Split;
use haloflux_io::picture::{Curve, Panel, Scale, Stroke};

use crate::machine::doublings;
use crate::report::{Sheet, cells};
use crate::trial::{Candidate, Setup, TrialSeries};
use crate::{Finding, Lab, Subject};

pub(super) fn run(lab: &Lab, subjects: &[Subject]) -> Result<Finding> {
    let mut finding = Finding::new(
        "Scaling",
        "Part of the job's ranks run, filling node after node, while the others sleep. In strong scaling they \
         share the whole case. In weak scaling each has as many cells as on the whole job. Efficiency is the \
         speed of a rank against that on the fewest ranks.",
    );
    let shared = ["case", "ranks", "threads", "decomposition", "step (ms)", "million updates/s"];
    let sheet = |name, title: &str, last| Sheet::new(name, title, &shared).with_columns([last]);
    let mut sheets = [
        sheet("strong", "Strong scaling", "efficiency (%)"),
        sheet("weak", "Weak scaling", "efficiency (%)"),
        sheet("by decomposition", "By decomposition", "speed against the first (%)"),
        sheet("by threads", "Ranks against threads", "speed against the first (%)"),
    ];
    let (whole, counts) = (lab.setup(), doublings(lab.comm.size()));
    for Subject { name, blueprint } in subjects {
        let blueprint = &**blueprint;
        let cells = blueprint.outline(&lab.context)?.domain.region().len() as f64;
        let share = |ranks: usize| cells * ranks as f64 / whole.ranks as f64;
        let resized = counts.iter().map(|&ranks| lab.rescaled(blueprint, share(ranks)));
        let resized = resized.collect::<Result<Option<Vec<_>>>>()?.unwrap_or_else(|| {
            finding.note(format!("{name} has no weak scaling, because its bodies fix its size."));
            Vec::new()
        });
        let on = |ranks: usize, blueprint| {
            Candidate::new(format!("{ranks} ranks"), blueprint, whole.on(ranks, whole.threads))
        };
        let groups = [
            counts.iter().map(|&ranks| on(ranks, blueprint)).collect(),
            counts.iter().zip(&resized).map(|(&ranks, resized)| on(ranks, &**resized)).collect(),
            lab.by_decomposition(blueprint, whole)?,
            lab.by_ranks_and_threads(blueprint),
        ];
        let all_series =
            groups.into_iter().map(|entries| TrialSeries::run(lab, entries, lab.effort.rounds()));
        let all_series = all_series.collect::<Result<Vec<_>>>()?;
        for (nth, (series, sheet)) in all_series.iter().zip(&mut sheets).enumerate() {
            for entry in &series.entries {
                let (first, Setup { ranks, threads, .. }) = (&series.entries[0], entry.setup);
                let more_ranks =
                    if nth < 2 { ranks as f64 / first.setup.ranks as f64 } else { 1.0 };
                let split = Split(entry.trials[0].decomposition).to_string();
                let percent = entry.percent_of(first).map(|percent| percent / more_ranks);
                let (step, speed) = (entry.milliseconds(), entry.speed());
                sheet.add(cells![name, ranks, threads, split, step, speed, percent]);
            }
            finding.notes.extend(series.notes(name));
        }
        let curve = |name, series: &TrialSeries| {
            let point = |entry: &Candidate| [entry.setup.ranks as f64, entry.speed().median];
            Curve::new(name, Stroke::MarkedLine, series.entries.iter().map(point))
        };
        let curves = vec![curve("strong", &all_series[0]), curve("weak", &all_series[1])];
        let (across, up) = (("ranks", Scale::Doubling), ("million updates/s", Scale::FromZero));
        finding.panels.push(Panel::scaled(across, up, curves).headed(name));
        let mut bars = Vec::new();
        for (series, prefix) in all_series[2..].iter().zip(["cut as", "ranks × threads"]) {
            let bar = |entry: &Candidate| entry.speed().bar(format!("{prefix} {}", entry.name));
            bars.extend(series.entries.iter().map(bar));
        }
        finding.panels.push(Panel::bars("million updates/s", bars).headed(name));
    }
    finding.sheets = sheets.into();
    Ok(finding)
}

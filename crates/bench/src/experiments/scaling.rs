//! A case on more and more of the job's ranks, and in other shapes on all of them.

use haloflux_core::Result;
use haloflux_core::grid::Split;
use haloflux_io::picture::{Curve, Panel, Scale, Stroke};

use crate::machine::doublings;
use crate::report::Sheet;
use crate::trial::{Candidate, TrialSeries};
use crate::{Finding, Lab, Subject};

pub(super) fn run(lab: &Lab, subjects: &[Subject]) -> Result<Finding> {
    let mut finding = Finding::new(
        "Scaling",
        "Part of the job's ranks run, filling node after node, while the others sleep. In strong scaling they \
         share the whole case. In weak scaling each has as many cells as on the whole job. Efficiency is the \
         speed of a rank against that on the fewest ranks.",
    );
    let sheet = |name, title: &str, first, last| {
        Sheet::new(
            name,
            title,
            ["case", first, "decomposition", "step (ms)", "million updates/s", last],
        )
    };
    let mut sheets = [
        sheet("strong", "Strong scaling", "ranks", "efficiency (%)"),
        sheet("weak", "Weak scaling", "ranks", "efficiency (%)"),
        sheet("by decomposition", "By decomposition", "ranks", "speed against the first (%)"),
        sheet("by threads", "Ranks against threads", "ranks", "speed against the first (%)"),
    ];
    sheets.iter_mut().for_each(|sheet| sheet.headings.insert(2, "threads".into()));
    let (whole, counts) = (lab.setup(), doublings(lab.comm.size()));
    for Subject { name, blueprint } in subjects {
        let (blueprint, cells) =
            (&**blueprint, blueprint.outline(&lab.context)?.domain.region().len() as f64);
        let resized = counts
            .iter()
            .map(|&ranks| lab.rescaled(blueprint, cells * ranks as f64 / whole.ranks as f64));
        let resized = resized.collect::<Result<Option<Vec<_>>>>()?.unwrap_or_else(|| {
            finding
                .notes
                .push(format!("{name} has no weak scaling, because its bodies fix its size."));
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
                let first = &series.entries[0];
                let more_ranks =
                    if nth < 2 { entry.setup.ranks as f64 / first.setup.ranks as f64 } else { 1.0 };
                sheet.add([
                    name.as_str().into(),
                    entry.setup.ranks.into(),
                    entry.setup.threads.into(),
                    Split(entry.trials[0].decomposition).to_string().into(),
                    entry.milliseconds().into(),
                    entry.speed().into(),
                    entry.percent_of(first).map(|percent| percent / more_ranks).into(),
                ]);
            }
            finding.notes.extend(series.notes(name));
        }
        let curve = |name, series: &TrialSeries| {
            Curve::new(
                name,
                Stroke::MarkedLine,
                series.entries.iter().map(|entry| [entry.setup.ranks as f64, entry.speed().median]),
            )
        };
        let curves = vec![curve("strong", &all_series[0]), curve("weak", &all_series[1])];
        let bars = |series: &TrialSeries, prefix: &'static str| -> Vec<_> {
            series
                .entries
                .iter()
                .map(|entry| entry.speed().bar(format!("{prefix} {}", entry.name)))
                .collect()
        };
        finding.panels.extend([
            Panel::scaled(
                ("ranks", Scale::Doubling),
                ("million updates/s", Scale::FromZero),
                curves,
            )
            .headed(name),
            Panel::bars(
                "million updates/s",
                [bars(&all_series[2], "cut as"), bars(&all_series[3], "ranks × threads")].concat(),
            )
            .headed(name),
        ]);
    }
    finding.sheets = sheets.into();
    Ok(finding)
}

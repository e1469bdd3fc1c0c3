//! A real case under every exchanger, beside the bound that none can pass.

use haloflux_core::Result;
use haloflux_run::Blueprint;

use crate::report::{Sheet, cells};
use crate::statistics::Comparison;
use crate::trial::{Candidate, Setup, TrialSeries};
use crate::{Finding, Lab, Subject};

pub(super) const BOUND: &str = "no communication";

/// Collective. Times the [`BOUND`], and every exchanger.
pub(super) fn beside_the_bound<'b>(
    lab: &Lab,
    blueprint: &'b dyn Blueprint,
) -> Result<TrialSeries<'b>> {
    let under = |(exchanger, _)| Candidate::under(exchanger, blueprint, lab.setup());
    let bound = Candidate::new(BOUND, blueprint, Setup { is_muted: true, ..lab.setup() });
    let entries = [bound].into_iter().chain(lab.all_exchangers().map(under));
    TrialSeries::run(lab, entries.collect(), Comparison::FEWEST_ROUNDS)
}

pub(super) fn run(lab: &Lab, subjects: &[Subject]) -> Result<Finding> {
    let mut finding = Finding::new(
        "A case under every exchanger",
        "The bound runs the same kernels on the same blocks, and packs, moves, unpacks and reduces nothing. All \
         exchangers must give the same state. Memory is what set-up and the first steps add to the largest rank.",
    );
    let headings = [
        "case",
        "exchanger",
        "million updates/s",
        "share of the bound (%)",
        "step (ms)",
        "packing (ms)",
        "waiting (ms)",
        "reducing (ms)",
        "memory (MB)",
    ];
    let mut sheet = Sheet::new("runs", format!("On {} ranks", lab.comm.size()), &headings);
    for Subject { name, blueprint } in subjects {
        let series = beside_the_bound(lab, &**blueprint)?;
        for entry in &series.entries {
            let (speed, step) = (entry.speed(), entry.milliseconds().median);
            if entry.name == BOUND {
                sheet.add(cells![name, BOUND, speed, None::<f64>, step]);
                continue;
            }
            let share = series.get(BOUND).map(|bound| entry.percent_of(bound));
            let [pack, wait, reduce] =
                [1, 2, 3].map(|part| 1e3 * entry.median(|trial| trial.parts[part]));
            let bytes = entry.median(|trial| trial.memory_bytes.unwrap_or_default()[0]);
            let memory = entry.trials[0].memory_bytes.map(|_| 1e-6 * bytes);
            sheet.add(cells![name, &entry.name, speed, share, step, pack, wait, reduce, memory]);
        }
        finding.notes.extend(series.one_sided_verdict(name));
        finding.notes.extend(series.notes(name));
        finding.panels.push(series.panel(name));
    }
    finding.sheets.push(sheet);
    Ok(finding)
}

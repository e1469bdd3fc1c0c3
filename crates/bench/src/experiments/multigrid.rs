//! The CFD proxy's experiment: gradients and fluxes on three levels of a mesh.

use haloflux_core::Result;
use haloflux_io::picture::Panel;

use super::exchangers::{BOUND, beside_the_bound};
use crate::report::{Sheet, cells};
use crate::{Finding, Lab, Subject};

const LEVELS: usize = 3;
/// The nodes of a rank at the study's largest rank count, and on a larger share.
pub(super) const NODES_PER_CORE: [f64; 2] = [2600.0, 20_000.0];

pub(super) fn has_levels(subject: &Subject) -> bool {
    subject.blueprint.on_levels(0..LEVELS).is_some()
}

pub(super) fn run(lab: &Lab, subjects: &[&Subject]) -> Result<Finding> {
    let mut finding = Finding::new(
        "Gradients and fluxes on three levels",
        "A step forms Green-Gauss gradients, exchanges them and forms upwind fluxes, on one level or on three in \
         a V. The bound runs the same kernels, and packs, moves and unpacks nothing.",
    );
    let headings = ["case", "level", "owned per rank", "ghosts per rank", "ghosts over owned"];
    let mut sizes = Sheet::new("levels", "Nodes, in the mean over the ranks", &headings);
    let headings = ["case", "levels", "exchanger", "step (ms)", "share of the bound (%)"];
    let mut runs = Sheet::new("runs", format!("On {} ranks", lab.comm.size()), &headings);
    for Subject { name, blueprint } in subjects {
        let Some(whole) = blueprint.on_levels(0..LEVELS) else { continue };
        let levels = lab.comm.agree(whole.build(&lab.context))?.description().level_sizes.clone();
        for (nth, level) in levels.iter().enumerate() {
            let total = |own: usize| lab.comm.total(own as u64);
            let totals = [total(level.owned)?, total(level.ghosts)?];
            let [owned, ghosts] = totals.map(|total| total as f64 / lab.comm.size() as f64);
            sizes.add(cells![name, nth + 1, owned, ghosts, ghosts / owned]);
        }
        let alone = (0..levels.len()).map(|nth| ((nth + 1).to_string(), nth..nth + 1));
        for (label, range) in [(format!("{}V", levels.len()), 0..LEVELS)].into_iter().chain(alone) {
            let is_whole = range.len() > 1;
            let Some(survey) = blueprint.on_levels(range) else { continue };
            let series = beside_the_bound(lab, &*survey)?;
            let Some(bound) = series.get(BOUND) else { continue };
            let mut bars = Vec::new();
            for entry in &series.entries {
                let share = (entry.name != BOUND).then(|| entry.percent_of(bound));
                bars.extend(share.map(|share| share.bar(&entry.name)));
                runs.add(cells![name, &label, &entry.name, entry.milliseconds(), share]);
            }
            if is_whole {
                finding.notes.extend(series.one_sided_verdict(name));
                finding.notes.extend(series.notes(name));
                let panel = Panel::bars("% of the speed without communication", bars);
                finding.panels.push(panel.headed(format!("{name}, {label}")));
            }
        }
    }
    finding.sheets = vec![sizes, runs];
    Ok(finding)
}

//! What huge pages are worth.

use haloflux_core::Result;
use haloflux_io::picture::Panel;
use haloflux_workloads::Access;

use super::memory::{bandwidths, beyond_caches};
use crate::report::{Sheet, cells};
use crate::statistics::Comparison;
use crate::system::PageKind;
use crate::trial::{Candidate, Setup, TrialSeries};
use crate::{Finding, Lab, Subject};

const PAGES: [(&str, PageKind); 2] =
    [("small pages", PageKind::Small), ("huge pages", PageKind::Huge)];

pub(super) fn run(lab: &Lab, subjects: &[Subject]) -> Result<Finding> {
    let mut finding = Finding::new(
        "Huge pages on and off",
        "Fields ask for transparent huge pages. For the small ones, the process tells the kernel to give it none.",
    );
    let headings = ["pages", "copy 2 × 19 (GB/s)", "in place (GB/s)"];
    let mut streams = Sheet::new("streams", "A node's bandwidth", &headings);
    let (bytes, mut bars) = (beyond_caches(lab, lab.machine.cores), Vec::new());
    let tasks = PAGES.map(|(_, pages)| {
        [Access::CopyStreams, Access::Update].map(|access| (access, bytes, pages))
    });
    let rates = bandwidths(lab, lab.machine.cores, tasks.as_flattened())?;
    for ((name, _), rates) in PAGES.into_iter().zip(rates.chunks(2)) {
        let [copy, update] = [0, 1].map(|nth| rates[nth].scaled(1e-9));
        streams.add(cells![name, copy, update]);
        bars.extend([copy.bar(format!("copy, {name}")), update.bar(format!("in place, {name}"))]);
    }
    bars.swap(1, 2);
    finding.panels.push(Panel::bars("GB/s", bars).headed("19 streams"));

    let headings = [
        "case",
        "pages",
        "million updates/s",
        "speed against small pages (%)",
        "memory on huge pages (%)",
    ];
    let mut cases = Sheet::new("cases", "Real runs", &headings);
    for Subject { name, blueprint } in subjects {
        let entries = PAGES.map(|(name, pages)| {
            Candidate::new(name, &**blueprint, Setup { pages, ..lab.setup() })
        });
        let series = TrialSeries::run(lab, entries.into(), Comparison::FEWEST_ROUNDS)?;
        finding.notes.extend(series.notes(name));
        let [small, huge] = &series.entries[..] else { continue };
        let huge_share = |entry: &Candidate| {
            entry.trials[0].memory_bytes.map(|[all, huge]| (100.0 * huge / all.max(1.0)).min(100.0))
        };
        for (entry, against) in [(small, None), (huge, Some(huge.percent_of(small)))] {
            cases.add(cells![name, &entry.name, entry.speed(), against, huge_share(entry)]);
        }
        finding.note(match huge_share(huge) {
            Some(10.0..) => format!("{name}: a run on huge pages {}.", huge.against(small).in_words("one on small pages")),
            _ => format!("{name} got next to no huge pages: it is too small for them, or `/sys/kernel/mm/transparent_hugepage/enabled` says `never`."),
        });
        finding.panels.push(series.panel(name));
    }
    finding.sheets = vec![streams, cases];
    Ok(finding)
}

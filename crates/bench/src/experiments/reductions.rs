//! The greatest of every rank's words, as a time step needs.

use haloflux_core::Result;
use haloflux_io::picture::Panel;
use haloflux_workloads::{ReductionMethod, ReductionTrial};

use crate::machine::Path;
use crate::model::doublings_in;
use crate::report::{Sheet, cells, figures};
use crate::{Finding, Lab, MachineProfile};

const LENGTHS: [usize; 2] = [1, 256];

pub(super) fn run(lab: &Lab, profile: &mut MachineProfile) -> Result<Finding> {
    let mut finding = Finding::new(
        "Reductions, collective against one-sided",
        "Every rank gets the greatest of each word over all ranks. The collective is the library's own, which the \
         solvers use. The others take one round for each doubling of the ranks, under one exchanger.",
    );
    let names: Vec<_> =
        ["collective"].into_iter().chain(lab.buffered().map(|entry| entry.0.name())).collect();
    let mut by_length = Vec::new();
    for words in LENGTHS {
        let mut ways = vec![ReductionMethod::Collective];
        for (_, comm) in lab.buffered() {
            ways.push(ReductionMethod::rounds(comm, words)?);
        }
        ways.push(ReductionMethod::OnNode(lab.machine.nodes[lab.machine.node].clone()));
        let reduction = |way| ReductionTrial::new(lab.comm, way, words);
        by_length.push(lab.race(&mut ways.into_iter().map(reduction).collect::<Vec<_>>())?);
    }
    let (on_all, on_node) = (by_length[0][0].median, by_length[0][names.len()].median);
    for path in lab.machine.paths() {
        profile.network_mut(&lab.machine, path).reduction_seconds = match path {
            Path::WithinNodes => on_node / doublings_in(lab.machine.senders(path)),
            Path::BetweenNodes => {
                (on_all - on_node).max(0.0) / doublings_in(lab.machine.nodes.len())
            }
        };
    }
    let micro = |length: usize, way: usize| by_length[length][way].scaled(1e6);
    let title = format!("µs a reduction on {} ranks", lab.comm.size());
    let mut sheet = Sheet::new("times", &title, &["way", "1 word (µs)", "256 words (µs)"]);
    for (way, &name) in names.iter().enumerate() {
        sheet.add(cells![name, micro(0, way), micro(1, way)]);
    }
    for (length, heading) in ["1 word", "256 words"].into_iter().enumerate() {
        let bars = names.iter().enumerate().map(|(way, name)| micro(length, way).bar(name));
        finding.panels.push(Panel::bars(&title, bars.collect()).headed(heading));
    }
    let one_sided =
        lab.buffered().zip(&by_length[0][1..]).filter(|((kind, _), _)| kind.is_one_sided());
    finding.note(match one_sided.min_by(|one, other| one.1.median.total_cmp(&other.1.median)) {
        Some(((kind, _), time)) => format!(
            "For one word the best one-sided way, `{kind}`, takes {} times as long as the collective.",
            figures(time.median / on_all)
        ),
        None => "The one-sided ways are MPI's: run this under `mpiexec`, with every exchanger.".into(),
    });
    finding.sheets.push(sheet);
    Ok(finding)
}

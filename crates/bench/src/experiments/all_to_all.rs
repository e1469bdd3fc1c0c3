//! Every rank sends to every other, as in a transpose.

use haloflux_core::Result;
use haloflux_core::comm::{ExchangerKind, TransferMode};
use haloflux_workloads::TrafficPattern;

use super::curves::{Curves, MessageMethod};
use crate::report::figures;
use crate::{Finding, Lab};

/// What one rank sends to all others together, at most.
const MOST_BYTES: usize = 4 << 20;

pub(super) fn run(lab: &Lab) -> Result<Finding> {
    let mut finding = Finding::new(
        "All to all",
        "Every rank sends a message to every other. Non-blocking starts them all at once. Paired has one \
         round of a send and a receive for each other rank. Collective is one `MPI_Ialltoallv`. Put and get \
         lie between two fences.",
    );
    let (rank, size) = (lab.comm.rank(), lab.comm.size());
    let round = |step: usize| [vec![(rank + step) % size], vec![(rank + size - step) % size]];
    let paired =
        TrafficPattern { stages: (1..size).map(round).collect(), ..TrafficPattern::default() };
    let everyone = [0, 1].map(|side| paired.stages.iter().map(|stage| stage[side][0]).collect());
    let at_once = TrafficPattern { stages: vec![everyone], ..TrafficPattern::default() };
    let collective = TrafficPattern { mode: TransferMode::Collective, ..at_once.clone() };

    let mut ways = Vec::new();
    for (kind, comm) in lab.buffered() {
        let offered = match kind {
            ExchangerKind::TwoSided => {
                vec![("non-blocking", &at_once), ("paired", &paired), ("collective", &collective)]
            }
            ExchangerKind::Threads => vec![("non-blocking", &at_once), ("paired", &paired)],
            ExchangerKind::PutFence => vec![("put", &at_once)],
            ExchangerKind::GetFence => vec![("get", &at_once)],
            _ if kind == lab.comm.exchanger() || lab.buffered().count() == 1 => {
                vec![(kind.name(), &at_once)]
            }
            _ => Vec::new(),
        };
        for (name, pattern) in offered {
            ways.push(MessageMethod { name: name.into(), comm, pattern: pattern.clone() });
        }
    }
    let most =
        (MOST_BYTES / size.next_power_of_two()).clamp(64, lab.effort.choose(64 << 10, 512 << 10));
    let curves = Curves::measure(lab, &ways, most)?;
    let place_of = |name: &str| curves.names.iter().position(|own| own == name);
    finding.note(match place_of("paired").zip(place_of("collective")) {
        Some(ways) => format!(
            "With {most} B for each other rank, paired rounds take {} times as long as the collective.",
            figures(curves.ratio_at_largest(ways.into()))
        ),
        None => "The collective, the puts and the gets are MPI's: run this under `mpiexec`, with every exchanger.".into(),
    });
    if size == 2 {
        finding.note(
            "On two ranks there is only one pair, so the order of the messages cannot matter.",
        );
    }
    finding.panels.push(curves.panel("for all").headed(format!("{size} ranks")));
    let title = format!("µs on {size} ranks, by the bytes for each other rank");
    finding.sheets.push(curves.sheet("times", title));
    Ok(finding)
}

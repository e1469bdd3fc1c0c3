//! Whether the transport gathers single elements into messages, as some compilers were hoped to.

use haloflux_core::Result;
use haloflux_core::comm::{ExchangerKind, TransferMode};
use haloflux_workloads::TrafficPattern;

use super::curves::{Curves, MessageMethod};
use crate::report::figures;
use crate::{Finding, Lab};

const COMPARED: [ExchangerKind; 3] =
    [ExchangerKind::Threads, ExchangerKind::TwoSided, ExchangerKind::PutPscw];

pub(super) fn run(lab: &Lab) -> Result<Finding> {
    let mut finding = Finding::new(
        "Ping-pong, contiguous against element by element",
        "Two ranks send a message there and back, and this is half of that time. Element by element, every \
         8 bytes are a send or a put of their own, with no synchronisation between them. Into a mailbox, \
         they are a store of their own.",
    );
    let mut compared: Vec<_> = lab.buffered().filter(|entry| COMPARED.contains(&entry.0)).collect();
    if compared.is_empty() {
        compared.extend(lab.buffered());
    }
    for path in lab.machine.paths() {
        let (pair, place) = (lab.machine.pair(path), path.name());
        let leg = |[from, to]: [usize; 2]| {
            [(from, to), (to, from)]
                .map(|(own, peer)| if lab.comm.rank() == own { vec![peer] } else { Vec::new() })
        };
        let stages = vec![leg(pair), leg([pair[1], pair[0]])];
        let mut ways = Vec::new();
        for &(kind, comm) in &compared {
            for (suffix, mode) in [("", TransferMode::Messages), (", 8 B", TransferMode::Words)] {
                let pattern = TrafficPattern { stages: stages.clone(), mode, ..Default::default() };
                ways.push(MessageMethod { name: format!("{kind}{suffix}"), comm, pattern });
            }
        }
        let most = lab.effort.choose(2 << 10, 8 << 10);
        let curves = Curves::measure(lab, &ways, most)?.scaled(0.5);
        for (nth, (kind, _)) in compared.iter().enumerate() {
            let ratio = figures(curves.ratio_at_largest([2 * nth + 1, 2 * nth]));
            finding.note(format!(
                "Under `{kind}` {place}, {most} B take {ratio} times as long element by element."
            ));
        }
        finding.panels.push(curves.panel("one way").headed(place));
        let title = format!("µs one way, {place}: whole, and 8 B at a time");
        finding.sheets.push(curves.sheet(place, title));
    }
    Ok(finding)
}

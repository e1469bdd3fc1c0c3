//! Whether messages really travel while a rank computes.

use std::time::Duration;

use haloflux_core::Result;
use haloflux_io::picture::Panel;
use haloflux_workloads::{Mix, TrafficGenerator, TrafficPattern, arithmetic};

use crate::report::{Sheet, cells};
use crate::stopwatch::{quartiles, rate_over};
use crate::{Finding, Lab, MachineProfile};

const BYTES: usize = 1 << 20;
/// The computation is cut into as many pieces, as a solver's is into tiles.
const TILES: usize = 16;
const LEAST_HIDDEN_PERCENT: f64 = 10.0;

pub(super) fn run(lab: &Lab, profile: &mut MachineProfile) -> Result<Finding> {
    let mut finding = Finding::new(
        "Overlap of communication and computation",
        "A ring shift of 1 MiB, arithmetic in registers that lasts about as long, and the one during the other. \
         With polling, the transport is called between 16 pieces of the arithmetic, as the solvers do. Hidden \
         is what doing both at once saves, over the shorter of the two.",
    );
    let simd = lab.context.tuning.simd;
    let rate =
        rate_over(Duration::from_millis(5), || arithmetic(simd, false, 1000).map(|_| 1000.0))?;
    let [rounds_per_second] = lab.comm.greatest([rate])?;
    for path in lab.machine.paths() {
        let headings = [
            "exchanger",
            "shift (µs)",
            "arithmetic (µs)",
            "both (µs)",
            "polled (µs)",
            "hidden (%)",
            "hidden with polling (%)",
        ];
        let (mut sheet, mut bars) =
            (Sheet::new(path.name(), format!("Overlap {}", path.name()), &headings), Vec::new());
        for (kind, comm) in lab.buffered() {
            let traffic = || {
                TrafficGenerator::new(comm, &TrafficPattern::ring(lab.machine.ring(path), BYTES))
            };
            let rounds =
                (lab.race(&mut [traffic()?])?[0].median * rounds_per_second) as usize / TILES;
            let mixes = [
                (Some(traffic()?), 0, false),
                (None, TILES, false),
                (Some(traffic()?), TILES, false),
                (Some(traffic()?), TILES, true),
            ];
            let mix = |(traffic, tiles, polls)| Mix { traffic, tiles, rounds, polls, simd };
            let times = lab.race_by_round(&mut mixes.map(mix))?;
            let hidden = [2, 3].map(|both| {
                let rounds = times[0].iter().zip(&times[1]).zip(&times[both]);
                let percents = rounds
                    .map(|((shift, work), both)| 100.0 * (shift + work - both) / shift.min(*work));
                quartiles(percents)
            });
            let times =
                times.iter().map(|times| quartiles(times.iter().map(|seconds| 1e6 * seconds)));
            sheet.add_with(cells![kind.name()], times.chain(hidden));
            bars.push(hidden[1].map(|percent| percent.max(0.0)).bar(kind));
            let network = profile.network_mut(&lab.machine, path);
            if let Some(rates) = network.exchangers.get_mut(kind.name()) {
                // The low quartile, because noise alone makes half of the medians positive.
                rates.hidden_share = (hidden[1].low / 100.0).clamp(0.0, 1.0);
            }
        }
        let hiding = bars.iter().filter(|bar| bar.spread[0] >= LEAST_HIDDEN_PERCENT);
        let hiding: Vec<_> =
            hiding.map(|bar| format!("`{}` hides {:.0}%", bar.name, bar.value)).collect();
        finding.note(match hiding.is_empty() {
            true => format!("No exchanger steadily hides even a tenth {}.", path.name()),
            false => format!("With polling, {} {}.", hiding.join(", "), path.name()),
        });
        finding.panels.push(Panel::bars("% hidden, with polling", bars).headed(path.name()));
        finding.sheets.push(sheet);
    }
    Ok(finding)
}

//! The ring shift, which gives each exchanger's latency and bandwidth.

use haloflux_core::Result;
use haloflux_core::comm::ExchangerKind;
use haloflux_workloads::{Burst, TrafficGenerator, TrafficPattern};

use super::curves::{Curves, MessageMethod};
use crate::machine::Path;
use crate::model::PathRates;
use crate::report::{Sheet, cells, figures};
use crate::{Finding, Lab, LatencyFit, MachineProfile};

/// Messages at once, for the cost of each further one.
const BURST: usize = 6;

pub(super) fn run(lab: &Lab, profile: &mut MachineProfile) -> Result<Finding> {
    let mut finding = Finding::new(
        "Ring shift",
        "Every rank sends one message to the next, with packing and unpacking. Each message comes from a \
         new place in a pool larger than the cache, and goes to one, through the exchanger's own \
         buffers. The fit is time = latency + bytes / bandwidth, for one rank and one direction.",
    );
    for path in lab.machine.paths() {
        let pool_bytes = (2 * lab.machine.cache_bytes / lab.machine.ranks_per_node()).max(16 << 20)
            / lab.effort.choose(2, 1);
        let measure = |pool_bytes, most| {
            let pattern =
                TrafficPattern { pool_bytes, ..TrafficPattern::ring(lab.machine.ring(path), 0) };
            let way = |(kind, comm): (ExchangerKind, _)| MessageMethod {
                name: kind.to_string(),
                comm,
                pattern: pattern.clone(),
            };
            Curves::measure(lab, &lab.all_exchangers().map(way).collect::<Vec<_>>(), most)
        };
        let cold = measure(pool_bytes, lab.effort.choose(1 << 20, 2 << 20))?;
        let warm = measure(0, 128 << 10)?;
        let (further, place) = (further_messages(lab, path)?, path.name());
        let headings = [
            "exchanger",
            "latency (µs)",
            "bandwidth (GB/s)",
            "worst misfit (%)",
            "cached latency (µs)",
            "cached bandwidth (GB/s)",
            "further message (µs)",
        ];
        let mut fits = Sheet::new(&format!("fit {place}"), format!("The fit, {place}"), &headings);
        for (way, (kind, _)) in lab.all_exchangers().enumerate() {
            let (Some(line), cached) = (cold.fit(way), warm.fit(way)) else {
                finding.note(format!(
                    "No line fits `{kind}` {place}: its times do not grow with the size."
                ));
                continue;
            };
            let misfit = |[bytes, seconds]: [f64; 2]| (line.seconds(bytes) / seconds - 1.0).abs();
            fits.add(cells![
                kind.name(),
                1e6 * line.latency,
                1e-9 * line.bandwidth,
                100.0 * cold.points(way, 1.0).map(misfit).fold(0.0, f64::max),
                cached.map(|line| 1e6 * line.latency),
                cached.map(|line| 1e-9 * line.bandwidth),
                1e6 * further[way],
            ]);
            let of_node = |line: LatencyFit| line.bandwidth * lab.machine.senders(path) as f64;
            let rates = PathRates {
                latency: cached.unwrap_or(line).latency,
                bandwidth: of_node(line),
                cached_bandwidth: cached.map(of_node),
                further_message: Some(further[way]),
                hidden_share: 0.0,
            };
            profile.network_mut(&lab.machine, path).exchangers.insert(kind.to_string(), rates);
        }
        if path == Path::BetweenNodes && lab.machine.senders(path) > 1 {
            let senders = saturating_senders(lab)?;
            profile.network_mut(&lab.machine, path).senders = senders;
            finding.note(format!(
                "It takes {senders} of a node's ranks to reach its bandwidth to other nodes."
            ));
        }
        finding.notes.extend(fastest(&cold, place));
        finding.panels.push(cold.panel("a shift").headed(place));
        finding.panels.push(warm.panel("a shift").headed(format!("{place}, cached")));
        let title = format!("µs a shift, {place}");
        let cached = warm
            .sheet(&format!("cached {place}"), format!("{title}, from and to one cached place"));
        finding.sheets.extend([fits, cold.sheet(place, title), cached]);
    }
    if lab.machine.nodes.len() < 2 {
        finding.note("Nothing was measured between nodes, because the job has only one.");
    }
    if lab.all_exchangers().any(|entry| entry.0 == ExchangerKind::PutDirect) {
        finding
            .note("`put-direct` has at most 64 places, so its short messages stay in the cache.");
    }
    Ok(finding)
}

fn fastest(curves: &Curves, place: &str) -> Option<String> {
    let at = |size: usize| {
        let time = |way: &usize| curves.seconds[*way][size].median;
        let way = (0..curves.names.len()).min_by(|one, other| time(one).total_cmp(&time(other)))?;
        let (name, bytes) = (&curves.names[way], curves.sizes[size]);
        Some(format!("`{name}` at {bytes} B ({} µs)", figures(1e6 * time(&way))))
    };
    let (shortest, longest) = (at(0)?, at(curves.sizes.len() - 1)?);
    let note = format!("The least time {place} is that of {shortest}, and of {longest}.");
    (curves.names.len() > 1).then_some(note)
}

/// The bandwidth between nodes when all their ranks send, over that when one of each does.
fn saturating_senders(lab: &Lab) -> Result<usize> {
    let path = Path::BetweenNodes;
    let (ring, all) = (lab.machine.ring(path), lab.machine.senders(path));
    let traffic = |ring| TrafficGenerator::new(lab.comm, &TrafficPattern::ring(ring, 1 << 20));
    let times =
        lab.race(&mut [traffic(ring.filter(|_| lab.machine.place == 0))?, traffic(ring)?])?;
    Ok(((all as f64 * times[0].median / times[1].median).round() as usize).clamp(1, all))
}

/// For each exchanger, the seconds that a message adds when others travel with it.
fn further_messages(lab: &Lab, path: Path) -> Result<Vec<f64>> {
    let (pattern, mut bursts) = (TrafficPattern::ring(lab.machine.ring(path), 8), Vec::new());
    for (_, comm) in lab.all_exchangers() {
        for messages in [1, BURST] {
            let streams = (0..messages).map(|_| TrafficGenerator::new(comm, &pattern));
            bursts.push(Burst(streams.collect::<Result<_>>()?));
        }
    }
    let times = lab.race(&mut bursts)?;
    let added = times.chunks(2).map(|pair| (pair[1].median - pair[0].median).max(0.0));
    Ok(added.map(|seconds| seconds / (BURST - 1) as f64).collect())
}

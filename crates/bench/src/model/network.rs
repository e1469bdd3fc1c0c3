//! The price of a node's messages.

use std::collections::BTreeMap;

use haloflux_core::comm::{ExchangerKind, Rank};
use haloflux_core::{Error, Result};
use haloflux_run::Work;

use super::profile::Network;
use super::{MachineProfile, PathRates, doublings_in};

/// For a profile that lacks a path: shared memory, and a network of 100 Gbit/s.
const ASSUMED: [PathRates; 2] = [assumed(0.5e-6, 5e9), assumed(2e-6, 11e9)];

const fn assumed(latency: f64, bandwidth: f64) -> PathRates {
    let further_message = Some(0.3e-6);
    PathRates { latency, bandwidth, cached_bandwidth: None, further_message, hidden_share: 0.0 }
}

/// The exchangers that stand for `auto`: the first of these that a profile has.
const BY_DEFAULT: [ExchangerKind; 4] =
    [ExchangerKind::Shared, ExchangerKind::TwoSided, ExchangerKind::Threads, ExchangerKind::Auto];

/// One exchanger on one path.
#[derive(Clone, Copy, Debug)]
pub(super) struct NetworkPath {
    pub rates: PathRates,
    pub senders: usize,
    pub reduction_seconds: f64,
    pub is_assumed: bool,
}

impl NetworkPath {
    /// Within nodes, and between them.
    pub fn both(
        profile: &MachineProfile,
        exchanger: ExchangerKind,
        ranks_per_node: usize,
    ) -> Result<[Self; 2]> {
        let find = |network: &Option<Network>, assumed: PathRates, senders: usize| {
            let Some(Network { senders, reduction_seconds, exchangers }) = network else {
                let rates = PathRates { bandwidth: assumed.bandwidth * senders as f64, ..assumed };
                return Ok(Self {
                    rates,
                    senders,
                    reduction_seconds: rates.latency,
                    is_assumed: true,
                });
            };
            let named = |kind: ExchangerKind| {
                exchangers.iter().find(|(name, _)| name.eq_ignore_ascii_case(kind.name()))
            };
            let found = match exchanger {
                ExchangerKind::Auto => {
                    BY_DEFAULT.into_iter().find_map(named).or(exchangers.first_key_value())
                }
                _ => named(exchanger),
            };
            let (_, &rates) = found.ok_or_else(|| {
                let known: Vec<_> = exchangers.keys().map(String::as_str).collect();
                Error::Input(format!(
                    "the profile has no figures for the exchanger `{exchanger}`, only for: {}",
                    known.join(", ")
                ))
            })?;
            let (senders, reduction_seconds) = (*senders, *reduction_seconds);
            Ok(Self { rates, senders, reduction_seconds, is_assumed: false })
        };
        let within = find(&profile.within_nodes, ASSUMED[0], ranks_per_node)?;
        Ok([within, find(&profile.between_nodes, ASSUMED[1], 1)?])
    }

    /// A rank's part of a round. It shares the bandwidth with its node, and alone it has one sender's.
    fn seconds(&self, own: MessageVolume, node: MessageVolume, miss_share: f64) -> f64 {
        let PathRates { latency, bandwidth, cached_bandwidth, further_message, .. } = self.rates;
        let per_byte =
            miss_share / bandwidth + (1.0 - miss_share) / cached_bandwidth.unwrap_or(bandwidth);
        let Some(further) = own.messages.checked_sub(1) else { return 0.0 };
        let bytes = node.bytes.max(own.bytes * self.senders as f64);
        latency + further as f64 * further_message.unwrap_or(0.0) + bytes * per_byte
    }
}

/// The time of one reduction over all ranks.
pub(super) fn reduction_seconds(
    [within, between]: &[NetworkPath; 2],
    ranks_on_node: usize,
    nodes: usize,
) -> f64 {
    doublings_in(ranks_on_node) * within.reduction_seconds
        + doublings_in(nodes) * between.reduction_seconds
}

#[derive(Clone, Copy, Debug, Default)]
struct MessageVolume {
    messages: usize,
    bytes: f64,
}

/// What the ranks of one node send in a step, and what that costs the slowest of them.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Messages {
    /// Within the node, and to other nodes.
    pub seconds: [f64; 2],
    /// The most of that which computing could hide.
    pub hideable: f64,
    pub rounds: f64,
    /// From the whole node.
    pub off_node: f64,
    pub largest_bytes: usize,
}

impl Messages {
    /// `works` are those of the node's ranks, from `first` on.
    pub fn of_node(first: Rank, works: &[Work], paths: &[NetworkPath; 2], miss_share: f64) -> Self {
        let (mut total, on_node) = (Self::default(), first..first + works.len());
        // For each exchange and stage: how often it runs, and what each rank sends on each path.
        let mut rounds = BTreeMap::<[usize; 2], (f64, Vec<[MessageVolume; 2]>)>::new();
        for (rank, work) in (first..).zip(works) {
            for (nth, exchange) in work.exchanges.iter().enumerate() {
                for (number, stage) in exchange.plan.stages().iter().enumerate() {
                    let mut volumes = [MessageVolume::default(); 2];
                    for (peer, route) in stage.routes().filter(|route| route.0 != rank) {
                        let elements = route.send_len().max(route.receive_len()) as f64;
                        let bytes = (exchange.share * elements) as usize * exchange.element_bytes;
                        let volume = &mut volumes[usize::from(!on_node.contains(&peer))];
                        volume.messages += 1;
                        volume.bytes += bytes as f64;
                        total.largest_bytes = total.largest_bytes.max(bytes);
                    }
                    let round =
                        rounds.entry([nth, number]).or_insert((exchange.per_step, Vec::new()));
                    round.1.push(volumes);
                }
            }
        }
        for ([_, stage], (per_step, ranks)) in rounds {
            total.rounds += per_step;
            for (nth, path) in paths.iter().enumerate() {
                let sent = || ranks.iter().map(|volumes| volumes[nth]);
                let node = MessageVolume {
                    messages: sent().map(|own| own.messages).sum(),
                    bytes: sent().map(|own| own.bytes).sum(),
                };
                let times = sent().map(|own| path.seconds(own, node, miss_share));
                let seconds = per_step * times.fold(0.0, f64::max);
                total.seconds[nth] += seconds;
                // Later stages pass on what the first brought, so they wait for the computing.
                total.hideable += if stage == 0 { seconds * path.rates.hidden_share } else { 0.0 };
                total.off_node += if nth == 1 { per_step * node.messages as f64 } else { 0.0 };
            }
        }
        total
    }
}

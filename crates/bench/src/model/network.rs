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
    PathRates {
        latency,
        bandwidth,
        cached_bandwidth: None,
        further_message: Some(0.3e-6),
        hidden_share: 0.0,
    }
}

/// One exchanger on one path.
#[derive(Clone, Copy, Debug)]
pub(super) struct NetworkPath {
    pub transport: PathRates,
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
        let find = |network: &Option<Network>, path: usize| {
            let Some(Network { senders, reduction_seconds, exchangers }) = network else {
                let (mut transport, senders) =
                    (ASSUMED[path], if path == 0 { ranks_per_node } else { 1 });
                transport.bandwidth *= senders as f64;
                return Ok(Self {
                    transport,
                    senders,
                    reduction_seconds: transport.latency,
                    is_assumed: true,
                });
            };
            let is_wanted =
                |name: &String, kind: ExchangerKind| name.eq_ignore_ascii_case(kind.name());
            let by_default = [
                ExchangerKind::Shared,
                ExchangerKind::TwoSided,
                ExchangerKind::Threads,
                ExchangerKind::Auto,
            ];
            let named = |kind| exchangers.iter().find(|entry| is_wanted(entry.0, kind));
            let found = match exchanger {
                ExchangerKind::Auto => {
                    by_default.into_iter().find_map(named).or(exchangers.first_key_value())
                }
                _ => named(exchanger),
            };
            let (_, &transport) = found.ok_or_else(|| {
                let known: Vec<_> = exchangers.keys().map(String::as_str).collect();
                Error::Input(format!(
                    "the profile has no figures for the exchanger `{exchanger}`, only for: {}",
                    known.join(", ")
                ))
            })?;
            Ok(Self {
                transport,
                senders: *senders,
                reduction_seconds: *reduction_seconds,
                is_assumed: false,
            })
        };
        Ok([find(&profile.within_nodes, 0)?, find(&profile.between_nodes, 1)?])
    }

    /// A rank's part of a round. It shares the bandwidth with its node, and alone it has one sender's.
    fn seconds(&self, own: MessageVolume, node: MessageVolume, miss_share: f64) -> f64 {
        let PathRates { latency, bandwidth, cached_bandwidth, further_message, .. } =
            self.transport;
        let per_byte =
            miss_share / bandwidth + (1.0 - miss_share) / cached_bandwidth.unwrap_or(bandwidth);
        match own.messages {
            0 => 0.0,
            messages => {
                let bytes = node.bytes.max(own.bytes * self.senders as f64);
                latency + (messages - 1) as f64 * further_message.unwrap_or(0.0) + bytes * per_byte
            }
        }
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
    pub fn of_node(
        first: Rank,
        works: &[Work],
        channels: &[NetworkPath; 2],
        miss_share: f64,
    ) -> Self {
        let mut total = Self::default();
        // For each exchange and stage: how often it runs, and what each rank sends on each path.
        let mut rounds = BTreeMap::<[usize; 2], (f64, Vec<[MessageVolume; 2]>)>::new();
        for (rank, work) in (first..).zip(works) {
            for (nth, exchange) in work.exchanges.iter().enumerate() {
                for (number, stage) in exchange.plan.stages().iter().enumerate() {
                    let mut volumes = [MessageVolume::default(); 2];
                    for (peer, route) in stage.routes().filter(|route| route.0 != rank) {
                        let bytes = (exchange.share
                            * route.send_len().max(route.receive_len()) as f64)
                            as usize
                            * exchange.element_bytes;
                        let volume = &mut volumes
                            [usize::from(!(first..first + works.len()).contains(&peer))];
                        (volume.messages, volume.bytes) =
                            (volume.messages + 1, volume.bytes + bytes as f64);
                        total.largest_bytes = total.largest_bytes.max(bytes);
                    }
                    rounds
                        .entry([nth, number])
                        .or_insert((exchange.per_step, Vec::new()))
                        .1
                        .push(volumes);
                }
            }
        }
        for ([_, stage], (per_step, ranks)) in rounds {
            total.rounds += per_step;
            for (path, channel) in channels.iter().enumerate() {
                let node = MessageVolume {
                    messages: ranks.iter().map(|volumes| volumes[path].messages).sum(),
                    bytes: ranks.iter().map(|volumes| volumes[path].bytes).sum(),
                };
                let slowest = ranks
                    .iter()
                    .map(|volumes| channel.seconds(volumes[path], node, miss_share))
                    .fold(0.0, f64::max);
                total.seconds[path] += per_step * slowest;
                // Later stages pass on what the first brought, so they wait for the computing.
                total.hideable += if stage == 0 {
                    per_step * slowest * channel.transport.hidden_share
                } else {
                    0.0
                };
                total.off_node += if path == 1 { per_step * node.messages as f64 } else { 0.0 };
            }
        }
        total
    }
}

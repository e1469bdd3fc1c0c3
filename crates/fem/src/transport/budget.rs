//! The totals of a scalar. What crosses a held boundary or a solid's surface is the residual of its nodes, so the totals balance.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::reduce::{ExactSum, Peak};
use haloflux_core::space::{dot, length, scaled};
use haloflux_mesh::PatchSide;
use haloflux_run::scalars::{BoundaryBudget, Budget};

use super::borders::Passage;
use super::carried::{Carried, Slope, range_of};
use super::network::Network;
use super::slopes::bypass_of;
use super::totals;
use crate::discretisation::Discretisation;
use crate::node::velocity;

/// The sums of each boundary.
const WIDTH: usize = 9;

impl Carried {
    /// What diffuses in at each of the network's touches. The slopes are those of the values.
    pub fn diffused(&self, parts: (&Network, &[Slope])) -> Vec<f64> {
        let (network, contacts) = (parts.0, &self.contacts);
        let given = network
            .touches
            .iter()
            .zip(contacts)
            .map(|(touch, own)| own.supply - own.rate * self.values[touch.node]);
        let (mut diffused, mut end) = (Vec::from_iter(given), 0);
        for touches in network.touches.chunk_by(|one, other| one.node == other.node) {
            let all = end..end + touches.len();
            end = all.end;
            let side = |nth: usize| network.side(&network.touches[nth]);
            let mut share = |is_taker: &dyn Fn(usize) -> bool, flow: &dyn Fn() -> f64| {
                let areas = || {
                    all.clone()
                        .filter(|&nth| is_taker(nth))
                        .map(|nth| (nth, length(network.touches[nth].normal)))
                };
                let area = areas().map(|own| own.1).reduce(|one, other| one + other)?;
                let flow = flow();
                areas().for_each(|(nth, own)| diffused[nth] += flow * own / area);
                Some(flow)
            };
            let [of_fluid, of_whole] = [0, 1].map(|medium| {
                let all = all.clone();
                move || self.reaction(parts, medium, all.clone())
            });
            let taken = share(
                &|nth| contacts[nth].held.is_some() && side(nth) != PatchSide::Solid,
                &of_fluid,
            );
            if taken.is_none() && self.scalar.is_heat {
                share(&|nth| side(nth) == PatchSide::Between, &of_fluid);
            }
            share(&|nth| contacts[nth].held.is_some() && side(nth) == PatchSide::Solid, &|| {
                of_whole() - taken.unwrap_or(0.0)
            });
        }
        diffused
    }

    /// Collective. `is_body` is for each of the flow's patches, and `edges` are those of the box round the fluid.
    pub fn budget(
        &self,
        comm: &dyn Comm,
        (network, slopes): (&Network, &[Slope]),
        diffused: &[f64],
        (is_body, edges): (&[bool], [f64; 3]),
    ) -> Result<Budget> {
        let (scalar, borders, medium) = (&self.scalar, &self.borders, self.medium(network));
        let mut sums = vec![ExactSum::default(); WIDTH * borders.names.len() + 6];
        let (of_boundaries, of_volumes) = sums.split_at_mut(WIDTH * borders.names.len());
        for (nth, touch) in network.touches.iter().enumerate() {
            let Some(label) = borders.patches[touch.patch].label else { continue };
            let (area, value) = (length(touch.normal), self.values[touch.node]);
            // The flows through the faces of a curved slip wall cancel, and are no passage.
            let outflow = if borders.patches[touch.patch].passage == Passage::None {
                0.0
            } else {
                network.outflows[nth]
            };
            let [mixture, _, share] = bypass_of(slopes[touch.node]);
            let crossing = match outflow < 0.0 {
                true => self.contacts[nth].entering.unwrap_or(value),
                false => value + share * (mixture - value),
            };
            let ([into, out], carried) =
                ([(-outflow).max(0.0), outflow.max(0.0)], -outflow * crossing);
            let depth = dot(touch.normal.map(f64::abs), edges);
            let terms = [
                area,
                area * value,
                diffused[nth],
                carried,
                into,
                out,
                into * crossing,
                out * crossing,
                depth,
            ];
            of_boundaries[WIDTH * label..]
                .iter_mut()
                .zip(terms)
                .for_each(|(sum, term)| sum.add(term));
            of_volumes[3].add(
                f64::from(!scalar.is_heat || network.side(touch) != PatchSide::Between)
                    * (diffused[nth] + carried).abs(),
            );
        }
        let partials = network.loops.sums(6, |part, sums| {
            for node in network.loops.parts[part].clone() {
                let (value, capacity, volume) =
                    (self.values[node], medium.capacities[node], network.media[0].capacities[node]);
                let stored = self
                    .anchors
                    .get(node)
                    .map_or(0.0, |anchor| capacity * self.inertia * (value - anchor));
                let (load, decayed) =
                    (self.loads[self.medium_place()][node], scalar.decay * capacity * value);
                let terms = [
                    load,
                    decayed,
                    stored,
                    load.abs() + decayed.abs() + stored.abs(),
                    volume,
                    volume * value,
                ];
                sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
            }
        });
        partials.iter().zip((0..6).cycle()).for_each(|(&term, nth)| of_volumes[nth].add(term));
        let sums = totals(comm, sums)?;

        let (mut budget, (of_boundaries, of_volumes)) =
            (Budget::default(), sums.split_at(WIDTH * borders.names.len()));
        for (name, sums) in borders.names.iter().zip(of_boundaries.as_chunks::<WIDTH>().0) {
            let (mut own, [area, moment, diffused, carried, into, out, mixed_in, mixed_out, depth]) =
                (BoundaryBudget::new(name), *sums);
            (own.area, own.mean, own.depth) = (area, self.datum + moment / area, depth / area);
            (own.diffused, own.carried) = (diffused * scalar.capacity, carried * scalar.capacity);
            (own.flows, own.mixtures) =
                ([into, out], [mixed_in + self.datum * into, mixed_out + self.datum * out]);
            budget.boundaries.push(own);
        }
        for ((own, patch), flows) in
            borders.patches.iter().zip(&network.mesh.metadata.patches).zip(&network.patches)
        {
            let Some(boundary) = own.label.map(|label| &mut budget.boundaries[label]) else {
                continue;
            };
            boundary.is_open |= own.passage != Passage::None;
            boundary.is_inner |= scalar.is_heat && patch.side == PatchSide::Between;
            boundary.is_body |= flows.is_some_and(|patch| is_body[patch]);
        }
        [budget.released, budget.decayed, budget.stored, budget.turnover] =
            [0, 1, 2, 3].map(|nth| of_volumes[nth] * scalar.capacity);
        (budget.datum, budget.volume, budget.mean) =
            (self.datum, of_volumes[4], self.datum + of_volumes[5] / of_volumes[4]);
        let present = self.values.iter().zip(&medium.capacities).filter(|own| *own.1 > 0.0);
        budget.range = range_of(comm, present.map(|own| *own.0))?.map(|value| value + self.datum);
        for nodes in network.solid_nodes.iter().filter(|_| scalar.is_heat) {
            budget.peaks.push(self.peak(comm, network, nodes)?);
        }
        Ok(budget)
    }

    /// Collective. The mean over the flow along a periodic duct, unless the fluid is at rest.
    pub fn bulk<const N: usize>(
        &self,
        comm: &dyn Comm,
        network: &Network,
        model: &Discretisation<N>,
    ) -> Result<Option<f64>> {
        let partials = model.loops.sums(6, |part, sums| {
            for node in model.loops.parts[part].clone() {
                let flow = scaled(velocity::<N>(&model.state[node]), model.volumes[node]);
                let mixture = scaled(flow, self.values[network.nodes[node] as usize]);
                sums.iter_mut()
                    .zip(flow.iter().chain(&mixture))
                    .for_each(|(sum, term)| *sum += term);
            }
        });
        let mut sums = vec![ExactSum::default(); 6];
        partials.iter().zip((0..6).cycle()).for_each(|(&term, nth)| sums[nth].add(term));
        let sums = totals(comm, sums)?;
        let [flow, mixture] = [0, 1].map(|nth| sums.as_chunks::<3>().0[nth]);
        Ok((flow != [0.0; 3]).then(|| self.datum + dot(flow, mixture) / dot(flow, flow)))
    }

    /// Collective. The greatest value at some `nodes`, and where it is.
    fn peak(&self, comm: &dyn Comm, network: &Network, nodes: &[u32]) -> Result<(f64, [f64; 3])> {
        let (mesh, mut peak, nodes) =
            (&network.mesh, Peak::default(), || nodes.iter().map(|&node| node as usize));
        nodes().for_each(|node| peak.offer(self.values[node], mesh.ids[node]));
        let (value, id) = peak.global(comm)?.unwrap_or_default();
        Ok((
            value + self.datum,
            comm.of_owner(
                nodes().find(|&node| mesh.ids[node] == id).map(|node| mesh.points[node]),
            )?,
        ))
    }
}

//! A scalar's equation at each node, and the matrix of its first-order form.
//!
//! Diffusion is Galerkin's. Convection is central along each edge as far as diffusion keeps it free of wiggles. The rest is upwind,
//! with van Leer's limited slope, so no new extreme arises (Jameson, 1995; Kuzmin, 2008). The edges of obtuse cells conduct
//! from cold to hot, so they are limited near the scalar's bounds.

use std::ops::Range;

use haloflux_core::space::{difference, scaled};
use haloflux_mesh::PatchSide;

use super::carried::{Carried, Slope};
use super::network::Network;
use super::slopes::{bypass_of, greater, lesser};

/// A backward edge moves a node by at most so many times its room before a bound. A linear field stays below that.
const ROOM: f64 = 8.0;

/// The diffusion that upwinding adds to an edge, beyond the `conductance` that it has.
#[inline(always)]
fn upwinding(flow: f64, conductance: f64) -> f64 {
    greater(0.5 * flow.abs() - greater(conductance, 0.0), 0.0)
}

/// The share of the flow along an edge that bypasses the node at one of its ends.
#[inline(always)]
fn bypassing((network, slopes): (&Network, &[Slope]), [from, to]: [usize; 2]) -> f64 {
    if network.is_on_wall[to] { bypass_of(slopes[to])[1] } else { bypass_of(slopes[from])[2] }
}

impl Carried {
    /// The part of the `change` from one node to another that an edge conducts if its conductance is negative.
    #[inline(always)]
    fn backward(&self, [node, other]: [usize; 2], change: f64) -> f64 {
        let [cold, hot] = if change > 0.0 { [node, other] } else { [other, node] };
        let room = |node: usize, room: f64| if self.is_held[node] { f64::MAX } else { room };
        let least = lesser(
            room(cold, self.values[cold] - self.bounds[0]),
            room(hot, self.bounds[1] - self.values[hot]),
        );
        lesser(change.abs(), ROOM * greater(least, 0.0)).copysign(change)
    }

    /// What leaves an owned node or is stored in it, less what its sources give, in one `medium`. The boundary is not in it.
    #[inline(always)]
    pub fn imbalance(
        &self,
        (network, slopes): (&Network, &[Slope]),
        medium: usize,
        node: usize,
    ) -> f64 {
        let (Network { mesh, pattern, .. }, own) = (network, &network.media[medium]);
        let (value, diffusivity, places) =
            (self.values[node], self.scalar.diffusivity, pattern.places(node));
        let mut total = self.uptake(network, medium, node);
        let conductances = own.conductances[places.clone()]
            .iter()
            .zip(&network.media[0].conductances[places.clone()]);
        for ((&other, &flow), (conductance, of_fluid)) in
            pattern.row(node).iter().zip(&network.flows[places]).zip(conductances)
        {
            let other = other as usize;
            let (change, edge) =
                (self.values[other] - value, difference(mesh.points[other], mesh.points[node]));
            let (ends, sign) =
                if flow > 0.0 { ([node, other], 1.0) } else { ([other, node], -1.0) };
            let passing = flow * bypassing((network, slopes), ends);
            if !network.is_on_wall[node] {
                total += lesser(passing, 0.0) * (bypass_of(slopes[other])[0] - value);
            } else if self.is_held[node] && network.is_on_wall[other] {
                // What comes along the wall leaves as the mixture, and the wall takes the difference.
                total += lesser(passing, 0.0) * (self.values[other] - bypass_of(slopes[node])[0]);
            }
            let flow = flow - passing;
            let smooth = sign * self.smooth_change(slopes, ends, scaled(edge, sign));
            // With the node's own value taken out, a constant stays so even while the flow has not converged.
            let conducted =
                if *conductance < 0.0 { self.backward([node, other], change) } else { change };
            total += 0.5 * flow * change
                - diffusivity * conductance * conducted
                - upwinding(flow, diffusivity * of_fluid) * (change - smooth);
        }
        total
    }

    /// What one of the network's touches adds to that.
    #[inline(always)]
    pub fn at_touch(&self, (network, slopes): (&Network, &[Slope]), nth: usize) -> f64 {
        let node = network.touches[nth].node;
        let (contact, value) = (&self.contacts[nth], self.values[node]);
        let entering = contact
            .entering
            .map_or(0.0, |given| lesser(network.outflows[nth], 0.0) * (given - value));
        contact.rate * value - contact.supply + entering * (1.0 - bypass_of(slopes[node])[1])
    }

    /// Writes the residuals of the unknowns of a part, and 0 for its held nodes. The `slopes` are those of the values.
    #[inline(always)]
    pub fn residuals(
        &self,
        (network, slopes): (&Network, &[Slope]),
        part: usize,
        residuals: &mut [f64],
    ) {
        let nodes = &network.loops.parts[part];
        for (node, residual) in nodes.clone().zip(&mut *residuals) {
            *residual = if self.is_held[node] {
                0.0
            } else {
                self.imbalance((network, slopes), self.medium_place(), node)
            };
        }
        for nth in network.touches_of(nodes).filter(|&nth| !self.is_held[network.touches[nth].node])
        {
            residuals[network.touches[nth].node - nodes.start] +=
                self.at_touch((network, slopes), nth);
        }
    }

    /// Writes a part's rows of the first-order matrix, with a further `inertia`. A held node's row has only its diagonal.
    #[inline(always)]
    pub fn rows(
        &self,
        (network, slopes): (&Network, &[Slope]),
        part: usize,
        inertia: f64,
        entries: &mut [f32],
    ) {
        let (nodes, pattern, own) =
            (&network.loops.parts[part], &network.pattern, self.medium(network));
        let (first, diffusivity) = (pattern.starts[nodes.start], self.scalar.diffusivity);
        let mut touches = network.touches_of(nodes).peekable();
        for node in nodes.clone() {
            let mut diagonal = own.capacities[node] * (self.inertia + inertia + self.scalar.decay);
            let edges = || {
                pattern.places(node).zip(pattern.row(node)).map(|(place, &other)| {
                    let (flow, other) = (network.flows[place], other as usize);
                    let ends = if flow > 0.0 { [node, other] } else { [other, node] };
                    (place, flow * (1.0 - bypassing((network, slopes), ends)))
                })
            };
            // The nodes that feed a bypass need not be in this row, so those that feed this node stand in for them.
            let (mut direct, mut passing) = (0.0, 0.0);
            for (place, flow) in edges().filter(|_| !network.is_on_wall[node]) {
                direct -= lesser(flow, 0.0)
                    * f64::from(!network.is_on_wall[pattern.columns[place] as usize]);
                passing -= lesser(network.flows[place] - flow, 0.0);
            }
            let gain = passing / (direct + f64::MIN_POSITIVE.sqrt());
            diagonal += passing * f64::from(direct == 0.0);
            for (place, flow) in edges() {
                let bond = diffusivity * own.conductances[place]
                    + upwinding(flow, diffusivity * network.media[0].conductances[place])
                    - 0.5 * flow
                    - gain
                        * lesser(flow, 0.0)
                        * f64::from(!network.is_on_wall[pattern.columns[place] as usize]);
                diagonal += if self.is_held[node] { bond.abs() + greater(flow, 0.0) } else { bond };
                entries[place - first] = if self.is_held[node] { 0.0 } else { -bond as f32 };
            }
            while let Some(nth) = touches.next_if(|&nth| network.touches[nth].node == node) {
                let contact = &self.contacts[nth];
                diagonal += contact.rate
                    - contact.entering.map_or(0.0, |_| lesser(network.outflows[nth], 0.0))
                        * (1.0 - bypass_of(slopes[node])[1]);
            }
            // This ties down the level of a piece that floats.
            let share = if self.floating.mean_at(node).is_some() { 1.0 + 1e-5 } else { 1.0 };
            entries[pattern.starts[node] - first + pattern.slot(node, node)] =
                (share * diagonal) as f32;
        }
    }

    /// The residual of a node in one `medium`, with its `touches` that bound that.
    pub fn reaction(
        &self,
        parts: (&Network, &[Slope]),
        medium: usize,
        touches: Range<usize>,
    ) -> f64 {
        let (network, node) = (parts.0, parts.0.touches[touches.start].node);
        let own = touches
            .filter(|&nth| medium > 0 || network.side(&network.touches[nth]) != PatchSide::Solid);
        self.imbalance(parts, medium, node) + own.map(|nth| self.at_touch(parts, nth)).sum::<f64>()
    }
}

//! The flow through the volumes of nodes on a wall that heats or feeds the fluid.
//!
//! Such a node has the wall's value. Were all that flow to take it up, an unstructured mesh would give a wall flux that grows
//! with the speed, whatever the diffusivity. So the flow touches the node only as far as diffusion reaches it. The rest
//! bypasses the node, and leaves mixed as it came.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::reduce::ExactSum;
use haloflux_mesh::PatchSide;
use haloflux_run::scalars::ScalarCondition;

use super::borders::Passage;
use super::carried::Carried;
use super::network::Network;

/// The value of what bypasses a node, and its shares of the flows into the node and out of it.
pub(super) type Bypass = [f64; 3];

impl Carried {
    /// Whether the flow may bypass each owned node.
    pub fn bypassed_nodes(&self, network: &Network) -> Vec<bool> {
        let (scalar, mut flags) = (&self.scalar, vec![false; network.loops.owned()]);
        for touch in network.touches.iter().filter(|touch| network.is_on_wall[touch.node]) {
            let patch = &self.borders.patches[touch.patch];
            flags[touch.node] |= match patch.entry.map(|entry| &scalar.boundaries[entry].1) {
                _ if patch.passage != Passage::None => false,
                None => scalar.is_heat && network.side(touch) == PatchSide::Between,
                Some(ScalarCondition::Value(_)) => true,
                // Without diffusion, only the flow can take a given flux away.
                Some(other) => scalar.diffusivity > 0.0 && !other.formulas()[0].is_zero(),
            };
        }
        flags
    }

    /// Collective. The mean difference across the first cell of those walls, weighted by their flux.
    pub fn first_difference(&self, comm: &dyn Comm, network: &Network) -> Result<f64> {
        let mut sums = <[ExactSum; 2]>::default();
        for node in (0..self.is_bypassed.len()).filter(|&node| self.is_bypassed[node]) {
            let (mut conductance, mut flux) = (0.0, 0.0);
            for (place, &other) in network.pattern.places(node).zip(network.pattern.row(node)) {
                if !network.is_on_wall[other as usize] {
                    let own = network.media[0].conductances[place];
                    conductance += own;
                    flux += own * (self.values[node] - self.values[other as usize]);
                }
            }
            if conductance > 0.0 {
                sums[0].add(flux * flux / conductance);
                sums[1].add(flux.abs());
            }
        }
        ExactSum::totals(sums, comm).map(|[moment, flux]| moment / flux.max(f64::MIN_POSITIVE))
    }

    /// The bypass of an owned node, once the ghosts have their values.
    #[inline(always)]
    pub fn bypass(&self, network: &Network, node: usize) -> Bypass {
        if self.is_bypassed[node] { self.bypass_on_wall(network, node) } else { [0.0; 3] }
    }

    fn bypass_on_wall(&self, network: &Network, node: usize) -> Bypass {
        let (mut inflow, mut outflow, mut carried, mut conductance) = (0.0, 0.0, 0.0, 0.0);
        let (mut fresh_flow, mut fresh) = (0.0, 0.0);
        let mut add = |flow: f64, value: f64, leads_inwards: bool| {
            fresh_flow -= flow.min(0.0) * f64::from(leads_inwards);
            fresh -= flow.min(0.0) * value * f64::from(leads_inwards);
            inflow -= flow.min(0.0);
            carried -= flow.min(0.0) * value;
            outflow += flow.max(0.0) * f64::from(leads_inwards);
        };
        for (place, &other) in network.pattern.places(node).zip(network.pattern.row(node)) {
            let is_inner = !network.is_on_wall[other as usize];
            add(network.flows[place], self.values[other as usize], is_inner);
            conductance += network.media[0].conductances[place] * f64::from(is_inner);
        }
        for nth in network.touches_of(&(node..node + 1)) {
            if self.borders.patches[network.touches[nth].patch].passage != Passage::None {
                let entering = self.contacts[nth].entering.unwrap_or(self.values[node]);
                add(network.outflows[nth], entering, true);
            }
        }
        if inflow == 0.0 || outflow == 0.0 {
            return [0.0; 3];
        }
        // The share is 1/2 at a Péclet number of 1, and fades at fourth order as the mesh is refined.
        let share = 1.0 / (1.0 + (self.scalar.diffusivity * conductance / outflow).powi(2));
        let passed = (share * outflow).min(inflow);
        // In a cell that has all its corners on walls, those feed each other. A given value must not enter the mixture that way.
        // Only a held node can take it back: any other would pile it up, beyond the scalar's bounds.
        let mixture = if self.is_held[node] && fresh_flow > 0.0 {
            fresh / fresh_flow
        } else {
            carried / inflow
        };
        [mixture, passed / inflow, passed / outflow]
    }
}

//! How first-order fluxes answer small changes of state. Newton's preconditioner is made of them.

use haloflux_core::simd::{Pack, Simd, SimdBase, Vec3};

use super::roe::RoeMean;
use super::{Conserved, Damping, Diffusion, FacePack, Gas, NodeGas, Thermal};

/// The change of what a unit of volume holds.
#[inline(always)]
pub(crate) fn conserved_change<S: Simd>(
    gas: &Gas,
    node: &NodeGas<S>,
    change: Thermal<S>,
) -> Conserved<S> {
    let mass =
        (gas.gamma * change.pressure - node.density * change.temperature) / node.temperature(gas);
    let enthalpy = gas.heat_capacity() * change.temperature + node.velocity.dot(change.velocity);
    Conserved {
        mass,
        momentum: node.velocity * mass + change.velocity * node.density,
        energy: node.enthalpy * mass + node.density * enthalpy - change.pressure,
    }
}

/// A face with its coefficients frozen.
pub(crate) struct LinearFace<S: Simd> {
    face: FacePack<S>,
    mean: RoeMean<S>,
}

impl<S: Simd> LinearFace<S> {
    #[inline(always)]
    pub fn new(gas: &Gas, nodes: [&NodeGas<S>; 2], face: FacePack<S>, damping: Damping<S>) -> Self {
        Self { face, mean: RoeMean::new(gas, nodes, face, damping) }
    }

    /// What a `change` at one `node` does to Roe's flux. `side` is 1 for the node that the flux leaves,
    /// and -1 for the other.
    #[inline(always)]
    pub fn convective(
        &self,
        gas: &Gas,
        node: &NodeGas<S>,
        side: f64,
        change: Thermal<S>,
    ) -> Conserved<S> {
        let FacePack { area, unit, sweep } = self.face;
        let (speed, faster) = (node.velocity.dot(unit), change.velocity.dot(unit));
        let mut flux = conserved_change(gas, node, change)
            * (speed - sweep + side * self.mean.drift)
            + node.carried() * faster
            + self.mean.acoustic(gas, unit, [change.pressure, faster]) * side;
        flux.momentum = flux.momentum + unit * change.pressure;
        flux.energy += speed * change.pressure;
        flux * (0.5 * area)
    }

    /// The viscous flux of a thin layer, whose values are `excess` higher on the side that it leaves.
    /// `reach` is the area over the distance between the nodes.
    #[inline(always)]
    pub fn viscous(
        &self,
        diffusion: Diffusion<S>,
        reach: Pack<S>,
        excess: Thermal<S>,
    ) -> Conserved<S> {
        let unit = self.face.unit;
        let shear: Vec3<S> = excess.velocity + unit * (excess.velocity.dot(unit) * (1.0 / 3.0));
        let momentum = shear * (diffusion.viscosity * reach);
        let heat = diffusion.conductivity * reach * excess.temperature;
        let energy = momentum.dot(self.mean.velocity) + heat;
        Conserved { mass: Pack::splat(reach.simd, 0.0), momentum, energy }
    }
}

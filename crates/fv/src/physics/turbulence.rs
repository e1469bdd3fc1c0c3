//! What the turbulence models have in common. Each carries one or two values by
//! u · ∇φ = source + diffusion, and gives an eddy viscosity.

use haloflux_core::simd::{Pack, Select, Simd, SimdBase, Vec3};

use super::{Eddies, EddyField, NodeGas, Shear, WallGas, spalart_allmaras as sa, sst};
use crate::lanes::TINY;

/// In the boundary layer at the end of a body: ν̃ over the speed and the length, and k over the square of the speed.
const TYPICAL: [f64; 2] = [2e-4, 0.01];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Model {
    /// It carries ν̃.
    SpalartAllmaras,
    /// It carries k and ω.
    Sst,
}

/// A model in a free stream.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Closure {
    pub model: Model,
    /// Its values in the free stream.
    pub free: [f64; 2],
    /// About the greatest first value in a boundary layer.
    pub typical: f64,
}

impl Closure {
    /// In a stream of this speed, kinematic viscosity and Reynolds number. `ratio` is its eddy viscosity
    /// over its own, and `intensity` its eddies' speed over its own.
    pub fn new(
        model: Model,
        [speed, viscosity, reynolds]: [f64; 3],
        [ratio, intensity]: [Option<f64>; 2],
    ) -> Self {
        let (free, typical) = match model {
            Model::SpalartAllmaras => (
                [sa::free_value(ratio) * viscosity, 0.0],
                viscosity * (10.0 + TYPICAL[0] * reynolds),
            ),
            Model::Sst => (
                sst::free_values([speed, viscosity], [ratio, intensity]),
                TYPICAL[1] * speed * speed,
            ),
        };
        Self { model, free, typical }
    }

    /// How many values it carries.
    #[inline(always)]
    pub fn count(&self) -> usize {
        1 + usize::from(self.model == Model::Sst)
    }

    /// The names of its values in checkpoints.
    pub fn names(&self) -> &'static [&'static str] {
        if self.model == Model::Sst { &["k", "omega"] } else { &["nu_tilde"] }
    }

    /// Its values at a `distance` from a wall with this `friction` velocity, where the eddies are as large as the law
    /// of the wall makes them at a `height`. Those of the free stream have decayed for an `age`.
    pub fn layer_values(
        &self,
        [viscosity, age]: [f64; 2],
        [distance, friction, height]: [f64; 3],
    ) -> [f64; 2] {
        let mixing = sa::KARMAN * friction * height;
        match self.model {
            Model::SpalartAllmaras => [self.free[0].min(mixing) + mixing, 0.0],
            Model::Sst => {
                let eddy = viscosity * sa::viscosity_ratio(mixing / viscosity);
                sst::layer_values(self.free, [viscosity, age], [distance, friction, eddy])
            }
        }
    }

    /// What its values are multiplied by when all speeds are multiplied by `ratio`.
    pub fn factors(&self, ratio: f64) -> [f64; 2] {
        [if self.model == Model::Sst { ratio * ratio } else { ratio }, ratio]
    }

    /// Its values on a wall.
    pub fn wall_values(&self, gas: WallGas, friction: f64) -> [f64; 2] {
        [0.0, if self.model == Model::Sst { sst::wall_omega(gas, friction) } else { 0.0 }]
    }

    /// The size of a change that counts as large. ω spans ten powers of ten, so its changes are relative.
    #[inline(always)]
    pub fn scales<S: Simd>(&self, [first, second]: [Pack<S>; 2]) -> [Pack<S>; 2] {
        [first.abs() + self.typical, second + TINY]
    }

    #[inline(always)]
    pub fn field<S: Simd>(
        &self,
        node: &NodeGas<S>,
        eddies: &Eddies<S>,
        gradients: [Vec3<S>; 2],
        shear: Shear<S>,
    ) -> EddyField<S> {
        let own = node.viscosity / node.density;
        let [eddy, blend] = match self.model {
            Model::SpalartAllmaras => [sa::eddy_viscosity(own, eddies.values[0]), own * 0.0],
            Model::Sst => {
                [sst::eddy_viscosity(own, eddies, shear), sst::blend(node, eddies, gradients)]
            }
        };
        EddyField { gradients, viscosity: eddy * node.density, blend }
    }

    /// The kinematic eddy viscosity, without damping or limiter.
    #[inline(always)]
    pub fn mixing<S: Simd>(&self, eddies: &Eddies<S>) -> Pack<S> {
        let [first, second] = eddies.values;
        if self.model == Model::Sst { first / (second + TINY) } else { first }
    }

    /// A node's `eddies` as its neighbours see them. The viscosity that a wall's node makes up counts as eddies
    /// there. They seed the model, which would otherwise stay laminar over a first cell as thick as the layer.
    #[inline(always)]
    pub fn as_seen<S: Simd>(
        &self,
        node: &NodeGas<S>,
        eddies: Eddies<S>,
        field: &EddyField<S>,
        own: &Eddies<S>,
    ) -> Eddies<S> {
        let ([first, second], made_up) = (eddies.values, field.viscosity / node.density);
        let seeded = if self.model == Model::Sst { made_up * own.values[1] } else { made_up };
        Eddies { values: [eddies.height.simd_gt(0.0).select(seeded, first), second], ..eddies }
    }

    /// The eddy viscosity's derivatives by the values.
    #[inline(always)]
    pub fn slopes<S: Simd>(
        &self,
        node: &NodeGas<S>,
        eddies: &Eddies<S>,
        field: &EddyField<S>,
    ) -> [Pack<S>; 2] {
        let [first, second] = eddies.values;
        match self.model {
            Model::SpalartAllmaras => {
                [node.density * sa::slope(node.viscosity / node.density, first), second]
            }
            Model::Sst => {
                // A wall's eddy viscosity does not follow from its values.
                let viscosity = eddies.height.simd_gt(0.0).select(first * 0.0, field.viscosity);
                [viscosity / (first + TINY), -viscosity / second]
            }
        }
    }

    /// Each value's diffusivity between two nodes, as the first one's equation has it.
    #[inline(always)]
    pub fn diffusivities<S: Simd>(
        &self,
        [own, other]: [&NodeGas<S>; 2],
        [here, there]: [&Eddies<S>; 2],
        fields: [&EddyField<S>; 2],
    ) -> [Pack<S>; 2] {
        match self.model {
            Model::SpalartAllmaras => {
                let viscosity = (own.viscosity + other.viscosity) / (own.density + other.density);
                [sa::diffusivity(viscosity, [here.values[0], there.values[0]]); 2]
            }
            Model::Sst => sst::diffusivities([own, other], fields),
        }
    }

    /// For each volume and time. `thickness` is that of the node's volume.
    #[inline(always)]
    pub fn sources<S: Simd>(
        &self,
        node: &NodeGas<S>,
        eddies: &Eddies<S>,
        field: &EddyField<S>,
        (shear, thickness): (Shear<S>, Pack<S>),
    ) -> [Pack<S>; 2] {
        let own = node.viscosity / node.density;
        match self.model {
            Model::SpalartAllmaras => [sa::source(own, eddies, shear.vorticity), own * 0.0],
            Model::Sst => sst::sources(own, eddies, field, (shear, thickness)),
        }
    }
}

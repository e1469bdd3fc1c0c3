//! The unknowns of Newton's method, and the scales that make them and their equations of one size.

use haloflux_core::simd::{Four, Pack, Simd, SimdBase, Vec3};

use super::PartView;
use crate::lanes::NodeSlots;
use crate::part::NodeBatch;
use crate::physics::{Conserved, Thermal};

/// Pressure, velocity, temperature and a turbulence model's two values. Their equations are those of
/// mass, momentum, energy and the model.
pub(crate) const UNKNOWNS: usize = 7;
/// The residuals of a batch.
pub(crate) type Seven = [Four; UNKNOWNS];
/// A node's scaled changes or residuals, in single precision. A linear solve needs only a few digits.
pub(crate) type Unknowns = [f32; 8];

/// Of a turbulence model's scaled residuals, beside the gas's.
const MODEL_WEIGHT: f64 = 0.3;
/// The rate at which a change of ω dies away, over ω: twice SST's β.
const OMEGA_DECAY: f64 = 0.15;

/// The sizes of the gas's unknowns and of its residuals.
#[derive(Clone, Copy)]
pub(crate) struct Scales {
    pub speed: f64,
    /// The speed at which a change of pressure travels.
    pub wave: f64,
    pub temperature: f64,
    /// The free stream's. Energy is counted from it, which parts that equation from the one of mass.
    pub enthalpy: f64,
}

impl Scales {
    #[inline(always)]
    pub(super) fn change<S: Simd>(&self, [p, u, v, w, t, ..]: [Pack<S>; UNKNOWNS]) -> Thermal<S> {
        Thermal {
            pressure: p * (self.speed * self.wave),
            velocity: Vec3::new([u, v, w]) * self.speed,
            temperature: t * self.temperature,
        }
    }

    /// The factor on the rows of a turbulence model. Where ω decays much faster than gas crosses a volume, its
    /// residual would otherwise drown all others.
    #[inline(always)]
    pub(super) fn of_model<S: Simd>(
        &self,
        simd: S,
        view: &PartView,
        batch: &NodeBatch,
        slots: NodeSlots,
    ) -> Pack<S> {
        if view.scheme.turbulence.is_none() {
            return Pack::splat(simd, MODEL_WEIGHT);
        }
        let (omega, flow) =
            (view.eddies(simd, slots).values[1], batch.section.load(simd) * self.speed);
        MODEL_WEIGHT * flow / (flow + OMEGA_DECAY * omega * batch.volume.load(simd))
    }

    #[inline(always)]
    pub(super) fn rows<S: Simd>(&self, view: &PartView, flux: Conserved<S>) -> [Pack<S>; 5] {
        let Vec3 { x, y, z } = flux.momentum * (1.0 / self.speed);
        let heat = (view.scheme.gas.gamma - 1.0) / self.temperature;
        [
            flux.mass * (self.wave / self.speed),
            x,
            y,
            z,
            (flux.energy - self.enthalpy * flux.mass) * heat,
        ]
    }
}

//! The central flux of Jameson, Schmidt and Turkel (AIAA 81-1259), as Mavriplis put it on edges.

use haloflux_core::simd::{LANES, Pack, Simd, SimdBase, Vec3};

use super::{Conserved, FacePack, Gas, NodeGas};
use crate::lanes::{NodeRow, halves, store_halves};

/// What the dissipation must know of a node's surroundings.
#[derive(Clone, Copy)]
pub(crate) struct Smoothness<S: Simd> {
    /// The sum of the differences to its neighbours.
    pub laplacian: Conserved<S>,
    /// The pressure's Laplacian.
    pub bend: Pack<S>,
    /// Its size, over the sum of the pressures.
    pub sensor: Pack<S>,
    /// Three over the number of its neighbours, which is a half on regular triangles.
    pub scale: Pack<S>,
}

impl<S: Simd> Smoothness<S> {
    #[inline(always)]
    pub fn gather(simd: S, rows: [&NodeRow; LANES]) -> Self {
        let [x, y, z, mass] = halves(simd, rows, 0);
        let [energy, sensor, scale, bend] = halves(simd, rows, 1);
        Self {
            laplacian: Conserved { mass, momentum: Vec3 { x, y, z }, energy },
            bend,
            sensor,
            scale,
        }
    }

    /// Into the first of each node's `stride` rows.
    #[inline(always)]
    pub fn scatter(&self, rows: &mut [NodeRow], stride: usize) {
        let Conserved { mass, momentum: Vec3 { x, y, z }, energy } = self.laplacian;
        store_halves([x, y, z, mass], rows, stride, 0);
        store_halves([energy, self.sensor, self.scale, self.bend], rows, stride, 1);
    }
}

/// The flux from the first node to the second, but for the work of a moving face. `stretch` raises the dissipation of a volume's
/// narrow faces, and the coefficients are those of the second and fourth differences.
#[inline(always)]
pub(crate) fn jst<S: Simd>(
    gas: &Gas,
    [own, other]: [&NodeGas<S>; 2],
    [here, there]: [&Smoothness<S>; 2],
    face @ FacePack { area, unit, .. }: FacePack<S>,
    stretch: Pack<S>,
    [second, fourth]: [f64; 2],
) -> Conserved<S> {
    let speeds = [face.crossing(own.velocity), face.crossing(other.velocity)];
    let mass = 0.25 * area * (own.density + other.density) * (speeds[0] + speeds[1]);
    let half = 0.5 * mass;
    let central = Conserved {
        mass,
        momentum: (own.velocity + other.velocity) * half
            + unit * (0.5 * area * (own.pressure + other.pressure)),
        energy: (own.enthalpy + other.enthalpy) * half,
    };
    let rate = speeds[0].abs() + speeds[1].abs() + (own.sound + other.sound);
    let (rate, scale) = (0.5 * stretch * area * rate, here.scale + there.scale);
    let second = 0.5 * second * (here.sensor + there.sensor) * scale;
    let fourth = (fourth - second).max(0.0) * 0.25 * scale * scale;
    let flux = central + (own.carried() - other.carried()) * (second * rate)
        - (here.laplacian - there.laplacian) * (fourth * rate);
    if !gas.is_slowed() {
        return flux;
    }
    let pressure = second * (own.pressure - other.pressure) - fourth * (here.bend - there.bend);
    let softening = 4.0 / ((own.sound + other.sound) * (own.sound + other.sound))
        - 2.0 / (own.temperature(gas) + other.temperature(gas));
    flux + (own.specific() + other.specific()) * (0.5 * rate * pressure * softening)
}

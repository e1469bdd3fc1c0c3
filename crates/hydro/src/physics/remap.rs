//! One sweep of the remap, which carries mass, energy and momentum back to the fixed grid. Arrays
//! run along the sweep.

use haloflux_core::simd::{Simd, WideMask, WidePack};

use super::repair::without_rounding;
use super::{Corners, each_of};

/// Which way a flux goes at each point of a pack.
#[derive(Clone, Copy)]
pub(crate) enum Direction<S: Simd> {
    Forward,
    Backward,
    /// With the points at which it goes forward.
    Mixed(WideMask<S>),
}

impl<S: Simd> Direction<S> {
    /// Calls `formula` with the direction of `flux`. In most packs it is one, and the copy of
    /// `formula` that is inlined for that has a quarter fewer operations. All copies give the same bits.
    #[inline(always)]
    pub fn of<T>(flux: WidePack<S>, mut formula: impl FnMut(Self) -> T) -> T {
        let is_forward = flux.is_above(0.0);
        match is_forward.bits() {
            0 => formula(Self::Backward),
            bits if bits == (1 << WidePack::<S>::LEN) - 1 => formula(Self::Forward),
            _ => formula(Self::Mixed(is_forward)),
        }
    }

    #[inline(always)]
    fn choose(self, forward: WidePack<S>, backward: WidePack<S>) -> WidePack<S> {
        match self {
            Self::Forward => forward,
            Self::Backward => backward,
            Self::Mixed(is_forward) => is_forward.choose(forward, backward),
        }
    }
}

/// What passes between the middle two of four points, as a share of the one that gives.
///
/// Nothing here divides. These are the longest chains of dependent operations in a step, so earlier
/// stages hand them reciprocals.
struct Passage<S: Simd> {
    direction: Direction<S>,
    /// Of the differences upstream and downstream, in the third-order slope.
    weights: [WidePack<S>; 2],
    /// The Courant number. A leak at a wall can leave a node a negative mass, which makes it negative.
    share: WidePack<S>,
}

impl<S: Simd> Passage<S> {
    /// `per_content` is the reciprocal of what each of the two points holds of the flux's quantity.
    #[inline(always)]
    fn new(direction: Direction<S>, flux: WidePack<S>, per_content: [WidePack<S>; 2]) -> Self {
        let share =
            direction.choose(flux, -flux) * direction.choose(per_content[0], per_content[1]);
        let (sixth, third) = (flux.filled(1.0 / 6.0), flux.filled(1.0 / 3.0));
        let weights = [share.mul_add(sixth, sixth), (-share).mul_add(sixth, third)];
        Self { direction, weights, share }
    }

    /// The mean of a field over what leaves the donor, if the share `kept` stays. Van Leer's limited
    /// slope Λ is third-order where the field is smooth, and zero at an extremum.
    #[inline(always)]
    fn mean(
        &self,
        [first, second, third, fourth]: [WidePack<S>; 4],
        kept: WidePack<S>,
    ) -> WidePack<S> {
        let donor = self.direction.choose(second, third);
        let across = self.direction.choose(third, second) - donor;
        let upstream = donor - self.direction.choose(first, fourth);
        let (behind, ahead) = (upstream.times_sign_of(across), across.abs());
        let (lesser, smooth) =
            (behind.min(ahead), self.weights[0].mul_add(behind, self.weights[1] * ahead));
        let sloped = kept.times_sign_of(across).mul_add(lesser.min(smooth), donor);
        lesser.is_above(0.0).choose(sloped, donor)
    }
}

/// The mass and the energy that cross a face, given the reciprocals of its two cells' volumes and
/// masses before the sweep.
#[inline(always)]
pub(crate) fn cell_fluxes<S: Simd>(
    direction: Direction<S>,
    volume_flux: WidePack<S>,
    per_volume: [WidePack<S>; 2],
    per_mass: [WidePack<S>; 2],
    densities: [WidePack<S>; 4],
    energies: [WidePack<S>; 4],
) -> [WidePack<S>; 2] {
    let passage = Passage::new(direction, volume_flux, per_volume);
    let density = passage.mean(densities, 1.0 - passage.share);
    let share_per_density =
        direction.choose(volume_flux, -volume_flux) * direction.choose(per_mass[0], per_mass[1]);
    let (mass_flux, kept) =
        (volume_flux * density, (-share_per_density).mul_add(density, density.filled(1.0)));
    [mass_flux, mass_flux * passage.mean(energies, kept)]
}

/// A cell's mass after the sweep, its reciprocal, and the energy. Each pair is of the cell's low
/// and its high face.
#[inline(always)]
pub(crate) fn advect_cell<S: Simd>(
    [mass, energy]: [WidePack<S>; 2],
    mass_flux: [WidePack<S>; 2],
    energy_flux: [WidePack<S>; 2],
) -> [WidePack<S>; 3] {
    let gain = mass_flux[0] - mass_flux[1];
    let per_mass = 1.0 / (mass + gain);
    [
        mass + gain,
        per_mass,
        (-energy).mul_add(gain, energy_flux[0] - energy_flux[1]).mul_add(per_mass, energy),
    ]
}

/// The mass that passes from a node to the next, the reciprocal of its mass before the sweep, and its
/// mass after, each as a sum over its cells in place of a mean. The mass fluxes are of three faces in a
/// row, each summed round the node's line.
#[inline(always)]
pub(crate) fn node_masses<S: Simd, const D: usize>(
    cell_masses: Corners<S, D>,
    [behind, here, ahead]: [WidePack<S>; 3],
) -> [WidePack<S>; 3] {
    let after = cell_masses.sum();
    [here + ahead, 1.0 / (after + (ahead - behind)), after]
}

/// The velocity of the mass that passes between two nodes, given the reciprocals of their masses.
#[inline(always)]
pub(crate) fn carried_velocity<S: Simd, const D: usize>(
    direction: Direction<S>,
    mass_flux: WidePack<S>,
    per_mass: [WidePack<S>; 2],
    velocity: [[WidePack<S>; 4]; D],
) -> [WidePack<S>; D] {
    let passage = Passage::new(direction, mass_flux, per_mass);
    each_of!(|axis| passage.mean(velocity[axis], 1.0 - passage.share))
}

/// One component of a node's velocity after the sweep, and twice the kinetic energy that mixing has
/// destroyed. Each pair is of what passes behind the node and ahead of it. Momenta are relative to
/// the node, so a uniform flow stays exactly so.
#[inline(always)]
pub(crate) fn advect_node<S: Simd>(
    velocity: WidePack<S>,
    mass_after: WidePack<S>,
    mass_flux: [WidePack<S>; 2],
    carried: [WidePack<S>; 2],
) -> [WidePack<S>; 2] {
    let (behind, ahead) = (carried[0] - velocity, carried[1] - velocity);
    let (inflow, outflow) = (mass_flux[0] * behind, mass_flux[1] * ahead);
    let (gain, per_mass) = (inflow - outflow, 1.0 / mass_after);
    [
        gain.mul_add(per_mass, velocity),
        (-gain).mul_add(gain * per_mass, inflow * behind - outflow * ahead),
    ]
}

/// A cell's energy, with the kinetic energy per mass that its nodes have lost (DeBar's correction).
/// The slopes can also make a little kinetic energy, which may leave cold gas with a deficit.
#[inline(always)]
pub(crate) fn reheat<S: Simd, const D: usize>(
    energy: WidePack<S>,
    losses: Corners<S, D>,
    rounding: f64,
) -> WidePack<S> {
    without_rounding(energy + losses.mean(), rounding)
}

//! One sweep of the remap, which carries mass, energy and momentum back to the fixed grid. Arrays
//! run along the sweep.

use haloflux_core::simd::Simd;

use super::{Corners, Mask, Pack};

/// Van Leer's limited slope Λ, from the differences upstream and downstream of the donor. It is
/// third-order where the field is smooth, and zero at an extremum.
#[inline(always)]
fn limited_slope<S: Simd>(upstream: Pack<S>, downstream: Pack<S>, courant: Pack<S>) -> Pack<S> {
    let (behind, ahead, sixth) = (upstream.abs(), downstream.abs(), courant * (1.0 / 6.0));
    let smooth = (1.0 / 6.0 + sixth) * behind + (1.0 / 3.0 - sixth) * ahead;
    let slope = behind.min(ahead).min(smooth).times_sign_of(downstream);
    (upstream * downstream).is_above(0.0).choose(slope, slope.filled(0.0))
}

/// A field near the point that gives, seen in the direction of the flow.
struct Donor<S: Simd> {
    value: Pack<S>,
    upstream: Pack<S>,
    downstream: Pack<S>,
}

impl<S: Simd> Donor<S> {
    /// For the flow between the middle two of four points.
    #[inline(always)]
    fn among([first, second, third, fourth]: [Pack<S>; 4], is_forward: Mask<S>) -> Self {
        let value = is_forward.choose(second, third);
        Self {
            value,
            upstream: value - is_forward.choose(first, fourth),
            downstream: is_forward.choose(third, second) - value,
        }
    }

    /// The mean of the field over the `share` of the donor that leaves.
    #[inline(always)]
    fn leaving(&self, share: Pack<S>, courant: Pack<S>) -> Pack<S> {
        self.value + (1.0 - share) * limited_slope(self.upstream, self.downstream, courant)
    }
}

/// The mass and the energy that cross a face, given the volume fluxes of it and its two
/// neighbours, and the volumes that its two cells will have after the sweep.
#[inline(always)]
pub(crate) fn cell_fluxes<S: Simd>(
    [behind, flux, ahead]: [Pack<S>; 3],
    volumes_after: [Pack<S>; 2],
    densities: [Pack<S>; 4],
    energies: [Pack<S>; 4],
) -> [Pack<S>; 2] {
    let is_forward = flux.is_above(0.0);
    let (density, energy) =
        (Donor::among(densities, is_forward), Donor::among(energies, is_forward));
    let volume = is_forward.choose(volumes_after[0], volumes_after[1])
        + is_forward.choose(flux - behind, ahead - flux);
    let per_mass = 1.0 / (density.value * volume);
    let courant = flux.abs() * density.value * per_mass;
    let mass_flux = flux * density.leaving(courant, courant);
    [mass_flux, mass_flux * energy.leaving(mass_flux.abs() * per_mass, courant)]
}

/// A cell's mass and energy after the sweep. Each pair is of its low and its high face.
#[inline(always)]
pub(crate) fn advect_cell<S: Simd>(
    [density, energy]: [Pack<S>; 2],
    volume_after: Pack<S>,
    volume_flux: [Pack<S>; 2],
    mass_flux: [Pack<S>; 2],
    energy_flux: [Pack<S>; 2],
) -> [Pack<S>; 2] {
    let mass_before = density * (volume_after + (volume_flux[1] - volume_flux[0]));
    let mass = mass_before + (mass_flux[0] - mass_flux[1]);
    [mass, (energy * mass_before + (energy_flux[0] - energy_flux[1])) / mass]
}

/// Four times the mass that passes from a node to the next, its mass before the sweep, and its mass
/// after. The mass fluxes are of three faces in a row, on each side of the node's line.
#[inline(always)]
pub(crate) fn node_masses<S: Simd>(
    cell_masses: Corners<S>,
    mass_flux: [[Pack<S>; 2]; 3],
) -> [Pack<S>; 3] {
    let [behind, here, ahead] = [
        mass_flux[0][0] + mass_flux[0][1],
        mass_flux[1][0] + mass_flux[1][1],
        mass_flux[2][0] + mass_flux[2][1],
    ];
    let after = cell_masses.sum();
    [here + ahead, after + (ahead - behind), after]
}

/// The velocity of the mass that passes between two nodes of these masses.
#[inline(always)]
pub(crate) fn carried_velocity<S: Simd>(
    mass_flux: Pack<S>,
    masses: [Pack<S>; 2],
    u: [Pack<S>; 4],
    v: [Pack<S>; 4],
) -> [Pack<S>; 2] {
    let is_forward = mass_flux.is_at_least(0.0);
    let courant = mass_flux.abs() / is_forward.choose(masses[0], masses[1]);
    [
        Donor::among(u, is_forward).leaving(courant, courant),
        Donor::among(v, is_forward).leaving(courant, courant),
    ]
}

/// One component of a node's velocity after the sweep, and twice the kinetic energy that mixing has
/// destroyed. Each pair is of what passes behind the node and ahead of it. Momenta are relative to
/// the node, so a uniform flow stays exactly so.
#[inline(always)]
pub(crate) fn advect_node<S: Simd>(
    velocity: Pack<S>,
    mass_after: Pack<S>,
    mass_flux: [Pack<S>; 2],
    carried: [Pack<S>; 2],
) -> [Pack<S>; 2] {
    let (behind, ahead) = (carried[0] - velocity, carried[1] - velocity);
    let (inflow, outflow) = (mass_flux[0] * behind, mass_flux[1] * ahead);
    let change = (inflow - outflow) * (1.0 / mass_after);
    [velocity + change, (inflow * behind - outflow * ahead) - (inflow - outflow) * change]
}

/// A cell's energy, with the kinetic energy per mass that its nodes have lost (DeBar's correction).
/// The slopes can also make a little kinetic energy, which cold gas cannot pay for. A debt of
/// up to `slack` is written off too.
#[inline(always)]
pub(crate) fn reheat<S: Simd>(energy: Pack<S>, losses: Corners<S>, slack: f64) -> Pack<S> {
    let kept = energy.is_above(-slack).choose(energy.at_least(0.0), energy);
    (energy + 0.25 * losses.sum()).max(0.5 * kept)
}

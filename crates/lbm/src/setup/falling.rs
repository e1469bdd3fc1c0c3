//! What gravity and the bodies that move add to the drive of a flow, in the case's own units.

use std::array::from_fn;

use haloflux_core::Result;
use haloflux_core::grid::{BoxSide, Domain};
use haloflux_core::space::{Bounds, length, scaled, sum};
use haloflux_input::values::vector_if_given;

use crate::config::LbmConfig;
use crate::model::{Units, extent};
use crate::shapes::{Bodies, Mover};

/// The gravity of free bodies, and the force on the fluid per volume that the key `gravity` adds to its `force`.
///
/// Along an axis that is not periodic, a `force` is a weight too. Along a periodic one the fluid's own weight is taken to be borne, and so is
/// that of the free bodies if no wall bears it.
pub(super) fn gravity(
    config: &LbmConfig,
    (domain, units): (&Domain, &Units),
    bodies: &Bodies,
    force: [f64; 3],
) -> Result<([f64; 3], [f64; 3])> {
    let given = vector_if_given("gravity", &config.gravity, units.dimensions)?;
    let bounded = |vector: [f64; 3]| {
        from_fn(|axis| if domain.is_periodic(axis) { 0.0 } else { vector[axis] })
    };
    let of_heat = config
        .heat
        .as_ref()
        .and_then(|heat| heat.buoyancy.as_ref())
        .map(|own| from_fn(|axis| own.gravity.get(axis).copied().unwrap_or(0.0)));
    let of_force = scaled(bounded(force), 1.0 / units.density);
    let gravity =
        sum(given.or(of_heat.filter(|_| of_force == [0.0; 3])).unwrap_or_default(), of_force);
    let has_wall = !bodies.all.is_empty()
        || BoxSide::ALL[..2 * units.dimensions].iter().any(|&side| config.side(side).is_wall());
    let excess =
        |own: &Mover| (own.motion.density.unwrap_or(1.0) - 1.0) * own.rough_volume(extent(domain));
    let borne = if has_wall {
        0.0
    } else {
        bodies.movers.iter().map(excess).sum::<f64>() / domain.region().len() as f64
    };
    let on_fluid = from_fn(|axis| {
        units.density
            * if domain.is_periodic(axis) {
                -borne * gravity[axis]
            } else {
                given.unwrap_or_default()[axis]
            }
            + 0.0
    });
    Ok((gravity, on_fluid))
}

/// The velocity of the fastest body that is towed or settles, and the greatest speed of any point of a body.
pub(super) fn body_speeds(
    config: &LbmConfig,
    bodies: &Bodies,
    domain: Bounds,
    gravity: [f64; 3],
) -> ([f64; 3], f64) {
    let viscosity =
        config.viscosity.or(config.tau.map(|tau| (tau - 0.5) / 3.0)).unwrap_or(f64::NAN);
    let (mut fastest, mut most) = ([0.0; 3], 0.0_f64);
    for mover in bodies.moving() {
        let (given, tip) = mover.top_speeds(domain);
        let speed = mover.settling_speed(domain, length(gravity), viscosity);
        let way = (mover.motion.density.unwrap_or(1.0) - 1.0).signum() / length(gravity);
        for velocity in [given, scaled(gravity, speed * way)] {
            fastest = if length(velocity) > length(fastest) { velocity } else { fastest };
        }
        most = most.max(tip).max(speed);
    }
    (fastest, most)
}

//! Open sides. The equations' rates at such a point are split into waves along its normal. Those
//! that leave are kept, and those that enter are replaced (Poinsot and Lele, 1992).
//!
//! The split is of the whole rates, so transverse terms, diffusion and chemistry send no wave in.

use super::{Local, Primitive};

/// Even in still gas, an inflow holds its values as if the flow had this share of the speed of sound.
const LEAST_INFLOW_MACH: f64 = 0.1;

/// A side on which a point lies.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Opening {
    pub axis: usize,
    /// 1 at the high end of the axis, and -1 at the low.
    pub outwards: f64,
    pub is_inflow: bool,
    /// The spacing along the axis.
    pub width: f64,
    /// Times the speed of sound, the rate at which the pressure or the inflow returns to its target.
    pub relaxation: f64,
}

/// What lies beyond a side.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Target {
    pub state: Primitive,
    /// How fast that changes.
    pub rates: Primitive,
}

/// Changes the `rates` at a point on these sides. An inflow among them is the only one.
pub(crate) fn open(sides: &[Opening], local: &Local, target: &Target, rates: &mut Primitive) {
    let (state, impedance) = (&local.state, local.state.density * local.sound);
    let leaving = |side: &Opening| side.outwards * state.velocity[side.axis];
    let entering = |side: &Opening| match side.is_inflow {
        true => Some(0.5 * (leaving(side).abs() + LEAST_INFLOW_MACH * local.sound) / side.width),
        false => (leaving(side) < 0.0).then(|| -leaving(side) / side.width),
    };
    if let Some(pace) = sides.iter().filter_map(entering).reduce(f64::max) {
        let is_normal = |axis: &usize| sides.iter().any(|side| side.axis == *axis);
        for axis in (0..3).filter(|axis| !is_normal(axis)) {
            rates.velocity[axis] = target.rates.velocity[axis]
                + pace * (target.state.velocity[axis] - state.velocity[axis]);
        }
        for nth in 0..2 {
            let wanted =
                target.rates.scalars[nth] + pace * (target.state.scalars[nth] - state.scalars[nth]);
            let by_sound = if nth == 0 {
                local.heating * rates.pressure / (local.sound * local.sound)
            } else {
                0.0
            };
            // At constant pressure.
            rates.density -=
                local.by_scalars[nth] / local.by_density * (wanted + by_sound - rates.scalars[nth]);
            rates.scalars[nth] = wanted + by_sound;
        }
        if let [side] = sides
            && side.is_inflow
            && -leaving(side) >= local.sound
        {
            let axis = side.axis;
            rates.velocity[axis] = target.rates.velocity[axis]
                + pace * (target.state.velocity[axis] - state.velocity[axis]);
            let wanted = target.rates.pressure + pace * (target.state.pressure - state.pressure);
            return compress(local, wanted - rates.pressure, rates);
        }
    }

    // The amount by which each entering sound wave misses what it should be.
    let mut misses = [None; 3];
    for side in sides.iter().filter(|side| leaving(side) < local.sound) {
        let (axis, push) = (side.axis, -side.outwards * impedance);
        let pace = side.relaxation * (local.sound - leaving(side).powi(2) / local.sound).max(0.0);
        let wanted = match side.is_inflow {
            true => {
                push * (target.rates.velocity[axis]
                    + pace * (target.state.velocity[axis] - state.velocity[axis]))
            }
            false => pace * (target.state.pressure - state.pressure),
        };
        misses[axis] = Some((wanted - rates.pressure - push * rates.velocity[axis], push));
    }
    // At an edge, each side's wave adds to the pressure that the others see.
    let (count, sum) =
        misses.iter().flatten().fold((1.0, 0.0), |(count, sum), miss| (count + 1.0, sum + miss.0));
    for (velocity, miss) in rates.velocity.iter_mut().zip(misses) {
        *velocity += miss.map_or(0.0, |(miss, push)| (miss - sum / count) / push);
    }
    compress(local, sum / count, rates);
}

/// Adds a rate of the pressure, as sound does.
fn compress(local: &Local, pressure: f64, rates: &mut Primitive) {
    let density = pressure / (local.sound * local.sound);
    rates.pressure += pressure;
    rates.density += density;
    rates.scalars[0] += local.heating * density;
}

//! Open sides. The equations' rates at such a point are split into waves along its normal. Those
//! that leave are kept, and those that enter are replaced (Poinsot and Lele, 1992).
//!
//! The split is of the whole rates, so transverse terms, diffusion and chemistry send no wave in.

use super::{Local, Primitive};

/// Even in still gas, an inlet holds its values as if the flow had this share of the speed of sound.
const LEAST_INLET_MACH: f64 = 0.1;
/// Where fluid enters by an outlet, the one-sided derivative makes a value grow at about this many
/// times the speed over the spacing. A pull towards the surroundings as strong takes that away.
const BACKFLOW_PULL: f64 = 3.0;
/// An inlet closes a gap in its speed at this share of the rate at which sound crosses a cell.
const CLOSING_PACE: f64 = 0.25;
/// In c² over the length of the box. A wave that accelerates the gas by more than 2 / (γ + 1) of
/// that steepens into a shock before it has left.
const GENTLE_ACCELERATION: f64 = 0.5;

/// A side on which a point lies.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Opening {
    pub axis: usize,
    /// 1 at the high end of the axis, and -1 at the low.
    pub outwards: f64,
    pub is_inlet: bool,
    /// The spacing along the axis.
    pub width: f64,
    /// Times the speed of sound, the rate at which the pressure or the inlet returns to its target.
    pub relaxation: f64,
    /// The length of the box along the axis.
    pub length: f64,
    /// Times the speed of sound, the acceleration with which an inlet may hold its speed.
    pub grip: f64,
    /// Times the speed of sound, the rate of the pressure that evens it out across the side.
    pub evening: f64,
}

/// What lies beyond a side.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FarState {
    pub state: Primitive,
    /// How fast that changes.
    pub rates: Primitive,
    /// The acceleration that the case's formulas ask for, without a jet's perturbation.
    pub surge: [f64; 3],
}

/// Changes the `rates` at a point on these sides.
pub(crate) fn open(sides: &[Opening], local: &Local, target: &FarState, rates: &mut Primitive) {
    let state = &local.state;
    match sides.iter().find(|side| side.is_inlet) {
        Some(side) if -side.leaving(state) >= local.sound => {
            let pace = side.hold(local);
            // The pressure comes first, since compression also heats.
            let wanted = follow(target, state, pace, &|own| own.pressure);
            compress(local, wanted - rates.pressure, rates);
            return carry_in(&[], local, rates, |value, _| follow(target, state, pace, value));
        }
        Some(side) => {
            compress(local, local.sound * side.evening, rates);
            let by_sound = local.heating * rates.pressure / (local.sound * local.sound);
            let warming = Primitive { scalars: [by_sound, 0.0], ..Primitive::default() };
            carry_in(sides, local, rates, |value, _| {
                follow(target, state, side.hold(local), value) + value(&warming)
            });
        }
        // The pull vanishes with the speed, so that flow along a side is left as it is.
        None => {
            for side in sides.iter().filter(|side| side.leaving(state) < 0.0) {
                let pace = -BACKFLOW_PULL * side.leaving(state) / side.width;
                carry_in(&[*side], local, rates, |value, rate| {
                    rate + pace * (value(&target.state) - value(state))
                });
            }
        }
    }
    let_sound_out(sides, local, target, rates);
    for inlet in sides.iter().filter(|side| side.is_inlet) {
        hold_speed(inlet, sides, local, target, rates);
    }
}

impl Opening {
    fn leaving(&self, state: &Primitive) -> f64 {
        self.outwards * state.velocity[self.axis]
    }

    /// The rate at which an inlet mends what it carries in.
    fn hold(&self, local: &Local) -> f64 {
        0.5 * (self.leaving(&local.state).abs() + LEAST_INLET_MACH * local.sound) / self.width
    }
}

/// One of a state's values.
type Pick<'a> = &'a dyn Fn(&Primitive) -> f64;

/// The rate that keeps a value with its target's, and closes a gap at this `pace`.
#[inline(always)]
fn follow(target: &FarState, state: &Primitive, pace: f64, value: Pick) -> f64 {
    value(&target.rates) + pace * (value(&target.state) - value(state))
}

/// Sets the rates of what the fluid carries: the scalars, and the velocities along all the `sides`.
/// `wanted` gets a value and its present rate. The pressure's rate stays.
#[inline(always)]
fn carry_in(
    sides: &[Opening],
    local: &Local,
    rates: &mut Primitive,
    wanted: impl Fn(Pick, f64) -> f64,
) {
    for axis in (0..3).filter(|&axis| sides.iter().all(|side| side.axis != axis)) {
        rates.velocity[axis] = wanted(&|own| own.velocity[axis], rates.velocity[axis]);
    }
    for nth in 0..2 {
        let rate = wanted(&|own| own.scalars[nth], rates.scalars[nth]);
        rates.density -= local.by_scalars[nth] / local.by_density * (rate - rates.scalars[nth]);
        rates.scalars[nth] = rate;
    }
}

/// Replaces the sound wave that enters by each side.
fn let_sound_out(sides: &[Opening], local: &Local, target: &FarState, rates: &mut Primitive) {
    let (state, mut misses) = (&local.state, [None; 3]);
    for side in sides.iter().filter(|side| side.leaving(state) < local.sound) {
        let (axis, push) = (side.axis, -side.outwards * state.density * local.sound);
        let pace =
            side.relaxation * (local.sound - side.leaving(state).powi(2) / local.sound).max(0.0);
        let wanted = match side.is_inlet {
            true => push * follow(target, state, pace, &|own| own.velocity[axis]),
            false => pace * (target.state.pressure - state.pressure) + local.sound * side.evening,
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

/// Sends in the sound that keeps an `inlet` at its speed, as far as its grip and its surge allow.
fn hold_speed(
    inlet: &Opening,
    sides: &[Opening],
    local: &Local,
    target: &FarState,
    rates: &mut Primitive,
) {
    let (state, sound, axis) = (&local.state, local.sound, inlet.axis);
    let most = sound * inlet.grip + target.surge[axis].abs();
    if most == 0.0 || inlet.leaving(state) >= sound {
        return;
    }
    let closing =
        CLOSING_PACE * sound / inlet.width * (target.state.velocity[axis] - state.velocity[axis]);
    let gentle = GENTLE_ACCELERATION * sound * sound / inlet.length;
    let wanted = target.rates.velocity[axis] + closing.min(gentle).max(-gentle);
    let change = (wanted - rates.velocity[axis]).min(most).max(-most);
    rates.velocity[axis] += change;
    // At an edge, the outlets let their shares of this wave's pressure out.
    let outlets = sides.iter().filter(|side| !side.is_inlet && side.leaving(state) < sound);
    let share = -inlet.outwards * change / (1 + outlets.clone().count()) as f64;
    outlets.for_each(|outlet| rates.velocity[outlet.axis] += outlet.outwards * share);
    compress(local, state.density * sound * share, rates);
}

/// Adds a rate of the pressure, as sound does.
fn compress(local: &Local, pressure: f64, rates: &mut Primitive) {
    let density = pressure / (local.sound * local.sound);
    rates.pressure += pressure;
    rates.density += density;
    rates.scalars[0] += local.heating * density;
}

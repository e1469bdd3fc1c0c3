//! The disturbance that lets a symmetric, unstable flow leave its symmetry.

use haloflux_core::space::{cross, difference, dot, scaled, sum};

use crate::forces::Reference;

/// The eddy's greatest speed is about this share of the stream's.
const STRENGTH: f64 = 1e-3;
/// The eddy is cut off so many of its radii away, where it has fallen to 1e-15 of its peak.
const REACH: f64 = 6.0;

/// A faint eddy beside the start of a body's wake, which has none of the flow's symmetries.
///
/// It depends on the place alone, so it has the same bits on any ranks and threads. It has no
/// divergence, so it makes no sound, and a stable flow washes it out. Add it to the velocity once.
/// It acts best [`TRANSITS`](Self::TRANSITS) after the inlet's [`settling_time`](haloflux_input::TimedInput::settling_time),
/// since much of an earlier seed is washed out before there is a wake to amplify it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Seed {
    center: [f64; 3],
    radius: f64,
    /// The axis of the swirl, times its speed.
    swirl: [f64; 3],
}

impl Seed {
    /// The time in which a wake forms, in units of the reference length over the reference speed.
    pub const TRANSITS: f64 = 8.0;

    /// For a body whose `rear` is the middle of its downstream end. `None` without a speed.
    pub fn behind(rear: [f64; 3], reference: &Reference) -> Option<Self> {
        let ([drag, lift, side], radius) = (reference.axes, 0.5 * reference.length);
        let solid = f64::from(reference.dimensions == 3);
        let offset = sum(scaled(drag, 2.0), scaled(lift, 0.3));
        Some(Self {
            center: sum(rear, scaled(offset, radius)),
            radius,
            swirl: scaled(sum(side, scaled(lift, 0.5 * solid)), 2.0 * STRENGTH * reference.speed?),
        })
    }

    /// The velocity to add at a point, in the units of the reference.
    pub fn velocity(&self, point: [f64; 3]) -> [f64; 3] {
        let arm = scaled(difference(point, self.center), 1.0 / self.radius);
        match dot(arm, arm) {
            square if square > REACH * REACH => [0.0; 3],
            square => scaled(cross(self.swirl, arm), libm::exp(-square)),
        }
    }
}

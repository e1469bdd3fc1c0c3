//! A side with a given velocity: a wall that moves through itself (Ladd, 1994).
//!
//! It sets the momentum at a density of 1, so the flow of mass is exact whatever the pressure.

use std::array::from_fn;
use std::ops::Range;

use haloflux_core::Result;
use haloflux_core::simd::Real;
use haloflux_io::space::length;
use haloflux_run::Expression;

use super::profile::Paraboloid;
use super::{Slots, cells_at};
use crate::Profile;
use crate::by_row::ByRow;
use crate::geometry::Openings;
use crate::initial::at_place;
use crate::kernel::Pass;
use crate::sides::Inflow;
use crate::stencil::dot;
use crate::storage::Site;
use crate::streaming::Parity;

pub(super) struct Inlet {
    inflow: Inflow,
    /// The length of a step in the case.
    step: f64,
    /// Each link's slot, and what is added to it before the factors in time.
    pushes: ByRow<(usize, f64)>,
    /// The factor in t of the formulas, if they are a product with one.
    pulse: Option<Expression>,
    /// Otherwise, each link's place in the case, and what it gets of each component there.
    points: Vec<[[f64; 3]; 2]>,
}

impl Inlet {
    pub fn new(site: Site, openings: &Openings, inflow: &Inflow, slots: Slots) -> Result<Self> {
        let (problem, units, face) = (site.problem, &site.problem.units, openings.face);
        let profiles =
            (inflow.profile == Profile::Parabolic).then(|| Paraboloid::all(problem, openings));
        let (shapes, pulse) = separated(&inflow.velocity).unzip();
        let mut inlet = Self {
            inflow: inflow.clone(),
            step: units.step,
            pushes: ByRow::new(site.grid.chunk().cells),
            pulse,
            points: Vec::new(),
        };
        for (cell, links) in cells_at(site, face) {
            for q in links {
                let (velocity, weight) =
                    (problem.stencil.velocities()[q], 6.0 * problem.stencil.weights()[q]);
                let middle: [f64; 3] =
                    from_fn(|axis| units.center_of(cell)[axis] - 0.5 * velocity[axis] as f64);
                let gain = profiles
                    .as_ref()
                    .map_or(1.0, |profiles| profiles[openings.patch_of(cell)].at(middle))
                    / units.speed();
                let (point, first_time) = (units.in_case(middle), 0.5 * units.step);
                let at = |formulas: &[Expression]| {
                    from_fn(|axis| {
                        formulas
                            .get(axis)
                            .map_or(0.0, |formula| gain * formula.value(point, first_time))
                    })
                };
                let is_sound = units.require_subsonic(
                    &format!("sides.{face}.inlet.velocity"),
                    length(at(&inflow.velocity)),
                );
                is_sound.map_err(|error| at_place(error, units, middle))?;
                let amount =
                    shapes.as_deref().map_or(1.0, |shapes| weight * dot(velocity, at(shapes)));
                inlet.pushes.push(cell, (slots(Parity::Local, q, cell), amount));
                inlet.points.extend(
                    shapes
                        .is_none()
                        .then(|| [point, velocity.map(|along| weight * gain * along as f64)]),
                );
            }
        }
        Ok(inlet)
    }

    /// `step` counts the steps before this one, half way through which the populations arrive.
    ///
    /// # Safety
    /// The populations are those of the storage, and nothing else uses these cells' slots meanwhile.
    pub unsafe fn push<T: Real>(&self, pass: Pass<T>, step: u64, rows: Range<usize>) {
        let (places, steps) = (self.pushes.places(rows), step as f64 + 0.5);
        let (time, ramp, pushes) =
            (steps * self.step, self.inflow.ramp(steps), &self.pushes.entries[places.clone()]);
        // SAFETY: the caller's promise.
        let add = |slot: usize, amount: f64| unsafe { pass.set(slot, pass.get(slot) + amount) };
        if let Some(pulse) = &self.pulse {
            let factor = ramp * pulse.value([0.0; 3], time);
            return pushes.iter().for_each(|&(slot, amount)| add(slot, factor * amount));
        }
        for (&(slot, _), [point, gains]) in pushes.iter().zip(&self.points[places]) {
            let parts = self.inflow.velocity.iter().zip(gains).filter(|part| *part.1 != 0.0);
            add(
                slot,
                ramp * parts.map(|(formula, gain)| gain * formula.value(*point, time)).sum::<f64>(),
            );
        }
    }
}

/// Formulas without t, and the one factor in t that they share, if there is such.
fn separated(velocity: &[Expression]) -> Option<(Vec<Expression>, Expression)> {
    let factors: Vec<_> = velocity.iter().map(Expression::separated).collect::<Option<_>>()?;
    let mut pulses =
        factors.iter().filter(|[shape, _]| shape.constant() != Some(0.0)).map(|[_, pulse]| pulse);
    let pulse = pulses.next().cloned().unwrap_or(1.0.into());
    pulses
        .all(|other| *other == pulse)
        .then(|| (factors.iter().map(|[shape, _]| shape.clone()).collect(), pulse))
}

//! What lies beyond each patch.

use haloflux_core::simd::{Four, LANES};
use haloflux_core::space::{difference, dot, length, scaled};
use haloflux_core::{Error, Result};
use haloflux_input::phrases;

use super::assembly::set_lane;
use crate::condition::Condition;
use crate::part::{Beyond, BoundaryBatch};
use crate::problem::Problem;

/// Flat faces on a curved wall leave up to this share of its velocity across them.
const MOST_CROSSING: f64 = 0.3;

impl BoundaryBatch {
    /// It has no faces yet, and a sound gas beyond each lane.
    pub(super) fn new(problem: &Problem, patch: usize) -> Self {
        let free = problem.stream.primitives().map(|value| Four([value; LANES]));
        let beyond = match &problem.conditions[patch] {
            Condition::FarField(_) => Beyond::Gas(free),
            Condition::Inlet(_) => Beyond::Reservoir(free),
            Condition::Outlet { .. } => Beyond::Pressure(free[4]),
            Condition::NoSlip(given, _) if problem.starts_with_newton => Beyond::Surface {
                height: Four::default(),
                velocity: Default::default(),
                temperature: given.as_ref().map(|_| free[0]),
            },
            Condition::NoSlip(..) | Condition::Slip | Condition::Symmetry => Beyond::Wall,
        };
        Self {
            face: Default::default(),
            sweep: Four::default(),
            beyond,
            patch,
            points: [None; LANES],
        }
    }

    /// Takes up the problem's values at this time of the case. Fails if a formula gives no sound gas.
    pub(super) fn pose(&mut self, problem: &Problem, time: f64) -> Result<()> {
        let stream = &problem.stream;
        for (lane, point) in self.points.into_iter().enumerate() {
            let Some(event) = point.map(|point| (point, time)) else { continue };
            match (&problem.conditions[self.patch], &mut self.beyond) {
                (Condition::FarField(gas), Beyond::Gas(values)) => {
                    set_lane(values, lane, gas.at(stream, event)?)
                }
                (Condition::Inlet(gas), Beyond::Reservoir(values)) => {
                    let normal = [0, 1, 2].map(|axis| self.face[axis].0[lane]);
                    set_lane(values, lane, gas.reservoir(stream, event, normal)?);
                }
                (Condition::Outlet { gas, shift, .. }, Beyond::Pressure(pressure)) => {
                    pressure.0[lane] = gas.at(stream, event)?[4] + shift;
                }
                (
                    Condition::NoSlip(Some(given), sliding),
                    Beyond::Surface { temperature: Some(temperature), velocity, .. },
                ) => {
                    temperature.0[lane] = given.at(stream, event, 1.0)?;
                    let Some(sliding) = sliding else { continue };
                    let [u, v, w] = [0, 1, 2].map(|axis| sliding[axis].at(stream, event, 0.0));
                    let (own, normal) =
                        ([u?, v?, w?], [0, 1, 2].map(|axis| self.face[axis].0[lane]));
                    if dot(own, normal).abs() > MOST_CROSSING * length(own).max(stream.mach) {
                        let place = phrases::point(&event.0[..stream.dimensions]);
                        return Err(Error::setting(
                            &given.key,
                            format!(
                                "a wall can only slide along itself, and this crosses it at {place}"
                            ),
                        ));
                    }
                    set_lane(velocity, lane, difference(own, scaled(normal, dot(own, normal))));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

//! What ends a run early, in words.

use haloflux_core::space::length;
use haloflux_core::{Error, Result};

use super::FemState;
use crate::description::remedy;
use crate::node::velocity;

/// An iteration whose residual has risen by so many powers of ten has blown up.
const LARGEST_RISE: f64 = 8.0;

impl<const N: usize> FemState<'_, N> {
    pub(super) fn shortfall(&self) -> String {
        let (drop, wanted) = (self.newton.drop(), self.problem().residual_drop);
        let linear = self.newton.last_solve.filter(|solve| !solve.has_converged).map(|solve| {
            let (count, left) = (solve.iterations, solve.reduction);
            format!(", and in its last {count} iterations GMRES left {left:.1e} of its own")
        });
        let linear = linear.unwrap_or_default();
        let course = match drop < 0.0 {
            true => {
                format!("risen by {:.1} powers of ten, where it should fall by {wanted}", -drop)
            }
            false => format!("fallen by {drop:.1} of {wanted} powers of ten"),
        };
        format!("the residual has {course}{linear}\nremedy: {}", remedy(self.problem()))
    }

    /// Collective. Fails if the residual is no number, or has run away.
    pub(super) fn require_sound(&self) -> Result<()> {
        if self.newton.residual.is_finite() && self.newton.drop() > -LARGEST_RISE {
            return Ok(());
        }
        let model = self.model();
        let speed = |node: usize| length(velocity::<N>(&model.state[node]));
        let badness =
            |node: usize| Some(if speed(node).is_nan() { f64::INFINITY } else { speed(node) });
        let account = |node: usize| {
            let (speed, pressure) = (speed(node), model.pressure(node));
            format!("the speed is {speed:.2e} m/s and the pressure {pressure:.2e} Pa")
        };
        let place = model.subdomain.worst_node(self.context.comm, badness, account)?;
        Err(Error::blow_up(self.step, place.unwrap_or_default(), remedy(self.problem())))
    }
}

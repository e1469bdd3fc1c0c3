//! The formulas of a case that have t in them, and what they come to after any ramp.

use haloflux_core::comm::Comm;
use haloflux_core::space::Bounds;
use haloflux_core::{Error, Result};
use haloflux_input::{KeyedFormula, TimedInput};
use haloflux_mesh::Subdomain;

use super::fluxes::{PatchExtent, PatchFlux};
use crate::conditions::Condition;
use crate::problem::Problem;

pub(crate) struct BoundaryInputs {
    pub timed: Vec<TimedInput>,
    /// The condition of each patch after any ramp, and the flow through it then.
    pub conditions: Vec<Condition>,
    pub fluxes: Vec<PatchFlux>,
    /// The force after any ramp.
    pub force: KeyedFormula,
}

impl BoundaryInputs {
    /// Collective.
    pub fn new(
        comm: &dyn Comm,
        (problem, subdomain): (&Problem, &Subdomain),
        extents: &[PatchExtent],
    ) -> Result<Self> {
        let (mut conditions, mut force) = (problem.conditions.clone(), problem.force.clone());
        let mut timed = Vec::new();
        let mut settle = |formulas: &mut KeyedFormula, region: Bounds| {
            if formulas.vary_in_time() {
                let input = TimedInput::new(&formulas.key, &formulas.components, region);
                formulas.components = input.settled(problem.end_time);
                timed.push(input);
            }
        };
        for (condition, region) in conditions.iter_mut().zip(subdomain.bounds_by_patch(comm)?) {
            for formulas in condition.formulas_mut() {
                settle(formulas, region);
            }
        }
        settle(&mut force, subdomain.domain(comm)?);
        // A formula that fails only later is reported at that step, and gives no reference until then.
        let at_start = PatchFlux::of_patches(comm, subdomain, (&problem.conditions, extents), 0.0);
        let fluxes = match PatchFlux::of_patches(comm, subdomain, (&conditions, extents), 0.0) {
            Err(Error::Setting { .. }) => at_start?,
            outcome => outcome?,
        };
        Ok(Self { timed, conditions, fluxes, force })
    }
}

//! Finds the steady flow through which heat and tracers are then to move alone.

use haloflux_core::{Error, Result};
use haloflux_run::steady::Steadiness;

use super::{Lbm, carrier};
use crate::model::steps_across;

/// The share by which the flow's energy may still vary, over the last quarter of its steps.
const TOLERANCE: f64 = 1e-4;
/// The steps between two checks. The potentials of the scalars are back in their first arrays after every fourth.
const CHECK_EVERY: u64 = 100;
/// A flow must settle within so many passages through the domain, and so many times that in which its viscosity spreads across it.
const PATIENCE: [f64; 2] = [200.0, 5.0];

impl Lbm<'_> {
    /// Collective. Advances the flow until it is steady, and starts the time and the scalars anew.
    pub(super) fn freeze(&mut self) -> Result<()> {
        let (edge, viscosity) =
            (self.problem().extent().longest_edge(), self.patches[0].fluid.viscosity());
        let (least, mut steadiness) =
            (4.0 * steps_across(None, &self.problem().domain), Steadiness::default());
        loop {
            self.advance_patch(0, CHECK_EVERY)?;
            steadiness.record(self.measure_flow()?.get("kinetic_energy").unwrap_or(0.0));
            let (steps, variation) =
                (self.steps_made() as f64, steadiness.variation().unwrap_or(1.0));
            if steps > least && variation <= TOLERANCE && self.imbalance(TOLERANCE).is_none() {
                break;
            } else if steps
                > (PATIENCE[0] * edge / self.fastest.0)
                    .min(PATIENCE[1] * edge * edge / viscosity)
                    .max(100.0 * least)
            {
                return Err(Error::NotConverged(format!(
                    "the flow is not steady after {steps} steps, so it cannot be frozen: its energy still varies by {variation:.1e}\nremedy: leave out `lbm.frozen_flow`"
                )));
            }
        }
        self.carrier.iter_mut().for_each(|carrier| carrier.is_frozen = true);
        carrier::start(&self.context, &mut self.patches, true)
    }
}

//! Gets a flow under way before the time of its heat and tracers starts.

use haloflux_core::{Error, Result};
use haloflux_run::steady::{Steadiness, flow_imbalance};

use super::Lbm;
use crate::model::steps_across;

/// The share by which the flow's energy may still vary, over the last quarter of its steps.
const TOLERANCE: f64 = 1e-4;
/// The steps between two checks. The potentials of the scalars are back in their first arrays after every fourth.
const CHECK_EVERY: u64 = 100;
/// A flow must settle within so many passages through the domain, and so many times that in which its viscosity spreads across it.
const PATIENCE: [f64; 2] = [200.0, 5.0];
/// The times that sound crosses the domain: while the inlets rise, and at most until it has died down.
const CROSSINGS: [f64; 2] = [2.0, 12.0];
/// The start's sound has died down once the openings' flows balance to this share for a whole crossing.
const QUIET: f64 = 5e-3;

impl Lbm<'_> {
    /// Collective. Does whatever the flow still has to do before its first step, and starts the time and the scalars anew.
    pub(super) fn spin_up(&mut self) -> Result<()> {
        if !self.carrier.as_ref().is_some_and(|carrier| carrier.is_waiting) {
            return Ok(());
        }
        let is_frozen = self.problem().scalars.is_frozen;
        if is_frozen {
            self.become_steady()?
        } else {
            self.open_inlets()?
        }
        self.patches.iter_mut().for_each(|patch| patch.loads.clear());
        self.carrier.iter_mut().try_for_each(|own| own.start(&self.context, &mut self.patches))
    }

    /// Collective. A ramp would delay the scalars, and its sound would compress what enters meanwhile by several percent.
    fn open_inlets(&mut self) -> Result<()> {
        let crossing = steps_across(None, &self.problem().domain);
        let [ramp, most] = CROSSINGS.map(|times| times * crossing);
        self.patches[0].lattice.boundaries_mut().set_ramps(ramp);
        let (mut steps, mut last_loud) = (0.0, ramp);
        while steps < most.min(last_loud + crossing) {
            self.advance_patch(0, CHECK_EVERY)?;
            self.measure_flow()?;
            steps = self.steps_made() as f64;
            if flow_imbalance(self.outflows.iter().copied(), QUIET).is_some() {
                last_loud = last_loud.max(steps);
            }
        }
        self.patches[0].lattice.boundaries_mut().set_ramps(0.0);
        Ok(())
    }

    /// Collective.
    fn become_steady(&mut self) -> Result<()> {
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
                return Ok(());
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
    }
}

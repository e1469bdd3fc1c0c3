//! Takes the flow and the bodies that cross its cells through their steps together.

use std::sync::Arc;

use haloflux_core::Result;

use super::Lbm;
use crate::motion::Plan;

impl Lbm<'_> {
    fn hand_out(&mut self, plan: &Arc<Plan>) {
        for patch in &mut self.patches {
            let immersion = patch.lattice.boundaries_mut().immersion.iter_mut();
            immersion.for_each(|own| own.plan = Some(plan.clone()));
            patch.lattice.transport_mut().into_iter().for_each(|own| own.plan = Some(plan.clone()));
        }
    }

    /// Shows the patches where the bodies are now. If one has left, the run is to end here, with a checkpoint.
    pub(super) fn place_bodies(&mut self) {
        let Some(fleet) = &self.fleet else { return };
        self.objection = fleet.objection();
        self.description.keeps_last_state |= self.objection.is_some();
        self.hand_out(&fleet.present());
    }

    /// Collective. Makes so many `steps`, or fewer if a body leaves. It gives the bodies' samples.
    pub(super) fn advance_with_bodies(&mut self, steps: u64) -> Result<Vec<f64>> {
        let (end, mut samples) = (self.steps_made() + steps, Vec::new());
        let Some(mut fleet) = self.fleet.take() else {
            return self.advance_patch(0, steps).map(|()| samples);
        };
        let every = self.problem().sampling.as_ref().map_or(1, |own| own.every);
        let mut advance = || loop {
            let depth = self.patches[0].lattice.steps_at_once() as u64;
            let (plan, steps) = fleet.plan(end - self.steps_made(), depth);
            if steps == 0 {
                return Ok(());
            }
            self.hand_out(&plan);
            self.advance_patch(0, steps)?;
            fleet.follow(self.context.comm, &plan, every, &mut samples)?;
        };
        let outcome: Result<()> = advance();
        self.fleet = Some(fleet);
        self.place_bodies();
        outcome.map(|()| samples)
    }
}

//! Takes the flow and the bodies that cross its cells through their steps together.

use std::sync::Arc;

use haloflux_core::Result;

use super::Lbm;
use crate::motion::{Fleet, Plan};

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
        if self.fleet.as_ref().is_some_and(|fleet| fleet.patch > 0) {
            for _ in 0..steps {
                self.advance_patch(0, 1)?;
                if self.fleet.as_ref().is_some_and(|fleet| fleet.objection().is_some()) {
                    break;
                }
            }
        } else {
            self.advance_patch(0, steps)?;
        }
        self.place_bodies();
        Ok(self.fleet.as_mut().map(|fleet| std::mem::take(&mut fleet.samples)).unwrap_or_default())
    }

    /// Collective. Takes a `fleet` and its patch through so many `steps`, or until a body leaves.
    pub(super) fn advance_fleet(&mut self, fleet: &mut Fleet, mut steps: u64) -> Result<()> {
        let every = self.problem().sampling.as_ref().map_or(1, |own| own.every);
        let depth = self.patches[fleet.patch].lattice.steps_at_once() as u64;
        while steps > 0 {
            let (plan, planned @ 1..) = fleet.plan(steps, depth) else { break };
            self.hand_out(&plan);
            self.advance_patch(fleet.patch, planned)?;
            fleet.follow(self.context.comm, &plan, every)?;
            steps -= planned;
        }
        Ok(())
    }
}

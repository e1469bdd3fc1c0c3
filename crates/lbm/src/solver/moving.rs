//! Takes the flow and the bodies that cross its cells through their steps together.

use std::sync::Arc;

use haloflux_core::Result;

use super::Lbm;
use super::patch::PatchFlow;
use crate::motion::{Fleet, Plan};

fn hand_out(patch: &mut PatchFlow, plan: &Arc<Plan>) {
    let immersion = patch.lattice.boundaries_mut().immersion.iter_mut();
    immersion.for_each(|own| own.plan = Some(plan.clone()));
    patch.lattice.transport_mut().into_iter().for_each(|own| own.plan = Some(plan.clone()));
}

impl Lbm<'_> {
    /// Shows the patches where the bodies are now. If one has left, the run is to end here, with a checkpoint.
    pub(super) fn place_bodies(&mut self) {
        let Some(fleet) = &self.fleet else { return };
        self.objection = fleet.objection();
        self.description.keeps_last_state |= self.objection.is_some();
        let plan = fleet.present();
        self.patches.iter_mut().for_each(|patch| hand_out(patch, &plan));
    }

    /// Collective. Makes so many `steps`, or fewer if a body leaves. It gives the bodies' samples.
    pub(super) fn advance_with_bodies(&mut self, steps: u64) -> Result<Vec<f64>> {
        // On a refined grid all patches must reach the step in which a body leaves.
        let at_once = if self.fleet.is_some() && self.patches.len() > 1 { 1 } else { steps.max(1) };
        for _ in 0..steps / at_once {
            self.advance_patch(0, at_once)?;
            if self.fleet.iter().flat_map(|own| own.groups.iter().flatten()).any(|own| own.has_left)
            {
                break;
            }
        }
        let Some(fleet) = &mut self.fleet else { return Ok(Vec::new()) };
        let paths = fleet.gather()?;
        self.place_bodies();
        Ok(paths)
    }

    /// Collective. Takes a patch without children through so many `steps`, or until one of its bodies leaves.
    pub(super) fn advance_leaf(&mut self, patch: usize, mut steps: u64) -> Result<()> {
        let (flow, every) =
            (&mut self.patches[patch], self.fleet.as_ref().map_or(1, Fleet::sample_every));
        let Some(group) = self.fleet.as_mut().and_then(|own| own.groups[patch].as_mut()) else {
            return flow.advance(&self.context, steps);
        };
        while steps > 0 && !group.has_left {
            let plan = group.plan((steps, flow.lattice.steps_at_once() as u64), every)?;
            hand_out(flow, &plan);
            flow.advance(&self.context, plan.steps)?;
            group.follow(&plan)?;
            steps -= plan.steps;
        }
        Ok(())
    }
}

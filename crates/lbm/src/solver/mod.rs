//! [`Lbm`], the solver as the run loop sees it: its outline and its cost, its set-up and description,
//! its steps and the seed that breaks a symmetry, its results and fields, and its checkpoints.

mod blueprint;
mod build;
mod built;
mod carrier;
mod description;
mod fields;
mod measures;
mod moving;
mod patch;
mod resume;
mod seed;
mod spin_up;
mod surface;
mod work;

use std::collections::BTreeMap;
use std::ops::Add;

use haloflux_core::grid::{Index, Levels, Region};
use haloflux_core::reduce::StateHash;
use haloflux_core::{Error, Result};
use haloflux_io::checkpoint::SolverState;
use haloflux_io::{View, WallSurface};
use haloflux_run::{
    Blueprint, Context, Description, Diagnostics, Hooks, Solver, Status, Summary, Verdict,
};

use crate::config::LbmConfig;
use crate::diagnostics::{Loads, VelocityHalo, state_hash};
use crate::flags::{CapCells, Openings};
use crate::model::StencilKind;
use crate::motion::Fleet;
use crate::setup::{Problem, recorded};
use crate::stepper::{Coupling, Passing, PopulationSet};
use crate::transport::{Seam, SeamPassing};
use carrier::Carrier;
use description::{PRESSURES, warnings};
use patch::PatchFlow;
use seed::Seeding;
use surface::Skins;

/// A lattice Boltzmann simulation. [`Solver`] advances and measures it. With several levels, a step is one of the coarsest.
pub struct Lbm<'a> {
    context: Context<'a>,
    config: LbmConfig,
    levels: Levels,
    /// The flow on each patch, in the order of the patches of the `levels`.
    patches: Vec<PatchFlow>,
    /// The coupling of each patch but the first to its parent.
    couplings: Vec<Coupling>,
    description: Description,
    openings: Vec<Openings>,
    caps: Vec<CapCells>,
    skins: Skins,
    loads: Option<Loads>,
    seeding: Option<Seeding>,
    /// Unless there is neither heat nor a tracer.
    carrier: Option<Carrier>,
    /// Unless no body crosses cells.
    fleet: Option<Fleet<'a>>,
    /// Why the run cannot go on, once one of those has left.
    objection: Option<String>,
    /// Through each open side and each cap, at the last check.
    outflows: Vec<f64>,
    /// The [`PRESSURES`] at the last check, in lattice units.
    pressures: [f64; 2],
    /// The greatest speed at the last check, with its cell and its patch.
    fastest: (f64, Index, usize),
}

/// The parent of a patch, and that patch.
fn parent_and_child<'p>(
    patches: &'p mut [PatchFlow],
    levels: &Levels,
    child: usize,
) -> [&'p mut PatchFlow; 2] {
    let parent = levels.patches()[child].parent.expect("only the first patch has no parent");
    patches.get_disjoint_mut([parent, child]).expect("a parent comes before its children")
}

impl Lbm<'_> {
    /// The stencil in use.
    pub fn stencil(&self) -> StencilKind {
        self.problem().stencil
    }

    /// The population `q` before collision, less its weight, along an owned row. Solid cells get
    /// zero. These are the values that the state hash sees.
    #[doc(hidden)]
    pub fn read_populations(&self, q: usize, row: Region, values: &mut [f64]) {
        let PatchFlow { lattice, geometry, .. } = &self.patches[0];
        lattice.populations().read_row(&geometry.solid, PopulationSet::Incoming, q, row, values);
    }

    /// Sets the population `q`, less its weight, along an owned row of level 0, so that a flow can start from a
    /// state that is no equilibrium.
    ///
    /// # Panics
    /// After the first step.
    pub fn write_populations(&mut self, q: usize, row: Region, values: &[f64]) {
        let PatchFlow { lattice, geometry, step, .. } = &mut self.patches[0];
        assert_eq!(*step, 0, "populations are set before the first step");
        lattice.restore_row(&geometry.solid, q, row, values);
    }

    /// The problem on level 0.
    fn problem(&self) -> &Problem {
        &self.patches[0].problem
    }

    fn steps_made(&self) -> u64 {
        self.patches[0].step
    }

    fn steps_left(&self) -> Option<u64> {
        let last = self.objection.as_ref().map(|_| 0).or(self.problem().last_step);
        last.map(|last| last.saturating_sub(self.steps_made()))
    }

    /// Collective. Takes a patch through so many of its own steps, and each child through two for every one.
    fn advance_patch(&mut self, patch: usize, steps: u64) -> Result<()> {
        if self.levels.children(patch).next().is_none() {
            return self.advance_leaf(patch, steps);
        }
        for _ in 0..steps {
            self.patches[patch].advance(&self.context, 1)?;
            for child in patch + 1..self.patches.len() {
                if self.levels.patches()[child].parent == Some(patch) {
                    self.couple(child, Coupling::send, Seam::send)?;
                    self.advance_patch(child, 2)?;
                    self.couple(child, Coupling::receive, Seam::receive)?;
                }
            }
        }
        Ok(())
    }

    /// Collective.
    fn couple(&mut self, child: usize, of_flow: Passing, of_scalars: SeamPassing) -> Result<()> {
        let [parent, own] = parent_and_child(&mut self.patches, &self.levels, child);
        if !(parent.problem.scalars.is_frozen
            && self.carrier.as_ref().is_some_and(|own| !own.is_waiting))
        {
            of_flow(
                &mut self.couplings[child - 1],
                &self.context,
                &mut *parent.lattice,
                &mut *own.lattice,
            )?;
        }
        match (&mut self.carrier, parent.lattice.transport_mut(), own.lattice.transport_mut()) {
            (Some(carrier), Some(parent), Some(own)) => {
                of_scalars(&mut carrier.seams[child - 1], parent, own)
            }
            _ => Ok(()),
        }
    }
}

impl Solver for Lbm<'_> {
    fn view(&self) -> View<'_> {
        View::Grid(self)
    }

    fn description(&self) -> &Description {
        &self.description
    }

    fn status(&self) -> Status {
        let of_patches =
            self.patches.iter().map(|patch| patch.lattice.timings() + patch.sampling_times);
        let timings = of_patches
            .chain(self.couplings.iter().map(Coupling::timings))
            .chain(self.carrier.iter().flat_map(|own| &own.seams).map(Seam::timings))
            .reduce(Add::add);
        let time = self.steps_made() as f64 * self.problem().units.step;
        let mut status = Status::new(self.steps_made(), time, timings.unwrap_or_default())
            .ending_in(self.steps_left());
        status.steps_at_once = self.patches[0].lattice.steps_at_once() as u64;
        status
    }

    fn advance(&mut self, steps: u64) -> Result<()> {
        let end = self.steps_made().saturating_add(steps.min(self.steps_left().unwrap_or(steps)));
        if let Some(objection) = self.objection.clone().filter(|_| steps > 0) {
            return Err(Error::CheckFailed(objection));
        }
        self.spin_up()?;
        while self.steps_made() < end && self.objection.is_none() {
            let step = self.steps_made();
            let until_average = self.problem().averages.map(|own| own.steps_until_next(step));
            let until_seed = self.seeding.and_then(|seeding| seeding.step.checked_sub(step));
            if let Some(seeding) = self.seeding.filter(|_| until_seed == Some(0)) {
                self.patches.iter_mut().for_each(|patch| patch.add_seed(seeding));
            }
            let until_curves = self.carrier.as_ref().and_then(|own| own.steps_until_sample(step));
            let due = [until_average, until_curves, until_seed.filter(|&steps| steps > 0)];
            let steps = due.into_iter().flatten().fold(end - step, u64::min);
            let paths = self.advance_with_bodies(steps)?;
            let steps = self.steps_made() - step;
            if let Some(loads) = &mut self.loads {
                loads.add_samples(
                    self.patches.iter_mut().map(|patch| (patch.problem.level, &mut patch.loads)),
                    &paths,
                );
            }
            if let Some(carrier) = self.carrier.as_mut().filter(|_| Some(steps) == until_curves) {
                carrier.extend_curves(&self.context, &self.patches)?;
            }
            if Some(steps) == until_average {
                self.patches.iter_mut().for_each(|patch| patch.add_to_averages(&self.context));
            }
        }
        Ok(())
    }

    fn diagnose(&mut self) -> Result<Diagnostics> {
        self.spin_up()?;
        self.measure()
    }

    fn prepare_fields(&mut self) -> Result<()> {
        for patch in &mut self.patches {
            patch.velocity_halo =
                VelocityHalo::fetch(self.context.comm, &patch.grid, patch.flow())?;
        }
        Ok(())
    }

    fn state_hash(&self) -> Result<StateHash> {
        let mut hash = state_hash(&self.context, &self.patches[0].grid, self.patches[0].flow())?;
        for (patch, nth) in self.patches[1..].iter().zip(1..) {
            hash.add_bits(nth, state_hash(&self.context, &patch.grid, patch.flow())?.value());
        }
        for (transport, nth) in self
            .patches
            .iter()
            .filter_map(|patch| patch.lattice.transport())
            .zip(self.patches.len() as u64..)
        {
            let mut own = StateHash::default();
            transport.for_each_value(|id, value| own.add(id, value));
            hash.add_bits(nth, own.global(self.context.comm)?.value());
        }
        self.fleet.iter().for_each(|fleet| hash.add_bits(u64::MAX, fleet.hash().value()));
        Ok(hash)
    }

    fn state(&mut self, state: &mut SolverState) -> Result<()> {
        self.register(state)
    }

    fn hooks(&mut self) -> &mut dyn Hooks {
        self
    }
}

impl Hooks for Lbm<'_> {
    fn statistics(&self) -> Diagnostics {
        let of_loads = self.loads.iter().flat_map(|loads| loads.statistics().0);
        of_loads.chain(self.carrier.iter().flat_map(Carrier::statistics)).collect()
    }

    fn warnings(&self) -> Vec<String> {
        let (speed, cell, patch) = self.fastest;
        let mut all = warnings(&self.patches[patch].problem, (speed, cell));
        all.extend(self.carrier.iter().flat_map(|own| own.warnings(self.problem(), self.step())));
        all
    }

    fn surface(&mut self) -> Result<Option<WallSurface>> {
        self.skins
            .surface(self.context.comm, &self.patches, self.carrier.as_ref().map(|own| &own.census))
            .map(Some)
    }

    fn why_unsteady(&self, tolerance: f64) -> Option<String> {
        self.imbalance(tolerance)
            .or_else(|| self.carrier.as_ref()?.why_unsteady(self.problem(), tolerance))
    }

    fn watched_values(&self) -> Result<Diagnostics> {
        let mut values = self.momenta()?;
        values.extend(PRESSURES.into_iter().zip(self.pressures));
        values.extend(self.carrier.iter().flat_map(|own| own.watched_values(self.problem())));
        Ok(values)
    }

    fn conclude(&mut self, _summary: &Summary) -> Option<Verdict> {
        Some(Verdict { report: String::new(), failure: Some(self.objection.clone()?) })
    }

    fn take_report(&mut self) -> String {
        self.loads.as_mut().map(Loads::take_lines).unwrap_or_default()
    }

    fn restart_report(&mut self) -> bool {
        self.loads.as_mut().map(|loads| loads.history.restart_lines()).is_some()
    }

    fn upgraded_settings(&self, settings: &BTreeMap<String, String>) -> BTreeMap<String, String> {
        recorded::upgraded(settings, &self.description.settings)
    }

    fn with_recorded_defaults(
        &self,
        settings: &BTreeMap<String, String>,
    ) -> Option<Box<dyn Blueprint>> {
        let present = &self.description.settings;
        let config = recorded::with_defaults(&self.config, self.problem(), [settings, present]);
        (config != self.config).then(|| Box::new(config) as _)
    }
}

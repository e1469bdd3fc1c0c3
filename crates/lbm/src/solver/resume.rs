//! The solver's state, as checkpoints hold it.
//!
//! A checkpoint of release 0.1.0 lacks the last outflows and the walls' accounts, and its densities hold
//! the fluid's weight.

use haloflux_core::comm::Comm;
use haloflux_core::grid::{Domain, Index, Region};
use haloflux_core::{Error, Result};
use haloflux_io::checkpoint::{Contents, Element, SolverState, StateArray, StateRow};
use haloflux_run::{Averages, SolverConfig};

use super::Lbm;
use super::patch::PatchFlow;
use crate::boundary::OutletMemory;
use crate::config::{LbmConfig, Precision};
use crate::diagnostics::{EXCESS, PRODUCTS, RowFlow, SUMS, VelocityHalo};
use crate::model::stencil::dot;
use crate::setup::{SampleSteps, is_first_release};
use crate::stepper::PopulationSet;

/// The samples of the averages that have no products. A checkpoint that does not tell them has no products at all.
const WITHOUT_PRODUCTS: &str = "averages.without_products";

impl Lbm<'_> {
    /// Collective.
    pub(super) fn register(&mut self, state: &mut SolverState) -> Result<()> {
        let restoring = state.restoring();
        restoring.map_or(Ok(()), |contents| self.make_room(contents))?;
        let is_first = restoring.is_some_and(|contents| is_first_release(&contents.settings));
        for (nth, patch) in self.patches.iter_mut().enumerate() {
            let prefix = if nth == 0 { String::new() } else { format!("patch {nth}: ") };
            let element =
                if self.config.precision == Precision::F32 { Element::F32 } else { Element::F64 };
            patch.register(self.context.comm, state, (&prefix, element), is_first)?;
        }
        self.carrier.iter_mut().try_for_each(|carrier| carrier.state(state, &mut self.patches))?;
        self.fleet.iter_mut().try_for_each(|fleet| fleet.register(state))?;
        self.place_bodies();
        let histories =
            self.loads.iter_mut().flat_map(|loads| [&mut loads.history, &mut loads.friction]);
        { histories }.try_for_each(|history| history.state(state))?;
        let root = &self.patches[0];
        let lacking = root
            .begun_averages()
            .and(root.averages.as_ref())
            .map(|sums| (WITHOUT_PRODUCTS.to_owned(), sums.without_products as f64));
        state.notes(
            root.averages_scalars().chain(lacking).chain(root.lattice.boundaries().scalars()),
        )
    }

    /// Averages may be added to a run, as long as they start after its checkpoint.
    fn make_room(&mut self, contents: &Contents) -> Result<()> {
        let end_time = self.problem().last_step.map(|last| last as f64 * self.problem().units.step);
        contents.require_not_past(end_time)?;
        if self.problem().averages.is_none() && contents.scalars.contains_key("averages.samples") {
            return Err(Averages::would_be_lost(LbmConfig::NAME));
        }
        for patch in &mut self.patches {
            patch.step = contents.step << patch.problem.level;
            if let Some(sums) = &mut patch.averages {
                let lacking = contents.scalars.get(WITHOUT_PRODUCTS).map(|&samples| samples as u64);
                sums.without_products = lacking.unwrap_or(sums.schedule.samples(patch.step));
                sums.values.clear();
            }
        }
        if self.patches[0]
            .averages_scalars()
            .all(|(name, own)| contents.scalars.get(&name) == Some(&own))
        {
            return Ok(());
        }
        Err(Error::Input(format!(
            "the checkpoint at time {} has other averages than this case\nremedy: undo the change to `lbm.averages`, or let them start `from` that time",
            contents.time
        )))
    }
}

impl PatchFlow {
    /// Collective. The names of its arrays start with `prefix`, and its populations are of the type `element`.
    fn register(
        &mut self,
        comm: &dyn Comm,
        state: &mut SolverState,
        (prefix, element): (&str, Element),
        is_first: bool,
    ) -> Result<()> {
        let is_weighty = is_first && self.problem.weight.force != [0.0; 3];
        self.register_populations(state, (prefix, element), is_weighty)?;
        self.register_outlets(state, is_first)?;
        let mass_correction = &mut self.lattice.boundaries_mut().mass_correction;
        mass_correction.collect(comm)?;
        let mut accounts = if is_first { Vec::new() } else { mass_correction.stored() };
        state.shared(&format!("{prefix}wall_mass"), &mut accounts)?;
        self.register_averages(state, prefix, is_weighty)?;
        let (unnamed, shift) = self.array(String::new(), Element::F64)?;
        let array = |name: &str| {
            StateArray::new(format!("{prefix}{name}"), Element::F64, unnamed.domain, unnamed.owned)
        };
        self.lattice
            .transport_mut()
            .into_iter()
            .try_for_each(|own| own.register((comm, state), (&array, shift)))?;

        let Some(contents) = state.restoring() else { return Ok(()) };
        (self.first_unsound, self.velocity_halo) = (None, VelocityHalo::default());
        let boundaries = self.lattice.boundaries_mut();
        boundaries.mass_correction.restore(&accounts);
        boundaries.restore_scalars(&contents.scalars, contents.time);
        self.lattice.restored()?;
        self.lattice.transport_mut().into_iter().for_each(|own| own.step = self.step);
        if is_first {
            self.guess_last_outflows();
        }
        Ok(())
    }

    /// An array over its own cells, and the shift from a row of that to a row of the grid.
    fn array(&self, name: String, element: Element) -> Result<(StateArray, Index)> {
        let window = self.grid.decomposition().window();
        let owned = self.grid.chunk().cells.shift(window.lo.map(|at| -at));
        Ok((
            StateArray::new(name, element, self.problem.domain.resized(window.shape())?, owned),
            window.lo,
        ))
    }

    /// The populations that the state hash sees.
    fn register_populations(
        &mut self,
        state: &mut SolverState,
        (prefix, element): (&str, Element),
        is_weighty: bool,
    ) -> Result<()> {
        let (stencil, weight) = (self.problem.stencil, self.problem.weight.force);
        for (q, &velocity) in stencil.velocities().iter().enumerate() {
            let ([x, y, z], share) = (velocity, stencil.weights()[q]);
            let (array, shift) = self.array(format!("{prefix}f({x},{y},{z})"), element)?;
            state.array(array, |row, values| match (row.shift(shift), values) {
                (row, StateRow::Saving(values)) => self.lattice.populations().read_row(
                    &self.geometry.solid,
                    PopulationSet::Incoming,
                    q,
                    row,
                    values,
                ),
                (row, StateRow::Restoring(values)) => {
                    // The velocity counted half the weight, which the populations then lacked.
                    let lack = -1.5 * share * dot(velocity, weight);
                    let light = is_weighty.then(|| self.without_weight(row, values, share, lack));
                    let values = light.as_deref().unwrap_or(values);
                    self.lattice.restore_row(&self.geometry.solid, q, row, values);
                }
            })?;
        }
        Ok(())
    }

    /// What the cells of each outlet keep, on a grid round them.
    fn register_outlets(&self, state: &mut SolverState, is_first_release: bool) -> Result<()> {
        for (_, outlet) in self.lattice.boundaries().outlet_cells() {
            let layer = outlet.region;
            let domain = Domain::bounded(&layer.shape())?;
            let owned = layer.intersect(&self.grid.chunk().cells).shift(layer.lo.map(|at| -at));
            let memories = [
                ("outflow", OutletMemory::MeanOutflow, outlet.keeps_mean),
                ("last_outflow", OutletMemory::LastOutflow, !is_first_release),
            ];
            for (name, memory, _) in memories.into_iter().filter(|own| own.2) {
                let name = format!("{name}({})", outlet.name);
                let array = StateArray::new(name, Element::F64, domain, owned);
                state.array(array, |row, values| {
                    let row = row.shift(layer.lo);
                    match values {
                        StateRow::Saving(values) => outlet.save_row(memory, row, values),
                        StateRow::Restoring(values) => outlet.restore_row(memory, row, values),
                    }
                })?;
            }
        }
        Ok(())
    }

    fn register_averages(
        &mut self,
        state: &mut SolverState,
        prefix: &str,
        is_weighty: bool,
    ) -> Result<()> {
        let Some(schedule) = self.begun_averages() else { return Ok(()) };
        let Some(mut sums) = self.averages.take() else { return Ok(()) };
        let samples = schedule.samples(self.step) as f64;
        let has_products = state
            .restoring()
            .is_none_or(|contents| contents.scalars.contains_key(WITHOUT_PRODUCTS));
        let of_scalars =
            self.problem.scalars.all.iter().map(|own| format!("sum(scalar {})", own.name));
        let outcome = SUMS
            .into_iter()
            .take(if has_products { SUMS.len() } else { PRODUCTS })
            .map(String::from)
            .chain(of_scalars)
            .enumerate()
            .try_for_each(|(nth, name)| {
                let (array, shift) = self.array(format!("{prefix}{name}"), Element::F64)?;
                state.array(array, |row, values| {
                    let row = row.shift(shift);
                    let sums = sums.values.row_mut(nth, row);
                    values.copy(sums);
                    if is_weighty && nth == EXCESS {
                        sums.copy_from_slice(&self.without_weight(row, sums, samples, 0.0));
                    }
                })
            });
        self.averages = Some(sums);
        outcome
    }

    /// The averages' schedule, once they have a sample.
    fn begun_averages(&self) -> Option<SampleSteps> {
        self.problem.averages.filter(|schedule| schedule.samples(self.step) > 0)
    }

    /// The averages' numbers that a checkpoint must share with the case.
    fn averages_scalars(&self) -> impl Iterator<Item = (String, f64)> {
        let entries = |schedule: SampleSteps| {
            [("averages.every", schedule.every), ("averages.samples", schedule.samples(self.step))]
        };
        let all = self.begun_averages().into_iter().flat_map(entries);
        all.map(|(name, value)| (name.to_owned(), value as f64))
    }

    /// A row of a checkpoint of release 0.1.0, less the fluid's weight. Each value had so many times
    /// the hydrostatic density, and a `constant`.
    fn without_weight(&self, row: Region, values: &[f64], times: f64, constant: f64) -> Vec<f64> {
        let at_rest = row.indices().map(|cell| self.problem.hydrostatic_excess(cell));
        at_rest.zip(values).map(|(at_rest, value)| value - times * at_rest - constant).collect()
    }

    /// Takes each outlet's last outflow to be the velocity in its cells.
    fn guess_last_outflows(&self) {
        let mut flow = RowFlow::default();
        for outlet in &self.lattice.boundaries().outlets {
            let (face, cells) = (outlet.face, self.grid.chunk().cells);
            for row in face.layer(self.problem.domain.region()).intersect(&cells).rows() {
                self.flow().read_row(PopulationSet::Incoming, row, &mut flow);
                let axis = face.axis().index();
                let speeds = flow.velocity[axis].iter().map(|u| -face.inwards()[axis] * u);
                outlet.cells.restore_row(OutletMemory::LastOutflow, row, &Vec::from_iter(speeds));
            }
        }
    }
}

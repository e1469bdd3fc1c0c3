//! A flow's checkpoints. Nodes and elements are in the order of the mesh.

use haloflux_core::Result;
use haloflux_core::grid::Axis;
use haloflux_core::simd::{Four, LANES};
use haloflux_io::checkpoint::{Contents, SolverState};
use haloflux_mesh::FileOrder;

use super::FemState;
use crate::discretisation::Discretisation;
use crate::newton::NewtonState;

impl<const N: usize> FemState<'_, N> {
    /// Collective.
    pub(super) fn register(&mut self, state: &mut SolverState) -> Result<()> {
        let (comm, time_step) = (self.context.comm, self.problem().time_step);
        let end = self
            .problem()
            .last_step
            .zip(self.problem().clock())
            .map(|(last, step)| last as f64 * step);
        state.restoring().map_or(Ok(()), |contents| contents.require_not_past(end))?;
        let model = &mut self.newton.equations.model;
        let order = FileOrder::new(comm, &model.subdomain)?;
        let ages = [("", &mut model.state), ("previous_", &mut self.previous)];
        for (age, values) in ages.into_iter().take(1 + usize::from(time_step.is_some())) {
            for nth in 0..N {
                let name = match nth == N - 1 {
                    true => format!("{age}kinematic_pressure"),
                    false => format!("{age}velocity_{}", Axis::ALL[nth]),
                };
                let get = |values: &[Four], node: usize| values[node].0[nth];
                let set = |values: &mut [Four], node: usize, value| values[node].0[nth] = value;
                order.register((comm, state), &name, &mut values[..], (get, set))?;
            }
        }
        if time_step.is_some() {
            self.register_subscales(state)?;
        }
        let is_timed = self.problem().clock().is_some();
        self.transport.iter_mut().try_for_each(|own| own.register(state, is_timed))?;
        if self.description.report_file.is_some() {
            self.loads.state(state)?;
            self.friction.state(state)?;
            self.walls.register(comm, (&self.newton.equations.model, &self.body), state)?;
        }
        let drop = self
            .problem()
            .drive
            .held
            .as_ref()
            .map(|_| ("pressure_drop", self.model().pressure_drop));
        let residual = ("residual", self.newton.residual);
        state.notes(self.newton.progress.scalars().into_iter().chain([residual]).chain(drop))?;
        state.restoring().map_or(Ok(()), |contents| self.take_up(contents))
    }

    /// Collective. The subscales at this step and the one before, in the lanes of all batches that have any.
    fn register_subscales(&mut self, state: &mut SolverState) -> Result<()> {
        let (comm, model) = (self.context.comm, &mut self.newton.equations.model);
        let batches =
            model.elements.parts.iter().flat_map(|part| part.cells()).take(model.history.len());
        let ids = Vec::from_iter(batches.flatten().map(|cell| model.subdomain.cell_ids[cell]));
        let metadata = &model.subdomain.metadata;
        let order = FileOrder::of(comm, metadata.size.cell_count() + metadata.image_cells, &ids)?;
        for (age, prefix) in ["", "previous_"].into_iter().enumerate() {
            for axis in 0..N - 1 {
                let get = |model: &Discretisation<N>, place: usize| {
                    model.history[place / LANES][age][axis].0[place % LANES]
                };
                let set = |model: &mut Discretisation<N>, place: usize, value| {
                    model.history[place / LANES][age][axis].0[place % LANES] = value
                };
                let name = format!("{prefix}subscale_{}", Axis::ALL[axis]);
                order.register((comm, state), &name, model, (get, set))?;
            }
        }
        Ok(())
    }

    /// Collective. Makes the rest agree with the arrays that have been restored.
    fn take_up(&mut self, contents: &Contents) -> Result<()> {
        // Version 1 measured every listed wall, and those samples are of no use to another body.
        if contents.progress.is_version_1() && self.body.is_measured != self.problem().is_listed {
            self.loads.values.fill(f64::NAN);
        }
        let model = &mut self.newton.equations.model;
        self.newton.equations.exchanges.ghosts.gather(&mut model.state)?;
        model.set_pressure_drop(contents.scalars.get("pressure_drop").copied().unwrap_or_default());
        (self.step, self.newton.progress) = (contents.step, NewtonState::restored(contents)?);
        self.newton.residual = match model.problem.time_step {
            None => {
                self.newton.equations.impose_velocities(0.0)?;
                self.newton.equations.evaluate()?.residual
            }
            Some(_) => contents.scalars.get("residual").copied().unwrap_or_default(),
        };
        self.transport.iter_mut().try_for_each(|own| own.take_up(&mut self.newton))
    }
}

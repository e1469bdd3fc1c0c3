//! What a checkpoint holds: the gas at the nodes, in the order of the mesh.

use haloflux_core::Result;
use haloflux_core::simd::Four;
use haloflux_io::checkpoint::SolverState;

use super::Fv;
use crate::fallback::StallFallback;
use crate::kernels::Snapshot;
use crate::lanes::NodeRow;
use crate::multigrid::FasCycle;
use crate::newton::Pacing;
use crate::physics::Closure;

/// The arrays of a checkpoint, in units of the free stream's density and speed of sound.
const PRIMITIVES: [&str; 5] = ["density", "velocity_x", "velocity_y", "velocity_z", "pressure"];
/// The number from which its pressures are counted. It is zero if the checkpoint has none.
const BASE: &str = "base_pressure";
/// The free stream's, by which another run scales this flow.
const MACH: &str = "mach";

impl Fv<'_> {
    /// Collective.
    pub(super) fn register(&mut self, state: &mut SolverState) -> Result<()> {
        let stream = &self.problem.stream;
        state.notes(self.progress.scalars().chain(self.multigrid.fallback.scalars()))?;
        state.notes([(BASE, stream.gas.base_pressure()), (MACH, stream.mach)])?;
        self.trim.state(state)?;
        let closure = stream.turbulence;
        if let Some(mut history) = self.history.take() {
            let outcome = self.register_past(state, &mut history.past[0]);
            let history = self.history.insert(history);
            outcome?;
            state.number("step_drop", &mut history.drop)?;
            if self.problem.has_body {
                history.loads.state(state)?;
            }
        }
        self.register_present(state, closure)?;
        let Some(contents) = state.restoring() else {
            return self.newton.as_mut().map_or(Ok(()), |newton| newton.pacing.state(state));
        };
        self.progress.restore(contents, self.problem.allows_newton)?;
        self.step = contents.step;
        match self.history {
            Some(_) => self.pose(contents.time)?,
            None => self.apply_trim()?,
        }
        if self.problem.allows_newton && contents.scalars.contains_key(Pacing::CFL_NAME) {
            if self.newton.is_none() {
                self.start_newton()?;
            }
            self.newton.as_mut().map_or(Ok(()), |newton| newton.pacing.state(state))?;
        }
        if self.problem.stall_window.is_some() {
            self.multigrid.fallback = StallFallback::restored(&contents.scalars);
        }
        self.multigrid.levels[0].set(&self.multigrid.workspace)?;
        self.derive_friction()
    }

    /// Collective. Takes the gas of another run, with its eddies if it had the same model. Its speeds and
    /// pressures are scaled to this free stream's, as they would be in incompressible flow.
    pub(super) fn register_other_flow(&mut self, state: &mut SolverState) -> Result<()> {
        let Some(contents) = state.restoring() else { return Ok(()) };
        let model = |settings: &std::collections::BTreeMap<String, String>| {
            settings.get("turbulence").and_then(|words| words.split(',').next().map(str::to_owned))
        };
        let is_alike = model(&contents.settings) == model(&self.description.settings);
        let closure = self.problem.stream.turbulence.filter(|_| is_alike);
        self.register_present(state, closure)?;
        let mach = self.problem.stream.mach;
        let ratio = contents.scalars.get(MACH).map_or(1.0, |other| mach / other);
        let FasCycle { levels, workspace, .. } = &mut self.multigrid;
        if ratio != 1.0 {
            for row in &mut levels[0].state {
                let [density, u, v, w, pressure] = row.primitives();
                // Only suction could leave no gas, so it grows no deeper than to a tenth.
                let pressure = (pressure * ratio * ratio)
                    .max(pressure.min(-0.9 / self.problem.stream.gas.gamma));
                let density = (1.0 + (density - 1.0) * ratio * ratio).max(density.min(0.2));
                *row = NodeRow::of_primitives([density, u * ratio, v * ratio, w * ratio, pressure]);
            }
            if let Some(closure) = closure {
                let factors = closure.factors(ratio);
                levels[0]
                    .eddies
                    .iter_mut()
                    .for_each(|row| (0..2).for_each(|nth| row.0[nth] *= factors[nth]));
            }
        }
        levels[0].set(workspace)
    }

    /// Collective. The level's own state.
    fn register_present(
        &mut self,
        state: &mut SolverState,
        closure: Option<Closure>,
    ) -> Result<()> {
        let level = &mut self.multigrid.levels[0];
        let mut present = Snapshot {
            state: std::mem::take(&mut level.state),
            eddies: std::mem::take(&mut level.eddies),
        };
        let outcome = self.register_arrays(state, "", &mut present, closure);
        let level = &mut self.multigrid.levels[0];
        (level.state, level.eddies) = (present.state, present.eddies);
        outcome
    }

    /// Collective. The state a step ago. A restore spoils the level's own.
    fn register_past(&mut self, state: &mut SolverState, past: &mut Snapshot) -> Result<()> {
        self.register_arrays(state, "previous_", past, self.problem.stream.turbulence)?;
        if state.restoring().is_some() {
            let FasCycle { levels, workspace, .. } = &mut self.multigrid;
            levels[0].load(past);
            levels[0].set(workspace)?;
            levels[0].save(past);
        }
        Ok(())
    }

    /// Collective.
    fn register_arrays(
        &self,
        state: &mut SolverState,
        prefix: &str,
        snapshot: &mut Snapshot,
        closure: Option<Closure>,
    ) -> Result<()> {
        let (comm, slot) = (self.context.comm, |node: usize| self.slots[node] as usize);
        let stored =
            state.restoring().and_then(|contents| contents.scalars.get(BASE)).unwrap_or(&0.0);
        let rise = stored - self.problem.stream.gas.base_pressure();
        for (nth, name) in PRIMITIVES.into_iter().enumerate() {
            let get = |rows: &[NodeRow], node| rows[slot(node)].primitives()[nth];
            let set = |rows: &mut [NodeRow], node, value: f64| {
                let mut primitives = rows[slot(node)].primitives();
                primitives[nth] = if nth == 4 && rise != 0.0 { value + rise } else { value };
                rows[slot(node)] = NodeRow::of_primitives(primitives);
            };
            self.file_order.register(
                (comm, state),
                &format!("{prefix}{name}"),
                &mut snapshot.state[..],
                (get, set),
            )?;
        }
        for (nth, name) in closure.iter().flat_map(Closure::names).enumerate() {
            let get = |rows: &[Four], node| rows[slot(node)].0[nth];
            let set = |rows: &mut [Four], node, value| rows[slot(node)].0[nth] = value;
            self.file_order.register(
                (comm, state),
                &format!("{prefix}{name}"),
                &mut snapshot.eddies[..],
                (get, set),
            )?;
        }
        Ok(())
    }
}

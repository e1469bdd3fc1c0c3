//! The state from which a run starts.

use std::path::Path;

use haloflux_core::{Error, Result};

use super::Fv;
use crate::lanes::NodeRow;
use crate::multigrid::FasCycle;
use crate::newton::Newton;
use crate::walls::FirstLayer;
use crate::work::Estimate;

impl Fv<'_> {
    /// Collective. Gives the boundaries their values at this time of the case.
    pub(super) fn pose(&mut self, time: f64) -> Result<()> {
        let mut levels = self.multigrid.levels.iter_mut();
        self.newton.iter_mut().for_each(Newton::begin_anew);
        self.context.comm.agree(levels.try_for_each(|level| level.pose(&self.problem, time)))
    }

    /// Collective.
    pub(super) fn start_newton(&mut self) -> Result<()> {
        let Self { context, problem, subdomain, .. } = &*self;
        if !problem.starts_with_newton {
            let estimate = Estimate {
                problem: problem.clone(),
                part_nodes: self.config.walled_mesh().part_nodes()?,
            };
            subdomain.require_room(context.comm, |grid| estimate.newton_bytes(grid))?;
        }
        let dual = problem.dual(subdomain, &context.team);
        self.newton =
            Some(Newton::new(context.into(), problem, self.level(), (&dual, &self.slots))?);
        Ok(())
    }

    /// Collective. Puts the initial gas on the mesh, and at the first start the flow of another run if the case names one.
    pub(super) fn start(&mut self) -> Result<()> {
        let (FasCycle { levels, workspace, .. }, problem) = (&mut self.multigrid, &self.problem);
        let layer = FirstLayer::new(problem, levels[0].wall_law(), self.domain);
        let rotation = problem.rotation().filter(|_| layer.is_some());
        let to_rotor =
            rotation.map(|_| self.subdomain.distances_to(&self.context, &problem.is_turning));
        let to_rotor = to_rotor.transpose()?.unwrap_or_default();
        let nodes = self.subdomain.points.iter().zip(&self.slots).take(self.subdomain.owned());
        self.context.comm.agree(nodes.enumerate().try_for_each(|(node, (&point, &slot))| {
            let mut primitives = problem.initial.at(&problem.stream, (point, 0.0))?;
            if let Some(layer) = &layer {
                let eddies = &mut levels[0].eddies[slot as usize];
                let nearest = rotation.filter(|_| to_rotor[node] <= eddies.0[2]);
                let wall = nearest.map_or([0.0; 3], |rotation| rotation.velocity(point));
                (primitives, *eddies) = layer.at((primitives, wall), eddies.0[2], eddies.0[3]);
            }
            levels[0].state[slot as usize] = NodeRow::of_primitives(primitives);
            Ok(())
        }))?;
        levels.iter_mut().try_for_each(|level| level.set(workspace))?;
        self.newton.iter_mut().for_each(Newton::begin_anew);
        let is_first = self.step == 0 && !self.context.is_resuming;
        let source = self.config.fv.start_from.clone().filter(|_| is_first);
        if self.step == 0 && (self.newton.is_some() || source.is_some()) {
            // The residual's fall is counted from the plain start, so a better one asks for no more digits.
            self.record_first()?;
        }
        if let Some(path) = source {
            self.take_flow(&path)?;
        }
        if let Some(history) = &mut self.history {
            history.past.iter_mut().for_each(|past| self.multigrid.levels[0].save(past));
        }
        self.derive_friction()
    }

    /// Collective.
    fn take_flow(&mut self, path: &Path) -> Result<()> {
        const KEY: &str = "fv.start_from";
        let (comm, path) = (self.context.comm, self.context.inputs.path(path));
        let refusal = |problem: &str| Error::setting(KEY, format!("{} {problem}", path.display()));
        let description = self.description.clone();
        let taken = haloflux_run::take_state(comm, &path, &mut |state| {
            let contents = state.restoring().expect("it is being restored");
            if contents.solver != description.solver {
                return Err(refusal(&format!("is a run of {}", contents.solver)));
            }
            if contents.settings.get("mesh") != description.settings.get("mesh") {
                let mesh = contents.settings.get("mesh").map_or("", String::as_str);
                return Err(refusal(&format!("is a run on another mesh, of {mesh}")));
            }
            self.register_other_flow(state)
        });
        self.newton.iter_mut().for_each(Newton::begin_anew);
        taken.map_err(|error| match error {
            Error::Input(problem) => Error::setting(KEY, problem),
            other => other,
        })
    }
}

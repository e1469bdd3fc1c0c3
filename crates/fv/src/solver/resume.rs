//! What a checkpoint holds: the gas at the nodes, in the order of the mesh.

use haloflux_core::Result;
use haloflux_io::checkpoint::SolverState;

use super::Fv;
use crate::fallback::StallFallback;
use crate::lanes::NodeRow;

/// The arrays of a checkpoint, in units of the free stream's density and speed of sound.
const PRIMITIVES: [&str; 5] = ["density", "velocity_x", "velocity_y", "velocity_z", "pressure"];

impl Fv<'_> {
    /// Collective.
    pub(super) fn register(&mut self, state: &mut SolverState) -> Result<()> {
        state.notes(self.progress.scalars().chain(self.multigrid.fallback.scalars()))?;
        let (comm, level) = (self.context.comm, &mut self.multigrid.levels[0]);
        let slot = |node: usize| self.slots[node] as usize;
        for (nth, name) in PRIMITIVES.into_iter().enumerate() {
            let get = |rows: &[NodeRow], node| rows[slot(node)].primitives()[nth];
            let set = |rows: &mut [NodeRow], node, value| {
                let mut primitives = rows[slot(node)].primitives();
                primitives[nth] = value;
                rows[slot(node)] = NodeRow::of_primitives(primitives);
            };
            self.file_order.register((comm, state), name, &mut level.state[..], (get, set))?;
        }
        let Some(contents) = state.restoring() else { return Ok(()) };
        self.progress.restore(contents)?;
        if self.problem.stall_window.is_some() {
            self.multigrid.fallback = StallFallback::restored(&contents.scalars);
        }
        self.step = contents.step;
        level.set(&self.multigrid.workspace)
    }
}

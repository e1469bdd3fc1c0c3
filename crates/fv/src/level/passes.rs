//! The passes over a level. Each is collective, and ends with its ghosts up to date.

use std::sync::MutexGuard;

use haloflux_core::Result;
use haloflux_core::simd::SimdLevel;
use haloflux_core::team::{PerThread, Team};
use haloflux_run::Context;

use super::{Level, PartBatches, PartState, locked};
use crate::kernels::{
    Complete, Derive, Explicit, ExplicitStage, Forcing, Implicit, PartView, ResidualKernel, System,
    prolonged, restrict,
};
use crate::lanes::NodeRow;
use crate::physics::Five;
use crate::smoothing::{SmootherKind, Smoothing};

/// A rank's threads, and the room in which each works on one part.
pub(crate) struct Workspace {
    pub simd: SimdLevel,
    pub team: Team,
    scratches: PerThread<PartScratch>,
}

/// What one thread needs for one part.
#[derive(Default)]
pub(super) struct PartScratch {
    pub residuals: Vec<Five>,
    changes: Vec<NodeRow>,
    system: System,
}

impl Workspace {
    pub fn new(context: &Context) -> Self {
        let scratches = PerThread::new(&context.team, PartScratch::default);
        Self { simd: context.tuning.simd, team: context.team.clone(), scratches }
    }

    fn scratch(&self, thread: usize, part: &PartBatches) -> MutexGuard<'_, PartScratch> {
        let mut scratch = self.scratches.of(thread);
        if scratch.changes.len() <= part.len() {
            scratch.residuals.resize(part.batches.len(), Five::default());
            scratch.changes.resize(part.len() + 1, NodeRow::default());
        }
        scratch
    }

    /// A thread's scratch with the residuals of a part, and their sums of squares.
    pub(super) fn residuals(
        &self,
        thread: usize,
        view: PartView,
        forcing: Forcing,
    ) -> (MutexGuard<'_, PartScratch>, [f64; 2]) {
        let mut scratch = self.scratch(thread, view.part);
        let squares =
            self.simd.run(ResidualKernel { view, forcing, residuals: &mut scratch.residuals });
        (scratch, squares)
    }

    fn relax(&self, scratch: &mut PartScratch, view: PartView, smoothing: &Smoothing) {
        let (PartScratch { residuals, changes, system, .. }, cfl) = (scratch, smoothing.cfl);
        match smoothing.relaxation {
            SmootherKind::Explicit => self.simd.run(Explicit { view, cfl, residuals, changes }),
            SmootherKind::Implicit { implicitness, sweeps } => {
                let kernel =
                    Implicit { view, cfl, implicitness, sweeps, residuals, system, changes };
                self.simd.run(kernel);
            }
        }
    }

    fn complete(&self, view: PartView, changes: Option<&[NodeRow]>, rows: &mut [NodeRow]) {
        self.simd.run(Complete { gas: &view.scheme.gas, part: view.part, changes, rows });
    }
}

impl PartState {
    fn forcing(&mut self, is_due: bool) -> Forcing<'_> {
        match is_due {
            true => Forcing::Due(&mut self.forcing),
            false if self.forcing.is_empty() => Forcing::None,
            false => Forcing::Known(&self.forcing),
        }
    }
}

impl Level {
    /// Makes the state whole, once the primitives of the owned nodes have been put in it.
    pub fn set(&mut self, workspace: &Workspace) -> Result<()> {
        if let Some(halo) = &mut self.eddy_halo {
            halo.fill(&mut self.eddies, &|_, _, _| {})?;
        }
        self.state_halo.fill(&mut self.state, &|_, part, rows| {
            workspace.complete(self.geometry.view(part, &[], &[]), None, rows);
        })
    }

    /// Works out the gradients and the smoothness of the state.
    pub fn derive(&mut self, workspace: &Workspace) -> Result<()> {
        let Some(halo) = &mut self.derived_halo else { return Ok(()) };
        halo.fill(&mut self.derived, &|_, part, derived| {
            let view =
                PartView { eddies: &self.eddies, ..self.geometry.view(part, &self.state, &[]) };
            workspace.simd.run(Derive { view, derived });
        })
    }

    /// Forms the residuals, and keeps only their [`squares`](Self::squares).
    pub fn measure(&mut self, workspace: &Workspace) -> Result<()> {
        self.derive(workspace)?;
        let Self { geometry, state, derived, part_states, .. } = self;
        let work = |thread, part| {
            let view = geometry.view(part, state, derived);
            let squares = workspace.residuals(thread, view, Forcing::None).1;
            locked(&part_states[part]).squares = squares;
        };
        workspace.team.for_each_with_thread(geometry.parts.len(), work, || {});
        Ok(())
    }

    /// One step of Runge-Kutta.
    pub fn smooth(&mut self, workspace: &Workspace, smoothing: &Smoothing) -> Result<()> {
        for (stage, &share) in smoothing.shares.iter().enumerate() {
            self.derive(workspace)?;
            let is_due = std::mem::take(&mut self.is_forcing_due);
            let [start, next] = &mut self.stages;
            let start = if stage == 0 { &self.state } else { &*start };
            self.state_halo.fill(next, &|thread, part, next| {
                let view = self.geometry.view(part, &self.state, &self.derived);
                let mut kept = locked(&self.part_states[part]);
                let (mut scratch, squares) =
                    workspace.residuals(thread, view, kept.forcing(is_due));
                if stage == 0 {
                    kept.squares = squares;
                }
                workspace.relax(&mut scratch, view, smoothing);
                let changes = &scratch.changes;
                workspace.simd.run(ExplicitStage { view, start, share, changes, next });
            })?;
            std::mem::swap(&mut self.state, &mut self.stages[1]);
            if stage == 0 {
                self.stages.swap(0, 1);
            }
        }
        Ok(())
    }

    /// Hands the state and its residuals down.
    pub fn restrict_to(&mut self, coarse: &mut Self, workspace: &Workspace) -> Result<()> {
        self.derive(workspace)?;
        coarse.is_forcing_due = true;
        let Self { geometry, state, derived, part_states, .. } = self;
        coarse.state_halo.fill(&mut coarse.state, &|thread, part, rows| {
            let view = geometry.view(part, state, derived);
            let below = coarse.geometry.view(part, &[], &[]);
            let (scratch, _) =
                workspace.residuals(thread, view, locked(&part_states[part]).forcing(false));
            let PartState { forcing, restricted, .. } = &mut *locked(&coarse.part_states[part]);
            forcing.resize(below.part.batches.len(), Five::default());
            restrict(view.part, (&state[view.part.first..], &scratch.residuals), (rows, forcing));
            workspace.complete(below, None, rows);
            (*rows).clone_into(restricted);
        })
    }

    /// Adds a `share` of what `coarse` has changed since.
    pub fn correct_from(&mut self, coarse: &Self, share: f64, workspace: &Workspace) -> Result<()> {
        let Self { geometry, state, part_states, .. } = coarse;
        self.state_halo.fill(&mut self.state, &|thread, part, rows| {
            let view = self.geometry.view(part, &[], &[]);
            let mut scratch = workspace.scratch(thread, view.part);
            let kept = locked(&part_states[part]);
            let states = [&kept.restricted[..], &state[geometry.parts[part].first..]];
            prolonged(view.part, states, share, &mut scratch.changes);
            workspace.complete(view, Some(&scratch.changes), rows);
        })
    }
}

//! The passes over a level. Each is collective, and ends with its ghosts up to date.

use std::sync::MutexGuard;

use haloflux_core::Result;
use haloflux_core::simd::SimdLevel;
use haloflux_core::team::{PerThread, Team};
use haloflux_run::Context;

use super::{Level, Memory, Part, locked};
use crate::kernels::{
    Complete, Derive, Explicit, Forcing, Implicit, Residual, Scene, System, Update, prolonged,
    restrict,
};
use crate::lanes::Row;
use crate::physics::Five;
use crate::smoothing::{Relaxation, Smoothing};

/// A rank's threads, and the room in which each works on one part.
pub(crate) struct Workspace {
    simd: SimdLevel,
    team: Team,
    scratches: PerThread<Scratch>,
}

/// What one thread needs for one part.
#[derive(Default)]
struct Scratch {
    residuals: Vec<Five>,
    changes: Vec<Row>,
    system: System,
}

impl Workspace {
    pub fn new(context: &Context) -> Self {
        let scratches = PerThread::new(&context.team, Scratch::default);
        Self { simd: context.tuning.simd, team: context.team.clone(), scratches }
    }

    fn scratch(&self, thread: usize, part: &Part) -> MutexGuard<'_, Scratch> {
        let mut scratch = self.scratches.of(thread);
        if scratch.changes.len() <= part.len() {
            scratch.residuals.resize(part.batches.len(), Five::default());
            scratch.changes.resize(part.len() + 1, Row::default());
        }
        scratch
    }

    /// A thread's scratch with the residuals of a part, and their sums of squares.
    fn residuals(
        &self,
        thread: usize,
        scene: Scene,
        forcing: Forcing,
    ) -> (MutexGuard<'_, Scratch>, [f64; 2]) {
        let mut scratch = self.scratch(thread, scene.part);
        let squares = self.simd.run(Residual { scene, forcing, residuals: &mut scratch.residuals });
        (scratch, squares)
    }

    fn relax(&self, scratch: &mut Scratch, scene: Scene, smoothing: &Smoothing) {
        let (Scratch { residuals, changes, system, .. }, cfl) = (scratch, smoothing.cfl);
        match smoothing.relaxation {
            Relaxation::Explicit => self.simd.run(Explicit { scene, cfl, residuals, changes }),
            Relaxation::Implicit { implicitness, sweeps } => {
                let kernel =
                    Implicit { scene, cfl, implicitness, sweeps, residuals, system, changes };
                self.simd.run(kernel);
            }
        }
    }

    fn complete(&self, scene: Scene, changes: Option<&[Row]>, rows: &mut [Row]) {
        self.simd.run(Complete { gas: &scene.scheme.gas, part: scene.part, changes, rows });
    }
}

impl Memory {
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
        self.state_halo.fill(&mut self.state, &|_, part, rows| {
            workspace.complete(self.frame.scene(part, &[], &[]), None, rows);
        })
    }

    /// Works out the gradients and the smoothness of the state.
    pub fn derive(&mut self, workspace: &Workspace) -> Result<()> {
        let Some(halo) = &mut self.derived_halo else { return Ok(()) };
        halo.fill(&mut self.derived, &|_, part, derived| {
            workspace.simd.run(Derive { scene: self.frame.scene(part, &self.state, &[]), derived });
        })
    }

    /// Forms the residuals, and keeps only their [`squares`](Self::squares).
    pub fn measure(&mut self, workspace: &Workspace) -> Result<()> {
        self.derive(workspace)?;
        let Self { frame, state, derived, memories, .. } = self;
        let work = |thread, part| {
            let squares =
                workspace.residuals(thread, frame.scene(part, state, derived), Forcing::None).1;
            locked(&memories[part]).squares = squares;
        };
        workspace.team.for_each_with_thread(frame.parts.len(), work, || {});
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
                let scene = self.frame.scene(part, &self.state, &self.derived);
                let mut memory = locked(&self.memories[part]);
                let (mut scratch, squares) =
                    workspace.residuals(thread, scene, memory.forcing(is_due));
                if stage == 0 {
                    memory.squares = squares;
                }
                workspace.relax(&mut scratch, scene, smoothing);
                workspace.simd.run(Update { scene, start, share, changes: &scratch.changes, next });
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
        let Self { frame, state, derived, memories, .. } = self;
        coarse.state_halo.fill(&mut coarse.state, &|thread, part, rows| {
            let (scene, below) =
                (frame.scene(part, state, derived), coarse.frame.scene(part, &[], &[]));
            let (scratch, _) =
                workspace.residuals(thread, scene, locked(&memories[part]).forcing(false));
            let Memory { forcing, restricted, .. } = &mut *locked(&coarse.memories[part]);
            forcing.resize(below.part.batches.len(), Five::default());
            restrict(scene.part, (&state[scene.part.first..], &scratch.residuals), (rows, forcing));
            workspace.complete(below, None, rows);
            (*rows).clone_into(restricted);
        })
    }

    /// Adds a `share` of what `coarse` has changed since.
    pub fn correct_from(&mut self, coarse: &Self, share: f64, workspace: &Workspace) -> Result<()> {
        let Self { frame, state, memories, .. } = coarse;
        self.state_halo.fill(&mut self.state, &|thread, part, rows| {
            let scene = self.frame.scene(part, &[], &[]);
            let (mut scratch, memory) =
                (workspace.scratch(thread, scene.part), locked(&memories[part]));
            let states = [&memory.restricted[..], &state[frame.parts[part].first..]];
            prolonged(scene.part, states, share, &mut scratch.changes);
            workspace.complete(scene, Some(&scratch.changes), rows);
        })
    }
}

//! The passes over a level. Each is collective, and ends with its ghosts up to date.

use std::sync::{Mutex, MutexGuard};

use haloflux_core::Result;
use haloflux_core::simd::SimdLevel;
use haloflux_core::team::Team;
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
    benches: Vec<Mutex<Bench>>,
}

/// Threads' locks are kept in cache lines of their own.
#[derive(Default)]
#[repr(align(128))]
struct Bench {
    residuals: Vec<Five>,
    changes: Vec<Row>,
    system: System,
}

impl Workspace {
    pub fn new(context: &Context) -> Self {
        let benches = (0..context.team.threads()).map(|_| Mutex::default()).collect();
        Self { simd: context.tuning.simd, team: context.team.clone(), benches }
    }

    fn bench(&self, thread: usize, part: &Part) -> MutexGuard<'_, Bench> {
        let mut bench = locked(&self.benches[thread]);
        if bench.changes.len() <= part.len() {
            bench.residuals.resize(part.batches.len(), Five::default());
            bench.changes.resize(part.len() + 1, Row::default());
        }
        bench
    }

    /// A thread's bench with the residuals of a part, and their sums of squares.
    fn residuals(
        &self,
        thread: usize,
        scene: Scene,
        forcing: Forcing,
    ) -> (MutexGuard<'_, Bench>, [f64; 2]) {
        let mut bench = self.bench(thread, scene.part);
        let squares = self.simd.run(Residual { scene, forcing, residuals: &mut bench.residuals });
        (bench, squares)
    }

    fn relax(&self, bench: &mut Bench, scene: Scene, smoothing: &Smoothing) {
        let (Bench { residuals, changes, system, .. }, cfl) = (bench, smoothing.cfl);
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
                let (mut bench, squares) =
                    workspace.residuals(thread, scene, memory.forcing(is_due));
                if stage == 0 {
                    memory.squares = squares;
                }
                workspace.relax(&mut bench, scene, smoothing);
                workspace.simd.run(Update { scene, start, share, changes: &bench.changes, next });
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
            let (bench, _) =
                workspace.residuals(thread, scene, locked(&memories[part]).forcing(false));
            let Memory { forcing, restricted, .. } = &mut *locked(&coarse.memories[part]);
            forcing.resize(below.part.batches.len(), Five::default());
            restrict(scene.part, (&state[scene.part.first..], &bench.residuals), (rows, forcing));
            workspace.complete(below, None, rows);
            (*rows).clone_into(restricted);
        })
    }

    /// Adds a `share` of what `coarse` has changed since.
    pub fn correct_from(&mut self, coarse: &Self, share: f64, workspace: &Workspace) -> Result<()> {
        let Self { frame, state, memories, .. } = coarse;
        self.state_halo.fill(&mut self.state, &|thread, part, rows| {
            let scene = self.frame.scene(part, &[], &[]);
            let (mut bench, memory) =
                (workspace.bench(thread, scene.part), locked(&memories[part]));
            let states = [&memory.restricted[..], &state[frame.parts[part].first..]];
            prolonged(scene.part, states, share, &mut bench.changes);
            workspace.complete(scene, Some(&bench.changes), rows);
        })
    }
}

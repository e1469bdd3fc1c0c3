//! The passes that Newton's method makes over the finest level.

use haloflux_core::Result;
use haloflux_core::simd::{Four, LANES};
use haloflux_core::team::locked;

use super::{Level, LevelGeometry, Workspace};
use crate::kernels::{
    BoundaryFluxes, EddyStep, Equations, Forcing, GasStep, PartView, Past, Scales, Seven, Snapshot,
    Step, Unknowns,
};
use crate::lanes::NodeRow;

/// What the equations need beside the level's state.
#[derive(Clone, Copy)]
pub(crate) struct Posed<'a> {
    pub workspace: &'a Workspace,
    pub scales: &'a Scales,
    pub past: Option<Past<'a>>,
}

/// What threads may read of a level at once.
#[derive(Clone, Copy)]
pub(crate) struct SharedLevel<'a> {
    geometry: &'a LevelGeometry,
    state: &'a [NodeRow],
    derived: &'a [NodeRow],
    eddies: &'a [Four],
}

impl<'a> SharedLevel<'a> {
    pub fn view(self, part: usize) -> PartView<'a> {
        PartView { eddies: self.eddies, ..self.geometry.view(part, self.state, self.derived) }
    }

    /// Of another state, without gradients.
    pub fn view_of(self, part: usize, snapshot: &'a Snapshot) -> PartView<'a> {
        PartView { eddies: &snapshot.eddies, ..self.geometry.view(part, &snapshot.state, &[]) }
    }

    /// Forms a part's residuals, once the state is [derived](Level::derive). Gives the sum of the squares of those of mass.
    pub fn equations(
        &self,
        posed: Posed,
        [thread, part]: [usize; 2],
        residuals: &mut [Seven],
    ) -> f64 {
        let (view, Posed { workspace, scales, past }) = (self.view(part), posed);
        let (scratch, _) = workspace.residuals(thread, view, Forcing::None);
        workspace.simd.run(Equations { view, scales, past, fluxes: &scratch.residuals, residuals })
    }
}

impl Level {
    pub fn shared(&self) -> SharedLevel<'_> {
        SharedLevel {
            geometry: &self.geometry,
            state: &self.state,
            derived: &self.derived,
            eddies: &self.eddies,
        }
    }

    pub fn save(&self, snapshot: &mut Snapshot) {
        snapshot.state.clone_from(&self.state);
        snapshot.eddies.clone_from(&self.eddies);
    }

    pub fn load(&mut self, snapshot: &Snapshot) {
        self.state.clone_from(&snapshot.state);
        self.eddies.clone_from(&snapshot.eddies);
    }

    /// Collective. Takes the state to `start` plus a `share` of `changes`. The first of each part's
    /// [`squares`](Self::squares) is then its largest change of the gas, as a share of the gas's own values.
    pub fn step(
        &mut self,
        posed: Posed,
        start: &Snapshot,
        changes: &[Unknowns],
        share: f64,
    ) -> Result<()> {
        let Self { geometry, state, eddies, state_halo, eddy_halo, part_states, .. } = self;
        let step = |part: usize| {
            let view = PartView { eddies: &start.eddies, ..geometry.view(part, &start.state, &[]) };
            Step { view, scales: posed.scales, changes: &changes[view.part.first..], share }
        };
        let simd = posed.workspace.simd;
        state_halo.fill(state, &|_, part, rows| {
            locked(&part_states[part]).squares[0] = simd.run(GasStep(step(part), rows))
        })?;
        let Some(halo) = eddy_halo else { return Ok(()) };
        halo.fill(eddies, &|_, part, rows| simd.run(EddyStep(step(part), rows)))
    }

    /// Calls `visit` with the patch, the slot, the area and the outward flux of each boundary face, once the state is derived.
    pub fn boundary_fluxes(
        &self,
        workspace: &Workspace,
        mut visit: impl FnMut(usize, usize, f64, [f64; 5]),
    ) {
        for (nth, part) in
            self.parts().iter().enumerate().filter(|(_, part)| !part.boundary_faces.is_empty())
        {
            let fluxes = workspace.simd.run(BoundaryFluxes(self.shared().view(nth)));
            for (batch, (first, flux)) in part.boundary_faces.iter().zip(fluxes) {
                for lane in (0..LANES).filter(|&lane| batch.points[lane].is_some()) {
                    visit(
                        batch.patch,
                        first + lane,
                        batch.face[3].0[lane],
                        flux.map(|pack| pack.0[lane]),
                    );
                }
            }
        }
    }
}

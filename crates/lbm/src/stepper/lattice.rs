//! One rank's populations, and the steps that advance them.

use std::ops::Range;
use std::time::Duration;

use haloflux_core::exchange::Exchange;
use haloflux_core::grid::{Field, Index, Region};
use haloflux_core::simd::Real;
use haloflux_core::{Result, Timings, timed};
use haloflux_run::Overlap;

use super::lockstep::CutRows;
use super::threads::{PortAmendment, Sweeps};
use crate::boundary::{Boundaries, Immersion};
use crate::flags::Surfaces;
use crate::model::stencil::equilibrium;
use crate::model::streaming::Parity;
use crate::model::{FLUID, STEPS_PER_UPDATE};
use crate::storage::{AllocatedStorage, Links, Medium, RankSetup, dense, sparse};
use crate::transport::{Ghosts, Transport};

/// Which of the two sets of populations that the storage holds at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum PopulationSet {
    /// The populations that the next step will collide.
    Incoming,
    /// The populations that the last step sent out, each in the place of its opposite.
    LastOutgoing,
}

/// The populations in natural order, whatever their precision, storage and parity.
pub(crate) trait Populations: Sync {
    /// The population `q`, less its weight, along an owned row. Tells how many values that gave: one
    /// for each cell, or one for each fluid cell. [`spread`] makes the second into the first.
    fn read_packed(
        &self,
        solid: &Field<u8>,
        set: PopulationSet,
        q: usize,
        row: Region,
        values: &mut [f64],
    ) -> usize;

    /// Reads a row with a value for each cell. Solid cells get zero.
    fn read_row(
        &self,
        solid: &Field<u8>,
        set: PopulationSet,
        q: usize,
        row: Region,
        values: &mut [f64],
    ) {
        spread(self.read_packed(solid, set, q, row, values), solid.row(0, row), values);
    }
}

/// Moves the first `packed` values to the fluid cells of a row, unless every cell has one already.
pub(crate) fn spread(mut packed: usize, solid: &[u8], values: &mut [f64]) {
    for x in (0..if packed < solid.len() { solid.len() } else { 0 }).rev() {
        packed -= usize::from(solid[x] == FLUID);
        values[x] = if solid[x] == FLUID { values[packed] } else { 0.0 };
    }
}

/// Populations of either precision that can be advanced.
pub(crate) trait Lattice {
    /// Collective. Makes at most [`steps_at_once`](Self::steps_at_once). Returns the first of them
    /// before which a density on this rank was not between 0 and 2, and the first such cell.
    fn advance(&mut self, solid: &Field<u8>, steps: usize) -> Result<Option<(usize, Index)>>;
    fn steps_at_once(&self) -> usize;
    fn populations(&self) -> &dyn Populations;
    fn boundaries(&self) -> &Boundaries;
    fn boundaries_mut(&mut self) -> &mut Boundaries;
    /// Sets the incoming population `q`, less its weight, along an owned row.
    fn restore_row(&mut self, solid: &Field<u8>, q: usize, row: Region, values: &[f64]);
    /// Adds a small velocity to an owned fluid cell, unless nothing has moved it yet.
    fn stir(&mut self, solid: &Field<u8>, cell: Index, velocity: &[f64]);
    /// Where the slot for `q` of an owned fluid cell lies in a step of this parity.
    fn slot(&self, solid: &Field<u8>, slot: (Parity, usize), cell: Index) -> usize;
    /// What the kernel calls the cells of an owned row: all of them, or those of the fluid.
    fn places(&self, solid: &Field<u8>, row: Region) -> Range<usize>;
    /// Takes heat and tracers into its sweep.
    fn carry(&mut self, transport: Transport, ghosts: Ghosts);
    fn transport(&self) -> Option<&Transport>;
    fn transport_mut(&mut self) -> Option<&mut Transport>;
    /// Collective. Called once the scalars have new values. From then on they move alone, if the flow `is_frozen`.
    fn scalars_changed(&mut self, is_frozen: bool) -> Result<()>;
    /// Sets what comes next to each port to a `child`.
    fn amend_ports(&mut self, child: usize, next: PortAmendment);
    fn add_to_slots(&mut self, slots: &[usize], amount: f64);
    /// Collective. Called once every row is restored.
    fn restored(&mut self) -> Result<()>;
    fn timings(&self) -> Timings;
}

/// One copy of the populations, streamed in place.
pub(crate) struct InPlaceLattice<T> {
    state: LatticeState<T>,
    /// The one that follows a step of each [`Parity`].
    exchanges: [Exchange<T>; 2],
    cut_rows: Option<CutRows<T>>,
    scalar_ghosts: Option<Ghosts>,
    overlap: Overlap,
    /// With the exchanges of the cut rows.
    compute_time: Duration,
}

/// All that threads may share.
struct LatticeState<T> {
    values: Field<T>,
    next: Parity,
    sweeps: Sweeps<T>,
}

impl<T: Real> InPlaceLattice<T> {
    /// Collective.
    pub fn new(setup: RankSetup, surfaces: &Surfaces, medium: Medium) -> Result<Self> {
        let RankSetup { context, grid, problem, .. } = setup;
        let tiling = medium.tiling::<T>(problem, grid, context.rank_spec()?);
        let links = if tiling.lockstep().is_some() { Links::ButRowEnds } else { Links::All };
        let AllocatedStorage { storage, values, fetch } =
            if medium.is_sparse { sparse(setup, links)? } else { dense(setup, links)? };
        let open = |plan| Exchange::for_fields(context.comm, plan, [&values]);
        let exchanges = [open(fetch.clone())?, open(fetch.reversed())?];
        let slot = |parity, q, cell| storage.slot(setup.solid, (parity, q), cell);
        let mut boundaries = Boundaries::new(setup, surfaces, tiling.depth(), &slot)?;
        let place = |cell| storage.places(setup.solid, Region::single(cell)).start;
        boundaries.immersion = Immersion::new(setup, &slot, &place);
        let cut_rows = CutRows::new(setup, &tiling, &slot)?;
        let sweeps = Sweeps::new(storage, boundaries, &values, tiling, &context.team);
        let mut state = LatticeState { values, next: Parity::Local, sweeps };
        context.comm.agree(state.start(setup))?;
        Ok(Self {
            state,
            exchanges,
            cut_rows,
            scalar_ghosts: None,
            overlap: context.tuning.overlap,
            compute_time: Duration::ZERO,
        })
    }
}

impl<T: Real> LatticeState<T> {
    fn start(&mut self, setup: RankSetup) -> Result<()> {
        let RankSetup { context, grid, problem, fluid, solid, .. } = setup;
        self.values.clear(&context.team);
        if problem.initial.is_at_rest() && !fluid.is_forced() {
            return Ok(());
        }
        let mut populations = vec![0.0; grid.chunk().cells.shape()[0]];
        for row in grid.chunk().cells.rows() {
            let fluid_cells = row.indices().enumerate().filter(|&(_, cell)| solid[cell] == FLUID);
            let flow = fluid_cells.map(|(x, cell)| Ok((x, problem.initial.at(cell)?)));
            let flow = flow.collect::<Result<Vec<_>>>()?;
            // By their bits, so that the sign of a zero does not depend on where a row is cut.
            let bits = |(_, (excess, velocity)): &(usize, (f64, [f64; 3]))| {
                (excess.to_bits(), velocity.map(f64::to_bits))
            };
            let runs: Vec<_> = flow.chunk_by(|one, other| bits(one) == bits(other)).collect();
            for q in 0..problem.stencil.velocities().len() {
                for alike in &runs {
                    let (excess, velocity) = alike[0].1;
                    let population = equilibrium(problem.stencil, q, excess, velocity, fluid.force);
                    alike.iter().for_each(|&(x, _)| populations[x] = population);
                }
                self.sweeps.storage.write(&mut self.values, solid, q, row, &populations);
            }
        }
        Ok(())
    }
}

impl<T: Real> Populations for LatticeState<T> {
    fn read_packed(
        &self,
        solid: &Field<u8>,
        set: PopulationSet,
        q: usize,
        row: Region,
        values: &mut [f64],
    ) -> usize {
        let parity = if set == PopulationSet::Incoming { self.next } else { self.next.other() };
        self.sweeps.storage.read_packed(&self.values, solid, (parity, q), row, values)
    }
}

impl<T: Real> Lattice for InPlaceLattice<T> {
    /// The rim of each step travels while the rest of its wedge is computed, and that of the first
    /// step while the core makes all of them.
    fn advance(&mut self, solid: &Field<u8>, steps: usize) -> Result<Option<(usize, Index)>> {
        let Self { state, exchanges, cut_rows, scalar_ghosts, overlap, compute_time } = self;
        let LatticeState { values: populations, next, sweeps } = state;
        let (first, is_frozen) = (*next, sweeps.is_frozen);
        let overlap = if is_frozen { Overlap::Off } else { *overlap };
        sweeps.transport.iter_mut().for_each(|own| own.0.begin_block(steps as u64));
        for step in 0..steps {
            let mut rest = |values: &mut [T], poll: &mut dyn FnMut()| {
                sweeps
                    .tiling
                    .behind_rim(step)
                    .for_each(|rows| sweeps.step(rows, first, step, values, &mut *poll));
                match (step, cut_rows.as_mut()) {
                    (0, Some(cut_rows)) => cut_rows.core(sweeps, (first, steps), values, poll)?,
                    (0, None) => sweeps.core(first, steps, values, poll),
                    _ => {}
                }
                let after_wedge = |own: &mut CutRows<T>| {
                    own.after_wedge(&sweeps.tiling, step, first.after(step), values)
                };
                cut_rows.as_mut().map_or(Ok(()), after_wedge)
            };
            let mut outcome = Ok(());
            timed(compute_time, || {
                for rows in sweeps.tiling.rim() {
                    sweeps.step(rows, first, step, populations.values_mut(), || {});
                }
                if overlap == Overlap::Off {
                    rest(populations.values_mut(), &mut || {})
                } else {
                    Ok(())
                }
            })?;
            if !is_frozen {
                let mut flight =
                    exchanges[first.after(step) as usize].begin([&mut *populations])?;
                if overlap == Overlap::On {
                    timed(compute_time, || {
                        flight.overlap(|[values], poll| outcome = rest(values, poll))
                    })?;
                }
                outcome.and_then(|()| flight.finish())?;
            }
            if let Some((ghosts, (transport, _))) =
                scalar_ghosts.as_mut().zip(sweeps.transport.as_mut())
            {
                // A parent's new values are read beside its interfaces before its next step.
                let made = transport.step + step as u64 + 1;
                if !made.is_multiple_of(STEPS_PER_UPDATE) || transport.is_parent() {
                    ghosts.fill(transport, made)?;
                }
            }
        }
        sweeps.transport.iter_mut().for_each(|own| own.0.step += steps as u64);
        *next = if is_frozen { first } else { first.after(steps) };
        Ok(sweeps.watch.take().map(|[step, place]| (step, sweeps.storage.cell_at(solid, place))))
    }

    fn steps_at_once(&self) -> usize {
        self.state.sweeps.tiling.depth()
    }

    fn populations(&self) -> &dyn Populations {
        &self.state
    }

    fn boundaries(&self) -> &Boundaries {
        &self.state.sweeps.boundaries
    }

    fn boundaries_mut(&mut self) -> &mut Boundaries {
        &mut self.state.sweeps.boundaries
    }

    fn restore_row(&mut self, solid: &Field<u8>, q: usize, row: Region, values: &[f64]) {
        self.state.sweeps.storage.write(&mut self.state.values, solid, q, row, values);
    }

    fn stir(&mut self, solid: &Field<u8>, cell: Index, velocity: &[f64]) {
        let LatticeState { values, next, sweeps } = &mut self.state;
        let values = values.values_mut();
        let slot = |q| sweeps.storage.slot(solid, (*next, q), cell);
        // A sealed pocket stays exactly at rest.
        let is_moving = values[slot(0)].into() != 0.0;
        // The axial velocities come first in every stencil, in opposite pairs.
        let halves = velocity.iter().flat_map(|along| [0.5 * along, -0.5 * along]);
        for (q, added) in (1..).zip(halves).filter(|_| is_moving) {
            values[slot(q)] = T::from_f64(values[slot(q)].into() + added);
        }
    }

    fn slot(&self, solid: &Field<u8>, slot: (Parity, usize), cell: Index) -> usize {
        self.state.sweeps.storage.slot(solid, slot, cell)
    }

    fn places(&self, solid: &Field<u8>, row: Region) -> Range<usize> {
        self.state.sweeps.storage.places(solid, row)
    }

    fn carry(&mut self, transport: Transport, ghosts: Ghosts) {
        self.state.sweeps.carry(transport);
        self.scalar_ghosts = Some(ghosts);
    }

    fn transport(&self) -> Option<&Transport> {
        self.state.sweeps.transport.as_ref().map(|own| &own.0)
    }

    fn transport_mut(&mut self) -> Option<&mut Transport> {
        self.state.sweeps.transport.as_mut().map(|own| &mut own.0)
    }

    fn scalars_changed(&mut self, is_frozen: bool) -> Result<()> {
        self.state.sweeps.is_frozen = is_frozen;
        let mut both = self.scalar_ghosts.iter_mut().zip(&mut self.state.sweeps.transport);
        both.try_for_each(|(ghosts, (transport, scratch))| {
            scratch.each().for_each(|mut own| own.clear());
            ghosts.fill_all(transport)
        })
    }

    fn amend_ports(&mut self, child: usize, amended: PortAmendment) {
        let LatticeState { values, next, sweeps } = &mut self.state;
        timed(&mut self.compute_time, || {
            sweeps.amend_ports(child, *next, values.values_mut(), amended)
        });
    }

    fn add_to_slots(&mut self, slots: &[usize], amount: f64) {
        let values = self.state.values.values_mut();
        slots.iter().for_each(|&slot| values[slot] = T::from_f64(values[slot].into() + amount));
    }

    /// What the last step sent out is read through the ghosts.
    fn restored(&mut self) -> Result<()> {
        self.state.next = Parity::Local;
        if let Some(cut_rows) = &mut self.cut_rows {
            cut_rows.fill_ghosts(&self.state.sweeps.tiling, self.state.values.values_mut())?;
        }
        self.exchanges[Parity::Local as usize].run([&mut self.state.values])
    }

    fn timings(&self) -> Timings {
        let of_rows = self.cut_rows.as_ref().map(CutRows::timings).unwrap_or_default();
        of_rows.out_of(self.compute_time)
            + self.exchanges[0].timings()
            + self.exchanges[1].timings()
            + self.scalar_ghosts.as_ref().map(Ghosts::timings).unwrap_or_default()
    }
}

//! Stencils: you write the update of one cell, and get the exchange, the boundary conditions, overlap,
//! threads, vector instructions and tiling in time. The bits depend on none of those.

mod cell;
mod ghosts;
pub(crate) mod kernel;
mod pass;
pub mod pipeline;
mod results;
mod stages;
mod sweep;

pub use cell::Cell;
pub use results::{Max, Reduction, Sum, Values};
pub use stages::Stages;

use std::time::{Duration, Instant};

use haloflux_core::grid::{BoxHalo, FaceHalo, Field};
use haloflux_core::simd::Real;
use haloflux_core::tuning::Executor;
use haloflux_core::{Error, Result, Timings};

use ghosts::{Exchanges, write_images};
use kernel::{Assign, CellUpdate, Compiled, Finish, InPlaceUpdate, Unchanged};
use pass::UpdateStage;

/// What a sweep returns: the totals of its update's [`Reduction`], or `()`.
pub type Total<T, V> = <<V as Values<T>>::Terms as Reduction>::Total;

/// How far a stencil reads. It comes from a [`FaceHalo`] or a [`BoxHalo`].
#[derive(Clone, Copy, Debug)]
pub struct Reach {
    pub(crate) depth: usize,
    pub(crate) has_corners: bool,
}

impl From<FaceHalo> for Reach {
    fn from(FaceHalo(depth): FaceHalo) -> Self {
        Self { depth, has_corners: false }
    }
}

impl From<BoxHalo> for Reach {
    fn from(BoxHalo(depth): BoxHalo) -> Self {
        Self { depth, has_corners: true }
    }
}

/// Runs updates of one cell over whole fields. It keeps the exchanges and the second storages that
/// they need, so make it once.
///
/// An update is a closure from a [`Cell`] for each input to the [`Values`] of the outputs. Inputs are
/// borrowed mutably because their ghosts are brought up to date. One that is read only at the cell
/// needs no ghosts. Mark any function that the closure calls `#[inline(always)]`.
///
/// ```
/// # use haloflux_core::{comm::in_process, grid::*};
/// # use haloflux_numerics::stencil::{Stencil, Sum};
/// in_process(2, |comm| {
///     let grid = Grid::new(comm, Domain::bounded(&[8, 6])?, Split::AUTO)?;
///     let shape = FieldShape::scalar().ghosts(1);
///     let mut u = grid.field::<f64>("u", shape)?.with_boundaries(Condition::neumann(0.0))?;
///     u.fill(|[x, _, _]| x);
///     let mut stencil = Stencil::new(comm, FaceHalo(1));
///     let heat = stencil.repeat([&mut u], 10, |[u]| (u.here() + 0.125 * u.laplacian(), Sum(u.here())))?;
///     assert_eq!(heat, 192.0);
///     Ok(())
/// })?;
/// # Ok::<(), haloflux_core::Error>(())
/// ```
///
/// A field that changes in place has no neighbours to read:
///
/// ```compile_fail,E0499
/// # use haloflux_core::{Result, grid::Field};
/// # fn step(stencil: &mut haloflux_numerics::stencil::Stencil<f64>, mut u: Field<f64>) -> Result<()> {
/// stencil.update([&mut u], [&mut u], |[u], [old]| [old + u.laplacian()])
/// # }
/// ```
pub struct Stencil<'a, T> {
    on: Executor<'a>,
    reach: Reach,
    exchanges: Exchanges<T>,
    spares: Vec<Field<T>>,
    busy: Duration,
    reducing: Duration,
}

impl<'a, T: Real> Stencil<'a, T> {
    /// For updates that read within `halo`, a [`FaceHalo`] or a [`BoxHalo`].
    pub fn new(on: impl Into<Executor<'a>>, halo: impl Into<Reach>) -> Self {
        let (exchanges, spares) = (Exchanges::new(), Vec::new());
        Self {
            on: on.into(),
            reach: halo.into(),
            exchanges,
            spares,
            busy: Duration::ZERO,
            reducing: Duration::ZERO,
        }
    }

    /// Collective; blocks. Sets `outputs` from `inputs`.
    pub fn apply<V: Values<T>, const N: usize, const K: usize>(
        &mut self,
        inputs: [&mut Field<T>; N],
        outputs: [&mut Field<T>; K],
        update: impl Fn([Cell<'_, T>; N]) -> V + Sync,
    ) -> Result<Total<T, V>> {
        self.once(inputs.into(), outputs.into(), &Assign(update), Unchanged)
    }

    /// Collective; blocks. Changes `outputs` in place. `update` gets the inputs, and the outputs' old
    /// values at the cell.
    pub fn update<V: Values<T>, const N: usize, const K: usize, const M: usize>(
        &mut self,
        inputs: [&mut Field<T>; N],
        outputs: [&mut Field<T>; K],
        update: impl Fn([Cell<'_, T>; N], [T; M]) -> V + Sync,
    ) -> Result<Total<T, V>> {
        const { assert!(M == V::COUNT, "an update in place gives as many values as it takes") };
        self.once(inputs.into(), outputs.into(), &InPlaceUpdate(update), Unchanged)
    }

    /// Collective; blocks. Makes so many steps, tiled in time. The update's values replace the first
    /// of the `fields`, and any others are coefficients. A reduction is that of the last step.
    pub fn repeat<V: Values<T>, const N: usize>(
        &mut self,
        fields: [&mut Field<T>; N],
        steps: u64,
        update: impl Fn([Cell<'_, T>; N]) -> V + Sync,
    ) -> Result<Total<T, V>> {
        self.repeatedly(fields.into(), steps, &Assign(update), Unchanged)
    }

    /// A step of several stages on some of these fields, as a leapfrog or a Runge-Kutta method has.
    pub fn stages<'s>(
        &'s mut self,
        fields: impl IntoIterator<Item = &'s mut Field<T>>,
    ) -> Stages<'s, 'a, T> {
        Stages::new(self, fields.into_iter().collect())
    }

    /// Collective; blocks. Brings the ghosts of `fields` up to date as far as the halo reaches, with
    /// their boundary conditions, for a loop of your own.
    pub fn refresh(&mut self, fields: &mut [&mut Field<T>]) -> Result<()> {
        sweep::require_one_grid(
            &self.on,
            &Vec::from_iter(fields.iter().map(|field| &**field)),
            self.reach,
        )?;
        fields.iter_mut().for_each(|field| write_images(&self.on, field));
        let storages =
            Vec::from_iter(fields.iter_mut().map(|field| field.values_mut().as_mut_ptr()));
        let held = Vec::from_iter(fields.iter().map(|field| &**field).zip(storages));
        // SAFETY: the fields are borrowed, and there is no work.
        unsafe { self.exchanges.run_during((&self.on, self.reach), &held, &mut |_| {})? };
        fields.iter_mut().for_each(|field| field.note_ghosts());
        Ok(())
    }

    /// Where this rank's time in its sweeps went.
    pub fn timings(&self) -> Timings {
        self.exchanges.timings().and_reducing(self.reducing).out_of(self.busy)
    }

    pub(crate) fn once<'f, U: CellUpdate<T, N>, G: Finish<T, U::Output>, const N: usize>(
        &mut self,
        mut fields: Vec<&'f mut Field<T>>,
        outputs: Vec<&'f mut Field<T>>,
        update: &U,
        finish: G,
    ) -> Result<Total<T, G::Values>> {
        let inputs = fields.len();
        fields.extend(outputs);
        let (inputs, outputs) = ((0..inputs).collect(), (inputs..fields.len()).collect());
        let stage = UpdateStage { inputs, outputs, kernel: Box::new(Compiled(update, finish)) };
        Ok(<G::Values as Values<T>>::Terms::total(&self.timed_sweep(&mut fields, &[stage], 1)?))
    }

    pub(crate) fn repeatedly<U: CellUpdate<T, N>, G: Finish<T, U::Output>, const N: usize>(
        &mut self,
        mut fields: Vec<&mut Field<T>>,
        steps: u64,
        update: &U,
        finish: G,
    ) -> Result<Total<T, G::Values>> {
        let outputs = replaced(&fields, G::Values::COUNT)?;
        let stage = UpdateStage {
            inputs: (0..fields.len()).collect(),
            outputs,
            kernel: Box::new(Compiled(update, finish)),
        };
        Ok(<G::Values as Values<T>>::Terms::total(&self.timed_sweep(
            &mut fields,
            &[stage],
            steps,
        )?))
    }

    fn timed_sweep(
        &mut self,
        fields: &mut [&mut Field<T>],
        stages: &[UpdateStage<T>],
        steps: u64,
    ) -> Result<Vec<f64>> {
        let start = Instant::now();
        let totals = self.sweep(fields, stages, steps);
        self.busy += start.elapsed();
        totals
    }
}

/// The first fields, which have so many components in all.
fn replaced<T: Real>(fields: &[&mut Field<T>], values: usize) -> Result<Vec<usize>> {
    let components = |count: usize| {
        fields[..count].iter().map(|field| field.layout().components()).sum::<usize>()
    };
    match (0..=fields.len()).find(|&count| components(count) == values) {
        Some(count) => Ok((0..count).collect()),
        None => Err(Error::Misuse(format!(
            "the stencil gives {values} values for a cell, which are not the components of the first of its fields {:?}",
            Vec::from_iter(fields.iter().map(|field| (field.name(), field.layout().components())))
        ))),
    }
}

//! Geometric multigrid for an elliptic operator that is given as a stencil.
//!
//! Each level applies the same stencil with its own spacing and the mean of the coefficients.
//! Chebyshev's polynomial in Jacobi's method smooths it, tiled in time. Coarse levels gather on fewer
//! ranks, and end as one cell.

mod checks;
mod coarsening;
mod level;
mod transfer;

use haloflux_core::grid::{BoxHalo, Field, Grid, Redistribution};
use haloflux_core::simd::Real;
use haloflux_core::tuning::Executor;
use haloflux_core::{Error, Result};

use crate::krylov::{LinearSystem, ignored_ones};
use crate::stencil::kernel::Assign;
use crate::stencil::{Cell, Reach, Stencil};
use checks::{require_spacing, require_suitable};
use coarsening::{coarser, gathered};
use level::{Chebyshev, Level, OperatorProduct, coefficient_on};
use transfer::{RESTRICTION_DEPTH, Transfer};

/// In 3D the modes that a coarser grid misses lie above a sixth of the greatest eigenvalue.
const SMOOTHER: Chebyshev = Chebyshev { steps: 4, share: 0.15 };
/// The last level is one cell, or a few for a stencil of a wider reach.
const LAST_SMOOTHER: Chebyshev = Chebyshev { steps: 6, share: 0.04 };

/// An operator with a V-cycle as its preconditioner, to give to a [`Krylov`](crate::krylov::Krylov) method.
///
/// The operator must take the grid's spacing from its cells, as [`Cell::laplacian`] does, since every
/// level has its own.
pub struct Multigrid<'a, T, F, const N: usize> {
    on: Executor<'a>,
    operator: Assign<F>,
    /// Copies of those that it was given, with their conditions.
    coefficients: Vec<Field<T>>,
    stencil: Stencil<'a, T>,
    /// Brings the ghosts of a transfer's source up to date.
    boxes: Stencil<'a, T>,
    levels: Vec<Level<'a, T>>,
    /// For each level, the way to it from the grid that lies under the level above.
    moves: Vec<Option<LevelRedistribution<T>>>,
    /// The interpolation to each level but the last, and the restriction from it.
    transfers: Vec<[Transfer; 2]>,
}

/// A level's right-hand side and correction on other ranks than its own.
struct LevelRedistribution<T> {
    outside: Field<T>,
    inwards: Redistribution<T>,
    outwards: Redistribution<T>,
}

impl<'a, T: Real, F: Fn([Cell<'_, T>; N]) -> T + Sync, const N: usize> Multigrid<'a, T, F, N> {
    /// Collective. The first of the `fields` is the unknown, of which only the grid and the kinds of
    /// boundary condition are taken. Any others are coefficients, which are copied.
    pub fn new(
        on: impl Into<Executor<'a>>,
        halo: impl Into<Reach>,
        fields: [&Field<T>; N],
        operator: F,
    ) -> Result<Self> {
        let (on, reach) = (on.into(), halo.into());
        let operator = Assign(operator);
        require_suitable(&fields, reach)?;
        require_spacing((&on, reach), &fields, &operator)?;
        let copy = |field: &&Field<T>| {
            let mut copy = field.like(field.name())?;
            copy.values_mut().copy_from_slice(field.values());
            Ok(copy)
        };
        let mut multigrid = Self {
            coefficients: fields[1..].iter().map(copy).collect::<Result<_>>()?,
            stencil: Stencil::new(&on, reach),
            boxes: Stencil::new(&on, BoxHalo(RESTRICTION_DEPTH)),
            operator,
            levels: Vec::new(),
            moves: Vec::new(),
            transfers: Vec::new(),
            on,
        };
        let (mut next, mut least) = (Some(fields[0].grid().clone()), 0.0);
        while let Some(grid) = next {
            let own = gathered(&grid)?;
            next = coarser(&own, reach.depth.max(1))?;
            let mut level = multigrid.level_on([&grid, &own], reach, fields[0])?;
            let polynomial = if next.is_some() { SMOOTHER } else { LAST_SMOOTHER };
            let greatest =
                level.probe((&multigrid.on, reach), &multigrid.operator, (polynomial, least))?;
            if !greatest.is_finite() || multigrid.levels.is_empty() && greatest == 0.0 {
                return Err(Error::Misuse(format!(
                    "the operator's diagonal is {greatest}, so it cannot be smoothed"
                )));
            }
            least = greatest * if size_of::<T>() == 4 { 1e-6 } else { 1e-14 };
            multigrid
                .transfers
                .extend(next.iter().map(|next| Transfer::pair([&own, next], fields[0])));
            multigrid.levels.push(level);
        }
        Ok(multigrid)
    }

    /// The grid of each level, the finest first.
    pub fn grids(&self) -> impl Iterator<Item = &Grid> {
        self.levels.iter().map(|level| level.right.grid())
    }

    /// Collective. The next level. `under` lies under the level above, and `own` has the same cells on
    /// the ranks that work on them.
    fn level_on(
        &mut self,
        [under, own]: [&Grid; 2],
        reach: Reach,
        unknown: &Field<T>,
    ) -> Result<Level<'a, T>> {
        let (on, mut coefficients) = (&self.on, Vec::new());
        for (nth, given) in self.coefficients.iter().enumerate() {
            let mut mean = coefficient_on(under, given)?;
            match self.levels.last().map(|above| &above.coefficients[nth]) {
                None => mean.combine(on, [0.0, 1.0], &[(1.0, given)])?,
                Some(fine) => {
                    let mut wide = fine
                        .grid()
                        .field(fine.name(), fine.layout().shape().ghosts(RESTRICTION_DEPTH))?;
                    wide.combine(on, [0.0, 1.0], &[(1.0, fine)])?;
                    self.boxes.refresh(&mut [&mut wide])?;
                    Transfer::mean([fine.grid(), under]).run(on, &wide, &mut mean, false);
                }
            }
            if under != own {
                let outside = std::mem::replace(&mut mean, coefficient_on(own, given)?);
                Redistribution::new(on.comm, &outside, &mean)?.run(&outside, &mut mean)?;
            }
            coefficients.push(mean);
        }
        let level = Level::new(on, (own, reach), unknown, coefficients)?;
        let moved = || {
            let outside = under.field(unknown.name(), level.correction.layout().shape())?;
            let inwards = Redistribution::new(on.comm, &outside, &level.right)?;
            Ok(LevelRedistribution {
                outwards: Redistribution::new(on.comm, &level.correction, &outside)?,
                inwards,
                outside,
            })
        };
        self.moves.push((under != own).then(moved).transpose()?);
        Ok(level)
    }

    /// Collective. One V-cycle from zero, on this level and those below it.
    fn cycle(&mut self, nth: usize) -> Result<()> {
        let level = &mut self.levels[nth];
        if let Some(LevelRedistribution { outside, inwards, .. }) = &mut self.moves[nth] {
            inwards.run(outside, &mut level.right)?;
        }
        level.correction.combine(&self.on, [0.0, 1.0], &[])?;
        level.smooth(&self.operator)?;
        if nth < self.transfers.len() {
            level.find_residual(&self.operator)?;
            self.boxes.refresh(&mut [&mut level.residual])?;
            let [level, below, ..] = &mut self.levels[nth..] else {
                unreachable!("a transfer joins two levels")
            };
            self.transfers[nth][1].run(
                &self.on,
                &level.residual,
                outermost(&mut self.moves[nth + 1], &mut below.right),
                false,
            );
            self.cycle(nth + 1)?;
            let [level, below, ..] = &mut self.levels[nth..] else {
                unreachable!("a transfer joins two levels")
            };
            let coarse = outermost(&mut self.moves[nth + 1], &mut below.correction);
            self.boxes.refresh(&mut [coarse])?;
            self.transfers[nth][0].run(&self.on, coarse, &mut level.correction, true);
            level.smooth(&self.operator)?;
        }
        match &mut self.moves[nth] {
            Some(LevelRedistribution { outside, outwards, .. }) => {
                outwards.run(&self.levels[nth].correction, outside)
            }
            None => Ok(()),
        }
    }
}

/// The field by which the level above meets one of a level's `own`.
fn outermost<'f, T>(
    moved: &'f mut Option<LevelRedistribution<T>>,
    own: &'f mut Field<T>,
) -> &'f mut Field<T> {
    moved.as_mut().map_or(own, |moved| &mut moved.outside)
}

impl<'a, T: Real, F: Fn([Cell<'_, T>; N]) -> T + Sync, const N: usize> LinearSystem<'a>
    for Multigrid<'a, T, F, N>
{
    type Vector = Field<T>;

    fn executor(&self) -> Executor<'a> {
        self.on.clone()
    }

    fn apply(&mut self, vector: &mut Field<T>, product: &mut Field<T>) -> Result<()> {
        let inputs = [vector].into_iter().chain(&mut self.coefficients);
        self.stencil.once(inputs.collect(), vec![product], &self.operator, OperatorProduct)
    }

    fn ignored_constant(&mut self, solution: &Field<T>) -> Result<Option<Field<T>>> {
        ignored_ones(self, solution)
    }

    fn precondition(&mut self, residual: &mut Field<T>, correction: &mut Field<T>) -> Result<()> {
        outermost(&mut self.moves[0], &mut self.levels[0].right).combine(
            &self.on,
            [0.0, 1.0],
            &[(1.0, residual)],
        )?;
        self.cycle(0)?;
        let cycled = outermost(&mut self.moves[0], &mut self.levels[0].correction);
        correction.combine(&self.on, [0.0, 1.0], &[(1.0, cycled)])
    }
}

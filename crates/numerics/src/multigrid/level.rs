//! One level: its fields, its smoother, and the diagonal that the smoother needs.

use std::f64::consts::PI;

use haloflux_core::Result;
use haloflux_core::grid::{Condition, Field, FieldShape, Grid, Index};
use haloflux_core::simd::Real;
use haloflux_core::tuning::Executor;

use super::transfer::RESTRICTION_DEPTH;
use crate::stencil::kernel::{CellUpdate, Finish};
use crate::stencil::{Cell, Reach, Stencil};

/// A polynomial of so many steps, which damps the eigenvalues above this share of the greatest.
#[derive(Clone, Copy)]
pub(super) struct Chebyshev {
    pub steps: usize,
    pub share: f64,
}

pub(super) struct Level<'a, T> {
    pub stencil: Stencil<'a, T>,
    pub correction: Field<T>,
    pub right: Field<T>,
    pub residual: Field<T>,
    pub coefficients: Vec<Field<T>>,
    inverse_diagonal: Field<T>,
    /// The weight of each step of the smoother.
    weights: Vec<T>,
}

/// The right-hand side, which is the input after the operator's `N`, less the operator's result.
struct OperatorResidual<const N: usize>;

impl<T: Real, const N: usize> Finish<T, T> for OperatorResidual<N> {
    type Values = [T; 1];
    const INPUTS: usize = 1;

    #[inline(always)]
    fn finish<'s>(&self, product: T, input: impl Fn(usize) -> Cell<'s, T>) -> [T; 1] {
        [input(N).here() - product]
    }
}

/// A step of Jacobi's method, with its own weight. The inverse diagonal follows the right-hand side.
struct Jacobi<'w, T, const N: usize>(&'w [T]);

impl<T: Real, const N: usize> Finish<T, T> for Jacobi<'_, T, N> {
    type Values = [T; 1];
    const INPUTS: usize = 2;

    #[inline(always)]
    fn finish<'s>(&self, product: T, input: impl Fn(usize) -> Cell<'s, T>) -> [T; 1] {
        let weight = self.0[input(0).step() as usize];
        [input(0).here() + weight * input(N + 1).here() * (input(N).here() - product)]
    }
}

/// The operator's result alone.
pub(super) struct OperatorProduct;

impl<T: Real> Finish<T, T> for OperatorProduct {
    type Values = [T; 1];

    #[inline(always)]
    fn finish<'s>(&self, product: T, _: impl Fn(usize) -> Cell<'s, T>) -> [T; 1] {
        [product]
    }
}

impl<'a, T: Real> Level<'a, T> {
    /// `unknown` gives the kinds of boundary condition.
    pub fn new(
        on: &Executor<'a>,
        (grid, reach): (&Grid, Reach),
        unknown: &Field<T>,
        coefficients: Vec<Field<T>>,
    ) -> Result<Self> {
        let field = |name, ghosts| grid.field(name, FieldShape::scalar().ghosts(ghosts));
        let mut correction = field(unknown.name(), reach.depth.max(1))?;
        correction.set_homogeneous_boundaries(unknown)?;
        Ok(Self {
            stencil: Stencil::new(on, reach),
            right: field("right-hand side", 0)?,
            residual: field("residual", RESTRICTION_DEPTH)?,
            inverse_diagonal: field("diagonal", 0)?,
            weights: Vec::new(),
            correction,
            coefficients,
        })
    }

    /// Collective. Smooths the correction.
    pub fn smooth<const N: usize>(
        &mut self,
        operator: &impl CellUpdate<T, N, Output = T>,
    ) -> Result<()> {
        let Self { stencil, correction, coefficients, right, inverse_diagonal, weights, .. } = self;
        let fields = [correction].into_iter().chain(coefficients).chain([right, inverse_diagonal]);
        stencil.repeatedly(
            fields.collect(),
            weights.len() as u64,
            operator,
            Jacobi::<T, N>(weights),
        )
    }

    /// Collective.
    pub fn find_residual<const N: usize>(
        &mut self,
        operator: &impl CellUpdate<T, N, Output = T>,
    ) -> Result<()> {
        let Self { stencil, correction, coefficients, right, residual, .. } = self;
        let inputs = [correction].into_iter().chain(coefficients).chain([right]);
        stencil.once(inputs.collect(), vec![residual], operator, OperatorResidual::<N>)
    }

    /// Collective. Finds the diagonal, and Gershgorin's bound on the eigenvalues that it scales, by
    /// applying the operator to each colour of cells. A diagonal below `least` is rounding alone.
    /// Gives the greatest.
    pub fn probe<const N: usize>(
        &mut self,
        (on, reach): (&Executor, Reach),
        operator: &impl CellUpdate<T, N, Output = T>,
        (polynomial, least): (Chebyshev, f64),
    ) -> Result<f64> {
        let colours = CellColouring::new(self.right.grid(), reach);
        let Self {
            stencil,
            correction,
            coefficients,
            residual: product,
            right: sizes,
            inverse_diagonal: diagonal,
            ..
        } = self;
        for colour in 0..colours.count {
            correction.for_each_row(&on.team, |_, row, values| {
                values
                    .iter_mut()
                    .zip(colours.along(row.lo))
                    .for_each(|(value, own)| *value = T::from(own == colour));
            });
            stencil.once(
                [&mut *correction].into_iter().chain(&mut *coefficients).collect(),
                vec![&mut *product],
                operator,
                OperatorProduct,
            )?;
            diagonal.for_each_row(&on.team, |_, row, values| {
                let cells = values.iter_mut().zip(product.row(0, row)).zip(colours.along(row.lo));
                cells
                    .filter(|cell| cell.1 == colour)
                    .for_each(|((value, &entry), _)| *value = entry);
            });
            sizes.for_each_row(&on.team, |_, row, values| {
                values
                    .iter_mut()
                    .zip(product.row(0, row))
                    .for_each(|(sum, &entry)| *sum += T::from_f64(entry.into().abs()));
            });
        }
        let greatest = diagonal.max_norm(on)?;
        diagonal.for_each_row(&on.team, |_, _, values| {
            let inverse = |entry: f64| if entry.abs() > least { 1.0 / entry } else { 0.0 };
            values.iter_mut().for_each(|value| *value = T::from_f64(inverse((*value).into())));
        });
        sizes.for_each_row(&on.team, |_, row, values| {
            values.iter_mut().zip(diagonal.row(0, row)).for_each(|(sum, &inverse)| *sum *= inverse);
        });
        self.weights = polynomial.weights(sizes.max_norm(on)?.max(1.0)).map(T::from_f64).collect();
        Ok(greatest)
    }
}

impl Chebyshev {
    /// The inverses of its roots, large and small in turn, so that no step's error grows much.
    fn weights(self, greatest: f64) -> impl Iterator<Item = f64> {
        let Self { steps, share } = self;
        let root = move |nth: usize| {
            0.5 * greatest
                * (1.0 + share + (1.0 - share) * libm::cos(PI * (nth as f64 + 0.5) / steps as f64))
        };
        (0..steps)
            .map(move |nth| 1.0 / root(if nth % 2 == 0 { nth / 2 } else { steps - 1 - nth / 2 }))
    }
}

/// A coefficient on another grid, with the shape of `like` and a mirror on every side.
pub(super) fn coefficient_on<T: Real>(grid: &Grid, like: &Field<T>) -> Result<Field<T>> {
    let shape = like.layout().shape();
    let fewest =
        grid.domain().shape().into_iter().take(grid.domain().dimensions()).min().unwrap_or(1);
    match shape.ghost_layers().min(fewest) {
        0 => grid.field(like.name(), shape),
        ghosts => {
            grid.field(like.name(), shape.ghosts(ghosts))?.with_boundaries(Condition::neumann(0.0))
        }
    }
}

/// Colours of cells, such that no cell reads another of its own.
struct CellColouring {
    /// What each owned cell along each axis adds to the colour, and the first of those cells.
    parts: [Vec<usize>; 3],
    corner: Index,
    count: usize,
}

impl CellColouring {
    fn new(grid: &Grid, Reach { depth, has_corners }: Reach) -> Self {
        // Beyond a depth of 1, entries of opposite sign could cancel within a colour, and lower the bound.
        let (domain, period, mut count) =
            (grid.domain(), if depth > 1 { 2 * depth + 1 } else { 2 }, 1);
        let parts = [0, 1, 2].map(|axis| {
            // The cells that a period leaves over would meet their like across the seam.
            let cells = domain.shape()[axis];
            let whole = if domain.is_periodic(axis) { cells / period * period } else { cells };
            let (used, unit) = (whole.min(period), if has_corners { count } else { 1 });
            count = if has_corners {
                count * (used + cells - whole)
            } else {
                count.max(used + cells - whole)
            };
            let colour =
                |cell: usize| unit * if cell < whole { cell % period } else { used + cell - whole };
            grid.chunk().cells.range(axis).map(|cell| colour(cell as usize)).collect()
        });
        Self { parts, corner: grid.chunk().cells.lo, count }
    }

    /// The colours of a row, from this cell on.
    fn along(&self, first: Index) -> impl Iterator<Item = usize> {
        let [xs, ys, zs] =
            [0, 1, 2].map(|axis| &self.parts[axis][(first[axis] - self.corner[axis]) as usize..]);
        let rest = (ys[0] + zs[0]) % self.count;
        xs.iter().map(
            move |part| {
                if part + rest < self.count { part + rest } else { part + rest - self.count }
            },
        )
    }
}

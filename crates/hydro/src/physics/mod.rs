//! The formulas of the scheme, each on a vector of neighbouring points.
//!
//! Volumes, volume fluxes and masses are in units of a cell's volume. Sums are ordered so that a
//! mirror image gets the same bits, which keeps the gas on a reflecting wall exactly still. So
//! two products that change places in a mirror are never fused with their difference.

pub(crate) mod lagrange;
pub(crate) mod remap;
pub(crate) mod repair;
pub(crate) mod stability;

use haloflux_core::simd::{Simd, WidePack};

/// What the formulas know of the gas and the grid.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GasAndGrid {
    pub gamma: f64,
    /// 1/hx and 1/hy.
    pub per_width: [f64; 2],
    /// The weights of the two strains in the test for compression.
    pub compression_weights: [f64; 2],
    /// The unit of the floors that keep the direction of a pressure gradient defined.
    pub gradient_scale: f64,
    /// A specific energy that is negative by no more than this is zero but for rounding.
    pub energy_rounding: f64,
}

/// Four values round a point: a cell's nodes, or a node's cells.
#[derive(Clone, Copy)]
pub(crate) struct Quad<S: Simd> {
    pub sw: WidePack<S>,
    pub se: WidePack<S>,
    pub nw: WidePack<S>,
    pub ne: WidePack<S>,
}

impl<S: Simd> Quad<S> {
    #[inline(always)]
    pub fn new([sw, se, nw, ne]: [WidePack<S>; 4]) -> Self {
        Self { sw, se, nw, ne }
    }

    #[inline(always)]
    fn west(self) -> WidePack<S> {
        self.sw + self.nw
    }

    #[inline(always)]
    fn east(self) -> WidePack<S> {
        self.se + self.ne
    }

    #[inline(always)]
    fn south(self) -> WidePack<S> {
        self.sw + self.se
    }

    #[inline(always)]
    fn north(self) -> WidePack<S> {
        self.nw + self.ne
    }

    #[inline(always)]
    pub fn sum(self) -> WidePack<S> {
        self.south() + self.north()
    }
}

/// What a cell's viscosity depends on.
#[derive(Clone, Copy)]
pub(crate) struct Neighbourhood<S: Simd> {
    pub u: Quad<S>,
    pub v: Quad<S>,
    /// In the cells to the west, east, south and north. They are loaded only in compression.
    pub densities: [WidePack<S>; 4],
    pub energies: [WidePack<S>; 4],
}

impl<S: Simd> Neighbourhood<S> {
    /// Twice the difference of u across the cell along x, and of v along y.
    #[inline(always)]
    fn stretch(&self) -> [WidePack<S>; 2] {
        [self.u.east() - self.u.west(), self.v.north() - self.v.south()]
    }

    /// The divergence of the velocity, times `factor`.
    #[inline(always)]
    fn divergence(&self, constants: &GasAndGrid, factor: f64) -> WidePack<S> {
        let ([du, dv], [per_hx, per_hy]) = (self.stretch(), constants.per_width);
        du.scale_add(0.5 * per_hx * factor, dv * (0.5 * per_hy * factor))
    }
}

//! The formulas of the scheme, each on a vector of neighbouring points, and for `D` axes: 2 or 3.
//!
//! Volumes, volume fluxes and masses are in units of a planar cell's volume. Sums are ordered so that
//! a mirror image gets the same bits, which keeps the gas on a reflecting wall exactly still. So
//! two products that change places in a mirror are never fused with their difference.

mod corners;
pub(crate) mod lagrange;
pub(crate) mod remap;
pub(crate) mod repair;
pub(crate) mod stability;

pub(crate) use corners::Corners;

use haloflux_core::simd::{Simd, WidePack};

/// What the formulas know of the gas and the grid.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GasAndGrid {
    pub gamma: f64,
    /// One over a cell's width, along each axis.
    pub per_width: [f64; 3],
    /// The weights of the strains in the test for compression.
    pub compression_weights: [f64; 3],
    /// The unit of the floors that keep the direction of a pressure gradient defined.
    pub gradient_scale: f64,
    /// A specific energy that is negative by no more than this is zero but for rounding.
    pub energy_rounding: f64,
    /// The share of a cell that sound may cross in a step, and the share by which a cell may shrink.
    pub sound_share: f64,
    pub volume_share: f64,
    /// Whether a cell may also grow by no more than that. Only CloverLeaf3D asks for it.
    pub limits_growth: bool,
}

/// What a cell's viscosity depends on.
#[derive(Clone, Copy)]
pub(crate) struct Neighbourhood<S: Simd, const D: usize> {
    pub velocity: [Corners<S, D>; D],
    /// In the cells before and after it along each axis. They are loaded only in compression.
    pub densities: [[WidePack<S>; 2]; D],
    pub energies: [[WidePack<S>; 2]; D],
    /// Where x is a radius, the areas of the low and the high face across it, over the cell's volume.
    pub radial_areas: Option<[WidePack<S>; 2]>,
}

impl<S: Simd, const D: usize> Neighbourhood<S, D> {
    /// The sums of each velocity over the low and the high face across its own axis, each weighed by its area.
    #[inline(always)]
    fn flows(&self, axis: usize) -> [WidePack<S>; 2] {
        let [low, high] = self.velocity[axis].faces(axis);
        match self.radial_areas {
            Some([inner, outer]) if axis == 0 => [inner * low, outer * high],
            _ => [low, high],
        }
    }

    /// The difference of those.
    #[inline(always)]
    fn outflow(&self, axis: usize) -> WidePack<S> {
        let [low, high] = self.flows(axis);
        high - low
    }

    /// The divergence of the velocity, times `factor`.
    #[inline(always)]
    fn divergence(&self, constants: &GasAndGrid, factor: f64) -> WidePack<S> {
        let weight = |axis: usize| Corners::<S, D>::FACE_SHARE * constants.per_width[axis] * factor;
        let mut sum = self.outflow(D - 1) * weight(D - 1);
        if D == 3 {
            sum = self.outflow(1).scale_add(weight(1), sum);
        }
        self.outflow(0).scale_add(weight(0), sum)
    }
}

/// The sum of some values, from the first on.
#[inline(always)]
pub(crate) fn sum<S: Simd, const N: usize>(values: [WidePack<S>; N]) -> WidePack<S> {
    let mut sum = values[0];
    for_each!(N, |nth| if nth > 0 {
        sum = sum + values[nth]
    });
    sum
}

/// The greatest of some values.
#[inline(always)]
fn greatest<S: Simd, const N: usize>(values: [WidePack<S>; N]) -> WidePack<S> {
    let mut most = values[0];
    for_each!(N, |nth| if nth > 0 {
        most = most.max(values[nth])
    });
    most
}

/// The array of a value for each index. The closure is inlined too, and so gets the vector instructions.
macro_rules! each_of {
    (|$nth:pat_param| $value:expr) => {
        haloflux_numerics::stencil::pipeline::unrolled(
            #[inline(always)]
            |$nth: usize| $value,
        )
    };
}

/// A loop over so many indices, unrolled likewise.
macro_rules! for_each {
    ($count:ident, |$nth:pat_param| $body:expr) => {
        let _: [(); $count] = $crate::physics::each_of!(|$nth| $body);
    };
}
pub(crate) use {each_of, for_each};

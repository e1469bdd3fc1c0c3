//! What a turbulence model keeps at a node.

use haloflux_core::simd::{Four, LANES, Mat3, Pack, Simd, SimdFloat, Vec3, transposed};

use crate::lanes::{NodeRow, TINY, halves, store_halves};

/// A model's values at a node. They are stored as a [`Four`], in the order of these fields.
#[derive(Clone, Copy)]
pub(crate) struct Eddies<S: Simd> {
    pub values: [Pack<S>; 2],
    /// To the nearest wall.
    pub distance: Pack<S>,
    /// On a wall, the height of the first cell.
    pub height: Pack<S>,
}

/// What a node derives from its neighbours. It is stored as a [`NodeRow`].
#[derive(Clone, Copy)]
pub(crate) struct EddyField<S: Simd> {
    pub gradients: [Vec3<S>; 2],
    /// The eddy viscosity.
    pub viscosity: Pack<S>,
    /// SST's F₁.
    pub blend: Pack<S>,
}

/// The sizes of the vorticity and of the strain rate, which are equal in a simple shear.
#[derive(Clone, Copy)]
pub(crate) struct Shear<S: Simd> {
    pub vorticity: Pack<S>,
    pub strain: Pack<S>,
}

impl<S: Simd> Eddies<S> {
    #[inline(always)]
    pub fn gather(simd: S, rows: [&Four; LANES]) -> Self {
        let [first, second, distance, height] = transposed(simd, rows);
        Self { values: [first, second], distance, height }
    }
}

impl<S: Simd> EddyField<S> {
    #[inline(always)]
    pub fn gather(simd: S, rows: [&NodeRow; LANES]) -> Self {
        let ([a, b, c, viscosity], [x, y, z, blend]) =
            (halves(simd, rows, 0), halves(simd, rows, 1));
        Self { gradients: [Vec3::new([a, b, c]), Vec3 { x, y, z }], viscosity, blend }
    }

    /// Into the first of each node's `stride` rows.
    #[inline(always)]
    pub fn scatter(&self, rows: &mut [NodeRow], stride: usize) {
        let [first, second] = self.gradients;
        store_halves([first.x, first.y, first.z, self.viscosity], rows, stride, 0);
        store_halves([second.x, second.y, second.z, self.blend], rows, stride, 1);
    }
}

impl NodeRow {
    /// From a node's row of an [`EddyField`].
    pub fn eddy_viscosity(&self) -> f64 {
        self.0[0].0[3]
    }
}

impl<S: Simd> Shear<S> {
    /// From the velocity's gradient.
    #[inline(always)]
    pub fn of(gradient: Mat3<S>) -> Self {
        let (curl, Mat3 { x, y, z }) = (Self::curl(gradient), gradient);
        let (stretching, shearing) =
            (Vec3::new([x.x, y.y, z.z]), Vec3::new([z.y + y.z, x.z + z.x, y.x + x.y]));
        let square = 2.0 * stretching.dot(stretching) + shearing.dot(shearing);
        Self { vorticity: curl.length() + TINY, strain: square.sqrt() + TINY }
    }

    #[inline(always)]
    pub fn curl(Mat3 { x, y, z }: Mat3<S>) -> Vec3<S> {
        Vec3::new([z.y - y.z, x.z - z.x, y.x - x.y])
    }
}

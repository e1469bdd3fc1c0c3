//! What all kernels know of a batch: its shape, and the flow in it.

use haloflux_core::simd::{Four, Pack, Simd, SimdBase, SimdFloat, Vec3, by_node};
use haloflux_mesh::{Extrusion, Rotation};

use super::{BatchRun, ElementBatch, History, LocalNodes, Physics};

/// Without flow, 1/τ is this times ν Σ|∇N|². In 1D, 6 would make the nodal values exact.
const VISCOUS_RATE: f64 = 6.0;
/// Along an extrusion, Σ|∇N|² counts up to so many times what it is across. Regular cells stay below that.
const THINNEST: f64 = 2.0;

/// A value for each corner, unrolled. In 2D the third corner stands in the fourth place too.
macro_rules! corners {
    (|$corner:ident| $value:expr) => {
        [
            {
                let $corner = 0;
                $value
            },
            {
                let $corner = 1;
                $value
            },
            {
                let $corner = 2;
                $value
            },
            {
                let $corner = N - 1;
                $value
            },
        ]
    };
}
pub(super) use corners;

/// The sum of a value over all corners but the first.
macro_rules! over_edges {
    (|$corner:ident| $value:expr) => {{
        let values = $crate::element::cell::corners!(|$corner| $value);
        if N == 4 { values[1] + values[2] + values[3] } else { values[1] + values[2] }
    }};
}
pub(super) use over_edges;

/// A vector and a scalar that are linear in each element.
#[derive(Clone, Copy)]
pub(super) struct Linear<S: Simd, const N: usize> {
    pub vectors: [Vec3<S>; 4],
    pub scalars: [Pack<S>; 4],
}

/// One of the fields of a [`LocalNode`](super::LocalNode), at the corners of a batch.
macro_rules! gather {
    ($simd:expr, $locals:expr, $batch:expr, $field:ident) => {
        $crate::element::cell::Linear::<S, N>::of($crate::element::cell::corners!(|corner| {
            let [a, b, c, d] = $batch[corner];
            let (a, b) = (&$locals[a as usize].$field, &$locals[b as usize].$field);
            let (c, d) = (&$locals[c as usize].$field, &$locals[d as usize].$field);
            haloflux_core::simd::transposed($simd, [a, b, c, d])
        }))
    };
}
pub(super) use gather;

impl<S: Simd, const N: usize> Linear<S, N> {
    #[inline(always)]
    pub fn of(values: [[Pack<S>; 4]; 4]) -> Self {
        Self {
            vectors: corners!(|k| Vec3::new([values[k][0], values[k][1], values[k][2]])),
            scalars: corners!(|k| values[k][N - 1]),
        }
    }

    /// The vector's change from the first corner to another.
    #[inline(always)]
    pub fn change(&self, corner: usize) -> Vec3<S> {
        self.vectors[corner] - self.vectors[0]
    }

    #[inline(always)]
    pub fn vector_sum(&self) -> Vec3<S> {
        self.vectors[0] + over_edges!(|k| self.vectors[k])
    }

    #[inline(always)]
    pub fn scalar_sum(&self) -> Pack<S> {
        self.scalars[0] + over_edges!(|k| self.scalars[k])
    }

    /// The vector's derivative in a direction, given the [slopes](ElementGeometry::slopes) along that.
    #[inline(always)]
    pub fn along(&self, slopes: &[Pack<S>; 4]) -> Vec3<S> {
        over_edges!(|k| self.change(k) * slopes[k])
    }
}

#[derive(Clone, Copy)]
pub(super) struct ElementGeometry<S: Simd, const N: usize> {
    /// Of the shape functions.
    pub gradients: [Vec3<S>; 4],
    pub volume: Pack<S>,
}

impl<S: Simd, const N: usize> ElementGeometry<S, N> {
    /// The mean of a shape function.
    pub const MEAN: f64 = 1.0 / N as f64;
    /// The mean of the product of two different ones. That of a square is twice as much.
    pub const MASS: f64 = 1.0 / (N * (N + 1)) as f64;

    #[inline(always)]
    pub fn of(simd: S, locals: &LocalNodes, run: &BatchRun<N>, nth: usize) -> Self {
        let points = gather!(simd, locals, run.batches[nth], point);
        let [_, a, b, c] = corners!(|k| points.change(k));
        let normals = match N {
            4 => [a, b.cross(c), c.cross(a), a.cross(b)],
            _ => [a, Vec3::new([b.y, -b.x, b.z]), Vec3::new([-a.y, a.x, a.z]), a],
        };
        let determinant = a.dot_in(normals[1], N - 1);
        let inverse = 1.0 / determinant;
        let mut gradients = corners!(|k| normals[k] * inverse);
        gradients[0] = over_edges!(|k| gradients[k]) * -1.0;
        Self { gradients, volume: determinant * run.shares(nth).load(simd) }
    }

    /// The derivative of each shape function in a direction.
    #[inline(always)]
    pub fn slopes(&self, direction: Vec3<S>) -> [Pack<S>; 4] {
        let mut slopes = corners!(|k| self.gradients[k].dot_in(direction, N - 1));
        slopes[0] = -over_edges!(|k| slopes[k]);
        slopes
    }

    #[inline(always)]
    fn squares(&self, slopes: &[Pack<S>; 4]) -> Pack<S> {
        slopes[0] * slopes[0] + over_edges!(|k| slopes[k] * slopes[k])
    }

    /// Σ(a·∇N)² and Σ|∇N|², which is `stiffness`, as if the element were not much thinner along an extrusion than across it.
    /// Else τ vanishes with the thickness, and leaves the pressure in the plane unstable.
    #[inline(always)]
    fn thickened(
        &self,
        extrusion: &Extrusion,
        middle: Vec3<S>,
        velocity: Vec3<S>,
        stiffness: Pack<S>,
    ) -> [Pack<S>; 2] {
        let simd = stiffness.simd;
        let (Extrusion { shift: [a, b, c], spin: [x, y, z], .. }, splat) =
            (*extrusion, Pack::splat);
        let along = Vec3::new([splat(simd, a), splat(simd, b), splat(simd, c)])
            + Vec3::new([splat(simd, x), splat(simd, y), splat(simd, z)]).cross(middle);
        let unit = along * (1.0 / along.length());
        let thin = self.squares(&self.slopes(unit));
        let across = stiffness - thin;
        let kept = thin.min(across * THINNEST);
        let slowed =
            velocity - unit * (velocity.dot_in(unit, N - 1) * (1.0 - (kept / thin).sqrt()));
        [self.squares(&self.slopes(slowed)), across + kept]
    }

    #[inline(always)]
    pub fn stiffness(&self, one: usize, other: usize) -> Pack<S> {
        self.gradients[one.min(other)].dot_in(self.gradients[one.max(other)], N - 1)
    }

    #[inline(always)]
    pub fn scalar_gradient(&self, field: &Linear<S, N>) -> Vec3<S> {
        over_edges!(|k| self.gradients[k] * (field.scalars[k] - field.scalars[0]))
    }

    #[inline(always)]
    pub fn divergence(&self, field: &Linear<S, N>) -> Pack<S> {
        over_edges!(|k| self.gradients[k].dot_in(field.change(k), N - 1))
    }

    /// ∇N·∇u for one corner.
    #[inline(always)]
    pub fn friction(&self, corner: usize, field: &Linear<S, N>) -> Vec3<S> {
        over_edges!(|k| field.change(k) * self.stiffness(corner, k))
    }
}

/// The frame of each element of a batch. Both vectors are zero in one that does not rotate.
#[derive(Clone, Copy)]
pub(super) struct ElementFrame<S: Simd> {
    pub spin: Vec3<S>,
    /// At the element's middle.
    pub velocity: Vec3<S>,
}

impl<S: Simd> ElementFrame<S> {
    /// `None` if the flow has no frame.
    #[inline(always)]
    pub fn of<const N: usize>(
        simd: S,
        physics: &Physics,
        locals: &LocalNodes,
        run: &BatchRun<N>,
        nth: usize,
    ) -> Option<Self> {
        let Rotation { spin: [x, y, z], pivot: [a, b, c], .. } = physics.rotation?;
        let (share, splat) = (run.turning[nth].load(simd), Pack::splat);
        let spin = Vec3::new([share * x, share * y, share * z]);
        let middle = gather!(simd, locals, run.batches[nth], point).vector_sum()
            * ElementGeometry::<S, N>::MEAN;
        Some(Self {
            spin,
            velocity: spin
                .cross(middle - Vec3::new([splat(simd, a), splat(simd, b), splat(simd, c)])),
        })
    }

    /// A `velocity` of the room as a `frame` sees it.
    #[inline(always)]
    pub fn relative(frame: Option<Self>, velocity: Vec3<S>) -> Vec3<S> {
        match frame {
            Some(frame) => velocity - frame.velocity,
            None => velocity,
        }
    }

    /// Some `convection`, with the turning of a `velocity` by a `frame`.
    #[inline(always)]
    pub fn with_turning(frame: Option<Self>, convection: Vec3<S>, velocity: Vec3<S>) -> Vec3<S> {
        match frame {
            Some(frame) => convection + frame.spin.cross(velocity),
            None => convection,
        }
    }
}

/// The state in a batch, with its stabilisation.
pub(super) struct Stabilised<S: Simd, const N: usize> {
    pub shape: ElementGeometry<S, N>,
    pub state: Linear<S, N>,
    /// ∂u/∂t − f.
    pub rates: Linear<S, N>,
    pub frame: Option<ElementFrame<S>>,
    /// Along the mean velocity, as the frame sees it.
    pub slopes: [Pack<S>; 4],
    pub convection: Vec3<S>,
    pub subscale: Vec3<S>,
    /// With the subscale's inertia in it.
    pub tau: Pack<S>,
    /// 1/τ changes by this times the sum of each slope times its change.
    pub sensitivity: Pack<S>,
}

impl<S: Simd, const N: usize> Stabilised<S, N> {
    #[inline(always)]
    pub fn of(
        simd: S,
        physics: &Physics,
        locals: &LocalNodes,
        run: &BatchRun<N>,
        nth: usize,
    ) -> Self {
        let (shape, batch) = (ElementGeometry::of(simd, locals, run, nth), &run.batches[nth]);
        let (state, rates) =
            (gather!(simd, locals, batch, state), gather!(simd, locals, batch, input));
        let mean = ElementGeometry::<S, N>::MEAN;
        let frame = ElementFrame::of(simd, physics, locals, run, nth);
        let velocity = ElementFrame::relative(frame, state.vector_sum() * mean);
        let slopes = shape.slopes(velocity);
        let convection =
            ElementFrame::with_turning(frame, state.along(&slopes), state.vector_sum() * mean);
        let mut sizes = [
            shape.squares(&slopes),
            shape.stiffness(0, 0) + over_edges!(|k| shape.stiffness(k, k)),
        ];
        let mut share = Pack::splat(simd, 1.0);
        if let Some(extrusion) = &physics.extrusion {
            let middle = gather!(simd, locals, batch, point).vector_sum() * mean;
            let full = sizes[0];
            sizes = shape.thickened(extrusion, middle, velocity, sizes[1]);
            share = (sizes[0] + f64::MIN_POSITIVE) / (full + f64::MIN_POSITIVE);
        }
        // In 1D the convective rate is 2|a|/h.
        let viscous = sizes[1] * (VISCOUS_RATE * physics.viscosity);
        let rate = (sizes[0] * 2.0 + viscous * viscous).sqrt();
        let mut imbalance = rates.vector_sum() * mean + convection + shape.scalar_gradient(&state);
        if let Some(history) = run.history.get(nth) {
            imbalance = imbalance - lagged(simd, history, physics);
        }
        let tau = 1.0 / (rate + physics.inertia);
        let (subscale, sensitivity) = (imbalance * tau, share * 2.0 / rate);
        Self { shape, state, rates, frame, slopes, convection, subscale, tau, sensitivity }
    }
}

#[inline(always)]
fn lagged<S: Simd>(simd: S, history: &History, physics: &Physics) -> Vec3<S> {
    Vec3::load(simd, &history[0]) * physics.lags[0]
        + Vec3::load(simd, &history[1]) * physics.lags[1]
}

/// Adds to the output of one corner of each element, one element after the other.
#[inline(always)]
pub(super) fn scatter<S: Simd, const N: usize>(
    locals: &mut LocalNodes,
    batch: &ElementBatch<N>,
    corner: usize,
    vector: Vec3<S>,
    scalar: Pack<S>,
) {
    let values = unknowns::<S, N>(vector, scalar);
    for lane in 0..4 {
        let output = &mut locals[batch[corner][lane] as usize].output;
        *output = Four::of(output.load(scalar.simd) + values[lane]);
    }
}

/// Runs a block for each corner, unrolled.
macro_rules! each_corner {
    (|$corner:ident| $work:expr) => {{
        let $corner = 0;
        $work;
    }
    {
        let $corner = 1;
        $work;
    }
    {
        let $corner = 2;
        $work;
    }
    if N == 4 {
        let $corner = N - 1;
        $work;
    }};
}
pub(super) use each_corner;

/// A vector's components, for memory. In 2D z is zero, so that it is never computed.
#[inline(always)]
pub(super) fn stored<S: Simd, const N: usize>(Vec3 { x, y, z }: Vec3<S>) -> [Four; 3] {
    [Four::of(x), Four::of(y), if N == 4 { Four::of(z) } else { Four::default() }]
}

/// A vector and a scalar in each of four elements, as the unknowns of each element's node.
#[inline(always)]
pub(super) fn unknowns<S: Simd, const N: usize>(vector: Vec3<S>, scalar: Pack<S>) -> [Pack<S>; 4] {
    let (Vec3 { x, y, z }, zero) = (vector, Pack::splat(scalar.simd, 0.0));
    by_node(if N == 4 { [x, y, z, scalar] } else { [x, y, scalar, zero] })
}

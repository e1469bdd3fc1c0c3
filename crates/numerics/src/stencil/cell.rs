//! What the update of one cell sees of a field.

use haloflux_core::grid::{BoxSide, Field, Index};
use haloflux_core::simd::Real;

use super::Reach;

/// The top bit of every byte.
const TOPS: u64 = 0x8080_8080_8080_8080;
/// The most that a byte can allow.
pub(super) const FARTHEST: usize = 126;

/// What may be read round a cell, or what one read needs, as a byte each for the distance towards
/// every [`BoxSide`], for the axes that an offset has, and for the component.
///
/// One subtraction then checks a read. It has no branch, so even a read that depends on the data
/// leaves the loop vectorised.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limits([u8; 8]);

impl Limits {
    const AXES: usize = 6;
    const COMPONENT: usize = 7;

    /// `distances` are towards each side, and at most [`FARTHEST`].
    pub fn new(distances: [usize; 6], has_corners: bool, components: usize) -> Self {
        let [a, b, c, d, e, f] = distances.map(|distance| distance as u8);
        Self([
            a,
            b,
            c,
            d,
            e,
            f,
            if has_corners { 3 } else { 1 },
            (components - 1).min(FARTHEST) as u8,
        ])
    }

    #[inline(always)]
    fn needed_by([x, y, z]: Index, component: usize) -> u64 {
        #[inline(always)]
        fn byte(value: i64, place: usize) -> u64 {
            (value.clamp(0, FARTHEST as i64 + 1) as u64) << (8 * place)
        }
        let axes = i64::from(x != 0) + i64::from(y != 0) + i64::from(z != 0);
        let low =
            byte(x.saturating_neg(), 0) | byte(y.saturating_neg(), 2) | byte(z.saturating_neg(), 4);
        let others = byte(axes, Self::AXES) | byte(component.min(255) as i64, Self::COMPONENT);
        low | byte(x, 1) | byte(y, 3) | byte(z, 5) | others
    }

    /// Why a read of `field` was refused, if the `verdict` on all its reads says that one was.
    pub fn refusal<T: Real>(self, verdict: u64, field: &Field<T>, reach: Reach) -> Option<String> {
        let place = verdict.to_le_bytes().iter().position(|byte| byte >> 7 == 0)?;
        let (name, limit, ghosts) =
            (field.name(), usize::from(self.0[place]), field.layout().shape().ghost_layers());
        Some(match place {
            Self::COMPONENT => {
                format!("the stencil reads a component of field `{name}` beyond its {}", limit + 1)
            }
            Self::AXES => format!(
                "the stencil reads a diagonal neighbour in field `{name}`, which a `FaceHalo` does not reach\nremedy: use a `BoxHalo`"
            ),
            _ if ghosts == 0
                || limit < reach.depth.min(ghosts)
                    && lacks_condition(field, BoxSide::ALL[place]) =>
            {
                beyond_the_side(field, BoxSide::ALL[place])
            }
            _ => format!(
                "the stencil reads field `{name}` farther than {limit} towards {}, beyond its {}",
                BoxSide::ALL[place],
                match limit < reach.depth {
                    true => "ghosts\nremedy: give the field more of them",
                    false => "halo\nremedy: deepen the halo, and the field's ghosts with it",
                }
            ),
        })
    }
}

/// Whether nothing sets the ghosts beyond a side.
pub(super) fn lacks_condition<T: Real>(field: &Field<T>, side: BoxSide) -> bool {
    !field.grid().domain().is_periodic(side.axis().index()) && !field.images().covers(side)
}

/// Why `field` cannot be read at all beyond a side.
pub(super) fn beyond_the_side<T: Real>(field: &Field<T>, side: BoxSide) -> String {
    let name = field.name();
    match field.layout().shape().ghost_layers() {
        0 => format!(
            "the stencil reads a neighbour in field `{name}`, which has no ghosts\nremedy: make it with `FieldShape::ghosts`"
        ),
        _ => format!(
            "the stencil reads field `{name}` beyond {side}, where it has no boundary condition\nremedy: declare one by `Field::set_boundary` or `with_boundaries`"
        ),
    }
}

/// One input of a sweep.
#[derive(Clone, Copy)]
pub(super) struct Source<T> {
    /// Where the point `[0, 0, 0]` would lie.
    zero: *const T,
    /// Along y and z, and from one component to the next. It is zero along an axis that the grid lacks.
    strides: [isize; 3],
    /// The [`Limits`], with the top bit of each byte set.
    allowed: u64,
    first_point: [f64; 3],
    spacing: [f64; 3],
}

impl<T: Real> Source<T> {
    /// `values` is a storage that is laid out as that of `field`.
    pub fn new(field: &Field<T>, values: *const T, limits: Limits) -> Self {
        let (layout, grid) = (field.layout(), field.grid());
        let stride = |axis: usize| {
            if axis < grid.domain().dimensions() { layout.strides()[axis] } else { 0 }
        };
        Self {
            zero: values.wrapping_add(layout.wrapping_offset(0, [0; 3])),
            strides: [stride(1), stride(2), layout.component_stride()]
                .map(|stride| stride as isize),
            allowed: u64::from_le_bytes(limits.0) | TOPS,
            first_point: grid.point(layout.shape().staggering(), [0; 3]),
            spacing: grid.spacing(),
        }
    }
}

/// A field as the update of one cell sees it: its value there, and those round it.
///
/// Offsets count points of the field. Those along an axis that the grid lacks are ignored, so a 3D
/// formula serves in 2D. On a staggered field the point of a cell is its low face or corner.
#[derive(Clone, Copy)]
pub struct Cell<'s, T> {
    here: *const T,
    source: Source<T>,
    index: Index,
    component: usize,
    step: u64,
    /// Loses the top bit of each byte whose limit a read has passed.
    verdict: &'s std::cell::Cell<u64>,
}

impl<'s, T: Real> Cell<'s, T> {
    /// # Safety
    /// All that the limits of `source` allow round `index` is stored, and is not written while it lives.
    #[inline(always)]
    pub(super) unsafe fn new(
        source: Source<T>,
        index: Index,
        step: u64,
        verdict: &'s std::cell::Cell<u64>,
    ) -> Self {
        let row = index[1] as isize * source.strides[0] + index[2] as isize * source.strides[1];
        let here = source.zero.wrapping_offset(row).wrapping_offset(index[0] as isize);
        Self { here, source, index, component: 0, step, verdict }
    }

    /// The value at an offset of one, two or three entries. A read beyond the halo fails the sweep.
    #[inline(always)]
    pub fn at<const AXES: usize>(&self, offset: [i64; AXES]) -> T {
        const { assert!(AXES >= 1 && AXES <= 3, "an offset has one, two or three entries") };
        let (x, y, z) =
            (offset[0], if AXES > 1 { offset[1] } else { 0 }, if AXES > 2 { offset[2] } else { 0 });
        let verdict =
            self.source.allowed.wrapping_sub(Limits::needed_by([x, y, z], self.component));
        self.verdict.set(self.verdict.get() & verdict);
        let [along_y, along_z, between] = self.source.strides;
        let rows =
            (y as isize).wrapping_mul(along_y).wrapping_add((z as isize).wrapping_mul(along_z));
        let distance = rows
            .wrapping_add(x as isize)
            .wrapping_add((self.component as isize).wrapping_mul(between));
        // SAFETY: the limits allow the offset, or the cell's own value is read in its place.
        unsafe { *self.here.wrapping_offset(if verdict & TOPS == TOPS { distance } else { 0 }) }
    }

    /// The value at the cell itself.
    #[inline(always)]
    pub fn here(&self) -> T {
        self.at([0])
    }

    /// The value so many points along the axis with this index.
    #[inline(always)]
    pub fn along(&self, axis: usize, points: i64) -> T {
        assert!(axis < 3, "the axes are 0, 1 and 2");
        self.at([
            i64::from(axis == 0) * points,
            i64::from(axis == 1) * points,
            i64::from(axis == 2) * points,
        ])
    }

    /// The sum of the two values so many points away along an axis.
    #[inline(always)]
    pub fn pair(&self, axis: usize, points: i64) -> T {
        self.along(axis, -points) + self.along(axis, points)
    }

    /// The sum of the six nearest values. Along an axis that the grid lacks, both are the cell's own.
    #[inline(always)]
    pub fn face_sum(&self) -> T {
        self.pair(0, 1) + self.pair(1, 1) + self.pair(2, 1)
    }

    /// The Laplacian to second order, in the grid's spacing.
    #[inline(always)]
    pub fn laplacian(&self) -> T {
        self.curvature(0) + self.curvature(1) + self.curvature(2)
    }

    /// The second derivative along an axis, to second order.
    #[inline(always)]
    pub fn curvature(&self, axis: usize) -> T {
        let (here, spacing) = (self.here(), self.source.spacing[axis]);
        (self.pair(axis, 1) - (here + here)) * T::from_f64(1.0 / (spacing * spacing))
    }

    /// The view of another component.
    #[inline(always)]
    pub fn component(&self, component: usize) -> Self {
        Self { component, ..*self }
    }

    /// The cell's global index.
    #[inline(always)]
    pub fn index(&self) -> Index {
        self.index
    }

    /// The place in space of this field's point.
    #[inline(always)]
    pub fn point(&self) -> [f64; 3] {
        let Source { first_point: [x, y, z], spacing, .. } = self.source;
        // An index fits 32 bits, which every instruction set can convert in vectors.
        let [i, j, k] = [self.index[0] as i32, self.index[1] as i32, self.index[2] as i32];
        [
            x + spacing[0] * f64::from(i),
            y + spacing[1] * f64::from(j),
            z + spacing[2] * f64::from(k),
        ]
    }

    /// The edges of a cell.
    #[inline(always)]
    pub fn spacing(&self) -> [f64; 3] {
        self.source.spacing
    }

    /// The steps that the present call has made before this one.
    #[inline(always)]
    pub fn step(&self) -> u64 {
        self.step
    }
}

//! What the update of one cell sees of a field.

use haloflux_core::grid::{BoxSide, Field, Index};
use haloflux_core::simd::Real;

use super::Reach;

/// The deepest halo.
pub(super) const FARTHEST: usize = 4096;
/// A word has a lane of so many bits for each axis, and these are the lanes' top bits.
const LANE: usize = 21;
const TOPS: u64 = (1 + (1 << LANE) + (1 << (2 * LANE))) << (LANE - 1);
/// The bit of a fault that stands for an offset beyond 16 bits, for each side, for a diagonal, and for
/// the component.
const FAULTS: [usize; 9] =
    [2, LANE - 2, LANE - 1, 2 * LANE - 2, 2 * LANE - 1, 3 * LANE - 2, 3 * LANE - 1, 0, 1];

#[inline(always)]
fn in_lanes(x: i64, y: i64, z: i64) -> u64 {
    x.wrapping_add(y << LANE).wrapping_add(z << (2 * LANE)) as u64
}

/// What may be read round a cell.
///
/// A read is checked by a few additions on all axes at once, with no branch and no other kind of
/// operation. So one that depends on the data leaves the loop vectorised.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    /// Towards each [`BoxSide`], and at most [`FARTHEST`].
    pub distances: [usize; 6],
    pub has_corners: bool,
    pub components: usize,
}

impl Limits {
    /// The distances towards one end of each axis, in lanes whose top bits are set.
    fn lanes(&self, end: usize) -> u64 {
        (0..3).map(|axis| (self.distances[2 * axis + end] as u64) << (LANE * axis)).sum::<u64>()
            | TOPS
    }

    /// Why a read of `field` was refused, if the `faults` of all its reads say that one was.
    pub fn refusal<T: Real>(&self, faults: u64, field: &Field<T>, reach: Reach) -> Option<String> {
        let place = FAULTS.iter().position(|bit| faults >> bit & 1 == 1)?;
        let (name, ghosts) = (field.name(), field.layout().shape().ghost_layers());
        let Some(place) = place.checked_sub(1) else {
            return Some(format!(
                "the stencil reads field `{name}` more than {FARTHEST} points away"
            ));
        };
        let Some((&side, &limit)) = BoxSide::ALL.get(place).zip(self.distances.get(place)) else {
            return Some(match place {
                6 => format!(
                    "the stencil reads a diagonal neighbour in field `{name}`, which a `FaceHalo` does not reach\nremedy: use a `BoxHalo`"
                ),
                _ => format!(
                    "the stencil reads a component of field `{name}` beyond its {}",
                    self.components
                ),
            });
        };
        if ghosts == 0 || limit < reach.depth.min(ghosts) && lacks_condition(field, side) {
            return Some(beyond_the_side(field, side));
        }
        let beyond = match limit < reach.depth {
            true => "ghosts\nremedy: give the field more of them",
            false => "halo\nremedy: deepen the halo, and the field's ghosts with it",
        };
        Some(format!(
            "the stencil reads field `{name}` farther than {limit} towards {side}, beyond its {beyond}"
        ))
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
pub(super) struct SweepInput<T> {
    /// Where the point `[0, 0, 0]` would lie.
    zero: *const T,
    /// Along y and z, and from one component to the next. It is zero along an axis that the grid lacks.
    strides: [isize; 3],
    /// The [lanes](Limits::lanes) of its limits towards the low and the high sides.
    allowed: [u64; 2],
    /// 1 if it may not be read along a diagonal.
    lacks_corners: u64,
    components: usize,
    first_point: [f64; 3],
    spacing: [f64; 3],
}

impl<T: Real> SweepInput<T> {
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
            allowed: [0, 1].map(|end| limits.lanes(end)),
            lacks_corners: (!limits.has_corners).into(),
            components: limits.components,
            first_point: grid.point(layout.shape().staggering(), [0; 3]),
            spacing: grid.spacing(),
        }
    }
}

/// A field as the update of one cell sees it: its value there, and those round it.
///
/// Offsets count points of the field. Those along an axis that the grid lacks are ignored, so a 3D
/// formula serves in 2D. On a staggered field the point of a cell is its low face, edge or corner.
#[derive(Clone, Copy)]
pub struct Cell<'s, T> {
    here: *const T,
    source: SweepInput<T>,
    index: Index,
    component: usize,
    step: u64,
    /// Gains the [bit](FAULTS) of each limit that a read has passed.
    faults: &'s std::cell::Cell<u64>,
    /// Always the methods of these names. Behind pointers, they are expanded only once the user's loops are unrolled.
    read: fn(&Self, i64, i64, i64, u64) -> T,
    read_along: fn(&Self, usize, i64, i64) -> T,
}

impl<'s, T: Real> Cell<'s, T> {
    /// # Safety
    /// All that the limits of `source` allow round `index` is stored, and is not written while it lives.
    #[inline(always)]
    pub(super) unsafe fn new(
        source: SweepInput<T>,
        index: Index,
        step: u64,
        faults: &'s std::cell::Cell<u64>,
    ) -> Self {
        let row = index[1] as isize * source.strides[0] + index[2] as isize * source.strides[1];
        let here = source.zero.wrapping_offset(row).wrapping_offset(index[0] as isize);
        Self {
            here,
            source,
            index,
            component: 0,
            step,
            faults,
            read: Self::read,
            read_along: Self::read_along,
        }
    }

    /// Changes nothing, but lets the compiler expand the reads within the calling function.
    #[inline(always)]
    pub(super) fn reveal_reads(&mut self) {
        (self.read, self.read_along) = (Self::read, Self::read_along);
    }

    /// The value at an offset of one, two or three entries. A read beyond the halo fails the sweep.
    #[inline(always)]
    pub fn at<const AXES: usize>(&self, offset: [i64; AXES]) -> T {
        const { assert!(AXES >= 1 && AXES <= 3, "an offset has one, two or three entries") };
        let (y, z) = (if AXES > 1 { offset[1] } else { 0 }, if AXES > 2 { offset[2] } else { 0 });
        (self.read)(self, offset[0], y, z, in_lanes(offset[0], y, z))
    }

    /// `lanes` is the offset again. With two arguments that differ, the compiler does not merge the reads
    /// of two branches into one whose offset depends on the data.
    #[inline(always)]
    fn read(&self, x: i64, y: i64, z: i64, lanes: u64) -> T {
        let far = (x.wrapping_add(1 << 15) | y.wrapping_add(1 << 15) | z.wrapping_add(1 << 15))
            >> 16
            != 0;
        let (x, y, z) = (x as i16 as isize, y as i16 as isize, z as i16 as isize);
        let SweepInput {
            allowed: [low, high],
            lacks_corners,
            components,
            strides: [along_y, along_z, between],
            ..
        } = self.source;
        let is_diagonal = (x != 0) & ((y | z) != 0) | (y != 0) & (z != 0);
        // A lane loses its top bit where the offset passes its limit.
        let faults = (!low.wrapping_add(lanes) & TOPS) >> 1
            | !high.wrapping_sub(lanes) & TOPS
            | u64::from(is_diagonal) & lacks_corners
            | u64::from(far) << 2
            | u64::from((self.component != 0) & (self.component >= components)) << 1;
        self.faults.set(self.faults.get() | faults);
        let distance = (x + y * along_y + z * along_z)
            .wrapping_add((self.component as isize).wrapping_mul(between));
        // SAFETY: the limits allow the offset, or the cell's own value is read in its place.
        unsafe { *self.here.wrapping_offset(if faults == 0 { distance } else { 0 }) }
    }

    /// The value at the cell itself.
    #[inline(always)]
    pub fn here(&self) -> T {
        self.at([0])
    }

    /// The value so many points along the axis with this index.
    #[inline(always)]
    pub fn along(&self, axis: usize, points: i64) -> T {
        (self.read_along)(self, axis, points, points ^ axis as i64)
    }

    /// The last argument keeps two reads apart, as that of [`read`](Self::read) does.
    #[inline(always)]
    fn read_along(&self, axis: usize, points: i64, _: i64) -> T {
        assert!(axis < 3, "the axes are 0, 1 and 2");
        let (x, y, z) = (
            i64::from(axis == 0) * points,
            i64::from(axis == 1) * points,
            i64::from(axis == 2) * points,
        );
        self.read(x, y, z, in_lanes(x, y, z))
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

    /// Whether the cell has this global index. Unlike a comparison of arrays, it is vectorised.
    #[inline(always)]
    pub fn is_at(&self, [x, y, z]: Index) -> bool {
        (self.index[0] == x) & (self.index[1] == y) & (self.index[2] == z)
    }

    /// The place in space of this field's point.
    #[inline(always)]
    pub fn point(&self) -> [f64; 3] {
        let SweepInput { first_point: [x, y, z], spacing, .. } = self.source;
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

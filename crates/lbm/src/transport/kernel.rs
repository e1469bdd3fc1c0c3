//! The hot loop: what crosses the open faces of vectors of cells.
//!
//! A face's flow is the mean of its cells' velocities, plus the difference of a potential. The potential moves against what the flows
//! leave unbalanced, so in a steady flow they balance in every cell, whatever the walls do. Until then a cell counts only the differences
//! from its own value, so it cannot overshoot.
//!
//! What a flow carries is of second order in time. It is central where diffusion is strong enough. Elsewhere it is of third order in
//! space, with Koren's limiter (1993), which acts only as far as diffusion does not keep it free of wiggles.
//!
//! A cell takes its low faces along x and y from the vector and the row before it, where those have just been updated. Both cells of a
//! face find the same bits for it, so that changes nothing.

use std::ops::Range;

use haloflux_core::simd::{Kernel, Real, Simd, WideMask, WidePack, opaque, prefetch, prefetch_all};

use super::arrays::Array;
use super::media::Medium;
use super::spans::{Masks, Span};
use crate::collision::PREFETCH_BYTES;
use crate::model::{ByRow, MOST_EXCHANGED, TURBULENT_PRANDTL};

/// The share of its last change that the potential keeps. It then spreads as a damped wave, at under half the speed of sound.
const MOMENTUM: f64 = 0.95;

/// Up to this Péclet number of a face, diffusion keeps a central value within bounds, with its change in time.
pub(super) const MOST_CENTRAL: f64 = 4.0 / 3.0;

/// What the potential gains for a unit of fluid that a cell has too much.
pub(super) fn potential_gain(dimensions: usize) -> f64 {
    MOST_EXCHANGED * (1.0 + MOMENTUM) / (2 * dimensions) as f64
}

/// One scalar's update of some rows of a layer.
pub(super) struct Update<'a> {
    pub spans: &'a ByRow<Span>,
    pub rows: Range<usize>,
    /// The fluid, and the solids that conduct this scalar.
    pub media: &'a [Medium],
    pub strides: [usize; 3],
    pub dimensions: usize,
    /// The last values, the present ones and the next.
    pub values: [Array; 3],
    pub velocity: [Array; 3],
    pub eddies: Option<Array>,
    /// How far the bodies that cross the cells leave each open.
    pub openness: Option<Array>,
    /// The present potential, and the last one, which becomes the next if it `moves_potential`.
    pub potentials: [Array; 2],
    pub moves_potential: bool,
    /// Room for two numbers for each cell of a row, in whole vectors. It holds the faces below the first row if that `is_served`.
    pub row_faces: Array,
    pub is_served: bool,
}

/// An [`Update`] whose arrays are still borrowed, and whose cells are this thread's alone.
pub(super) struct Trusted<'a>(Update<'a>);

impl<'a> Update<'a> {
    /// # Safety
    /// The arrays are those of the spans' field. No other thread uses these cells' next values, or writes what lies within two cells.
    pub unsafe fn trusted(self) -> Trusted<'a> {
        Trusted(self)
    }
}

impl Kernel for Trusted<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let update = &self.0;
        prefetch_all(update.spans.of_rows(update.rows.clone()));
        for row in update.rows.clone() {
            // The faces beyond the last vector of fluid, and the offset of the next.
            let mut chain = (Crossed::none(simd), usize::MAX);
            for span in update.spans.of_rows(row..row + 1) {
                let Some(&medium) = update.media.get(usize::from(span.masks.medium)) else {
                    continue;
                };
                let is_served = update.is_served || row > update.rows.start;
                let first = Vector {
                    simd,
                    update,
                    medium,
                    masks: &span.masks,
                    at: span.start,
                    x: span.x as usize,
                    is_served,
                    cursors: Cursors::of(update, span.start),
                };
                match (span.masks.medium, update.dimensions, span.is_plain) {
                    (0, 3, true) => first.carry_all::<3, true>(span.vectors, &mut chain),
                    (0, 3, false) => first.carry_all::<3, false>(span.vectors, &mut chain),
                    (0, _, true) => first.carry_all::<2, true>(span.vectors, &mut chain),
                    (0, _, false) => first.carry_all::<2, false>(span.vectors, &mut chain),
                    _ => {
                        for nth in 0..span.vectors {
                            first.later(nth).conduct();
                        }
                    }
                }
            }
        }
    }
}

/// What crosses some faces along their axis.
#[derive(Clone, Copy)]
struct Crossed<S: Simd> {
    fluid: WidePack<S>,
    /// The scalar, less the fluid times the value of the cell ahead.
    scalar: WidePack<S>,
}

impl<S: Simd> Crossed<S> {
    #[inline(always)]
    fn none(simd: S) -> Self {
        Self { fluid: WidePack::splat(simd, 0.0), scalar: WidePack::splat(simd, 0.0) }
    }
}

/// One vector of a [`Trusted`] update.
#[derive(Clone, Copy)]
struct Vector<'a, S> {
    simd: S,
    update: &'a Update<'a>,
    medium: Medium,
    masks: &'a Masks,
    at: usize,
    /// Its place in its row.
    x: usize,
    /// Whether the row before has left its faces.
    is_served: bool,
    cursors: Cursors,
}

/// The arrays of an [`Update`], each from one cell on.
#[derive(Clone, Copy)]
struct Cursors {
    values: [Array; 3],
    velocity: [Array; 3],
    potentials: [Array; 2],
}

/// An `array` from the cell `at` on. The compiler cannot see through it, or it would keep a pointer on the stack for each neighbour
/// in each array, and loading those would take as long as the update.
#[inline(always)]
fn cursor(array: Array, at: usize) -> Array {
    Array(opaque(array.0.wrapping_add(at)))
}

impl Cursors {
    #[inline(always)]
    fn of(
        &Update {
            values: [last, now, next],
            velocity: [u, v, w],
            potentials: [present, other],
            ..
        }: &Update,
        at: usize,
    ) -> Self {
        let from = |array| cursor(array, at);
        Self {
            values: [from(last), from(now), from(next)],
            velocity: [from(u), from(v), from(w)],
            potentials: [from(present), from(other)],
        }
    }
}

impl<S: Simd> Vector<'_, S> {
    #[inline(always)]
    fn later(self, vectors: u32) -> Self {
        let cells = vectors as usize * WidePack::<S>::LEN;
        Self {
            at: self.at + cells,
            x: self.x + cells,
            cursors: Cursors::of(self.update, self.at + cells),
            ..self
        }
    }

    /// # Safety
    /// A whole vector is valid there.
    #[inline(always)]
    unsafe fn pack(self, at: *const f64) -> WidePack<S> {
        let mut pack = WidePack::splat(self.simd, 0.0);
        // SAFETY: the caller's promise.
        pack.0 = unsafe { f64::load(self.simd, at) };
        pack
    }

    /// An `array` at so many cells from here along an axis.
    #[inline(always)]
    fn load(self, array: Array, axis: usize, cells: isize) -> WidePack<S> {
        let stride = if axis == 0 { 1 } else { self.update.strides[axis] as isize };
        // SAFETY: the promise of `trusted`. The field has two layers of ghosts, and the lanes past a row's end lie in those or the next row.
        unsafe { self.pack(array.0.offset(cells * stride)) }
    }

    #[inline(always)]
    fn store<const IS_PLAIN: bool>(self, array: Array, values: WidePack<S>) {
        // SAFETY: the promise of `trusted`. Only the span's own lanes are written.
        unsafe {
            match IS_PLAIN {
                true => f64::store::<S>(values.0, array.0),
                false => f64::store_lanes(self.simd, values.0, self.masks.stored(), array.0),
            }
        }
    }

    /// `values` where one of the four faces along an axis is open, and `otherwise` elsewhere.
    #[inline(always)]
    fn if_open<const IS_PLAIN: bool>(
        self,
        [axis, face]: [usize; 2],
        values: WidePack<S>,
        otherwise: WidePack<S>,
    ) -> WidePack<S> {
        if IS_PLAIN {
            values
        } else {
            WideMask::from_bits(self.simd, self.masks.faces[axis][face].into())
                .choose(values, otherwise)
        }
    }

    /// The difference over one of the four faces along an axis, or 0 where that is closed.
    #[inline(always)]
    fn rise<const IS_PLAIN: bool>(self, axis: usize, face: usize) -> WidePack<S> {
        let (now, ahead) = (self.cursors.values[1], face as isize - 1);
        let rise = self.load(now, axis, ahead) - self.load(now, axis, ahead - 1);
        self.if_open::<IS_PLAIN>([axis, face], rise, rise.filled(0.0))
    }

    /// What crosses the low `face`, 1, or the high one, 2. It is undefined where that is closed.
    #[inline(always)]
    fn cross<const IS_PLAIN: bool>(self, axis: usize, face: usize) -> Crossed<S> {
        let (
            Cursors { values: [last, now, _], velocity, potentials: [potential, _] },
            Update { eddies, openness, dimensions, .. },
        ) = (self.cursors, self.update);
        let (low, high) = (face as isize - 2, face as isize - 1);
        // An update lasts two steps, so the sum of two velocities is the flow.
        let fluid = (self.load(velocity[axis], axis, low) + self.load(velocity[axis], axis, high))
            + (self.load(potential, axis, low) - self.load(potential, axis, high));
        let mut conductance = fluid.filled(self.medium.conductance);
        if let Some(eddies) = eddies.map(|own| cursor(own, self.at)) {
            let most = self.medium.conductance.max(MOST_EXCHANGED / (2 * dimensions) as f64);
            conductance = (self.load(eddies, axis, low) + self.load(eddies, axis, high))
                .scale_add(1.0 / TURBULENT_PRANDTL, conductance)
                .at_most(most);
        }
        if let Some(openness) = openness.map(|own| cursor(own, self.at)) {
            conductance =
                conductance * self.load(openness, axis, low).min(self.load(openness, axis, high));
        }
        let rise = self.rise::<true>(axis, face);
        let changes = (self.load(now, axis, low) - self.load(last, axis, low))
            + (self.load(now, axis, high) - self.load(last, axis, high));
        // From the cell ahead to the face, half an update later.
        let central = changes.scale_add(0.25, rise * -0.5);
        let (speed, diffused) = (fluid.abs(), conductance * rise);
        let is_fast = speed.exceeds(conductance * MOST_CENTRAL);
        if !is_fast.any() {
            return Crossed { fluid, scalar: fluid.mul_add(central, -diffused) };
        }
        let (behind, ahead, is_forwards) = (
            self.rise::<IS_PLAIN>(axis, face - 1),
            self.rise::<IS_PLAIN>(axis, face + 1),
            fluid.is_above(0.0),
        );
        // Beside a closed face, the rise is taken to go on.
        let guide = is_forwards.choose(
            self.if_open::<IS_PLAIN>([axis, face - 1], behind, rise),
            self.if_open::<IS_PLAIN>([axis, face + 1], ahead, rise),
        );
        // What the flow carries beyond the upwind value, in the direction of the rise.
        let wanted = changes
            .scale_add(0.25, guide.scale_add(1.0 / 6.0, rise * (1.0 / 3.0)).times_sign_of(fluid))
            * fluid;
        let most = speed
            .mul_add(
                is_forwards.choose(behind, ahead).times_sign_of(rise).at_least(0.0),
                diffused.abs(),
            )
            .min(speed * rise.abs());
        let carried = wanted.times_sign_of(rise).at_least(0.0).min(most).times_sign_of(rise);
        let upwind = fluid.at_least(0.0).mul_add(rise, diffused);
        Crossed {
            fluid,
            scalar: is_fast.choose(carried - upwind, fluid.mul_add(central, -diffused)),
        }
    }

    /// What enters a cell by its `low` face and its `high` one along an axis.
    #[inline(always)]
    fn net<const IS_PLAIN: bool>(
        self,
        axis: usize,
        low: Crossed<S>,
        high: Crossed<S>,
    ) -> Crossed<S> {
        let (zero, leaving) =
            (low.fluid.filled(0.0), high.fluid.mul_add(self.rise::<true>(axis, 2), high.scalar));
        Crossed {
            fluid: self.if_open::<IS_PLAIN>([axis, 1], low.fluid, zero)
                - self.if_open::<IS_PLAIN>([axis, 2], high.fluid, zero),
            scalar: self.if_open::<IS_PLAIN>([axis, 1], low.scalar, zero)
                - self.if_open::<IS_PLAIN>([axis, 2], leaving, zero),
        }
    }

    /// Stores the next values, given what is `entering`.
    #[inline(always)]
    fn finish<const IS_PLAIN: bool>(self, entering: WidePack<S>) {
        let (Medium { keep, momentum, .. }, [last, now, next]) = (self.medium, self.cursors.values);
        let value = self.load(now, 0, 0);
        let kept = (value - self.load(last, 0, 0)).scale_add(keep * momentum, value * keep);
        self.store::<IS_PLAIN>(next, entering.scale_add(self.medium.weight(), kept));
    }

    /// Updates so many `vectors` of fluid. The `chain` has the last faces along x, and the offset of the vector that they lie before.
    #[inline(always)]
    fn carry_all<const DIMENSIONS: usize, const IS_PLAIN: bool>(
        self,
        vectors: u32,
        chain: &mut (Crossed<S>, usize),
    ) {
        let mut before = if chain.1 == self.at { chain.0 } else { Crossed::none(self.simd) };
        if chain.1 != self.at && self.masks.faces[0][1] & 1 == 1 {
            // Only the first lane counts, and it must come last.
            let first = self.cross::<false>(0, 1);
            before = Crossed {
                fluid: first.fluid.filled(first.fluid.0[0]),
                scalar: first.scalar.filled(first.scalar.0[0]),
            };
        }
        for nth in 0..vectors {
            before = self.later(nth).carry::<DIMENSIONS, IS_PLAIN>(before);
        }
        *chain = (before, self.later(vectors).at);
    }

    /// Asks for the lines that this row is the first to read. The hardware loses track of so many streams.
    #[inline(always)]
    fn prefetch<const DIMENSIONS: usize>(self) {
        let Cursors { values: [last, now, next], velocity, potentials: [potential, earlier] } =
            self.cursors;
        let [_, row, layer] = self.update.strides.map(|stride| stride as isize);
        let ask = |array: Array, offset: isize| {
            prefetch(array.0.wrapping_offset(offset).wrapping_byte_add(PREFETCH_BYTES))
        };
        ask(now, 2 * row);
        [last, potential, velocity[1]].into_iter().for_each(|array| ask(array, row));
        [next, earlier, velocity[0]].into_iter().for_each(|array| ask(array, 0));
        if DIMENSIONS == 3 {
            for array in [now, last, potential, velocity[2]] {
                ask(array, layer);
                ask(array, -layer);
            }
            ask(velocity[2], 0);
        }
    }

    /// Takes the high faces along x of the vector `before`, and gives its own.
    #[inline(always)]
    fn carry<const DIMENSIONS: usize, const IS_PLAIN: bool>(
        self,
        before: Crossed<S>,
    ) -> Crossed<S> {
        let (Update { moves_potential, row_faces, .. }, potentials, lanes) =
            (self.update, self.cursors.potentials, WidePack::<S>::LEN);
        self.prefetch::<DIMENSIONS>();
        let (east, north) = (self.cross::<IS_PLAIN>(0, 2), self.cross::<IS_PLAIN>(1, 2));
        let west = Crossed {
            fluid: east.fluid.after(before.fluid),
            scalar: east.scalar.after(before.scalar),
        };
        // SAFETY: the promise of `trusted`.
        let south = unsafe {
            let kept = row_faces.0.add(2 * self.x);
            let south = if self.is_served {
                Crossed { fluid: self.pack(kept), scalar: self.pack(kept.add(lanes)) }
            } else {
                self.cross::<IS_PLAIN>(1, 1)
            };
            f64::store::<S>(north.fluid.0, kept);
            f64::store::<S>(north.scalar.0, kept.add(lanes));
            south
        };
        let (x, y) = (self.net::<IS_PLAIN>(0, west, east), self.net::<IS_PLAIN>(1, south, north));
        let (mut entering, mut surplus) = (x.scalar + y.scalar, x.fluid + y.fluid);
        if DIMENSIONS == 3 {
            let z =
                self.net::<IS_PLAIN>(2, self.cross::<IS_PLAIN>(2, 1), self.cross::<IS_PLAIN>(2, 2));
            (entering, surplus) = (entering + z.scalar, surplus + z.fluid);
        }
        self.finish::<IS_PLAIN>(entering);
        if *moves_potential {
            let potential = self.load(potentials[0], 0, 0);
            let coasted =
                (potential - self.load(potentials[1], 0, 0)).scale_add(MOMENTUM, potential);
            self.store::<IS_PLAIN>(
                potentials[1],
                surplus.scale_add(potential_gain(DIMENSIONS), coasted),
            );
        }
        east
    }

    #[inline(always)]
    fn conduct(self) {
        let mut rises = WidePack::splat(self.simd, 0.0);
        for axis in 0..self.update.dimensions {
            rises = rises + (self.rise::<false>(axis, 2) - self.rise::<false>(axis, 1));
        }
        self.finish::<false>(rises * self.medium.conductance);
    }
}

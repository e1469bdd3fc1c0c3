//! The hot loop: what crosses the open faces of vectors of cells.
//!
//! A face's flow is the mean of its cells' velocities, plus the difference of a potential. The potential moves against what the flows
//! leave unbalanced, so in a steady flow they balance in every cell, whatever the walls do. Until then a cell counts only the differences
//! from its own value, so it cannot overshoot.
//!
//! What a flow carries is of third order in space and second in time. It is limited as by Koren (1993), but only as far as diffusion
//! does not keep it free of wiggles.

use haloflux_core::simd::{Kernel, Real, Simd, WideMask, WidePack};

use super::arrays::Array;
use super::media::Medium;
use super::spans::{Masks, Span};
use crate::model::{MOST_EXCHANGED, TURBULENT_PRANDTL};

/// The share of its last change that the potential keeps. It then spreads as a damped wave, at under half the speed of sound.
const MOMENTUM: f64 = 0.95;

/// What the potential gains for a unit of fluid that a cell has too much.
pub(super) fn potential_gain(dimensions: usize) -> f64 {
    MOST_EXCHANGED * (1.0 + MOMENTUM) / (2 * dimensions) as f64
}

/// One scalar's update of some spans.
#[derive(Clone, Copy)]
pub(super) struct Update<'a> {
    pub spans: &'a [Span],
    /// The fluid, and the solids that conduct this scalar.
    pub media: &'a [Medium],
    pub strides: [usize; 3],
    pub dimensions: usize,
    /// The last values, the present ones and the next.
    pub values: [Array; 3],
    pub velocity: [Array; 3],
    pub eddies: Option<Array>,
    /// The present potential, and the last one, which becomes the next if it `moves_potential`.
    pub potentials: [Array; 2],
    pub moves_potential: bool,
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
        for span in update.spans {
            let Some(&medium) = update.media.get(usize::from(span.masks.medium)) else { continue };
            let first = Vector { simd, update, medium, masks: &span.masks, at: span.start };
            match (span.masks.medium, update.dimensions, span.is_plain) {
                (0, 3, true) => first.carry_all::<3, true>(span.vectors),
                (0, 3, false) => first.carry_all::<3, false>(span.vectors),
                (0, _, true) => first.carry_all::<2, true>(span.vectors),
                (0, _, false) => first.carry_all::<2, false>(span.vectors),
                _ => {
                    for nth in 0..span.vectors {
                        first.later(nth).conduct();
                    }
                }
            }
        }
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
}

/// What crosses a face along its axis, beyond the upwind value times the `flow`. `rises` are the differences over the face before, this one
/// and the next, and `guides` the first and the last of them where the faces are open. `changes` are the last ones of its two cells.
#[inline(always)]
fn correction<S: Simd>(
    [flow, conductance]: [WidePack<S>; 2],
    [behind, rise, ahead]: [WidePack<S>; 3],
    guides: Option<[WidePack<S>; 2]>,
    changes: [WidePack<S>; 2],
) -> WidePack<S> {
    let (is_forwards, speed, size) = (flow.is_above(0.0), flow.abs(), rise.abs());
    let upwind = is_forwards.choose(behind, ahead).times_sign_of(rise);
    let guide = guides
        .map_or(upwind, |[behind, ahead]| is_forwards.choose(behind, ahead).times_sign_of(rise));
    let in_time = (flow * is_forwards.choose(changes[0], changes[1])).times_sign_of(rise);
    let wanted = in_time.scale_add(0.5, guide.scale_add(0.5, size) * (speed * (1.0 / 3.0)));
    let diffused = conductance * size;
    let most = speed.mul_add(upwind.at_least(0.0), diffused).min(speed * size);
    (wanted.min(most).at_least(0.0) - diffused).times_sign_of(rise)
}

impl<S: Simd> Vector<'_, S> {
    #[inline(always)]
    fn later(self, vectors: u32) -> Self {
        Self { at: self.at + vectors as usize * WidePack::<S>::LEN, ..self }
    }

    #[inline(always)]
    fn carry_all<const DIMENSIONS: usize, const IS_PLAIN: bool>(self, vectors: u32) {
        for nth in 0..vectors {
            self.later(nth).carry::<DIMENSIONS, IS_PLAIN>();
        }
    }

    /// An `array` at so many cells from here along an axis.
    #[inline(always)]
    fn load(self, array: Array, axis: usize, cells: isize) -> WidePack<S> {
        let stride = if axis == 0 { 1 } else { self.update.strides[axis] as isize };
        let mut pack = WidePack::splat(self.simd, 0.0);
        // SAFETY: the promise of `trusted`. The field has two layers of ghosts, and the lanes past a row's end lie in those or the next row.
        pack.0 = unsafe { f64::load(self.simd, array.0.add(self.at).offset(cells * stride)) };
        pack
    }

    #[inline(always)]
    fn store<const IS_PLAIN: bool>(self, array: Array, values: WidePack<S>) {
        // SAFETY: the promise of `trusted`. Only the span's own lanes are written.
        unsafe {
            match IS_PLAIN {
                true => f64::store::<S>(values.0, array.0.add(self.at)),
                false => {
                    f64::store_lanes(self.simd, values.0, self.masks.stored(), array.0.add(self.at))
                }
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

    #[inline(always)]
    fn finish<const IS_PLAIN: bool>(self, [value, change, entering]: [WidePack<S>; 3]) {
        let Medium { keep, momentum, .. } = self.medium;
        let next = entering
            .scale_add(self.medium.weight(), change.scale_add(keep * momentum, value * keep));
        self.store::<IS_PLAIN>(self.update.values[2], next);
    }

    /// What enters a cell of the fluid along one axis: of the scalar, and of fluid.
    #[inline(always)]
    fn along<const IS_PLAIN: bool>(
        self,
        axis: usize,
        [value, change, potential]: [WidePack<S>; 3],
    ) -> [WidePack<S>; 2] {
        let (Update { values: [last, now, _], velocity, potentials, eddies, .. }, zero) =
            (*self.update, value.filled(0.0));
        let [behind, ahead] = [self.load(now, axis, -1), self.load(now, axis, 1)];
        let low = self.if_open::<IS_PLAIN>([axis, 1], value - behind, zero);
        let high = self.if_open::<IS_PLAIN>([axis, 2], ahead - value, zero);
        let before = self.if_open::<IS_PLAIN>([axis, 0], behind - self.load(now, axis, -2), zero);
        let beyond = self.if_open::<IS_PLAIN>([axis, 3], self.load(now, axis, 2) - ahead, zero);
        // An update lasts two steps, so the sum of two velocities is the flow. Both cells of a face add in the same order.
        let speed = self.load(velocity[axis], axis, 0);
        let inflow = (self.load(velocity[axis], axis, -1) + speed)
            + (self.load(potentials[0], axis, -1) - potential);
        let outflow = (speed + self.load(velocity[axis], axis, 1))
            + (potential - self.load(potentials[0], axis, 1));
        let [inflow, outflow] = [
            self.if_open::<IS_PLAIN>([axis, 1], inflow, zero),
            self.if_open::<IS_PLAIN>([axis, 2], outflow, zero),
        ];
        let molecular = value.filled(self.medium.conductance);
        let mut conductances = [molecular; 2];
        if let Some(eddies) = eddies {
            let (own, most) = (
                self.load(eddies, axis, 0),
                self.medium.conductance.max(MOST_EXCHANGED / (2 * self.update.dimensions) as f64),
            );
            conductances = [
                (own + self.load(eddies, axis, -1))
                    .scale_add(1.0 / TURBULENT_PRANDTL, molecular)
                    .at_most(most),
                (own + self.load(eddies, axis, 1))
                    .scale_add(1.0 / TURBULENT_PRANDTL, molecular)
                    .at_most(most),
            ];
        }
        let (mut low_guides, mut high_guides) = (None, None);
        if !IS_PLAIN {
            low_guides = Some([
                self.if_open::<false>([axis, 0], before, low),
                self.if_open::<false>([axis, 2], high, low),
            ]);
            high_guides = Some([
                self.if_open::<false>([axis, 1], low, high),
                self.if_open::<false>([axis, 3], beyond, high),
            ]);
        }
        let changes = [behind - self.load(last, axis, -1), ahead - self.load(last, axis, 1)];
        let entering = correction(
            [inflow, conductances[0]],
            [before, low, high],
            low_guides,
            [changes[0], change],
        );
        let leaving = correction(
            [outflow, conductances[1]],
            [low, high, beyond],
            high_guides,
            [change, changes[1]],
        );
        [
            (-inflow.at_least(0.0)).mul_add(low, entering)
                - outflow.at_most(0.0).mul_add(high, leaving),
            inflow - outflow,
        ]
    }

    #[inline(always)]
    fn carry<const DIMENSIONS: usize, const IS_PLAIN: bool>(self) {
        let Update { values: [last, now, _], potentials, moves_potential, .. } = *self.update;
        let (value, potential) = (self.load(now, 0, 0), self.load(potentials[0], 0, 0));
        let own = [value, value - self.load(last, 0, 0), potential];
        let ([x, of_x], [y, of_y]) =
            (self.along::<IS_PLAIN>(0, own), self.along::<IS_PLAIN>(1, own));
        let (mut entering, mut surplus) = (x + y, of_x + of_y);
        if DIMENSIONS == 3 {
            let [z, of_z] = self.along::<IS_PLAIN>(2, own);
            (entering, surplus) = (entering + z, surplus + of_z);
        }
        self.finish::<IS_PLAIN>([value, own[1], entering]);
        if moves_potential {
            let coasted =
                (potential - self.load(potentials[1], 0, 0)).scale_add(MOMENTUM, potential);
            self.store::<IS_PLAIN>(
                potentials[1],
                surplus.scale_add(potential_gain(DIMENSIONS), coasted),
            );
        }
    }

    #[inline(always)]
    fn conduct(self) {
        let [last, now, _] = self.update.values;
        let value = self.load(now, 0, 0);
        let (mut rises, zero) = (value.filled(0.0), value.filled(0.0));
        for axis in 0..self.update.dimensions {
            let behind = self.if_open::<false>([axis, 1], self.load(now, axis, -1) - value, zero);
            rises = rises
                + (behind
                    + self.if_open::<false>([axis, 2], self.load(now, axis, 1) - value, zero));
        }
        self.finish::<false>([
            value,
            value - self.load(last, 0, 0),
            rises * self.medium.conductance,
        ]);
    }
}

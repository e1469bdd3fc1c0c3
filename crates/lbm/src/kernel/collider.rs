//! Which collision a sweep makes.
//!
//! TRT at fixed rates is so cheap that the sweeps inline it. The others are compiled once and
//! called for each stretch, whatever the storage.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use haloflux_core::grid::Index;
use haloflux_core::simd::{Kernel, Real, Simd, SimdBase, SimdLevel, Vector, prefetch};

use super::collision::{Populations, Rates};
use super::cumulant::Cumulant;
use super::stress::{Constants, Stress};
use super::stretch::{BATCH, Stretch, slots_every};
use super::varying::VaryingTrt;
use super::{Pass, for_each_velocity};
use crate::Collision;
use crate::stencil::{MOST_VELOCITIES, Stencil, opposite, with_stencil};
use crate::storage::{GROUP, Site};

/// The instance of `$dispatch` for a site's stencil, for whether it is forced, and for whether
/// its collision is inlined.
macro_rules! with_route {
    ($site:expr, Self::$dispatch:ident) => {{
        use $crate::StencilKind as Kind;
        use $crate::stencil::{D2Q9, D3Q19, D3Q27};
        match ($site.problem.stencil, $site.problem.has_fixed_rates(), $site.fluid.is_forced()) {
            (Kind::D2Q9, true, true) => Self::$dispatch::<D2Q9, true, true>,
            (Kind::D2Q9, true, false) => Self::$dispatch::<D2Q9, false, true>,
            (Kind::D2Q9, false, _) => Self::$dispatch::<D2Q9, false, false>,
            (Kind::D3Q19, true, true) => Self::$dispatch::<D3Q19, true, true>,
            (Kind::D3Q19, true, false) => Self::$dispatch::<D3Q19, false, true>,
            (Kind::D3Q19, false, _) => Self::$dispatch::<D3Q19, false, false>,
            (Kind::D3Q27, ..) => Self::$dispatch::<D3Q27, false, false>,
        }
    }};
}
pub(super) use with_route;

/// A collision whose rates may differ from cell to cell.
pub(super) trait Relaxation {
    /// What it keeps of a vector of cells between reading and writing it.
    type Moments<S: Simd, T: Real>: Copy;

    /// `even` is the rate of shear.
    fn moments<S: Simd, T: Real, L: Stencil>(
        constants: &Constants<T>,
        stress: &Stress<S, T>,
        even: Vector<T, S>,
    ) -> Self::Moments<S, T>;

    /// Puts the outgoing population opposite to q into the slot for q.
    ///
    /// # Safety
    /// The slots of every lane are valid, and this thread's alone.
    unsafe fn relax<S: Simd, T: Real, L: Stencil>(
        simd: S,
        constants: &Constants<T>,
        moments: &Self::Moments<S, T>,
        cells: *mut T,
        slots: &[isize; MOST_VELOCITIES],
    );
}

pub(crate) struct Collider<T> {
    pub simd: SimdLevel,
    pub(super) rates: Rates<T>,
    constants: Constants<T>,
    /// What the sponge adds to tau, by a cell's place. Empty if there is none.
    sponge: Vec<T>,
    called: unsafe fn(&Self, &Stretch<T>, &Pass<T>),
}

impl<T: Real> Collider<T> {
    /// `places` gives the stored cells, each after what the kernel calls it, in rising order.
    pub fn new(
        Site { context, problem, fluid, .. }: Site,
        places: impl Iterator<Item = (usize, Index)>,
    ) -> Self {
        let mut sponge = Vec::new();
        if let Some(layer) = &problem.sponge {
            for (place, cell) in places {
                sponge.resize(place, T::default());
                sponge.push(T::from_f64(layer.added_tau(cell)));
            }
            // The last vector may reach past the last cell.
            sponge.resize(sponge.len() + GROUP, T::default());
            sponge.shrink_to_fit();
        }
        let called = with_stencil!(problem.stencil, L => match problem.collision {
            Collision::Cumulant => Self::dispatch::<L, Cumulant>,
            _ => Self::dispatch::<L, VaryingTrt>,
        });
        Self {
            simd: context.tuning.simd,
            rates: Rates::new(fluid),
            constants: Constants::new(problem, fluid),
            sponge,
            called,
        }
    }

    /// # Safety
    /// The slots of every lane are valid, and this thread's alone.
    #[inline(always)]
    pub(super) unsafe fn collide(&self, stretch: &Stretch<T>, pass: &Pass<T>) {
        // SAFETY: the caller's promise.
        unsafe { (self.called)(self, stretch, pass) }
    }

    /// Replaces the incoming populations of the vector at `place` by the outgoing ones.
    #[inline(always)]
    pub(super) fn collide_vector<S: Simd, L: Stencil>(
        &self,
        f: &mut Populations<T, S>,
        place: usize,
        pass: &Pass<T>,
    ) {
        let (mut buffer, slots) = (*f, const { &slots_every(Vector::<T, S>::LEN) });
        const { assert!(size_of::<Vector<T, S>>() == Vector::<T, S>::LEN * size_of::<T>()) };
        // SAFETY: the slots lie in the buffer, whose vectors are their lanes and nothing else.
        unsafe {
            self.collide(
                &Stretch { cells: buffer.as_mut_ptr().cast(), slots, vectors: 1, place },
                pass,
            )
        };
        for_each_velocity!(L, |q| {
            f[q] = buffer[opposite(q)];
        });
    }

    /// # Safety
    /// As for [`collide`](Self::collide).
    unsafe fn dispatch<L: Stencil, R: Relaxation>(&self, stretch: &Stretch<T>, pass: &Pass<T>) {
        self.simd.run(Batches::<T, L, R> { collider: self, stretch, pass, kinds: PhantomData });
    }
}

/// Made only by [`Collider::dispatch`], whose promises it relies on.
struct Batches<'a, T, L, R> {
    collider: &'a Collider<T>,
    stretch: &'a Stretch<'a, T>,
    pass: &'a Pass<'a, T>,
    kinds: PhantomData<(L, R)>,
}

impl<T: Real, L: Stencil, R: Relaxation> Kernel for Batches<'_, T, L, R> {
    type Output = ();

    /// In two passes over each batch, for the reason that [`Stretch::collide_in_batches`] gives.
    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Stretch { cells, slots, vectors, place } = *self.stretch;
        // A copy, which the compiler knows that no store changes.
        let (lanes, constants, sponge) =
            (Vector::<T, S>::LEN, &{ self.collider.constants }, &self.collider.sponge[..]);
        let mut batch = [const { MaybeUninit::<R::Moments<S, T>>::uninit() }; BATCH];
        for first in (0..vectors).step_by(BATCH) {
            let batch = &mut batch[..BATCH.min(vectors - first)];
            for (vector, moments) in (first..).zip(&mut *batch) {
                let mut f: Populations<T, S> =
                    [Vector::<T, S>::splat(simd, T::default()); MOST_VELOCITIES];
                for_each_velocity!(L, |q| {
                    // SAFETY: the promise of `dispatch`.
                    f[q] = unsafe { T::load(simd, cells.add(vector * lanes).offset(slots[q])) };
                });
                let (stress, place) = (Stress::of::<L>(simd, &f), place + vector * lanes);
                self.pass.watch::<S>(place, stress.excess);
                let added_tau = sponge.get(place..place + lanes);
                moments.write(R::moments::<S, T, L>(
                    constants,
                    &stress,
                    stress.shear_rate::<L>(simd, constants, added_tau),
                ));
            }
            for (vector, moments) in (first..).zip(&*batch) {
                let cells = cells.wrapping_add(vector * lanes);
                for_each_velocity!(L, |q| {
                    prefetch(cells.wrapping_offset(slots[q]).wrapping_add(BATCH * lanes));
                });
                // SAFETY: the promise of `dispatch`, and the loop above has written the moments.
                unsafe {
                    R::relax::<S, T, L>(simd, constants, moments.assume_init_ref(), cells, slots)
                };
            }
        }
    }
}

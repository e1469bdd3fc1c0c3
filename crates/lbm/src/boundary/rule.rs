//! A closed link whose next population is a weighted sum of those along its line in its own cell.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use haloflux_core::grid::{BoxSide, Index, Region};
use haloflux_core::simd::Real;

use crate::collision::StepPass;
use crate::flags::push;
use crate::model::stencil::opposite;
use crate::model::streaming::Parity;
use crate::model::{ByRow, FLUID};
use crate::storage::RankSetup;

/// Where the storage keeps a fluid cell's slot for a velocity.
pub(crate) type SlotFinder<'a> = &'a dyn Fn(Parity, usize, Index) -> usize;

/// Each owned fluid cell next to a side.
pub(super) fn cells_at<'a>(
    setup: RankSetup<'a>,
    face: BoxSide,
) -> impl Iterator<Item = Index> + 'a {
    let layer = face.layer(setup.problem.domain.region()).intersect(&setup.grid.chunk().cells);
    layer.indices().filter(move |&cell| setup.solid[cell] == FLUID)
}

/// A number that only the thread that has its row uses, through a shared reference.
#[derive(Debug, Default)]
#[repr(transparent)]
pub(crate) struct Note(AtomicU64);

impl Note {
    /// As plain numbers, while no thread shares them.
    pub fn values(notes: &mut [Self]) -> &mut [f64] {
        // SAFETY: both have the same size, a note is at least as aligned, and all bits are valid in both.
        unsafe { std::slice::from_raw_parts_mut(notes.as_mut_ptr().cast(), notes.len()) }
    }

    #[inline]
    pub fn get(&self) -> f64 {
        f64::from_bits(self.0.load(Ordering::Relaxed))
    }

    #[inline]
    pub fn set(&self, value: f64) {
        self.0.store(value.to_bits(), Ordering::Relaxed);
    }
}

/// The weights of the population that moves towards the boundary, and of the one that moves away.
#[derive(Clone, Copy, Debug)]
pub(super) struct Weights {
    pub incoming: [f64; 2],
    pub outgoing: [f64; 2],
}

#[derive(Debug)]
pub(super) struct Rule {
    /// The link's slot, which no parity changes, and that of the opposite link in each.
    pub own: usize,
    opposite: [usize; 2],
    weights: Weights,
    /// Takes out again what a sliding wall adds to the opposite slot.
    offset: f64,
    /// The sum so far.
    pub sum: Note,
}

impl Rule {
    /// The share of Ladd's term with which it keeps a uniform flow along a wall that moves with that.
    pub fn share_of_sliding(&self) -> f64 {
        let Weights { incoming, outgoing } = self.weights;
        0.5 * (1.0 + incoming[0] - incoming[1] + outgoing[0] - outgoing[1])
    }
}

pub(super) struct Rules(pub ByRow<Rule>);

impl Rules {
    pub fn new(cells: Region) -> Self {
        Self(ByRow::new(cells))
    }

    /// For the link along which `q` comes to `cell`.
    pub fn add(
        &mut self,
        setup: RankSetup,
        cell: Index,
        q: usize,
        weights: Weights,
        slots: SlotFinder,
    ) {
        let offset = push(setup.problem, setup.cells(), cell, opposite(q))
            .map_or(0.0, |push| -weights.outgoing[1] * push);
        let opposite =
            [Parity::Local, Parity::Streaming].map(|parity| slots(parity, opposite(q), cell));
        let own = slots(Parity::Local, q, cell);
        self.0.push(cell, Rule { own, opposite, weights, offset, sum: Note::default() });
    }

    /// Starts each sum with the incoming populations.
    ///
    /// # Safety
    /// The populations are those of the storage, and nothing else uses these cells' slots meanwhile.
    #[inline]
    pub unsafe fn before<T: Real>(&self, pass: StepPass<T>, rows: Range<usize>) {
        for Rule { own, opposite, weights, offset, sum } in self.0.of_rows(rows) {
            // SAFETY: the caller's promise.
            let [towards, away] =
                unsafe { [pass.get(opposite[pass.parity as usize]), pass.get(*own)] };
            sum.set(offset + weights.incoming[0] * towards + weights.incoming[1] * away);
        }
    }

    /// Adds the outgoing ones, which have changed places.
    ///
    /// # Safety
    /// As for [`before`](Self::before).
    #[inline]
    pub unsafe fn resolve<T: Real>(&self, pass: StepPass<T>, rows: Range<usize>) {
        for Rule { own, opposite, weights, sum, .. } in self.0.of_rows(rows) {
            // SAFETY: the caller's promise.
            let [towards, away] =
                unsafe { [pass.get(*own), pass.get(opposite[pass.parity as usize])] };
            sum.set(sum.get() + weights.outgoing[0] * towards + weights.outgoing[1] * away);
        }
    }

    /// # Safety
    /// As for [`before`](Self::before).
    #[inline]
    pub unsafe fn write<T: Real>(&self, pass: StepPass<T>, rows: Range<usize>) {
        // SAFETY: the caller's promise.
        self.0.of_rows(rows).iter().for_each(|rule| unsafe { pass.set(rule.own, rule.sum.get()) });
    }
}

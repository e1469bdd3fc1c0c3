//! Picks out the cells that limit the time step, or that have gone wrong, as a pass goes by.

use haloflux_core::grid::{Index, Region};
use haloflux_core::simd::{MOST_LANES, Simd, WidePack};

use crate::Control;
use crate::physics::stability::{LIMITS, LimitRates};

/// What a pass has seen. Of cells that tie, the first in global order counts.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Findings {
    /// The greatest 1/τ² of any limit τ on the next step. It is infinite where the gas is unsound.
    pub strictest: Option<(f64, Index, Control)>,
    /// A cell that the step turned inside out.
    pub inverted: Option<Index>,
}

fn order(&[x, y, z]: &Index) -> Index {
    [z, y, x]
}

impl Findings {
    #[inline]
    pub fn merge(&mut self, other: Self) {
        let is_stricter = |(rate, place, _): &(f64, Index, Control)| {
            self.strictest.is_none_or(|(most, first, _)| {
                *rate > most || *rate == most && order(place) < order(&first)
            })
        };
        self.strictest = other.strictest.filter(is_stricter).or(self.strictest);
        if other.inverted.is_some() {
            self.inverted = self.inverted.into_iter().chain(other.inverted).min_by_key(order);
        }
    }

    /// The greatest rate so far.
    pub(super) fn strictest_rate(&self) -> f64 {
        self.strictest.map_or(-1.0, |(rate, ..)| rate)
    }

    /// Takes the squared rates of so many `cells` along x, from the `first` on.
    pub(super) fn note_rates(
        &mut self,
        [x, y, z]: Index,
        cells: usize,
        rates: [[f64; MOST_LANES]; LIMITS.len()],
    ) {
        for lane in 0..cells {
            for (rates, control) in rates.iter().zip(LIMITS) {
                if rates[lane] >= self.strictest_rate() {
                    let strictest = Some((rates[lane], [x + lane as i64, y, z], control));
                    self.merge(Self { strictest, inverted: None });
                }
            }
        }
    }
}

/// The greatest rate in each lane of a slab's packs, and the first pack that has it.
pub(super) struct Peaks<S: Simd> {
    rates: WidePack<S>,
    packs: WidePack<S>,
    /// The number of the next pack.
    next: WidePack<S>,
    /// The least and the sum of the packs' [`soundness`](LimitRates::soundness).
    least: WidePack<S>,
    sum: WidePack<S>,
}

impl<S: Simd> Peaks<S> {
    /// Peaks that start at `rate`, and take the packs of a slab in turn from its first.
    #[inline(always)]
    pub fn above(rate: WidePack<S>) -> Self {
        let zero = rate.filled(0.0);
        Self {
            rates: rate,
            packs: rate.filled(-1.0),
            next: zero,
            least: rate.filled(1.0),
            sum: zero,
        }
    }

    #[inline(always)]
    pub fn include<const D: usize>(&mut self, pack: &LimitRates<S, D>) {
        let (rates, [least, sum]) = (pack.greatest_square_if_sound(), pack.soundness());
        self.packs = rates.exceeds(self.rates).choose(self.next, self.packs);
        (self.rates, self.next) = (rates.max(self.rates), self.next + 1.0);
        (self.least, self.sum) = (self.least.min(least), self.sum + sum);
    }

    /// The part of the region whose packs it has `seen` that needs a closer look. That is the first pack
    /// with the greatest rate, if that is above where it began, or all if the gas may be unsound anywhere.
    #[inline(always)]
    pub fn highest(&self, seen: Region) -> Region {
        let (lanes, is_sound) =
            (WidePack::<S>::LEN, self.least.is_at_least(0.0) & self.sum.is_below(f64::INFINITY));
        if is_sound.bits().count_ones() as usize != lanes {
            return seen;
        }
        let (mut most, mut first) = (0.0, -1.0);
        for (rate, pack) in self.rates.lanes().into_iter().zip(self.packs.lanes()).take(lanes) {
            if pack >= 0.0 && (first < 0.0 || rate > most || rate == most && pack < first) {
                (most, first) = (rate, pack);
            }
        }
        if first < 0.0 {
            return seen.with_range(0, 0..0);
        }
        let (cell, width) = (first as usize * lanes, seen.shape()[0]);
        let start = seen.lo[0] + (cell % width) as i64;
        seen.row(cell / width).with_range(0, start..start + lanes as i64)
    }
}

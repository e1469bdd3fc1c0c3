//! Picks out the cells that limit the time step, or that have gone wrong, as a pass goes by.

use std::ops::Range;

use haloflux_core::simd::{MOST_LANES, Simd, WidePack};

use crate::Control;
use crate::physics::stability::{LIMITS, LimitRates};

/// A cell's place in global order: its row, and then its column.
pub(crate) type CellOrder = [i64; 2];

/// What a pass has seen. Of cells that tie, the first in global order counts.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Findings {
    /// The greatest 1/τ² of any limit τ on the next step. It is infinite where the gas is unsound.
    pub strictest: Option<(f64, CellOrder, Control)>,
    /// A cell that the step turned inside out.
    pub inverted: Option<CellOrder>,
}

impl Findings {
    pub fn merge(&mut self, other: Self) {
        let is_stricter = |(rate, place, _): &(f64, CellOrder, Control)| {
            self.strictest
                .is_none_or(|(most, first, _)| *rate > most || *rate == most && *place < first)
        };
        self.strictest = other.strictest.filter(is_stricter).or(self.strictest);
        self.inverted = self.inverted.into_iter().chain(other.inverted).min();
    }
}

/// The greatest rate in each lane of a row's packs, and the first pack that has it.
pub(super) struct Peaks<S: Simd> {
    rates: WidePack<S>,
    columns: WidePack<S>,
    /// The column of the next pack.
    next: WidePack<S>,
    /// The least and the sum of the packs' [`soundness`](LimitRates::soundness).
    least: WidePack<S>,
    sum: WidePack<S>,
}

impl<S: Simd> Peaks<S> {
    /// For the packs of a row in turn, from its first.
    #[inline(always)]
    pub fn above(rate: WidePack<S>) -> Self {
        let zero = rate.filled(0.0);
        Self {
            rates: rate,
            columns: rate.filled(-1.0),
            next: zero,
            least: rate.filled(1.0),
            sum: zero,
        }
    }

    #[inline(always)]
    pub fn include(&mut self, pack: &LimitRates<S>) {
        let (rates, [least, sum]) = (pack.greatest_square_if_sound(), pack.soundness());
        self.columns = rates.exceeds(self.rates).choose(self.next, self.columns);
        (self.rates, self.next) = (rates.max(self.rates), self.next + WidePack::<S>::LEN as f64);
        (self.least, self.sum) = (self.least.min(least), self.sum + sum);
    }

    /// The first pack with the greatest rate of all, if that is above where it began. None if the
    /// gas may be unsound anywhere.
    #[inline(always)]
    pub fn highest(&self) -> Option<Range<i64>> {
        let is_sound = self.least.is_at_least(0.0) & self.sum.is_below(f64::INFINITY);
        if is_sound.bits().count_ones() as usize != WidePack::<S>::LEN {
            return None;
        }
        let (mut most, mut first) = (0.0, -1.0);
        let lanes = self.rates.lanes().into_iter().zip(self.columns.lanes());
        for (rate, column) in lanes.take(WidePack::<S>::LEN) {
            if column >= 0.0 && (first < 0.0 || rate > most || rate == most && column < first) {
                (most, first) = (rate, column);
            }
        }
        Some(if first < 0.0 {
            0..0
        } else {
            first as i64..first as i64 + WidePack::<S>::LEN as i64
        })
    }
}

/// Watches one tile. Cells are counted from its first.
#[derive(Clone, Copy)]
pub(super) struct TileWatch {
    origin: [i64; 2],
    cells: [i64; 2],
    pub findings: Findings,
}

impl TileWatch {
    pub fn over(origin: [i64; 2], cells: [i64; 2]) -> Self {
        Self { origin, cells, findings: Findings::default() }
    }

    /// The greatest rate so far.
    pub fn strictest(&self) -> f64 {
        self.findings.strictest.map_or(-1.0, |(rate, ..)| rate)
    }

    /// Takes the squared rates of a pack. Packs must come in global order. The zeros that pad them
    /// never count, because no rate is less.
    pub fn note_rates(&mut self, [x, y]: [i64; 2], rates: [[f64; MOST_LANES]; 4]) {
        for lane in 0..MOST_LANES.min((self.cells[0] - x) as usize) {
            for (rates, control) in rates.iter().zip(LIMITS) {
                if rates[lane] > self.strictest() {
                    let place = [self.origin[1] + y, self.origin[0] + x + lane as i64];
                    self.findings.strictest = Some((rates[lane], place, control));
                }
            }
        }
    }

    /// Takes the first column, not before the tile's, in which a row has no volume left.
    pub fn note_inverted(&mut self, [x, y]: [i64; 2]) {
        if x < self.cells[0] && (0..self.cells[1]).contains(&y) {
            let inverted = Some([self.origin[1] + y, self.origin[0] + x]);
            self.findings.merge(Findings { inverted, strictest: None });
        }
    }
}

//! Picks out the cells that limit the time step, or that have gone wrong, as a pass goes by.

use haloflux_core::simd::Simd;

use crate::Control;
use crate::physics::Pack;
use crate::physics::stability::LIMITS;

/// A cell's place in global order: its row, and then its column.
pub(crate) type Place = [i64; 2];

/// What a pass has seen. Of cells that tie, the first in global order counts.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Findings {
    /// The greatest 1/τ² of any limit τ on the next step. It is infinite where the gas is unsound.
    pub strictest: Option<(f64, Place, Control)>,
    /// A cell that the step turned inside out.
    pub inverted: Option<Place>,
}

impl Findings {
    pub fn merge(&mut self, other: Self) {
        let is_stricter = |(rate, place, _): &(f64, Place, Control)| {
            self.strictest
                .is_none_or(|(most, first, _)| *rate > most || *rate == most && *place < first)
        };
        self.strictest = other.strictest.filter(is_stricter).or(self.strictest);
        self.inverted = self.inverted.into_iter().chain(other.inverted).min();
    }
}

/// Watches one tile. Each method takes a vector whose first cell is counted from the tile's.
pub(super) struct Watch {
    origin: [i64; 2],
    cells: [i64; 2],
    pub findings: Findings,
}

impl Watch {
    pub fn over(origin: [i64; 2], cells: [i64; 2]) -> Self {
        Self { origin, cells, findings: Findings::default() }
    }

    /// The greatest rate so far.
    #[inline(always)]
    pub fn strictest(&self) -> f64 {
        self.findings.strictest.map_or(-1.0, |(rate, ..)| rate)
    }

    #[inline(always)]
    pub fn volumes<S: Simd>(&mut self, first: [i64; 2], volumes: Pack<S>) {
        let inverted = volumes.is_at_most(0.0);
        if inverted.any() {
            self.note_inverted(first, inverted.bits());
        }
    }

    /// Cells must come in global order. `strictest` is kept up to date, where a register can hold it.
    #[inline(always)]
    pub fn limits<S: Simd>(&mut self, first: [i64; 2], rates: [Pack<S>; 4], strictest: &mut f64) {
        let [sound, u, v, compression] = rates;
        // Of a NaN and a number, x86 gives the second: an infinite `sound` must come last.
        let stricter = u.max(v).max(compression).max(sound).is_above(*strictest);
        if stricter.any() {
            self.note_stricter(
                first,
                stricter.bits(),
                [&sound.lanes(), &u.lanes(), &v.lanes(), &compression.lanes()],
            );
            *strictest = self.strictest();
        }
    }

    #[cold]
    fn note_inverted(&mut self, first: [i64; 2], lanes: u64) {
        let inverted = self.own_cells(first, lanes).next().map(|(_, place)| place);
        self.findings.merge(Findings { inverted, strictest: None });
    }

    #[cold]
    fn note_stricter(&mut self, first: [i64; 2], lanes: u64, rates: [&[f64]; 4]) {
        for (lane, place) in self.own_cells(first, lanes) {
            for (rates, control) in rates.into_iter().zip(LIMITS) {
                if rates[lane] > self.strictest() {
                    self.findings.strictest = Some((rates[lane], place, control));
                }
            }
        }
    }

    /// Those of `lanes` that lie in the tile.
    fn own_cells(
        &self,
        [x, y]: [i64; 2],
        lanes: u64,
    ) -> impl Iterator<Item = (usize, Place)> + use<> {
        let (origin, [width, height]) = (self.origin, self.cells);
        let is_own = move |&lane: &i64| {
            lanes >> lane & 1 == 1 && (0..width).contains(&(x + lane)) && (0..height).contains(&y)
        };
        let count = i64::from(u64::BITS - lanes.leading_zeros());
        (0..count)
            .filter(is_own)
            .map(move |lane| (lane as usize, [origin[1] + y, origin[0] + x + lane]))
    }
}

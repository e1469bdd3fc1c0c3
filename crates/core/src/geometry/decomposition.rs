use std::array::from_fn;
use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use super::domain::{Axis, Domain, Staggering};
use super::region::{Index, Region};
use crate::comm::Rank;
use crate::error::{Error, Result};

/// The price of a cut across x, y and z, per cell of its area. A face across x uses one value of
/// each cache line that it touches, and the cut shortens every row.
const CUT_WEIGHTS: [u128; 3] = [4, 1, 1];

/// Ranks wanted along x, y and z. Zero leaves the number to be chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Split(pub [usize; 3]);

impl Split {
    /// Every axis is chosen.
    pub const AUTO: Self = Self([0; 3]);
}

/// Reads `AxBxC`. Axes that are left out get one rank.
impl FromStr for Split {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let counts: Result<Vec<usize>, _> =
            text.split(['x', 'X', '×', ',']).map(|count| count.trim().parse()).collect();
        match counts {
            Ok(counts) if counts.len() <= 3 => {
                Ok(Self(from_fn(|axis| counts.get(axis).copied().unwrap_or(1))))
            }
            _ => Err(Error::Input("expected ranks per axis, as in 1x2x4; 0 means choose".into())),
        }
    }
}

impl fmt::Display for Split {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}x{}x{}", self.0[0], self.0[1], self.0[2])
    }
}

/// One rank's part of a domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(alias = "subdomain", alias = "block")]
pub struct Chunk {
    /// Its owner.
    pub rank: Rank,
    /// Its place in the grid of ranks.
    pub place: [usize; 3],
    /// Its cells. Empty on some ranks when an axis has more ranks than cells.
    pub cells: Region,
}

/// A domain cut into a grid of chunks, one for each rank.
#[derive(Clone, Debug, PartialEq, Eq)]
#[doc(alias = "partition")]
pub struct Decomposition {
    domain: Domain,
    parts: [usize; 3],
    /// Along each axis, where each part starts, and then the end. A jagged split has such a list for each
    /// place along the slower axes.
    cuts: [Vec<i64>; 3],
}

impl Decomposition {
    /// Among the grids of `ranks` that fit `split`, takes one that keeps the most ranks busy, and
    /// of those the one with the least exchanged surface. Cuts across x count four times. The chunks'
    /// edges differ by at most one cell.
    pub fn new(domain: Domain, ranks: usize, split: Split) -> Result<Self> {
        let parts = Self::choices(&domain, ranks, split)?[0].0;
        let cuts = from_fn(|axis| {
            let (cells, parts) = (domain.shape()[axis] as u64, parts[axis] as u64);
            (0..=parts).map(|part| (part * cells / parts) as i64).collect()
        });
        Ok(Self { domain, parts, cuts })
    }

    /// As [`new`](Self::new), for only a `window` of the domain. Indices stay the domain's, and a periodic axis wraps round only if the window spans it.
    pub fn of_window(domain: Domain, window: Region, ranks: usize, split: Split) -> Result<Self> {
        if window.is_empty() || !domain.region().covers(&window) {
            return Err(Error::Misuse(format!("{window:?} is no window of a {domain} grid")));
        }
        let domain = domain.with_periods(|axis| window.shape()[axis] == domain.shape()[axis]);
        let mut split = Self::new(domain.resized(window.shape())?, ranks, split)?;
        for (cuts, lo) in split.cuts.iter_mut().zip(window.lo) {
            cuts.iter_mut().for_each(|cut| *cut += lo);
        }
        Ok(Self { domain, ..split })
    }

    /// The cells that its chunks cover: the whole domain, unless it is [of a window](Self::of_window).
    pub fn window(&self) -> Region {
        Region::from_ranges(from_fn(|axis| self.cuts[axis][0]..self.cuts[axis][self.parts()[axis]]))
    }

    /// This split, with so many more `layers` in the chunks at the sides of its window, as far as the domain has them.
    pub fn widened(&self, layers: i64) -> Self {
        self.with_window(self.window().grow([layers; 3]).intersect(&self.domain.region()))
    }

    fn with_window(&self, window: Region) -> Self {
        let mut split = self.clone();
        for (axis, parts) in self.parts.into_iter().enumerate() {
            for cuts in split.cuts[axis].chunks_mut(parts + 1) {
                (cuts[0], cuts[parts]) = (window.lo[axis], window.hi[axis]);
            }
        }
        split
    }

    /// The decomposition with these [`cuts`](Self::cuts) along x, y and z. They start at zero, never
    /// fall, and end at the number of cells. Any part but the last may be empty.
    pub fn from_cuts(domain: Domain, cuts: [Vec<i64>; 3]) -> Result<Self> {
        for ((axis, own), cells) in Axis::ALL.iter().zip(&cuts).zip(domain.region().hi) {
            let ends_well = matches!(own[..], [.., before, last] if before < last && last == cells);
            if !(ends_well && own[0] == 0 && own.is_sorted()) {
                return Err(Error::Misuse(format!(
                    "the cuts {own:?} along {axis} must rise from 0 to {cells}, and leave the last part a cell"
                )));
            }
        }
        Ok(Self { domain, parts: from_fn(|axis| cuts[axis].len() - 1), cuts })
    }

    /// Along the axis with this index, where each part starts, and then where the last ends.
    ///
    /// # Panics
    /// If it [is jagged](Self::is_jagged).
    pub fn cuts(&self, axis: usize) -> &[i64] {
        assert!(!self.is_jagged(), "a jagged decomposition has no cuts that all chunks share");
        &self.cuts[axis]
    }

    /// Whether its cuts along an axis differ with the place along the slower ones.
    pub fn is_jagged(&self) -> bool {
        (0..3).any(|axis| self.cuts[axis].len() > self.parts[axis] + 1)
    }

    /// The number of a `place` among those along the axes that are slower than `axis`.
    pub(crate) fn strip_of(&self, axis: usize, [_, y, z]: [usize; 3]) -> usize {
        [z * self.parts[1] + y, z, 0][axis]
    }

    /// The cuts along `axis`, at a `place` along the slower axes.
    fn cuts_at(&self, axis: usize, place: [usize; 3]) -> &[i64] {
        let (all, len) = (&self.cuts[axis], self.parts[axis] + 1);
        if all.len() == len { all } else { &all[self.strip_of(axis, place) * len..][..len] }
    }

    /// The place of the chunk that holds a cell of the window.
    pub(crate) fn place_of(&self, cell: Index) -> [usize; 3] {
        let mut place = [0; 3];
        for axis in [2, 1, 0] {
            place[axis] = self.cuts_at(axis, place).partition_point(|&cut| cut <= cell[axis]) - 1;
        }
        place
    }

    /// The rank that owns a cell, or its periodic image. `None` beyond a bounded side or the window.
    pub fn owner(&self, cell: Index) -> Option<Rank> {
        let cell = self.domain.wrap(cell).filter(|&cell| self.window().contains(cell))?;
        Some(self.rank_at(self.place_of(cell)))
    }

    /// The chunks that hold any of `region`, in rank order.
    pub fn chunks_in(&self, region: Region) -> impl Iterator<Item = Chunk> {
        let region = region.intersect(&self.window());
        let along = move |axis: usize, outer: [usize; 3]| {
            let part = |at: i64| self.cuts_at(axis, outer).partition_point(|&cut| cut <= at);
            let parts = if region.is_empty() {
                0..0
            } else {
                part(region.lo[axis]) - 1..part(region.hi[axis] - 1)
            };
            parts.map(move |part| from_fn(|own| if own == axis { part } else { outer[own] }))
        };
        let places = along(2, [0; 3])
            .flat_map(move |slab| along(1, slab))
            .flat_map(move |strip| along(0, strip));
        let chunks = places.map(|place| self.chunk(self.rank_at(place)));
        chunks.filter(|chunk| !chunk.cells.is_empty())
    }

    /// This split, of a domain that does not wrap round along the axes that are not cut.
    pub(crate) fn without_local_periods(self) -> Self {
        let domain = self.domain.with_periods(|axis| self.parts()[axis] > 1);
        Self { domain, ..self }
    }

    /// Every grid of `ranks` that fits `split` and keeps the most ranks busy. The first is that of
    /// [`new`](Self::new), and each has no less exchanged surface than the one before.
    pub fn choices(domain: &Domain, ranks: usize, split: Split) -> Result<Vec<Split>> {
        let fits = |parts: &[usize; 3]| {
            (0..3).all(|axis| {
                (axis < domain.dimensions() || parts[axis] == 1)
                    && (split.0[axis] == 0 || split.0[axis] == parts[axis])
            })
        };
        let busy_ranks = |parts| busy(domain, parts).iter().product::<usize>();
        let mut choices: Vec<_> = factorisations(ranks).filter(fits).collect();
        let most_busy = choices.iter().copied().map(busy_ranks).max();
        let most_busy = most_busy.ok_or_else(|| misfit(domain, ranks, split))?;
        choices.retain(|&parts| busy_ranks(parts) == most_busy);
        choices.sort_by_cached_key(|&parts| price(domain, parts));
        Ok(choices.into_iter().map(Split).collect())
    }

    /// This grid of ranks, with its cuts moved so that the parts along each axis weigh about the same.
    /// `weights` has that of every layer of its window across x, y and z. No part loses its last layer.
    pub fn balanced(&self, weights: [&[u64]; 3]) -> Self {
        let layers = self.window().shape();
        assert_eq!(weights.map(<[_]>::len), layers, "every layer has a weight");
        (0..3).fold(self.clone(), |split, axis| split.balanced_along(axis, weights[axis]))
    }

    /// `weights` has that of every layer across `axis`: in the whole window, or in one [strip](Self::strip_of) after another.
    pub(crate) fn balanced_along(mut self, axis: usize, weights: &[u64]) -> Self {
        let (parts, layers) = (self.parts[axis], self.window().shape()[axis]);
        let of_strip = |weights: &[u64]| {
            let (mut cuts, total) =
                (self.cuts[axis][..=parts].to_vec(), weights.iter().sum::<u64>());
            let (mut layer, mut below) = (0, 0);
            for part in (1..parts).filter(|_| parts < layers && total > 0) {
                let wanted = (u128::from(total) * part as u128 / parts as u128) as u64;
                let (first, last) = (layer + 1, layers - (parts - part));
                while layer < first || layer < last && below + weights[layer] / 2 < wanted {
                    (layer, below) = (layer + 1, below + weights[layer]);
                }
                cuts[part] = cuts[0] + layer as i64;
            }
            cuts
        };
        self.cuts[axis] = weights.chunks(layers).flat_map(of_strip).collect();
        self
    }

    /// The domain that is split.
    pub fn domain(&self) -> &Domain {
        &self.domain
    }

    /// Ranks along x, y and z.
    pub fn parts(&self) -> [usize; 3] {
        self.parts
    }

    /// The part that `rank` owns. Ranks count along x first.
    pub fn chunk(&self, rank: Rank) -> Chunk {
        let [px, py, _] = self.parts();
        let place = [rank % px, rank / px % py, rank / px / py];
        let end = |next: usize| from_fn(|axis| self.cuts_at(axis, place)[place[axis] + next]);
        Chunk { rank, place, cells: Region { lo: end(0), hi: end(1) } }
    }

    /// Every chunk, in rank order.
    pub fn chunks(&self) -> impl Iterator<Item = Chunk> {
        (0..self.parts().iter().product()).map(|rank| self.chunk(rank))
    }

    /// This split, of the points of a staggered field.
    pub fn staggered(&self, staggering: Staggering) -> Self {
        let domain = self.domain.staggered(staggering);
        let (Region { lo, hi }, [cells, points]) =
            (self.window(), [self.domain, domain].map(|own| own.region().hi));
        let window = Region { lo, hi: from_fn(|axis| hi[axis] + points[axis] - cells[axis]) };
        Self { domain, ..self.with_window(window) }
    }

    /// The rank with this place in the grid of ranks.
    pub fn rank_at(&self, [x, y, z]: [usize; 3]) -> Rank {
        let [px, py, _] = self.parts();
        (z * py + y) * px + x
    }

    /// The layers of a part along `axis`, unless it is jagged.
    pub(crate) fn range(&self, axis: usize, part: usize) -> Range<i64> {
        self.cuts[axis][part]..self.cuts[axis][part + 1]
    }

    /// The part along `axis` that owns `position`, which lies inside the domain, unless it is jagged.
    pub(crate) fn part_at(&self, axis: usize, position: i64) -> usize {
        self.cuts[axis].partition_point(|&cut| cut <= position) - 1
    }
}

fn factorisations(ranks: usize) -> impl Iterator<Item = [usize; 3]> {
    divisors(ranks).flat_map(move |x| divisors(ranks / x).map(move |y| [x, y, ranks / x / y]))
}

fn divisors(n: usize) -> impl Iterator<Item = usize> {
    let small = (1..=n.isqrt()).filter(move |&divisor| n.is_multiple_of(divisor));
    small.flat_map(move |low| [Some(low), Some(n / low).filter(|&high| high != low)]).flatten()
}

/// The parts along each axis that get any cells.
fn busy(domain: &Domain, parts: [usize; 3]) -> [usize; 3] {
    from_fn(|axis| parts[axis].min(domain.shape()[axis]))
}

/// Lower is better: surface, then the largest chunk, then cuts on faster axes.
fn price(domain: &Domain, parts: [usize; 3]) -> impl Ord + use<> {
    let (shape, busy) = (domain.shape(), busy(domain, parts));
    let surface = |axis: usize| {
        let cuts = busy[axis] - 1 + usize::from(domain.is_periodic(axis) && busy[axis] > 1);
        CUT_WEIGHTS[axis] * cuts as u128 * (domain.region().len() / shape[axis]) as u128
    };
    let largest: usize = (0..3).map(|axis| shape[axis].div_ceil(parts[axis])).product();
    ((0..3).map(surface).sum::<u128>(), largest, parts)
}

fn misfit(domain: &Domain, ranks: usize, split: Split) -> Error {
    let dimensions = domain.dimensions();
    Error::Input(if split.0[dimensions..].iter().any(|&parts| parts > 1) {
        format!("the decomposition {split} cuts an axis that a {dimensions}D grid does not have")
    } else {
        format!(
            "the decomposition {split} does not fit a rank count of {ranks} on a {dimensions}D \
             grid: its numbers must multiply to {ranks}, and 0 lets an axis be chosen"
        )
    })
}

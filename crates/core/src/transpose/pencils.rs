use std::array::from_fn;
use std::ops::Range;

use super::Frame;
use crate::Result;
use crate::comm::Rank;
use crate::geometry::{Axis, Decomposition, Domain, Region, Split};
use crate::sorting::sort_by;

/// A box of a grid for each rank, and the order of its values in memory: slabs if one axis is cut,
/// pencils if two are, and blocks if three are. Where ranks outnumber points, some boxes are empty.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pencils {
    shape: [usize; 3],
    /// Along each axis. Each cut divides the parts of the one before.
    cuts: [Vec<Cut>; 3],
    order: [usize; 3],
    /// The axis whose lines are wanted whole.
    lines: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Cut {
    parts: usize,
    /// From the rank of one part to that of the next.
    rank_stride: usize,
}

impl Cut {
    fn part(self, whole: &Range<i64>, nth: usize) -> Range<i64> {
        let start =
            |nth: usize| whole.start + nth as i64 * (whole.end - whole.start) / self.parts as i64;
        start(nth)..start(nth + 1)
    }
}

impl Pencils {
    /// The chunks of [`Decomposition::new`], with x fastest. `1x1x0` gives slabs, and `1x0x0` lines
    /// along x.
    pub fn new(domain: Domain, ranks: usize, split: Split) -> Result<Self> {
        let parts = Decomposition::choices(&domain, ranks, split)?[0].0;
        let cuts = from_fn(|axis| {
            let cut = Cut { parts: parts[axis], rank_stride: parts[..axis].iter().product() };
            Vec::from_iter((cut.parts > 1).then_some(cut))
        });
        Ok(Self { shape: domain.shape(), cuts, order: [0, 1, 2], lines: None })
    }

    /// Whole lines along `axis`. The ranks that shared a line now share its neighbours, so each
    /// talks only to those. The new cut is across the axis that shares the lines most evenly.
    pub fn along(&self, axis: Axis) -> Self {
        let moved_to = |other: usize| {
            let mut moved = Self { lines: Some(axis.index()), ..self.clone() };
            let cuts = std::mem::take(&mut moved.cuts[axis.index()]);
            moved.cuts[other].extend(cuts);
            moved
        };
        // A cut across the fastest axis shortens every run, so it has to be an eighth better.
        let price = |&other: &usize| {
            let weight = if other == self.order[0] { 9 } else { 8 };
            weight * moved_to(other).largest().iter().product::<usize>()
        };
        let others = self.order.into_iter().rev().filter(|&other| other != axis.index());
        moved_to(others.min_by_key(price).expect("there are two"))
    }

    /// These pencils with `axis` fastest in memory. The others follow in the order x, y, z.
    pub fn fastest(&self, axis: Axis) -> Self {
        let mut order = [0, 1, 2];
        order[..=axis.index()].rotate_right(1);
        Self { order, ..self.clone() }
    }

    /// The box of `rank`, and where its values lie in an array that holds nothing else.
    pub fn frame(&self, rank: Rank) -> Frame {
        let range = |axis: usize| {
            let narrow = |whole, cut: &Cut| cut.part(&whole, rank / cut.rank_stride % cut.parts);
            self.cuts[axis].iter().fold(0..self.shape[axis] as i64, narrow)
        };
        Frame::new(Region::from_ranges(from_fn(range)), self.order)
    }

    /// Whether every line along `axis` lies on one rank.
    pub fn is_whole(&self, axis: Axis) -> bool {
        self.cuts[axis.index()].is_empty()
    }

    pub(super) fn shape(&self) -> [usize; 3] {
        self.shape
    }

    pub(super) fn order(&self) -> [usize; 3] {
        self.order
    }

    pub(super) fn lines(&self) -> Option<usize> {
        self.lines
    }

    pub(super) fn parts(&self, axis: usize) -> usize {
        self.cuts[axis].iter().map(|cut| cut.parts).product()
    }

    pub(super) fn ranks(&self) -> usize {
        (0..3).map(|axis| self.parts(axis)).product()
    }

    /// No box is longer along any axis.
    pub(super) fn largest(&self) -> [usize; 3] {
        from_fn(|axis| self.shape[axis].div_ceil(self.parts(axis)))
    }

    /// The ranks that hold any of `region`, in rising order.
    pub(super) fn holders(&self, region: Region) -> Vec<Rank> {
        let [xs, ys, zs] = [0, 1, 2].map(|axis| {
            let meets =
                |own: &Range<i64>| own.start.max(region.lo[axis]) < own.end.min(region.hi[axis]);
            let mut found = Vec::from_iter(Some((0, 0..self.shape[axis] as i64)));
            for cut in &self.cuts[axis] {
                let parts = found.iter().flat_map(|(rank, whole)| {
                    (0..cut.parts)
                        .map(move |nth| (rank + nth * cut.rank_stride, cut.part(whole, nth)))
                });
                found = parts.filter(|part| meets(&part.1)).collect();
            }
            Vec::from_iter(found.into_iter().filter(|part| meets(&part.1)).map(|part| part.0))
        });
        let sums = |left: &[Rank], right: &[Rank]| {
            Vec::from_iter(left.iter().flat_map(|one| right.iter().map(move |other| one + other)))
        };
        let mut ranks = sums(&sums(&xs, &ys), &zs);
        sort_by(&mut ranks, Ord::cmp);
        ranks
    }
}

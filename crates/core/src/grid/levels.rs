//! Boxes of finer cells that nest in a domain, in the ratio of two.

use super::Grid;
use crate::comm::Rank;
use crate::geometry::{BoxSide, Decomposition, Domain, Region, Split};
use crate::sorting::sort_by_key;
use crate::{Error, Result};

/// The parent's cells between a patch and the parent's edge, a side that it does not reach, or another patch.
const MARGIN: i64 = 2;
/// Along x a patch starts and ends on a multiple of so many of its parent's cells, so that rows are whole vectors.
const ROW_GRAIN: i64 = 4;
/// Two boxes become one patch if that has at most this many times their cells.
const MOST_WASTE: f64 = 1.25;

/// A box of cells on one level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Patch {
    /// The block's level: the edges of its cells are those of level 0, halved so many times.
    pub level: usize,
    /// By the indices that they would have if their level filled the domain.
    pub cells: Region,
    /// The number of the patch that it lies in, one level down. The first is the whole domain, and has none.
    pub parent: Option<usize>,
}

/// A domain with nested patches. They depend on the problem alone, and every rank holds a block of each.
///
/// ```
/// # use haloflux_core as haloflux;
/// use haloflux::grid::{Domain, Levels, Region};
///
/// let wanted = Region::from_ranges([120..136, 120..136, 0..1]);
/// let levels = Levels::new(Domain::bounded(&[64, 64])?, &[(2, wanted)], &[])?;
/// assert_eq!(levels.patches().len(), 3);
/// assert!(levels.patches()[2].cells.covers(&wanted));
/// # Ok::<(), haloflux::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Levels {
    /// The domain of each level.
    domains: Vec<Domain>,
    patches: Vec<Patch>,
}

impl Levels {
    /// Patches that cover the `wanted` boxes, each of which is a level and cells of that level. `domain` is level 0.
    ///
    /// Boxes grow to nest, and those that nearly meet become one. A patch that comes near a side reaches it, and near a
    /// periodic one spans the axis. It stops a few coarse cells short of the sides that are `kept_coarse`.
    pub fn new(
        domain: Domain,
        wanted: &[(usize, Region)],
        kept_coarse: &[BoxSide],
    ) -> Result<Self> {
        let (top, two) = (wanted.iter().map(|own| own.0).max().unwrap_or(0), domain.ratios(2));
        let mut domains = vec![domain];
        for level in 0..top {
            let finer = domain.resized(domains[level].region().refined(two).shape());
            domains.push(
                finer.map_err(|cause| Error::Input(format!("on level {}, {cause}", level + 1)))?,
            );
        }
        // Each level's boxes, in its parent's cells.
        let mut boxes = vec![Vec::<Region>::new(); top + 2];
        for level in (1..=top).rev() {
            let parent = &domains[level - 1];
            let own = wanted.iter().filter(|own| own.0 == level).map(|own| own.1);
            let round_finer = boxes[level + 1].iter().map(|finer| finer.grow([MARGIN; 3]));
            let within =
                own.chain(round_finer).map(|cells| cells.intersect(&domains[level].region()));
            let gap = MARGIN * ((1 << level) - 1);
            let fitted = within
                .filter(|cells| !cells.is_empty())
                .map(|cells| fitted(cells.coarsened(two), parent, kept_coarse, gap));
            boxes[level] = merged(fitted.filter(|cells| !cells.is_empty()));
        }
        let mut patches = vec![Patch { level: 0, cells: domain.region(), parent: None }];
        for (level, cells) in (0..)
            .zip(boxes)
            .flat_map(|(level, own)| own.into_iter().map(move |cells| (level, cells)))
        {
            let parent = patches
                .iter()
                .position(|patch| patch.level + 1 == level && patch.cells.covers(&cells));
            patches.push(Patch { level, cells: cells.refined(two), parent });
        }
        domains.truncate(patches[patches.len() - 1].level + 1);
        Ok(Self { domains, patches })
    }

    /// The patches, level by level from the whole domain.
    pub fn patches(&self) -> &[Patch] {
        &self.patches
    }

    /// The number of levels.
    pub fn count(&self) -> usize {
        self.domains.len()
    }

    /// The domain in the cells of a level.
    pub fn domain(&self, level: usize) -> &Domain {
        &self.domains[level]
    }

    /// The numbers of the patches that lie directly in one.
    pub fn children(&self, patch: usize) -> impl Iterator<Item = usize> {
        (patch..self.patches.len()).filter(move |&other| self.patches[other].parent == Some(patch))
    }

    /// The cells of its parent that a patch covers.
    pub fn hole(&self, patch: usize) -> Region {
        self.patches[patch].cells.coarsened(self.domains[0].ratios(2))
    }

    /// The cells of a patch that no finer one covers.
    pub fn uncovered_cells(&self, patch: usize) -> usize {
        self.patches[patch].cells.len()
            - self.children(patch).map(|child| self.hole(child).len()).sum::<usize>()
    }

    /// Such cells of all patches.
    pub fn cells(&self) -> usize {
        (0..self.patches.len()).map(|patch| self.uncovered_cells(patch)).sum()
    }

    /// A patch, as one of so many `ranks` sees it. A cell of level 0 is 1 wide.
    pub fn grid(&self, patch: usize, (rank, ranks): (Rank, usize), split: Split) -> Result<Grid> {
        let (Patch { level, cells, .. }, coarsest) = (self.patches[patch], self.domains[0]);
        let size = coarsest.shape().map(|cells| cells as f64);
        Grid::of_rank(Decomposition::of_window(self.domains[level], cells, ranks, split)?, rank)
            .with_size(&size[..coarsest.dimensions()])
    }
}

/// A box of a `parent` level's cells, aligned, and taken to the sides that are near or a `gap` away from them.
fn fitted(cells: Region, parent: &Domain, kept_coarse: &[BoxSide], gap: i64) -> Region {
    let (grain, all) = ([ROW_GRAIN, 1, 1], parent.region());
    let mut cells = cells.coarsened(grain).refined(grain);
    for axis in 0..parent.dimensions() {
        let is_near = [cells.lo[axis] < MARGIN, cells.hi[axis] > all.hi[axis] - MARGIN];
        let reaches = |end: usize| is_near[end] || parent.is_periodic(axis) && is_near[1 - end];
        let room = [0, 1].map(|end| gap * i64::from(kept_coarse.contains(&BoxSide::at(axis, end))));
        cells.lo[axis] = if reaches(0) { 0 } else { cells.lo[axis] }.max(room[0]);
        cells.hi[axis] =
            if reaches(1) { i64::MAX } else { cells.hi[axis] }.min(all.hi[axis] - room[1]);
    }
    cells
}

/// Boxes that hold all of these and keep their margin, in the order of their rows.
fn merged(boxes: impl Iterator<Item = Region>) -> Vec<Region> {
    let joins = |one: &Region, other: &Region| {
        !one.grow([MARGIN; 3]).intersect(other).is_empty()
            || one.hull(other).len() as f64 <= MOST_WASTE * (one.len() + other.len()) as f64
    };
    let mut apart = Vec::<Region>::new();
    for mut cells in boxes {
        while let Some(nth) = apart.iter().position(|other| joins(&cells, other)) {
            cells = cells.hull(&apart.swap_remove(nth));
        }
        apart.push(cells);
    }
    sort_by_key(&mut apart, |cells| [cells.lo[2], cells.lo[1], cells.lo[0]]);
    apart
}

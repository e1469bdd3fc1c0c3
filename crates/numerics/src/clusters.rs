//! The connected clusters of a set of cells. Each rank joins its own runs of cells, and the ranks then
//! pass the least label of each cluster on until none changes.

use std::collections::BTreeSet;
use std::ops::Range;

use haloflux_core::comm::Comm;
use haloflux_core::grid::{BoxSide, FaceHalo, FieldShape, Grid, Index, Region};
use haloflux_core::{Result, bytemuck};

use crate::parts::DisjointSets;

/// Which cells belong to a set, and which of them are joined.
pub trait CellSet {
    /// The cells of an owned row, as rising runs along x within which all are joined.
    fn runs_in(&self, row: Region) -> Vec<Range<i64>>;

    /// Whether an owned cell and a `neighbour` across one of its faces both belong to it, and are joined. That may be a ghost.
    fn are_joined(&self, cell: Index, neighbour: Index) -> bool;
}

/// The clusters that a rank's cells lie in. A cluster's label is the least global id among its cells.
pub struct Clusters {
    owned: Region,
    /// The runs of all rows, and where those of each row start.
    runs: Vec<Range<i64>>,
    starts: Vec<usize>,
    labels: Vec<u64>,
    /// Each pair of clusters that meets at a periodic seam of this rank which was left open: the one at the high side, the one at the low side, and the axis.
    pub seams: Vec<[u64; 3]>,
}

impl Clusters {
    /// Collective. Nothing is joined across the periodic seams of the axes that are `unwrapped`.
    pub fn find(
        comm: &dyn Comm,
        grid: &Grid,
        set: &impl CellSet,
        unwrapped: [bool; 3],
    ) -> Result<Self> {
        let (owned, domain) = (grid.chunk().cells, grid.domain());
        let (runs, labels, seams) = Default::default();
        let mut all = Self { owned, runs, starts: vec![0], labels, seams };
        for row in owned.rows() {
            for run in set.runs_in(row) {
                all.labels.push(domain.id([run.start, row.lo[1], row.lo[2]]));
                all.runs.push(run);
            }
            all.starts.push(all.runs.len());
        }
        let roots = all.join_runs(set);
        // The links that leave the chunk, each as its cell, its ghost and its local cluster.
        let (mut crossings, mut at_seams) = (Vec::new(), Vec::new());
        for face in BoxSide::ALL[..2 * domain.dimensions()].iter().filter(|_| !owned.is_empty()) {
            let (axis, layer) = (face.axis().index(), face.layer(owned));
            let is_side = face.layer(domain.region()).covers(&layer);
            let list = if is_side && unwrapped[axis] { &mut at_seams } else { &mut crossings };
            for cell in layer.indices().filter(|_| !is_side || domain.is_periodic(axis)) {
                let ghost = Region::single(cell).shift(face.outwards()).lo;
                if set.are_joined(cell, ghost) {
                    list.push((cell, ghost, roots[all.run_of(cell)]));
                }
            }
        }
        let mut shared =
            grid.exposed_field::<u64>(comm, "labels", FieldShape::scalar().ghosts(1))?;
        let (mut exchange, mut changes) = (grid.exchange(comm, &FaceHalo(1), [&shared])?, 1);
        while changes > 0 {
            crossings
                .iter()
                .chain(&at_seams)
                .for_each(|&(cell, _, root)| shared[cell] = all.labels[root]);
            exchange.run([&mut shared])?;
            changes = 0;
            for &(_, ghost, root) in &crossings {
                changes += u64::from(shared[ghost] < all.labels[root]);
                all.labels[root] = all.labels[root].min(shared[ghost]);
            }
            changes = comm.total(changes)?;
        }
        let mut seams = BTreeSet::new();
        seams.extend(at_seams.iter().filter_map(|&(cell, ghost, root)| {
            let axis = (0..3).find(|&axis| ghost[axis] > cell[axis])?;
            Some([all.labels[root], shared[ghost], axis as u64])
        }));
        exchange.close()?;
        all.seams = seams.into_iter().collect();
        all.labels = roots.iter().map(|&root| all.labels[root]).collect();
        Ok(all)
    }

    fn places_in_row_of(&self, cell: Index) -> Range<usize> {
        let row = self.owned.row_number(cell);
        self.starts[row]..self.starts[row + 1]
    }

    /// For each run, the first of those that this rank's own links join it to.
    fn join_runs(&self, set: &impl CellSet) -> Vec<usize> {
        let mut sets = DisjointSets::new(self.runs.len());
        for (row, step) in self.owned.rows().flat_map(|row| [(row, [0, -1, 0]), (row, [0, 0, -1])])
        {
            let below = row.shift(step).lo;
            if !self.owned.contains(below) {
                continue;
            }
            let [mut own, mut others] = [row.lo, below].map(|at| self.places_in_row_of(at));
            while !own.is_empty() && !others.is_empty() {
                let (one, other) = (&self.runs[own.start], &self.runs[others.start]);
                let is_open =
                    |x| set.are_joined([x, row.lo[1], row.lo[2]], [x, below[1], below[2]]);
                if (one.start.max(other.start)..one.end.min(other.end)).any(is_open) {
                    sets.join(own.start as u32, others.start as u32);
                }
                *(if one.end <= other.end { &mut own.start } else { &mut others.start }) += 1;
            }
        }
        (0..self.runs.len()).map(|run| sets.find(run as u32) as usize).collect()
    }

    fn run_of(&self, cell: Index) -> usize {
        let places = self.places_in_row_of(cell);
        places.start + self.runs[places].partition_point(|run| run.end <= cell[0])
    }

    /// The label of an owned cell of the set.
    pub fn label_of(&self, cell: Index) -> u64 {
        self.labels[self.run_of(cell)]
    }

    /// The runs of the set in an owned `row`, each with its label.
    pub fn runs_in(&self, row: Region) -> impl Iterator<Item = (Region, u64)> {
        let places = self.places_in_row_of(row.lo);
        places
            .map(move |run| {
                (row.with_range(0, self.runs[run].clone()).intersect(&row), self.labels[run])
            })
            .filter(|own| !own.0.is_empty())
    }

    /// Collective. The labels, in order, of any rank's owned `cells` of the set.
    pub fn labels_of(
        &self,
        comm: &dyn Comm,
        cells: impl Iterator<Item = Index>,
    ) -> Result<Vec<u64>> {
        united(comm, &mut cells.map(|cell| self.label_of(cell)))
    }

    /// Collective. The labels, in order, of the clusters that have cells in a `region`.
    pub fn labels_in(&self, comm: &dyn Comm, region: Region) -> Result<Vec<u64>> {
        let runs = region.intersect(&self.owned).rows().flat_map(|row| self.runs_in(row));
        united(comm, &mut runs.map(|own| own.1))
    }

    /// Collective. The labels, in order, of the clusters that reach both ends of a `region` along an `axis`.
    pub fn spanning(&self, comm: &dyn Comm, region: Region, axis: usize) -> Result<Vec<u64>> {
        let mut low = self.labels_in(comm, BoxSide::at(axis, 0).layer(region))?;
        let high = self.labels_in(comm, BoxSide::at(axis, 1).layer(region))?;
        low.retain(|label| high.binary_search(label).is_ok());
        Ok(low)
    }
}

/// Collective. The `labels` of all ranks, in order.
fn united(comm: &dyn Comm, labels: &mut dyn Iterator<Item = u64>) -> Result<Vec<u64>> {
    let mut all = BTreeSet::new();
    all.extend(labels);
    let own = Vec::from_iter(all.iter().copied());
    comm.gather_in_turn(bytemuck::cast_slice(&own), &mut |_, bytes| {
        all.extend(bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes));
    })?;
    comm.broadcast(&Vec::from_iter(all))
}

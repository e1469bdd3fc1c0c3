//! A set of voxels.

use std::ops::Range;

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::grid::{BoxHalo, Field, FieldShape, Grid, Index, Region};
use haloflux_numerics::clusters::{CellSet, Clusters};

/// 1 for each voxel of the set, with a layer of ghosts. Those beyond a bounded side are 0.
pub(crate) struct Mask(Field<u8>);

impl Mask {
    /// Collective. `fill` sets the owned rows of a field of zeros.
    pub fn new(
        comm: &dyn Comm,
        grid: &Grid,
        fill: impl FnOnce(&mut Field<u8>) -> Result<()>,
    ) -> Result<Self> {
        let mut field = grid.exposed_field(comm, "mask", FieldShape::scalar().ghosts(1))?;
        comm.agree(fill(&mut field))?;
        let mut exchange = grid.exchange(comm, &BoxHalo(1), [&field])?;
        exchange.run([&mut field])?;
        exchange.close()?;
        Ok(Self(field.allow_stale_ghosts()))
    }

    /// Collective. `fill` sets each owned row that lies in a `window`.
    pub fn by_rows(
        comm: &dyn Comm,
        grid: &Grid,
        window: Region,
        mut fill: impl FnMut(Region, &mut [u8]),
    ) -> Result<Self> {
        Self::new(comm, grid, |field| {
            window
                .intersect(&grid.chunk().cells)
                .rows()
                .for_each(|row| fill(row, field.row_mut(0, row)));
            Ok(())
        })
    }

    /// Collective. The voxels of the clusters that have these sorted `labels`.
    pub fn of_clusters(
        comm: &dyn Comm,
        grid: &Grid,
        clusters: &Clusters,
        labels: &[u64],
    ) -> Result<Self> {
        Self::by_rows(comm, grid, grid.domain().region(), |row, marks| {
            for (run, _) in clusters.runs_in(row).filter(|own| labels.binary_search(&own.1).is_ok())
            {
                marks[(run.lo[0] - row.lo[0]) as usize..][..run.len()].fill(1);
            }
        })
    }

    pub fn grid(&self) -> &Grid {
        self.0.grid()
    }

    pub fn row(&self, row: Region) -> &[u8] {
        self.0.row(0, row)
    }

    /// Collective. Its voxels in a `window`.
    pub fn count(&self, comm: &dyn Comm, window: Region) -> Result<u64> {
        let rows = window.intersect(&self.grid().chunk().cells).rows();
        comm.total(
            rows.map(|row| self.row(row).iter().map(|&own| u64::from(own)).sum::<u64>()).sum(),
        )
    }

    /// Gives `around` the nine rows round an owned `row`, with y fastest, each one voxel longer at both ends.
    /// Along the `mirrored` axes, and the one that a 2D image lacks, the `window` is mirrored at its sides.
    pub fn rows_around(
        &self,
        row: Region,
        (window, mirrored): (Region, [bool; 3]),
        around: &mut [Vec<u8>; 9],
    ) {
        let dimensions = self.grid().domain().dimensions();
        for (nth, own) in around.iter_mut().enumerate() {
            let mut other = row.shift([0, nth as i64 % 3 - 1, nth as i64 / 3 - 1]);
            for axis in (1..3).filter(|&axis| mirrored[axis] || axis >= dimensions) {
                let at = other.lo[axis].clamp(window.lo[axis], window.hi[axis] - 1);
                other = other.with_range(axis, at..at + 1);
            }
            self.row(other.grow([1, 0, 0])).clone_into(own);
            if mirrored[0] && row.lo[0] == window.lo[0] {
                own[0] = own[1];
            }
            if mirrored[0] && row.hi[0] == window.hi[0] {
                own[row.len() + 1] = own[row.len()];
            }
        }
    }
}

impl CellSet for Mask {
    fn runs_in(&self, row: Region) -> Vec<Range<i64>> {
        let mut end = row.lo[0];
        let runs = self.row(row).chunk_by(|one, other| one == other).filter_map(|run| {
            end += run.len() as i64;
            (run[0] == 1).then(|| end - run.len() as i64..end)
        });
        runs.collect()
    }

    fn are_joined(&self, cell: Index, neighbour: Index) -> bool {
        self.0[cell] == 1 && self.0[neighbour] == 1
    }
}

//! The velocity's derivatives, for vorticity and the Q-criterion.

use haloflux_core::Result;
use haloflux_core::comm::{Comm, sparse_all_to_all};
use haloflux_core::grid::{BoxSide, Domain, Grid, Region};
use haloflux_core::space::{difference, scaled};

use super::moments::{FlowReader, RowFlow};
use crate::model::FLUID;
use crate::stepper::PopulationSet;

/// The derivatives of each component, along each axis first.
pub(crate) type VelocityGradient = [[f64; 3]; 3];

/// The velocities just outside each side of a chunk, at one step. Only they are exchanged, so no
/// rank needs memory for a whole field of velocities.
#[derive(Default)]
pub(crate) struct VelocityHalo([Vec<[f64; 3]>; 6]);

/// The ghosts beyond one side of some cells, and the cells of which those are images, if there are such.
fn rim(domain: &Domain, cells: Region, face: BoxSide) -> Option<[Region; 2]> {
    let ghosts = face.layer(cells).shift(face.outwards());
    let first = domain.wrap(ghosts.lo).filter(|_| !cells.is_empty())?;
    Some([ghosts, ghosts.shift([0, 1, 2].map(|axis| first[axis] - ghosts.lo[axis]))])
}

fn velocities(flow: &FlowReader, row: Region) -> impl Iterator<Item = [f64; 3]> + use<> {
    let mut read = RowFlow::default();
    flow.read_row(PopulationSet::Incoming, row, &mut read);
    (0..row.len()).map(move |x| read.velocity.each_ref().map(|along| along[x]))
}

impl VelocityHalo {
    /// Collective.
    pub fn fetch(comm: &dyn Comm, grid: &Grid, flow: FlowReader) -> Result<Self> {
        let (domain, own, mut halo) = (grid.domain(), grid.chunk().cells, Self::default());
        for face in BoxSide::ALL[..2 * domain.dimensions()].iter().copied() {
            let part = |cells| -> Vec<[f64; 3]> {
                let wanted = rim(domain, cells, face).map(|[_, sources]| sources.intersect(&own));
                wanted
                    .iter()
                    .flat_map(Region::rows)
                    .flat_map(|row| velocities(&flow, row))
                    .collect()
            };
            let parts = grid.decomposition().chunks().map(|chunk| (chunk.rank, part(chunk.cells)));
            let parts = sparse_all_to_all(comm, parts)?;
            let Some([_, sources]) = rim(domain, own, face) else { continue };
            let known = &mut halo.0[face.number()];
            known.resize(sources.len(), [f64::NAN; 3]);
            for (rank, part) in parts {
                for (cell, velocity) in
                    sources.intersect(&grid.decomposition().chunk(rank).cells).indices().zip(part)
                {
                    known[sources.row_number(cell) * sources.shape()[0]
                        + (cell[0] - sources.lo[0]) as usize] = velocity;
                }
            }
        }
        Ok(halo)
    }

    /// Along a row of owned cells, or of ghosts beyond one side. What is not known is NaN.
    fn velocities(&self, grid: &Grid, flow: &FlowReader, row: Region) -> Vec<[f64; 3]> {
        let own = grid.chunk().cells;
        if own.covers(&row) {
            return velocities(flow, row).collect();
        }
        let known = BoxSide::ALL.into_iter().find_map(|face| {
            let [ghosts, _] =
                rim(grid.domain(), own, face).filter(|[ghosts, _]| ghosts.covers(&row))?;
            let start =
                ghosts.row_number(row.lo) * ghosts.shape()[0] + (row.lo[0] - ghosts.lo[0]) as usize;
            self.0[face.number()].get(start..start + row.len())
        });
        known.map_or_else(|| vec![[f64::NAN; 3]; row.len()], <[_]>::to_vec)
    }

    /// Along an owned row: central differences, and one-sided ones next to a wall or a side.
    pub fn gradients(&self, grid: &Grid, flow: &FlowReader, row: Region) -> Vec<VelocityGradient> {
        let here = self.velocities(grid, flow, row);
        let mut gradients = vec![VelocityGradient::default(); row.len()];
        for axis in 0..grid.domain().dimensions() {
            let faces = [0, 1].map(|end| BoxSide::at(axis, end));
            let beside = faces.map(|face| {
                let beyond = self.velocities(grid, flow, face.layer(row).shift(face.outwards()));
                match (axis, face.end()) {
                    (0, 0) => [&beyond[..], &here[..row.len() - 1]].concat(),
                    (0, _) => [&here[1..], &beyond[..]].concat(),
                    _ => beyond,
                }
            });
            let solids = faces.map(|face| flow.solid.row(0, row.shift(face.outwards())));
            for (x, gradient) in gradients.iter_mut().enumerate() {
                // The velocities that come from the low and the high neighbour.
                let cut = flow.cuts.links_of([row.lo[0] + x as i64, row.lo[1], row.lo[2]])
                    >> (1 + 2 * axis);
                let is_fluid = [0, 1].map(|end| solids[end][x] == FLUID && cut >> end & 1 == 0);
                let [low, high] =
                    [0, 1].map(|end| if is_fluid[end] { beside[end][x] } else { here[x] });
                let per_span = if is_fluid == [true; 2] { 0.5 } else { 1.0 };
                gradient[axis] = scaled(difference(high, low), per_span);
            }
        }
        gradients
    }
}

pub(crate) fn vorticity([x, y, z]: &VelocityGradient) -> [f64; 3] {
    [y[2] - z[1], z[0] - x[2], x[1] - y[0]]
}

/// Half the squared rate of rotation less half that of strain. It is positive in a vortex.
pub(crate) fn q_criterion(gradient: &VelocityGradient) -> f64 {
    -0.5 * (0..9).map(|nth| gradient[nth / 3][nth % 3] * gradient[nth % 3][nth / 3]).sum::<f64>()
}

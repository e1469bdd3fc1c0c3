//! A generator's mesh, made and cut in chunks by the ranks. The chunks depend on the mesh alone.

use foldhash::HashMap;
use haloflux_core::comm::{Comm, ask};
use haloflux_core::space::distance;
use haloflux_core::team::Team;
use haloflux_core::{Error, Result};

use super::block::{MeshPlan, NodeIndex};
use super::chunk::{Chunk, IndexBox};
use crate::assembly::all_lengths;
use crate::components::separate_patches;
use crate::cut::{cut, part_count};
use crate::lookup::{Owners, parts_of};
use crate::metadata::{MeshMetadata, Patch, distinct};
use crate::pieces::{CellTag, FaceRecord, NO_SITE, NodeRecord, Pieces};
use crate::sharing::Scattered;
use crate::{Face, Size};

const CHUNK_NODES: usize = 1 << 17;
/// Cells are flat along an axis if their other edges are so many times as long.
const FLAT: f64 = 8.0;
/// A cut through flat cells alone would cost so many times as much as another.
const FLAT_COST: f64 = 50.0;
/// Along each axis, for the flatness of cells and for the shape of the boundary.
const SAMPLES: [usize; 2] = [8, 64];
/// Marks the id of a node whose ordinal is not known yet.
const UNKNOWN: u64 = 1 << 63;

impl MeshPlan {
    /// What is known without making it.
    pub fn metadata(&self) -> MeshMetadata {
        let size = self.size();
        let chunk_bytes =
            2.0 * size.cutting_bytes() as f64 * (CHUNK_NODES as f64 / size.nodes as f64).min(1.0);
        MeshMetadata {
            cutting_bytes: chunk_bytes as u64,
            ..MeshMetadata::new(size, self.patches())
        }
    }

    /// Collective.
    pub fn scattered(&self, comm: &dyn Comm, part_nodes: usize) -> Result<Scattered> {
        let (chunks, size, (patches, of_sides)) = (self.chunks(), self.size(), self.outline());
        let parts = part_count(size.nodes, part_nodes);
        let (mut pieces, mut lengths, mut rim) = (Pieces::default(), Vec::new(), Vec::new());
        comm.agree(chunks[parts_of(comm.rank(), comm.size(), chunks.len())].iter().try_for_each(
            |own| {
                let mut chunk = Chunk::new(self, own);
                chunk.mesh.boundary().1.map_or(Ok(()), |fault| Err(Error::Input(fault)))?;
                // Fours of parts may be merged.
                let count = if chunks.len() == 1 {
                    parts
                } else {
                    4 * (chunk.owned * parts + 2 * size.nodes).div_euclid(4 * size.nodes).max(1)
                };
                let (order, own) = cut(
                    (&chunk.mesh.points, &chunk.mesh.cells),
                    chunk.owned,
                    count,
                    &Team::current(),
                );
                lengths.extend(own);
                add(&mut pieces, &mut rim, (&chunk, &order), &chunk.faces(&|side| of_sides[side]));
                Ok(())
            },
        ))?;
        let first = Owners::new(comm, pieces.nodes.len())?.own.start;
        pieces.nodes.iter_mut().for_each(|node| node.ordinal += first);
        settle(comm, &mut pieces, rim, first)?;
        let size = Size { boundary_faces: comm.total(pieces.faces.len() as u64)? as usize, ..size };
        Ok(Scattered {
            metadata: MeshMetadata { size, patches, ..self.metadata() },
            lengths: all_lengths(comm, &lengths)?,
            pieces,
        })
    }

    /// Halves of halves, by the cuts that sever the fewest lines.
    fn chunks(&self) -> Vec<IndexBox> {
        let mut chunks = vec![self.block.nodes().map(|count| 0..count)];
        let is_large = |chunks: &[IndexBox]| {
            chunks
                .iter()
                .any(|own| own.iter().map(|range| range.len()).product::<usize>() > CHUNK_NODES)
        };
        let costs = if is_large(&chunks) {
            self.flat_shares().map(|share| 1.0 + FLAT_COST * share)
        } else {
            [1.0; 3]
        };
        while is_large(&chunks) {
            let halves = |own: &IndexBox| {
                let ease = |axis: usize| (own[axis].len() - 1) as f64 / costs[axis];
                let axis =
                    (0..3).max_by(|&one, &other| ease(one).total_cmp(&ease(other))).unwrap_or(0);
                let (mut low, mut high, middle) =
                    (own.clone(), own.clone(), own[axis].start.midpoint(own[axis].end));
                (low[axis].end, high[axis].start) = (middle, middle);
                [low, high]
            };
            chunks = chunks.iter().flat_map(halves).collect();
        }
        chunks
    }

    /// For each axis, the share of some cells that are flat along it.
    fn flat_shares(&self) -> [f64; 3] {
        let (block, count, mut shares) = (&self.block, SAMPLES[0], [0.0; 3]);
        for nth in 0..count.pow(3) {
            let first = [0, 1, 2]
                .map(|axis| nth / count.pow(axis as u32) % count * block.cells[axis] / count);
            if self.block_at(first).is_none() {
                continue;
            }
            let beside =
                |axis| block.wrapped([0, 1, 2].map(|own| first[own] + usize::from(own == axis)));
            let edges = Vec::from_iter(
                (0..block.dimensions())
                    .map(|axis| distance((block.point)(first), (block.point)(beside(axis)))),
            );
            for (share, own) in shares.iter_mut().zip(&edges) {
                *share += f64::from(edges.iter().filter(|&&edge| edge <= FLAT * own).count() == 1)
                    / count.pow(3) as f64;
            }
        }
        shares
    }

    /// The connected patches, as a coarse copy of the boundary shows them, and the patch of each side.
    fn outline(&self) -> (Vec<Patch>, Vec<u32>) {
        let block = &self.block;
        let stations = [0, 1, 2].map(|axis| {
            let ends = block.sides.iter().flat_map(|(_, ends)| ends.map(|end| end[axis]));
            distinct((0..=SAMPLES[1]).map(|nth| nth * block.cells[axis] / SAMPLES[1]).chain(ends))
        });
        let (mut points, mut places, mut faces, mut firsts) =
            (Vec::new(), HashMap::default(), Vec::new(), Vec::new());
        for (side, (_, [low, high])) in block.sides.iter().enumerate() {
            firsts.push(faces.len());
            // The faces' corners so far, drawn out along each axis of the side in turn.
            let mut all: Vec<Vec<NodeIndex>> = vec![vec![*low]];
            for axis in (0..3).filter(|&axis| low[axis] < high[axis]) {
                let steps = || {
                    stations[axis]
                        .windows(2)
                        .filter(|ends| low[axis] <= ends[0] && ends[1] <= high[axis])
                };
                let at = |index: &NodeIndex, station: usize| {
                    [0, 1, 2].map(|own| if own == axis { station } else { index[own] })
                };
                let drawn = |old: &[NodeIndex], ends: &[usize]| {
                    old.iter()
                        .map(|own| at(own, ends[0]))
                        .chain(old.iter().rev().map(|own| at(own, ends[1])))
                        .collect()
                };
                all =
                    all.iter().flat_map(|old| steps().map(move |ends| drawn(old, ends))).collect();
            }
            let mut place = |index: NodeIndex| {
                *places.entry(block.wrapped(index)).or_insert_with(|| {
                    points.push((block.point)(block.wrapped(index)));
                    points.len() as u32 - 1
                })
            };
            faces.extend(all.into_iter().map(|corners| {
                Face::new(corners.into_iter().map(&mut place), self.patch_of(side))
            }));
        }
        let patches =
            separate_patches((&points, block.dimensions()), &mut faces, &self.patches(), &|_| 0);
        (patches, firsts.into_iter().map(|first| faces[first].patch).collect())
    }
}

/// Adds a chunk whose nodes go in this `order`. Ordinals count from the rank's first. `rim` gets the id and the ordinal of each node that another chunk may need.
fn add(
    pieces: &mut Pieces,
    rim: &mut Vec<[u64; 2]>,
    (chunk, order): (&Chunk, &[u32]),
    faces: &[Face],
) {
    let mut sites = Vec::from_iter(chunk.ids.iter().map(|id| id | UNKNOWN));
    for node in order.iter().map(|&node| node as usize) {
        sites[node] = pieces.nodes.len() as u64;
        pieces.nodes.push(NodeRecord {
            ordinal: sites[node],
            id: chunk.ids[node],
            point: chunk.mesh.points[node],
            region: 0,
            is_on_axis: 0,
        });
    }
    let site = |node: &u32| sites[*node as usize];
    chunk.own_cells().for_each(|(shape, id, cell)| {
        pieces.push_cell(shape, CellTag { id, zone: 0 }, cell.iter().map(site))
    });
    pieces.faces.extend(
        faces.iter().map(|face| FaceRecord::new(face.corners().iter().map(site), face.patch)),
    );
    let mut is_on_rim = vec![false; chunk.ids.len()];
    for (_, cell) in chunk
        .mesh
        .cells
        .iter()
        .filter(|(_, cell)| cell.iter().any(|&node| node as usize >= chunk.owned))
    {
        cell.iter().for_each(|&node| is_on_rim[node as usize] = true);
    }
    rim.extend(
        (0..chunk.ids.len())
            .filter(|&node| is_on_rim[node])
            .map(|node| [chunk.ids[node], sites[node]]),
    );
}

/// Collective. Makes all sites global. Each id on a rim is told to one rank, and asked of it.
fn settle(comm: &dyn Comm, pieces: &mut Pieces, mut rim: Vec<[u64; 2]>, first: u64) -> Result<()> {
    rim.iter_mut().filter(|entry| entry[1] < UNKNOWN).for_each(|entry| entry[1] += first);
    let ordinals =
        ask(comm, &rim, &|entry| (entry[0] >> 12) as usize % comm.size(), &mut |entries| {
            let known = HashMap::from_iter(
                entries.iter().filter(|entry| entry[1] < UNKNOWN).map(|entry| (entry[0], entry[1])),
            );
            Ok(entries.iter().map(|entry| known[&entry[0]]).collect())
        })?;
    let found = HashMap::from_iter(rim.iter().map(|entry| entry[0] | UNKNOWN).zip(ordinals));
    pieces
        .sites_mut()
        .filter(|site| **site != NO_SITE)
        .for_each(|site| *site = if *site < UNKNOWN { first + *site } else { found[site] });
    Ok(())
}

//! One rank's parts of a mesh.

use std::ops::Range;

use haloflux_core::comm::{Comm, greatest_each};
use haloflux_core::grid::{Grid, Split};
use haloflux_core::reduce::{Peak, StateHash};
use haloflux_core::space::Bounds;
use haloflux_core::{Error, Result};
use haloflux_input::phrases::{self, in_bytes};
use haloflux_io::mesh::Share;

use crate::cells::{Cells, Face};
use crate::metadata::MeshMetadata;
use crate::motion::ImageCode;
use crate::room::{LEAST_ASKED, can_reserve};
use crate::{Image, Shape};

/// A rank's parts, every cell that touches them, and the ghosts that those cells need. It may be
/// empty. Owned nodes come first, part by part, then ghosts, and then images. No order in it depends on the number of ranks.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias = "partition")]
pub struct Subdomain {
    /// The whole mesh.
    pub metadata: MeshMetadata,
    /// The nodes of each part.
    pub parts: Vec<Range<usize>>,
    /// Where each node is.
    pub points: Vec<[f64; 3]>,
    /// The place of each node in the whole [`Mesh`](crate::Mesh).
    pub ids: Vec<u64>,
    /// The place of each node when the nodes of all ranks are listed part by part.
    pub ordinals: Vec<u64>,
    /// In a periodic mesh, the last nodes. Each has the id and the ordinal of its source.
    pub images: Vec<Image>,
    /// The owned nodes that a period turns on the spot, rising.
    pub on_axis: Vec<usize>,
    /// The cells, in order of their least ordinal. A cell belongs to the part of that node. Before them come the
    /// copies across periodic boundaries that close the owned nodes' rings of cells, which belong to no part.
    pub cells: Cells,
    /// The place of each of those among the whole mesh's cells of its shape. Those of copies follow the last.
    pub cell_ids: Vec<u64>,
    /// The boundary faces that touch an owned node, and after them such copies. A periodic boundary has none.
    pub faces: Vec<Face>,
    /// The zone of each cell. Empty if the mesh has only one.
    pub(crate) cell_zones: Vec<u32>,
    /// The counts of the copies of cells.
    pub(crate) image_cells: [usize; Shape::ALL.len()],
    /// For each copy of a face, what takes it back.
    pub(crate) face_codes: Vec<ImageCode>,
    /// The connected region of each node. Empty if the mesh has only one.
    pub(crate) regions: Vec<u32>,
}

impl Subdomain {
    /// What a node is an image of, if it is one.
    #[inline]
    pub fn image(&self, node: usize) -> Option<&Image> {
        Image::at(&self.images, self.points.len(), node)
    }

    /// The owned node or ghost whose values a node has.
    #[inline]
    pub fn source(&self, node: usize) -> usize {
        self.image(node).map_or(node, |image| image.source)
    }

    pub(crate) fn face_code(&self, nth: usize) -> ImageCode {
        self.face_codes
            .get((nth + self.face_codes.len()).wrapping_sub(self.faces.len()))
            .copied()
            .unwrap_or(0)
    }

    /// The [`ordinals`](Self::ordinals) of the ghosts.
    pub fn ghost_ordinals(&self) -> &[u64] {
        &self.ordinals[self.owned()..self.points.len() - self.images.len()]
    }

    /// The number of nodes that the rank owns.
    pub fn owned(&self) -> usize {
        self.parts.last().map_or(0, |part| part.end)
    }

    /// The connected region of the mesh that a node is in.
    #[inline]
    pub fn region(&self, node: usize) -> usize {
        self.regions.get(node).map_or(0, |&region| region as usize)
    }

    /// The [`ids`](Self::ids) of the nodes that the rank owns.
    pub fn owned_ids(&self) -> &[u64] {
        &self.ids[..self.owned()]
    }

    /// Collective. A hash of the `values` of every owned node, with its id.
    pub fn hash<const N: usize>(
        &self,
        comm: &dyn Comm,
        values: impl Fn(usize) -> [f64; N],
    ) -> Result<StateHash> {
        let mut hash = StateHash::default();
        for (node, &id) in self.owned_ids().iter().enumerate() {
            let positions = N as u64 * id..;
            positions.zip(values(node)).for_each(|(position, value)| hash.add(position, value));
        }
        hash.global(comm)
    }

    /// Collective. What `account` says of the node with the greatest `badness` on any rank, if any has one.
    pub fn worst_node(
        &self,
        comm: &dyn Comm,
        badness: impl Fn(usize) -> Option<f64>,
        account: impl FnOnce(usize) -> String,
    ) -> Result<Option<String>> {
        let mut worst = Peak::default();
        for (node, &id) in self.owned_ids().iter().enumerate() {
            badness(node).into_iter().for_each(|badness| worst.offer(badness, id));
        }
        let Some((_, worst)) = worst.global(comm)? else { return Ok(None) };
        let own = self.owned_ids().iter().position(|&id| id == worst);
        let place =
            |node: usize| phrases::point(&self.points[node][..self.metadata.size.dimensions]);
        comm.first_text(own.map(|node| format!("{} at {}", account(node), place(node))))
    }

    /// The corners of the cells of one shape that belong to a run of owned nodes, such as a part.
    pub fn cells_of(&self, shape: Shape, nodes: Range<usize>) -> &[u32] {
        let cells_before = |node: usize| {
            let limit = self.ordinals.first().map_or(0, |first| first + node as u64);
            let (mut low, mut high) =
                (self.image_cells[shape as usize], self.cells.of(shape).len());
            while low < high {
                let middle = low.midpoint(high);
                let cell = self.cells.get(shape, middle);
                match cell.iter().any(|&node| self.ordinals[node as usize] < limit) {
                    true => low = middle + 1,
                    false => high = middle,
                }
            }
            low * shape.corners()
        };
        &self.cells[shape][cells_before(nodes.start)..cells_before(nodes.end)]
    }

    /// Collective. The box round the `nodes` that all ranks name of their own subdomains.
    pub fn bounds(&self, comm: &dyn Comm, nodes: impl Iterator<Item = usize>) -> Result<Bounds> {
        bounds_of(comm, nodes.map(|node| self.points[node]))
    }

    /// Collective. The box round the whole mesh.
    pub fn domain(&self, comm: &dyn Comm) -> Result<Bounds> {
        let shapes = Shape::ALL.into_iter().filter(|_| !self.images.is_empty());
        let corners = shapes.flat_map(|shape| self.cells_of(shape, 0..self.owned()));
        self.bounds(comm, (0..self.owned()).chain(corners.map(|&node| node as usize)))
    }

    /// Collective. For each patch, the box round its faces in the whole mesh.
    pub fn bounds_by_patch(&self, comm: &dyn Comm) -> Result<Vec<Bounds>> {
        let mut boxes = vec![None::<Bounds>; self.metadata.patches.len()];
        for face in self.own_faces() {
            let own = &mut boxes[face.patch as usize];
            let corners = face.corners().iter().map(|&node| self.points[node as usize]);
            *own = Some(Bounds::of(corners.chain(own.iter().flat_map(|own| [own.min, own.max]))));
        }
        united(comm, &Vec::from_iter(boxes.into_iter().map(|own| own.unwrap_or(Bounds::of([])))))
    }

    /// The cells that belong to this rank, for writers.
    pub fn share(&self) -> Share<'_> {
        Share::new(self.metadata.size.dimensions, &self.points, |shape| {
            self.cells_of(shape, 0..self.owned())
        })
    }

    /// Collective. Fails unless every process may allocate what its ranks need to solve on this mesh.
    /// `bytes` gives one rank's need, from a grid of the mesh's nodes in one row.
    pub fn require_room(&self, comm: &dyn Comm, bytes: impl FnOnce(&Grid) -> u64) -> Result<()> {
        let size = self.metadata.size;
        let bytes = bytes(&Grid::new(comm, size.node_row()?, Split::AUTO)?);
        let (ranks, bytes) = (comm.ranks_in_process(), bytes * comm.ranks_in_process() as u64);
        let asks = bytes >= LEAST_ASKED && comm.rank().is_multiple_of(ranks);
        // A solver's arrays mostly have their final size from the start, so a quarter more is enough.
        comm.agree(match asks && !can_reserve([bytes, bytes / 4]) {
            false => Ok(()),
            true => Err(Error::Input(format!(
                "solving on a mesh of {size} needs about {} of memory in one process, which may not allocate so much\n\
                 remedy: use a coarser mesh or more MPI ranks, or raise a limit such as `ulimit -v`",
                in_bytes(bytes)
            ))),
        })
    }
}

/// Collective. The box round all ranks' `points`.
pub(crate) fn bounds_of(comm: &dyn Comm, points: impl Iterator<Item = [f64; 3]>) -> Result<Bounds> {
    Ok(united(comm, &[Bounds::of(points)])?[0])
}

/// Collective. Each of `boxes`, widened to hold its like on every rank.
fn united(comm: &dyn Comm, boxes: &[Bounds]) -> Result<Vec<Bounds>> {
    let mut reaches = Vec::from_iter(boxes.iter().map(|own| [own.min.map(|low| -low), own.max]));
    greatest_each(comm, reaches.as_flattened_mut().as_flattened_mut())?;
    // Both give a zero the same sign, whichever the ranks found first.
    let bounds = |[low, high]: [[f64; 3]; 2]| Bounds {
        min: low.map(|reach| 0.0 - reach),
        max: high.map(|reach| reach + 0.0),
    };
    Ok(reaches.into_iter().map(bounds).collect())
}

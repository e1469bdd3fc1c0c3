//! Solids: zones of a mesh that hold no fluid. Where they meet it, the mesh gets faces and patches.

use foldhash::HashMap;
use haloflux_core::comm::Comm;
use haloflux_core::space::Bounds;
use haloflux_core::{Error, Result};
use haloflux_numerics::parts::stretches;

use crate::cells::NONE;
use crate::components::spans_or_bounds;
use crate::lookup::Owners;
use crate::metadata::{MeshMetadata, Patch, PatchSide, distinct};
use crate::pieces::{FaceRecord, NO_SITE, NodeRecord, Pieces, site};
use crate::{Face, Subdomain};

/// The fluid of a mesh that has solids. Each rank owns the same nodes as in the whole mesh, less those within solids.
pub struct FluidPart {
    /// The fluid's cells. Its boundary includes the solids' surfaces, and its ids and sizes are those of the whole mesh.
    pub subdomain: Subdomain,
    /// The node of the whole mesh's subdomain that each of its own is.
    pub nodes: Vec<u32>,
    /// The place of each of the whole mesh's patches among its own, unless that bounds a solid.
    pub patches: Vec<Option<usize>>,
}

impl Subdomain {
    /// The zone of a cell, which is counted as in [`Cells::iter`](crate::Cells::iter).
    pub fn zone(&self, cell: usize) -> usize {
        self.cell_zones.get(cell).map_or(0, |&zone| zone as usize)
    }

    fn is_solid(&self, cell: usize) -> bool {
        self.metadata.zones.get(self.zone(cell)).is_some_and(|zone| zone.solid.is_some())
    }

    /// Each face that this rank answers for, with the solid's zone if it is on one. The faces between a solid and the fluid
    /// have no patch, and face out of the fluid.
    fn faces_with_solids(&self) -> Vec<(Face, Option<usize>)> {
        let cells = || self.cells.iter().enumerate();
        let mut is_exposed = vec![false; self.points.len()];
        let wet = cells().filter(|cell| !self.is_solid(cell.0)).flat_map(|cell| cell.1.1);
        let outer = self.faces.iter().flat_map(Face::corners);
        wet.chain(outer).for_each(|&node| is_exposed[node as usize] = true);
        let sides_of = |is_solid: bool| {
            cells().filter(move |cell| self.is_solid(cell.0) == is_solid).flat_map(
                |(nth, (shape, cell))| {
                    let face = |side: &&[usize]| Face::new(side.iter().map(|&n| cell[n]), NONE);
                    shape.faces().iter().map(face).map(move |face| (face, nth))
                },
            )
        };
        let is_bare = |face: &Face| face.corners().iter().all(|&node| is_exposed[node as usize]);
        let solid_sides = HashMap::from_iter(
            sides_of(true).filter(|side| is_bare(&side.0)).map(|(f, n)| (f.key(), self.zone(n))),
        );
        let with_solid = |face: Face| (face, solid_sides.get(&face.key()).copied());
        let is_own = |face: &Face| (face.corners()[0] as usize) < self.owned();
        let wetted = sides_of(false).map(|side| side.0).filter(is_own).map(with_solid);
        self.own_faces()
            .copied()
            .map(with_solid)
            .chain(wetted.filter(|own| own.1.is_some()))
            .collect()
    }

    /// Collective. Adds the solids' wetted faces, and finds the fluid's regions anew. The nodes within solids make a last one.
    pub(crate) fn with_solid_surfaces(self, comm: &dyn Comm) -> Result<Self> {
        let (regions, count) = self.components(comm, &|cell| !self.is_solid(cell))?;
        if count == 0 {
            let problem = "every cell is in a solid: leave one region as the fluid, which only conducts if nothing moves it";
            return Err(Error::setting("mesh", problem));
        }
        let faces = self.faces_with_solids();
        let region = |node: usize| regions[node].min(count as u32);
        // A key is the old patch, the region, and for a wetted face the solid's zone.
        let key = |(face, solid): &(Face, Option<usize>)| match (face.patch, solid) {
            (NONE, _) => [NONE, region(face.corners()[0] as usize), solid.unwrap_or(0) as u32],
            (patch, None) => [patch, region(face.corners()[0] as usize), 0],
            (patch, Some(_)) => [patch, count as u32, 0],
        };
        let keys =
            distinct(comm.all_gather(&distinct(faces.iter().map(key)))?.into_iter().flatten());
        let patch = |&[old, region, zone]: &[u32; 3]| {
            let region = region as usize;
            let mut patch = match self.metadata.patches.get(old as usize) {
                Some(old) if region == count => Patch { side: PatchSide::Solid, ..old.clone() },
                Some(old) => old.clone(),
                None => Patch::of_solid(self.metadata.zones[zone as usize].solid.clone()),
            };
            (patch.region, patch.neighbours) = (region, Default::default());
            patch
        };
        let mut metadata = MeshMetadata {
            patches: keys.iter().map(patch).collect(),
            regions: count + 1,
            ..self.metadata.clone()
        };
        metadata.size.boundary_faces = comm.total(faces.len() as u64)? as usize;

        let record = |node: usize| NodeRecord { region: region(node), ..self.record(node) };
        let mut pieces =
            Pieces { nodes: (0..self.owned()).map(record).collect(), ..Pieces::default() };
        let site = |node: &u32| self.site(*node);
        self.own_cells()
            .for_each(|(shape, tag, cell)| pieces.push_cell(shape, tag, cell.iter().map(site)));
        pieces.faces.extend(faces.iter().map(|own| {
            let place = keys.partition_point(|other| *other < key(own));
            FaceRecord::new(own.0.corners().iter().map(site), place as u32)
        }));
        let wet = (0..self.owned()).filter(|&node| regions[node] != NONE);
        let (fluid, lengths) = (self.bounds(comm, wet)?, self.part_lengths(comm)?);
        drop(self);
        let mut whole = Self::assemble(comm, metadata, &lengths, pieces)?;
        whole.relate_patches(comm, &fluid).map(|()| whole)
    }

    /// Collective. Finds which patches meet, and which solids' surfaces bound the box round the `fluid`.
    fn relate_patches(&mut self, comm: &dyn Comm, fluid: &Bounds) -> Result<()> {
        let corners =
            self.faces.iter().flat_map(|face| face.corners().iter().map(|&n| [n, face.patch]));
        let corners = distinct(corners.filter(|corner| (corner[0] as usize) < self.owned()));
        let pairs = corners.chunk_by(|one, other| one[0] == other[0]).flat_map(|met| {
            met.iter().flat_map(move |one| met.iter().map(move |other| [one[1], other[1]]))
        });
        let pairs = comm.all_gather(&distinct(pairs.filter(|pair| pair[0] != pair[1])))?;
        for [one, other] in pairs.into_iter().flatten() {
            self.metadata.patches[one as usize].neighbours.insert(other as usize);
        }
        let (boxes, dimensions) = (self.bounds_by_patch(comm)?, self.metadata.size.dimensions);
        for (patch, bounds) in self.metadata.patches.iter_mut().zip(boxes) {
            patch.is_outer |=
                patch.side == PatchSide::Between && spans_or_bounds(fluid, &bounds, dimensions);
        }
        Ok(())
    }

    /// Collective. Fails if a period has joined a solid to the fluid, where no face lies between them.
    pub(crate) fn require_solids_apart(&self, comm: &dyn Comm) -> Result<()> {
        let is_in_solid = |cell: &[u32]| {
            cell.iter().any(|&n| self.region(n as usize) + 1 == self.metadata.regions)
        };
        let is_mixed = self
            .cells
            .iter()
            .enumerate()
            .any(|(nth, cell)| !self.is_solid(nth) && is_in_solid(cell.1));
        let problem = "a solid ends at a periodic boundary, with fluid beyond it: let it cross that boundary, or end within the mesh";
        comm.agree(if is_mixed { Err(Error::setting("boundaries", problem)) } else { Ok(()) })
    }

    /// Collective. The mesh without its [solids](crate::MeshConfig::with_solids), if it has any.
    pub fn fluid_part(&self, comm: &dyn Comm) -> Result<Option<FluidPart>> {
        if !self.metadata.has_solids() {
            return Ok(None);
        }
        let is_wet = |node: &usize| self.region(*node) + 1 < self.metadata.regions;
        let (kept, mut sites) =
            (Vec::from_iter((0..self.owned()).filter(is_wet)), vec![NO_SITE; self.owned()]);
        kept.iter()
            .zip(Owners::new(comm, kept.len())?.own)
            .for_each(|(&node, new)| sites[node] = new);
        let owners = Owners::new(comm, self.owned())?;
        sites.extend(owners.fetch(comm, self.ghost_ordinals(), &|node| sites[node])?);
        sites.extend(Vec::from_iter(
            self.images.iter().map(|image| site(sites[image.source], image.code)),
        ));

        let mut metadata =
            MeshMetadata { regions: self.metadata.regions - 1, ..self.metadata.clone() };
        let is_dry =
            Vec::from_iter(metadata.patches.iter().map(|patch| patch.side == PatchSide::Solid));
        let patches = metadata.remove_patches(&is_dry);
        let record = |&node: &usize| NodeRecord { ordinal: sites[node], ..self.record(node) };
        let mut pieces = Pieces { nodes: kept.iter().map(record).collect(), ..Pieces::default() };
        let site = |node: &u32| sites[*node as usize];
        for (shape, tag, cell) in self.own_cells() {
            if metadata.zones[tag.zone as usize].solid.is_none() {
                pieces.push_cell(shape, tag, cell.iter().map(site));
            }
        }
        pieces.faces.extend(self.own_faces().filter_map(|face| {
            Some(FaceRecord::new(
                face.corners().iter().map(site),
                patches[face.patch as usize]? as u32,
            ))
        }));
        // Parts that are all solid keep their places, so that no node changes its rank.
        let lengths =
            Vec::from_iter(self.parts.iter().map(|part| part.clone().filter(is_wet).count()));
        let mut subdomain =
            Self::assemble(comm, metadata, &comm.all_gather(&lengths)?.concat(), pieces)?;
        subdomain.parts = stretches(lengths.into_iter().filter(|&length| length > 0));

        let others =
            HashMap::from_iter((self.owned()..sites.len()).map(|node| (sites[node], node)));
        let others =
            (kept.len()..subdomain.points.len()).map(|node| others[&subdomain.site(node as u32)]);
        let nodes = kept.iter().copied().chain(others).map(|node| node as u32).collect();
        Ok(Some(FluidPart { subdomain, nodes, patches }))
    }
}

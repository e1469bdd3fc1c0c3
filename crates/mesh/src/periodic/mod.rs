//! Periodic boundaries. Of the nodes that they join, one stays, and the others become its images.
//!
//! All happens once the mesh is shared out, so its parts do not depend on the case.

mod classes;
mod matching;
mod pairing;
mod request;

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_numerics::parts::DisjointSets;

use crate::assembly::all_lengths;
use crate::lookup::Owners;
use crate::metadata::{PeriodicSide, distinct};
use crate::pieces::{FaceRecord, NO_SITE, NodeRecord, Pieces, site};
use crate::subdomain::Subdomain;
use classes::Classes;
pub(crate) use request::PeriodicRequest;

impl Subdomain {
    /// Collective. Joins the boundaries that are periodic, if any are.
    pub(crate) fn joined(self, comm: &dyn Comm, request: &PeriodicRequest) -> Result<Self> {
        let is_joined = request.selection(&self.metadata)?;
        if !is_joined.contains(&true) {
            return Ok(self);
        }
        let pairs = pairing::pairs(comm, &self, request, &is_joined)?;
        let owners = Owners::new(comm, self.owned())?;
        let Classes { periods, masters, is_on_axis } =
            Classes::new(comm, (&self, &owners), &pairs)?;

        let mut metadata = self.metadata.clone();
        let mut regions = DisjointSets::new(metadata.regions);
        let joined = distinct(pairs.iter().flat_map(|pair| &pair.links).map(|link| link.regions));
        comm.all_gather(&joined)?
            .concat()
            .into_iter()
            .for_each(|[one, other]| regions.join(one, other));
        let (region_of, count) = regions.labels();
        metadata
            .patches
            .iter_mut()
            .for_each(|patch| patch.region = region_of[patch.region] as usize);
        let patch_of = metadata.remove_periodic(request, &is_joined);
        metadata.periodic.clear();
        for pair in &pairs {
            for (patches, motion) in pair.sides.iter().zip([pair.motion, pair.motion.inverse()]) {
                let names = distinct(
                    patches
                        .iter()
                        .flat_map(|&patch| request.names_of(&self.metadata.patches[patch])),
                );
                metadata.periodic.extend(
                    names
                        .into_iter()
                        .map(|name| PeriodicSide { name: name.clone(), motion: Some(motion) }),
                );
            }
        }
        (metadata.periods, metadata.regions) = (periods, count);
        metadata.has_axis = comm.total(is_on_axis.contains(&true).into())? > 0;

        let stays = |node: &usize| masters[*node].0 == self.ordinals[*node];
        let (kept, mut ordinals) =
            (Vec::from_iter((0..self.owned()).filter(stays)), vec![NO_SITE; self.owned()]);
        kept.iter()
            .zip(Owners::new(comm, kept.len())?.own)
            .for_each(|(&node, ordinal)| ordinals[node] = ordinal);
        let gone = Vec::from_iter((0..self.owned()).filter(|node| !stays(node)));
        let sources = owners.fetch(
            comm,
            &Vec::from_iter(gone.iter().map(|&node| masters[node].0)),
            &|node| ordinals[node],
        )?;
        let mut sites = ordinals;
        gone.into_iter()
            .zip(sources)
            .for_each(|(node, source)| sites[node] = site(source, masters[node].1));
        let of_ghosts = owners.fetch(comm, self.ghost_ordinals(), &|node| sites[node])?;
        sites.extend(of_ghosts);

        let record = |&node: &usize| NodeRecord {
            ordinal: sites[node],
            region: region_of[self.region(node)],
            is_on_axis: is_on_axis[node].into(),
            ..self.record(node)
        };
        let (mut pieces, site) = (
            Pieces { nodes: kept.iter().map(record).collect(), ..Pieces::default() },
            |node: &u32| sites[*node as usize],
        );
        self.own_cells()
            .for_each(|(shape, tag, cell)| pieces.push_cell(shape, tag, cell.iter().map(site)));
        pieces.faces.extend(self.own_faces().filter_map(|face| {
            Some(FaceRecord::new(
                face.corners().iter().map(site),
                patch_of[face.patch as usize]? as u32,
            ))
        }));
        let lengths = all_lengths(
            comm,
            &Vec::from_iter(self.parts.iter().map(|part| part.clone().filter(stays).count())),
        )?;
        drop(self);
        Self::assemble(comm, metadata, &lengths, pieces)
    }
}

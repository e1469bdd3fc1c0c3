//! From the pieces that the ranks hold to their subdomains, and back. The result does not depend on who held what.

use bytemuck::Pod;
use haloflux_core::comm::{ByRank, Comm, Rank, sparse_all_to_all};
use haloflux_core::reduce::StateHash;
use haloflux_core::{Error, Result};
use haloflux_numerics::parts::stretches;

use crate::lookup::{Owners, parts_of, places_of};
use crate::metadata::MeshMetadata;
use crate::motion::ImageCode;
use crate::pieces::{CellTag, FaceRecord, NodeRecord, Pieces, Site, code_of, ordinal_of, site};
use crate::subdomain::Subdomain;
use crate::{Cells, Face, Image, Motion, Shape, Size};

impl Subdomain {
    /// Collective. `lengths` has the nodes of every part of the mesh.
    pub(crate) fn assemble(
        comm: &dyn Comm,
        mut metadata: MeshMetadata,
        lengths: &[usize],
        mut pieces: Pieces,
    ) -> Result<Self> {
        let parts =
            stretches(lengths[parts_of(comm.rank(), comm.size(), lengths.len())].iter().copied());
        let owners = Owners::new(comm, parts.last().map_or(0, |last| last.end))?;
        if !metadata.periods.is_empty() {
            metadata.image_cells = pieces.add_images(comm, metadata.size)?;
        }
        pieces.deliver(comm, metadata.size, &owners)?;
        let cell_count: usize = Shape::ALL.map(|shape| pieces.cells_of(shape).len()).iter().sum();
        let refusal = || {
            Error::Input(format!(
                "a rank holds at most {} cells\nremedy: use more ranks",
                Size::MOST_CELLS
            ))
        };
        comm.agree(if cell_count > Size::MOST_CELLS { Err(refusal()) } else { Ok(()) })?;

        let (first, mut nodes) = (owners.own.start, std::mem::take(&mut pieces.nodes));
        for place in 0..nodes.len() {
            while nodes[place].ordinal != first + place as u64 {
                let home = (nodes[place].ordinal - first) as usize;
                nodes.swap(place, home);
            }
        }
        let (owned, others) = (nodes.len(), pieces.foreign_sites(&owners));
        let (ghosts, images) = others.split_at(others.partition_point(|&site| code_of(site) == 0));
        let fetched = owners.fetch(comm, ghosts, &|node| nodes[node])?;
        nodes.extend(fetched);
        let place = |site: Site| match owners.own.contains(&site) {
            true => (site - first) as u32,
            false => (owned + others.partition_point(|&other| other < site)) as u32,
        };
        let images = Vec::from_iter(images.iter().map(|&site| {
            let (source, code) = (place(ordinal_of(site)) as usize, code_of(site));
            Image { source, motion: Motion::of_code(&metadata.periods, code), code }
        }));
        nodes.extend(Vec::from_iter(images.iter().map(|image| NodeRecord {
            point: image.motion.moved(nodes[image.source].point),
            ..nodes[image.source]
        })));

        let (mut cells, mut cell_ids, mut image_cells) =
            (Cells::default(), Vec::with_capacity(cell_count), [0; Shape::ALL.len()]);
        let mut cell_zones = Vec::new();
        for shape in Shape::ALL {
            let (words, width) =
                (std::mem::take(&mut pieces.cells[shape as usize]), 1 + shape.corners());
            let id = |word: u64| CellTag::of_word(word).id;
            let is_image = |cell: &[u64]| id(cell[0]) >= metadata.size.cells[shape as usize] as u64;
            let key = |cell: &[u64]| {
                if is_image(cell) {
                    0
                } else {
                    1 + cell[1..].iter().fold(u64::MAX, |least, &site| least.min(ordinal_of(site)))
                }
            };
            let mut order = Vec::from_iter(
                words.chunks_exact(width).map(key).zip((0..words.len()).step_by(width)),
            );
            // This sort merges the runs that are in order already.
            order.sort_by(|one, other| {
                one.0.cmp(&other.0).then_with(|| id(words[one.1]).cmp(&id(words[other.1])))
            });
            image_cells[shape as usize] = order.partition_point(|cell| cell.0 == 0);
            cells[shape].reserve_exact(order.len() * shape.corners());
            for (_, start) in order {
                let tag = CellTag::of_word(words[start]);
                cell_ids.push(tag.id);
                cell_zones.extend((metadata.zones.len() > 1).then_some(tag.zone));
                cells[shape]
                    .extend(words[start + 1..start + width].iter().map(|&site| place(site)));
            }
        }
        pieces.faces.sort_unstable();
        Ok(Self {
            parts,
            points: nodes.iter().map(|node| node.point).collect(),
            ids: nodes.iter().map(|node| node.id).collect(),
            ordinals: nodes.iter().map(|node| node.ordinal).collect(),
            regions: nodes
                .iter()
                .filter(|_| metadata.regions > 1)
                .map(|node| node.region)
                .collect(),
            on_axis: (0..owned).filter(|&node| nodes[node].is_on_axis == 1).collect(),
            faces: pieces
                .faces
                .iter()
                .map(|face| Face::new(face.corners().iter().map(|&site| place(site)), face.patch))
                .collect(),
            face_codes: pieces
                .faces
                .iter()
                .filter(|face| face.code != 0)
                .map(|face| face.code as ImageCode)
                .collect(),
            cells,
            cell_ids,
            cell_zones,
            image_cells,
            images,
            metadata,
        })
    }

    /// Collective. The nodes of every part of the mesh.
    pub(crate) fn part_lengths(&self, comm: &dyn Comm) -> Result<Vec<usize>> {
        all_lengths(comm, &Vec::from_iter(self.parts.iter().map(|part| part.len())))
    }

    pub(crate) fn site(&self, node: u32) -> Site {
        site(self.ordinals[node as usize], self.image(node as usize).map_or(0, |image| image.code))
    }

    pub(crate) fn record(&self, node: usize) -> NodeRecord {
        let (region, is_on_axis) =
            (self.region(node) as u32, self.on_axis.binary_search(&node).is_ok().into());
        NodeRecord {
            ordinal: self.ordinals[node],
            id: self.ids[node],
            point: self.points[node],
            region,
            is_on_axis,
        }
    }

    /// The shape, the tag and the corners of each cell that belongs to this rank.
    pub(crate) fn own_cells(&self) -> impl Iterator<Item = (Shape, CellTag, &[u32])> {
        let ends = stretches(self.cells.counts());
        Shape::ALL.into_iter().zip(ends).flat_map(move |(shape, all)| {
            let own = self.cells_of(shape, 0..self.owned()).chunks_exact(shape.corners());
            (all.end - own.len()..).zip(own).map(move |(nth, cell)| {
                (shape, CellTag { id: self.cell_ids[nth], zone: self.zone(nth) as u32 }, cell)
            })
        })
    }

    /// Collective. A hash of all points, and then of all cells' corners, in the order of their ids.
    pub(crate) fn fingerprint(&self, comm: &dyn Comm) -> Result<u64> {
        let (size, mut hash) = (self.metadata.size, StateHash::default());
        for (&id, point) in self.owned_ids().iter().zip(&self.points) {
            (3 * id..)
                .zip(point)
                .for_each(|(place, coordinate)| hash.add_bits(place, coordinate.to_bits()));
        }
        let corners =
            stretches(Shape::ALL.map(|shape| shape.corners() * size.cells[shape as usize]));
        for (shape, CellTag { id, .. }, cell) in self.own_cells() {
            let first =
                (3 * size.nodes + corners[shape as usize].start) as u64 + id * cell.len() as u64;
            (first..)
                .zip(cell)
                .for_each(|(place, &node)| hash.add_bits(place, self.ids[node as usize]));
        }
        Ok(hash.global(comm)?.value())
    }

    /// Collective. Fails if a cell is flat or inside out, and blames what was `done` to the mesh.
    pub(crate) fn require_sound(&self, comm: &dyn Comm, done: &str) -> Result<()> {
        let is_unsound = |(shape, _, cell): &(Shape, CellTag, &[u32])| {
            shape.volume(|nth| self.points[cell[nth] as usize]) < f64::MIN_POSITIVE
        };
        let problem = self
            .own_cells()
            .find(is_unsound)
            .map(|(.., cell)| too_warped(self.points[cell[0] as usize], done));
        comm.first_text(problem)?.map_or(Ok(()), |problem| Err(Error::Input(problem)))
    }
}

pub(crate) fn too_warped(corner: [f64; 3], done: &str) -> String {
    let [x, y, z] = corner.map(|coordinate| coordinate as f32);
    format!("a cell at ({x}, {y}, {z}) is too warped to be {done}")
}

/// Collective. Every rank's `own` lengths of parts, without those that are empty.
pub(crate) fn all_lengths(comm: &dyn Comm, own: &[usize]) -> Result<Vec<usize>> {
    Ok(comm.all_gather(own)?.into_iter().flatten().filter(|&length| length > 0).collect())
}

impl Pieces {
    /// Collective. Each cell and face is copied into the period of each of its corners that is an image, where that corner is
    /// its own source. The copies' ids follow those of their shape, and their count comes back.
    fn add_images(&mut self, comm: &dyn Comm, size: Size) -> Result<usize> {
        let codes = |sites: &[Site]| {
            let mut codes =
                Vec::from_iter(sites.iter().map(|&site| code_of(site)).filter(|&code| code != 0));
            codes.sort_unstable();
            codes.dedup();
            codes
        };
        let shifted = |corner: &Site, code| site(ordinal_of(*corner), code_of(*corner) - code);
        let mut total = 0;
        for (shape, count) in Shape::ALL.into_iter().zip(size.cells).filter(|own| own.1 > 0) {
            let (mut keys, mut zones, mut corners) = (Vec::new(), Vec::new(), Vec::new());
            for cell in self.cells_of(shape) {
                for code in codes(&cell[1..]) {
                    let tag = CellTag::of_word(cell[0]);
                    keys.push(tag.id << u16::BITS | u64::from(code as u16));
                    zones.push(tag.zone);
                    corners.extend(cell[1..].iter().map(|corner| shifted(corner, code)));
                }
            }
            let (places, images) = places_of(comm, &keys, (count as u64) << u16::BITS)?;
            let tags = places
                .into_iter()
                .zip(zones)
                .map(|(place, zone)| CellTag { id: count as u64 + place, zone });
            for (tag, corners) in tags.zip(corners.chunks_exact(shape.corners())) {
                self.push_cell(shape, tag, corners.iter().copied());
            }
            total += images;
        }
        for face in self.faces.clone() {
            let image = |code| FaceRecord {
                code: (code as u16).into(),
                ..FaceRecord::new(
                    face.corners().iter().map(|corner| shifted(corner, code)),
                    face.patch,
                )
            };
            self.faces.extend(codes(face.corners()).into_iter().map(image));
        }
        Ok(total)
    }

    /// Collective. A node goes to its owner, and a cell or a face to the owners of all its corners.
    fn deliver(&mut self, comm: &dyn Comm, size: Size, owners: &Owners) -> Result<()> {
        let ranks_of = |sites: &[Site], ranks: &mut Vec<Rank>| {
            for ordinal in sites.iter().map(|&site| ordinal_of(site)) {
                let rank =
                    if owners.own.contains(&ordinal) { comm.rank() } else { owners.of(ordinal) };
                ranks.extend((!ranks.contains(&rank)).then_some(rank));
            }
        };
        route(comm, (&mut self.nodes, 1), &|node, ranks| ranks_of(&[node[0].ordinal], ranks))?;
        for shape in Shape::ALL.into_iter().filter(|&shape| size.cells[shape as usize] > 0) {
            route(comm, (&mut self.cells[shape as usize], 1 + shape.corners()), &|cell, ranks| {
                ranks_of(&cell[1..], ranks)
            })?;
        }
        route(comm, (&mut self.faces, 1), &|face, ranks| ranks_of(face[0].corners(), ranks))
    }

    /// The ghosts and then the images that its cells need, rising.
    fn foreign_sites(&self, owners: &Owners) -> Vec<Site> {
        let corners = Shape::ALL
            .into_iter()
            .flat_map(|shape| self.cells_of(shape))
            .flat_map(|cell| &cell[1..]);
        let foreign = corners
            .filter(|site| !owners.own.contains(site))
            .flat_map(|&site| [site, ordinal_of(site)]);
        let mut sites = Vec::from_iter(foreign.filter(|site| !owners.own.contains(site)));
        sites.sort_unstable();
        sites.dedup();
        sites
    }
}

/// Collective. Sends each record of so many `items` to the ranks that `ranks_of` lists. This rank's own are never copied.
fn route<T: Pod>(
    comm: &dyn Comm,
    (items, width): (&mut Vec<T>, usize),
    ranks_of: &dyn Fn(&[T], &mut Vec<Rank>),
) -> Result<()> {
    if comm.size() == 1 {
        return Ok(());
    }
    let (mut sent, mut ranks, mut kept) = (ByRank::<Vec<T>>::default(), Vec::new(), 0);
    for start in (0..items.len()).step_by(width) {
        ranks.clear();
        ranks_of(&items[start..start + width], &mut ranks);
        for &rank in ranks.iter().filter(|&&rank| rank != comm.rank()) {
            sent.entry(rank).extend_from_slice(&items[start..start + width]);
        }
        if ranks.contains(&comm.rank()) {
            items.copy_within(start..start + width, kept);
            kept += width;
        }
    }
    items.truncate(kept);
    items.shrink_to_fit();
    sparse_all_to_all::<T>(comm, sent)?.into_values().for_each(|list| items.extend(list));
    Ok(())
}

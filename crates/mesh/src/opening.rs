//! Cuts a mesh that is shared out open along its baffles, once it is refined.
//!
//! Until then a baffle is two boundary faces on the same nodes. The owner of a node has all cells round it, and makes its copies.

use foldhash::{HashMap, HashSet};
use haloflux_core::Result;
use haloflux_core::comm::{Comm, ask};
use haloflux_core::sorting::sort_by_key;
use haloflux_numerics::parts::{DisjointSets, stretches};

use crate::assembly::all_lengths;
use crate::baffles::Fans;
use crate::cells::NONE;
use crate::lookup::{Owners, places_of};
use crate::metadata::MeshMetadata;
use crate::pieces::{FaceRecord, NodeRecord, Pieces};
use crate::sharing::Scattered;
use crate::subdomain::Subdomain;
use crate::{Face, Shape, Size};

/// A further node in the place of an owned one.
struct Double {
    source: u32,
    /// Eight times the number of its first cell among all of the mesh, and its corner there. Ids rise with it.
    birth: u64,
}

/// The copies of a rank's nodes.
struct Doubles {
    all: Vec<Double>,
    /// The copy that stands for a node in the cell of this number, if any does.
    in_cell: HashMap<(u32, u64), usize>,
    /// The number of the cell of each of the rank's own faces.
    face_cells: Vec<u64>,
}

impl Doubles {
    fn new(mesh: &Subdomain) -> Self {
        let mut is_on_boundary = vec![false; mesh.points.len()];
        let corners = mesh.faces.iter().flat_map(Face::corners).map(|&node| node as usize);
        corners.for_each(|node| is_on_boundary[node] = node < mesh.owned());
        let firsts = stretches(mesh.metadata.size.cells);
        let numbered = mesh.cells.iter().zip(&mesh.cell_ids);
        let mut near = Vec::from_iter(
            numbered
                .map(|(cell, id)| (firsts[cell.0 as usize].start as u64 + id, cell))
                .filter(|(_, cell)| cell.1.iter().any(|&node| is_on_boundary[node as usize])),
        );
        sort_by_key(&mut near, |own| own.0);
        let (numbers, cells): (Vec<u64>, Vec<_>) = near.into_iter().unzip();
        let walls = HashSet::from_iter(mesh.faces.iter().map(Face::key));
        let mut fans = Fans::new(&cells, &|key| walls.contains(key));

        let (mut all, mut in_cell, mut of_fan) =
            (Vec::new(), HashMap::default(), HashMap::default());
        let mut is_taken = vec![false; mesh.owned()];
        for (nth, (_, cell)) in cells.iter().enumerate() {
            for (corner, &source) in cell.iter().enumerate() {
                if !is_on_boundary[source as usize] {
                    continue;
                }
                let double = *of_fan.entry(fans.of(nth, corner)).or_insert_with(|| {
                    std::mem::replace(&mut is_taken[source as usize], true).then(|| {
                        all.push(Double { source, birth: 8 * numbers[nth] + corner as u64 });
                        all.len() - 1
                    })
                });
                in_cell.extend(double.map(|double| ((source, numbers[nth]), double)));
            }
        }
        let cell_of = |face: &Face| {
            let sides = fans.sides(face);
            let is_behind = |&&(nth, side): &&(usize, &[usize])| {
                Face::new(side.iter().map(|&corner| cells[nth].1[corner]), 0).turns_upwards()
                    == face.turns_upwards()
            };
            numbers[sides.iter().find(is_behind).unwrap_or(&sides[0]).0]
        };
        Self { all, in_cell, face_cells: mesh.own_faces().map(cell_of).collect() }
    }
}

impl Subdomain {
    /// Collective. As [`Mesh::cut_open`](crate::Mesh::cut_open), with the same ids. A copy joins the part of its node.
    pub(crate) fn opened(self, comm: &dyn Comm) -> Result<Scattered> {
        let (doubles, size, owned) = (Doubles::new(&self), self.metadata.size, self.owned());
        let births = Vec::from_iter(doubles.all.iter().map(|double| double.birth));
        let (places, made) = places_of(comm, &births, 8 * size.cell_count() as u64)?;

        // The copies count on from the owned nodes, and each follows its source.
        let source = |node: usize| {
            node.checked_sub(owned).map_or(node, |nth| doubles.all[nth].source as usize)
        };
        let mut order = Vec::from_iter(0..owned + doubles.all.len());
        sort_by_key(&mut order, |&node| source(node));
        let (mut ordinals, mut pieces) = (vec![0; order.len()], Pieces::default());
        for (&node, ordinal) in order.iter().zip(Owners::new(comm, order.len())?.own) {
            let record = self.record(source(node));
            let id =
                node.checked_sub(owned).map_or(record.id, |nth| size.nodes as u64 + places[nth]);
            ordinals[node] = ordinal;
            pieces.nodes.push(NodeRecord { ordinal, id, ..record });
        }
        let before = |end: usize| order.partition_point(|&node| source(node) < end);
        let lengths =
            Vec::from_iter(self.parts.iter().map(|part| before(part.end) - before(part.start)));

        let firsts = stretches(size.cells);
        let number = |shape: Shape, id: u64| firsts[shape as usize].start as u64 + id;
        let faces = || self.own_faces().zip(&doubles.face_cells);
        let own_site = |node: u32, cell: u64| {
            ordinals[doubles.in_cell.get(&(node, cell)).map_or(node as usize, |nth| owned + nth)]
        };
        let cells = self.own_cells().map(|(shape, tag, cell)| (cell, number(shape, tag.id)));
        let questions = Vec::from_iter(
            cells.chain(faces().map(|(face, &cell)| (face.corners(), cell))).flat_map(
                |(nodes, cell)| {
                    let ghosts = nodes.iter().filter(|&&node| node as usize >= owned);
                    ghosts
                        .map(|&node| self.ordinals[node as usize])
                        .map(move |ordinal| [ordinal, cell])
                },
            ),
        );
        let owners = Owners::new(comm, owned)?;
        let answer =
            |&[ordinal, cell]: &[u64; 2]| own_site((ordinal - owners.own.start) as u32, cell);
        let mut answers = ask(comm, &questions, &|own| owners.of(own[0]), &mut |all| {
            Ok(all.iter().map(answer).collect())
        })?
        .into_iter();
        let mut site = |node: u32, cell: u64| match (node as usize) < owned {
            true => own_site(node, cell),
            false => answers.next().expect("each ghost was asked for, in this order"),
        };
        for (shape, tag, cell) in self.own_cells() {
            pieces.push_cell(
                shape,
                tag,
                cell.iter().map(|&node| site(node, number(shape, tag.id))),
            );
        }
        for (face, &cell) in faces() {
            let corners = face.corners().iter().map(|&node| site(node, cell));
            pieces.faces.push(FaceRecord::new(corners, face.patch));
        }
        Ok(Scattered {
            lengths: all_lengths(comm, &lengths)?,
            metadata: MeshMetadata {
                size: Size { nodes: size.nodes + made, ..size },
                ..self.metadata
            },
            pieces,
        })
    }

    /// Collective. Spreads the region of each patch through the cells, since a closed wall's nodes were in several.
    pub(crate) fn find_regions(&mut self, comm: &dyn Comm) -> Result<()> {
        let mut sets = DisjointSets::new(self.points.len());
        for (_, cell) in self.cells.iter() {
            cell[1..].iter().for_each(|&node| sets.join(cell[0], node));
        }
        let ((set_of, count), owners) = (sets.labels(), Owners::new(comm, self.owned())?);
        let mut regions = vec![NONE; count];
        for face in &self.faces {
            regions[set_of[face.corners()[0] as usize] as usize] =
                self.metadata.patches[face.patch as usize].region as u32;
        }
        while comm.total(regions.contains(&NONE).into())? > 0 {
            let known = owners
                .fetch(comm, self.ghost_ordinals(), &|node| regions[set_of[node] as usize])?;
            for (&set, region) in set_of[self.owned()..].iter().zip(known) {
                regions[set as usize] = regions[set as usize].min(region);
            }
        }
        self.regions = set_of.into_iter().map(|set| regions[set as usize]).collect();
        Ok(())
    }
}

//! The refinement of a mesh that is shared out. Each part is refined and cut again by its rank.
//!
//! A new node belongs to the first part among the nodes between which it lies, whose rank has all cells round it.

use foldhash::HashMap;
use haloflux_core::Result;
use haloflux_core::comm::{Comm, ask};
use haloflux_core::team::Team;
use haloflux_numerics::parts::stretches;

use crate::assembly::all_lengths;
use crate::cells::NONE;
use crate::cut::cut;
use crate::lookup::{Owners, places_of};
use crate::metadata::MeshMetadata;
use crate::pieces::{CellTag, FaceRecord, NO_SITE, NodeRecord, Pieces};
use crate::refine::{Refiner, key_of};
use crate::sharing::Scattered;
use crate::subdomain::Subdomain;
use crate::{Buckets, Cells, Face, Shape, Size};

/// A cell's children have fewer corners than this.
const TURNS: u64 = 128;

/// A subdomain's cells, refined. The old nodes keep their places.
struct Children {
    refiner: Refiner,
    /// For each node, the old one with whose part it goes, and the key of those between which it lies.
    parents: Vec<(u32, [u32; 4])>,
    /// For each new node, a number that rises in the order in which a whole mesh would make them.
    births: Vec<u64>,
    /// For each shape, the tag of each cell whose parent is this rank's.
    tags: [Vec<Option<CellTag>>; Shape::ALL.len()],
}

impl Children {
    fn new(coarse: &Subdomain) -> Self {
        let parents =
            (0..coarse.points.len() as u32).map(|node| (node, [node, NONE, NONE, NONE])).collect();
        let mut fine = Self {
            refiner: Refiner::new(coarse.points.clone()),
            parents,
            births: Vec::new(),
            tags: Default::default(),
        };
        let (size, held) = (coarse.metadata.size, stretches(coarse.cells.counts()));
        for (shape, numbers) in Shape::ALL.into_iter().zip(stretches(size.cells)) {
            let ids = &coarse.cell_ids[held[shape as usize].clone()];
            let first_own =
                ids.len() - coarse.cells_of(shape, 0..coarse.owned()).len() / shape.corners();
            let mut order = Vec::from_iter(ids.iter().zip(0u64..).map(|(id, nth)| id << 29 | nth));
            order.sort_unstable();
            for nth in order.into_iter().map(|key| key as usize % Size::MOST_CELLS) {
                let cell = coarse.cells.get(shape, nth);
                fine.refiner.add_children(shape, cell);
                for &(turn, corners) in &fine.refiner.births {
                    let first = corners
                        .iter()
                        .map(|corner| cell[corner])
                        .min_by_key(|&node| coarse.ordinals[node as usize]);
                    fine.parents.push((first.unwrap_or(NONE), key_of(cell, corners)));
                    fine.births.push((numbers.start as u64 + ids[nth]) * TURNS + turn);
                }
                for child in [shape, Shape::Tet] {
                    let known = &mut fine.tags[child as usize];
                    let count = (fine.refiner.cells.of(child).len() - known.len()) as u64;
                    // The tets within pyramids follow those within tets.
                    let first = ids[nth] * count
                        + if child == shape {
                            0
                        } else {
                            8 * size.cells[Shape::Tet as usize] as u64
                        };
                    let zone = coarse.zone(held[shape as usize].start + nth) as u32;
                    known.extend(
                        (first..first + count)
                            .map(|id| (nth >= first_own).then_some(CellTag { id, zone })),
                    );
                }
            }
        }
        fine
    }

    /// Cuts each of so many old parts into `each`, and gives the owned nodes part by part, with the count in each.
    fn parts(
        &self,
        (part_of, count): (&[usize], usize),
        ids: &[u64],
        each: usize,
    ) -> (Vec<u32>, Vec<usize>) {
        let members = Buckets::new(count + 1, |offer| {
            part_of.iter().zip(0u32..).for_each(|(&part, node)| offer(part, node))
        });
        // Each is a cell's place among those of its shape, and three bits for the shape.
        let touching = Buckets::new(count + 1, |offer| {
            for shape in Shape::ALL {
                for (cell, nth) in self.refiner.cells.of(shape).zip(0u32..) {
                    let parts =
                        |corners: usize| cell[..corners].iter().map(|&node| part_of[node as usize]);
                    let firsts = parts(cell.len())
                        .enumerate()
                        .filter(|&(corner, part)| parts(corner).all(|other| other != part));
                    firsts.for_each(|(_, part)| offer(part, nth << 3 | shape as u32));
                }
            }
        });
        let cuts = Team::current().map(&Vec::from_iter(0..count), |&part| {
            let mut nodes = members.of(part).to_vec();
            nodes.sort_unstable_by_key(|&node| ids[node as usize]);
            self.cut(&nodes, touching.of(part), each)
        });
        (
            cuts.iter().flat_map(|cut| &cut.0).copied().collect(),
            cuts.iter().flat_map(|cut| &cut.1).copied().collect(),
        )
    }

    /// Cuts the nodes of one old part, which are in order of their ids. `cells` has the codes of those that touch them.
    fn cut(&self, nodes: &[u32], cells: &[u32], parts: usize) -> (Vec<u32>, Vec<usize>) {
        let (mut places, mut all, mut own) = (
            HashMap::from_iter(nodes.iter().copied().zip(0u32..)),
            nodes.to_vec(),
            Cells::default(),
        );
        for &code in cells {
            let shape = Shape::ALL[code as usize & 7];
            for &node in self.refiner.cells.get(shape, code as usize >> 3) {
                own[shape].push(*places.entry(node).or_insert_with(|| {
                    all.push(node);
                    all.len() as u32 - 1
                }));
            }
        }
        let points = Vec::from_iter(all.iter().map(|&node| self.refiner.points[node as usize]));
        let (order, lengths) = cut((&points, &own), nodes.len(), parts, &Team::default());
        (order.into_iter().map(|place| nodes[place as usize]).collect(), lengths)
    }
}

impl Subdomain {
    /// Collective. As [`Mesh::refined`](crate::Mesh::refined), with the same ids, in parts of up to about `part_nodes`.
    pub(crate) fn refined(self, comm: &dyn Comm, part_nodes: usize) -> Result<Scattered> {
        let (fine, size, old) = (Children::new(&self), self.metadata.size, self.points.len());
        let part_of = |node: usize| {
            self.parts.partition_point(|part| part.end <= fine.parents[node].0 as usize)
        };
        let part_of = Vec::from_iter((0..fine.parents.len()).map(part_of));
        let own_new =
            Vec::from_iter((old..part_of.len()).filter(|&node| part_of[node] < self.parts.len()));
        let births = Vec::from_iter(own_new.iter().map(|node| fine.births[node - old]));
        let (places, made) = places_of(comm, &births, size.cell_count() as u64 * TURNS)?;
        let mut ids = self.ids.clone();
        ids.resize(part_of.len(), 0);
        own_new.iter().zip(places).for_each(|(&node, place)| ids[node] = size.nodes as u64 + place);
        let size = Size { nodes: size.nodes + made, ..size.refined() };

        let each = size
            .nodes
            .div_ceil(comm.total(self.parts.len() as u64)? as usize)
            .div_ceil(part_nodes)
            .next_power_of_two();
        let (order, lengths) = fine.parts((&part_of, self.parts.len()), &ids, each);
        let (first, mut ordinals) =
            (Owners::new(comm, order.len())?.own.start, vec![NO_SITE; part_of.len()]);
        order.iter().zip(first..).for_each(|(&node, ordinal)| ordinals[node as usize] = ordinal);
        self.ask_for_the_rest(comm, &fine, &mut ordinals)?;

        let mut pieces = Pieces::default();
        pieces.nodes.extend(order.iter().map(|&node| node as usize).map(|node| NodeRecord {
            ordinal: ordinals[node],
            id: ids[node],
            point: fine.refiner.points[node],
            ..self.record(fine.parents[node].0 as usize)
        }));
        let site = |node: &u32| ordinals[*node as usize];
        for shape in Shape::ALL {
            for (cell, tag) in fine.refiner.cells.of(shape).zip(&fine.tags[shape as usize]) {
                tag.iter().for_each(|&tag| pieces.push_cell(shape, tag, cell.iter().map(site)));
            }
        }
        pieces.faces.extend(
            fine.refiner
                .faces(self.own_faces())
                .iter()
                .map(|face| FaceRecord::new(face.corners().iter().map(site), face.patch)),
        );
        Ok(Scattered {
            lengths: all_lengths(comm, &lengths)?,
            metadata: MeshMetadata { size, ..self.metadata },
            pieces,
        })
    }

    /// Collective. Fills in the new `ordinals` of the nodes that go with other ranks' parts. Each is asked for by the old ordinals of its key.
    fn ask_for_the_rest(
        &self,
        comm: &dyn Comm,
        fine: &Children,
        ordinals: &mut [u64],
    ) -> Result<()> {
        let owners = Owners::new(comm, self.owned())?;
        let rest = Vec::from_iter((0..ordinals.len()).filter(|&node| ordinals[node] == NO_SITE));
        let ordinal = |node: u32| self.ordinals.get(node as usize).copied().unwrap_or(NO_SITE);
        let questions = Vec::from_iter(
            rest.iter()
                .map(|&node| fine.parents[node])
                .map(|(first, [a, b, c, d])| [first, a, b, c, d].map(ordinal)),
        );
        let place = |ordinal: &u64| match owners.own.contains(ordinal) {
            true => (ordinal - owners.own.start) as u32,
            false => {
                (self.owned() + self.ghost_ordinals().partition_point(|ghost| ghost < ordinal))
                    as u32
            }
        };
        let answer = |[_, key @ ..]: &[u64; 5]| match Face::new(
            key.iter().filter(|&&own| own != NO_SITE).map(place),
            0,
        )
        .key()
        {
            [node, NONE, ..] => ordinals[node as usize],
            key => ordinals[fine.refiner.made[&key] as usize],
        };
        let answers = ask(comm, &questions, &|question| owners.of(question[0]), &mut |all| {
            Ok(all.iter().map(answer).collect())
        })?;
        rest.into_iter().zip(answers).for_each(|(node, ordinal)| ordinals[node] = ordinal);
        Ok(())
    }
}

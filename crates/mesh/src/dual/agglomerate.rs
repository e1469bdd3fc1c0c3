//! Coarse levels: neighbouring volumes of one part are fused.

use std::ops::Range;

use foldhash::HashMap;
use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::space::{distance, dot, length, scaled, sum};
use haloflux_core::team::Team;

use super::{BoundaryFace, Dual, Edge, EdgeLists};
use crate::{Buckets, Image, Motion};

/// A volume is paired only across a bond that is at least this share of its strongest. Flat cells
/// then fuse across their broad faces alone.
const WEAKEST_BOND: f64 = 0.25;

/// Pieces of a face whose normals have a smaller cosine stay apart. Round flat cells they would
/// cancel, and leave a flux with no dissipation.
const LEAST_COSINE: f64 = -0.5;

fn agree(one: [f64; 3], other: [f64; 3]) -> bool {
    dot(one, other) >= LEAST_COSINE * length(one) * length(other)
}

impl Dual {
    /// Collective. The next coarser level, with about a quarter of the nodes in 2D and an eighth in
    /// 3D, and the coarse node of each owned node. It has the same parts.
    pub fn agglomerated(&self, comm: &dyn Comm, team: &Team) -> Result<(Self, Vec<u32>)> {
        let mut coarse = Self { dimensions: self.dimensions, ..Self::default() };
        let (mut parents, mut count) = (Vec::with_capacity(self.owned()), 0);
        for groups in team.map(&self.parts, |part| Groups::new(self, part)) {
            parents.extend(groups.of.iter().map(|group| (count + group) as u32));
            coarse.parts.push(count..count + groups.count);
            count += groups.count;
        }
        let children = Buckets::new(count, |offer| {
            parents.iter().enumerate().for_each(|(node, &parent)| offer(parent as usize, node));
        });
        coarse.ids = (0..count).map(|parent| self.ids[children.of(parent)[0]]).collect();
        let places = self.adopt_ghosts(comm, &mut coarse, &parents)?;
        let visit = |parent: usize, pieces: &mut Vec<Edge>| {
            let edges = children.of(parent).iter().flat_map(|&child| self.edges(child));
            let edges = edges.map(|edge| Edge { neighbour: places[edge.neighbour], ..edge });
            pieces.extend(edges.filter(|edge| edge.neighbour != parent));
            self.centre_of(children.of(parent).iter().copied())
        };
        let (edges, centres) = EdgeLists::new(team, (&coarse.parts, &coarse.ids), agree, visit);
        let (volumes, points) = centres.into_iter().unzip();
        (coarse.edges, coarse.volumes) = (edges, volumes);
        let on_parent = |face: &BoundaryFace| BoundaryFace { node: places[face.node], ..*face };
        coarse.set_boundary_faces(self.boundary_faces.iter().map(on_parent).collect(), agree);
        coarse.points = coarse.with_ghosts(comm, points)?;
        Image::fill(&coarse.images, &mut coarse.points, Motion::moved);
        Ok((coarse, parents))
    }

    /// Collective. Gives `coarse` its ghosts and images, and tells the coarse node of each node and ghost.
    fn adopt_ghosts(
        &self,
        comm: &dyn Comm,
        coarse: &mut Self,
        parents: &[u32],
    ) -> Result<Vec<usize>> {
        let ids = parents.iter().map(|&parent| coarse.ids[parent as usize]).collect();
        let mut ids = self.with_ghosts(comm, ids)?.split_off(self.owned());
        ids.truncate(ids.len() - self.images.len());
        let mut ghosts = ids.clone();
        ghosts.sort_unstable();
        ghosts.dedup();
        let place = |id: &u64| coarse.ids.len() + ghosts.partition_point(|ghost| ghost < id);
        let places = parents.iter().map(|&parent| parent as usize).chain(ids.iter().map(place));
        let (mut places, mut known) = (Vec::from_iter(places), HashMap::default());
        coarse.ids.extend(ghosts);
        for image in &self.images {
            let source = places[image.source];
            places.push(*known.entry((source, image.code)).or_insert_with(|| {
                coarse.images.push(Image { source, ..*image });
                coarse.ids.push(coarse.ids[source]);
                coarse.ids.len() - 1
            }));
        }
        Ok(places)
    }

    /// The volume of some nodes, and its centre.
    fn centre_of(&self, nodes: impl Iterator<Item = usize> + Clone) -> (f64, [f64; 3]) {
        let volume: f64 = nodes.clone().map(|node| self.volumes[node]).sum();
        let moments = nodes.map(|node| scaled(self.points[node], self.volumes[node] / volume));
        (volume, moments.fold([0.0; 3], sum))
    }
}

/// The nodes of a part, in groups.
struct Groups {
    of: Vec<usize>,
    count: usize,
}

impl Groups {
    fn new(dual: &Dual, part: &Range<usize>) -> Self {
        let mut groups = Self { of: (0..part.len()).collect(), count: part.len() };
        (0..dual.dimensions).for_each(|_| groups.pair(dual, part));
        groups
    }

    /// Fuses each group with the free neighbour to which it has the strongest bond, which is their
    /// common area over their distance. One that finds none joins a pair.
    fn pair(&mut self, dual: &Dual, part: &Range<usize>) {
        let members = Buckets::new(self.count, |offer| {
            self.of.iter().zip(part.clone()).for_each(|(&group, node)| offer(group, node));
        });
        let centre = |group| dual.centre_of(members.of(group).iter().copied()).1;
        let centres = Vec::from_iter((0..self.count).map(centre));
        let (mut fused, mut sizes) = (vec![None; self.count], Vec::new());
        let mut bonds: Vec<(usize, f64)> = Vec::new();
        for group in 0..self.count {
            if fused[group].is_some() {
                continue;
            }
            bonds.clear();
            let edges = members.of(group).iter().flat_map(|&node| dual.edges(node));
            for edge in edges.filter(|edge| part.contains(&edge.neighbour)) {
                let other = self.of[edge.neighbour - part.start];
                let bond = length(edge.normal) / distance(centres[group], centres[other]);
                match bonds.iter_mut().find(|known| known.0 == other) {
                    _ if other == group => {}
                    Some(known) => known.1 += bond,
                    None => bonds.push((other, bond)),
                }
            }
            bonds.sort_by(|one, other| other.1.total_cmp(&one.1));
            let strong = bonds.iter().take_while(|bond| bond.1 >= WEAKEST_BOND * bonds[0].1);
            let free = strong.clone().find(|bond| fused[bond.0].is_none());
            let pair =
                strong.filter_map(|bond| fused[bond.0]).find(|&pair: &usize| sizes[pair] == 2);
            let target = pair.filter(|_| free.is_none()).unwrap_or(sizes.len());
            sizes.resize(sizes.len().max(target + 1), 0);
            for member in [group].into_iter().chain(free.map(|bond| bond.0)) {
                fused[member] = Some(target);
                sizes[target] += 1;
            }
        }
        self.of.iter_mut().for_each(|group| *group = fused[*group].expect("each has had its turn"));
        self.count = sizes.len();
    }
}

//! The connected pieces of a mesh and of its boundary.

use foldhash::HashMap;
use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::space::Bounds;
use haloflux_numerics::parts::DisjointSets;

use crate::cells::NONE;
use crate::lookup::Owners;
use crate::metadata::Patch;
use crate::metadata::distinct;
use crate::{Face, Mesh, Subdomain};

/// A point lies on a side of the box round the mesh if it is nearer than this share of that edge.
const CONTACT: f64 = 1e-6;
/// So many pieces of a patch become patches of their own. The grains of a porous medium need not.
const MOST_PIECES: usize = 32;

/// The side of `domain` that holds all of a box: its axis, and 0 for the low end or 1 for the high.
pub(crate) fn side_of(
    domain: &Bounds,
    bounds: &Bounds,
    dimensions: usize,
) -> Option<(usize, usize)> {
    (0..dimensions).find_map(|axis| {
        let gap = CONTACT * domain.edges()[axis];
        let ends = [bounds.max[axis] - domain.min[axis], domain.max[axis] - bounds.min[axis]];
        ends.iter().position(|&distance| distance <= gap).map(|end| (axis, end))
    })
}

impl Mesh {
    /// The region of each node, and how many there are. No cell joins two regions.
    pub(crate) fn regions(&self) -> (Vec<u32>, usize) {
        let mut sets = DisjointSets::new(self.points.len());
        for (_, cell) in self.cells.iter() {
            cell[1..].iter().for_each(|&node| sets.join(cell[0], node));
        }
        sets.labels()
    }
}

impl Subdomain {
    /// Collective. The connected piece of the counted cells that each node is in, and how many there are. A node in no such cell has
    /// `u32::MAX`. Cells are numbered as in [`Cells::iter`](crate::Cells::iter).
    pub fn components(
        &self,
        comm: &dyn Comm,
        is_counted: &dyn Fn(usize) -> bool,
    ) -> Result<(Vec<u32>, usize)> {
        let (mut sets, mut is_used) =
            (DisjointSets::new(self.points.len()), vec![false; self.points.len()]);
        for (_, (_, cell)) in self.cells.iter().enumerate().filter(|cell| is_counted(cell.0)) {
            for &node in cell {
                let source = self.source(node as usize);
                [node, source as u32].into_iter().for_each(|other| sets.join(cell[0], other));
                is_used[source] = true;
            }
        }
        // A piece is known by its least id, which spreads from rank to rank.
        let ((set_of, count), owners) = (sets.labels(), Owners::new(comm, self.owned())?);
        let (mut least, used) =
            (vec![u64::MAX; count], (0..self.owned()).filter(|&node| is_used[node]));
        let lower = |node: usize, id: u64, least: &mut [u64]| {
            let own = &mut least[set_of[node] as usize];
            id < std::mem::replace(own, id.min(*own))
        };
        used.clone().for_each(|node| _ = lower(node, self.ids[node], &mut least));
        loop {
            let known =
                owners.fetch(comm, self.ghost_ordinals(), &|node| least[set_of[node] as usize])?;
            let changes =
                (self.owned()..).zip(known).filter(|&(node, id)| lower(node, id, &mut least));
            if comm.total(changes.count() as u64)? == 0 {
                break;
            }
        }
        let label = |node: usize| least[set_of[self.source(node)] as usize];
        let roots = Vec::from_iter(used.filter(|&node| label(node) == self.ids[node]).map(label));
        let roots = distinct(comm.all_gather(&roots)?.into_iter().flatten());
        let piece = |node: usize| roots.binary_search(&label(node)).map_or(NONE, |nth| nth as u32);
        Ok(((0..self.points.len()).map(piece).collect(), roots.len()))
    }
}

/// Makes a patch of each connected piece of each patch, and notes where it lies. One name may
/// cover both a tunnel's walls and an obstacle, or both ends of a channel.
pub(crate) fn separate_patches(
    (points, dimensions): (&[[f64; 3]], usize),
    all: &mut [Face],
    named: &[Patch],
    region_of: &dyn Fn(u32) -> usize,
) -> Vec<Patch> {
    let mut sets = DisjointSets::new(all.len());
    let mut faces_at: HashMap<u32, Vec<u32>> = HashMap::default();
    for (face, nth) in all.iter().zip(0..) {
        for &node in face.corners() {
            let known = faces_at.entry(node).or_default();
            match known.iter().find(|&&other| all[other as usize].patch == face.patch) {
                Some(&other) => sets.join(nth, other),
                None => known.push(nth),
            }
        }
    }
    let (pieces, count) = sets.labels();
    let mut members = vec![Vec::new(); count];
    for (face, &piece) in all.iter().zip(&pieces) {
        members[piece as usize].push(*face);
    }

    let (domain, mut counts) = (Bounds::of(points.iter().copied()), vec![0; named.len()]);
    let keys = Vec::from_iter(members.iter().map(|faces| {
        let (patch, nodes) = (faces[0].patch as usize, faces.iter().flat_map(Face::corners));
        let met = nodes.flat_map(|node| &faces_at[node]).map(|&n| all[n as usize].patch);
        counts[patch] += 1;
        let region = region_of(faces[0].corners()[0]);
        let place = (region, is_outer((points, dimensions), faces, &domain), distinct(met));
        (patch, counts[patch].min(MOST_PIECES), place)
    }));
    let places = distinct(keys.iter());
    let mut patches = Vec::with_capacity(places.len());
    for &&(patch, _, (region, is_outer, _)) in &places {
        patches.push(Patch { region, is_outer, ..named[patch].clone() });
    }
    // A key lists every patch that its piece meets, so it is looked up once, and not for each face.
    let patch_of =
        Vec::from_iter(keys.iter().map(|key| places.partition_point(|&other| other < key) as u32));
    for (face, &piece) in all.iter_mut().zip(&pieces) {
        face.patch = patch_of[piece as usize];
    }
    for faces in faces_at.values() {
        let met = || faces.iter().map(|&nth| all[nth as usize].patch as usize);
        met().for_each(|own| patches[own].neighbours.extend(met().filter(|&other| other != own)));
    }
    patches
}

/// Whether these faces lie on the box round the mesh, or reach across it along two axes.
fn is_outer((points, dimensions): (&[[f64; 3]], usize), faces: &[Face], domain: &Bounds) -> bool {
    let points =
        |face: &Face| Vec::from_iter(face.corners().iter().map(|&node| points[node as usize]));
    let side = |face: &Face| side_of(domain, &Bounds::of(points(face)), dimensions);
    spans_or_bounds(domain, &Bounds::of(faces.iter().flat_map(points)), dimensions)
        || faces.iter().all(|face| side(face).is_some())
}

/// Whether a box reaches across the `domain` along two axes, or lies on one of its sides.
pub(crate) fn spans_or_bounds(domain: &Bounds, bounds: &Bounds, dimensions: usize) -> bool {
    let spans = |axis: &usize| bounds.edges()[*axis] >= (1.0 - CONTACT) * domain.edges()[*axis];
    (0..dimensions).filter(spans).count() >= 2 || side_of(domain, bounds, dimensions).is_some()
}

//! Whether a motion takes one boundary onto another, node for node and face for face.

use haloflux_core::Result;
use haloflux_core::comm::{Comm, ask};
use haloflux_core::reduce::StateHash;
use haloflux_core::space::{Bounds, distance};
use haloflux_input::phrases;

use crate::box_tree::BoxTree;
use crate::metadata::distinct;
use crate::subdomain::Subdomain;
use crate::{Face, Motion};

/// A node may miss its partner by this share of the shortest edge of its face.
const TOLERANCE: f64 = 0.1;

/// Two boundaries that match.
pub(super) struct Pair {
    /// The patches of each.
    pub sides: [Vec<usize>; 2],
    /// From the first to the second.
    pub motion: Motion,
    /// Some of their nodes. All ranks' together have every one.
    pub links: Vec<Link>,
}

pub(super) struct Link {
    /// Of a node on the first side, and of its partner.
    pub ordinals: [u64; 2],
    pub regions: [u32; 2],
}

impl Pair {
    /// Collective. The inner error says where they differ.
    pub fn matched(
        comm: &dyn Comm,
        mesh: &Subdomain,
        sides: [Vec<usize>; 2],
        motion: Motion,
    ) -> Result<Result<Self, String>> {
        let faces = |side: usize| {
            Vec::from_iter(
                mesh.own_faces().filter(|face| sides[side].contains(&(face.patch as usize))),
            )
        };
        let (faces, point) = ([faces(0), faces(1)], |node: u32| mesh.points[node as usize]);
        let targets = distinct(faces[0].iter().flat_map(|face| face.corners()).copied());
        let tree = BoxTree::new(targets.iter().map(|&node| Bounds::of([point(node)])));
        let own = Bounds::of(targets.iter().map(|&node| point(node)));
        let boxes = comm.all_gather(&[own.min, own.max][..2 * targets.len().min(1)])?;
        let holders = Vec::from_iter((0..boxes.len()).filter(|&rank| !boxes[rank].is_empty()));
        let ranks =
            BoxTree::new(holders.iter().map(|&rank| Bounds::of(boxes[rank].iter().copied())));

        // Each corner of each face of the second side asks every rank that may have its partner.
        let (back, mut corners, mut questions, mut askers) =
            (motion.inverse(), Vec::new(), Vec::new(), Vec::new());
        for nodes in faces[1].iter().map(|face| face.corners()) {
            let edges = (0..nodes.len())
                .map(|nth| distance(point(nodes[nth]), point(nodes[(nth + 1) % nodes.len()])));
            let reach = TOLERANCE * edges.fold(f64::MAX, f64::min);
            for &node in nodes {
                let [x, y, z] = back.moved(point(node));
                ranks.least([x, y, z], reach * reach, &mut |holder, _| {
                    questions.push([x, y, z, reach * reach, holders[holder] as f64]);
                    askers.push(corners.len());
                    f64::INFINITY
                });
                corners.push(node);
            }
        }
        // The bits of a square that is not negative have its order.
        let nearest = |&[x, y, z, most, _]: &[f64; 5]| {
            let mut best = [u64::MAX; 3];
            tree.least([x, y, z], most, &mut |nth, square| {
                let node = targets[nth] as usize;
                best = if square <= most {
                    best.min([square.to_bits(), mesh.ordinals[node], mesh.region(node) as u64])
                } else {
                    best
                };
                square
            });
            best
        };
        let mut found = vec![[u64::MAX; 3]; corners.len()];
        let answers = ask(comm, &questions, &|question| question[4] as usize, &mut |all| {
            Ok(all.iter().map(nearest).collect())
        })?;
        askers
            .into_iter()
            .zip(answers)
            .for_each(|(asker, answer)| found[asker] = found[asker].min(answer));

        let lost = corners.iter().zip(&found).find(|own| own.1[0] == u64::MAX);
        let place = |node: u32| phrases::point(&point(node)[..mesh.metadata.size.dimensions]);
        if let Some(problem) = comm
            .first_text(lost.map(|own| format!("the node at {} has no partner", place(*own.0))))?
        {
            return Ok(Err(problem));
        }
        let mut partners = found.iter().map(|own| own[1]);
        let hashes = [
            hash(&faces[0], &mut |node| mesh.ordinals[node as usize]),
            hash(&faces[1], &mut |_| partners.next().unwrap_or(0)),
        ];
        if hashes[0].global(comm)? != hashes[1].global(comm)? {
            return Ok(Err("their nodes match, but their faces do not".into()));
        }
        let link = |(&node, [_, ordinal, region]): (&u32, [u64; 3])| Link {
            ordinals: [ordinal, mesh.ordinals[node as usize]],
            regions: [region as u32, mesh.region(node as usize) as u32],
        };
        Ok(Ok(Self { motion, links: corners.iter().zip(found).map(link).collect(), sides }))
    }
}

/// It depends on the order of neither faces nor corners.
fn hash(faces: &[&Face], ordinal: &mut dyn FnMut(u32) -> u64) -> StateHash {
    let mut all = StateHash::default();
    for face in faces {
        let mut own = StateHash::default();
        face.corners().iter().for_each(|&node| own.add_bits(ordinal(node), 1));
        all.add_bits(own.value(), 1);
    }
    all
}

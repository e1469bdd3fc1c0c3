//! Which faces of a mesh are on its boundary.

use std::ops::Range;

use haloflux_core::simd::prefetch;
use haloflux_core::team::Team;

use crate::Shape;
use crate::buckets::{Buckets, passes};
use crate::cells::{Cells, Face};

const NODES_PER_TASK: usize = 2048;

/// Two cells, each by its shape and place, that lie on the same side of a face.
#[derive(Clone, Copy)]
pub(crate) struct Clash(pub [(Shape, usize); 2]);

/// The faces that only one of these right-handed cells has, and the first clash.
pub(crate) fn skin(cells: &Cells, nodes: usize) -> (Vec<Face>, Option<Clash>) {
    let found = Vec::from_iter(passes(nodes).flat_map(|nodes| skin_at(cells, nodes)));
    let clash = found.iter().find_map(|own| own.1);
    (found.into_iter().flat_map(|own| own.0).collect(), clash)
}

/// Of the faces whose least node is `among` some, in several lists.
fn skin_at(cells: &Cells, among: Range<usize>) -> Vec<(Vec<Face>, Option<Clash>)> {
    let nodes = among.len();
    // Faces meet at their least node. Each is a cell's number, and three bits for the side.
    let sides = Buckets::new(nodes, |offer| {
        cells.iter().zip(0u32..).for_each(|((shape, cell), number)| {
            for (face, side) in shape.faces().iter().zip(0..) {
                let least = face.iter().fold(u32::MAX, |least, &corner| least.min(cell[corner]));
                if among.contains(&(least as usize)) {
                    offer(least as usize - among.start, number << 3 | side);
                }
            }
        });
    });
    let counts = cells.counts();
    let cell_of = |side: u32| {
        let (mut shape, mut nth) = (0, side as usize >> 3);
        while nth >= counts[shape] {
            (shape, nth) = (shape + 1, nth - counts[shape]);
        }
        (Shape::ALL[shape], nth)
    };
    let face_of = |side: u32| {
        let (shape, nth) = cell_of(side);
        let cell = cells.get(shape, nth);
        Face::new(shape.faces()[side as usize & 7].iter().map(|&corner| cell[corner]), 0)
    };
    let at_nodes = |&first: &usize| {
        let (mut faces, mut clash, mut here) = (Vec::new(), None, Vec::new());
        for node in first..nodes.min(first + NODES_PER_TASK) {
            // The cells of a file lie in any order, so each of these would miss the cache.
            for &side in sides.of((node + 2).min(nodes - 1)) {
                let (shape, nth) = cell_of(side);
                prefetch(cells.get(shape, nth).as_ptr());
            }
            here.clear();
            here.extend(sides.of(node).iter().map(|&side| {
                let face = face_of(side);
                let [_, b, c, d] = face.key().map(u128::from);
                (b << 65 | c << 33 | d << 1 | u128::from(face.turns_upwards()), side)
            }));
            here.sort_unstable();
            for alike in here.chunk_by(|one, other| one.0 >> 1 == other.0 >> 1) {
                if let [(_, side)] = alike {
                    faces.push(face_of(*side));
                } else if let Some(pair) = alike.windows(2).find(|pair| pair[0].0 == pair[1].0) {
                    clash.get_or_insert(Clash([pair[0].1, pair[1].1].map(cell_of)));
                }
            }
        }
        (faces, clash)
    };
    Team::current().map(&Vec::from_iter((0..nodes).step_by(NODES_PER_TASK)), at_nodes)
}

//! The median dual, whose faces join the middles of edges, faces and cells.

use haloflux_core::sorting::sort_by_key;
use haloflux_core::space::{cross, difference, dot, scaled, sum};
use haloflux_core::team::Team;
use haloflux_io::mesh::Corners;

use super::centres::Centres;
use super::{BoundaryFace, Dual, Edge, EdgeLists, is_same_side};
use crate::buckets::Buckets;
use crate::subdomain::Subdomain;
use crate::{Motion, Shape};

/// An edge of a cell, from one corner to another.
struct Spoke {
    end: usize,
    /// The corners of the faces to its left and right, seen from outside. In 2D, one is the edge
    /// itself, and the other the cell.
    faces: [Corners; 2],
}

/// The edges that leave each corner of a shape.
fn spokes(shape: Shape) -> Vec<Vec<Spoke>> {
    let all = Corners(((1u16 << shape.corners()) - 1) as u8);
    let face_along = |start: usize, end: usize| {
        let runs_so = |face: &&&[usize]| match ***face {
            [first, second] => [first, second] == [start, end],
            _ => (0..face.len()).any(|n| [face[n], face[(n + 1) % face.len()]] == [start, end]),
        };
        shape.faces().iter().find(runs_so).map(|face| Corners::of(face))
    };
    let from = |start| {
        let spoke = |end| match [face_along(start, end), face_along(end, start)] {
            [None, None] => None,
            faces => Some(Spoke { end, faces: faces.map(|face| face.unwrap_or(all)) }),
        };
        (0..shape.corners()).filter_map(spoke).collect()
    };
    (0..shape.corners()).map(from).collect()
}

impl Dual {
    /// The median dual of a subdomain, on the same nodes.
    pub fn median(subdomain: &Subdomain, team: &Team) -> Self {
        Self::of_cells(subdomain, team, Centres::Median, &|_| true).closed(subdomain)
    }

    /// The median dual, but among thin triangles and tets the containment dual (Barth, AIAA 91-0721). A boundary
    /// layer of them then has the volumes of quads or prisms, and no broad faces between its columns.
    pub fn containing(subdomain: &Subdomain, team: &Team) -> Self {
        Self::of_cells(subdomain, team, Centres::Containing, &|_| true).closed(subdomain)
    }

    /// The volumes and edges that the chosen cells give. They are counted as in [`Cells::iter`](crate::Cells::iter).
    pub(super) fn of_cells(
        subdomain: &Subdomain,
        team: &Team,
        centres: Centres,
        is_chosen: &dyn Fn(usize) -> bool,
    ) -> Self {
        let (owned, dimensions) = (subdomain.owned(), subdomain.metadata.size.dimensions);
        let mut dual = Self {
            dimensions,
            centres,
            parts: subdomain.parts.clone(),
            ids: subdomain.ordinals.clone(),
            images: subdomain.images.clone(),
            points: subdomain.points.clone(),
            ..Self::default()
        };
        // Each is a cell's place among those of its shape, and three bits for the shape.
        let touching = Buckets::new(owned, |offer| {
            let mut places = 0..;
            for shape in Shape::ALL {
                let cells = subdomain.cells.of(shape).zip(0u32..).zip(&mut places);
                for ((cell, nth), _) in cells.filter(|own| is_chosen(own.1)) {
                    let nodes = cell.iter().map(|&node| node as usize).filter(|&node| node < owned);
                    nodes.for_each(|node| offer(node, nth << 3 | shape as u32));
                }
            }
        });
        let spokes = Shape::ALL.map(spokes);
        let visit = |node: usize, pieces: &mut Vec<Edge>| {
            let mut volume = 0.0;
            for &code in touching.of(node) {
                let shape = Shape::ALL[code as usize & 7];
                let cell = subdomain.cells.get(shape, code as usize >> 3);
                let (mut offsets, mut corner) = ([[0.0; 3]; 8], 0);
                for (nth, &other) in cell.iter().enumerate() {
                    offsets[nth] =
                        difference(subdomain.points[other as usize], subdomain.points[node]);
                    corner = if other as usize == node { nth } else { corner };
                }
                let centre = centres.of_cell(shape, &offsets);
                for Spoke { end, faces } in &spokes[shape as usize][corner] {
                    let middle = scaled(offsets[*end], 0.5);
                    let across = difference(
                        centres.of_face(faces[0], &offsets),
                        centres.of_face(faces[1], &offsets),
                    );
                    let normal = match dimensions {
                        2 => [-across[1], across[0], 0.0],
                        _ => scaled(cross(difference(middle, centre), across), -0.5),
                    };
                    volume += dot(middle, normal) / dimensions as f64;
                    pieces.push(Edge { neighbour: cell[*end] as usize, normal });
                }
            }
            volume
        };
        (dual.edges, dual.volumes) =
            EdgeLists::new(team, (&dual.parts, &dual.ids), |_, _| true, visit);
        dual
    }

    /// Adds the boundary faces.
    fn closed(self, subdomain: &Subdomain) -> Self {
        let (centres, mut dual) = (self.centres, self);
        let pieces =
            (0..subdomain.faces.len()).flat_map(|nth| centres.boundary_pieces(subdomain, nth));
        dual.set_boundary_faces(pieces.collect(), is_same_side);
        if !subdomain.on_axis.is_empty() {
            let closing = Vec::from_iter(
                subdomain.on_axis.iter().flat_map(|&node| dual.axis_faces(subdomain, node)),
            );
            subdomain.on_axis.iter().for_each(|&node| dual.is_on_boundary[node] = true);
            dual.boundary_faces.extend(closing);
            sort_by_key(&mut dual.boundary_faces, |face| face.node);
        }
        dual
    }

    /// The wedge of a node on the axis lacks its periodic sides. Two faces in a V close it, and hold the flow to the axis.
    fn axis_faces(&self, subdomain: &Subdomain, node: usize) -> [BoundaryFace; 2] {
        let normals = self
            .edges(node)
            .map(|edge| edge.normal)
            .chain(self.boundary_faces_of(node).iter().map(|face| face.normal));
        let inwards = scaled(normals.fold([0.0; 3], sum), -1.0);
        let axis =
            subdomain.metadata.periods.iter().find(|period| period.turns()).map(Motion::axis);
        let round = cross(axis.unwrap_or_default(), inwards);
        let patch = subdomain.metadata.patches.len();
        [sum(scaled(inwards, 0.5), round), difference(scaled(inwards, 0.5), round)]
            .map(|normal| BoundaryFace { node, patch, normal })
    }
}

impl Centres {
    /// What the `nth` of a subdomain's faces gives each of its owned corners.
    pub(super) fn boundary_pieces(
        self,
        subdomain: &Subdomain,
        nth: usize,
    ) -> impl Iterator<Item = BoundaryFace> {
        let face = &subdomain.faces[nth];
        let (corners, count) = (face.corners(), face.corners().len());
        let point = move |nth: usize| subdomain.points[corners[nth % count] as usize];
        let owned = (0..count).filter(move |&nth| (corners[nth] as usize) < subdomain.owned());
        owned.map(move |nth| {
            let offset = |step: usize| difference(point(nth + step), point(nth));
            let normal = match (count, offset(1)) {
                (2, [x, y, _]) => scaled([y, -x, 0.0], [0.5, -0.5][nth]),
                (3, next) if self == Self::Containing => {
                    let centre = self.of_face(Corners(0b111), &std::array::from_fn(offset));
                    scaled(cross(centre, difference(offset(2), next)), 0.25)
                }
                (_, next) => {
                    let total = (1..count).map(offset).fold([0.0; 3], sum);
                    scaled(cross(total, difference(offset(count - 1), next)), 0.25 / count as f64)
                }
            };
            BoundaryFace { node: corners[nth] as usize, patch: face.patch as usize, normal }
        })
    }
}

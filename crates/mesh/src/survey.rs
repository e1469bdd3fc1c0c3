//! What a whole mesh holds, and how good its cells are.

use std::f64::consts::PI;

use foldhash::HashMap;
use haloflux_core::space::{Bounds, cross, difference, dot, length};
use haloflux_core::team::Team;
use serde::{Deserialize, Serialize};

use crate::metadata::{UNNAMED, distinct};
use crate::{AngleOffsets, Face, Group, Mesh, Origin, Shape, Size};

const CELLS_PER_TASK: usize = 8192;

/// What `haloflux inspect` says of a mesh.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Survey {
    /// Its counts.
    pub size: Size,
    /// Its volume, or in 2D its area.
    pub volume: f64,
    /// The least and the greatest corner of the box round it.
    pub bounds: [[f64; 3]; 2],
    /// Its named groups of faces.
    pub groups: Vec<Group>,
    /// Its named volumes, each with the count of its cells.
    pub regions: Vec<(String, usize)>,
    /// The boundary faces that are in none of those.
    pub unnamed_faces: usize,
    /// The names of the two sides of each periodic link that its file has.
    pub periodic: Vec<[String; 2]>,
    /// What its file adds to the angles of the free stream.
    pub offsets: AngleOffsets,
    /// How much of its file it is.
    pub origin: Origin,
    /// How far the worst angle of a cell's faces is from that of a regular polygon: 0 at best, and 1 if it is flat.
    pub skewness: Spread,
    /// A cell's longest edge over its thickness, scaled to 1 for a regular cell of its shape.
    pub aspect_ratio: Spread,
    /// For each name on the boundary, how far its cells reach from their faces.
    pub heights: Vec<(String, Spread)>,
}

/// How a measure varies over some cells.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Spread {
    /// Its least value.
    pub min: f64,
    /// Its mean over the cells.
    pub mean: f64,
    /// Its greatest value.
    pub max: f64,
    /// The middle of the first cell that has the greatest.
    pub worst_at: [f64; 3],
    cells: usize,
}

impl Spread {
    const EMPTY: Self =
        Self { min: f32::MAX as f64, mean: 0.0, max: 0.0, worst_at: [0.0; 3], cells: 0 };

    /// A flat cell's aspect ratio is not finite, and counts as huge.
    fn add(&mut self, value: f64, corners: &[[f64; 3]]) {
        let value = value.min(Self::EMPTY.min);
        let worst_at = if value > self.max || self.cells == 0 {
            Bounds::of(corners.iter().copied()).center()
        } else {
            self.worst_at
        };
        self.merge(Self { min: value, mean: value, max: value, worst_at, cells: 1 });
    }

    fn merge(&mut self, other: Self) {
        if other.max > self.max || self.cells == 0 {
            (self.max, self.worst_at) = (other.max, other.worst_at);
        }
        (self.min, self.cells) = (self.min.min(other.min), self.cells + other.cells);
        self.mean += (other.mean - self.mean) * other.cells as f64 / self.cells.max(1) as f64;
    }
}

/// As long as the face is large.
fn normal(face: &[usize], corners: &[[f64; 3]]) -> [f64; 3] {
    let from = |start: usize, end: usize| {
        difference(corners[face[end % face.len()]], corners[face[start]])
    };
    match face.len() {
        2 => cross(from(0, 1), [0.0, 0.0, 1.0]),
        _ => cross(from(0, 2), from(1, 3)).map(|along| 0.5 * along),
    }
}

fn skewness(shape: Shape, corners: &[[f64; 3]]) -> f64 {
    let whole = [&[0, 1, 2, 3][..corners.len().min(4)]];
    // For triangles and for quads, the least and the greatest cosine.
    let mut cosines = [[0.5; 2], [0.0; 2]];
    for face in if shape.dimensions() == 2 { &whole } else { shape.faces() } {
        let (count, [least, most]) = (face.len(), &mut cosines[face.len() - 3]);
        for nth in 0..count {
            let [ahead, behind] = [1, count - 1]
                .map(|step| difference(corners[face[(nth + step) % count]], corners[face[nth]]));
            let is_reflex = count == 4 && dot(cross(ahead, behind), normal(face, corners)) < 0.0;
            let cosine = if is_reflex {
                -1.0
            } else {
                dot(ahead, behind) / (dot(ahead, ahead) * dot(behind, behind)).sqrt()
            };
            (*least, *most) = (cosine.min(*least), cosine.max(*most));
        }
    }
    let skew = |([least, most], ideal): ([f64; 2], f64)| {
        ((libm::acos(least.max(-1.0)) - ideal) / (PI - ideal))
            .max(1.0 - libm::acos(most.min(1.0)) / ideal)
    };
    cosines.into_iter().zip([PI / 3.0, PI / 2.0]).map(skew).fold(0.0, f64::max)
}

/// The thickness is the volume over the largest face.
fn aspect_ratio(shape: Shape, corners: &[[f64; 3]]) -> f64 {
    // The volume over the largest face of each shape, when all its edges are 1.
    const REGULAR: [f64; Shape::ALL.len()] =
        [1.0, 0.433_013, 1.0, 0.272_166, 0.235_702, 0.433_013, 1.0];
    let longest = shape
        .edges()
        .iter()
        .map(|&[one, other]| difference(corners[one], corners[other]))
        .map(|edge| dot(edge, edge))
        .fold(0.0, f64::max)
        .sqrt();
    let (area, face) = shape
        .faces()
        .iter()
        .map(|face| (length(normal(face, corners)), face.len()))
        .fold((0.0, 0), |most, own| if own.0 > most.0 { own } else { most });
    // A flat prism is as thick as its volume over a triangle.
    let regular = if shape == Shape::Prism && face == 3 { 1.0 } else { REGULAR[shape as usize] };
    (regular * longest * area / shape.volume(|nth| corners[nth])).max(1.0)
}

impl Mesh {
    /// Measures all its cells.
    pub fn survey(&self) -> Survey {
        let patch_of =
            HashMap::from_iter(self.faces.iter().map(|face| (face.key(), face.patch as usize)));
        let mut is_on_boundary = vec![false; self.points.len()];
        self.faces
            .iter()
            .flat_map(Face::corners)
            .for_each(|&node| is_on_boundary[node as usize] = true);
        let tasks = Vec::from_iter(Shape::ALL.into_iter().flat_map(|shape| {
            self.cells[shape]
                .chunks(CELLS_PER_TASK * shape.corners())
                .map(move |cells| (shape, cells))
        }));
        let measured = Team::current().map(&tasks, |&(shape, cells)| {
            let (mut spreads, mut heights) = ([Spread::EMPTY; 2], HashMap::default());
            for cell in cells.chunks_exact(shape.corners()) {
                let corners: [_; 8] =
                    std::array::from_fn(|nth| self.points[cell[nth.min(cell.len() - 1)] as usize]);
                let corners = &corners[..cell.len()];
                spreads[0].add(skewness(shape, corners), corners);
                spreads[1].add(aspect_ratio(shape, corners), corners);
                for face in shape
                    .faces()
                    .iter()
                    .filter(|face| face.iter().all(|&nth| is_on_boundary[cell[nth] as usize]))
                {
                    let Some(&patch) =
                        patch_of.get(&Face::new(face.iter().map(|&nth| cell[nth]), 0).key())
                    else {
                        continue;
                    };
                    let normal = normal(face, corners);
                    let level = |is_in: bool| {
                        let own = || (0..cell.len()).filter(|nth| face.contains(nth) == is_in);
                        own()
                            .map(|nth| dot(difference(corners[nth], corners[0]), normal))
                            .sum::<f64>()
                            / own().count() as f64
                    };
                    heights.entry(patch).or_insert(Spread::EMPTY).add(
                        (level(true) - level(false)).abs() / length(normal).max(f64::MIN_POSITIVE),
                        corners,
                    );
                }
            }
            (spreads, heights)
        });
        let ([mut skewness, mut aspect_ratio], mut of_patches) =
            ([Spread::EMPTY; 2], vec![Spread::EMPTY; self.patches.len()]);
        for (spreads, heights) in measured {
            skewness.merge(spreads[0]);
            aspect_ratio.merge(spreads[1]);
            heights.into_iter().for_each(|(patch, own)| of_patches[patch].merge(own));
        }
        let (metadata, bounds) = (self.metadata(), self.bounds());
        let mut heights = Vec::from_iter(
            metadata.names().into_iter().map(|name| (name.to_owned(), Spread::EMPTY)),
        );
        for (name, own) in self
            .patches
            .iter()
            .zip(of_patches)
            .flat_map(|(patch, own)| patch.names.iter().map(move |name| (name, own)))
        {
            let place = heights.partition_point(|known| known.0 < *name);
            heights[place].1.merge(own);
        }
        let name_of = |side: u32| {
            self.patches
                .iter()
                .find(|patch| patch.link == Some(side))
                .map(|patch| patch.names[0].clone())
        };
        Survey {
            size: self.size(),
            volume: self.volume(),
            bounds: [bounds.min, bounds.max],
            groups: self.groups.clone(),
            regions: self.volumes_by_name(),
            unnamed_faces: self
                .faces
                .iter()
                .filter(|face| self.patches[face.patch as usize].names == [UNNAMED])
                .count(),
            periodic: distinct(
                (0..self.links.len() as u32)
                    .filter_map(|link| Some([name_of(2 * link)?, name_of(2 * link + 1)?])),
            ),
            offsets: self.offsets,
            origin: self.origin,
            skewness,
            aspect_ratio,
            heights,
        }
    }
}

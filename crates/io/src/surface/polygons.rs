//! Faces that name their vertices by number, as OBJ and PLY files have them.

use earcut::Earcut;
use haloflux_core::space::{cross, difference, sum};

use super::stl::Facet;

/// Clipping ears takes the square of the corners at worst.
const MOST_CORNERS: usize = 10_000;

#[derive(Default)]
pub(super) struct Polygons {
    pub vertices: Vec<[f64; 3]>,
    /// Counted from 0, face after face.
    pub corners: Vec<i64>,
    /// The end of each face among those, and its line or byte.
    pub faces: Vec<[usize; 2]>,
    /// The name of each group, after the number of its first triangle.
    pub names: Vec<(usize, String)>,
}

impl Polygons {
    /// Their triangles. `unit` is what the places of faces count, and `first` the file's number for its first vertex.
    pub fn into_facets(self, unit: &str, first: i64) -> Result<Vec<Facet>, String> {
        let (mut facets, mut start, mut clipper) = (Vec::new(), 0, Earcut::new());
        let (mut points, mut triangles) = (Vec::new(), Vec::<usize>::new());
        for &[end, place] in &self.faces {
            if !(3..=MOST_CORNERS).contains(&(end - start)) {
                return Err(format!(
                    "{unit} {place}: a face has from 3 to {MOST_CORNERS} corners, not {}",
                    end - start
                ));
            }
            points.clear();
            for &corner in &self.corners[start..end] {
                let problem = || {
                    format!(
                        "{unit} {place}: a face has vertex {}, of only {}",
                        corner.saturating_add(first),
                        self.vertices.len()
                    )
                };
                points.push(
                    *usize::try_from(corner)
                        .ok()
                        .and_then(|nth| self.vertices.get(nth))
                        .ok_or_else(problem)?,
                );
            }
            start = end;
            triangles.clear();
            if points.len() > 3 {
                let arm = |nth: usize| difference(points[nth], points[0]);
                let normal =
                    (2..points.len()).map(|nth| cross(arm(nth - 1), arm(nth))).fold([0.0; 3], sum);
                let axis = (0..3)
                    .max_by(|&a, &b| normal[a].abs().total_cmp(&normal[b].abs()))
                    .unwrap_or(2);
                let flat = points.iter().map(|point| [1, 2].map(|next| point[(axis + next) % 3]));
                clipper.earcut(flat, &[], &mut triangles);
            }
            // The clipper leaves out corners that lie on a straight edge, which would open the surface.
            if triangles.len() != 3 * (points.len() - 2) {
                triangles.clear();
                triangles.extend((2..points.len()).flat_map(|nth| [0, nth - 1, nth]));
            }
            facets.extend(
                triangles.as_chunks::<3>().0.iter().map(|corners| corners.map(|nth| points[nth])),
            );
        }
        if facets.is_empty() { Err("it holds no faces".into()) } else { Ok(facets) }
    }
}

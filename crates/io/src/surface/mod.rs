//! Triangulated surfaces, as files really come: unwelded, with flipped triangles, several
//! solids and holes.

mod hollows;
mod obj;
mod ply;
mod polygons;
mod shells;
mod stl;
mod weld;

use std::collections::BTreeMap;
use std::path::Path;

use haloflux_core::Result;
use haloflux_core::space::{Bounds, cross, difference, distance, dot, length};
use serde::Serialize;

use crate::files::{bad_input, ending, read_bytes};
use weld::Edges;

/// The numbers of three vertices.
pub type Triangle = [u32; 3];

/// A surface whose corners are welded, whose holes are covered, and whose shells are known.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Surface {
    /// The vertices of the file, and then the centre of each hole.
    pub vertices: Vec<[f64; 3]>,
    /// A point is inside the surface if it is in more shells of material than hollow ones.
    pub shells: Vec<Shell>,
    /// The triangles of each named solid or group, if the file has several.
    pub solids: BTreeMap<String, Vec<Triangle>>,
    /// The triangles in the file.
    pub triangles: usize,
    /// Their distinct corners.
    pub nodes: usize,
    /// Their area.
    pub area: f64,
    /// What the shells enclose, with the holes covered. Where they overlap it counts twice.
    pub volume: f64,
    /// The widest first.
    pub holes: Vec<Hole>,
    /// The box round it.
    pub bounds: Bounds,
}

/// Connected triangles that leave no edge open.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Shell {
    /// The triangles of the file, and those that cover its holes.
    pub triangles: Vec<Triangle>,
    /// Whether it lies within a body, and so bounds a cavity.
    pub is_hollow: bool,
}

/// Connected edges that lack a triangle on one side.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Hole {
    /// How many they are.
    pub edges: usize,
    /// The mean of their ends.
    pub center: [f64; 3],
    /// Their greatest extent along an axis.
    pub width: f64,
}

/// 170 million triangles in binary, or 30 million as text.
const MOST_BYTES: u64 = 8 << 30;

impl Surface {
    /// Reads an STL, OBJ or PLY file: ASCII or binary, plain or gzipped. Only an OBJ file is known by its name.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = read_bytes(path, MOST_BYTES).map_err(|cause| bad_input(path, cause))?;
        let whole = |facets| stl::RawFacets { facets, ..Default::default() };
        let bytes = if ending(path) == "ply" { crate::as_utf8(bytes) } else { bytes };
        let facets = match ending(path).as_str() {
            _ if ply::is_one(&bytes) => ply::parse(&bytes).map(whole),
            "obj" => obj::parse(&crate::text::decode(&bytes)),
            _ => stl::parse(&bytes),
        };
        // Welding needs the memory.
        drop(bytes);
        facets.and_then(Self::joined).map_err(|cause| bad_input(path, cause))
    }

    fn joined(
        stl::RawFacets { facets, names, lacks_its_end }: stl::RawFacets,
    ) -> Result<Self, String> {
        let (mut vertices, triangles) = weld::numbered(&facets);
        let mut solids = BTreeMap::<String, Vec<Triangle>>::new();
        for (nth, (first, name)) in names.iter().enumerate().filter(|_| names.len() > 1) {
            let end = names.get(nth + 1).map_or(triangles.len(), |next| next.0);
            solids.entry(name.clone()).or_default().extend(&triangles[*first..end]);
        }
        solids.retain(|_, own| !own.is_empty());
        let (mut triangles, mut edges) = weld::weld(&vertices, triangles);
        if triangles.is_empty() {
            return Err("none of its triangles has three distinct corners".into());
        }
        let mut is_used = vec![false; vertices.len()];
        triangles.as_flattened().iter().for_each(|&vertex| is_used[vertex as usize] = true);
        let used =
            || vertices.iter().zip(&is_used).filter(|vertex| *vertex.1).map(|vertex| *vertex.0);
        let (nodes, bounds) = (used().count(), Bounds::of(used()));
        let area =
            |&[a, b, c]: &stl::Facet| length(cross(difference(b, a), difference(c, a))) / 2.0;
        let holes = shells::close_holes(&mut vertices, &mut triangles, &edges);
        if !holes.is_empty() {
            if lacks_its_end {
                return Err("it is cut short: it has no `endsolid`, and its surface is open".into());
            }
            edges = Edges::of(&triangles);
        }
        let (shells, volume) = shells::shells(&vertices, &triangles, &edges);
        let area = facets.iter().map(area).sum();
        Ok(Self {
            vertices,
            shells,
            solids,
            triangles: facets.len(),
            nodes,
            area,
            volume,
            holes,
            bounds,
        })
    }

    /// Edges that lack a triangle on one side.
    pub fn open_edges(&self) -> usize {
        self.holes.iter().map(|hole| hole.edges).sum()
    }

    /// How many edges are open and where, in words, unless none is.
    pub fn open_edges_report(&self) -> Option<String> {
        const MOST_PLACES: usize = 4;
        let place = |hole: &Hole| {
            format!("{} round {:?}", hole.edges, hole.center.map(|along| along as f32))
        };
        let mut places: Vec<_> = self.holes.iter().take(MOST_PLACES).map(place).collect();
        if self.holes.len() > MOST_PLACES {
            places.push(format!("the rest in {} more places", self.holes.len() - MOST_PLACES));
        }
        (!places.is_empty())
            .then(|| format!("{} open edges: {}", self.open_edges(), places.join(", ")))
    }
}

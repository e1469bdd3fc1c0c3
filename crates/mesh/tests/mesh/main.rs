//! The tests of meshes, as one binary.

mod aerofoils;
mod distances;
mod duals;
mod face_lists;
mod files;
mod generators;
mod periodic;
mod sharing;
mod subdomains;

use haloflux_mesh::{BoxMesh, CellShape, MeshConfig};

/// A jittered box of each kind of cell, in many parts. Each is 2 long, and 1 along the other axes.
fn boxes() -> Vec<MeshConfig> {
    use CellShape::*;
    let plane = [Triangles, Quads, Mixed].map(|shape| (shape, &[14, 9][..]));
    let solid = [Tets, Pyramids, Prisms, Hexes, Mixed].map(|shape| (shape, &[6, 5, 4][..]));
    let config = |(shape, cells): (CellShape, &[usize])| {
        let mut cuboid = BoxMesh::new(cells);
        (cuboid.jitter, cuboid.size) = (0.15, Some([2.0, 1.0, 1.0][..cells.len()].to_vec()));
        let mut config = MeshConfig::from(cuboid).of_shape(shape);
        config.part_nodes = Some(40);
        config
    };
    plane.into_iter().chain(solid).map(config).collect()
}

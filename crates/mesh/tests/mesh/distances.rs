use haloflux_core::comm::in_process;
use haloflux_core::tuning::{Executor, Tuning};
use haloflux_mesh::{CellShape, MeshConfig, PlateMesh, RingMesh};

/// Each node's id, point and distance from the patches with these names, from all ranks.
fn distances(config: &MeshConfig, names: &[&str], ranks: usize) -> Vec<(u64, [f64; 3], f64)> {
    let lists = in_process(ranks, |comm| {
        let subdomain = config.distribute(comm, &Default::default())?;
        let names = Vec::from_iter(names.iter().map(|&name| name.to_owned()));
        let is_chosen = subdomain.metadata.select(&names, "names")?;
        let distances =
            subdomain.distances_to(&Executor::new(comm, Tuning::default())?, &is_chosen)?;
        Ok(Vec::from_iter(
            (0..subdomain.owned())
                .map(|node| (subdomain.ids[node], subdomain.points[node], distances[node])),
        ))
    });
    let mut all = lists.unwrap().concat();
    all.sort_by_key(|node| node.0);
    all
}

#[test]
fn distances_reach_faces_edges_and_corners_on_any_ranks() {
    for mut config in crate::boxes() {
        config.part_nodes = Some(16);
        let alone = distances(&config, &["x_max", "y_min"], 1);
        assert!(
            alone.iter().all(|&(_, [x, y, _], distance)| (distance - y.min(2.0 - x)).abs() < 1e-14)
        );
        assert_eq!(distances(&config, &["x_max", "y_min"], 7), alone);
    }
    for (cells, shape) in [(&[24, 12][..], CellShape::Triangles), (&[16, 6, 3], CellShape::Tets)] {
        let mut config = MeshConfig::from(PlateMesh::new(cells)).of_shape(shape);
        config.part_nodes = Some(16);
        for (_, point, distance) in distances(&config, &["plate"], 5) {
            let exact = point[0].min(0.0).hypot(point[cells.len() - 1]);
            assert!((distance - exact).abs() < 1e-14, "{distance} at {point:?}");
        }
    }
}

#[test]
fn the_nearest_face_may_be_on_any_rank() {
    let mut config = MeshConfig::from(RingMesh::new(&[40, 12], [1.0, 9.0]));
    config.part_nodes = Some(16);
    for (_, [x, y, _], distance) in distances(&config, &["outer"], 9) {
        // The outer boundary is a polygon, and each node lies on a ray to one of its corners.
        let exact = (9.0 - x.hypot(y)) * (std::f64::consts::PI / 40.0).cos();
        assert!((distance - exact).abs() < 1e-13, "{distance} at {x}, {y}");
    }
    assert!(distances(&config, &[], 2).iter().all(|node| node.2 == f64::INFINITY));
}

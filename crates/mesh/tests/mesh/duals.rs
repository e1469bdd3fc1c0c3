use haloflux_core::comm::{Comm, in_process};
use haloflux_core::reduce::{ExactSum, StateHash};
use haloflux_core::space::{difference, dot, length, sum};
use haloflux_core::team::Team;
use haloflux_mesh::{Dual, Mesh, MeshConfig, Subdomain};

use crate::boxes;

fn levels(comm: &dyn Comm, config: &MeshConfig) -> Vec<Dual> {
    let team = Team::new(comm.size().min(2)).unwrap();
    let mut levels =
        vec![Dual::median(&config.distribute(comm, &Default::default()).unwrap(), &team)];
    for _ in 0..3 {
        levels.push(levels.last().unwrap().agglomerated(comm, &team).unwrap().0);
    }
    levels
}

#[test]
fn volumes_are_closed_and_fill_the_mesh_on_every_level() {
    for config in boxes() {
        in_process(2, |comm| {
            for dual in levels(comm, &config) {
                for node in 0..dual.owned() {
                    let boundary_faces = dual
                        .boundary_faces_of(node)
                        .iter()
                        .map(|boundary_face| boundary_face.normal);
                    let normals = dual.edges(node).map(|edge| edge.normal).chain(boundary_faces);
                    assert!(length(normals.fold([0.0; 3], sum)) < 1e-14, "{config:?}");
                    assert!(dual.volumes[node] > 0.0);
                }
                let volume = ExactSum::from_iter(dual.volumes).total(comm)?;
                assert!((volume - 2.0).abs() < 1e-13, "{volume} for {config:?}");
            }
            Ok(())
        })
        .unwrap();
    }
}

#[test]
fn faces_point_at_neighbours_and_are_the_same_from_both_sides() {
    for config in boxes() {
        in_process(1, |comm| {
            let dual = &levels(comm, &config)[0];
            for node in 0..dual.owned() {
                for edge in dual.edges(node) {
                    let along = difference(dual.points[edge.neighbour], dual.points[node]);
                    assert!(dot(along, edge.normal) > 0.0, "{config:?}");
                    let back = dual.edges(edge.neighbour).find(|back| back.neighbour == node);
                    assert!(length(sum(edge.normal, back.unwrap().normal)) < 1e-15);
                }
            }
            let outwards = |boundary_face: &haloflux_mesh::BoundaryFace| {
                dot(boundary_face.normal, dual.points[boundary_face.node])
            };
            let divergence: f64 = dual.boundary_faces.iter().map(outwards).sum();
            assert!((divergence - 2.0 * dual.dimensions as f64).abs() < 1e-12);
            Ok(())
        })
        .unwrap();
    }
}

#[test]
fn a_coarse_level_has_at_most_a_third_of_the_nodes() {
    for config in boxes() {
        let counts =
            in_process(1, |comm| Ok(levels(comm, &config).iter().map(Dual::owned).collect()));
        let counts: &Vec<usize> = &counts.unwrap()[0];
        assert!(3 * counts[1] <= counts[0], "{counts:?} for {config:?}");
    }
}

#[test]
fn every_level_has_the_same_bits_on_any_ranks() {
    for config in boxes() {
        let hash = |comm: &dyn Comm| {
            let mut hash = StateHash::default();
            for dual in levels(comm, &config) {
                for node in 0..dual.owned() {
                    hash.add(dual.ids[node], dual.volumes[node]);
                    for (edge, nth) in dual.edges(node).zip(1..) {
                        let place = dual.ids[node] << 40 | dual.ids[edge.neighbour] << 8 | nth;
                        hash.add(place, dot(edge.normal, dual.points[edge.neighbour]));
                    }
                }
            }
            hash.global(comm)
        };
        // Seven ranks are more than some of the meshes have parts.
        let hashes = [1, 3, 7].map(|ranks| in_process(ranks, hash).unwrap()[0]);
        assert_eq!(hashes, [hashes[0]; 3], "{config:?}");
    }
}

#[test]
fn opposite_sides_of_one_name_do_not_cancel_on_coarse_levels() {
    // A strip of 16 flat cells, whose whole boundary is unnamed.
    let cells = (0..16).map(|n| format!("9 {} {} {} {}\n", 2 * n, 2 * n + 2, 2 * n + 3, 2 * n + 1));
    let points = (0..34).map(|n| format!("{} {}\n", n / 2, 0.125 * f64::from(n % 2)));
    let (cells, points) = (String::from_iter(cells), String::from_iter(points));
    let text = format!("NDIME= 2\nNELEM= 16\n{cells}NPOIN= 34\n{points}NMARK= 0\n");
    let sides = in_process(1, |comm| {
        let subdomain = Subdomain::distribute(comm, Some(Mesh::parse(text.clone().into())?), 64)?;
        let team = Team::default();
        let (coarse, _) = Dual::median(&subdomain, &team).agglomerated(comm, &team)?;
        Ok(coarse
            .boundary_faces
            .iter()
            .map(|boundary_face| boundary_face.normal[1].abs())
            .sum::<f64>())
    });
    assert_eq!(sides.unwrap(), [32.0]);
}

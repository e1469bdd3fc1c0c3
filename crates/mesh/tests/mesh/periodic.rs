use std::collections::BTreeMap;

use haloflux_core::Result;
use haloflux_core::comm::{Comm, in_process};
use haloflux_core::reduce::ExactSum;
use haloflux_core::space::{length, sum};
use haloflux_core::team::Team;
use haloflux_mesh::{Dual, MeshConfig, Subdomain};

fn joined(comm: &dyn Comm, config: &MeshConfig, names: &[&str]) -> Result<Subdomain> {
    let boundaries = BTreeMap::from_iter(names.iter().map(|&name| (name.to_owned(), None)));
    config
        .clone()
        .with_periodic(&boundaries, |partner| Some(partner))
        .distribute(comm, &Default::default())
}

#[test]
fn the_volumes_of_a_periodic_mesh_are_closed_on_every_level() {
    let ends = ["x_min", "x_max", "y_min", "y_max", "z_min", "z_max"];
    for (text, names, nodes) in [
        ("box.cells = [9, 7]\nshape = 'mixed'", &ends[..4], 63),
        ("box.cells = [5, 4, 1]\nshape = 'prisms'", &ends[..], 20),
        ("box.cells = [5, 4, 3]\nshape = 'hexes'", &ends[..], 60),
        (
            "ring = { cells = [6, 4, 2], radii = [1, 2], angle = 50 }",
            &["start", "end", "y_min", "y_max"],
            60,
        ),
    ] {
        let config: MeshConfig = toml::from_str(&format!("{text}\npart_nodes = 16")).unwrap();
        let volume = config.load(&Default::default()).unwrap().volume();
        for config in [config.clone(), config.in_simplices()] {
            in_process(3, |comm| {
                let fine = Dual::median(&joined(comm, &config, names)?, &Team::default());
                assert_eq!(comm.total(fine.owned() as u64)?, nodes, "{text}");
                for dual in [fine.agglomerated(comm, &Team::default())?.0, fine] {
                    assert!(
                        (ExactSum::from_iter(dual.volumes.iter().copied()).total(comm)? / volume
                            - 1.0)
                            .abs()
                            < 1e-12,
                        "{text}"
                    );
                    for node in 0..dual.owned() {
                        let normals = dual
                            .edges(node)
                            .map(|edge| edge.normal)
                            .chain(dual.boundary_faces_of(node).iter().map(|face| face.normal));
                        assert!(length(normals.fold([0.0; 3], sum)) < 1e-14, "{text}");
                    }
                }
                Ok(())
            })
            .unwrap();
        }
    }
}

#[test]
fn the_nearest_wall_may_be_in_the_next_period() {
    let config: MeshConfig = toml::from_str(
        "channel = { cells = [64, 6], size = [2.2, 0.41], center = [0.2, 0.2], radius = 0.05 }",
    )
    .unwrap();
    in_process(2, |comm| {
        let mesh = joined(comm, &config, &["inlet", "outlet"])?;
        let distances =
            mesh.distances_to(comm, &mesh.metadata.select(&["cylinder".into()], "")?)?;
        for (distance, [x, y, _]) in distances.into_iter().zip(&mesh.points) {
            assert!((distance + 0.05 - (x - 0.2).abs().min(2.4 - x).hypot(y - 0.2)).abs() < 1e-4);
        }
        Ok(())
    })
    .unwrap();
}

#[test]
fn sides_that_do_not_match_are_refused() {
    for (text, names, words) in [
        ("box.cells = [4, 3]", &["x_min"][..], "no other periodic boundary matches"),
        ("box.cells = [4, 3]", &["x_min", "y_max"], "one has 3 faces, and the other 4"),
        ("box = { cells = [4, 30], jitter = 0.2 }", &["x_min", "x_max"], "has no partner"),
        ("box.cells = [4, 3]", &["x_min", "x_mx"], "x_max"),
    ] {
        let config = toml::from_str(text).unwrap();
        let message = in_process(2, |comm| joined(comm, &config, names)).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

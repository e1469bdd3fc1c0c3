//! Walls between the cells of a mesh, and the regions that they seal off.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::grid_meshes::{GridMesh, is_at};
use crate::harness::*;
use crate::mesh_cases::*;

const FEM: &str =
    "fem.viscosity = 1\nmesh.file = 'mesh.su2'\n[boundaries]\nwalls = 'wall'\nout = 'outlet'\n";

#[test]
fn a_splitter_makes_two_channels_with_four_times_the_resistance() {
    for name in ["walls", "splitter"] {
        let middle = |axis, at: [f64; 3]| (axis == 1 && is_at(at[1], 0.5)).then_some(name);
        let scratch = with_mesh(GridMesh::new(&[16, 16], 1.0 / 16.0).duct(middle));
        let case = format!("{FEM}in.outlet.pressure = 48\n")
            .replace("mesh.file", "mesh.refine = 1\nmesh.file");
        if name == "splitter" {
            // A group that has only inner faces is a wall only if the case says so.
            assert_near(&solve(&scratch, &case), "out.outflow", 4.0, 0.005);
            pose(&scratch, &format!("{case}splitter = 'outlet'"));
            scratch.run("run flow.toml").fails(2, &["only a wall can lie between two cells"]);
        }
        let own = if name == "splitter" { "splitter = 'wall'" } else { "" };
        assert_near(&solve(&scratch, &(case + own)), "out.outflow", 1.0, 0.005);
    }
}

#[test]
fn a_wall_across_a_duct_holds_the_whole_pressure() {
    for cells in [&[8, 4][..], &[8, 4, 4]] {
        let across = |axis, at: [f64; 3]| (axis == 0 && is_at(at[0], 1.0)).then_some("gate");
        let scratch = with_mesh(GridMesh::new(cells, 0.25).duct(across));
        let summary = solve(&scratch, &format!("{FEM}gate = 'wall'\nin.outlet.pressure = 500"));
        assert_eq!(result(&summary, "out.outflow"), 0.0);
        assert_near(&summary, "force_x", 500.0, 1e-12);
        pose(&scratch, &format!("{FEM}gate = 'wall'\nin.inlet.flow_rate = 1e-9"));
        scratch.run("run flow.toml --ranks 2").fails(2, &["more enters than leaves by `in`"]);
    }
}

#[test]
fn regions_that_touch_in_a_point_exchange_nothing() {
    let scratch = with_mesh(
        "NDIME= 2\nNELEM= 2\n9 0 1 2 3\n9 2 4 5 6\nNPOIN= 7\n0 0\n1 0\n1 1\n0 1\n2 1\n2 2\n1 2\nNMARK= 2
         MARKER_TAG= in\nMARKER_ELEMS= 1\n3 3 0\nMARKER_TAG= out\nMARKER_ELEMS= 1\n3 4 5\n".into(),
    );
    let case = format!("mesh.refine = 3\n{}", FEM.replace("walls", "unnamed"));
    assert_eq!(
        result(&solve(&scratch, &format!("{case}in.outlet.pressure = 5")), "out.outflow"),
        0.0
    );
    pose(&scratch, &format!("{case}in.inlet.flow_rate = 1"));
    scratch.run("run flow.toml").fails(2, &["more enters than leaves"]);
}

#[test]
fn a_plate_with_free_ends_has_ackerets_lift() {
    let plate = |axis, [x, y, _]: [f64; 3]| {
        (axis == 1 && is_at(y, 1.0) && (0.25..1.25).contains(&x)).then_some("plate")
    };
    let scratch = with_mesh(GridMesh::new(&[64, 64], 1.0 / 32.0).duct(plate));
    let case = "flow = { mach = 2, alpha = 2 }\nmesh.file = 'mesh.su2'\nfv.residual_drop = 5
        boundaries = { in = 'farfield', out = 'farfield', walls = 'farfield', plate = 'wall' }";
    let summary = solve(&scratch, case);
    assert_near(&summary, "cl", 4.0 * 2f64.to_radians() / 3f64.sqrt(), 0.03);
    assert_eq!(scratch.summary("run flow.toml --ranks 3")["results"], summary["results"]);
}

proptest! {
    #![proptest_config(Config { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// A duct runs between a stirred chamber and a still one. Each has baffles at random, which make
    /// T junctions, free ends and sealed pockets. Only the duct's middle row is sure to stay open.
    #[test]
    fn sealed_regions_exchange_nothing_and_mass_balances(
        is_solid in any::<bool>(),
        picks in prop::collection::vec(0..5, 997),
        slot in 2..4usize,
        shear in -0.3..0.3f64,
        walls in prop::sample::select(vec!["wall", "slip"]),
    ) {
        let warp = |[x, y, z]: [f64; 3]| [x + shear * y + 0.1 * (y * z).sin(), y + 0.2 * x.sin() * f64::from(y < 13.0), z];
        let mesh = GridMesh { cells: if is_solid { &[8, 13, 3] } else { &[8, 13] }, edge: 1.0, warp: &warp };
        let scratch = with_mesh(mesh.su2(|axis, at @ [x, y, z]| {
            let is_outer = at[axis] == 0.0 || at[axis] == mesh.cells[axis] as f64;
            let pick = picks[(2.0 * x + 34.0 * y + 918.0 * z) as usize % picks.len()];
            match (axis, is_outer) {
                (0, true) if x == 0.0 && (5.0..5.0 + slot as f64).contains(&y) => Some("in"),
                (0, true) if x == 8.0 && (4.0..9.0).contains(&y) => Some("out"),
                (1, true) if y == 0.0 => Some("vent"),
                (1, true) => Some("lid"),
                (_, true) => Some("sides"),
                (1, false) if y == 4.0 || y == 9.0 => Some("sides"),
                _ => (pick == 0 && x > 1.0 && !(5.0..=7.0).contains(&y)).then_some("baffles"),
            }
        }));
        let run = |rate: f64, lid: f64, flags: &str| {
            pose(&scratch, &format!(
                "fem = {{ viscosity = 1, residual_drop = 11, forces.on = ['lid'] }}
                mesh = {{ file = 'mesh.su2', part_nodes = 48 }}
                [boundaries]
                in.inlet.flow_rate = {rate}
                lid.velocity = [{lid}, 0{}]
                out = 'outlet'
                vent.outlet.pressure = 7
                sides = '{walls}'
                baffles = 'wall'",
                if is_solid { ", 0" } else { "" },
            ));
            scratch.summary(&format!("run flow.toml --threads 1 {flags}"))
        };
        let (both, stirred, fed) = (run(2.0, 1.0, ""), run(0.0, 1.0, ""), run(2.0, 0.0, ""));
        assert_near(&both, "in.outflow", -2.0, 1e-12);
        assert_near(&both, "out.outflow", 2.0, 1e-8);
        assert_near(&both, "in.pressure", result(&fed, "in.pressure"), 1e-8);
        assert_near(&both, "force_x", result(&stirred, "force_x"), 1e-8);
        assert_near(&both, "vent.pressure", 7.0, 1e-12);
        for (summary, name) in [(&both, "vent.outflow"), (&stirred, "out.outflow"), (&fed, "force_x")] {
            prop_assert!(result(summary, name).abs() < 1e-12, "{name}: {summary}");
        }
        prop_assert_eq!(&run(2.0, 1.0, "--ranks 3")["state_hash"], &both["state_hash"]);
    }
}

/// One baffle seals a corner off, and one is a single face, whose nodes are doubled only once it is refined.
#[test]
fn ranks_refine_a_mesh_and_cut_it_open_as_one_that_holds_it_whole() {
    use haloflux::mesh::{Mesh, MeshConfig, PartsFile};
    for cells in [&[8, 8][..], &[8, 8, 3]] {
        let walls = |axis, [x, y, z]: [f64; 3]| {
            let is_corner = x.max(y) == 3.0 && axis < 2;
            (is_corner || axis == 0 && [x, y] == [6.0, 5.5] && (z == 0.0 || z == 1.5))
                .then_some("baffles")
        };
        let scratch = with_mesh(GridMesh::new(cells, 1.0).su2(walls));
        let (file, parts) = (scratch.path("mesh.su2"), scratch.path("mesh.parts"));
        PartsFile::write(&parts, Mesh::read(&file).unwrap(), &["baffles".into()], 16).unwrap();
        for (refine, path, ranks) in [(0, &parts, 3), (1, &file, 1), (2, &parts, 7)] {
            let config = |path| {
                let mut config = MeshConfig::file(path).with_walls(["baffles".into()]);
                (config.refine, config.part_nodes) = (refine, Some(16));
                config
            };
            let whole = config(&file).load(&Default::default()).unwrap();
            let (config, inputs) = (config(path), Default::default);
            let shares =
                haloflux::comm::in_process(ranks, |comm| config.distribute(comm, &inputs()))
                    .unwrap();
            let expected = haloflux::comm::in_process(1, |comm| {
                haloflux::mesh::Subdomain::distribute(comm, Some(whole.clone()), 16)
            });
            let expected = &expected.unwrap()[0].metadata;
            for own in &shares {
                let ours = &own.metadata;
                assert_eq!(
                    (ours.size, ours.fingerprint, ours.regions()),
                    (whole.size(), expected.fingerprint, 2)
                );
                for (_, cell) in own.cells.iter() {
                    let is_in_corner = cell.iter().all(|&node| {
                        own.points[node as usize][..2].iter().all(|&along| along <= 3.0)
                    });
                    assert!(
                        cell.iter().all(|&node| (own.region(node as usize) == 0) == is_in_corner)
                    );
                }
            }
        }
    }
}

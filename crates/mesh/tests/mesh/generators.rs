use std::f64::consts::PI;

use haloflux_mesh::{BoxMesh, ChannelMesh, Mesh, MeshConfig, NacaMesh, PlateMesh, RingMesh};

use crate::boxes;

fn load(config: impl Into<MeshConfig>) -> Mesh {
    config.into().load(&Default::default()).unwrap()
}

#[test]
fn refinement_keeps_the_volume_and_the_names_of_every_shape() {
    for config in boxes() {
        let coarse = load(config);
        let fine = coarse.refined().unwrap().sound().unwrap();
        assert!((fine.volume() - 2.0).abs() < 1e-13);
        assert_eq!(fine.patches, coarse.patches);
        assert_eq!(fine.faces.len(), coarse.faces.len() << (coarse.dimensions - 1));
        assert!(fine.points.len() >= coarse.points.len() + coarse.size().edges());
    }
}

#[test]
fn a_census_counts_what_the_generator_makes() {
    let others = [NacaMesh::new(&[32, 8]).into(), PlateMesh::new(&[12, 6, 2]).into()];
    let channels = [&[30, 5][..], &[16, 3, 4]].map(|cells| ChannelMesh::new(cells).into());
    let whole = Vec::from_iter(boxes().into_iter().chain(others).chain(channels));
    for config in whole.iter().flat_map(|config| [config.clone(), config.clone().in_simplices()]) {
        let metadata =
            haloflux_core::comm::in_process(1, |comm| config.metadata(comm, &Default::default()));
        let (metadata, mesh) = (&metadata.unwrap()[0], load(config));
        assert_eq!(
            (metadata.size.nodes, metadata.size.cells),
            (mesh.size().nodes, mesh.size().cells)
        );
        assert_eq!(metadata.names(), mesh.metadata().names());
    }
}

#[test]
fn an_aerofoil_has_the_area_of_its_formula() {
    for (digits, thickness) in [("0012", 0.12), ("4412", 0.12), ("2406", 0.06), ("0030", 0.3)] {
        let mut naca = NacaMesh::new(&[256, 16]);
        naca.digits = digits.into();
        let mesh = load(naca);
        let wall = mesh.patches.iter().position(|patch| patch.names == ["airfoil"]).unwrap();
        let faces = mesh.faces.iter().filter(|face| face.patch as usize == wall);
        let areas = faces.map(|face| {
            let [from, to] = [0, 1].map(|end| mesh.points[face.corners()[end] as usize]);
            0.5 * (to[0] * from[1] - from[0] * to[1])
        });
        // The integral of the thickness with a closed trailing edge.
        let share = areas.sum::<f64>() / (0.68088 * thickness);
        assert!((share - 1.0).abs() < 0.01, "{digits}: {share}");
        assert!((mesh.bounds().max[0] / 100.0 - 1.0).abs() < 0.25, "{:?}", mesh.bounds());
    }
}

#[test]
fn cells_split_into_simplices_that_meet_face_to_face() {
    for config in boxes() {
        let split = load(config).into_simplices().sound().unwrap();
        assert!((split.volume() - 2.0).abs() < 1e-13);
        // Refinement finds the boundary anew, and would add any face that has no partner.
        let fine = split.refined().unwrap().sound().unwrap();
        assert_eq!(fine.patches, split.patches);
        assert_eq!(fine.faces.len(), split.faces.len() << (split.dimensions - 1));
    }
}

#[test]
fn a_channel_has_its_volume_less_the_cylinder() {
    for (cells, center) in
        [(&[128, 6][..], [0.2, 0.2]), (&[128, 6], [2.1, 0.3]), (&[128, 4, 3], [0.5, 0.2])]
    {
        let mut channel = ChannelMesh::new(cells);
        channel.center = center;
        let (size, mesh) = (channel.size.clone(), load(MeshConfig::from(channel).in_simplices()));
        let area = size[0] * size[1] - PI * 0.05 * 0.05;
        assert!((mesh.volume() / (area * size.get(2).unwrap_or(&1.0)) - 1.0).abs() < 1e-5);
        assert_eq!(mesh.metadata().names(), ["cylinder", "inlet", "outlet", "walls"]);
    }
}

#[test]
fn a_ring_that_is_not_stretched_has_even_layers() {
    let mut ring = RingMesh::new(&[12, 4], [1.0, 9.0]);
    ring.stretch = Some(1.0);
    let radii = load(ring).points.into_iter().map(|[x, y, _]| (1e9 * x.hypot(y)).round() as u64);
    let expected = [1, 3, 5, 7, 9].map(|radius| radius * 1_000_000_000);
    assert_eq!(std::collections::BTreeSet::from_iter(radii), expected.into());
}

#[test]
fn a_ring_and_its_sector_have_their_areas() {
    let mut ring = RingMesh::new(&[400, 4], [1.0, 2.0]);
    assert!((load(ring.clone()).volume() / (3.0 * PI) - 1.0).abs() < 1e-4);
    ring.angle = Some(90.0);
    assert!((load(ring).volume() / (0.75 * PI) - 1.0).abs() < 1e-4);
}

#[test]
fn a_generator_can_be_sized_by_its_nodes() {
    let config = MeshConfig::from(BoxMesh::new(&[4, 4, 4])).with_nodes(30_000).unwrap();
    assert!(load(config).points.len().abs_diff(30_000) < 3000);
}

#[test]
fn bad_settings_are_named() {
    for (table, expected) in [
        ("", "exactly one of"),
        ("box.cells = [4]", "mesh.box.cells"),
        ("box.cells = [4, 4]\nshape = 'tets'", "tets need 3 counts"),
        ("box.cells = [4, 4]\nrefine = 40", "mesh.refine"),
        ("naca = { cells = [32, 8], digits = '12' }", "mesh.naca.digits"),
        ("ring = { cells = [8, 8], radii = [2.0, 1.0] }", "mesh.ring.radii"),
        ("file = 'nowhere.msh'", "cannot read nowhere.msh"),
    ] {
        let config: MeshConfig = toml::from_str(table).unwrap();
        let message = config.load(&Default::default()).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

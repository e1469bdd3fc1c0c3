//! A mesh that no rank holds whole is the mesh that one would.

use haloflux_core::comm::in_process;
use haloflux_mesh::{Mesh, MeshConfig, PartsFile, Shape, Subdomain};

const BAR: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/mesh/files/bar_41_ascii.msh");

fn shared(config: &MeshConfig, ranks: usize) -> Vec<Subdomain> {
    in_process(ranks, |comm| config.distribute(comm, &Default::default())).unwrap()
}

/// The ids of each part's nodes.
fn parts(subdomains: &[Subdomain]) -> Vec<&[u64]> {
    subdomains.iter().flat_map(|own| own.parts.iter().map(|part| &own.ids[part.clone()])).collect()
}

/// Checkpoints of the first release know their meshes by these hashes of all points and cells, in order.
#[test]
fn generators_and_refinement_number_nodes_and_cells_as_a_whole_mesh_does() {
    let channel = |cells, size| {
        format!(
            "channel = {{ cells = {cells}, size = {size}, center = [0.5, 0.2], radius = 0.05 }}"
        )
    };
    for (text, hashes) in [
        (format!("file = '{BAR}'\nrefine = 2"), [0xdad1_6841_cf79_4395, 0x9814_3953_a0e2_1009]),
        (
            channel("[24, 5, 4]", "[2.5, 0.41, 0.41]"),
            [0x9617_2e54_b413_606a, 0xf92c_8515_7fe8_4400],
        ),
        (channel("[520, 220]", "[2.5, 0.41]"), [0x4cbe_5b21_f296_151a, 0x45d5_c66a_7c50_2eec]),
        (
            "ring = { cells = [130, 40, 26], radii = [1, 2] }\nshape = 'mixed'".into(),
            [0x8ae4_6b2b_4607_d225, 0xc1b6_7750_72cb_f7e0],
        ),
    ] {
        let config: MeshConfig = toml::from_str(&text).unwrap();
        let (whole, three, split) = (
            config.load(&Default::default()).unwrap(),
            shared(&config, 3),
            shared(&config.clone().in_simplices(), 2),
        );
        assert_eq!(
            [three[0].metadata.fingerprint, split[0].metadata.fingerprint],
            hashes,
            "{text}"
        );
        assert_eq!(three[0].metadata.size, whole.size());
        assert_eq!(
            three.iter().map(|own| own.own_faces().count()).sum::<usize>(),
            whole.faces.len()
        );
        assert!(three.iter().all(|own| {
            own.ids.iter().zip(&own.points).all(|(&id, point)| whole.points[id as usize] == *point)
        }));
        assert!(parts(&three) == parts(&split), "{text}");
    }
}

#[test]
fn a_file_of_parts_gives_the_subdomains_of_its_mesh_and_finds_any_damage() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("bar.parts");
    PartsFile::write(&path, Mesh::read(BAR.as_ref()).unwrap(), &[], 16).unwrap();
    for (refine, ranks) in [(0, 1), (0, 3), (1, 7)] {
        let [original, cut] = [BAR.as_ref(), &*path].map(|file| {
            let mut config = MeshConfig::file(file);
            (config.part_nodes, config.refine, config.scale) = (Some(16), refine, Some(0.001));
            let all = shared(&config, ranks).into_iter();
            Vec::from_iter(all.map(|own| {
                (
                    own.metadata.fingerprint,
                    own.parts,
                    own.ids,
                    own.points,
                    own.cells,
                    own.cell_ids,
                    own.faces,
                )
            }))
        });
        assert!(original == cut);
    }
    let bytes = std::fs::read(&path).unwrap();
    for place in (8..bytes.len()).step_by(97) {
        let mut damaged = bytes.clone();
        damaged[place] ^= 0x10;
        for contents in [&damaged, &bytes[..place]] {
            std::fs::write(&path, contents).unwrap();
            let error =
                in_process(2, |comm| MeshConfig::file(&path).distribute(comm, &Default::default()))
                    .unwrap_err();
            assert!(error.to_string().contains("from byte "), "{error}");
        }
    }
}

#[test]
fn parts_have_equal_work_and_a_short_cut() {
    let config: MeshConfig = toml::from_str("box.cells = [31, 31, 31]").unwrap();
    let whole = shared(&config, 1).remove(0);
    let part_of = |node: u32| whole.parts.partition_point(|part| part.end <= node as usize);
    let edges = whole
        .cells
        .of(Shape::Hex)
        .flat_map(|cell| Shape::Hex.edges().iter().map(|ends| ends.map(|end| cell[end])));
    let cut = std::collections::BTreeSet::from_iter(
        edges.filter(|&[a, b]| part_of(a) != part_of(b)).map(|[a, b]| [a.min(b), a.max(b)]),
    );
    // Cubes of 8 nodes a side would cut 9 planes of 32 by 32 edges.
    assert!(whole.parts.len() == 64 && cut.len() < 9216 * 5 / 4, "{}", cut.len());
    assert!(whole.parts.iter().all(|part| (460..570).contains(&part.len())));
}

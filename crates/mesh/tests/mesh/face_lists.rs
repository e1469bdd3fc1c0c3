//! Fluent's and OpenFOAM's files, written here from a mesh of all solid shapes.

use std::collections::BTreeMap;

use haloflux_mesh::Mesh;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::files::{BAR, parse};

/// Its corners, and its cells.
type ListedFace = (Vec<u32>, Vec<u32>);

/// The inner ones come first, and their count is given.
fn faces_of(mesh: &Mesh) -> (Vec<ListedFace>, usize) {
    let mut faces = BTreeMap::new();
    for ((shape, cell), number) in mesh.cells.iter().zip(0..) {
        for corners in
            shape.faces().iter().map(|face| Vec::from_iter(face.iter().map(|&nth| cell[nth])))
        {
            let mut key = corners.clone();
            key.sort_unstable();
            faces.entry(key).or_insert((corners, Vec::new())).1.push(number);
        }
    }
    let (inner, outer): (Vec<_>, Vec<_>) = faces.into_values().partition(|face| face.1.len() == 2);
    let count = inner.len();
    ([inner, outer].concat(), count)
}

fn fluent(mesh: &Mesh) -> String {
    let ((faces, inner), axes) = (faces_of(mesh), mesh.dimensions);
    let points =
        String::from_iter(mesh.points.iter().map(|point| {
            format!("{}\n", point.map(|along| format!("{along:e}"))[..axes].join(" "))
        }));
    let mut text = format!(
        "(0 \"a (bar\")\n(2 {axes})\n(13 (0 1 {:x} 0))\n(10 (1 1 {:x} 1 {axes})(\n{points}))\n",
        faces.len(),
        mesh.points.len()
    );
    for (head, places) in [("2", 0..inner), ("b", inner..faces.len())] {
        text += &format!("(13 ({head} {:x} {:x} {head} 0)\n(\n", places.start + 1, places.end);
        for (corners, cells) in &faces[places] {
            let numbers = String::from_iter(
                corners.iter().chain(cells).map(|number| format!(" {:x}", number + 1)),
            );
            text += &format!("{}{numbers}{}\n", corners.len(), " 0".repeat(2 - cells.len()));
        }
        text += "))\n";
    }
    text + "(45 (11 wall outside)())\n"
}

/// The five files.
fn foam(mesh: &Mesh, is_binary: bool) -> [(&'static str, Vec<u8>); 5] {
    let (faces, inner) = faces_of(mesh);
    let list = |count: usize, text: String, bytes: Vec<u8>| {
        [format!("{count}\n(").into(), if is_binary { bytes } else { text.into() }, b")\n".to_vec()]
            .concat()
    };
    let labels = |all: Vec<u32>| {
        list(
            all.len(),
            all.iter().map(|own| format!("{own}\n")).collect(),
            all.iter().flat_map(|own| own.to_le_bytes()).collect(),
        )
    };
    let text = mesh.points.iter().map(|[x, y, z]| format!("({x} {y} {z})\n")).collect();
    let points = list(
        mesh.points.len(),
        text,
        mesh.points.iter().flatten().flat_map(|own| own.to_le_bytes()).collect(),
    );
    let ends = faces.iter().scan(0, |end, face| {
        Some(std::mem::replace(end, *end + face.0.len() as u32) + face.0.len() as u32)
    });
    let (class, corners) = match is_binary {
        true => (
            "faceCompactList",
            [
                labels([0].into_iter().chain(ends).collect()),
                labels(faces.iter().flat_map(|face| face.0.clone()).collect()),
            ]
            .concat(),
        ),
        false => (
            "faceList",
            [
                b"(".to_vec(),
                faces.iter().flat_map(|face| labels(face.0.clone())).collect(),
                b")".to_vec(),
            ]
            .concat(),
        ),
    };
    let cells = |side| labels(faces.iter().filter_map(|face| face.1.get(side).copied()).collect());
    let boundary = format!(
        "1 ( outside {{ type wall; inGroups 1(wall); nFaces {}; startFace {inner}; }} )",
        faces.len() - inner
    );
    let format = if is_binary { "binary" } else { "ascii" };
    let header = format!(
        "/* a\nbar */\nFoamFile\n{{ format {format}; arch \"LSB;label=32;scalar=64\"; class {class}; }}\n// * * //\n"
    );
    [
        ("points", points),
        ("faces", corners),
        ("owner", cells(0)),
        ("neighbour", cells(1)),
        ("boundary", boundary.into()),
    ]
    .map(|(name, body)| (name, [header.as_bytes(), &body].concat()))
}

fn read_foam(files: &[(&str, Vec<u8>)]) -> Result<Mesh, String> {
    let case = tempfile::tempdir().unwrap();
    let folder = case.path().join("constant/polyMesh");
    std::fs::create_dir_all(&folder).unwrap();
    files.iter().for_each(|(name, bytes)| std::fs::write(folder.join(name), bytes).unwrap());
    Mesh::read(case.path()).and_then(Mesh::sound).map_err(|error| error.to_string())
}

#[test]
fn a_list_of_faces_gives_its_cells() {
    let (bar, plane) =
        (parse(BAR[0]).unwrap(), crate::boxes()[2].load(&Default::default()).unwrap());
    let text = fluent(&bar);
    let of_bar = [
        parse(&text),
        parse(text.replace('\n', "\r\n")),
        read_foam(&foam(&bar, false)),
        read_foam(&foam(&bar, true)),
    ];
    for (mesh, original) in
        of_bar.into_iter().map(|mesh| (mesh, &bar)).chain([(parse(fluent(&plane)), &plane)])
    {
        let mesh = mesh.unwrap();
        assert_eq!((mesh.size(), mesh.metadata().names()), (original.size(), vec!["outside"]));
        assert!((mesh.volume() - 2.0).abs() < 1e-13);
    }
}

#[test]
fn zones_of_cells_are_regions() {
    let bar = parse(BAR[0]).unwrap();
    let count = bar.cells.iter().count();
    let zones = format!(
        "(12 (1a 1 3 11 0))(12 (1b 4 {count:x} 1 0))(45 (26 solid plate)())(45 (27 fluid air)())"
    );
    let regions = parse(fluent(&bar) + &zones).unwrap().survey().regions;
    assert_eq!(regions, [("air".into(), count - 3), ("plate".into(), 3)]);
    let zones = "FoamFile { format ascii; class regIOobject; }
        2 ( plate { type cellZone; cellLabels List<label> 3(4 0 1); } chip { type cellZone; cellLabels 2(1 2); } )";
    let files = [&foam(&bar, false)[..], &[("cellZones", zones.into())]].concat();
    let regions = read_foam(&files).unwrap().survey().regions;
    assert_eq!(regions, [("chip".into(), 2), ("plate".into(), 3)]);
}

#[test]
fn a_polyhedron_and_a_binary_file_of_fluents_are_refused() {
    let pentagon = "(2 2)(10 (1 1 5 1 2)(0 0 2 0 2 1 1 2 0 1))(13 (3 1 5 3 2)(1 2 1 0 2 3 1 0 3 4 1 0 4 5 1 0 5 1 1 0))";
    assert!(parse(pentagon).unwrap_err().contains("cell 1, at [0.0, 0.0, 0.0], has 5 faces"));
    assert!(
        parse("(2 3)\n(3010 (1 1 5 1 3)(").unwrap_err().contains("line 2: it is a binary file")
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000, rng_seed: RngSeed::Fixed(27), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn a_damaged_or_cut_file_gives_a_message_or_a_mesh(file in 0..11_usize, share in 0.0..0.9, byte: u8, is_cut: bool) {
        let bar = parse(BAR[0]).unwrap();
        let mut files = if file == 10 { vec![("", fluent(&bar).into())] } else { foam(&bar, file >= 5).to_vec() };
        let bytes = &mut files[file % 5].1;
        let place = (share * bytes.len() as f64) as usize;
        bytes[place] = if byte < 128 { b"0123456789af() -"[usize::from(byte) % 16] } else { byte };
        bytes.truncate(if is_cut { place } else { usize::MAX });
        match if file == 10 { parse(&files[0].1) } else { read_foam(&files) } {
            Ok(mesh) => prop_assert!(!is_cut && mesh.volume() > 0.0),
            Err(message) => prop_assert!(!is_cut || place == 0 || message.contains("line ") || message.contains("byte "), "{message}"),
        }
    }
}

use haloflux_mesh::{Mesh, Shape, UNNAMED};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// One mesh as Gmsh saves it. `files/make.py` writes them.
pub const BAR: [&[u8]; 5] = [
    include_bytes!("files/bar_22_ascii.msh"),
    include_bytes!("files/bar_41_ascii.msh"),
    include_bytes!("files/bar_text.su2"),
    include_bytes!("files/bar_22_binary.msh"),
    include_bytes!("files/bar_41_binary.msh"),
];

/// A unit square of two triangles of either hand, with sparse tags and a node that none uses.
const SQUARE: &str = "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Comments\n$Nodes follow\n$EndComments\n\
    $PhysicalNames\n1\n1 7 \"lower wall\"\n$EndPhysicalNames\n\
    $Nodes\n5\n10 0 0 0\n9000000000 1 0 0\n30 1 1 0\n40 0 1 0\n50 9 9 0\n$EndNodes\n\
    $Elements\n4\n1 15 2 0 1 50\n2 1 2 7 1 10 9000000000\n\
    3 2 2 0 1 10 9000000000 30\n4 2 2 0 1 10 40 30\n$EndElements\n";

const SU2_SQUARE: &str = "% a square\nNZONE= 1\nNDIME= 2\nNPOIN= 4 4\n0 0 0\n1.0E+00 0 1\n1 1 2\n0 1 3\n\
    NELEM= 2\n5 0 1 2 0\n5 0 3 2 1\nNMARK= 1\nMARKER_TAG= lower wall\nMARKER_ELEMS= 1\n3 0 1\n\
    FFD_NBOX= 1\nFFD_CORNER_POINTS= 1\n0.5 0.5\n";

pub fn parse(text: impl AsRef<[u8]>) -> Result<Mesh, String> {
    Mesh::parse(text.as_ref().to_vec()).and_then(Mesh::sound).map_err(|error| error.to_string())
}

#[test]
fn one_mesh_is_the_same_in_every_format() {
    let first = parse(BAR[0]).unwrap();
    for shape in [Shape::Tet, Shape::Pyramid, Shape::Prism, Shape::Hex] {
        assert!(first.size().cells[shape as usize] > 0, "{shape:?}");
    }
    for mesh in BAR.map(|bytes| parse(bytes).unwrap()) {
        assert!((mesh.volume() - 2.0).abs() < 1e-14);
        assert_eq!(mesh.size(), first.size());
        assert_eq!(mesh.groups, first.groups);
        assert_eq!(mesh.metadata().names(), ["inlet", "walls"]);
    }
}

#[test]
fn text_is_read_however_it_was_saved() {
    let texts = BAR[..3].iter().map(|bytes| std::str::from_utf8(bytes).unwrap());
    for text in texts.chain([SQUARE, SU2_SQUARE]) {
        let plain = parse(text).unwrap();
        let wide = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let edited = [
            text.replace('\n', "\r\n"),
            text.replace('\n', "\r"),
            text.replace('\n', " \t\n\n"),
            text.replace('\n', "\n  "),
            format!("\u{feff}{}", text.trim_end()),
        ];
        for bytes in edited.map(String::into_bytes).into_iter().chain([wide]) {
            assert_eq!(parse(bytes).as_ref(), Ok(&plain));
        }
    }
}

#[test]
fn either_hand_sparse_tags_and_unused_nodes_are_taken() {
    for mesh in [SQUARE, SU2_SQUARE].map(|text| parse(text).unwrap()) {
        assert_eq!((mesh.dimensions, mesh.points.len(), mesh.volume()), (2, 4, 1.0));
        assert_eq!(mesh.metadata().names(), ["lower wall", UNNAMED]);
    }
}

#[test]
fn a_fault_is_named_with_its_place() {
    for (text, [old, new], expected) in [
        (SQUARE, ["30 1 1 0", "30 1 one 0"], &["line 15", "one"][..]),
        (SQUARE, ["30 1 1 0", "30 1 nan 0"], &["line 15"]),
        (SQUARE, ["40 0 1 0", "30 0 1 0"], &["line 16", "node 30 is listed twice"]),
        (SQUARE, ["10 40 30", "10 41 30"], &["line 24", "41"]),
        (SQUARE, ["4 2 2 0 1 10 40 30", "4 34 2 0 1 10 40 30"], &["line 24", "type 34"]),
        (SQUARE, ["10 40 30", "10 30 30"], &["element 4", "a node twice"]),
        (SQUARE, ["40 0 1 0", "40 0.9 0.1 0"], &["element 3", "element 4", "overlap"]),
        (SQUARE, ["2.2 0 8", "3.0 0 8"], &["3.0"]),
        (SU2_SQUARE, ["5 0 3 2 1", "5 0 4 2 1"], &["line 11", "node 4"]),
        (SU2_SQUARE, ["5 0 3 2 1", "7 0 3 2 1"], &["line 11", "polygon"]),
        (SU2_SQUARE, ["NELEM= 2", "NELEM= 3"], &["line 12", "ends after 2"]),
        (SU2_SQUARE, ["NELEM= 2", "NELEM= 1"], &["line 11", "goes on"]),
        (SQUARE, ["$MeshFormat", "# vtk DataFile"], &["legacy VTK", "gmsh FILE -save"]),
        (SU2_SQUARE, ["NMARK= 1", "NMARK= 2"], &["short of `NMARK`"]),
    ] {
        let message = parse(text.replace(old, new)).unwrap_err();
        assert!(expected.iter().all(|words| message.contains(words)), "{new}: {message}");
    }
}

#[test]
fn elements_of_any_order_are_read_by_their_corners() {
    let lattice = String::from_iter((0..9).map(|nth| format!("{} {}\n", nth % 3, nth / 3)));
    let su2 = |count, elements| {
        format!(
            "NDIME= 2\nNELEM= {count}\n{elements}\nNPOIN= 9\n{lattice}NMARK= 1\nMARKER_TAG= low\nMARKER_ELEMS= 1\n103 0 1 2\n"
        )
    };
    let gmsh = SQUARE.replace("4 2 2 0 1 10 40 30", "4 9 2 0 1 10 40 30 50 50 50");
    for (text, area) in [
        (su2(1, "109 0 1 2 3 4 5 6 7 8"), 4.0),
        (su2(1, "28 0 2 8 6 1 5 7 3 4"), 4.0),
        (su2(2, "105 0 1 2 3 4 6\n30105 8 7 6 5 4 2"), 4.0),
        (gmsh, 1.0),
    ] {
        let mesh = parse(&text).unwrap();
        assert_eq!((mesh.points.len(), mesh.volume(), mesh.origin.order), (4, area, 2), "{text}");
        assert_eq!((mesh.groups[0].faces, mesh.groups[0].inner_faces), (1, 0));
    }
}

#[test]
fn each_zone_is_a_mesh() {
    let folder = tempfile::tempdir().unwrap();
    let (path, zone) = (folder.path().join("two.su2"), SU2_SQUARE.replace("NZONE= 1\n", ""));
    let text =
        format!("NDIME= 2\nNZONE= 2\nIZONE= 1\n{zone}IZONE= 2\n{}", zone.replace("1 1 2", "3 1 2"));
    std::fs::write(&path, text).unwrap();
    assert_eq!([1, 2].map(|zone| Mesh::read_zone(&path, zone).unwrap().volume()), [1.0, 2.0]);
    assert_eq!(Mesh::read(&path).unwrap().origin.zones, 2);
    assert!(Mesh::read_zone(&path, 3).unwrap_err().to_string().contains("from 1 to 2"));
}

#[test]
fn lines_are_counted_across_the_pieces_of_a_long_file() {
    let folder = tempfile::tempdir().unwrap();
    let (path, points) = (folder.path().join("long.su2"), "0.125 0.5\r\n".repeat(300_000));
    std::fs::write(
        &path,
        format!("NDIME= 2\r\n%{}\r\nNPOIN= 300001\r\n{points}0 x\r\n", "-".repeat(3 << 20)),
    )
    .unwrap();
    assert!(Mesh::read(&path).unwrap_err().to_string().contains("line 300004: `x`"));
}

#[test]
fn a_survey_finds_the_worst_cell() {
    // A strip 4 by 0.1, and above it a parallelogram whose sides lean by 45 degrees.
    let text = "NDIME= 2\nNELEM= 2\n9 0 1 2 3\n9 3 2 4 5\nNPOIN= 6\n0 0\n4 0\n4 0.1\n0 0.1\n6 2.1\n2 2.1\n\
        NMARK= 1\nMARKER_TAG= wall\nMARKER_ELEMS= 1\n3 0 1\n";
    let survey = parse(text).unwrap().survey();
    let (name, heights) = &survey.heights[1];
    let found = [survey.skewness.max, survey.skewness.mean, survey.aspect_ratio.max, heights.max];
    assert!(
        found.iter().zip([0.5, 0.25, 40.0, 0.1]).all(|(own, known)| (own - known).abs() < 1e-12),
        "{survey:?}"
    );
    assert_eq!(
        (&**name, survey.skewness.worst_at, survey.aspect_ratio.worst_at),
        ("wall", [3.0, 1.1, 0.0], [2.0, 0.05, 0.0])
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400, rng_seed: RngSeed::Fixed(9), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn a_file_that_is_cut_short_is_refused(format in 0..BAR.len(), share in 0.0..0.99) {
        let bytes = BAR[format];
        prop_assert!(parse(&bytes[..(share * bytes.len() as f64) as usize]).is_err());
    }

    #[test]
    fn a_damaged_file_gives_a_message_or_a_mesh(format in 0..BAR.len(), share in 0.0..1.0, byte: u8) {
        let mut bytes = BAR[format].to_vec();
        bytes[(share * BAR[format].len() as f64) as usize] = byte;
        match parse(bytes) {
            Ok(mesh) => prop_assert!(mesh.volume() > 0.0),
            Err(message) => prop_assert!(!message.is_empty()),
        }
    }
}

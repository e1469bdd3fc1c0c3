//! STL, OBJ and PLY files as they really come, and the cells that they cover.

use serde_json::Value;

use crate::harness::*;

type Facet = [[f32; 3]; 3];

pub const SPHERE: &[u8] = include_bytes!("../../cases/sphere.stl");

fn sphere() -> Vec<Facet> {
    let facet = |record: &[u8]| {
        [3, 6, 9].map(|first| {
            [0, 1, 2].map(|axis| f32::from_le_bytes(record.as_chunks().0[first + axis]))
        })
    };
    SPHERE[84..].chunks(50).map(facet).collect()
}

/// Half of its triangles face inwards.
pub fn cuboid(min: [f32; 3], max: [f32; 3]) -> Vec<Facet> {
    let corner = |bits: usize| [0, 1, 2].map(|axis| [min, max][bits >> axis & 1][axis]);
    let faces =
        [[0, 1, 3, 2], [4, 5, 7, 6], [0, 1, 5, 4], [2, 3, 7, 6], [0, 2, 6, 4], [1, 3, 7, 5]];
    faces
        .into_iter()
        .flat_map(|[a, b, c, d]| [[a, b, c], [a, d, c]])
        .map(|corners| corners.map(corner))
        .collect()
}

pub fn binary(header: &str, facets: &[Facet]) -> Vec<u8> {
    let mut bytes =
        [format!("{header:80}").as_bytes(), &(facets.len() as u32).to_le_bytes()].concat();
    for facet in facets {
        bytes.extend(
            [0; 12]
                .into_iter()
                .chain(facet.as_flattened().iter().flat_map(|number| number.to_le_bytes()))
                .chain([0; 2]),
        );
    }
    bytes
}

pub fn ascii(facets: &[Facet]) -> String {
    let facet = |facet: &Facet| {
        let vertices = facet.map(|[x, y, z]| format!("    vertex {x:e} {y:e} {z:e}\n")).concat();
        format!("facet normal nan 0 0\n  outer loop\n{vertices}  endloop\nendfacet\n")
    };
    format!(
        "solid a facet, a vertex\n{}endsolid a facet, a vertex\n",
        facets.iter().map(facet).collect::<String>()
    )
}

/// An L of three unit squares, 1 deep, as an OBJ file and as PLY in text and in both orders of bytes. A fan from
/// the first corner of its ends would reach outside them.
pub fn polygons() -> [(&'static str, Vec<u8>); 4] {
    let plane = [[2_u8, 1], [1, 1], [1, 2], [0, 2], [0, 0], [2, 0]];
    let points = Vec::from_iter(
        (0..12).map(|nth| [plane[nth % 6][0], plane[nth % 6][1], nth as u8 / 6].map(f32::from)),
    );
    let sides = (0..6_u32).map(|nth| vec![nth, (nth + 1) % 6, (nth + 1) % 6 + 6, nth + 6]);
    let faces = Vec::from_iter(sides.chain([(0..6).collect(), (6..12).collect()]));
    let vertices = |start: &str| {
        String::from_iter(points.iter().map(|[x, y, z]| format!("{start}{x} {y} {z}\n")))
    };
    let lines = |line: &dyn Fn(&[u32]) -> String| {
        String::from_iter(faces.iter().map(|face| line(face) + "\n"))
    };
    let obj = lines(&|face| {
        face.iter().fold("f".into(), |text, nth| format!("{text} {}//1", *nth as i32 - 12))
    });
    let header = |format| {
        format!(
            "ply\nformat {format} 1.0\ncomment an L\nelement vertex 12\nproperty float x\nproperty float y\nproperty float z\n\
             element face 8\nproperty list uchar int vertex_indices\nend_header\n"
        )
    };
    let text = lines(&|face| {
        face.iter().fold(face.len().to_string(), |text, nth| format!("{text} {nth}"))
    });
    let binary = |format, bytes: fn(u32) -> [u8; 4]| {
        let vertices = points.iter().flatten().flat_map(|along| bytes(along.to_bits()));
        let faces = faces.iter().flat_map(|face| {
            [face.len() as u8].into_iter().chain(face.iter().flat_map(|&nth| bytes(nth)))
        });
        Vec::from_iter(header(format).bytes().chain(vertices).chain(faces))
    };
    [
        ("obj", format!("# an L\no body\n{}vn 0 0 1\n{obj}", vertices("v ")).into()),
        ("ply", (header("ascii") + &vertices("") + &text).into()),
        ("ply", binary("binary_little_endian", u32::to_le_bytes)),
        ("ply", binary("binary_big_endian", u32::to_be_bytes)),
    ]
}

#[test]
fn obj_and_ply_files_are_bodies_too() {
    let scratch = Scratch::new();
    for (ending, bytes) in polygons() {
        scratch.write(&format!("l.{ending}"), &bytes);
        let facts: Value = serde_json::from_str(
            &scratch.run(&format!("inspect l.{ending} --json")).succeeds().stdout,
        )
        .unwrap();
        assert!(
            ["area", "volume"].map(|key| facts[key].as_f64()) == [Some(14.0), Some(3.0)],
            "{facts}"
        );
        let solid = format!(
            "{ending}.file = 'l.{ending}', scale = 4, pivot = [0, 0, 0], position = [3, 3, 3]"
        );
        scratch.write(
            "l.toml",
            format!("[lbm]\ncells = [16, 16, 16]\ntau = 0.8\nsolids = [{{ {solid} }}]\n{QUIET}"),
        );
        assert_eq!(solid_cells(&scratch.summary("run l.toml --steps 1")), 192.0);
        scratch.write(&format!("l.{ending}"), &bytes[..bytes.len() - 5]);
        scratch
            .run(&format!("inspect l.{ending}"))
            .fails(2, &[if bytes.is_ascii() && !bytes.contains(&0) { "line " } else { "byte " }]);
    }
}

/// Sets up a grid of 16³ round one surface, and gives the summary and the warnings.
fn set_up(scratch: &Scratch, file: impl AsRef<[u8]>, keys: &str, flags: &str) -> (Value, String) {
    scratch.write("body.stl", file);
    scratch.write("body.toml", format!("[lbm]\ncells = [16, 16, 16]\ntau = 0.8\nforce = [0, 1e-5, 0]\ncurved_walls = 'interpolated'\nsolids = [{{ stl.file = 'body.stl', {keys} }}]\n{QUIET}"));
    let ended = scratch.run(&format!("run body.toml --steps 3 --out o --force {flags}")).succeeds();
    (scratch.json("o/summary.json"), ended.stderr)
}

fn solid_cells(summary: &Value) -> f64 {
    4096.0 * (1.0 - result(summary, "porosity"))
}

const BALL: &str = "scale = 0.11, position = [8.1, 7.7, 8.3]";
const IN_PLACE: &str = "scale = 1";

#[test]
fn every_way_to_save_a_surface_gives_the_same_flow() {
    let (scratch, facets) = (Scratch::new(), sphere());
    let (expected, warnings) = set_up(&scratch, SPHERE, BALL, "");
    assert!(
        warnings.is_empty() && (solid_cells(&expected) / 696.9 - 1.0).abs() < 0.02,
        "{warnings}"
    );
    let (text, flipped) = (
        ascii(&facets),
        facets
            .iter()
            .enumerate()
            .map(|(nth, &[a, b, c])| if nth % 3 == 0 { [a, c, b] } else { [a, b, c] }),
    );
    let mut uncounted = SPHERE.to_vec();
    uncounted[80..84].fill(0);
    for file in [
        binary("solid made by a CAD program", &facets),
        binary("", &flipped.rev().collect::<Vec<_>>()),
        binary("", &[&facets[..], &facets[..9], &[[facets[0][0]; 3]]].concat()),
        binary("", &facets.repeat(2)),
        [SPHERE, b"\r\n"].concat(),
        uncounted,
        format!("\u{feff}{}", text.replace('\n', "\r\n").to_uppercase()).into(),
        text.replace('\n', "\r").replace('.', ",").into(),
        text.replace('\n', " ").into(),
        (ascii(&facets[..99]) + &ascii(&facets[99..])).into(),
        text.split("endsolid").next().unwrap().into(),
        [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect(),
    ] {
        let (summary, warnings) = set_up(&scratch, &file, BALL, "");
        assert_eq!(
            (&summary["state_hash"], &*warnings),
            (&expected["state_hash"], ""),
            "{:?}",
            String::from_utf8_lossy(&file[..60])
        );
    }
}

#[test]
fn a_damaged_file_is_refused_with_the_cause() {
    let (scratch, text) = (Scratch::new(), ascii(&cuboid([0.0; 3], [1.0; 3])));
    let between_facets = &text[..text.rfind("facet normal").unwrap()];
    for (file, cause) in [
        (&SPHERE[..9000], "cut short"),
        (&binary("solid", &sphere())[..9000], "cut short"),
        (&SPHERE[..50], "no STL file"),
        (&text.as_bytes()[..300], "cut short"),
        (between_facets.as_bytes(), "cut short"),
        (text.replacen("1e0", "one", 1).as_bytes(), "line 5: a vertex needs three finite numbers"),
        (&binary("", &[[[f32::NAN; 3]; 3]]), "triangle 1"),
        (b"solid\nendsolid\n", "no triangles"),
        (b"", "no triangles"),
    ] {
        scratch.write("bad.stl", file);
        scratch.run("inspect bad.stl").fails(2, &["bad.stl", cause]);
    }
}

#[test]
fn a_cube_through_cell_centres_has_its_volume_at_every_right_angle_on_any_ranks() {
    let (scratch, cube) = (Scratch::new(), binary("", &cuboid([0.3; 3], [0.9; 3])));
    let place = "scale = 10, position = [7.5, 7.5, 7.5]";
    let expected = set_up(&scratch, &cube, place, "").0;
    assert_eq!(solid_cells(&expected), 216.0);
    let turns =
        (0..4).flat_map(|x| [[x, 0, 0], [x, 1, 0], [x, 2, 0], [x, 3, 0], [x, 0, 1], [x, 0, -1]]);
    for (turn, split) in turns.zip(["2x2x2", "3x1x1", "1x5x1"].into_iter().cycle()) {
        let ranks: usize = split.split('x').map(|parts| parts.parse::<usize>().unwrap()).product();
        let keys = format!("{place}, rotation = {:?}", turn.map(|quarters| 90 * quarters));
        assert_eq!(
            set_up(&scratch, &cube, &keys, &format!("--ranks {ranks} --decomp {split}")).0["state_hash"],
            expected["state_hash"],
            "{keys}"
        );
    }
}

#[test]
fn a_surface_is_the_built_in_shape_round_a_periodic_seam_and_from_inside() {
    let (scratch, brick) = (Scratch::new(), binary("", &cuboid([0.0; 3], [9.0, 5.0, 7.0])));
    for side in ["around", "inside"] {
        let keys = format!(
            "name = 'b', flow = '{side}', rotation = [20, 30, 40], position = [15, 0.3, 8]"
        );
        let flags = "--set lbm.sides.x=periodic --set lbm.sides.y=periodic --set lbm.forces.every=1 --ranks 3";
        let read = set_up(&scratch, &brick, &keys, flags).0;
        let built_in = set_up(
            &scratch,
            &brick,
            &keys,
            &format!(
                "{flags} --set lbm.solids.0.stl= --set lbm.solids.0.box={{min=[0,0,0],max=[9,5,7]}}"
            ),
        )
        .0;
        assert_eq!(solid_cells(&read), solid_cells(&built_in));
        for name in ["kinetic_energy", "force_y"]
            .into_iter()
            .chain((side == "around").then_some("reference_area"))
        {
            assert!(
                (result(&read, name) / result(&built_in, name) - 1.0).abs() < 1e-4,
                "{name} {side}"
            );
        }
    }
}

#[test]
fn solids_that_overlap_or_touch_are_one_and_one_within_another_is_a_hollow() {
    let scratch = Scratch::new();
    for (other, cells) in [
        (cuboid([6.0; 3], [12.0; 3]), 2 * 216 - 8),
        (cuboid([2.0; 3], [12.0, 4.0, 8.0]), 216 + 48),
        (cuboid([8.0, 2.0, 2.0], [10.0, 8.0, 8.0]), 216 + 72),
        (cuboid([4.0; 3], [6.0; 3]), 216 - 8),
    ] {
        let (summary, warnings) = set_up(
            &scratch,
            ascii(&cuboid([2.0; 3], [8.0; 3])) + &ascii(&other),
            IN_PLACE,
            "--ranks 2",
        );
        assert_eq!((solid_cells(&summary), &*warnings), (cells.into(), ""));
    }
}

#[test]
fn open_edges_are_reported_with_their_place_and_do_not_leak() {
    let (scratch, facets) = (Scratch::new(), sphere());
    let whole = set_up(&scratch, SPHERE, BALL, "").0;
    let (holed, warning) = set_up(&scratch, binary("", &facets[1..]), BALL, "");
    assert_eq!(solid_cells(&holed), solid_cells(&whole));
    let described: Value =
        serde_json::from_str(&scratch.run("inspect body.stl --json").succeeds().stdout).unwrap();
    assert_eq!(
        [&described["triangles"], &described["open_edges"], &described["volume"]],
        [&5119.into(), &3.into(), &Value::Null]
    );
    let middle = [0, 1, 2].map(|axis| {
        (facets[0].iter().map(|corner| f64::from(corner[axis])).sum::<f64>() / 3.0) as f32
    });
    assert!(warning.contains(&format!("3 open edges: 3 round {middle:?}")), "{warning}");

    // Corners that six printed digits have moved apart are no holes, and a tube is capped.
    let mut cube = cuboid([2.0; 3], [8.0; 3]);
    cube[3][1][0] += 2e-5;
    assert_eq!(set_up(&scratch, binary("", &cube), IN_PLACE, "").1, "");
    let mut cracked = cube.clone();
    for (nth, along) in (0_u8..).zip(cracked.as_flattened_mut().as_flattened_mut()) {
        *along += 1e-4 * f32::from(nth % 23);
    }
    let (summary, warnings) = set_up(&scratch, binary("", &cracked), IN_PLACE, "");
    assert_eq!((solid_cells(&summary), &*warnings), (216.0, ""));
    assert_eq!(solid_cells(&set_up(&scratch, binary("", &cube[..8]), IN_PLACE, "").0), 216.0);
}

#[test]
fn inspect_gives_the_area_and_volume_whatever_way_the_triangles_face() {
    let scratch = Scratch::new();
    scratch.write(
        "HOLLOW.STL",
        ascii(&[cuboid([0.0; 3], [3.0, 4.0, 5.0]), cuboid([1.0; 3], [2.0; 3])].concat()),
    );
    let described: Value =
        serde_json::from_str(&scratch.run("inspect HOLLOW.STL --json").succeeds().stdout).unwrap();
    assert_eq!(
        ["triangles", "open_edges", "area", "volume"].map(|key| described[key].as_f64().unwrap()),
        [24.0, 0.0, 100.0, 59.0]
    );
}

#[test]
fn a_pin_whose_ends_are_sunk_in_a_frame_is_no_hollow() {
    let scratch = Scratch::new();
    // The box round the arms holds the pin, and each corner of the pin lies within an arm.
    let arms = [2.0, 10.0].map(|x| cuboid([x, 2.0, 2.0], [x + 4.0, 12.0, 8.0]));
    let back = cuboid([3.0, 10.0, 3.0], [13.0, 14.0, 7.0]);
    let pin = cuboid([4.0; 3], [12.0, 6.0, 6.0]);
    let frame = [&arms[0][..], &arms[1], &back].concat();
    let [bare, pinned] = [frame.clone(), [frame, pin].concat()]
        .map(|facets| solid_cells(&set_up(&scratch, binary("", &facets), IN_PLACE, "").0));
    assert_eq!(pinned - bare, 16.0);

    // A ring of one shell surrounds a ball without holding it.
    let squashed = |[x, y, z]: [f32; 3]| {
        let dent = if x > 0.0 { -1.6 * x * (-(y * y + z * z) / 900.0).exp() } else { 0.0 };
        [x + dent, y, z].map(|along| 8.0 + 0.14 * along)
    };
    let bowl = Vec::from_iter(sphere().into_iter().map(|facet| facet.map(squashed)));
    let stone = cuboid([6.0, 7.0, 7.0], [8.0, 9.0, 9.0]);
    let [empty, filled] = [bowl.clone(), [bowl, stone].concat()]
        .map(|facets| solid_cells(&set_up(&scratch, binary("", &facets), IN_PLACE, "").0));
    assert_eq!(filled - empty, 8.0);
}

#[test]
fn a_plate_or_a_sheet_between_the_centres_holds_the_whole_force() {
    let scratch = Scratch::new();
    let plate = cuboid([-20.0, 8.6, -20.0], [36.0, 8.9, 36.0]);
    for (facets, keys) in [
        (&plate[..], "name = 'p'"),
        (&plate[4..6], "name = 'p'"),
        (&plate[..], "name = 'p', rotation = [12, 0, 9]"),
    ] {
        set_up(&scratch, binary("", facets), keys, "");
        let summary =
            scratch.summary("run body.toml --steps 1500 --set lbm.sides.y=periodic --ranks 2");
        // The open duct has a permeability of 9.
        assert!(result(&summary, "permeability_cells2").abs() < 1e-3, "{keys}: {summary}");
    }
}

#[test]
fn a_scanned_sample_is_scaled_turned_and_placed() {
    let scratch = Scratch::new();
    scratch.write("ell.raw", [1, 1, 1, 1, 0, 0]);
    let flags = "--ranks 4 --set lbm.solids.0.stl= --set lbm.solids.0.voxels={file='ell.raw',shape=[3,2,1]}";
    let scanned = set_up(
        &scratch,
        SPHERE,
        "name = 'l', scale = 2, pivot = [0, 0, 0], rotation = [0, 0, 90], position = [9, 3, 5]",
        flags,
    )
    .0;
    let boxes =
        "--set lbm.solids=[{box={min=[7,3,5],max=[9,9,7]}},{box={min=[5,3,5],max=[7,5,7]}}]";
    assert_eq!(scanned["state_hash"], set_up(&scratch, SPHERE, IN_PLACE, boxes).0["state_hash"]);
    // A force between walls drives no stream, so the shadow is along x.
    assert_eq!(result(&scanned, "reference_area"), 12.0);
}

//! What SU2's meshes say beside their cells.

use serde_json::{Value, json};

use crate::harness::*;

const COLUMNS: usize = 4;
const ROWS: usize = 3;

/// Which points a periodic mesh counts as ghosts.
#[derive(Clone, Copy, PartialEq)]
enum Ghosts {
    None,
    /// The layer beyond the top and the bottom side too, as SU2 has it.
    LayerAndSide,
    Layer,
}

/// Unit squares in a box. With ghosts it is periodic along y, and repeats its first row above its last.
fn mesh(header: &str, ghosts: Ghosts) -> String {
    let rows = ROWS + usize::from(ghosts != Ghosts::None);
    // The rows of points, in the order of the file. Ghosts come last.
    let order = match ghosts {
        Ghosts::LayerAndSide => Vec::from_iter((1..=ROWS).chain([0, rows])),
        _ => Vec::from_iter(0..=rows),
    };
    let node =
        |x: usize, y: usize| order.iter().position(|&row| row == y).unwrap() * (COLUMNS + 1) + x;
    let pairs: &[_] = match ghosts {
        Ghosts::None => &[],
        Ghosts::LayerAndSide => &[[1, rows], [ROWS, 0]],
        Ghosts::Layer => &[[1, rows]],
    };
    let mut lines = vec![format!("NDIME= 2\n{header}NELEM= {}", COLUMNS * rows)];
    for (x, y) in (0..rows).flat_map(|y| (0..COLUMNS).map(move |x| (x, y))) {
        let [a, b, c, d] = [node(x, y), node(x + 1, y), node(x + 1, y + 1), node(x, y + 1)];
        lines.push(format!("9 {a} {b} {c} {d}"));
    }
    let [all, owned] = [order.len(), order.len() - pairs.len()].map(|rows| rows * (COLUMNS + 1));
    lines.push(format!("NPOIN= {all}\t{owned}"));
    lines.extend(order.iter().flat_map(|y| (0..=COLUMNS).map(move |x| format!("{x} {y}"))));
    lines.push(format!("NMARK= {}", if pairs.is_empty() { 4 } else { 6 }));
    for (name, x) in [("left", 0), ("right", COLUMNS)] {
        lines.push(format!("MARKER_TAG= {name}\nMARKER_ELEMS= {rows}"));
        lines.extend((0..rows).map(|y| format!("3 {} {}", node(x, y), node(x, y + 1))));
    }
    for (name, y) in [("lower", 0), ("upper", ROWS)] {
        lines.push(format!("MARKER_TAG= {name}\nMARKER_ELEMS= {COLUMNS}"));
        lines.extend((0..COLUMNS).map(|x| format!("3 {} {}", node(x, y), node(x + 1, y))));
    }
    if !pairs.is_empty() {
        for (end, rank) in [1, -1].into_iter().enumerate() {
            let count = pairs.len() * (COLUMNS + 1);
            lines.push(format!("MARKER_TAG= SEND_RECEIVE\nMARKER_ELEMS= {count}\nSEND_TO= {rank}"));
            for (pair, transformation) in pairs.iter().zip(1..) {
                lines.extend(
                    (0..=COLUMNS).map(|x| format!("1 {} {transformation}", node(x, pair[end]))),
                );
            }
        }
        lines.push("NPERIODIC= 3".into());
        for (nth, shift) in [0, 3, -3].into_iter().enumerate() {
            lines.push(format!("PERIODIC_INDEX= {nth}\n0 0 0\n0 0 0\n0 {shift} 0"));
        }
    }
    lines.join("\n") + "\n"
}

#[test]
fn a_periodic_mesh_is_read_without_its_ghost_layer() {
    let scratch = Scratch::new();
    for ghosts in [Ghosts::None, Ghosts::LayerAndSide, Ghosts::Layer] {
        scratch.write("box.su2", mesh("", ghosts));
        let text = scratch.run("inspect box.su2 --json").succeeds().stdout;
        let found: Value = serde_json::from_str(&text).unwrap();
        assert_eq!(
            ["nodes", "volume", "max", "unnamed_faces", "boundaries"].map(|key| found[key].clone()),
            [
                json!(20),
                json!(12.0),
                json!([4.0, 3.0]),
                json!(0),
                json!({ "left": 3, "right": 3, "lower": 4, "upper": 4 })
            ]
        );
    }
}

#[test]
fn an_offset_in_the_mesh_adds_to_the_angle_of_attack() {
    let scratch = Scratch::new();
    let boundaries = "left = 'farfield', right = 'farfield', upper = 'farfield', lower = 'wall'";
    scratch.write(
        "case.toml",
        format!("fv = {{}}\nflow.mach = 0.5\nmesh = {{ file = 'box.su2', refine = 1 }}\nboundaries = {{ {boundaries} }}\n{QUIET}"),
    );
    let results = |header: &str, alpha: f64| {
        scratch.write("box.su2", mesh(header, Ghosts::None));
        let flags = format!("--steps 3 --ranks 2 --set flow.alpha={alpha}");
        scratch.summary(&format!("run case.toml {flags}"))["results"].clone()
    };
    let right = results("", -1.5);
    assert_ne!(results("", 1.0), right);
    // A 2D mesh has no sideslip.
    assert_eq!(results("AOA_OFFSET= -2.5\nAOS_OFFSET= 4\n", 1.0), right);
    scratch.write("box.su2", mesh("AOA_OFFSET= 2,5\n", Ghosts::None));
    scratch.run("inspect box.su2").fails(2, &["line 2", "`2,5`"]);
}

#[test]
fn both_offsets_turn_the_stream_in_3d() {
    let scratch = Scratch::new();
    scratch.write(
        "tet.su2",
        "NDIME= 3\nAOA_OFFSET= 20\nAOS_OFFSET= 15\nNELEM= 1\n10 0 1 2 3\nNPOIN= 4\n0 0 0\n1 0 0\n0 1 0\n0 0 1\nNMARK= 0\n",
    );
    scratch.write(
        "case.toml",
        "fv = {}\nflow = { mach = 0.5, alpha = 10 }\nmesh.file = 'tet.su2'\nboundaries.unnamed = 'farfield'\n\
         output.probes = [{ point = [0.2, 0.2, 0.2] }]",
    );
    scratch.run("run case.toml --steps 0 --out o").succeeds();
    let text = scratch.read("o/probes.csv");
    let [headings, cells] = [0, 1].map(|line| text.lines().nth(line).unwrap().split(','));
    let velocity = headings.zip(cells).filter(|cell| cell.0.starts_with("velocity_"));
    let [u, v, w] = Vec::from_iter(velocity.map(|cell| cell.1.parse::<f64>().unwrap()))[..] else {
        panic!("{text}")
    };
    let angles = [w.atan2(u), v.atan2(u.hypot(w))].map(f64::to_degrees);
    assert!((angles[0] - 30.0).abs() < 1e-10 && (angles[1] - 15.0).abs() < 1e-10, "{angles:?}");
}

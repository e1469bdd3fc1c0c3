//! A mesh with many named boundaries must cost in proportion to them.

use std::fmt::Write;

use haloflux::fem::FemConfig;
use haloflux::fv::FvConfig;

use super::{Cost, costs_of};
use crate::harness::Scratch;

const WALLS: &str = "wall_# = 'wall'\nplate_# = 'wall'\n";

/// In SU2's format, a row of separate squares of 4 by 4 quads. Square `n` has the sides `in_n`, `out_n` and
/// `wall_n`, and a baffle `plate_n` between two of its cells.
fn squares(count: usize) -> String {
    let node = |square: usize, [x, y]: [usize; 2]| 25 * square + 5 * y + x;
    let mut text = format!("NDIME= 2\nNELEM= {}\n", 16 * count);
    for (square, cell) in (0..16 * count).map(|nth| (nth / 16, nth % 16)) {
        let first = node(square, [cell % 4, cell / 4]);
        writeln!(text, "9 {first} {} {} {}", first + 1, first + 6, first + 5).unwrap();
    }
    writeln!(text, "NPOIN= {}", 25 * count).unwrap();
    for nth in 0..25 * count {
        writeln!(text, "{} {}", 5 * (nth / 25) + nth % 5, nth % 25 / 5).unwrap();
    }
    writeln!(text, "NMARK= {}", 4 * count).unwrap();
    let upright = |x: usize| Vec::from_iter((0..4).map(|y| [[x, y], [x, y + 1]]));
    let level = Vec::from_iter((0..8).map(|n| [0, 1].map(|step| [n % 4 + step, n / 4 * 4])));
    let sides = [
        ("in", upright(0)),
        ("out", upright(4)),
        ("wall", level),
        ("plate", vec![[[2, 2], [3, 2]]]),
    ];
    for square in 0..count {
        for (name, lines) in &sides {
            writeln!(text, "MARKER_TAG= {name}_{square}\nMARKER_ELEMS= {}", lines.len()).unwrap();
            for &[start, end] in lines {
                writeln!(text, "3 {} {}", node(square, start), node(square, end)).unwrap();
            }
        }
    }
    text
}

/// `costs` is given the start of a case, with the `conditions` under the names of every square.
#[track_caller]
fn assert_linear(conditions: &str, costs: impl Fn(&str) -> Vec<[Cost; 2]>) {
    const FACTOR: u64 = 8;
    let [few, many] = [32, 32 * FACTOR as usize].map(|count| {
        let scratch = Scratch::new();
        scratch.write("squares.su2", squares(count));
        let boundaries =
            String::from_iter((0..count).map(|n| conditions.replace('#', &n.to_string())));
        let file = scratch.path("squares.su2");
        let costs =
            costs(&format!("mesh = {{ file = {file:?}, refine = 1 }}\n[boundaries]\n{boundaries}"));
        [0, 1].map(|phase| Cost::greatest(costs.iter().map(|own| own[phase])))
    });
    for (few, many) in few.into_iter().zip(many) {
        println!("{few:?}\n{many:?}");
        assert_eq!(few.collective_calls, many.collective_calls);
        for ((before, after), chance) in
            few.counts().into_iter().zip(many.counts()).zip(few.chance())
        {
            assert!(after <= FACTOR * (5 * before / 4 + chance), "{few:?} has grown to {many:?}");
        }
    }
}

#[test]
fn finite_volumes_are_linear_in_the_boundaries() {
    assert_linear(&format!("in_#.farfield = {{}}\nout_#.farfield = {{}}\n{WALLS}"), |start| {
        let case = format!("flow = {{ mach = 0.5, alpha = 1 }}\nfv.levels = 2\n{start}");
        costs_of(&toml::from_str::<FvConfig>(&case).unwrap(), 2, 2)
    });
}

/// The fluid stays at rest, so that no count depends on how GMRES converges. Multigrid would add
/// a level, and its calls, for the larger mesh.
fn fem_costs(start: &str) -> Vec<[Cost; 2]> {
    let fem = "viscosity = 1, force = [0, -1], time_step = 0.1, preconditioner = 'diagonal'";
    let case = format!("fem = {{ {fem} }}\n{start}");
    costs_of(&toml::from_str::<FemConfig>(&case).unwrap(), 2, 2)
}

/// Each inlet has a developed profile and a formula in time, and each outlet a region of its own.
#[test]
fn finite_elements_are_linear_in_the_openings() {
    let inlet = "in_#.inlet = { flow_rate = '0 * t', profile = 'developed' }";
    assert_linear(&format!("{inlet}\nout_#.outlet = {{}}\n{WALLS}"), fem_costs);
}

#[test]
fn finite_elements_are_linear_in_the_closed_regions() {
    assert_linear(&format!("in_#.velocity = [0, '0 * t']\nout_# = 'slip'\n{WALLS}"), fem_costs);
}

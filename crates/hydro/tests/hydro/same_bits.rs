use haloflux_core::grid::{Diagonals, Split};
use haloflux_core::simd::SimdLevel;
use haloflux_hydro::{Deck, HydroConfig};
use haloflux_run::{Overlap, Solver, Tuning};
use proptest::prelude::*;

use crate::{Problem, case, seeded, serial};

/// Moving discs all over the grid, so that every cut and every side has a flow across it.
fn discs([nx, ny]: [usize; 2]) -> impl Iterator<Item = [f64; 7]> {
    (1..60).map(move |nth| {
        let random = |salt: f64| (f64::from(nth) * salt.sqrt()).fract();
        let radius = 0.8 + 0.1 * random(2.0) * (nx + ny) as f64;
        [
            nx as f64 * random(3.0),
            ny as f64 * random(5.0),
            radius,
            1.0 + random(7.0),
            1.0 + 2.0 * random(11.0),
            0.6 * random(13.0) - 0.3,
            0.6 * random(17.0) - 0.3,
        ]
    })
}

pub fn stirred_case(cells @ [nx, ny]: [usize; 2], sides: &str) -> HydroConfig {
    let states = discs(cells).map(|[x, y, radius, rho, e, u, v]| {
        format!("{{ circle = {{ center = [{x:?}, {y:?}], radius = {radius:?} }}, density = {rho:?}, energy = {e:?}, velocity = [{u:?}, {v:?}] }},")
    });
    let states: String = states.collect();
    case(&format!(
        "cells = {cells:?}\nsize = [{nx}, {ny}]\ninitial_time_step = 1\nsides = {{ {sides} }}\nstates = [{{ density = 1, energy = 1 }}, {states}]"
    ))
}

fn stirred_deck(cells @ [nx, ny]: [usize; 2]) -> Deck {
    let states = discs(cells).zip(2..).map(|([x, y, radius, rho, e, u, v], number)| {
        format!("state {number} geometry circle xmin {x} ymin {y} radius {radius} density {rho} energy {e} xvel {u} yvel {v}\n")
    });
    let states: String = states.collect();
    Deck::parse("stirred", &format!("*clover\nx_cells {nx} y_cells {ny} xmax {nx} ymax {ny} initial_timestep 1\nstate 1 density 1 energy 1\n{states}")).unwrap()
}

/// All that a run reports, as text.
pub fn outcome(problem: &impl Problem, ranks: usize, tuning: Tuning) -> String {
    let report = problem.on(ranks, tuning, |gas| {
        let steps = (0..7).map(|_| gas.make_step()).collect::<Result<Vec<_>, _>>()?;
        Ok(format!("{} {:?} {steps:?}", gas.state_hash()?, gas.diagnose()?))
    });
    report.unwrap()
}

pub fn tunings() -> impl Strategy<Value = (usize, Tuning)> {
    let choices = (
        1..5_usize,
        1..5_usize,
        1..4_usize,
        any::<bool>(),
        any::<bool>(),
        prop::sample::select(SimdLevel::available()),
    );
    choices.prop_map(|(across, up, threads, overlaps, relays, simd)| {
        let mut tuning = Tuning::default();
        (tuning.threads, tuning.split, tuning.simd) = (Some(threads), Split([across, up, 1]), simd);
        tuning.overlap = if overlaps { Overlap::On } else { Overlap::Off };
        tuning.diagonals = if relays { Diagonals::Relay } else { Diagonals::Direct };
        (across * up, tuning)
    })
}

/// Blocks thinner than the halo or empty, and blocks of several tiles along either axis.
fn grids() -> impl Strategy<Value = [usize; 2]> {
    prop_oneof![4 => [2..30_usize, 2..30_usize], 1 => [513..1600_usize, 2..140_usize], 1 => [2..20_usize, 200..2300_usize]]
}

pub fn sides() -> impl Strategy<Value = String> {
    let axis = |name: &'static str| {
        let choices = vec![
            "# = 'wall'",
            "# = 'periodic'",
            "# = 'outlet'",
            "#_min = 'outlet'",
            "#_max = 'outlet'",
        ];
        prop::sample::select(choices).prop_map(move |choice| choice.replace('#', name))
    };
    (axis("x"), axis("y")).prop_map(|(x, y)| format!("{x}, {y}"))
}

/// Everything that a case can have, in 3D or about an axis.
const FEATURES: [&str; 4] = [
    "sides = { x = 'periodic', y_max = 'outlet', z_min = 'outlet' }\ngravity = [0.01, -0.02, 0.03]",
    "sides = { x_min.inlet.velocity = ['0.3 + 0.1 * sin(y + t)', 0.1, 0], x_max = 'outlet', y = 'periodic', z_max.inlet = { velocity = [0, 0, 'if(x < 3, -3, 0)'], density = '1 + 0.01 * y' } }",
    "sides = { z = 'periodic', y.inlet.velocity = ['0.1 * cos(z)', 'if(y < 1, 0.2, -0.2)', 0] }",
    "geometry = 'axisymmetric'\nsides = { x.inlet.velocity = [-0.2, 'sin(y) / 9'], y_min = 'outlet' }\ngravity = [0, 0.02]",
];

fn featured_case(features: &str, cells: [usize; 3]) -> HydroConfig {
    let axes = if features.contains("axisymmetric") { 2 } else { 3 };
    let velocity =
        ["'0.3 * sin(x + 2 * y + z)'", "'0.3 * cos(2 * x - y + z)'", "'0.3 * sin(x * y - z)'"];
    case(&format!(
        "cells = {0:?}\nsize = {0:?}\ninitial_time_step = 1\n{features}\n\
         states = [{{ density = '2 + sin(x * y + z)', energy = 'max(0, 1 + 2 * cos(x + y * z))', velocity = [{1}] }}]",
        &cells[..axes],
        velocity[..axes].join(", ")
    ))
}

fn stirred_deck_in_3d([nx, ny, nz]: [usize; 3]) -> Deck {
    let states = discs([nx, ny]).zip(2..).map(|([x, y, radius, rho, e, u, v], number)| {
        let (z, w) = (nz as f64 * (rho * 7.0).fract(), u - v);
        format!("state {number} geometry sphere xmin {x} ymin {y} zmin {z} radius {radius} density {rho} energy {e} xvel {u} yvel {v} zvel {w}\n")
    });
    let grid = format!(
        "x_cells {nx} y_cells {ny} z_cells {nz} xmax {nx} ymax {ny} zmax {nz} initial_timestep 0.2"
    );
    Deck::parse(
        "stirred",
        &format!(
            "*clover\n{grid}\nstate 1 density 1 energy 1 xvel 0.1 yvel 0.1\n{}",
            states.collect::<String>()
        ),
    )
    .unwrap()
}

/// Grids with thin or empty blocks, and with several tiles along each axis, and ranks along z too.
fn runs_in_3d() -> impl Strategy<Value = ([usize; 3], (usize, Tuning))> {
    let large = prop::sample::select(vec![[270, 50, 3], [9, 5, 140]]);
    let cells = prop_oneof![8 => [1..16_usize, 1..16_usize, 1..16_usize], 1 => large];
    (cells, tunings(), 1..4_usize).prop_map(|(cells, (_, mut tuning), layers)| {
        let [across, up, _] = tuning.split.0.map(|ranks| ranks.min(3));
        tuning.split = Split([across, up, layers]);
        (cells, (across * up * layers, tuning))
    })
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn so_has_a_case_in_3d_or_about_an_axis(features in prop::sample::select(&FEATURES[..]), (cells, (mut ranks, mut tuning)) in runs_in_3d()) {
        let case = featured_case(features, cells);
        if case.cells.len() == 2 {
            (ranks, tuning.split.0[2]) = (ranks / tuning.split.0[2], 1);
        }
        prop_assert_eq!(outcome(&case, ranks, tuning), outcome(&case, 1, serial()));
    }

    #[test]
    fn so_has_a_deck_in_3d((cells, (ranks, tuning)) in runs_in_3d()) {
        let deck = stirred_deck_in_3d(cells);
        prop_assert_eq!(outcome(&deck, ranks, tuning), outcome(&deck, 1, serial()));
    }

    #[test]
    fn a_case_has_one_outcome_however_it_is_run(cells in grids(), sides in sides(), (ranks, tuning) in tunings()) {
        let case = stirred_case(cells, &sides);
        prop_assert_eq!(outcome(&case, ranks, tuning), outcome(&case, 1, serial()));
    }

    #[test]
    fn a_deck_has_one_outcome_however_it_is_run(cells in grids(), (ranks, tuning) in tunings()) {
        let deck = stirred_deck(cells);
        prop_assert_eq!(outcome(&deck, ranks, tuning), outcome(&deck, 1, serial()));
    }

    #[test]
    fn so_has_a_grid_of_one_row_or_column(cells in prop_oneof![[1..2_usize, 1..20], [1..20_usize, 1..2]], (ranks, tuning) in tunings()) {
        let deck = stirred_deck(cells);
        prop_assert_eq!(outcome(&deck, ranks, tuning), outcome(&deck, 1, serial()));
        for case in ["", "x = 'periodic', y = 'periodic'"].map(|sides| stirred_case(cells, sides)) {
            prop_assert_eq!(outcome(&case, ranks, tuning), outcome(&case, 1, serial()));
        }
    }
}

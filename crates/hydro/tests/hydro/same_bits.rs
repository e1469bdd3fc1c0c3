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

proptest! {
    #![proptest_config(seeded(60))]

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

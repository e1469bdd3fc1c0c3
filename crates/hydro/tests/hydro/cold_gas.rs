//! Gas whose heat is nothing beside its kinetic energy.

use haloflux_core::grid::Region;
use haloflux_hydro::{Hydro, HydroConfig};
use haloflux_run::Solver;
use proptest::prelude::*;

use crate::same_bits::{outcome, sides, tunings};
use crate::{Problem, assert_close, case, seeded, serial};

fn total_energy(gas: &Hydro) -> f64 {
    gas.totals().map(|totals| totals.internal_energy + totals.kinetic_energy).unwrap()
}

/// Discs with no pressure at all, of densities over four decades, in a unit box.
fn cold_discs(cells: [usize; 2], sides: &str, discs: &[[f64; 5]]) -> HydroConfig {
    let state = |[x, y, rho, u, v]: &[f64; 5]| {
        format!(
            "{{ circle = {{ center = [{x:?}, {y:?}], radius = 0.2 }}, density = {:?}, pressure = 0, velocity = [{:?}, {:?}] }},",
            10_f64.powf(4.0 * rho - 2.0),
            2.0 * u - 1.0,
            2.0 * v - 1.0
        )
    };
    let states: String = discs.iter().map(state).collect();
    case(&format!(
        "cells = {cells:?}\nsize = [1, 1]\nsides = {{ {sides} }}\nstates = [{{ density = 1, pressure = 0 }}, {states}]"
    ))
}

fn discs() -> impl Strategy<Value = Vec<[f64; 5]>> {
    prop::collection::vec(prop::array::uniform5(0.0..1.0), 2..7)
}

#[test]
fn a_cold_jet_in_a_closed_box_keeps_its_energy() {
    let config = case(
        "cells = [20, 10]\nsize = [2, 1]\nend_time = 1.5\nstates = [{ density = 1, pressure = 1e-8 },\
         { density = 1, pressure = 1e-8, velocity = [1, 0], circle = { center = [0.4, 0.5], radius = 0.1 } }]",
    );
    let ends = config.alone(|gas| {
        let before = total_energy(gas);
        gas.advance(u64::MAX).map(|()| [before, total_energy(gas)])
    });
    let [before, after] = ends.unwrap();
    assert_close(after, before, 1e-14);
}

/// Two halves of a tube fly apart, and each meets a wall as in Noh's problem.
#[test]
fn gas_with_no_heat_stops_at_a_wall_with_the_right_jump() {
    let config = case(
        "cells = [400]\nsize = [1]\nend_time = 0.3\nstates = [{ density = 1, pressure = 0, velocity = [-1] },\
         { density = 1, pressure = 0, velocity = [1], box = { min = [0.5], max = [1] } }]",
    );
    let ends = config.alone(|gas| {
        let before = total_energy(gas);
        gas.advance(u64::MAX)?;
        let behind: f64 = (8..20).map(|x| gas.cell([x, 0]).unwrap()[0]).sum();
        Ok([before, total_energy(gas), behind / 12.0])
    });
    let [before, after, density] = ends.unwrap();
    assert_close(after, before, 1e-14);
    assert_close(density, 6.0, 0.02);
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn any_cold_flow_keeps_its_energy_and_momentum_with_no_negative_heat(
        cells in [4..30_usize, 4..30_usize],
        is_periodic in any::<bool>(),
        discs in discs(),
    ) {
        let sides = if is_periodic { "x = 'periodic', y = 'periodic'" } else { "" };
        let all = Region::from_shape([cells[0], cells[1], 1]);
        // The sum of ρu over the cells, and that of its size.
        let momentum = |gas: &Hydro| {
            let of_cell = |[x, y, _]: [i64; 3]| {
                let node = |[dx, dy]: [i64; 2]| [(x + dx) % all.hi[0], (y + dy) % all.hi[1]];
                let speeds = [[0, 0], [1, 0], [0, 1], [1, 1]].map(|at| gas.node(node(at)).unwrap()[0]);
                gas.cell([x, y]).unwrap()[0] * speeds.iter().sum::<f64>()
            };
            all.indices().map(of_cell).fold([0.0; 2], |[sum, size], own| [sum + own, size + own.abs()])
        };
        let run = cold_discs(cells, sides, &discs).alone(|gas| {
            let (energy, [before, size]) = (total_energy(gas), momentum(gas));
            for _ in 0..60 {
                gas.advance(1)?;
                assert!(all.indices().all(|[x, y, _]| gas.cell([x, y]).unwrap()[1] >= 0.0));
            }
            assert_close(total_energy(gas), energy, 1e-14);
            assert!(!is_periodic || (momentum(gas)[0] - before).abs() <= 1e-13 * size);
            Ok(())
        });
        run.unwrap();
    }

    #[test]
    fn a_cold_flow_has_one_outcome_however_it_is_run(
        cells in prop_oneof![4 => [5..30_usize, 5..30_usize], 1 => [513..700_usize, 64..100_usize]],
        sides in sides(),
        discs in discs(),
        (ranks, tuning) in tunings(),
    ) {
        let mut case = cold_discs(cells, &sides, &discs);
        case.initial_time_step = Some(1.0);
        prop_assert_eq!(outcome(&case, ranks, tuning), outcome(&case, 1, serial()));
    }
}

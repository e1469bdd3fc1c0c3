use haloflux_core::comm::in_process;
use haloflux_core::grid::{Axis, Diagonals, Split};
use haloflux_core::reduce::StateHash;
use haloflux_core::simd::SimdLevel;
use haloflux_lbm::Side;
use haloflux_lbm::*;
use haloflux_run::Sides;
use haloflux_run::{Context, Diagnostics, Overlap, Solver, TimeBlock, Tuning};

use crate::{after, case, serial};

/// Prime edges, with a force, two moving walls, and solids across the cuts and the periodic seam.
pub fn obstacle_course() -> LbmConfig {
    let mut config = LbmConfig::new(&[37, 19, 17]);
    config.sides.x = Some(Side::Periodic);
    config.tau = Some(0.62);
    config.force = Some(vec![2e-5, 0.0, -1e-5]);
    config.sides.y_max = Some(Side::Velocity(vec![0.05, 0.0, 0.02]));
    config.sides.z_min = Some(Side::Velocity(vec![-0.03, 0.01, 0.0]));
    config.initial.taylor_green = Some(0.02);
    config.solids = vec![
        Solid::from(Sphere::new(&[18.0, 9.0, 8.0], 4.6)),
        Solid::from(Cylinder::new(&[1.0, 4.0, 0.0], 2.7, Axis::Z)),
        Solid::from(Cuboid::new(&[25.0, 14.0, 3.0], &[29.0, 19.0, 9.0])),
    ];
    config
}

fn porous_plane() -> LbmConfig {
    let mut config = LbmConfig::new(&[53, 31]);
    config.sides = Sides::along(&[Axis::X, Axis::Y], Side::Periodic);
    config.darcy_flow = Some(Axis::Y);
    let discs = (0..9).map(|n| Sphere::new(&[f64::from(n * 17 % 53), f64::from(n * 11 % 31)], 3.3));
    config.solids = discs.map(Solid::from).collect();
    config
}

/// The state and the diagnostics, after an odd and then an even number of steps, up to any end.
fn outcome(config: &LbmConfig, ranks: usize, tuning: Tuning) -> Vec<(StateHash, Diagnostics)> {
    after(config, config.end_time.map_or(0, |end| end as u64 - 12), ranks, tuning, |flow| {
        let mut after_more =
            |steps| flow.advance(steps).and_then(|()| Ok((flow.state_hash()?, flow.diagnose()?)));
        Ok(vec![after_more(7)?, after_more(5)?])
    })
    .unwrap()
}

fn assert_same_bits_on(config: &LbmConfig, splits: &[[usize; 3]]) {
    let stored = |storage| {
        let mut config = config.clone();
        config.storage = storage;
        config
    };
    let (dense, sparse) = (stored(Storage::Dense), stored(Storage::Sparse));
    let expected = outcome(&dense, 1, serial());
    assert_ne!(expected[0].0, expected[1].0);
    let mut tuning = serial();
    let levels = SimdLevel::available();
    for (turn, &split) in splits.iter().enumerate() {
        tuning.split = Split(split);
        let schedules = [
            (1, Overlap::On, Diagonals::Direct, TimeBlock::Off),
            (2, Overlap::On, Diagonals::Relay, TimeBlock::Tiles { steps: 3, rows: 3 }),
            (2, Overlap::Off, Diagonals::Direct, TimeBlock::Auto),
            (1, Overlap::Off, Diagonals::Relay, TimeBlock::Tiles { steps: 6, rows: 6 }),
            (3, Overlap::On, Diagonals::Direct, TimeBlock::Tiles { steps: 2, rows: 4 }),
        ];
        for (place, (threads, overlap, diagonals, time_block)) in schedules.into_iter().enumerate()
        {
            tuning.time_block = time_block;
            // The baseline emulates its multiply-adds, so on each split only one schedule takes each narrower level.
            let narrower = (turn + place) % schedules.len();
            (tuning.threads, tuning.overlap, tuning.diagonals) =
                (Some(threads), overlap, diagonals);
            tuning.simd = *levels.get(narrower).unwrap_or(&levels[0]);
            for config in [&dense, &sparse] {
                assert_eq!(
                    outcome(config, split.iter().product(), tuning),
                    expected,
                    "{:?}, {tuning:?}",
                    config.storage
                );
            }
        }
    }
}

#[test]
fn d3q19_gives_the_same_bits_however_it_is_run() {
    let splits = [
        [1, 1, 1],
        [1, 1, 2],
        [2, 1, 1],
        [1, 3, 1],
        [1, 2, 2],
        [7, 1, 1],
        [1, 1, 7],
        [4, 2, 1],
        [2, 2, 2],
    ];
    assert_same_bits_on(&obstacle_course(), &splits);
}

#[test]
fn single_precision_and_bgk_give_the_same_bits_however_they_are_run() {
    let mut config = obstacle_course();
    (config.precision, config.collision, config.force) = (Precision::F32, Collision::Bgk, None);
    config.sides.x = None;
    assert_same_bits_on(&config, &[[1, 1, 1], [3, 1, 1], [2, 2, 2]]);
}

#[test]
fn d2q9_and_its_permeability_give_the_same_bits_however_they_are_run() {
    assert_same_bits_on(
        &porous_plane(),
        &[[1, 1, 1], [1, 2, 1], [3, 1, 1], [2, 2, 1], [1, 7, 1], [2, 4, 1]],
    );
}

/// Every kind of side, with curved and measured bodies that touch them.
pub fn tunnel(method: &str) -> LbmConfig {
    case(&format!(
        "cells = [23, 11, 13]\ntau = 0.55\nspeed = 0.05\ncurved_walls = 'interpolated'\nforces.every = 2\n{method}
         initial.velocity = ['0.03 + 0.01 * sin(y + z)', '0.01 * cos(x)', 0]
         sides = {{ x_min.inlet.velocity = ['0.04 + 0.01 * sin(t + y)', 0, 0.01], x_max.outlet.absorbing = true, y_min = 'slip', y_max.velocity = [0.04, 0, 0], z = 'slip' }}
         solids = [
           {{ name = 'ball', sphere = {{ center = [9, 1, 2], radius = 3.4 }} }},
           {{ name = 'rod', cylinder = {{ center = [19, 7, 7], radius = 1.8, axis = 'x' }}, rotation = [0, 10, 25] }},
         ]"
    ))
}

#[test]
fn a_tunnel_and_its_forces_give_the_same_bits_however_they_are_run() {
    assert_same_bits_on(&tunnel(""), &[[1, 1, 1], [1, 2, 2], [3, 1, 1]]);
    assert_same_bits_on(
        &tunnel("collision = 'cumulant'\nsmagorinsky = 0.1\nprecision = 'f32'"),
        &[[1, 1, 1], [2, 2, 2]],
    );
    assert_same_bits_on(
        &tunnel("sponge.thickness = 6\nforce = [0, 1e-4, 0]"),
        &[[1, 1, 2], [2, 3, 1]],
    );
}

/// The run is long enough for the seed, and for two corrections of the walls' mass.
#[test]
fn thin_walls_seeds_and_pulsating_pressures_give_the_same_bits_however_they_are_run() {
    let duct = case(
        "cells = [13, 9, 7]\ntau = 0.52\nspeed = 0.04\nlength = 7\nend_time = 222\ncurved_walls = 'interpolated'
         collision = 'cumulant'\nforce = [0, -1e-5, 0]\nsides = { x_min.outlet.pressure = '1e-3 * (1 + sin(t / 9))', x_max = 'outlet' }
         solids = [
           { flow = 'inside', cylinder = { center = [0, 4.4, 3.4], radius = 3.7, axis = 'x' } },
           { name = 'vane', box = { min = [3, 4.1, 1], max = [9, 4.2, 5] }, rotation = [15, 0, 20] },
         ]",
    );
    assert_same_bits_on(&duct, &[[1, 1, 1], [2, 2, 1]]);
}

#[test]
fn mirrors_along_periodic_axes_give_the_same_bits_however_they_are_run() {
    for (grid, splits) in [
        (
            "cells = [19, 7]\nsides.x = 'periodic'\nsides.y_min = 'slip'\ncollision = 'cumulant'",
            [[1, 1, 1], [1, 7, 1], [4, 2, 1]],
        ),
        (
            "cells = [3, 9, 5]\nsides = { y = 'periodic', x_min = 'slip', x_max = 'slip', z_max = 'slip' }\nstencil = 'D3Q27'",
            [[1, 1, 1], [3, 1, 2], [1, 2, 2]],
        ),
    ] {
        assert_same_bits_on(
            &case(&format!(
                "{grid}\ntau = 0.6\ninitial = {{ taylor_green = 0.02, pressure = '1e-3 * sin(x * y + z)' }}"
            )),
            &splits,
        );
    }
}

/// Such rows take their usual slots from the wall or the mirror, and the ends lend theirs.
#[test]
fn walls_and_mirrors_along_whole_rows_give_the_same_bits_however_they_are_run() {
    for sides in ["x = 'periodic', z = 'periodic', y_min = 'slip'", "x = 'slip', z_max = 'slip'"] {
        let rails = case(&format!(
            "cells = [33, 9, 7]\ntau = 0.6\nsides = {{ {sides} }}\ninitial.pressure = '1e-3 * sin(x * y + z)'
             solids = [{{ box = {{ min = [-1, 3, 2], max = [34, 5, 4] }} }}, {{ box = {{ min = [15, 0, 0], max = [17, 1, 3] }} }}]"
        ));
        assert_same_bits_on(&rails, &[[1, 1, 1], [2, 1, 1], [3, 1, 2]]);
    }
}

#[test]
fn ranks_with_unequal_threads_plan_the_same_blocks() {
    let specs = in_process(2, |comm| {
        let mut tuning = serial();
        tuning.threads = Some(1 + 2 * comm.rank());
        Context::new(comm, tuning)?.rank_spec()
    });
    let specs = specs.unwrap();
    assert_eq!((specs[0], specs[1].threads), (specs[1], 1));
}

#[test]
fn ranks_with_one_cell_or_none_give_the_same_bits() {
    let mut config = LbmConfig::new(&[3, 2, 1]);
    (config.tau, config.force, config.sides) =
        (Some(0.7), Some(vec![1e-4, 0.0, 2e-4]), Sides::along(&[Axis::X, Axis::Z], Side::Periodic));
    config.solids = vec![Solid::from(Sphere::new(&[0.5, 0.5, 0.5], 0.1))];
    assert_same_bits_on(&config, &[[3, 2, 1], [7, 1, 1], [2, 2, 2], [1, 3, 1]]);
}

#[test]
fn a_blow_up_within_a_block_is_told_at_its_own_step_and_cell() {
    let mut config = LbmConfig::new(&[24, 40]);
    (config.tau, config.collision) = (Some(0.5001), Collision::Bgk);
    config.sides.y_max = Some(Side::Velocity(vec![0.3, 0.0]));
    let mut report = |ranks, time_block, storage| {
        config.storage = storage;
        let mut tuning = serial();
        (tuning.threads, tuning.time_block) = (Some(ranks), time_block);
        after(&config, 1000, ranks, tuning, |flow| flow.diagnose()).unwrap_err().to_string()
    };
    let expected = report(1, TimeBlock::Off, Storage::Dense);
    assert!(expected.contains("blew up at step") && !expected.contains("step 1000"), "{expected}");
    for (ranks, steps, storage) in [
        (1, 7, Storage::Dense),
        (1, 8, Storage::Sparse),
        (2, 5, Storage::Dense),
        (3, 1, Storage::Sparse),
    ] {
        assert_eq!(report(ranks, TimeBlock::Tiles { steps, rows: 1 }, storage), expected);
    }
}

/// Walls, a mirror and a duct's surface cross the levels, and two patches share a parent.
#[test]
fn refined_grids_give_the_same_bits_however_they_are_run() {
    let solid = case(
        "cells = [48, 24, 20]\ntau = 0.6\ncurved_walls = 'interpolated'\ninitial.taylor_green = 0.02\nforce = [1e-5, 0, 0]
         sides = { x = 'periodic', y_min.velocity = [0.03, 0, 0], z_min = 'slip' }
         solids = [{ name = 'pipe', cylinder = { center = [0, 11, 2], radius = 14.3, axis = 'x' }, flow = 'inside' }]
         refine = [{ box = { min = [20, 0, 0], max = [28, 8, 14] }, level = 1 }]",
    );
    assert_same_bits_on(&solid, &[[1, 2, 2], [3, 1, 1]]);
    let plane = case(
        "cells = [192, 96]\ntau = 0.55\nlevels = 3\nprecision = 'f32'\ninitial.velocity = [0.05, 0]
         sides = { x_min.inlet.velocity = [0.05, 0], x_max = 'outlet' }
         solids = [{ sphere = { center = [44, 20], radius = 4 } }, { sphere = { center = [130, 80], radius = 3 } }]",
    );
    assert_same_bits_on(&plane, &[[1, 5, 1], [2, 2, 1]]);
}

#[test]
fn caps_eddies_and_modelled_walls_give_the_same_bits_however_they_are_run() {
    let first =
        "inlet = { flow_rate = 0.8, ramp = 0, turbulence = { intensity = 0.1, scale = 0.3 } }";
    let pipe =
        case(&crate::caps::duct(crate::caps::PIPE, first, "viscosity = 1e-5\nresolution = 8"));
    assert_same_bits_on(&pipe, &[[1, 2, 2], [3, 2, 1]]);
}

/// Heat that rises from a conductor, with a tracer.
pub const SCALARS: &str = "tracers.dye = { diffusivity = 1e-4, decay = 0.01, initial = 'sin(x + y * z)', source = '0.01 * sin(t * y)' }
    heat.diffusivity = 0.02\nheat.heat_capacity = 1\nheat.initial = 'cos(x * y - z)'
    heat.boundaries.y_max = { transfer_coefficient = 0.1, ambient = 'x * t / 100' }
    heat.solids.ball = { conductivity = 3, density = 2, heat_capacity = 1, power = 0.1 }";

#[test]
fn heat_and_tracers_give_the_same_bits_however_they_are_run() {
    let rising =
        format!("{SCALARS}\nheat.buoyancy = {{ expansion = 1e-4, gravity = [0, -1, 0.3] }}");
    assert_same_bits_on(&tunnel(&rising), &[[1, 1, 1], [1, 2, 2], [3, 1, 1], [1, 1, 13]]);
    assert_same_bits_on(
        &tunnel(&format!("{rising}\ncollision = 'cumulant'\nsmagorinsky = 0.1\nprecision = 'f32'")),
        &[[2, 2, 2]],
    );
    for cells in ["[17, 12]", "[1, 9]", "[21, 8]"] {
        let ring = case(&format!(
            "cells = {cells}\ntau = 0.6\nsides.x = 'periodic'\ninitial.velocity = [0.05, 0]\n{SCALARS}
            solids = [{{ name = 'ball', sphere = {{ center = [0.5, 3], radius = 2.2 }} }}]"
        ));
        assert_same_bits_on(&ring, &[[1, 1, 1], [2, 2, 1]]);
    }
}

#[test]
fn heat_on_levels_and_at_modelled_walls_gives_the_same_bits_however_it_is_run() {
    let refined = case(&format!(
        "cells = [96, 64]\ntau = 0.55\nlevels = 1\ninitial.velocity = [0.05, 0.01]\nsides.x = 'periodic'\ncurved_walls = 'interpolated'
        refine = [{{ level = 2, box = {{ min = [40, 20], max = [56, 64] }} }}]\nsolids = [{{ name = 'ball', sphere = {{ center = [38, 22], radius = 13 }} }}]
        {SCALARS}\nheat.buoyancy = {{ expansion = 1e-5, gravity = [0, -1] }}"
    ));
    assert_same_bits_on(&refined, &[[1, 3, 1], [2, 2, 1]]);
    let channel = case(&format!(
        "cells = [12, 16, 6]\ntau = 0.5001\nspeed = 0.05\nwall_model = true\ninitial.velocity = [0.05, 0, 0]\nsides = {{ x = 'periodic', z = 'periodic' }}
        solids = [{{ name = 'ball', box = {{ min = [-20, -3, -9], max = [20, 3.2, 9] }} }}]\n{SCALARS}"
    ));
    assert_same_bits_on(&channel, &[[1, 4, 1], [2, 1, 2]]);
}

#[test]
fn moving_bodies_give_the_same_bits_however_they_are_run() {
    let tank = case(
        "cells = [24, 20, 18]\ntau = 0.6\nsides.x = 'periodic'\ngravity = [1e-4, 0, -3e-4]
        tracers.dye = { diffusivity = 1e-3, initial = 'sin(x / 4 + y * z / 50)' }
        heat = { diffusivity = 0.02, heat_capacity = 1, initial = 0, boundaries.blade.temperature = 1 }
        solids = [
            { name = 'blade', box = { min = [-4, 9.8, 2], max = [5, 10.3, 7] }, velocity = ['0.03 * cos(t / 9)', 0, 0], spin = [0, 0, 0.004] },
            { sphere = { center = [22, 6, 13], radius = 3 }, density = 1.5, velocity = [0, 0.02, 0] },
            { box = { min = [19, 9.1, 11], max = [23, 13, 15] }, density = 0.9 },
            { name = 'drum', cylinder = { center = [13, 10, 0], radius = 3.2, axis = 'z' }, spin = [0, 0, 0.01] },
        ]",
    );
    assert_same_bits_on(&tank, &[[1, 2, 2], [3, 1, 1]]);
    let refined = case(
        "cells = [96, 64]\ntau = 0.55\nlevels = 2\nspeed = 0.05\ngravity = [0, -1e-3]
        refine = [{ level = 1, box = { min = [24, 16], max = [72, 48] } }]
        solids = [{ sphere = { center = [44, 33], radius = 5 }, density = 3 }]",
    );
    assert_same_bits_on(&refined, &[[2, 2, 1]]);
}

#[test]
fn free_bodies_that_collide_and_change_ranks_give_the_same_bits() {
    let balls = String::from_iter((0..24).map(|nth| {
        let (x, y, drift) = (5 + 10 * (nth % 12), 6 + 12 * (nth / 12), 0.01 * f64::from(nth % 5 - 2));
        format!("{{ sphere = {{ center = [{x}, {y}], radius = {} }}, density = 4, velocity = [{}, {drift}] }},", 3 + nth % 2, 0.08 + drift)
    }));
    let stream = case(&format!(
        "cells = [120, 30]\ntau = 0.55\nsides.x = 'periodic'\ninitial.velocity = [0.08, 0]\ngravity = [0, -5e-4]\nsolids = [{balls}]"
    ));
    let hashes = [1, 2, 7, 12]
        .map(|ranks| after(&stream, 601, ranks, serial(), |flow| flow.state_hash()).unwrap());
    assert_eq!(hashes, [hashes[0]; 4]);
}

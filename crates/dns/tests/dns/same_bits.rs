//! One state, one set of measures and one set of fields, however the work is shared.

use haloflux_core::grid::Split;
use haloflux_core::reduce::StateHash;
use haloflux_core::simd::SimdLevel;
use haloflux_core::transpose::Schedule;
use haloflux_run::{Diagnostics, Overlap, Solver};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::*;

/// Prime sizes, with every feature among them. The flames are too thin for their grids, so that
/// look-ups miss the table.
const CASES: [&str; 8] = [
    "cells = [19, 11, 5]\nsize = [3, 2, 1.5]\nstretch.y.ratio = 1.5\nfilter.every = 2\naverages.every = 2\n\
     sides = { x_min = 'inlet', x_max = 'outlet', y = 'outlet' }\nsponges = [{ sides = ['y_max'], thickness = 0.6, strength = 2 }]\n\
     gas = { dynamic_viscosity = 0.01, sutherland = { temperature = 1, constant = 0.4 }, gas_constant = 3 }\n\
     initial = { velocity = [0.1, 0, 0], density = 1, temperature = 1 }\ninlet.temperature = '1 + 0.1*sin(9*t)'\n\
     jet = { diameter = 1, velocity = 1, thickness = 0.15, perturbation = 0.1, seed = 7 }",
    "cells = [23, 13]\nsize = [0.003, 0.0015]\nsides = { x_min = 'inlet', x_max = 'outlet' }\naverages.every = 3\n\
     flamelets = { flames = ['syngas-0.6', 'syngas-1.0'], sound_speed_reduction = 10 }\n\
     initial = { velocity = [1, 0], equivalence_ratio = '0.8 + 0.5*sin(2*pi*y/0.0015)', progress = '0.5 + 0.5*tanh((x - 0.001)/1e-4)' }",
    "cells = [5, 7, 11]\nsize = [0.0005, 0.0007, 0.0011]\nsides.z = 'outlet'\nflamelets.flames = ['methane-1.0']\n\
     initial = { mixture_fraction = '0.05 + 20*y', progress = '0.5 + 0.5*tanh((z - x - 0.0003)/3e-4)' }",
    "cells = [31]\nsize = [1]\ngas.dynamic_viscosity = 1e-3\ninitial = { density = '1 + 0.1*sin(2*pi*x)', temperature = 0.01 }",
    "cells = [13, 11]\nsize = [1, 1]\nsides = { x_min = 'outlet', x_max = 'inlet', y = 'outlet' }\ngas.dynamic_viscosity = 1e-3\n\
     initial = { density = 1, pressure = 1 }\ninlet.velocity = ['-0.1 * y - if(t > 0.1, 0.1 * y * y, 0)', 0]",
    "cells = [7, 23, 5]\nsize = [1, 2, 1]\nstretch.y.ratio = 2\nbulk_velocity = [1, 0, 0.1]\naverages.every = 2\nfilter.every = 2\n\
     sides = { y_min.wall.temperature = '1 + 0.1*sin(2*pi*x + z + t)', y_max.wall.velocity = ['0.1*z', 0, 'x*t'] }\n\
     gas = { dynamic_viscosity = 0.01, power_law = { temperature = 1, exponent = 0.7 }, gas_constant = 3 }\n\
     initial = { velocity = ['y', '0.1*sin(2*pi*z)', 0], density = 1, temperature = 1 }",
    "cells = [11, 13, 11]\nsize = [1, 1, 1]\ngravity = [0.1, 0.2, -0.3]\nforce = ['0.1*y*t', 'sin(x + t)', 'x*y']\ngas.dynamic_viscosity = 0.01\n\
     sides = { x_min.wall.velocity = [0, '0.1*z', '0.1*y'], x_max.slip = {}, y_min = 'inlet', y_max = 'outlet', z_min.wall.temperature = '0.004 + 0.001*x*y', z_max = 'outlet' }\n\
     initial = { velocity = [0, 0.2, 0], density = 1, pressure = 1 }",
    "cells = [13, 11]\nsize = [0.0013, 0.0011]\nsides = { x = 'outlet', y.wall = {} }\nflamelets.flames = ['methane-1.0']\ngravity = [1e3, 1e3]\n\
     initial = { equivalence_ratio = 1, progress = '0.5 + 0.5*tanh((x - y)/3e-4)' }",
];

#[derive(Debug, PartialEq)]
struct Outcome {
    state: StateHash,
    fields: StateHash,
    measures: Diagnostics,
    spectrum: Vec<[f64; 2]>,
    profiles: Vec<(String, Vec<f64>)>,
}

fn outcome(case: &DnsConfig, ranks: usize, tuning: Tuning, bursts: &[u64]) -> Outcome {
    let run = |comm: &dyn haloflux_core::comm::Comm| {
        let flow = &mut Dns::new(case, &Context::new(comm, tuning)?)?;
        for &steps in bursts {
            flow.diagnose()?;
            flow.advance(steps)?;
        }
        let (measures, spectrum, mut fields) =
            (flow.diagnose()?, flow.spectrum()?, StateHash::default());
        for (nth, info) in (0..).zip(flow.fields()) {
            for component in 0..info.kind.components() {
                let ids =
                    flow.grid().chunk().cells.indices().map(|point| flow.grid().domain().id(point));
                ids.zip(field(flow, info.name, component)).for_each(|(id, value)| {
                    fields.add(128 * id + 3 * nth + component as u64, value)
                });
            }
        }
        let profiles = flow.profiles()?;
        Ok(Outcome {
            state: flow.state_hash()?,
            fields: fields.global(comm)?,
            measures,
            spectrum,
            profiles,
        })
    };
    in_process(ranks, run).unwrap().remove(ranks - 1)
}

proptest! {
    #![proptest_config(Config { cases: 80, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_ranks_threads_and_transposes_give_the_same_bits(
        case in select(&CASES[..]),
        parts in select(&[[1, 1, 1], [1, 1, 2], [1, 1, 7], [1, 2, 2], [1, 3, 2], [1, 8, 1], [2, 1, 1], [2, 2, 2], [3, 1, 2]][..]),
        threads in 1..4_usize,
        simd in select(SimdLevel::available()),
        transposes in select(Schedule::ALL),
        overlap in select(&[Overlap::On, Overlap::Off][..]),
    ) {
        let (case, mut tuning) = (config(case), Tuning::default());
        let expected = outcome(&case, 1, tuning, &[6]);
        let mut split = parts;
        for axis in (case.cells.len()..3).rev() {
            (split[axis - 1], split[axis]) = (split[axis - 1] * split[axis], 1);
        }
        (tuning.split, tuning.threads, tuning.simd) = (Split(split), Some(threads), simd);
        (tuning.transposes, tuning.overlap) = (transposes, overlap);
        prop_assert_eq!(outcome(&case, parts.iter().product(), tuning, &[1, 2, 3]), expected);
    }
}

#[test]
fn so_do_transposes_of_many_rounds() {
    let (mut case, mut tuning) = (config(CASES[0]), Tuning::default());
    case.cells = vec![67, 37, 29];
    let expected = outcome(&case, 1, tuning, &[2]);
    tuning.threads = Some(2);
    for split in [[1, 1, 2], [1, 3, 1], [2, 1, 1]] {
        tuning.split = Split(split);
        assert_eq!(outcome(&case, split.iter().product(), tuning, &[2]), expected);
    }
}

#[test]
fn lookups_outside_the_table_are_counted_and_reported() {
    let (count, warnings) = with_flow(&config(CASES[1]), |flow| {
        assert_eq!(measure(flow, "lookups_outside"), 0.0);
        flow.advance(6)?;
        Ok((measure(flow, "lookups_outside"), flow.hooks().warnings()))
    })
    .unwrap();
    assert!(count > 0.0 && warnings[0].starts_with(&format!("{count} look-ups")), "{warnings:?}");
}

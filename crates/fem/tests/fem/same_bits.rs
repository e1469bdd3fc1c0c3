use haloflux_core::simd::SimdLevel;
use haloflux_fem::{Fem, Mode, Preconditioner};
use haloflux_run::Overlap;
use haloflux_run::Solver;

use crate::{BEND, CAVITY, config, on, threads};

#[test]
fn ranks_threads_and_vectors_change_no_bit_and_no_count() {
    let mut ways = Vec::from_iter([2, 3, 4, 5].map(|ranks| (ranks, threads(1))));
    let (mut narrow, mut serial) = (threads(3), threads(2));
    (narrow.simd, serial.overlap) = (*SimdLevel::available().last().unwrap(), Overlap::Off);
    ways.extend([(1, narrow), (2, serial)]);
    for (text, time_step, mode, preconditioner) in [
        (BEND, None, Mode::MatrixFree, Preconditioner::Multigrid),
        (BEND, Some(0.1), Mode::Sparse, Preconditioner::Multigrid),
        (CAVITY, Some(0.1), Mode::MatrixFree, Preconditioner::Multigrid),
        (CAVITY, None, Mode::MatrixFree, Preconditioner::Diagonal),
    ] {
        let mut config = config(text);
        (config.fem.time_step, config.fem.mode, config.fem.preconditioner) =
            (time_step, mode, preconditioner);
        (config.mesh.part_nodes, config.fem.gmres_iterations) = (Some(40), Some(50));
        let outcome = |flow: &mut Fem| {
            flow.advance(3)?;
            Ok((flow.state_hash()?, flow.diagnose()?))
        };
        let expected = on(&config, 1, threads(1), outcome).unwrap().swap_remove(0);
        assert!(expected.1.get("gmres_iterations") > Some(5.0));
        for &(ranks, tuning) in &ways {
            assert_eq!(
                on(&config, ranks, tuning, outcome).unwrap(),
                vec![expected.clone(); ranks],
                "{tuning:?}"
            );
        }
    }
}

#[test]
fn more_ranks_than_parts_leave_some_idle() {
    let mut config = config(CAVITY);
    config.fem.time_step = Some(0.1);
    let hash = |ranks| {
        on(&config, ranks, threads(1), |flow| flow.advance(2).and_then(|()| flow.state_hash()))
            .unwrap()[0]
    };
    assert_eq!(hash(5), hash(1));
}

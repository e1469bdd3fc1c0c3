use haloflux_core::grid::Split;
use haloflux_lbm::Storage;
use haloflux_run::{Solver, TimeBlock};

use crate::same_bits::{SCALARS, obstacle_course, tunnel};
use crate::{after, serial};

#[test]
fn a_step_on_one_thread_allocates_nothing() {
    let tiles = TimeBlock::Tiles { steps: 3, rows: 4 };
    // Only the history of the forces grows.
    let [mut tunnel, mut heated] = ["collision = 'cumulant'", SCALARS].map(tunnel);
    (tunnel.forces.every, heated.forces.every) = (5, 5);
    for (ranks, time_block, storage, mut config) in [
        (1, TimeBlock::Off, Storage::Dense, obstacle_course()),
        (4, TimeBlock::Off, Storage::Sparse, obstacle_course()),
        (2, tiles, Storage::Dense, obstacle_course()),
        (3, tiles, Storage::Dense, obstacle_course()),
        (2, tiles, Storage::Dense, tunnel),
        (2, tiles, Storage::Sparse, heated),
    ] {
        config.storage = storage;
        let mut tuning = serial();
        tuning.time_block = time_block;
        // Three ranks cut the rows, and so go in lockstep.
        tuning.split = if ranks == 3 { Split([3, 1, 1]) } else { Split::AUTO };
        after(&config, 0, ranks, tuning, |flow| {
            assert_eq!(allocation_counter::measure(|| flow.advance(4).unwrap()).count_total, 0);
            Ok(())
        })
        .unwrap();
    }
}

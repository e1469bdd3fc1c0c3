use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use haloflux_lbm::Storage;
use haloflux_run::{Solver, TimeBlock};

use crate::same_bits::{obstacle_course, tunnel};
use crate::{after, serial};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every call is passed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_step_on_one_thread_allocates_nothing() {
    let tiles = TimeBlock::Tiles { steps: 3, rows: 4 };
    // Only the history of the forces grows.
    let mut tunnel = tunnel("collision = 'cumulant'");
    tunnel.forces.every = 5;
    for (ranks, time_block, storage, mut config) in [
        (1, TimeBlock::Off, Storage::Dense, obstacle_course()),
        (4, TimeBlock::Off, Storage::Sparse, obstacle_course()),
        (2, tiles, Storage::Dense, obstacle_course()),
        (2, tiles, Storage::Dense, tunnel),
    ] {
        config.storage = storage;
        let mut tuning = serial();
        tuning.time_block = time_block;
        after(&config, 0, ranks, tuning, |flow| {
            let before = ALLOCATIONS.get();
            flow.advance(4)?;
            assert!(before > 0, "the set-up is counted");
            assert_eq!(ALLOCATIONS.get(), before);
            Ok(())
        })
        .unwrap();
    }
}

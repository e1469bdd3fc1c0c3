use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use haloflux_run::Solver;

use crate::same_bits::stirred_case;
use crate::{Problem, serial};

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
fn a_serial_step_allocates_nothing() {
    let count = stirred_case([600, 40], "x = 'periodic'").on(1, serial(), |gas| {
        let before = ALLOCATIONS.get();
        gas.advance(4)?;
        Ok([before, ALLOCATIONS.get()])
    });
    let [before, after] = count.unwrap();
    assert!(before > 0, "the set-up is counted");
    assert_eq!(after, before);
}

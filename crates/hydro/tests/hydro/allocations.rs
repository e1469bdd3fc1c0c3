use haloflux_run::Solver;

use crate::same_bits::stirred_case;
use crate::{Problem, serial};

#[test]
fn a_serial_step_allocates_nothing() {
    let count = stirred_case([600, 40], "x = 'periodic'").on(1, serial(), |gas| {
        Ok(allocation_counter::measure(|| gas.advance(4).unwrap()).count_total)
    });
    assert_eq!(count.unwrap(), 0);
}

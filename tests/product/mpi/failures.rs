use haloflux::prelude::*;
use haloflux::team::Team;

use super::{EXCHANGERS, MpiTest};

/// Exchanges for ever, unless the `fault` strikes this rank in the middle of the third round.
fn exchange_until(comm: &dyn Comm, fault: &str) -> Result<()> {
    let grid = Grid::new(comm, Domain::periodic(&[12])?, Split::AUTO)?;
    let mut field = grid.field::<f64>(FieldShape::scalar().ghosts(1))?;
    let mut exchange = grid.exchange(comm, &FaceHalo(1), [&field])?;
    for round in 0.. {
        let flight = exchange.begin([&mut field])?;
        match (fault, comm.rank(), round) {
            ("error", 1, 2) | ("two errors", 1 | 2, 2) => {
                return Err(Error::Input("the cause".into()));
            }
            ("panic", 2, 2) | ("all panic", _, 2) => panic!("the cause"),
            ("thread panic", 0, 2) => {
                Team::new(2)?.for_each(9, |task| assert!(task < 8, "the cause"), || {})
            }
            _ => flight.finish()?,
        }
    }
    Ok(())
}

#[test]
fn a_failure_on_any_rank_ends_the_job_with_one_message() {
    let test = MpiTest::new(
        "failures::a_failure_on_any_rank_ends_the_job_with_one_message",
        exchange_until,
    );
    for exchanger in EXCHANGERS {
        test.run(3, exchanger, "error").fails(2, &["error: the cause"]);
        test.run(3, exchanger, "panic").fails(1, &["rank 2 panicked: the cause", "failures.rs"]);
    }
    test.run(3, "auto", "two errors").fails(2, &["error: the cause"]);
    test.run(3, "auto", "all panic").fails(1, &["rank 0 panicked: the cause"]);
    test.run(3, "auto", "thread panic").fails(1, &["rank 0 panicked: the cause"]);
}

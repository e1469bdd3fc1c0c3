use std::mem::ManuallyDrop;

use haloflux::comm::{Comm, in_process};
use haloflux::lbm::{Lbm, LbmConfig, Side};
use haloflux::mpi::topology::Color;
use haloflux::mpi::traits::*;
use haloflux::mpi::{Threading, collective::SystemOperation, initialize_with_threading};
use haloflux::run::{Context, Solver, Tuning};
use haloflux::{Error, MpiComm, Result};
use haloflux_core::comm::transport::Transport;

use super::{MpiTest, Setting, exchangers};

fn cavity_hash(comm: &dyn Comm) -> Result<String> {
    let mut config = LbmConfig::new(&[13, 11]);
    (config.tau, config.sides.y_max) = (Some(0.7), Some(Side::Velocity(vec![0.1, 0.0])));
    let mut flow = Lbm::new(&config, &Context::new(comm, Tuning::default())?)?;
    flow.advance(9)?;
    Ok(flow.state_hash()?.to_string())
}

/// A program that owns MPI, and lends each of two parts of its ranks to haloflux.
fn host(setting: &Setting) -> Result<()> {
    // Ending MPI on the way out of a failure would hang.
    let universe = ManuallyDrop::new(initialize_with_threading(Threading::Funneled).unwrap().0);
    let world = universe.world();
    let part = world.split_by_color(Color::with_value(world.rank() % 2)).unwrap();
    let expected = in_process(1, cavity_hash)?.remove(0);
    // A message of the host's waits all the while, with a tag that haloflux uses too.
    let (next, last) =
        ((part.rank() + 1) % part.size(), (part.rank() + part.size() - 1) % part.size());
    part.process_at_rank(next).send_with_tag(&part.rank(), 1);

    let mut outliving = Vec::new();
    for kind in exchangers() {
        let mut options = setting.options();
        options.exchanger = kind;
        let comm = MpiComm::new(&part, options)?;
        assert_eq!((comm.size(), cavity_hash(&comm)?), (part.size() as usize, expected.clone()));
        outliving.extend(comm.open(&[]));
        comm.close()?;
    }
    assert!(outliving.iter_mut().all(|old| matches!(old.send(&mut |_, _| {}), Err(Error::Closed))));

    assert_eq!(part.process_at_rank(last).receive_with_tag::<i32>(1).0, last);
    let mut ranks = 0;
    world.all_reduce_into(&1, &mut ranks, SystemOperation::sum());
    assert_eq!(ranks, world.size());

    let forgotten = MpiComm::new(&world, setting.options())?;
    drop((part, ManuallyDrop::into_inner(universe)));
    assert!(matches!(forgotten.open(&[]), Err(Error::Closed)));
    Ok(())
}

#[test]
fn a_host_lends_some_ranks_and_keeps_its_mpi() {
    if let Some(setting) = Setting::of_this_rank() {
        let outcome = host(&setting).inspect_err(|error| eprintln!("error: {error}"));
        MpiTest::exit(outcome.is_err().into());
    }
    MpiTest("embedding::a_host_lends_some_ranks_and_keeps_its_mpi").run(5, "").succeeds_on(5);
}

//! A program that owns MPI lends half of its ranks to a lattice Boltzmann flow, and steps it.
//! The other half stand for its own work, and hear from the flow after every stretch of steps.
//!
//! `mpiexec -n 4 mpi_host`

use haloflux::lbm::{Lbm, LbmConfig, Side};
use haloflux::mpi::topology::{Color, SimpleCommunicator};
use haloflux::mpi::traits::*;
use haloflux::mpi::{Threading, initialize_with_threading};
use haloflux::run::{Context, Solver, Tuning};
use haloflux::{CommOptions, MpiComm, Result};

const STRETCHES: usize = 3;

fn main() {
    let (universe, _) = initialize_with_threading(Threading::Funneled).expect("MPI starts once");
    let world = universe.world();
    let is_lent = world.rank() < (world.size() + 1) / 2;
    let half = world.split_by_color(Color::with_value(is_lent.into())).expect("it has a colour");
    if !is_lent {
        listen(&world, &half);
    } else if let Err(error) = simulate(&world, &half) {
        // haloflux never ends a job that it did not start.
        eprintln!("error: {error}");
        world.abort(error.exit_status().into());
    }
}

fn simulate(world: &SimpleCommunicator, half: &SimpleCommunicator) -> Result<()> {
    let mut cavity = LbmConfig::new(&[64, 64]);
    cavity.tau = Some(0.6);
    cavity.sides.y_max = Some(Side::Velocity(vec![0.1, 0.0]));
    let mut tuning = Tuning::default();
    tuning.threads = Some(1); // it cannot know which cores the host's other ranks use

    let comm = MpiComm::new(half, CommOptions::default())?;
    let mut flow = Lbm::new(&cavity, &Context::new(&comm, tuning)?)?;
    for _ in 0..STRETCHES {
        flow.advance(100)?;
        let mut energy = flow.diagnose()?.get("kinetic_energy").expect("lbm measures it");
        world.process_at_rank(0).broadcast_into(&mut energy);
    }
    drop(flow);
    comm.close()
}

fn listen(world: &SimpleCommunicator, half: &SimpleCommunicator) {
    for _ in 0..STRETCHES {
        let mut energy = 0.0_f64;
        world.process_at_rank(0).broadcast_into(&mut energy);
        if half.rank() == 0 {
            println!("the host hears of a kinetic energy of {energy:?}");
        }
    }
}

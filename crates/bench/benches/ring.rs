//! A two-rank ring shift under every exchanger, beside a hand-written rsmpi loop. All take turns in
//! one job, so that a drifting machine treats them alike. It starts `mpiexec`, or `MPIEXEC`, itself.
//!
//! `cargo bench --features mpi --bench ring -- [BYTES...]`

use std::env;
use std::process::{Command, ExitCode};
use std::time::Instant;

use haloflux_bench::{Quartiles, Ring, RingPayload};
use haloflux_comm::mpi::topology::SimpleCommunicator;
use haloflux_comm::mpi::traits::*;
use haloflux_comm::{LaunchOptions, launch_with, mpi};
use haloflux_core::Result;
use haloflux_core::comm::{Comm, ExchangerKind};

const IS_RANK: &str = "HALOFLUX_BENCH_RANK";
const TURNS: usize = 101;
/// A turn moves this much, and so lasts milliseconds.
const BYTES_PER_TURN: usize = 8 << 20;

fn main() -> ExitCode {
    if env::var_os(IS_RANK).is_none() {
        let mut launcher = Command::new(env::var("MPIEXEC").unwrap_or("mpiexec".into()));
        launcher.args(["-n", "2"]).arg(env::current_exe().expect("the benchmark has a path"));
        let status = launcher.args(env::args().skip(1)).env(IS_RANK, "1").status();
        return u8::from(!status.expect("mpiexec can be started").success()).into();
    }
    let mut sizes: Vec<usize> = env::args().filter_map(|argument| argument.parse().ok()).collect();
    if sizes.is_empty() {
        sizes = vec![8, 16 << 10, 256 << 10];
    }
    let job = |comm: &dyn Comm| sizes.iter().try_for_each(|&bytes| compare(comm, bytes));
    launch_with(LaunchOptions::default(), job, |error| eprintln!("error: {error}")).into()
}

fn compare(comm: &dyn Comm, bytes: usize) -> Result<()> {
    let kinds: Vec<_> =
        ExchangerKind::ALL.iter().copied().filter(|kind| kind.needs_mpi()).collect();
    let comms = kinds.iter().map(|&kind| comm.with_exchanger(kind)).collect::<Result<Vec<_>>>()?;
    let mut rings =
        comms.iter().map(|comm| Ring::new(&**comm, bytes)).collect::<Result<Vec<_>>>()?;
    let mut by_hand = ByHand::new(comm, bytes)?;

    let shifts = (BYTES_PER_TURN / bytes.max(1)).clamp(10, 2000);
    let time = |shift: &mut dyn FnMut() -> Result<()>| -> Result<f64> {
        // The first shifts bring the ranks into step, and the buffers into the cache.
        (0..shifts / 10).try_for_each(|_| shift())?;
        let start = Instant::now();
        (0..shifts).try_for_each(|_| shift())?;
        Ok(start.elapsed().as_secs_f64() * 1e6 / shifts as f64)
    };
    let mut turns = Vec::new();
    for _ in 0..TURNS {
        let mut turn = vec![time(&mut || by_hand.shift())?];
        by_hand.payload.verify()?;
        for ring in &mut rings {
            turn.push(time(&mut || ring.shift())?);
            ring.verify()?;
        }
        turns.push(turn);
    }
    if comm.rank() == 0 {
        let names = ["by hand"].into_iter().chain(kinds.iter().map(|kind| kind.name()));
        print_table(bytes, &names.collect::<Vec<_>>(), &turns);
    }
    Ok(())
}

fn print_table(bytes: usize, names: &[&str], turns: &[Vec<f64>]) {
    let cell = |value: &dyn Fn(&Vec<f64>) -> f64| {
        let Quartiles { low, median, high } =
            Quartiles::of(turns.iter().map(value)).expect("there are turns");
        format!("{median:.2} ({low:.2} to {high:.2})")
    };
    let two_sided = names.iter().position(|&name| name == "two-sided").expect("it is among them");
    println!("\n{bytes} bytes: medians of {TURNS} turns, with quartiles");
    println!("{:<12}{:<28}speed against two-sided", "", "µs a shift");
    for (nth, name) in names.iter().enumerate() {
        println!(
            "{name:<12}{:<28}{}",
            cell(&|turn| turn[nth]),
            cell(&|turn| turn[two_sided] / turn[nth])
        );
    }
}

/// The loop that one writes without haloflux: receive, pack, send, wait, unpack.
struct ByHand {
    payload: RingPayload,
    buffers: [Vec<u64>; 2],
    world: SimpleCommunicator,
}

impl ByHand {
    fn new(comm: &dyn Comm, bytes: usize) -> Result<Self> {
        let mut payload = RingPayload::new(comm, bytes)?;
        let words = payload.next_round().0.len();
        Ok(Self {
            payload,
            buffers: [vec![0; words], vec![0; words]],
            world: SimpleCommunicator::world(),
        })
    }

    fn shift(&mut self) -> Result<()> {
        let (rank, size) = (self.world.rank(), self.world.size());
        let [next, previous] =
            [1, size - 1].map(|step| self.world.process_at_rank((rank + step) % size));
        let ((outgoing, incoming), [sent, received]) =
            (self.payload.next_round(), &mut self.buffers);
        mpi::request::scope(|scope| {
            let receive = previous.immediate_receive_into(scope, &mut received[..]);
            sent.copy_from_slice(outgoing);
            let send = next.immediate_send(scope, &sent[..]);
            receive.wait_without_status();
            send.wait_without_status();
        });
        incoming.copy_from_slice(received);
        Ok(())
    }
}

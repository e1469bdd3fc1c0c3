//! A ring shift on two ranks under every exchanger. With the `mpi` feature it starts `mpiexec`, or
//! `MPIEXEC`, itself, and adds a hand-written rsmpi loop.
//!
//! Criterion chooses its counts by the clock, so two of them would deadlock. Rank 0 alone runs it,
//! and tells the others what to repeat and how often.

use std::env;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use criterion::{BenchmarkId, Criterion, Throughput};
use haloflux_comm::{LaunchOptions, is_under_launcher, launch_with};
use haloflux_core::Result;
use haloflux_core::comm::{Comm, ExchangerKind, IntOp};
use haloflux_workloads::{Exercise, TrafficGenerator, TrafficPattern};

const SIZES: [usize; 3] = [8, 16 << 10, 256 << 10];
/// Set in the ranks that this program has started.
const IS_RANK: &str = "HALOFLUX_BENCH_RANK";

struct Contender {
    name: &'static str,
    bytes: usize,
    exercise: Box<dyn Exercise>,
}

fn main() -> ExitCode {
    if is_under_launcher() || env::var_os(IS_RANK).is_some() {
        return run(LaunchOptions::default()).into();
    }
    let mut in_process = LaunchOptions::default();
    in_process.ranks = Some(2);
    let status = run(in_process);
    if status != 0 || !cfg!(feature = "mpi") {
        return status.into();
    }
    let launcher = env::var("MPIEXEC").unwrap_or("mpiexec".into());
    let mut job = Command::new(&launcher);
    job.args(["-n", "2"])
        .arg(env::current_exe().expect("the benchmark has a path"))
        .args(env::args_os().skip(1));
    // Containers often have no other user, and Open MPI would refuse.
    job.envs(
        [IS_RANK, "OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"]
            .map(|name| (name, "1")),
    );
    let status = job.status().inspect_err(|cause| {
        eprintln!("error: cannot start `{launcher}` ({cause}): name the launcher in MPIEXEC")
    });
    u8::from(!status.is_ok_and(|status| status.success())).into()
}

fn run(options: LaunchOptions) -> u8 {
    let job = |comm: &dyn Comm| {
        let mut contenders = contenders(comm)?;
        if comm.rank() == 0 { lead(comm, &mut contenders) } else { follow(comm, &mut contenders) }
    };
    launch_with(options, job, |error| eprintln!("error: {error}"))
}

fn contenders(comm: &dyn Comm) -> Result<Vec<Contender>> {
    let (is_mpi, mut contenders) = (comm.exchanger().needs_mpi(), Vec::new());
    let neighbours = [1, comm.size() - 1].map(|step| (comm.rank() + step) % comm.size());
    for bytes in SIZES {
        for &kind in ExchangerKind::ALL
            .iter()
            .filter(|&&kind| kind != ExchangerKind::Auto && kind.needs_mpi() == is_mpi)
        {
            let traffic = TrafficGenerator::new(
                &*comm.with_exchanger(kind)?,
                &TrafficPattern::ring(Some(neighbours), bytes),
            )?;
            contenders.push(Contender { name: kind.name(), bytes, exercise: Box::new(traffic) });
        }
        #[cfg(feature = "mpi")]
        if is_mpi {
            contenders.push(Contender {
                name: "by hand",
                bytes,
                exercise: Box::new(by_hand::Ring::new(neighbours, bytes)),
            });
        }
    }
    Ok(contenders)
}

fn lead(comm: &dyn Comm, contenders: &mut [Contender]) -> Result<()> {
    let criterion = Criterion::default().warm_up_time(Duration::from_millis(200));
    let mut criterion =
        criterion.measurement_time(Duration::from_secs(1)).sample_size(20).configure_from_args();
    let mut group = criterion.benchmark_group("ring");
    for (nth, Contender { name, bytes, exercise }) in contenders.iter_mut().enumerate() {
        group.throughput(Throughput::BytesDecimal(*bytes as u64));
        group.bench_function(BenchmarkId::new(*name, *bytes), |bencher| {
            bencher.iter_custom(|count| {
                let timed =
                    order(comm, Some((nth, count))).and_then(|_| shift(&mut **exercise, count));
                timed.unwrap_or_else(|error| panic!("{error}"))
            })
        });
    }
    group.finish();
    criterion.final_summary();
    order(comm, None).map(drop)
}

fn follow(comm: &dyn Comm, contenders: &mut [Contender]) -> Result<()> {
    while let Some((nth, count)) = order(comm, None)? {
        shift(&mut *contenders[nth].exercise, count)?;
    }
    Ok(())
}

/// Collective. Broadcasts rank 0's contender and count, or that it has finished.
fn order(comm: &dyn Comm, own: Option<(usize, u64)>) -> Result<Option<(usize, u64)>> {
    let mut words = own.map_or([-1; 2], |(nth, count)| [nth as i64, count as i64]);
    comm.all_reduce(&mut words, IntOp::Max)?;
    Ok(usize::try_from(words[0]).ok().map(|nth| (nth, words[1] as u64)))
}

fn shift(exercise: &mut dyn Exercise, count: u64) -> Result<Duration> {
    let start = Instant::now();
    (0..count).try_for_each(|_| exercise.repeat())?;
    let time = start.elapsed();
    exercise.verify().map(|()| time)
}

/// The loop that one writes without haloflux: receive, pack, send, wait, unpack.
#[cfg(feature = "mpi")]
mod by_hand {
    use haloflux_comm::mpi::{self, topology::SimpleCommunicator, traits::*};
    use haloflux_core::{Error, Result};

    pub struct Ring {
        neighbours: [i32; 2],
        /// The outgoing values, their buffer, the incoming buffer, and its values.
        arrays: [Vec<u64>; 4],
    }

    impl Ring {
        pub fn new(neighbours: [usize; 2], bytes: usize) -> Self {
            let own = vec![SimpleCommunicator::world().rank() as u64; bytes / size_of::<u64>()];
            Self {
                neighbours: neighbours.map(|rank| rank as i32),
                arrays: std::array::from_fn(|_| own.clone()),
            }
        }
    }

    impl haloflux_workloads::Exercise for Ring {
        fn repeat(&mut self) -> Result<()> {
            let (world, [outgoing, sent, received, incoming]) =
                (SimpleCommunicator::world(), &mut self.arrays);
            let [next, previous] = self.neighbours.map(|rank| world.process_at_rank(rank));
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

        fn verify(&mut self) -> Result<()> {
            self.arrays[2].fill(u64::MAX);
            self.repeat()?;
            match self.arrays[3].iter().all(|&word| word == self.neighbours[1] as u64) {
                true => Ok(()),
                false => Err(Error::System("the hand-written ring brought a wrong word".into())),
            }
        }
    }
}

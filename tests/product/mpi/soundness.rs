//! What safe code in a host can do to MPI's memory, its epochs and its threads.

use std::env::current_exe;
use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;
use std::thread::{scope, sleep};
use std::time::Duration;

use haloflux::MpiComm;
use haloflux::comm::ExchangerKind;
use haloflux::mpi::environment::Universe;
use haloflux::mpi::topology::SimpleCommunicator;
use haloflux::mpi::traits::*;
use haloflux::mpi::{Threading, ffi, initialize_with_threading};
use haloflux::prelude::*;

use super::{MpiTest, Setting, exchangers};

/// What a rank prints when it has got past the point at which its job had to end.
const SURVIVED: &str = "the rank has survived";

/// In a rank, starts MPI as a host does, runs `host`, and exits. A failure leaves MPI running.
fn hosted(
    name: &'static str,
    host: impl FnOnce(&mut Option<Universe>, &Setting) -> Result<()>,
) -> MpiTest {
    let Some(setting) = Setting::of_this_rank() else { return MpiTest(name) };
    let level = if setting.0.contains("single") { Threading::Single } else { Threading::Funneled };
    let mut universe = ManuallyDrop::new(initialize_with_threading(level).map(|started| started.0));
    host(&mut universe, &setting).unwrap();
    drop(universe.take());
    MpiTest::exit(0)
}

/// A line of cells whose owned values are 1, and whose ghosts are 0.
fn chain(comm: &dyn Comm) -> Result<(Field<f64>, Exchange<f64>)> {
    let grid = Grid::new(comm, Domain::bounded(&[12])?, Split::AUTO)?;
    let mut field = grid.exposed_field::<f64>(comm, "u", FieldShape::scalar().ghosts(1))?;
    grid.chunk().cells.indices().for_each(|cell| field[cell] = 1.0);
    let exchange = grid.exchange(comm, &FaceHalo(1), [&field])?;
    Ok((field, exchange))
}

#[test]
fn mpi_cannot_end_while_its_memory_is_lent() {
    let test = hosted("soundness::mpi_cannot_end_while_its_memory_is_lent", |universe, setting| {
        let comm: &dyn Comm = &MpiComm::new(&SimpleCommunicator::world(), setting.options())?;
        if setting.0.contains("callback") {
            let link = haloflux_core::comm::Link {
                peer: 1 - comm.rank(),
                send_bytes: 8,
                receive_bytes: 8,
            };
            return comm.open(&[link])?.send(&mut |_, message| {
                drop(universe.take());
                println!("{SURVIVED}");
                message.fill(1);
            });
        }
        let (mut field, _exchange) = chain(comm)?;
        if !setting.0.contains("dropped") {
            drop(universe.take());
            println!("{SURVIVED}");
        }
        field.values_mut().fill(2.0);
        Ok(())
    });
    for setting in ["exchanger=put-direct", "exchanger=shared callback"] {
        let ended = test.run(2, setting);
        assert!(ended.status == 1 && !ended.stdout.contains(SURVIVED), "{ended:?}");
        assert!(ended.stderr.contains("error: MPI is ending while an exposed field"), "{ended:?}");
    }
    test.run(2, "exchanger=put-direct dropped").succeeds_on(2);
    // Under any other exchanger the field's memory is its own.
    assert_eq!(test.run(2, "exchanger=shared").succeeds_on(2).stdout.matches(SURVIVED).count(), 2);
}

/// Rank 3 never comes, so rank 2 fails its roll call and never lets rank 1 in. Rank 1 has let rank 0 in,
/// but cannot finish its puts, so rank 0 stalls with its field exposed.
fn stall_inside_an_epoch(comm: &dyn Comm) -> Result<()> {
    let (mut field, mut exchange) = chain(comm)?;
    if comm.rank() < 3 && exchange.run([&mut field]).is_err() && comm.rank() == 0 {
        println!("{SURVIVED}");
        std::process::exit(9);
    }
    loop {
        std::thread::park();
    }
}

#[test]
fn a_stall_inside_a_direct_epoch_ends_the_job() {
    const NAME: &str = "soundness::a_stall_inside_a_direct_epoch_ends_the_job";
    if Setting::of_this_rank().is_some_and(|setting| setting.0.contains("host")) {
        hosted(NAME, |_, setting| {
            stall_inside_an_epoch(&MpiComm::new(&SimpleCommunicator::world(), setting.options())?)
        });
    }
    let test = MpiTest::new(NAME, |comm, _| stall_inside_an_epoch(comm));
    scope(|scope| {
        // A host has no watchdog, so it stays inside MPICH, whose puts need their target's help.
        for owner in ["launch", "host"].into_iter().take(if super::is_mpich() { 1 } else { 2 }) {
            let test = &test;
            scope.spawn(move || {
                let ended = test.run(4, &format!("exchanger=put-direct stall_timeout=3 {owner}"));
                assert!(!ended.stdout.contains(SURVIVED), "{ended:?}");
                ended.fails(1, &["rank 0 has waited more than 3s for rank 1"]);
            });
        }
    });
}

/// Rank 1 comes to an exchange only after rank 0 has given up on it.
fn stall_and_look(_: &mut Option<Universe>, setting: &Setting) -> Result<()> {
    let world = SimpleCommunicator::world();
    let comm = MpiComm::new(&world, setting.options())?;
    let (mut field, mut exchange) = chain(&comm)?;
    if world.rank() == 1 {
        world.process_at_rank(0).receive::<u8>();
        world.process_at_rank(0).send(&0_u8);
        let _late = exchange.run([&mut field]);
        sleep(Duration::MAX);
    }
    let before = field.values().to_vec();
    assert!(matches!(exchange.run([&mut field]), Err(Error::Stalled { .. })));
    world.process_at_rank(1).send(&0_u8);
    world.process_at_rank(1).receive::<u8>();
    for _ in 0..30 {
        // MPI delivers only inside its own calls.
        world.any_process().immediate_probe();
        sleep(Duration::from_millis(10));
    }
    assert_eq!(field.values(), before);
    assert!(exchange.run([&mut field]).is_err());
    assert_eq!(field.values(), before);
    println!("{SURVIVED}");
    sleep(Duration::from_millis(200));
    world.abort(7)
}

#[test]
fn a_late_peer_cannot_touch_a_field_after_a_stall() {
    let test = hosted("soundness::a_late_peer_cannot_touch_a_field_after_a_stall", stall_and_look);
    for kinds in Vec::from_iter(exchangers()).chunks(4) {
        // Side by side, since they mostly wait.
        scope(|scope| {
            for kind in kinds {
                let test = &test;
                scope.spawn(move || {
                    let ended = test.run(2, &format!("exchanger={kind} stall_timeout=2"));
                    assert!(
                        ended.status == 7 && ended.stdout.contains(SURVIVED),
                        "{kind}: {ended:?}"
                    );
                });
            }
        });
    }
}

#[test]
fn a_stall_in_a_collective_call_is_reported() {
    let test =
        MpiTest::new("soundness::a_stall_in_a_collective_call_is_reported", |comm, setting| {
            if comm.rank() == setting.get::<usize>("absent").unwrap() {
                sleep(Duration::MAX);
            }
            match &setting.get::<String>("call").unwrap()[..] {
                "broadcast" => comm.broadcast(&[1_u8; 9]).map(drop),
                "gather" => comm.gather_in_turn(&[1; 9], &mut |_, _| {}),
                _ => comm.all_to_all(&[&[1], &[2]]).map(drop),
            }
        });
    scope(|scope| {
        for (call, absent) in [("broadcast", 0), ("gather", 0), ("gather", 1), ("all-to-all", 1)] {
            let (test, setting) = (&test, format!("call={call} absent={absent} stall_timeout=2"));
            scope.spawn(move || {
                test.run(2, &setting).fails(1, &[&format!("more than 2s for rank {absent}\n")])
            });
        }
    });
}

#[test]
fn only_the_main_thread_of_a_threaded_mpi_gets_a_communicator() {
    const NAME: &str = "soundness::only_the_main_thread_of_a_threaded_mpi_gets_a_communicator";
    let test = hosted(NAME, |_, setting| {
        let refusal = || match MpiComm::new(&SimpleCommunicator::world(), setting.options()) {
            Err(Error::Misuse(refusal)) => refusal,
            _ => panic!("it was not refused"),
        };
        match setting.0.contains("single") {
            true => assert!(refusal().contains("Threading::Funneled")),
            false => {
                assert!(scope(|s| s.spawn(refusal).join().unwrap()).contains("thread that started"))
            }
        }
        Ok(())
    });
    test.run(1, "single").succeeds_on(1);
    test.run(1, "funneled").succeeds_on(1);
}

/// Set in the ranks whose windows are to report a memory model that is not the unified one.
const SEPARATE_VARIABLE: &str = "HALOFLUX_TEST_SEPARATE_WINDOWS";

/// Takes the place of the library's function in this test program, by MPI's profiling interface.
///
/// # Safety
/// As for the library's.
#[unsafe(no_mangle)]
unsafe extern "C" fn MPI_Win_get_attr(
    window: ffi::MPI_Win,
    key: c_int,
    value: *mut c_void,
    is_known: *mut c_int,
) -> c_int {
    /// `MPI_WIN_SEPARATE`, in both Open MPI and MPICH.
    static SEPARATE: c_int = 1;
    // SAFETY: the caller's promise. For this key, `value` has room for a pointer.
    unsafe {
        let status = ffi::PMPI_Win_get_attr(window, key, value, is_known);
        if key == ffi::MPI_WIN_MODEL as c_int && std::env::var_os(SEPARATE_VARIABLE).is_some() {
            *value.cast::<*const c_int>() = &SEPARATE;
        }
        status
    }
}

#[test]
fn exchangers_that_need_unified_windows_refuse_separate_ones() {
    const NAME: &str = "soundness::exchangers_that_need_unified_windows_refuse_separate_ones";
    let test = MpiTest::new(NAME, |comm, _| {
        assert_eq!(comm.exchanger(), ExchangerKind::TwoSided);
        for kind in exchangers() {
            let refusal = comm.with_exchanger(kind).err().map(|error| error.to_string());
            let needs_unified = matches!(kind, ExchangerKind::Shared | ExchangerKind::PutNotify);
            assert_eq!(refusal.map(|text| text.contains("unified")), needs_unified.then_some(true));
        }
        Ok(())
    });
    let mut command = super::mpiexec(2, current_exe().unwrap());
    command.env(SEPARATE_VARIABLE, "1");
    test.run_by(command, "exchanger=auto").succeeds_on(2);
}

//! How an MPI job ends: together if the ranks can agree, and otherwise by one abort. Either way
//! the cause of a failure is reported once.

use std::ffi::c_int;
use std::thread::sleep;
use std::time::{Duration, Instant};

use haloflux_core::comm::{IntOp, Rank};
use haloflux_core::{Error, Result};
use mpi::ffi;

use super::calls::{Request, byte, call, wait_until};
use super::communicator::MpiComm;
use super::group::Group;

/// How long a failed rank waits for the others to end too, before it takes them to be stuck.
const TIME_TO_AGREE: Duration = Duration::from_secs(1);
/// Long enough for a message to reach every rank, or the launcher's terminal.
const TIME_TO_DELIVER: Duration = Duration::from_millis(200);
/// How long a rank waits for another's abort before it calls its own.
const TIME_TO_BE_ABORTED: Duration = Duration::from_secs(2);

/// A communicator kept for the end, so that no unfinished call can be in its way.
pub(super) struct Ending(Group);

/// What all ranks know once they have all ended.
struct Verdict {
    /// The lowest rank that holds a cause, and its exit status.
    failure: Option<(Rank, u8)>,
    all_idle: bool,
}

impl Ending {
    /// Collective.
    pub fn prepare(world: &impl mpi::traits::Communicator) -> Result<Self> {
        Group::duplicate(world).map(Self)
    }

    /// Collective. Returns the job's exit status if every rank can finalise, and otherwise aborts.
    pub fn conclude(self, comm: MpiComm, outcome: Result<()>, report: &dyn Fn(Error) -> u8) -> u8 {
        let error = outcome.err().or((!comm.is_idle()).then_some(Error::Abandoned));
        let verdict = match self.meet(error.as_ref(), comm.is_idle()) {
            Ok(Some(verdict)) => verdict,
            Ok(None) => self.fail_alone(error.expect("only a failed rank stops waiting"), report),
            Err(lost) => self.abort(report(error.unwrap_or(lost))),
        };
        let (reporter, status) = verdict.failure.unwrap_or_default();
        if let Some(error) = error.filter(|_| self.0.rank == reporter) {
            report(error);
        }
        if !verdict.all_idle {
            if self.0.rank != reporter {
                sleep(TIME_TO_BE_ABORTED);
            }
            self.abort(status);
        }
        if let Err(error) = comm.close() {
            self.abort(if status == 0 { report(error) } else { status });
        }
        status
    }

    /// `None` if this rank has failed and the others do not come.
    fn meet(&self, error: Option<&Error>, is_idle: bool) -> Result<Option<Verdict>> {
        // The least claim wins: a cause before an echo of one, and then the lowest rank.
        let claim = error.map_or(i64::MAX, |error| {
            let is_echo = matches!(error, Error::PeerFailed(_));
            i64::from(is_echo) << 48 | (self.0.rank as i64) << 8 | i64::from(error.exit_status())
        });
        let mut meeting = self.0.begin_reduce(&[claim, is_idle.into()], IntOp::Min)?;
        let start = Instant::now();
        wait_until(
            || Ok(meeting.is_done()? || error.is_some() && start.elapsed() > TIME_TO_AGREE),
        )?;
        if !meeting.is_done()? {
            return Ok(None);
        }
        let least = meeting.wait()?;
        let failure =
            (least[0] != i64::MAX).then_some(((least[0] >> 8) as u32 as Rank, least[0] as u8));
        Ok(Some(Verdict { failure, all_idle: least[1] == 1 }))
    }

    fn fail_alone(&self, error: Error, report: &dyn Fn(Error) -> u8) -> ! {
        if matches!(error, Error::PeerFailed(_)) || !self.wins_the_report().unwrap_or(true) {
            sleep(TIME_TO_BE_ABORTED);
        }
        self.abort(report(error))
    }

    /// Several ranks may have failed. The first to say so reports, or the lowest of a tie.
    fn wins_the_report(&self) -> Result<bool> {
        let Group { rank, size, .. } = self.0;
        if self.hears_from(0..size)? {
            return Ok(false);
        }
        let comm = self.0.raw();
        for peer in (0..size).filter(|&peer| peer != rank) {
            // SAFETY: an empty message has no buffer. Nobody waits for it: the job is about to end.
            unsafe {
                Request::new(|request| {
                    call!(MPI_Isend(std::ptr::null(), 0, byte(), peer as c_int, 0, comm, request))
                })?
            };
        }
        let start = Instant::now();
        // Probing also drives the sends.
        wait_until(|| self.hears_from(0..size).map(|_| start.elapsed() > TIME_TO_DELIVER))?;
        Ok(!self.hears_from(0..rank)?)
    }

    fn hears_from(&self, peers: std::ops::Range<Rank>) -> Result<bool> {
        let mut found = 0;
        for peer in peers {
            // SAFETY: the communicator is live.
            unsafe {
                call!(MPI_Iprobe(
                    peer as c_int,
                    0,
                    self.0.raw(),
                    &mut found,
                    ffi::RSMPI_STATUS_IGNORE
                ))?
            };
            if found != 0 {
                break;
            }
        }
        Ok(found != 0)
    }

    fn abort(&self, status: u8) -> ! {
        sleep(TIME_TO_DELIVER);
        // SAFETY: MPI is running.
        unsafe { ffi::MPI_Abort(ffi::RSMPI_COMM_WORLD, status.into()) };
        std::process::abort()
    }
}

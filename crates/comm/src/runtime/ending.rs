//! How an MPI job ends: together if the ranks can agree, and otherwise by one abort. Either way
//! the cause of a failure is reported once.

use std::ffi::c_int;
use std::thread::sleep;
use std::time::{Duration, Instant};

use haloflux_core::comm::{IntOp, Rank};
use haloflux_core::{Error, Result};

use super::calls::{TIME_TO_DELIVER, abort};
use super::communicator::MpiComm;
use super::group::MpiGroup;
use super::timeout::{Awaited, Timeout};
use crate::CommOptions;

/// The tag of an empty message that says "I will report".
const REPORTING: c_int = 0;
/// Tags from this one on say "I have waited too long", and after how many roll calls.
const WAITING: c_int = 1;
/// The count wraps round here, within the tags that every MPI has.
const COUNT_PERIOD: c_int = 1 << 14;

/// How long a failed rank waits for the others to end too, before it takes them to be stuck.
const TIME_TO_AGREE: Duration = Duration::from_secs(1);
/// How long a rank waits for another's abort before it calls its own.
const TIME_TO_BE_ABORTED: Duration = Duration::from_secs(2);

/// A communicator kept for the end, so that no unfinished call can be in its way.
pub(super) struct Ending(MpiGroup);

/// What all ranks know once they have all ended.
struct JobOutcome {
    /// The lowest rank that holds a cause, and its exit status.
    failure: Option<(Rank, u8)>,
    all_idle: bool,
}

impl Ending {
    /// Collective.
    pub fn prepare(world: &impl mpi::traits::Communicator, options: CommOptions) -> Result<Self> {
        MpiGroup::duplicate(world, options).map(Self)
    }

    /// Collective. Returns the job's exit status if every rank can finalise, and otherwise aborts.
    pub fn conclude(self, comm: MpiComm, outcome: Result<()>, report: &dyn Fn(Error) -> u8) -> u8 {
        // A call that timed out is still under way.
        let is_idle = comm.require_idle().is_ok() && !matches!(outcome, Err(Error::Stalled { .. }));
        let error = outcome.and_then(|()| comm.require_idle()).err();
        let waiting = WAITING + (comm.watchdog().barriers() % COUNT_PERIOD as u32) as c_int;
        let verdict = match self.meet(error.as_ref(), is_idle, waiting) {
            Ok(Some(verdict)) => verdict,
            Ok(None) => {
                self.fail_alone(error.expect("only a failed rank stops waiting"), waiting, report)
            }
            Err(lost) => self.fail_alone(error.unwrap_or(lost), waiting, report),
        };
        let (reporter, status) = verdict.failure.unwrap_or_default();
        if let Some(error) = error.filter(|_| self.0.rank == reporter) {
            report(error);
        }
        if !verdict.all_idle {
            if self.0.rank != reporter {
                sleep(TIME_TO_BE_ABORTED);
            }
            abort(status);
        }
        let spans_nodes = comm.spans_nodes();
        if let Err(error) = comm.close().and_then(|()| self.settle(spans_nodes)) {
            abort(if status == 0 { report(error) } else { status });
        }
        status
    }

    /// Collective. MPICH 4.0 on TCP can hang as it finalises: a rank that has had its connections
    /// flushed stops serving those of the others. It is rarer if all begin together, after a pause.
    fn settle(&self, spans_nodes: bool) -> Result<()> {
        let version = mpi::environment::library_version().unwrap_or_default();
        if spans_nodes && version.contains("MPICH") {
            self.0.all_reduce(&mut [0], IntOp::Sum)?;
            sleep(TIME_TO_DELIVER);
        }
        Ok(())
    }

    /// `None` if this rank has failed and the others do not come.
    fn meet(
        &self,
        error: Option<&Error>,
        is_idle: bool,
        waiting: c_int,
    ) -> Result<Option<JobOutcome>> {
        // The least claim wins: a cause before an echo of one, and then the lowest rank.
        let claim = error.map_or(i64::MAX, |error| {
            let is_echo = matches!(error, Error::PeerFailed(_));
            i64::from(is_echo) << 48 | (self.0.rank as i64) << 8 | i64::from(error.exit_status())
        });
        let mut meeting = self.0.begin_reduce(&[claim, is_idle.into()], IntOp::Min)?;
        if let Some(error) = error {
            if matches!(error, Error::Stalled { .. }) {
                self.tell_all(waiting)?;
            }
            if !self.within(TIME_TO_AGREE, || meeting.is_done())? {
                return Ok(None);
            }
        }
        let least = meeting.wait(self.0.timeout)?;
        let failure =
            (least[0] != i64::MAX).then_some(((least[0] >> 8) as u32 as Rank, least[0] as u8));
        Ok(Some(JobOutcome { failure, all_idle: least[1] == 1 }))
    }

    fn fail_alone(&self, mut error: Error, waiting: c_int, report: &dyn Fn(Error) -> u8) -> ! {
        let is_echo = match &mut error {
            Error::PeerFailed(_) => true,
            Error::Stalled { peers, .. } => {
                let suspects = self.suspects(peers, waiting);
                suspects.is_empty() || {
                    *peers = suspects;
                    false
                }
            }
            _ => false,
        };
        if is_echo || !self.wins_the_report().unwrap_or(true) {
            sleep(TIME_TO_BE_ABORTED);
        }
        abort(report(error))
    }

    /// The awaited `peers` that may have stalled. One that is itself waiting has not. And if any rank waits
    /// at an earlier roll call, it may be holding these up inside MPI, where they cannot say so.
    fn suspects(&self, peers: &[Rank], waiting: c_int) -> Vec<Rank> {
        let waiting_of = |rank| self.0.first_tag_from(rank).ok()?.filter(|&tag| tag >= WAITING);
        let is_earlier = |tag: c_int| (tag - waiting).rem_euclid(COUNT_PERIOD) > COUNT_PERIOD / 2;
        if (0..self.0.size).filter_map(waiting_of).any(is_earlier) {
            return Vec::new();
        }
        peers.iter().copied().filter(|&peer| waiting_of(peer).is_none()).collect()
    }

    /// Several ranks may have failed. The first to say so reports, or the lowest of a tie.
    fn wins_the_report(&self) -> Result<bool> {
        let is_claimed_below = |end: Rank| {
            (0..end).try_fold(false, |any, peer| Ok(any || self.0.has_message(peer, REPORTING)?))
        };
        // Some libraries find a message only at the second look.
        self.0.make_progress()?;
        if is_claimed_below(self.0.size)? {
            return Ok(false);
        }
        self.tell_all(REPORTING)?;
        self.within(TIME_TO_DELIVER, || self.0.make_progress().map(|()| false))?;
        is_claimed_below(self.0.rank).map(|is_claimed| !is_claimed)
    }

    /// Nobody waits for these messages: the job is about to end.
    fn tell_all(&self, tag: c_int) -> Result<()> {
        let mut others = (0..self.0.size).filter(|&peer| peer != self.0.rank);
        others.try_for_each(|peer| self.0.signal(peer, tag).map(drop))
    }

    /// Whether `is_done` comes to hold within `time`.
    fn within(&self, time: Duration, mut is_done: impl FnMut() -> Result<bool>) -> Result<bool> {
        let (start, endless) = (Instant::now(), Timeout { limit: None, ..self.0.timeout });
        endless.wait(Awaited::Everyone, || Ok(is_done()? || start.elapsed() > time))?;
        is_done()
    }
}

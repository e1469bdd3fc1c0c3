//! Keeps a second run out of a folder, on any node and any file system.
//!
//! The holder locks a file, since NFS and Lustre lock no folders. Some mounts have no locks, or
//! keep them within a node. So it also writes a count into that file every few seconds, and a
//! newcomer that the lock does not stop watches whether the count moves.

use std::fs::{self, File, TryLockError};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::{JoinHandle, sleep};
use std::time::{Duration, Instant};

use haloflux_io::if_found;

use crate::placement::host_name;

const LOCK_FILE: &str = ".haloflux.lock";
const HEARTBEAT: Duration = Duration::from_secs(2);
/// The ranks of a job that was killed can take this long to go. A holder that is silent for so
/// long is taken to be dead.
const TIME_TO_LET_GO: Duration = Duration::from_secs(7);
/// Where nothing locks, two runs that start at once have both written their claims by then.
const TIME_TO_COLLIDE: Duration = Duration::from_millis(500);
const POLL: Duration = Duration::from_millis(20);

pub(super) struct Lock {
    path: PathBuf,
    /// What the file starts with. No other run has the same.
    pub claim: String,
    is_lost: Arc<AtomicBool>,
    /// Dropping the sender ends the thread, which gives back the file.
    heart: Option<(Sender<()>, JoinHandle<File>)>,
}

/// Reading opens the file anew, which makes NFS fetch what other nodes have written.
fn record_in(path: &Path) -> io::Result<Option<String>> {
    Ok(if_found(fs::read(path))?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}

fn write_record(mut file: &File, claim: &str, beats: u64) -> io::Result<()> {
    file.rewind()?;
    file.write_all(format!("{claim}{beats:020}\n").as_bytes())?;
    file.sync_data()
}

/// The first result that `look` has within a time, if any.
fn watch<T>(
    time: Duration,
    mut look: impl FnMut() -> io::Result<Option<T>>,
) -> io::Result<Option<T>> {
    let start = Instant::now();
    loop {
        match look()? {
            None if start.elapsed() < time => sleep(POLL),
            found => return Ok(found),
        }
    }
}

impl Lock {
    /// `None` if another run has the folder.
    pub fn acquire(folder: &Path) -> io::Result<Option<Self>> {
        let path = folder.join(LOCK_FILE);
        // A holder removes the file as it ends, so one that was opened before is then of no use.
        for _ in 0..3 {
            let file = File::options().write(true).create(true).truncate(false).open(&path)?;
            let lock = || match file.try_lock() {
                Err(TryLockError::WouldBlock) => Ok(None),
                other => Ok(Some(other.is_ok())),
            };
            let Some(is_locked) = watch(TIME_TO_LET_GO, lock)? else { return Ok(None) };
            let place =
                format!("{} on {}: ", if is_locked { "locked" } else { "unlocked" }, host_name());
            let Some(found) = record_in(&path)? else { continue };
            // Within one node, a lock that could be had shows that its holder is dead.
            let is_free = found.is_empty() || is_locked && found.starts_with(&place);
            if !is_free {
                let change =
                    || Ok(Some(record_in(&path)?).filter(|now| now.as_ref() != Some(&found)));
                match watch(TIME_TO_LET_GO, change)? {
                    Some(Some(_)) => return Ok(None),
                    Some(None) => continue,
                    None => {}
                }
            }
            let claim = format!("{place}{:016x} ", RandomState::new().hash_one(std::process::id()));
            write_record(&file, &claim, 0)?;
            sleep(if is_locked { Duration::ZERO } else { TIME_TO_COLLIDE });
            if Self::is_seen(folder, &claim)? {
                return Self::hold(path, file, claim).map(Some);
            }
        }
        Ok(None)
    }

    fn hold(path: PathBuf, file: File, claim: String) -> io::Result<Self> {
        let ((stop, stopped), is_lost) = (channel(), Arc::new(AtomicBool::new(false)));
        let mut lock = Self {
            path: path.clone(),
            claim: claim.clone(),
            is_lost: is_lost.clone(),
            heart: None,
        };
        let beat = move || {
            let mut beats = 0;
            while stopped.recv_timeout(HEARTBEAT) == Err(RecvTimeoutError::Timeout) {
                beats += 1;
                match record_in(&path) {
                    Ok(Some(other)) if !other.is_empty() && !other.starts_with(&claim) => {
                        is_lost.store(true, Ordering::Relaxed)
                    }
                    // A beat that fails is made up by the next.
                    _ => _ = write_record(&file, &claim, beats),
                }
            }
            file
        };
        lock.heart = Some((stop, std::thread::Builder::new().name("lock".into()).spawn(beat)?));
        Ok(lock)
    }

    /// Whether this process finds that claim on the folder.
    pub fn is_seen(folder: &Path, claim: &str) -> io::Result<bool> {
        Ok(record_in(&folder.join(LOCK_FILE))?.is_some_and(|found| found.starts_with(claim)))
    }

    /// As [`is_seen`](Self::is_seen), with time for a network to show it.
    pub fn comes_into_sight(folder: &Path, claim: &str) -> io::Result<bool> {
        let seen = watch(HEARTBEAT, || Ok(Self::is_seen(folder, claim)?.then_some(())));
        seen.map(|seen| seen.is_some())
    }

    /// Whether another run has taken the folder, while this one seemed dead.
    pub fn is_lost(&self) -> bool {
        self.is_lost.load(Ordering::Relaxed)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _still_locked = self.heart.take().map(|(stop, thread)| {
            drop(stop);
            thread.join()
        });
        // A file that stays behind is taken for that of a run that was killed.
        if !self.is_lost() {
            _ = fs::remove_file(&self.path);
        }
    }
}

use std::time::{Duration, Instant};

/// A few microseconds: long enough for a peer that has a core of its own.
const SPINS: u32 = 64;
/// Tens of milliseconds. A wait this long is for a file or a slow peer, not for a halo.
const YIELDS: u32 = 100_000;
/// About a minute, after which a millisecond more no longer matters.
const NAPS: u32 = 600_000;

/// A longer gap between two pauses means that this process was suspended, most likely with its peers.
const LONGEST_GAP: Duration = Duration::from_millis(250);

/// Paces a waiting loop. It soon yields, because a peer may need this very core.
#[derive(Debug, Default)]
pub struct Backoff {
    pauses: u32,
    last_look: Option<Instant>,
    waited: Duration,
    is_endless: bool,
}

impl Backoff {
    /// For a rank that has lent its core to others, for as long as they need it.
    pub fn asleep() -> Self {
        Self { pauses: NAPS, is_endless: true, ..Self::default() }
    }

    /// Waits a little.
    #[inline]
    pub fn pause(&mut self) {
        match self.pauses {
            0..SPINS => std::hint::spin_loop(),
            SPINS..YIELDS => std::thread::yield_now(),
            YIELDS..NAPS => std::thread::sleep(Duration::from_micros(50)),
            NAPS.. => std::thread::sleep(Duration::from_millis(2)),
        }
        self.pauses = self.pauses.saturating_add(1);
    }

    /// Whether the wait is still young, so that nothing slower than a load should be tried.
    #[inline]
    pub fn is_spinning(&self) -> bool {
        self.pauses < SPINS
    }

    /// Whether the loop has waited longer than `limit`. It must ask after every pause.
    pub fn has_outlasted(&mut self, limit: Duration) -> bool {
        if !self.is_spinning() {
            let now = Instant::now();
            self.waited += (now - self.last_look.replace(now).unwrap_or(now)).min(LONGEST_GAP);
        }
        self.waited > limit && !self.is_endless
    }
}

use std::time::Duration;

/// A few microseconds: long enough for a peer that has a core of its own.
const SPINS: u32 = 64;
/// Tens of milliseconds. A wait this long is for a file or a slow peer, not for a halo.
const YIELDS: u32 = 100_000;

/// Paces a waiting loop. It soon yields, because a peer may need this very core.
#[derive(Debug, Default)]
pub struct Backoff {
    pauses: u32,
}

impl Backoff {
    /// Waits a little.
    #[inline]
    pub fn pause(&mut self) {
        match self.pauses {
            0..SPINS => std::hint::spin_loop(),
            SPINS..YIELDS => std::thread::yield_now(),
            YIELDS.. => std::thread::sleep(Duration::from_micros(50)),
        }
        self.pauses = self.pauses.saturating_add(1);
    }
}

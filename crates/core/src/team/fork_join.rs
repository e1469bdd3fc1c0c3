//! The hand-over of a loop from its caller to the helpers, without a lock.
//!
//! The caller sets its job out and opens the loop. A helper enters, runs the job and leaves. The caller
//! shuts the loop and waits until nobody is inside, and only then takes its job away.

#[cfg(test)]
mod model;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};

// The state word holds the helpers that are inside, whether more may enter, and the loop's number.
const OPEN: u64 = 1 << 24;
const INSIDE: u64 = OPEN - 1;
const NEXT_LOOP: u64 = 2 * OPEN;

/// The operations of an `AtomicU64`. A trait, so that a model checker can stand in for the hardware.
pub(super) trait AtomicWord {
    fn load(&self, order: Ordering) -> u64;
    fn swap(&self, value: u64, order: Ordering) -> u64;
    fn fetch_add(&self, value: u64, order: Ordering) -> u64;
    fn fetch_sub(&self, value: u64, order: Ordering) -> u64;
    /// Stores `new` if the word holds `old`, and tells whether it did. A failure orders nothing.
    fn replace(&self, old: u64, new: u64, order: Ordering) -> bool;
}

impl AtomicWord for AtomicU64 {
    fn load(&self, order: Ordering) -> u64 {
        self.load(order)
    }

    fn swap(&self, value: u64, order: Ordering) -> u64 {
        self.swap(value, order)
    }

    fn fetch_add(&self, value: u64, order: Ordering) -> u64 {
        self.fetch_add(value, order)
    }

    fn fetch_sub(&self, value: u64, order: Ordering) -> u64 {
        self.fetch_sub(value, order)
    }

    fn replace(&self, old: u64, new: u64, order: Ordering) -> bool {
        self.compare_exchange(old, new, order, Relaxed).is_ok()
    }
}

/// How a thread waits. The default is a wait that has just begun.
pub(super) trait WaitStrategy: Default {
    fn pause(&mut self);
    /// Whether a helper has waited so long that it should go to sleep.
    fn is_drowsy(&mut self) -> bool;
}

/// One caller at a time uses it, with `open` and `shut` in turn.
#[derive(Debug, Default)]
pub(super) struct ForkJoin<W> {
    state: W,
    /// The helpers that poll the state word, or have been called to.
    awake: W,
}

impl<W: AtomicWord> ForkJoin<W> {
    /// Lets helpers in, who see all that the caller has written. Returns how many of them are asleep,
    /// and must be called to [`watch`](Self::watch).
    pub fn open(&self, helpers: u64) -> u64 {
        self.state.fetch_add(NEXT_LOOP + OPEN, SeqCst);
        match self.awake.load(SeqCst) < helpers {
            true => helpers - self.awake.swap(helpers, SeqCst),
            false => 0,
        }
    }

    /// Lets no more helpers in, and waits for those inside. The caller then sees all that they have written.
    pub fn shut<P: WaitStrategy>(&self) {
        self.state.fetch_sub(OPEN, Relaxed);
        let mut pace = P::default();
        while self.state.load(Acquire) & INSIDE > 0 {
            pace.pause();
        }
    }

    /// Runs `inside`, which must not panic, once in each loop for which this helper comes in time.
    /// Returns when the helper goes to sleep.
    pub fn watch<P: WaitStrategy>(&self, helpers: u64, mut inside: impl FnMut()) {
        let (mut last_loop, mut pace) = (0, P::default());
        loop {
            let state = self.state.load(Relaxed);
            if state & OPEN != 0 && state / NEXT_LOOP != last_loop {
                if self.state.replace(state, state + 1, Acquire) {
                    inside();
                    self.state.fetch_sub(1, Release);
                    (last_loop, pace) = (state / NEXT_LOOP, P::default());
                }
            } else if pace.is_drowsy() && self.try_park(state, helpers) {
                return;
            } else {
                pace.pause();
            }
        }
    }

    /// False if a loop has begun whose caller still counted this helper as awake.
    fn try_park(&self, state: u64, helpers: u64) -> bool {
        self.awake.fetch_sub(1, SeqCst);
        if self.state.load(SeqCst) / NEXT_LOOP == state / NEXT_LOOP {
            return true;
        }
        loop {
            match self.awake.load(SeqCst) {
                awake if awake >= helpers => return true,
                awake if self.awake.replace(awake, awake + 1, SeqCst) => return false,
                _ => {}
            }
        }
    }
}

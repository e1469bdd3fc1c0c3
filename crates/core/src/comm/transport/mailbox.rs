//! Messages through memory that both ranks can reach.
//!
//! Each direction of a link has two slots, used in turn, and a flag that counts the rounds posted.
//! A rank writes round r + 2 only after it has taken round r + 1, which its peer posted after
//! reading round r. So no acknowledgement is needed, as long as both ends post in every round,
//! even an empty message.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};

/// Bytes kept for the flag, and the multiple to which slots are padded. Two cache lines, because
/// processors fetch lines in pairs.
const PADDING: usize = 128;

/// An atomic counter. A trait, so that a model checker can stand in for the hardware.
pub trait Flag {
    /// Reads it.
    fn load(&self, order: Ordering) -> u64;
    /// Writes it.
    fn store(&self, value: u64, order: Ordering);
}

impl Flag for AtomicU64 {
    #[inline]
    fn load(&self, order: Ordering) -> u64 {
        self.load(order)
    }

    #[inline]
    fn store(&self, value: u64, order: Ordering) {
        self.store(value, order);
    }
}

/// The memory of one direction of a link.
pub trait Mailbox {
    /// The count of rounds posted.
    fn flag(&self) -> &impl Flag;

    /// Lends slot 0 or 1 for writing.
    ///
    /// # Safety
    /// Nobody else uses the slot meanwhile.
    unsafe fn write(&self, slot: usize, pack: impl FnOnce(&mut [u8]));

    /// Lends slot 0 or 1 for reading.
    ///
    /// # Safety
    /// Nobody writes the slot meanwhile.
    unsafe fn read(&self, slot: usize, unpack: impl FnOnce(&[u8]));
}

/// One end of a link.
pub struct MailboxPair<M> {
    outbox: M,
    inbox: M,
    posted: u64,
    taken: u64,
}

impl<M: Mailbox> MailboxPair<M> {
    /// Joins two unused mailboxes.
    ///
    /// # Safety
    /// They are used by this pair, by one other with the roles swapped, and by nothing else.
    pub unsafe fn new(outbox: M, inbox: M) -> Self {
        Self { outbox, inbox, posted: 0, taken: 0 }
    }

    /// Writes this round's message and announces it.
    ///
    /// # Panics
    /// If the last round's message has not been taken.
    pub fn post(&mut self, pack: impl FnOnce(&mut [u8])) {
        assert_eq!(self.posted, self.taken, "posted twice in one round");
        // SAFETY: the peer read this slot before it posted the round that was taken last.
        unsafe { self.outbox.write(self.posted as usize % 2, pack) };
        self.posted += 1;
        self.outbox.flag().store(self.posted, Ordering::Release);
    }

    /// Whether the peer has posted the message that is to be taken next.
    pub fn has_arrived(&self) -> bool {
        self.inbox.flag().load(Ordering::Acquire) > self.taken
    }

    /// Reads this round's message.
    ///
    /// # Panics
    /// If it has not arrived, or this end has not posted its own.
    pub fn take(&mut self, unpack: impl FnOnce(&[u8])) {
        assert!(self.posted > self.taken && self.has_arrived(), "no message to take");
        // SAFETY: the peer writes this slot again only after taking our next round's message.
        unsafe { self.inbox.read(self.taken as usize % 2, unpack) };
        self.taken += 1;
    }
}

/// A mailbox in plain or shared memory: the flag, then both slots.
#[derive(Debug)]
pub struct RawMailbox {
    start: NonNull<u8>,
    message_bytes: usize,
}

impl RawMailbox {
    /// The bytes that a mailbox takes, a multiple of 128.
    pub fn footprint(message_bytes: usize) -> usize {
        PADDING + 2 * message_bytes.next_multiple_of(PADDING)
    }

    /// A mailbox at `start`.
    ///
    /// # Safety
    /// `start` is aligned to 64 bytes, and points at [`footprint`](Self::footprint) bytes that
    /// began as zeros and stay valid whenever the mailbox is used.
    pub unsafe fn new(start: NonNull<u8>, message_bytes: usize) -> Self {
        Self { start, message_bytes }
    }

    fn slot(&self, slot: usize) -> *mut [u8] {
        let offset = PADDING + slot % 2 * self.message_bytes.next_multiple_of(PADDING);
        std::ptr::slice_from_raw_parts_mut(
            self.start.as_ptr().wrapping_add(offset),
            self.message_bytes,
        )
    }
}

impl Mailbox for RawMailbox {
    fn flag(&self) -> &impl Flag {
        // SAFETY: the first word is valid and aligned, and only ever used as this atomic.
        unsafe { AtomicU64::from_ptr(self.start.as_ptr().cast()) }
    }

    unsafe fn write(&self, slot: usize, pack: impl FnOnce(&mut [u8])) {
        // SAFETY: the slot lies within the footprint, and the caller has it alone.
        pack(unsafe { &mut *self.slot(slot) });
    }

    unsafe fn read(&self, slot: usize, unpack: impl FnOnce(&[u8])) {
        // SAFETY: the slot lies within the footprint, and nobody writes it.
        unpack(unsafe { &*self.slot(slot) });
    }
}

//! Messages through memory that both ranks can reach.
//!
//! A link has two mailboxes, each a slot and a flag that counts the rounds. In a round each end
//! writes one and reads the other, and then they trade. So an end writes only the slot that it has
//! just read: no acknowledgement is needed, and the slot is already in its cache, which more than
//! halves the time of a 16 KiB message. Both ends post in every round, even an empty message.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::comm::exchanger::Link;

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

/// Half of the memory of a link.
pub trait Mailbox {
    /// The last round that was posted here.
    fn flag(&self) -> &impl Flag;

    /// Lends the slot for writing.
    ///
    /// # Safety
    /// Nobody else uses the slot meanwhile.
    unsafe fn write(&self, pack: impl FnOnce(&mut [u8]));

    /// Lends the slot for reading.
    ///
    /// # Safety
    /// Nobody writes the slot meanwhile.
    unsafe fn read(&self, unpack: impl FnOnce(&[u8]));
}

/// One end of a link.
pub struct MailboxPair<M> {
    outbox: M,
    inbox: M,
    link: Link,
    posted: u64,
    taken: u64,
}

impl<M: Mailbox> MailboxPair<M> {
    /// Joins two unused mailboxes, each of which can hold either message of `link`.
    ///
    /// # Safety
    /// They are used by this pair, by one other with the roles swapped, and by nothing else.
    pub unsafe fn new(link: Link, outbox: M, inbox: M) -> Self {
        Self { outbox, inbox, link, posted: 0, taken: 0 }
    }

    /// Writes this round's message and announces it.
    ///
    /// # Panics
    /// If the last round's message has not been taken.
    pub fn post(&mut self, pack: impl FnOnce(&mut [u8])) {
        assert_eq!(self.posted, self.taken, "posted twice in one round");
        // SAFETY: the peer left this slot when it raised its flag, and waits for ours to come back.
        unsafe { self.outbox.write(|slot| pack(&mut slot[..self.link.send_bytes])) };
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
        // SAFETY: the slot is ours until we raise its flag.
        unsafe { self.inbox.read(|slot| unpack(&slot[..self.link.receive_bytes])) };
        self.taken += 1;
        std::mem::swap(&mut self.outbox, &mut self.inbox);
    }
}

/// A mailbox in plain or shared memory: the flag, then the slot.
#[derive(Debug)]
pub struct RawMailbox {
    start: NonNull<u8>,
    slot_bytes: usize,
}

impl RawMailbox {
    /// The bytes that each of the link's mailboxes takes, a multiple of 128.
    pub fn footprint(link: &Link) -> usize {
        PADDING + link.send_bytes.max(link.receive_bytes).next_multiple_of(PADDING)
    }

    /// The end of `link` whose first outbox and inbox lie at these addresses.
    ///
    /// # Safety
    /// Each is aligned to 64 bytes, and points at [`footprint`](Self::footprint) bytes that began
    /// as zeros and stay valid whenever the pair is used. Only the link's other end shares them.
    pub unsafe fn pair(link: Link, outbox: NonNull<u8>, inbox: NonNull<u8>) -> MailboxPair<Self> {
        let at = |start| Self { start, slot_bytes: Self::footprint(&link) - PADDING };
        // SAFETY: the caller's promise.
        unsafe { MailboxPair::new(link, at(outbox), at(inbox)) }
    }

    fn slot(&self) -> *mut [u8] {
        let start = self.start.as_ptr().wrapping_add(PADDING);
        std::ptr::slice_from_raw_parts_mut(start, self.slot_bytes)
    }
}

impl Mailbox for RawMailbox {
    fn flag(&self) -> &impl Flag {
        // SAFETY: the first word is valid and aligned, and only ever used as this atomic.
        unsafe { AtomicU64::from_ptr(self.start.as_ptr().cast()) }
    }

    unsafe fn write(&self, pack: impl FnOnce(&mut [u8])) {
        // SAFETY: the slot lies within the footprint, and the caller has it alone.
        pack(unsafe { &mut *self.slot() });
    }

    unsafe fn read(&self, unpack: impl FnOnce(&[u8])) {
        // SAFETY: the slot lies within the footprint, and nobody writes it.
        unpack(unsafe { &*self.slot() });
    }
}

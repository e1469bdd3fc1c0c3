//! The mailbox protocol of `threads` and `shared`, run by loom on interleavings of two ranks, and on every
//! value that the memory model lets a load see. Only the memory is a stand-in.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use haloflux_core::comm::Link;
use haloflux_core::comm::transport::{Flag, Mailbox, MailboxPair};
use loom::cell::UnsafeCell;
use loom::sync::atomic::AtomicU64;

/// A deliberate fault, to show that the model can find one.
#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    RelaxedFlag,
    OneSlot,
}

struct Memory {
    flag: AtomicU64,
    slot: Arc<UnsafeCell<[u8; 1]>>,
    fault: Fault,
}

impl Flag for Memory {
    fn load(&self, order: Ordering) -> u64 {
        self.flag.load(order)
    }

    fn store(&self, value: u64, order: Ordering) {
        self.flag
            .store(value, if self.fault == Fault::RelaxedFlag { Ordering::Relaxed } else { order });
    }
}

#[derive(Clone)]
struct Modelled(Arc<Memory>);

impl Modelled {
    #[expect(clippy::arc_with_non_send_sync, reason = "loom runs its threads one at a time")]
    fn two(fault: Fault) -> [Self; 2] {
        let first = Arc::new(UnsafeCell::default());
        let second = if fault == Fault::OneSlot { first.clone() } else { Arc::default() };
        [first, second].map(|slot| Self(Arc::new(Memory { flag: AtomicU64::new(0), slot, fault })))
    }
}

impl Mailbox for Modelled {
    fn flag(&self) -> &impl Flag {
        &*self.0
    }

    unsafe fn write(&self, pack: impl FnOnce(&mut [u8])) {
        // SAFETY: loom panics first if the access races with another.
        self.0.slot.with_mut(|bytes| pack(unsafe { &mut *bytes }));
    }

    unsafe fn read(&self, unpack: impl FnOnce(&[u8])) {
        // SAFETY: as above.
        self.0.slot.with(|bytes| unpack(unsafe { &*bytes }));
    }
}

/// What an exchanger does with a link.
fn exchange(mut link: MailboxPair<Modelled>, rounds: u8) {
    for round in 1..=rounds {
        link.post(|message| message[0] = round);
        while !link.has_arrived() {
            loom::thread::yield_now();
        }
        link.take(|message| assert_eq!(message[0], round));
    }
}

/// Links share nothing, so two ranks cover any number.
fn check(rounds: u8, fault: Fault) {
    let interleavings = Arc::new(AtomicUsize::new(0));
    let counter = interleavings.clone();
    let mut model = loom::model::Builder::new();
    // Waiting is no preemption. Without a bound, four rounds take too long.
    model.preemption_bound = Some(3);
    model.check(move || {
        let [there, back] = Modelled::two(fault);
        let link = |peer| Link { peer, send_bytes: 1, receive_bytes: 1 };
        // SAFETY: the two mailboxes are new, and only these two ends get them.
        let [near, far] = unsafe {
            [
                MailboxPair::new(link(1), there.clone(), back.clone()),
                MailboxPair::new(link(0), back, there),
            ]
        };
        let peer = loom::thread::spawn(move || exchange(far, rounds));
        exchange(near, rounds);
        peer.join().unwrap();
        counter.fetch_add(1, Ordering::Relaxed);
    });
    let interleavings = interleavings.load(Ordering::Relaxed);
    println!("{interleavings} interleavings");
    assert!(interleavings > 1);
}

/// In four rounds, each end writes each slot twice.
#[test]
#[ignore = "slow"]
fn loom_finds_no_race_between_two_ranks() {
    check(4, Fault::None);
}

#[test]
#[ignore = "slow"]
#[should_panic(expected = "Causality violation")]
fn loom_finds_a_flag_that_orders_nothing() {
    check(2, Fault::RelaxedFlag);
}

#[test]
#[ignore = "slow"]
#[should_panic(expected = "Causality violation")]
fn loom_finds_a_slot_that_both_ends_use_at_once() {
    check(2, Fault::OneSlot);
}

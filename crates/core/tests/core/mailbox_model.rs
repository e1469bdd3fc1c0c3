//! The mailbox protocol of `threads` and `shared`, run by loom on every interleaving and on every
//! value that the memory model lets a load see. Only the memory is a stand-in.

use std::sync::Arc;
use std::sync::atomic::Ordering;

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
    slots: [UnsafeCell<[u8; 1]>; 2],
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
    fn new(fault: Fault) -> Self {
        Self(Arc::new(Memory { flag: AtomicU64::new(0), slots: Default::default(), fault }))
    }

    fn slot(&self, slot: usize) -> &UnsafeCell<[u8; 1]> {
        &self.0.slots[if self.0.fault == Fault::OneSlot { 0 } else { slot }]
    }
}

impl Mailbox for Modelled {
    fn flag(&self) -> &impl Flag {
        &*self.0
    }

    unsafe fn write(&self, slot: usize, pack: impl FnOnce(&mut [u8])) {
        // SAFETY: loom panics first if the access races with another.
        self.slot(slot).with_mut(|bytes| pack(unsafe { &mut *bytes }));
    }

    unsafe fn read(&self, slot: usize, unpack: impl FnOnce(&[u8])) {
        // SAFETY: as above.
        self.slot(slot).with(|bytes| unpack(unsafe { &*bytes }));
    }
}

/// What an exchanger does with its links.
fn exchange(mut links: Vec<MailboxPair<Modelled>>, rounds: u8) {
    for round in 1..=rounds {
        links.iter_mut().for_each(|link| link.post(|message| message[0] = round));
        for link in &mut links {
            while !link.has_arrived() {
                loom::thread::yield_now();
            }
            link.take(|message| assert_eq!(message[0], round));
        }
    }
}

/// A hub with a link to each of `spokes` other ranks.
fn check(spokes: usize, rounds: u8, fault: Fault, preemptions: Option<usize>) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = preemptions;
    model.check(move || {
        let (mut hub, mut threads) = (Vec::new(), Vec::new());
        for _ in 0..spokes {
            let [there, back] = [(); 2].map(|()| Modelled::new(fault));
            // SAFETY: the two mailboxes are new, and only these two ends get them.
            let [near, far] = unsafe {
                [MailboxPair::new(there.clone(), back.clone()), MailboxPair::new(back, there)]
            };
            hub.push(near);
            threads.push(loom::thread::spawn(move || exchange(vec![far], rounds)));
        }
        exchange(hub, rounds);
        threads.into_iter().for_each(|thread| thread.join().unwrap());
    });
}

/// Four rounds use both slots twice.
#[test]
#[ignore = "slow"]
fn loom_finds_no_race_between_two_ranks() {
    check(1, 4, Fault::None, None);
}

#[test]
#[ignore = "slow"]
fn loom_finds_no_race_among_three_ranks() {
    check(2, 3, Fault::None, Some(2));
}

#[test]
#[ignore = "slow"]
#[should_panic(expected = "Causality violation")]
fn loom_finds_a_flag_that_orders_nothing() {
    check(1, 2, Fault::RelaxedFlag, None);
}

#[test]
#[ignore = "slow"]
#[should_panic]
fn loom_finds_a_slot_that_is_reused_too_soon() {
    check(1, 2, Fault::OneSlot, None);
}

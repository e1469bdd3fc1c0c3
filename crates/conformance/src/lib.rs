//! The suite that every exchanger must pass, on any number of ranks. Every value names where and
//! when it was written, so one that is stale, torn or astray fails an assertion that shows it.

#![forbid(unsafe_code)]

mod collectives;
mod halos;
mod lists;
mod messages;
mod transposes;

use haloflux_core::Result;
use haloflux_core::comm::{Comm, ExchangerKind};

/// Collective. Runs the exchanger of `comm` through links of every pattern, halos, lists and transposes.
///
/// # Panics
/// On the rank that finds a fault.
pub fn suite(comm: &dyn Comm) -> Result<()> {
    halos::ghosts_of_one_field(comm)?;
    some_ranks_form_a_group(comm)?;
    // No exchanger carries these, so one of each transport stands for all.
    if matches!(comm.exchanger(), ExchangerKind::Threads | ExchangerKind::TwoSided) {
        collectives::every_collective(comm)?;
        collectives::long_parts(comm)?;
    }
    // It has no messages of its own, and refuses all else.
    if comm.exchanger() == ExchangerKind::PutDirect {
        return halos::direct_refuses_what_it_cannot_carry(comm);
    }
    messages::every_pattern_of_links(comm)?;
    messages::misuse_is_refused(comm)?;
    halos::two_exchanges_in_flight(comm)?;
    lists::gather_and_scatter(comm)?;
    lists::all_to_all(comm)?;
    transposes::under_every_schedule(comm)?;
    lists::pairwise_reduction(comm)
}

fn some_ranks_form_a_group(comm: &dyn Comm) -> Result<()> {
    let (is_member, mut numbering) = (comm.rank() % 3 != 1, None);
    comm.among(is_member, &mut |group| {
        numbering = Some((group.rank(), group.total(1)?));
        halos::soak(group, 2)
    })?;
    let members_below = |rank: usize| (0..rank).filter(|rank| rank % 3 != 1).count();
    let expected = (members_below(comm.rank()), members_below(comm.size()) as u64);
    assert_eq!(numbering, is_member.then_some(expected));
    Ok(())
}

/// Collective. Exchanges for this many rounds, with random delays on every rank.
pub fn soak(comm: &dyn Comm, rounds: usize) -> Result<()> {
    halos::soak(comm, rounds)?;
    if comm.exchanger() == ExchangerKind::PutDirect { Ok(()) } else { messages::soak(comm, rounds) }
}

/// A number that looks random, and that any rank can work out.
fn mix(words: &[usize]) -> usize {
    let stir = |state: u64, &word: &usize| {
        let state = (state ^ word as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        state ^ state >> 29
    };
    words.iter().fold(0x2545_f491, stir) as usize
}

/// Holds this rank up now and then, for up to 200 µs, so that peers run ahead of it.
fn dawdle(comm: &dyn Comm, round: usize, point: usize) {
    let draw = mix(&[comm.rank(), round, point]);
    match draw % 8 {
        0 => std::thread::sleep(std::time::Duration::from_micros((draw >> 8) as u64 % 200)),
        1 => std::thread::yield_now(),
        2 | 3 => (0..(draw >> 8) % 500).for_each(|_| std::hint::spin_loop()),
        _ => {}
    }
}

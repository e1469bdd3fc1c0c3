//! The messages of a transpose, joined to their exchangers.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::marker::PhantomData;
use std::time::Duration;

use bytemuck::Pod;

use super::plan::PeerSchedule;
use super::{Schedule, TransposePlan};
use crate::comm::{ByRank, Comm, Exchanger, IntOp, Link, MuteSwitch, Rank, TransferMode};
use crate::geometry::Region;
use crate::{Error, Result, Timings, timed};

/// Fills a message with a part of the grid.
pub(super) type PackMessage<'a, T> = &'a mut dyn FnMut(Region, &mut [T]);
/// Empties one.
pub(super) type UnpackMessage<'a, T> = &'a mut dyn FnMut(Region, &[T]);

/// Carries one round after another. It never sees a field.
pub(super) struct TransposeEngine<T> {
    pub plan: TransposePlan,
    /// What this rank keeps.
    own: Option<PeerSchedule>,
    /// The schedule's steps, of which there is at least one.
    turns: Vec<Turn>,
    mute: Option<MuteSwitch>,
    total_time: Duration,
    pack_time: Duration,
    element: PhantomData<T>,
}

struct Turn {
    /// Out and in, for each link.
    legs: Vec<[Option<PeerSchedule>; 2]>,
    exchanger: Box<dyn Exchanger>,
}

impl<T: Pod> TransposeEngine<T> {
    /// Collective.
    pub fn open(comm: &dyn Comm, plan: TransposePlan) -> Result<Self> {
        let (rank, ranks) = (comm.rank(), comm.size());
        let terms = BuildHasherDefault::<DefaultHasher>::default().hash_one(plan.terms());
        let [least, most] = comm.range(terms as i64)?;
        comm.agree(match least == most && (plan.rank, plan.from.ranks()) == (rank, ranks) {
            true => Ok(()),
            false => Err(Error::Misuse("the ranks' plans are not those of one transpose".into())),
        })?;
        let (schedule, legs) = (plan.chosen_schedule(), plan.legs());
        let turn_of = |sender: Rank, receiver: Rank| match schedule {
            Schedule::Paired => (receiver + ranks - sender) % ranks,
            Schedule::Blocking => sender,
            _ => 0,
        };
        // A turn is numbered by a rank, or by the distance between two.
        let mut turns = ByRank::<ByRank<[Option<PeerSchedule>; 2]>>::default();
        for (side, legs) in legs.iter().enumerate() {
            for leg in legs.iter().filter(|leg| leg.peer != rank) {
                let turn = [turn_of(rank, leg.peer), turn_of(leg.peer, rank)][side];
                turns.entry(turn).entry(leg.peer)[side] = Some(*leg);
            }
        }
        let mode = if schedule == Schedule::Collective {
            TransferMode::Collective
        } else {
            TransferMode::Messages
        };
        let open = |turn: usize| {
            let peers = turns.get(turn).cloned().unwrap_or_default();
            let bytes = |leg: Option<PeerSchedule>| {
                leg.map_or(0, |leg| plan.message_len(&leg) * size_of::<T>())
            };
            let links = Vec::from_iter(peers.iter().map(|(peer, &[out, back])| Link {
                peer,
                send_bytes: bytes(out),
                receive_bytes: bytes(back),
            }));
            let exchanger = comm.open_as(&links, mode)?;
            Ok(Turn { legs: peers.into_values().collect(), exchanger })
        };
        let is_staged = matches!(schedule, Schedule::Paired | Schedule::Blocking);
        let used =
            used_by_any(comm, if is_staged { ranks } else { 1 }, turns.iter().map(|turn| turn.0))?;
        Ok(Self {
            turns: used.into_iter().map(open).collect::<Result<_>>()?,
            own: legs[0].iter().find(|leg| leg.peer == rank).copied(),
            plan,
            mute: comm.mute_switch(),
            total_time: Duration::ZERO,
            pack_time: Duration::ZERO,
            element: PhantomData,
        })
    }

    /// Whether [`begin`](Self::begin) packs every message.
    pub fn is_one_turn(&self) -> bool {
        self.turns.len() == 1
    }

    /// Collective. Sends the first messages of a round.
    pub fn begin(&mut self, round: usize, pack: PackMessage<T>) -> Result<()> {
        self.send(0, round, pack)
    }

    /// Copies the part of a round that stays on this rank.
    pub fn keep(&mut self, round: usize, copy: impl FnOnce(Region)) {
        let part = self.own.map(|leg| self.plan.part(&leg, round));
        if let Some(part) = part.filter(|part| !part.is_empty() && !self.is_muted()) {
            timed(&mut self.total_time, || timed(&mut self.pack_time, || copy(part)));
        }
    }

    /// Collective; blocks. Sends the rest of the round, and receives all of it.
    pub fn finish(
        &mut self,
        round: usize,
        pack: PackMessage<T>,
        unpack: UnpackMessage<T>,
    ) -> Result<()> {
        self.receive(0, round, unpack)?;
        (1..self.turns.len()).try_for_each(|turn| {
            self.send(turn, round, pack)?;
            self.receive(turn, round, unpack)
        })
    }

    pub fn timings(&self) -> Timings {
        let wait = self.total_time.saturating_sub(self.pack_time);
        Timings { pack: self.pack_time, wait, ..Timings::default() }
    }

    /// Collective.
    pub fn close(self) -> Result<()> {
        self.turns.into_iter().try_for_each(|turn| turn.exchanger.close())
    }

    fn is_muted(&self) -> bool {
        self.mute.as_ref().is_some_and(MuteSwitch::is_on)
    }

    fn send(&mut self, turn: usize, round: usize, pack: PackMessage<T>) -> Result<()> {
        if self.is_muted() {
            return Ok(());
        }
        let Turn { legs, exchanger } = &mut self.turns[turn];
        let fill = &mut |link: usize, bytes: &mut [u8]| {
            let part = legs[link][0].map(|leg| self.plan.part(&leg, round));
            if let Some(part) = part.filter(|part| !part.is_empty()) {
                timed(&mut self.pack_time, || pack(part, bytemuck::cast_slice_mut(bytes)));
            }
        };
        timed(&mut self.total_time, || exchanger.send(fill))
    }

    fn receive(&mut self, turn: usize, round: usize, unpack: UnpackMessage<T>) -> Result<()> {
        if self.is_muted() {
            return Ok(());
        }
        let Turn { legs, exchanger } = &mut self.turns[turn];
        let empty = &mut |link: usize, bytes: &[u8]| {
            let part = legs[link][1].map(|leg| self.plan.part(&leg, round));
            if let Some(part) = part.filter(|part| !part.is_empty()) {
                timed(&mut self.pack_time, || unpack(part, bytemuck::cast_slice(bytes)));
            }
        };
        timed(&mut self.total_time, || exchanger.receive(empty))
    }
}

/// Collective. Of so many turns, those in which any rank has a message, or else the first.
fn used_by_any(
    comm: &dyn Comm,
    turns: usize,
    own: impl Iterator<Item = usize>,
) -> Result<Vec<usize>> {
    let mut flags = vec![0; turns];
    own.for_each(|turn| flags[turn] = 1);
    comm.all_reduce(&mut flags, IntOp::Max)?;
    let used = Vec::from_iter((0..turns).filter(|&turn| flags[turn] == 1));
    Ok(if used.is_empty() { vec![0] } else { used })
}

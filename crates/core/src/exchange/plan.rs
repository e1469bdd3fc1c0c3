use super::StorageLayout;
use crate::comm::{ByRank, Rank, TransferMode};
use crate::selection::Selection;
use crate::{Error, Result};

/// Elements of one of the fields that take part in an exchange.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment {
    /// The field's place in the list that is given to the exchange.
    pub slot: usize,
    /// Its elements.
    pub selection: Selection,
}

/// All that passes between this rank and one peer in one stage: one message each way.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Route {
    /// What the outgoing message holds, in order.
    pub send: Vec<Segment>,
    /// Where the incoming message goes, in order.
    pub receive: Vec<Segment>,
}

impl Route {
    /// Elements in the outgoing message.
    pub fn send_len(&self) -> usize {
        total_len(&self.send)
    }

    /// Elements in the incoming message.
    pub fn receive_len(&self) -> usize {
        total_len(&self.receive)
    }
}

fn total_len(segments: &[Segment]) -> usize {
    segments.iter().map(|segment| segment.selection.len()).sum()
}

/// Messages that travel together. A stage may send on what an earlier one received.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stage {
    pub(super) routes: ByRank<Route>,
}

impl Stage {
    /// Appends to the message for `peer`. A route to this rank itself is a local copy.
    pub fn add_send(&mut self, peer: Rank, segment: Segment) {
        self.routes.entry(peer).send.push(segment);
    }

    /// Appends to the message from `peer`.
    pub fn add_receive(&mut self, peer: Rank, segment: Segment) {
        self.routes.entry(peer).receive.push(segment);
    }

    /// The routes, in order of their peers.
    pub fn routes(&self) -> impl Iterator<Item = (Rank, &Route)> {
        self.routes.iter()
    }
}

/// What one rank sends in one run of a plan.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cost {
    /// Rounds that must follow one another.
    pub stages: usize,
    /// Messages to other ranks that hold data.
    pub messages: usize,
    /// Elements in them.
    pub sent: usize,
    /// Elements copied within the rank.
    pub copied: usize,
    /// Contiguous runs that are packed.
    pub runs: usize,
}

/// Which elements go to which peer. Plain data: it names layouts, never addresses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Plan {
    pub(super) stages: Vec<Stage>,
    pub(super) layouts: Vec<StorageLayout>,
    pub(super) mode: TransferMode,
}

impl Plan {
    /// A plan over fields of these layouts. Every rank's plan must have as many stages.
    pub fn new(
        stages: Vec<Stage>,
        layouts: impl IntoIterator<Item: Into<StorageLayout>>,
    ) -> Result<Self> {
        let layouts: Vec<StorageLayout> = layouts.into_iter().map(Into::into).collect();
        let routes = stages.iter().flat_map(|stage| stage.routes.values());
        for Segment { slot, selection } in routes.flat_map(|r| r.send.iter().chain(&r.receive)) {
            if !layouts.get(*slot).is_some_and(|layout| selection.fits(layout.len())) {
                return Err(Error::Misuse(format!("the plan selects outside field {slot}")));
            }
        }
        Ok(Self { stages, layouts, mode: TransferMode::Messages })
    }

    /// A [dense](Self::dense) plan from one slice to another. Rank `r` gets the next `sent[r]`
    /// elements of the first, and fills the next `received[r]` of the second.
    pub fn all_to_all(sent: &[usize], received: &[usize]) -> Self {
        let segments = |slot: usize, lengths: &[usize]| {
            let mut end = 0;
            let filled = lengths.iter().enumerate().filter(|part| *part.1 > 0);
            let segment = |(peer, len): (Rank, &usize)| {
                end += len;
                (peer, Segment { slot, selection: Selection::contiguous(end - len..end) })
            };
            filled.map(segment).collect::<Vec<_>>()
        };
        let mut stage = Stage::default();
        segments(0, sent).into_iter().for_each(|(peer, part)| stage.add_send(peer, part));
        segments(1, received).into_iter().for_each(|(peer, part)| stage.add_receive(peer, part));
        let layouts = [sent, received].map(|lengths| StorageLayout::Flat(lengths.iter().sum()));
        Self { stages: vec![stage], layouts: layouts.into(), mode: TransferMode::Collective }
    }

    /// Marks the plan as one in which most ranks talk to most others. The `two-sided` exchanger then
    /// carries each stage by one collective call. All ranks must mark theirs alike.
    pub fn dense(self) -> Self {
        self.carried_as(TransferMode::Collective)
    }

    /// Marks the plan as one that goes with the exchanges of exposed fields, as those between levels do. The `put-direct` exchanger then
    /// buffers it, and does not refuse it. All ranks must mark theirs alike.
    pub fn beside_fields(self) -> Self {
        self.carried_as(TransferMode::BesideFields)
    }

    /// Sets how its messages are handed to the transport. All ranks must set the same.
    #[doc(hidden)]
    pub fn carried_as(self, mode: TransferMode) -> Self {
        Self { mode, ..self }
    }

    /// The stages, in order.
    pub fn stages(&self) -> &[Stage] {
        &self.stages
    }

    /// The plan that sends every element back to where it came from. Run by
    /// [`Exchange::combining`](super::Exchange::combining), a reversed gather is a scatter-add.
    pub fn reversed(mut self) -> Self {
        self.stages.reverse();
        for route in self.stages.iter_mut().flat_map(|stage| stage.routes.values_mut()) {
            std::mem::swap(&mut route.send, &mut route.receive);
        }
        self
    }

    /// This plan's messages, for a field that is kept in another layout. `relocate` gives the new offset of
    /// each element from its old one. The plan must be of one field.
    pub fn relocated(
        mut self,
        layout: impl Into<StorageLayout>,
        mut relocate: impl FnMut(usize) -> usize,
    ) -> Result<Self> {
        let routes = self.stages.iter_mut().flat_map(|stage| stage.routes.values_mut());
        for Segment { selection, .. } in
            routes.flat_map(|route| route.send.iter_mut().chain(&mut route.receive))
        {
            *selection = Selection::Indexed {
                starts: selection.offsets().into_iter().map(&mut relocate).collect(),
                width: 1,
            };
        }
        Ok(Self::new(self.stages, [layout])?.carried_as(self.mode))
    }

    /// Both plans in one, still with one message per peer and stage. The fields of `other` follow
    /// those of `self`.
    pub fn merge(mut self, other: Self) -> Self {
        let first_slot = self.layouts.len();
        self.layouts.extend(&other.layouts);
        self.with_routes_of(other, first_slot)
    }

    /// One plan from two that move different elements of the same fields.
    pub fn union(self, other: Self) -> Result<Self> {
        match self.layouts == other.layouts {
            true => Ok(self.with_routes_of(other, 0)),
            false => Err(Error::Misuse("the plans are of different fields".into())),
        }
    }

    fn with_routes_of(mut self, other: Self, first_slot: usize) -> Self {
        let renumber = |segment: Segment| Segment { slot: first_slot + segment.slot, ..segment };
        self.stages.resize_with(self.stages.len().max(other.stages.len()), Stage::default);
        for (stage, added) in self.stages.iter_mut().zip(other.stages) {
            for (peer, added) in added.routes {
                let route = stage.routes.entry(peer);
                route.send.extend(added.send.into_iter().map(renumber));
                route.receive.extend(added.receive.into_iter().map(renumber));
            }
        }
        if self.mode == TransferMode::Messages {
            self.mode = other.mode;
        }
        self
    }

    /// What `rank`, whose plan this is, sends.
    pub fn cost(&self, rank: Rank) -> Cost {
        let mut cost = Cost { stages: self.stages.len(), ..Cost::default() };
        for (peer, route) in self.stages.iter().flat_map(Stage::routes) {
            cost.runs += route.send.iter().map(|segment| segment.selection.runs()).sum::<usize>();
            if peer == rank {
                cost.copied += route.send_len();
            } else {
                cost.messages += usize::from(route.send_len() > 0);
                cost.sent += route.send_len();
            }
        }
        cost
    }
}

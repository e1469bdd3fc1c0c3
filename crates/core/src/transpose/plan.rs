use std::array::from_fn;
use std::fmt;
use std::str::FromStr;

use super::{Packing, Pencils};
use crate::comm::Rank;
use crate::exchange::{Plan, Segment, Stage, StorageLayout};
use crate::geometry::{Index, Region};
use crate::selection::Selection;
use crate::sorting::sort_by_key;
use crate::{Error, Result};

/// What a rank gets in one round by default, of all fields together. It stays in the caches.
const USUAL_ROUND_VALUES: usize = 128 << 10;
/// With less than this from each peer, a round would be all latency.
const USUAL_MESSAGE_VALUES: usize = 8 << 10;
/// Pieces are cut across an axis that is contiguous in memory only at multiples of this.
const LEAST_RUN: usize = 16;

/// The order in which the messages of a round travel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Schedule {
    /// [`Collective`](Self::Collective) for slabs, where every rank talks to every other, and
    /// otherwise [`AtOnce`](Self::AtOnce).
    #[default]
    Auto,
    /// One all-to-all call under the `two-sided` exchanger. Under the others, all at once.
    Collective,
    /// Every message is started before any is awaited.
    AtOnce,
    /// A rank sends to one peer and receives from one, and then goes on to the next pair.
    Paired,
    /// One rank after another sends, while the rest wait, as blocking sends and receives do. It is
    /// there to measure what the others save.
    Blocking,
}

impl Schedule {
    /// Every schedule.
    pub const ALL: &[Self] =
        &[Self::Auto, Self::Collective, Self::AtOnce, Self::Paired, Self::Blocking];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Collective => "collective",
            Self::AtOnce => "at-once",
            Self::Paired => "paired",
            Self::Blocking => "blocking",
        }
    }
}

impl FromStr for Schedule {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let named = Self::ALL.iter().find(|own| own.name().eq_ignore_ascii_case(name));
        named.copied().ok_or_else(|| {
            let names = Vec::from_iter(Self::ALL.iter().map(|own| own.name()));
            Error::Input(format!("the schedules of a transpose are {}", names.join(", ")))
        })
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// What one rank sends and receives to get from one set of pencils to another. Plain data.
///
/// The new boxes are filled piece by piece, one piece to a round. All rounds use the same buffers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TransposePlan {
    pub(super) from: Pencils,
    pub(super) to: Pencils,
    pub(super) rank: Rank,
    pub(super) fields: usize,
    pub(super) packing: Packing,
    schedule: Schedule,
    /// The shape of a whole piece.
    pub(super) piece: [usize; 3],
    most_values: Option<usize>,
    is_reversed: bool,
}

/// What one rank has for another, over all rounds.
#[derive(Clone, Copy, Debug)]
pub(super) struct PeerSchedule {
    pub peer: Rank,
    shared: Region,
    /// The corner of the box that is cut into pieces.
    anchor: Index,
}

impl TransposePlan {
    /// The plan of `rank` for one field. It needs no communicator.
    pub fn new(from: &Pencils, to: &Pencils, rank: Rank) -> Result<Self> {
        if (from.shape(), from.ranks()) != (to.shape(), to.ranks()) || rank >= from.ranks() {
            return Err(Error::Misuse(
                "a transpose needs two sets of pencils of one grid, on the same ranks".into(),
            ));
        }
        let plan = Self {
            from: from.clone(),
            to: to.clone(),
            rank,
            fields: 1,
            packing: Packing::default(),
            schedule: Schedule::default(),
            piece: to.largest(),
            most_values: None,
            is_reversed: false,
        };
        Ok(plan.with_pieces())
    }

    /// For up to so many fields, which share each message.
    pub fn fields(self, fields: usize) -> Self {
        Self { fields, ..self }.with_pieces()
    }

    /// Bounds the buffers: a round brings a rank at most so many values, or else a few whole lines.
    /// By default that is 128 Ki, or 8 Ki from each peer if that is more.
    pub fn round_values(self, most: usize) -> Self {
        Self { most_values: Some(most), ..self }.with_pieces()
    }

    /// With this order of the messages.
    pub fn schedule(self, schedule: Schedule) -> Self {
        Self { schedule, ..self }
    }

    /// With this way of copying.
    #[doc(hidden)]
    pub fn packing(self, packing: Packing) -> Self {
        Self { packing, ..self }
    }

    /// The plan that sends every value back, in the same pieces.
    pub fn reversed(self) -> Self {
        Self { from: self.to, to: self.from, is_reversed: !self.is_reversed, ..self }
    }

    /// The number of rounds, which is the same on every rank.
    pub fn rounds(&self) -> usize {
        self.pieces_along().iter().product()
    }

    /// The lengths of the messages of one round, as a plan whose cost can be counted and priced.
    pub fn round_plan(&self) -> Plan {
        let (mut stage, mut ends) = (Stage::default(), [0; 2]);
        let mut segment = |slot: usize, leg: &PeerSchedule| {
            let (len, run) = (self.message_len(leg), self.longest(leg)[self.from.order()[0]]);
            let (start, shape) = (ends[slot], [run, len / run, 1]);
            ends[slot] += len;
            Segment { slot, selection: Selection::Strided { start, shape, strides: [1, run, 0] } }
        };
        let [outgoing, incoming] = self.legs();
        outgoing.iter().for_each(|leg| stage.add_send(leg.peer, segment(0, leg)));
        incoming.iter().for_each(|leg| stage.add_receive(leg.peer, segment(1, leg)));
        Plan::new(vec![stage], ends.map(StorageLayout::Flat)).expect("each segment was given room")
    }

    /// This plan's pieces and rounds, for another number of fields.
    pub fn carrying(&self, fields: usize) -> Self {
        Self { fields, ..self.clone() }
    }

    /// It is never `Auto`.
    pub(super) fn chosen_schedule(&self) -> Schedule {
        match self.schedule {
            Schedule::Auto if self.group() == self.from.ranks() => Schedule::Collective,
            Schedule::Auto => Schedule::AtOnce,
            given => given,
        }
    }

    /// What must be alike on all ranks.
    pub(super) fn terms(&self) -> impl std::hash::Hash {
        (&self.from, &self.to, self.fields, self.piece, self.schedule, self.is_reversed)
    }

    /// The legs that leave this rank, and those that reach it, each in order of their peers.
    pub(super) fn legs(&self) -> [Vec<PeerSchedule>; 2] {
        let legs = |own: &Pencils, others: &Pencils, is_own_cut: bool| {
            let mine = own.frame(self.rank).region();
            let leg = |peer| {
                let theirs = others.frame(peer).region();
                let anchor = if is_own_cut { mine.lo } else { theirs.lo };
                PeerSchedule { peer, shared: mine.intersect(&theirs), anchor }
            };
            others.holders(mine).into_iter().map(leg).collect()
        };
        [
            legs(&self.from, &self.to, self.is_reversed),
            legs(&self.to, &self.from, !self.is_reversed),
        ]
    }

    /// What travels on a leg in a round.
    pub(super) fn part(&self, leg: &PeerSchedule, round: usize) -> Region {
        self.piece_of(leg.anchor, round).intersect(&leg.shared)
    }

    /// A piece of the box with this corner. The last ones may reach beyond it.
    pub(super) fn piece_of(&self, anchor: Index, round: usize) -> Region {
        let [across, up, _] = self.pieces_along();
        let place = [round % across, round / across % up, round / across / up];
        let corner = from_fn(|axis| anchor[axis] + (place[axis] * self.piece[axis]) as i64);
        Region::from_shape(self.piece).shift(corner)
    }

    /// Enough for any round.
    pub(super) fn message_len(&self, leg: &PeerSchedule) -> usize {
        self.fields * self.longest(leg).iter().product::<usize>()
    }

    fn longest(&self, leg: &PeerSchedule) -> [usize; 3] {
        from_fn(|axis| self.piece[axis].min(leg.shared.shape()[axis]))
    }

    /// The pencils that are whole, and those that are cut into pieces.
    fn sides(&self) -> [&Pencils; 2] {
        if self.is_reversed { [&self.to, &self.from] } else { [&self.from, &self.to] }
    }

    fn pieces_along(&self) -> [usize; 3] {
        from_fn(|axis| self.sides()[1].largest()[axis].div_ceil(self.piece[axis]))
    }

    /// About how many ranks each one talks to, with itself.
    fn group(&self) -> usize {
        (0..3).map(|axis| self.from.parts(axis).div_ceil(self.to.parts(axis))).product()
    }

    fn with_pieces(self) -> Self {
        let [home, away] = self.sides();
        let usual = USUAL_ROUND_VALUES.max(self.group() * USUAL_MESSAGE_VALUES);
        let most_points = self.most_values.unwrap_or(usual) / self.fields.max(1);
        let mut piece = away.largest();
        let is_contiguous = |axis: usize| [home, away].iter().any(|own| own.order()[0] == axis);
        let mut axes = [2, 1, 0].map(|nth| away.order()[nth]);
        sort_by_key(&mut axes, |&axis| is_contiguous(axis));
        for axis in axes.into_iter().filter(|&axis| Some(axis) != away.lines()) {
            let (len, unit) = (piece[axis], if is_contiguous(axis) { LEAST_RUN } else { 1 });
            let layers = most_points / (piece.iter().product::<usize>() / len);
            if layers < len {
                let pieces = len.div_ceil((layers / unit).max(1) * unit);
                piece[axis] = len.div_ceil(pieces).next_multiple_of(unit).min(len);
            }
        }
        Self { piece, ..self }
    }
}

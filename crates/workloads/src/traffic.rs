//! Messages of equal length between chosen ranks, through the whole exchange layer. Each word names
//! its sender, its receiver and its place, and the first and last name the round too.

use std::hint::black_box;

use haloflux_core::comm::{Comm, Rank, TransferMode};
use haloflux_core::exchange::{Exchange, Plan, Segment, Selection, Stage, StorageLayout};
use haloflux_core::grid::{Domain, Field, FieldShape, Grid, Split};
use haloflux_core::{Error, Result};

use crate::exercise::Exercise;

const WORDS_PER_LINE: usize = 8;
/// `put-direct` needs an exchange for each place that it moves.
const MOST_DIRECT_PLACES: usize = 64;
/// A prime, so that steps of it visit every place, in an order that no prefetcher follows.
const PLACES_PER_ROUND: usize = 1_000_003;

/// Who sends what to whom, as one rank sees it.
#[derive(Clone, Debug, Default)]
pub struct TrafficPattern {
    /// The length of every message, which is rounded up to whole words.
    pub bytes: usize,
    /// For each stage, the ranks to which this one sends, and those from which it receives.
    pub stages: Vec<[Vec<Rank>; 2]>,
    /// How they are handed to the transport. In words, they are packed word by word too.
    pub mode: TransferMode,
    /// Each round uses another place in a pool of this size, so that caches are of no help.
    pub pool_bytes: usize,
}

impl TrafficPattern {
    /// One stage of a ring, given the next and the previous rank if this one takes part.
    pub fn ring(neighbours: Option<[Rank; 2]>, bytes: usize) -> Self {
        let stage = neighbours.map_or_else(Default::default, |ends| ends.map(|rank| vec![rank]));
        Self { bytes, stages: vec![stage], ..Self::default() }
    }
}

/// A [`TrafficPattern`], open and loaded.
pub struct TrafficGenerator {
    /// One place after another, each with the outgoing messages and then the incoming ones.
    pool: Field<u64>,
    /// Where the first place starts in the pool's storage, and the words from one to the next.
    start: usize,
    stride: usize,
    places: usize,
    words: usize,
    /// The sender and the receiver of each message of a place.
    messages: Vec<[Rank; 2]>,
    outgoing: usize,
    /// One for all places, or if they are put directly, one for each.
    exchanges: Vec<Exchange<u64>>,
    is_direct: bool,
    round: usize,
}

impl TrafficGenerator {
    /// Collective. With the communicator's exchanger.
    pub fn new(comm: &dyn Comm, pattern: &TrafficPattern) -> Result<Self> {
        let (rank, words) = (comm.rank(), pattern.bytes.div_ceil(size_of::<u64>()).max(1));
        let peers = |side: usize| pattern.stages.iter().flat_map(move |stage| &stage[side]);
        let messages: Vec<_> =
            peers(0).map(|&to| [rank, to]).chain(peers(1).map(|&from| [from, rank])).collect();
        let stride = (comm.range(messages.len() as i64)?[1].max(1) as usize * words)
            .next_multiple_of(WORDS_PER_LINE);
        let is_direct = comm.direct().is_some();
        let most_places = if is_direct { MOST_DIRECT_PLACES } else { PLACES_PER_ROUND - 1 };
        let places = (pattern.pool_bytes / size_of::<u64>()).div_ceil(stride).clamp(1, most_places);

        let domain = Domain::bounded(&[stride * places, comm.size()])?;
        let grid = Grid::new(comm, domain, Split([1, comm.size(), 1]))?;
        let mut pool = grid.exposed_field(comm, "pool", FieldShape::scalar())?;
        let (start, outgoing) = (pool.layout().offset(0, grid.chunk().cells.lo), peers(0).count());
        for place in pool.values_mut()[start..].chunks_exact_mut(stride).take(places) {
            place.fill(0);
            for (message, &ends) in place.chunks_mut(words).zip(&messages[..outgoing]) {
                message.iter_mut().enumerate().for_each(|(nth, word)| *word = label(ends, nth));
            }
        }
        let exchanges = if is_direct {
            let plan =
                |place| plan(pattern, words, start + place * stride, (*pool.layout()).into());
            let open = |place| Exchange::for_fields(comm, plan(place)?, [&pool]);
            (0..places).map(open).collect::<Result<_>>()?
        } else {
            vec![Exchange::new(comm, plan(pattern, words, 0, StorageLayout::Flat(stride))?)?]
        };
        Ok(Self {
            pool,
            start,
            stride,
            places,
            words,
            messages,
            outgoing,
            exchanges,
            is_direct,
            round: 0,
        })
    }

    /// Collective. One round, during which `work` runs, with a function that keeps the messages moving.
    pub(crate) fn exchange_during(
        &mut self,
        work: impl FnOnce(&mut dyn FnMut()) -> Result<()>,
    ) -> Result<()> {
        self.round += 1;
        let (place, words, stamp) = (self.place(self.round), self.words, self.stamp());
        let range = self.start + place * self.stride..self.start + (place + 1) * self.stride;
        for (message, &ends) in self.pool.values_mut()[range.clone()]
            .chunks_mut(words)
            .zip(&self.messages[..self.outgoing])
        {
            [0, words - 1].into_iter().for_each(|nth| message[nth] = label(ends, nth) ^ stamp);
        }
        let mut worked = Ok(());
        let work = |_: [&mut [u64]; 1], poll: &mut dyn FnMut()| worked = work(poll);
        if self.is_direct {
            let mut flight = self.exchanges[place].begin([&mut self.pool])?;
            flight.overlap(work).and_then(|()| flight.finish())?;
            // A solver reads its ghosts. Unread, an unbuffered put would never leave the sender's cache.
            black_box(
                self.pool.values()[range][self.outgoing * words..]
                    .iter()
                    .step_by(WORDS_PER_LINE)
                    .fold(0, |seen, word| seen ^ word),
            );
        } else {
            let mut flight = self.exchanges[0].begin([&mut self.pool.values_mut()[range]])?;
            flight.overlap(work).and_then(|()| flight.finish())?;
        }
        worked.and_then(|()| self.check([0, words - 1].into_iter()))
    }

    fn place(&self, round: usize) -> usize {
        if self.places == 1 { 0 } else { round * PLACES_PER_ROUND % self.places }
    }

    fn stamp(&self) -> u64 {
        (self.round as u64) << 40
    }

    /// Where the incoming messages of a round lie.
    fn incoming(&self, round: usize) -> std::ops::Range<usize> {
        let start = self.start + self.place(round) * self.stride;
        start + self.outgoing * self.words..start + self.messages.len() * self.words
    }

    /// Fails unless these words of each incoming message are the sender's, of this round.
    fn check(&self, words: impl Iterator<Item = usize> + Clone) -> Result<()> {
        let stamp = |nth| if nth == 0 || nth == self.words - 1 { self.stamp() } else { 0 };
        let incoming = self.pool.values()[self.incoming(self.round)].chunks(self.words);
        for (message, &ends @ [from, to]) in incoming.zip(&self.messages[self.outgoing..]) {
            if let Some(nth) =
                words.clone().find(|&nth| message[nth] != label(ends, nth) ^ stamp(nth))
            {
                return Err(Error::System(format!(
                    "word {nth} of a message from rank {from} reached rank {to} damaged, in round {}",
                    self.round
                )));
            }
        }
        Ok(())
    }
}

impl Exercise for TrafficGenerator {
    fn repeat(&mut self) -> Result<()> {
        self.exchange_during(|_| Ok(()))
    }

    fn verify(&mut self) -> Result<()> {
        let next = self.incoming(self.round + 1);
        self.pool.values_mut()[next].fill(0);
        self.repeat()?;
        self.check(0..self.words)
    }
}

fn label([from, to]: [Rank; 2], nth: usize) -> u64 {
    !((from as u64) << 44 ^ (to as u64) << 24 ^ nth as u64)
}

/// For the place that starts at `start`.
fn plan(
    pattern: &TrafficPattern,
    words: usize,
    mut start: usize,
    layout: StorageLayout,
) -> Result<Plan> {
    let mut stages = vec![Stage::default(); pattern.stages.len()];
    for (side, add) in [Stage::add_send, Stage::add_receive].into_iter().enumerate() {
        for (stage, peers) in stages.iter_mut().zip(&pattern.stages) {
            for &peer in &peers[side] {
                let selection = match pattern.mode {
                    TransferMode::Words => {
                        Selection::Indexed { starts: (start..start + words).collect(), width: 1 }
                    }
                    _ => Selection::contiguous(start..start + words),
                };
                add(stage, peer, Segment { slot: 0, selection });
                start += words;
            }
        }
    }
    Ok(Plan::new(stages, [layout])?.carried_as(pattern.mode))
}

#[cfg(test)]
mod tests {
    use haloflux_core::comm::{in_process, with_mute_switch};

    use super::*;

    fn ring(comm: &dyn Comm) -> Result<TrafficGenerator> {
        let neighbours = [1, comm.size() - 1].map(|step| (comm.rank() + step) % comm.size());
        let ring = TrafficPattern::ring(Some(neighbours), 100);
        TrafficGenerator::new(comm, &TrafficPattern { pool_bytes: 1000, ..ring })
    }

    #[test]
    fn a_message_that_never_came_is_noticed() {
        for ranks in 1..=3 {
            in_process(ranks, |comm| {
                let (muted, switch) = with_mute_switch(comm);
                let mut traffic = ring(&*muted)?;
                (0..10).try_for_each(|_| traffic.verify())?;
                switch.mute();
                assert!(traffic.repeat().is_err());
                Ok(())
            })
            .unwrap();
        }
    }

    #[test]
    fn a_damaged_word_is_noticed() {
        let outcome = in_process(2, |comm| {
            let mut traffic = ring(comm)?;
            let word = traffic.start + traffic.place(1) * traffic.stride + 5;
            traffic.pool.values_mut()[word] ^= comm.rank() as u64;
            traffic.verify()
        });
        assert!(outcome.unwrap_err().to_string().starts_with("word 5 of a message from rank 1"));
    }
}

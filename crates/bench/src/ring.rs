//! A ring shift: every rank sends one message to the next.

use std::hint::black_box;

use haloflux_core::comm::{Comm, Rank};
use haloflux_core::exchange::{Exchange, Plan, Segment, Selection, Stage};
use haloflux_core::grid::{Domain, Field, FieldShape, Grid, Region, Split};
use haloflux_core::{Error, Result};

const WORDS_PER_LINE: usize = 8;

/// One rank's outgoing and incoming message, side by side in a field. Each word names its sender
/// and its place, and the first and last name the round too.
pub struct RingPayload {
    field: Field<u64>,
    /// Where the outgoing message starts in the field's storage.
    start: usize,
    words: usize,
    rank: Rank,
    previous: Rank,
    round: u64,
}

impl RingPayload {
    /// Collective. For messages of this many bytes, rounded up to whole words.
    pub fn new(comm: &dyn Comm, bytes: usize) -> Result<Self> {
        let (words, rank) = (bytes.div_ceil(size_of::<u64>()).max(1), comm.rank());
        let grid = Grid::new(comm, Domain::bounded(&[2 * words * comm.size()])?, Split::AUTO)?;
        let (mut field, cells): (Field<u64>, Region) =
            (grid.exposed_field(comm, FieldShape::scalar())?, grid.chunk().cells);
        field.fill_with(cells, |[x, ..]| label(rank, (x - cells.lo[0]) as usize));
        let (start, previous) =
            (field.layout().offset(0, cells.lo), (rank + comm.size() - 1) % comm.size());
        Ok(Self { field, start, words, rank, previous, round: 0 })
    }

    /// Stamps the outgoing message, and lends it with the place for the incoming one.
    pub fn next_round(&mut self) -> (&[u64], &mut [u64]) {
        self.round += 1;
        let (outgoing, incoming) =
            self.field.values_mut()[self.start..][..2 * self.words].split_at_mut(self.words);
        // A solver reads its ghosts. Unread, an unbuffered put would never leave the sender's cache.
        black_box(incoming.iter().step_by(WORDS_PER_LINE).fold(0, |seen, word| seen ^ word));
        for nth in [0, self.words - 1] {
            outgoing[nth] = label(self.rank, nth) ^ self.round << 48;
        }
        (outgoing, incoming)
    }

    /// Fails unless the incoming message is the previous rank's, of this round.
    pub fn verify(&self) -> Result<()> {
        let stamp = |nth| if nth == 0 || nth == self.words - 1 { self.round << 48 } else { 0 };
        let incoming = &self.field.values()[self.start + self.words..][..self.words];
        match (0..self.words).find(|&nth| incoming[nth] != label(self.previous, nth) ^ stamp(nth)) {
            None => Ok(()),
            Some(nth) => Err(Error::System(format!(
                "rank {} got a wrong word {nth} in round {}",
                self.rank, self.round
            ))),
        }
    }
}

fn label(rank: Rank, nth: usize) -> u64 {
    (rank as u64) << 32 | nth as u64
}

/// A ring shift through the whole exchange layer, with its packing and unpacking.
pub struct Ring {
    payload: RingPayload,
    exchange: Exchange<u64>,
}

impl Ring {
    /// Collective. With the communicator's exchanger, for messages of this many bytes.
    pub fn new(comm: &dyn Comm, bytes: usize) -> Result<Self> {
        let payload = RingPayload::new(comm, bytes)?;
        let RingPayload { start, words, previous, .. } = payload;
        let message =
            |start| Segment { slot: 0, selection: Selection::contiguous(start..start + words) };
        let mut stage = Stage::default();
        stage.add_send((comm.rank() + 1) % comm.size(), message(start));
        stage.add_receive(previous, message(start + words));
        let plan = Plan::new(vec![stage], [*payload.field.layout()])?;
        Ok(Self { exchange: Exchange::for_fields(comm, plan, [&payload.field])?, payload })
    }

    /// Collective. Shifts once.
    pub fn shift(&mut self) -> Result<()> {
        self.payload.next_round();
        self.exchange.run([&mut self.payload.field])
    }

    /// Fails unless the last shift brought the right message.
    pub fn verify(&self) -> Result<()> {
        self.payload.verify()
    }
}

#[cfg(test)]
mod tests {
    use haloflux_core::comm::in_process;

    use super::*;

    #[test]
    fn a_shift_verifies_and_a_stale_message_does_not() {
        for ranks in 1..=3 {
            in_process(ranks, |comm| {
                let mut ring = Ring::new(comm, 100)?;
                ring.shift()?;
                ring.verify()?;
                ring.payload.next_round();
                assert!(ring.verify().is_err());
                Ok(())
            })
            .unwrap();
        }
    }
}

use crate::comm::{Comm, Exchanger, IntOp, Link, Rank};
use crate::{Error, Result};

/// An all-reduce by recursive doubling, over the communicator's own exchanger.
///
/// On `put-notify` or `put-pscw` it is one-sided. It exists to be measured against
/// [`Comm::all_reduce`], which solvers use.
pub struct PairwiseReduce {
    words: usize,
    rounds: Vec<(RoundAction, Box<dyn Exchanger>)>,
}

/// What a rank does with a round's message.
#[derive(Clone, Copy, PartialEq)]
enum RoundAction {
    Combine,
    Adopt,
}

impl PairwiseReduce {
    /// Collective. Prepares to reduce this many words.
    pub fn new(comm: &dyn Comm, words: usize) -> Result<Self> {
        let (rank, bytes) = (comm.rank(), words * size_of::<i64>());
        // Ranks past the last power of two hand their words to a partner, and get the result back.
        let paired = 1 << comm.size().ilog2();
        let link = |peer: Rank, sends: bool, receives: bool| {
            let [send_bytes, receive_bytes] =
                [sends, receives].map(|does| bytes * usize::from(does));
            (peer < comm.size()).then_some(Link { peer, send_bytes, receive_bytes })
        };
        let (is_extra, has_extras) = (rank >= paired, paired < comm.size());
        let mut rounds = Vec::new();
        if has_extras {
            rounds.push((RoundAction::Combine, link(rank ^ paired, is_extra, !is_extra)));
        }
        for bit in 0..paired.ilog2() {
            rounds.push((
                RoundAction::Combine,
                link(rank ^ 1 << bit, true, true).filter(|_| !is_extra),
            ));
        }
        if has_extras {
            rounds.push((RoundAction::Adopt, link(rank ^ paired, !is_extra, is_extra)));
        }
        let open =
            |(role, link): (RoundAction, Option<Link>)| Ok((role, comm.open(link.as_slice())?));
        Ok(Self { words, rounds: rounds.into_iter().map(open).collect::<Result<_>>()? })
    }

    /// Collective; blocks. Combines each word over all ranks.
    pub fn all_reduce(&mut self, words: &mut [i64], op: IntOp) -> Result<()> {
        if words.len() != self.words {
            return Err(Error::Misuse(format!(
                "the reduction is of {} words, not {}",
                self.words,
                words.len()
            )));
        }
        for (role, exchanger) in &mut self.rounds {
            exchanger.send(&mut |_, message| {
                message.copy_from_slice(&bytemuck::cast_slice(words)[..message.len()])
            })?;
            exchanger.receive(&mut |_, message| {
                let theirs: &[i64] = bytemuck::cast_slice(message);
                match role {
                    RoundAction::Combine => op.apply(words, theirs),
                    RoundAction::Adopt => words[..theirs.len()].copy_from_slice(theirs),
                }
            })?;
        }
        Ok(())
    }

    /// Collective. Frees the buffers.
    pub fn close(self) -> Result<()> {
        self.rounds.into_iter().try_for_each(|round| round.1.close())
    }
}

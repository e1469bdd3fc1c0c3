//! The greatest of every rank's words, by each method.

use haloflux_core::comm::{Comm, IntOp};
use haloflux_core::exchange::{Combine, Exchange, Plan, Segment, Selection, Stage, StorageLayout};
use haloflux_core::{Error, Result};

use crate::exercise::Exercise;

/// In round k each rank sends what it knows to the rank 2^k further on. Some words arrive
/// twice, which does a maximum no harm.
fn dissemination(comm: &dyn Comm, words: usize) -> Result<Plan> {
    let (rank, size) = (comm.rank(), comm.size());
    let round = |step: usize| {
        let mut stage = Stage::default();
        let all = Segment { slot: 0, selection: Selection::contiguous(0..words) };
        stage.add_send((rank + step) % size, all.clone());
        stage.add_receive((rank + size - step) % size, all);
        stage
    };
    let steps = (0..).map(|power| 1 << power).take_while(|&step| step < size);
    Plan::new(steps.map(round).collect(), [StorageLayout::Flat(words)])
}

/// How the words are combined.
pub enum ReductionMethod {
    /// The library's own reduction.
    Collective,
    /// The collective over these ranks, which share a node.
    OnNode(Vec<usize>),
    /// One round for each doubling of the ranks.
    Rounds(Box<Exchange<i64>>),
}

impl ReductionMethod {
    /// Collective. Rounds under the communicator's exchanger.
    pub fn rounds(comm: &dyn Comm, words: usize) -> Result<Self> {
        let exchange = Exchange::combining(comm, dissemination(comm, words)?, Combine::Max)?;
        Ok(Self::Rounds(Box::new(exchange)))
    }
}

/// A reduction with its words.
pub struct ReductionTrial<'a> {
    comm: &'a dyn Comm,
    way: ReductionMethod,
    words: Vec<i64>,
    round: usize,
}

impl<'a> ReductionTrial<'a> {
    /// A reduction of so many words over all ranks of `comm`.
    pub fn new(comm: &'a dyn Comm, way: ReductionMethod, words: usize) -> Self {
        Self { comm, way, words: vec![0; words], round: 0 }
    }

    /// Each rank has the greatest in its turn.
    fn offer(&self, rank: usize, word: usize) -> i64 {
        let size = self.comm.size();
        (self.round * size + (rank + self.round + word) % size) as i64
    }
}

impl Exercise for ReductionTrial<'_> {
    fn repeat(&mut self) -> Result<()> {
        match &mut self.way {
            ReductionMethod::Collective => self.comm.all_reduce(&mut self.words, IntOp::Max),
            ReductionMethod::OnNode(_) => self.comm.node_reduce(&mut self.words, IntOp::Max),
            ReductionMethod::Rounds(exchange) => exchange.run([&mut self.words]),
        }
    }

    fn verify(&mut self) -> Result<()> {
        self.round += 1;
        let rank = self.comm.rank();
        self.words = (0..self.words.len()).map(|word| self.offer(rank, word)).collect();
        self.repeat()?;
        let ranks = match &self.way {
            ReductionMethod::OnNode(ranks) => ranks.clone(),
            _ => (0..self.comm.size()).collect(),
        };
        let greatest = |word| ranks.iter().map(|&rank| self.offer(rank, word)).max();
        match self.words.iter().enumerate().all(|(word, &value)| Some(value) == greatest(word)) {
            true => Ok(()),
            false => Err(Error::System(format!("a reduction gave rank {rank} a wrong value"))),
        }
    }
}

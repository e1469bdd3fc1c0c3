use bytemuck::Pod;

use super::engine::TransposeEngine;
use super::frame::Packer;
use super::{Frame, TransposePlan};
use crate::comm::Comm;
use crate::geometry::Region;
use crate::{Error, Result, Timings};

/// A plan joined to exchangers, which moves whole arrays. Running it allocates nothing.
pub struct Transpose<T> {
    engine: TransposeEngine<T>,
    /// For what leaves, and for what arrives.
    packers: [Packer<T>; 2],
}

impl<T: Pod> Transpose<T> {
    /// Collective. Fails on every rank if the ranks' plans do not belong together.
    pub fn new(comm: &dyn Comm, plan: TransposePlan) -> Result<Self> {
        Ok(Self {
            packers: [plan.packing; 2].map(Packer::new),
            engine: TransposeEngine::open(comm, plan)?,
        })
    }

    /// Collective; blocks. Fills each of `targets` from one of `sources`. Each array is as long as
    /// this rank's [`frame`](super::Pencils::frame) of its pencils. All ranks pass as many. Arrays that
    /// do not fit fail on their own rank alone, and that error must end the job.
    pub fn run(&mut self, sources: &[&[T]], targets: &mut [&mut [T]]) -> Result<()> {
        let plan = &self.engine.plan;
        let (from, to) = (plan.from.frame(plan.rank), plan.to.frame(plan.rank));
        if sources.len() != targets.len()
            || sources.len() > plan.fields
            || sources.iter().any(|source| source.len() != from.len())
            || targets.iter().any(|target| target.len() != to.len())
        {
            return Err(Error::Misuse(format!(
                "the transpose takes up to {} arrays of {} values into as many of {}",
                plan.fields,
                from.len(),
                to.len()
            )));
        }
        // A message has the order of its source, so it is turned while it is in the cache.
        let (order, [leaving, arriving]) = (plan.from.order(), &mut self.packers);
        let pack = &mut |part: Region, message: &mut [T]| {
            for (source, message) in sources.iter().zip(message.chunks_mut(part.len())) {
                leaving.copy(part, (&from, source), (&Frame::new(part, order), message));
            }
        };
        for round in 0..plan.rounds() {
            self.engine.begin(round, pack)?;
            self.engine.keep(round, |part| {
                for (source, target) in sources.iter().zip(&mut *targets) {
                    arriving.copy(part, (&from, source), (&to, target));
                }
            });
            self.engine.finish(round, pack, &mut |part, message| {
                for (message, target) in message.chunks(part.len()).zip(&mut *targets) {
                    arriving.copy(part, (&Frame::new(part, order), message), (&to, target));
                }
            })?;
        }
        Ok(())
    }

    /// The time spent copying and waiting so far.
    pub fn timings(&self) -> Timings {
        self.engine.timings()
    }

    /// Collective. Frees the transport's buffers now, which dropping cannot do.
    pub fn close(self) -> Result<()> {
        self.engine.close()
    }
}

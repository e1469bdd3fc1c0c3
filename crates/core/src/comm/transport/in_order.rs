use crate::comm::exchanger::Exchanger;
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Idle,
    Sent,
    /// A call is running, or one failed or panicked half way.
    Poisoned,
}

/// Makes `send` and `receive` alternate, on which every transport's use of its buffers rests.
pub struct InOrder<E> {
    inner: E,
    phase: Phase,
}

impl<E: Exchanger + 'static> InOrder<E> {
    /// Wraps a transport that has not been used.
    pub fn boxed(inner: E) -> Box<dyn Exchanger> {
        Box::new(Self { inner, phase: Phase::Idle })
    }
}

impl<E> InOrder<E> {
    fn require(&self, phase: Phase) -> Result<()> {
        match self.phase {
            current if current == phase => Ok(()),
            Phase::Idle => Err(Error::Misuse("the exchanger has sent nothing to wait for".into())),
            Phase::Sent => Err(Error::Abandoned),
            Phase::Poisoned => Err(Error::Misuse("the exchanger failed in an earlier call".into())),
        }
    }

    fn step<R>(
        &mut self,
        from: Phase,
        to: Phase,
        call: impl FnOnce(&mut E) -> Result<R>,
    ) -> Result<R> {
        self.require(from)?;
        self.phase = Phase::Poisoned;
        let result = call(&mut self.inner)?;
        self.phase = to;
        Ok(result)
    }
}

impl<E: Exchanger> Exchanger for InOrder<E> {
    fn send(&mut self, pack: &mut dyn FnMut(usize, &mut [u8])) -> Result<()> {
        self.step(Phase::Idle, Phase::Sent, |inner| inner.send(pack))
    }

    fn poll(&mut self) -> Result<bool> {
        self.step(Phase::Sent, Phase::Sent, |inner| inner.poll())
    }

    fn receive(&mut self, unpack: &mut dyn FnMut(usize, &[u8])) -> Result<()> {
        self.step(Phase::Sent, Phase::Idle, |inner| inner.receive(unpack))
    }

    fn close(self: Box<Self>) -> Result<()> {
        self.require(Phase::Idle)?;
        Box::new(self.inner).close()
    }
}

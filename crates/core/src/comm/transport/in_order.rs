use crate::comm::exchanger::Exchanger;
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
enum NextCall {
    Idle,
    Sent,
    /// A call is running, or one failed or panicked half way.
    Poisoned,
}

/// Makes `send` and `receive` alternate, on which every transport's use of its buffers rests.
pub struct InOrder<E> {
    inner: E,
    phase: NextCall,
}

impl<E: Exchanger + 'static> InOrder<E> {
    /// Wraps a transport that has not been used.
    pub fn boxed(inner: E) -> Box<dyn Exchanger> {
        Box::new(Self { inner, phase: NextCall::Idle })
    }
}

impl<E> InOrder<E> {
    fn require(&self, phase: NextCall) -> Result<()> {
        match self.phase {
            current if current == phase => Ok(()),
            NextCall::Idle => {
                Err(Error::Misuse("the exchanger has sent nothing to wait for".into()))
            }
            NextCall::Sent => Err(Error::Abandoned),
            NextCall::Poisoned => {
                Err(Error::Misuse("the exchanger failed in an earlier call".into()))
            }
        }
    }

    fn step<R>(
        &mut self,
        from: NextCall,
        to: NextCall,
        call: impl FnOnce(&mut E) -> Result<R>,
    ) -> Result<R> {
        self.require(from)?;
        self.phase = NextCall::Poisoned;
        let result = call(&mut self.inner)?;
        self.phase = to;
        Ok(result)
    }
}

impl<E: Exchanger> Exchanger for InOrder<E> {
    fn send(&mut self, pack: &mut dyn FnMut(usize, &mut [u8])) -> Result<()> {
        self.step(NextCall::Idle, NextCall::Sent, |inner| inner.send(pack))
    }

    fn poll(&mut self) -> Result<bool> {
        self.step(NextCall::Sent, NextCall::Sent, |inner| inner.poll())
    }

    fn receive(&mut self, unpack: &mut dyn FnMut(usize, &[u8])) -> Result<()> {
        self.step(NextCall::Sent, NextCall::Idle, |inner| inner.receive(unpack))
    }

    fn close(self: Box<Self>) -> Result<()> {
        self.require(NextCall::Idle)?;
        Box::new(self.inner).close()
    }
}

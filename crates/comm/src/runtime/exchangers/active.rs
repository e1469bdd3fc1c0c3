//! One-sided exchangers whose targets take part in the synchronisation.

use haloflux_core::Result;
use haloflux_core::comm::Exchanger;

use crate::runtime::window::LinkWindow;

/// Puts or gets between two fences, each of which waits for all ranks.
pub(super) struct Fence(pub LinkWindow);

impl Exchanger for Fence {
    fn send(&mut self, pack: &mut dyn FnMut(usize, &mut [u8])) -> Result<()> {
        self.0.pack(pack);
        self.0.fence_and_transfer()
    }

    fn poll(&mut self) -> Result<bool> {
        Ok(true)
    }

    fn receive(&mut self, unpack: &mut dyn FnMut(usize, &[u8])) -> Result<()> {
        self.0.closing_fence()?;
        self.0.unpack(unpack);
        Ok(())
    }

    fn close(self: Box<Self>) -> Result<()> {
        self.0.free()
    }
}

/// Puts into the neighbours' windows, synchronised with those neighbours only.
///
/// The window is exposed again as soon as it has been read, so a sender seldom waits for it.
pub(super) struct PutPscw(LinkWindow);

impl PutPscw {
    pub fn new(mut window: LinkWindow) -> Result<Self> {
        window.post().map(|()| Self(window))
    }
}

impl Exchanger for PutPscw {
    fn send(&mut self, pack: &mut dyn FnMut(usize, &mut [u8])) -> Result<()> {
        self.0.pack(pack);
        self.0.start_and_transfer()?;
        self.0.complete()
    }

    fn poll(&mut self) -> Result<bool> {
        self.0.test()
    }

    fn receive(&mut self, unpack: &mut dyn FnMut(usize, &[u8])) -> Result<()> {
        self.0.wait()?;
        self.0.unpack(unpack);
        self.0.post()
    }

    fn close(mut self: Box<Self>) -> Result<()> {
        // An empty access ends the exposure that was opened ahead.
        self.0.start()?;
        self.0.complete()?;
        self.0.wait()?;
        self.0.free()
    }
}

/// Gets out of the neighbours' windows, synchronised with those neighbours only.
pub(super) struct GetPscw(pub LinkWindow);

impl Exchanger for GetPscw {
    fn send(&mut self, pack: &mut dyn FnMut(usize, &mut [u8])) -> Result<()> {
        self.0.pack(pack);
        self.0.post()?;
        self.0.start_and_transfer()
    }

    fn poll(&mut self) -> Result<bool> {
        Ok(true)
    }

    fn receive(&mut self, unpack: &mut dyn FnMut(usize, &[u8])) -> Result<()> {
        self.0.complete()?;
        self.0.unpack(unpack);
        // The next `send` could wait instead, but a library may serve the peers' gets only while
        // this rank is inside it.
        self.0.wait()
    }

    fn close(self: Box<Self>) -> Result<()> {
        self.0.free()
    }
}

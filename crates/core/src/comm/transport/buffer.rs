use std::ptr::NonNull;

/// Every message starts at a multiple of this many bytes.
pub const ALIGNMENT: usize = 64;

/// Two cache lines, because processors fetch lines in pairs.
#[derive(Clone, Copy)]
#[repr(C, align(128))]
struct LinePair([u8; 128]);

/// Zeroed, aligned bytes that are reached only through a raw pointer, so that a peer or a library
/// may use them while no Rust reference exists.
#[derive(Debug)]
pub struct Buffer(NonNull<[LinePair]>);

// SAFETY: the buffer owns its memory and never reads or writes it; users of the pointer synchronise.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

impl Buffer {
    /// At least `bytes` zeros.
    pub fn zeroed(bytes: usize) -> Self {
        let blocks = vec![LinePair([0; 128]); bytes.div_ceil(size_of::<LinePair>()).max(1)];
        Self(NonNull::from(Box::leak(blocks.into_boxed_slice())))
    }

    /// The first byte.
    pub fn start(&self) -> NonNull<u8> {
        self.0.cast()
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: the pointer came from a leaked box, and is freed once.
        drop(unsafe { Box::from_raw(self.0.as_ptr()) });
    }
}

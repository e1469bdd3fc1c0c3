//! What all formats of scans share: the kinds of number, and what an open file knows.

use std::fmt;
use std::io;

use haloflux_core::grid::Region;

pub(super) type Visit<'v> = &'v mut dyn FnMut(Region, &[f32]);

pub(super) fn fault<T>(reason: impl Into<String>) -> io::Result<T> {
    Err(io::Error::other(reason.into()))
}

/// Where the voxels lie in a file.
pub(super) trait Layout: fmt::Debug + Send + Sync {
    /// Calls `visit` with each row of a `region` of a scan with this `shape`, in order.
    fn read(&self, shape: [usize; 3], region: Region, visit: Visit) -> io::Result<()>;
}

/// The edges of a voxel, as a file gives them.
#[derive(Clone, Debug, PartialEq)]
pub struct Spacing {
    /// One for each axis that it names.
    pub edges: Vec<f64>,
    /// The name of their unit, if it has one.
    pub unit: Option<String>,
}

#[derive(Debug)]
pub(super) struct Contents {
    pub shape: [usize; 3],
    pub spacing: Option<Spacing>,
    pub format: String,
    /// Whether the file tells its own shape.
    pub has_header: bool,
    pub layout: Box<dyn Layout>,
}

impl Contents {
    /// The contents of a file whose header gives these `sizes`, with x first.
    pub fn new(
        format: impl Into<String>,
        sizes: &[usize],
        layout: impl Layout + 'static,
    ) -> io::Result<Self> {
        if !(2..=3).contains(&sizes.len()) {
            return fault(format!(
                "it has {} axes, and a scan has 2 or 3, with one value in each voxel",
                sizes.len()
            ));
        }
        let shape = [0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(1));
        Ok(Self {
            shape,
            spacing: None,
            format: format.into(),
            has_header: true,
            layout: Box::new(layout),
        })
    }
}

/// A kind of number, in NumPy's terms.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Element {
    /// `u`, `i` or `f`.
    pub kind: u8,
    pub bytes: usize,
    pub is_big_endian: bool,
}

impl Element {
    /// From a code such as `u2`.
    pub fn new(code: &str, is_big_endian: bool) -> Option<Self> {
        match *code.as_bytes() {
            [kind @ (b'u' | b'i'), bytes @ (b'1' | b'2' | b'4' | b'8')]
            | [kind @ b'f', bytes @ (b'4' | b'8')] => {
                Some(Self { kind, bytes: usize::from(bytes - b'0'), is_big_endian })
            }
            _ => None,
        }
    }

    /// Replaces `values` by the numbers in `bytes`.
    pub fn decode(self, bytes: &[u8], values: &mut Vec<f32>) {
        values.clear();
        if (self.kind, self.bytes) == (b'u', 1) {
            return values.extend(bytes.iter().copied().map(f32::from));
        }
        let spare = 64 - 8 * self.bytes;
        values.extend(bytes.chunks_exact(self.bytes).map(|own| {
            let next = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
            let bits = if self.is_big_endian {
                own.iter().fold(0, next)
            } else {
                own.iter().rev().fold(0, next)
            };
            match (self.kind, self.bytes) {
                (b'u', _) => bits as f32,
                (b'i', _) => ((bits << spare) as i64 >> spare) as f32,
                (_, 4) => f32::from_bits(bits as u32),
                _ => f64::from_bits(bits) as f32,
            }
        }));
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let order = if self.is_big_endian && self.bytes > 1 { ", big-endian" } else { "" };
        write!(f, "{} bits{order}", 8 * self.bytes)
    }
}

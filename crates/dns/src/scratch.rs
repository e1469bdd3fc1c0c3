//! A bundle of eight lines in a thread's cache, one line to a vector lane.

use haloflux_core::simd::{Eight, Native, Simd, SimdBase, prefetch_for_later};

/// The lines of a bundle: one cache line of values.
pub(crate) const WIDTH: usize = 8;
/// Points before and after a line, for the widest stencil.
pub(crate) const GHOSTS: usize = 5;
/// Values at each point. An odd number spreads one slot's points over every set of a cache.
pub(crate) const SLOTS: usize = 35;

/// All that is known at one place along the lines.
pub(crate) type Point = [Eight; SLOTS];

/// Room for lines of so many points, which start at [`GHOSTS`].
pub(crate) fn scratch_len(points: usize) -> usize {
    points.next_multiple_of(WIDTH) + 2 * GHOSTS
}

/// As many lanes of a point as one register holds. Long formulas would spill wider values.
pub(crate) struct Lanes<'a, S> {
    simd: S,
    point: &'a mut Point,
    first: usize,
}

impl<S: Simd> Lanes<'_, S> {
    /// Runs `work` on all the lanes of a point.
    #[inline(always)]
    pub fn each(simd: S, point: &mut Point, mut work: impl FnMut(&mut Lanes<S>)) {
        for part in 0..WIDTH / Native::<f64, S>::LEN {
            work(&mut Lanes { simd, point, first: part * Native::<f64, S>::LEN });
        }
    }

    #[inline(always)]
    pub fn get(&self, slot: usize) -> Native<f64, S> {
        let lanes = &self.point[slot].0[self.first..self.first + Native::<f64, S>::LEN];
        Native::<f64, S>::from_slice(self.simd, lanes)
    }

    #[inline(always)]
    pub fn set(&mut self, slot: usize, values: Native<f64, S>) {
        values.store_slice(&mut self.point[slot].0[self.first..self.first + Native::<f64, S>::LEN]);
    }

    #[inline(always)]
    pub fn splat(&self, value: f64) -> Native<f64, S> {
        Native::<f64, S>::splat(self.simd, value)
    }
}

/// The memory that the next bundle will touch. Loops that work in the cache ask for it line by line.
#[derive(Default)]
pub(crate) struct Ahead {
    streams: Vec<PrefetchStream>,
}

impl Ahead {
    /// `starts` are addresses, and `stride` is in bytes. Each stream has one cache line per point.
    pub fn refill(&mut self, starts: impl Iterator<Item = usize>, stride: usize) {
        self.streams.clear();
        self.streams.extend(starts.map(|address| PrefetchStream { address, stride }));
    }

    /// Where too few are left, the others stay on a line that is in the cache.
    #[inline(always)]
    pub fn take<const N: usize>(&mut self) -> PrefetchStreams<N> {
        let idle = PrefetchStream { address: (&raw const *self).addr(), stride: 0 };
        PrefetchStreams(std::array::from_fn(|_| self.streams.pop().unwrap_or(idle)))
    }
}

#[derive(Clone, Copy)]
struct PrefetchStream {
    address: usize,
    stride: usize,
}

pub(crate) struct PrefetchStreams<const N: usize>([PrefetchStream; N]);

impl<const N: usize> PrefetchStreams<N> {
    #[inline(always)]
    pub fn step(&mut self, nth: usize) {
        let stream = &mut self.0[nth];
        prefetch_for_later(std::ptr::without_provenance::<u8>(stream.address));
        stream.address = stream.address.wrapping_add(stream.stride);
    }
}

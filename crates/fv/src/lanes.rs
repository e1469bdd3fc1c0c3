//! Four nodes at a time: how their values are stored, and how they reach a vector's lanes.
//!
//! The width is four on every processor, because it fixes the order of the implicit smoother's
//! sweeps. No operation is fused, so every instruction set gives the same bits.

use bytemuck::{Pod, Zeroable};
use haloflux_core::simd::{Four, LANES, Pack, Simd, SimdBase, by_node, transposed};

/// Added to what may be zero in an idle lane before it divides. Its square is still normal.
pub(crate) const TINY: f64 = 1e-120;

/// Eight values of one node: a cache line.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct NodeRow(pub [Four; 2]);

/// One half of each of four rows, as four packs.
#[inline(always)]
pub(crate) fn halves<S: Simd>(simd: S, rows: [&NodeRow; LANES], half: usize) -> [Pack<S>; 4] {
    transposed(simd, [&rows[0].0[half], &rows[1].0[half], &rows[2].0[half], &rows[3].0[half]])
}

/// Writes four packs into one half of the first of every `stride` rows.
#[inline(always)]
pub(crate) fn store_halves<S: Simd>(
    packs: [Pack<S>; 4],
    rows: &mut [NodeRow],
    stride: usize,
    half: usize,
) {
    let [a, b, c, d] = by_node(packs);
    rows[0].0[half] = Four::of(a);
    rows[stride].0[half] = Four::of(b);
    rows[2 * stride].0[half] = Four::of(c);
    rows[3 * stride].0[half] = Four::of(d);
}

/// A function that has no vector form, lane by lane.
#[inline(always)]
pub(crate) fn each_lane<S: Simd>(pack: Pack<S>, function: fn(f64) -> f64) -> Pack<S> {
    let [a, b, c, d] = pack.to_array();
    Pack::load_array(pack.simd, [function(a), function(b), function(c), function(d)])
}

/// The places of four nodes in a level's arrays.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct NodeSlots(pub [u32; LANES]);

impl NodeSlots {
    /// The slots of a batch.
    #[inline(always)]
    pub fn from(first: usize) -> Self {
        let first = first as u32;
        Self([first, first + 1, first + 2, first + 3])
    }

    #[inline(always)]
    pub fn pick<T>(self, all: &[T]) -> [&T; LANES] {
        self.pick_nth(all, 1, 0)
    }

    /// Where each node has `stride` items.
    #[inline(always)]
    pub fn pick_nth<T>(self, all: &[T], stride: usize, nth: usize) -> [&T; LANES] {
        let [a, b, c, d] = self.0;
        [
            &all[a as usize * stride + nth],
            &all[b as usize * stride + nth],
            &all[c as usize * stride + nth],
            &all[d as usize * stride + nth],
        ]
    }
}

//! Where the values of a box lie in an array, and copies between two such arrays.

use bytemuck::Pod;

use crate::grid::{Index, Region};

/// The edge of a block that is turned. Both its rows and its columns are whole cache lines.
const BLOCK: usize = 16;

/// How values are copied into messages and out of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Packing {
    /// Whole runs at a time, and where the order changes, blocks that stay in the nearest cache.
    #[default]
    Blocked,
    /// One value at a time, along the slowest axis. It is there to measure what blocks save.
    Strided,
}

/// A box whose values fill an array, with its axes in some order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame {
    region: Region,
    /// The fastest first.
    order: [usize; 3],
    strides: [usize; 3],
}

impl Frame {
    pub(super) fn new(region: Region, order: [usize; 3]) -> Self {
        let (mut strides, shape) = ([1; 3], region.shape());
        strides[order[1]] = shape[order[0]];
        strides[order[2]] = shape[order[0]] * shape[order[1]];
        Self { region, order, strides }
    }

    /// The box.
    pub fn region(&self) -> Region {
        self.region
    }

    /// The length of the array.
    pub fn len(&self) -> usize {
        self.region.len()
    }

    /// Whether the box has no point.
    pub fn is_empty(&self) -> bool {
        self.region.is_empty()
    }

    /// The step in the array along x, y and z.
    pub fn strides(&self) -> [usize; 3] {
        self.strides
    }

    /// The place in the array of a point of the box.
    #[inline]
    pub fn offset(&self, index: Index) -> usize {
        (0..3).map(|axis| (index[axis] - self.region.lo[axis]) as usize * self.strides[axis]).sum()
    }

    /// The point of each value of the array, in turn.
    pub fn indices(&self) -> impl Iterator<Item = Index> + use<> {
        let Self { region, strides, .. } = *self;
        let along = move |offset: usize, axis: usize| {
            region.lo[axis] + (offset / strides[axis] % region.shape()[axis]) as i64
        };
        (0..region.len()).map(move |offset| [0, 1, 2].map(|axis| along(offset, axis)))
    }
}

/// Copies `part`, which both frames cover.
pub(super) fn copy<T: Pod>(
    part: Region,
    (from, source): (&Frame, &[T]),
    (to, target): (&Frame, &mut [T]),
    packing: Packing,
) {
    if part.is_empty() {
        return;
    }
    let (source, target) = (&source[from.offset(part.lo)..], &mut target[to.offset(part.lo)..]);
    let walk = |axis: usize| Walk {
        len: part.shape()[axis],
        strides: [from.strides[axis], to.strides[axis]],
    };
    let ([read, ..], [written, ..]) = (from.order, to.order);
    match packing {
        Packing::Strided => copy_singly(from.order.map(walk), source, target),
        Packing::Blocked if read == written => copy_runs(to.order.map(walk), source, target),
        Packing::Blocked => {
            copy_blocks([read, written, 3 - read - written].map(walk), source, target)
        }
    }
}

/// One axis of a copy.
#[derive(Clone, Copy)]
struct Walk {
    len: usize,
    /// In the source and in the target.
    strides: [usize; 2],
}

impl Walk {
    /// The offsets of its points, from these.
    #[inline(always)]
    fn from(self, [read, written]: [usize; 2]) -> impl Iterator<Item = [usize; 2]> {
        (0..self.len)
            .map(move |nth| [read + nth * self.strides[0], written + nth * self.strides[1]])
    }
}

fn copy_singly<T: Copy>([outer, middle, inner]: [Walk; 3], source: &[T], target: &mut [T]) {
    for start in outer.from([0, 0]).flat_map(|start| middle.from(start)) {
        inner.from(start).for_each(|[read, written]| target[written] = source[read]);
    }
}

fn copy_runs<T: Copy>([run, rows, planes]: [Walk; 3], source: &[T], target: &mut [T]) {
    let (len, rows) = match rows.strides == [run.len; 2] {
        true => (run.len * rows.len, Walk { len: 1, ..rows }),
        false => (run.len, rows),
    };
    for [read, written] in planes.from([0, 0]).flat_map(|start| rows.from(start)) {
        target[written..][..len].copy_from_slice(&source[read..][..len]);
    }
}

/// `across` is contiguous in the source, and `down` in the target.
fn copy_blocks<T: Pod>([across, down, planes]: [Walk; 3], source: &[T], target: &mut [T]) {
    let mut block = [[T::zeroed(); BLOCK]; BLOCK];
    let (source_pitch, target_pitch) = (down.strides[0], across.strides[1]);
    for [read, written] in planes.from([0, 0]) {
        for x in (0..across.len).step_by(BLOCK) {
            for y in (0..down.len).step_by(BLOCK) {
                let from = (&source[read + y * source_pitch + x..], source_pitch);
                let to = (&mut target[written + x * target_pitch + y..], target_pitch);
                match [across.len - x, down.len - y].map(|rest| rest.min(BLOCK)) {
                    // Constant edges let the loops be unrolled.
                    [BLOCK, BLOCK] => turn([BLOCK; 2], from, &mut block, to),
                    edges => turn(edges, from, &mut block, to),
                }
            }
        }
    }
}

/// By way of `block`, because rows that lie a power of two apart evict each other.
#[inline(always)]
fn turn<T: Copy>(
    [width, height]: [usize; 2],
    (source, source_pitch): (&[T], usize),
    block: &mut [[T; BLOCK]; BLOCK],
    (target, target_pitch): (&mut [T], usize),
) {
    for (nth, row) in block[..height].iter_mut().enumerate() {
        row[..width].copy_from_slice(&source[nth * source_pitch..][..width]);
    }
    for column in 0..width {
        let line = &mut target[column * target_pitch..][..height];
        line.iter_mut().zip(&*block).for_each(|(value, row)| *value = row[column]);
    }
}

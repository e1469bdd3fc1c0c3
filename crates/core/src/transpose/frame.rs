//! Where the values of a box lie in an array, and copies between two such arrays.

use bytemuck::Pod;

use crate::geometry::{Index, Region};
use crate::simd::prefetch_for_later;

/// The edge of a block that is turned. Smaller ones have runs too short for the memory.
const BLOCK: usize = 64;
/// A cache line of `f64`.
const LINE: usize = 8;
/// How many runs ahead their memory is asked for, in reading and in writing.
const FORESIGHT: [usize; 2] = [8, 2];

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

/// Copies between frames.
pub(super) struct Packer<T> {
    packing: Packing,
    /// Its rows are padded, because those that lie a power of two apart evict each other.
    block: Vec<[T; BLOCK + LINE]>,
}

impl<T: Pod> Packer<T> {
    pub fn new(packing: Packing) -> Self {
        Self { packing, block: vec![[T::zeroed(); BLOCK + LINE]; BLOCK] }
    }

    /// Copies `part`, which both frames cover.
    pub fn copy(
        &mut self,
        part: Region,
        (from, source): (&Frame, &[T]),
        (to, target): (&Frame, &mut [T]),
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
        match self.packing {
            Packing::Strided => copy_singly(from.order.map(walk), source, target),
            Packing::Blocked if read == written => copy_runs(to.order.map(walk), source, target),
            Packing::Blocked => {
                self.turn([read, written, 3 - read - written].map(walk), source, target)
            }
        }
    }

    /// `across` is contiguous in the source, and `down` in the target.
    fn turn(&mut self, [across, down, planes]: [Walk; 3], source: &[T], target: &mut [T]) {
        let (source_pitch, target_pitch) = (down.strides[0], across.strides[1]);
        let corners =
            |len: usize| (0..len).step_by(BLOCK).map(move |first| (first, BLOCK.min(len - first)));
        for [read, written] in planes.from([0, 0]) {
            for (x, width) in corners(across.len) {
                for (y, height) in corners(down.len) {
                    for (nth, row) in self.block[..height].iter_mut().enumerate() {
                        let run = &source[read + (y + nth) * source_pitch + x..][..width];
                        foresee(run, FORESIGHT[0] * source_pitch);
                        row[..width].copy_from_slice(run);
                    }
                    for column in 0..width.min(BLOCK) {
                        let run =
                            &mut target[written + (x + column) * target_pitch + y..][..height];
                        foresee(run, FORESIGHT[1] * target_pitch);
                        run.iter_mut()
                            .zip(&self.block)
                            .for_each(|(value, row)| *value = row[column]);
                    }
                }
            }
        }
    }
}

/// Asks for the start of a run like this one, so many values on. The processor foresees the rest.
#[inline(always)]
fn foresee<T>(run: &[T], ahead: usize) {
    for line in (0..run.len().min(BLOCK) + 1).step_by(LINE) {
        prefetch_for_later(run.as_ptr().wrapping_add(ahead + line));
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
        let (source, target) = (&source[read..][..len], &mut target[written..][..len]);
        foresee(source, FORESIGHT[0] * rows.strides[0]);
        foresee(target, FORESIGHT[1] * rows.strides[1]);
        target.copy_from_slice(source);
    }
}

//! The loop over a box of cells, which is compiled for each update and each instruction set.
//!
//! Its speed must not depend on the user's profile, so it steers the order in which LLVM inlines. A
//! function that is called through a [deferred](Update::deferred) pointer is optimised by itself first,
//! and inlined once the pointer is known.
//!
//! - The user's closure is inlined, however large it is, because [`row`] is its only caller. Only then
//!   does each instruction set get its copy of [`rows`].
//! - Each output's row is an argument of [`row`], which tells the compiler that nothing else aliases it.
//! - The reads are expanded last, so that the user's loops over offsets look small enough to unroll.
//!
//! `cargo bench --bench stencils` shows a loss of any of these.

use haloflux_core::grid::{Index, Region};
use haloflux_core::simd::{self, Real, Simd, SimdLevel};

use super::cell::{Cell, SweepInput};
use super::results::{Partial, Reduction, Values};

/// The most fields that one sweep reads, and the most values that it writes at a cell.
pub(super) const MOST_FIELDS: usize = 32;
/// Longer rows are cut, so that their terms and their discarded values fit the nearest cache.
pub(super) const BLOCK: usize = 1024;

type Faults = [std::cell::Cell<u64>; MOST_FIELDS];

/// A user's closure over `N` fields.
pub(crate) trait CellUpdate<T: Real, const N: usize>: Sync {
    /// What it returns.
    type Output;

    /// `old` gives what the outputs hold at the cell.
    fn at(&self, cells: [Cell<'_, T>; N], old: &[T; MOST_FIELDS]) -> Self::Output;

    /// Hides a function's pointer from the early inliners, which cannot see into a generic trait's method.
    #[inline(always)]
    fn deferred<F: Copy>(pointer: &F) -> F {
        *pointer
    }
}

/// Shares one closure among several kernels, with [`call`] as its only caller.
impl<T: Real, U: CellUpdate<T, N>, const N: usize> CellUpdate<T, N> for &U {
    type Output = U::Output;

    #[inline(always)]
    fn at(&self, cells: [Cell<'_, T>; N], old: &[T; MOST_FIELDS]) -> U::Output {
        let call: fn(_, _, _) -> _ = call::<T, U, N>;
        U::deferred(&call)(*self, cells, old)
    }
}

#[inline(always)]
fn call<T: Real, U: CellUpdate<T, N>, const N: usize>(
    update: &U,
    mut cells: [Cell<'_, T>; N],
    old: &[T; MOST_FIELDS],
) -> U::Output {
    for cell in &mut cells {
        cell.reveal_reads();
    }
    update.at(cells, old)
}

/// An update that does not read its outputs.
pub(crate) struct Assign<F>(pub F);

impl<T: Real, R, F: Fn([Cell<'_, T>; N]) -> R + Sync, const N: usize> CellUpdate<T, N>
    for Assign<F>
{
    type Output = R;

    #[inline(always)]
    fn at(&self, cells: [Cell<'_, T>; N], _: &[T; MOST_FIELDS]) -> R {
        self.0(cells)
    }
}

/// An update that also gets the `M` old values of its outputs.
pub(crate) struct InPlaceUpdate<F, const M: usize>(pub F);

impl<T: Real, R, F, const N: usize, const M: usize> CellUpdate<T, N> for InPlaceUpdate<F, M>
where
    F: Fn([Cell<'_, T>; N], [T; M]) -> R + Sync,
{
    type Output = R;

    #[inline(always)]
    fn at(&self, cells: [Cell<'_, T>; N], old: &[T; MOST_FIELDS]) -> R {
        self.0(cells, *old.first_chunk().expect("there are no more outputs than that"))
    }
}

/// What the framework makes of an update's result, with further inputs of its own.
pub(crate) trait Finish<T: Real, R>: Sync {
    type Values: Values<T>;
    /// The inputs that follow those of the update.
    const INPUTS: usize = 0;

    /// `input` gives any input by its number.
    fn finish<'s>(&self, result: R, input: impl Fn(usize) -> Cell<'s, T>) -> Self::Values;
}

/// Leaves the result as it is.
pub(crate) struct Unchanged;

impl<T: Real, R: Values<T>> Finish<T, R> for Unchanged {
    type Values = R;

    #[inline(always)]
    fn finish<'s>(&self, result: R, _: impl Fn(usize) -> Cell<'s, T>) -> R {
        result
    }
}

/// One component of an output.
#[derive(Clone, Copy)]
pub(super) struct OutputComponent<T> {
    /// Where the point `[0, 0, 0]` would lie.
    pub zero: *mut T,
    /// Along x, y and z.
    pub strides: [isize; 3],
}

/// One thread's memory in a sweep.
pub(super) struct Scratch {
    /// A block for each term, of which so many values are waiting.
    terms: Vec<f64>,
    waiting: usize,
    partials: Vec<Partial>,
    /// The faults of all reads of each input.
    pub faults: [u64; MOST_FIELDS],
}

impl Scratch {
    pub fn new(partials: Vec<Partial>) -> Self {
        Self {
            terms: vec![0.0; BLOCK * partials.len()],
            waiting: 0,
            partials,
            faults: [0; MOST_FIELDS],
        }
    }

    #[inline(never)]
    fn flush(&mut self, simd: SimdLevel) {
        let (blocks, waiting) = (self.terms.chunks(BLOCK), std::mem::take(&mut self.waiting));
        self.partials
            .iter_mut()
            .zip(blocks)
            .for_each(|(partial, terms)| partial.add_all(simd, &terms[..waiting]));
    }

    pub fn into_partials(mut self, simd: SimdLevel) -> Vec<Partial> {
        self.flush(simd);
        self.partials
    }
}

/// One visit to a box of cells.
pub(super) struct Visit<'v, T> {
    pub sources: &'v [SweepInput<T>],
    pub targets: &'v [OutputComponent<T>],
    pub cells: Region,
    pub step: u64,
    /// Whether the cells' terms count.
    pub is_reduced: bool,
    pub simd: SimdLevel,
    pub scratch: &'v mut Scratch,
}

/// An update whose type is hidden, so that the rest of a sweep is compiled once.
pub(super) trait ErasedUpdate<T>: Sync {
    /// The values that it gives at a cell.
    fn values(&self) -> usize;

    /// An empty reduction for each of its terms.
    fn partials(&self) -> Vec<Partial>;

    /// # Safety
    /// There is a source for each input, and a target for each value. All that the sources allow round
    /// the cells is stored, and nothing writes it meanwhile. The targets' cells are stored, and nothing
    /// else uses them.
    unsafe fn run(&self, visit: Visit<'_, T>);
}

pub(super) struct Compiled<U, G, const N: usize>(pub U, pub G);

impl<T: Real, U: CellUpdate<T, N>, G: Finish<T, U::Output>, const N: usize> ErasedUpdate<T>
    for Compiled<U, G, N>
{
    fn values(&self) -> usize {
        const {
            assert!(N > 0, "a stencil needs an input");
            assert!(N + G::INPUTS <= MOST_FIELDS, "a stencil has at most 32 inputs");
            assert!(G::Values::COUNT <= MOST_FIELDS, "a stencil gives at most 32 values");
        }
        G::Values::COUNT
    }

    fn partials(&self) -> Vec<Partial> {
        type Terms<T, V> = <V as Values<T>>::Terms;
        (0..Terms::<T, G::Values>::COUNT)
            .map(|nth| Partial::new(Terms::<T, G::Values>::is_sum(nth)))
            .collect()
    }

    unsafe fn run(&self, visit: Visit<'_, T>) {
        visit.simd.run(RowKernel { kernel: self, visit });
    }
}

/// Made only by [`ErasedUpdate::run`], whose promises it relies on.
struct RowKernel<'r, T, U, G, const N: usize> {
    kernel: &'r Compiled<U, G, N>,
    visit: Visit<'r, T>,
}

impl<T: Real, U: CellUpdate<T, N>, G: Finish<T, U::Output>, const N: usize> simd::Kernel
    for RowKernel<'_, T, U, G, N>
{
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, _: S) {
        // Outside all loops, the compiler notices that the call has become direct.
        let rows: unsafe fn(_, _) = rows::<T, U, G, N>;
        // SAFETY: the promises of `ErasedUpdate::run`.
        unsafe { U::deferred(&rows)(self.kernel, self.visit) }
    }
}

/// All that a row needs beside its outputs.
struct RowInputs<'r, T: Real, U, G, const N: usize> {
    kernel: &'r Compiled<U, G, N>,
    sources: &'r [SweepInput<T>],
    faults: &'r Faults,
    first: Index,
    len: usize,
    step: u64,
}

/// A type that is left to inference, once for each name.
macro_rules! inferred {
    ($name:ident) => {
        _
    };
}

/// Defines [`row`] with an argument for each output, and [`rows`], which calls it.
macro_rules! with_outputs {
    ($($output:ident $nth:literal)*) => {
        /// # Safety
        /// As for [`ErasedUpdate::run`]. Each output that is used is as long as the row, and so is the rest
        /// of each block of `terms`.
        #[inline(always)]
        #[expect(clippy::too_many_arguments, reason = "only an argument is known not to alias")]
        unsafe fn row<T: Real, U: CellUpdate<T, N>, G: Finish<T, U::Output>, const N: usize>(
            row: &RowInputs<'_, T, U, G, N>,
            terms: &mut [f64],
            $($output: &mut [T],)*
        ) {
            let RowInputs { kernel: Compiled(update, finish), sources, faults, first: [first, y, z], len, step } = *row;
            for x in 0..len {
                let index = [first + x as i64, y, z];
                // SAFETY: the caller's promise.
                unsafe {
                    let input = std::convert::identity(
                        #[inline(always)]
                        |nth: usize| Cell::new(*sources.get_unchecked(nth), index, step, &faults[nth]),
                    );
                    let mut cells = [input(0); N];
                    $(if $nth < N { cells[$nth] = input($nth); })*
                    let old = [$(if $nth < G::Values::COUNT { *$output.get_unchecked(x) } else { T::default() },)*];
                    let values = finish.finish(update.at(cells, &old), input);
                    $(if $nth < G::Values::COUNT { *$output.get_unchecked_mut(x) = values.value($nth); })*
                    for nth in 0..<G::Values as Values<T>>::Terms::COUNT {
                        *terms.get_unchecked_mut(nth * BLOCK + x) = values.terms().term(nth);
                    }
                }
            }
        }

        /// # Safety
        /// As for [`ErasedUpdate::run`].
        #[inline(always)]
        unsafe fn rows<T: Real, U: CellUpdate<T, N>, G: Finish<T, U::Output>, const N: usize>(
            kernel: &Compiled<U, G, N>,
            visit: Visit<'_, T>,
        ) {
            let Visit { sources, targets, cells, step, is_reduced, simd, scratch } = visit;
            let has_terms = <G::Values as Values<T>>::Terms::COUNT > 0;
            let faults: Faults = [const { std::cell::Cell::new(0) }; MOST_FIELDS];
            // Copies of its own let the compiler keep all that they hold out of the loops.
            let (mut own_sources, mut own_targets) = ([sources[0]; MOST_FIELDS], [OutputComponent::<T>::NONE; MOST_FIELDS]);
            $(if $nth < N + G::INPUTS { own_sources[$nth] = sources[$nth]; })*
            $(if $nth < G::Values::COUNT { own_targets[$nth] = targets[$nth]; })*
            let len = cells.shape()[0];
            assert!(len <= BLOCK);
            for z in cells.range(2) {
                for y in cells.range(1) {
                    if has_terms && scratch.waiting + len > BLOCK {
                        scratch.flush(simd);
                    }
                    let first = [cells.lo[0], y, z];
                    let own = RowInputs { kernel, sources: &own_sources, faults: &faults, first, len, step };
                    let row: unsafe fn(_, _, $(inferred!($output),)*) = row::<T, U, G, N>;
                    let terms = if has_terms { &mut scratch.terms[scratch.waiting..] } else { &mut [] };
                    // SAFETY: the promises of `ErasedUpdate::run`.
                    unsafe {
                        U::deferred(&row)(&own, terms, $(match $nth < G::Values::COUNT {
                            true => own_targets[$nth].row(first, len),
                            false => &mut [],
                        },)*);
                    }
                    if has_terms && is_reduced {
                        scratch.waiting += len;
                    }
                }
            }
            $(if $nth < N + G::INPUTS { scratch.faults[$nth] |= faults[$nth].get(); })*
        }
    };
}

with_outputs!(
    o0 0 o1 1 o2 2 o3 3 o4 4 o5 5 o6 6 o7 7 o8 8 o9 9 o10 10
    o11 11 o12 12 o13 13 o14 14 o15 15 o16 16 o17 17 o18 18 o19 19 o20 20 o21 21
    o22 22 o23 23 o24 24 o25 25 o26 26 o27 27 o28 28 o29 29 o30 30 o31 31
);

impl<T> OutputComponent<T> {
    const NONE: Self = Self { zero: std::ptr::null_mut(), strides: [0; 3] };

    /// # Safety
    /// The row is stored, and nothing else uses it while the slice lives.
    #[inline(always)]
    unsafe fn row<'r>(self, [x, y, z]: Index, len: usize) -> &'r mut [T] {
        let Self { zero, strides } = self;
        let offset = x as isize * strides[0] + y as isize * strides[1] + z as isize * strides[2];
        // SAFETY: the caller's promise.
        unsafe { std::slice::from_raw_parts_mut(zero.wrapping_offset(offset), len) }
    }
}

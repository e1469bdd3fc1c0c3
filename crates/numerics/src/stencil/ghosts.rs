//! Brings the ghosts of a sweep's fields up to date, while the sweep goes on.

use haloflux_core::exchange::{Exchange, Plan, Storage, StorageLayout};
use haloflux_core::grid::{BoxHalo, FaceHalo, Field, FieldShape, Grid, Halo, Layout};
use haloflux_core::simd::Real;
use haloflux_core::tuning::Executor;
use haloflux_core::{Result, Timings};

use super::Reach;

/// Enough to hide handing a task out, and few enough to share a small field evenly.
pub(super) const CELLS_PER_TASK: usize = 8192;

/// A field, and the storage that holds its present values.
pub(super) type FieldAndStorage<'f, T> = (&'f Field<T>, *mut T);

/// The exchanges that a stencil has needed so far, by the fields that they fit.
pub(super) struct Exchanges<T>(Vec<(Grid, Vec<FieldShape>, Exchange<T>)>);

/// A storage that threads use between the calls of an exchange. Made only by [`Exchanges::run_during`].
struct Lent<T>(Layout, *mut T);

impl<T> Storage<T> for Lent<T> {
    fn layout(&self) -> StorageLayout {
        self.0.into()
    }

    fn values(&self) -> &[T] {
        // SAFETY: the storage is borrowed, and no thread runs while an exchange packs.
        unsafe { std::slice::from_raw_parts(self.1, self.0.storage_len()) }
    }

    fn values_mut(&mut self) -> &mut [T] {
        // SAFETY: the storage is borrowed, and no thread runs while an exchange unpacks.
        unsafe { std::slice::from_raw_parts_mut(self.1, self.0.storage_len()) }
    }
}

impl<T: Real> Exchanges<T> {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    /// Collective. Fills the ghosts that other ranks own, and their images, while `work` runs.
    ///
    /// # Safety
    /// The storages are borrowed, and laid out as their fields. `work` leaves those ghosts and the
    /// values that other ranks read alone.
    pub unsafe fn run_during(
        &mut self,
        (on, reach): (&Executor, Reach),
        fields: &[FieldAndStorage<T>],
        work: &mut dyn FnMut(&mut dyn FnMut()),
    ) -> Result<()> {
        if fields.is_empty() || on.comm.size() == 1 {
            work(&mut || {});
            return Ok(());
        }
        let mut lent =
            Vec::from_iter(fields.iter().map(|&(field, values)| Lent(*field.layout(), values)));
        self.fitting(on, reach, fields)?.run_during(&mut Vec::from_iter(&mut lent), work)?;
        for &(field, values) in fields.iter().filter(|own| !own.0.images().is_empty()) {
            for ghosts in field.images().real().minus(&field.layout().owned()) {
                // SAFETY: the caller's promise, and no thread runs.
                unsafe { field.images().write(values, ghosts) };
            }
        }
        Ok(())
    }

    /// Collective, the first time that it meets such fields.
    fn fitting(
        &mut self,
        on: &Executor,
        reach: Reach,
        fields: &[FieldAndStorage<T>],
    ) -> Result<&mut Exchange<T>> {
        let (grid, shapes) =
            (fields[0].0.grid(), || fields.iter().map(|own| own.0.layout().shape()));
        let known =
            self.0.iter().position(|own| own.0 == *grid && shapes().eq(own.1.iter().copied()));
        if known.is_none() {
            let plan = |(field, _): &FieldAndStorage<T>| {
                let depth = reach.depth.min(field.layout().shape().ghost_layers());
                let halo: &dyn Halo =
                    if reach.has_corners { &BoxHalo(depth) } else { &FaceHalo(depth) };
                grid.cut_halo_plan(halo, &[*field.layout()])
            };
            let plans = fields.iter().map(plan).collect::<Result<Vec<_>>>()?;
            let plan = plans.into_iter().reduce(Plan::merge).expect("there is a field");
            self.0.push((grid.clone(), shapes().collect(), Exchange::new(on.comm, plan)?));
        }
        let nth = known.unwrap_or(self.0.len() - 1);
        Ok(&mut self.0[nth].2)
    }

    pub fn timings(&self) -> Timings {
        self.0.iter().fold(Timings::default(), |sum, own| sum + own.2.timings())
    }
}

/// Writes the images of all owned points, unless they are up to date.
pub(super) fn write_images<T: Real>(on: &Executor, field: &mut Field<T>) {
    if field.has_images() || field.images().is_empty() {
        return;
    }
    // Only the surface of a piece takes any time.
    let (tasks, piece) = field.layout().owned().pieces(8 * CELLS_PER_TASK);
    let (images, values) = (
        field.images().clone(),
        std::sync::atomic::AtomicPtr::new(field.values_mut().as_mut_ptr()),
    );
    // SAFETY: the field is borrowed, and each image has one source, which lies in one piece.
    let task = |nth| unsafe {
        images.write(values.load(std::sync::atomic::Ordering::Relaxed), piece(nth))
    };
    on.team.for_each(tasks, task, || {});
    field.note_images();
}

/// Copies the ghosts that are the program's own, beyond a side whose condition is manual.
pub(super) fn copy_own_ghosts<T: Real>(from: &Field<T>, to: &mut Field<T>) {
    let (layout, real) = (*from.layout(), from.images().real());
    for side in from.bounded_sides() {
        let (axis, stored) = (side.axis().index(), layout.stored());
        let beyond = [stored.lo[axis]..real.lo[axis], real.hi[axis]..stored.hi[axis]];
        let ghosts = stored.with_range(axis, beyond[side.end()].clone());
        for component in (0..layout.components())
            .filter(|&nth| from.images().condition(nth, side) == Some([0.0; 2]))
        {
            let target = to.values_mut();
            for row in ghosts.rows() {
                let first = layout.offset(component, row.lo);
                target[first..][..row.len()].copy_from_slice(&from.values()[first..][..row.len()]);
            }
        }
    }
}

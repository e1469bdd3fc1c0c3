//! One stage of a sweep, bound to the memory that it reads and writes.

use std::array::from_fn;

use haloflux_core::grid::{BoxSide, Field, Images, Region};
use haloflux_core::simd::{Real, SimdLevel};
use haloflux_core::{Error, Result};

use super::Reach;
use super::cell::{FARTHEST, Limits, SweepInput, beyond_the_side, lacks_condition};
use super::kernel::{BLOCK, ErasedUpdate, MOST_FIELDS, OutputComponent, Scratch, Visit};

/// An update, and its inputs and outputs by their places in a list of fields.
pub(super) struct UpdateStage<'k, T> {
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
    pub kernel: Box<dyn ErasedUpdate<T> + 'k>,
}

impl<T: Real> UpdateStage<'_, T> {
    /// The fields on whose points it runs.
    fn leading(&self) -> &[usize] {
        if self.outputs.is_empty() { &self.inputs[..1] } else { &self.outputs }
    }

    /// How far a point's step can depend on the step before. On the last face of a bounded axis, the
    /// farthest ghost of a field on cells is the image of a cell that lies one farther.
    pub fn dependence(&self, fields: &[&Field<T>], reach: Reach) -> usize {
        let is_deeper = |&nth: &usize| {
            let is_short = (0..3).any(|axis| self.overhang(fields[nth], fields, axis) > 0);
            is_short && fields[nth].layout().shape().ghost_layers() > reach.depth
        };
        reach.depth + usize::from(self.inputs.iter().any(is_deeper))
    }

    /// By how many points along an axis those that it computes reach past those of `input`.
    fn overhang(&self, input: &Field<T>, fields: &[&Field<T>], axis: usize) -> i64 {
        let last = self.leading().iter().map(|&nth| self.computed(fields[nth]).hi[axis]).max();
        last.unwrap_or(0) - points_of(input).hi[axis]
    }

    /// The points of a leading field, on all ranks, that are not fixed by its conditions.
    fn computed(&self, field: &Field<T>) -> Region {
        let mut points = points_of(field);
        for side in field
            .bounded_sides()
            .filter(|&side| !self.outputs.is_empty() && field.images().fixes(side))
        {
            match side.end() {
                0 => points.lo[side.axis().index()] += 1,
                _ => points.hi[side.axis().index()] -= 1,
            }
        }
        points
    }

    /// What it may read of each input. Fails if it does not fit the fields.
    pub fn limits(&self, fields: &[&Field<T>], reach: Reach) -> Result<Vec<Limits>> {
        let components: usize =
            self.outputs.iter().map(|&nth| fields[nth].layout().components()).sum();
        if components != self.kernel.values() {
            let names = Vec::from_iter(self.outputs.iter().map(|&nth| fields[nth].name()));
            return Err(Error::Misuse(format!(
                "the stencil gives {} values for a cell, but its outputs {names:?} take {components}",
                self.kernel.values()
            )));
        }
        if let Some(empty) = fields.iter().find(|field| field.layout().components() == 0) {
            return Err(Error::Misuse(format!("field `{}` has no components", empty.name())));
        }
        self.inputs.iter().map(|&nth| self.limits_of(fields[nth], fields, reach)).collect()
    }

    fn limits_of(&self, input: &Field<T>, fields: &[&Field<T>], reach: Reach) -> Result<Limits> {
        let (domain, shape) = (input.grid().domain(), input.layout().shape());
        let mut distances = [FARTHEST; 6];
        for (side, distance) in
            BoxSide::ALL.into_iter().zip(&mut distances).take(2 * domain.dimensions())
        {
            // A bounded axis has one more face than cells, and the last lies in the first ghost of a
            // field on cells.
            let spare = -(side.end() as i64) * self.overhang(input, fields, side.axis().index());
            let ghosts = shape.ghost_layers() as i64;
            let beyond = if lacks_condition(input, side) { 0 } else { ghosts };
            let available = usize::try_from(ghosts.min(beyond + spare));
            *distance = reach
                .depth
                .min(available.map_err(|_| Error::Misuse(beyond_the_side(input, side)))?);
        }
        Ok(Limits { distances, has_corners: reach.has_corners, components: shape.components() })
    }
}

fn points_of<T: Real>(field: &Field<T>) -> Region {
    field.grid().domain().staggered(field.layout().shape().staggering()).region()
}

struct PassOutput<'p, T> {
    values: *mut T,
    owned: Region,
    images: Option<&'p Images<T>>,
}

pub(super) struct SweepPass<'p, T> {
    kernel: &'p dyn ErasedUpdate<T>,
    sources: Vec<SweepInput<T>>,
    outputs: Vec<PassOutput<'p, T>>,
    /// Each component of each output, and its points that are visited.
    targets: Vec<OutputComponent<T>>,
    owned: Vec<Region>,
    /// The points whose terms count, the points that every output has, and the box round those of any.
    reduced: Region,
    common: Region,
    bounds: Region,
    has_terms: bool,
}

// SAFETY: the pointers are used only in `run`, whose callers keep the threads apart.
unsafe impl<T: Send + Sync> Sync for SweepPass<'_, T> {}

impl<'p, T: Real> SweepPass<'p, T> {
    /// `read` and `written` give the storage of each of the `fields` that the stage is to use.
    pub fn new(
        stage: &'p UpdateStage<T>,
        limits: &[Limits],
        fields: &[&'p Field<T>],
        [read, written]: [&[*mut T]; 2],
    ) -> Self {
        let source =
            |(&nth, &limits): (&usize, &Limits)| SweepInput::new(fields[nth], read[nth], limits);
        // A fixed point on a low side is visited all the same, since that keeps the rows whole.
        let visited = |field: &Field<T>| {
            Region { lo: [0; 3], ..stage.computed(field) }.intersect(&field.layout().owned())
        };
        let (mut outputs, mut targets, mut owned) = (Vec::new(), Vec::new(), Vec::new());
        for &nth in &stage.outputs {
            let (layout, images) = (fields[nth].layout(), &**fields[nth].images());
            outputs.push(PassOutput {
                values: written[nth],
                owned: layout.owned(),
                images: (!images.is_empty()).then_some(images),
            });
            for component in 0..layout.components() {
                let zero = written[nth].wrapping_add(layout.wrapping_offset(component, [0; 3]));
                targets.push(OutputComponent {
                    zero,
                    strides: layout.strides().map(|stride| stride as isize),
                });
                owned.push(visited(fields[nth]));
            }
        }
        let all = || stage.leading().iter().map(|&nth| visited(fields[nth]));
        let first = all().next().expect("there is an input");
        let around = |one: Region, other: Region| Region {
            lo: one.lo,
            hi: from_fn(|axis| one.hi[axis].max(other.hi[axis])),
        };
        Self {
            kernel: &*stage.kernel,
            sources: stage.inputs.iter().zip(limits).map(source).collect(),
            common: all().fold(first, |one, other| one.intersect(&other)),
            bounds: all().fold(first, around),
            reduced: stage.computed(fields[stage.leading()[0]]),
            has_terms: !stage.kernel.partials().is_empty(),
            outputs,
            targets,
            owned,
        }
    }

    /// Updates `cells`, and writes their images.
    ///
    /// # Safety
    /// The storages are still borrowed. Nothing writes the inputs within the reach of `cells`
    /// meanwhile, and nothing else uses the outputs there, or their images.
    pub unsafe fn run(
        &self,
        cells: Region,
        (step, is_last): (u64, bool),
        simd: SimdLevel,
        scratch: &mut Scratch,
    ) {
        let mut visit_whole = |cells: Region, targets: &[OutputComponent<T>], is_reduced: bool| {
            for first in cells.range(0).step_by(BLOCK).filter(|_| !cells.is_empty()) {
                let (cells, sources) = (
                    cells.with_range(0, first..cells.hi[0].min(first + BLOCK as i64)),
                    &self.sources,
                );
                // SAFETY: the caller's promise. The limits keep reads from `bounds` within the ghosts.
                unsafe {
                    self.kernel.run(Visit {
                        sources,
                        targets,
                        cells,
                        step,
                        is_reduced,
                        simd,
                        scratch,
                    })
                };
            }
        };
        let mut visit =
            |cells: Region, targets: &[OutputComponent<T>]| match is_last && self.has_terms {
                false => visit_whole(cells, targets, false),
                true => {
                    visit_whole(cells.intersect(&self.reduced), targets, true);
                    cells.minus(&self.reduced).for_each(|rest| visit_whole(rest, targets, false));
                }
            };
        visit(cells.intersect(&self.common), &self.targets);
        if !self.common.covers(&cells.intersect(&self.bounds)) {
            self.visit_last_faces(cells, &mut visit);
        }
        for PassOutput { values, owned, images } in &self.outputs {
            if let Some(images) = images {
                // SAFETY: the caller's promise.
                unsafe { images.write(*values, cells.intersect(owned)) };
            }
        }
    }

    /// On the high sides of a bounded domain only some outputs have a point. The others' old values
    /// are zero there, and their new ones are discarded.
    fn visit_last_faces(
        &self,
        cells: Region,
        visit: &mut dyn FnMut(Region, &[OutputComponent<T>]),
    ) {
        let (mut discarded, mut targets) = (Vec::new(), [self.targets[0]; MOST_FIELDS]);
        for beyond in Region::from_shape([2; 3]).indices().skip(1) {
            let range = |axis: usize| {
                [self.common.range(axis), self.common.hi[axis]..self.bounds.hi[axis]]
                    [beyond[axis] as usize]
                    .clone()
            };
            let part = Region::from_ranges(from_fn(range)).intersect(&cells);
            if part.is_empty() || !self.owned.iter().any(|owned| owned.contains(part.lo)) {
                continue;
            }
            let ([wide, deep, _], [x, y, z]) =
                (part.shape().map(|edge| edge as isize), part.lo.map(|at| at as isize));
            discarded.clear();
            discarded.resize(part.len() * self.targets.len(), T::default());
            let spare = discarded.as_mut_ptr().wrapping_offset(-(x + wide * (y + deep * z)));
            for (nth, (target, owned)) in self.targets.iter().zip(&self.owned).enumerate() {
                let scratch = OutputComponent {
                    zero: spare.wrapping_add(nth * part.len()),
                    strides: [1, wide, wide * deep],
                };
                targets[nth] = if owned.contains(part.lo) { *target } else { scratch };
            }
            visit(part, &targets[..self.targets.len()]);
        }
    }
}

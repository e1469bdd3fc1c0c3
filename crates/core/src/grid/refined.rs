//! A field on nested levels, and the transfers between them.

use std::array::from_fn;

use super::{Condition, Field, FieldShape, Grid, Index, Levels, Region, Split, Staggering};
use crate::comm::Comm;
use crate::exchange::{Exchange, IndexLists};
use crate::reduce::ExactSum;
use crate::simd::Real;
use crate::space::Bounds;
use crate::{Error, Result};

/// How far a patch keeps its parent up to date inwards from its edge, and how far its ghosts read outwards, in the parent's cells.
const SHORE: i64 = 2;

/// A [`Field`] on each patch of some [`Levels`], on which any stencil runs. Values are the means of their cells.
///
/// A patch's ghosts are interpolated from its parent, by parabolas in space and linearly in time. The parent's cells just inside
/// the patch then take the mean of their children. That is of second order, and so is the error in what is conserved.
/// The bits do not depend on the ranks. `examples/refined_heat.rs` is a whole program.
pub struct RefinedField<T> {
    levels: Levels,
    fields: Vec<Field<T>>,
    /// The seam of each patch but the first to its parent.
    seams: Vec<Seam>,
}

struct Seam {
    down: Transfer,
    up: Transfer,
    /// The ghosts before and after their parent's step.
    ghosts: [Vec<f64>; 2],
}

/// Sets some cells of one field to weighted sums of another's cells, wherever those lie.
struct Transfer {
    /// The owned cells that any rank may read.
    offered: Vec<Index>,
    /// The values of the cells that are sent, and then the values that this rank reads.
    values: Vec<f64>,
    exchange: Exchange<f64>,
    targets: Vec<Index>,
    /// The terms of each target's sum: places in `values`, each with its weight.
    terms: Vec<(usize, f64)>,
}

impl Transfer {
    /// Collective. `terms` gives a target's cells of the `source` grid, which lie in the `shore`.
    fn new(
        comm: &dyn Comm,
        (source, shore, components): (&Grid, &[Region], usize),
        targets: Vec<Index>,
        terms: impl Fn(Index) -> Vec<(Index, f64)>,
    ) -> Result<Self> {
        let id = |cell: Index| source.domain().id(cell);
        let offered = Vec::from_iter(
            shore.iter().flat_map(|cells| cells.intersect(&source.chunk().cells).indices()),
        );
        let terms = Vec::from_iter(targets.iter().flat_map(|&target| terms(target)));
        let mut wanted = Vec::from_iter(terms.iter().map(|term| id(term.0)));
        crate::sorting::sort_by(&mut wanted, Ord::cmp);
        wanted.dedup();
        let place = |cell: Index| offered.len() + wanted.partition_point(|&other| other < id(cell));
        let terms = terms.into_iter().map(|(cell, weight)| (place(cell), weight)).collect();
        let lists =
            IndexLists::new(comm, &Vec::from_iter(offered.iter().copied().map(id)), &wanted)?;
        let values = vec![0.0; components * (offered.len() + wanted.len())];
        Ok(Self {
            offered,
            values,
            exchange: Exchange::new(comm, lists.gather(components))?,
            targets,
            terms,
        })
    }

    /// Collective. The sums, with each target's components together.
    fn sums<T: Real>(&mut self, source: &Field<T>, sums: &mut Vec<f64>) -> Result<()> {
        let components = source.layout().components();
        for (values, &cell) in self.values.chunks_mut(components).zip(&self.offered) {
            values
                .iter_mut()
                .enumerate()
                .for_each(|(nth, value)| *value = source[(nth, cell)].into());
        }
        self.exchange.run([&mut self.values])?;
        sums.clear();
        for terms in self.terms.chunks((self.terms.len() / self.targets.len().max(1)).max(1)) {
            let sum = |nth: usize| {
                terms
                    .iter()
                    .map(|&(place, weight)| weight * self.values[place * components + nth])
                    .sum::<f64>()
            };
            sums.extend((0..components).map(sum));
        }
        Ok(())
    }

    fn set<T: Real>(&self, target: &mut Field<T>, values: impl Iterator<Item = f64>) {
        let components = target.layout().components();
        let places =
            self.targets.iter().flat_map(|&cell| (0..components).map(move |nth| (nth, cell)));
        places.zip(values).for_each(|(place, value)| target[place] = T::from_f64(value));
    }
}

/// The `parent`'s cells and weights that give a finer `cell`: along each axis, a parabola that keeps the parent's mean.
fn interpolation(parent: &Grid, cell: Index) -> Vec<(Index, f64)> {
    let domain = parent.domain();
    let along = |axis: usize| {
        let (own, cells) = (cell[axis].div_euclid(2), domain.region().hi[axis]);
        if axis >= domain.dimensions() || cells < 3 {
            return vec![(own.rem_euclid(cells), 1.0)];
        }
        let middle = if domain.is_periodic(axis) { own } else { own.clamp(1, cells - 2) };
        let (offset, quarter) =
            ((own - middle) as f64, 0.5 * cell[axis].rem_euclid(2) as f64 - 0.25);
        let slopes = [offset - 0.5, -2.0 * offset, offset + 0.5];
        Vec::from_iter(
            (middle - 1..)
                .zip(slopes)
                .map(|(at, slope)| (at.rem_euclid(cells), f64::from(at == own) + quarter * slope)),
        )
    };
    let each: [_; 3] = from_fn(along);
    let picks = Region::from_shape(each.each_ref().map(Vec::len)).indices();
    let term = |pick: Index| {
        let factors: [_; 3] = from_fn(|axis| each[axis][pick[axis] as usize]);
        (factors.map(|factor| factor.0), factors.iter().map(|factor| factor.1).product())
    };
    picks.map(term).collect()
}

impl Seam {
    /// Collective. The `patch` covers a `hole` in its `parent`.
    fn new<T: Real>(
        comm: &dyn Comm,
        parent: &Grid,
        patch: &Field<T>,
        hole: Region,
    ) -> Result<Self> {
        let (grid, components, two) =
            (patch.grid(), patch.layout().components(), parent.domain().ratios(2));
        let whole = parent.domain().region();
        let depth = |end: &dyn Fn(&Region) -> Index| -> Index {
            from_fn(|axis| SHORE * i64::from(end(&hole)[axis] != end(&whole)[axis]))
        };
        let [below, above] = [depth(&|cells| cells.lo), depth(&|cells| cells.hi)];
        let inland = Region {
            lo: from_fn(|axis| hole.lo[axis] + below[axis]),
            hi: from_fn(|axis| hole.hi[axis] - above[axis]),
        };
        let is_beyond = |&ghost: &Index| {
            grid.domain()
                .wrap(ghost)
                .is_some_and(|own| !grid.decomposition().window().contains(own))
        };
        let (owned, stored) = (patch.layout().owned(), patch.layout().stored());
        let ghosts = stored
            .minus(&owned)
            .flat_map(|slab| slab.indices())
            .filter(|ghost| !owned.is_empty() && is_beyond(ghost));
        let round = Vec::from_iter(hole.grow([SHORE; 3]).minus(&inland));
        let down = Transfer::new(comm, (parent, &round, components), ghosts.collect(), |ghost| {
            interpolation(parent, ghost)
        })?;

        let covered =
            hole.minus(&inland).flat_map(|slab| slab.intersect(&parent.chunk().cells).indices());
        let within = Vec::from_iter(hole.minus(&inland).map(|slab| slab.refined(two)));
        let mean = |cell: Index| {
            let children = Region::single(cell).refined(two);
            children.indices().map(|child| (child, 1.0 / children.len() as f64)).collect()
        };
        let up = Transfer::new(comm, (grid, &within, components), covered.collect(), mean)?;
        Ok(Self { down, up, ghosts: Default::default() })
    }
}

impl<T: Real> RefinedField<T> {
    /// Collective. Zeros on `grid`, which is level 0, and on finer patches that cover each of the `boxes` in space on its level.
    /// The `shape` has one or two layers of ghosts, and lies at the centres of the cells.
    pub fn new(
        comm: &dyn Comm,
        grid: &Grid,
        name: &str,
        shape: FieldShape,
        boxes: &[(usize, Bounds)],
    ) -> Result<Self> {
        /// A step of the finest level is then made 2^22 times in one of level 0, if it diffuses.
        const FINEST: usize = 11;
        if !(1..=SHORE as usize).contains(&shape.ghost_layers())
            || shape.staggering() != Staggering::default()
        {
            return Err(Error::Misuse(format!(
                "the refined field `{name}` needs 1 or 2 layers of ghosts, and cannot be staggered"
            )));
        }
        let cells_of = |&(level, bounds): &(usize, Bounds)| {
            let in_cells = |point: [f64; 3], axis: usize| {
                (point[axis] - grid.origin()[axis]) / grid.spacing()[axis]
                    * f64::from(1 << level.min(FINEST))
            };
            let range = |axis: usize| match axis < grid.domain().dimensions() {
                true => {
                    in_cells(bounds.min, axis).floor() as i64
                        ..in_cells(bounds.max, axis).ceil() as i64
                }
                false => 0..1,
            };
            let cells = Region::from_ranges(from_fn(range)).intersect(
                &grid.domain().region().refined(grid.domain().ratios(1 << level.min(FINEST))),
            );
            match level <= FINEST && !cells.is_empty() {
                true => Ok((level, cells)),
                false => Err(Error::Input(format!(
                    "{bounds:?} on level {level} must hold part of the domain, on a level up to {FINEST}"
                ))),
            }
        };
        let levels = Levels::new(
            *grid.domain(),
            &boxes.iter().map(cells_of).collect::<Result<Vec<_>>>()?,
            &[],
        )?;
        let (mut fields, mut seams) = (vec![comm.agree(grid.field::<T>(name, shape))?], Vec::new());
        for (nth, patch) in levels.patches().iter().enumerate() {
            let Some(parent) = patch.parent else { continue };
            let own = levels.grid(nth, (comm.rank(), comm.size()), Split::AUTO)?;
            let field = comm
                .agree(grid.with_decomposition(own.decomposition().clone())?.field(name, shape))?;
            seams.push(Seam::new(comm, fields[parent].grid(), &field, levels.hole(nth))?);
            fields.push(field);
        }
        Ok(Self { levels, fields, seams })
    }

    /// This field with one condition on all bounded sides of the domain.
    pub fn with_boundaries(mut self, boundary: Condition) -> Result<Self> {
        self.fields.iter_mut().try_for_each(|field| field.set_boundaries(boundary.clone()))?;
        Ok(self)
    }

    /// Where its patches lie.
    pub fn levels(&self) -> &Levels {
        &self.levels
    }

    /// The field on each of those. A patch's cells under a finer one hold only its own, coarser solution.
    pub fn patches(&self) -> &[Field<T>] {
        &self.fields
    }

    /// The field on each patch, to set values or the conditions of single sides.
    pub fn patches_mut(&mut self) -> &mut [Field<T>] {
        &mut self.fields
    }

    /// Sets every value from the point at the centre of its cell.
    pub fn fill(&mut self, value: impl Fn([f64; 3]) -> f64 + Sync) {
        self.fields.iter_mut().for_each(|field| field.fill(&value));
    }

    /// Collective. Makes so many `steps` of level 0. Each level makes `substeps` in one of its parent's: 2 for waves, and 4
    /// for diffusion. `step` makes one step of the patch with this number, as by [`Stencil::repeat`](../stencil/struct.Stencil.html).
    pub fn advance(
        &mut self,
        steps: u64,
        substeps: u32,
        mut step: impl FnMut(usize, &mut Field<T>) -> Result<()>,
    ) -> Result<()> {
        (0..steps).try_for_each(|_| self.advance_patch(0, substeps, &mut step))
    }

    fn advance_patch(
        &mut self,
        patch: usize,
        substeps: u32,
        step: &mut dyn FnMut(usize, &mut Field<T>) -> Result<()>,
    ) -> Result<()> {
        let children = Vec::from_iter(self.levels.children(patch));
        for moment in 0..2 {
            if moment == 1 {
                step(patch, &mut self.fields[patch])?;
            }
            for &child in &children {
                let Seam { down, ghosts, .. } = &mut self.seams[child - 1];
                down.sums(&self.fields[patch], &mut ghosts[moment])?;
            }
        }
        for child in children {
            for substep in 0..substeps {
                let (Seam { down, ghosts: [early, late], .. }, share) =
                    (&self.seams[child - 1], f64::from(substep) / f64::from(substeps));
                down.set(
                    &mut self.fields[child],
                    early.iter().zip(late).map(|(early, late)| early + share * (late - early)),
                );
                self.fields[child].apply_boundaries();
                self.advance_patch(child, substeps, step)?;
            }
            let Seam { up, ghosts: [means, _], .. } = &mut self.seams[child - 1];
            up.sums(&self.fields[child], means)?;
            up.set(&mut self.fields[patch], means.iter().copied());
        }
        Ok(())
    }

    /// Collective. The integral over the domain of a function of the point and of the first component there, on the finest cells.
    pub fn integral(&self, comm: &dyn Comm, of: impl Fn([f64; 3], f64) -> f64) -> Result<f64> {
        let mut sum = ExactSum::default();
        for (nth, field) in self.fields.iter().enumerate() {
            let (grid, holes) = (
                field.grid(),
                Vec::from_iter(self.levels.children(nth).map(|child| self.levels.hole(child))),
            );
            let volume: f64 = grid.spacing().iter().product();
            for cell in grid
                .chunk()
                .cells
                .indices()
                .filter(|&cell| !holes.iter().any(|hole| hole.contains(cell)))
            {
                sum.add(volume * of(grid.point(Staggering::default(), cell), field[cell].into()));
            }
        }
        sum.total(comm)
    }
}

//! The sizes of the pores and their drainage, by morphological opening (Hilpert and Miller, 2001).
//!
//! A ball fits where no solid voxel's centre is nearer to its own than its radius. Its radii come in classes, eight to an octave.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use haloflux_core::Result;
use haloflux_core::comm::IntOp;
use haloflux_core::exchange::Exchange;
use haloflux_core::grid::{BoxSide, FaceHalo, Field, FieldShape, Grid, Region};
use haloflux_numerics::clusters::Clusters;
use haloflux_run::Context;

use super::mask::Mask;

/// The class of the largest radius whose square 16 bits hold.
const LAST_CLASS: u8 = 56;
/// The squares of the first radii. Few distances between voxels are so short.
const FIRST_SQUARES: [u8; 8] = [1, 2, 4, 5, 6, 8, 9, 12];

fn square_of(class: u8) -> f64 {
    match usize::from(class.max(1)) - 1 {
        nth @ ..8 => FIRST_SQUARES[nth].into(),
        nth => (((8 + nth % 8) * (8 + nth % 8)) << (2 * (nth / 8))) as f64 / 16.0,
    }
}

/// In voxels. Class 1 has the radius 1, and 0 is for a voxel that no ball reaches.
pub(crate) fn radius_of(class: u8) -> f64 {
    square_of(class).sqrt()
}

/// The least square of its distance from the solid that the centre of a ball needs.
fn room_of(class: u8) -> u16 {
    square_of(class).ceil() as u16
}

/// Raises each voxel to the greatest value of any other, less the square of their distance (Huang and Mitchell, 1994).
struct Spreader<'c> {
    context: &'c Context<'c>,
    heights: Field<u16>,
    next: Field<u16>,
    exchange: Exchange<u16>,
}

impl<'c> Spreader<'c> {
    fn new(context: &'c Context<'c>, grid: &Grid) -> Result<Self> {
        let field = || context.comm.agree(grid.field("heights", FieldShape::scalar().ghosts(1)));
        let (heights, next) = (field()?, field()?);
        let plan = grid.halo_plan(&FaceHalo(1), &[*heights.layout()])?;
        Ok(Self { exchange: Exchange::new(context.comm, plan)?, context, heights, next })
    }

    /// Collective. No height is above `highest`. The nth pass along an axis reaches n voxels, since a square is a sum of odd numbers.
    fn spread(&mut self, highest: u16) -> Result<()> {
        let (layout, simd) = (*self.heights.layout(), self.context.tuning.simd);
        for stride in layout.strides().into_iter().take(self.heights.grid().domain().dimensions()) {
            for pass in (1..=u16::from(u8::MAX)).take_while(|pass| pass * pass < highest) {
                self.exchange.run([&mut self.heights])?;
                let (heights, has_changed) = (self.heights.values(), AtomicBool::new(false));
                self.next.for_each_row(&self.context.team, |_, row, next| {
                    let first = layout.offset(0, row.lo);
                    let [low, own, high] = [first - stride, first, first + stride]
                        .map(|at| &heights[at..][..next.len()]);
                    let changes = simd.vectorise(
                        #[inline(always)]
                        || {
                            let mut changes = 0;
                            for (next, ((&low, &own), &high)) in
                                next.iter_mut().zip(low.iter().zip(own).zip(high))
                            {
                                *next = own.max(low.max(high).saturating_sub(2 * pass - 1));
                                changes |= *next ^ own;
                            }
                            changes
                        },
                    );
                    if changes != 0 && !has_changed.load(Relaxed) {
                        has_changed.store(true, Relaxed);
                    }
                });
                std::mem::swap(&mut self.heights, &mut self.next);
                if self.context.comm.total(has_changed.into_inner().into())? == 0 {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Collective. Raises to this `class` the voxels that its balls cover, whose radii have at most this `square`. `mark` sets their centres in a row to a height.
    fn cover(
        &mut self,
        classes: &mut Field<u8>,
        (class, square): (u8, u16),
        mark: impl Fn(Region, &mut [u16], u16) + Sync,
    ) -> Result<()> {
        let team = &self.context.team;
        self.heights.for_each_row(team, |_, row, heights| mark(row, heights, square));
        self.spread(square)?;
        let heights = &self.heights;
        classes.for_each_row(team, |_, row, own| {
            own.iter_mut()
                .zip(heights.row(0, row))
                .for_each(|(own, &height)| *own = (*own).max(class * u8::from(height > 0)));
        });
        Ok(())
    }
}

/// The class of the largest ball that covers each voxel, and the voxels of each class.
pub(crate) struct Sizes {
    pub classes: Field<u8>,
    pub counts: Vec<u64>,
}

/// What a phase that does not wet the solid invades from the low end of an axis, as its pressure rises. Nothing is trapped.
pub(crate) struct Drainage {
    /// The sizes of the largest balls that come to each voxel.
    pub invaded: Sizes,
    /// The class at which their centres first reach the other end.
    pub breakthrough: u8,
    pub axis: usize,
}

impl Sizes {
    /// Collective. Also drains the `pores` along an axis, if one is given.
    pub fn of<'c>(
        context: &'c Context<'c>,
        pores: &Mask,
        drained: Option<usize>,
    ) -> Result<(Self, Option<Drainage>)> {
        let (comm, grid, whole) = (context.comm, pores.grid(), pores.grid().domain().region());
        let mut spreader = Spreader::new(context, grid)?;
        spreader.heights.for_each_row(&context.team, |_, row, heights| {
            heights
                .iter_mut()
                .zip(pores.row(row))
                .for_each(|(own, &is_pore)| *own = u16::MAX * u16::from(1 - is_pore));
        });
        spreader.spread(u16::MAX)?;
        let mut squares = comm.agree(spreader.heights.like("distances"))?;
        let heights = &spreader.heights;
        squares.for_each_row(&context.team, |_, row, own| {
            own.iter_mut()
                .zip(heights.row(0, row))
                .for_each(|(own, height)| *own = u16::MAX - height)
        });
        let deepest = comm.range(squares.values().iter().copied().max().unwrap_or(0).into())?[1];
        let longest = whole.shape().into_iter().max().unwrap_or(1) as f64;
        let fits =
            |&class: &u8| i64::from(room_of(class)) <= deepest && radius_of(class) <= longest;
        let last = (1..=LAST_CLASS).rfind(fits).unwrap_or(1);
        let blank = || comm.agree(grid.field::<u8>("classes", FieldShape::scalar()));
        let mut classes = blank()?;
        for class in 1..=last {
            spreader.cover(&mut classes, (class, room_of(class)), |row, heights, square| {
                heights
                    .iter_mut()
                    .zip(squares.row(0, row))
                    .for_each(|(own, &room)| *own = square * u16::from(room >= square));
            })?;
        }
        let sizes = Self::counted(context, classes, last)?;
        let Some(axis) = drained else { return Ok((sizes, None)) };
        let (mut classes, mut breakthrough) = (blank()?, 0);
        for class in 1..=last {
            let centres = Mask::by_rows(comm, grid, whole, |row, marks| {
                marks
                    .iter_mut()
                    .zip(squares.row(0, row))
                    .for_each(|(own, &room)| *own = (room >= room_of(class)).into());
            })?;
            let clusters = Clusters::find(comm, grid, &centres, [true; 3])?;
            let reached = clusters.labels_in(comm, BoxSide::at(axis, 0).layer(whole))?;
            breakthrough =
                if clusters.spanning(comm, whole, axis)?.is_empty() { breakthrough } else { class };
            // Each centre that is reached brings its own largest ball of whole voxels, as in PoreSpy.
            spreader.cover(&mut classes, (class, deepest as u16), |row, heights, _| {
                heights.fill(0);
                for (run, _) in
                    clusters.runs_in(row).filter(|own| reached.binary_search(&own.1).is_ok())
                {
                    let heights = heights[(run.lo[0] - row.lo[0]) as usize..].iter_mut();
                    heights
                        .zip(squares.row(0, run))
                        .for_each(|(own, room)| *own = room.isqrt().pow(2));
                }
            })?;
        }
        Ok((
            sizes,
            Some(Drainage { invaded: Self::counted(context, classes, last)?, breakthrough, axis }),
        ))
    }

    /// Collective.
    fn counted(context: &Context, classes: Field<u8>, last: u8) -> Result<Self> {
        let mut counts = vec![0; usize::from(last) + 1];
        for row in classes.grid().chunk().cells.rows() {
            classes
                .row(0, row)
                .iter()
                .filter(|&&own| own > 0)
                .for_each(|&own| counts[usize::from(own)] += 1);
        }
        context.comm.all_reduce(&mut counts, IntOp::Sum)?;
        Ok(Self { classes, counts: counts.into_iter().map(|own| own as u64).collect() })
    }

    pub fn last_class(&self) -> u8 {
        self.counts.len() as u8 - 1
    }

    /// The voxels of this `class` and of larger ones.
    pub fn at_least(&self, class: u8) -> u64 {
        self.counts[class.into()..].iter().sum()
    }
}

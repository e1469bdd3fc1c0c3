//! One thread's part in a pass: it runs a tile's program, and hands each stage to its formula.

use std::time::{Duration, Instant};

use haloflux_core::simd::{Kernel, Simd};
use haloflux_core::{Pages, Result};

use super::frame::{SharedField, TileFrame};
use super::placing::Beyond;
use super::program::{Instruction, MOST_WRITES, SlabLayout};
use super::reach::{Ghost, StageRange};
use super::slab::{Formulas, Slab, Upcoming};
use super::stages::{Role, Stage};
use super::tiles::Tile;

/// One thread's slabs, and its time in each stage of each pass while those were timed.
pub(super) struct Worker {
    scratch: Pages<f64>,
    pub times: Vec<Vec<Duration>>,
}

/// What is alike for every tile of a pass.
pub(super) struct Orders<'a, F: Formulas> {
    pub pass: usize,
    pub stages: &'a [Stage],
    pub names: &'a [F::Stage],
    pub formulas: &'a F,
    pub layout: &'a SlabLayout,
    /// Whether the pass stores anything, so that the frames have been saved.
    pub stores: bool,
    pub is_timed: bool,
}

/// One tile in one pass.
pub(super) struct TileRun<'a, F: Formulas> {
    orders: &'a Orders<'a, F>,
    tile: &'a Tile,
    fields: &'a [SharedField<'a>],
    scratch: &'a mut [f64],
    times: &'a mut [Duration],
}

impl Worker {
    pub fn new(scratch_len: usize, passes: &[Vec<Stage>]) -> Result<Self> {
        Ok(Self {
            scratch: Pages::zeroed(scratch_len)?,
            times: passes.iter().map(|stages| vec![Duration::ZERO; stages.len()]).collect(),
        })
    }

    /// # Safety
    /// No other thread uses the points that the tile owns, or writes the fields' ghosts. The tile was
    /// built for the layout and the stages of the `orders`.
    pub unsafe fn start<'a, F: Formulas>(
        &'a mut self,
        orders: &'a Orders<'a, F>,
        tile: &'a Tile,
        fields: &'a [SharedField<'a>],
    ) -> TileRun<'a, F> {
        let scratch =
            &mut self.scratch[..orders.layout.scratch_len(tile.programs[orders.pass].slots)];
        TileRun { orders, tile, fields, scratch, times: &mut self.times[orders.pass] }
    }
}

impl<F: Formulas> Kernel for TileRun<'_, F> {
    type Output = F::Findings;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> F::Findings {
        let Self { orders, tile, fields, scratch, times } = self;
        let Orders { pass, stages, layout, .. } = *orders;
        let (program, columns, rows) =
            (&tile.programs[pass], &tile.columns[pass], &tile.rows[pass]);
        let (mut operands, mut last_look) = (&program.operands[..], Instant::now());
        let (mut findings, mut upcoming) = (F::Findings::default(), Upcoming::default());
        for &instruction in &program.instructions {
            let Instruction::Run { stage, slab } = instruction else {
                let count = if matches!(instruction, Instruction::Add) { 3 } else { 2 };
                ghost_slab(
                    layout,
                    scratch,
                    operands.split_off(..count).expect("it has its operands"),
                );
                continue;
            };
            let (number, [x, y, z]) = (usize::from(stage), tile.cells.lo);
            let Stage { role, counts, .. } = &stages[number];
            let (ranges, (own, rest)) =
                ([&columns[number], &rows[number]], operands.split_at(counts[0] + counts[1]));
            let slab = i64::from(slab);
            let origin = if layout.axis == 1 { [x, y + slab, z] } else { [x, y, z + slab] };
            match *role {
                Role::Load { field } => {
                    let frame = &tile.frames[field];
                    // SAFETY: the promise made to `start`. A pass that does not store writes nothing.
                    unsafe {
                        frame.load((fields[field], orders.stores), (layout, slab), scratch, own)
                    };
                    let first: usize = tile.frames[..field].iter().map(TileFrame::components).sum();
                    for (component, place) in (first..MOST_WRITES).take(own.len()).enumerate() {
                        upcoming.components[place] =
                            frame.address(fields[field], component, slab + 1);
                        upcoming.count = upcoming.count.max(place + 1);
                    }
                }
                // SAFETY: the promise made to `start`.
                Role::Store { field } => unsafe {
                    tile.frames[field].store(fields[field], (layout, slab), scratch, own)
                },
                Role::Formula(name) => {
                    let [columns, rows] = [ranges[0].computed.clone(), ranges[1].computed.clone()];
                    let (tile, upcoming) = (&tile.cells, &mut upcoming);
                    let mut slab = Slab {
                        simd,
                        scratch,
                        operands,
                        counts,
                        columns,
                        rows,
                        origin,
                        layout,
                        tile,
                        upcoming,
                    };
                    orders.formulas.compute(orders.names[name], &mut slab, &mut findings);
                }
            }
            fill_ghosts(layout, scratch, ranges, &own[counts[0]..]);
            operands = rest;
            if orders.is_timed {
                let start = std::mem::replace(&mut last_look, Instant::now());
                times[number] += last_look - start;
            }
        }
        findings
    }
}

/// Writes the ghosts within a slab: those of each row, and then the rows that are ghosts.
#[inline(always)]
fn fill_ghosts(
    layout: &SlabLayout,
    scratch: &mut [f64],
    [columns, rows]: [&StageRange; 2],
    writes: &[u32],
) {
    let stride = layout.stride as i64;
    // So many points, `step` apart. Their indices along the ghost's axis count in `unit`s.
    let mut fill = inlined(
        #[inline(always)]
        |ghost: &Ghost, unit: i64, points: &std::ops::Range<i64>, step: i64| {
            let start = |nth: usize, index: i64| {
                (i64::from(writes[nth]) + index * unit + points.start * step) as usize
            };
            let (from, to) = (start(ghost.nth, ghost.image.source), start(ghost.nth, ghost.index));
            let steps = (0..(points.end - points.start) as usize).map(|nth| nth * step as usize);
            match ghost.image.rule {
                Beyond::Odd => steps.for_each(|at| scratch[to + at] = -scratch[from + at]),
                Beyond::NearestPlus(other) => {
                    let other = start(other, ghost.image.source);
                    steps
                        .for_each(|at| scratch[to + at] = scratch[from + at] + scratch[other + at]);
                }
                _ if step == 1 => scratch.copy_within(from..from + steps.len(), to),
                _ => steps.for_each(|at| scratch[to + at] = scratch[from + at]),
            }
        },
    );
    for ghost in &columns.ghosts {
        fill(ghost, 1, &rows.computed, stride);
    }
    for ghost in &rows.ghosts {
        fill(ghost, stride, &columns.touched, 1);
    }
}

/// Only a closure that is an argument may have an attribute.
#[inline(always)]
fn inlined<F>(closure: F) -> F {
    closure
}

/// The negative of one slab, or the sum of two.
fn ghost_slab(layout: &SlabLayout, scratch: &mut [f64], operands: &[u32]) {
    let start = |operand: u32| operand as usize - layout.first;
    match *operands {
        [from, to] => {
            scratch.copy_within(start(from)..start(from) + layout.len, start(to));
            scratch[start(to)..][..layout.len].iter_mut().for_each(|value| *value = -*value);
        }
        [one, other, to] => (0..layout.len).for_each(|at| {
            scratch[start(to) + at] = scratch[start(one) + at] + scratch[start(other) + at];
        }),
        _ => unreachable!("a ghost slab has one or two sources"),
    }
}

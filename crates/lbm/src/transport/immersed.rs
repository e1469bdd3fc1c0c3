//! What the bodies that cross the cells do to a scalar. One without a condition closes the faces that it covers, and one with a
//! given value holds its cells to that.

use std::ops::Range;
use std::sync::Mutex;

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::grid::Region;
use haloflux_core::reduce::ExactSum;
use haloflux_core::team::locked;
use haloflux_input::Expression;
use haloflux_io::checkpoint::SolverState;
use haloflux_run::scalars::{Scalar, ScalarCondition};

use super::arrays::Array;
use super::media::Medium;
use crate::flags::MediumRun;
use crate::model::{ByRow, Units};
use crate::motion::{Plan, RowScratch};
use crate::setup::Problem;
use crate::shapes::Nearest;

/// A body that gives a scalar its value.
pub(super) struct Holder {
    /// Its place among the borders.
    pub border: usize,
    value: Expression,
    /// Over this rank's cells, in the last update: a weight for the surface, that times the value, and what has entered.
    pub sums: Mutex<[ExactSum; 3]>,
}

/// For each body, if it holds the scalar.
pub(super) struct Immersed(pub Vec<Option<Holder>>);

/// Some rows in one step.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    pub plan: &'a Plan,
    pub step: u64,
    pub runs: &'a ByRow<MediumRun>,
    /// The offset of a cell.
    pub offset: &'a dyn Fn(Region) -> usize,
}

impl Rows<'_> {
    /// Calls `visit` with each body and each cell of the fluid near it, with its offset.
    fn for_each(
        self,
        rows: Range<usize>,
        scratch: &mut RowScratch,
        mut visit: impl FnMut(usize, (Region, usize), &Nearest),
    ) {
        for number in rows {
            let row = self.runs.region().row(number);
            self.plan.for_each_run((self.step, row), scratch, |_, stance, (first, _), nearest| {
                let near = row.with_range(0, first..first + nearest.len() as i64);
                for run in
                    self.runs.of_rows(number..number + 1).iter().filter(|run| run.medium == 0)
                {
                    let cells = run.cells.intersect(&near);
                    let start = if cells.is_empty() { continue } else { (self.offset)(cells) };
                    for (at, x) in (start..).zip(cells.range(0)) {
                        visit(
                            stance.body,
                            (row.with_range(0, x..x + 1), at),
                            &nearest[(x - first) as usize],
                        );
                    }
                }
            });
        }
    }
}

impl Immersed {
    pub fn new(problem: &Problem, scalar: &Scalar) -> Self {
        let holder = |name: &String| {
            let ScalarCondition::Value(formula) = scalar.condition_on(name)? else { return None };
            let border = problem.scalars.borders.all.iter().rposition(|own| own.name == *name)?;
            Some(Holder { border, value: formula.components[0].clone(), sums: Mutex::default() })
        };
        Self(
            problem
                .bodies
                .movers
                .iter()
                .filter(|_| problem.ratio == 1)
                .map(|own| holder(&own.name))
                .collect(),
        )
    }

    pub fn holders(&self) -> impl Iterator<Item = &Holder> {
        self.0.iter().flatten()
    }

    /// Lowers the `openness` of the cells of some `rows`, from 1, as far as the bodies cover them. However thin a body is, it closes one cell of each line.
    ///
    /// # Safety
    /// The array is still borrowed, and the rows are this thread's alone.
    pub unsafe fn close(
        &self,
        (place, rows): (Rows, Range<usize>),
        openness: Array,
        scratch: &mut RowScratch,
    ) {
        for row in rows.clone().map(|number| place.runs.region().row(number)) {
            // SAFETY: the caller's promise.
            unsafe {
                std::slice::from_raw_parts_mut(openness.0.add((place.offset)(row)), row.len())
            }
            .fill(1.0);
        }
        place.for_each(rows, scratch, |body, (_, at), near| {
            if self.0[body].is_none() {
                // SAFETY: the caller's promise.
                unsafe { openness.set(at, openness.get(at).min(near.uncovered())) };
            }
        });
    }

    /// Draws the `next` values of some `rows` towards those of the holders, as a wall at its true distance would. What that takes is
    /// counted at this `rate`, if there is one.
    ///
    /// # Safety
    /// As for [`close`](Self::close).
    pub unsafe fn hold(
        &self,
        (place, rows): (Rows, Range<usize>),
        (next, fluid, datum): (Array, &Medium, f64),
        (units, rate): (&Units, Option<f64>),
        scratch: &mut RowScratch,
    ) {
        let rows = if self.holders().next().is_some() { rows } else { return };
        place.for_each(rows, scratch, |body, (cell, at), near| {
            let Some(holder) = self.0[body].as_ref().filter(|_| near.distance < 1.0) else {
                return;
            };
            let (gap, pull) =
                (near.distance.max(0.0), fluid.weight() * fluid.conductance * near.pull());
            let given = holder
                .value
                .value(units.in_case(units.center_of(cell.lo)), place.step as f64 * units.step)
                - datum;
            // SAFETY: the caller's promise.
            let change = (given - unsafe { next.get(at) })
                * if gap > 0.0 { pull / (pull + gap) } else { 1.0 };
            // SAFETY: the caller's promise.
            unsafe { next.add(at, change) };
            if let Some(rate) = rate {
                let weight = (1.0 - near.distance.abs()).max(0.0);
                let terms = [weight, weight * given, rate * change / fluid.weight()];
                locked(&holder.sums).iter_mut().zip(terms).for_each(|(sum, term)| sum.add(term));
            }
        });
    }

    /// Collective. Registers the holders' sums under a `name`. The root then has them for all ranks.
    pub fn register(&self, comm: &dyn Comm, state: &mut SolverState, name: &str) -> Result<()> {
        for (nth, holder) in self.holders().enumerate() {
            let mut totals = ExactSum::totals(locked(&holder.sums).clone(), comm)?;
            state.shared(&format!("held({name}, {nth})"), &mut totals)?;
            if state.restoring().is_some() {
                *locked(&holder.sums) =
                    totals.map(|total| ExactSum::from_iter((comm.rank() == 0).then_some(total)));
            }
        }
        Ok(())
    }
}

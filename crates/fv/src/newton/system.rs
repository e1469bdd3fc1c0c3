//! The equations near the state at which an iteration began. A product with their Jacobian is a
//! difference of two residuals, so it is that of the full scheme, and is never stored.

use std::time::Duration;

use haloflux_core::Result;
use haloflux_core::simd::LANES;
use haloflux_core::team::{PerThread, Shares};
use haloflux_core::tuning::Executor;
use haloflux_numerics::krylov::{Arnoldi, NodeValue, NodeVector, Vector};
use haloflux_numerics::parts::{Loops, Reducer, stretches};

use super::preconditioner::Preconditioner;
use crate::kernels::{Difference, Inertia, Inertias, Seven, Snapshot, Unknowns};
use crate::level::{Level, Posed};

/// The root mean square of the scaled change over which a difference is taken.
const NUDGE: f64 = 1e-7;

/// A value for each owned slot.
pub(super) type Changes = NodeVector<Unknowns>;

/// Roots of mean squares over the nodes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Norms {
    /// Of the plain residuals of mass.
    pub mass: f64,
    /// Of all the scaled residuals.
    pub all: f64,
}

/// What serves one iteration after another.
pub(super) struct Room<'a> {
    pub on: Executor<'a>,
    /// Over slots.
    pub loops: Loops,
    pub nodes: f64,
    pub preconditioner: Preconditioner,
    /// The state at which the iteration began, and its residuals.
    pub start: Snapshot,
    pub residuals: Vec<Seven>,
    pub inertias: Vec<Inertia>,
    /// The residuals of the level's own state, when they were last formed in full.
    pub latest: Vec<Seven>,
    /// The solution, over the norm of the right-hand side.
    pub change: Changes,
    /// The preconditioned basis.
    directions: Vec<Changes>,
    scratches: PerThread<(Vec<Seven>, Vec<Unknowns>)>,
    pub reducing: Duration,
}

impl<'a> Room<'a> {
    pub fn new(
        on: Executor<'a>,
        (loops, change): (Loops, Changes),
        nodes: usize,
        preconditioner: Preconditioner,
    ) -> Self {
        let residuals = vec![Seven::default(); loops.owned() / LANES];
        Self {
            scratches: PerThread::new(&on.team, Default::default),
            change,
            inertias: vec![Inertia::default(); residuals.len()],
            latest: residuals.clone(),
            start: Snapshot::default(),
            directions: Vec::new(),
            reducing: Duration::ZERO,
            nodes: nodes as f64,
            residuals,
            preconditioner,
            loops,
            on,
        }
    }

    fn batches(&self, part: usize) -> std::ops::Range<usize> {
        self.loops.parts[part].start / LANES..self.loops.parts[part].end / LANES
    }

    /// Collective. Makes the level's state, whose residuals are the latest, that from which an iteration begins. Gives
    /// their norm as that iteration weighs them.
    pub fn begin(&mut self, level: &Level, posed: Posed, cfl: f64) -> Result<f64> {
        level.save(&mut self.start);
        std::mem::swap(&mut self.residuals, &mut self.latest);
        let (batches, level) = (
            Vec::from_iter((0..self.loops.parts.len()).map(|part| self.batches(part))),
            level.shared(),
        );
        let mut inertias = std::mem::take(&mut self.inertias);
        let (shares, Self { residuals, scratches, .. }) =
            (Shares::new(&mut inertias, batches.iter().cloned()), &*self);
        let outcome = self.totals(|thread, part| {
            let (view, residuals, scales) =
                (level.view(part), &residuals[batches[part].clone()], posed.scales);
            let (inertias, rows, simd) =
                (shares.take(part), &mut scratches.of(thread).1, posed.workspace.simd);
            simd.run(Inertias { view, scales, cfl, residuals, inertias });
            rows.resize(view.part.len(), Unknowns::default());
            [simd.run(Difference {
                view,
                scales,
                residuals: [residuals, &[]],
                factor: 1.0,
                change: None,
                inertias,
                rows,
            })]
        });
        self.inertias = inertias;
        let ([square], time) = outcome?;
        self.reducing += time;
        Ok((square / self.nodes).sqrt())
    }

    /// Keeps an ω that is far too low from falling. `norm` is that of the right-hand side.
    pub fn bound_omega(&mut self, norm: f64) {
        let Self { loops, change, inertias, .. } = self;
        loops.update(change, |slot, change| {
            if inertias[slot / LANES].lacks_omega[slot % LANES] {
                change[6] = change[6].max(0.0).min(norm.recip() as f32);
            }
        });
    }

    /// Collective. The root mean square of the [`change`](Self::change).
    pub fn change_size(&mut self) -> Result<f64> {
        let (change, parts) = (&self.change, &self.loops.parts);
        let ([square], time) = self.totals(|_, part| {
            let own = &change[parts[part].clone()];
            [Unknowns::inner_product(own, own)]
        })?;
        self.reducing += time;
        Ok((square / self.nodes).sqrt())
    }

    /// Collective. The totals of so many sums, which `work` gives for a thread and a part.
    fn totals<const N: usize>(
        &self,
        work: impl Fn(usize, usize) -> [f64; N] + Sync,
    ) -> Result<([f64; N], Duration)> {
        let mut partials = vec![[0.0; N]; self.loops.parts.len()];
        let shares = Shares::new(&mut partials, stretches(self.loops.parts.iter().map(|_| 1)));
        self.on.team.for_each_with_thread(
            self.loops.parts.len(),
            |thread, part| shares.take(part)[0] = work(thread, part),
            || {},
        );
        let mut reducer = Reducer { comm: self.on.comm, time: Duration::ZERO };
        let totals = reducer.totals(partials.as_flattened(), N)?;
        Ok((std::array::from_fn(|nth| totals[nth]), reducer.time))
    }

    /// Collective. Forms the [`latest`](Self::latest) residuals. Gives their norms, and with the share of
    /// the change that has been taken, that of the equations in pseudo-time.
    pub fn evaluate(
        &mut self,
        level: &mut Level,
        posed: Posed,
        taken: Option<f64>,
    ) -> Result<(Norms, f64)> {
        level.derive(posed.workspace)?;
        let mut latest = std::mem::take(&mut self.latest);
        let shares =
            Shares::new(&mut latest, (0..self.loops.parts.len()).map(|part| self.batches(part)));
        let (Self { scratches, loops, change, start, inertias, .. }, level) =
            (&*self, level.shared());
        let outcome = self.totals(|thread, part| {
            let (own, slots, scales) = (shares.take(part), loops.parts[part].clone(), posed.scales);
            let (mass, rows) =
                (level.equations(posed, [thread, part], own), &mut scratches.of(thread).1);
            rows.resize(slots.len(), Unknowns::default());
            let mut squares = |view, change, inertias| {
                posed.workspace.simd.run(Difference {
                    view,
                    scales,
                    residuals: [own, &[]],
                    factor: 1.0,
                    change,
                    inertias,
                    rows,
                })
            };
            let plain = squares(level.view(part), None, &[]);
            let inertias = &inertias[slots.start / LANES..];
            let damped = taken.map(|share| {
                squares(level.view_of(part, start), Some((&change[slots.clone()], share)), inertias)
            });
            [mass, plain, damped.unwrap_or(plain)]
        });
        self.latest = latest;
        let (sums, time) = outcome?;
        self.reducing += time;
        let [mass, all, damped] = sums.map(|sum| (sum / self.nodes).sqrt());
        Ok((Norms { mass, all }, damped))
    }
}

/// One linear system, whose right-hand side has a root mean square of 1.
pub(super) struct System<'s, 'a> {
    pub room: &'s mut Room<'a>,
    pub level: &'s mut Level,
    pub posed: Posed<'s>,
    /// Of the residuals at the start.
    pub norm: f64,
}

impl Arnoldi<Changes> for System<'_, '_> {
    fn right_hand_side(&mut self, values: &mut Changes) -> Result<()> {
        let (
            Room { loops, start, residuals, inertias, change, .. },
            Posed { workspace, scales, .. },
        ) = (&mut *self.room, self.posed);
        change.fill(Unknowns::default());
        let (level, factor, values) = (self.level.shared(), -1.0 / self.norm, loops.share(values));
        let write = |part: usize| {
            let residuals = [&residuals[loops.parts[part].start / LANES..], &[]];
            let (view, rows) = (level.view_of(part, start), values.take(part));
            workspace.simd.run(Difference {
                view,
                scales,
                residuals,
                factor,
                change: None,
                inertias: &inertias[loops.parts[part].start / LANES..],
                rows,
            });
        };
        workspace.team.for_each(loops.parts.len(), write, || {});
        Ok(())
    }

    fn expand(&mut self, nth: usize, vector: &mut Changes, product: &mut Changes) -> Result<()> {
        let Room {
            on,
            loops,
            nodes,
            preconditioner,
            start,
            residuals,
            inertias,
            directions,
            scratches,
            reducing,
            ..
        } = &mut *self.room;
        if directions.len() == nth {
            directions.push(on.comm.agree(vector.zeros_like())?);
        }
        let (mut reducer, posed) = (Reducer { comm: on.comm, time: Duration::ZERO }, self.posed);
        preconditioner.apply(&mut reducer, vector, &mut directions[nth])?;
        let direction = &directions[nth][..];
        let square = reducer.sums(
            loops,
            1,
            #[inline(always)]
            |part, sums| {
                let own = &direction[loops.parts[part].clone()];
                sums[0] = Unknowns::inner_product(own, own);
            },
        )?[0];
        *reducing += reducer.time;
        let nudge = NUDGE / (square / *nodes).sqrt().max(f64::MIN_POSITIVE.sqrt());
        self.level.step(posed, start, direction, nudge)?;
        self.level.derive(posed.workspace)?;
        let (level, product) = (self.level.shared(), loops.share(product));
        let write = |thread: usize, part: usize| {
            let (slots, own) = (loops.parts[part].clone(), &mut scratches.of(thread).0);
            own.resize(slots.len() / LANES, Seven::default());
            level.equations(posed, [thread, part], own);
            posed.workspace.simd.run(Difference {
                view: level.view_of(part, start),
                scales: posed.scales,
                residuals: [own, &residuals[slots.start / LANES..]],
                factor: 1.0 / nudge,
                change: Some((&direction[slots.clone()], 1.0)),
                inertias: &inertias[slots.start / LANES..],
                rows: product.take(part),
            });
        };
        on.team.for_each_with_thread(loops.parts.len(), write, || {});
        Ok(())
    }

    fn advance(&mut self, multiples: &[f64], _: &[Changes]) -> Result<()> {
        let Room { on, change, directions, .. } = &mut *self.room;
        change.combine(on, [1.0; 2], &Vec::from_iter(multiples.iter().copied().zip(&*directions)))
    }

    /// GMRES is never restarted, and is asked for too little to come here.
    fn residual(&mut self, values: &mut Changes) -> Result<()> {
        values.fill(Unknowns::default());
        Ok(())
    }
}

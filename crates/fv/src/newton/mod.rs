//! Newton's method, led to the solution by steps in pseudo-time that lengthen while they succeed
//! (Kelley and Keyes, SIAM J. Numer. Anal. 35, 1998).

mod lines;
mod pacing;
mod preconditioner;
mod system;

use std::time::Duration;

use haloflux_core::simd::LANES;
use haloflux_core::tuning::Executor;
use haloflux_core::{Result, Timings};
use haloflux_mesh::Dual;
use haloflux_numerics::krylov::Gmres;
use haloflux_numerics::parts::{Loops, Reducer, stretches};

use crate::kernels::{Past, Scales};
use crate::level::{Level, Posed, Workspace};
use crate::part::PartBatches;
use crate::problem::Problem;
use pacing::Attempt;
use preconditioner::Preconditioner;
use system::{Changes, Room, System};

pub(crate) use pacing::Pacing;
pub(crate) use system::Norms;

/// The most iterations of GMRES in one of Newton's.
pub(crate) const MOST_DEPTH: usize = 30;
/// The share of its residual that a linear solve aims to leave, and that beyond which its change is of no use.
const TOLERANCE: f64 = 0.1;
const USELESS: f64 = 0.95;
/// The search along a change gives up below this share of it.
const LEAST_SHARE: f64 = 0.1;
/// Each node bounds its own change. If one's is over so many times its own values, all are scaled down.
const WILDEST_CHANGE: f64 = 3.0;

pub(crate) struct Newton<'a> {
    room: Room<'a>,
    gmres: Gmres<'a, Changes>,
    scales: Scales,
    /// Of the level's state, if its residuals are at hand.
    norms: Option<Norms>,
    pub pacing: Pacing,
}

impl<'a> Newton<'a> {
    /// Collective. `slots` has the slot on `level` of each node of `dual`.
    pub fn new(
        on: Executor<'a>,
        problem: &Problem,
        level: &Level,
        (dual, slots): (&Dual, &[u32]),
    ) -> Result<Self> {
        let loops = Loops::new(&on, stretches(level.parts().iter().map(PartBatches::len)));
        let preconditioner = Preconditioner::new(&on, problem, (level, &loops), (dual, slots))?;
        let (speed, gas) = (problem.stream.mach, problem.stream.gas);
        let scales = Scales {
            speed,
            wave: gas.slowing.max(speed),
            temperature: (speed / gas.slowing) * (gas.gamma - 1.0).sqrt() * speed.max(1.0),
            enthalpy: gas.heat_capacity() + 0.5 * speed * speed,
        };
        let zeros = || on.comm.agree(Changes::zeros(loops.clone().into()));
        let (first, change) = (zeros()?, zeros()?);
        Ok(Self {
            gmres: Gmres::new(&on, first, MOST_DEPTH),
            room: Room::new(on, (loops, change), problem.metadata.size.nodes, preconditioner),
            scales,
            norms: None,
            pacing: Pacing::new(problem.stream.is_steady, problem.most_cfl),
        })
    }

    pub fn levels(&self) -> usize {
        self.room.preconditioner.levels
    }

    /// To be called when the state or the equations have been changed from outside.
    pub fn begin_anew(&mut self) {
        self.norms = None;
        self.pacing.forget_progress();
    }

    /// To be called when the state has been changed a little from outside.
    pub fn forget_norms(&mut self) {
        self.norms = None;
    }

    /// Collective. Of the level's state.
    pub fn norms(
        &mut self,
        level: &mut Level,
        workspace: &Workspace,
        past: Option<Past>,
    ) -> Result<Norms> {
        if let Some(norms) = self.norms {
            return Ok(norms);
        }
        let norms =
            self.room.evaluate(level, Posed { workspace, scales: &self.scales, past }, None)?.0;
        Ok(*self.norms.insert(norms))
    }

    /// Collective. One iteration, which may leave the state as it was and only shorten the next step. It keeps the last
    /// preconditioner unless it `is_fresh`. Gives the new norms.
    pub fn iterate(
        &mut self,
        level: &mut Level,
        workspace: &Workspace,
        past: Option<Past>,
        is_fresh: bool,
    ) -> Result<Norms> {
        let before = self.norms(level, workspace, past)?;
        if before.all == 0.0 {
            return Ok(before);
        }
        let Self { room, gmres, scales, pacing, .. } = self;
        let posed = Posed { workspace, scales, past };
        let norm = room.begin(level, posed, pacing.cfl)?;
        if is_fresh {
            room.preconditioner.update(level, posed, &room.inertias)?;
        }
        let mut reducer = Reducer { comm: room.on.comm, time: Duration::ZERO };
        let solve = gmres.solve(
            &mut System { room, level, posed, norm },
            &mut reducer,
            TOLERANCE,
            MOST_DEPTH,
        )?;
        room.reducing += reducer.time;
        room.bound_omega(norm);
        let (mut share, mut after) = (if solve.reduction < USELESS { 1.0 } else { 0.0 }, None);
        while after.is_none() && share > LEAST_SHARE {
            level.step(posed, &room.start, &room.change, share * norm)?;
            let [largest] =
                room.on.comm.greatest([level.squares().map(|own| own[0]).fold(0.0, f64::max)])?;
            if largest > WILDEST_CHANGE {
                share *= 0.99 * WILDEST_CHANGE / largest;
                continue;
            }
            match room.evaluate(level, posed, Some(share * norm))? {
                (norms, damped) if damped < pacing.allowance() * norm && norms.all.is_finite() => {
                    after = Some(norms)
                }
                _ => share *= 0.5,
            }
        }
        pacing.record(Attempt {
            reduction: solve.reduction,
            has_converged: solve.has_converged,
            before: before.all,
            size: norm * room.change_size()?,
            taken: after.map(|norms| [share, norms.all]),
        });
        if after.is_none() {
            level.load(&room.start);
        }
        self.norms = after;
        self.norms(level, workspace, past)
    }

    /// How far the gas at a slot was from balance, when the residuals were last formed. It is for comparisons.
    pub fn imbalance(&self, slot: usize) -> f64 {
        self.room.latest[slot / LANES][..5].iter().map(|row| row.0[slot % LANES].abs()).sum()
    }

    /// Of its own exchanges and reductions.
    pub fn timings(&self) -> Timings {
        self.room.preconditioner.timings().and_reducing(self.room.reducing)
    }
}

//! Interpolated bounce-back, and the momentum that it hands to a body.

use std::ops::Range;

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::reduce::ExactSum;
use haloflux_core::simd::Real;
use haloflux_core::space::{cross, difference, dot, scaled, sum};
use haloflux_run::Context;

use super::rule::{Note, Rules, SlotFinder, Weights};
use crate::collision::StepPass;
use crate::flags::{WallLink, WallPlane};
use crate::setup::Problem;
use crate::storage::RankSetup;

/// The share of its last population that a link keeps if its wall lies at either end. At tau 0.5003
/// sound grew in 4 of 14 pipes with none, in one with 0.4, and in none from 0.5 up.
const MOST_KEPT: f64 = 0.6;

/// The links that one task adds to a body's load.
const LINKS_PER_TASK: usize = 2048;

/// A link of a measured body.
struct MeasuredLink {
    rule: usize,
    /// The force and the torque, per unit of exchanged momentum.
    direction: [f64; 3],
    lever: [f64; 3],
    /// The part of the direction that lies along the wall. Over many links the pressure cancels in it, and friction is left.
    along: [f64; 3],
}

/// The numbers of one body in a sample: its force, its torque, and the part of the force that friction makes.
pub(crate) const SAMPLE: usize = 9;

pub(crate) struct WallRules {
    pub(super) rules: Rules,
    /// By body.
    measured: Vec<Vec<MeasuredLink>>,
    /// For each body, this rank's part of the load of the hydrostatic pressure, which the lattice does not carry.
    buoyancies: Vec<[ExactSum; SAMPLE]>,
    /// Steps between samples.
    every: Option<u64>,
    /// What went along each link and came back, in each sampled step of a block.
    exchanged: Vec<Note>,
}

/// Bouzidi, Firdaouss and Lallemand's linear rule (2001), for a wall at this share of the link.
///
/// The population of the next cell is taken a step earlier, when it has reached this one. A share
/// of the collision's odd part then makes a steady flow that of Ginzburg's central rule (2008),
/// which does not depend on the viscosity.
///
/// The interpolation can amplify sound, which a low viscosity does not damp. So a link keeps a share of its
/// last population, the more the farther the wall is from half way. No steady flow feels that.
fn weights(fraction: f64) -> Weights {
    let scale = if fraction > 0.5 { 1.0 / fraction } else { 2.0 };
    let [bounced, behind, away] =
        [scale * (0.5 + fraction) - 1.0, 1.0 - scale * fraction, 1.0 - 0.5 * scale];
    let odd = 0.5 * (1.0 - bounced);
    let kept = MOST_KEPT * (1.0 - 2.0 * fraction).abs().min(1.0);
    let new = |weight: f64| (1.0 - kept) * weight;
    Weights {
        incoming: [new(behind - odd), new(odd) + kept],
        outgoing: [bounced + odd, away - odd].map(new),
    }
}

impl MeasuredLink {
    /// The force and the torque of the hydrostatic pressure. That at the wall gives the true volume's
    /// lift. Across the weight it is taken half way along the link, where its sum over a body is zero.
    fn buoyancy(&self, problem: &Problem, link: &WallLink) -> [[f64; 3]; 2] {
        let (q, weight) = (usize::from(link.q), problem.weight);
        if weight.force == [0.0; 3] {
            return [[0.0; 3]; 2];
        }
        let velocity = problem.stencil.velocities()[q].map(|along| along as f64);
        let [halfway, at_wall] = [0.5, link.fraction.into()].map(|share| {
            let point = difference(problem.units.center_of(link.cell), scaled(velocity, share));
            2.0 * problem.stencil.weights()[q] * weight.excess_at(point)
        });
        let downwards = dot(self.direction, weight.force) / dot(weight.force, weight.force);
        let rest = scaled(weight.force, (at_wall - halfway) * downwards);
        [sum(scaled(self.direction, halfway), rest), scaled(self.lever, at_wall)]
    }
}

impl WallRules {
    pub(super) fn new(
        setup @ RankSetup { grid, problem, .. }: RankSetup,
        links: &[WallLink],
        depth: usize,
        slots: SlotFinder,
    ) -> Self {
        let mut rules = Rules::new(grid.chunk().cells);
        let pivots: Vec<_> =
            (0..problem.bodies.names.len()).map(|body| problem.bodies.pivot(body)).collect();
        let mut measured: Vec<Vec<MeasuredLink>> = pivots.iter().map(|_| Vec::new()).collect();
        let mut buoyancies = vec![<[ExactSum; SAMPLE]>::default(); pivots.len()];
        let has_sample = problem.bodies.has_sample();
        rules.0.entries.reserve_exact(links.len());
        let cells = links.chunk_by(|one, other| one.cell == other.cell);
        for (rule, (link, of_cell)) in
            cells.flat_map(|own| own.iter().map(move |link| (link, own))).enumerate()
        {
            rules.add(setup, link.cell, link.q.into(), weights(link.fraction.into()), slots);
            if let Some(body) = link.body.map(usize::from) {
                let direction = link.direction.map(f64::from);
                let arm = problem
                    .nearest_image(difference(problem.units.center_of(link.cell), pivots[body]));
                // Voxels have no normals but that which a cell's links have together.
                let of_voxels =
                    has_sample.then(|| WallPlane::of(problem.stencil, of_cell.iter())).flatten();
                let normal = of_voxels.map_or(link.normal.map(f64::from), |plane| plane.normal);
                let along = difference(direction, scaled(normal, dot(direction, normal)));
                let own = MeasuredLink { rule, direction, lever: cross(arm, direction), along };
                let load = own.buoyancy(problem, link);
                for (sum, &part) in buoyancies[body].iter_mut().zip(load.as_flattened()) {
                    sum.add(part);
                }
                measured[body].push(own);
            }
        }
        let every = problem.sampling.as_ref().map(|sampling| sampling.every);
        let samples = every.map_or(0, |every| (depth as u64).div_ceil(every) as usize);
        let exchanged = (0..samples * links.len()).map(|_| Note::default()).collect();
        Self { rules, measured, buoyancies, every, exchanged }
    }

    /// Where a step of a block keeps what it exchanged, if a sample is due after it. `step` counts
    /// the steps before it.
    fn sample(&self, step: u64, within_block: usize) -> Option<&[Note]> {
        let every = self.every.filter(|&every| (step + 1).is_multiple_of(every))?;
        let links = self.rules.0.entries.len();
        Some(&self.exchanged[(within_block as u64 / every) as usize * links..][..links])
    }

    /// # Safety
    /// As for [`Rules::before`]. The rules are resolved, and not yet written.
    pub(super) unsafe fn weigh<T: Real>(&self, pass: StepPass<T>, step: u64, rows: Range<usize>) {
        let Some(exchanged) = self.sample(step, pass.step) else { return };
        let places = self.rules.0.places(rows);
        for (rule, exchanged) in self.rules.0.entries[places.clone()].iter().zip(&exchanged[places])
        {
            // SAFETY: the caller's promise.
            exchanged.set(unsafe { pass.get(rule.own) } + rule.sum.get());
        }
    }

    /// Collective. The force of the fluid at rest on a body.
    pub fn buoyancy(&self, comm: &dyn Comm, body: usize) -> Result<[f64; 3]> {
        ExactSum::totals(self.buoyancies[body].clone(), comm).map(|[x, y, z, ..]| [x, y, z])
    }

    /// Collective. If a step of the last block was sampled, adds each body's [`SAMPLE`] of it
    /// to `loads`. The pressure at a density of 1 has no part in them.
    pub fn add_loads(
        &self,
        context: &Context,
        step: u64,
        within_block: usize,
        loads: &mut Vec<f64>,
    ) -> Result<()> {
        let Some(exchanged) = self.sample(step, within_block) else { return Ok(()) };
        for (links, mut sums) in self.measured.iter().zip(self.buoyancies.iter().cloned()) {
            let add = |sums: &mut [ExactSum; SAMPLE], task: usize| {
                for MeasuredLink { rule, direction, lever, along } in
                    links[task * LINKS_PER_TASK..].iter().take(LINKS_PER_TASK)
                {
                    let momentum = exchanged[*rule].get();
                    let parts = sums.iter_mut().zip(direction.iter().chain(lever).chain(along));
                    let parts = parts.filter(|part| *part.1 != 0.0);
                    parts.for_each(|(sum, factor)| sum.add(factor * momentum));
                }
            };
            for part in
                context.team.fold(links.len().div_ceil(LINKS_PER_TASK), Default::default, add)
            {
                sums.iter_mut().zip(part).for_each(|(sum, part)| sum.merge(part));
            }
            loads.extend(ExactSum::totals(sums, context.comm)?);
        }
        Ok(())
    }
}

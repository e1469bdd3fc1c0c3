//! The iteration towards a steady flow: which method makes it, and when it has converged.

use haloflux_core::comm::Comm;
use haloflux_core::reduce::ExactSum;
use haloflux_core::space::length;
use haloflux_core::{Error, Result, timed};
use haloflux_mesh::{Subdomain, patches_by_name};
use haloflux_run::Convergence;

use super::Fv;
use crate::Smoother;
use crate::condition::Condition;
use crate::fallback::forming_cycles;
use crate::multigrid::FasCycle;
use crate::newton::Newton;
use crate::problem::Problem;
use crate::trim::Goal;

/// Multigrid has blown up once the residual has risen by so many powers of ten.
const MOST_RISE: f64 = 3.0;
/// A wing's lift rises by 1 in about so many degrees.
const DEGREES_PER_LIFT: f64 = 8.0;

/// Collective. The lift first if it is held, and then the flows of the outlets.
pub(super) fn goals(
    comm: &dyn Comm,
    problem: &Problem,
    subdomain: &Subdomain,
) -> Result<Vec<Goal>> {
    let (stream, mut goals) = (&problem.stream, Vec::new());
    goals.extend(stream.flow.cl.map(|wanted| Goal {
        key: "flow.cl".into(),
        result: "cl".into(),
        wanted,
        scale: 1.0,
        lever: DEGREES_PER_LIFT,
        stride: 5.0,
        range: [-45.0, 45.0],
    }));
    for (name, patches) in patches_by_name(&problem.names) {
        let Condition::Outlet { mass_flow: Some(wanted), .. } = problem.conditions[patches[0]]
        else {
            continue;
        };
        let areas = subdomain.sum_by_patch(comm, |face| [length(subdomain.normal(face))])?;
        let speed =
            stream.mach * wanted / patches.iter().map(|&patch| areas[patch][0]).sum::<f64>();
        let base = stream.gas.base_pressure();
        goals.push(Goal {
            key: format!("boundaries.{name}.outlet.mass_flow"),
            result: format!("{name}.mass_flow"),
            wanted,
            scale: wanted,
            // By Bernoulli's law.
            lever: -(speed * speed).min(0.5 * base),
            stride: 0.15 * base,
            range: [-0.95 * base, f64::MAX],
        });
    }
    Ok(goals)
}

impl Fv<'_> {
    /// Collective.
    pub(super) fn iterate(&mut self) -> Result<()> {
        self.step += 1;
        let contents = self.contents()?;
        let FasCycle { levels, workspace, .. } = &mut self.multigrid;
        match &mut self.newton {
            Some(newton) => {
                self.progress.record_norms(newton.iterate(
                    &mut levels[0],
                    workspace,
                    None,
                    true,
                )?);
                self.require_hope()?;
            }
            None => self.make_cycle()?,
        }
        contents.map_or(Ok(()), |before| self.restore_contents(before))?;
        if self
            .trim
            .is_due(self.progress.drop(), self.progress.has_reached(self.problem.residual_drop))
        {
            let results = self.results()?;
            let result = |goal: &Goal| {
                results.0.iter().find(|own| own.0 == goal.result).map_or(f64::NAN, |own| own.1)
            };
            if self.trim.review(&Vec::from_iter(self.trim.goals.iter().map(result))) {
                self.apply_trim()?;
            }
        }
        Ok(())
    }

    /// Collective. Fails once Newton's method has given up.
    fn require_hope(&self) -> Result<()> {
        let has_given_up =
            |newton: &&Newton| newton.pacing.has_failed() || newton.pacing.has_stalled();
        let Some(newton) =
            self.newton.as_ref().filter(has_given_up).filter(|_| !self.has_converged())
        else {
            return Ok(());
        };
        let imbalance =
            |node: usize| Some(newton.imbalance(self.slots[node] as usize).min(f64::MAX));
        let place = self
            .subdomain
            .worst_node(self.context.comm, imbalance, |_| "is largest".into())?
            .unwrap_or_default();
        let (step, drop, remedy) = (self.step, self.progress.drop(), self.remedy());
        Err(Error::NotConverged(format!(
            "the flow has not converged: by step {step} the residual has ceased to fall, after {drop:.2} powers of ten, and {place}\nremedy: {remedy}"
        )))
    }

    /// Collective. A cycle of multigrid, which hands over to Newton's method if it stalls or blows up.
    fn make_cycle(&mut self) -> Result<()> {
        self.multigrid.cycle(0, &self.problem, self.step - 1)?;
        let [mass, all] = self.multigrid_norms()?;
        if all.is_finite() {
            self.progress.record([mass, all]);
            if let Some(stall_window) = self.problem.stall_window {
                let (has_other, mach) = (self.problem.allows_newton, self.problem.stream.mach);
                if self.step > forming_cycles(stall_window, mach, has_other) {
                    self.multigrid.fallback.record(all, stall_window, has_other && mach <= 1.0);
                }
            }
        }
        let has_blown_up = !all.is_finite() || self.progress.drop() < -MOST_RISE;
        if !(self.problem.allows_newton && (has_blown_up || self.multigrid.fallback.has_stalled()))
        {
            return if all.is_finite() { Ok(()) } else { self.require_sound() };
        }
        self.start_newton()?;
        if has_blown_up || self.progress.drop() < 1.0 || self.require_sound().is_err() {
            self.start()?;
        }
        self.record_first()
    }

    /// Collective. Roots of mean squares: of the residuals of mass, and of all five.
    fn multigrid_norms(&mut self) -> Result<[f64; 2]> {
        let sum = |nth: usize| self.multigrid.levels[0].squares().map(|sums| sums[nth]).collect();
        let sums =
            timed(&mut self.busy[1], || ExactSum::totals([sum(0), sum(1)], self.context.comm))?;
        Ok(sums.map(|sum| (sum / self.multigrid.nodes[0] as f64).sqrt()))
    }

    /// Collective. Notes the residuals of the present state.
    pub(super) fn record_first(&mut self) -> Result<()> {
        let FasCycle { levels, workspace, .. } = &mut self.multigrid;
        match &mut self.newton {
            Some(newton) => {
                self.progress.record_norms(newton.norms(&mut levels[0], workspace, None)?)
            }
            None => {
                levels[0].measure(workspace)?;
                let norms = self.multigrid_norms()?;
                self.progress.record(norms);
            }
        }
        Ok(())
    }

    /// Collective. Poses the problem with the settings that the search has come to.
    pub(super) fn apply_trim(&mut self) -> Result<()> {
        let (Problem { stream, conditions, names, metadata, .. }, mut shifts) =
            (&mut self.problem, self.trim.shifts.iter());
        if let Some(shift) = stream.flow.cl.and_then(|_| shifts.next()) {
            stream.turn_to(
                self.config.flow.alpha + metadata.offsets.alpha + shift,
                &self.config.fv,
            )?;
        }
        for (_, patches) in patches_by_name(names) {
            let is_held =
                matches!(conditions[patches[0]], Condition::Outlet { mass_flow: Some(_), .. });
            let Some(&new) = is_held.then(|| shifts.next()).flatten() else { continue };
            for patch in patches {
                if let Condition::Outlet { shift, .. } = &mut conditions[patch] {
                    *shift = new;
                }
            }
        }
        self.multigrid.fallback.forgive();
        self.pose(0.0)
    }

    pub(super) fn has_converged(&self) -> bool {
        self.progress.has_reached(self.problem.residual_drop) && self.trim.unmet().is_none()
    }

    pub(super) fn convergence(&self) -> Convergence {
        let (drop, wanted) = (self.progress.drop(), self.problem.residual_drop);
        let account = match self.trim.unmet() {
            _ if self.has_converged() => return Convergence::Reached,
            Some((goal, result)) if self.trim.has_begun() => format!(
                "`{}` asks for {}, and the last that the flow settled on is {}\nremedy: if it is still drawing \
                 nearer, raise `run.steps`; if not, ask for less, since a wing stalls and a duct chokes",
                goal.key, goal.wanted, result as f32
            ),
            _ => format!(
                "the residual has {} by {:.2} powers of ten, and `fv.residual_drop` asks for a fall of \
                 {wanted}\nremedy: if it is still falling, raise `run.steps`; if not, {}",
                if drop < 0.0 { "risen" } else { "fallen" },
                drop.abs(),
                self.remedy()
            ),
        };
        Convergence::Short { share: (drop / wanted).clamp(0.0, 0.99), account }
    }

    /// What to change in a case that blows up or stalls.
    pub(super) fn remedy(&self) -> String {
        let (half, shedding) =
            (0.5 * self.problem.cfl, "a flow that sheds vortices needs `fv.time_step`");
        match (&self.history, &self.newton, self.problem.smoother) {
            (Some(_), ..) => "shorten `fv.time_step`, and check the boundaries".into(),
            (_, Some(_), _) => format!("check the boundaries and the mesh; {shedding}"),
            (.., smoother) => format!(
                "leave `fv.method`, `fv.levels`, `fv.smoother` and `fv.cfl` to their defaults, or try `fv.cfl = {}`, \
                 and check the boundaries; {shedding}",
                if smoother == Smoother::Explicit { half } else { half.min(5.0) }
            ),
        }
    }
}

//! The length of the steps in pseudo-time, and how much worse a step may leave the residual.

use std::ops::Range;

use haloflux_core::Result;
use haloflux_io::checkpoint::SolverState;

/// The CFL number at the start of a steady flow, and of one in time, whose own step holds it back.
const FIRST_CFL: [f64; 2] = [3.0, 1e4];
const MOST_CFL: f64 = 1e8;
/// Beyond this a CFL number hardly holds anything back, so it is cut from here.
const LOOSE_CFL: f64 = 3e3;
/// Below this it has given up.
const LEAST_CFL: f64 = 1e-6;
/// The CFL number is held to what gives scaled changes of this root mean square.
const USUAL_CHANGE: f64 = 0.2;
/// The residual rises while a shock moves, so a step may multiply it by this. After a few steps without progress,
/// none may raise it, which breaks cycles. Progress is then counted afresh.
const LEEWAY: f64 = 5.0;
const IDLE_STEPS: [f64; 2] = [4.0, 10.0];
/// A residual is progress if it is below this share of the least before it.
const PROGRESS: f64 = 0.8;
/// If a whole change leaves such a share of the residual, the step's length holds it back, and not a linear solve that fell short.
/// The wake of a rotor in still air creeps so.
const CREEP: Range<f64> = 0.6..1.0;
/// After so many steps without progress, it has given up.
const HOPELESS_STEPS: f64 = 400.0;

/// How an iteration went.
pub(super) struct Attempt {
    /// The share of its residual that the linear solve left, and whether that was its aim.
    pub reduction: f64,
    pub has_converged: bool,
    /// The root mean square of its scaled changes.
    pub size: f64,
    /// The residual from which it started.
    pub before: f64,
    /// The share of them that was taken, and the residual that this left. `None` if no share would do.
    pub taken: Option<[f64; 2]>,
}

/// The least residual since some time, and the steps that have not bettered it.
#[derive(Clone, Copy)]
struct Record {
    least: f64,
    idle_steps: f64,
}

impl Record {
    const NONE: Self = Self { least: f64::MAX, idle_steps: 0.0 };

    fn offer(&mut self, residual: Option<f64>) {
        self.idle_steps += 1.0;
        if let Some(least) = residual.filter(|&residual| residual < PROGRESS * self.least) {
            *self = Self { least, idle_steps: 0.0 };
        }
    }
}

pub(crate) struct Pacing {
    pub cfl: f64,
    most_cfl: f64,
    recent: Record,
    overall: Record,
}

impl Pacing {
    /// A checkpoint has it if Newton's method was in use.
    pub const CFL_NAME: &str = "newton_cfl";

    pub(super) fn new(is_steady: bool, most_cfl: Option<f64>) -> Self {
        let most_cfl = most_cfl.unwrap_or(MOST_CFL);
        let cfl = FIRST_CFL[usize::from(!is_steady)].min(most_cfl);
        Self { cfl, most_cfl, recent: Record::NONE, overall: Record::NONE }
    }

    /// For new equations.
    pub(super) fn forget_progress(&mut self) {
        (self.recent, self.overall) = (Record::NONE, Record::NONE);
    }

    /// The most by which a step may multiply the residual.
    pub(super) fn allowance(&self) -> f64 {
        if self.recent.idle_steps < IDLE_STEPS[0] { LEEWAY } else { 1.0 }
    }

    pub(super) fn record(
        &mut self,
        Attempt { reduction, has_converged, size, before, taken }: Attempt,
    ) {
        let factor: f64 = match taken {
            None => 0.2 * (LOOSE_CFL / self.cfl).min(1.0),
            Some([share, _]) if reduction > 0.5 || share < 0.3 => 0.55,
            Some([share, _]) if share < 1.0 => 1.0,
            Some([_, after]) if !has_converged && !CREEP.contains(&(after / before)) => 1.0,
            Some(_) => 2.0,
        };
        self.cfl = (self.cfl * factor.min((USUAL_CHANGE / size).max(0.3))).min(self.most_cfl);
        self.recent.offer(taken.map(|[_, residual]| residual));
        self.overall.offer(taken.map(|[_, residual]| residual));
        if self.recent.idle_steps >= IDLE_STEPS[1] {
            (self.recent, self.cfl) = (Record::NONE, self.cfl.min(LOOSE_CFL));
        }
    }

    /// Whether even the shortest steps make things worse.
    pub fn has_failed(&self) -> bool {
        self.cfl < LEAST_CFL.min(self.most_cfl)
    }

    /// Whether the residual has long ceased to fall.
    pub fn has_stalled(&self) -> bool {
        self.overall.idle_steps >= HOPELESS_STEPS
    }

    /// Collective.
    pub fn state(&mut self, state: &mut SolverState) -> Result<()> {
        state.number(Self::CFL_NAME, &mut self.cfl)?;
        for (name, record) in [("recent", &mut self.recent), ("overall", &mut self.overall)] {
            state.number(&format!("{name}_least"), &mut record.least)?;
            state.number(&format!("{name}_idle_steps"), &mut record.idle_steps)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_linear_solve_holds_the_step_unless_the_residual_creeps() {
        for (after, factor) in [(0.3, 1.0), (0.93, 2.0), (1.2, 1.0)] {
            let mut pacing = Pacing::new(true, None);
            pacing.record(Attempt {
                reduction: 0.18,
                has_converged: false,
                size: 1e-4,
                before: 1.0,
                taken: Some([1.0, after]),
            });
            assert_eq!(pacing.cfl, factor * FIRST_CFL[0]);
        }
    }
}

//! The search for the angle that gives a lift, and for the pressures that give outlets their flows.
//!
//! Each time that the flow has settled, the settings take a step of Broyden's method.

use haloflux_core::Result;
use haloflux_io::checkpoint::SolverState;

/// A result is met within this share of its scale.
const TOLERANCE: f64 = 2e-6;
/// The powers of ten by which the residual falls before the first step, and after each.
const SETTLING: [f64; 2] = [3.5, 2.0];

/// Stands for an error that has not been measured.
const UNKNOWN: f64 = 1e30;

/// A result that a setting is to bring about.
#[derive(Clone, Debug)]
pub(crate) struct Goal {
    /// The key that asks for it, and the result's name.
    pub key: String,
    pub result: String,
    pub wanted: f64,
    /// The size of the result, and a guess at the change of the setting that would raise it by as much.
    pub scale: f64,
    pub lever: f64,
    /// The largest change of the setting at once, and the least and the greatest in all.
    pub stride: f64,
    pub range: [f64; 2],
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Trim {
    pub goals: Vec<Goal>,
    /// What has been added to each setting.
    pub shifts: Vec<f64>,
    /// The last step, and the scaled errors before it.
    steps: Vec<f64>,
    errors: Vec<f64>,
    /// The change of each setting for a unit of each error, by rows.
    inverse: Vec<f64>,
    /// The drop of the residual at which the flow counts as settled. It is NaN just after a step.
    mark: f64,
}

impl Trim {
    pub fn new(goals: Vec<Goal>) -> Self {
        let count = goals.len();
        let entry =
            |nth: usize| if nth / count == nth % count { goals[nth / count].lever } else { 0.0 };
        let inverse = (0..count * count).map(entry).collect();
        Self {
            shifts: vec![0.0; count],
            steps: vec![0.0; count],
            errors: vec![UNKNOWN; count],
            inverse,
            mark: SETTLING[0],
            goals,
        }
    }

    /// Whether the flow has ever settled, so that there are results.
    pub fn has_begun(&self) -> bool {
        self.errors.iter().any(|&error| error != UNKNOWN)
    }

    /// The first goal that is not met, with its last result.
    pub fn unmet(&self) -> Option<(&Goal, f64)> {
        let (goal, error) =
            self.goals.iter().zip(&self.errors).find(|(_, error)| error.abs() > TOLERANCE)?;
        Some((goal, goal.wanted + error * goal.scale))
    }

    /// Whether the results are to be looked at, now that the residual has fallen by `drop`, which may be all that is asked.
    pub fn is_due(&mut self, drop: f64, is_enough: bool) -> bool {
        if self.mark.is_nan() {
            self.mark = drop + SETTLING[1];
            return false;
        }
        !self.goals.is_empty() && (drop >= self.mark || is_enough)
    }

    /// Takes a step, unless these `results` meet the goals. Tells whether it has.
    pub fn review(&mut self, results: &[f64]) -> bool {
        let errors = Vec::from_iter(
            self.goals
                .iter()
                .zip(results)
                .map(|(goal, result)| (result - goal.wanted) / goal.scale),
        );
        let changes = Vec::from_iter(errors.iter().zip(&self.errors).map(|(new, old)| new - old));
        self.learn(&changes);
        (self.errors, self.steps) = (errors, vec![0.0; changes.len()]);
        if self.unmet().is_none() {
            return false;
        }
        let steps =
            Vec::from_iter(self.inverse.chunks(changes.len()).map(|row| -dot(row, &self.errors)));
        let excess = steps
            .iter()
            .zip(&self.goals)
            .map(|(step, goal)| step.abs() / goal.stride)
            .fold(1.0, f64::max);
        for (nth, goal) in self.goals.iter().enumerate() {
            let shift =
                (self.shifts[nth] + steps[nth] / excess).clamp(goal.range[0], goal.range[1]);
            (self.steps[nth], self.shifts[nth]) = (shift - self.shifts[nth], shift);
        }
        self.mark = f64::NAN;
        true
    }

    /// From the `changes` of the errors that the last step made. A step that went the wrong way, as past a stall, teaches nothing.
    fn learn(&mut self, changes: &[f64]) {
        let levers = self.steps.iter().zip(&self.goals).map(|(step, goal)| step / goal.lever);
        if dot(&Vec::from_iter(levers), changes) <= 0.0 {
            return;
        }
        for (row, step) in self.inverse.chunks_mut(changes.len()).zip(&self.steps) {
            let miss = (step - dot(row, changes)) / dot(changes, changes);
            row.iter_mut().zip(changes).for_each(|(entry, change)| *entry += miss * change);
        }
    }

    /// Collective.
    pub fn state(&mut self, state: &mut SolverState) -> Result<()> {
        if self.goals.is_empty() {
            return Ok(());
        }
        state.shared("trim_shifts", &mut self.shifts)?;
        state.shared("trim_steps", &mut self.steps)?;
        state.shared("trim_errors", &mut self.errors)?;
        state.shared("trim_inverse", &mut self.inverse)?;
        state.shared("trim_mark", std::slice::from_mut(&mut self.mark))
    }
}

fn dot(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(one, other)| one * other).sum()
}

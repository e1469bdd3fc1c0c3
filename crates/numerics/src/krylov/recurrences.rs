//! The methods with short recurrences. Each is collective, starts from a true residual, and gives its
//! iterations. It stops early if it breaks down or runs away.

use haloflux_core::Result;

use super::{Goal, LinearSystem, Vector, dots};

/// A residual whose square has grown by this factor over its least will not return.
const MOST_GROWTH: f64 = 1e14;

/// Follows the square of the residual's norm.
struct ResidualMonitor {
    goal: Goal,
    least: f64,
    iterations: usize,
}

impl ResidualMonitor {
    fn new(goal: Goal) -> Self {
        Self { goal, least: f64::INFINITY, iterations: 0 }
    }

    /// Counts an iteration, and tells whether another is to follow.
    fn goes_on(&mut self, square: f64) -> bool {
        (self.least, self.iterations) = (self.least.min(square), self.iterations + 1);
        square.sqrt() > self.goal.norm
            && square < MOST_GROWTH * self.least
            && self.iterations < self.goal.most_iterations
    }
}

/// Flexible conjugate gradients (Notay, 2000), which allow a preconditioner that is not quite linear.
pub(super) fn cg<'a, S: LinearSystem<'a>>(
    system: &mut S,
    solution: &mut S::Vector,
    residual: &mut S::Vector,
    goal: Goal,
) -> Result<usize> {
    let (on, mut course, mut curvature) =
        (&system.executor(), ResidualMonitor::new(goal), f64::INFINITY);
    let [mut correction, mut direction, mut product] =
        [residual.zeros_like()?, residual.zeros_like()?, residual.zeros_like()?];
    loop {
        system.precondition(residual, &mut correction)?;
        let [slope, overlap] = dots(on, &correction, [residual, &product])?;
        direction.combine(on, [-overlap / curvature, 1.0], &[(1.0, &correction)])?;
        system.apply(&mut direction, &mut product)?;
        [curvature] = dots(on, &direction, [&product])?;
        let length = slope / curvature;
        if !length.is_normal() {
            return Ok(course.iterations);
        }
        solution.combine(on, [1.0; 2], &[(length, &direction)])?;
        residual.combine(on, [1.0; 2], &[(-length, &product)])?;
        if !course.goes_on(dots(on, residual, [residual])?[0]) {
            return Ok(course.iterations);
        }
    }
}

/// BiCGStab (van der Vorst, 1992), with the preconditioner on the right.
pub(super) fn bicgstab<'a, S: LinearSystem<'a>>(
    system: &mut S,
    solution: &mut S::Vector,
    residual: &mut S::Vector,
    goal: Goal,
) -> Result<usize> {
    let (on, mut course) = (&system.executor(), ResidualMonitor::new(goal));
    let zeros = || residual.zeros_like();
    let [mut shadow, mut direction, mut correction, mut product, mut second] =
        [zeros()?, zeros()?, zeros()?, zeros()?, zeros()?];
    let mut alignment = 0.0;
    loop {
        if alignment == 0.0 {
            shadow.combine(on, [0.0, 1.0], &[(1.0, residual)])?;
            direction.combine(on, [0.0, 1.0], &[(1.0, residual)])?;
            [alignment] = dots(on, residual, [residual])?;
        }
        system.precondition(&mut direction, &mut correction)?;
        system.apply(&mut correction, &mut product)?;
        let [along_shadow, shadow_square] = dots(on, &shadow, [&product, &shadow])?;
        let length = alignment / along_shadow;
        if !length.is_normal() {
            return Ok(course.iterations);
        }
        solution.combine(on, [1.0; 2], &[(length, &correction)])?;
        residual.combine(on, [1.0; 2], &[(-length, &product)])?;

        system.precondition(residual, &mut correction)?;
        system.apply(&mut correction, &mut second)?;
        let [along, square] = dots(on, &second, [residual, &second])?;
        let damping = along / square;
        if !damping.is_normal() {
            return Ok(course.iterations + 1);
        }
        solution.combine(on, [1.0; 2], &[(damping, &correction)])?;
        residual.combine(on, [1.0; 2], &[(-damping, &second)])?;

        let [next, square] = dots(on, residual, [&shadow, residual])?;
        if !course.goes_on(square) {
            return Ok(course.iterations);
        }
        let kept = next / alignment * length / damping;
        direction.combine(on, [kept, 1.0], &[(1.0, residual), (-kept * damping, &product)])?;
        // Once the residual is all but orthogonal to its shadow, it becomes the next one.
        alignment = if next * next < f64::EPSILON * shadow_square * square { 0.0 } else { next };
    }
}

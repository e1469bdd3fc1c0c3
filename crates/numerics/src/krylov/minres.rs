//! The minimal residual method (Paige and Saunders, 1975), for a symmetric operator that need not be definite.

use haloflux_core::Result;

use super::{LinearSystem, Vector, dots};

/// Collective; blocks. Improves a `solution` that has this `residual`, with four more vectors. The preconditioner must be linear,
/// symmetric and positive definite, and the residual's norm is the one that it defines.
///
/// `goes_on` gets the iterations so far and that norm, first with none. A norm that is not finite ends it too.
pub fn minres<'a, S: LinearSystem<'a>>(
    system: &mut S,
    solution: &mut S::Vector,
    residual: S::Vector,
    mut goes_on: impl FnMut(usize, f64) -> bool,
) -> Result<()> {
    let on = &system.executor();
    let zeros = || on.comm.agree(residual.zeros_like());
    let [mut earlier, mut corrected, mut direction, mut older] =
        [zeros()?, zeros()?, zeros()?, zeros()?];
    // No vector is scaled: those of Lanczos's basis are kept with their norms, and the directions with their pivots.
    let mut latest = residual;
    system.precondition(&mut latest, &mut corrected)?;
    let mut norms = [1.0, dots(on, &corrected, [&latest])?[0].sqrt()];
    let (mut left, mut cosines, mut sines, mut pivots) = (norms[1], [1.0; 2], [0.0; 2], [1.0; 2]);
    for iteration in 0.. {
        if !goes_on(iteration, left.abs()) || !norms[1].is_normal() || !left.is_finite() {
            break;
        }
        let norm = norms[1];
        system.add_product(&mut corrected, [-norm / norms[0], 1.0 / norm], &mut earlier)?;
        let diagonal = dots(on, &corrected, [&earlier])?[0] / norm;
        earlier.combine(on, [1.0; 2], &[(-diagonal / norm, &latest)])?;
        std::mem::swap(&mut earlier, &mut latest);
        // Givens's rotations keep the tridiagonal matrix triangular.
        let turned = cosines[1] * diagonal - cosines[0] * sines[1] * norm;
        let above = sines[1] * diagonal + cosines[0] * cosines[1] * norm;
        let terms = [(1.0 / norm, &corrected), (-above / pivots[1], &direction)];
        older.combine(on, [-sines[0] * norm / pivots[0], 1.0], &terms)?;
        std::mem::swap(&mut older, &mut direction);
        system.precondition(&mut latest, &mut corrected)?;
        norms = [norm, dots(on, &corrected, [&latest])?[0].max(0.0).sqrt()];
        let pivot = libm::hypot(turned, norms[1]);
        if !pivot.is_normal() {
            break;
        }
        (cosines, sines) = ([cosines[1], turned / pivot], [sines[1], norms[1] / pivot]);
        solution.combine(on, [1.0; 2], &[(cosines[1] * left / pivot, &direction)])?;
        (left, pivots) = (-left * sines[1], [pivots[1], pivot]);
    }
    Ok(())
}

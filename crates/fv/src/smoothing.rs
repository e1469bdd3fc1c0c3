//! The smoothers' constants. They were tuned on aerofoils from Mach 0.15 to 6, plates and wings.

use crate::Smoother;
use crate::discretisation::explicit_cfl;
use crate::problem::Problem;

/// The stages that best damp a first-order upwind flux (van Leer, Tai and Powell, AIAA 89-1933).
const UPWIND_STAGES: [f64; 3] = [0.1481, 0.4, 1.0];
/// Jameson's, which keep the undamped long waves of a second-order flux stable. They allow a shorter
/// step than his four or five, and damp more.
const CENTRAL_STAGES: [f64; 3] = [0.6, 0.6, 1.0];

/// The implicit smoother's CFL number in the first cycle, and its growth in each.
const FIRST_CFL: f64 = 5.0;
const CFL_GROWTH: f64 = 1.5;

/// One step of Runge-Kutta in pseudo-time, and the correction that follows it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Smoothing {
    /// The share of its change that each stage adds to the state at the step's start.
    pub shares: &'static [f64],
    pub cfl: f64,
    pub relaxation: SmootherKind,
    /// The share that is taken of the next level's correction.
    pub correction: f64,
}

/// How a residual becomes a change.
#[derive(Clone, Copy, Debug)]
pub(crate) enum SmootherKind {
    Explicit,
    Implicit { implicitness: f64, sweeps: usize },
}

impl Smoothing {
    /// For a level, in the cycle that follows so many `steps`.
    pub fn of(problem: &Problem, level: usize, steps: u64) -> Self {
        // A full correction moves a strong shock too far.
        let caution = libm::pow(problem.stream.mach.max(1.0), -0.3);
        if problem.smoother == Smoother::Explicit {
            let convection = problem.scheme(level).convection;
            return Self {
                shares: if level == 0 { &CENTRAL_STAGES } else { &UPWIND_STAGES },
                cfl: problem.cfl * (explicit_cfl(convection) / explicit_cfl(problem.convection)),
                relaxation: SmootherKind::Explicit,
                correction: caution,
            };
        }
        // Odd numbers of sweeps damp echoes better than even ones.
        let (shares, implicitness, sweeps, most): (&[f64], _, _, _) = match level {
            0 => (&UPWIND_STAGES, 0.5, 5, f64::INFINITY),
            _ => (&[1.0], 1.0, 3, coarse_cfl(problem, level)),
        };
        Self {
            shares,
            cfl: problem.cfl.min(most).min(FIRST_CFL * libm::pow(CFL_GROWTH, steps as f64)),
            relaxation: SmootherKind::Implicit { implicitness, sweeps },
            correction: 0.8 * caution,
        }
    }
}

/// The implicit smoother's limit. Flat cells want long steps, but a level of few nodes is too crude
/// for them, above all beside a no-slip wall.
fn coarse_cfl(problem: &Problem, level: usize) -> f64 {
    let coarsening = libm::exp2((problem.dimensions() * level) as f64);
    let nodes = problem.metadata.size.nodes as f64 / coarsening;
    let least = if problem.stream.gas.viscosity.is_some() { 5.0 } else { 30.0 };
    (0.25 * nodes).clamp(least, 300.0)
}

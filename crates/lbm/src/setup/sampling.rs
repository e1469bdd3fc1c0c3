//! When forces and averages are sampled, and what the forces refer to.

use haloflux_core::Result;
use haloflux_core::grid::BoxSide;
use haloflux_core::space::Bounds;
use haloflux_input::{Scene, SideKind};
use haloflux_run::Averages;
use haloflux_run::forces::Forces;

use super::sides::Setting;
use crate::config::{LbmConfig, Side};
use crate::model::{Units, extent};
use crate::shapes::Bodies;

/// The steps that are sampled: the multiples of `every` after `start`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SampleSteps {
    pub start: u64,
    pub every: u64,
}

impl SampleSteps {
    /// All levels are sampled together, after steps of level 0. This `level` has cells of `ratio` finest ones.
    pub fn new(averages: Averages, units: &Units, (level, ratio): (usize, i64)) -> Result<Self> {
        let (from, every) = averages.checked(in_coarsest_steps(50, (level, ratio)))?;
        let start = haloflux_run::steps_in(from, units.step * f64::from(1 << level));
        Ok(Self {
            start: start.saturating_mul(1 << level),
            every: every.saturating_mul(1 << level),
        })
    }

    /// The number of samples up to this step.
    pub fn samples(self, step: u64) -> u64 {
        (step / self.every).saturating_sub(self.start / self.every)
    }

    /// From this step to the next that is sampled.
    pub fn steps_until_next(self, step: u64) -> u64 {
        (step.max(self.start) / self.every).saturating_add(1).saturating_mul(self.every) - step
    }
}

/// About so many steps of the finest level.
fn in_coarsest_steps(steps: u64, (level, ratio): (usize, i64)) -> u64 {
    (steps / (ratio << level) as u64).max(1)
}

/// Steps of the finest level between samples, by default.
const USUAL_EVERY: u64 = 8;
/// With more bodies that cross cells, samples are rarer in proportion, so their file grows no faster.
const BODIES_PER_SAMPLE: usize = 8;

pub(crate) fn in_case(units: &Units, bounds: Bounds) -> Bounds {
    let flat =
        |[x, y, z]: [f64; 3]| units.in_case([x, y, if units.dimensions == 3 { z } else { 0.0 }]);
    Bounds { min: flat(bounds.min), max: flat(bounds.max) }
}

/// What a case shows of its stream and its first body, in its own units.
pub(crate) fn scene(setting: Setting, bodies: &Bodies, speed: Option<f64>) -> Scene {
    let Setting { config, domain, units, drive, .. } = setting;
    let mut scene = Scene::new(units.dimensions, in_case(units, extent(domain)));
    for face in BoxSide::ALL {
        scene.sides[face.axis().index()][face.end()] = match config.side(face) {
            Side::Wall | Side::Velocity(_) => SideKind::Wall,
            Side::Slip | Side::Symmetry => SideKind::Mirror,
            Side::Periodic => SideKind::Periodic,
            Side::Inlet(_) | Side::Outlet(_) => SideKind::Open,
        };
    }
    // Whole cells may have left a gap between a side and a body that was to touch it.
    let touching = |mut bounds: Bounds| {
        for (max, edge) in bounds.max.iter_mut().zip(extent(domain).max) {
            *max = if edge - *max <= 0.5 { max.max(edge) } else { *max };
        }
        in_case(units, bounds)
    };
    (scene.body, scene.force) = (bodies.main_bounds().map(touching), drive.force);
    (scene.stream, scene.speed) = (Some(drive.direction), speed);
    scene
}

/// How forces are measured.
#[derive(Clone, Debug)]
pub(crate) struct ForceSampling {
    pub every: u64,
    /// The first step of the statistics, if the case gives it.
    pub first_step: Option<u64>,
    pub(crate) forces: Forces,
    pub(crate) scene: Scene,
}

impl ForceSampling {
    /// `None` if no body is measured.
    pub fn new(
        config: &LbmConfig,
        bodies: &Bodies,
        (units, scene): (&Units, Scene),
        scale: (usize, i64),
    ) -> Option<Self> {
        let forces = config.forces.clone();
        let from = forces.from.or(config.averages.as_ref().map(|averages| averages.from));
        let usual = USUAL_EVERY * bodies.movers.len().div_ceil(BODIES_PER_SAMPLE).max(1) as u64;
        let every = forces.every_or(in_coarsest_steps(usual, scale)).saturating_mul(1 << scale.0);
        let first_step = from.map(|time| units.steps_in(time));
        (bodies.names.len() + bodies.movers.len() > 0).then_some(Self {
            every,
            first_step,
            forces,
            scene,
        })
    }
}

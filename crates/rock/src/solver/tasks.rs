//! The solves that a report needs, and what each has given so far.

use bytemuck::{Pod, Zeroable};
use haloflux_core::grid::{Axis, Region};

use crate::network::Physics;
use crate::pores::Drainage;
use crate::sample::Sample;

/// The spread over sub-volumes and a relative permeability need no more than these tolerances.
const SUBVOLUME_TOLERANCE: f64 = 1e-2;
const PHASE_TOLERANCE: f64 = 2e-3;
/// The phases are solved for whenever the saturation has fallen by so much.
const SATURATION_STEP: f64 = 0.05;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Flow,
    Conduction,
    Subvolume(Region),
    /// The flow of the phase that wets the solid or of the other, once balls of this class have invaded.
    Phase {
        class: u8,
        is_wetting: bool,
    },
}

/// What a solve has given so far. All its fields are numbers, so that a checkpoint holds them as they are.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Outcome {
    pub rounds: f64,
    pub iterations: f64,
    /// Along each axis: a permeability in voxels², or a conductivity.
    pub flux: [f64; 3],
    /// The estimate of the relative error along the driven axis.
    pub error: f64,
    /// The square of the residual's norm, over the flux.
    pub imbalance: f64,
    /// The least error so far, and the rounds since it last halved.
    pub least_error: f64,
    pub idle_rounds: f64,
    /// The most iterations that a round has needed to divide the residual by e.
    pub slowness: f64,
    pub tortuosity: f64,
    /// The diameter of the pores in which half of the work is lost, in voxels.
    pub throat: f64,
    pub porosity: f64,
}

pub(super) struct Task {
    pub kind: Kind,
    pub axis: usize,
    pub outcome: Outcome,
}

impl Task {
    /// The tasks of a `sample`, along the `axes` that percolate.
    pub fn all(sample: &Sample, axes: &[usize], drainage: Option<(&Drainage, u64)>) -> Vec<Self> {
        let along = |kind: Kind| axes.iter().map(move |&axis| (kind, axis));
        let mut all = Vec::from_iter(
            along(Kind::Flow)
                .filter(|_| sample.has_flow)
                .chain(along(Kind::Conduction).filter(|_| sample.has_transport)),
        );
        let (whole, halves) = (sample.domain.region(), sample.domain.ratios(2));
        for half in Region::from_shape(halves.map(|own| own as usize))
            .indices()
            .filter(|_| sample.has_subvolumes)
        {
            let [lo, hi] = [0, 1].map(|end| {
                [0, 1, 2].map(|axis| (half[axis] + end) * whole.hi[axis] / halves[axis])
            });
            all.extend(along(Kind::Subvolume(Region { lo, hi })));
        }
        if let Some((Drainage { invaded, breakthrough, axis }, pores)) =
            drainage.filter(|_| sample.has_flow)
        {
            let mut last = 0;
            for class in (1..=invaded.last_class()).rev() {
                let voxels = invaded.at_least(class);
                if (voxels - last) as f64 >= SATURATION_STEP * pores as f64
                    || voxels > last && [1, *breakthrough].contains(&class)
                {
                    all.extend(
                        [true, false].map(|is_wetting| (Kind::Phase { class, is_wetting }, *axis)),
                    );
                    last = voxels;
                }
            }
        }
        all.into_iter()
            .map(|(kind, axis)| Self { kind, axis, outcome: Outcome::default() })
            .collect()
    }

    pub fn physics(&self) -> Physics {
        if self.kind == Kind::Conduction { Physics::Conduction } else { Physics::Flow }
    }

    pub fn tolerance(&self, sample: &Sample) -> f64 {
        sample.tolerance.max(match self.kind {
            Kind::Flow | Kind::Conduction => 0.0,
            Kind::Subvolume(_) => SUBVOLUME_TOLERANCE,
            Kind::Phase { .. } => PHASE_TOLERANCE,
        })
    }

    /// Its flux along its own axis, once it has one.
    pub fn value(&self) -> Option<f64> {
        (self.outcome.rounds > 0.0).then(|| self.outcome.flux[self.axis])
    }

    pub fn words(&self) -> String {
        let what = match self.kind {
            Kind::Flow => "the flow",
            Kind::Conduction => "the conduction",
            Kind::Subvolume(_) => "the flow in a sub-volume",
            Kind::Phase { .. } => "the flow of one phase",
        };
        format!("{what} along {}", Axis::ALL[self.axis])
    }
}

//! The keys of the body forces.

use haloflux_core::grid::Axis;
use haloflux_core::{Error, Result};
use haloflux_input::Expression;
use haloflux_input::values::{require_axes, vector_if_given};

use super::sides::SideKind;
use crate::DnsConfig;

#[derive(Clone, Debug)]
pub(crate) struct BodyForce {
    /// The force per volume. It is empty if there is none.
    pub force: Vec<Expression>,
    pub gravity: [f64; 3],
    /// What is held, along the periodic axes.
    pub bulk_velocity: [Option<f64>; 3],
}

impl BodyForce {
    pub fn new(config: &DnsConfig, sides: &[[SideKind; 2]; 3]) -> Result<Self> {
        let dimensions = config.cells.len();
        config.force.iter().try_for_each(|force| require_axes("force", force.len(), dimensions))?;
        let mut own = Self {
            force: config.force.clone().unwrap_or_default(),
            gravity: vector_if_given("gravity", &config.gravity, dimensions)?.unwrap_or_default(),
            bulk_velocity: [None; 3],
        };
        let Some(bulk) = vector_if_given("bulk_velocity", &config.bulk_velocity, dimensions)?
        else {
            return Ok(own);
        };
        let refuse = |problem: String| Err(Error::setting("bulk_velocity", problem));
        if sides.as_flattened().iter().any(|side| side.is_open()) {
            return refuse(
                "needs a box without inlets and outlets, which would set the flow themselves"
                    .into(),
            );
        }
        for (nth, axis) in Axis::ALL.into_iter().enumerate().take(dimensions) {
            match sides[nth][0] {
                SideKind::Periodic => own.bulk_velocity[nth] = Some(bulk[nth]),
                _ if bulk[nth] == 0.0 => {}
                _ => return refuse(format!("must be 0 along {axis}, which is not periodic")),
            }
        }
        match own.holds_flow() {
            true => Ok(own),
            false => refuse("needs a periodic axis".into()),
        }
    }

    pub fn holds_flow(&self) -> bool {
        self.bulk_velocity.iter().any(Option::is_some)
    }

    /// Whether anything pushes along this axis.
    pub fn acts_along(&self, axis: usize) -> bool {
        self.force.get(axis).is_some_and(|force| force.constant() != Some(0.0))
            || self.gravity[axis] != 0.0
            || self.bulk_velocity[axis].is_some()
    }

    /// The keys that are in use, in the words that checkpoints hold.
    pub fn settings(&self, dimensions: usize) -> Vec<(&'static str, String)> {
        let force = Vec::from_iter(self.force.iter().map(Expression::to_string)).join(", ");
        let bulk = self.bulk_velocity.map(Option::unwrap_or_default);
        let all = [
            (!self.force.is_empty()).then(|| ("force", format!("[{force}]"))),
            (self.gravity != [0.0; 3])
                .then(|| ("gravity", format!("{:?}", &self.gravity[..dimensions]))),
            self.holds_flow().then(|| ("bulk_velocity", format!("{:?}", &bulk[..dimensions]))),
        ];
        all.into_iter().flatten().collect()
    }
}

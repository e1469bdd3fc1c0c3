//! Nusselt numbers, and the length and the difference of temperature that each kind of flow gives them.

use super::budget::{BoundaryBudget, Budget, HeatScene};
use super::scalar::{Scalar, ScalarCondition};

impl Budget {
    /// The mean of all fluid that enters, or that leaves, if any does.
    fn mixed(&self, way: usize) -> Option<f64> {
        let open = || self.boundaries.iter().filter(|own| own.is_open);
        let flow: f64 = open().map(|own| own.flows[way]).sum();
        (flow > 0.0).then(|| open().map(|own| own.mixtures[way]).sum::<f64>() / flow)
    }

    /// How much warmer a `wall` is than what it gives its heat to.
    fn excess(&self, scalar: &Scalar, scene: HeatScene, wall: &BoundaryBudget) -> f64 {
        let is_duct = scene.duct_diameter.is_some() && !wall.is_body;
        match [0, 1].map(|way| self.mixed(way).map(|bulk| wall.mean - bulk)) {
            [Some(first), Some(last)] if is_duct => {
                let ratio = first / last;
                // The fluid nears a given temperature exponentially, and warms linearly under a given flux.
                let is_held =
                    matches!(scalar.condition_on(&wall.name), Some(ScalarCondition::Value(_)));
                match is_held && ratio > 0.0 && (ratio - 1.0).abs() > 1e-6 {
                    true => (first - last) / libm::log(ratio),
                    false => first.midpoint(last),
                }
            }
            [Some(first), _] => first,
            _ => {
                let opposed =
                    self.boundaries.iter().filter(|own| own.diffused * wall.diffused < 0.0);
                let sink = opposed
                    .max_by(|one, other| one.diffused.abs().total_cmp(&other.diffused.abs()));
                wall.mean - sink.map_or(self.bulk.unwrap_or(self.mean), |sink| sink.mean)
            }
        }
    }

    /// The mean Nusselt number of a `wall`, or 0 while it is as warm as the fluid.
    pub(super) fn nusselt(&self, scalar: &Scalar, scene: HeatScene, wall: &BoundaryBudget) -> f64 {
        let usual = if wall.is_body {
            scene.body_length
        } else {
            scene.duct_diameter.unwrap_or(wall.depth)
        };
        let excess = scalar
            .nusselt
            .temperature
            .map_or(self.excess(scalar, scene, wall), |given| wall.mean - given);
        let conducted =
            scalar.diffusivity * scalar.capacity * excess / scalar.nusselt.length.unwrap_or(usual);
        let number = wall.diffused / wall.area / conducted;
        if number.is_finite() { number } else { 0.0 }
    }
}

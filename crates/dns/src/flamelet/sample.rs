use super::{MixtureProperties, Thermal};

/// One row of a flame, or a point between two.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct FlamePoint {
    pub progress: f64,
    pub flow: MixtureProperties,
    pub thermal: Thermal,
    /// In J/(kg K).
    pub heat_capacity: f64,
}

impl FlamePoint {
    /// This `share` of the way to `other`.
    pub fn towards(self, other: Self, share: f64) -> Self {
        let mix = |part: fn(Self) -> f64| part(self) + share * (part(other) - part(self));
        Self {
            progress: mix(|own| own.progress),
            flow: MixtureProperties {
                volume: mix(|own| own.flow.volume),
                viscosity: mix(|own| own.flow.viscosity),
                diffusivity: mix(|own| own.flow.diffusivity),
                source: mix(|own| own.flow.source),
            },
            thermal: Thermal {
                temperature: mix(|own| own.thermal.temperature),
                heat_release: mix(|own| own.thermal.heat_release),
            },
            heat_capacity: mix(|own| own.heat_capacity),
        }
    }
}

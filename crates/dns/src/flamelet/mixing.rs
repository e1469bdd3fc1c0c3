//! Beyond the leanest and the richest flame: their gas, mixed with cold air or fuel without burning.

use super::flame::Flame;
use super::sample::FlamePoint;
use super::{MixtureProperties, Thermal};

/// Air or fuel, as cold as the fresh gas.
#[derive(Clone, Copy, Debug)]
pub(super) struct FeedGas {
    pub mixture_fraction: f64,
    progress: f64,
    volume: f64,
    heat_capacity: f64,
}

impl FeedGas {
    pub fn air(flame: &Flame) -> Self {
        // Its molecules have two atoms, so c_p is 7/2 of its gas constant.
        let gas_constant = flame.pressure * flame.air_volume / flame.fresh().thermal.temperature;
        let heat_capacity = 3.5 * gas_constant;
        Self { mixture_fraction: 0.0, progress: 0.0, volume: flame.air_volume, heat_capacity }
    }

    /// What the fresh gas has that its air has not.
    pub fn fuel(flame: &Flame) -> Self {
        let (air, fresh, share) = (Self::air(flame), flame.fresh(), flame.mixture_fraction);
        let own = |mixed: f64, of_air: f64| (mixed - (1.0 - share) * of_air) / share;
        Self {
            mixture_fraction: 1.0,
            progress: own(fresh.progress, 0.0),
            volume: own(fresh.flow.volume, air.volume),
            heat_capacity: own(fresh.heat_capacity, air.heat_capacity),
        }
    }

    pub fn is_sound(&self) -> bool {
        self.volume > 0.0 && self.heat_capacity > 0.0
    }

    /// A `sample` of `flame`, with this `share` of the stream by mass. Enthalpy and moles add up.
    pub fn diluted(&self, flame: &Flame, sample: FlamePoint, share: f64) -> FlamePoint {
        let (fresh, kept) = (flame.fresh(), 1.0 - share);
        let (cold, hot) = (fresh.thermal.temperature, sample.thermal.temperature);
        // Mean heat capacities. The stream's is taken to rise with the temperature as the flame's does.
        let own = 0.5 * (fresh.heat_capacity + sample.heat_capacity);
        let growth = 1.0 + kept * (own / fresh.heat_capacity - 1.0);
        let heat_capacity = (kept * fresh.heat_capacity + share * self.heat_capacity) * growth;
        let temperature = cold + kept * own * (hot - cold) / heat_capacity;
        // Transport is that of the flame where it is as warm. On the lean side it turns into air's.
        let alike = flame.sample_at(|own| own.thermal.temperature, temperature).flow;
        let of_air = if self.mixture_fraction == 0.0 { share } else { 0.0 };
        let air_viscosity = 1.458e-6 * temperature * temperature.sqrt() / (temperature + 110.4);
        FlamePoint {
            progress: kept * sample.progress + share * self.progress,
            flow: MixtureProperties {
                volume: temperature
                    * (kept * sample.flow.volume / hot + share * self.volume / cold),
                viscosity: alike.viscosity + of_air * (air_viscosity - alike.viscosity),
                diffusivity: alike.diffusivity
                    + of_air * (air_viscosity / 0.71 - alike.diffusivity),
                source: 0.0,
            },
            thermal: Thermal { temperature, heat_release: 0.0 },
            heat_capacity,
        }
    }
}

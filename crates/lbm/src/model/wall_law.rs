//! The law of the wall, as Prandtl's mixing length gives it with van Driest's damping (1956).

/// Von Kármán's constant, and the y⁺ over which the damping fades.
const KARMAN: f64 = 0.41;
const DAMPING: f64 = 26.0;

/// The eddy viscosity over the eddy diffusivity (Kays, 1994).
pub(crate) const TURBULENT_PRANDTL: f64 = 0.85;

/// The tables have so many entries for each power of two, from 2^-8 to 2^40.
const STEP_BITS: u32 = 4;
const POWERS: [i32; 2] = [-8, 40];

/// A smooth function of a positive number, looked up by that number's own bits.
#[derive(Clone, Debug)]
struct Table(Vec<f64>);

impl Table {
    const SHIFT: u32 = f64::MANTISSA_DIGITS - 1 - STEP_BITS;
    const FIRST: u64 = ((f64::MAX_EXP - 1 + POWERS[0]) as u64) << STEP_BITS;

    fn arguments() -> impl Iterator<Item = f64> {
        let count = ((POWERS[1] - POWERS[0]) as u64) << STEP_BITS;
        (Self::FIRST..=Self::FIRST + count).map(|step| f64::from_bits(step << Self::SHIFT))
    }

    /// Beyond its ends it is constant.
    #[inline]
    fn at(&self, argument: f64) -> f64 {
        let last = ((self.0.len() as u64 - 1) << Self::SHIFT) - 1;
        let bits = argument.to_bits().saturating_sub(Self::FIRST << Self::SHIFT).min(last);
        let (nth, share) = (
            (bits >> Self::SHIFT) as usize,
            (bits % (1 << Self::SHIFT)) as f64 / (1_u64 << Self::SHIFT) as f64,
        );
        self.0[nth] + share * (self.0[nth + 1] - self.0[nth])
    }
}

#[derive(Clone, Debug)]
pub(crate) struct WallLaw {
    /// u⁺ / y⁺, by y⁺ and by u y / ν. Both tend to 1 at the wall.
    by_height: Table,
    by_reynolds: Table,
}

/// The mixing length at a `height`, with the damping of the height `damped_at`. All three are in wall units.
pub(super) fn length_at(height: f64, damped_at: f64) -> f64 {
    KARMAN * height * -libm::expm1(-damped_at / DAMPING)
}

/// du⁺/dy⁺ where the mixing length is so many wall units.
pub(super) fn slope_for(length: f64) -> f64 {
    2.0 / (1.0 + (1.0 + 4.0 * length * length).sqrt())
}

/// The integral of a `slope` from the wall up to each of a table's heights, by Simpson's rule.
fn profile(slope: impl Fn(f64) -> f64) -> Vec<f64> {
    let (mut below, mut total) = (0.0, 0.0);
    Vec::from_iter(Table::arguments().map(|height| {
        total += (height - below)
            * (slope(below) + 4.0 * slope(0.5 * (below + height)) + slope(height))
            / 6.0;
        below = height;
        total
    }))
}

fn shear_at(height: f64) -> f64 {
    slope_for(length_at(height, height))
}

/// Each of a profile's `values` over its height: by that height, and by the Reynolds number that the `speeds` give it.
fn tables(values: &[f64], speeds: &[f64]) -> [Table; 2] {
    let rows = Vec::from_iter(
        Table::arguments()
            .zip(speeds.iter().zip(values))
            .map(|(height, (speed, value))| (height * speed, value / height)),
    );
    let ratio_at = |reynolds: f64| {
        let above = rows.partition_point(|own| own.0 < reynolds).clamp(1, rows.len() - 1);
        let [low, high] = [rows[above - 1], rows[above]];
        low.1 + (high.1 - low.1) * (reynolds - low.0) / (high.0 - low.0)
    };
    [
        Table(rows.iter().map(|own| own.1).collect()),
        Table(Table::arguments().map(ratio_at).collect()),
    ]
}

/// What the same eddies do to heat or a tracer between a wall and the cell next to it.
#[derive(Clone, Debug)]
pub(crate) struct TransferLaw(Table);

impl TransferLaw {
    /// For a scalar whose diffusivity is this `share` of the viscosity. The share is above 0.
    pub fn new(share: f64) -> Self {
        let slope =
            |height: f64| 1.0 / (share + (1.0 / shear_at(height) - 1.0) / TURBULENT_PRANDTL);
        let [_, by_reynolds] = tables(&profile(slope), &profile(shear_at));
        Self(by_reynolds)
    }

    /// The difference that a unit flux needs, up to a `height` at which the fluid has this `speed`.
    #[inline]
    pub fn resistance(&self, speed: f64, height: f64, viscosity: f64) -> f64 {
        height / viscosity * self.0.at(speed * height / viscosity)
    }
}

impl WallLaw {
    pub fn new() -> Self {
        let speeds = profile(shear_at);
        let [by_height, by_reynolds] = tables(&speeds, &speeds);
        Self { by_height, by_reynolds }
    }

    /// The wall's stress over the density, where the fluid has this `speed` at this `height`.
    pub fn stress(&self, speed: f64, height: f64, viscosity: f64) -> f64 {
        speed * self.friction(speed, height, viscosity)
    }

    /// The [`stress`](Self::stress) over the speed, which has a limit at rest.
    #[inline]
    pub fn friction(&self, speed: f64, height: f64, viscosity: f64) -> f64 {
        viscosity / (height * self.by_reynolds.at(speed * height / viscosity))
    }

    /// The reverse of [`stress`](Self::stress).
    pub fn speed(&self, stress: f64, height: f64, viscosity: f64) -> f64 {
        stress * height / viscosity * self.by_height.at(stress.sqrt() * height / viscosity)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_linear_at_the_wall_and_logarithmic_farther_out() {
        let law = WallLaw::new();
        for (height, speed, tolerance) in
            [(1e-4, 1e-4, 1e-6), (1.0, 1.0, 1e-3), (300.0, 19.1, 0.01), (1e5, 33.3, 0.01)]
        {
            let ours = law.speed(1.0, height, 1.0);
            assert!(
                (ours / speed - 1.0).abs() < tolerance
                    && (law.stress(ours, height, 1.0) - 1.0).abs() < 3e-3,
                "{height}: {ours}"
            );
        }
    }

    /// Kader's fit (1981) has T⁺ = 2.12 ln y⁺ + (3.85 Pr^⅓ − 1.3)² + 2.12 ln Pr.
    #[test]
    fn the_temperature_follows_kaders_fit_in_air_and_water() {
        let (height, speed) = (200.0, WallLaw::new().speed(1.0, 200.0, 1.0));
        for prandtl in [0.71_f64, 7.0] {
            let ours = TransferLaw::new(1.0 / prandtl).resistance(speed, height, 1.0);
            let kader = 2.12 * (height * prandtl).ln() + (3.85 * prandtl.cbrt() - 1.3).powi(2);
            assert!((ours / kader - 1.0).abs() < 0.08, "{ours} for {kader}");
        }
    }
}

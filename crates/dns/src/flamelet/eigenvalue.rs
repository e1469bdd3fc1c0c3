//! The mass flux through a steady planar flame of one progress variable.
//!
//! Let c run from 0 to 1, with the diffusivity Γ and the source ω. Its diffusive flux q = Γ dc/dx
//! obeys dq/dc = m - Γω / q, and vanishes in both the fresh and the burnt gas. The least mass flux m
//! for which it can is the one at which the flame burns.

use super::sample::FlamePoint;

/// Steps of the integration from one sample to the next.
const SUBSTEPS: usize = 64;
const BISECTIONS: usize = 32;

/// In kg/(m² s), for `samples` at even steps of the progress variable.
pub(super) fn mass_flux(samples: &[FlamePoint]) -> f64 {
    let span = samples[samples.len() - 1].progress - samples[0].progress;
    let between = |pair: &[FlamePoint]| {
        let (low, high) = (pair[0], pair[1]);
        (0..SUBSTEPS).map(move |nth| low.towards(high, nth as f64 / SUBSTEPS as f64).flow)
    };
    let flows = samples.windows(2).flat_map(between);
    let forcing = Vec::from_iter(flows.map(|flow| flow.diffusivity * flow.source.max(0.0) / span));
    // No flame is faster than that of the linear source which bounds its own: 2 sqrt(max Γω / c).
    let slope = |nth: usize| forcing[nth] * forcing.len() as f64 / nth as f64;
    let (mut low, mut high) = (0.0, 2.0 * (1..forcing.len()).map(slope).fold(0.0, f64::max).sqrt());
    for _ in 0..BISECTIONS {
        let middle = 0.5 * (low + high);
        if is_too_slow(&forcing, middle) { low = middle } else { high = middle }
    }
    high
}

/// Whether q would not vanish in the fresh gas. `forcing` is Γω at even steps of c, from 0 to just
/// below 1. The steps are Euler's implicit ones, from the burnt end, where the equation is stiff.
fn is_too_slow(forcing: &[f64], mass_flux: f64) -> bool {
    let step = 1.0 / forcing.len() as f64;
    let flux = forcing[1..].iter().rev().fold(0.0, |flux, forcing| {
        let unforced = flux - step * mass_flux;
        0.5 * (unforced + (unforced * unforced + 4.0 * step * forcing).sqrt())
    });
    // Near c = 0 the forcing is linear, and the greatest q that vanishes there is a straight line.
    let discriminant = mass_flux * mass_flux - 4.0 * forcing[1] / step;
    discriminant < 0.0 || flux > 0.5 * (mass_flux + discriminant.sqrt()) * step
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The source c (1 - c) (1 + a c) has the speed (a + 2) / sqrt(2 a), for a from 2 up.
    #[test]
    fn a_cubic_source_has_its_exact_speed() {
        for a in [4.0_f64, 18.0, 200.0] {
            let sample = |step: i32| {
                let (c, mut sample) = (f64::from(step) / 256.0, FlamePoint::default());
                (sample.progress, sample.flow.diffusivity) = (c, 1.0);
                sample.flow.source = c * (1.0 - c) * (1.0 + a * c);
                sample
            };
            let ours = mass_flux(&Vec::from_iter((0..=256).map(sample)));
            assert!((ours * (2.0 * a).sqrt() / (a + 2.0) - 1.0).abs() < 5e-4, "{a}: {ours}");
        }
    }
}

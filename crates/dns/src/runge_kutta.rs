//! The stages of a step, and how long a stable step is.

/// One of Carpenter and Kennedy's (1994) five stages of fourth order, which need two registers. The
/// state gains `weight` times the step times the rates, and the next stage starts from `carry` times them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RungeKuttaStage {
    pub weight: f64,
    pub carry: f64,
    /// Its time, as a share of the step.
    pub start: f64,
}

pub(crate) const STAGES: [RungeKuttaStage; 5] = [
    RungeKuttaStage {
        weight: 1432997174477.0 / 9575080441755.0,
        carry: -567301805773.0 / 1357537059087.0,
        start: 0.0,
    },
    RungeKuttaStage {
        weight: 5161836677717.0 / 13612068292357.0,
        carry: -2404267990393.0 / 2016746695238.0,
        start: 1432997174477.0 / 9575080441755.0,
    },
    RungeKuttaStage {
        weight: 1720146321549.0 / 2090206949498.0,
        carry: -3550918686646.0 / 2091501179385.0,
        start: 2526269341429.0 / 6820363962896.0,
    },
    RungeKuttaStage {
        weight: 3134564353537.0 / 4481467310338.0,
        carry: -1275806237668.0 / 842570457699.0,
        start: 2006345519317.0 / 3224310063776.0,
    },
    RungeKuttaStage {
        weight: 2277821191437.0 / 14882151754819.0,
        carry: 0.0,
        start: 2802321613138.0 / 2924317926251.0,
    },
];

/// The square of one over a step that is stable for a wave of this frequency and rate of decay. The
/// form is fitted inside the stages' region of stability.
#[inline(always)]
pub(crate) fn squared_reach(frequency: f64, decay: f64) -> f64 {
    let (across, along) = (frequency * (1.0 / 3.33), decay * (1.0 / 4.65));
    across * across + along * (along + 0.7 * across)
}

#[cfg(test)]
mod tests {
    use haloflux_numerics::fft::Complex;

    use super::*;

    fn step(
        mut value: Complex,
        [time, time_step]: [f64; 2],
        rate: impl Fn(Complex, f64) -> Complex,
    ) -> Complex {
        let mut rates = Complex::ZERO;
        for stage in STAGES {
            rates += rate(value, time + stage.start * time_step);
            (value, rates) = (value + rates * stage.weight * time_step, rates * stage.carry);
        }
        value
    }

    #[test]
    fn the_stages_are_of_fourth_order_where_the_rate_depends_on_time() {
        let error = |steps: usize| {
            let time_step = 2.0 / steps as f64;
            let advance =
                |value, nth| step(value, [nth as f64 * time_step, time_step], |y, t| y * t.cos());
            ((0..steps).fold(Complex::ONE, advance).re - 2.0_f64.sin().exp()).abs()
        };
        let order = (error(40) / error(80)).log2();
        assert!((3.9..4.1).contains(&order), "{order}");
    }

    #[test]
    fn the_stable_step_is_stable_and_nearly_the_longest() {
        for degrees in 0..=90 {
            let (decay, frequency) = f64::from(degrees).to_radians().sin_cos();
            let growth = |share: f64| {
                let time_step = share / squared_reach(frequency, decay).sqrt();
                step(Complex::ONE, [0.0, time_step], |y, _| y * Complex::new(-decay, frequency))
                    .norm_sqr()
            };
            assert!((1..=20).all(|nth| growth(f64::from(nth) / 20.0) <= 1.0), "{degrees}");
            assert!(growth(1.2) > 1.0, "{degrees}");
        }
    }
}

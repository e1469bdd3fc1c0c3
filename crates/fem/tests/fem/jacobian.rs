use haloflux_fem::{Fem, FemConfig, Mode};
use haloflux_run::Solver;

use crate::{BEND, CAVITY, CHANNEL, alone, config};

/// Steady and in time, in 2D and 3D.
fn problems() -> Vec<FemConfig> {
    let steady = [BEND, CAVITY, CHANNEL, &crate::frame::couette("spin = [2], walls = ['inner']")]
        .map(config);
    let mut timed = steady.clone();
    timed.iter_mut().for_each(|config| config.fem.time_step = Some(0.05));
    [steady, timed].concat()
}

/// A rough change of every unknown.
fn change(flow: &Fem, size: f64) -> Vec<[f64; 4]> {
    let nodes = 0..flow.nodes().count();
    nodes
        .map(|node| [0, 1, 2, 3].map(|nth| size * ((4 * node + nth) as f64).powi(2).sin()))
        .collect()
}

/// The largest difference in any equation, over the largest value of that equation.
fn mismatch(ours: &[[f64; 4]], theirs: &[[f64; 4]]) -> f64 {
    let largest = |values: &mut dyn Iterator<Item = f64>| {
        values.map(f64::abs).max_by(f64::total_cmp).unwrap()
    };
    let of_equation = |nth: usize| {
        let difference =
            largest(&mut ours.iter().zip(theirs).map(|(one, other)| one[nth] - other[nth]));
        let size = largest(&mut theirs.iter().map(|values| values[nth]));
        assert!(size > 0.0 || nth == 2);
        if difference == 0.0 { 0.0 } else { difference / size }
    };
    largest(&mut (0..4).map(of_equation))
}

#[test]
fn the_matrix_free_product_equals_the_sparse_one() {
    for mut config in problems() {
        config
            .fem
            .initial
            .velocity
            .get_or_insert(["sin(9 * y)", "x * x"].map(|text| text.parse().unwrap()).into());
        config.fem.initial.pressure = Some("x * y".parse().unwrap());
        let [free, sparse] = [Mode::MatrixFree, Mode::Sparse].map(|mode| {
            config.fem.mode = mode;
            alone(&config, |flow| flow.jacobian_times(&change(flow, 1.0)))
        });
        assert!(mismatch(&free, &sparse) < 1e-12, "{:e}: {config:?}", mismatch(&free, &sparse));
    }
}

#[test]
fn the_jacobian_agrees_with_finite_differences() {
    const STEP: f64 = 1e-6;
    for mut config in problems() {
        for (mode, steps) in [(Mode::MatrixFree, 2), (Mode::Sparse, 1)] {
            config.fem.mode = mode;
            let error = alone(&config, |flow| {
                flow.advance(steps)?;
                let (ahead, behind) = (
                    flow.residual_after(&change(flow, STEP))?,
                    flow.residual_after(&change(flow, -STEP))?,
                );
                let slope = |(ahead, behind): (&[f64; 4], [f64; 4])| {
                    [0, 1, 2, 3].map(|nth| (ahead[nth] - behind[nth]) / (2.0 * STEP))
                };
                Ok(mismatch(
                    &flow.jacobian_times(&change(flow, 1.0))?,
                    &Vec::from_iter(ahead.iter().zip(behind).map(slope)),
                ))
            });
            assert!(error < 1e-7, "{error:e}: {config:?}");
        }
    }
}

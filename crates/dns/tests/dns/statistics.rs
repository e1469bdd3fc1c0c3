use haloflux_run::Solver;

use crate::*;

#[test]
fn running_means_and_variances_are_those_of_the_samples() {
    let case = config(
        "cells = [12, 9, 4]\nsize = [1, 1, 1]\ngas.dynamic_viscosity = 1e-3\naverages = { from = 0.7, every = 2 }\n\
         initial = { density = 1, pressure = '1 + 0.1*sin(2*pi*(x+z))', velocity = ['0.3*sin(2*pi*y)', '0.2*cos(2*pi*x)', 0.1] }",
    );
    with_flow(&case, |flow| {
        let quantities = [
            ("velocity", 0),
            ("velocity", 1),
            ("velocity", 2),
            ("pressure", 0),
            ("temperature", 0),
        ];
        assert_eq!(field(flow, "pressure_mean", 0), field(flow, "pressure", 0));
        let mut samples = Vec::new();
        while flow.step() < 30 {
            let before = flow.time();
            flow.advance(1)?;
            if flow.step() % 2 == 0 && flow.time() >= 0.7 {
                samples.push((
                    flow.time() - before,
                    quantities.map(|(name, component)| field(flow, name, component)[17]),
                ));
            }
        }
        assert!((5..15).contains(&samples.len()));
        let mean = |value: &dyn Fn(&[f64; 5]) -> f64| {
            samples.iter().map(|(weight, own)| weight * value(own)).sum::<f64>()
                / samples.iter().map(|own| own.0).sum::<f64>()
        };
        let covariance = |a: usize, b: usize| {
            mean(&|own| (own[a] - mean(&|own| own[a])) * (own[b] - mean(&|own| own[b])))
        };
        let is_near = |name: &str, component, right: f64| {
            (field(flow, name, component)[17] / right - 1.0).abs() < 1e-10
        };
        for (nth, (name, component)) in quantities.into_iter().enumerate() {
            assert!(is_near(&format!("{name}_mean"), component, mean(&|own| own[nth])), "{name}");
            assert!(
                is_near(&format!("{name}_variance"), component, covariance(nth, nth)),
                "{name}"
            );
        }
        for (pair, [a, b]) in [("xy", [0, 1]), ("xz", [0, 2]), ("yz", [1, 2])] {
            assert!(is_near(&format!("velocity_covariance_{pair}"), 0, covariance(a, b)));
        }
        Ok(())
    })
    .unwrap();
}

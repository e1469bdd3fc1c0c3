//! The solver's rates against the equations in their usual form, differenced on the formulas.

use std::array::from_fn;

use haloflux_input::Expression;
use haloflux_run::Solver;

use crate::*;

const VELOCITY: [&str; 3] =
    ["0.3*sin(x+0.4)*cos(y)*cos(z+1)", "0.2*cos(x)*sin(y+z+0.7)+0.1", "0.25*sin(x-y)*cos(z)"];
const TEMPERATURE: &str = "1+0.3*sin(x+1)*cos(y-z)";
const DENSITY: &str = "1+0.2*cos(x+y)*sin(z+0.5)";
const TIMESTEP: f64 = 1e-7;

type Function<'a> = &'a dyn Fn([f64; 3]) -> f64;

fn derivative(function: Function, axis: usize, at: [f64; 3]) -> f64 {
    let value =
        |by: f64| function(from_fn(|own| at[own] + if own == axis { 1e-2 * by } else { 0.0 }));
    (8.0 * (value(1.0) - value(-1.0)) - (value(2.0) - value(-2.0))) / 12e-2
}

/// Of the density, the momenta and the total energy, in a gas with R = 1, γ = 1.4 and Pr = 0.8.
fn exact_rates(formulas: &[Expression], dimensions: usize, at: [f64; 3]) -> [f64; 5] {
    let [density, temperature] = [0, 1].map(|nth| move |at| formulas[nth].value(at, 0.0));
    let velocity =
        |axis: usize| move |at| formulas.get(2 + axis).map_or(0.0, |own| own.value(at, 0.0));
    let slope = |function: Function, axis, at| {
        if axis < dimensions { derivative(function, axis, at) } else { 0.0 }
    };
    let viscosity = |at| 0.5 * temperature(at).powf(1.5) * 1.4 / (temperature(at) + 0.4);
    let stress = |i: usize, j: usize, at| {
        let dilatation: f64 = (0..3).filter(|_| i == j).map(|k| slope(&velocity(k), k, at)).sum();
        let pressure = if i == j { density(at) * temperature(at) } else { 0.0 };
        viscosity(at)
            * (slope(&velocity(i), j, at) + slope(&velocity(j), i, at) - 2.0 / 3.0 * dilatation)
            - pressure
    };
    let flux = |variable: usize, j: usize, at| {
        let mass = density(at) * velocity(j)(at);
        match variable {
            0 => mass,
            1..4 => mass * velocity(variable - 1)(at) - stress(variable - 1, j, at),
            _ => {
                let of_motion = (0..3)
                    .map(|i| velocity(i)(at) * (0.5 * mass * velocity(i)(at) - stress(i, j, at)));
                2.5 * mass * temperature(at) + of_motion.sum::<f64>()
                    - 3.5 / 0.8 * viscosity(at) * slope(&temperature, j, at)
            }
        }
    };
    from_fn(|variable| -(0..3).map(|j| slope(&|at| flux(variable, j, at), j, at)).sum::<f64>())
}

fn conserved(flow: &Dns) -> Vec<[f64; 5]> {
    let [density, temperature] = ["density", "temperature"].map(|name| field(flow, name, 0));
    let [u, v, w] = from_fn(|axis| field(flow, "velocity", axis));
    let at = |n: usize| {
        let energy = 2.5 * temperature[n] + 0.5 * (u[n] * u[n] + v[n] * v[n] + w[n] * w[n]);
        [1.0, u[n], v[n], w[n], energy].map(|value| density[n] * value)
    };
    (0..u.len()).map(at).collect()
}

/// The worst error of any rate, in the middle of each axis.
fn error(dimensions: usize, cells: usize, more_keys: &str) -> f64 {
    let flat = |formula: &str| {
        ["y", "z"][dimensions - 1..]
            .iter()
            .fold(formula.to_owned(), |text, axis| text.replace(axis, "0"))
    };
    let texts = Vec::from_iter(
        [DENSITY, TEMPERATURE].iter().chain(&VELOCITY[..dimensions]).map(|text| flat(text)),
    );
    let formulas = Vec::from_iter(texts.iter().map(|text| text.parse::<Expression>().unwrap()));
    let case = config(&format!(
        "cells = {:?}\nsize = {:?}\ntime_step = {TIMESTEP}\n{more_keys}\n\
         gas = {{ dynamic_viscosity = 0.5, sutherland = {{ temperature = 1, constant = 0.4 }}, gas_constant = 1, prandtl = 0.8 }}\n\
         initial = {{ density = {:?}, temperature = {:?}, velocity = {:?} }}",
        vec![cells; dimensions],
        vec![std::f64::consts::TAU; dimensions],
        texts[0],
        texts[1],
        &texts[2..],
    ));
    let worst = with_flow(&case, |flow| {
        let before = conserved(flow);
        flow.advance(1)?;
        let points = positions(flow).into_iter().zip(before).zip(conserved(flow));
        let inner =
            points.filter(|((at, _), _)| at[..dimensions].iter().all(|x| (2.2..4.4).contains(x)));
        let errors = inner.step_by([1, 3, 11][dimensions - 1]).flat_map(|((at, before), after)| {
            let exact = exact_rates(&formulas, dimensions, at);
            (0..5).map(move |nth| (after[nth] - before[nth]) / TIMESTEP - exact[nth])
        });
        Ok(largest(errors))
    });
    worst.unwrap()
}

#[test]
fn the_rates_are_those_of_the_navier_stokes_equations_to_sixth_order() {
    for dimensions in 1..=3 {
        let [coarse, fine] = [16, 32].map(|cells| error(dimensions, cells, ""));
        assert!(fine < 2e-5 && coarse / fine > 45.0, "{dimensions}D: {coarse:e} and {fine:e}");
    }
}

#[test]
fn they_are_right_on_a_stretched_grid() {
    let keys = "sides = { x = 'outlet', y = 'outlet', z = 'outlet' }\n\
                stretch = { x = { ratio = 2, center = 1 }, y = { ratio = 3 }, z = { ratio = 1.5, center = 6 } }";
    let error = error(3, 48, keys);
    assert!(error < 2e-5, "{error:e}");
}

const VORTEX: &str = "cells = [24, 24, 24]\nsize = [6.283185307179586, 6.283185307179586, 6.283185307179586]\n\
    gas = { dynamic_viscosity = 0.01, gas_constant = 1 }\n[initial]\ndensity = 1\n\
    velocity = ['sin(x)*cos(y)*cos(z)', '-cos(x)*sin(y)*cos(z)', 0]\npressure = '70+(cos(2*x)+cos(2*y))*(cos(2*z)+2)/16'";

#[test]
fn a_periodic_box_keeps_its_mass_and_its_energy() {
    let totals =
        |flow: &mut Dns| ["mass", "total_energy", "kinetic_energy"].map(|name| measure(flow, name));
    let [before, after] = with_flow(&config(VORTEX), |flow| {
        Ok([totals(flow), flow.advance(30).map(|()| totals(flow))?])
    })
    .unwrap();
    let lost = before[0] * (before[2] - after[2]);
    assert!((after[0] / before[0] - 1.0).abs() < 1e-14);
    assert!(lost > 1.0 && (after[1] - before[1]).abs() < 1e-4 * lost, "{before:?} {after:?}");
}

#[test]
fn the_vortex_has_its_exact_energy_enstrophy_vorticity_and_spectrum() {
    with_flow(&config(VORTEX), |flow| {
        for (name, exact) in
            [("kinetic_energy", 0.125), ("enstrophy", 0.375), ("dissipation", 0.0075)]
        {
            assert!((measure(flow, name) / exact - 1.0).abs() < 1e-6, "{name}");
        }
        flow.prepare_fields()?;
        let spectrum = flow.spectrum()?;
        // Its wavenumber is the root of three.
        assert!(
            largest(
                spectrum
                    .iter()
                    .map(|[k, energy]| energy - if (k - 2.0).abs() < 0.1 { 0.125 } else { 0.0 })
            ) < 1e-15
        );
        for axis in 0..3 {
            let exact = |[x, y, z]: [f64; 3]| {
                [
                    -x.cos() * y.sin() * z.sin(),
                    -x.sin() * y.cos() * z.sin(),
                    2.0 * x.sin() * y.sin() * z.cos(),
                ][axis]
            };
            let pairs = field(flow, "vorticity", axis).into_iter().zip(positions(flow));
            assert!(largest(pairs.map(|(ours, at)| ours - exact(at))) < 1e-6);
        }
        Ok(())
    })
    .unwrap();
}

#[test]
fn a_spectrum_is_a_mean_along_an_open_axis() {
    let case = config(
        "cells = [40, 15]\nsize = [2, 0.5]\nsides.x = 'outlet'\nstretch.x.ratio = 2\ngas.dynamic_viscosity = 0\n\
         initial = { density = 2, pressure = 9, velocity = [0.5, 'x * sin(12*pi*y)'] }",
    );
    let spectrum = with_flow(&case, |flow| flow.spectrum()).unwrap();
    let step = 4.0 * std::f64::consts::PI;
    let exact = [0.125, 0.0, 0.0, 1.0 / 3.0, 0.0, 0.0, 0.0, 0.0];
    assert_eq!(spectrum.len(), exact.len());
    assert!(
        largest(spectrum.iter().zip(exact).map(|([_, ours], exact)| ours * step - exact)) < 3e-4
    );
}

#[test]
fn a_blow_up_names_its_step_its_place_and_a_remedy() {
    let mut case = config(VORTEX);
    case.time_step = Some(0.1);
    let message = with_flow(&case, |flow| flow.advance(100)).unwrap_err().to_string();
    assert!(
        ["blew up at step", "in cell [", "shorten `dns.time_step`"]
            .iter()
            .all(|part| message.contains(part)),
        "{message}"
    );
}

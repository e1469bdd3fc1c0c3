//! Open sides, sponges and jets.

use haloflux_run::Solver;

use crate::*;

const DUCT: &str = "cells = [100]\nsize = [1]\ngas = { dynamic_viscosity = 0, gas_constant = 0.7142857142857143 }\n";

/// Over the height of a pulse that runs this `way` in gas at this Mach number.
fn echo(keys: &str, mach: f64, way: f64) -> f64 {
    let bump = "1e-3 * exp(-((x - 0.5) / 0.06)^2)";
    let case = config(&format!(
        "{DUCT}{keys}\nend_time = {}\n[initial]\nvelocity = ['{mach} + {way} * {bump}']\npressure = '1/1.4 + {bump}'\ndensity = '1 + {bump}'",
        0.75 / (mach + way).abs()
    ));
    let pressures =
        with_flow(&case, |flow| flow.advance(u64::MAX).map(|()| field(flow, "pressure", 0)));
    1e3 * largest(pressures.unwrap().into_iter().map(|pressure| pressure - 1.0 / 1.4))
}

#[test]
fn a_pulse_leaves_by_any_open_side() {
    for (sides, mach) in [
        ("x = 'outlet'", 0.0),
        ("x_min = 'inlet', x_max = 'outlet'", 0.4),
        ("x_min = 'outlet', x_max = 'inlet'", -0.4),
    ] {
        for way in [1.0, -1.0] {
            let echo = echo(&format!("sides = {{ {sides} }}"), mach, way);
            assert!(echo < 0.02, "{sides}, way {way}: {echo}");
        }
    }
    assert!(echo("sides = { x_min = 'inlet', x_max = 'outlet' }", 1.6, -1.0) < 0.02);
}

#[test]
fn a_sponge_takes_the_echo_of_a_side_that_is_held_firmly() {
    let firm = "sides = { x = 'outlet' }\nrelaxation = 30\n";
    assert!(echo(firm, 0.0, 1.0) > 0.3);
    let damped = echo(&format!("{firm}sponges = [{{ thickness = 0.3, strength = 40 }}]"), 0.0, 1.0);
    assert!(damped < 0.02, "{damped}");
}

#[test]
fn an_inlet_sends_its_temperature_downstream_and_the_speed_settles() {
    let case = config(&format!(
        "{DUCT}end_time = 30\nsides = {{ x_min = 'inlet', x_max = 'outlet' }}\nrelaxation = 1\n\
         initial = {{ velocity = [0.45], temperature = 1, pressure = 0.7 }}\n\
         inlet = {{ velocity = [0.5], temperature = '1 + 0.1 * sin(2*pi*t)' }}"
    ));
    with_flow(&case, |flow| {
        flow.advance(u64::MAX)?;
        let wave = |[x, ..]: [f64; 3]| {
            1.0 + 0.1 * (std::f64::consts::TAU * (30.0 - (x - 0.005) / 0.5)).sin()
        };
        let error = largest(
            field(flow, "temperature", 0)
                .into_iter()
                .zip(positions(flow))
                .map(|(ours, at)| ours - wave(at)),
        );
        assert!(error < 1e-3, "{error}");
        assert!(largest(field(flow, "velocity", 0).into_iter().map(|speed| speed - 0.5)) < 1e-3);
        Ok(())
    })
    .unwrap();
}

#[test]
fn a_vortex_and_a_ring_of_sound_leave_a_box_with_corners() {
    let (swirl, ring) = ("0.5*exp(-(x^2+y^2)/0.02)", "0.01*exp(-(x^2+y^2)/0.01)");
    let case = config(&format!(
        "cells = [48, 48]\nsize = [1, 1]\norigin = [-0.5, -0.5]\nend_time = 6\ngas.dynamic_viscosity = 1e-5\n\
         sides = {{ x_min = 'inlet', x_max = 'outlet', y = 'outlet' }}\n\
         initial = {{ velocity = ['0.3 - y*{swirl}', 'x*{swirl}'], density = '1 + {ring}', pressure = '1/1.4 + {ring}' }}"
    ));
    with_flow(&case, |flow| {
        let before = measure(flow, "enstrophy");
        flow.advance(u64::MAX)?;
        let left = (
            measure(flow, "enstrophy") / before,
            largest(field(flow, "pressure", 0).into_iter().map(|own| own - 1.0 / 1.4)),
        );
        assert!(left.0 < 1e-3 && left.1 < 2e-4, "{left:?}");
        Ok(())
    })
    .unwrap();
}

#[test]
fn a_jet_has_its_speed_and_its_perturbation_which_the_seed_picks() {
    let run = |seed: u64| {
        let case = config(&format!(
            "cells = [16, 41]\nsize = [2, 4.1]\nend_time = 40\naverages = {{ from = 2, every = 1 }}\n\
             sides = {{ x_min = 'inlet', x_max = 'outlet', y = 'outlet' }}\nrelaxation = 1\ngas.dynamic_viscosity = 0.01\n\
             initial = {{ velocity = [0.2, 0], density = 1, pressure = 3 }}\n\
             jet = {{ diameter = 1, velocity = 1, thickness = 0.1, perturbation = 0.05, seed = {seed} }}"
        ));
        with_flow(&case, |flow| {
            flow.advance(u64::MAX)?;
            let (middle, edge) = (16 * 20, 16 * 25);
            Ok((
                field(flow, "velocity_mean", 0)[middle],
                field(flow, "velocity_variance", 1)[edge].sqrt(),
                flow.state_hash()?,
            ))
        })
        .unwrap()
    };
    let [first, second] = [1, 2].map(run);
    for (speed, wobble, _) in [first, second] {
        assert!(
            (speed - 1.0).abs() < 0.03 && (wobble / 0.05 - 1.0).abs() < 0.2,
            "{speed} {wobble}"
        );
    }
    assert_ne!(first.2, second.2);
}

#[test]
fn an_inlet_that_turns_unsound_is_named() {
    let case = config(&format!(
        "{DUCT}sides = {{ x_min = 'inlet', x_max = 'outlet' }}\ninitial = {{ velocity = [0.5], temperature = 1, pressure = 0.7 }}\n\
         inlet.velocity = ['0.5 * sqrt(1 - t)']"
    ));
    let message = with_flow(&case, |flow| flow.advance(1000)).unwrap_err().to_string();
    assert!(message.contains("`inlet.velocity`: must be finite"), "{message}");
}

#[test]
fn noise_dies_away_in_any_box_of_open_sides() {
    let boxes = [
        ("[20, 17]", "x_min = 'inlet', x_max = 'outlet', y = 'outlet'", "0.3, 0"),
        ("[20, 17]", "x_min = 'inlet', x_max = 'outlet', y = 'outlet'", "0.05, 0.02"),
        ("[20, 17]", "x_min = 'inlet', x_max = 'outlet', y = 'outlet'", "1.5, 0"),
        (
            "[20, 17]",
            "x_min = 'inlet', x_max = 'outlet', y_min = 'outlet', y_max = 'inlet'",
            "0.4, -0.2",
        ),
        ("[20, 17]", "x = 'outlet', y = 'outlet'", "-0.3, 0.5"),
        ("[20, 8]", "x_min = 'inlet', x_max = 'outlet'", "0.7, 0.1"),
        (
            "[12, 11, 10]",
            "x_min = 'inlet', x_max = 'outlet', y = 'outlet', z = 'outlet'",
            "0.3, 0, 0",
        ),
    ];
    for (cells, sides, velocity) in boxes {
        let size = if cells.matches(',').count() == 1 { "[1, 1]" } else { "[1, 1, 1]" };
        let case = config(&format!(
            "cells = {cells}\nsize = {size}\nsides = {{ {sides} }}\ngas.dynamic_viscosity = 1e-5\n\
             initial = {{ velocity = [{velocity}], density = 1, pressure = '1/1.4 + 1e-3*sin(977*x*x + 613*y*x + 331*z*y)' }}"
        ));
        let changes = with_flow(&case, |flow| {
            let mut change_after = |steps| {
                flow.advance(steps)?;
                let before = field(flow, "pressure", 0);
                flow.advance(35)?;
                Ok(largest(
                    field(flow, "pressure", 0)
                        .into_iter()
                        .zip(before)
                        .map(|(now, before)| now - before),
                ))
            };
            Ok([change_after(0), change_after(3000)]
                .map(|change: Result<f64>| change.unwrap_or(f64::NAN)))
        });
        let [first, last] = changes.unwrap();
        assert!(last < 0.01 * first, "{sides} at {velocity}: from {first:e} to {last:e}");
    }
}

#[test]
fn what_flows_along_an_outlet_is_carried_on_whichever_way_the_flow_leans() {
    for lean in [-1e-6, 0.0, 1e-6] {
        let case = config(&format!(
            "cells = [24, 12]\nsize = [1, 1]\nsides.y = 'outlet'\nend_time = 1\ngas = {{ dynamic_viscosity = 0, gas_constant = 1 }}\n\
             initial = {{ velocity = [0.5, {lean:e}], pressure = 1, temperature = '1 + 0.2*sin(2*pi*x)' }}"
        ));
        let error = with_flow(&case, |flow| {
            flow.advance(u64::MAX)?;
            let exact = |[x, ..]: [f64; 3]| 1.0 - 0.2 * (std::f64::consts::TAU * x).sin();
            Ok(largest(
                field(flow, "temperature", 0)
                    .into_iter()
                    .zip(positions(flow))
                    .map(|(ours, at)| ours - exact(at)),
            ))
        });
        assert!(error.as_ref().is_ok_and(|&error| error < 1e-4), "{lean}: {error:?}");
    }
}

#[test]
fn an_even_shear_stays_as_it_is_up_to_the_ends_of_a_stretched_axis() {
    let case = config(
        "cells = [4, 40]\nsize = [1, 1]\nsides.y = 'outlet'\nstretch.y.ratio = 4\nend_time = 2\ngas.dynamic_viscosity = 0.02\n\
         initial = { velocity = ['0.01 * y', 0], pressure = 1, density = 1 }",
    );
    let error = with_flow(&case, |flow| {
        flow.advance(u64::MAX)?;
        Ok(largest(
            field(flow, "velocity", 0)
                .into_iter()
                .zip(positions(flow))
                .map(|(ours, at)| ours - 0.01 * at[1]),
        ))
    });
    assert!(error.as_ref().is_ok_and(|&error| error < 1e-5), "{error:?}");
}

#[test]
fn an_inlet_has_the_whole_amplitude_and_the_density_that_it_is_given() {
    let case = config(&format!(
        "{DUCT}sides = {{ x_min = 'inlet', x_max = 'outlet' }}\nend_time = 6\naverages = {{ from = 4, every = 1 }}\n\
         initial = {{ velocity = [0.3], temperature = 1, density = 1 }}\ninlet = {{ velocity = ['0.3 + 0.01*sin(8*pi*t)'], density = 1.02 }}"
    ));
    let [variance, density] = with_flow(&case, |flow| {
        flow.advance(u64::MAX)
            .map(|()| ["velocity_variance", "density_mean"].map(|name| field(flow, name, 0)[0]))
    })
    .unwrap();
    assert!(
        (variance / 5e-5 - 1.0).abs() < 0.03 && (density - 1.02).abs() < 2e-3,
        "{variance} {density}"
    );
}

#[test]
fn an_inlet_that_has_not_reached_its_speed_says_so() {
    let warnings = |start: f64| {
        let case = config(&format!(
            "{DUCT}sides = {{ x_min = 'inlet', x_max = 'outlet' }}\nend_time = 0.1\n\
             initial = {{ velocity = [{start}], temperature = 1, density = 1 }}\ninlet.velocity = [0.2]"
        ));
        with_flow(&case, |flow| {
            flow.advance(u64::MAX)
                .and_then(|()| flow.diagnose())
                .map(|_| flow.hooks().warnings().concat())
        })
        .unwrap()
    };
    assert!(warnings(0.0).contains("too slow"), "{}", warnings(0.0));
    assert_eq!(warnings(0.2), "");
}

#[test]
fn a_stretched_plane_has_its_exact_mass_and_a_vorticity_with_a_sign() {
    let case = config(
        "cells = [4, 40]\nsize = [2, 3]\nsides.y = 'outlet'\nstretch.y.ratio = 4\ngas.dynamic_viscosity = 0\n\
         initial = { velocity = ['0.01 * y', 0], pressure = 1, density = 1 }",
    );
    with_flow(&case, |flow| {
        assert!((measure(flow, "mass") - 6.0).abs() < 1e-13);
        assert!(largest(field(flow, "vorticity", 0).into_iter().map(|spin| spin + 0.01)) < 1e-5);
        Ok(())
    })
    .unwrap();
}

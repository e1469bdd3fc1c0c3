use haloflux_core::space::length;
use haloflux_fem::{FemConfig, Mode, Preconditioner};
use haloflux_run::{Convergence, Solver};

use crate::{BEND, CAVITY, CHANNEL, alone, config, on, result, solved, threads};

fn iterations(config: &FemConfig) -> f64 {
    solved(config, |flow| result(flow, "gmres_iterations"))
}

#[test]
fn iterations_grow_by_less_than_half_with_each_refinement() {
    // A mesh of one part is solved almost exactly, so each of these has more.
    for mut config in [CHANNEL, CAVITY, &BEND.replace("10, 5, 4", "12, 6, 5")].map(config) {
        config.mesh.part_nodes = None;
        let counts = [0, 1, 2].map(|refine| {
            config.mesh.refine = refine;
            iterations(&config)
        });
        assert!(counts.windows(2).all(|pair| pair[1] <= 1.5 * pair[0]), "{counts:?}: {config:?}");
    }
}

#[test]
fn every_mode_and_preconditioner_gives_one_answer() {
    let mut config = config(BEND);
    let mut drags = Vec::new();
    for preconditioner in [Preconditioner::Multigrid, Preconditioner::Diagonal] {
        for mode in [Mode::MatrixFree, Mode::Sparse] {
            (config.fem.mode, config.fem.preconditioner, config.fem.gmres_restart) =
                (mode, preconditioner, Some(20));
            drags.push(solved(&config, |flow| result(flow, "force_x")));
        }
    }
    assert!(drags.iter().all(|drag| (drag / drags[0] - 1.0).abs() < 1e-6), "{drags:?}");
}

#[test]
fn the_true_residual_meets_the_tolerance() {
    let largest = |flow: &mut haloflux_fem::Fem| {
        let residuals = flow.residual_after(&vec![[0.0; 4]; flow.nodes().count()])?;
        Ok(residuals.as_flattened().iter().map(|value| value.abs()).fold(0.0, f64::max))
    };
    let config = config(CHANNEL);
    let (first, last) = (alone(&config, largest), solved(&config, largest));
    assert!(last < 1e-8 * first, "{last:e} of {first:e}");
}

#[test]
fn an_atmosphere_or_gravity_does_not_drown_a_slow_flow() {
    let slow = CHANNEL.replace("'1.2 *", "'1.2e-3 *").replace("1e-3,", "1e-6,");
    let pressed = slow.replace("outlet = {}", "outlet.pressure = 101325");
    let heavy = slow
        .replace("outlet = {}", "outlet.pressure = '-9.81 * y'")
        .replace("1e-6,", "1e-6, force = [0, -9.81],");
    for times in [(None, None), (Some(20.0), Some(100.0))] {
        let drags = [&slow, &pressed, &heavy].map(|text| {
            let mut config = config(text);
            (config.fem.time_step, config.fem.end_time) = times;
            solved(&config, |flow| result(flow, "cd"))
        });
        assert!(drags.iter().all(|drag| (drag / drags[0] - 1.0).abs() < 1e-3), "{drags:?}");
    }
}

#[test]
fn hard_flows_converge() {
    let plate = "
        fem.viscosity = 1e-5
        mesh.plate = { cells = [48, 32], stretch = 300 }
        boundaries = { plate = 'wall', symmetry = 'slip', inlet.inlet.velocity = [1, 0], outlet.outlet = {}, farfield.outlet = {} }";
    let [mut creeping, mut fast, mut sudden] = [plate, CAVITY, CHANNEL].map(config);
    (creeping.fem.viscosity, fast.fem.viscosity) = (1.0, 3e-4);
    (sudden.mesh.refine, sudden.fem.time_step, sudden.fem.end_time) = (3, Some(1e-4), Some(1e-4));
    for config in [config(plate), creeping, fast, sudden] {
        let each = solved(&config, |flow| {
            Ok(result(flow, "gmres_iterations")? / result(flow, "newton_iterations")?)
        });
        assert!(each < 15.0, "{each}: {config:?}");
    }
}

#[test]
fn ill_conditioned_flows_converge_without_a_stall() {
    // Parts cut the planes across which its cells are flat.
    let duct = "
        fem.viscosity = 0.01
        mesh = { box = { cells = [12, 11, 11], size = [100, 1, 1] }, part_nodes = 128 }
        boundaries = { x_min.inlet.velocity = [1, 0, 0], x_max.outlet = {}, y_min = 'wall', y_max = 'wall', z_min = 'wall', z_max = 'wall' }";
    // At Re 500, little but friction sets the profile that enters.
    let sucked = "
        fem.viscosity = 0.002
        mesh.box = { cells = [60, 20], size = [4, 1] }
        boundaries = { x_min.outlet.pressure = 0.064, x_max.outlet = {}, y_min = 'wall', y_max = 'wall' }";
    for (text, exact) in [(duct, 1.0), (sucked, 2.0 / 3.0)] {
        let [rate, steps] =
            solved(&config(text), |flow| Ok([result(flow, "x_max.outflow")?, flow.step() as f64]));
        assert!((rate / exact - 1.0).abs() < 0.02 && steps <= 10.0, "{rate} after {steps}: {text}");
    }
}

#[test]
fn a_flow_that_is_solved_from_the_start_takes_no_iteration() {
    let resting = CAVITY.replace("[1, 0]", "[0, 0]") + "\nfem.force = [0, -9.81]";
    let uniform = "
        fem = { viscosity = 1e-3, initial = { velocity = [0.3, 0], pressure = 1e5 } }
        mesh.box = { cells = [9, 7], jitter = 0.2 }
        boundaries = { x_min.inlet.velocity = [0.3, 0], x_max.outlet.pressure = 1e5, y_min = 'slip', y_max = 'slip' }";
    for (mut config, speed) in [(config(&resting), 0.0), (config(uniform), 0.3)] {
        for times in [(None, None), (Some(0.1), Some(0.5))] {
            (config.fem.time_step, config.fem.end_time) = times;
            solved(&config, |flow| {
                assert!(flow.nodes().all(|node| (length(node.velocity) - speed).abs() < 1e-14));
                assert!(flow.diagnose()?.0.iter().all(|(_, value)| value.is_finite()));
                assert_eq!(result(flow, "gmres_iterations")?, 0.0);
                Ok(())
            });
        }
    }
}

#[test]
fn a_tolerance_that_is_not_met_is_never_a_success() {
    let mut config = config(CAVITY);
    config.fem.residual_drop = Some(25.0);
    let convergence = alone(&config, |flow| flow.advance(12).map(|()| flow.status().convergence));
    assert!(matches!(convergence, Some(Convergence::Short { .. })));
    (config.fem.residual_drop, config.fem.time_step) = (None, Some(0.1));
    (config.fem.newton_iterations, config.fem.gmres_iterations) = (Some(2), Some(1));
    let error = on(&config, 2, threads(1), |flow| flow.advance(1)).unwrap_err();
    assert_eq!(error.exit_status(), 3);
    assert!(error.to_string().contains("step 1, to t = 0.1, has not converged"), "{error}");
    assert!(error.to_string().contains("GMRES left"), "{error}");
}

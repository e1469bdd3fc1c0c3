//! The finite-element solver through its public interface.

mod accuracy;
mod bad_input;
mod frame;
mod heat;
mod jacobian;
mod periodic;
mod same_bits;
mod solving;
mod tracers;
mod walls;

use haloflux_core::Result;
use haloflux_core::comm::in_process;
use haloflux_fem::{Fem, FemConfig};
use haloflux_run::{Context, Convergence, Solver, Tuning};

/// A cylinder in a channel, coarsely.
const CHANNEL: &str = "
    fem = { viscosity = 1e-3, forces.on = ['cylinder'] }
    mesh.channel = { cells = [32, 10], size = [2.2, 0.41], center = [0.2, 0.2], radius = 0.05 }
    [boundaries]
    inlet.inlet.velocity = ['1.2 * y * (0.41 - y) / 0.41^2', 0]
    outlet.outlet = {}
    walls = 'wall'
    cylinder = 'wall'";

/// A bent duct in 3D with every kind of boundary, and flow into its outlet.
const BEND: &str = "
    mesh = { ring = { cells = [10, 5, 4], radii = [1, 2], angle = 90 }, part_nodes = 40 }
    [fem]
    viscosity = 0.02
    density = 3
    force = ['y', 0, -1]
    initial.velocity = ['sin(3 * z)', 'x * y', 'cos(2 * x)']
    [boundaries]
    start.inlet.velocity = [0, 0, '1 + y']
    end.outlet = { pressure = 'z', damps_backflow = true }
    inner = 'wall'
    outer = 'slip'
    y_min = 'symmetry'
    y_max.velocity = ['-z / 2', 0, 'x / 2']";

/// A square with a lid that slides.
const CAVITY: &str = "
    fem.viscosity = 0.01
    mesh.box = { cells = [24, 24], jitter = 0.1 }
    boundaries = { x_min = 'wall', x_max = 'wall', y_min = 'wall', y_max.velocity = [1, 0] }";

fn config(text: &str) -> FemConfig {
    toml::from_str(text).unwrap()
}

/// What `job` makes of a flow on each of so many ranks.
fn on<R: Send>(
    config: &FemConfig,
    ranks: usize,
    tuning: Tuning,
    job: impl Fn(&mut Fem) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    in_process(ranks, |comm| job(&mut Fem::new(config, &Context::new(comm, tuning)?)?))
}

fn threads(count: usize) -> Tuning {
    let mut tuning = Tuning::default();
    tuning.threads = Some(count);
    tuning
}

fn alone<R: Send>(config: &FemConfig, job: impl Fn(&mut Fem) -> Result<R> + Sync) -> R {
    on(config, 1, threads(1), job).unwrap().swap_remove(0)
}

/// Runs `job` on a flow that has converged, or reached its end.
fn solved<R: Send>(config: &FemConfig, job: impl Fn(&mut Fem) -> Result<R> + Sync) -> R {
    alone(config, |flow| {
        let steps = flow.status().steps_left.unwrap_or(40);
        flow.advance(steps)?;
        assert!(
            matches!(flow.status().convergence, None | Some(Convergence::Reached)),
            "{:?}",
            flow.status().convergence
        );
        job(flow)
    })
}

fn result(flow: &mut Fem, name: &str) -> Result<f64> {
    Ok(flow.diagnose()?.get(name).unwrap_or_else(|| panic!("there is no `{name}`")))
}

//! The loads on the faces of the body, and the parts of its force.

use haloflux_core::space::{dot, length};
use haloflux_io::WallFacet;
use haloflux_run::Solver;

use crate::{CHANNEL, config, result, solved};

#[test]
fn the_loads_on_a_cylinder_add_up_to_the_parts_of_its_drag() {
    let (walls, split, drag) = solved(&config(&CHANNEL.replace("[32, 10]", "[64, 20]")), |flow| {
        let drag = result(flow, "force_x")?;
        Ok((flow.hooks().surface()?.unwrap(), flow.hooks().statistics(), drag))
    });
    let normal = |facet: &WallFacet| WallFacet::normal(facet.corners, 2);
    let pressure: f64 =
        walls.facets.iter().map(|facet| -normal(facet)[0] * facet.loads[0].pressure).sum();
    let friction: f64 =
        walls.facets.iter().map(|facet| length(normal(facet)) * facet.loads[0].shear[0]).sum();
    let [pushed, rubbed] =
        ["pressure_force_x", "friction_force_x"].map(|name| split.get(name).unwrap());
    assert!(
        (pressure / pushed - 1.0).abs() < 1e-9 && (friction / rubbed - 1.0).abs() < 0.05,
        "{pressure}, {friction}, {split:?}"
    );
    assert!(
        ((pushed + rubbed) / drag - 1.0).abs() < 1e-12 && (0.3..0.4).contains(&(rubbed / drag))
    );
}

/// A plate that slides at a speed t over a very viscous gap of 0.5 meets a stress of 2 μ t.
#[test]
fn a_sliding_plate_has_couettes_shear_and_its_mean_is_over_the_second_half() {
    let case = "mesh.box = { cells = [3, 6, 3], size = [1, 0.5, 1] }
        fem = { viscosity = 100, density = 2, time_step = 0.1, end_time = 1, forces.on = ['y_min'] }
        [boundaries]
        y_min = 'wall'
        y_max.velocity = ['t', 0, 0]
        x_min.velocity = ['2 * y * t', 0, 0]
        x_max.velocity = ['2 * y * t', 0, 0]
        z_min = 'symmetry'
        z_max = 'symmetry'";
    let walls = solved(&config(case), |flow| flow.hooks().surface()).unwrap();
    assert!(walls.has_means && walls.facets.len() == 18);
    for facet in walls
        .facets
        .iter()
        .filter(|facet| facet.corners.iter().all(|corner| (0.1..0.9).contains(&corner[0])))
    {
        assert!(dot(WallFacet::normal(facet.corners, 3), [0.0, 1.0, 0.0]) > 0.0);
        let shears = facet.loads.map(|load| load.shear[0] / 400.0);
        assert!((shears[0] - 1.0).abs() < 0.01 && (shears[1] - 0.8).abs() < 0.01, "{shears:?}");
    }
}

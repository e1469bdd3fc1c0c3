//! The loads on walls, and the parts of a force.

use haloflux_core::space::{difference, length, scaled, sum};
use haloflux_io::{WallFacet, WallSurface};
use haloflux_run::{Diagnostics, Solver};

use crate::caps::{PIPE, duct};
use crate::{after, assert_near, case, serial};

fn walls(keys: &str) -> (WallSurface, Diagnostics) {
    after(&case(keys), u64::MAX, 1, serial(), |flow| {
        Ok((flow.hooks().surface()?.unwrap(), flow.hooks().statistics()))
    })
    .unwrap()
}

/// The forces of the pressure and of the shear on all facets, and their area.
fn integrals(walls: &WallSurface) -> ([f64; 3], [f64; 3], f64) {
    walls.facets.iter().fold(Default::default(), |(pressure, shear, area), facet| {
        let (normal, load) = (WallFacet::normal(facet.corners, walls.dimensions), facet.loads[0]);
        (
            difference(pressure, scaled(normal, load.pressure)),
            sum(shear, scaled(load.shear, length(normal))),
            area + length(normal),
        )
    })
}

#[test]
fn a_slanted_pipe_has_poiseuilles_shear_and_its_caps_are_no_walls() {
    let (found, _) = walls(&duct(
        PIPE,
        "outlet.pressure = 48",
        "viscosity = 0.5\nspeed = 1\nresolution = 12\nend_time = 4",
    ));
    let (_, shear, area) = integrals(&found);
    assert_near(area, 3.0 * std::f64::consts::PI, 0.005);
    assert_near(length(shear) / area, 4.0, 0.03);
}

/// Schäfer and Turek's steady cylinder. Their pressures before and behind it differ by 0.1175.
#[test]
fn the_loads_on_a_cylinder_add_up_to_the_parts_of_its_drag() {
    let (found, results) = walls(
        "size = [1.2, 0.41]\nviscosity = 1e-3\ncell_size = 0.0025625\nlevels = 3\nend_time = 14\nlattice_speed = 0.05
        solids = [{ cylinder = { center = [0.2, 0.2], radius = 0.05 } }]
        sides = { x_min.inlet = { velocity = [0.2, 0], profile = 'parabolic' }, x_max = 'outlet' }",
    );
    let ((pressure, shear, _), result) = (integrals(&found), |name| results.get(name).unwrap());
    assert_near(pressure[0], result("pressure_force_x"), 0.01);
    assert_near(shear[0], result("friction_force_x"), 0.04);
    assert_near(result("cd_pressure") + result("cd_friction"), 5.5795, 0.015);
    let end = |sign: f64| {
        found
            .facets
            .iter()
            .max_by(|a, b| (sign * a.corners[0][0]).total_cmp(&(sign * b.corners[0][0])))
            .unwrap()
            .loads[0]
            .pressure
    };
    assert_near(end(-1.0) - end(1.0), 0.1175, 0.01);
}

/// The walls hold the force on the fluid.
#[test]
fn a_modelled_wall_shows_the_stress_that_it_carries() {
    let (found, results) = walls(
        "size = [0.2, 2.2]\ncell_size = 0.05\nlength = 2\nviscosity = 5e-4\nforce = [1, 0]\nspeed = 20\nlattice_speed = 0.08\nend_time = 80
        sides.x = 'periodic'\nsolids = [{ name = 'duct', flow = 'inside', box = { min = [-1, 0.11], max = [1, 2.11] } }]",
    );
    let (_, shear, area) = integrals(&found);
    assert_near(shear[0] / area, 1.0, 0.06);
    assert_near(results.get("friction_force_x").unwrap(), 0.4, 0.02);
}

//! Three dimensions, and a radius for x.

use std::f64::consts::PI;

use haloflux_hydro::Hydro;
use haloflux_run::Solver;

use crate::{Problem, assert_close, case};

#[test]
fn a_flow_that_is_uniform_along_any_axis_is_that_of_2d() {
    // The plane's axes are `a` and `b`, and `spread` puts their values and the third's in order.
    let run = |[a, b]: [&str; 2], spread: &(dyn Fn([&str; 3]) -> String + Sync)| {
        let velocity = [format!("'0.3 * sin(3 * {b})'"), format!("'0.2 * {a}'")];
        let config = case(&format!(
            "cells = {}\nsize = {}\nend_time = 0.4\nsides = {{ {a}_max = 'outlet' }}\n\
             states = [{{ density = '1 + {a} * {b}', pressure = 'if(({a} - 0.4)^2 + {b}^2 < 0.1, 9, 0.5)', velocity = {} }}]",
            spread(["21", "13", "3"]),
            spread(["1", "0.8", "9"]),
            spread([&velocity[0], &velocity[1], "0"]),
        ));
        let totals = config.alone(|gas| gas.advance(u64::MAX).and_then(|()| gas.totals())).unwrap();
        [totals.mass, totals.internal_energy, totals.kinetic_energy].map(|sum| sum / totals.volume)
    };
    let flat = run(["x", "y"], &|[a, b, _]| format!("[{a}, {b}]"));
    for solid in [
        run(["x", "y"], &|[a, b, c]| format!("[{a}, {b}, {c}]")),
        run(["x", "z"], &|[a, b, c]| format!("[{a}, {c}, {b}]")),
        run(["y", "z"], &|[a, b, c]| format!("[{c}, {a}, {b}]")),
    ] {
        (0..3).for_each(|nth| assert_close(solid[nth], flat[nth], 1e-11));
    }
}

#[test]
fn closed_cases_keep_mass_and_energy_in_every_geometry_even_in_cold_gas() {
    for (grid, centre, velocity, volume) in [
        (
            "cells = [13, 11, 9]\nsize = [1, 1, 1]\nsides.z = 'periodic'",
            "0.2, 0.3, 0.4",
            "'-3 * x', 'sin(9 * x)', 2",
            1.0,
        ),
        (
            "cells = [23, 19]\nsize = [1, 2]\ngeometry = 'axisymmetric'",
            "0, 0.7",
            "'-3 * x', 'sin(9 * x)'",
            2.0 * PI,
        ),
        (
            "cells = [60]\nsize = [1]\norigin = [1]\ngeometry = 'axisymmetric'",
            "1.5",
            "-2",
            3.0 * PI,
        ),
        ("cells = [60]\nsize = [1]\ngeometry = 'spherical'", "0.5", "'-3 * x'", 4.0 * PI / 3.0),
    ] {
        let config = case(&format!(
            "{grid}\nstates = [{{ density = 1, pressure = 0, velocity = [{velocity}] }},\
             {{ sphere = {{ center = [{centre}], radius = 0.2 }}, density = '2 + x', deposit = 0.25 }}]"
        ));
        let ends =
            config.alone(|gas| Ok([gas.totals()?, gas.advance(300).and_then(|()| gas.totals())?]));
        let [before, after] = ends.unwrap();
        assert_close(before.volume, volume, 1e-14);
        assert_close(before.internal_energy, 0.25, 1e-14);
        assert_close(after.mass, before.mass, 1e-13);
        assert_close(
            after.internal_energy + after.kinetic_energy,
            0.25 + before.kinetic_energy,
            1e-13,
        );
    }
}

#[test]
fn a_sphere_and_a_cylinder_ring_at_their_own_frequencies() {
    // The first zeros of the slopes of sin(r) / r, and of Bessel's J₀, which is given by its series.
    let terms = (1..9).rev().map(|nth| format!("(3.831706 * x / {})^2", 2 * nth));
    let bessel = terms.fold("1".to_owned(), |rest, term| format!("1 - {term} * ({rest})"));
    for (geometry, wavenumber, mode) in [
        ("spherical", 4.493_409, "sin(4.493409 * x) / (4.493409 * x)".into()),
        ("axisymmetric", 3.831_706, bessel),
    ] {
        let config = case(&format!(
            "geometry = '{geometry}'\ncells = [100]\nsize = [1]\nend_time = {}\n\
             states = [{{ density = '1 + 1e-5 * ({mode})', pressure = '1 / 1.4 + 1e-5 * ({mode})' }}]",
            // After five periods and a sixth, it has half its height.
            (10.0 + 1.0 / 3.0) * PI / wavenumber
        ));
        let height = |gas: &Hydro| gas.cell([20]).unwrap()[0] - 1.0;
        let heights =
            config.alone(|gas| Ok([height(gas), gas.advance(u64::MAX).map(|()| height(gas))?]));
        let [before, after] = heights.unwrap();
        assert_close(after, 0.5 * before, 0.01);
    }
}

#[test]
fn a_tube_along_the_axis_is_a_planar_one() {
    let tube = |geometry: &str| {
        let config = case(&format!(
            "geometry = '{geometry}'\ncells = [5, 80]\nsize = [1, 1]\nend_time = 0.2\n\
             states = [{{ density = 'if(y < 0.5, 1, 0.125)', pressure = 'if(y < 0.5, 1, 0.1)' }}]"
        ));
        config.alone(|gas| {
            gas.advance(u64::MAX).map(|()| [0, 4].map(|x| gas.cell([x, 60]).unwrap()[0]))
        })
    };
    let (planar, curved) = (tube("planar").unwrap(), tube("axisymmetric").unwrap());
    curved.into_iter().for_each(|density| assert_close(density, planar[0], 1e-9));
}

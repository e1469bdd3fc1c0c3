//! The cumulant collision and the eddy viscosity.

use std::f64::consts::TAU;

use haloflux_core::grid::Region;
use haloflux_run::Solver;

use crate::{after, assert_near, case, field, serial};

/// The central moment of these orders of a solver with one cell. The density beyond 1 is at rest, and
/// is left out.
fn moment(flow: &haloflux_lbm::Lbm, orders: [i32; 3]) -> f64 {
    let (velocities, weights) = (flow.stencil().velocities(), flow.stencil().weights());
    let stored = |q: usize| {
        let mut value = [0.0];
        flow.read_populations(q, Region::single([0; 3]), &mut value);
        value[0]
    };
    let excess: f64 = (0..weights.len()).map(stored).sum();
    let mean = |of: &dyn Fn([f64; 3]) -> f64| {
        let term = |q: usize| {
            (stored(q) + weights[q] * (1.0 - excess)) * of(velocities[q].map(|along| along as f64))
        };
        (0..weights.len()).map(term).sum::<f64>()
    };
    let u = [0, 1, 2].map(|axis| mean(&|c| c[axis]));
    mean(&|c| (0..3).map(|axis| (c[axis] - u[axis]).powi(orders[axis])).product())
}

#[test]
fn no_cumulant_above_the_second_order_survives() {
    let cell = case(
        "cells = [1, 1, 1]\nsides.x = 'periodic'\nsides.y = 'periodic'\nsides.z = 'periodic'\ntau = 0.6\ncollision = 'cumulant'",
    );
    after(&cell, 0, 1, serial(), |flow| {
        for q in 0..27 {
            flow.write_populations(q, Region::single([0; 3]), &[0.004 * (q as f64 * 2.4).sin()]);
        }
        let sheared = moment(flow, [1, 1, 0]);
        flow.advance(1)?;
        let k = |x, y, z| moment(flow, [x, y, z]);
        let [a, b, c, xy, xz, yz] =
            [k(2, 0, 0), k(0, 2, 0), k(0, 0, 2), k(1, 1, 0), k(1, 0, 1), k(0, 1, 1)];
        assert_near(xy, (1.0 - 1.0 / 0.6) * sheared, 1e-12);
        let sixth =
            a * b * c + 2.0 * (a * yz * yz + b * xz * xz + c * xy * xy) + 8.0 * xy * xz * yz;
        let even = [
            (k(2, 2, 0), a * b + 2.0 * xy * xy),
            (k(2, 0, 2), a * c + 2.0 * xz * xz),
            (k(0, 2, 2), b * c + 2.0 * yz * yz),
            (k(2, 1, 1), a * yz + 2.0 * xy * xz),
            (k(1, 2, 1), b * xz + 2.0 * xy * yz),
            (k(1, 1, 2), c * xy + 2.0 * xz * yz),
            (k(2, 2, 2), sixth),
        ];
        let odd = Region::from_shape([3; 3])
            .indices()
            .filter(|orders| orders.iter().sum::<i64>() % 2 == 1);
        for (ours, gaussian) in
            even.into_iter().chain(odd.map(|[x, y, z]| (k(x as i32, y as i32, z as i32), 0.0)))
        {
            assert!((ours - gaussian).abs() < 1e-15, "{ours} against {gaussian}");
        }
        Ok(())
    })
    .unwrap();
}

#[test]
fn the_cumulant_collision_gives_d3q19_the_moments_that_it_shares_with_d3q27() {
    let moments = |stencil: &str| {
        let cell = case(&format!(
            "cells = [1, 1, 1]\nsides = {{ x = 'periodic', y = 'periodic', z = 'periodic' }}\ntau = 0.6
             collision = 'cumulant'\nstencil = '{stencil}'\ninitial = {{ velocity = [0.05, -0.08, 0.03], pressure = 0.01 }}"
        ));
        after(&cell, 0, 1, serial(), |flow| {
            // Both stencils list the same 19 velocities first.
            for q in 0..19 {
                let mut value = [0.0];
                flow.read_populations(q, Region::single([0; 3]), &mut value);
                flow.write_populations(
                    q,
                    Region::single([0; 3]),
                    &[value[0] + 0.004 * (q as f64 * 2.4).sin()],
                );
            }
            flow.advance(1)?;
            let planar = Region::from_shape([3; 3]).indices().filter(|orders| orders.contains(&0));
            Ok(Vec::from_iter(planar.map(|orders| moment(flow, orders.map(|order| order as i32)))))
        })
        .unwrap()
    };
    for (ours, full) in moments("D3Q19").into_iter().zip(moments("D3Q27")) {
        assert!((ours - full).abs() < 1e-15, "{ours} against {full}");
    }
}

#[test]
fn the_cumulant_viscosity_errs_only_by_the_fourth_power_of_the_speed() {
    for (layer, axes, depth) in [("", "", ""), (", 1", ", z = 'periodic'", ", 0")] {
        let viscosity = |drift: f64| {
            let vortices = case(&format!(
                "cells = [48, 48{layer}]\nsides = {{ x = 'periodic', y = 'periodic'{axes} }}\nviscosity = 0.05\ncollision = 'cumulant'
                 initial = {{ taylor_green = 1e-4, velocity = [{drift}, 0{depth}] }}"
            ));
            after(&vortices, 200, 1, serial(), |flow| {
                let energy = |flow: &_| {
                    field(flow, "velocity")
                        .chunks(3)
                        .map(|u| (u[0] - drift).powi(2) + u[1] * u[1])
                        .sum::<f64>()
                };
                let before = energy(flow);
                flow.advance(400)?;
                Ok((before / energy(flow)).ln() / (400.0 * 4.0 * (TAU / 48.0).powi(2)))
            })
            .unwrap()
        };
        assert_near(viscosity(0.0), 0.05, 0.005);
        // The lattice's missing third moment would cost 2.25 drift²: 3.5% and 14%.
        let [slow, fast] = [0.125, 0.25].map(|drift| viscosity(drift) / viscosity(0.0) - 1.0);
        assert!(slow.abs() < 0.0035 && (fast / slow).log2() > 3.5, "{slow} and {fast}");
    }
}

#[test]
fn the_eddy_viscosity_gives_a_channel_the_profile_of_theory() {
    const FORCE: f64 = 1e-5;
    const VISCOSITY: f64 = 0.01;
    const SQUARED: f64 = 0.25;
    for (grid, collision) in [("", "bgk"), ("", "cumulant"), ("1, ", "trt"), ("1, ", "cumulant")] {
        let (axes, force) = if grid.is_empty() { ("", "") } else { (", y = 'periodic'", ", 0") };
        let channel = case(&format!(
            "cells = [1, {grid}24]\nsides = {{ x = 'periodic'{axes} }}\nviscosity = {VISCOSITY}\nforce = [{FORCE}, 0{force}]\ncollision = '{collision}'\nsmagorinsky = 0.5"
        ));
        let speeds =
            after(&channel, 80_000, 1, serial(), |flow| Ok(field(flow, "velocity"))).unwrap();
        // The stress (viscosity + C² slope) slope balances the force, from the middle outwards.
        let drop = |y: f64| {
            ((VISCOSITY * VISCOSITY + 4.0 * SQUARED * FORCE * y).powf(1.5)
                / (6.0 * SQUARED * FORCE)
                - VISCOSITY * y)
                / (2.0 * SQUARED)
        };
        assert_near(speeds[3 * 12] - speeds[3 * 22], drop(10.5) - drop(0.5), 2e-3);
    }
}

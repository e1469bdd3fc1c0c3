//! Stencils on refined fields, and on jagged chunks.

use std::f64::consts::{PI, TAU};

use haloflux_core::comm::in_process;
use haloflux_core::grid::{BoxHalo, Condition, Domain, FaceHalo, FieldShape, RefinedField, Split};
use haloflux_core::space::Bounds;
use haloflux_numerics::stencil::Stencil;

use crate::{noise, on_any_ranks, refusal, unit_grid};

/// The mean error of a wave that has decayed on so many cells of level 0. Two patches touch sides, and one holds a finer one.
fn error_of_diffusion(cells: &[usize], is_periodic: bool) -> f64 {
    on_any_ranks(|on| {
        let domain = if is_periodic { Domain::periodic(cells)? } else { Domain::bounded(cells)? };
        let (grid, axes) = (unit_grid(on, domain)?, cells.len());
        let boxes = [
            (2, Bounds { min: [0.3, 0.0, 0.4], max: [0.4, 0.2, 0.6] }),
            (1, Bounds { min: [0.8, 0.6, 0.0], max: [1.0, 0.8, 0.3] }),
        ];
        let mut u =
            RefinedField::<f64>::new(on.comm, &grid, "u", FieldShape::scalar().ghosts(1), &boxes)?
                .with_boundaries(Condition::neumann(0.0))?;
        let wavenumber = if is_periodic { TAU } else { PI };
        let wave = |point: [f64; 3]| {
            point[..axes].iter().map(|along| (wavenumber * along).cos()).product::<f64>()
        };
        u.fill(wave);
        let (steps, mut stencils) = (
            cells[0].pow(2) / 32,
            Vec::from_iter(u.patches().iter().map(|_| Stencil::new(on, FaceHalo(1)))),
        );
        u.advance(steps as u64, 4, |patch, u| {
            stencils[patch].repeat([u], 1, |[u]| 0.25 * u.here() + 0.125 * u.face_sum())
        })?;
        let decay = (-wavenumber * wavenumber * axes as f64 / 256.0).exp();
        u.integral(on.comm, |point, value| (value - decay * wave(point)).abs())
    })
}

#[test]
fn diffusion_on_levels_is_of_second_order_and_has_the_same_bits_on_any_ranks() {
    for is_periodic in [false, true] {
        let [coarse, fine] = [32, 64].map(|cells| error_of_diffusion(&[cells; 2], is_periodic));
        assert!(coarse < 1e-3 && (3.0..6.0).contains(&(coarse / fine)), "{coarse}, {fine}");
    }
    assert!(error_of_diffusion(&[16; 3], false) < 1e-3);
}

#[test]
fn a_refined_field_refuses_what_it_cannot_hold() {
    let refused = |ghosts: usize, level: usize, low: f64| {
        refusal(|on| {
            let boxes = [(level, Bounds { min: [low; 3], max: [low + 0.1; 3] })];
            RefinedField::<f64>::new(
                on.comm,
                &unit_grid(on, Domain::bounded(&[16, 16])?)?,
                "u",
                FieldShape::scalar().ghosts(ghosts),
                &boxes,
            )
            .map(drop)
        })
    };
    assert!(refused(3, 1, 0.4).contains("1 or 2 layers"));
    assert!(
        refused(1, 1, 2.0).contains("part of the domain")
            && refused(1, 40, 0.4).contains("up to 11")
    );
}

#[test]
fn jagged_chunks_even_out_a_ball_and_give_the_bits_of_even_ones() {
    let weight = |[x, y, z]: [i64; 3]| {
        1 + 9 * u32::from((x - 20).pow(2) + (y - 40).pow(2) + (z - 25).pow(2) < 300)
    };
    let outcomes = in_process(24, |comm| {
        let even = unit_grid(&comm.into(), Domain::periodic(&[200, 64, 72])?)?;
        let jagged = even.jagged(comm, Split::AUTO, weight)?;
        let hash = |grid: &haloflux_core::grid::Grid| {
            let mut u = grid.field::<f64>("u", FieldShape::scalar().ghosts(2))?;
            u.fill_with(grid.chunk().cells, |cell| noise(1, cell));
            Stencil::new(comm, BoxHalo(2)).repeat([&mut u], 2, |[u]| {
                u.at([2, -1, 1]) + 0.5 * u.at([-2, 2, -2]) - u.at([0, 1, 0])
            })?;
            u.hash(comm)
        };
        assert!(jagged.decomposition().is_jagged() && hash(&jagged)? == hash(&even)?);
        Ok(jagged.chunk().cells.indices().map(weight).sum::<u32>())
    });
    let loads = outcomes.unwrap();
    assert!(
        f64::from(*loads.iter().max().unwrap()) < 1.1 * f64::from(loads.iter().sum::<u32>()) / 24.0,
        "{loads:?}"
    );
}

/// The floor weighs as much as all the rest, so no cut across z can be even.
#[test]
fn jagged_chunks_are_cut_along_a_layer_that_is_too_heavy_to_cut_across() {
    let weight = |[_, _, z]: [i64; 3]| if z == 0 { 63 } else { 1 };
    let loads = in_process(8, |comm| {
        let even = unit_grid(&comm.into(), Domain::periodic(&[16, 16, 64])?)?;
        Ok(even.jagged(comm, Split::AUTO, weight)?.chunk().cells.indices().map(weight).sum::<u32>())
    });
    assert_eq!(loads.unwrap(), [16 * 16 * 126 / 8; 8]);
}

//! Fourier transforms against the sums that define them.

use haloflux_core::grid::*;
use haloflux_numerics::fft::{Complex, Fft};

use crate::{noise, on_any_ranks, refusal, unit_grid};

#[test]
fn amplitudes_are_the_defining_sums_and_the_inverse_returns_the_field() {
    let shapes: [&[usize]; 6] = [&[12, 7, 5], &[7, 2, 16], &[30, 3], &[1, 11], &[37], &[2, 1, 1]];
    for (shape, cuts_rows) in shapes.into_iter().flat_map(|shape| [(shape, false), (shape, true)]) {
        let (errors, ..) = on_any_ranks(|on| {
            let domain = Domain::periodic(shape)?;
            let grid =
                Grid::new(on.comm, domain, if cuts_rows { Split([0, 1, 1]) } else { Split::AUTO })?;
            let mut u = grid.field::<f64>("u", FieldShape::scalar().ghosts(1))?;
            u.fill_with(grid.chunk().cells, |index| noise(0, index));
            let (mut fft, mut back, mut worst) = (Fft::new(on, &grid)?, u.like("back")?, 0.0_f64);
            let spectrum = fft.forward(&u)?;
            let (modes, hash) = (spectrum.layout().owned(), spectrum.hash(on.comm)?);
            for mode in modes.indices() {
                let k = fft.wavenumbers(mode);
                let term = |index: Index| {
                    let phase: f64 = (0..3).map(|axis| k[axis] * index[axis] as f64).sum();
                    Complex::new(phase.cos(), -phase.sin()) * noise(0, index)
                        / domain.region().len() as f64
                };
                worst = worst.max(
                    (domain.region().indices().map(term).sum::<Complex>() - fft.spectrum()[mode])
                        .l1_norm(),
                );
            }
            assert_eq!(
                on.comm.total(modes.len() as u64)? as usize,
                domain.region().len() / shape[0] * (shape[0] / 2 + 1)
            );
            fft.inverse(&mut back)?;
            back.axpy(on, -1.0, &u)?;
            Ok(([on.comm.greatest([worst])?[0], back.max_norm(on)?], hash, back.hash(on.comm)?))
        });
        assert!(errors.iter().all(|&error| error < 1e-13), "{shape:?}: {errors:?}");
    }
}

#[test]
fn a_filter_differentiates_in_single_precision_on_weighted_ranks() {
    let error = on_any_ranks(|on| {
        let grid = Grid::new(on.comm, Domain::periodic(&[16, 27])?, Split::AUTO)?
            .with_size(&[4.0, std::f64::consts::PI])?;
        let grid = grid.balanced(on.comm, |[_, y, _]| (y * y) as u32)?;
        let mut u = grid.field::<f32>("u", FieldShape::scalar())?;
        let mut slope = u.like("slope")?;
        u.fill(|[_, y, _]| (6.0 * y).sin());
        slope.fill(|[_, y, _]| 6.0 * (6.0 * y).cos());
        Fft::new(on, &grid)?.filter(&mut u, |[_, k, _]| Complex::new(0.0, k))?;
        u.axpy(on, -1.0, &slope).and_then(|()| u.max_norm(on))
    });
    assert!(error < 1e-5, "{error}");
}

#[test]
fn a_bounded_grid_has_no_transform() {
    let message =
        refusal(|on| Fft::<f64>::new(on, &unit_grid(on, Domain::bounded(&[8, 8])?)?).map(drop));
    assert!(message.contains("bounded along x"), "{message}");
}

#[test]
fn a_wave_of_two_cells_has_no_slope() {
    let slope = on_any_ranks(|on| {
        let grid = unit_grid(on, Domain::periodic(&[8, 12])?)?;
        let mut u = grid.field::<f64>("u", FieldShape::scalar())?;
        u.fill_with(grid.chunk().cells, |[x, y, _]| noise(0, [x, 0, 0]) * (1 - 2 * (y % 2)) as f64);
        Fft::new(on, &grid)?.filter(&mut u, |[_, k, _]| Complex::new(0.0, k))?;
        u.max_norm(on)
    });
    assert!(slope < 1e-13, "{slope}");
}

//! A hot spot spreads, on two levels of finer cells round it. The exact solution is a Gaussian.
use haloflux::grid::RefinedField;
use haloflux::prelude::*;
use haloflux::space::Bounds;

fn main() -> std::process::ExitCode {
    launch(|comm| {
        let grid =
            Grid::new(comm, Domain::bounded(&[64, 64])?, Split::AUTO)?.with_size(&[1.0, 1.0])?;
        let exact = |[x, y, _]: [f64; 3], time: f64| {
            (-((x - 0.5).powi(2) + (y - 0.5).powi(2)) / (4.0 * time)).exp() / time
        };
        let spot = Bounds { min: [0.42, 0.42, 0.0], max: [0.58, 0.58, 0.0] };
        let shape = FieldShape::scalar().ghosts(1);
        let mut u = RefinedField::<f64>::new(comm, &grid, "u", shape, &[(2, spot)])?
            .with_boundaries(Condition::neumann(0.0))?;
        let (start, steps, time_step) = (1e-4, 20, 0.2 * grid.least_spacing().powi(2));
        u.fill(|point| exact(point, start));

        // Each patch has a stencil, which keeps its exchanges. A level makes 4 steps in one of its parent's.
        let mut stencils =
            Vec::from_iter(u.patches().iter().map(|_| Stencil::new(comm, FaceHalo(1))));
        u.advance(steps, 4, |patch, u| {
            stencils[patch]
                .repeat([u], 1, |[u]| u.here() + 0.2 * u.spacing()[0].powi(2) * u.laplacian())
        })?;

        let end = start + steps as f64 * time_step;
        let error = u.integral(comm, |point, value| (value - exact(point, end)).abs())?
            / u.integral(comm, |_, value| value)?;
        if comm.rank() == 0 {
            println!(
                "{} cells on {} levels, with a relative error of {error:?}",
                u.levels().cells(),
                u.levels().count()
            );
        }
        Ok(())
    })
}

//! Tracers go half way round a vortex, from rank to rank, and are then deposited on the grid.
use haloflux::particles::Particles;
use haloflux::prelude::*;

fn main() -> std::process::ExitCode {
    launch(|comm| {
        let grid = Grid::new(comm, Domain::bounded(&[64, 64])?, Split::AUTO)?;
        let grid = grid.with_size(&[2.0, 2.0])?.with_origin([-1.0, -1.0, 0.0]);
        let mut velocity = grid.field::<f64>("velocity", FieldShape::vector(2).ghosts(1))?;
        velocity.fill_component(0, |[_, y, _]| -y);
        velocity.fill_component(1, |[x, _, _]| x);
        let mut tracers = Particles::new(comm, &grid, 0);
        tracers.seed(0..1000, |id| [0.2 + 0.0006 * (id as f64 + 0.5), 0.0, 0.0])?;

        let half_step = std::f64::consts::PI / 400.0;
        for _ in 0..200 {
            // Moving along each axis in turn is of second order here, and keeps the area.
            for (axis, time) in [(0, half_step), (1, 2.0 * half_step), (0, half_step)] {
                tracers.advect([&mut velocity], |tracer, [u]| {
                    tracer.position[axis] += time * u.component(axis);
                })?;
            }
        }

        let mut density = grid.field::<f64>("density", FieldShape::scalar())?;
        let mut x = density.like("x")?;
        x.fill(|[x, _, _]| x);
        tracers.deposit(&mut density, |_| 0.001)?;
        let (hash, centre) = (density.hash(comm)?, density.dot(comm, &x)?);
        if comm.rank() == 0 {
            println!("density {hash}, centred at x = {centre:?}");
        }
        Ok(())
    })
}

//! Poisson's equation in a periodic box, by a distributed Fourier transform.
use std::f64::consts::TAU;

use haloflux::fft::Fft;
use haloflux::prelude::*;

fn main() -> std::process::ExitCode {
    launch(|comm| {
        let domain = Domain::periodic(&[48, 35, 30])?;
        let grid = Grid::new(comm, domain, Split::AUTO)?.with_size(&[TAU; 3])?;
        let mut exact = grid.field::<f64>("exact", FieldShape::scalar())?;
        let mut u = exact.like("u")?;
        exact.fill(|[x, y, z]| (x + 2.0 * y).sin() + (3.0 * z - x).cos());
        u.fill(|[x, y, z]| 5.0 * (x + 2.0 * y).sin() + 10.0 * (3.0 * z - x).cos());

        Fft::new(comm, &grid)?.filter(&mut u, |[a, b, c]| match a * a + b * b + c * c {
            0.0 => 0.0, // the mean is free
            square => 1.0 / square,
        })?;

        u.axpy(comm, -1.0, &exact)?;
        let error = u.max_norm(comm)?;
        if comm.rank() == 0 {
            println!("greatest error {error:?}");
        }
        Ok(())
    })
}

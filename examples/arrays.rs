//! Whole-array work through ndarray's views, on the rank's own threads through rayon.
use std::f64::consts::TAU;

use haloflux::ndarray::Zip;
use haloflux::prelude::*;
use haloflux::rayon::prelude::*;

fn main() -> std::process::ExitCode {
    launch(|comm| {
        let grid =
            Grid::new(comm, Domain::periodic(&[96, 64])?, Split::AUTO)?.with_size(&[TAU; 2])?;
        let mut height = grid.field::<f64>("height", FieldShape::scalar().ghosts(1))?;
        height.fill(|[x, y, _]| x.sin() * y.cos());
        grid.exchange(comm, &FaceHalo(1), [&height])?.run([&mut height])?;

        let [dx, dy, _] = grid.spacing();
        let along_x = (&height.shifted([1, 0, 0]) - &height.shifted([-1, 0, 0])) / (2.0 * dx);
        let along_y = (&height.shifted([0, 1, 0]) - &height.shifted([0, -1, 0])) / (2.0 * dy);
        let mut slope = height.like("slope")?;
        Zip::from(slope.array_mut())
            .and(&along_x)
            .and(&along_y)
            .par_for_each(|slope, x, y| *slope = (x * x + y * y).sqrt());

        let steep = slope.array().into_par_iter().filter(|&&slope| slope > 0.9).count();
        let (steep, squares) = (comm.total(steep as u64)?, slope.dot(comm, &slope)?);
        if comm.rank() == 0 {
            println!(
                "{steep} steep cells, and a mean square slope of {:?}",
                squares / (96.0 * 64.0)
            );
        }
        Ok(())
    })
}

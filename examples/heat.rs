//! The heat equation on any number of ranks and threads. `heat 256 200` makes 200 steps on 256³ cells.
use haloflux::prelude::*;

fn argument(nth: usize, usual: usize) -> Result<usize> {
    let given = std::env::args().nth(nth).map_or(Ok(usual), |word| word.parse());
    given
        .map_err(|_| Error::Input("expected an edge and a number of steps, as in `256 200`".into()))
}

fn main() -> std::process::ExitCode {
    launch(|comm| {
        let (edge, steps) = (argument(1, 32)?, argument(2, 20)? as u64);
        let grid = Grid::new(comm, Domain::periodic(&[edge; 3])?, Split::AUTO)?;
        let mut u = grid.field::<f64>("u", FieldShape::scalar().ghosts(1))?;
        u.fill(|[x, y, z]| ((x + y + z) * std::f64::consts::TAU / edge as f64).sin());
        let mut stencil = Stencil::new(comm, FaceHalo(1));
        stencil.repeat([&mut u], steps, |[u]| 0.25 * u.here() + 0.125 * u.face_sum())?;
        let squares = u.dot(comm, &u)?; // the same bits on any number of ranks
        if comm.rank() == 0 {
            println!("sum of squares {squares:?}");
        }
        Ok(())
    })
}

//! Poisson's equation with mixed sides, by multigrid and conjugate gradients. `poisson 100` has 100³ cells.
use haloflux::prelude::*;

fn exact([x, y, z]: [f64; 3]) -> f64 {
    x.exp() * (2.0 * y).sin() * (3.0 * z).cos()
}

fn main() -> std::process::ExitCode {
    launch(|comm| {
        let edge = std::env::args().nth(1).map_or(Ok(32), |word| word.parse());
        let edge = edge.map_err(|_| Error::Input("expected an edge, as in `100`".into()))?;
        let grid =
            Grid::new(comm, Domain::bounded(&[edge; 3])?, Split::AUTO)?.with_size(&[1.0; 3])?;
        let u = grid.field::<f64>("u", FieldShape::scalar().ghosts(1))?;
        let mut u = u.with_boundaries(Condition::dirichlet_by(exact))?;
        u.set_boundary(BoxSide::XMin, Condition::neumann_by(|point| -exact(point)))?;
        u.set_boundary(BoxSide::XMax, Condition::robin_by(2.0, 1.0, |point| 3.0 * exact(point)))?;
        u.set_boundary(BoxSide::ZMin, Condition::mirror())?;
        let mut source = grid.field("source", FieldShape::scalar())?;
        source.fill(|point| 12.0 * exact(point));

        let mut poisson = Multigrid::new(comm, FaceHalo(1), [&u], |[u]| -u.laplacian())?;
        let solved = Krylov::cg(1e-10).solve(&mut poisson, &mut u, &source)?;

        u.axpy(comm, -1.0 / 12.0, &source)?;
        let error = u.max_norm(comm)?;
        if comm.rank() == 0 {
            println!("{} iterations, greatest error {error:?}", solved.iterations);
        }
        Ok(())
    })
}

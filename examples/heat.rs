//! The heat equation on any number of ranks, with the exchange hidden behind interior work.
use haloflux::prelude::*;

/// One explicit step, with diffusion number 1/8.
fn diffuse(u: &impl std::ops::Index<Index, Output = f64>, [x, y, z]: Index) -> f64 {
    let pair = |i, j, k| u[[x - i, y - j, z - k]] + u[[x + i, y + j, z + k]];
    0.25 * u[[x, y, z]] + 0.125 * (pair(1, 0, 0) + pair(0, 1, 0) + pair(0, 0, 1))
}

fn main() -> std::process::ExitCode {
    launch(|comm| {
        let grid = Grid::new(comm, Domain::periodic(&[32; 3])?, Split::AUTO)?;
        let shape = FieldShape::scalar().ghosts(1);
        let (mut u, mut next) = (grid.field("u", shape)?, grid.field("next", shape)?);
        let (cells, core) = (u.layout().owned(), u.layout().core());
        u.fill_with(cells, |[x, y, z]| ((x + y + z) as f64 * std::f64::consts::PI / 16.0).sin());
        let mut exchange = grid.exchange(comm, &FaceHalo(1), [&u])?;
        for _ in 0..20 {
            let flight = exchange.begin([&mut u])?;
            next.fill_with(core, |cell| diffuse(&flight.owned()[0], cell)); // needs no ghosts
            flight.finish()?;
            cells.minus(&core).for_each(|rim| next.fill_with(rim, |cell| diffuse(&u, cell)));
            u.swap(&mut next);
        }
        let squares = ExactSum::from_iter(cells.indices().map(|cell| u[cell] * u[cell]));
        let total = squares.total(comm)?; // the same bits on any number of ranks
        if comm.rank() == 0 {
            println!("sum of squares {total:?}");
        }
        Ok(())
    })
}

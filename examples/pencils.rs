//! Work that needs whole lines, along one axis after another. Here it is a running sum, and it
//! could be a Fourier transform or a tridiagonal solve.

use haloflux::prelude::*;
use haloflux::transpose::{Pencils, Transpose, TransposePlan};

fn main() -> std::process::ExitCode {
    launch(|comm| {
        let (domain, rank) = (Domain::bounded(&[30, 21, 17])?, comm.rank());
        // Each rank starts with whole lines along x, and the other axes are cut.
        let mut pencils = Pencils::new(domain, comm.size(), Split([1, 0, 0]))?;
        let mut values = Vec::from_iter(pencils.frame(rank).indices().map(|[x, y, z]| x * y + z));
        for axis in Axis::ALL {
            let turned = pencils.along(axis).fastest(axis);
            let mut lines = vec![0; turned.frame(rank).len()];
            let mut transpose = Transpose::new(comm, TransposePlan::new(&pencils, &turned, rank)?)?;
            transpose.run(&[&values], &mut [&mut lines])?;
            for line in lines.chunks_mut(domain.shape()[axis.index()]) {
                (1..line.len()).for_each(|nth| line[nth] += line[nth - 1]);
            }
            (pencils, values) = (turned, lines);
        }
        let (frame, corner) = (pencils.frame(rank), domain.region().hi.map(|end| end - 1));
        if frame.region().contains(corner) {
            println!("the far corner holds the sum of all: {}", values[frame.offset(corner)]);
        }
        Ok(())
    })
}

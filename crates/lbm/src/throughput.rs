//! What flows through the inlets and outlets, and at what pressure.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::reduce::ExactSum;
use haloflux_run::Diagnostics;

use crate::geometry::{FLUID, Openings};
use crate::lattice::Stage;
use crate::moments::{Flow, RowFlow};
use crate::problem::Problem;

/// A side with more openings, such as that of a porous medium, is reported only as a whole.
pub(crate) const MOST_LISTED_PATCHES: usize = 16;

/// Collective. In the cells next to the side, and in the case's units. The flow is that of mass
/// over the fluid's density, and counts outwards.
pub(crate) fn throughput(
    comm: &dyn Comm,
    problem: &Problem,
    openings: &Openings,
    flow: Flow,
) -> Result<Diagnostics> {
    let (face, units, areas) = (openings.face, &problem.units, openings.areas());
    let listed =
        if (2..=MOST_LISTED_PATCHES).contains(&openings.patches) { openings.patches } else { 0 };
    // Of the whole side, and then of each patch.
    let (mut sums, mut read) = (vec![<[ExactSum; 2]>::default(); 1 + listed], RowFlow::default());
    for row in face.layer(problem.domain.region()).intersect(&flow.solid.layout().owned()).rows() {
        flow.read_row(Stage::Incoming, row, &mut read);
        for (x, cell) in row.indices().enumerate().filter(|&(_, cell)| flow.solid[cell] == FLUID) {
            for nth in [0].into_iter().chain((listed > 0).then(|| 1 + openings.patch_of(cell))) {
                sums[nth][0].add((1.0 + read.excess[x]) * read.velocity[face.axis][x]);
                sums[nth][1].add(read.excess[x]);
            }
        }
    }
    let sign = -face.inwards()[face.axis];
    let mut results = Diagnostics::default();
    for (nth, (sums, area)) in
        sums.into_iter().zip([areas.iter().sum()].into_iter().chain(areas)).enumerate()
    {
        let ([momentum, excess], name) = (
            ExactSum::totals(sums, comm)?,
            if nth == 0 { face.to_string() } else { format!("{face}_{nth}") },
        );
        results.extend([
            (format!("{name}.outflow"), sign * momentum * units.speed() * units.area() + 0.0),
            (format!("{name}.pressure"), units.pressure_at(excess / area)),
        ]);
    }
    Ok(results)
}

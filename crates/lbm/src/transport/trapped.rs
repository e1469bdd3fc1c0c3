//! What a steady case releases where it can never leave.

use std::collections::{BTreeMap, BTreeSet};

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::grid::{Index, Levels};
use haloflux_core::reduce::ExactSum;
use haloflux_run::scalars::ScalarCondition;

use super::patch::Transport;
use super::pockets::{Pocket, Pockets};
use super::sources::Source;
use crate::flags::{Face, Faces};

/// The cells' faces may leave this share of the given flows unbalanced on curved boundaries.
const MOST_IMBALANCE: f64 = 2e-3;

impl Transport {
    /// The closed faces by which the `nth` scalar meets a boundary, each after its place.
    fn outer_faces(&self, nth: usize) -> impl Iterator<Item = (usize, &Face)> {
        let is_heat = self.problem.scalars.all[nth].is_heat;
        let all = self.faces.entries.iter().enumerate();
        all.filter(move |(_, face)| if is_heat { face.joint.is_none() } else { face.medium == 0 })
    }

    /// The cells at an opening, or at a boundary that sets the level of the `nth` scalar.
    fn exits(&self, nth: usize) -> impl Iterator<Item = Index> {
        let scalars = &self.problem.scalars;
        let is_exit = move |face: &&Face| {
            let border = &scalars.borders.all[face.crossing.border as usize];
            let condition = scalars.all[nth].condition_on(&border.name);
            border.is_open()
                || matches!(
                    condition,
                    Some(ScalarCondition::Value(_) | ScalarCondition::Transfer(_))
                )
        };
        self.outer_faces(nth).map(|own| own.1).filter(is_exit).map(|face| face.cell)
    }

    /// Calls `visit` with cells, and what of the `nth` scalar a boundary or a source gives each in a second.
    fn for_each_supply(&self, nth: usize, mut visit: impl FnMut(Index, f64)) {
        let (carried, layout, [_, before, now]) =
            (&self.scalars[nth], self.values.layout(), self.history(nth));
        self.with_surroundings(nth, |around| {
            for (place, face) in self.outer_faces(nth) {
                let at = layout.offset(0, face.cell);
                visit(
                    face.cell,
                    carried.contacts.crossed(around, [before, now], (place, at))[0] * self.rate(),
                );
            }
            for (row, cells) in self.cells().rows().enumerate() {
                let ([x, y, z], first) = (cells.lo, layout.offset(0, cells.lo));
                for source in &carried.sources {
                    source.for_each(row..row + 1, around.time, |dose, amount| {
                        for at in dose.at..dose.at + dose.cells {
                            visit([x + (at - first) as i64, y, z], amount * self.rate());
                        }
                    });
                }
            }
        });
    }
}

/// Collective. Fails if a steady case releases a scalar in a pocket that has no way out. Where the given flows of such a pocket balance,
/// its fluid makes up for what the cells' faces leave over.
pub(crate) fn balance_pockets(
    comm: &dyn Comm,
    levels: &Levels,
    patches: &mut [&mut Transport],
    faces: &[Faces],
) -> Result<()> {
    let problem = patches[0].problem.clone();
    for (nth, scalar) in problem.scalars.all.iter().enumerate() {
        let is_held =
            scalar.boundaries.iter().any(|own| problem.scalars.borders.crosses_cells(&own.0));
        if is_held || scalar.decay > 0.0 || scalar.supplies().any(|own| own.vary_in_time()) {
            continue;
        }
        let Some(pockets) = Pockets::find(comm, levels, (patches, faces), scalar.is_heat)? else {
            break;
        };
        let mut supplies = trapped_supplies(comm, patches, &pockets, nth)?;
        while let Some(pocket) = comm
            .all_gather(&Vec::from_iter(supplies.keys().copied().take(1)))?
            .concat()
            .into_iter()
            .min()
        {
            let [net, gross] =
                ExactSum::totals(supplies.remove(&pocket).unwrap_or_default(), comm)?;
            if net.abs() > MOST_IMBALANCE * 0.5 * gross {
                return Err(scalar.no_way_out(net * scalar.capacity));
            }
            let fluid = |patch: usize| {
                let (Faces { runs, cut, .. }, pockets) = (&faces[patch], &pockets);
                let cells = runs
                    .entries
                    .iter()
                    .filter(|run| run.medium == 0)
                    .flat_map(|run| run.cells.indices());
                cells
                    .filter(move |&cell| pockets.of(patch, cell) == pocket)
                    .map(|cell| (cell, cut.volume_of(cell)))
            };
            let volumes = patches.iter().enumerate().flat_map(|(patch, own)| {
                fluid(patch).map(|(_, volume)| volume * own.problem.units.volume())
            });
            let volume = ExactSum::from_iter(volumes).total(comm)?;
            for (patch, own) in patches.iter_mut().enumerate().filter(|_| net != 0.0) {
                let amount = -net * own.problem.units.volume() / (volume * own.rate());
                let cells = fluid(patch).map(|(cell, volume)| (cell, amount * volume));
                own.scalars[nth].sources.push(Source::fixed(own.values.layout(), cells));
            }
        }
    }
    Ok(())
}

/// Collective. For each pocket without an exit, what this rank gives it of the `nth` scalar in a second, and the sum of the sizes of those terms.
fn trapped_supplies(
    comm: &dyn Comm,
    patches: &[&mut Transport],
    pockets: &Pockets,
    nth: usize,
) -> Result<BTreeMap<Pocket, [ExactSum; 2]>> {
    let exits = patches
        .iter()
        .enumerate()
        .flat_map(|(patch, own)| own.exits(nth).map(move |cell| pockets.of(patch, cell)));
    let drained = comm.all_gather(&Vec::from_iter(BTreeSet::from_iter(exits)))?;
    let (drained, mut supplies) =
        (BTreeSet::from_iter(drained.concat()), BTreeMap::<_, [ExactSum; 2]>::new());
    for (patch, own) in patches.iter().enumerate() {
        own.for_each_supply(nth, |cell, amount| {
            let pocket = pockets.of(patch, cell);
            if amount != 0.0 && !drained.contains(&pocket) {
                let [net, gross] = supplies.entry(pocket).or_default();
                net.add(amount);
                gross.add(amount.abs());
            }
        });
    }
    Ok(supplies)
}

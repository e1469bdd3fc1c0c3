//! Owned values are set to their global id and ghosts to NaN, so a stray value names its origin.

use haloflux_core::Result;
use haloflux_core::comm::{Comm, in_process};
use haloflux_core::exchange::Exchange;
use haloflux_core::grid::*;
use proptest::prelude::*;

use crate::seeded;

const COMPONENTS: usize = 2;

#[derive(Clone, Debug)]
struct Setup {
    domain: Domain,
    parts: [usize; 3],
    diagonals: Diagonals,
}

impl Setup {
    fn run<R: Send>(&self, job: impl Fn(&dyn Comm, Grid) -> Result<R> + Sync) -> Vec<R> {
        in_process(self.parts.iter().product(), |comm| {
            job(
                comm,
                Grid::new(comm, self.domain, Split(self.parts))?.with_diagonals(self.diagonals),
            )
        })
        .unwrap()
    }
}

/// Edges from one cell up, so that many chunks are thinner than the halo, or empty.
fn setups() -> impl Strategy<Value = Setup> {
    let axes = prop::collection::vec((1..9_usize, 1..4_usize, any::<bool>()), 1..=3);
    (axes, any::<bool>()).prop_map(|(axes, relay)| {
        let cells: Vec<_> = axes.iter().map(|axis| axis.0).collect();
        let periodic: Vec<_> =
            axes.iter().zip(Axis::ALL).filter(|(a, _)| a.2).map(|a| a.1).collect();
        Setup {
            domain: Domain::bounded(&cells).unwrap().with_periodic(&periodic).unwrap(),
            parts: std::array::from_fn(|axis| axes.get(axis).map_or(1, |axis| axis.1)),
            diagonals: if relay { Diagonals::Relay } else { Diagonals::Direct },
        }
    })
}

fn staggerings() -> impl Strategy<Value = Staggering> {
    let faces = Axis::ALL.map(Staggering::Face);
    prop::sample::select([&[Staggering::Cell, Staggering::Node], &faces[..]].concat())
}

fn label(points: &Domain, component: usize, index: Index) -> Option<f64> {
    points.wrap(index).map(|index| (points.id(index) * 10 + component as u64) as f64)
}

fn labelled(grid: &Grid, depth: usize, staggering: Staggering) -> Result<Field<f64>> {
    let mut field = grid
        .field("u", FieldShape::vector(COMPONENTS).ghosts(depth).at(staggering))?
        .allow_stale_ghosts();
    field.values_mut().fill(f64::NAN);
    let points = grid.domain().staggered(staggering);
    for (component, index) in values_in(field.layout().owned()) {
        field[(component, index)] = label(&points, component, index).unwrap();
    }
    Ok(field)
}

fn values_in(region: Region) -> impl Iterator<Item = (usize, Index)> {
    (0..COMPONENTS).flat_map(move |component| region.indices().map(move |index| (component, index)))
}

fn known(value: f64) -> Option<f64> {
    (!value.is_nan()).then_some(value)
}

/// Each component is read at one offset only, and a third of the values never travel.
struct Shifted {
    domain: Domain,
    offsets: [Index; COMPONENTS],
}

impl Shifted {
    fn new(domain: Domain, mut offsets: [Index; COMPONENTS]) -> Self {
        offsets.iter_mut().for_each(|offset| offset[domain.dimensions()..].fill(0));
        Self { domain, offsets }
    }
}

impl Halo for Shifted {
    fn reach(&self, component: usize) -> Vec<Region> {
        vec![Region::single(self.offsets[component])]
    }

    fn carries(&self, _component: usize, index: Index) -> bool {
        !self.domain.id(self.domain.wrap(index).unwrap()).is_multiple_of(3)
    }
}

fn offsets() -> impl Strategy<Value = [Index; COMPONENTS]> {
    prop::array::uniform(prop::array::uniform(-2..=2_i64))
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn every_ghost_holds_the_value_of_its_global_index(
        setup in setups(),
        depth in 1..=4_usize,
        staggerings in prop::array::uniform2(staggerings()),
        corners: bool,
    ) {
        let owned_counts = setup.run(|comm, grid| {
            let mut first = labelled(&grid, depth, staggerings[0])?;
            let mut second = labelled(&grid, depth, staggerings[1])?;
            let halo: &dyn Halo = if corners { &BoxHalo(depth) } else { &FaceHalo(depth) };
            grid.exchange(comm, halo, [&first, &second])?.run([&mut first, &mut second])?;
            for (field, staggering) in [&first, &second].into_iter().zip(staggerings) {
                let (points, owned) = (grid.domain().staggered(staggering), field.layout().owned());
                for (component, index) in values_in(field.layout().stored()) {
                    let outside = (0..3).filter(|&a| !owned.range(a).contains(&index[a])).count();
                    let expected = label(&points, component, index).filter(|_| corners || outside <= 1);
                    assert_eq!(known(field[(component, index)]), expected, "at {index:?}");
                }
            }
            Ok(first.layout().owned().len())
        });
        let points = setup.domain.staggered(staggerings[0]).region().len();
        prop_assert_eq!(owned_counts.iter().sum::<usize>(), points);
    }

    /// What an in-place lattice Boltzmann step does: read at an offset, write back there, return.
    #[test]
    fn values_read_at_an_offset_come_and_go_back(setup in setups(), offsets in offsets()) {
        let halo = Shifted::new(setup.domain, offsets);
        setup.run(|comm, grid| {
            let (domain, cells) = (*grid.domain(), grid.chunk().cells);
            let mut field = labelled(&grid, 2, Staggering::Cell)?;
            let plan = grid.halo_plan(&halo, &[*field.layout()])?;
            Exchange::new(comm, plan.clone())?.run([&mut field])?;
            for (component, offset) in halo.offsets.into_iter().enumerate() {
                for index in cells.shift(offset).indices() {
                    let Some(label) = label(&domain, component, index) else { continue };
                    if halo.carries(component, index) {
                        assert_eq!(field[(component, index)], label, "at {index:?}");
                        field[(component, index)] += 0.5;
                    } else if !cells.contains(index) {
                        assert!(field[(component, index)].is_nan(), "{index:?} travelled");
                    }
                }
            }
            Exchange::new(comm, plan.reversed())?.run([&mut field])?;
            for (component, index) in values_in(cells) {
                let reader = std::array::from_fn(|a| index[a] - halo.offsets[component][a]);
                let was_read = domain.wrap(reader).is_some() && halo.carries(component, index);
                let expected = label(&domain, component, index).unwrap() + 0.5 * f64::from(was_read);
                assert_eq!(field[(component, index)], expected, "at {index:?}");
            }
            Ok(())
        });
    }
}

#[test]
fn merged_plans_still_send_one_message_per_peer() {
    let setup = Setup {
        domain: Domain::periodic(&[6, 6, 6]).unwrap(),
        parts: [3, 3, 3],
        diagonals: Diagonals::Direct,
    };
    setup.run(|comm, grid| {
        let mut deep = labelled(&grid, 2, Staggering::Cell)?;
        let mut shallow = labelled(&grid, 1, Staggering::Cell)?;
        let plan = grid.halo_plan(&FaceHalo(2), &[*deep.layout()])?;
        let plan = plan.merge(grid.halo_plan(&BoxHalo(1), &[*shallow.layout()])?);
        let cost = plan.cost(comm.rank());
        assert_eq!((cost.stages, cost.messages), (1, 26));
        assert_eq!(cost.sent, COMPONENTS * (6 * 2 * 4 + (64 - 8)));

        Exchange::new(comm, plan)?.run([&mut deep, &mut shallow])?;
        let [x, y, z] = grid.chunk().cells.lo;
        assert_eq!(known(deep[(1, [x - 2, y, z])]), label(grid.domain(), 1, [x - 2, y, z]));
        assert_eq!(
            known(shallow[[x - 1, y - 1, z - 1]]),
            label(grid.domain(), 0, [x - 1, y - 1, z - 1])
        );
        Ok(())
    });
}

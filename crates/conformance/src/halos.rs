//! Ghosts on a grid.

use haloflux_core::comm::Comm;
use haloflux_core::exchange::Exchange;
use haloflux_core::grid::{
    Axis, BoxHalo, Diagonals, Domain, Field, FieldShape, Grid, Halo, Index, Region, Split,
};
use haloflux_core::{Error, Result};

use super::dawdle;

/// A field whose values are their point's id and the round, and its exchange.
struct Labelled<'a> {
    comm: &'a dyn Comm,
    domain: Domain,
    field: Field<f64>,
    exchange: Exchange<f64>,
    halo: &'a dyn Halo,
}

/// Every other value stays at home, so that the plan is of index lists.
struct Chequered(Domain);

impl Halo for Chequered {
    fn reach(&self, component: usize) -> Vec<Region> {
        BoxHalo(1).reach(component)
    }

    fn carries(&self, _component: usize, index: Index) -> bool {
        self.0.wrap(index).is_some_and(|index| self.0.id(index).is_multiple_of(2))
    }
}

impl<'a> Labelled<'a> {
    fn new(comm: &'a dyn Comm, grid: Grid, depth: usize, halo: &'a dyn Halo) -> Result<Self> {
        let mut field =
            grid.exposed_field(comm, "u", FieldShape::scalar().ghosts(depth))?.allow_stale_ghosts();
        assert!(field.values().iter().all(|&value| value == 0.0));
        field.values_mut().fill(-1.0);
        let exchange = grid.exchange(comm, halo, [&field])?;
        Ok(Self { comm, domain: *grid.domain(), field, exchange, halo })
    }

    fn write(&mut self, round: usize) {
        let domain = self.domain;
        self.field.fill_with(self.field.layout().owned(), |index| label(&domain, index, round));
    }

    fn check(&self, round: usize) {
        let layout = self.field.layout();
        for index in layout.stored().indices() {
            let travels = layout.owned().contains(index) || self.halo.carries(0, index);
            let expected = if travels { label(&self.domain, index, round) } else { -1.0 };
            assert_eq!(self.field[index], expected, "{} at {index:?}", self.comm.exchanger());
        }
    }

    fn round(&mut self, round: usize) -> Result<()> {
        self.write(round);
        dawdle(self.comm, round, 0);
        let mut flight = self.exchange.begin([&mut self.field])?;
        dawdle(self.comm, round, 1);
        flight.poll()?;
        flight.finish()?;
        dawdle(self.comm, round, 2);
        self.check(round);
        Ok(())
    }
}

fn label(domain: &Domain, index: Index, round: usize) -> f64 {
    domain.wrap(index).map_or(-1.0, |index| (round as u64 * 1_000_000 + domain.id(index)) as f64)
}

/// An axis that is not cut makes a rank its own neighbour, and one cut in two gives it the same
/// peer on both sides.
pub fn ghosts_of_one_field(comm: &dyn Comm) -> Result<()> {
    let walled = Domain::bounded(&[7, 5, 3])?.with_periodic(&[Axis::Y])?;
    for (domain, split, depth, diagonals) in [
        (Domain::periodic(&[7, 5, 3])?, [0, 0, 0], 1, Diagonals::Direct),
        (walled, [0, 0, 0], 2, Diagonals::Relay),
        // Chunks thinner than the halo, or empty, and a period shorter than the halo.
        (Domain::periodic(&[5, 1])?, [0, 1, 1], 4, Diagonals::Direct),
        // Long strided faces.
        (Domain::periodic(&[9, 131, 3])?, [0, 1, 1], 3, Diagonals::Relay),
    ] {
        let grid = Grid::new(comm, domain, Split(split))?.with_diagonals(diagonals);
        let halo = BoxHalo(depth);
        let mut labelled = Labelled::new(comm, grid, depth, &halo)?;
        (0..2).try_for_each(|round| labelled.round(round))?;
    }
    let halo = Chequered(Domain::periodic(&[9, 67, 5])?);
    Labelled::new(comm, Grid::new(comm, halo.0, Split([0, 1, 1]))?, 1, &halo)?.round(0)
}

pub fn two_exchanges_in_flight(comm: &dyn Comm) -> Result<()> {
    let grid = Grid::new(comm, Domain::periodic(&[11, 7])?, Split::AUTO)?;
    let open = || Labelled::new(comm, grid.clone(), 2, &BoxHalo(2));
    let [mut one, mut other] = [open()?, open()?];
    for round in [0, 2] {
        one.write(round);
        other.write(round + 1);
        let mut flights =
            [one.exchange.begin([&mut one.field])?, other.exchange.begin([&mut other.field])?];
        flights.rotate_left(round / 2);
        flights.into_iter().try_for_each(|flight| flight.finish())?;
        one.check(round);
        other.check(round + 1);
    }
    Ok(())
}

pub fn direct_refuses_what_it_cannot_carry(comm: &dyn Comm) -> Result<()> {
    let grid = Grid::new(comm, Domain::periodic(&[11, 7])?, Split::AUTO)?;
    let shape = FieldShape::scalar().ghosts(1);
    let plain = grid.field::<f64>("u", shape)?;
    let mut exposed = grid.exposed_field(comm, "u", shape)?;
    let mut other = grid.exposed_field::<f64>(comm, "u", shape)?;
    for refused in [
        grid.exchange(comm, &BoxHalo(1), [&plain]),
        grid.exchange(comm, &BoxHalo(1), [&exposed, &other]),
    ] {
        assert!(refused.is_err_and(
            |error| error.exit_status() == 2 && error.to_string().contains("serves only lbm")
        ));
    }
    let mut exchange = grid.exchange(comm, &BoxHalo(1), [&exposed])?;
    exchange.run([&mut exposed])?;
    assert!(matches!(exchange.run([&mut other]), Err(Error::Misuse(_))));
    Ok(())
}

pub fn soak(comm: &dyn Comm, rounds: usize) -> Result<()> {
    let grid = Grid::new(comm, Domain::periodic(&[13, 11, 7])?, Split::AUTO)?;
    let mut labelled = Labelled::new(comm, grid, 2, &BoxHalo(2))?;
    (0..rounds).try_for_each(|round| labelled.round(round))
}

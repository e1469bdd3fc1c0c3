//! The check that debug builds make on every ghost that is read.
#![cfg(debug_assertions)]

use haloflux_core::Result;
use haloflux_core::comm::{Comm, in_process};
use haloflux_core::exchange::{Combine, Exchange};
use haloflux_core::grid::*;
use ndarray::Ix2;

/// A field of two components, written and exchanged across faces.
struct Stencil<'a> {
    comm: &'a dyn Comm,
    grid: Grid,
    field: Field<f64>,
    exchange: Exchange<f64>,
    cells: Region,
    /// A ghost across a face, which is another rank's or a periodic image.
    west: Index,
}

/// The error that `work` ends in on four ranks, if any. Only x is periodic.
fn failure(work: impl Fn(&mut Stencil) -> Result<()> + Sync) -> Option<String> {
    let outcome = in_process(4, |comm| {
        let domain = Domain::bounded(&[8, 6])?.with_periodic(&[Axis::X])?;
        let grid = Grid::new(comm, domain, Split([2, 2, 1]))?;
        let mut field = grid.field("pressure", FieldShape::vector(2).ghosts(1))?;
        let mut exchange = grid.exchange(comm, &FaceHalo(1), [&field])?;
        field.values_mut().fill(1.0);
        exchange.run([&mut field])?;
        let cells = grid.chunk().cells;
        let west = [cells.lo[0] - 1, cells.lo[1], 0];
        work(&mut Stencil { comm, grid, field, exchange, cells, west })
    });
    outcome.err().map(|error| error.to_string())
}

impl Stencil<'_> {
    fn read(&self, component: usize, index: Index) -> Result<()> {
        assert!(self.field[(component, index)].is_finite());
        Ok(())
    }
}

#[test]
fn every_way_to_write_makes_the_ghosts_stale_until_the_next_exchange() {
    let writes: [fn(&mut Field<f64>, Region); 5] = [
        |field, cells| field[cells.lo] = 2.0,
        |field, cells| field.fill_with(cells, |_| 2.0),
        |field, cells| field.row_mut(0, cells.row(1)).fill(2.0),
        |field, cells| field.view_mut::<Ix2>(0, cells).fill(2.0),
        |field, _| field.values_mut().fill(2.0),
    ];
    let reads: [fn(&Stencil) -> f64; 3] = [
        |own| own.field[own.west],
        |own| own.field.row(0, own.cells.row(0).grow([1, 0, 0]))[0],
        |own| own.field.view::<Ix2>(0, own.field.layout().stored()).sum(),
    ];
    for (write, read) in writes.into_iter().flat_map(|write| reads.map(|read| (write, read))) {
        for is_exchanged in [false, true] {
            let error = failure(|own| {
                write(&mut own.field, own.cells);
                if is_exchanged {
                    own.exchange.run([&mut own.field])?;
                }
                assert!(read(own) >= 1.0);
                Ok(())
            });
            let named = "of component 0 of field `pressure` was not exchanged";
            assert_eq!(error.map(|error| error.contains(named)), (!is_exchanged).then_some(true));
        }
    }
}

#[test]
fn a_corner_that_the_halo_does_not_reach_is_stale() {
    let error = failure(|own| own.read(0, own.cells.lo.map(|i| (i - 1).max(0)))).unwrap();
    assert!(error.contains("the ghost [3, 2, 0]"), "{error}");
}

#[test]
fn adding_ghosts_back_is_a_write() {
    let error = failure(|own| {
        let plan = own.grid.halo_plan(&FaceHalo(1), &[*own.field.layout()])?.reversed();
        Exchange::combining(own.comm, plan, Combine::Add)?.run([&mut own.field])?;
        own.read(1, own.west)
    });
    assert!(error.unwrap().contains("`pressure`"));
}

#[test]
fn staleness_follows_the_values_through_a_swap_and_the_name_stays() {
    let error = failure(|own| {
        let mut next = own.grid.field("next", FieldShape::vector(2).ghosts(1))?;
        next.fill_with(own.cells, |_| 2.0);
        own.field.swap(&mut next);
        assert_eq!(next[own.west], 1.0);
        own.read(0, own.west)
    });
    assert!(error.unwrap().contains("`pressure`"));
}

#[test]
fn sound_reads_pass() {
    let error = failure(|own| {
        let stored = own.field.layout().stored();
        assert_eq!(own.grid.field::<f64>("new", FieldShape::scalar().ghosts(1))?[own.west], 0.0);
        own.field[own.cells.lo] = 2.0;
        own.read(1, own.west)?;
        let mut beyond = stored.indices().filter(|&index| own.grid.domain().wrap(index).is_none());
        beyond.try_for_each(|ghost| own.read(0, ghost))?;
        own.field[own.west] = 3.0;
        own.read(0, own.west)?;
        own.field.fill_with(stored, |_| 4.0);
        stored.indices().try_for_each(|index| own.read(0, index))?;

        let mut lagging =
            own.grid.field("lagging", FieldShape::scalar().ghosts(1))?.allow_stale_ghosts();
        lagging[own.cells.lo] = 5.0;
        assert_eq!(lagging[own.west], 0.0);
        Ok(())
    });
    assert_eq!(error, None);
}

//! The exchange of two faces of a cube.

use std::hint::black_box;

use haloflux_core::comm::Comm;
use haloflux_core::exchange::{Cost, Exchange};
use haloflux_core::grid::{Axis, Domain, FaceHalo, Field, FieldShape, Grid, Index, Region, Split};
use haloflux_core::{Error, Result};

use crate::exercise::Exercise;

/// As many as cross a face in D3Q19.
const COMPONENTS: usize = 5;
const VALUES_PER_LINE: usize = 8;

/// One cube of a periodic row of them.
pub struct Faces {
    domain: Domain,
    field: Field<f64>,
    ghosts: [Region; 2],
    /// An offset in each cache line of the faces, and of the ghosts.
    lines: [Vec<usize>; 2],
    exchange: Exchange<f64>,
    cost: Cost,
    rounds: u64,
}

impl Faces {
    /// Collective. The row lies along `axis`.
    pub fn new(comm: &dyn Comm, axis: Axis, edge: usize) -> Result<Self> {
        let parts = Axis::ALL.map(|along| if along == axis { comm.size() } else { 1 });
        let domain = Domain::bounded(&parts.map(|parts| parts * edge))?.with_periodic(&[axis])?;
        let grid = Grid::new(comm, domain, Split(parts))?;
        let shape = FieldShape::vector(COMPONENTS).ghosts(1);
        let (mut field, cells) = (grid.exposed_field(comm, "faces", shape)?, grid.chunk().cells);
        let layers =
            |starts: [i64; 2]| starts.map(|start| cells.with_range(axis.index(), start..start + 1));
        let (lo, hi) = (cells.lo[axis.index()], cells.hi[axis.index()]);
        field.values_mut().fill(f64::NAN);
        for (component, cell) in points(layers([lo, hi - 1])) {
            field[(component, cell)] = label(&domain, component, cell);
        }
        let plan = grid.halo_plan(&FaceHalo(1), &[*field.layout()])?;
        let cost = plan.cost(comm.rank());
        let exchange = Exchange::for_fields(comm, plan, [&field])?;
        let ghosts = layers([lo - 1, hi]);
        let lines = [layers([lo, hi - 1]), ghosts].map(|layers| {
            let offset = |(component, cell)| field.layout().offset(component, cell);
            let mut offsets: Vec<_> = points(layers).map(offset).collect();
            offsets.dedup_by_key(|offset| *offset / VALUES_PER_LINE);
            offsets
        });
        Ok(Self { domain, field, ghosts, lines, exchange, cost, rounds: 0 })
    }

    /// This rank's seconds of packing in one exchange, and what that packs.
    pub fn packing(&self) -> (f64, Cost) {
        (self.exchange.timings().pack.as_secs_f64() / self.rounds as f64, self.cost)
    }
}

impl Exercise for Faces {
    fn repeat(&mut self) -> Result<()> {
        self.rounds += 1;
        // Untouched, the ghosts of an unbuffered put would never leave the sender's cache.
        let (values, [faces, ghosts], zero) =
            (self.field.values_mut(), &self.lines, black_box(0.0));
        faces.iter().for_each(|&offset| values[offset] += zero);
        black_box(ghosts.iter().fold(0, |seen, &offset| seen ^ values[offset].to_bits()));
        self.exchange.run([&mut self.field])
    }

    fn verify(&mut self) -> Result<()> {
        points(self.ghosts).for_each(|point| self.field[point] = f64::NAN);
        self.repeat()?;
        for (component, cell) in points(self.ghosts) {
            if self.field[(component, cell)] != label(&self.domain, component, cell) {
                return Err(Error::System(format!("the ghost at {cell:?} got a wrong value")));
            }
        }
        Ok(())
    }
}

fn points(layers: [Region; 2]) -> impl Iterator<Item = (usize, Index)> {
    let cells = move || layers.into_iter().flat_map(|layer| layer.indices());
    (0..COMPONENTS).flat_map(move |component| cells().map(move |cell| (component, cell)))
}

fn label(domain: &Domain, component: usize, cell: Index) -> f64 {
    let id = |cell| domain.id(cell) * COMPONENTS as u64 + component as u64;
    domain.wrap(cell).map_or(f64::NAN, |cell| id(cell) as f64)
}

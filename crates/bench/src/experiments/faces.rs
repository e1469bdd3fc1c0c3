//! The faces of a block, which are strided but for those across the slowest axis.

use std::hint::black_box;

use haloflux_core::comm::{Comm, ExchangerKind};
use haloflux_core::exchange::{Cost, Exchange};
use haloflux_core::grid::{Axis, Domain, FaceHalo, Field, FieldShape, Grid, Index, Region, Split};
use haloflux_core::{Error, Result};
use haloflux_io::picture::Panel;

use crate::report::{Sheet, cells, figures};
use crate::{Exercise, Finding, Lab, MachineProfile};

/// As many as cross a face in D3Q19.
const COMPONENTS: usize = 5;
const VALUES_PER_LINE: usize = 8;

pub(super) fn run(lab: &Lab, profile: &mut MachineProfile) -> Result<Finding> {
    let mut finding = Finding::new(
        "Strided faces, buffered against unbuffered",
        "Each rank swaps two faces of a cube, with five values for each cell. A face across x uses one value \
         of each cache line. `put-pscw` packs a buffer, and `put-direct` synchronises in the same way but puts \
         from field to field, by derived datatypes. Each time includes writing the faces and reading the \
         ghosts, as a solver would.",
    );
    let is_compared = |kind| {
        [lab.comm.exchanger(), ExchangerKind::PutPscw, ExchangerKind::PutDirect].contains(&kind)
    };
    let (kinds, comms): (Vec<_>, Vec<_>) =
        lab.all_exchangers().filter(|entry| is_compared(entry.0)).unzip();
    let place_of = |kind| kinds.iter().position(|&other| other == kind);
    let [direct, buffered] = [ExchangerKind::PutDirect, ExchangerKind::PutPscw].map(place_of);
    let packer =
        place_of(lab.comm.exchanger()).filter(|_| lab.comm.direct().is_none()).unwrap_or(0);
    let title = "µs an exchange, by the cube's edge in cells";
    let mut sheet = Sheet::new("times", title, &["edge", "across"]).with_columns(&kinds);
    for (level, edge) in [20, lab.effort.choose(48, 112)].into_iter().enumerate() {
        let (mut bars, mut packing, mut ratios) = (Vec::new(), Vec::new(), Vec::new());
        for axis in Axis::ALL {
            let faces = comms.iter().map(|&comm| Faces::new(comm, axis, edge));
            let mut faces = faces.collect::<Result<Vec<_>>>()?;
            let times: Vec<_> = lab.race(&mut faces)?.iter().map(|time| time.scaled(1e6)).collect();
            let Faces { exchange, rounds, cost, .. } = &faces[packer];
            let seconds = exchange.timings().pack.as_secs_f64() / *rounds as f64;
            packing.push((lab.comm.greatest([seconds])?[0], *cost));
            sheet.add_with(cells![edge, axis.to_string()], times.iter().copied());
            for (kind, time) in kinds.iter().zip(&times) {
                bars.push(time.bar(format!("{axis}, {kind}")));
            }
            if let Some((direct, buffered)) = direct.zip(buffered) {
                let ratio = figures(times[direct].median / times[buffered].median);
                ratios.push(format!("{ratio} across {axis}"));
            }
        }
        let ((strided, scattered), (plain, rows)) = (packing[0], packing[2]);
        profile.packing.run_seconds[level] =
            (strided - plain).max(0.0) / (scattered.runs - rows.runs) as f64;
        profile.packing.byte_seconds[level] =
            plain / ((rows.sent + rows.copied) * size_of::<f64>()) as f64;
        if plain > 0.0 {
            finding.note(format!(
                "At {edge}³, packing takes {} times as long across x as across z.",
                figures(strided / plain)
            ));
        }
        if !ratios.is_empty() {
            let ratios = ratios.join(", ");
            finding.note(format!("At {edge}³, the unbuffered time over the buffered is {ratios}."));
        }
        let heading = format!("{edge}³ cells a rank");
        finding.panels.push(Panel::bars("µs an exchange", bars).headed(heading));
    }
    if direct.is_none() {
        finding.note(
            "The unbuffered exchanger is MPI's: run this under `mpiexec`, with every exchanger.",
        );
    }
    finding.sheets.push(sheet);
    Ok(finding)
}

/// One cube of a periodic row of them.
struct Faces {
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
    fn new(comm: &dyn Comm, axis: Axis, edge: usize) -> Result<Self> {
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

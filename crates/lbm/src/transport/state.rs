//! The scalars' values: at the start, in a checkpoint, and as fields.

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::grid::{BoxSide, Domain, Field, Index, Region};
use haloflux_io::checkpoint::{Element, SolverState, StateArray, StateRow};

use super::arrays::TURNS;
use super::patch::Transport;
use crate::flags::MediumRun;
use crate::setup::in_case;

/// The disturbance from which a buoyant flow starts, over its difference of temperature.
const SEED: f64 = 1e-5;

impl Transport {
    /// Gives the owned cells their initial values, at step 0. The flow that has been noted stays.
    pub fn start(&mut self) -> Result<()> {
        let (problem, arrays) = (self.problem.clone(), self.arrays);
        let (scalars, units, domain) =
            (&problem.scalars, &problem.units, in_case(&problem.units, problem.extent()));
        self.step = 0;
        for (nth, scalar) in scalars.all.iter().enumerate() {
            let seed =
                scalar.buoyancy.zip(scalars.convection).filter(|_| !scalar.is_upset(&domain));
            let (datum, mut values) = (scalars.datum_of(scalar), Vec::new());
            for &MediumRun { cells, medium } in self
                .runs
                .entries
                .iter()
                .filter(|run| usize::from(run.medium) <= scalar.solids.len())
            {
                let own =
                    usize::from(medium).checked_sub(1).map(|solid| &scalar.solids[solid].initial);
                let formula = own.filter(|own| !own.is_absent()).unwrap_or(&scalar.initial);
                values.clear();
                for point in cells.indices().map(|cell| units.in_case(units.center_of(cell))) {
                    let given =
                        if formula.is_absent() { 0.0 } else { formula.at(point, 0.0)?[0] - datum };
                    let wave = seed.filter(|_| medium == 0).map(|(own, sizes)| {
                        SEED * sizes.difference * own.disturbance(&domain, point)
                    });
                    values.push(given + wave.unwrap_or(0.0));
                }
                (0..TURNS as u64).for_each(|turn| {
                    self.values.row_mut(arrays.values(nth, turn), cells).copy_from_slice(&values)
                });
            }
        }
        for component in arrays.received(0)..arrays.shape().components() {
            self.cells().rows().for_each(|row| self.values.row_mut(component, row).fill(0.0));
        }
        Ok(())
    }

    /// The `nth` scalar along an owned row, counted from its datum.
    pub fn row(&self, nth: usize, row: Region) -> &[f64] {
        self.values.row(self.arrays.values(nth, self.turn()), row)
    }

    /// The whole field, and the component in it that holds the temperature now.
    pub fn temperatures(&self) -> (&Field<f64>, usize) {
        (&self.values, self.arrays.values(0, self.turn()))
    }

    /// Calls `visit` with each value of the owned cells that have any, and a number that no other value has.
    pub fn for_each_value(&self, mut visit: impl FnMut(u64, f64)) {
        let (domain, count) = (&self.problem.domain, self.arrays.scalars as u64);
        for nth in 0..self.arrays.scalars {
            for run in &self.runs.entries {
                (domain.id(run.cells.lo)..)
                    .zip(self.row(nth, run.cells))
                    .for_each(|(id, &value)| visit(id * count + nth as u64, value));
            }
        }
    }

    /// Collective. `array` makes an array over the patch's cells, and `shift` leads from a row of that to a row of the grid.
    pub fn register(
        &mut self,
        (comm, state): (&dyn Comm, &mut SolverState),
        (array, shift): (&dyn Fn(&str) -> StateArray, Index),
    ) -> Result<()> {
        let (problem, arrays) = (self.problem.clone(), self.arrays);
        let names = || problem.scalars.all.iter().map(|own| own.name.as_str());
        let flows = ["ux", "uy", "uz"]
            .into_iter()
            .take(arrays.dimensions)
            .chain(arrays.has_eddies().then_some("eddy viscosity"));
        let open = names().filter(|_| arrays.is_crossed).map(|name| format!("open to {name}"));
        let flows =
            flows.map(String::from).chain(open).chain([0, 1].map(|nth| format!("potential {nth}")));
        let flows = flows.map(|name| format!("carrier({name})"));
        let values =
            names().flat_map(|name| (0..TURNS).map(move |turn| format!("scalar({name}, {turn})")));
        let received =
            ["the fluid"].into_iter().chain(names()).map(|name| format!("received({name})"));
        for (component, name) in
            (0..arrays.shape().components()).zip(flows.chain(values).chain(received))
        {
            state.array(array(&name), |row, values| {
                values.copy(self.values.row_mut(component, row.shift(shift)))
            })?;
        }
        for (carried, name) in self.scalars.iter().zip(names()) {
            carried.immersed.register(comm, state, &array(name).name)?;
        }
        let sides = BoxSide::ALL.map(|side| side.layer(problem.domain.region()));
        let regions = sides.into_iter().chain(
            problem.bodies.caps.iter().map(|cap| cap.cells().intersect(&problem.domain.region())),
        );
        for (nth, (border, region)) in problem
            .scalars
            .borders
            .all
            .iter()
            .zip(regions)
            .enumerate()
            .filter(|own| problem.level == 0 && own.1.0.is_open())
        {
            let owned = region.intersect(&self.cells()).shift(region.lo.map(|at| -at));
            let array = StateArray::new(
                format!("carrier(inflow by {})", border.name),
                Element::F64,
                Domain::bounded(&region.shape())?,
                owned,
            );
            state.array(array, |row, mut values| {
                let row = row.shift(region.lo);
                if let StateRow::Saving(values) = &mut values {
                    values.fill(0.0);
                }
                for gate in self
                    .gates
                    .all
                    .of_row_of(row.lo)
                    .iter()
                    .filter(|gate| gate.border == nth && row.contains(gate.cell))
                {
                    let x = (gate.cell[0] - row.lo[0]) as usize;
                    match &mut values {
                        StateRow::Saving(values) => values[x] = gate.inflow.get(),
                        StateRow::Restoring(values) => gate.inflow.set(values[x]),
                    }
                }
            })?;
        }
        Ok(())
    }
}

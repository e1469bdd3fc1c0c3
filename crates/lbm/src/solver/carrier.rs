//! Heat and tracers on all patches: setting them up, and their results.

use haloflux_core::grid::Levels;
use haloflux_core::{Error, Result};
use haloflux_input::phrases::{self, nine_digits, short};
use haloflux_io::checkpoint::SolverState;
use haloflux_run::scalars::{Breakthrough, HeatScene, Scalar};
use haloflux_run::{Context, Description, Diagnostics};

use super::patch::PatchFlow;
use crate::flags::{CapCells, Faces};
use crate::setup::{BorderKind, Problem};
use crate::transport::{Census, Measured, Seam, Transport, balance_pockets, budget};

/// The steps between two samples of the breakthrough curves. The flow moves about a cell meanwhile.
const SAMPLE_EVERY: u64 = 20;
/// A wall's layer is too thin for the grid if this share of a scalar's range lies between the wall and the centres of its cells.
const MOST_BEFORE_FIRST_CELL: f64 = 0.3;
/// A layer starts as a jump, so it is judged only after so many steps.
const LAYER_STEPS: u64 = 100;

pub(super) struct Carrier {
    pub census: Census,
    /// The seam of each patch but the first to its parent.
    pub seams: Vec<Seam>,
    /// Whether the flow has yet to be spun up.
    pub is_waiting: bool,
    scene: HeatScene,
    /// For each scalar, at the last check.
    measured: Vec<Measured>,
    /// For each tracer, in time.
    curves: Vec<Breakthrough>,
}

fn transports(patches: &[PatchFlow]) -> Vec<&Transport> {
    patches.iter().filter_map(|patch| patch.lattice.transport()).collect()
}

/// Collective. Tells the scalars of all `patches` whether they are still waiting for the flow, once they have new values.
fn release(patches: &mut [PatchFlow], is_waiting: bool) -> Result<()> {
    patches.iter_mut().try_for_each(|patch| {
        patch.lattice.transport_mut().into_iter().for_each(|own| own.is_waiting = is_waiting);
        patch.lattice.scalars_changed(patch.problem.scalars.is_frozen && !is_waiting)
    })
}

/// Collective. Gives the scalars of all `patches` their initial values, at step 0.
fn reset(context: &Context, patches: &mut [PatchFlow], is_waiting: bool) -> Result<()> {
    for patch in patches.iter_mut() {
        patch.step = 0;
        context.comm.agree(patch.lattice.transport_mut().map_or(Ok(()), Transport::start))?;
    }
    release(patches, is_waiting)
}

impl Carrier {
    /// Collective. Gives each of the `patches` its transport, from its `faces`. `None` if there are none.
    pub fn new(
        context: &Context,
        (levels, patches): (&Levels, &mut [PatchFlow]),
        faces: Vec<Faces>,
        caps: &[CapCells],
    ) -> Result<Option<Self>> {
        if faces.is_empty() {
            return Ok(None);
        }
        let (comm, problem) = (context.comm, patches[0].problem.clone());
        let census = Census::new(
            comm,
            &Vec::from_iter(patches.iter().map(|patch| &*patch.problem).zip(&faces)),
        )?;
        let mut all = Vec::new();
        for (nth, (PatchFlow { grid, problem, lattice, geometry, .. }, faces)) in
            patches.iter().zip(&faces).enumerate()
        {
            let slots = |parity, q, cell| lattice.slot(&geometry.solid, (parity, q), cell);
            let found = (faces, if nth == 0 { caps } else { &[] }, &census);
            let place = (grid, problem, levels.children(nth).count() > 0);
            all.push(Transport::new(
                context,
                place,
                found,
                (&slots, &|row| lattice.places(&geometry.solid, row)),
            )?);
        }
        let mut seams = Vec::new();
        for (child, parent) in levels
            .patches()
            .iter()
            .enumerate()
            .filter_map(|(nth, patch)| Some((nth, patch.parent?)))
        {
            let (earlier, later) = all.split_at_mut(child);
            seams.push(Seam::new(
                comm,
                (&mut earlier[parent].0, &faces[parent].open),
                (&mut later[0].0, &faces[child].rim),
            )?);
        }
        patches
            .iter_mut()
            .zip(all)
            .for_each(|(patch, (transport, ghosts))| patch.lattice.carry(transport, ghosts));
        let is_waiting = problem.scalars.is_frozen || problem.is_spun_up();
        reset(context, patches, is_waiting)?;

        let has_stream = problem.inflows().next().is_some()
            || problem.is_driven_by_pressures
            || problem.periodic_drive() != [0.0; 3];
        let scene = HeatScene::new(
            problem.units.dimensions,
            problem.coefficients.length,
            census.hydraulic_diameter.filter(|_| has_stream),
        );
        let mut carrier =
            Self { census, seams, is_waiting, scene, measured: Vec::new(), curves: Vec::new() };
        carrier.measure(context, patches)?;
        let scalars = &problem.scalars;
        let outlets = Vec::from_iter(
            scalars
                .borders
                .all
                .iter()
                .filter(|own| own.kind == BorderKind::Outlet)
                .map(|own| own.name.clone()),
        );
        for (scalar, Measured { budget, .. }) in scalars.all.iter().zip(&carrier.measured) {
            if !scalars.is_steady && !scalar.is_heat && !outlets.is_empty() {
                carrier.curves.push(Breakthrough::new(scalar, &outlets, budget));
            }
        }
        let transports = patches.iter_mut().filter_map(|patch| patch.lattice.transport_mut());
        balance_pockets(comm, levels, &mut Vec::from_iter(transports), &faces)?;
        Ok(Some(carrier))
    }

    /// Collective. Starts the time and the scalars anew, in the flow that has been spun up.
    pub fn start(&mut self, context: &Context, patches: &mut [PatchFlow]) -> Result<()> {
        self.is_waiting = false;
        reset(context, patches, false)
    }

    /// Adds what is known once the cells are.
    pub fn describe(&self, description: &mut Description, problem: &Problem) {
        description.watched.extend(problem.scalars.all.iter().flat_map(Scalar::watched));
        description.warnings.extend(self.census.warnings.iter().cloned());
        if problem.scalars.heat().is_some() {
            let (datum, unit) = (problem.scalars.datum, problem.units.named(" m", " cells"));
            description
                .add_references(vec![("the ambient temperature".into(), nine_digits(&[datum]))]);
            let duct = self
                .scene
                .duct_diameter
                .map(|own| format!("; hydraulic diameter {}{unit}", short(own)));
            description.facts.push((
                "ambient",
                format!("temperature {}{}", short(datum), duct.unwrap_or_default()),
            ));
        }
    }

    /// Collective. The results of all scalars. Fails if one is no longer finite.
    pub fn measure(&mut self, context: &Context, patches: &[PatchFlow]) -> Result<Diagnostics> {
        let (PatchFlow { problem, step, .. }, mut results) = (&patches[0], Diagnostics::default());
        self.measured.clear();
        for (nth, scalar) in problem.scalars.all.iter().enumerate() {
            let measured = budget(context, &transports(patches), &self.census, nth, true)?;
            if let Some(point) = measured.unsound {
                let place = format!(
                    "`{}` is not finite at {}",
                    scalar.name,
                    phrases::point(&point[..problem.units.dimensions])
                );
                return Err(Error::blow_up(
                    *step,
                    place,
                    "check that its formulas have a value at all times, and that the flow is below 0.2 cells per step",
                ));
            }
            results.extend(measured.budget.results(scalar, self.scene).0);
            self.measured.push(measured);
        }
        Ok(results)
    }

    /// From this `step` to the next sample of the curves, which lies in the middle of the steps that it stands for.
    pub fn steps_until_sample(&self, step: u64) -> Option<u64> {
        (!self.curves.is_empty()).then_some(SAMPLE_EVERY - (step + SAMPLE_EVERY / 2) % SAMPLE_EVERY)
    }

    /// Collective.
    pub fn extend_curves(&mut self, context: &Context, patches: &[PatchFlow]) -> Result<()> {
        let PatchFlow { problem, step, .. } = &patches[0];
        // The last update was centred a step ago.
        let (middle, half) = ((step - 1) as f64, SAMPLE_EVERY as f64 / 2.0);
        // The curves' clock runs as slowly as the inlets' ramp, so that the mean flow rate is the full one.
        let slowest =
            problem.inflows().max_by(|one, other| one.ramp_steps.total_cmp(&other.ramp_steps));
        let [start, time, end] = [middle - half, middle, middle + half].map(|steps| {
            slowest.map_or(steps, |inflow| inflow.full_steps(steps)) * problem.units.step
        });
        let length = SAMPLE_EVERY as f64 * problem.units.step;
        for (curve, nth) in self.curves.iter_mut().rev().zip((0..problem.scalars.all.len()).rev()) {
            curve.add(
                &budget(context, &transports(patches), &self.census, nth, false)?.budget,
                length,
                [time, end - start],
            );
        }
        Ok(())
    }

    pub fn statistics(&self) -> impl Iterator<Item = (String, f64)> {
        self.curves.iter().flat_map(|curve| curve.results().0)
    }

    pub fn watched_values(&self, problem: &Problem) -> impl Iterator<Item = (String, f64)> {
        problem
            .scalars
            .all
            .iter()
            .zip(&self.measured)
            .flat_map(|(scalar, own)| own.budget.watched(scalar))
    }

    pub fn why_unsteady(&self, problem: &Problem, tolerance: f64) -> Option<String> {
        problem
            .scalars
            .all
            .iter()
            .zip(&self.measured)
            .find_map(|(scalar, own)| own.budget.why_unsteady(scalar, tolerance))
    }

    pub fn warnings(&self, problem: &Problem, step: u64) -> impl Iterator<Item = String> {
        let of_layers = problem.scalars.all.iter().zip(&self.measured).filter(move |_| step >= LAYER_STEPS).filter_map(|(scalar, own)| {
            let [low, high] = own.budget.range;
            let share = own.first_difference / (high - low).max(own.first_difference);
            (share > MOST_BEFORE_FIRST_CELL && own.first_difference > 1e-9 * high.abs()).then(|| {
                format!("`{}` changes by {:.0}% of its range between a wall and the cells at it, so the grid does not resolve its layer: use finer cells", scalar.name, 100.0 * share)
            })
        });
        of_layers.chain(self.curves.iter().flat_map(Breakthrough::warnings))
    }

    /// Collective. Registers all but the values, which the `patches` have registered before.
    pub fn state(&mut self, state: &mut SolverState, patches: &mut [PatchFlow]) -> Result<()> {
        let mut waiting = vec![f64::from(self.is_waiting)];
        state.shared("carrier(waiting)", &mut waiting)?;
        if state.restoring().is_some() {
            self.is_waiting = waiting == [1.0];
            release(patches, self.is_waiting)?;
        }
        self.curves.iter_mut().try_for_each(|curve| curve.state(state))
    }
}

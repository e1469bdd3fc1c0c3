//! What is known of a problem before it takes any memory.

use haloflux_core::Result;
use haloflux_core::grid::Grid;
use haloflux_core::transpose::Rows;
use haloflux_input::Expression;
use haloflux_io::picture::Sketch;
use haloflux_run::{Blueprint, Context, Outline, Solver, SolverConfig};

use crate::description::describe;
use crate::drive::Forcing;
use crate::fields::fields;
use crate::margins::Margin;
use crate::problem::Problem;
use crate::scratch::{Point, scratch_len};
use crate::statistics::Statistics;
use crate::work::{buffer_bytes, work};
use crate::{Dns, DnsConfig, Flamelets, IdealGas};

impl SolverConfig for DnsConfig {
    const NAME: &'static str = "dns";

    fn benchmark_cases() -> Vec<Self> {
        let formula = |text: &str| text.parse::<Expression>().ok();
        let mut gas = Self::new(&[24; 3], &[1.0; 3]);
        gas.gas = Some(IdealGas::with_viscosity(1e-3));
        gas.initial.velocity =
            ["0.1*sin(2*pi*y)", "0.1*sin(2*pi*z)", "0"].map(formula).into_iter().collect();
        (gas.initial.density, gas.initial.pressure) = (formula("1"), formula("1"));
        let mut mixture = Self::new(&[96; 2], &[0.004; 2]);
        let flames = vec!["syngas-0.6".into(), "syngas-1.0".into()];
        mixture.flamelets = Some(Flamelets { flames, ..Flamelets::default() });
        mixture.initial.progress = formula("1");
        mixture.initial.equivalence_ratio = formula("0.8+0.1*sin(500*pi*x)*sin(500*pi*y)");
        vec![gas, mixture]
    }
}

impl Blueprint for DnsConfig {
    fn outline(&self, context: &Context) -> Result<Outline<'_>> {
        let problem = std::rc::Rc::new(Problem::new(self, context)?);
        let (own, threads) = (problem.clone(), context.team.threads());
        let memory = move |grid: &Grid| memory(&own, grid, threads);
        let (description, fields) = (describe(&problem), fields(&problem));
        let mut outline =
            Outline::new(description, problem.domain, problem.placement, &fields, memory);
        let places = problem.places();
        let arrays =
            places.variables() + problem.averages.map_or(0, |_| Statistics::names(places).count());
        outline.checkpoint_bytes =
            (arrays * size_of::<f64>()) as u64 * problem.domain.region().len() as u64;
        outline.transposes = true;
        let own = problem.clone();
        outline.work = Some(Box::new(move |grid, rank| work(&own, grid, rank)));
        outline.sketch = Some(Box::new(move || sketch(&problem)));
        Ok(outline)
    }

    fn build<'a>(&self, context: &Context<'a>) -> Result<Box<dyn Solver + 'a>> {
        Ok(Box::new(Dns::new(self, context)?))
    }

    fn with_cells(&self, cells: [usize; 3]) -> Option<Box<dyn Blueprint>> {
        let cells = cells.into_iter().take(self.cells.len()).collect();
        Some(Box::new(Self { cells, ..self.clone() }))
    }
}

fn memory(problem: &Problem, grid: &Grid, threads: usize) -> Result<u64> {
    let (places, owned) = (problem.places(), grid.chunk().cells);
    let statistics =
        problem.averages.map_or(0, |_| Statistics::layout(places, owned).storage_len());
    let values = Rows::new(owned, places.fields()).storage_len()
        + statistics
        + owned.len() * Forcing::values_per_point(problem);
    let [edge, damped] = Margin::counts(problem, owned);
    let longest = problem.domain.shape().into_iter().fold(0, usize::max);
    let scratch = threads * size_of::<Point>() * scratch_len(longest);
    let lists = edge * Margin::BYTES[0] + damped * Margin::BYTES[1];
    Ok((values * size_of::<f64>() + lists + scratch + buffer_bytes(problem, grid)?) as u64)
}

/// Of a mixture's temperature at time zero, or of a gas's speed, or its pressure if it is at rest.
fn sketch(problem: &Problem) -> Result<Sketch> {
    let (mut sketch, mut states) = (Sketch::of(&problem.domain, "", |_| 0.0), Vec::new());
    for point in sketch.samples(problem.domain.region()) {
        states.push((point, problem.initial_state(point)?));
    }
    let is_moving = states.iter().any(|(_, state)| state.velocity != states[0].1.velocity);
    let label = match (problem.places().is_mixture, is_moving) {
        (true, _) => "temperature (K)",
        (_, true) => "speed",
        _ => "pressure",
    };
    sketch = Sketch::of(&problem.domain, label, |_| 0.0);
    for (point, state) in states {
        let value = match label {
            "speed" => haloflux_core::space::length(state.velocity),
            "pressure" => state.pressure,
            _ => problem.fluid.temperature(&state),
        };
        sketch.set(point, value);
    }
    Ok(sketch)
}

//! The body forces: those that the case gives, and the one that holds the mass flow.

use std::array::from_fn;
use std::sync::Mutex;

use haloflux_core::Result;
use haloflux_core::reduce::ExactSum;
use haloflux_core::simd::SimdLevel;
use haloflux_core::team::locked;
use haloflux_core::transpose::Rows;
use haloflux_input::Expression;
use haloflux_run::Context;

use crate::lines::{RowBlock, blocks};
use crate::problem::Problem;
use crate::store::FieldStore;

/// Adds the body forces to the rates.
pub(crate) struct Forcing(Vec<Component>);

/// The force per volume along one axis, as a pattern in space times a factor in time.
struct Component {
    axis: usize,
    pattern: Expression,
    factor: Expression,
    /// The pattern's values on the rows of each block. A uniform one has a single row.
    values: Vec<Mutex<Vec<f64>>>,
}

impl Forcing {
    pub fn new(problem: &Problem, layout: &Rows) -> Self {
        let component = |axis: usize| {
            let force = problem.body.force.get(axis).cloned().unwrap_or(0.0.into());
            let [pattern, factor] = force.separated().unwrap_or([force, 1.0.into()]);
            let values = blocks(layout).map(|_| Mutex::default()).collect();
            Component { axis, pattern, factor, values }
        };
        Self((0..3).filter(|&axis| problem.body.acts_along(axis)).map(component).collect())
    }

    /// The values that it keeps for each point. Uniform patterns take far fewer.
    pub fn values_per_point(problem: &Problem) -> usize {
        problem.body.force.iter().filter(|force| force.varies_in_space()).count()
    }

    /// `push` is a further uniform force.
    pub fn add(
        &self,
        problem: &Problem,
        (simd, block): (SimdLevel, &mut RowBlock),
        time: f64,
        push: [f64; 3],
    ) {
        let (places, pitch) = (problem.places(), block.layout.pitch());
        let len = block.layout.region().shape()[0];
        for Component { axis, pattern, factor, values } in &self.0 {
            let mut values = locked(&values[block.number]);
            if values.is_empty() || pattern.varies_in_time() {
                let rows =
                    block.rows().take(if pattern.varies_in_space() { usize::MAX } else { 1 });
                let points = rows.flat_map(|row| row.indices());
                values.clear();
                values.extend(points.map(|point| pattern.value(problem.position(point), time)));
            }
            let (factor, gravity, push) =
                (factor.value([0.0; 3], time), problem.body.gravity[*axis], push[*axis]);
            // A mixture's first scalar is no energy.
            let working = f64::from(!places.is_mixture);
            for (start, pattern) in block.starts().zip(values.chunks(len).cycle()) {
                let (state, rates) = block.values[start..].split_at_mut(places.rate(0) * pitch);
                let (density, momentum) = (&state[..len], &state[(1 + axis) * pitch..][..len]);
                let (forces, powers) = rates.split_at_mut(places.scalar(0) * pitch);
                let (forces, powers) =
                    (&mut forces[(1 + axis) * pitch..][..len], &mut powers[..len]);
                simd.vectorise(
                    #[inline(always)]
                    || {
                        for x in 0..len {
                            let force = pattern[x] * factor + push + density[x] * gravity;
                            forces[x] += force;
                            powers[x] += working * force * momentum[x] / density[x];
                        }
                    },
                );
            }
        }
    }
}

/// Holds the mass flow. Each step is pushed by the drag of the step before it, and by what it takes
/// to make up for that step's miss. All its values are per volume, and the same on every rank.
pub(crate) struct FlowControl {
    wanted: [Option<f64>; 3],
    momentum: [f64; 3],
    /// What all other forces took from the momentum, per time, in the last step.
    pub drag: [f64; 3],
}

impl FlowControl {
    /// Collective. Adds the uniform velocity that gives the initial state its mass flow.
    pub fn start(problem: &Problem, store: &mut FieldStore, context: &Context) -> Result<Self> {
        let mut control = Self { wanted: [None; 3], momentum: [0.0; 3], drag: [0.0; 3] };
        let (bulk, places) = (problem.body.bulk_velocity, problem.places());
        if !problem.body.holds_flow() {
            return Ok(control);
        }
        let [density] = means(problem, store, context, [Some(0)])?;
        control.wanted = bulk.map(|speed| speed.map(|speed| speed * density));
        control.measure(problem, store, context)?;
        let gaps = control.gaps();
        for point in store.rows.region().indices() {
            let mut state = problem.fluid.primitive(&store.state(point));
            state.velocity = from_fn(|axis| state.velocity[axis] + gaps[axis] / density);
            let values = &mut store.values[store.rows.offset(0, point)..];
            places.write(values, store.rows.pitch(), &problem.fluid.conserved(&state));
        }
        control.measure(problem, store, context)?;
        Ok(control)
    }

    /// The force for a step of about this length.
    pub fn push(&self, time_step: f64) -> [f64; 3] {
        from_fn(|axis| self.drag[axis] + self.gaps()[axis] / time_step)
    }

    /// Collective. Takes in a step that was pushed so.
    pub fn advance(
        &mut self,
        problem: &Problem,
        store: &FieldStore,
        context: &Context,
        (push, time_step): ([f64; 3], f64),
    ) -> Result<()> {
        let before = self.momentum;
        self.measure(problem, store, context)?;
        self.drag = from_fn(|axis| push[axis] - (self.momentum[axis] - before[axis]) / time_step);
        Ok(())
    }

    /// Collective. Finds the momentum of a state that was set from outside.
    pub fn measure(
        &mut self,
        problem: &Problem,
        store: &FieldStore,
        context: &Context,
    ) -> Result<()> {
        if problem.body.holds_flow() {
            let fields = from_fn(|axis| self.wanted[axis].map(|_| 1 + axis));
            self.momentum = means(problem, store, context, fields)?;
        }
        Ok(())
    }

    fn gaps(&self) -> [f64; 3] {
        from_fn(|axis| self.wanted[axis].map_or(0.0, |wanted| wanted - self.momentum[axis]))
    }
}

/// Collective. The means over the volume of these fields of the state, and zero in place of the others.
pub(crate) fn means<const N: usize>(
    problem: &Problem,
    store: &FieldStore,
    context: &Context,
    fields: [Option<usize>; N],
) -> Result<[f64; N]> {
    let (owned, simd) = (store.rows.region(), context.tuning.simd);
    let start = || (from_fn(|_| ExactSum::default()), vec![0.0; owned.shape()[0]]);
    let add_row = |(sums, terms): &mut ([ExactSum; N], Vec<f64>), number| {
        let row = owned.row(number);
        let [along, across @ ..] =
            [0, 1, 2].map(|axis| &problem.axes[axis].edges[row.lo[axis] as usize..]);
        let area = across[0][0] * across[1][0];
        for (sum, field) in sums.iter_mut().zip(fields) {
            let Some(field) = field else { continue };
            for ((term, value), edge) in terms.iter_mut().zip(store.row(field, row)).zip(along) {
                *term = value * (edge * area);
            }
            sum.add_all(simd, terms);
        }
    };
    let (mut sums, _) = start();
    for (part, _) in context.team.fold(owned.row_count(), start, add_row) {
        sums.iter_mut().zip(part).for_each(|(sum, own)| sum.merge(own));
    }
    let volume: f64 = (0..problem.dimensions()).map(|axis| problem.length(axis)).product();
    Ok(ExactSum::totals(sums, context.comm)?.map(|sum| sum / volume))
}

//! The swing of the inlets: the change of speed that may still echo in the box.
//!
//! An inlet cannot both let sound out and keep its speed, since sound changes the speed. But it can
//! tell how much sound is of its own making. A change of its speed raises the pressure, and outlets
//! and sponges answer with waves that are no larger. So an inlet sends back as much as its swing
//! accounts for, and lets the rest pass. With no swing it reflects nothing. A flame pushes gas aside
//! for as long as it burns, so beside one an inlet holds its speed against any sound.

use haloflux_core::Result;
use haloflux_core::grid::{Index, Region};
use haloflux_run::Context;

use crate::physics::{FluidModel, Primitive};
use crate::problem::Problem;

/// The swing is forgotten half as fast as outlets restore the pressure, but over no fewer crossings
/// of the box by sound than these.
const FEWEST_CROSSINGS: f64 = 10.0;
/// An inlet can change its speed by its whole swing this many times while sound crosses the box.
const SWINGS_PER_CROSSING: f64 = 5.0;
/// Gas that has burnt further than this can light a flame.
const LEAST_PROGRESS: f64 = 0.1;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Swing {
    /// The sum of all changes of speed, each fading with its age. It is the same on every rank.
    pub speed: f64,
    /// Whether a flame calls for a hold without limit. A jet's noise must be free to leave, and a
    /// `relaxation` of zero asks for no hold.
    is_firm: bool,
    /// The rate at which `speed` fades.
    fading: f64,
    /// The length of the shortest open axis.
    width: f64,
}

impl Swing {
    /// Collective. At time zero, the swing is how far the initial state is from the inlets' flow.
    pub fn new(problem: &Problem, context: &Context, owned: Region) -> Result<Self> {
        let open = problem.open_axes();
        let lengths = open.map(|axis| problem.length(axis));
        let samples = Problem::samples(problem.domain.region());
        let states = samples.filter_map(|point| problem.initial_state(point).ok());
        let sound = states.map(|state| problem.fluid.sound(&state)).fold(f64::INFINITY, f64::min);
        let gap = greatest_change(problem, context, owned, |point| {
            Some([problem.initial_state(point).ok()?, problem.inlet_state(point, 0.0).ok()?])
        })?;
        let imbalances = problem.inlets().map(|(axis, end)| imbalance(problem, axis, end));
        Ok(Self {
            speed: gap + imbalances.fold(0.0, f64::max),
            is_firm: problem.jet.is_none()
                && problem.relaxation > 0.0
                && is_lit(problem, context, owned)?,
            fading: (0.5 * problem.relaxation).min(1.0 / FEWEST_CROSSINGS) * sound
                / lengths.clone().fold(f64::MIN_POSITIVE, f64::max),
            width: lengths.fold(f64::INFINITY, f64::min),
        })
    }

    /// Collective. Takes in the step from one of these `times` to the other.
    pub fn advance(
        &mut self,
        problem: &Problem,
        context: &Context,
        owned: Region,
        times: [f64; 2],
    ) -> Result<()> {
        self.speed *= libm::exp(-self.fading * (times[1] - times[0]));
        if problem.inlet.varies_in_time() {
            self.speed += greatest_change(problem, context, owned, |point| {
                let [before, after] = times.map(|time| problem.inlet_state(point, time).ok());
                Some([before?, after?])
            })?;
        }
        Ok(())
    }

    /// Times the speed of sound, the acceleration with which an inlet may hold its speed.
    pub fn grip(&self) -> f64 {
        if self.is_firm { f64::INFINITY } else { SWINGS_PER_CROSSING * self.speed / self.width }
    }
}

/// Collective. The greatest difference in normal speed between the two `states` of an inlet's point.
fn greatest_change(
    problem: &Problem,
    context: &Context,
    owned: Region,
    states: impl Fn(Index) -> Option<[Primitive; 2]> + Sync,
) -> Result<f64> {
    let of_side = |(axis, end)| {
        greatest(context, problem.side(axis, end).intersect(&owned), |point| {
            states(point)
                .map_or(0.0, |[one, other]| (other.velocity[axis] - one.velocity[axis]).abs())
        })
    };
    context.comm.greatest([problem.inlets().map(of_side).fold(0.0, f64::max)]).map(|[most]| most)
}

/// The greatest `value` at the points of a `region`, or zero.
fn greatest(context: &Context, region: Region, value: impl Fn(Index) -> f64 + Sync) -> f64 {
    let of_row = |most: &mut f64, row: usize| {
        *most = region.row(row).indices().map(&value).fold(*most, f64::max)
    };
    context.team.fold(region.row_count(), || 0.0, of_row).fold(0.0, f64::max)
}

/// The lasting wave that the initial state sends to an inlet, as a speed: by how much its mean speed
/// and pressure differ at the side opposite. A jet does not count, since it spreads by itself.
fn imbalance(problem: &Problem, axis: usize, end: usize) -> f64 {
    let state = |point| {
        let given = problem.initial.at(&problem.fluid, problem.position(point), 0.0);
        given.ok().map(|given| given.state(&problem.fluid))
    };
    let pairs = problem.samples_of_side(axis, end).zip(problem.samples_of_side(axis, 1 - end));
    let (mut count, mut speed, mut pressure) = (0.0_f64, 0.0, 0.0);
    for (near, far) in pairs.filter_map(|(near, far)| state(near).zip(state(far))) {
        count += 1.0;
        speed += far.velocity[axis] - near.velocity[axis];
        pressure += (far.pressure - near.pressure) / (near.density * problem.fluid.sound(&near));
    }
    (speed.abs() + pressure.abs()) / count.max(1.0)
}

/// Collective. Whether a mixture starts with anything to light it, in the box or at an inlet.
fn is_lit(problem: &Problem, context: &Context, owned: Region) -> Result<bool> {
    let FluidModel::Mixture(mixture) = &problem.fluid else { return Ok(false) };
    let progress = |state: Result<Primitive>| {
        state.map_or(0.0, |state| mixture.table.spot(state.scalars).progress)
    };
    let most = greatest(context, owned, |point| {
        let at_inlet = problem.is_inlet(point).then(|| progress(problem.inlet_state(point, 0.0)));
        progress(problem.initial_state(point)).max(at_inlet.unwrap_or(0.0))
    });
    context.comm.greatest([most]).map(|[most]| most > LEAST_PROGRESS)
}

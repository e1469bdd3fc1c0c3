//! The points on open sides and in sponges, which each block of rows keeps in lists.

use std::array::from_fn;
use std::f64::consts::PI;
use std::ops::Range;
use std::sync::Mutex;

use haloflux_core::Result;
use haloflux_core::comm::Comm;
use haloflux_core::grid::{Index, Region};
use haloflux_core::reduce::ExactSum;
use haloflux_core::team::locked;
use haloflux_core::transpose::Rows;

use crate::lines::RowBlock;
use crate::physics::{Conserved, FarState, Opening, Primitive, open};
use crate::problem::jet::Angles;
use crate::problem::{Problem, SideKind};
use crate::store::FieldStore;

/// An inlet's rate is a difference over this share of a step.
const DIFFERENCE_SHARE: f64 = 1e-3;
/// An inlet's pressure evens out at this share of the rate at which sound reaches a wall. The rate is
/// frozen over a step, which must not overshoot at the first point.
const INLET_EVENING: f64 = 0.25;

/// When a stage is, and what the inlets do then.
pub(crate) struct Moment {
    pub time: f64,
    pub time_step: f64,
    /// Of the jet's waves.
    turns: Option<Angles>,
    /// See [`Swing::grip`](crate::swing::Swing::grip).
    grip: f64,
}

impl Moment {
    pub fn new(problem: &Problem, time: f64, time_step: f64, grip: f64) -> Self {
        Self { time, time_step, turns: problem.jet.as_ref().map(|jet| jet.turns(time)), grip }
    }

    /// Unless the case gives no sound state there.
    fn inlet(&self, problem: &Problem, point: Index) -> Option<FarState> {
        let pause = DIFFERENCE_SHARE * self.time_step;
        let state = |pauses: f64| problem.inlet_state(point, self.time + pauses * pause).ok();
        let (now, soon, later) = (state(0.0)?, state(1.0)?, state(2.0)?);
        // A difference that dwarfs the next one spans a jump in the formula, and is no rate.
        let rate = |value: &dyn Fn(&Primitive) -> f64| {
            let (first, second) = (value(&soon) - value(&now), value(&later) - value(&soon));
            (if first.abs() <= 100.0 * second.abs() { first } else { second }) / pause
        };
        let rates = Primitive {
            density: rate(&|own| own.density),
            velocity: from_fn(|axis| rate(&|own| own.velocity[axis])),
            scalars: from_fn(|nth| rate(&|own| own.scalars[nth])),
            pressure: rate(&|own| own.pressure),
        };
        Some(FarState { state: now, rates, surge: rates.velocity })
    }
}

/// The points on open sides and in sponges of one block of rows.
#[derive(Default)]
pub(crate) struct Margin {
    edge: Vec<EdgePoint>,
    damped: Vec<DampedPoint>,
}

struct EdgePoint {
    point: Index,
    offset: usize,
    /// What lies beyond it, unless that changes in time.
    beyond: Primitive,
    phases: Option<Box<Angles>>,
    /// The part of its rates that the last stage left.
    carried: Conserved,
    /// This step's [`Opening::evening`] of its side across each axis.
    evening: [f64; 3],
}

struct DampedPoint {
    offset: usize,
    rate: f64,
    velocity: [f64; 3],
    pressure: f64,
}

impl Margin {
    /// The memory of a point on a side, and of one in a sponge.
    pub const BYTES: [usize; 2] = [size_of::<EdgePoint>(), size_of::<DampedPoint>()];

    /// Fails if the case gives no sound state at one of the points.
    pub fn new(problem: &Problem, layout: &Rows, rows: Range<usize>) -> Result<Self> {
        let mut margin = Self::default();
        for point in rows.clone().flat_map(|row| layout.region().row(row).indices()) {
            let offset = || RowBlock::offset(layout, &rows, point);
            let rate = problem.damping(point);
            if rate > 0.0 {
                let Primitive { velocity, pressure, .. } = problem.initial_state(point)?;
                margin.damped.push(DampedPoint { offset: offset(), rate, velocity, pressure });
            }
            if (0..3).any(|axis| end_at(problem, axis, point[axis]).is_some()) {
                let is_inlet = problem.is_inlet(point);
                let beyond = if is_inlet {
                    problem.inlet_state(point, 0.0)
                } else {
                    problem.initial_state(point)
                }?;
                let jet = problem.jet.as_ref().filter(|_| is_inlet && point[0] == 0);
                let phases = jet.and_then(|jet| jet.phases(problem.position(point))).map(Box::new);
                let carried = Conserved::default();
                margin.edge.push(EdgePoint {
                    point,
                    offset: offset(),
                    beyond,
                    phases,
                    carried,
                    evening: [0.0; 3],
                });
            }
        }
        margin.edge.shrink_to_fit();
        margin.damped.shrink_to_fit();
        Ok(margin)
    }

    /// How many points of `owned` lie on open sides, and in sponges.
    pub fn counts(problem: &Problem, owned: Region) -> [usize; 2] {
        let all_but = |is_inner: &dyn Fn(usize, i64) -> bool| {
            let inner = |axis: usize| owned.range(axis).filter(|&nth| is_inner(axis, nth)).count();
            owned.len() - inner(0) * inner(1) * inner(2)
        };
        [
            all_but(&|axis, nth| end_at(problem, axis, nth).is_none()),
            all_but(&|axis, nth| problem.damping_along(axis, nth) == 0.0),
        ]
    }

    /// Replaces the waves that enter, in the stage's whole rates. The next stage keeps `carry` of them.
    pub fn open_sides(
        &mut self,
        problem: &Problem,
        block: &mut RowBlock,
        moment: &Moment,
        carry: f64,
    ) {
        let (places, pitch, fluid) = (problem.places(), block.layout.pitch(), &problem.fluid);
        let is_changing = !self.edge.is_empty() && problem.inlet.varies_in_time();
        for edge in &mut self.edge {
            let (state, stored) = block.values[edge.offset..].split_at_mut(places.rate(0) * pitch);
            let local = fluid.local(&places.read(state, pitch));
            let all = places.read(stored, pitch);
            let mut rates =
                fluid.primitive_rates(&local, &from_fn(|nth| all[nth] - edge.carried[nth]));
            let (sides, count) = openings(problem, moment, edge);
            let target = edge.target(problem, moment, is_changing && problem.is_inlet(edge.point));
            open(&sides[..count], &local, &target, &mut rates);
            let rates = fluid.conserved_rates(&local.state, &rates);
            let all: Conserved = from_fn(|nth| edge.carried[nth] + rates[nth]);
            places.write(stored, pitch, &all);
            edge.carried = all.map(|rate| rate * carry + 0.0);
        }
    }

    /// Adds the sponges' rates. They change the pressure as sound does, and leave the scalars alone.
    pub fn damp(&self, problem: &Problem, block: &mut RowBlock) {
        let (places, pitch, fluid) = (problem.places(), block.layout.pitch(), &problem.fluid);
        for point in &self.damped {
            let (state, stored) = block.values[point.offset..].split_at_mut(places.rate(0) * pitch);
            let state = fluid.primitive(&places.read(state, pitch));
            let mut rates =
                fluid.compression(&state, point.rate * (point.pressure - state.pressure));
            rates.velocity =
                from_fn(|axis| point.rate * (point.velocity[axis] - state.velocity[axis]));
            let (all, added) = (places.read(stored, pitch), fluid.conserved_rates(&state, &rates));
            places.write(stored, pitch, &from_fn(|nth| all[nth] + added[nth]));
        }
    }
}

/// Collective. Sets how each open side evens out its pressure in the next step, if there are no-slip walls.
///
/// An outlet that lets sound out resists any change of its velocity, so it would keep the profile that
/// it started with, long after the walls have changed the flow's. An inlet that pushes gas along a wall
/// would pile up pressure in the corner. So the departure of a side's pressure from its mean is relaxed.
/// Plane waves in a duct leave as before.
pub(crate) fn even_out(
    problem: &Problem,
    margins: &[Mutex<Margin>],
    store: &FieldStore,
    comm: &dyn Comm,
) -> Result<()> {
    let sides = problem.sides.as_flattened();
    if !(sides.contains(&SideKind::Wall) && sides.iter().any(|side| side.is_open())) {
        return Ok(());
    }
    // Outlets that meet share one mean, or their edge would be pulled two ways without end.
    let do_meet = problem.sides.iter().filter(|ends| ends.contains(&SideKind::Outlet)).count() > 1;
    let mean_of = |side: usize| if do_meet && sides[side] == SideKind::Outlet { 6 } else { side };
    // Visits each point of each side, with the side's number and how far its pressure is above its target.
    let each = |visit: &mut dyn FnMut(&mut EdgePoint, usize, f64)| {
        for margin in margins {
            for edge in &mut locked(margin).edge {
                let excess = problem.fluid.primitive(&store.state(edge.point)).pressure
                    - edge.beyond.pressure;
                let is_inlet = problem.is_inlet(edge.point);
                for (axis, nth) in edge.point.into_iter().enumerate() {
                    let side = end_at(problem, axis, nth).map(|end| 2 * axis + end);
                    if let Some(side) =
                        side.filter(|&side| (sides[side] == SideKind::Inlet) == is_inlet)
                    {
                        visit(edge, side, excess);
                    }
                }
            }
        }
    };
    let mut sums: [ExactSum; 14] = from_fn(|_| ExactSum::default());
    each(&mut |edge, side, excess| {
        let width = problem.axes[side / 2].widths[edge.point[side / 2] as usize];
        let area = problem.volume(edge.point) / width;
        sums[2 * mean_of(side)].add(area * excess);
        sums[2 * mean_of(side) + 1].add(area);
    });
    let sums = ExactSum::totals(sums, comm)?;
    each(&mut |edge, side, excess| {
        let mean = sums[2 * mean_of(side)] / sums[2 * mean_of(side) + 1];
        edge.evening[side / 2] = evening_wavenumber(problem, edge.point) * (mean - excess);
    });
    Ok(())
}

/// At an outlet, that of the lowest wave between the walls. At an inlet, it falls with the distance from them.
fn evening_wavenumber(problem: &Problem, point: Index) -> f64 {
    let (position, is_inlet) = (problem.position(point), problem.is_inlet(point));
    let ends = (0..problem.dimensions()).flat_map(|axis| [(axis, 0), (axis, 1)]);
    let walls = ends.filter(|&(axis, end)| problem.sides[axis][end] == SideKind::Wall);
    let of_wall = |(axis, end): (usize, usize)| {
        let wall = problem.ends(axis)[end];
        if is_inlet {
            INLET_EVENING / (position[axis] - wall).abs()
        } else {
            PI / problem.length(axis)
        }
    };
    walls.map(of_wall).fold(0.0, f64::max)
}

impl EdgePoint {
    fn target(&self, problem: &Problem, moment: &Moment, is_changing: bool) -> FarState {
        let mut target =
            FarState { state: self.beyond, rates: Primitive::default(), surge: [0.0; 3] };
        if is_changing {
            // A state that is not sound ends the run as a blow-up, which then names the key.
            let unsound = Primitive { velocity: [f64::NAN; 3], ..self.beyond };
            target =
                moment.inlet(problem, self.point).unwrap_or(FarState { state: unsound, ..target });
        }
        if let (Some(jet), Some(phases), Some(turns)) = (&problem.jet, &self.phases, &moment.turns)
        {
            let [velocity, rate] = jet.disturbance(phases, turns);
            target.state.velocity = from_fn(|axis| target.state.velocity[axis] + velocity[axis]);
            target.rates.velocity = from_fn(|axis| target.rates.velocity[axis] + rate[axis]);
        }
        target
    }
}

/// 0 or 1, if that point of an axis is its low or its high open end.
fn end_at(problem: &Problem, axis: usize, point: i64) -> Option<usize> {
    let ends = [0, problem.axes[axis].len() as i64 - 1];
    ends.iter().position(|&end| end == point).filter(|&end| problem.sides[axis][end].is_open())
}

/// The open sides on which a point lies, and their number.
fn openings(problem: &Problem, moment: &Moment, edge: &EdgePoint) -> ([Opening; 3], usize) {
    let (mut sides, mut count) = ([Opening::default(); 3], 0);
    for (axis, nth) in edge.point.into_iter().enumerate() {
        let Some(end) = end_at(problem, axis, nth) else { continue };
        sides[count] = Opening {
            axis,
            outwards: [-1.0, 1.0][end],
            is_inlet: problem.sides[axis][end] == SideKind::Inlet,
            width: problem.axes[axis].widths[nth as usize],
            relaxation: problem.relaxation / problem.length(axis),
            length: problem.length(axis),
            grip: moment.grip,
            evening: edge.evening[axis],
        };
        count += 1;
    }
    (sides, count)
}

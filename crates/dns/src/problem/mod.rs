//! A config that has been checked.

mod fluid;
mod force;
mod grid;
pub(crate) mod jet;
mod sides;
mod sponge;
mod warnings;

pub(crate) use sides::{SideKind, WallRule};
pub(crate) use warnings::{has_planar_flame, warnings};

use std::array::from_fn;

use haloflux_core::comm::Comm;
use haloflux_core::grid::{BoxSide, Domain, Index, Region};
use haloflux_core::{Error, Result};
use haloflux_input::phrases;
use haloflux_input::values::{at_least, positive_if_given};
use haloflux_io::Placement;
use haloflux_run::Context;

use crate::axes::GridAxis;
use crate::conditions::StateFormulas;
use crate::physics::{FieldNumbers, FluidModel, Primitive};
use crate::time_step::TimeRules;
use crate::{DnsConfig, Filter};
use force::BodyForce;
use jet::Nozzle;
use sponge::SpongeLayer;
use warnings::require_flame_in_table;

const USUAL_CFL: f64 = 0.9;
const USUAL_RELAXATION: f64 = 0.15;
/// A jet differs for good from the state that it starts in, and the outlet must soon forget that.
const USUAL_RELAXATION_OF_A_JET: f64 = 1.0;
const SAMPLES_PER_AXIS: usize = 16;

#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub domain: Domain,
    pub placement: Placement,
    pub axes: [GridAxis; 3],
    /// The low and the high one of each axis.
    pub sides: [[SideKind; 2]; 3],
    pub walls: Vec<WallRule>,
    pub body: BodyForce,
    pub relaxation: f64,
    pub fluid: FluidModel,
    pub initial: StateFormulas,
    pub inlet: StateFormulas,
    pub jet: Option<Nozzle>,
    pub sponges: Vec<SpongeLayer>,
    pub filter: Filter,
    pub averages: Option<AveragingTimes>,
    pub time: TimeRules,
}

/// When the averages are sampled.
#[derive(Clone, Copy, Debug)]
pub(crate) struct AveragingTimes {
    pub from: f64,
    pub every: u64,
}

impl Problem {
    /// Collective. Reads the flames, if there are any.
    pub fn new(config: &DnsConfig, context: &Context) -> Result<Self> {
        let sides = sides::kinds(config)?;
        let domain = grid::domain(config, &sides)?;
        let fluid = fluid::fluid(config, context)?;
        let unit = if matches!(fluid, FluidModel::Gas(_)) { "" } else { "m" };
        let placement = grid::placement(config, &domain, &sides, unit)?;
        let initial = StateFormulas::initial(&config.initial, &fluid, domain.dimensions())
            .map_err(|error| error.within("initial"))?;
        let inlet = match &config.inlet {
            Some(_) if !sides.as_flattened().contains(&SideKind::Inlet) => {
                return Err(Error::setting("inlet", "no side is an inlet: name one in `sides`"));
            }
            Some(given) => initial
                .overlaid(given, &fluid, domain.dimensions())
                .map_err(|error| error.within("inlet"))?,
            None => initial.clone(),
        };
        let averages = config.averages.map(|averages| averages.checked(5)).transpose()?;
        let usual_relaxation =
            if config.jet.is_some() { USUAL_RELAXATION_OF_A_JET } else { USUAL_RELAXATION };
        let mut problem = Self {
            axes: from_fn(|axis| match GridAxis::new(&domain, &placement, axis) {
                grid if sides[axis].iter().all(|side| side.is_wall()) => grid.weighted_for_walls(),
                grid => grid,
            }),
            walls: sides::walls(config, &fluid, &placement)?,
            body: BodyForce::new(config, &sides)?,
            domain,
            placement,
            sides,
            relaxation: at_least("relaxation", config.relaxation.unwrap_or(usual_relaxation), 0.0)?,
            fluid,
            initial,
            inlet,
            jet: None,
            sponges: sponge::layers(config, &domain, &sides)?,
            filter: config.filter,
            averages: averages.map(|(from, every)| AveragingTimes { from, every }),
            time: time_rules(config)?,
        };
        problem.jet = config.jet.as_ref().map(|jet| Nozzle::new(jet, &problem)).transpose()?;
        problem.check_relaxation()?;
        require_flame_in_table(&problem)?;
        if !(0.0..0.5).contains(&problem.filter.alpha) {
            let fault = "must be at least 0 and below 0.5; `every = 0` turns the filter off";
            return Err(Error::setting("filter.alpha", fault));
        }
        Ok(problem)
    }

    pub fn dimensions(&self) -> usize {
        self.domain.dimensions()
    }

    pub fn places(&self) -> FieldNumbers {
        FieldNumbers::new(self.dimensions(), &self.fluid)
    }

    #[inline]
    pub fn position(&self, point: Index) -> [f64; 3] {
        from_fn(|axis| self.axes[axis].coordinates[point[axis] as usize])
    }

    #[inline]
    pub fn widths(&self, point: Index) -> [f64; 3] {
        from_fn(|axis| self.axes[axis].widths[point[axis] as usize])
    }

    #[inline]
    pub fn volume(&self, point: Index) -> f64 {
        (0..3).map(|axis| self.axes[axis].edges[point[axis] as usize]).product()
    }

    /// The low and the high end of an axis.
    pub fn ends(&self, axis: usize) -> [f64; 2] {
        let origin = self.placement.origin[axis];
        [origin, origin + self.length(axis)]
    }

    pub fn length(&self, axis: usize) -> f64 {
        self.placement.spacing[axis] * self.domain.shape()[axis] as f64
    }

    /// The axes that have an inlet or an outlet.
    pub fn open_axes(&self) -> impl Iterator<Item = usize> + Clone {
        (0..3).filter(|&axis| self.sides[axis].iter().any(|side| side.is_open()))
    }

    pub fn wall(&self, axis: usize, end: usize) -> Option<&WallRule> {
        self.walls.iter().find(|wall| wall.side == BoxSide::at(axis, end))
    }

    /// The place on a side that is nearest to a point.
    pub fn foot(&self, side: BoxSide, point: Index) -> [f64; 3] {
        let (mut position, axis) = (self.position(point), side.axis().index());
        position[axis] = self.ends(axis)[side.end()];
        position
    }

    /// A point, for messages.
    pub fn place(&self, point: Index) -> String {
        let axes = self.dimensions();
        phrases::cell(&point[..axes], &self.position(point)[..axes])
    }

    /// Fails if the case gives no sound state there.
    pub fn initial_state(&self, point: Index) -> Result<Primitive> {
        self.state(&self.initial, point, 0.0).map_err(|error| error.within("initial"))
    }

    /// Without the jet's perturbation.
    pub fn inlet_state(&self, point: Index, time: f64) -> Result<Primitive> {
        self.state(&self.inlet, point, time).map_err(|error| error.within("inlet"))
    }

    /// Collective. What is wrong with the first point of the whole grid at which the case gives no
    /// sound state, at the start, or at this `time` in an inlet, a wall or a force. It is the same on every rank.
    pub fn first_fault(&self, comm: &dyn Comm, owned: Region, time: f64) -> Result<Option<Error>> {
        let fault = |point: Index| {
            let at_inlet = || self.is_inlet(point).then(|| self.inlet_state(point, time).err());
            self.initial_state(point)
                .err()
                .or_else(|| at_inlet().flatten())
                .or_else(|| self.fault_of_walls_and_force(point, time))
        };
        let own = owned.indices().find(|&point| fault(point).is_some());
        let [first, _] = comm.range(own.map_or(i64::MAX, |point| self.domain.id(point) as i64))?;
        Ok((first < i64::MAX).then(|| fault(self.domain.index_of(first as u64))).flatten())
    }

    /// What is wrong with a formula of the walls beside a point, or of the force on it.
    pub fn fault_of_walls_and_force(&self, point: Index, time: f64) -> Option<Error> {
        let mut beside =
            self.walls.iter().filter(|wall| wall.side.layer(self.domain.region()).contains(point));
        let at_wall = beside.find_map(|wall| wall.fault(self.foot(wall.side, point), time));
        let mut forces =
            self.body.force.iter().map(|force| force.value(self.position(point), time));
        let unsound = forces.find(|force| !force.is_finite());
        let (key, fault) = at_wall
            .or(unsound.map(|force| ("force".into(), format!("must be finite, not {force}"))))?;
        Some(Error::setting(key, format!("{fault} in {}", self.place(point))))
    }

    /// Each one's axis and end.
    pub fn inlets(&self) -> impl Iterator<Item = (usize, usize)> {
        let all = (0..3).flat_map(|axis| [(axis, 0), (axis, 1)]);
        all.filter(|&(axis, end)| self.sides[axis][end] == SideKind::Inlet)
    }

    pub fn is_inlet(&self, point: Index) -> bool {
        self.inlets().any(|(axis, end)| point[axis] == self.side(axis, end).lo[axis])
    }

    /// Points that stand for a region, evenly spread.
    pub fn samples(region: Region) -> impl Iterator<Item = Index> {
        let (shape, counts) = (region.shape(), region.shape().map(|len| len.min(SAMPLES_PER_AXIS)));
        let middle = move |axis: usize, nth: i64| {
            (2 * nth + 1) * shape[axis] as i64 / (2 * counts[axis] as i64)
        };
        let samples = Region::from_shape(counts).indices();
        samples.map(move |nth| from_fn(|axis| region.lo[axis] + middle(axis, nth[axis])))
    }

    pub fn samples_of_side(&self, axis: usize, end: usize) -> impl Iterator<Item = Index> {
        Self::samples(self.side(axis, end))
    }

    pub fn side(&self, axis: usize, end: usize) -> Region {
        BoxSide::at(axis, end).layer(self.domain.region())
    }

    /// The sponges' rate at a point.
    pub fn damping(&self, point: Index) -> f64 {
        (0..3).map(|axis| self.damping_along(axis, point[axis])).fold(0.0, f64::max)
    }

    /// The rate of the sponges at the ends of one axis.
    pub fn damping_along(&self, axis: usize, point: i64) -> f64 {
        let rate = |sponge: &SpongeLayer| {
            let end = self.ends(axis)[sponge.side.end()];
            let depth =
                1.0 - (self.axes[axis].coordinates[point as usize] - end).abs() / sponge.thickness;
            sponge.strength * depth.max(0.0) * depth
        };
        let sponges = self.sponges.iter().filter(|sponge| sponge.side.axis().index() == axis);
        sponges.map(rate).fold(0.0, f64::max)
    }

    fn state(&self, formulas: &StateFormulas, point: Index, time: f64) -> Result<Primitive> {
        let position = self.position(point);
        let refuse =
            |(key, fault)| Error::setting(key, format!("{fault} in {}", self.place(point)));
        let mut blend = formulas.at(&self.fluid, position, time).map_err(refuse)?;
        self.jet.iter().for_each(|jet| jet.paint(position, &mut blend));
        Ok(blend.state(&self.fluid))
    }

    /// A side that acts faster than sound crosses a cell would need shorter steps.
    fn check_relaxation(&self) -> Result<()> {
        match self.open_axes().map(|axis| self.axes[axis].len()).min() {
            Some(cells) if self.relaxation > cells as f64 => Err(Error::setting(
                "relaxation",
                format!("must be at most {cells}, the fewest cells of an open axis"),
            )),
            _ => Ok(()),
        }
    }
}

fn time_rules(config: &DnsConfig) -> Result<TimeRules> {
    if config.cfl.is_some() && config.time_step.is_some() {
        return Err(Error::setting("time_step", "fixes every step, so it cannot go with `cfl`"));
    }
    Ok(TimeRules {
        cfl: positive_if_given("cfl", config.cfl)?.unwrap_or(USUAL_CFL),
        fixed: positive_if_given("time_step", config.time_step)?,
        end: config.end_time.map(|end| at_least("end_time", end, 0.0)).transpose()?,
    })
}

//! A config that has been checked.

mod fluid;
mod grid;

use std::array::from_fn;

use haloflux_core::comm::Comm;
use haloflux_core::grid::{Domain, Index, Region};
use haloflux_core::{Error, Result};
use haloflux_io::Placement;
use haloflux_run::Context;

use crate::axes::GridAxis;
use crate::clock::TimeRules;
use crate::conditions::Recipe;
use crate::jet::Jet;
use crate::physics::{Fluid, Primitive};
use crate::store::Places;
use crate::{DnsConfig, FilterConfig, Side, SpongeConfig, StatisticsConfig};

const USUAL_COURANT: f64 = 0.9;
const USUAL_RELAXATION: f64 = 0.15;
/// A jet differs for good from the state that it starts in, and the outflow must soon forget that.
const USUAL_RELAXATION_OF_A_JET: f64 = 1.0;
const SAMPLES_PER_AXIS: usize = 16;

#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub domain: Domain,
    pub placement: Placement,
    pub axes: [GridAxis; 3],
    /// The low and the high one of each axis.
    pub sides: [[Side; 2]; 3],
    pub relaxation: f64,
    pub fluid: Fluid,
    pub initial: Recipe,
    pub inflow: Recipe,
    pub jet: Option<Jet>,
    pub sponges: Vec<SpongeConfig>,
    pub filter: FilterConfig,
    pub statistics: Option<StatisticsConfig>,
    pub time: TimeRules,
}

impl Problem {
    /// Collective. Reads the flames, if there are any.
    pub fn new(config: &DnsConfig, context: &Context) -> Result<Self> {
        let sides = grid::sides(config)?;
        let domain = grid::domain(config, &sides)?;
        let fluid = fluid::fluid(config, context)?;
        let placement = grid::placement(
            config,
            &domain,
            if matches!(fluid, Fluid::Gas(_)) { "" } else { "m" },
        )?;
        let initial = Recipe::initial(&config.initial, &fluid, domain.dimensions())
            .map_err(|error| error.within("initial"))?;
        let inflow = match &config.inflow {
            Some(_) if !sides.as_flattened().contains(&Side::Inflow) => {
                return Err(Error::setting("inflow", "no side is an inflow: name one in `sides`"));
            }
            Some(given) => initial
                .overlaid(given, &fluid, domain.dimensions())
                .map_err(|error| error.within("inflow"))?,
            None => initial.clone(),
        };
        let usual_relaxation =
            if config.jet.is_some() { USUAL_RELAXATION_OF_A_JET } else { USUAL_RELAXATION };
        let mut problem = Self {
            axes: from_fn(|axis| GridAxis::new(&domain, &placement, axis)),
            domain,
            placement,
            sides,
            relaxation: config
                .sides
                .relaxation
                .map_or(Ok(usual_relaxation), |own| at_least("sides.relaxation", own, 0.0))?,
            fluid,
            initial,
            inflow,
            jet: None,
            sponges: config.sponges.clone(),
            filter: config.filter,
            statistics: config.statistics,
            time: time_rules(config)?,
        };
        problem.jet = config.jet.as_ref().map(|jet| Jet::new(jet, &problem)).transpose()?;
        problem.check_relaxation()?;
        problem.check_sponges()?;
        problem.check_periods().map(|()| problem)
    }

    pub fn dimensions(&self) -> usize {
        self.domain.dimensions()
    }

    pub fn places(&self) -> Places {
        Places::new(self.dimensions(), &self.fluid)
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

    /// A point, for messages.
    pub fn place(&self, point: Index) -> String {
        let coordinates = self.position(point).map(|coordinate| format!("{coordinate:.4e}"));
        let dimensions = self.dimensions();
        format!("({}), in cell {:?}", coordinates[..dimensions].join(", "), &point[..dimensions])
    }

    /// Fails if the case gives no sound state there.
    pub fn initial_state(&self, point: Index) -> Result<Primitive> {
        self.state(&self.initial, point, 0.0).map_err(|error| error.within("initial"))
    }

    /// Without the jet's perturbation.
    pub fn inflow_state(&self, point: Index, time: f64) -> Result<Primitive> {
        self.state(&self.inflow, point, time).map_err(|error| error.within("inflow"))
    }

    /// Collective. What is wrong with the first point of the whole grid at which the case gives no
    /// sound state, at the start or at an inflow at this `time`. It is the same on every rank.
    pub fn first_fault(&self, comm: &dyn Comm, owned: Region, time: f64) -> Result<Option<Error>> {
        let fault = |point: Index| {
            let at_inflow = || self.is_inflow(point).then(|| self.inflow_state(point, time).err());
            self.initial_state(point).err().or_else(|| at_inflow().flatten())
        };
        let own = owned.indices().find(|&point| fault(point).is_some());
        let [first, _] = comm.range(own.map_or(i64::MAX, |point| self.domain.id(point) as i64))?;
        Ok((first < i64::MAX).then(|| fault(self.domain.index_of(first as u64))).flatten())
    }

    /// Each one's axis and end.
    pub fn inflows(&self) -> impl Iterator<Item = (usize, usize)> {
        let all = (0..3).flat_map(|axis| [(axis, 0), (axis, 1)]);
        all.filter(|&(axis, end)| self.sides[axis][end] == Side::Inflow)
    }

    pub fn is_inflow(&self, point: Index) -> bool {
        self.inflows().any(|(axis, end)| point[axis] == self.side(axis, end).lo[axis])
    }

    /// Points that stand for a region, evenly spread.
    pub fn samples(region: Region) -> impl Iterator<Item = Index> {
        let (shape, counts) = (region.shape(), region.shape().map(|len| len.min(SAMPLES_PER_AXIS)));
        Region::from_shape(counts).indices().map(move |nth| {
            from_fn(|axis| {
                region.lo[axis]
                    + (2 * nth[axis] + 1) * shape[axis] as i64 / (2 * counts[axis] as i64)
            })
        })
    }

    pub fn samples_of_side(&self, axis: usize, end: usize) -> impl Iterator<Item = Index> {
        Self::samples(self.side(axis, end))
    }

    pub fn side(&self, axis: usize, end: usize) -> Region {
        let layer = [0, self.axes[axis].len() as i64 - 1][end];
        self.domain.region().with_range(axis, layer..layer + 1)
    }

    /// The sponges' rate at a point.
    pub fn damping(&self, point: Index) -> f64 {
        (0..3).map(|axis| self.damping_along(axis, point[axis])).fold(0.0, f64::max)
    }

    /// That of the sponges at the ends of one axis.
    pub fn damping_along(&self, axis: usize, point: i64) -> f64 {
        let rate = |sponge: &SpongeConfig| {
            let end = self.ends(axis)[sponge.side as usize % 2];
            let depth =
                1.0 - (self.axes[axis].coordinates[point as usize] - end).abs() / sponge.width;
            sponge.strength * depth.max(0.0) * depth
        };
        self.sponges
            .iter()
            .filter(|sponge| sponge.side as usize / 2 == axis)
            .map(rate)
            .fold(0.0, f64::max)
    }

    fn state(&self, recipe: &Recipe, point: Index, time: f64) -> Result<Primitive> {
        let position = self.position(point);
        let given = recipe.at(&self.fluid, position, time);
        let mut given = given.map_err(|(key, fault)| {
            Error::setting(key, format!("{fault} at {}", self.place(point)))
        })?;
        self.jet.iter().for_each(|jet| jet.paint(position, &mut given));
        Ok(given.state(&self.fluid))
    }

    /// A side that acts faster than sound crosses a cell would need shorter steps.
    fn check_relaxation(&self) -> Result<()> {
        let open = (0..3).filter(|&axis| self.sides[axis][0] != Side::Periodic);
        match open.map(|axis| self.axes[axis].len()).min() {
            Some(cells) if self.relaxation > cells as f64 => Err(Error::setting(
                "sides.relaxation",
                format!("must be at most {cells}, the fewest cells of an open axis"),
            )),
            _ => Ok(()),
        }
    }

    fn check_sponges(&self) -> Result<()> {
        for (nth, sponge) in self.sponges.iter().enumerate() {
            let (axis, key) =
                (sponge.side as usize / 2, |name: &str| format!("sponges.{nth}.{name}"));
            if axis >= self.dimensions() {
                return Err(Error::setting(
                    key("side"),
                    format!("a {}D grid has no such side", self.dimensions()),
                ));
            }
            at_least(&key("strength"), sponge.strength, 0.0)?;
            if positive(&key("width"), sponge.width)? > self.length(axis) {
                return Err(Error::setting(
                    key("width"),
                    format!("is more than the domain's {}", self.length(axis)),
                ));
            }
        }
        Ok(())
    }

    fn check_periods(&self) -> Result<()> {
        if !(0.0..0.5).contains(&self.filter.alpha) {
            return Err(Error::setting(
                "filter.alpha",
                "must be at least 0 and below 0.5; `every = 0` turns the filter off",
            ));
        }
        let Some(statistics) = self.statistics else { return Ok(()) };
        at_least("statistics.start_time", statistics.start_time, 0.0)?;
        at_least("statistics.every", statistics.every as f64, 1.0).map(drop)
    }
}

fn time_rules(config: &DnsConfig) -> Result<TimeRules> {
    let checked = |key, value: Option<f64>| value.map(|value| positive(key, value)).transpose();
    if config.courant.is_some() && config.timestep.is_some() {
        return Err(Error::setting("timestep", "fixes every step, so it cannot go with `courant`"));
    }
    Ok(TimeRules {
        courant: checked("courant", config.courant)?.unwrap_or(USUAL_COURANT),
        fixed: checked("timestep", config.timestep)?,
        end: config.end_time.map(|end| at_least("end_time", end, 0.0)).transpose()?,
    })
}

pub(crate) fn positive(key: &str, value: f64) -> Result<f64> {
    match value > 0.0 && value.is_finite() {
        true => Ok(value),
        false => Err(Error::setting(key, format!("must be positive and finite, not {value}"))),
    }
}

pub(crate) fn at_least(key: &str, value: f64, least: f64) -> Result<f64> {
    match value >= least && value.is_finite() {
        true => Ok(value),
        false => {
            Err(Error::setting(key, format!("must be finite and at least {least}, not {value}")))
        }
    }
}

/// So many finite numbers, and then zeros.
pub(crate) fn vector(key: &str, numbers: &[f64], len: usize) -> Result<[f64; 3]> {
    match numbers.len() == len && numbers.iter().all(|number| number.is_finite()) {
        true => Ok(from_fn(|axis| numbers.get(axis).copied().unwrap_or(0.0))),
        false => Err(Error::setting(
            key,
            format!("needs a list of {len} finite numbers, not {numbers:?}"),
        )),
    }
}

//! The temperatures that a case gives, and those that its heat will bring, as far as they are known before the geometry is.

use haloflux_core::space::Bounds;
use haloflux_input::KeyedFormula;
use haloflux_run::scalars::{Boussinesq, Scalar, ScalarCondition};

use super::borders::{Border, Borders};

/// A formula is looked at in so many places along each axis, and at so many times.
const LOOKS: u32 = 8;
/// In a run without an end those times are powers of this, in the case's units.
const LATER: f64 = 10.0;

/// A case's heat, in its own units.
#[derive(Clone, Copy)]
pub(super) struct Survey<'a> {
    pub heat: &'a Scalar,
    pub borders: &'a Borders,
    pub domain: Bounds,
    pub dimensions: usize,
    pub end_time: Option<f64>,
}

/// The sizes of a flow that buoyancy drives, in the case's units.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Convection {
    pub difference: f64,
    pub height: f64,
    /// About half of its greatest speed.
    pub speed: f64,
}

/// The least and the greatest of some values, unless there are none.
pub(super) fn range(values: impl IntoIterator<Item = f64>) -> Option<[f64; 2]> {
    values
        .into_iter()
        .map(|value| [value; 2])
        .reduce(|[low, high], [value, _]| [low.min(value), high.max(value)])
}

impl<'a> Survey<'a> {
    /// The finite values of a `formula` within some `bounds`: at the start, or if it `is_whole_run`, at any time.
    pub fn values(&self, formula: &KeyedFormula, bounds: Bounds, is_whole_run: bool) -> Vec<f64> {
        let looks = |is_wanted: bool| {
            (0..=if is_wanted { LOOKS } else { 0 }).map(|nth| f64::from(nth) / f64::from(LOOKS))
        };
        let along = |axis: usize| {
            looks(formula.vary_in_space())
                .map(move |share| bounds.min[axis] + share * bounds.edges()[axis])
        };
        let mut values = Vec::new();
        for share in looks(is_whole_run && formula.vary_in_time()) {
            let time = self
                .end_time
                .unwrap_or_else(|| libm::pow(LATER, f64::from(LOOKS) * (share - 0.25)))
                * share;
            let points =
                along(0).flat_map(|x| along(1).flat_map(move |y| along(2).map(move |z| [x, y, z])));
            values
                .extend(points.filter_map(|point| formula.at(point, time).ok()).map(|own| own[0]));
        }
        if formula.is_absent() { Vec::new() } else { values }
    }

    fn conditions(&self) -> impl Iterator<Item = (&'a Border, &'a ScalarCondition)> {
        let borders = self.borders;
        self.heat
            .boundaries
            .iter()
            .flat_map(move |(name, own)| borders.named(name).map(move |border| (border, own)))
    }

    /// The temperatures that the chosen borders have, or are drawn towards.
    pub fn levels(&self, is_chosen: impl Fn(&Border) -> bool, is_whole_run: bool) -> Vec<f64> {
        let of_border = |(border, condition): (&Border, &ScalarCondition)| match condition {
            ScalarCondition::Value(own) | ScalarCondition::Transfer([_, own]) => {
                self.values(own, border.bounds, is_whole_run)
            }
            ScalarCondition::Flux(_) | ScalarCondition::Flow(_) => Vec::new(),
        };
        self.conditions().filter(|own| is_chosen(own.0)).flat_map(of_border).collect()
    }

    /// The greatest size that a `formula` has within some `bounds`.
    fn most(&self, formula: &KeyedFormula, bounds: Bounds) -> f64 {
        self.values(formula, bounds, true)
            .into_iter()
            .fold(0.0, |most, value| value.abs().max(most))
    }

    fn volume(&self, bounds: Bounds) -> f64 {
        bounds.edges()[..self.dimensions].iter().product()
    }

    /// The surface of a box, or the area of one that is flat.
    fn area(&self, bounds: Bounds) -> f64 {
        let edges = &bounds.edges()[..self.dimensions];
        let across = |axis: usize| {
            (0..edges.len())
                .filter(|&other| other != axis)
                .map(|other| edges[other])
                .product::<f64>()
        };
        (0..edges.len()).map(across).sum::<f64>() * if edges.contains(&0.0) { 1.0 } else { 2.0 }
    }

    /// The most watts that are given or taken, and the watts that leave for each kelvin of the fluid.
    fn exchange(&self) -> [f64; 2] {
        let (heat, domain) = (self.heat, self.domain);
        let mut power = self.most(&heat.source, domain) * self.volume(domain);
        let mut conductance = 0.0;
        for (&Border { bounds, .. }, condition) in self.conditions() {
            match condition {
                ScalarCondition::Flux(flux) => power += self.most(flux, bounds) * self.area(bounds),
                ScalarCondition::Flow(flow) => power += self.most(flow, bounds),
                ScalarCondition::Transfer([rate, _]) => {
                    conductance += self.most(rate, bounds) * self.area(bounds)
                }
                ScalarCondition::Value(_) => conductance = f64::INFINITY,
            }
        }
        for solid in &heat.solids {
            for &Border { bounds, .. } in self.borders.named(&solid.name) {
                power += self.most(&solid.power, bounds)
                    + self.most(&solid.source, bounds) * self.volume(bounds);
            }
        }
        [power + heat.sources.iter().map(|own| self.most(&own.1, domain)).sum::<f64>(), conductance]
    }

    /// The flow that the `buoyancy` will drive, where the fluid has no lift at the temperature `neutral`.
    pub fn convection(&self, buoyancy: Boussinesq, neutral: f64) -> Convection {
        let (heat, domain, height) = (self.heat, self.domain, buoyancy.height(&self.domain));
        let starts = heat.solids.iter().map(|solid| &solid.initial).chain([&heat.initial]);
        let given = starts
            .flat_map(|own| self.values(own, domain, false))
            .chain(self.levels(|_| true, true));
        let [low, high] = range(given.chain([neutral])).unwrap_or_default();
        let [power, conductance] = self.exchange();
        let flux = power / (heat.capacity * height.powi(self.dimensions as i32 - 1));
        let plume = buoyancy.warming(flux, height, heat.diffusivity);
        // A closed domain warms as a whole, and the lattice's density carries the weight that it loses.
        let stored =
            power * self.end_time.unwrap_or(f64::INFINITY) / (heat.capacity * self.volume(domain));
        let is_closed = !self.borders.all.iter().any(Border::is_open);
        let rise = Some(stored.min(power / conductance))
            .filter(|rise| is_closed && rise.is_finite())
            .unwrap_or(0.0);
        let [spread, rising] =
            [high - low + rise, plume].map(|own| buoyancy.falling_speed(own, height));
        Convection { difference: (high - low).max(plume), height, speed: rising.max(0.5 * spread) }
    }
}

//! The temperature or a tracer, once its keys have been checked.

use std::collections::BTreeMap;

use haloflux_core::space::{Bounds, distance, scaled};
use haloflux_core::{Error, Result};
use haloflux_input::values::{at_least, positive, positive_if_given, vector};
use haloflux_input::{Expression, KeyedFormula};

use super::config::{Conductor, Heat, LocalSource, Nusselt, Tracer};

/// Fields and results have these names already.
const RESERVED: [&str; 14] = [
    "velocity",
    "pressure",
    "density",
    "vorticity",
    "temperature",
    "solid",
    "heat",
    "outflow",
    "nusselt",
    "x",
    "y",
    "z",
    "step",
    "time",
];

/// The temperature or a tracer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scalar {
    /// The name of its field.
    pub name: String,
    /// The dotted key of its table.
    pub key: String,
    /// Whether it is the temperature.
    pub is_heat: bool,
    /// In the fluid, in m²/s.
    pub diffusivity: f64,
    /// What a unit of it amounts to in a cubic metre of the fluid: ρ c for heat, and 1 for a tracer.
    pub capacity: f64,
    /// In 1/s.
    pub decay: f64,
    /// Its value at the start.
    pub initial: KeyedFormula,
    /// The amount released in each cubic metre of the fluid and second.
    pub source: KeyedFormula,
    /// The amounts released each second in parts of the fluid.
    pub sources: Vec<(SourceRegion, KeyedFormula)>,
    /// The conditions, in order of their boundaries' names.
    pub boundaries: Vec<(String, ScalarCondition)>,
    /// The solids that conduct it, in order of their names.
    pub solids: Vec<Material>,
    /// How it acts on the flow, unless it has no lift.
    pub buoyancy: Option<Boussinesq>,
    pub(super) nusselt: Nusselt,
}

/// What holds on a boundary. Fluxes are amounts, such as joules, and are positive inwards.
#[derive(Clone, Debug, PartialEq)]
pub enum ScalarCondition {
    /// The value is given.
    Value(KeyedFormula),
    /// The flux through each square metre is given.
    Flux(KeyedFormula),
    /// The flux through the whole boundary is given.
    Flow(KeyedFormula),
    /// The flux is the first, a coefficient, times the second, an ambient value, less the boundary's own.
    Transfer([KeyedFormula; 2]),
}

/// Where a source lies.
#[derive(Clone, Debug, PartialEq)]
pub enum SourceRegion {
    /// In a box.
    Box(Bounds),
    /// Round a centre, within a radius.
    Sphere([f64; 3], f64),
    /// In the region of a mesh that has this name.
    Named(String),
}

/// A solid that conducts.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Material {
    /// The solid's name.
    pub name: String,
    /// Its conductivity over the fluid's.
    pub conductivity: f64,
    /// Its ρ c over the fluid's. It is 1 in a steady case that gives none.
    pub capacity: f64,
    /// In W, over the whole solid.
    pub power: KeyedFormula,
    /// In W/m³.
    pub source: KeyedFormula,
    /// Its temperature at the start, unless that is the fluid's.
    pub initial: KeyedFormula,
}

/// The buoyancy.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Boussinesq {
    /// The fluid's acceleration for each kelvin over the reference, in m/(s² K).
    pub lift: [f64; 3],
    /// The temperature at which there is none, if the case gives it.
    pub reference: Option<f64>,
}

impl ScalarCondition {
    /// `given` has the keys and the formulas of a value, a flux, a flow, a coefficient and an ambient value.
    fn new(key: &str, given: [(&str, &Option<Expression>); 5]) -> Result<Self> {
        let [value, flux, flow, coefficient, ambient] =
            given.map(|(name, formula)| KeyedFormula::scalar(&format!("{key}.{name}"), formula));
        let [a, b, c, d, e] = given.map(|own| own.0);
        let refusal = |problem: String| Err(Error::setting(key, problem));
        match given.map(|own| own.1.is_some()) {
            [true, false, false, false, false] => Ok(Self::Value(value)),
            [false, true, false, false, false] => Ok(Self::Flux(flux)),
            [false, false, true, false, false] => Ok(Self::Flow(total(flow)?)),
            [false, false, false, true, true] => Ok(Self::Transfer([coefficient, ambient])),
            [false, false, false, true, false] => refusal(format!("`{d}` needs `{e}` beside it")),
            _ => refusal(format!("give exactly one of `{a}`, `{b}`, `{c}`, and `{d}` with `{e}`")),
        }
    }

    /// Its one or two formulas.
    pub fn formulas(&self) -> &[KeyedFormula] {
        match self {
            Self::Value(own) | Self::Flux(own) | Self::Flow(own) => std::slice::from_ref(own),
            Self::Transfer(both) => both,
        }
    }
}

/// Fails if a formula for a whole boundary or volume depends on the place.
fn total(formula: KeyedFormula) -> Result<KeyedFormula> {
    match formula.vary_in_space() {
        true => Err(Error::setting(
            formula.key,
            "it is a total, so it may have t in it, but not x, y or z",
        )),
        false => Ok(formula),
    }
}

impl SourceRegion {
    /// Whether it is a shape that holds this point.
    pub fn contains(&self, point: [f64; 3]) -> bool {
        match self {
            Self::Box(bounds) => bounds.contains(point),
            Self::Sphere(center, radius) => distance(*center, point) <= *radius,
            Self::Named(_) => false,
        }
    }
}

fn sources(
    key: &str,
    given: &[LocalSource],
    dimensions: usize,
) -> Result<Vec<(SourceRegion, KeyedFormula)>> {
    let source = |(nth, source): (usize, &LocalSource)| {
        let key = format!("{key}.sources.{nth}");
        let point = |name: &str, given| vector(&format!("{key}.{name}"), given, dimensions);
        let region = match (&source.r#box, &source.sphere, &source.region) {
            (Some(own), None, None) => SourceRegion::Box(Bounds {
                min: point("box.min", &own.min)?,
                max: point("box.max", &own.max)?,
            }),
            (None, Some(own), None) => SourceRegion::Sphere(
                point("sphere.center", &own.center)?,
                positive(&format!("{key}.sphere.radius"), own.radius)?,
            ),
            (None, None, Some(name)) => SourceRegion::Named(name.clone()),
            _ => {
                return Err(Error::setting(
                    key,
                    "give exactly one of `box`, `sphere` and `region`",
                ));
            }
        };
        Ok((region, total(KeyedFormula { key, components: vec![source.power.clone()] })?))
    };
    given.iter().enumerate().map(source).collect()
}

impl Material {
    /// `fluid` has that one's conductivity and ρ c.
    fn new(
        key: &str,
        (name, solid): (&String, &Conductor),
        fluid: [f64; 2],
        is_timed: bool,
    ) -> Result<Self> {
        let key = |rest: &str| format!("{key}.solids.{name}{rest}");
        let density = positive_if_given(&key(".density"), solid.density)?;
        let capacity =
            match density.zip(positive_if_given(&key(".heat_capacity"), solid.heat_capacity)?) {
                Some((density, heat_capacity)) => density * heat_capacity,
                None if is_timed => {
                    return Err(Error::setting(
                        key(""),
                        "in time, a solid needs its `density` and its `heat_capacity`",
                    ));
                }
                None => fluid[1],
            };
        Ok(Self {
            name: name.clone(),
            conductivity: positive(&key(".conductivity"), solid.conductivity)? / fluid[0],
            capacity: capacity / fluid[1],
            power: total(KeyedFormula::scalar(&key(".power"), &solid.power))?,
            source: KeyedFormula::scalar(&key(".source"), &solid.source),
            initial: KeyedFormula::scalar(&key(".initial"), &solid.initial),
        })
    }
}

impl Scalar {
    /// Checks the `heat` and the `tracers` of a fluid of this `density`, whose keys start with `table`. The temperature comes first.
    pub fn all(
        table: &str,
        (heat, tracers): (&Option<Heat>, &BTreeMap<String, Tracer>),
        density: f64,
        dimensions: usize,
        is_timed: bool,
    ) -> Result<Vec<Self>> {
        let heat =
            heat.iter().map(|heat| Self::of_heat(table, heat, density, dimensions, is_timed));
        let tracers =
            tracers.iter().map(|(name, tracer)| Self::of_tracer(table, name, tracer, dimensions));
        heat.chain(tracers).collect()
    }

    fn of_heat(
        table: &str,
        heat: &Heat,
        density: f64,
        dimensions: usize,
        is_timed: bool,
    ) -> Result<Self> {
        let key = |rest: &str| format!("{table}heat{rest}");
        let capacity =
            density * positive(&key(".heat_capacity"), heat.heat_capacity.unwrap_or(1.0))?;
        let diffusivity = match (heat.diffusivity, heat.conductivity) {
            (Some(diffusivity), None) => positive(&key(".diffusivity"), diffusivity)?,
            (None, Some(conductivity)) => positive(&key(".conductivity"), conductivity)? / capacity,
            _ => {
                return Err(Error::setting(
                    key(""),
                    "give exactly one of `diffusivity` and `conductivity`",
                ));
            }
        };
        let mut boundaries = Vec::new();
        for (name, own) in &heat.boundaries {
            let given = [
                ("temperature", &own.temperature),
                ("heat_flux", &own.heat_flux),
                ("heat_flow", &own.heat_flow),
                ("transfer_coefficient", &own.transfer_coefficient),
                ("ambient", &own.ambient),
            ];
            boundaries.push((
                name.clone(),
                ScalarCondition::new(&key(&format!(".boundaries.{name}")), given)?,
            ));
        }
        let mut buoyancy = None;
        if let Some(given) = &heat.buoyancy {
            let finite = |rest: &str, value: f64| vector(&key(rest), &[value], 1).map(|own| own[0]);
            let gravity = vector(&key(".buoyancy.gravity"), &given.gravity, dimensions)?;
            buoyancy = Some(Boussinesq {
                lift: scaled(gravity, -finite(".buoyancy.expansion", given.expansion)?),
                reference: given
                    .reference
                    .map(|own| finite(".buoyancy.reference", own))
                    .transpose()?,
            });
        }
        positive_if_given(&key(".nusselt.length"), heat.nusselt.length)?;
        let material =
            |solid| Material::new(&key(""), solid, [diffusivity * capacity, capacity], is_timed);
        let scalar = Self {
            name: "temperature".into(),
            key: key(""),
            is_heat: true,
            diffusivity,
            capacity,
            decay: 0.0,
            initial: KeyedFormula::scalar(&key(".initial"), &heat.initial),
            source: KeyedFormula::scalar(&key(".source"), &heat.source),
            sources: sources(&key(""), &heat.sources, dimensions)?,
            boundaries,
            solids: heat.solids.iter().map(material).collect::<Result<_>>()?,
            buoyancy: buoyancy.filter(|own| own.lift != [0.0; 3]),
            nusselt: heat.nusselt,
        };
        let is_transfer = |own: &(_, _)| matches!(own.1, ScalarCondition::Transfer(_));
        let has_watts = scalar.supplies().any(|own| !own.is_zero())
            || scalar.boundaries.iter().any(is_transfer);
        if heat.heat_capacity.is_none()
            && (has_watts || heat.conductivity.is_some() || !heat.solids.is_empty())
        {
            let problem = "the case has watts in it, so it needs the fluid's `heat_capacity`: 1005 J/(kg K) for air, and 4182 for water";
            return Err(Error::setting(key(""), problem));
        }
        Ok(scalar)
    }

    fn of_tracer(table: &str, name: &str, tracer: &Tracer, dimensions: usize) -> Result<Self> {
        let key = |rest: &str| format!("{table}tracers.{name}{rest}");
        if RESERVED.contains(&name) || name.starts_with("velocity_") {
            return Err(Error::setting(key(""), "a field or a result has this name already"));
        }
        if name.is_empty() || !name.chars().all(|own| own.is_alphanumeric() || "_-+".contains(own))
        {
            return Err(Error::setting(
                key(""),
                "a tracer's name is of letters, digits, `_`, `-` and `+`",
            ));
        }
        let mut boundaries = Vec::new();
        for (name, own) in &tracer.boundaries {
            let given = [
                ("concentration", &own.concentration),
                ("flux", &own.flux),
                ("flow", &own.flow),
                ("transfer_coefficient", &own.transfer_coefficient),
                ("ambient", &own.ambient),
            ];
            boundaries.push((
                name.clone(),
                ScalarCondition::new(&key(&format!(".boundaries.{name}")), given)?,
            ));
        }
        Ok(Self {
            name: name.into(),
            key: key(""),
            is_heat: false,
            diffusivity: at_least(&key(".diffusivity"), tracer.diffusivity, 0.0)?,
            capacity: 1.0,
            decay: at_least(&key(".decay"), tracer.decay, 0.0)?,
            initial: KeyedFormula::scalar(
                &key(".initial"),
                &tracer.initial.clone().or(Some(0.0.into())),
            ),
            source: KeyedFormula::scalar(&key(".source"), &tracer.source),
            sources: sources(&key(""), &tracer.sources, dimensions)?,
            boundaries,
            solids: Vec::new(),
            buoyancy: None,
            nusselt: Nusselt::default(),
        })
    }

    /// The formulas that release a given amount, whatever its value is.
    pub fn supplies(&self) -> impl Iterator<Item = &KeyedFormula> {
        let fluxes = self.boundaries.iter().filter_map(|own| match &own.1 {
            ScalarCondition::Flux(flux) | ScalarCondition::Flow(flux) => Some(flux),
            _ => None,
        });
        let solids = self.solids.iter().flat_map(|solid| [&solid.power, &solid.source]);
        fluxes.chain([&self.source]).chain(self.sources.iter().map(|own| &own.1)).chain(solids)
    }

    /// The formulas that give a value or draw it towards one.
    pub fn levels(&self) -> impl Iterator<Item = &KeyedFormula> {
        self.boundaries.iter().flat_map(|own| match &own.1 {
            ScalarCondition::Flux(_) | ScalarCondition::Flow(_) => &[],
            other => other.formulas(),
        })
    }

    /// The condition that the case gives a boundary with these names. Fails if it gives two.
    pub fn condition_of(&self, names: &[String]) -> Result<Option<usize>> {
        let place = |name| self.boundaries.binary_search_by(|own| own.0.cmp(name)).ok();
        let mut places = names.iter().filter_map(place);
        let (first, Some(second)) = (places.next(), places.next()) else {
            return Ok(names.iter().find_map(place));
        };
        let problem = format!(
            "it shares faces with `{}`: give only one of them an entry",
            self.boundaries[second].0
        );
        Err(Error::setting(self.key_of(first.unwrap_or(second)), problem))
    }

    /// The condition that the case gives the boundary of this `name`.
    pub fn condition_on(&self, name: &str) -> Option<&ScalarCondition> {
        self.boundaries.iter().find(|own| own.0 == name).map(|own| &own.1)
    }

    /// The temperature of fluid that enters where none is given: the initial one, or else the reference of the buoyancy.
    pub fn ambient(&self) -> Option<KeyedFormula> {
        let reference =
            || Some(KeyedFormula::scalar(&self.key, &Some(self.buoyancy?.reference?.into())));
        Some(self.initial.clone())
            .filter(|own| !own.is_absent())
            .or_else(reference)
            .filter(|_| self.is_heat)
    }

    /// The dotted key of one of its `boundaries`.
    pub fn key_of(&self, boundary: usize) -> String {
        format!("{}.boundaries.{}", self.key, self.boundaries[boundary].0)
    }
}

//! The sides, bodies and caps that heat and tracers know by name.

use haloflux_core::grid::{BoxSide, Domain};
use haloflux_core::space::{Bounds, dot};
use haloflux_core::{Error, Result};
use haloflux_input::{VectorExpression, suggest};
use haloflux_run::scalars::{Scalar, ScalarCondition, SourceRegion};

use super::sampling::in_case;
use crate::config::{LbmConfig, Side};
use crate::model::{FIRST_NAMED, Units, extent};
use crate::shapes::Bodies;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BorderKind {
    /// A side that is periodic, or that a 2D domain lacks.
    Absent,
    /// A wall that guides the flow.
    Wall,
    Mirror,
    Inlet,
    /// An outlet, or an inlet that sucks.
    Outlet,
    /// A named solid that stands in the flow.
    Body,
}

#[derive(Clone, Debug)]
pub(crate) struct Border {
    /// Empty for the solids that have none.
    pub name: String,
    pub kind: BorderKind,
    /// The box round it, in the case's units.
    pub bounds: Bounds,
}

/// The six sides, then the caps, then the solids in the order of their marks, and last the bodies that cross cells.
#[derive(Clone, Debug, Default)]
pub(crate) struct Borders {
    pub all: Vec<Border>,
    caps: usize,
    movers: usize,
}

impl Border {
    pub fn is_open(&self) -> bool {
        matches!(self.kind, BorderKind::Inlet | BorderKind::Outlet)
    }
}

fn kind_of(side: &Side, inwards: [f64; 3]) -> BorderKind {
    match side {
        Side::Wall | Side::Velocity(_) => BorderKind::Wall,
        Side::Periodic => BorderKind::Absent,
        Side::Slip | Side::Symmetry => BorderKind::Mirror,
        Side::Outlet(_) => BorderKind::Outlet,
        Side::Inlet(inlet) => {
            let of_velocity = || inlet.velocity.constant().map(|own| dot(own, inwards));
            let inflow = inlet.flow_rate.as_ref().map_or_else(of_velocity, |rate| rate.constant());
            if inflow.is_some_and(|own| own < 0.0) { BorderKind::Outlet } else { BorderKind::Inlet }
        }
    }
}

impl Borders {
    pub fn new(config: &LbmConfig, bodies: &Bodies, domain: &Domain, units: &Units) -> Self {
        let whole = extent(domain);
        let border = |name: String, kind, bounds: Bounds| Border {
            name,
            kind,
            bounds: in_case(units, bounds.intersect(&whole)),
        };
        let sides = BoxSide::ALL.map(|face| {
            let (axis, mut plane) = (face.axis().index(), whole);
            (plane.min[axis], plane.max[axis]) =
                [(0.0, 0.0), (whole.max[axis], whole.max[axis])][face.end()];
            let kind = if axis < units.dimensions {
                kind_of(config.side(face), face.inwards())
            } else {
                BorderKind::Absent
            };
            border(face.to_string(), kind, plane)
        });
        let caps = bodies
            .caps
            .iter()
            .map(|cap| border(cap.name.clone(), kind_of(&cap.side, cap.inwards), cap.bounds));
        let named = bodies.names.iter().enumerate().map(|(nth, name)| match bodies.bounds(nth) {
            Some(bounds) => border(name.clone(), BorderKind::Body, bounds),
            None => border(name.clone(), BorderKind::Wall, whole),
        });
        let movers = bodies.movers.iter().filter(|own| own.is_listed);
        let moving =
            movers.clone().map(|own| border(own.name.clone(), BorderKind::Body, own.bounds()));
        let unnamed = border(String::new(), BorderKind::Wall, whole);
        Self {
            all: sides
                .into_iter()
                .chain(caps)
                .chain([unnamed])
                .chain(named)
                .chain(moving)
                .collect(),
            movers: movers.count(),
            caps: bodies.caps.len(),
        }
    }

    /// The place of the solid whose cells have this `mark`.
    pub fn of_mark(&self, mark: u8) -> usize {
        BoxSide::ALL.len() + self.caps + usize::from(mark + 1 - FIRST_NAMED)
    }

    /// The named solids, in the order of their marks.
    pub fn solids(&self) -> &[Border] {
        &self.all[self.of_mark(FIRST_NAMED)..self.all.len() - self.movers]
    }

    /// Whether a body of this `name` crosses cells.
    pub fn crosses_cells(&self, name: &str) -> bool {
        self.all[self.all.len() - self.movers..].iter().any(|own| own.name == name)
    }

    pub fn named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Border> {
        self.all.iter().filter(move |own| {
            own.name == name && own.kind != BorderKind::Absent && !name.is_empty()
        })
    }

    /// Fails unless each boundary and solid that a `scalar` names is there.
    pub fn require_names(&self, scalar: &Scalar) -> Result<()> {
        let names = |borders: &'_ [Border]| {
            Vec::from_iter(
                borders
                    .iter()
                    .filter(|own| self.named(&own.name).count() > 0)
                    .map(|own| own.name.clone()),
            )
        };
        let unknown = |what: &str, name: &str, known: Vec<String>| match known.is_empty() {
            true => format!("there is no {what} `{name}`: give that `name` beside a solid's shape"),
            false => format!(
                "there is no {what} `{name}`{}",
                suggest(name, &Vec::from_iter(known.iter().map(String::as_str)))
            ),
        };
        for (nth, (name, condition)) in scalar.boundaries.iter().enumerate() {
            let problem = match self.named(name).count() {
                0 if self.all[..4].iter().any(|side| side.name == *name) => format!("`{name}` is periodic, and so no boundary of the fluid"),
                0 => unknown("boundary", name, names(&self.all)),
                _ if scalar.solids.iter().any(|solid| solid.name == *name) => {
                    "it is a solid that conducts, so its surface takes no condition: give the solid a `power`".into()
                }
                _ if self.crosses_cells(name) && !matches!(condition, ScalarCondition::Value(_)) => {
                    "a body that crosses cells can only be given a temperature or a concentration".into()
                }
                _ => continue,
            };
            return Err(Error::setting(scalar.key_of(nth), problem));
        }
        if let Some(solid) = scalar
            .solids
            .iter()
            .find(|solid| self.solids().iter().all(|own| own.name != solid.name))
        {
            let key = format!("{}.solids.{}", scalar.key, solid.name);
            let problem = match self.crosses_cells(&solid.name) {
                true => "a body that crosses cells cannot conduct: give it a `temperature` among the `boundaries`".into(),
                false => unknown("solid", &solid.name, names(self.solids())),
            };
            return Err(Error::setting(key, problem));
        }
        match scalar.sources.iter().find(|own| matches!(own.0, SourceRegion::Named(_))) {
            Some((_, power)) => Err(Error::setting(
                format!("{}.region", power.key),
                "only a mesh has regions: give a `box` or a `sphere`",
            )),
            None => Ok(()),
        }
    }
}

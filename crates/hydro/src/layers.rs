//! The states of a case or a deck, each with the cells that it covers.

use std::ops::RangeInclusive;

use haloflux_core::grid::Index;
use haloflux_core::{Error, Result};
use haloflux_input::Expression;

use crate::GasState;
use crate::cell_geometry::CellGeometry;
use crate::ranges::{ANY, NOT_NEGATIVE, POSITIVE, formula, vector, velocity, within};

#[derive(Clone, Debug)]
pub(crate) struct Layer {
    /// What messages call it.
    pub name: String,
    pub shape: LayerShape,
    pub density: Expression,
    pub heat: Heat,
    pub velocity: [Expression; 3],
}

impl Layer {
    /// Whether it has no formula.
    pub fn is_uniform(&self) -> bool {
        self.formulas().all(|(_, own)| own.constant().is_some())
    }

    /// Its values and its shape along so many `axes`. Checkpoints hold these words.
    pub fn words(&self, axes: usize) -> String {
        let spelt = |own: &Expression| {
            own.constant().map_or(own.to_string(), |number| format!("{number:?}"))
        };
        let amount = match &self.heat {
            Heat::Specific(own) | Heat::Pressure(own) => spelt(own),
            Heat::Total(deposit) => format!("{deposit:?}"),
        };
        let shape = match self.shape {
            LayerShape::Everything => String::new(),
            LayerShape::CentresWithin { low, high } | LayerShape::Overlapping { low, high } => {
                format!(" from {:?} to {:?}", &low[..axes], &high[..axes])
            }
            LayerShape::Circle { centre, radius } => {
                format!(" within {radius:?} of {:?}", &centre[..axes])
            }
            LayerShape::Corner(corner) => format!(" at {:?}", &corner[..axes]),
            LayerShape::Cell(cell) => format!(" in cell {:?}", &cell[..axes]),
        };
        let velocity = Vec::from_iter(self.velocity[..axes].iter().map(spelt)).join(", ");
        format!(
            "density {}, {} {amount}, velocity [{velocity}]{shape}",
            spelt(&self.density),
            self.heat.key()
        )
    }

    /// Each with its key.
    fn formulas(&self) -> impl Iterator<Item = (&'static str, &Expression)> {
        let heat = match &self.heat {
            Heat::Specific(own) | Heat::Pressure(own) => Some((self.heat.key(), own)),
            Heat::Total(_) => None,
        };
        let velocity = self.velocity.iter().map(|own| ("velocity", own));
        [("density", &self.density)].into_iter().chain(heat).chain(velocity)
    }
}

/// Internal energy.
#[derive(Clone, Debug)]
pub(crate) enum Heat {
    /// Per mass.
    Specific(Expression),
    /// By the pressure, where that or the density is a formula.
    Pressure(Expression),
    /// Of all the layer's cells together.
    Total(f64),
}

impl Heat {
    pub fn key(&self) -> &'static str {
        match self {
            Self::Specific(_) => "energy",
            Self::Pressure(_) => "pressure",
            Self::Total(_) => "deposit",
        }
    }
}

/// The gas at one place.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gas {
    pub density: f64,
    pub energy: f64,
    pub velocity: [f64; 3],
}

impl Gas {
    /// The sizes of its flux of momentum, and of its squared speeds.
    pub fn scales(&self, gamma: f64) -> [f64; 2] {
        let [u, v, w] = self.velocity;
        let squared_speed = (gamma - 1.0) * self.energy + u * u + v * v + w * w;
        [self.density * squared_speed, squared_speed]
    }

    /// Fails with the key of a value that is out of range, and what it is. `heat` is the key that gave its energy.
    pub fn check(&self, heat: &'static str, gamma: f64) -> Result<(), (&'static str, String)> {
        let given = if heat == "pressure" {
            (gamma - 1.0) * self.density * self.energy
        } else {
            self.energy
        };
        let require = |key, value: f64, range: RangeInclusive<f64>, wanted: &str| match range
            .contains(&value)
        {
            true => Ok(()),
            false => Err((key, format!("must be {wanted}, not {value}"))),
        };
        require("density", self.density, POSITIVE, "positive and finite")?;
        // A deposit's energy is unsound only if a density is.
        if heat != "deposit" {
            require(heat, given, NOT_NEGATIVE, "finite and at least 0")?;
        }
        self.velocity.into_iter().try_for_each(|speed| require("velocity", speed, ANY, "finite"))
    }
}

/// Which cells a layer covers.
#[derive(Clone, Copy, Debug)]
pub(crate) enum LayerShape {
    Everything,
    CentresWithin {
        low: [f64; 3],
        high: [f64; 3],
    },
    /// The cells that reach `low`, and start below `high`.
    Overlapping {
        low: [f64; 3],
        high: [f64; 3],
    },
    Circle {
        centre: [f64; 3],
        radius: f64,
    },
    /// The one whose low corner is exactly here.
    Corner([f64; 3]),
    Cell(Index),
}

impl LayerShape {
    /// Whether it can cover any cell with this index along `axis`.
    pub fn spans(&self, mesh: &CellGeometry, axis: usize, index: i64) -> bool {
        match *self {
            Self::Everything => true,
            Self::CentresWithin { low, high } => {
                (low[axis]..=high[axis]).contains(&mesh.centre(axis, index))
            }
            Self::Overlapping { low, high } => {
                mesh.node(axis, index + 1) >= low[axis] && mesh.node(axis, index) < high[axis]
            }
            Self::Circle { centre, radius } => {
                (mesh.centre(axis, index) - centre[axis]).abs() <= radius
            }
            Self::Corner(corner) => mesh.node(axis, index) == corner[axis],
            Self::Cell(cell) => index == cell[axis],
        }
    }

    /// Whether it can cover any cell in the row of this one.
    pub fn spans_row(&self, mesh: &CellGeometry, cell: Index) -> bool {
        (1..mesh.axes()).all(|axis| self.spans(mesh, axis, cell[axis]))
    }

    /// For a cell in a row that it spans.
    pub fn covers(&self, mesh: &CellGeometry, cell: Index) -> bool {
        match *self {
            Self::Circle { centre, radius } => {
                let gaps =
                    (0..mesh.axes()).map(|axis| mesh.centre(axis, cell[axis]) - centre[axis]);
                gaps.map(|gap| gap * gap).sum::<f64>().sqrt() <= radius
            }
            _ => self.spans(mesh, 0, cell[0]),
        }
    }

    /// The shape, or if it is too small to hold any cell's centre, the cell that holds its middle.
    fn at_least_one_cell(self, mesh: &CellGeometry, cells: [usize; 3]) -> Self {
        let middle = match self {
            Self::Circle { centre, .. } => centre,
            Self::CentresWithin { low, high } => {
                [0, 1, 2].map(|axis| 0.5 * (low[axis] + high[axis]))
            }
            _ => return self,
        };
        let is_missed = |&cell: &Index| !(self.spans_row(mesh, cell) && self.covers(mesh, cell));
        cell_holding(middle, mesh, cells).filter(is_missed).map_or(self, Self::Cell)
    }
}

/// `None` outside the domain.
fn cell_holding(place: [f64; 3], mesh: &CellGeometry, cells: [usize; 3]) -> Option<Index> {
    // The margin keeps a point that is meant to lie on a node from slipping below it.
    let along = [0, 1, 2].map(|axis| (place[axis] - mesh.origin[axis]) / mesh.width[axis] + 1e-6);
    let is_inside =
        (0..mesh.axes()).all(|axis| (0.0..=cells[axis] as f64 + 2e-6).contains(&along[axis]));
    is_inside.then(|| [0, 1, 2].map(|axis| (along[axis] as i64).min(cells[axis] as i64 - 1)))
}

pub(crate) fn layer(
    state: &GasState,
    nth: usize,
    gamma: f64,
    mesh: &CellGeometry,
    cells: [usize; 3],
) -> Result<Layer> {
    let density = formula("density", &state.density, POSITIVE)?;
    let heat = match (&state.pressure, &state.energy, state.deposit) {
        (Some(pressure), None, None) => {
            let pressure = formula("pressure", pressure, NOT_NEGATIVE)?;
            match pressure.constant().zip(density.constant()) {
                Some((pressure, density)) => {
                    Heat::Specific((pressure / ((gamma - 1.0) * density)).into())
                }
                None => Heat::Pressure(pressure),
            }
        }
        (None, Some(energy), None) => Heat::Specific(formula("energy", energy, NOT_NEGATIVE)?),
        (None, None, Some(deposit)) => Heat::Total(within("deposit", deposit, NOT_NEGATIVE)?),
        (_, energy, deposit) => {
            let key = deposit
                .map(|_| "deposit")
                .or(energy.as_ref().map(|_| "energy"))
                .unwrap_or("pressure");
            let problem = "a state needs exactly one of `pressure`, `energy` and `deposit`";
            return Err(Error::setting(key, problem));
        }
    };
    let given = state.velocity.as_ref().map(|own| velocity(own, mesh.dimensions));
    let shape = shape(state, nth, mesh, cells)?;
    let layer = Layer {
        name: format!("`states.{nth}`"),
        shape: if state.deposit.is_some() { shape.at_least_one_cell(mesh, cells) } else { shape },
        density,
        heat,
        velocity: given.transpose()?.unwrap_or_default(),
    };
    let timed = layer.formulas().find(|(_, own)| own.varies_in_time()).map(|(key, _)| key);
    timed.map_or(Ok(layer), |key| Err(Error::setting(key, "is for time zero, so it cannot use t")))
}

fn shape(
    state: &GasState,
    nth: usize,
    mesh: &CellGeometry,
    cells: [usize; 3],
) -> Result<LayerShape> {
    let point = |key: &str, values: &[f64]| {
        let [x, y, z] = vector(key, values, mesh.dimensions, ANY)?;
        Ok::<_, Error>([x, if mesh.dimensions == 1 { mesh.centre(1, 0) } else { y }, z])
    };
    match (nth, &state.rectangle, &state.circle, &state.point) {
        (0, None, None, None) => Ok(LayerShape::Everything),
        (1.., Some(rectangle), None, None) => {
            let low = point("box.min", &rectangle.min)?;
            let high = point("box.max", &rectangle.max)?;
            match (0..mesh.axes()).all(|axis| low[axis] <= high[axis]) {
                true => Ok(LayerShape::CentresWithin { low, high }),
                false => Err(Error::setting("box.max", "must not lie below `min`")),
            }
        }
        (1.., None, Some(circle), None) => Ok(LayerShape::Circle {
            centre: point("circle.center", &circle.center)?,
            radius: within("circle.radius", circle.radius, POSITIVE)?,
        }),
        (1.., None, None, Some(place)) => cell_holding(point("point", place)?, mesh, cells)
            .map(LayerShape::Cell)
            .ok_or_else(|| Error::setting("point", "lies outside the domain")),
        (_, _, circle, point) => {
            let key = match (circle, point) {
                (_, Some(_)) => "point",
                (Some(_), None) => "circle",
                (None, None) => "box",
            };
            let problem = match nth {
                0 => "the first state fills the domain, so it takes no shape",
                _ => {
                    "each state after the first needs exactly one of `box`, `circle` or `sphere`, and `point`"
                }
            };
            Err(Error::setting(key, problem))
        }
    }
}

//! The states of a case or a deck, each with the cells that it covers.

use std::fmt;

use haloflux_core::{Error, Result};

use crate::GasState;
use crate::cell_geometry::CellGeometry;
use crate::ranges::{ANY, NOT_NEGATIVE, POSITIVE, vector, within};

#[derive(Clone, Debug)]
pub(crate) struct Layer {
    /// What messages call it.
    pub name: String,
    pub shape: LayerShape,
    pub density: f64,
    pub heat: Heat,
    pub velocity: [f64; 2],
}

/// Checkpoints hold these words.
impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (heat, amount) = match self.heat {
            Heat::Specific(energy) => ("energy", energy),
            Heat::Total(deposit) => ("deposit", deposit),
        };
        write!(f, "density {:?}, {heat} {amount:?}, velocity {:?}", self.density, self.velocity)?;
        match self.shape {
            LayerShape::Everything => Ok(()),
            LayerShape::CentresWithin { low, high } | LayerShape::Overlapping { low, high } => {
                write!(f, " from {low:?} to {high:?}")
            }
            LayerShape::Circle { centre, radius } => write!(f, " within {radius:?} of {centre:?}"),
            LayerShape::Corner(corner) => write!(f, " at {corner:?}"),
            LayerShape::Cell(cell) => write!(f, " in cell {cell:?}"),
        }
    }
}

/// Internal energy.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Heat {
    /// Per mass.
    Specific(f64),
    /// Of all the layer's cells together.
    Total(f64),
}

/// Which cells a layer covers.
#[derive(Clone, Copy, Debug)]
pub(crate) enum LayerShape {
    Everything,
    CentresWithin {
        low: [f64; 2],
        high: [f64; 2],
    },
    /// The cells that reach `low`, and start below `high`.
    Overlapping {
        low: [f64; 2],
        high: [f64; 2],
    },
    Circle {
        centre: [f64; 2],
        radius: f64,
    },
    /// The one whose low corner is exactly here.
    Corner([f64; 2]),
    Cell([i64; 2]),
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

    /// For a cell in a row that it spans.
    pub fn covers(&self, mesh: &CellGeometry, cell: [i64; 2]) -> bool {
        match *self {
            Self::Circle { centre, radius } => {
                let [x, y] = [0, 1].map(|axis| mesh.centre(axis, cell[axis]) - centre[axis]);
                (x * x + y * y).sqrt() <= radius
            }
            _ => self.spans(mesh, 0, cell[0]),
        }
    }

    /// The shape, or if it is too small to hold any cell's centre, the cell that holds its middle.
    fn at_least_one_cell(self, mesh: &CellGeometry, cells: [usize; 2]) -> Self {
        let middle = match self {
            Self::Circle { centre, .. } => centre,
            Self::CentresWithin { low, high } => [0, 1].map(|axis| 0.5 * (low[axis] + high[axis])),
            _ => return self,
        };
        let is_missed =
            |&cell: &[i64; 2]| !(self.spans(mesh, 1, cell[1]) && self.covers(mesh, cell));
        cell_holding(middle, mesh, cells).filter(is_missed).map_or(self, Self::Cell)
    }
}

/// `None` outside the domain.
fn cell_holding(place: [f64; 2], mesh: &CellGeometry, cells: [usize; 2]) -> Option<[i64; 2]> {
    // The margin keeps a point that is meant to lie on a node from slipping below it.
    let along = [0, 1].map(|axis| (place[axis] - mesh.origin[axis]) / mesh.width[axis] + 1e-6);
    let is_inside = (0..2).all(|axis| (0.0..=cells[axis] as f64 + 2e-6).contains(&along[axis]));
    is_inside.then(|| [0, 1].map(|axis| (along[axis] as i64).min(cells[axis] as i64 - 1)))
}

pub(crate) fn layer(
    state: &GasState,
    nth: usize,
    gamma: f64,
    mesh: &CellGeometry,
    cells: [usize; 2],
) -> Result<Layer> {
    let density = within("density", state.density, POSITIVE)?;
    let heat = match (state.pressure, state.energy, state.deposit) {
        (Some(pressure), None, None) => {
            Heat::Specific(within("pressure", pressure, NOT_NEGATIVE)? / ((gamma - 1.0) * density))
        }
        (None, Some(energy), None) => Heat::Specific(within("energy", energy, NOT_NEGATIVE)?),
        (None, None, Some(deposit)) => Heat::Total(within("deposit", deposit, NOT_NEGATIVE)?),
        (_, energy, deposit) => {
            let key = deposit.map(|_| "deposit").or(energy.map(|_| "energy")).unwrap_or("pressure");
            let problem = "a state needs exactly one of `pressure`, `energy` and `deposit`";
            return Err(Error::setting(key, problem));
        }
    };
    let given = state.velocity.as_ref();
    let velocity =
        given.map_or(Ok([0.0; 2]), |own| vector("velocity", own, mesh.dimensions, ANY))?;
    let shape = shape(state, nth, mesh, cells)?;
    Ok(Layer {
        name: format!("`states.{nth}`"),
        shape: if state.deposit.is_some() { shape.at_least_one_cell(mesh, cells) } else { shape },
        density,
        heat,
        velocity,
    })
}

fn shape(
    state: &GasState,
    nth: usize,
    mesh: &CellGeometry,
    cells: [usize; 2],
) -> Result<LayerShape> {
    let point = |key: &str, values: &[f64]| {
        let [x, y] = vector(key, values, mesh.dimensions, ANY)?;
        Ok::<_, Error>([x, if mesh.dimensions == 1 { mesh.centre(1, 0) } else { y }])
    };
    match (nth, &state.rectangle, &state.circle, &state.point) {
        (0, None, None, None) => Ok(LayerShape::Everything),
        (1.., Some(rectangle), None, None) => {
            let low = point("box.min", &rectangle.min)?;
            let high = point("box.max", &rectangle.max)?;
            match (0..2).all(|axis| low[axis] <= high[axis]) {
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
                _ => "each state after the first needs exactly one of `box`, `circle` and `point`",
            };
            Err(Error::setting(key, problem))
        }
    }
}

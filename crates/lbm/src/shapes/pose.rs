//! Where a shape's own coordinates lie on the lattice.

use std::array::from_fn;

use haloflux_core::space::{Bounds, difference, dot};
use haloflux_core::{Error, Result};
use haloflux_input::values::{positive, vector, vector_if_given};

use crate::config::Solid;
use crate::model::Units;

/// A shape is first laid on the lattice as it is, scaled and moved, and then turned about its pivot.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pose {
    pub units: Units,
    scale: f64,
    /// In the case's lengths, after scaling.
    shift: [f64; 3],
    /// On the lattice.
    pub pivot: [f64; 3],
    /// The rows of the rotation's matrix, unless there is none.
    turn: Option<[[f64; 3]; 3]>,
}

impl Pose {
    /// `middle` is the default pivot, in the shape's own coordinates.
    pub fn new(solid: &Solid, units: &Units, middle: [f64; 3]) -> Result<Self> {
        let dimensions = units.dimensions;
        let scale = positive("scale", solid.scale.unwrap_or(1.0))?;
        let pivot = match &solid.pivot {
            // A 2D section of a surface may be taken at any depth.
            Some(pivot) if pivot.len() == 3 => vector("pivot", pivot, 3)?,
            Some(pivot) => vector("pivot", pivot, dimensions).map(|[x, y, _]| [x, y, middle[2]])?,
            None => middle,
        };
        let scaled = pivot.map(|along| scale * along);
        let unmoved = from_fn(|axis| if axis < dimensions { scaled[axis] } else { 0.0 });
        let position = vector_if_given("position", &solid.position, dimensions)?.unwrap_or(unmoved);
        Ok(Self {
            units: *units,
            scale,
            shift: difference(position, scaled),
            pivot: units.in_cells(position),
            turn: rotation(solid, dimensions)?,
        })
    }

    /// Cells in one of the shape's own lengths.
    pub fn zoom(&self) -> f64 {
        self.scale / self.units.cell
    }

    pub fn cells_in(&self, length: f64) -> f64 {
        self.units.cells_in(self.scale * length)
    }

    /// Where a point of the shape lies before it is turned.
    pub fn laid(&self, point: [f64; 3]) -> [f64; 3] {
        self.units.in_cells(from_fn(|axis| self.scale * point[axis] + self.shift[axis]))
    }

    pub fn is_turned(&self) -> bool {
        self.turn.is_some()
    }

    pub fn turned(&self, point: [f64; 3]) -> [f64; 3] {
        let Some(rows) = self.turn else { return point };
        from_fn(|axis| self.pivot[axis] + dot(rows[axis], difference(point, self.pivot)))
    }

    /// Where a point of the shape lies on the lattice.
    pub fn placed(&self, point: [f64; 3]) -> [f64; 3] {
        self.turned(self.laid(point))
    }

    /// The box round a turned box.
    pub fn turned_bounds(&self, bounds: Bounds) -> Bounds {
        Bounds::of(bounds.corners().map(|corner| self.turned(corner)))
    }

    /// The reverse of [`turned`](Self::turned).
    pub fn unturned(&self, point: [f64; 3]) -> [f64; 3] {
        if !self.is_turned() {
            return point;
        }
        let offset = self.unturned_vector(difference(point, self.pivot));
        from_fn(|axis| self.pivot[axis] + offset[axis])
    }

    pub fn turned_vector(&self, vector: [f64; 3]) -> [f64; 3] {
        self.turn.map_or(vector, |rows| rows.map(|row| dot(row, vector)))
    }

    pub fn unturned_vector(&self, vector: [f64; 3]) -> [f64; 3] {
        self.turn.map_or(vector, |rows| from_fn(|axis| dot(rows.map(|row| row[axis]), vector)))
    }
}

fn rotation(solid: &Solid, dimensions: usize) -> Result<Option<[[f64; 3]; 3]>> {
    let angles = match (solid.rotation.as_deref(), dimensions) {
        (None, _) => return Ok(None),
        (Some(&[about_z]), 2) => [0.0, 0.0, about_z],
        (Some(&[x, y, z]), _) => [x, y, z],
        (_, 2) => return Err(Error::setting("rotation", "give one angle in degrees, as in [30]")),
        _ => {
            let problem = "give three angles in degrees, about x, y and z";
            return Err(Error::setting("rotation", problem));
        }
    };
    let mut rows: [[f64; 3]; 3] = from_fn(|row| from_fn(|column| f64::from(row == column)));
    for (axis, degrees) in vector("rotation", &angles, 3)?.into_iter().enumerate() {
        let ([sin, cos], [a, b]) = (sin_cos(degrees), [(axis + 1) % 3, (axis + 2) % 3]);
        let [first, second] = [rows[a], rows[b]];
        rows[a] = from_fn(|column| cos * first[column] - sin * second[column]);
        rows[b] = from_fn(|column| sin * first[column] + cos * second[column]);
    }
    Ok((angles != [0.0; 3]).then_some(rows))
}

/// Exact at right angles.
fn sin_cos(degrees: f64) -> [f64; 2] {
    let radians = (degrees % 360.0).to_radians();
    let both = [libm::sin(radians), libm::cos(radians)];
    if degrees % 90.0 == 0.0 { both.map(f64::round) } else { both }
}

//! The bodies in a flow, and those round it.

use std::path::PathBuf;

use haloflux_core::grid::Axis;
use haloflux_input::Labels;
use haloflux_input::{Cuboid, Expression, Sphere};
use serde::Deserialize;

/// A shape, and how it moves. It is scaled about its own origin, turned about its pivot, and then moved.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(try_from = "SolidKeys")]
#[cfg_attr(feature = "schema", schemars(with = "SolidKeys"))]
#[non_exhaustive]
pub struct Solid {
    /// What it is, in its own coordinates.
    pub shape: Shape,
    /// The force on a body with a name is measured. Solids of one name are one body.
    pub name: Option<String>,
    /// Which side of it the fluid is on.
    pub flow: FlowSide,
    /// The case's lengths in one of its own.
    pub scale: Option<f64>,
    /// Degrees about x, then y, then z. In 2D, one angle.
    pub rotation: Option<Vec<f64>>,
    /// Where its pivot goes.
    pub position: Option<Vec<f64>>,
    /// In its own coordinates. By default, the middle of the box round it.
    pub pivot: Option<Vec<f64>>,
    /// What its coefficients refer to. By default, its frontal area.
    pub area: Option<f64>,
    /// Of its pivot: numbers, or formulas in t.
    pub velocity: Option<Vec<Expression>>,
    /// About its pivot, in radians a second. In 2D, one entry.
    pub spin: Option<Vec<Expression>>,
    /// Sets it free, to move under the fluid's force and gravity.
    pub density: Option<f64>,
}

/// A body: exactly one of `box`, `sphere`, `cylinder`, `stl` and `voxels`, and where it goes.
#[derive(Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct SolidKeys {
    /// A box along its own axes.
    #[serde(rename = "box")]
    cuboid: Option<Cuboid>,
    /// A ball, or in 2D a disc.
    sphere: Option<Sphere>,
    /// A cylinder.
    cylinder: Option<Cylinder>,
    /// A surface, in an STL, OBJ or PLY file. In 2D, its section through the pivot.
    #[serde(alias = "obj", alias = "ply")]
    stl: Option<Stl>,
    /// A scanned sample.
    voxels: Option<Voxels>,
    /// The force on a body with a name is measured. Solids of one name are one body.
    name: Option<String>,
    /// Which side of it the fluid is on.
    #[serde(default)]
    flow: FlowSide,
    /// The case's lengths in one of its own: 0.001 for a file in millimetres.
    scale: Option<f64>,
    /// Degrees about x, then y, then z, through the pivot. In 2D, one angle.
    rotation: Option<Vec<f64>>,
    /// Where its pivot goes. By default it stays.
    position: Option<Vec<f64>>,
    /// The point that it turns about and that torques refer to, in its own coordinates. By
    /// default, the middle of the box round it.
    pivot: Option<Vec<f64>>,
    /// What its coefficients refer to. By default, its frontal area.
    area: Option<f64>,
    /// Of its pivot: numbers, or formulas in t. A free body starts with it.
    velocity: Option<Vec<Expression>>,
    /// About its pivot, in radians a second: numbers, or formulas in t. In 2D, one entry.
    spin: Option<Vec<Expression>>,
    /// In kg/m^3. It sets the body free, to move under the fluid's force and gravity.
    density: Option<f64>,
}

impl TryFrom<SolidKeys> for Solid {
    type Error = &'static str;

    fn try_from(keys: SolidKeys) -> Result<Self, Self::Error> {
        let SolidKeys { name, flow, scale, rotation, position, pivot, area, .. } = keys;
        let SolidKeys { velocity, spin, density, .. } = keys;
        let shapes = [
            keys.cuboid.map(Shape::Box),
            keys.sphere.map(Shape::Sphere),
            keys.cylinder.map(Shape::Cylinder),
            keys.stl.map(Shape::Stl),
            keys.voxels.map(Shape::Voxels),
        ];
        let mut shapes = shapes.into_iter().flatten();
        match (shapes.next(), shapes.next()) {
            (Some(shape), None) => Ok(Self {
                shape,
                name,
                flow,
                scale,
                rotation,
                position,
                pivot,
                area,
                velocity,
                spin,
                density,
            }),
            _ => Err("expected exactly one of: box, sphere, cylinder, stl, voxels"),
        }
    }
}

impl Solid {
    /// The shape as it is, with fluid round it.
    pub fn new(shape: Shape) -> Self {
        Self {
            shape,
            name: None,
            flow: FlowSide::Around,
            scale: None,
            rotation: None,
            position: None,
            pivot: None,
            area: None,
            velocity: None,
            spin: None,
            density: None,
        }
    }

    /// Whether it has a key of motion itself.
    pub(crate) fn has_motion(&self) -> bool {
        self.velocity.is_some() || self.spin.is_some() || self.density.is_some()
    }

    /// This solid, with its force measured under this name.
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }
}

/// Which side of a shape the fluid is on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FlowSide {
    /// The shape is solid.
    #[default]
    #[serde(alias = "outside")]
    Around,
    /// All that lies outside such shapes is solid.
    Inside,
}

/// How a smooth shape meets the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum CurvedWalls {
    /// Each link ends where it meets the shape, which is of second order.
    Interpolated,
    /// A body is its cells. That is of first order.
    Staircase,
}

/// What a body is.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Shape {
    /// A box along its own axes.
    Box(Cuboid),
    /// A ball, or in 2D a disc.
    Sphere(Sphere),
    /// A cylinder.
    Cylinder(Cylinder),
    /// A surface. In 2D, its section through the pivot.
    Stl(Stl),
    /// A scanned sample.
    Voxels(Voxels),
}

macro_rules! solids_from {
    ($($shape:ident as $variant:ident),*) => {$(
        impl From<$shape> for Solid {
            fn from(shape: $shape) -> Self {
                Self::new(Shape::$variant(shape))
            }
        }
    )*};
}
solids_from!(Cuboid as Box, Sphere as Sphere, Cylinder as Cylinder, Stl as Stl, Voxels as Voxels);

/// An STL, OBJ or PLY file, ASCII or binary.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Stl {
    /// The file, from the case's folder.
    pub file: PathBuf,
}

impl Stl {
    /// The surface in `file`.
    pub fn new(file: impl Into<PathBuf>) -> Self {
        Self { file: file.into() }
    }
}

/// A cylinder.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Cylinder {
    /// The middle of its axis.
    #[serde(alias = "centre")]
    pub center: Vec<f64>,
    /// Its radius.
    pub radius: f64,
    /// The direction of its axis. By default, z.
    pub axis: Option<Axis>,
    /// From end to end. By default it has no ends.
    pub length: Option<f64>,
}

impl Cylinder {
    /// The endless cylinder through `center`, along `axis`.
    pub fn new(center: &[f64], radius: f64, axis: Axis) -> Self {
        Self { center: center.to_vec(), radius, axis: Some(axis), length: None }
    }
}

/// A raw sample, plain or gzipped: one byte per voxel, x fastest, no header.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Voxels {
    /// The file or the folder of slices, from the case's folder.
    pub file: PathBuf,
    /// The values of a pore voxel. All others are solid. By default, 0.
    pub pore: Option<Labels>,
    /// In a grey scan, the value below which a voxel is a pore.
    pub threshold: Option<f64>,
    /// The sample fills half of this axis and its mirror image the rest, so that the ends match.
    pub mirror: Option<Axis>,
    /// Its voxels along each axis. With this it is placed like any shape, and `scale` is the edge
    /// of a voxel. Without, it fills the grid cell for cell.
    pub shape: Option<Vec<usize>>,
    /// Whether its shape is taken even if the values look as if that were reversed.
    #[serde(default)]
    pub trust_shape: bool,
}

impl Voxels {
    /// A sample as large as the domain, whose pores are 0.
    pub fn new(file: impl Into<PathBuf>) -> Self {
        Self {
            file: file.into(),
            pore: None,
            threshold: None,
            mirror: None,
            shape: None,
            trust_shape: false,
        }
    }
}

//! The `[lbm]` table of a case. Vectors have one number per axis of the grid.

use std::path::PathBuf;

use haloflux_core::grid::Axis;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::StencilKind;

/// A lattice Boltzmann problem, in lattice units.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct LbmConfig {
    /// Cells along x and y, and in 3D along z.
    pub cells: Vec<usize>,
    /// The axes that wrap round. The others end in walls, half a cell past the last cell centre.
    #[serde(default)]
    pub periodic: Vec<Axis>,
    /// The relaxation time of shear, above 1/2. Give this or `viscosity`.
    pub tau: Option<f64>,
    /// The kinematic viscosity, (tau - 1/2) / 3.
    pub viscosity: Option<f64>,
    /// By default D2Q9 in 2D and D3Q19 in 3D.
    pub stencil: Option<StencilKind>,
    /// The collision operator.
    #[serde(default)]
    pub collision: Collision,
    /// TRT's Λ. The default, 3/16, puts straight walls exactly half way between cells.
    pub magic: Option<f64>,
    /// The type in which populations are kept and collided.
    #[serde(default)]
    pub precision: Precision,
    /// Which cells take memory. It changes no bit of the results.
    #[serde(default)]
    pub storage: Storage,
    /// The force on each fluid cell.
    pub force: Option<Vec<f64>>,
    /// Measures permeability along this periodic axis: checks that the pores connect, drives the
    /// flow with a tiny force, and unless a viscosity is given, picks one that settles quickly.
    pub darcy_flow: Option<Axis>,
    /// The edge of a cell in metres. It scales permeability, and lengths in the output.
    pub cell_size: Option<f64>,
    /// The sides of the domain.
    #[serde(default)]
    pub walls: Walls,
    /// Bodies at rest. A cell is solid if its centre lies in or on any of them.
    #[serde(default)]
    pub solids: Vec<Solid>,
    /// The flow at step 0.
    #[serde(default)]
    pub initial: Initial,
}

impl LbmConfig {
    /// A closed box of fluid at rest. It still needs a viscosity.
    pub fn new(cells: &[usize]) -> Self {
        Self {
            cells: cells.to_vec(),
            periodic: Vec::new(),
            tau: None,
            viscosity: None,
            stencil: None,
            collision: Collision::default(),
            magic: None,
            precision: Precision::default(),
            storage: Storage::default(),
            force: None,
            darcy_flow: None,
            cell_size: None,
            walls: Walls::default(),
            solids: Vec::new(),
            initial: Initial::default(),
        }
    }
}

/// How populations relax to equilibrium.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Collision {
    /// One rate for all. Where walls seem to be then depends on the viscosity.
    Bgk,
    /// One rate for the even part, and another for the odd part.
    #[default]
    Trt,
}

/// The floating-point type of the populations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Precision {
    /// 32 bits: half the memory, and up to twice the speed.
    F32,
    /// 64 bits.
    #[default]
    F64,
}

/// Which cells have populations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Storage {
    /// Sparse if the porosity is below 0.5, and otherwise dense.
    #[default]
    Auto,
    /// All of them, which is fastest for open fluid.
    Dense,
    /// The fluid cells alone, which the ranks then share evenly.
    Sparse,
}

/// The six sides. Those of a periodic axis do not exist.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Walls {
    /// The side at x = 0.
    pub x_min: Wall,
    /// The side opposite.
    pub x_max: Wall,
    /// The side at y = 0.
    pub y_min: Wall,
    /// The side opposite.
    pub y_max: Wall,
    /// The side at z = 0.
    pub z_min: Wall,
    /// The side opposite.
    pub z_max: Wall,
}

/// A side to which the fluid sticks.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Wall {
    /// How it slides in its own plane. By default it rests.
    pub velocity: Option<Vec<f64>>,
}

/// The flow at step 0: the sum of these parts, at equilibrium.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Initial {
    /// A uniform velocity.
    pub velocity: Option<Vec<f64>>,
    /// The peak speed along x of Taylor-Green vortices in the x-y plane, one wave along each axis.
    pub taylor_green: Option<f64>,
}

/// A body. The centre of cell `i` is at `i + 1/2`, and shapes wrap round periodic axes.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Solid {
    /// A box along the axes.
    Box(Cuboid),
    /// A ball, or in 2D a disc.
    Sphere(Sphere),
    /// A cylinder without ends.
    Cylinder(Cylinder),
    /// A scanned sample that fills the domain.
    Voxels(Voxels),
}

/// A box along the axes.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Cuboid {
    /// The low corner.
    pub min: Vec<f64>,
    /// The high corner.
    pub max: Vec<f64>,
}

impl Cuboid {
    /// The box between two corners.
    pub fn new(min: &[f64], max: &[f64]) -> Self {
        Self { min: min.to_vec(), max: max.to_vec() }
    }
}

/// A ball, or in 2D a disc.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Sphere {
    /// Its centre.
    #[serde(alias = "centre")]
    pub center: Vec<f64>,
    /// Its radius.
    pub radius: f64,
}

impl Sphere {
    /// The ball round `center`.
    pub fn new(center: &[f64], radius: f64) -> Self {
        Self { center: center.to_vec(), radius }
    }
}

/// A cylinder without ends.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Cylinder {
    /// A point on its axis.
    #[serde(alias = "centre")]
    pub center: Vec<f64>,
    /// Its radius.
    pub radius: f64,
    /// The direction of its axis. By default, z.
    pub axis: Option<Axis>,
}

impl Cylinder {
    /// The cylinder through `center`, along `axis`.
    pub fn new(center: &[f64], radius: f64, axis: Axis) -> Self {
        Self { center: center.to_vec(), radius, axis: Some(axis) }
    }
}

/// A raw sample, plain or gzipped: one byte per voxel, x fastest, no header.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Voxels {
    /// The file, from the case's folder.
    pub file: PathBuf,
    /// The value of a pore voxel. All others are solid.
    #[serde(default)]
    pub pore: u8,
    /// The sample fills half of this axis and its mirror image the rest, so that the ends match.
    pub mirror: Option<Axis>,
}

impl Voxels {
    /// A sample as large as the domain, whose pores are 0.
    pub fn new(file: impl Into<PathBuf>) -> Self {
        Self { file: file.into(), pore: 0, mirror: None }
    }
}

//! An O-mesh round an aerofoil. The Kármán-Trefftz map turns the aerofoil into nearly a circle,
//! and rays and rings round that map back to cells with right angles (Vassberg and Jameson, 2010).

use std::cell::OnceCell;
use std::f64::consts::{FRAC_PI_2, PI, TAU};
use std::path::PathBuf;

use haloflux_core::{Error, Result};
use haloflux_input::values::positive;
use num_complex::Complex64;
use serde::Deserialize;

use super::section::Section;
use super::{Generator, MeshPlan, StructuredBlock, one, require_cells, stretched};
use crate::{BoundaryLayer, CellShape};

/// The region round an aerofoil, whose chord runs from x = 0 to 1. Its boundaries are `airfoil` and
/// `farfield`. What is left out suits the case's Reynolds number.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct NacaMesh {
    /// A NACA section of four or five digits, such as "2412" or "23012". Its trailing edge is closed.
    #[serde(default = "NacaMesh::usual_digits")]
    pub digits: String,
    /// A file of coordinates in Selig's or Lednicer's order. It takes the place of `digits`.
    pub file: Option<PathBuf>,
    /// Cells round it and away from it. A third count draws the mesh out along y, between `y_min`
    /// and `y_max`.
    #[serde(default)]
    pub cells: Vec<usize>,
    /// The distance of the far field, in chords. Default: 100, or 1000 in a mesh that is fitted to the flow.
    #[serde(default)]
    pub radius: f64,
    /// How much flatter the cells at the wall are than those far away. Default: 8, or what resolves the boundary layer.
    #[serde(default)]
    pub stretch: f64,
    /// Its width in 3D.
    #[serde(default = "one")]
    pub span: f64,
}

/// The share of a fitted mesh's rings that grow geometrically from the wall. The rest resolve the outer flow.
const LAYER_SHARE: f64 = 0.7;

/// In chords for each radian of the circle. It is 0.5 at mid-chord.
const LEAST_SCALE: f64 = 0.2;

impl NacaMesh {
    /// Round a NACA 0012. With no `cells`, they are chosen for the flow.
    pub fn new(cells: &[usize]) -> Self {
        Self {
            digits: Self::usual_digits(),
            file: None,
            cells: cells.into(),
            radius: 0.0,
            stretch: 0.0,
            span: 1.0,
        }
    }

    fn usual_digits() -> String {
        "0012".into()
    }

    /// With what is left out chosen for this boundary `layer`. `section` is what its file holds, once that is read.
    pub(crate) fn fitted(
        &self,
        layer: Option<BoundaryLayer>,
        section: Option<Section>,
    ) -> FittedMesh {
        let is_turbulent = layer.is_some_and(|layer| layer.is_turbulent());
        let (mut given, is_fitted) = (self.clone(), self.cells.is_empty() || is_turbulent);
        if given.cells.is_empty() {
            given.cells = if is_turbulent { vec![320, 160] } else { vec![256, 96] };
        }
        // A far field at R chords adds a drag of cl² / 4πR.
        if given.radius == 0.0 {
            given.radius = if is_fitted { 1000.0 } else { 100.0 };
        }
        let first =
            layer.filter(|_| is_fitted && self.stretch == 0.0).map(|layer| layer.first_height(1.0));
        given.stretch = if self.stretch == 0.0 { 8.0 } else { self.stretch };
        FittedMesh { given, section, first }
    }
}

/// A [`NacaMesh`] with nothing left out.
pub(crate) struct FittedMesh {
    given: NacaMesh,
    section: Option<Section>,
    /// The height of the cells on the wall before any refinement, if that takes the place of `stretch`.
    first: Option<f64>,
}

impl Generator for FittedMesh {
    fn cells(&self) -> &[usize] {
        &self.given.cells
    }

    fn layout(&self, cells: &[usize], shape: CellShape) -> Result<MeshPlan> {
        let NacaMesh { radius, stretch, span, .. } = self.given;
        require_cells(cells, 16)?;
        positive("stretch", stretch)?;
        positive("span", span)?;
        if !(2.0..=1e6).contains(&radius) {
            return Err(Error::setting("radius", "it must be from 2 to a million chords"));
        }
        let section =
            self.section.clone().map_or_else(|| Section::of_digits(&self.given.digits), Ok)?;
        let (round, across, rings, first) =
            (cells[0], cells[1] as f64, self.given.cells[1] as f64, self.first);
        // Far away, the map only shrinks the plane, by twice its power.
        let reach = libm::log(2.0 * Map::new(&section).power * radius);
        let rays = OnceCell::new();
        let mut block = StructuredBlock::plane(cells, span, move |[i, j]| {
            let map = Map::new(&section);
            let (centre, rays) = rays.get_or_init(|| {
                let (centre, wall) = map.wall(round);
                let ray = |foot| (foot, first.map(|first| map.depth_of(first, [centre, foot])));
                (centre, Vec::from_iter(wall.into_iter().map(ray)))
            });
            let depth = match rays[i].1 {
                Some(first) => graded(j as f64 / across, [first, reach], rings),
                None => reach * stretched(j as f64 / across, stretch),
            };
            let point = map.point_of(centre + (rays[i].0 - centre) * libm::exp(depth));
            [point.re, point.im]
        });
        block.is_closed = true;
        Ok(block.with_ends(1, ["airfoil", "farfield"]).of_shape(shape))
    }
}

/// Maps a `share` from 0 to 1 onto the depths up to `reach`, so that the first of so many `rings` lies near `first`.
fn graded(share: f64, [first, reach]: [f64; 2], rings: f64) -> f64 {
    let growth = |core: f64| libm::expm1(libm::log1p(reach / core) / (LAYER_SHARE * rings));
    let core = (0..4).fold(first, |core, _| (first / growth(core)).clamp(0.01 * first, 1.0));
    let weights =
        [LAYER_SHARE / libm::log1p(reach / core), (1.0 - LAYER_SHARE) / libm::log1p(reach)];
    // Newton's method, on the logarithm in which the share is convex.
    let nearer = |level: f64, _| {
        let depth = core * libm::expm1(level);
        let excess = weights[0] * level + weights[1] * libm::log1p(depth) - share;
        level - excess / (weights[0] + weights[1] * (depth + core) / (1.0 + depth))
    };
    core * libm::expm1((0..7).fold(share * libm::log1p(reach / core), nearer))
}

/// The map of one section.
#[derive(Clone, Copy)]
struct Map<'a> {
    section: &'a Section,
    power: f64,
    nose: Complex64,
}

impl<'a> Map<'a> {
    fn new(section: &'a Section) -> Self {
        Self { section, power: 2.0 - section.wedge() / PI, nose: section.nose() }
    }

    /// The image of a point of the surface.
    fn image_at(self, turn: f64) -> Complex64 {
        let point = self.section.surface(turn);
        let ratio = (point - 1.0) / (point - self.nose);
        // Camber can carry the angle past ±π near the trailing edge.
        let angle = match angle_of(ratio) {
            angle if turn < PI && angle < -FRAC_PI_2 => angle + TAU,
            angle if turn > PI && angle > FRAC_PI_2 => angle - TAU,
            angle => angle,
        };
        let root = raised(ratio, angle, 1.0 / self.power);
        (1.0 + root) / (1.0 - root)
    }

    fn point_of(self, image: Complex64) -> Complex64 {
        let root = (image - 1.0) / (image + 1.0);
        let ratio = raised(root, angle_of(root), self.power);
        (1.0 - self.nose * ratio) / (1.0 - ratio)
    }

    /// The logarithm of the growth that takes the ray through `foot` to about this `height` above the surface. The map
    /// shrinks to nothing at the trailing edge, so cells there are left thinner, or their rings would kink.
    fn depth_of(self, height: f64, [centre, foot]: [Complex64; 2]) -> f64 {
        let at = |depth: f64| self.point_of(centre + (foot - centre) * libm::exp(depth));
        let scale = (at(1e-3) - at(0.0)).norm_sqr().sqrt() / 1e-3;
        height / libm::hypot(scale, LEAST_SCALE)
    }

    /// The centre of the surface's image, and so many points on that at equal angles.
    fn wall(self, count: usize) -> (Complex64, Vec<Complex64>) {
        let [top, front, bottom] = [0.5, 1.0, 1.5].map(|halves| self.image_at(halves * PI));
        let centre = Complex64::new(0.5 * (1.0 + front.re), 0.5 * (top.im + bottom.im));
        let at_angle = |nth: usize| {
            let (mut low, mut high) = (0.0, TAU);
            for _ in 0..55 {
                let middle = 0.5 * (low + high);
                let angle = angle_of((self.image_at(middle) - centre) / (centre - 1.0)) + PI;
                let is_short = angle < TAU * nth as f64 / count as f64;
                (low, high) = if is_short { (middle, high) } else { (low, middle) };
            }
            self.image_at(low)
        };
        (centre, [Complex64::ONE].into_iter().chain((1..count).map(at_angle)).collect())
    }
}

/// `libm` gives the same bits on every platform, and so the same mesh.
fn angle_of(number: Complex64) -> f64 {
    libm::atan2(number.im, number.re)
}

/// A power of `number`, on the branch on which it has this angle.
fn raised(number: Complex64, angle: f64, power: f64) -> Complex64 {
    let (sine, cosine) = libm::sincos(angle * power);
    Complex64::new(cosine, sine) * libm::pow(number.norm_sqr(), 0.5 * power)
}

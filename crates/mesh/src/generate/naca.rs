//! An O-mesh round an aerofoil. The Kármán-Trefftz map turns the aerofoil into nearly a circle,
//! and rays and rings round that map back to cells with right angles (Vassberg and Jameson, 2010).

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use haloflux_core::{Error, Result};
use haloflux_input::values::positive;
use num_complex::Complex64;
use serde::Deserialize;

use super::{Generator, MeshPlan, StructuredBlock, one, require_cells, stretched};
use crate::CellShape;

/// The region round a four-digit NACA aerofoil, whose chord runs from x = 0 to 1. Its boundaries
/// are `airfoil` and `farfield`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct NacaMesh {
    /// The aerofoil, such as "0012" or "2412". Its trailing edge is closed.
    #[serde(default = "NacaMesh::usual_digits")]
    pub digits: String,
    /// Cells round it and away from it. A third count draws the mesh out along y, between `y_min`
    /// and `y_max`.
    pub cells: Vec<usize>,
    /// The distance of the far field, in chords.
    #[serde(default = "NacaMesh::usual_radius")]
    pub radius: f64,
    /// How much flatter the cells at the wall are than those far away.
    #[serde(default = "NacaMesh::usual_stretch")]
    pub stretch: f64,
    /// Its width in 3D.
    #[serde(default = "one")]
    pub span: f64,
}

impl NacaMesh {
    /// Round a NACA 0012.
    pub fn new(cells: &[usize]) -> Self {
        let (radius, stretch) = (Self::usual_radius(), Self::usual_stretch());
        Self { digits: Self::usual_digits(), cells: cells.into(), radius, stretch, span: 1.0 }
    }

    fn usual_digits() -> String {
        "0012".into()
    }

    fn usual_radius() -> f64 {
        100.0
    }

    fn usual_stretch() -> f64 {
        8.0
    }
}

impl Generator for NacaMesh {
    fn cells(&self) -> &[usize] {
        &self.cells
    }

    fn layout(&self, cells: &[usize], shape: CellShape) -> Result<Box<dyn MeshPlan>> {
        let Self { radius, stretch, span, .. } = *self;
        require_cells(cells, 16)?;
        positive("stretch", stretch)?;
        positive("span", span)?;
        if !(2.0..=1e6).contains(&radius) {
            return Err(Error::setting("radius", "it must be from 2 to a million chords"));
        }
        let (aerofoil, round, across) = (Aerofoil::new(&self.digits)?, cells[0], cells[1] as f64);
        let wall = std::cell::LazyCell::new(move || aerofoil.wall(round));
        // Far away, the map only shrinks the plane, by twice its power.
        let reach = libm::log(2.0 * aerofoil.power() * radius);
        let mut block = StructuredBlock::plane(cells, span, move |[i, j]| {
            let (centre, wall) = &*wall;
            let growth = libm::exp(reach * stretched(j as f64 / across, stretch));
            let point = aerofoil.point_of(centre + (wall[i] - centre) * growth);
            [point.re, point.im]
        });
        block.is_closed = true;
        Ok(Box::new((block.with_ends(1, ["airfoil", "farfield"]), shape)))
    }
}

/// In chords.
#[derive(Clone, Copy)]
struct Aerofoil {
    camber: f64,
    crest: f64,
    thickness: f64,
}

impl Aerofoil {
    fn new(digits: &str) -> Result<Self> {
        let number = digits.parse::<u32>().ok().filter(|_| digits.len() == 4);
        match number.map(|number| [number / 1000, number / 100 % 10, number % 100].map(f64::from)) {
            Some([camber, crest, thickness @ 4.0..=40.0]) if camber == 0.0 || crest > 0.0 => {
                let (camber, thickness) = (camber / 100.0, thickness / 100.0);
                Ok(Self { camber, crest: crest / 10.0, thickness })
            }
            _ => Err(Error::setting(
                "digits",
                "it must be four digits in quotes, such as \"2412\": the camber, where that is \
                 greatest, and a thickness from 04 to 40",
            )),
        }
    }

    /// The point of the camber line at `x`, and its slope.
    fn spine(self, x: f64) -> (Complex64, f64) {
        let reach = if x < self.crest { self.crest } else { 1.0 - self.crest };
        let offset = (x - self.crest) / reach;
        let height = self.camber * (1.0 - offset * offset);
        (Complex64::new(x, height), -2.0 * self.camber * offset / reach)
    }

    /// The surface from the trailing edge, over the top and back, as `turn` goes from 0 to 2π.
    fn surface(self, turn: f64) -> Complex64 {
        let x = 0.5 * (1.0 + libm::cos(turn));
        let polynomial = x * (-0.1260 + x * (-0.3516 + x * (0.2843 - 0.1036 * x)));
        let half = 5.0 * self.thickness * (0.2969 * x.sqrt() + polynomial);
        let (spine, slope) = self.spine(x);
        spine + Complex64::new(-slope, 1.0) * half.copysign(PI - turn) / libm::hypot(slope, 1.0)
    }

    /// The map's power, which opens the trailing edge's wedge to a straight line.
    fn power(self) -> f64 {
        2.0 - 2.0 * libm::atan(1.21125 * self.thickness) / PI
    }

    /// The map's other pole, half a nose radius behind the leading edge.
    fn nose(self) -> Complex64 {
        self.spine(0.5 * 1.1019 * self.thickness * self.thickness).0
    }

    /// The image of a point of the surface.
    fn image_at(self, turn: f64) -> Complex64 {
        let point = self.surface(turn);
        let ratio = (point - 1.0) / (point - self.nose());
        // Camber can carry the angle past ±π near the trailing edge.
        let angle = match angle_of(ratio) {
            angle if turn < PI && angle < -FRAC_PI_2 => angle + TAU,
            angle if turn > PI && angle > FRAC_PI_2 => angle - TAU,
            angle => angle,
        };
        let root = raised(ratio, angle, 1.0 / self.power());
        (1.0 + root) / (1.0 - root)
    }

    fn point_of(self, image: Complex64) -> Complex64 {
        let root = (image - 1.0) / (image + 1.0);
        let ratio = raised(root, angle_of(root), self.power());
        (1.0 - self.nose() * ratio) / (1.0 - ratio)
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

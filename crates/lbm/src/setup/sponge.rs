//! A layer of higher viscosity before some sides.

use haloflux_core::grid::{BoxSide, Domain, Index};
use haloflux_core::space::Bounds;
use haloflux_core::{Error, Result};
use haloflux_input::phrases::short;
use haloflux_input::values::{positive, positive_if_given};

use super::sides::Condition;
use crate::config::Sponge;
use crate::model::{Units, gap_to};

/// What a sponge adds by default, on level 0. At the default speed a cell then has a Reynolds number of 1.
const SPONGE_VISCOSITY: f64 = 0.05;

/// A sponge, in lattice units.
#[derive(Clone, Debug)]
pub(crate) struct SpongeLayer {
    pub faces: Vec<BoxSide>,
    pub thickness: f64,
    pub viscosity: f64,
    shape: [usize; 3],
}

impl SpongeLayer {
    pub fn new(
        sponge: &Sponge,
        sides: &[Condition; 6],
        (domain, units): (&Domain, &Units),
        level: usize,
    ) -> Result<Self> {
        let is_outlet = |face: &BoxSide| sides[face.number()].is_open_to_pressure();
        let outlets = || BoxSide::ALL.into_iter().filter(is_outlet).collect();
        let faces = sponge.sides.clone().unwrap_or_else(outlets);
        let is_missing = |face: &&BoxSide| {
            face.axis().index() >= domain.dimensions() || domain.is_periodic(face.axis().index())
        };
        if let Some(face) = faces.iter().find(is_missing) {
            let problem =
                format!("the domain has no side {face}: its axis is periodic, or missing");
            return Err(Error::setting("sides", problem));
        }
        let thickness = units.cells_in(positive("thickness", sponge.thickness)?);
        let Some(cells) = faces.iter().map(|face| domain.shape()[face.axis().index()]).min() else {
            let problem = "it lies at no side: name some, or make one an `outlet`";
            return Err(Error::setting("sides", problem));
        };
        if !(1.0..cells as f64).contains(&thickness) {
            let mut problem = format!(
                "it is {thickness:.1} cells, and must be from 1 to below the domain's {cells}"
            );
            if units.is_si {
                problem += &format!(", which are {} m", short(cells as f64 * units.cell));
            }
            return Err(Error::setting("thickness", problem));
        }
        let viscosity = positive_if_given("viscosity", sponge.viscosity)?
            .map_or(SPONGE_VISCOSITY * f64::from(1 << level), |given| given / units.viscosity());
        Ok(Self { faces, thickness, viscosity, shape: domain.shape() })
    }

    /// Whether part of this box lies in it.
    pub fn reaches(&self, domain: &Domain, bounds: &Bounds) -> bool {
        self.faces.iter().any(|&face| gap_to(face, domain, bounds) < self.thickness)
    }

    /// What the sponge adds to a cell's tau. It rises as the square of the depth.
    pub fn added_tau(&self, cell: Index) -> f64 {
        let depth = |face: &BoxSide| {
            let axis = face.axis().index();
            let center = cell[axis] as f64 + 0.5;
            1.0 - [center, self.shape[axis] as f64 - center][face.end()] / self.thickness
        };
        let deepest = self.faces.iter().map(depth).fold(0.0, f64::max);
        3.0 * self.viscosity * deepest * deepest
    }
}

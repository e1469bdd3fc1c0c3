//! The sides of the domain, checked and in lattice units.

use std::array::from_fn;
use std::fmt;

use haloflux_core::grid::{Axis, Domain, Index, Region};
use haloflux_core::{Error, Result};
use haloflux_io::space::{Bounds, length};
use haloflux_run::Expression;

use crate::scales::constants;
use crate::units::Units;
use crate::values::{
    SOUND_SPEED, not_negative, positive, positive_if_given, require_axes, short, vector_if_given,
};
use crate::{Inlet, LbmConfig, Profile, Side, Sponge, Wall};

/// What a sponge adds by default. At the default speed a cell then has a Reynolds number of 1.
const SPONGE_VISCOSITY: f64 = 0.05;

/// One side of the domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Face {
    pub axis: usize,
    /// 0 for the low side, and 1 for the high one.
    pub end: usize,
}

impl Face {
    pub const ALL: [Self; 6] = {
        let (mut all, mut nth) = ([Self { axis: 0, end: 0 }; 6], 0);
        while nth < 6 {
            all[nth] = Self { axis: nth / 2, end: nth % 2 };
            nth += 1;
        }
        all
    };

    pub fn number(self) -> usize {
        2 * self.axis + self.end
    }

    pub fn side(self, LbmConfig { sides, .. }: &LbmConfig) -> &Side {
        [&sides.x_min, &sides.x_max, &sides.y_min, &sides.y_max, &sides.z_min, &sides.z_max]
            [self.number()]
    }

    pub fn wall(self, LbmConfig { walls, .. }: &LbmConfig) -> &Wall {
        [&walls.x_min, &walls.x_max, &walls.y_min, &walls.y_max, &walls.z_min, &walls.z_max]
            [self.number()]
    }

    /// From a cell to the next one outwards.
    pub fn outwards(self) -> Index {
        from_fn(|axis| if axis == self.axis { 2 * self.end as i64 - 1 } else { 0 })
    }

    pub fn inwards(self) -> [f64; 3] {
        self.outwards().map(|along| -along as f64)
    }

    /// The two axes in its plane.
    pub fn tangents(self) -> [usize; 2] {
        [[1, 2], [0, 2], [0, 1]][self.axis]
    }

    /// The cells of `region` that lie next to this side of it.
    pub fn layer(self, region: Region) -> Region {
        let layer = [region.lo[self.axis], region.hi[self.axis] - 1][self.end];
        region.with_range(self.axis, layer..layer + 1)
    }

    /// Whether a ghost lies beyond it.
    pub fn hides(self, domain: &Domain, ghost: Index) -> bool {
        !domain.is_periodic(self.axis)
            && ghost[self.axis] == [-1, domain.shape()[self.axis] as i64][self.end]
    }

    /// From it inwards to a box, in cells.
    pub fn gap(self, domain: &Domain, bounds: &Bounds) -> f64 {
        [bounds.min[self.axis], domain.shape()[self.axis] as f64 - bounds.max[self.axis]][self.end]
    }

    /// The steps that sound takes from it to the side opposite.
    pub fn crossing_steps(self, domain: &Domain) -> f64 {
        domain.shape()[self.axis] as f64 / SOUND_SPEED
    }

    fn require_in(self, domain: &Domain, key: &str) -> Result<()> {
        let axis = Axis::ALL[self.axis];
        domain.require_axis(axis).map_err(|error| Error::setting(key, error.to_string()))?;
        match domain.is_periodic(self.axis) {
            true => Err(Error::setting(
                key,
                format!("{axis} is periodic, so it has no walls or other sides"),
            )),
            false => Ok(()),
        }
    }
}

impl fmt::Display for Face {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}_{}", Axis::ALL[self.axis], ["min", "max"][self.end])
    }
}

/// What holds at a side. One that does not exist counts as a wall at rest.
#[derive(Clone, Debug)]
pub(crate) enum Condition {
    /// With its velocity.
    Wall([f64; 3]),
    Slip,
    Inlet(Inflow),
    Outlet(Outflow),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Outflow {
    /// The density less 1.
    pub excess: f64,
    pub is_absorbing: bool,
    /// Whether the velocity along the side is held at zero.
    pub is_normal: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Inflow {
    /// In the case's units.
    pub velocity: Vec<Expression>,
    pub profile: Profile,
    pub ramp_steps: f64,
}

impl Condition {
    pub fn all(config: &LbmConfig, domain: &Domain, units: &Units) -> Result<[Self; 6]> {
        let mut all = from_fn(|_| Self::Wall([0.0; 3]));
        for face in Face::ALL {
            all[face.number()] = Self::new(face, config, domain, units)?;
        }
        let inlets: Vec<_> =
            Face::ALL.into_iter().filter(|face| all[face.number()].inflow().is_some()).collect();
        match inlets[..] {
            [inlet]
                if !all.iter().any(Self::is_open_to_pressure)
                    && Self::fills(&all[inlet.number()], inlet) =>
            {
                Err(Error::setting(
                    format!("sides.{inlet}"),
                    "the fluid has no way out: make a side an `outlet`",
                ))
            }
            _ => Ok(all),
        }
    }

    fn new(face: Face, config: &LbmConfig, domain: &Domain, units: &Units) -> Result<Self> {
        let key = format!("sides.{face}");
        if *face.side(config) != Side::Wall {
            face.require_in(domain, &key)?;
        }
        let sliding = wall_velocity(face, config, domain, units)?;
        Ok(match face.side(config) {
            Side::Wall => Self::Wall(sliding),
            Side::Slip | Side::Symmetry => Self::Slip,
            Side::Inlet(inlet) => Self::Inlet(
                Inflow::new(inlet, config, face.crossing_steps(domain), units)
                    .map_err(|error| error.within(&format!("{key}.inlet")))?,
            ),
            Side::Outlet(outlet) => {
                let is_unsteady = |face: Face| matches!(face.side(config), Side::Inlet(inlet) if inlet.velocity.iter().any(Expression::varies_in_time));
                let excess = units.excess_at(outlet.pressure);
                units.require_moderate(&format!("{key}.outlet.pressure"), excess)?;
                Self::Outlet(Outflow {
                    excess,
                    is_absorbing: outlet
                        .absorbing
                        .unwrap_or(!Face::ALL.into_iter().any(is_unsteady)),
                    is_normal: outlet.normal.unwrap_or_else(|| ends_a_duct(face, config, domain)),
                })
            }
        })
    }

    /// Whether it is sure to bring fluid in or take it out, all the time.
    fn fills(&self, face: Face) -> bool {
        self.inflow()
            .and_then(|inflow| inflow.velocity[face.axis].constant())
            .is_some_and(|speed| speed != 0.0)
    }

    pub fn inflow(&self) -> Option<&Inflow> {
        if let Self::Inlet(inflow) = self { Some(inflow) } else { None }
    }

    pub fn is_open_to_pressure(&self) -> bool {
        matches!(self, Self::Outlet(_))
    }

    /// Whether fluid passes through it.
    pub fn is_open(&self) -> bool {
        matches!(self, Self::Inlet(_) | Self::Outlet(_))
    }

    /// How it slides, if it is a wall.
    pub fn sliding(&self) -> [f64; 3] {
        if let Self::Wall(velocity) = self { *velocity } else { [0.0; 3] }
    }
}

/// Whether walls guide the flow to this side, and nothing sends it along the side.
fn ends_a_duct(face: Face, config: &LbmConfig, domain: &Domain) -> bool {
    let beside = Face::ALL[..2 * domain.dimensions()]
        .iter()
        .filter(|other| other.axis != face.axis && !domain.is_periodic(other.axis))
        .map(|other| other.side(config));
    let blows_across = |other: Face| match other.side(config) {
        Side::Inlet(inlet) => (0..)
            .zip(&inlet.velocity)
            .any(|(axis, formula)| axis != face.axis && formula.constant() != Some(0.0)),
        _ => false,
    };
    config.has_duct()
        || beside.clone().any(|side| *side == Side::Wall)
            && !beside.clone().any(|side| matches!(side, Side::Outlet(_)))
            && !Face::ALL.into_iter().any(blows_across)
}

fn wall_velocity(
    face: Face,
    config: &LbmConfig,
    domain: &Domain,
    units: &Units,
) -> Result<[f64; 3]> {
    let (key, given) = (format!("walls.{face}.velocity"), &face.wall(config).velocity);
    if given.is_some() {
        face.require_in(domain, &key)?;
    }
    let Some(velocity) = vector_if_given(&key, given, domain.dimensions())? else {
        return Ok([0.0; 3]);
    };
    let velocity = velocity.map(|along| along / units.speed());
    units.require_subsonic(&key, length(velocity))?;
    let axis = Axis::ALL[face.axis];
    match face.side(config) {
        Side::Wall if velocity[face.axis] == 0.0 => Ok(velocity),
        Side::Wall => Err(Error::setting(
            key,
            format!(
                "a wall slides in its own plane, so its {axis} component must be 0; `sides.{face}` can be an `inlet`"
            ),
        )),
        _ => Err(Error::setting(key, format!("`sides.{face}` is no wall"))),
    }
}

impl Inflow {
    fn new(inlet: &Inlet, config: &LbmConfig, crossing_steps: f64, units: &Units) -> Result<Self> {
        require_axes("velocity", inlet.velocity.len(), units.dimensions)?;
        if let Some(velocity) = constants(&inlet.velocity) {
            units.require_subsonic("velocity", length(velocity) / units.speed())?;
        }
        let ramp_steps = match inlet.ramp {
            Some(time) => not_negative("ramp", time)? / units.step,
            None if config.initial.velocity.is_some()
                || inlet.velocity.iter().any(Expression::varies_in_time) =>
            {
                0.0
            }
            None => (2.0 * crossing_steps).ceil(),
        };
        Ok(Self { velocity: inlet.velocity.clone(), profile: inlet.profile, ramp_steps })
    }

    /// The share of its velocity that it has after so many steps. It rises without a kink.
    pub fn ramp(&self, steps: f64) -> f64 {
        let share = if steps < self.ramp_steps { steps / self.ramp_steps } else { 1.0 };
        share * share * (3.0 - 2.0 * share)
    }
}

/// A sponge, in lattice units.
#[derive(Clone, Debug)]
pub(crate) struct SpongeLayer {
    pub faces: Vec<Face>,
    pub thickness: f64,
    pub viscosity: f64,
    shape: [usize; 3],
}

impl SpongeLayer {
    pub fn new(
        sponge: &Sponge,
        sides: &[Condition; 6],
        domain: &Domain,
        units: &Units,
    ) -> Result<Self> {
        let faces: Vec<_> = match &sponge.sides {
            Some(names) => names.iter().map(|&name| Face::ALL[name as usize]).collect(),
            None => Face::ALL
                .into_iter()
                .filter(|face| sides[face.number()].is_open_to_pressure())
                .collect(),
        };
        faces.iter().try_for_each(|face| face.require_in(domain, "sides"))?;
        let thickness = units.cells_in(positive("thickness", sponge.thickness)?);
        match faces.iter().map(|face| domain.shape()[face.axis]).min() {
            None => Err(Error::setting(
                "sides",
                "it lies at no side: name some, or make one an `outlet`",
            )),
            Some(cells) if !(1.0..cells as f64).contains(&thickness) => Err(Error::setting(
                "thickness",
                format!(
                    "it is {thickness:.1} cells, and must be from 1 to below the domain's {cells}{}",
                    if units.is_si {
                        format!(", which are {} m", short(cells as f64 * units.cell))
                    } else {
                        String::new()
                    }
                ),
            )),
            Some(_) => {
                let viscosity = positive_if_given("viscosity", sponge.viscosity)?
                    .map_or(SPONGE_VISCOSITY, |given| given / units.viscosity());
                Ok(Self { faces, thickness, viscosity, shape: domain.shape() })
            }
        }
    }

    /// Whether part of this box lies in it.
    pub fn reaches(&self, domain: &Domain, bounds: &Bounds) -> bool {
        self.faces.iter().any(|face| face.gap(domain, bounds) < self.thickness)
    }

    /// It rises as the square of the depth.
    pub fn added_tau(&self, cell: Index) -> f64 {
        let depth = |face: &Face| {
            let center = cell[face.axis] as f64 + 0.5;
            1.0 - [center, self.shape[face.axis] as f64 - center][face.end] / self.thickness
        };
        let deepest = self.faces.iter().map(depth).fold(0.0, f64::max);
        3.0 * self.viscosity * deepest * deepest
    }
}

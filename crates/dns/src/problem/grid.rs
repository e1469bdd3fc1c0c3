//! The keys that shape the grid.

use haloflux_core::grid::{Axis, Domain};
use haloflux_core::{Error, Result};
use haloflux_input::values::{at_least, positive, vector, vector_if_given};
use haloflux_io::{Placement, Stretch};

use super::sides::SideKind;
use crate::{DnsConfig, Stretches, Stretching};

/// What the stencils need along a periodic axis, and along one with two closures.
const FEWEST_CELLS: [usize; 2] = [4, 10];
/// A line is solved whole, in memory that each thread sets aside.
const MOST_CELLS: usize = 1 << 20;
/// Beyond this, the sizes of neighbouring cells differ too much for the schemes.
const MOST_GROWTH_PER_CELL: f64 = 0.25;

pub(super) fn domain(config: &DnsConfig, sides: &[[SideKind; 2]; 3]) -> Result<Domain> {
    let domain = Domain::bounded(&config.cells).map_err(|error| error.at("cells"))?;
    let mut periodic = Vec::new();
    for (axis, &cells) in Axis::ALL.into_iter().zip(&config.cells) {
        let is_periodic = sides[axis.index()][0] == SideKind::Periodic;
        let fewest = FEWEST_CELLS[usize::from(!is_periodic)];
        if !(fewest..=MOST_CELLS).contains(&cells) {
            let kind = if is_periodic { "a periodic axis" } else { "an axis with sides" };
            let problem =
                format!("{axis} has {cells}, and {kind} takes from {fewest} to {MOST_CELLS}");
            return Err(Error::setting("cells", problem));
        }
        periodic.extend(is_periodic.then_some(axis));
    }
    domain.with_periodic(&periodic)
}

pub(super) fn placement(
    config: &DnsConfig,
    domain: &Domain,
    sides: &[[SideKind; 2]; 3],
    unit: &'static str,
) -> Result<Placement> {
    let dimensions = domain.dimensions();
    let size = vector("size", &config.size, dimensions)?;
    let origin = vector_if_given("origin", &config.origin, dimensions)?.unwrap_or_default();
    // An axis that the grid lacks keeps the spacing of x.
    let mut spacings = [size[0] / domain.shape()[0] as f64; 3];
    for axis in 0..dimensions {
        let spacing = positive("size", size[axis])? / domain.shape()[axis] as f64;
        if !(1e-100..1e100).contains(&spacing) || spacing < 1e-10 * origin[axis].abs() {
            let problem =
                format!("cells of {spacing:e} are too large or too small to compute with");
            return Err(Error::setting("size", problem));
        }
        spacings[axis] = spacing;
    }
    let mut placement = Placement::uniform(origin, spacings, unit);
    let Stretches { x, y, z } = config.stretch;
    for (axis, given) in Axis::ALL.into_iter().zip([x, y, z]) {
        let Some(Stretching { ratio, center }) = given else { continue };
        let (nth, key) = (axis.index(), format!("stretch.{axis}"));
        domain.require_axis(axis).map_err(|error| error.at(&key))?;
        if at_least(&format!("{key}.ratio"), ratio, 1.0)? < 1.0 + 1e-9 {
            continue;
        }
        if domain.is_periodic(nth) {
            return Err(Error::setting(
                key,
                "a periodic axis cannot be stretched: give it walls or open sides",
            ));
        }
        let at_walls = match sides[nth].map(|side| side == SideKind::Wall) {
            [true, false] => 0.0,
            [false, true] => 1.0,
            _ => 0.5,
        };
        let share = center.map_or(at_walls, |center| (center - origin[nth]) / size[nth]);
        if !(-1e-9..=1.0 + 1e-9).contains(&share) {
            let problem =
                format!("must lie between {} and {}", origin[nth], origin[nth] + size[nth]);
            return Err(Error::setting(format!("{key}.center"), problem));
        }
        let cells = domain.shape()[nth];
        placement.stretch[nth] = Some(match (center, sides[nth]) {
            (None, [SideKind::Wall, SideKind::Wall]) => Stretch::towards_both_ends(cells, ratio),
            _ => Stretch::new(cells, share.clamp(0.0, 1.0), ratio),
        });
        let is_gentle = |face: usize| {
            let [width, growth] = placement.slopes(nth, face as f64);
            growth.abs() <= MOST_GROWTH_PER_CELL * width
        };
        if !(0..=cells).all(is_gentle) {
            let problem =
                "cells would grow by over a quarter from one to the next: lower it, or add cells";
            return Err(Error::setting(format!("{key}.ratio"), problem));
        }
    }
    Ok(placement)
}

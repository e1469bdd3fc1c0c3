//! The wall model's rule: a wall slides so fast that the cell beside it has the shear which the law of the wall gives.
//!
//! With the eddy viscosity of that cell, the shear carries the law's stress. The slip is always less than the cell's own
//! speed. A rule that sets the links' momentum outright is exact on a plane along the grid, but blows up on a slanted one.
//!
//! A real boundary layer separates at every sharp edge that it passes, while a sliding wall would lead it round. So just past
//! such an edge the wall is at rest, as far as the flow comes from there. Whether that reattaches is left to the flow.

use std::ops::Range;

use haloflux_core::simd::Real;
use haloflux_core::space::{cross, difference, dot, length, scaled, sum};

use super::rule::{Rule, SlotFinder};
use super::spinning::spinner_at;
use crate::collision::StepPass;
use crate::flags::{WallLink, WallPlane};
use crate::model::stencil::{VelocitySet, for_each_velocity, opposite, upstream, with_stencil};
use crate::model::streaming::Parity;
use crate::model::{ByRow, StencilKind, WallLaw};
use crate::setup::{Problem, WallLayer};
use crate::storage::RankSetup;

struct ModelledCell {
    normal: [f64; 3],
    /// The height at which the law has the cell's speed.
    height: f64,
    /// The square of the cell's mixing length.
    mixing: f64,
    /// The velocity against the wall, less the sum of the populations' momenta.
    offset: [f64; 3],
    /// The unit vector away from a sharp edge, and one bit for each of its links that ends just past that.
    edge: ([f32; 3], u32),
    /// If the wall spins, its place among the spinners and the arm from their pivot.
    spinner: Option<(usize, [f64; 3])>,
    first_rule: usize,
    links: Range<usize>,
}

#[derive(Default)]
struct ModelledLink {
    /// What the link gains for each velocity of its wall. Only the part along the wall counts.
    gain: [f32; 3],
    /// The distance from the cell's centre to the wall, as the link sees it.
    depth: f32,
}

pub(super) struct WallSlip {
    cells: ByRow<ModelledCell>,
    links: Vec<ModelledLink>,
    /// The slots of each cell, for each parity.
    slots: [Vec<usize>; 2],
    law: WallLaw,
    stencil: StencilKind,
    viscosity: f64,
}

impl ModelledLink {
    /// `link` is one of a cell's `links`, whose mean normal is `of_cell`.
    fn new(
        stencil: StencilKind,
        link: &WallLink,
        (links, of_cell): (&[WallLink], [f64; 3]),
        rule: &Rule,
        layer: &WallLayer,
    ) -> Self {
        let (q, normal) = (usize::from(link.q), link.normal.map(f64::from));
        let velocity = stencil.velocities()[q].map(|along| along as f64);
        let rise = dot(velocity, normal);
        let factor = 6.0 * stencil.weights()[q] * rule.share_of_sliding() * layer.strength;
        let gain = difference(velocity, scaled(normal, rise)).map(|along| (factor * along) as f32);
        // A curved wall's distance lies half way between those of its tangents at the cell and at the link's end. But a line
        // that meets the wall both ways has one slope in the cell. Asked for two, it would rub far too much.
        let (under_cell, is_chord) =
            (dot(velocity, of_cell), links.iter().any(|other| usize::from(other.q) == opposite(q)));
        Self {
            gain,
            depth: link.fraction
                * if is_chord { under_cell } else { rise.midpoint(under_cell) } as f32,
        }
    }
}

/// The mean velocity of the walls on which a cell's `links` end.
fn sliding<'a>(problem: &Problem, links: impl Iterator<Item = &'a WallLink> + Clone) -> [f64; 3] {
    let source =
        |link: &WallLink| upstream(link.cell, problem.stencil.velocities()[usize::from(link.q)]);
    let sides = links.clone().flat_map(|link| problem.sides_hiding(source(link)));
    scaled(sides.map(|side| side.1.sliding()).fold([0.0; 3], sum), 1.0 / links.count() as f64)
}

impl WallSlip {
    /// `rules` has one for each of the `links`. `None` if no wall is modelled.
    pub fn new(
        setup: RankSetup,
        links: &[WallLink],
        rules: &[Rule],
        slots: SlotFinder,
    ) -> Option<Self> {
        let (problem, stencil, mut end) = (setup.problem, setup.problem.stencil, 0);
        let mixing = setup.mixing?;
        let mut model = Self {
            cells: ByRow::new(setup.grid.chunk().cells),
            links: Vec::new(),
            slots: Default::default(),
            law: WallLaw::new(),
            stencil,
            viscosity: setup.fluid.viscosity(),
        };
        let layer_of = |link: &WallLink| problem.walls.layers[usize::from(link.layer?)].as_ref();
        for own in links.chunk_by(|one, other| one.cell == other.cell) {
            let (first_rule, start) = (end, model.links.len());
            end += own.len();
            let modelled = own.iter().filter(|link| link.layer.is_some());
            let Some((WallPlane { cell, normal, distance }, layer)) =
                WallPlane::of(stencil, modelled.clone()).zip(own.iter().find_map(layer_of))
            else {
                continue;
            };
            model.links.extend(own.iter().zip(&rules[first_rule..]).map(|(link, rule)| {
                layer_of(link).map_or_else(Default::default, |layer| {
                    ModelledLink::new(stencil, link, (own, normal), rule, layer)
                })
            }));
            let past = own.iter().enumerate().filter(|link| link.1.from_edge != [0; 3]);
            let away = past
                .clone()
                .fold([0.0; 3], |total, link| sum(total, link.1.from_edge.map(f64::from)));
            let edge = (
                away.map(|along| (along / length(away).max(1.0)) as f32),
                past.map(|link| 1 << link.0).sum(),
            );
            let spinner = modelled.clone().find_map(|link| spinner_at(problem, link));
            let offset = difference(scaled(setup.fluid.force, 0.5), sliding(problem, modelled));
            let (height, mixing, links) =
                (layer.profile.height(distance), mixing[cell].into(), start..model.links.len());
            model.cells.push(
                cell,
                ModelledCell { normal, height, mixing, offset, edge, spinner, first_rule, links },
            );
            for parity in [Parity::Local, Parity::Streaming] {
                let own = (0..stencil.velocities().len()).map(|q| slots(parity, q, cell));
                model.slots[parity as usize].extend(own);
            }
        }
        Some(model)
    }

    /// Adds the slip to the rules of some rows, whose sums have been started. The `walls` are those rules, and the spins of the spinners.
    ///
    /// # Safety
    /// The populations are those of the storage, and nothing else uses these cells' slots meanwhile.
    pub unsafe fn before<T: Real>(
        &self,
        pass: StepPass<T>,
        rows: Range<usize>,
        walls: (&[Rule], &[[f64; 3]]),
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            with_stencil!(self.stencil, L => self.slide::<T, L>(pass, self.cells.places(rows), walls))
        }
    }

    /// # Safety
    /// As for [`before`](Self::before).
    unsafe fn slide<T: Real, L: VelocitySet>(
        &self,
        pass: StepPass<T>,
        places: Range<usize>,
        (rules, spins): (&[Rule], &[[f64; 3]]),
    ) {
        let count = L::VELOCITIES.len();
        let slots = self.slots[pass.parity as usize][places.start * count..].chunks_exact(count);
        for (cell, slots) in self.cells.entries[places].iter().zip(slots) {
            let mut velocity = cell
                .spinner
                .map_or(cell.offset, |(nth, arm)| difference(cell.offset, cross(spins[nth], arm)));
            for_each_velocity!(L, |q| {
                // SAFETY: the caller's promise.
                let value = unsafe { pass.get(slots[q]) };
                for axis in (0..3).filter(|&axis| L::VELOCITIES[q][axis] != 0) {
                    velocity[axis] += L::VELOCITIES[q][axis] as f64 * value;
                }
            });
            let (decline, leaving) =
                (self.decline(cell, velocity), dot(cell.edge.0.map(f64::from), velocity));
            // Far ahead of the first sound the squares underflow.
            let past_edge =
                1.0 - leaving.max(0.0).powi(2) / dot(velocity, velocity).max(f64::MIN_POSITIVE);
            for (nth, (link, rule)) in
                self.links[cell.links.clone()].iter().zip(&rules[cell.first_rule..]).enumerate()
            {
                let share = if cell.edge.1 >> nth & 1 == 1 { past_edge } else { 1.0 };
                let kept = share * (1.0 - f64::from(link.depth) * decline).max(0.0);
                rule.sum.set(rule.sum.get() + kept * dot(link.gain.map(f64::from), velocity));
            }
        }
    }

    /// The rate of shear at which a cell carries the law's stress, over its speed along the wall.
    #[inline]
    fn decline(&self, cell: &ModelledCell, velocity: [f64; 3]) -> f64 {
        let along = difference(velocity, scaled(cell.normal, dot(cell.normal, velocity)));
        let (speed, viscosity) = (dot(along, along).sqrt(), self.viscosity);
        let friction = self.law.friction(speed, cell.height, viscosity);
        2.0 * friction
            / (viscosity + (viscosity * viscosity + 4.0 * cell.mixing * friction * speed).sqrt())
    }
}

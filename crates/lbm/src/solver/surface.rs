//! The pressure and the shear on the solids' own triangles, by a fit to the cells next to each.

use std::collections::HashMap;

use haloflux_core::Result;
use haloflux_core::comm::{Comm, ask};
use haloflux_core::grid::{BoxSide, Index, Region};
use haloflux_core::space::{Bounds, cross, difference, dot, length, scaled, sum};
use haloflux_io::{WallFacet, WallLoad, WallSurface};

use super::patch::PatchFlow;
use crate::model::{FLUID, WallLaw, WallProfile, gap_to};
use crate::setup::Problem;
use crate::shapes::{Body, Facet, Form, Mover, pieces, unit_normal};
use crate::transport::Census;

/// The longest piece of a triangle, in the finest cells.
const PIECE: f64 = 2.0;
/// How far from the wall, and how far along it, the cells of a fit lie, in cells.
const REACH: [f64; 2] = [3.25, 1.6];

/// What a rank keeps of the solids' surfaces, on the finest lattice. Round shapes are cut up only when they are written.
pub(super) struct Skins(Vec<Skin>);

struct Skin {
    /// This rank's share of a file's triangles, or else all of a built-in shape.
    facets: Vec<Facet>,
    shape: Option<Body>,
    window: Bounds,
    is_duct: bool,
    /// The place of its layer among those of a problem.
    layer: Option<usize>,
    /// The place of its body among those that cross cells, or among those that spin in place.
    mover: Option<usize>,
    spinner: Option<usize>,
}

/// The density less 1, and the velocity: now, and on average. They are NaN in a cell without fluid. Then comes the heat at its walls.
type CellFlow = [[f64; 4]; 3];

impl Skin {
    /// The `flow` in a `cell`, less the velocity that its body would have there. A body that crosses cells has no mean flow round it.
    fn against_wall(&self, patch: &PatchFlow, cell: Index, mut flow: CellFlow) -> CellFlow {
        let (problem, point) = (&patch.problem, patch.problem.units.center_of(cell));
        let velocity = if let Some((body, plan)) = self.mover.zip(patch.plan()) {
            let stance = &plan.stances(patch.step)[body];
            flow[1] = flow[0];
            stance.velocity_at(difference(point, stance.center))
        } else if let Some(spinner) = self.spinner.map(|nth| &problem.bodies.spinners[nth]) {
            let spin = spinner.motion.at(patch.step as f64 * problem.units.step)[1];
            cross(scaled(spin, problem.units.step), difference(point, spinner.pivot))
        } else {
            return flow;
        };
        for [_, own @ ..] in &mut flow[..2] {
            *own = difference(*own, velocity);
        }
        flow
    }
}

impl Skins {
    pub fn new(comm: &dyn Comm, finest: &Problem) -> Self {
        let skin = |(nth, body): (Option<usize>, &Body), mover: Option<usize>| {
            let is_file = matches!(body.form, Form::Stl(_));
            let facets = if is_file { body.facets(PIECE) } else { Vec::new() };
            Skin {
                facets: facets.into_iter().skip(comm.rank()).step_by(comm.size()).collect(),
                shape: (!is_file).then(|| body.clone()),
                window: if mover.is_some() {
                    Mover::finite_bounds(body, finest.extent())
                } else {
                    body.window(&finest.domain)
                },
                is_duct: body.is_duct(),
                layer: nth.and_then(|nth| finest.walls.of_solids.get(nth).copied()),
                spinner: finest
                    .bodies
                    .spinners
                    .iter()
                    .position(|own| own.parts.iter().any(|part| part.number == body.number)),
                mover,
            }
        };
        let at_rest =
            finest.bodies.all.iter().enumerate().map(|(nth, body)| ((Some(nth), body), None));
        let movers = finest.bodies.movers.iter().enumerate();
        let moving = movers
            .flat_map(|(nth, own)| own.parts.iter().map(move |part| ((None, part), Some(nth))));
        Self(
            at_rest
                .chain(moving)
                .filter(|own| !own.0.1.is_sample())
                .map(|(body, mover)| skin(body, mover))
                .collect(),
        )
    }

    /// This rank's pieces of the walls, each with its skin. The ends of ducts at caps and at sides that are no walls are left out.
    fn pieces(&self, comm: &dyn Comm, patch: &PatchFlow) -> Vec<(Facet, &Skin)> {
        let finest = &*patch.problem;
        let (dimensions, mut all) = (finest.units.dimensions, Vec::new());
        for (nth, skin) in self.0.iter().enumerate() {
            let built_in = skin.shape.iter().flat_map(|body| body.facets(0.5 * PIECE));
            for facet in built_in
                .skip((comm.rank() + nth) % comm.size())
                .step_by(comm.size())
                .chain(skin.facets.iter().copied())
            {
                let normal = unit_normal(&facet);
                pieces(&facet, (skin.window.widened(1e-3), PIECE), dimensions, &mut |piece| {
                    if let Some((body, plan)) = skin.mover.zip(patch.plan()) {
                        let piece =
                            piece.map(|corner| plan.stances(patch.step)[body].placed(corner));
                        let spot = Spot::of(piece, finest);
                        let is_wet = plan.distance(
                            patch.step,
                            body,
                            sum(spot.point, scaled(spot.normal, 0.25)),
                        ) > 0.0;
                        return all.extend(is_wet.then_some((piece, skin)));
                    }
                    let center = WallFacet::center(piece, dimensions);
                    let is_on_side = |side: &BoxSide| {
                        let is_wall = finest.side(*side).is_wall()
                            && !finest.domain.is_periodic(side.axis().index());
                        !is_wall
                            && dot(normal, side.inwards()) > 0.99
                            && gap_to(*side, &finest.domain, &Bounds::of([center])).abs() < 0.5
                    };
                    let is_sliver = length(WallFacet::normal(piece, dimensions)) < 1e-9;
                    let is_on_cap = finest.bodies.caps.iter().any(|cap| {
                        dot(normal, cap.inwards) > 0.8
                            && cap.bounds.widened(0.5).contains(center)
                            && dot(difference(center, cap.centroid), cap.inwards).abs() < 1.0
                    });
                    all.extend(
                        (!is_on_cap
                            && !is_sliver
                            && !BoxSide::ALL[..2 * dimensions].iter().any(is_on_side))
                        .then_some((piece, skin)),
                    );
                });
            }
        }
        all
    }

    /// Collective. The last of the `patches` is on the finest level. There is a `census` if there are scalars.
    pub fn surface(
        &self,
        comm: &dyn Comm,
        patches: &[PatchFlow],
        census: Option<&Census>,
    ) -> Result<WallSurface> {
        let census = census.filter(|_| patches[0].problem.scalars.heat().is_some());
        let (root, finest) = (&patches[0], &patches[patches.len() - 1].problem);
        let (dimensions, placement, law) =
            (finest.units.dimensions, finest.placement(), WallLaw::new());
        let mut by_patch = vec![Vec::new(); patches.len()];
        for (piece, skin) in self.pieces(comm, &patches[patches.len() - 1]) {
            let holds = |patch: &PatchFlow| {
                let spot = Spot::of(piece, &patch.problem);
                patch
                    .problem
                    .domain
                    .wrap(spot.cell_at(0.5))
                    .is_some_and(|cell| patch.grid.decomposition().window().contains(cell))
            };
            by_patch[patches.iter().rposition(holds).unwrap_or(0)].push((piece, skin));
        }
        let mut facets = Vec::new();
        for (patch, pieces) in patches.iter().zip(by_patch) {
            let spots =
                Vec::from_iter(pieces.iter().map(|piece| Spot::of(piece.0, &patch.problem)));
            let flows = patch.flows_round(comm, &spots, census)?;
            for (spot, (piece, skin)) in spots.iter().zip(pieces) {
                let flow = |cell: Index| {
                    flows
                        .get(&patch.problem.domain.wrap(cell)?)
                        .copied()
                        .filter(|flow| !flow[0][0].is_nan())
                        .map(|flow| skin.against_wall(patch, cell, flow))
                };
                let cells = Vec::from_iter(
                    spot.neighbours(dimensions)
                        .filter_map(|(cell, height, weight)| Some((flow(cell)?, height, weight))),
                );
                // Where ducts overlap, or a solid is buried, there is no wall.
                if cells.iter().all(|cell| cell.1 > 2.0)
                    || skin.is_duct && flow(spot.cell_at(-1.0)).is_some()
                {
                    continue;
                }
                let weighted =
                    |nth: usize| cells.iter().map(|own| own.2 * own.0[2][nth]).sum::<f64>();
                let [temperature, heat_flux] =
                    [1, 2].map(|nth| weighted(nth) / weighted(0).max(f64::MIN_POSITIVE));
                let loads = [0, 1].map(|moment| {
                    let load = spot.load(
                        patch,
                        skin.layer
                            .and_then(|nth| patch.problem.walls.layers[nth].as_ref())
                            .map(|layer| (&law, &layer.profile)),
                        cells.iter().map(|own| (own.0[moment], own.1, own.2)),
                    );
                    WallLoad { temperature, heat_flux, ..load }
                });
                let corners = piece
                    .map(|point| [0, 1, 2].map(|axis| placement.coordinate(axis, point[axis])));
                facets.push(WallFacet { corners, height: 0.5 * patch.problem.units.cell, loads });
            }
        }
        let (units, reference) = (&root.problem.units, &root.problem.coefficients);
        Ok(WallSurface {
            dimensions,
            facets,
            has_means: root
                .problem
                .averages
                .is_some_and(|schedule| schedule.samples(root.step) > 0),
            has_heat: census.is_some(),
            density: units.density,
            viscosity: root.fluid.viscosity() * units.viscosity(),
            speed: reference.speed,
            axes: [reference.axes[0], reference.axes[1]],
            is_si: units.is_si,
        })
    }
}

impl PatchFlow {
    /// Collective. The flow in its cells that these `spots` may read, wherever those lie.
    fn flows_round(
        &self,
        comm: &dyn Comm,
        spots: &[Spot],
        census: Option<&Census>,
    ) -> Result<HashMap<Index, CellFlow>> {
        let (domain, split, mut flows) =
            (&self.problem.domain, self.grid.decomposition(), HashMap::new());
        for spot in spots {
            let cells =
                spot.neighbours(domain.dimensions()).map(|own| own.0).chain([spot.cell_at(-1.0)]);
            flows.extend(
                cells
                    .filter_map(|cell| domain.wrap(cell))
                    .filter(|&cell| split.window().contains(cell))
                    .map(|cell| (cell, CellFlow::default())),
            );
        }
        let read = |&cell: &Index| {
            let [now, mean] =
                [false, true].map(|is_averaged| match self.geometry.solid[cell] == FLUID {
                    true => {
                        let flow = self.flow_along(Region::single(cell), is_averaged);
                        [
                            flow.excess[0],
                            flow.velocity[0][0],
                            flow.velocity[1][0],
                            flow.velocity[2][0],
                        ]
                    }
                    false => [f64::NAN; 4],
                });
            let heat = census
                .zip(self.lattice.transport())
                .map(|(census, transport)| transport.wall_heat(cell, census));
            let [area, moment, flow] = heat.unwrap_or_default();
            [now, mean, [area, moment, flow, 0.0]]
        };
        let cells = Vec::from_iter(flows.keys().copied());
        let answers = ask(comm, &cells, &|&cell| split.owner(cell).unwrap_or(0), &mut |all| {
            Ok(all.iter().map(read).collect())
        })?;
        flows.values_mut().zip(answers).for_each(|(flow, answer)| *flow = answer);
        Ok(flows)
    }
}

/// The middle of a piece of a wall and its unit normal, on the lattice of one level.
struct Spot {
    point: [f64; 3],
    normal: [f64; 3],
}

impl Spot {
    /// The `piece` is on the finest lattice.
    fn of(piece: Facet, problem: &Problem) -> Self {
        let normal = WallFacet::normal(piece, problem.units.dimensions);
        let point =
            scaled(WallFacet::center(piece, problem.units.dimensions), 1.0 / problem.ratio as f64);
        Self { point, normal: scaled(normal, 1.0 / length(normal)) }
    }

    fn cell_at(&self, height: f64) -> Index {
        sum(self.point, scaled(self.normal, height)).map(|along| along.floor() as i64)
    }

    /// The cells of its fit, each with its height above the wall and its weight.
    fn neighbours(&self, dimensions: usize) -> impl Iterator<Item = (Index, f64, f64)> {
        let near = Region::single(self.cell_at(0.5 * REACH[0])).grow([
            2,
            2,
            if dimensions == 3 { 2 } else { 0 },
        ]);
        near.indices().filter_map(move |cell| {
            let arm = [0, 1, 2].map(|axis| {
                if axis < dimensions { cell[axis] as f64 + 0.5 - self.point[axis] } else { 0.0 }
            });
            let height = dot(arm, self.normal);
            let [near, beside] = [
                1.0 - height / REACH[0],
                1.0 - (dot(arm, arm) - height * height) / (REACH[1] * REACH[1]),
            ];
            (height > 0.0 && near > 0.0 && beside > 0.0).then_some((
                cell,
                height,
                near * beside * beside,
            ))
        })
    }

    /// The load that fits `cells`, each a flow with its height and its weight. The pressure is fitted by a straight line in the height, and the
    /// velocity by a parabola. At a modelled wall the nearest cells give the stress of the `law`, at their heights in its profile.
    fn load(
        &self,
        patch: &PatchFlow,
        law: Option<(&WallLaw, &WallProfile)>,
        cells: impl Iterator<Item = ([f64; 4], f64, f64)>,
    ) -> WallLoad {
        let (problem, viscosity) = (&patch.problem, patch.fluid.viscosity());
        let (mut matrix, mut sides, mut stress, mut near) =
            ([[0.0; 3]; 3], [[0.0; 3]; 4], [0.0; 3], 0.0);
        for ([excess, velocity @ ..], height, weight) in cells {
            let along @ [x, y, z] =
                difference(velocity, scaled(self.normal, dot(velocity, self.normal)));
            let powers = [1.0, height, height * height];
            let rows = matrix.iter_mut().zip(powers).chain(sides.iter_mut().zip([excess, x, y, z]));
            rows.for_each(|(row, factor)| *row = sum(*row, scaled(powers, weight * factor)));
            if let Some((law, profile)) = law {
                let weight = weight * (1.0 - height / REACH[0]).powi(4);
                stress = sum(
                    stress,
                    scaled(
                        along,
                        weight * law.friction(length(along), profile.height(height), viscosity),
                    ),
                );
                near += weight;
            }
        }
        // Too few layers of cells leave the highest powers out.
        (matrix[1][1], matrix[2][2]) =
            (matrix[1][1] + 1e-5 * matrix[0][0], matrix[2][2] + 2e-4 * matrix[0][0]);
        let ([a, b, _], c, [low, high, _]) = (matrix[0], matrix[1][1], sides[0]);
        let excess = (c * low - b * high) / (a * c - b * b);
        let of_slope = cross(matrix[2], matrix[0]);
        let shear = match law {
            Some(_) => scaled(stress, 1.0 / near),
            None => {
                [1, 2, 3].map(|of| viscosity * dot(of_slope, sides[of]) / dot(of_slope, matrix[1]))
            }
        };
        WallLoad {
            pressure: problem.units.pressure_at(excess + problem.weight.excess_at(self.point)),
            overpressure: excess / 3.0 * problem.units.pressure(),
            shear: scaled(shear, problem.units.pressure()),
            ..WallLoad::default()
        }
    }
}

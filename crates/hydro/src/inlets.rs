//! The gas that enters by the inlets. It is written into the ghosts of the state before every pass.

use haloflux_core::grid::{Index, Region};
use haloflux_core::{Error, Result};
use haloflux_input::phrases::short;
use haloflux_run::Context;

use crate::layers::Gas;
use crate::painting::Painting;
use crate::problem::{InletRule, Problem};
use crate::sides::GhostRule;
use crate::state::{DENSITY, ENERGY, HydroState};

/// From this Mach number on, an inlet imposes its pressure. A sonic one must not depend on rounding.
const SONIC: f64 = 0.99;
/// The flow share of a jet of one cell in 3D. Only neighbours that suck could make it more.
const MOST_FLOW_SHARE: f64 = 4.0;
/// Ghost nodes nearer to the axis than this many cells move as if they were not.
const LEAST_RADIUS: f64 = 0.5;
/// The ghosts keep this share of the given density, beside a void or a face that lets nothing in.
const LEAST_DENSITY: f64 = 1e-9;

/// One inlet, as far as this rank stores its points.
struct InletFace {
    /// The cells beside the side, with one more all round, since nodes take the mean of their cells.
    cells: Region,
    /// The gas in each of those cells at time zero, and the gas that enters it now.
    initial: Vec<Gas>,
    entering: Vec<Gas>,
}

/// The faces of a problem's inlets, in their order.
pub(crate) struct Inlets(Vec<InletFace>);

impl Inlets {
    /// Collective. Also gives the greatest [`Gas::scales`] of what enters at time zero.
    pub fn new(
        context: &Context,
        problem: &Problem,
        painting: &Painting,
        state: &HydroState,
    ) -> Result<(Self, [f64; 2])> {
        let (stored, mut faces) = (state.nodes.layout().stored(), Vec::new());
        for rule in &problem.inlets {
            let axis = rule.side.axis().index();
            let beside = rule.side.layer(problem.domain.region()).range(axis);
            let is_near =
                !stored.is_empty() && stored.grow([1; 3]).range(axis).contains(&beside.start);
            let around = stored.grow([1, 1, i64::from(problem.mesh.axes() == 3)]);
            let cells = around.with_range(axis, if is_near { beside } else { 0..0 });
            let initial =
                Vec::from_iter(cells.indices().map(|cell| painting.gas_at(problem.image(cell))));
            faces.push(InletFace { cells, entering: initial.clone(), initial });
        }
        let mut inlets = Self(faces);
        inlets.evaluate(context, problem, 0.0)?;
        let mut scales = [0.0_f64; 2];
        for (rule, face) in problem.inlets.iter().zip(&inlets.0) {
            let mut fastest = 0.0_f64;
            for gas in &face.entering {
                scales = [0, 1].map(|nth| scales[nth].max(gas.scales(problem.gamma)[nth]));
                fastest = fastest.max(rule.inwards(gas));
            }
            if context.comm.greatest([fastest])? == [0.0] && !rule.varies_in_time() {
                let problem = "must point into the domain somewhere, or nothing enters: give it, or check its sign";
                return Err(Error::setting(format!("{}.velocity", rule.key), problem));
            }
        }
        Ok((inlets, context.comm.greatest(scales)?))
    }

    /// Collective. Sets the nodes on each inlet, and all points beyond it, to what enters at this `time`.
    pub fn paint(
        &mut self,
        context: &Context,
        problem: &Problem,
        state: &mut HydroState,
        time: f64,
    ) -> Result<()> {
        if problem.inlets.iter().any(InletRule::varies_in_time) {
            self.evaluate(context, problem, time)?;
        }
        for (rule, face) in
            problem.inlets.iter().zip(&self.0).filter(|(_, face)| !face.cells.is_empty())
        {
            face.paint_cells(problem, rule, state);
            face.paint_nodes(problem, rule, state);
        }
        Ok(())
    }

    /// Collective. Fails if a formula gives no sound gas.
    fn evaluate(&mut self, context: &Context, problem: &Problem, time: f64) -> Result<()> {
        let evaluate = |(rule, face): (&InletRule, &mut InletFace)| {
            for ((cell, initial), gas) in
                face.cells.indices().zip(&face.initial).zip(&mut face.entering)
            {
                let (cell, axis) = (problem.image(cell), rule.side.axis().index());
                let mut position = problem.mesh.position(cell);
                position[axis] = problem.mesh.node(axis, cell[axis] + rule.side.end() as i64);
                *gas = rule.gas(problem.gamma, initial, position, time);
                gas.check(rule.heat_key(), problem.gamma).map_err(|(key, fault)| {
                    let problem = format!(
                        "{fault} beside {} at time {}",
                        problem.mesh.place(cell),
                        short(time)
                    );
                    Error::setting(format!("{}.{key}", rule.key), problem)
                })?;
            }
            Ok(())
        };
        context.comm.agree(problem.inlets.iter().zip(&mut self.0).try_for_each(evaluate))
    }
}

impl InletFace {
    fn gas(&self, cell: Index) -> &Gas {
        &self.entering[self.cells.row_number(cell) * self.cells.shape()[0]
            + (cell[0] - self.cells.lo[0]) as usize]
    }

    /// A cell's own speed of entry, over that of its face, whose nodes it shares with its neighbours.
    /// With its density scaled by this, a cell at the lip of a jet lets in the mass that it should.
    fn flow_share(&self, problem: &Problem, rule: &InletRule, cell: Index) -> f64 {
        let across =
            |axis: usize| i64::from(axis != rule.side.axis().index() && axis < problem.mesh.axes());
        let (own, reach) = (rule.inwards(self.gas(cell)), [0, 1, 2].map(across));
        let excess = |other: Index| {
            let weight = |axis: usize| {
                if reach[axis] == 0 {
                    1.0
                } else if other[axis] == cell[axis] {
                    0.5
                } else {
                    0.25
                }
            };
            weight(0) * weight(1) * weight(2) * (rule.inwards(self.gas(other)) - own)
        };
        let of_face = own + Region::single(cell).grow(reach).indices().map(excess).sum::<f64>();
        if of_face > 0.0 { (own / of_face).min(MOST_FLOW_SHARE) } else { 1.0 }
    }

    /// The part of `stored` that lies beyond the point at index `last`, seen from the domain.
    fn beyond(rule: &InletRule, stored: Region, last: i64) -> Region {
        let (axis, all) = (rule.side.axis().index(), stored.range(rule.side.axis().index()));
        stored.with_range(
            axis,
            [all.start..last.min(all.end), (last + 1).max(all.start)..all.end][rule.side.end()]
                .clone(),
        )
    }

    fn paint_cells(&self, problem: &Problem, rule: &InletRule, state: &mut HydroState) {
        let (axis, stored, gamma) =
            (rule.side.axis().index(), state.cells.layout().stored(), problem.gamma);
        let ghosts = Self::beyond(rule, stored, self.cells.lo[axis]);
        for cell in stored.intersect(&self.cells).indices().filter(|_| !ghosts.is_empty()) {
            let gas = *self.gas(cell);
            let mut density = gas.density;
            if rule.inwards(&gas) < SONIC * (gamma * (gamma - 1.0) * gas.energy).sqrt()
                && gas.energy > 0.0
            {
                let image = problem.image(cell);
                let inside = [0, 1, 2].map(|axis| {
                    if problem.domain.is_periodic(axis) { cell[axis] } else { image[axis] }
                });
                let heat = state.cells[(DENSITY, inside)] * state.cells[(ENERGY, inside)];
                density = heat / gas.energy;
            }
            let density =
                (density * self.flow_share(problem, rule, cell)).max(LEAST_DENSITY * gas.density);
            for ghost in Region::single(cell).with_range(axis, ghosts.range(axis)).indices() {
                (state.cells[(DENSITY, ghost)], state.cells[(ENERGY, ghost)]) =
                    (density, gas.energy);
            }
        }
    }

    fn paint_nodes(&self, problem: &Problem, rule: &InletRule, state: &mut HydroState) {
        let (axis, stored, axes) =
            (rule.side.axis().index(), state.nodes.layout().stored(), problem.mesh.axes());
        let (beside, end) = (self.cells.lo[axis], rule.side.end() as i64);
        // Along a radius the ghosts pass on the volume that enters, so the gas reaches the side as it is given.
        let area = |node: i64| {
            problem
                .mesh
                .curvature()
                .map_or(1.0, |own| own.area((node as f64).max(LEAST_RADIUS - own.first)))
        };
        let held = Self::beyond(rule, stored, beside + 1 - end);
        for node in
            stored.with_range(axis, beside..beside + 1).indices().filter(|_| !held.is_empty())
        {
            let mut round = Region::single(node);
            (0..axes).filter(|&other| other != axis).for_each(|other| round.lo[other] -= 1);
            for component in 0..axes {
                let sum: f64 = round.indices().map(|cell| self.gas(cell).velocity[component]).sum();
                let is_on_wall = component != axis
                    && problem.side_at(component, node[component]) == Some(GhostRule::Mirror);
                let speed = if is_on_wall { 0.0 } else { sum / round.len() as f64 };
                let line = Region::single(node).with_range(axis, held.range(axis));
                for point in line.indices() {
                    let spreading = if (axis, component) == (0, 0) {
                        area(beside + end) / area(point[0])
                    } else {
                        1.0
                    };
                    state.nodes[(component, point)] = speed * spreading;
                }
            }
        }
    }
}

//! The discrete equations on one rank: their state, and their residual.

use haloflux_core::exchange::IndexLists;
use haloflux_core::reduce::ExactSum;
use haloflux_core::simd::Four;
use haloflux_core::team::Shares;
use haloflux_core::{Error, Pages, Result, Timings};
use haloflux_io::space::{dot, length, scaled};
use haloflux_mesh::{Piece, ScatterAdd};
use haloflux_run::Context;

use crate::Mode;
use crate::boundary::Rim;
use crate::element::residual::{Ageing, Sum, Summation};
use crate::element::{History, Physics, Seat, Tangent};
use crate::elements::{Elements, Reach};
use crate::linear::{Ghosts, Loops, Reducer};
use crate::node::{inner_product, joined, multiple, over, pressure, times, velocity};
use crate::problem::Problem;

/// Interpolation may leave this share of the flow through an enclosed region's boundary unbalanced.
const MOST_IMBALANCE: f64 = 0.05;

/// What threads read.
pub(crate) struct Model<const N: usize> {
    pub problem: Problem,
    pub piece: Piece,
    pub loops: Loops,
    pub elements: Elements<N>,
    pub rim: Rim,
    pub physics: Physics,
    /// With ghosts.
    pub state: Vec<Four>,
    /// With ghosts, the part of ∂u/∂t − f that is known before a step. Empty if there is none.
    pub known: Vec<Four>,
    /// For each batch, unless the flow is steady.
    pub history: Vec<History>,
    /// For each batch, if products are formed from the elements.
    pub tangents: Pages<Tangent>,
    /// Of the owned nodes.
    pub volumes: Vec<f64>,
    /// They bring all equations to one unit, and are near the inverse roots of the Jacobian's diagonal.
    pub weights: Vec<Four>,
    /// The divergence that an enclosed flow's boundary values force on it.
    expansion: f64,
}

/// What communicates.
pub(crate) struct Links<'a> {
    pub ghosts: Ghosts<Four>,
    pub scatter: ScatterAdd<Four>,
    pub reducer: Reducer<'a>,
}

pub(crate) struct Equations<'a, const N: usize> {
    pub model: Model<N>,
    pub links: Links<'a>,
    /// Of the owned nodes. In held directions it is the force of the boundary on the fluid, over the density.
    pub residual: Vec<Four>,
}

/// Weighted norms.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Norms {
    pub residual: f64,
    /// That of the terms which cancel in the residual, roughly.
    pub terms: f64,
}

pub(crate) fn physics(problem: &Problem, step: u64) -> Physics {
    let rate = problem.time_step.map_or(0.0, f64::recip);
    // One step of backward Euler, and then the two-step formula.
    let (inertia, lags) = if step < 2 { (1.0, [-1.0, 0.0]) } else { (1.5, [-2.0, 0.5]) };
    Physics {
        viscosity: problem.viscosity,
        inertia: inertia * rate,
        lags: lags.map(|lag| lag * rate),
        newton: 1.0,
    }
}

impl<'a, const N: usize> Equations<'a, N> {
    /// Collective. At the initial state.
    pub fn new(context: &Context<'a>, problem: Problem, piece: Piece) -> Result<Self> {
        let (comm, owned) = (context.comm, piece.owned());
        let ids = Vec::from_iter(piece.ordinals.iter().map(|&ordinal| u64::from(ordinal)));
        let lists = IndexLists::new(comm, &ids[..owned], &ids[owned..])?;
        let mut links = Links {
            ghosts: Ghosts::new(context, &piece.parts, &lists)?,
            scatter: ScatterAdd::new(context, &piece)?,
            reducer: Reducer { comm, time: Default::default() },
        };
        let reach = if problem.assembles() { Reach::All } else { Reach::Own };
        let elements = comm.agree(Elements::new(context, &piece, &links.scatter, reach))?;
        let batches = |is_wanted: bool| if is_wanted { elements.batches() } else { 0 };
        let is_timed = problem.time_step.is_some();
        let initial = |&point| {
            let pressure = problem.initial_pressure.at(point, 0.0)?[0] / problem.density;
            Ok(joined::<N>(problem.initial_velocity.at(point, 0.0)?, pressure))
        };
        let model = Model {
            loops: Loops::new(context, piece.parts.clone()),
            rim: Rim::new(&problem, &piece, &mut links.ghosts)?,
            physics: physics(&problem, 1),
            state: comm.agree(piece.points.iter().map(initial).collect())?,
            known: vec![
                Four::default();
                if is_timed || !problem.force.is_zero() { ids.len() } else { 0 }
            ],
            history: vec![History::default(); batches(is_timed)],
            tangents: comm.agree(Pages::zeroed(batches(problem.mode == Mode::MatrixFree)))?,
            volumes: Vec::new(),
            weights: Vec::new(),
            expansion: 0.0,
            elements,
            piece,
            problem,
        };
        let mut equations = Self { model, links, residual: vec![Four::default(); owned] };
        let sums = equations.model.sums(&mut equations.links, || Sum::Vorticity)?;
        equations.model.volumes = sums.iter().map(pressure::<N>).collect();
        equations.pose(0.0, |_| Four::default())?;
        equations.weigh()?;
        Ok(equations)
    }

    /// Collective.
    fn weigh(&mut self) -> Result<()> {
        let Model { state, volumes, physics, weights, .. } = &mut self.model;
        let fastest = state.iter().map(|node| length(velocity::<N>(node))).fold(0.0, f64::max);
        // Positive numbers are in the order of their bits.
        let fastest =
            f64::from_bits(self.links.reducer.comm.range(fastest.to_bits() as i64)?[1] as u64);
        weights.extend(volumes.iter().map(|&volume| {
            let size = if N == 4 { libm::cbrt(volume) } else { volume.sqrt() };
            let (speed, area) =
                (fastest + physics.viscosity / size + physics.inertia * size, volume / size);
            let mut weight = Four([1.0 / (area * speed).sqrt(); 4]);
            weight.0[N - 1] = (speed / area).sqrt();
            weight
        }));
        Ok(())
    }

    /// Collective. Sets the boundary values and the force of `time`. `lagged` is the known part of
    /// each owned node's time derivative.
    pub fn pose(&mut self, time: f64, lagged: impl Fn(usize) -> Four) -> Result<()> {
        let Model { problem, piece, rim, state, known, .. } = &mut self.model;
        let outcome =
            known.iter_mut().take(piece.owned()).enumerate().try_for_each(|(node, known)| {
                let force = problem.force.at(piece.points[node], time)?;
                *known = lagged(node) + joined::<N>(scaled(force, -1.0 / problem.density), 0.0);
                Ok(())
            });
        let comm = self.links.reducer.comm;
        comm.agree(outcome.and_then(|()| rim.impose::<N>(problem, piece, time, state)))?;
        self.links.ghosts.gather(state)?;
        if problem.time_step.is_some() || !problem.force.is_zero() {
            self.links.ghosts.gather(known)?;
        }
        if problem.is_enclosed() { self.balance(time) } else { Ok(()) }
    }

    /// Collective. An enclosed flow has a solution only if as much leaves as enters.
    fn balance(&mut self, time: f64) -> Result<()> {
        let Model { problem, rim, state, volumes, .. } = &self.model;
        let given =
            rim.touches.iter().filter(|touch| problem.conditions[touch.patch].fixes_velocity());
        let speeds =
            given.map(|touch| length(velocity::<N>(&state[touch.node])) * length(touch.normal));
        let flows =
            rim.touches.iter().map(|touch| dot(velocity::<N>(&state[touch.node]), touch.normal));
        let sums = [flows.collect(), speeds.collect(), volumes.iter().copied().collect()];
        let [net, gross, volume] = ExactSum::totals(sums, self.links.reducer.comm)?;
        if net.abs() > MOST_IMBALANCE * gross && gross > 0.0 {
            let (amount, way) = (
                net.abs() as f32,
                if net < 0.0 { "enters than leaves" } else { "leaves than enters" },
            );
            let problem = format!(
                "at t = {time}, {amount} m^{}/s more {way}, and the fluid is incompressible: make one boundary an `outlet`",
                N - 1
            );
            return Err(Error::setting("boundaries", problem));
        }
        self.model.expansion = net / volume;
        Ok(())
    }

    /// Collective. Forms the residual at the state.
    pub fn evaluate(&mut self) -> Result<Norms> {
        let mut tangents = std::mem::replace(&mut self.model.tangents, Pages::empty());
        let (model, is_kept) = (&self.model, !tangents.is_empty());
        let stretches =
            model.elements.stretches.iter().map(|all| if is_kept { all.clone() } else { 0..0 });
        let shares = Shares::new(&mut tangents, stretches);
        let totals = self.links.scatter.run(|thread, part, sums| {
            model.sum_part((thread, part), Sum::Residual(shares.take(part)), sums);
        })?;
        let residuals = model.loops.share(&mut self.residual);
        let squares = self.links.reducer.sums(
            &model.loops,
            2,
            #[inline(always)]
            |part, squares| {
                let (nodes, residuals) = (&model.loops.parts[part], residuals.take(part));
                totals.write(part, residuals);
                model.rim.add_residual::<N>(nodes, &model.state, residuals);
                for (residual, volume) in residuals.iter_mut().zip(&model.volumes[nodes.clone()]) {
                    residual.0[N - 1] -= model.expansion * volume;
                }
                let mut weighted = residuals.to_vec();
                model.weigh_free(part, &mut weighted);
                squares[0] = inner_product(&weighted, &weighted);
                for (term, node) in weighted.iter_mut().zip(nodes.clone()) {
                    *term = over(model.state[node], model.weights[node]);
                }
                squares[1] = inner_product(&weighted, &weighted);
            },
        )?;
        self.model.tangents = tangents;
        Ok(Norms { residual: squares[0].sqrt(), terms: squares[1].sqrt() })
    }

    /// Keeps the subscales of the state, as those of the last step.
    pub fn age_subscales(&mut self) {
        let mut history = std::mem::take(&mut self.model.history);
        let (model, physics) = (&self.model, self.model.physics);
        let shares = Shares::new(&mut history, model.elements.stretches.iter().cloned());
        model.loops.each(|thread, part| {
            model.elements.seated(
                (thread, part),
                Reach::All,
                |node| model.seat(node),
                |seats| {
                    let runs = model.elements.parts[part].runs(&[]);
                    let (own, foreign) = shares.take(part).split_at_mut(runs[0].batches.len());
                    for (run, history) in runs.into_iter().zip([own, foreign]) {
                        model.loops.simd.run(Ageing { physics, run, history, seats });
                    }
                },
            );
        });
        self.model.history = history;
    }
}

impl Links<'_> {
    pub fn timings(&self) -> Timings {
        Timings { reduce: self.reducer.time, ..self.ghosts.timings() + self.scatter.timings() }
    }
}

impl<const N: usize> Model<N> {
    /// With ∂u/∂t − f for its input.
    #[inline(always)]
    pub fn seat(&self, node: usize) -> Seat {
        let known = self.known.get(node).copied().unwrap_or_default();
        self.seat_with(node, multiple(self.state[node], self.physics.inertia) + known)
    }

    #[inline(always)]
    pub fn seat_with(&self, node: usize, input: Four) -> Seat {
        let point = joined::<4>(self.piece.points[node], 0.0);
        Seat { point, state: self.state[node], input, output: Four::default() }
    }

    pub fn history_of(&self, part: usize) -> &[History] {
        self.history.get(self.elements.stretches[part].clone()).unwrap_or_default()
    }

    /// Keeps the free directions of a part's equations, and weights them.
    #[inline(always)]
    pub fn weigh_free(&self, part: usize, values: &mut [Four]) {
        let nodes = &self.loops.parts[part];
        self.rim.constraints.project::<N>(nodes, values);
        for (value, &weight) in values.iter_mut().zip(&self.weights[nodes.clone()]) {
            *value = times(*value, weight);
        }
    }

    fn sum_part(&self, place: (usize, usize), sum: Sum, sums: &mut [Four]) {
        let [run, _] = self.elements.parts[place.1].runs(self.history_of(place.1));
        self.elements.seated(
            place,
            Reach::Own,
            |node| self.seat(node),
            |seats| {
                self.loops.simd.run(Summation { sum, physics: self.physics, run, seats });
                sums.iter_mut().zip(seats).for_each(|(sum, seat)| *sum = seat.output);
            },
        );
    }

    /// Collective. A sum over the elements, at each owned node.
    pub fn sums(&self, links: &mut Links, sum: fn() -> Sum<'static>) -> Result<Vec<Four>> {
        let totals =
            links.scatter.run(|thread, part, sums| self.sum_part((thread, part), sum(), sums))?;
        let mut sums = vec![Four::default(); self.loops.owned()];
        self.loops.write(&mut sums, |part, sums| totals.write(part, sums));
        Ok(sums)
    }
}

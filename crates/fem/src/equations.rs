//! The discrete equations on one rank: their state, and their residual.

use haloflux_core::simd::Four;
use haloflux_core::space::{difference, length, scaled};
use haloflux_core::team::Shares;
use haloflux_core::{Pages, Result};
use haloflux_mesh::{ScatterAdd, Subdomain};
use haloflux_numerics::krylov::NodeValue;
use haloflux_numerics::parts::{Loops, Reducer};
use haloflux_run::Context;

use crate::Mode;
use crate::boundary::Border;
use crate::discretisation::{Discretisation, NodeExchanges};
use crate::element::residual::{NodalSum, SubscaleUpdate};
use crate::element::{History, Physics};
use crate::elements::{ElementLoops, ElementSet};
use crate::ghosts::NodeGhosts;
use crate::node::{joined, over, pressure, velocity};
use crate::problem::Problem;

pub(crate) struct Equations<'a, const N: usize> {
    pub model: Discretisation<N>,
    pub exchanges: NodeExchanges<'a>,
    /// Of the owned nodes. In held directions it is the force of the boundary on the fluid, over the density.
    pub residual: Vec<Four>,
}

/// Weighted norms.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Norms {
    pub residual: f64,
    /// The norm of the terms which cancel in the residual, roughly.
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
        extrusion: problem.extrusion,
        rotation: problem.frame.as_ref().map(|frame| frame.rotation),
    }
}

impl<'a, const N: usize> Equations<'a, N> {
    /// Collective. At the initial state.
    pub fn new(context: &Context<'a>, problem: Problem, subdomain: Subdomain) -> Result<Self> {
        let (comm, owned) = (context.comm, subdomain.owned());
        let mut exchanges = NodeExchanges {
            ghosts: NodeGhosts::new(context, &subdomain)?,
            scatter: ScatterAdd::new(context, &subdomain)?,
            reducer: Reducer { comm, time: Default::default() },
        };
        let reach = if problem.assembles() { ElementSet::All } else { ElementSet::Own };
        let mut elements =
            comm.agree(ElementLoops::new(context, &subdomain, &exchanges.scatter, reach))?;
        if let Some(frame) = &problem.frame {
            elements.mark_turning(|cell| frame.zones[subdomain.zone(cell)]);
        }
        let batches = |is_wanted: bool| if is_wanted { elements.batches() } else { 0 };
        let is_timed = problem.time_step.is_some();
        let border = Border::new(comm, &problem, &subdomain, &mut exchanges.ghosts)?;
        let initial = |(node, &point)| {
            let given = &problem.initial_pressure;
            let pressure = match given.is_absent() {
                true => 0.0,
                false => given.at(point, 0.0)?[0] - border.datum.at(&subdomain, node),
            };
            Ok(joined::<N>(problem.initial_velocity.at(point, 0.0)?, pressure / problem.density))
        };
        let model = Discretisation {
            loops: Loops::new(context, subdomain.parts.clone()),
            physics: physics(&problem, 1),
            state: comm.agree(subdomain.points.iter().enumerate().map(initial).collect())?,
            known: vec![
                Four::default();
                if problem.has_known() { subdomain.points.len() } else { 0 }
            ],
            push: Four::default(),
            warmth: Vec::new(),
            heaviness: Four::default(),
            pressure_drop: 0.0,
            history: vec![History::default(); batches(is_timed)],
            tangents: comm.agree(Pages::zeroed(batches(problem.mode == Mode::MatrixFree)))?,
            volumes: Vec::new(),
            weights: Vec::new(),
            expansions: vec![0.0; problem.is_closed.len()],
            imbalance: 0.0,
            border,
            elements,
            subdomain: subdomain.into(),
            problem,
        };
        let mut equations = Self { model, exchanges, residual: vec![Four::default(); owned] };
        let sums =
            equations.model.sums(&mut equations.exchanges, || NodalSum::VolumeAndVorticity)?;
        equations.model.volumes = sums.iter().map(pressure::<N>).collect();
        equations.model.center_datum(comm)?;
        equations.model.set_pressure_drop(0.0);
        equations.pose(0.0, |_| Four::default())?;
        equations.weigh(0.0)?;
        Ok(equations)
    }

    /// Collective. Sets the weights for a flow of at least this `speed`, and gives the speed that they are for.
    pub fn weigh(&mut self, speed: f64) -> Result<f64> {
        let comm = self.exchanges.reducer.comm;
        let held = self.model.held_velocity(comm)?.map_or(0.0, length);
        let Discretisation { problem, border, state, volumes, physics, weights, .. } =
            &mut self.model;
        // The initial flow has no say, because a run that resumes may be given another.
        let given =
            border.touches.iter().filter(|touch| problem.conditions[touch.patch].fixes_velocity());
        let fastest =
            given.map(|touch| length(velocity::<N>(&state[touch.node]))).fold(0.0, f64::max);
        let [fastest] = comm.greatest([fastest.max(held).max(speed)])?;
        weights.clear();
        weights.extend(volumes.iter().map(|&volume| {
            let size = if N == 4 { libm::cbrt(volume) } else { volume.sqrt() };
            let speed = fastest + physics.viscosity / size + physics.inertia * size;
            let area = volume / size;
            let mut weight = Four([1.0 / (area * speed).sqrt(); 4]);
            weight.0[N - 1] = (speed / area).sqrt();
            weight
        }));
        Ok(fastest)
    }

    /// Collective. Sets the boundary values and the force of `time`. `lagged` is the known part of
    /// each owned node's time derivative.
    pub fn pose(&mut self, time: f64, lagged: impl Fn(usize) -> Four) -> Result<()> {
        let Discretisation { problem, subdomain, border, state, known, .. } = &mut self.model;
        let mut owned = known.iter_mut().take(subdomain.owned()).enumerate();
        let outcome = owned.try_for_each(|(node, known)| {
            let force = problem.force.at(subdomain.points[node], time)?;
            let force = difference(force, border.datum.gradient);
            *known = lagged(node) + joined::<N>(scaled(force, -1.0 / problem.density), 0.0);
            Ok(())
        });
        let comm = self.exchanges.reducer.comm;
        comm.agree(outcome.and_then(|()| border.load_outlets::<N>(problem, subdomain, time)))?;
        border.constraints.project::<N>(&(0..subdomain.owned()), state);
        if problem.has_known() {
            self.exchanges.ghosts.gather(known)?;
        }
        self.impose_velocities(time)?;
        if self.model.problem.drive.held.is_some() {
            self.model.hold_flow(comm, time)?;
            self.exchanges.ghosts.gather(&mut self.model.state)?;
        }
        Ok(())
    }

    /// Collective. Sets the velocities that are given at `time`, and no other bit of the state.
    pub fn impose_velocities(&mut self, time: f64) -> Result<()> {
        let Discretisation { problem, subdomain, border, state, .. } = &mut self.model;
        let comm = self.exchanges.reducer.comm;
        let fluxes = border.given.impose::<N>(comm, (problem, subdomain), time, state)?;
        self.exchanges.ghosts.gather(state)?;
        if problem.has_closed_region() { self.model.balance(comm, &fluxes, time) } else { Ok(()) }
    }

    /// Collective. Forms the residual at the state.
    pub fn evaluate(&mut self) -> Result<Norms> {
        let mut tangents = std::mem::replace(&mut self.model.tangents, Pages::empty());
        let (model, is_kept) = (&self.model, !tangents.is_empty());
        let stretches =
            model.elements.stretches.iter().map(|all| if is_kept { all.clone() } else { 0..0 });
        let shares = Shares::new(&mut tangents, stretches);
        let totals = self.exchanges.scatter.run(|thread, part, sums| {
            model.sum_part((thread, part), NodalSum::Residual(shares.take(part)), sums);
        })?;
        let residuals = model.loops.share(&mut self.residual);
        let squares = self.exchanges.reducer.sums(
            &model.loops,
            2,
            #[inline(always)]
            |part, squares| {
                let (nodes, residuals) = (&model.loops.parts[part], residuals.take(part));
                totals.write(part, residuals);
                model.border.add_residual::<N>(nodes, &model.state, residuals);
                for (residual, node) in residuals.iter_mut().zip(nodes.clone()) {
                    residual.0[N - 1] -=
                        model.expansions[model.subdomain.region(node)] * model.volumes[node];
                }
                let mut weighted = residuals.to_vec();
                model.weigh_free(part, &mut weighted);
                squares[0] = Four::inner_product(&weighted, &weighted);
                for (term, node) in weighted.iter_mut().zip(nodes.clone()) {
                    *term = over(model.state[node], model.weights[node]);
                }
                squares[1] = Four::inner_product(&weighted, &weighted);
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
            let local = |node| model.local(node);
            model.elements.with_locals((thread, part), ElementSet::All, local, |locals| {
                let runs = model.elements.parts[part].runs(&[]);
                let (own, foreign) = shares.take(part).split_at_mut(runs[0].batches.len());
                for (run, history) in runs.into_iter().zip([own, foreign]) {
                    model.loops.simd.run(SubscaleUpdate { physics, run, history, locals });
                }
            });
        });
        self.model.history = history;
    }
}

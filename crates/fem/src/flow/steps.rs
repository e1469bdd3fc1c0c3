//! A step of a flow and of what it carries: in time, towards a steady state, or in a flow that is frozen.

use haloflux_core::{Error, Result};
use haloflux_numerics::krylov::NodeValue;
use haloflux_run::Convergence;

use super::FemState;
use crate::equations::physics;
use crate::node::joined;

/// The most Newton iterations for a flow that is to be frozen.
const FREEZING_ITERATIONS: u32 = 100;

impl<const N: usize> FemState<'_, N> {
    /// Collective. Guesses the next step's state from the last two, and poses its equations.
    pub fn predict(&mut self) -> Result<()> {
        self.step += 1;
        let (time, step) = (self.now(), self.step);
        let model = &mut self.newton.equations.model;
        model.physics = physics(&model.problem, step);
        if let Some((seed, _)) = self.body.seed.filter(|seed| seed.1 == step) {
            // Both earlier states take the seed, so that the step sees no sudden change.
            for (node, previous) in self.previous.iter_mut().enumerate() {
                let eddy = joined::<N>(seed.velocity(model.subdomain.points[node]), 0.0);
                (model.state[node], *previous) = (model.state[node] + eddy, *previous + eddy);
            }
        }
        let (lags, mut lagged) = (model.physics.lags, Vec::with_capacity(self.previous.len()));
        // The first steps take the divergence out of the initial flow, and are no guide.
        let trend = f64::from(step > 3);
        for (state, previous) in model.state.iter_mut().zip(&mut self.previous) {
            lagged.push(state.multiple(lags[0]) + previous.multiple(lags[1]));
            let change = *state + previous.multiple(-1.0);
            (*state, *previous) = (*state + change.multiple(trend), *state);
        }
        self.newton.equations.pose(time, |node| lagged[node])?;
        self.newton.begin()
    }

    /// Collective. One of Newton's iterations.
    fn iterate(&mut self, is_lagged: bool) -> Result<()> {
        match &mut self.transport {
            Some(transport) => transport.iterate(&mut self.newton, is_lagged),
            None => self.newton.iterate(is_lagged),
        }
    }

    /// Collective. Fails unless Newton's method converges in the `most` iterations. The second of a time step keeps the preconditioner.
    fn converge(&mut self, most: u32) -> Result<()> {
        for iteration in 0.. {
            self.require_sound()?;
            if self.newton.has_converged() {
                break;
            }
            if iteration == most {
                let (step, time, account) = (self.step, self.now() as f32, self.shortfall());
                let problem = format!("step {step}, to t = {time}, has not converged: {account}");
                return Err(Error::NotConverged(problem));
            }
            self.iterate(iteration == 1 && self.problem().time_step.is_some())?;
        }
        Ok(())
    }

    /// Collective. Poses the next time step of this `length`, for the flow unless it is frozen, and for its scalars.
    fn pose(&mut self, length: f64) -> Result<()> {
        if self.problem().time_step.is_some() {
            self.predict()?;
            self.transport.iter_mut().for_each(|own| own.forget_flows());
        } else {
            self.step += 1;
        }
        let times = [length, self.now()];
        self.transport
            .iter_mut()
            .try_for_each(|own| own.predict(&mut self.newton, self.step, times))
    }

    /// Collective.
    fn make_time_step(&mut self, length: f64) -> Result<()> {
        // An error of input would say that nothing had been run.
        self.pose(length).map_err(|error| match error {
            Error::Setting { .. } => {
                Error::blow_up(self.step, error.to_string(), "mend that formula")
            }
            other => other,
        })?;
        let (is_frozen, time) = (self.problem().time_step.is_none(), self.now());
        self.converge(if is_frozen {
            FREEZING_ITERATIONS
        } else {
            self.problem().newton_iterations
        })?;
        if let Some(transport) = &mut self.transport {
            transport.solve(&mut self.newton, self.step)?;
            transport.measure(&self.newton)?;
            transport.extend_curves(self.step, [length, time]);
        }
        if is_frozen {
            return Ok(());
        }
        self.newton.equations.age_subscales();
        if self.body.has_loads() {
            let (equations, reaction) =
                (&self.newton.equations, self.body.reaction(&self.newton.equations)?);
            self.loads.values.extend(reaction.load.sample());
            self.friction.values.extend(reaction.friction);
            let is_sampled =
                self.step > self.first_sample(self.problem().last_step.unwrap_or(0)) as u64;
            self.walls.update(
                (&equations.model, &self.body),
                (&reaction.shears, &self.wall_heat()),
                is_sampled,
            );
        }
        Ok(())
    }

    /// Collective. A steady flow converges first, and then its passive scalars.
    pub(super) fn make_step(&mut self) -> Result<()> {
        if let Some(length) = self.problem().clock() {
            return self.make_time_step(length);
        }
        self.step += 1;
        if let Some(transport) = self.transport.as_mut().filter(|_| self.step == 1) {
            transport.start_steady(&mut self.newton)?;
        }
        if !self.newton.has_converged() {
            self.iterate(false)?;
            return self.require_sound();
        }
        self.transport.iter_mut().try_for_each(|own| own.solve(&mut self.newton, self.step))
    }

    pub(super) fn has_ended(&self) -> bool {
        self.steps_left() == Some(0) || self.convergence() == Some(Convergence::Reached)
    }

    pub(super) fn convergence(&self) -> Option<Convergence> {
        let transport = self.transport.as_ref();
        // A buoyant fluid at rest may be unstable, so it has not converged before it is disturbed.
        let is_untried = self.step == 0 && transport.is_some_and(|own| own.is_coupled());
        let shortfall = || match self.newton.has_converged() && !is_untried {
            true => transport.and_then(|own| own.shortfall()),
            false => Some((
                (self.newton.drop() / self.problem().residual_drop).clamp(0.0, 1.0),
                self.shortfall(),
            )),
        };
        let short = |(share, account)| Convergence::Short { share, account };
        self.problem().clock().is_none().then(|| shortfall().map_or(Convergence::Reached, short))
    }
}

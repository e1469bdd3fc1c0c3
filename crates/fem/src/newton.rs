//! Newton's method, which Picard's takes the place of far from the solution.

use haloflux_core::simd::Four;
use haloflux_core::{Result, Timings};
use haloflux_io::checkpoint::Contents;
use haloflux_numerics::krylov::{Gmres, NodeValue, Outcome, add_multiple};
use haloflux_numerics::parts::Reducer;
use haloflux_run::Context;

use crate::Preconditioner;
use crate::correction::{Correction, Linearised};
use crate::equations::{Equations, Norms};
use crate::node::{Nodes, pressure, velocity};

/// A residual below this share of its terms is rounding. Runs that ask for a drop of up to
/// `DEEPEST_DROP` have converged there, however small their first residual was.
const ROUNDING: f64 = 1e-13;
const DEEPEST_DROP: f64 = 12.0;
/// At first, Newton takes over once an iteration changes the velocity by less than this share.
const USUAL_REACH: f64 = 0.3;
/// A Newton step that raises the residual is halved so often before it is given up.
const HALVINGS: usize = 2;
/// The loosest and the tightest tolerance of GMRES.
const FORCING: [f64; 2] = [0.1, 1e-5];
/// GMRES has stalled if it ends with more than this share of its residual.
const STALL: f64 = 0.3;
/// The smoother's diagonal grows by these shares: at first, and after each stall. That slows it, but
/// ends the instability that fast flow on a coarse mesh can give it.
const SHIFTS: [f32; 4] = [0.02, 0.1, 0.3, 1.0];
/// Each time step forgets so much of a stall.
const FORGETTING: f64 = 0.02;

pub(crate) struct Newton<'a, const N: usize> {
    pub equations: Equations<'a, N>,
    pub correction: Correction<N>,
    gmres: Gmres<'a, Nodes>,
    /// For GMRES, while its system has the equations.
    reducer: Reducer<'a>,
    pub progress: NewtonState,
    /// The norm at the state.
    pub residual: f64,
    pub last_solve: Option<Outcome>,
}

/// All that an iteration takes from the earlier ones, but for the state.
#[derive(Clone, Debug, Default)]
pub(crate) struct NewtonState {
    first_residual: f64,
    first_terms: f64,
    /// The last iteration's residual over the one before.
    contraction: f64,
    /// The share by which it changed the velocity.
    change: f64,
    /// The change below which Newton's Jacobian is used.
    reach: f64,
    /// In the whole run: how often GMRES got nowhere, and the counts of iterations.
    stalls: f64,
    pub newton_iterations: f64,
    pub gmres_iterations: f64,
}

impl NewtonState {
    /// With their names in checkpoints.
    fn values(&mut self) -> [(&'static str, &mut f64); 8] {
        [
            ("first_residual", &mut self.first_residual),
            ("first_terms", &mut self.first_terms),
            ("contraction", &mut self.contraction),
            ("change", &mut self.change),
            ("reach", &mut self.reach),
            ("stalls", &mut self.stalls),
            ("newton_iterations", &mut self.newton_iterations),
            ("gmres_iterations", &mut self.gmres_iterations),
        ]
    }

    pub fn scalars(&self) -> Vec<(&'static str, f64)> {
        self.clone().values().map(|(name, value)| (name, *value)).into_iter().collect()
    }

    pub fn restored(contents: &Contents) -> Result<Self> {
        let mut progress = Self::default();
        for (name, value) in progress.values() {
            *value = contents.scalar(name)?;
        }
        Ok(progress)
    }
}

impl<'a, const N: usize> Newton<'a, N> {
    /// Collective.
    pub fn new(context: &Context<'a>, equations: Equations<'a, N>) -> Result<Self> {
        let model = &equations.model;
        let correction = Correction::new(context, model)?;
        let zeros = context.comm.agree(Nodes::zeros(model.loops.clone().into()))?;
        Ok(Self {
            correction,
            gmres: Gmres::new(context, zeros, model.problem.restart),
            reducer: Reducer { comm: context.comm, time: Default::default() },
            progress: NewtonState::default(),
            residual: 0.0,
            last_solve: None,
            equations,
        })
    }

    /// Collective. Starts on the equations as they are posed now.
    pub fn begin(&mut self) -> Result<()> {
        self.equations.evaluate().map(|norms| self.begin_at(norms))
    }

    /// Starts from a residual with these norms.
    pub fn begin_at(&mut self, Norms { residual, terms }: Norms) {
        self.residual = residual;
        // A time step starts near its solution.
        let (contraction, change) = if self.is_steady() { (1.0, 1.0) } else { (0.0, 0.0) };
        self.progress = NewtonState {
            first_residual: residual,
            first_terms: terms,
            stalls: (self.progress.stalls - FORGETTING).max(0.0),
            contraction,
            change,
            reach: USUAL_REACH,
            ..self.progress
        };
    }

    fn is_steady(&self) -> bool {
        self.equations.model.problem.time_step.is_none()
    }

    fn target(&self) -> f64 {
        let drop = self.equations.model.problem.residual_drop;
        self.rounding().max(self.progress.first_residual * libm::exp10(-drop))
    }

    fn rounding(&self) -> f64 {
        let drop = self.equations.model.problem.residual_drop;
        ROUNDING * self.progress.first_terms * libm::exp10((DEEPEST_DROP - drop).min(0.0))
    }

    /// A force that the pressure balances may make up most of the first residual. So the velocity must have settled too, to half
    /// as many digits, unless the residual has stopped falling.
    pub fn has_converged(&self) -> bool {
        let NewtonState { change, contraction, .. } = self.progress;
        let next_change = change * change.max(contraction);
        let small = libm::exp10(-0.5 * self.equations.model.problem.residual_drop);
        let has_settled =
            next_change <= small || contraction > 0.5 || self.residual <= self.rounding();
        self.residual <= self.target() && self.residual.is_finite() && has_settled
    }

    /// The powers of ten by which the residual has fallen.
    pub fn drop(&self) -> f64 {
        match self.progress.first_residual {
            0.0 => 0.0,
            first => libm::log10(first / self.residual.max(f64::EPSILON * f64::EPSILON * first)),
        }
    }

    fn has_stalled(&self) -> bool {
        self.last_solve.is_some_and(|solve| {
            !solve.has_converged && (solve.reduction > STALL || solve.reduction.is_nan())
        })
    }

    /// The shift of the smoother's diagonal, unless the last preconditioner `is_lagged` and still serves.
    pub fn smoother_shift(&self, is_lagged: bool) -> Option<f32> {
        let shift = SHIFTS[(self.progress.stalls.ceil() as usize).min(SHIFTS.len() - 1)];
        (!is_lagged || self.has_stalled()).then_some(shift)
    }

    /// Collective.
    pub fn linearise(&mut self, is_lagged: bool) -> Result<()> {
        let shift = self.smoother_shift(is_lagged);
        self.correction.linearise(&mut self.equations, shift)
    }

    /// The tolerance of GMRES. Solving more exactly than the iteration contracts is wasted (Eisenstat and Walker, 1996).
    pub fn tolerance(&self) -> f64 {
        let forcing = self.progress.contraction.powi(2).clamp(FORCING[1], FORCING[0]);
        let needed = self.target() / self.residual;
        if needed < 1.0 { forcing.max(0.5 * needed) } else { FORCING[0] * FORCING[0] }
    }

    /// Counts an iteration whose solve had this `outcome`.
    pub fn count(&mut self, outcome: Outcome) {
        self.progress.newton_iterations += 1.0;
        self.progress.gmres_iterations += outcome.iterations as f64;
        self.last_solve = Some(outcome);
        self.progress.stalls += f64::from(self.has_stalled());
    }

    /// Ends an iteration that has left this `residual`, and made a `change` of this share of the state.
    pub fn conclude(&mut self, residual: f64, change: f64) {
        (self.progress.contraction, self.progress.change) = (residual / self.residual, change);
        self.residual = residual;
    }

    /// Collective. One iteration. With `is_lagged` it keeps the last preconditioner.
    pub fn iterate(&mut self, is_lagged: bool) -> Result<()> {
        let (before, is_newton) = (self.residual, self.progress.change < self.progress.reach);
        self.equations.model.physics.newton = f64::from(is_newton);
        let response = self.response_to_drop()?;
        self.linearise(is_lagged)?;
        let tolerance = self.tolerance();
        let most = self.equations.model.problem.gmres_iterations;
        let system = &mut Linearised(&mut self.equations, &mut self.correction);
        let outcome = self.gmres.solve(system, &mut self.reducer, tolerance, most)?;
        self.count(outcome);
        if !outcome.reduction.is_finite() {
            return Ok(());
        }

        let drop = response.map_or(Ok(0.0), |response| self.keep_flow_rate(response, tolerance))?;
        let (change, mut share) = (self.survey_change()?, 1.0);
        self.shift(-share, drop)?;
        for halving in (0..=HALVINGS).take_while(|_| is_newton) {
            if self.residual < before {
                break;
            }
            let shorter = if halving < HALVINGS { 0.5 * share } else { 0.0 };
            self.shift(std::mem::replace(&mut share, shorter) - shorter, drop)?;
        }
        self.progress.change = change;
        if share < 1.0 {
            self.progress.reach = 0.5 * change.min(self.progress.reach);
        }
        self.progress.contraction = self.residual / before;
        Ok(())
    }

    /// Collective. The work of so many GMRES iterations and of what comes with them. The state stays.
    pub fn rehearse(&mut self, iterations: usize) -> Result<()> {
        let is_whole = self.equations.model.problem.preconditioner == Preconditioner::Multigrid;
        if is_whole {
            self.linearise(false)?;
        }
        let system = &mut Linearised(&mut self.equations, &mut self.correction);
        self.gmres.rehearse(system, &mut self.reducer, iterations)?;
        if !is_whole {
            return self.gmres.restart(system, &mut self.reducer).map(drop);
        }
        self.survey_change()?;
        self.equations.evaluate().map(drop)
    }

    /// Collective. Gives the size of the change of velocity over that of the new one. In each closed
    /// region, it shifts the change of pressure so that the new mean is zero.
    pub fn survey_change(&mut self) -> Result<f64> {
        let (model, change) = (&self.equations.model, &mut self.correction.change);
        let is_closed = &model.problem.is_closed;
        let sums = self.reducer.sums(&model.loops, 2 + 2 * is_closed.len(), |part, sums| {
            for node in model.loops.parts[part].clone() {
                let square =
                    |values: &Four| velocity::<N>(values).iter().map(|value| value * value).sum();
                let mut new = [model.state[node]];
                add_multiple(&mut new, &change[node..], -1.0);
                let terms = [square(&change[node]), square(&new[0]), pressure::<N>(&new[0]), 1.0];
                let own = 2 + 2 * model.subdomain.region(node);
                for (place, term) in [0, 1, own, own + 1].into_iter().zip(terms) {
                    sums[place] += term * model.volumes[node];
                }
            }
        })?;
        if model.problem.has_closed_region() {
            model.loops.update(change, |node, change| {
                let region = model.subdomain.region(node);
                if is_closed[region] {
                    change.0[N - 1] += sums[2 + 2 * region] / sums[3 + 2 * region];
                }
            });
        }
        Ok(if sums[0] < sums[1] { (sums[0] / sums[1]).sqrt() } else { 1.0 })
    }

    /// Collective. If a flow rate is given, the residual's derivative by the drop of pressure, in which it is linear.
    fn response_to_drop(&mut self) -> Result<Option<Vec<Four>>> {
        let equations = &mut self.equations;
        let Some(step) = equations.model.trial_drop(self.reducer.comm)? else { return Ok(None) };
        let drop = equations.model.pressure_drop;
        equations.model.set_pressure_drop(drop + step);
        let raised = equations.evaluate().map(|_| equations.residual.clone())?;
        equations.model.set_pressure_drop(drop);
        equations.evaluate()?;
        Ok(Some(
            raised
                .iter()
                .zip(&equations.residual)
                .map(|(&raised, own)| (raised + own.multiple(-1.0)).multiple(1.0 / step))
                .collect(),
        ))
    }

    /// Collective. Takes the flow out of the change, and gives the change of the drop of pressure that does so.
    fn keep_flow_rate(&mut self, mut response: Vec<Four>, tolerance: f64) -> Result<f64> {
        let (mut change, most) =
            (self.correction.change.clone(), self.equations.model.problem.gmres_iterations);
        std::mem::swap(&mut self.equations.residual, &mut response);
        let outcome = self.gmres.solve(
            &mut Linearised(&mut self.equations, &mut self.correction),
            &mut self.reducer,
            tolerance,
            most,
        )?;
        (self.equations.residual, self.progress.gmres_iterations) =
            (response, self.progress.gmres_iterations + outcome.iterations as f64);
        let (model, comm) = (&self.equations.model, self.reducer.comm);
        let gradient = model.problem.drive.held.as_ref().map_or([0.0; 3], |held| held.gradient);
        let drop = -model.flow_along(comm, gradient, &change)?
            / model.flow_along(comm, gradient, &self.correction.change)?;
        add_multiple(&mut change, &self.correction.change, drop);
        self.correction.change = change;
        Ok(-drop)
    }

    /// Collective. Adds a multiple of the change to the state, and of its `drop` to the drop of pressure.
    fn shift(&mut self, factor: f64, drop: f64) -> Result<()> {
        let Equations { model, exchanges, .. } = &mut self.equations;
        model.set_pressure_drop(model.pressure_drop + factor * drop);
        let (parts, change) = (&model.loops.parts, &self.correction.change);
        exchanges.ghosts.write(&mut model.state, |part, state| {
            add_multiple(state, &change[parts[part].clone()], factor)
        })?;
        self.equations.evaluate().map(|norms| self.residual = norms.residual)
    }

    /// Without the time in computing.
    pub fn timings(&self) -> Timings {
        let timings = self.equations.exchanges.timings() + self.correction.timings();
        timings.and_reducing(self.reducer.time)
    }
}

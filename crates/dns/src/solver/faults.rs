//! The faults that end a run, and the warnings about its solution.

use haloflux_core::{Error, Result};

use super::Dns;
use crate::physics::{FluidModel, Primitive};
use crate::runge_kutta::STAGES;

/// A stable step that has shrunk to this share of the first is that of a flow which has run away.
const LEAST_TIME_STEP_SHARE: f64 = 1e-6;
/// A mixture's density may be off that of its table by this share.
const MOST_SQUEEZE: f64 = 0.05;
/// An inlet may be off its speed by this share.
const MOST_LAG: f64 = 0.05;
/// With its first point this far off, a wall has only one in its viscous sublayer.
const MOST_Y_PLUS: f64 = 2.0;

impl Dns<'_> {
    /// Collective only if it fails.
    pub(super) fn require_sound(&self) -> Result<()> {
        if self.limit.time_step > LEAST_TIME_STEP_SHARE * self.limit.first_time_step {
            return Ok(());
        }
        let (problem, point) = (&self.problem, self.problem.domain.index_of(self.limit.point));
        let own = self.grid.chunk().cells.contains(point).then(|| self.stepper.store.state(point));
        let state = self.context.comm.of_owner(own)?;
        let Primitive { density, pressure, .. } = problem.fluid.primitive(&state);
        let place = match density.is_finite() && pressure.is_finite() {
            true => format!(
                "the density is {density:.3e} and the pressure {pressure:.3e} in {}",
                problem.place(point)
            ),
            // Such a value spreads along whole lines at once.
            false => format!(
                "it is no longer finite, and a step before it was least stable in {}",
                problem.place(problem.domain.index_of(self.limit.point_before))
            ),
        };
        let (time, owned) = (self.clock.time, self.grid.chunk().cells);
        let remedy = match problem.first_fault(self.context.comm, owned, time)? {
            Some(fault) => format!("at time {time:.4e}, {fault}: mend that formula"),
            None => self.remedy(),
        };
        Err(Error::blow_up(self.clock.step, place, remedy))
    }

    fn remedy(&self) -> String {
        let (time, first) = (self.problem.time, self.limit.first_time_step);
        match (time.fixed, &self.problem.fluid) {
            (Some(fixed), _) if fixed > 0.9 * first => format!("shorten `dns.time_step`, or leave it out: at the start, steps up to {first:.3e} were stable"),
            (None, _) if time.cfl > 1.0 => "lower `dns.cfl` to 0.9".into(),
            (_, FluidModel::Mixture(mixture)) => format!(
                "use cells of at most {:.1e} m in the flame, lower `dns.flamelets.sound_speed_reduction`, or filter more, as by `dns.filter = {{ every = 1, alpha = 0.45 }}`. A flame that is blown out through a side needs finer cells than one that stays",
                mixture.table.thickness / 8.0
            ),
            _ => "use more cells or more viscosity, or filter more, as by `dns.filter = { every = 1, alpha = 0.45 }`. Shocks and jumps cannot be captured".into(),
        }
    }

    fn coarse_wall(&self) -> Option<String> {
        self.settled_loads().each(&self.problem).find_map(|(wall, mean)| {
            let plus = mean.plus(0.5 * wall.step_inwards.abs());
            (!wall.is_slip && plus > MOST_Y_PLUS).then(|| format!(
                "the first point lies {plus:.1} wall units from {}, so its friction is not resolved: add cells, or raise `dns.stretch.{}.ratio`",
                wall.side,
                wall.side.axis()
            ))
        })
    }

    pub(super) fn find_warnings(&self) -> Vec<String> {
        let (problem, measures, mut warnings) = (&self.problem, &self.measures, Vec::new());
        let is_over = problem.time.end.is_none_or(|end| self.clock.time >= end);
        if let Some(config) = problem.averages.filter(|_| self.sampled().is_none() && is_over) {
            warnings.push(format!("the averages have no sample yet, so their means are the last values: they start at time {}", config.from));
        }
        if self.inlet_lag.abs() > MOST_LAG && is_over {
            warnings.push(format!(
                "the inlet ends {:.0}% too {}, because sound is still passing it, or its speed has only just jumped: run for longer",
                100.0 * self.inlet_lag.abs(),
                if self.inlet_lag > 0.0 { "fast" } else { "slow" }
            ));
        }
        warnings.extend(self.coarse_wall().filter(|_| is_over));
        let FluidModel::Mixture(_) = &problem.fluid else { return warnings };
        if self.outside > 0 {
            let all =
                STAGES.len() as f64 * self.clock.step as f64 * problem.domain.region().len() as f64;
            warnings.push(format!(
                "{} look-ups, or {:.2e} of all, fell outside the flamelet table and took its nearest state: if they are many, use finer cells",
                self.outside,
                self.outside as f64 / all
            ));
        }
        if measures.most_squeeze > MOST_SQUEEZE {
            warnings.push(format!(
                "pressure moves the density by up to {:.0}% from the table's: lower `dns.flamelets.sound_speed_reduction`, or raise `dns.relaxation`",
                100.0 * measures.most_squeeze
            ));
        }
        match measures.burning_velocity(problem) {
            Some(0.0) => warnings.push("there is no flame in the domain, so `burning_velocity` is zero: start from fresh and burnt gas of a mixture that burns, with an inlet near the flame's speed".into()),
            Some(_) if measures.source_at_ends > 0.1 || measures.loss_at_inlet > 0.01 => {
                warnings.push("the flame touches an end of x, so `burning_velocity` is wrong: bring the inlet nearer to the flame's speed, or lengthen the domain".into())
            }
            _ => {}
        }
        warnings
    }
}

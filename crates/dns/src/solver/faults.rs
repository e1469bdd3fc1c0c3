//! What ends a run, and what casts doubt on it.

use haloflux_core::comm::IntOp;
use haloflux_core::{Error, Result};

use super::Dns;
use crate::clock::STAGES;
use crate::physics::Fluid;

/// A stable step that has shrunk to this share of the first is that of a flow which has run away.
const LEAST_TIMESTEP_SHARE: f64 = 1e-6;
/// A mixture's density may be off that of its table by this share.
const MOST_SQUEEZE: f64 = 0.05;
/// An inflow may be off its speed by this share.
const MOST_LAG: f64 = 0.05;

impl Dns<'_> {
    /// Collective only if it fails.
    pub(super) fn require_sound(&self) -> Result<()> {
        if self.limit.timestep > LEAST_TIMESTEP_SHARE * self.limit.first_timestep {
            return Ok(());
        }
        let (problem, point) = (&self.problem, self.problem.domain.index_of(self.limit.point));
        // The point has one owner, so adding the bits hands its values to everyone.
        let is_owned = self.grid.chunk().cells.contains(point);
        let mut bits = if is_owned { self.stepper.store.state(point) } else { [0.0; 6] }
            .map(|value| value.to_bits() as i64);
        self.context.comm.all_reduce(&mut bits, IntOp::Sum)?;
        let state = problem.fluid.primitive(&bits.map(|bits| f64::from_bits(bits as u64)));
        let place = match state.density.is_finite() && state.pressure.is_finite() {
            true => format!(
                "the density is {:.3e} and the pressure {:.3e} at {}",
                state.density,
                state.pressure,
                problem.place(point)
            ),
            // Such a value spreads along whole lines at once.
            false => format!(
                "it is no longer finite, and a step before it was least stable at {}",
                problem.place(problem.domain.index_of(self.limit.point_before))
            ),
        };
        let (time, owned) = (self.clock.time, self.grid.chunk().cells);
        let remedy = match problem.first_fault(self.context.comm, owned, time)? {
            Some(fault) => format!("at time {time:.4e}, {fault}: mend that formula"),
            None => self.remedy(),
        };
        Err(Error::BlowUp { step: self.clock.step, place, remedy })
    }

    fn remedy(&self) -> String {
        let (time, first) = (self.problem.time, self.limit.first_timestep);
        match (time.fixed, &self.problem.fluid) {
            (Some(fixed), _) if fixed > 0.9 * first => format!("shorten `timestep`, or leave it out: at the start, steps up to {first:.3e} were stable"),
            (None, _) if time.courant > 1.0 => "lower `courant` to 0.9".into(),
            (_, Fluid::Mixture(mixture)) => format!(
                "use cells of at most {:.1e} m in the flame, lower `sound_speed_reduction`, or filter more, as by `filter = {{ every = 1, alpha = 0.45 }}`. A flame that is blown out through a side needs finer cells than one that stays",
                mixture.table.thickness / 8.0
            ),
            _ => "use more cells or more viscosity, or filter more, as by `filter = { every = 1, alpha = 0.45 }`. Shocks and jumps cannot be captured".into(),
        }
    }

    pub(super) fn find_doubts(&self) -> Vec<String> {
        let (problem, measures, mut doubts) = (&self.problem, &self.measures, Vec::new());
        let is_over = problem.time.end.is_none_or(|end| self.clock.time >= end);
        if let Some(config) = problem.statistics.filter(|_| self.sampled().is_none() && is_over) {
            doubts.push(format!("the statistics have no sample yet, so their means are the last values: they start at time {}", config.start_time));
        }
        if self.inflow_lag.abs() > MOST_LAG && is_over {
            doubts.push(format!(
                "the inflow ends {:.0}% too {}, because it lets sound pass: start with its speed in `initial`, raise `sides.relaxation`, or run for longer",
                100.0 * self.inflow_lag.abs(),
                if self.inflow_lag > 0.0 { "fast" } else { "slow" }
            ));
        }
        let Fluid::Mixture(_) = &problem.fluid else { return doubts };
        if self.outside > 0 {
            let all =
                STAGES.len() as f64 * self.clock.step as f64 * problem.domain.region().len() as f64;
            doubts.push(format!(
                "{} look-ups, or {:.2e} of all, fell outside the flamelet table and took its nearest state: if they are many, use finer cells",
                self.outside,
                self.outside as f64 / all
            ));
        }
        if measures.most_squeeze > MOST_SQUEEZE {
            doubts.push(format!(
                "pressure moves the density by up to {:.0}% from the table's: lower `sound_speed_reduction`, or raise `sides.relaxation`",
                100.0 * measures.most_squeeze
            ));
        }
        match measures.burning_velocity(problem) {
            Some(0.0) => doubts.push("there is no flame in the domain, so `burning_velocity` is zero: start from fresh and burnt gas of a mixture that burns, with an inflow near the flame's speed".into()),
            Some(_) if measures.source_at_ends > 0.1 || measures.loss_at_inflow > 0.01 => {
                doubts.push("the flame touches an end of x, so `burning_velocity` is wrong: bring the inflow nearer to the flame's speed, or lengthen the domain".into())
            }
            _ => {}
        }
        doubts
    }
}

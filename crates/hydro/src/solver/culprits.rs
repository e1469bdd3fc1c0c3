//! Finds, over all ranks, the cell that limits the step or is at fault.

use haloflux_core::grid::Index;
use haloflux_core::{Error, Result};

use super::Hydro;
use crate::Control;
use crate::faults::CellFault;
use crate::physics::stability::{DEFICIT, LIMITS};

impl Hydro<'_> {
    /// A word whose greatest over the ranks names the first of the strictest cells, and its limit.
    pub(super) fn claim(&self) -> i64 {
        let own =
            self.outlook.findings.strictest.filter(|(rate, ..)| *rate == self.outlook.squared_rate);
        own.map_or(i64::MIN, |(_, place, control)| self.claim_of(place, control))
    }

    fn claim_of(&self, cell: Index, control: Control) -> i64 {
        let limit = LIMITS.iter().position(|&limit| limit == control).unwrap_or_default();
        !(self.problem.domain.id(cell) as i64 * LIMITS.len() as i64 + limit as i64)
    }

    pub(super) fn read_claim(&self, claim: i64) -> (Index, Control) {
        let cell = self.problem.domain.index_of(!claim as u64 / LIMITS.len() as u64);
        (cell, LIMITS[!claim as usize % LIMITS.len()])
    }

    /// Collective. The cell and the limit of the greatest `claim` of any rank.
    pub(super) fn winner(&self, claim: i64) -> Result<(Index, Control)> {
        Ok(self.read_claim(self.context.comm.range(claim)?[1]))
    }

    /// Collective only if it fails.
    pub(super) fn require_sound(&self) -> Result<()> {
        if !self.outlook.is_inverted && self.outlook.squared_rate < DEFICIT {
            return Ok(());
        }
        Err(self.find_fault()?)
    }

    fn find_fault(&self) -> Result<Error> {
        if self.outlook.is_inverted {
            let own = self.outlook.findings.inverted;
            let claim = own.map_or(i64::MIN, |place| self.claim_of(place, Control::Sound));
            let (cell, _) = self.winner(claim)?;
            return Ok(CellFault::Inverted.error(&self.problem, self.clock.step, cell));
        }
        let (cell, _) = self.winner(self.claim())?;
        let [density, energy] = self.context.comm.of_owner(self.cell(cell))?;
        Ok(CellFault::Unsound { density, energy }.error(&self.problem, self.clock.step, cell))
    }
}

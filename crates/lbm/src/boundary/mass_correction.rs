//! Keeps the mass that interpolated walls would not.
//!
//! Such a wall gives some cells mass and takes it from others. That is the flow between the staircase
//! and the true surface, so undoing it cell by cell would cost the second order. Only the sum over
//! a region of fluid is an error. Where it is a gain, every cell that gains gives back one share of
//! its gain, and likewise for a loss. The share is of first order in the cell size, as the gains are.

use std::ops::Range;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

use haloflux_core::Result;
use haloflux_core::comm::{Comm, IntOp};
use haloflux_core::simd::Real;

use super::rule::{Rule, SlotFinder};
use crate::collision::StepPass;
use crate::flags::Surfaces;
use crate::model::ByRow;
use crate::model::streaming::Parity;
use crate::storage::RankSetup;

/// Steps between two changes of the shares.
const PERIOD: u64 = 100;
/// The part of a region's surplus that one period is to return. All of it would ring.
const REPAYMENT: f64 = 0.5;
/// The greatest share. At 1 a cell keeps its own mass, and the rest returns the surplus.
const MOST_SHARE: f64 = 1.5;

/// Masses are counted in integers, so that no sum depends on the ranks or on a restart. A cell's
/// count has a coarse part in 2^-40, and a fine one in 2^-50 of that.
const COARSE: f64 = (1_u64 << 40) as f64;
const FINE_BITS: u32 = 50;
/// A count travels and is stored in three limbs of so many bits.
const LIMB_BITS: usize = 42;
/// The numbers of one region in a checkpoint.
const STORED: usize = 9;

/// A sum of masses that only the thread that has its row uses.
#[derive(Default)]
struct Count([AtomicI64; 2]);

impl Count {
    #[inline]
    fn add(&self, mass: f64) {
        let coarse = (mass * COARSE) as i64;
        let fine = ((mass * COARSE - coarse as f64) * (1_u64 << FINE_BITS) as f64) as i64;
        for (part, added) in self.0.iter().zip([coarse, fine]) {
            part.store(part.load(Relaxed).wrapping_add(added), Relaxed);
        }
    }

    fn take(&mut self) -> i128 {
        let [coarse, fine] = std::mem::take(self).0.map(|part| i128::from(part.into_inner()));
        (coarse << FINE_BITS) + fine
    }
}

fn limbs(count: i128) -> [i64; 3] {
    [0, 1, 2].map(|nth| (count >> (LIMB_BITS * nth) & ((1 << LIMB_BITS) - 1)) as i64)
}

fn joined(limbs: [i64; 3]) -> i128 {
    limbs.iter().rfold(0, |count: i128, &limb| (count << LIMB_BITS).wrapping_add(limb.into()))
}

struct WallCell {
    /// The slot of its population at rest, which takes the correction.
    rest: usize,
    rules: Range<usize>,
    region: usize,
    /// What it has gained and lost in this period, before the correction.
    counts: [Count; 2],
}

/// One region's mass, as every rank knows it.
#[derive(Clone, Copy, Default)]
struct Account {
    /// What its walls had added by the start of this period.
    surplus: f64,
    /// The shares of a gain and of a loss that are undone.
    shares: [f64; 2],
    /// The gains and losses that have been collected from the cells in this period.
    counts: [i128; 2],
}

impl Account {
    /// Takes the walls to go on as they have in the period that ends.
    fn close_period(&mut self) {
        let unit = 1.0 / (COARSE * (1_u64 << FINE_BITS) as f64);
        let [gains, losses] = std::mem::take(&mut self.counts).map(|count| count as f64 * unit);
        self.surplus += (1.0 - self.shares[0]) * gains - (1.0 - self.shares[1]) * losses;
        let excess = gains - losses + REPAYMENT * self.surplus;
        let share = |excess: f64, all: f64| match excess > 0.0 && all > 0.0 {
            true => (excess / all).min(MOST_SHARE),
            false => 0.0,
        };
        self.shares = [share(excess, gains), share(-excess, losses)];
    }
}

pub(crate) struct MassCorrection {
    cells: ByRow<WallCell>,
    /// One for each region that has an interpolated wall on any rank.
    accounts: Vec<Account>,
}

impl MassCorrection {
    /// Collective. The rules of the walls are in the order of the surfaces' links.
    pub(super) fn new(setup: RankSetup, surfaces: &Surfaces, slots: SlotFinder) -> Result<Self> {
        let mut cells = ByRow::new(setup.grid.chunk().cells);
        let Some(regions) = &surfaces.regions else {
            return Ok(Self { cells, accounts: Vec::new() });
        };
        let (mut leaking, mut first) = (Vec::new(), 0);
        for links in surfaces.links.chunk_by(|one, other| one.cell == other.cell) {
            let is_leaking = links.iter().any(|link| link.fraction != 0.5 || link.layer.is_some());
            leaking.extend(is_leaking.then_some((links[0].cell, first..first + links.len())));
            first += links.len();
        }
        let labels = regions.labels_of(setup.context.comm, leaking.iter().map(|cell| cell.0))?;
        for (cell, rules) in leaking {
            let region = labels.partition_point(|&label| label < regions.label_of(cell));
            let (rest, counts) = (slots(Parity::Local, 0, cell), Default::default());
            cells.push(cell, WallCell { rest, rules, region, counts });
        }
        Ok(Self { cells, accounts: vec![Account::default(); labels.len()] })
    }

    /// Counts what the walls' `rules` are about to add to the cells of some rows, and corrects it.
    ///
    /// # Safety
    /// The populations are those of the storage, and nothing else uses these cells' slots meanwhile.
    /// The rules are resolved, and not yet written.
    #[inline]
    pub(super) unsafe fn mend<T: Real>(
        &self,
        pass: StepPass<T>,
        rows: Range<usize>,
        rules: &[Rule],
    ) {
        for WallCell { rest, rules: own, region, counts } in self.cells.of_rows(rows) {
            // SAFETY: the caller's promise.
            let added = |rule: &Rule| rule.sum.get() - unsafe { pass.get(rule.own) };
            let gain: f64 = rules[own.clone()].iter().map(added).sum();
            let kind = usize::from(gain < 0.0);
            counts[kind].add(gain.abs());
            // SAFETY: the caller's promise.
            unsafe {
                pass.set(*rest, pass.get(*rest) - self.accounts[*region].shares[kind] * gain)
            };
        }
    }

    /// From `step` to the next [`close_period`](Self::close_period), if there is a wall that needs it.
    pub fn steps_until_due(&self, step: u64) -> Option<u64> {
        (!self.accounts.is_empty()).then_some(PERIOD - step % PERIOD)
    }

    /// Collective. Sets the shares for the next period.
    pub fn close_period(&mut self, comm: &dyn Comm) -> Result<()> {
        self.collect(comm)?;
        self.accounts.iter_mut().for_each(Account::close_period);
        Ok(())
    }

    /// Collective. Moves the cells' counts into the accounts. It changes no result.
    pub fn collect(&mut self, comm: &dyn Comm) -> Result<()> {
        let mut own = vec![0_i128; 2 * self.accounts.len()];
        for WallCell { region, counts, .. } in &mut self.cells.entries {
            for (sum, count) in own[2 * *region..].iter_mut().zip(counts) {
                *sum = sum.wrapping_add(count.take());
            }
        }
        let mut sums = Vec::from_iter(own.into_iter().map(limbs));
        comm.all_reduce(sums.as_flattened_mut(), IntOp::Sum)?;
        let counts = self.accounts.iter_mut().flat_map(|account| &mut account.counts);
        counts.zip(sums).for_each(|(count, sum)| *count = count.wrapping_add(joined(sum)));
        Ok(())
    }

    /// The accounts as a checkpoint holds them, which is whole after [`collect`](Self::collect).
    pub fn stored(&self) -> Vec<f64> {
        let numbers = |account: &Account| {
            let counts = account.counts.map(limbs).into_iter().flatten().map(|limb| limb as f64);
            [account.surplus].into_iter().chain(account.shares).chain(counts)
        };
        self.accounts.iter().flat_map(numbers).collect()
    }

    /// The reverse of [`stored`](Self::stored). Accounts that `numbers` lacks start afresh.
    pub fn restore(&mut self, numbers: &[f64]) {
        self.cells.entries.iter_mut().for_each(|cell| cell.counts = Default::default());
        self.accounts.fill(Account::default());
        for (account, stored) in self.accounts.iter_mut().zip(numbers.as_chunks::<STORED>().0) {
            let count = |first: usize| joined([0, 1, 2].map(|nth| stored[first + nth] as i64));
            let (surplus, shares) = (stored[0], [stored[1], stored[2]]);
            *account = Account { surplus, shares, counts: [count(3), count(6)] };
        }
    }
}

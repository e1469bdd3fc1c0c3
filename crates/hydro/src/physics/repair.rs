//! The repair of negative internal energies, which conserves mass, momentum and total energy.
//!
//! In cold, fast gas a step can make more kinetic energy than a cell has heat to pay for. The cell
//! takes that deficit back from its own nodes, by drawing their velocities towards their mean. What
//! they cannot give, it passes to the cells beside it, which do the same in the next round.
//!
//! Few cells have a deficit, so the formulas return early from a pack that has no part in one. They
//! give each point the same bits either way, or the vector width would show.

use haloflux_core::simd::{Simd, WidePack};

use super::{Corners, each_of, sum};

/// The cells before and after one, along each axis.
type Beside<S, const D: usize> = [[WidePack<S>; 2]; D];

/// A cell's mean velocity, and the share of its nodes' departures from that which it takes away.
#[inline(always)]
pub(crate) fn damping<S: Simd, const D: usize>(
    energy: WidePack<S>,
    velocity: [Corners<S, D>; D],
) -> ([WidePack<S>; D], WidePack<S>) {
    let (is_short, zero) = (energy.is_below(0.0), energy.filled(0.0));
    if !is_short.any() {
        return ([zero; D], zero);
    }
    let mean = each_of!(|axis| velocity[axis].mean());
    let spare = 0.5 * Corners::<S, D>::SHARE * product_of_departures(mean, velocity, velocity);
    // A share β frees β (2 - β) of the spare energy, so this pays with a margin.
    let share = (0.0 - energy) / spare.max(0.0 - energy);
    (each_of!(|axis| is_short.choose(mean[axis], zero)), is_short.choose(share, zero))
}

/// One component of a node's velocity, after its cells have drawn it towards their `means`.
#[inline(always)]
pub(crate) fn damp_node<S: Simd, const D: usize>(
    velocity: WidePack<S>,
    [mass, shares, means]: [Corners<S, D>; 3],
) -> WidePack<S> {
    let is_damped = shares.sum().is_above(0.0);
    if !is_damped.any() {
        return velocity;
    }
    let impulses = mass.times(&shares).times(&means.less(velocity));
    is_damped.choose(velocity + impulses.sum() / mass.sum(), velocity)
}

/// A cell's energy with the work that its damping has done, and what it could pay in all: its
/// heat, and the kinetic energy of its nodes about their mean. That reserve is found only beside
/// a cell that is damped, as the `shares_beside` show.
#[inline(always)]
pub(crate) fn heat_cell<S: Simd, const D: usize>(
    [mass, energy, share]: [WidePack<S>; 3],
    mean: [WidePack<S>; D],
    shares_beside: Beside<S, D>,
    [old, new]: [[Corners<S, D>; D]; 2],
) -> [WidePack<S>; 2] {
    let (half_share, zero) = (0.5 * Corners::<S, D>::SHARE, energy.filled(0.0));
    let is_near = (share + total(shares_beside)).is_above(0.0);
    if !is_near.any() {
        return [energy, zero];
    }
    // Each impulse works at the mean of its node's old and new velocity.
    let work = product_of_departures(mean, old, old) + product_of_departures(mean, old, new);
    let energy = is_near.choose(energy + half_share * share * work, energy);
    let spare = half_share * product_of_departures(each_of!(|axis| new[axis].mean()), new, new);
    [energy, is_near.choose(mass * (energy + spare).at_least(0.0), zero)]
}

/// The deficit that a cell passes on, and the sum of its neighbours' `reserves`, by which they share it.
#[inline(always)]
pub(crate) fn deficit<S: Simd, const D: usize>(
    [mass, energy]: [WidePack<S>; 2],
    reserves: Beside<S, D>,
) -> [WidePack<S>; 2] {
    [energy.is_below(0.0).choose(mass * energy, energy.filled(0.0)), total(reserves)]
}

/// A cell's energy, less its shares of its neighbours' `deficits`, and rid of its own. `totals` are
/// the reserves round each neighbour. Where there are none, a deficit spreads evenly.
#[inline(always)]
pub(crate) fn settle<S: Simd, const D: usize>(
    [mass, energy, reserve]: [WidePack<S>; 3],
    [deficits, totals]: [Beside<S, D>; 2],
    rounding: f64,
) -> WidePack<S> {
    let (kept, is_charged) =
        (energy.is_below(0.0).choose(energy.filled(0.0), energy), total(deficits).is_below(0.0));
    if !is_charged.any() {
        return kept;
    }
    let taken: Beside<S, D> = each_of!(|axis| each_of!(|end| {
        let all = totals[axis][end];
        deficits[axis][end] * all.is_above(0.0).choose(reserve / all, all.filled(0.5 / D as f64))
    }));
    is_charged.choose(without_rounding(kept + total(taken) / mass, rounding), kept)
}

/// Zero for an energy that is negative by no more than `rounding`.
#[inline(always)]
pub(crate) fn without_rounding<S: Simd>(energy: WidePack<S>, rounding: f64) -> WidePack<S> {
    (energy.is_below(0.0) & energy.is_at_least(-rounding)).choose(energy.filled(0.0), energy)
}

/// The sum over a cell's neighbours, with the same bits in a mirror.
#[inline(always)]
fn total<S: Simd, const D: usize>(beside: Beside<S, D>) -> WidePack<S> {
    sum::<S, D>(each_of!(|axis| beside[axis][0] + beside[axis][1]))
}

/// The sum over a cell's nodes of (`one` - `mean`) · (`other` - `mean`).
#[inline(always)]
fn product_of_departures<S: Simd, const D: usize>(
    mean: [WidePack<S>; D],
    one: [Corners<S, D>; D],
    other: [Corners<S, D>; D],
) -> WidePack<S> {
    sum::<S, D>(each_of!(|axis| one[axis]
        .less(mean[axis])
        .times(&other[axis].less(mean[axis]))
        .sum()))
}

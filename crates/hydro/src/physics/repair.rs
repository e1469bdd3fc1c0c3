//! The repair of negative internal energies, which conserves mass, momentum and total energy.
//!
//! In cold, fast gas a step can make more kinetic energy than a cell has heat to pay for. The cell
//! takes that deficit back from its own nodes, by drawing their velocities towards their mean. What
//! they cannot give, it passes to the cells beside it, which do the same in the next round.
//!
//! Few cells have a deficit, so the formulas return early from a pack that has no part in one. They
//! give each point the same bits either way, or the vector width would show.

use haloflux_core::simd::{Simd, WidePack};

use super::Quad;

/// A cell's mean velocity, and the share of its nodes' departures from that which it takes away.
#[inline(always)]
pub(crate) fn damping<S: Simd>(energy: WidePack<S>, u: Quad<S>, v: Quad<S>) -> [WidePack<S>; 3] {
    let (is_short, zero) = (energy.is_below(0.0), energy.filled(0.0));
    if !is_short.any() {
        return [zero; 3];
    }
    let mean = [0.25 * u.sum(), 0.25 * v.sum()];
    let spare = 0.125 * product_of_departures(mean, [u, v], [u, v]);
    // A share β frees β (2 - β) of the spare energy, so this pays with a margin.
    let share = (0.0 - energy) / spare.max(0.0 - energy);
    [is_short.choose(mean[0], zero), is_short.choose(mean[1], zero), is_short.choose(share, zero)]
}

/// One component of a node's velocity, after its four cells have drawn it towards their `means`.
#[inline(always)]
pub(crate) fn damp_node<S: Simd>(
    velocity: WidePack<S>,
    density: Quad<S>,
    shares: Quad<S>,
    means: Quad<S>,
) -> WidePack<S> {
    let is_damped = shares.sum().is_above(0.0);
    if !is_damped.any() {
        return velocity;
    }
    let impulses = Quad {
        sw: density.sw * shares.sw * (means.sw - velocity),
        se: density.se * shares.se * (means.se - velocity),
        nw: density.nw * shares.nw * (means.nw - velocity),
        ne: density.ne * shares.ne * (means.ne - velocity),
    };
    is_damped.choose(velocity + impulses.sum() / density.sum(), velocity)
}

/// A cell's energy with the work that its damping has done, and what it could pay per volume: its
/// heat, and the kinetic energy of its nodes about their mean. That reserve is found only beside
/// a cell that is damped, as the `shares_beside` show.
#[inline(always)]
pub(crate) fn heat_cell<S: Simd>(
    [density, energy]: [WidePack<S>; 2],
    [mean_u, mean_v, share]: [WidePack<S>; 3],
    shares_beside: [WidePack<S>; 4],
    old: [Quad<S>; 2],
    new: [Quad<S>; 2],
) -> [WidePack<S>; 2] {
    let (mean, zero) = ([mean_u, mean_v], energy.filled(0.0));
    let is_near = (share + sum(shares_beside)).is_above(0.0);
    if !is_near.any() {
        return [energy, zero];
    }
    // Each impulse works at the mean of its node's old and new velocity.
    let work = product_of_departures(mean, old, old) + product_of_departures(mean, old, new);
    let energy = is_near.choose(energy + 0.125 * share * work, energy);
    let spare = 0.125 * product_of_departures([0.25 * new[0].sum(), 0.25 * new[1].sum()], new, new);
    [energy, is_near.choose(density * (energy + spare).at_least(0.0), zero)]
}

/// The deficit per volume that a cell passes on, and the sum of its neighbours' `reserves`, by
/// which they share it. Those are to the west, east, south and north.
#[inline(always)]
pub(crate) fn deficit<S: Simd>(
    [density, energy]: [WidePack<S>; 2],
    reserves: [WidePack<S>; 4],
) -> [WidePack<S>; 2] {
    [energy.is_below(0.0).choose(density * energy, energy.filled(0.0)), sum(reserves)]
}

/// A cell's energy, less its shares of its neighbours' `deficits`, and rid of its own. `totals` are
/// the reserves round each neighbour. Where there are none, a deficit spreads evenly.
#[inline(always)]
pub(crate) fn settle<S: Simd>(
    [density, energy, reserve]: [WidePack<S>; 3],
    deficits: [WidePack<S>; 4],
    totals: [WidePack<S>; 4],
    rounding: f64,
) -> WidePack<S> {
    let (kept, is_charged) =
        (energy.is_below(0.0).choose(energy.filled(0.0), energy), sum(deficits).is_below(0.0));
    if !is_charged.any() {
        return kept;
    }
    let mut taken = deficits;
    for (taken, total) in taken.iter_mut().zip(totals) {
        *taken = *taken * total.is_above(0.0).choose(reserve / total, total.filled(0.25));
    }
    is_charged.choose(without_rounding(kept + sum(taken) / density, rounding), kept)
}

/// Zero for an energy that is negative by no more than `rounding`.
#[inline(always)]
pub(crate) fn without_rounding<S: Simd>(energy: WidePack<S>, rounding: f64) -> WidePack<S> {
    (energy.is_below(0.0) & energy.is_at_least(-rounding)).choose(energy.filled(0.0), energy)
}

/// The sum over the cells to the west, east, south and north, with the same bits in a mirror.
#[inline(always)]
fn sum<S: Simd>([west, east, south, north]: [WidePack<S>; 4]) -> WidePack<S> {
    (west + east) + (south + north)
}

/// The sum over a cell's nodes of (`one` - `mean`) · (`other` - `mean`).
#[inline(always)]
fn product_of_departures<S: Simd>(
    mean: [WidePack<S>; 2],
    one: [Quad<S>; 2],
    other: [Quad<S>; 2],
) -> WidePack<S> {
    let mut sums = mean;
    for axis in 0..2 {
        let (mean, one, other) = (mean[axis], one[axis], other[axis]);
        let products = Quad {
            sw: (one.sw - mean) * (other.sw - mean),
            se: (one.se - mean) * (other.se - mean),
            nw: (one.nw - mean) * (other.nw - mean),
            ne: (one.ne - mean) * (other.ne - mean),
        };
        sums[axis] = products.sum();
    }
    sums[0] + sums[1]
}

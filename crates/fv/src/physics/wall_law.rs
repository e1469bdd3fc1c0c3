//! The friction and the heat flow of a wall, whatever the height of its first cell.
//!
//! Between a wall's node and the next, the scheme sees the mean of their viscosities, and so a smaller
//! rise of speed than the law of the wall has. The wall's node slips by the difference. That vanishes as
//! the cell is resolved, so one condition serves from y⁺ below 1 to the logarithmic layer.

use haloflux_core::simd::{Pack, Simd, SimdBase};

use super::NodeGas;
use super::spalart_allmaras::{KARMAN, viscosity_ratio};
use super::viscous::EDDY_PRANDTL;

/// On a resolved wall the slip is this share of the speed in the first cell.
const LEAST_SLIP: f64 = 0.005;
/// A lack of eddy viscosity counts beyond so many times the gas's own, which spares the buffer layer.
const LEAST_LACK: f64 = 10.0;
/// The table's first y⁺, the ratio of each to the last, and their count. It ends near 10⁸.
const FIRST: f64 = 0.1;
const RATIO: f64 = 1.02;
const ENTRIES: usize = 1050;

/// The eddy viscosity that a wall's node takes on if the eddies `beside` it, a kinematic viscosity, fall short of
/// Prandtl's mixing length. They do where the first cell is as thick as the layer, and the wall's gas would come to rest.
#[inline(always)]
pub(crate) fn lacking_viscosity<S: Simd>(
    node: &NodeGas<S>,
    height: Pack<S>,
    [vorticity, beside]: [Pack<S>; 2],
) -> Pack<S> {
    // A face sees the mean of two nodes' viscosities, so this gives (κ h / 2)² Ω at half the height.
    let wanted = (0.5 * KARMAN * KARMAN) * height * height * vorticity;
    (node.density * (wanted - beside) - LEAST_LACK * node.viscosity).max(0.0)
}

/// The gas at a wall's node.
#[derive(Clone, Copy)]
pub(crate) struct WallGas {
    pub density: f64,
    pub viscosity: f64,
    pub speed: f64,
    /// Of the first cell.
    pub height: f64,
}

/// In wall units, for a first cell of some height.
#[derive(Clone, Copy)]
struct Entry {
    height: f64,
    /// The speed at that height.
    speed: f64,
    /// The slip times the height: the Reynolds number of the wall's node.
    reynolds: f64,
    /// The jump of temperature at the wall, over the slip.
    prandtl: f64,
}

/// The profile that Spalart and Allmaras's model has beside a wall, as a table.
#[derive(Clone)]
pub(crate) struct WallLaw(Vec<Entry>);

impl WallLaw {
    /// A laminar flow's has no eddies, and so one entry.
    pub fn new(prandtl: f64, is_turbulent: bool) -> Self {
        let eddy = |height: f64| viscosity_ratio(KARMAN * height);
        let slopes = |eddy: f64| [1.0 / (1.0 + eddy), 1.0 / (1.0 / prandtl + eddy / EDDY_PRANDTL)];
        let (mut height, mut rises) = (FIRST, slopes(0.0).map(|slope| FIRST * slope));
        let entry = |_| {
            let seen = slopes(0.5 * eddy(height));
            let [slip, jump] =
                [0, 1].map(|nth| (1.0 + LEAST_SLIP) * rises[nth] - height * seen[nth]);
            let entry =
                Entry { height, speed: rises[0], reynolds: slip * height, prandtl: jump / slip };
            let step = (RATIO - 1.0) * height;
            let middle = slopes(eddy(height + 0.5 * step));
            (height, rises) = (height + step, [0, 1].map(|nth| rises[nth] + step * middle[nth]));
            entry
        };
        Self((0..if is_turbulent { ENTRIES } else { 1 }).map(entry).collect())
    }

    /// The stress over the speed, and the heat flux over the excess of enthalpy.
    pub fn conductances(&self, gas: WallGas) -> [f64; 2] {
        let reynolds = gas.density * gas.speed * gas.height / gas.viscosity;
        let after =
            self.0.partition_point(|entry| entry.reynolds <= reynolds).min(self.0.len() - 1);
        let (low, high) = (self.0[after.saturating_sub(1)], self.0[after]);
        let squares = [low.height * low.height, high.height * high.height];
        let (drag, prandtl) = match after {
            0 => (squares[0] / low.reynolds, low.prandtl),
            _ => {
                let share = (reynolds - low.reynolds) / (high.reynolds - low.reynolds);
                let square = squares[0] + share * (squares[1] - squares[0]);
                (square / reynolds, low.prandtl + share.min(1.0) * (high.prandtl - low.prandtl))
            }
        };
        let drag = drag * gas.viscosity / gas.height;
        [drag, drag / prandtl]
    }

    pub fn friction_velocity(&self, gas: WallGas) -> f64 {
        (self.conductances(gas)[0] * gas.speed / gas.density).sqrt()
    }

    /// The height of the first cell in wall units.
    pub fn y_plus(&self, gas: WallGas) -> f64 {
        self.friction_velocity(gas) * gas.height * gas.density / gas.viscosity
    }

    /// About the speed at a height, and the slip below a first cell of that height, all in wall units.
    pub fn profile(&self, height: f64) -> [f64; 2] {
        let entry =
            self.0[self.0.partition_point(|entry| entry.height < height).min(self.0.len() - 1)];
        [entry.speed, entry.reynolds / entry.height]
            .map(|value| value * (height / entry.height).min(1.0))
    }
}

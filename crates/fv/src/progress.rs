//! How far the residual has fallen.

use haloflux_core::Result;
use haloflux_io::checkpoint::Contents;

use crate::newton::Norms;

/// Rounding leaves each flux wrong by about this share.
const ROUNDING: f64 = 4.0 * f64::EPSILON;
/// Newton's scaled residuals are rounding below this.
const SCALED_FLOOR: f64 = 1e-13;
/// Of the first scaled residual.
const SETTLED: f64 = 1e-9;
/// In powers of ten.
const LEEWAY: f64 = 1.0;

/// Residuals are roots of mean squares over the nodes, at the start of a step.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Residuals {
    /// What rounding alone leaves.
    floor: f64,
    /// The first residual of mass that was above the floor, or zero.
    first: f64,
    /// The last of mass, and of all five equations. `None` before the first step.
    last: Option<[f64; 2]>,
    /// The first and the last of Newton's scaled residuals.
    scaled: Option<[f64; 2]>,
}

impl Residuals {
    /// For volumes whose surfaces have this root mean square, in a stream of this Mach number.
    pub fn new(surface: f64, mach: f64) -> Self {
        Self { floor: ROUNDING * surface * (1.0 + mach * mach * mach), ..Self::default() }
    }

    pub fn record(&mut self, residuals: [f64; 2]) {
        if self.first == 0.0 && residuals[0] > self.floor {
            self.first = residuals[0];
        }
        self.last = Some(residuals);
    }

    pub fn record_norms(&mut self, Norms { mass, all }: Norms) {
        self.record([mass, mass]);
        self.scaled = Some([
            self.scaled
                .map(|[first, _]| first)
                .filter(|&first| first > SCALED_FLOOR)
                .unwrap_or(all),
            all,
        ]);
    }

    /// In powers of ten. A turbulence model can lag far behind the mass, so under Newton's method
    /// it is at most a little more than that of all equations.
    pub fn drop(&self) -> f64 {
        let fall = |first: f64, last: f64| libm::log10(first / last.max(f64::MIN_POSITIVE.sqrt()));
        let of_mass =
            self.last.filter(|_| self.first > 0.0).map(|[mass, _]| fall(self.first, mass));
        let of_all = self
            .scaled
            .filter(|[first, _]| *first > 0.0)
            .map(|[first, last]| fall(first, last) + LEEWAY);
        of_mass.map_or(0.0, |drop| drop.min(of_all.unwrap_or(drop)))
    }

    /// A scaled residual that a step in time need not go below, however little the flow changes.
    pub fn settled(&self) -> f64 {
        self.scaled.map_or(0.0, |[first, _]| SETTLED * first).max(SCALED_FLOOR)
    }

    pub fn has_reached(&self, wanted: f64) -> bool {
        let is_rounding = match self.scaled {
            Some([_, last]) => last <= SCALED_FLOOR,
            None => self.last.is_some_and(|[_, all]| all <= self.floor),
        };
        self.drop() >= wanted || is_rounding
    }

    pub fn scalars(&self) -> impl Iterator<Item = (&'static str, f64)> {
        let last = ["mass_residual", "residual"].into_iter().zip(self.last.into_iter().flatten());
        let scaled = ["first_scaled_residual", "scaled_residual"]
            .into_iter()
            .zip(self.scaled.into_iter().flatten());
        [("first_residual", self.first)].into_iter().chain(last).chain(scaled)
    }

    /// A first scaled residual is kept if multigrid wrote the checkpoint, and dropped if only multigrid may go on.
    pub fn restore(&mut self, contents: &Contents, allows_newton: bool) -> Result<()> {
        self.first = contents.scalar("first_residual")?;
        let scalar = |name: &str| contents.scalars.get(name).copied();
        self.last = scalar("mass_residual").zip(scalar("residual")).map(Into::into);
        let scaled = scalar("first_scaled_residual").zip(scalar("scaled_residual"));
        self.scaled = scaled.map(Into::into).or(self.scaled).filter(|_| allows_newton);
        Ok(())
    }
}

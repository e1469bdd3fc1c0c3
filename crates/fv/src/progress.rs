//! How far the residual has fallen.

use haloflux_core::Result;
use haloflux_io::checkpoint::Contents;
use haloflux_run::Convergence;

/// Rounding leaves each flux wrong by about this share.
const ROUNDING: f64 = 4.0 * f64::EPSILON;

/// Residuals are roots of mean squares over the nodes, at the start of a step.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Residuals {
    /// What rounding alone leaves.
    floor: f64,
    /// The first residual of mass that was above the floor, or zero.
    first: f64,
    /// The last of mass, and of all five equations. `None` before the first step.
    last: Option<[f64; 2]>,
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

    /// In powers of ten.
    pub fn drop(&self) -> f64 {
        match self.last {
            Some([mass, _]) if self.first > 0.0 => {
                libm::log10(self.first / mass.max(f64::MIN_POSITIVE.sqrt()))
            }
            _ => 0.0,
        }
    }

    pub fn convergence(&self, wanted: f64, remedy: &str) -> Convergence {
        if self.drop() >= wanted || self.last.is_some_and(|[_, all]| all <= self.floor) {
            return Convergence::Reached;
        }
        let account = format!(
            "the residual has {} by {:.2} powers of ten, and `fv.residual_drop` asks for a fall of \
             {wanted}\nremedy: {remedy}",
            if self.drop() < 0.0 { "risen" } else { "fallen" },
            self.drop().abs()
        );
        Convergence::Short { share: (self.drop() / wanted).max(0.0), account }
    }

    pub fn scalars(&self) -> impl Iterator<Item = (&'static str, f64)> {
        let last = ["mass_residual", "residual"].into_iter().zip(self.last.into_iter().flatten());
        [("first_residual", self.first)].into_iter().chain(last)
    }

    pub fn restore(&mut self, contents: &Contents) -> Result<()> {
        self.first = contents.scalar("first_residual")?;
        let scalar = |name: &str| contents.scalars.get(name).copied();
        self.last = scalar("mass_residual").zip(scalar("residual")).map(Into::into);
        Ok(())
    }
}

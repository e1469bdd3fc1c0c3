use super::fluid::{Conserved, FluidModel};

/// The number of each field in the store.
///
/// First comes the state: density, the momenta, and total energy or the densities of the progress
/// variable and of the mixture fraction. Then the same for their rates.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FieldNumbers {
    pub dimensions: usize,
    pub is_mixture: bool,
}

impl FieldNumbers {
    pub fn new(dimensions: usize, fluid: &FluidModel) -> Self {
        Self { dimensions, is_mixture: matches!(fluid, FluidModel::Mixture(_)) }
    }

    #[inline(always)]
    pub fn scalars(self) -> usize {
        1 + usize::from(self.is_mixture)
    }

    #[inline(always)]
    pub fn variables(self) -> usize {
        1 + self.dimensions + self.scalars()
    }

    #[inline(always)]
    pub fn scalar(self, nth: usize) -> usize {
        1 + self.dimensions + nth
    }

    #[inline(always)]
    pub fn rate(self, variable: usize) -> usize {
        self.variables() + variable
    }

    /// A mixture's pressure, viscosity and diffusivity, as its table gives them.
    #[inline(always)]
    pub fn properties(self) -> std::ops::Range<usize> {
        2 * self.variables()..2 * self.variables() + 3 * usize::from(self.is_mixture)
    }

    /// Within a stage, the derivative along y or z of a velocity along that axis or a lower one. That
    /// of the viscosity follows them.
    pub fn gradient(self, axis: usize, of: usize) -> usize {
        self.properties().end + 3 * (axis - 1) + of
    }

    /// Between steps, in the gradients' place.
    pub fn vorticity(self, axis: usize) -> usize {
        self.properties().end + axis
    }

    /// Between steps, the real and the imaginary part of a Fourier transform.
    pub fn transform(self) -> [usize; 2] {
        [3, 4].map(|nth| self.properties().end + nth)
    }

    pub fn fields(self) -> usize {
        self.properties().end + if self.dimensions == 3 { 7 } else { 5 }
    }

    pub fn names(self) -> impl Iterator<Item = &'static str> {
        let scalars: &[_] =
            if self.is_mixture { &["progress_density", "fuel_density"] } else { &["energy"] };
        let flow = ["density", "momentum_x", "momentum_y", "momentum_z"];
        flow.into_iter().take(1 + self.dimensions).chain(scalars.iter().copied())
    }

    /// The state at the point where `values` start, or from the first rate on, its rates.
    #[inline(always)]
    pub fn read(self, values: &[f64], pitch: usize) -> Conserved {
        let mut conserved = [0.0; 6];
        self.each_entry(|entry, field| conserved[entry] = values[field * pitch]);
        conserved
    }

    #[inline(always)]
    pub fn write(self, values: &mut [f64], pitch: usize, conserved: &Conserved) {
        self.each_entry(|entry, field| values[field * pitch] = conserved[entry]);
    }

    /// Visits each entry of a [`Conserved`] that the problem has, with its field.
    #[inline(always)]
    fn each_entry(self, mut visit: impl FnMut(usize, usize)) {
        (0..4).filter(|&entry| entry <= self.dimensions).for_each(|entry| visit(entry, entry));
        (0..2).filter(|&nth| nth < self.scalars()).for_each(|nth| visit(4 + nth, self.scalar(nth)));
    }
}

use haloflux_core::grid::Index;
use schemars::JsonSchema;
use serde::Deserialize;

/// The velocities of the largest stencil.
pub(crate) const MOST_VELOCITIES: usize = 27;

/// A set of lattice velocities, known when the kernel is compiled.
pub(crate) trait Stencil {
    const DIMENSIONS: usize;
    /// Rest first, and then opposite pairs.
    const VELOCITIES: &[Index];
    const WEIGHTS: &[f64];
}

pub(crate) struct D2Q9;

impl Stencil for D2Q9 {
    const DIMENSIONS: usize = 2;
    const VELOCITIES: &[Index] =
        &with_opposites::<9>(&[[1, 0, 0], [0, 1, 0], [1, 1, 0], [1, -1, 0]]);
    const WEIGHTS: &[f64] = &by_length::<9>(Self::VELOCITIES, &[4.0 / 9.0, 1.0 / 9.0, 1.0 / 36.0]);
}

pub(crate) struct D3Q19;

impl Stencil for D3Q19 {
    const DIMENSIONS: usize = 3;
    const VELOCITIES: &[Index] = &with_opposites::<19>(&[
        [1, 0, 0],
        [0, 1, 0],
        [0, 0, 1],
        [1, 1, 0],
        [1, -1, 0],
        [1, 0, 1],
        [1, 0, -1],
        [0, 1, 1],
        [0, 1, -1],
    ]);
    const WEIGHTS: &[f64] =
        &by_length::<19>(Self::VELOCITIES, &[1.0 / 3.0, 1.0 / 18.0, 1.0 / 36.0]);
}

pub(crate) struct D3Q27;

impl Stencil for D3Q27 {
    const DIMENSIONS: usize = 3;
    const VELOCITIES: &[Index] = &with_opposites::<27>(&[
        [1, 0, 0],
        [0, 1, 0],
        [0, 0, 1],
        [1, 1, 0],
        [1, -1, 0],
        [1, 0, 1],
        [1, 0, -1],
        [0, 1, 1],
        [0, 1, -1],
        [1, 1, 1],
        [1, 1, -1],
        [1, -1, 1],
        [1, -1, -1],
    ]);
    const WEIGHTS: &[f64] =
        &by_length::<27>(Self::VELOCITIES, &[8.0 / 27.0, 2.0 / 27.0, 1.0 / 54.0, 1.0 / 216.0]);
}

/// The number of the velocity opposite to `q`.
#[inline(always)]
pub(crate) const fn opposite(q: usize) -> usize {
    if q == 0 { 0 } else { ((q - 1) ^ 1) + 1 }
}

const fn with_opposites<const Q: usize>(half: &[Index]) -> [Index; Q] {
    let (mut velocities, mut pair) = ([[0; 3]; Q], 0);
    while pair < half.len() {
        let [x, y, z] = half[pair];
        (velocities[2 * pair + 1], velocities[2 * pair + 2]) = ([x, y, z], [-x, -y, -z]);
        pair += 1;
    }
    velocities
}

/// Each velocity's weight, from the weights of squared lengths 0, 1, 2 and 3.
const fn by_length<const Q: usize>(velocities: &[Index], weights: &[f64]) -> [f64; Q] {
    let (mut all, mut q) = ([0.0; Q], 0);
    while q < Q {
        let [x, y, z] = velocities[q];
        all[q] = weights[(x * x + y * y + z * z) as usize];
        q += 1;
    }
    all
}

/// The choice of stencil.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum StencilKind {
    /// Nine velocities in two dimensions.
    D2Q9,
    /// Nineteen velocities in three dimensions.
    D3Q19,
    /// Twenty-seven velocities in three dimensions.
    D3Q27,
}

/// Evaluates `$body` with `$stencil` as the type that `$kind` names.
macro_rules! with_stencil {
    ($kind:expr, $stencil:ident => $body:expr) => {
        match $kind {
            $crate::StencilKind::D2Q9 => {
                type $stencil = $crate::stencil::D2Q9;
                $body
            }
            $crate::StencilKind::D3Q19 => {
                type $stencil = $crate::stencil::D3Q19;
                $body
            }
            $crate::StencilKind::D3Q27 => {
                type $stencil = $crate::stencil::D3Q27;
                $body
            }
        }
    };
}
pub(crate) use with_stencil;

impl StencilKind {
    /// The velocities in their natural order: rest first, and then opposite pairs.
    pub fn velocities(self) -> &'static [Index] {
        with_stencil!(self, L => L::VELOCITIES)
    }

    /// The weight of each velocity.
    pub fn weights(self) -> &'static [f64] {
        with_stencil!(self, L => L::WEIGHTS)
    }

    /// The number of one of its velocities.
    pub(crate) fn number_of(self, velocity: Index) -> usize {
        self.velocities()
            .iter()
            .position(|&own| own == velocity)
            .expect("a stencil has every symmetry of the grid")
    }

    /// 2 or 3.
    pub fn dimensions(self) -> usize {
        with_stencil!(self, L => L::DIMENSIONS)
    }
}

/// A lattice velocity times a vector.
pub(crate) fn dot(velocity: Index, vector: [f64; 3]) -> f64 {
    (0..3).map(|axis| velocity[axis] as f64 * vector[axis]).sum()
}

/// 1 / sqrt(3), in cells per step.
pub(crate) const SOUND_SPEED: f64 = 0.577_350_269_189_625_8;

/// The population `q`, less its weight, of a cell at equilibrium with density `1 + excess`.
/// Half the force is taken off its momentum, because the velocity counts that half.
pub(crate) fn equilibrium(
    stencil: StencilKind,
    q: usize,
    excess: f64,
    velocity: [f64; 3],
    force: [f64; 3],
) -> f64 {
    let c = stencil.velocities()[q];
    let (along, squared) = (dot(c, velocity), velocity.iter().map(|u| u * u).sum::<f64>());
    let moving = (1.0 + excess) * (3.0 * along + 4.5 * along * along - 1.5 * squared);
    stencil.weights()[q] * (excess + moving - 1.5 * dot(c, force))
}

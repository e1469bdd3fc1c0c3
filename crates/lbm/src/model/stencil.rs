use haloflux_core::grid::{FieldShape, Index};
use serde::Deserialize;

/// The velocities of the largest stencil.
pub(crate) const MOST_VELOCITIES: usize = 27;

/// A set of lattice velocities, known when the kernel is compiled.
pub(crate) trait VelocitySet {
    const DIMENSIONS: usize;
    /// Rest first, and then opposite pairs.
    const VELOCITIES: &[Index];
    const WEIGHTS: &[f64];
}

pub(crate) struct D2Q9;

impl VelocitySet for D2Q9 {
    const DIMENSIONS: usize = 2;
    const VELOCITIES: &[Index] =
        &with_opposites::<9>(&[[1, 0, 0], [0, 1, 0], [1, 1, 0], [1, -1, 0]]);
    const WEIGHTS: &[f64] = &by_length::<9>(Self::VELOCITIES, &[4.0 / 9.0, 1.0 / 9.0, 1.0 / 36.0]);
}

pub(crate) struct D3Q19;

impl VelocitySet for D3Q19 {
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

impl VelocitySet for D3Q27 {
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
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
            $crate::model::StencilKind::D2Q9 => {
                type $stencil = $crate::model::stencil::D2Q9;
                $body
            }
            $crate::model::StencilKind::D3Q19 => {
                type $stencil = $crate::model::stencil::D3Q19;
                $body
            }
            $crate::model::StencilKind::D3Q27 => {
                type $stencil = $crate::model::stencil::D3Q27;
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
        let number = self.velocities().iter().position(|&own| own == velocity);
        number.expect("a stencil has every symmetry of the grid")
    }

    /// The shape of the populations in dense storage.
    pub(crate) fn dense_shape(self) -> FieldShape {
        FieldShape::vector(self.velocities().len()).ghosts(1)
    }

    /// 2 or 3.
    pub fn dimensions(self) -> usize {
        with_stencil!(self, L => L::DIMENSIONS)
    }
}

/// The cell from which a velocity comes to `cell`.
#[inline]
pub(crate) fn upstream(cell: Index, velocity: Index) -> Index {
    [cell[0] - velocity[0], cell[1] - velocity[1], cell[2] - velocity[2]]
}

/// Whether a velocity lies along one axis.
pub(crate) fn is_axial([x, y, z]: Index) -> bool {
    x * x + y * y + z * z == 1
}

/// A lattice velocity times a vector.
#[inline(always)]
pub(crate) fn dot(velocity: Index, vector: [f64; 3]) -> f64 {
    // Where the velocity is a constant, the compiler drops the terms of -0, as it could not 0 * x.
    let term = |axis: usize| match velocity[axis] {
        0 => -0.0,
        along => along as f64 * vector[axis],
    };
    term(0) + term(1) + term(2)
}

/// 1 / sqrt(3), in cells per step.
pub(crate) const SOUND_SPEED: f64 = 0.577_350_269_189_625_8;

/// The factors, in the equilibrium of one velocity of a stencil with `count` of them, of the
/// squared speed and of its terms along that velocity's own axes.
///
/// D3Q19's are those of Bauer, Silva and Rüde (2020), which give the fourth moments of a Maxwellian.
/// The usual ones would drive a false flow across a duct.
#[inline(always)]
pub(crate) const fn quadratic_factors(count: usize, [x, y, z]: Index) -> [f64; 2] {
    match (count, x * x + y * y + z * z) {
        (19, 0) => [-1.0, 0.0],
        (19, 1) => [-3.0, 6.0],
        (19, _) => [0.0, 3.0],
        _ => [-1.5, 4.5],
    }
}

/// The part of the equilibrium that is quadratic in `u`, before its weight.
#[inline(always)]
pub(crate) fn quadratic_part(count: usize, velocity: Index, [u, v, w]: [f64; 3]) -> f64 {
    let ([of_all, of_own], [x, y, z]) = (quadratic_factors(count, velocity), velocity);
    let squares = [u * u, v * v, w * w];
    of_all * (squares[0] + squares[1] + squares[2])
        + of_own * dot([x * x, y * y, z * z], squares)
        + 9.0 * dot([y * z, x * z, x * y], [v * w, u * w, u * v])
}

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
    let moving = 3.0 * dot(c, velocity) + quadratic_part(stencil.velocities().len(), c, velocity);
    stencil.weights()[q] * (excess + moving - 1.5 * dot(c, force))
}

/// Repeats `$body` for each velocity `$q` of a stencil. LLVM does not unroll such a loop itself,
/// and unrolled, every table look-up becomes a constant and every population a register.
macro_rules! for_each_velocity {
    ($stencil:ident, |$q:ident| $body:block) => {
        for_each_velocity!(@each $stencil, $q, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26)
    };
    (@each $stencil:ident, $q:ident, $body:block, $($number:literal)*) => {{
        const { assert!([$($number),*].len() == $crate::model::stencil::MOST_VELOCITIES) };
        $(if const { $number < $stencil::VELOCITIES.len() } {
            let $q: usize = $number;
            $body
        })*
    }};
}

pub(crate) use for_each_velocity;

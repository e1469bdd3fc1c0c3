//! The four sets of five variables.

use haloflux_core::simd::{Four, LANES, Pack, Simd, SimdBase, Vec3, impl_linear};

use crate::lanes::{NodeRow, halves, store_halves};

/// Five packs in memory.
pub(crate) type Five = [Four; 5];

macro_rules! variables {
    ($(#[$doc:meta])* $name:ident { $first:ident, $vector:ident, $last:ident }) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub(crate) struct $name<S: Simd> {
            pub $first: Pack<S>,
            pub $vector: Vec3<S>,
            pub $last: Pack<S>,
        }

        impl_linear!($name { $first, $vector, $last });
    };
    ($name:ident { $first:ident, $vector:ident, $last:ident } load) => {
        impl<S: Simd> $name<S> {
            #[inline(always)]
            pub fn load(simd: S, [first, vector @ .., last]: &Five) -> Self {
                let $vector = Vec3::load(simd, vector);
                Self { $first: first.load(simd), $vector, $last: last.load(simd) }
            }
        }
    };
    ($name:ident { $first:ident, $vector:ident, $last:ident } load and store) => {
        variables!($name { $first, $vector, $last } load);

        impl<S: Simd> $name<S> {
            #[inline(always)]
            pub fn stored(self) -> Five {
                let [x, y, z] = self.$vector.stored();
                [Four::of(self.$first), x, y, z, Four::of(self.$last)]
            }
        }
    };
}

variables! {
    /// Densities, fluxes or residuals of what is conserved.
    Conserved { mass, momentum, energy }
}
variables! {
    /// What is updated, moved between levels and saved.
    Primitive { density, velocity, pressure }
}
variables! {
    /// What has gradients.
    Thermal { temperature, velocity, pressure }
}
variables! {
    /// Changes that make the Euler equations symmetric: δp / ρc, δu, and δρ − δp / c².
    Wave { acoustic, velocity, entropy }
}
variables!(Conserved { mass, momentum, energy } load and store);
variables!(Primitive { density, velocity, pressure } load);
variables!(Wave { acoustic, velocity, entropy } load and store);

impl<S: Simd> Conserved<S> {
    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        let zero = Pack::splat(simd, 0.0);
        Self { mass: zero, momentum: Vec3::zero(simd), energy: zero }
    }
}

impl<S: Simd> Wave<S> {
    #[inline(always)]
    pub fn gather(simd: S, rows: [&NodeRow; LANES]) -> Self {
        let ([x, y, z, acoustic], [entropy, ..]) = (halves(simd, rows, 0), halves(simd, rows, 1));
        Self { acoustic, velocity: Vec3 { x, y, z }, entropy }
    }

    #[inline(always)]
    pub fn scatter(self, rows: &mut [NodeRow]) {
        let Vec3 { x, y, z } = self.velocity;
        store_halves([x, y, z, self.acoustic], rows, 1, 0);
        let entropy = self.entropy.to_array();
        for lane in 0..LANES {
            rows[lane].0[1].0[0] = entropy[lane];
        }
    }
}

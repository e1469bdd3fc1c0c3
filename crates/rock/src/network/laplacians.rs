//! Four Laplacians on the faces between voxels, one in each lane. Those of the velocity vanish at the walls, and that of the pressure has a conductance in each voxel.

use super::bricks::Brick;
use super::quad::Quad;
use super::tile::{Tile, Voxel, WALL};

/// How much harder a face holds the velocity across it than that along it, as the lattice's bulk viscosity does.
const STIFFNESS: f32 = 2.0;

pub(super) struct Laplacians {
    /// At the voxels, and at the guests.
    pub conductances: [Vec<f32>; 2],
}

/// The weights of a voxel's faces, and the places beyond them.
pub(super) struct Faces {
    pub weights: [Quad; 6],
    pub places: [usize; 6],
}

impl Laplacians {
    /// Lays out the greatest `weights` that the faces of a `brick`'s voxels can have. A wall lies half a voxel away,
    /// so it holds the velocity twice as hard as a neighbour does.
    #[inline(always)]
    pub fn load(&self, brick: &Brick, weights: &mut Tile) {
        let ([own, guests], weight) = (&self.conductances, |&conductance: &f32| {
            Quad::of(0.0, 1.0) * conductance + Quad::of(1.0, 0.0)
        });
        brick.lay_out(
            weights,
            own[brick.own.clone()].iter().map(weight),
            guests[brick.visiting.clone()].iter().map(weight),
        );
        weights[WALL] = Quad::of(2.0, 0.0);
    }
}

impl Faces {
    /// A face conducts as the tighter of its voxels does.
    #[inline(always)]
    pub fn of(voxel: Voxel, brick: &Brick, weights: &Tile) -> Self {
        let (own, shape) = (weights[voxel.place()] + Quad::of(1.0, 0.0), &brick.shape);
        let depth = f32::from(shape.dimensions == 3);
        let factors = [
            Quad([STIFFNESS, 1.0, 1.0, 1.0]),
            Quad([1.0, STIFFNESS, 1.0, 1.0]),
            Quad([1.0, 1.0, STIFFNESS, 1.0]) * depth,
        ];
        let place = |face: usize| voxel.beyond(face, shape);
        let weight = |face: usize| own.least(weights[place(face)]) * factors[face / 2];
        Self {
            weights: [weight(0), weight(1), weight(2), weight(3), weight(4), weight(5)],
            places: [place(0), place(1), place(2), place(3), place(4), place(5)],
        }
    }

    /// The Laplacians of a voxel with this value, in a `tile` whose wall is 0.
    #[inline(always)]
    pub fn product(&self, own: Quad, tile: &Tile) -> Quad {
        let flux = |face: usize| self.weights[face] * (own - tile[self.places[face] % tile.len()]);
        (flux(0) + flux(1)) + (flux(2) + flux(3)) + (flux(4) + flux(5))
    }

    /// The value that balances a `source` and some `faces`, of which the last is the one whose value was found last.
    #[inline(always)]
    pub fn relaxed<const N: usize>(&self, source: Quad, faces: [usize; N], tile: &Tile) -> Quad {
        let [a, b, c, d, e, f] = self.weights;
        let inverse = Quad::of(1.0, 1.0) / ((a + b) + (c + d) + (e + f));
        let mut sum = source;
        for face in faces {
            sum = sum + self.weights[face] * tile[self.places[face] % tile.len()];
        }
        sum * inverse
    }
}

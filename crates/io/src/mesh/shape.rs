//! The shapes of cells and faces. Corners are numbered as Gmsh numbers them.

use std::sync::LazyLock;

use haloflux_core::space::{cross, difference, dot};

/// A linear element. A sound cell is right-handed: in 2D its corners run anticlockwise, and in 3D
/// its first face does so when seen from the other corners.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Shape {
    /// Two corners.
    Line,
    /// Three corners.
    Triangle,
    /// Four corners, in turn.
    Quad,
    /// A triangle and an apex.
    Tet,
    /// A quad and an apex.
    Pyramid,
    /// A triangle, and another above it.
    Prism,
    /// A quad, and another above it.
    Hex,
}

/// Some corners of an element, a bit for each. It also stands for the point at their mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Corners(pub u8);

impl Corners {
    /// The set of these corners.
    pub fn of(corners: &[usize]) -> Self {
        Self(corners.iter().fold(0, |bits, corner| bits | 1 << corner))
    }

    /// Their numbers, rising.
    pub fn iter(self) -> impl Iterator<Item = usize> + Clone {
        (0..8).filter(move |corner| self.0 >> corner & 1 == 1)
    }

    /// The mean of what `at` gives for each.
    pub fn mean(self, at: impl Fn(usize) -> [f64; 3]) -> [f64; 3] {
        let sum = self.iter().map(at).fold([0.0; 3], haloflux_core::space::sum);
        haloflux_core::space::scaled(sum, 1.0 / f64::from(self.0.count_ones()))
    }
}

impl Shape {
    /// Every shape, in the order of their numbers.
    pub const ALL: [Self; 7] =
        [Self::Line, Self::Triangle, Self::Quad, Self::Tet, Self::Pyramid, Self::Prism, Self::Hex];

    /// How many corners it has.
    pub const fn corners(self) -> usize {
        [2, 3, 4, 4, 5, 6, 8][self as usize]
    }

    /// 1, 2 or 3.
    pub const fn dimensions(self) -> usize {
        [1, 2, 2, 3, 3, 3, 3][self as usize]
    }

    /// What several are called.
    pub const fn plural(self) -> &'static str {
        ["lines", "triangles", "quads", "tets", "pyramids", "prisms", "hexes"][self as usize]
    }

    /// Its number in VTK's files, and in SU2's.
    pub const fn vtk_type(self) -> u8 {
        [3, 5, 9, 10, 14, 13, 12][self as usize]
    }

    /// The shape of a face with so many corners.
    pub const fn of_face(corners: usize) -> Self {
        Self::ALL[corners - 2]
    }

    /// The triangle in 2D, and the tet in 3D.
    pub const fn simplex(dimensions: usize) -> Self {
        if dimensions == 2 { Self::Triangle } else { Self::Tet }
    }

    /// The corners of each face, anticlockwise from outside. In 2D the cell lies to their left.
    pub const fn faces(self) -> &'static [&'static [usize]] {
        match self {
            Self::Line => &[],
            Self::Triangle => &[&[0, 1], &[1, 2], &[2, 0]],
            Self::Quad => &[&[0, 1], &[1, 2], &[2, 3], &[3, 0]],
            Self::Tet => &[&[0, 2, 1], &[0, 1, 3], &[1, 2, 3], &[2, 0, 3]],
            Self::Pyramid => &[&[0, 3, 2, 1], &[0, 1, 4], &[1, 2, 4], &[2, 3, 4], &[3, 0, 4]],
            Self::Prism => &[&[0, 2, 1], &[3, 4, 5], &[0, 1, 4, 3], &[1, 2, 5, 4], &[2, 0, 3, 5]],
            Self::Hex => &[
                &[0, 3, 2, 1],
                &[4, 5, 6, 7],
                &[0, 1, 5, 4],
                &[1, 2, 6, 5],
                &[2, 3, 7, 6],
                &[3, 0, 4, 7],
            ],
        }
    }

    /// The corners at the ends of each edge.
    pub const fn edges(self) -> &'static [[usize; 2]] {
        match self {
            Self::Line => &[[0, 1]],
            Self::Triangle => &[[0, 1], [1, 2], [2, 0]],
            Self::Quad => &[[0, 1], [1, 2], [2, 3], [3, 0]],
            Self::Tet => &[[0, 1], [1, 2], [2, 0], [0, 3], [1, 3], [2, 3]],
            Self::Pyramid => &[[0, 1], [1, 2], [2, 3], [3, 0], [0, 4], [1, 4], [2, 4], [3, 4]],
            Self::Prism => {
                &[[0, 1], [1, 2], [2, 0], [3, 4], [4, 5], [5, 3], [0, 3], [1, 4], [2, 5]]
            }
            #[rustfmt::skip]
            Self::Hex => &[[0, 1], [1, 2], [2, 3], [3, 0], [4, 5], [5, 6], [6, 7], [7, 4], [0, 4], [1, 5], [2, 6], [3, 7]],
        }
    }

    /// The pairs of corners whose exchange turns it to the other hand.
    pub const fn mirror(self) -> &'static [[usize; 2]] {
        match self {
            Self::Line => &[[0, 1]],
            Self::Triangle | Self::Tet => &[[1, 2]],
            Self::Quad | Self::Pyramid => &[[1, 3]],
            Self::Prism => &[[1, 2], [4, 5]],
            Self::Hex => &[[1, 3], [5, 7]],
        }
    }

    /// The volume, or in 2D the area, of a cell with these corners. It is negative if the cell is
    /// left-handed. Quad faces are split about their centres.
    pub fn volume(self, corner: impl Fn(usize) -> [f64; 3]) -> f64 {
        let first = corner(0);
        let at = |nth: usize| difference(corner(nth), first);
        let cone = |face: &&[usize]| match **face {
            [a, b] => cross(at(a), at(b))[2] / 2.0,
            [a, b, c] if face.iter().all(|&nth| nth > 0) => dot(at(a), cross(at(b), at(c))) / 6.0,
            [a, b, c, d] => {
                let area = cross(difference(at(c), at(a)), difference(at(d), at(b)));
                dot(Corners::of(face).mean(at), area) / 6.0
            }
            _ => 0.0,
        };
        self.faces().iter().map(cone).sum()
    }

    /// Triangles or tets that fill it, and that meet those of its neighbours face to face.
    pub(super) fn simplices(self) -> &'static [Vec<Corners>] {
        static SIMPLICES: LazyLock<[Vec<Vec<Corners>>; 7]> =
            LazyLock::new(|| Shape::ALL.map(Shape::split_about_centres));
        &SIMPLICES[self as usize]
    }

    fn split_about_centres(self) -> Vec<Vec<Corners>> {
        let (all, one) = (Vec::from_iter(0..self.corners()), |&nth: &usize| Corners::of(&[nth]));
        if self.corners() == self.dimensions() + 1 {
            return vec![all.iter().map(one).collect()];
        }
        let of_face = |face: &&[usize]| match face.len() {
            4 => (0..4)
                .map(|nth| vec![one(&face[nth]), one(&face[(nth + 1) % 4]), Corners::of(face)])
                .collect(),
            _ => vec![face.iter().map(one).collect::<Vec<_>>()],
        };
        let bases = self.faces().iter().flat_map(of_face);
        bases.map(|base| [base, vec![Corners::of(&all)]].concat()).collect()
    }
}

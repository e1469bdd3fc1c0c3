//! Joins loose triangles at their corners, and finds which of them share edges.

use foldhash::{HashMap, HashMapExt};

use super::stl::Facet;
use super::{Bounds, Triangle, distance, length};

/// Corners on open edges that are nearer than this share of the surface's size are one. Six
/// printed digits leave gaps of this order.
const GAP: f64 = 1e-5;
/// Wider cracks, as between patches that were meshed apart, are closed only if that closes all.
const CRACKS: [f64; 2] = [1e-4, 1e-3];

/// One triangle's side.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct TriangleEdge {
    /// Its vertices, the lower first.
    pub ends: [u32; 2],
    pub triangle: u32,
    /// Whether the triangle runs from the lower to the higher.
    pub ascends: bool,
}

/// All sides, with those of one edge together.
pub(super) struct Edges(Vec<TriangleEdge>);

impl Edges {
    pub fn of(triangles: &[Triangle]) -> Self {
        let unsorted = || {
            (0..).zip(triangles).flat_map(|(triangle, &[a, b, c])| {
                [[a, b], [b, c], [c, a]].map(|[from, to]| TriangleEdge {
                    ends: [from.min(to), from.max(to)],
                    triangle,
                    ascends: from < to,
                })
            })
        };
        // A counting sort by the lower end leaves only a few sides to compare with each other.
        let vertices = triangles.as_flattened().iter().max().map_or(0, |&last| last as usize + 1);
        let mut next = vec![0; vertices + 1];
        unsorted().for_each(|side| next[side.ends[0] as usize + 1] += 1);
        (0..vertices).for_each(|vertex| next[vertex + 1] += next[vertex]);
        let mut sides = vec![TriangleEdge::default(); 3 * triangles.len()];
        for side in unsorted() {
            let place = &mut next[side.ends[0] as usize];
            sides[*place] = side;
            *place += 1;
        }
        sides
            .chunk_by_mut(|one, other| one.ends[0] == other.ends[0])
            .for_each(<[_]>::sort_unstable);
        Self(sides)
    }

    pub fn iter(&self) -> impl Iterator<Item = &[TriangleEdge]> {
        self.0.chunk_by(|one, other| one.ends == other.ends)
    }

    /// The edges with an odd number of triangles.
    pub fn open(&self) -> impl Iterator<Item = [u32; 2]> {
        self.iter().filter(|sides| sides.len() % 2 == 1).map(|sides| sides[0].ends)
    }
}

/// Gives the distinct corners, and each facet by the numbers of its own.
pub(super) fn numbered(facets: &[Facet]) -> (Vec<[f64; 3]>, Vec<Triangle>) {
    let (mut vertices, mut numbers) = (Vec::new(), HashMap::with_capacity(facets.len() / 2 + 2));
    let mut number = |corner: [f64; 3]| {
        // Adding zero makes -0 and 0 the same.
        *numbers.entry(corner.map(|along| (along + 0.0).to_bits())).or_insert_with(|| {
            vertices.push(corner);
            vertices.len() as u32 - 1
        })
    };
    let triangles = facets.iter().map(|facet| facet.map(&mut number)).collect();
    (vertices, triangles)
}

/// Closes gaps, and gives the triangles that have three vertices, and their edges.
pub(super) fn weld(vertices: &[[f64; 3]], mut triangles: Vec<Triangle>) -> (Vec<Triangle>, Edges) {
    triangles.retain(is_proper);
    let mut edges = Edges::of(&triangles);
    for share in [GAP].into_iter().chain(CRACKS) {
        let moves = close_gaps(vertices, &edges, share);
        if moves.is_empty() {
            continue;
        }
        let moved = |vertex| moves.get(&vertex).copied().unwrap_or(vertex);
        let joined: Vec<_> =
            triangles.iter().map(|triangle| triangle.map(moved)).filter(is_proper).collect();
        let joined_edges = Edges::of(&joined);
        if share == GAP || !joined.is_empty() && joined_edges.open().next().is_none() {
            (triangles, edges) = (joined, joined_edges);
        }
    }
    // A triangle that is there twice may be a slip, or the faces of two solids that touch.
    if edges.iter().any(|sides| sides.len() > 2) {
        let distinct = without_repeats(&triangles);
        let distinct_edges = Edges::of(&distinct);
        if distinct_edges.open().count() <= edges.open().count() {
            return (distinct, distinct_edges);
        }
    }
    (triangles, edges)
}

fn is_proper(&[a, b, c]: &Triangle) -> bool {
    a != b && b != c && c != a
}

fn without_repeats(triangles: &[Triangle]) -> Vec<Triangle> {
    let sorted = |triangle: &Triangle| {
        let mut corners = *triangle;
        corners.sort_unstable();
        corners
    };
    let mut distinct = triangles.to_vec();
    distinct.sort_by_cached_key(sorted);
    distinct.dedup_by_key(|triangle| sorted(triangle));
    distinct
}

/// For each vertex of an open edge that lies next to an earlier one, that one.
fn close_gaps(vertices: &[[f64; 3]], edges: &Edges, share: f64) -> HashMap<u32, u32> {
    let Bounds { min, max } = Bounds::of(vertices.iter().copied());
    let farthest = length(min).max(length(max));
    let gap = share * distance(min, max) + f64::from(f32::EPSILON) * farthest;
    let mut loose: Vec<u32> = edges.open().flatten().collect();
    loose.sort_unstable();
    loose.dedup();
    let (mut moves, mut bins) = (HashMap::new(), HashMap::<[i64; 3], Vec<u32>>::new());
    for vertex in loose {
        let point = vertices[vertex as usize];
        let bin = |shift: [f64; 3]| {
            [0, 1, 2]
                .map(|axis| ((point[axis] + shift[axis] - min[axis]) / (2.0 * gap)).floor() as i64)
        };
        let shift = |corner: u8| [1, 2, 4].map(|bit| if corner & bit == 0 { -gap } else { gap });
        let mut near = (0..8).filter_map(|corner| bins.get(&bin(shift(corner)))).flatten();
        match near.find(|&&other| distance(vertices[other as usize], point) <= gap) {
            Some(&other) => _ = moves.insert(vertex, other),
            None => bins.entry(bin([0.0; 3])).or_default().push(vertex),
        }
    }
    moves
}

//! Meshes on a grid, with walls between their cells, in SU2's format.

use std::collections::BTreeMap;

/// A box of quads or hexes from the origin, with cells of one `edge`.
pub struct GridMesh<'a> {
    pub cells: &'a [usize],
    pub edge: f64,
    /// Moves each node.
    pub warp: &'a dyn Fn([f64; 3]) -> [f64; 3],
}

impl GridMesh<'_> {
    pub fn new(cells: &[usize], edge: f64) -> GridMesh<'_> {
        GridMesh { cells, edge, warp: &|point| point }
    }

    /// `name` is asked about every face, inner ones too, by the axis across it and its middle before
    /// the warp. Outer faces that it does not name are `unnamed`.
    pub fn su2(&self, name: impl Fn(usize, [f64; 3]) -> Option<&'static str>) -> String {
        let dimensions = self.cells.len();
        let last = [0, 1, 2].map(|axis| self.cells.get(axis).copied().unwrap_or(0));
        let strides = [1, last[0] + 1, (last[0] + 1) * (last[1] + 1)];
        let nodes = 0..strides[2] * (last[2] + 1);
        let index = |node: usize| [0, 1, 2].map(|axis| node / strides[axis] % (last[axis] + 1));
        let point = |node: usize| index(node).map(|nth| nth as f64 * self.edge);
        let element = |node: usize, axes: &[usize]| {
            let square = |a: usize, b: usize| vec![0, a, a + b, b];
            let (kind, offsets) = match Vec::from_iter(axes.iter().map(|&axis| strides[axis]))[..] {
                [a] => (3, vec![0, a]),
                [a, b] => (9, square(a, b)),
                [a, b, c] => {
                    (12, [square(a, b), square(a, b).iter().map(|n| n + c).collect()].concat())
                }
                _ => unreachable!("a mesh has two or three axes"),
            };
            let corners =
                String::from_iter(offsets.iter().map(|offset| format!(" {}", node + offset)));
            axes.iter()
                .all(|&axis| index(node)[axis] < last[axis])
                .then(|| format!("{kind}{corners}\n"))
        };
        let cells = Vec::from_iter(
            nodes.clone().filter_map(|node| element(node, &[0, 1, 2][..dimensions])),
        );
        let mut markers: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (node, across) in
            nodes.clone().flat_map(|node| (0..dimensions).map(move |axis| (node, axis)))
        {
            let along = Vec::from_iter((0..dimensions).filter(|&axis| axis != across));
            let mut middle = point(node);
            along.iter().for_each(|&axis| middle[axis] += 0.5 * self.edge);
            if let Some((face, name)) =
                element(node, &along).and_then(|f| Some((f, name(across, middle)?)))
            {
                markers.entry(name).or_default().push(face);
            }
        }
        let mut text = format!(
            "NDIME= {dimensions}\nNELEM= {}\n{}NPOIN= {}\n",
            cells.len(),
            cells.concat(),
            nodes.len()
        );
        for node in nodes {
            text += &((self.warp)(point(node)).map(|along| along.to_string())[..dimensions]
                .join(" ")
                + "\n");
        }
        text += &format!("NMARK= {}\n", markers.len());
        for (name, faces) in markers {
            text +=
                &format!("MARKER_TAG= {name}\nMARKER_ELEMS= {}\n{}", faces.len(), faces.concat());
        }
        text
    }

    /// A duct along x from `in` to `out`, between `walls`. `inner` names the faces between cells.
    pub fn duct(&self, inner: impl Fn(usize, [f64; 3]) -> Option<&'static str>) -> String {
        self.su2(|axis, middle| {
            match (
                axis,
                is_at(middle[axis], 0.0),
                is_at(middle[axis], self.cells[axis] as f64 * self.edge),
            ) {
                (_, false, false) => inner(axis, middle),
                (0, true, _) => Some("in"),
                (0, _, true) => Some("out"),
                _ => Some("walls"),
            }
        })
    }
}

pub fn is_at(coordinate: f64, plane: f64) -> bool {
    (coordinate - plane).abs() < 1e-9
}

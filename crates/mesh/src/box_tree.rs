//! A tree of boxes, which finds the nearest of many things to a point.

use haloflux_core::space::Bounds;

const LEAF_ITEMS: usize = 4;
/// A box is passed over only if it is this much farther than the best, so that rounding never decides.
const MARGIN: f64 = 1.0 + 1e-9;

/// The items are halved again and again. The halves of the box at `n` are at `2n + 1` and `2n + 2`.
pub(crate) struct BoxTree {
    boxes: Vec<Bounds>,
    items: Vec<(Bounds, usize)>,
}

/// The square of the distance from a point to a box.
fn square(bounds: &Bounds, point: [f64; 3]) -> f64 {
    let gap =
        |axis: usize| (bounds.min[axis] - point[axis]).max(point[axis] - bounds.max[axis]).max(0.0);
    gap(0) * gap(0) + gap(1) * gap(1) + gap(2) * gap(2)
}

impl BoxTree {
    pub fn new(boxes: impl Iterator<Item = Bounds>) -> Self {
        let mut items = Vec::from_iter(boxes.zip(0..));
        let leaves = items.len().div_ceil(LEAF_ITEMS).next_power_of_two();
        let mut boxes = vec![Bounds::of([]); 2 * leaves];
        Self::build(&mut boxes, 0, &mut items);
        Self { boxes, items }
    }

    fn build(boxes: &mut [Bounds], nth: usize, items: &mut [(Bounds, usize)]) {
        boxes[nth] = Bounds::of(items.iter().flat_map(|item| [item.0.min, item.0.max]));
        if items.len() > LEAF_ITEMS {
            let (edges, middle) = (boxes[nth].edges(), items.len() / 2);
            let axis =
                (0..3).max_by(|&one, &other| edges[one].total_cmp(&edges[other])).unwrap_or(0);
            let place = |item: &(Bounds, usize)| item.0.min[axis] + item.0.max[axis];
            items.select_nth_unstable_by(middle, |one, other| place(one).total_cmp(&place(other)));
            let (low, high) = items.split_at_mut(middle);
            Self::build(boxes, 2 * nth + 1, low);
            Self::build(boxes, 2 * nth + 2, high);
        }
    }

    /// The least of `best` and of what `measure` gives for the items, which are squares of distances
    /// from `point`. An item whose box is farther than the least so far is not measured.
    pub fn least(
        &self,
        point: [f64; 3],
        best: f64,
        measure: &mut dyn FnMut(usize, f64) -> f64,
    ) -> f64 {
        self.search((0, &self.items), point, best, measure)
    }

    fn search(
        &self,
        (nth, items): (usize, &[(Bounds, usize)]),
        point: [f64; 3],
        mut best: f64,
        measure: &mut dyn FnMut(usize, f64) -> f64,
    ) -> f64 {
        if items.len() <= LEAF_ITEMS {
            for (bounds, item) in items {
                let near = square(bounds, point);
                best = if near <= MARGIN * best { best.min(measure(*item, near)) } else { best };
            }
            return best;
        }
        let (low, high) = items.split_at(items.len() / 2);
        let mut halves = [(2 * nth + 1, low), (2 * nth + 2, high)]
            .map(|half| (square(&self.boxes[half.0], point), half));
        if halves[1].0 < halves[0].0 {
            halves.swap(0, 1);
        }
        for (near, half) in halves {
            best =
                if near <= MARGIN * best { self.search(half, point, best, measure) } else { best };
        }
        best
    }
}

//! Stable sorts for set-up. The standard library compiles its sort anew for each element and order,
//! which takes a tenth of a second each time. These share one copy, and run about three times as long.

use std::cmp::Ordering;

/// Sorts `items` as [`slice::sort_by`] does.
pub fn sort_by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    let swaps = swaps(items.len(), &|one, other| compare(&items[one], &items[other]));
    swaps.iter().enumerate().for_each(|(place, &other)| items.swap(place, other));
}

/// Sorts `items` as [`slice::sort_by_key`] does.
pub fn sort_by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    sort_by(items, |one, other| key(one).cmp(&key(other)));
}

/// For each place in turn, the place with which to swap it.
fn swaps(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order = Vec::from_iter(0..len);
    order.sort_by(|&one, &other| compare(one, other));
    for place in 0..len {
        // An item that stood before `place` has been swapped on, perhaps several times.
        while order[place] < place {
            order[place] = order[order[place]];
        }
    }
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_is_that_of_the_standard_stable_sort() {
        for (len, keys) in [(0, 1), (1, 1), (7, 3), (100, 100), (1000, 17)] {
            let mut items = Vec::from_iter((0..len).map(|nth| (nth * nth * 31 % 101 % keys, nth)));
            let mut expected = items.clone();
            expected.sort_by_key(|item| item.0);
            sort_by_key(&mut items, |item| item.0);
            assert_eq!(items, expected);
        }
    }
}

//! One copy of std's sort for the whole crate.
//!
//! std compiles its sort anew for each element type and comparison, at about 10 KB and a fifth of a
//! second of every user's build each time. This sorts positions through a `dyn` comparison instead.

use std::cmp::Ordering;

/// Stable sorts that allocate, for code whose time is not in the comparisons.
pub(crate) trait OrderBy<T> {
    /// As `sort_by`.
    fn order_by(&mut self, compare: impl FnMut(&T, &T) -> Ordering);

    /// As `sort_by_key`.
    fn order_by_key<K: Ord>(&mut self, mut key: impl FnMut(&T) -> K) {
        self.order_by(|a, b| key(a).cmp(&key(b)));
    }
}

impl<T> OrderBy<T> for [T] {
    fn order_by(&mut self, mut compare: impl FnMut(&T, &T) -> Ordering) {
        let sources = sorted_positions(self.len(), &mut |a, b| compare(&self[a], &self[b]));
        permute(sources, &mut |a, b| self.swap(a, b));
    }
}

#[inline(never)]
fn sorted_positions(
    length: usize,
    compare: &mut dyn FnMut(usize, usize) -> Ordering,
) -> Vec<usize> {
    let mut positions = Vec::from_iter(0..length);
    positions.sort_by(|&a, &b| compare(a, b));
    positions
}

/// Brings the element at `sources[i]` to `i`, one cycle of the permutation at a time.
#[inline(never)]
fn permute(mut sources: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for start in 0..sources.len() {
        let mut at = start;
        loop {
            let source = std::mem::replace(&mut sources[at], at);
            if source == start {
                break;
            }
            swap(at, source);
            at = source;
        }
    }
}

#[test]
fn it_orders_as_std_s_stable_sort_does() {
    for (length, keys) in (0..70_u64).flat_map(|length| [(length, 3), (length, 1000)]) {
        let key = |n: &u64| (n + length).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(20) % keys;
        let (mut ours, mut expected) = (Vec::from_iter(0..length), Vec::from_iter(0..length));
        ours.order_by_key(key);
        expected.sort_by_key(key);
        assert_eq!(ours, expected);
    }
}

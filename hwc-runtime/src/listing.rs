//! Lists in sentences.

use std::fmt::Display;

/// How many items a sentence names.
const MOST: usize = 8;

/// `a, b and c`, or the first few `and 5 more`.
pub fn listed(items: impl IntoIterator<Item = impl Display>) -> String {
    let mut items = items.into_iter();
    let mut named: Vec<_> = items.by_ref().take(MOST).map(|item| item.to_string()).collect();
    let last = match items.count() {
        0 => named.pop().unwrap_or_default(),
        more => format!("{more} more"),
    };
    if named.is_empty() { last } else { format!("{} and {last}", named.join(", ")) }
}

#[test]
fn a_list_ends_in_its_last_item_or_in_how_many_more_there_are() {
    assert_eq!([0, 1, 3].map(|count| listed(0..count)), ["", "0", "0, 1 and 2"]);
    assert_eq!(listed(0..8), "0, 1, 2, 3, 4, 5, 6 and 7");
    assert_eq!(listed(0..10), "0, 1, 2, 3, 4, 5, 6, 7 and 2 more");
}

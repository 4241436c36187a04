use hwc::hwc_scope;

use crate::support::isolated;
use crate::*;

#[test]
fn a_name_past_the_limit_is_counted_in_one_other_row() {
    isolated(|| {
        for length in [1024, 1025, 5000] {
            hwc_scope!("é".repeat(length / 2) + &"x".repeat(length % 2), WALL_TIME);
        }
        let profile = hwc::snapshot();
        assert_eq!(
            [&"é".repeat(512), "(other)"].map(|name| category(&profile, name).calls),
            [1, 2]
        );
        assert_note(&profile, "1024 bytes");
    });
}

#[test]
fn a_tree_past_its_depth_keeps_every_category_and_still_opens() {
    fn level(depth: u64) {
        hwc_scope!(depth.to_string(), ALLOCATIONS, flops = 1);
        if depth < 299 {
            level(depth + 1);
        }
    }
    isolated(|| {
        level(0);
        let profile = Profile::from_json(hwc::snapshot().to_json().as_bytes()).unwrap();
        assert_eq!(
            (profile.categories.len(), profile.walk().map(|(depth, _)| depth).max()),
            (300, Some(199))
        );
        assert_eq!(counts(category(&profile, "250")), [1, 49, 1]);
        assert_note(&profile, "200 levels");
    });
}

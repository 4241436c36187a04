//! Whatever the reader takes can be merged, shown harmlessly, saved and read again.
#![no_main]

use hwc_runtime::profile::{Merger, Profile};
use hwc_runtime::report::{Sort, Table, View};

fn check(profile: &Profile) {
    let flat = Table::new(profile).view(View::Flat).sort(Sort::SelfTime).filter("a").max_rows(2);
    for text in [profile.to_string(), flat.to_string()] {
        assert!(!text.contains(|c: char| c.is_control() && c != '\n'));
    }
    Profile::from_json(profile.to_json().as_bytes()).expect("a saved profile reopens");
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // A zero byte separates files.
    let files = bytes.split(|&byte| byte == 0).take(3);
    let mut merger = Merger::new();
    for profile in files.filter_map(|file| Profile::from_json(file).ok()) {
        check(&profile);
        merger.add(profile.clone());
        merger.add(profile);
    }
    check(&merger.finish());
});

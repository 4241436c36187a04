//! Whatever the reader takes can be merged, subtracted, shown harmlessly, saved and read again.
#![no_main]

use hwc_runtime::profile::{Merger, Profile};
use hwc_runtime::report::{Sort, Table, View, thread_rows};

fn check(profile: &Profile) {
    let flat = Table::new(profile).view(View::Flat).sort(Sort::SelfTime).filter("a").max_rows(2);
    let threads = thread_rows(profile);
    let narrow = Table::new(profile).width(Some(64));
    for table in [Table::new(profile), flat, narrow.clone(), narrow.by_thread(&threads)] {
        let text = table.to_string();
        assert!(!text.contains(|c: char| c.is_control() && c != '\n'));
    }
    Profile::from_json(profile.to_json().as_bytes()).expect("a saved profile reopens");
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // A zero byte separates files.
    let files = bytes.split(|&byte| byte == 0).take(3);
    let mut merger = Merger::new();
    let mut earlier = None;
    for profile in files.filter_map(|file| Profile::from_json(file).ok()) {
        check(&profile);
        check(&profile.since(earlier.as_ref().unwrap_or(&profile)));
        earlier = Some(profile.clone());
        merger.add(profile.clone());
        merger.add(profile);
    }
    check(&merger.finish());
});

//! Any text parses or is refused at a column inside it, and a value is finite or an error.
#![no_main]

use hwc_runtime::profile::{Definition, Formula};

libfuzzer_sys::fuzz_target!(|text: &str| {
    match text.parse::<Formula>() {
        Ok(formula) => {
            assert_eq!(formula.to_string().parse().as_ref(), Ok(&formula));
            let value = formula.eval_with(&[2.0, 0.0, -1.5, f64::MAX, f64::NAN], &[8.0]);
            assert!(value.into_iter().all(f64::is_finite));
        }
        Err(error) => assert!((1..=text.chars().count() + 1).contains(&error.column())),
    }
    for error in Definition::parse_list(text).into_iter().filter_map(Result::err) {
        assert!(!error.to_string().is_empty());
    }
});

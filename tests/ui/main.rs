//! Each mistake gives one error, at the culprit. `TRYBUILD=overwrite` renews the expected text.

/// The compiler whose wording `worded_by_rustc` has. `.ci/suites/macros` counts and locates those
/// errors with any compiler.
const SAME_COMPILER: bool = rustversion::cfg!(stable(1.95));

#[test]
fn each_mistake_gives_its_error() {
    let cases = trybuild::TestCases::new();
    cases.compile_fail("tests/ui/worded_by_hwc/*.rs");
    if SAME_COMPILER {
        cases.compile_fail("tests/ui/worded_by_rustc/*.rs");
    } else {
        eprintln!("skipped: the errors that rustc words, which are kept as 1.95 words them");
    }
}

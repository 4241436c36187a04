//! `hwc_scope!` as a statement and around a block.

use std::borrow::Cow;
use std::fmt::Debug;
use std::num::ParseIntError;

use hwc::hwc_scope;

use crate::observe::{Drops, ENABLED, assert_calls, assert_total, category};

#[test]
fn a_statement_lasts_to_the_end_of_its_block() {
    {
        hwc_scope!("first statement");
        hwc_scope!("second statement", PAPI_TOT_CYC, "cache-misses", flops = 5, bytes = 6,);
        for name in ["first statement", "second statement"] {
            assert_eq!(category(name)["open"].as_u64(), ENABLED.then_some(1));
        }
    }
    assert_calls("first statement", 1);
    assert_total("second statement", "DECLARED_BYTES", 6.0);
}

#[test]
fn a_block_s_value_and_exits_pass_through() {
    fn sum(words: &[&str]) -> Result<u8, ParseIntError> {
        let mut sum = 0;
        for &word in words {
            sum += hwc_scope!("exits of a block", {
                match word {
                    "return" => return Ok(100),
                    "break" => break,
                    "continue" => continue,
                    _ => word.parse::<u8>()?,
                }
            });
        }
        Ok(sum)
    }
    assert_eq!(sum(&["1", "continue", "2", "break", "4"]), Ok(3));
    assert_eq!(sum(&["return"]), Ok(100));
    assert!(sum(&["x"]).is_err());
    assert_calls("exits of a block", 6);
}

#[test]
fn a_block_may_always_diverge() {
    fn first_even(values: &[u8]) -> u8 {
        let Some(even) = values.iter().find(|&value| value % 2 == 0) else {
            hwc_scope!("diverges", { return 0 })
        };
        *even
    }
    assert_eq!(first_even(&[1]), 0);
    assert_calls("diverges", 1);
}

#[test]
fn a_block_coerces_to_the_type_expected_of_it() {
    let number = std::hint::black_box(false);
    let boxed: Box<dyn Debug> =
        hwc_scope!("coerces", { if number { Box::new(1) } else { Box::new("one") } },);
    assert_eq!(format!("{boxed:?}"), "\"one\"");
}

#[test]
fn a_block_s_values_drop_as_in_a_plain_block() {
    let plain = Drops::during(|drops| {
        let _size = {
            let _local = drops.value("local");
            drops.value("tail").size()
        } + drops.value("after").size();
    });
    let measured = Drops::during(|drops| {
        let _size = hwc_scope!("drops of a block", {
            let _local = drops.value("local");
            drops.value("tail").size()
        }) + drops.value("after").size();
    });
    assert_eq!(measured, plain);
}

#[test]
fn each_run_time_name_is_its_own_category() {
    const CONSTANT: &str = "level 0";
    for depth in [1, 2, 2] {
        hwc_scope!(format!("level {depth}"));
    }
    let owned = String::from("level 3");
    hwc_scope!(owned, {});
    hwc_scope!(&owned, {});
    hwc_scope!(owned.as_str(), {});
    hwc_scope!(Cow::from(owned), {});
    hwc_scope!(CONSTANT, {});
    hwc_scope!(concat!("level ", 0), {});
    hwc_scope!(name = "level 0", {});
    for (depth, calls) in [3, 1, 2, 4].iter().enumerate() {
        assert_calls(&format!("level {depth}"), *calls);
    }
}

#[test]
fn a_name_is_not_borrowed_while_its_scope_runs() {
    let mut name = String::from("before");
    {
        hwc_scope!(name);
        name.push_str(" and after");
    }
    assert_calls("before", 1);
    assert_calls(&name, 0);
}

#[test]
fn skip_measures_nothing() {
    assert_eq!(hwc_scope!("skipped block", skip, { 1 + 1 }), 2);
    assert_calls("skipped block", 0);
}

#[test]
fn it_works_inside_macro_rules() {
    macro_rules! stage {
        ($name:expr, $event:ident, $body:block) => {
            hwc_scope!($name, $event, $body)
        };
        ($name:literal) => {
            hwc_scope!($name);
        };
    }
    {
        stage!("wrapped statement");
        assert_eq!(stage!("wrapped block", WALL_TIME, { 3 }), 3);
        assert_eq!(category("wrapped statement")["open"].as_u64(), ENABLED.then_some(1));
    }
    assert_calls("wrapped block", 1);
}

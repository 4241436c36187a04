//! The attribute on an `impl`, a `trait` and a `mod`.

use hwc::{count_events, count_events as measure};

use crate::asynchronous::finish;
use crate::observe::{ENABLED, assert_calls, assert_total, category};

struct Grid(usize);

#[count_events(PAPI_BR_INS)]
impl Grid {
    const UNIT: Grid = if 1 < 2 { Grid(1) } else { Grid(0) };
    const PICK: fn(&Grid) -> usize = Grid::constant;

    fn plain(&self) -> usize {
        self.0
    }

    const fn constant(&self) -> usize {
        self.0
    }

    #[count_events(skip)]
    fn skipped(&self) -> usize {
        self.0
    }

    #[hwc::count_events(PAPI_BR_MSP, flops = self.0)]
    fn overridden(&self) -> usize {
        self.0
    }

    #[cfg_attr(test, measure(name = "aliased"))]
    fn aliased(&self) -> usize {
        self.0
    }

    #[cfg_attr(not(test), count_events(skip))]
    fn not_skipped<F: Fn() -> [u8; 2]>(make: F) -> std::array::IntoIter<u8, { 1 + 1 }> {
        IntoIterator::into_iter(make())
    }
}

#[test]
fn each_method_is_counted_once_by_its_nearest_attribute() {
    let grid = Grid::UNIT;
    let sum =
        grid.plain() + Grid::PICK(&grid) + grid.skipped() + grid.overridden() + grid.aliased();
    assert_eq!(sum + Grid::not_skipped(|| [0; 2]).len(), 7);

    let name = |method| format!("macros::containers::Grid::{method}");
    let counted = [("plain", 1), ("overridden", 1), ("not_skipped", 1)];
    for (method, calls) in counted.iter().chain(&[("constant", 0), ("skipped", 0), ("aliased", 0)])
    {
        assert_calls(&name(*method), *calls);
    }
    assert_calls("aliased", 1);
    assert_total(&name("overridden"), "DECLARED_FLOPS", 1.0);
    let has = |method, event: &str| category(&name(method))["metrics"][event].is_object();
    assert_eq!([has("plain", "PAPI_BR_INS"), has("overridden", "PAPI_BR_MSP")], [ENABLED; 2]);
    assert!(!has("overridden", "PAPI_BR_INS"));
}

#[count_events(WALL_TIME)]
mod outer {
    #![allow(clippy::unused_self)]
    use std::ops::{Add, Not};

    pub static ONE: u8 = if 1 > 2 { 0 } else { 1 };

    pub struct Thing;

    pub trait Shape {
        type Size: Add<Output = u8>;
        fn required(&self) -> u8;
        fn provided(&self) -> u8 {
            self.required()
        }
    }

    impl Shape for Thing {
        type Size = u8;
        fn required(&self) -> u8 {
            inner::deep()
        }
    }

    impl Thing {
        #[count_events(skip)]
        pub fn skipped(&self) -> bool {
            false.not()
        }
    }

    mod inner {
        pub(super) fn deep() -> u8 {
            super::ONE
        }
    }

    #[count_events(skip)]
    pub mod quiet {
        pub fn unseen() {}

        #[hwc::count_events]
        pub fn seen() {}
    }
}

#[test]
fn a_module_s_attribute_reaches_all_that_is_in_it() {
    use outer::Shape;
    assert_eq!(outer::Thing.provided(), 1);
    assert!(outer::Thing.skipped());
    outer::quiet::unseen();
    outer::quiet::seen();

    assert_calls("macros::containers::outer::Shape::provided", 1);
    assert_calls("<macros::containers::outer::Thing as Shape>::required", 1);
    assert_calls("macros::containers::outer::inner::deep", 1);
    assert_calls("macros::containers::outer::Thing::skipped", 0);
    assert_calls("macros::containers::outer::quiet::unseen", 0);
    assert_calls("macros::containers::outer::quiet::seen", 1);
}

#[count_events]
mod importing {
    use hwc::count_events;

    #[count_events(name = "imported")]
    pub fn run() {}
}

#[count_events]
mod globbing {
    #[allow(clippy::wildcard_imports)]
    use super::*;

    #[count_events(name = "globbed")]
    pub fn run() {}
}

#[test]
fn a_module_may_import_the_attribute_itself() {
    importing::run();
    globbing::run();
    assert_calls("imported", 1);
    assert_calls("globbed", 1);
}

macro_rules! module_of {
    ($visibility:vis $name:ident $body:block $($item:item)*) => {
        #[count_events]
        mod fragments {
            $($item)*
            $visibility fn $name() -> u8 $body
            pub fn last() {}
        }
    };
}

module_of! {
    pub(crate) from_parts { whole() }
    const TWO: u8 = 2;
    #[inline] fn whole() -> u8 { TWO + own() }
    #[count_events(name = "own")] fn own() -> u8 { 1 }
}

#[test]
fn items_may_be_fragments_of_macro_rules() {
    assert_eq!(fragments::from_parts(), 3);
    fragments::last();
    for (function, calls) in [("from_parts", 1), ("whole", 1), ("last", 1), ("own", 0)] {
        assert_calls(&format!("macros::containers::fragments::{function}"), calls);
    }
    assert_calls("own", 1);
}

#[test]
fn fragments_keep_their_precedence() {
    macro_rules! doubled {
        ($sum:expr, $object:ty) => {{
            #[count_events]
            mod doubled {
                pub const CONSTANT: usize = 2 * $sum;
                pub fn function(_: &$object) -> usize {
                    let _: &$object = &0;
                    2 * $sum
                }
                pub async fn future(bytes: [u8; 2 * $sum]) -> usize {
                    std::future::ready(bytes.len()).await + 2 * $sum
                }
            }
            let block = hwc::hwc_scope!("doubled", flops = usize::max(0, 2 * $sum), { 2 * $sum });
            [doubled::CONSTANT, doubled::function(&0), finish(doubled::future([0; 6])), block]
        }};
    }
    assert_eq!(doubled!(1 + 2, dyn Send + Sync), [6, 6, 12, 6]);
    assert_total("doubled", "DECLARED_FLOPS", 6.0);
}

#[test]
fn of_two_attributes_on_one_function_the_inner_counts() {
    #[count_events(name = "stacked outer")]
    #[count_events(name = "stacked inner")]
    fn run() {}
    run();
    assert_calls("stacked outer", 0);
    assert_calls("stacked inner", 1);
}

hwc::count_all! {
#![count_events(PAPI_BR_INS, all_threads)]

struct Filed(u8);

impl Filed {
    const fn constant() -> Self {
        Self(1)
    }

    fn method(&self) -> u32 {
        u32::from(self.0) * line!()
    }
}

#[count_events(skip)]
fn skipped_in_file() {}

fn free_in_file() {}
}

const AFTER_THE_FILE: u32 = line!();

#[test]
fn count_all_covers_its_items_and_leaves_them_where_they_are() {
    hwc::count_all! { fn without_arguments() {} }
    without_arguments();
    skipped_in_file();
    free_in_file();
    assert_eq!(Filed::constant().method(), AFTER_THE_FILE - 10);
    for (name, calls) in [("Filed::method", 1), ("free_in_file", 1), ("skipped_in_file", 0)] {
        assert_calls(&format!("macros::containers::{name}"), calls);
    }
    let test = "count_all_covers_its_items_and_leaves_them_where_they_are";
    assert_calls(&format!("macros::containers::{test}::without_arguments"), 1);
    let metrics = &category("macros::containers::free_in_file")["metrics"];
    assert_eq!(metrics["PAPI_BR_INS"].is_object(), ENABLED);
}

//! Default names, from the compiler that runs the tests.

use hwc::count_events;

use crate::observe::assert_calls;

struct Solver<'a, T, const N: usize>(&'a [T; N]);
struct Other;

#[count_events]
trait Step<Argument = ()> {
    fn run(&self) {}
}

#[count_events]
impl<'a, T, const N: usize> Solver<'a, T, N> {
    fn new(values: &'a [T; N]) -> Self {
        Solver(values)
    }

    async fn wait(&self) -> usize {
        std::future::ready(self.0.len()).await
    }
}

#[count_events]
impl Other {
    fn new() -> Self {
        Other
    }
}

#[count_events]
impl<T, const N: usize> Step<u8> for Solver<'_, T, N> {
    fn run(&self) {}
}

impl Step for Other {}

#[count_events]
mod elsewhere {
    impl super::Other {
        pub fn r#move(self) -> Self {
            self
        }
    }

    impl<T> super::Step for &mut [Vec<T>] {
        fn run(&self) {}
    }
}

#[tokio::test]
async fn a_method_is_named_after_its_type_without_generic_arguments() {
    assert_eq!(Solver::new(&[1_u8]).wait().await + Solver::new(&[1.0, 2.0]).wait().await, 3);
    Other::new().r#move();
    assert_calls("macros::names::Solver::new", 2);
    assert_calls("macros::names::Solver::wait", 2);
    assert_calls("macros::names::Other::new", 1);
    assert_calls("macros::names::Other::move", 1);
}

#[test]
fn a_trait_s_method_has_the_trait_added() {
    Solver(&[1]).run();
    Other.run();
    Step::run(&[vec![1]].as_mut_slice());
    assert_calls("<macros::names::Solver as Step>::run", 1);
    assert_calls("macros::names::Step::run", 1);
    assert_calls("<&mut [alloc::vec::Vec] as Step>::run", 1);
}

#[test]
fn nested() {
    let closure = || {
        #[count_events]
        fn inner() {}
        inner();
    };
    closure();
    assert_calls("macros::names::nested::inner", 1);
}

mod renamed {
    pub(crate) use hwc as profiler;
}

#[test]
fn the_crate_may_be_a_re_export() {
    #[count_events(PAPI_TOT_INS, name = "re-exported", crate = renamed::profiler)]
    fn run() {
        renamed::profiler::hwc_scope!("re-exported scope", PAPI_TOT_INS);
    }
    run();
    assert_calls("re-exported", 1);
    assert_calls("re-exported scope", 1);
}

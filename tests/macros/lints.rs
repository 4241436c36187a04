//! The macros add no warning and hide none. An expectation that fails is an error in these tests.
#![forbid(unsafe_code)]
#![deny(unreachable_code, unused_results, single_use_lifetimes, let_underscore_drop)]

use hwc::{count_events, hwc_scope};

#[count_events]
#[expect(dead_code)]
fn never_called() {}

#[count_events]
#[expect(dead_code)]
async fn never_awaited() {
    std::future::ready(()).await;
}

#[expect(dead_code, reason = "compiling them is the test")]
#[allow(clippy::unused_async)]
#[count_events(PAPI_TOT_CYC, sample = 2)]
mod warned {
    use hwc::hwc_scope;

    #[expect(unconditional_recursion)]
    fn endless() -> u8 {
        endless()
    }

    #[expect(unused_variables)]
    fn unused_argument(spare: u8) {}

    #[expect(unused_variables)]
    async fn unused_async_argument(spare: u8) {}

    #[expect(unused_variables)]
    async fn unused_in_pattern((spare, _): (u8, u8)) {}

    async fn expected_on_argument(#[expect(unused_variables)] spare: u8) {}

    #[expect(unused_mut)]
    async fn needless_mut(mut value: u8) -> u8 {
        value
    }

    #[expect(unreachable_code)]
    fn unreachable_in_block() {
        hwc_scope!("unreachable", {
            return;
            unused_argument(1);
        });
    }

    #[expect(clippy::needless_return)]
    fn needless_return(x: u8) -> u8 {
        if x == 0 { 1 } else { return 2 }
    }

    #[expect(clippy::needless_return)]
    async fn needless_async_return(x: u8) -> Result<u8, u8> {
        if x == 0 { Ok(1) } else { return Err(2) }
    }

    #[expect(clippy::ptr_arg)]
    async fn borrowed_vec(x: &Vec<u8>) -> usize {
        x.len()
    }

    #[expect(unused_must_use)]
    fn result_of_block() {
        hwc_scope!("ignored", { "1".parse::<u8>() });
    }

    #[expect(unused_must_use)]
    fn future_of_block() {
        hwc_scope!("not awaited", async {});
    }
}

#[expect(dead_code, reason = "compiling them is the test")]
#[allow(clippy::unused_async)]
#[rustfmt::skip]
mod unwarned {
    use super::{count_events, hwc_scope};

    #[count_events(flops = only_declared)]
    fn declared(only_declared: u64) {}

    #[count_events(flops = only_declared + x * y)]
    async fn declared_async(only_declared: u64, (x, y): (u64, u64), _spare: u8) {}

    #[count_events(flops = values.next().unwrap_or(0))]
    async fn mutated(mut values: std::ops::Range<u8>) {}

    #[count_events]
    fn one_line() -> u8 { 1 }

    #[count_events]
    async fn one_line_async() -> u8 { 1 }

    #[count_events]
    async fn yields_a_future() -> std::future::Ready<u8> { std::future::ready(1) }

    macro_rules! returning {
        ($name:ident, $ty:ty) => {
            #[count_events]
            async fn $name() -> $ty { loop { std::future::pending::<()>().await } }
        };
    }
    returning!(never_as_a_fragment, !);

    fn named(only_a_name: &str) -> u8 { hwc_scope!(only_a_name, { 1 }) }
}

#[count_events]
#[no_implicit_prelude]
#[expect(dead_code, reason = "compiling it is the test")]
mod without_prelude {
    struct Some;
    struct None;

    async fn names_of_the_expansion(task: u8, output: u8, (value, _guard): (u8, u8)) -> u8 {
        ::hwc::hwc_scope!("bare", flops = 1, async { task + output + value }).await
    }
}

#[count_events]
#[expect(dead_code, non_upper_case_globals, reason = "compiling it is the test")]
mod with_statics {
    static task: u8 = 1;
    static output: u8 = 2;
    static ticket: u8 = 3;
    const value: u8 = 4;
    const guard: u8 = 5;
    const _guard: u8 = 6;
    const slot: u8 = 7;
    const argument_0: u8 = 8;

    fn plain() -> u8 {
        hwc::hwc_scope!("statement");
        hwc::hwc_scope!("block", { guard + value })
    }

    async fn asynchronous((a, _): (u8, u8)) -> impl Fn(u8) -> u8 {
        let sum = hwc::hwc_scope!("async", async { task + output + ticket }).await;
        move |b| a + b + sum + slot + argument_0
    }
}

//! The procedural macros of hwc. Depend on `hwc`, which re-exports and documents them.
//!
//! `options` parses the arguments and `item` finds the outline of what is annotated; bodies stay
//! raw tokens. `site` writes the code that starts a measurement. `attribute` and `scope` put it in
//! place, through `async_fn`, `returned_future` or `value` where the function's shape calls for it.

mod amount;
mod async_fn;
mod attribute;
mod fragment;
mod item;
mod options;
mod returned_future;
mod scope;
mod site;
mod value;

use proc_macro::TokenStream;

/// Whether an expansion measures, or only has its arguments checked. It depends on the target as
/// well as on a feature, so each macro comes in both forms and `hwc` re-exports one.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Measure,
    Idle,
}

#[allow(missing_docs, reason = "rustdoc would append this to the text on hwc's re-export")]
#[proc_macro_attribute]
pub fn count_events(arguments: TokenStream, item: TokenStream) -> TokenStream {
    attribute::expand(Mode::Measure, arguments.into(), item.into()).into()
}

#[allow(missing_docs, reason = "rustdoc would append this to the text on hwc's re-export")]
#[proc_macro_attribute]
pub fn idle_count_events(arguments: TokenStream, item: TokenStream) -> TokenStream {
    attribute::expand(Mode::Idle, arguments.into(), item.into()).into()
}

/// The body of `count_all!`, which passes `$crate` first.
#[proc_macro]
pub fn all(input: TokenStream) -> TokenStream {
    attribute::expand_all(input.into()).into()
}

/// The body of `hwc_scope!`, which passes `$crate` first.
#[proc_macro]
pub fn scope(input: TokenStream) -> TokenStream {
    scope::expand(Mode::Measure, input.into()).into()
}

/// The body of `hwc_scope!` where nothing is recorded.
#[proc_macro]
pub fn idle_scope(input: TokenStream) -> TokenStream {
    scope::expand(Mode::Idle, input.into()).into()
}

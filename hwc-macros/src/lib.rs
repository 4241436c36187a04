//! The procedural macros of hwc. Depend on `hwc`, which re-exports and documents them.
//!
//! `options` parses the arguments and `item` finds the outline of what is annotated; bodies stay
//! raw tokens. `site` writes the code that starts a measurement, and `attribute`, `future` and
//! `scope` put it in place.

mod amount;
mod attribute;
mod fragment;
mod future;
mod item;
mod options;
mod scope;
mod site;
mod value;

use proc_macro::TokenStream;

/// Whether expansions measure, or only have their arguments checked.
const ENABLED: bool = cfg!(feature = "enabled");

#[allow(missing_docs, reason = "rustdoc would append this to the text on hwc's re-export")]
#[proc_macro_attribute]
pub fn count_events(arguments: TokenStream, item: TokenStream) -> TokenStream {
    attribute::expand(arguments.into(), item.into()).into()
}

/// What `count_events` on an `impl`, `trait` or `mod` leaves on the items in it. It stands last,
/// so an item's own `count_events` runs first and removes it, under whatever name or `cfg_attr`.
#[proc_macro_attribute]
pub fn inherited_count_events(arguments: TokenStream, item: TokenStream) -> TokenStream {
    attribute::expand(arguments.into(), item.into()).into()
}

/// The body of `hwc_scope!`, which passes `$crate` first.
#[proc_macro]
pub fn scope(input: TokenStream) -> TokenStream {
    scope::expand(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

//! `#[count_events]`.

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Error, Result};

use crate::fragment::{printed, trees};
use crate::item::{Attribute, Body, Function, Item, Kind, word};
use crate::options::Options;
use crate::returned_future::Tail;
use crate::site::{Site, hidden};
use crate::{Mode, async_fn, value};

/// The attribute's other name, under which an `impl`, `trait` or `mod` leaves it on its items. It
/// stands last, so an item's own attribute runs first and removes it, under whatever name.
const INHERITED: &str = "inherited_count_events";

/// On a mistake it gives the error and the item as it was, so that no other error follows.
pub fn expand(mode: Mode, arguments: TokenStream, tokens: TokenStream) -> TokenStream {
    let mut item = Item::new(&trees(tokens));
    let inherited = take_inherited(&mut item);
    annotate(mode, arguments, inherited, &item).unwrap_or_else(|error| {
        let error = error.into_compile_error();
        quote!(#error #item)
    })
}

/// `count_all!`, whose input is `$crate`, then perhaps `#![count_events(..)]`, then items.
pub fn expand_all(input: TokenStream) -> TokenStream {
    let mut input = input.into_iter();
    let krate = input.next().into_token_stream();
    let mut body = Body::of(&Group::new(Delimiter::Brace, input.collect()));
    let handed_down = options_of_all(&body.inner_attributes).and_then(|mut options| {
        options.default_crate(krate);
        if options.skip.is_some() { Ok(()) } else { hand_down(&options, &mut body) }
    });
    let (error, items) = (handed_down.err().map(Error::into_compile_error), body.tokens);
    quote!(#error #(#items)*)
}

fn options_of_all(inner_attributes: &[TokenTree]) -> Result<Options> {
    let meta = match inner_attributes {
        [] => return Ok(Options::default()),
        [_, _, TokenTree::Group(brackets)] => crate::item::meta(brackets.stream()),
        _ => None,
    };
    match meta {
        Some((name, arguments)) if name == "count_events" => {
            syn::parse2(arguments.unwrap_or_default())
        }
        _ => Err(Error::new(
            inner_attributes[0].span(),
            "only one `#![count_events(..)]` can open `count_all!`; put the rest above it",
        )),
    }
}

/// Removes what enclosing attributes left on the item, and gives the nearest one's arguments.
fn take_inherited(item: &mut Item) -> Option<TokenStream> {
    let inherited = item.attributes.extract_if(.., |attribute| is_called(attribute, INHERITED));
    inherited.last()?.meta()?.1
}

fn annotate(
    mode: Mode,
    arguments: TokenStream,
    inherited: Option<TokenStream>,
    item: &Item,
) -> Result<TokenStream> {
    let mut options: Options = syn::parse2(arguments)?;
    if let Some(inherited) = inherited {
        options.krate = options.krate.or(syn::parse2::<Options>(inherited)?.krate);
    }
    let overridden = item.attributes.iter().any(|attribute| is_called(attribute, "count_events"));
    if options.skip.is_some() || overridden {
        return Ok(item.to_token_stream());
    }
    let kind = item.kind();
    if let Some(obstacle) = obstacle(item, &kind) {
        return Err(obstacle);
    }
    if let Kind::Function(function) = kind {
        return annotate_function(mode, &options, &function, item);
    }
    let mut item = item.clone();
    if let Some(body) = &mut item.body {
        hand_down(&options, body)?;
        if matches!(kind, Kind::Module) {
            // For `#[count_events(skip)]` inside. A glob yields to the module's own imports.
            let krate = options.krate();
            body.tokens.extend(quote!(use #krate::__private::attribute::*;));
        }
    }
    Ok(item.into_token_stream())
}

/// Why an item cannot be measured: an error if it is annotated itself, else it is passed over.
fn obstacle(item: &Item, kind: &Kind) -> Option<Error> {
    let (span, message) = match kind {
        Kind::Other => (
            Span::call_site(),
            "`count_events` goes on a function, an `impl`, a `trait` or a `mod`",
        ),
        Kind::Function(Function { constness: Some(span), .. }) => {
            (*span, "a `const fn` cannot be measured; put `hwc_scope!` around the call")
        }
        Kind::Function(function) if item.body.is_none() => {
            (function.name, "a function with no body cannot be measured; annotate its `impl`")
        }
        Kind::Function(function) if item.attributes.iter().any(is_naked) => {
            (function.name, "a naked function cannot be measured; put `hwc_scope!` around the call")
        }
        _ if item.body.is_none() => (Span::call_site(), "only an inline `mod` can be annotated"),
        _ => return None,
    };
    Some(Error::new(span, message))
}

fn annotate_function(
    mode: Mode,
    options: &Options,
    function: &Function,
    item: &Item,
) -> Result<TokenStream> {
    let macros_follow = item.attributes.iter().any(may_be_macro);
    let site = Site::new(options, function.name).in_function(written_name(item, function));
    let mut idle = item.clone();
    idle.body.iter_mut().for_each(|body| body.prepend(site.checks()));
    if mode == Mode::Idle {
        return Ok(idle.into_token_stream());
    }

    let mut measured = item.clone();
    let Item { header, body: Some(body), .. } = &mut measured else { return Ok(quote!(#idle)) };
    let signature = &header[function.keyword..];
    if function.is_async {
        let mut signature = syn::parse2(signature.iter().cloned().collect())?;
        async_fn::measure(&site, &mut signature, body, macros_follow);
        header.splice(function.keyword.., printed(&signature));
    } else if let Some(tail) = Tail::find(signature, &body.tokens) {
        tail.measure(&site, body, macros_follow);
    } else if value::ends_in_plain_value(signature, body) {
        value::measure_pinned(&site, body);
    } else {
        let (guard, enter) = (hidden("guard"), site.enter());
        body.prepend(quote!(let #guard = #enter;));
    }
    // Many of clippy's lints match a body's shape, so it is shown the function as it was written.
    Ok(quote!(#[cfg(clippy)] #idle #[cfg(not(clippy))] #measured))
}

/// The function's name in the source, if another macro may move the body into an inner function.
///
/// A macro that has done so already, and has copied the attribute along, names that function after
/// the user's and gives the new name the old one's span.
fn written_name(item: &Item, function: &Function) -> Option<String> {
    let name = word(item.header.get(function.keyword + 1)?)?;
    let written = function.name.source_text().filter(|text| *text != name && name.contains(text));
    let written = written.or_else(|| item.attributes.iter().any(may_be_macro).then_some(name))?;
    Some(written.trim_start_matches("r#").to_owned())
}

/// Leaves the options on each item in `body` that can be measured.
fn hand_down(options: &Options, body: &mut Body) -> Result<()> {
    if let Some(setting) =
        [&options.name, &options.flops, &options.bytes].into_iter().flatten().next()
    {
        let message = format!("`{}` describes one function; put it on that function", setting.key);
        return Err(Error::new(setting.key.span(), message));
    }
    let (krate, events) = (options.krate(), &options.events);
    let sample = options.sample.iter().map(|sample| printed(&sample.value));
    let all_threads = options.all_threads.iter().map(|flag| &flag.key);
    let inherited = Ident::new(INHERITED, Span::call_site());
    let inherited = quote! {
        #[#krate::__private::#inherited(#(#events,)* #(sample = #sample,)* #(#all_threads,)* crate = #krate)]
    };

    let mut tokens = Vec::with_capacity(body.tokens.len());
    for original in body.items() {
        let item = Item::new(original);
        if obstacle(&item, &item.kind()).is_some() {
            tokens.extend_from_slice(original);
        } else {
            let Item { attributes, header, body } = item;
            tokens.extend(quote!(#(#attributes)* #inherited #(#header)* #body));
        }
    }
    body.tokens = tokens;
    Ok(())
}

fn is_called(attribute: &Attribute, name: &str) -> bool {
    attribute.meta().is_some_and(|(called, _)| called == name)
}

/// Whether an attribute is other than the compiler's own that are common on functions.
fn may_be_macro(attribute: &Attribute) -> bool {
    const INERT: &str = "allow cfg cold deny deprecated doc expect forbid inline must_use \
                         target_feature track_caller warn";
    attribute.meta().is_some_and(|(name, _)| !INERT.split(' ').any(|inert| name == inert))
}

fn is_naked(attribute: &Attribute) -> bool {
    let Some((name, Some(arguments))) = attribute.meta() else { return false };
    name == "unsafe" && arguments.into_iter().any(|token| word(&token).as_deref() == Some("naked"))
}

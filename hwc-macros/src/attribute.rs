//! `#[count_events]`.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::quote;
use syn::{Error, Result};

use crate::fragment::{printed, trees};
use crate::item::{Attribute, Body, Function, Item, Kind, word};
use crate::options::Options;
use crate::site::{Site, hidden};
use crate::{ENABLED, future, value};

const INHERITED: &str = "inherited_count_events";

/// On a mistake it gives the error and the item as it was, so that no other error follows.
pub fn expand(arguments: TokenStream, tokens: TokenStream) -> TokenStream {
    let mut item = Item::new(&trees(tokens));
    let inherited = take_inherited(&mut item);
    let error = annotate(arguments, inherited, &mut item).err().map(Error::into_compile_error);
    quote!(#error #item)
}

/// Removes what enclosing attributes left on the item, and gives the nearest one's arguments.
fn take_inherited(item: &mut Item) -> Option<TokenStream> {
    let inherited = item.attributes.extract_if(.., |attribute| is_called(attribute, INHERITED));
    inherited.last()?.meta()?.1
}

/// Changes `item` only if it returns `Ok`.
fn annotate(arguments: TokenStream, inherited: Option<TokenStream>, item: &mut Item) -> Result<()> {
    let mut options: Options = syn::parse2(arguments)?;
    if let Some(inherited) = inherited {
        options.krate = options.krate.or(syn::parse2::<Options>(inherited)?.krate);
    }
    let overridden = item.attributes.iter().any(|attribute| is_called(attribute, "count_events"));
    if options.skip.is_some() || overridden {
        return Ok(());
    }
    let kind = item.kind();
    if let Some(obstacle) = obstacle(item, &kind) {
        return Err(obstacle);
    }
    match (kind, &mut item.body) {
        (Kind::Function(function), Some(body)) => {
            measure(&options, &function, &mut item.header, body)
        }
        (kind, Some(body)) => hand_down(&options, &kind, body),
        (_, None) => Ok(()),
    }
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

fn measure(
    options: &Options,
    function: &Function,
    header: &mut Vec<TokenTree>,
    body: &mut Body,
) -> Result<()> {
    let site = Site::new(options, function.name);
    if !ENABLED {
        body.prepend(site.checks());
    } else if function.is_async {
        let mut signature = syn::parse2(header[function.keyword..].iter().cloned().collect())?;
        future::measure_async_fn(&site, &mut signature, body);
        header.splice(function.keyword.., printed(&signature));
    } else if let Some(measured) = future::measure_returned(&site, &body.tokens) {
        body.tokens = trees(measured);
    } else if value::ends_in_plain_value(&header[function.keyword..], body) {
        value::measure_pinned(&site, body);
    } else {
        let (guard, enter) = (hidden("_guard"), site.enter());
        body.prepend(quote!(let #guard = #enter;));
    }
    Ok(())
}

/// Leaves the options on each item of an `impl`, `trait` or `mod` that can be measured.
fn hand_down(options: &Options, kind: &Kind, body: &mut Body) -> Result<()> {
    if let Some(setting) =
        [&options.name, &options.flops, &options.bytes].into_iter().flatten().next()
    {
        let message = format!("`{}` describes one function; put it on that function", setting.key);
        return Err(Error::new(setting.key.span(), message));
    }
    let (krate, events) = (options.krate(), &options.events);
    let sample = options.sample.iter().map(|sample| printed(&sample.value));
    let inherited = syn::Ident::new(INHERITED, Span::call_site());
    let inherited = quote! {
        #[#krate::__private::#inherited(#(#events,)* #(sample = #sample,)* crate = #krate)]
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
    if matches!(kind, Kind::Module) {
        // For `#[count_events(skip)]` inside. A glob yields to the module's own imports.
        tokens.extend(quote!(use #krate::__private::attribute::*;));
    }
    body.tokens = tokens;
    Ok(())
}

fn is_called(attribute: &Attribute, name: &str) -> bool {
    attribute.meta().is_some_and(|(called, _)| called == name)
}

fn is_naked(attribute: &Attribute) -> bool {
    let Some((name, Some(arguments))) = attribute.meta() else { return false };
    name == "unsafe" && arguments.into_iter().any(|token| word(&token).as_deref() == Some("naked"))
}

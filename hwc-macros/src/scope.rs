//! `hwc_scope!`.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::token::Brace;
use syn::{Error, Result, Token};

use crate::item::Body;
use crate::options::{Options, Setting, parse_separator, starts_setting};
use crate::site::{Site, hidden};
use crate::{Mode, value};

struct Scope {
    options: Options,
    location: Span,
    extent: Extent,
}

/// What a scope covers.
enum Extent {
    RestOfBlock,
    Block(Body),
    Async(TokenStream),
}

pub fn expand(mode: Mode, input: TokenStream) -> TokenStream {
    let Scope { options, location, extent } = match syn::parse2(input) {
        Ok(scope) => scope,
        Err(error) => return error.into_compile_error(),
    };
    let site = Site::new(&options, location);
    if mode == Mode::Measure && options.skip.is_none() {
        measured(&site, extent)
    } else {
        idle(&site, extent)
    }
}

fn measured(site: &Site, extent: Extent) -> TokenStream {
    match extent {
        Extent::RestOfBlock => {
            let (guard, enter) = (hidden("guard"), site.enter());
            quote!(let #guard = #enter;)
        }
        Extent::Block(mut block) => {
            value::measure_pinned(site, &mut block);
            // The user's edition, for the temporaries, but nothing that a lint could underline.
            block.span = block.span.unwrap().start().into();
            block.into_token_stream()
        }
        Extent::Async(block) => {
            let (task, start) = (hidden("task"), site.task());
            quote!({ let #task = #start; #task.measure(#block) })
        }
    }
}

fn idle(site: &Site, extent: Extent) -> TokenStream {
    let (private, guard, checks) = (&site.private, hidden("guard"), site.checks());
    let statement = quote!(let #guard = { #checks #private::IdleGuard::NEW };);
    match extent {
        Extent::RestOfBlock => statement,
        Extent::Block(mut block) => {
            block.prepend(statement);
            block.into_token_stream()
        }
        Extent::Async(block) => quote!({ #checks #block }),
    }
}

impl Parse for Scope {
    fn parse(input: ParseStream) -> Result<Self> {
        let krate: TokenTree = input.parse()?;
        let mut options = Options::default();
        if !input.is_empty() && !starts_setting(input) && !starts_block(input) {
            let key = Ident::new("name", Span::call_site());
            options.name = Some(Setting { key, value: input.parse()? });
            parse_separator(input)?;
        }
        while !input.is_empty() && !starts_block(input) {
            let argument = input.span();
            options.parse_argument(input)?;
            if input.peek(syn::token::Paren) || input.peek(Token![.]) || input.peek(Token![!]) {
                return Err(Error::new(argument, "put the code to measure in braces"));
            }
            parse_separator(input)?;
        }
        let extent = parse_extent(input)?;
        let Some(name) = &options.name else {
            let message = "a scope needs a name: `hwc_scope!(\"name\", ..)`";
            return Err(Error::new(Span::call_site(), message));
        };
        let location = name.value.span();
        options.default_crate(krate.into());
        Ok(Scope { options, location, extent })
    }
}

fn starts_block(input: ParseStream) -> bool {
    input.peek(Brace) || input.peek(Token![async])
}

fn parse_extent(input: ParseStream) -> Result<Extent> {
    if input.is_empty() {
        return Ok(Extent::RestOfBlock);
    }
    let asyncness: Option<Token![async]> = input.parse()?;
    let capture: Option<Token![move]> = input.parse()?;
    let expected = input.error("expected a block");
    let block: TokenTree = input.parse()?;
    let extent = match Body::new(&block).ok_or(expected)? {
        _ if asyncness.is_some() => Extent::Async(quote!(#asyncness #capture #block)),
        body => Extent::Block(body),
    };
    input.parse::<Option<Token![,]>>()?;
    if !input.is_empty() {
        return Err(input.error("the block must come last"));
    }
    Ok(extent)
}

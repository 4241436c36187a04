//! Functions whose work is in a future, of which the polls are measured.

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Attribute, FnArg, Pat, PatIdent, PatType, ReceiverKind, ReturnType, Signature, Type};
use syn::{Meta, parse_quote};

use crate::fragment::trees;
use crate::item::{Body, is_punct, word};
use crate::site::{Site, hidden};

/// If the body is nothing but an async block, bare or in `Box::pin(..)` as `#[async_trait]` writes
/// it, gives a body in which that block is measured.
pub fn measure_returned(site: &Site, body: &[TokenTree]) -> Option<TokenStream> {
    let task = hidden("task");
    let measured = match body {
        block if is_async_block(block) => quote!(#task.measure(#(#block)*)),
        [path @ .., TokenTree::Group(call)]
            if is_box_pin(path) && is_async_block(&trees(call.stream())) =>
        {
            let block = call.stream();
            let mut measured = Group::new(Delimiter::Parenthesis, quote!(#task.measure(#block)));
            measured.set_span(call.span());
            quote!(#(#path)* #measured)
        }
        _ => return None,
    };
    let start = site.task();
    Some(quote!(let #task = #start; #measured))
}

fn is_async_block(tokens: &[TokenTree]) -> bool {
    let tokens = match tokens {
        [rest @ .., comma] if is_punct(comma, ',') => rest,
        _ => tokens,
    };
    let Some((block, keywords)) = tokens.split_last() else { return false };
    (is_words(keywords, &["async"]) || is_words(keywords, &["async", "move"]))
        && Body::new(block).is_some()
}

fn is_box_pin(path: &[TokenTree]) -> bool {
    let segments: Vec<_> = path.iter().filter(|token| !is_punct(token, ':')).cloned().collect();
    let (prefix, last_two) = segments.split_at(segments.len().saturating_sub(2));
    is_words(last_two, &["Box", "pin"]) && prefix.iter().all(|token| word(token).is_some())
}

fn is_words(tokens: &[TokenTree], words: &[&str]) -> bool {
    tokens.len() == words.len()
        && tokens.iter().zip(words).all(|(token, text)| word(token).as_deref() == Some(text))
}

/// Moves the body of an `async fn` into an async block that is measured.
///
/// Every argument moves with it and is bound there as the compiler would bind it, so arguments
/// drop in the same order, and the future is `Send` if it was.
pub fn measure_async_fn(site: &Site, signature: &mut Signature, body: &mut Body) {
    let expressions = site.run_time_expressions();
    let mut arguments = Arguments {
        expressions: quote!(#(#expressions)*).to_string(),
        bindings: TokenStream::new(),
        needed_patterns: Vec::new(),
    };
    for (index, input) in signature.inputs.iter_mut().enumerate() {
        match input {
            FnArg::Typed(argument) => arguments.rebind(index, argument),
            FnArg::Receiver(receiver) if matches!(receiver.kind, ReceiverKind::Reference(..)) => {}
            FnArg::Receiver(receiver) => {
                // Captured whole, or the fields that the body names would drop before the others.
                let this = receiver.self_token;
                arguments.bindings.extend(quote!(let _ = &#this;));
            }
        }
    }

    let (private, task) = (&site.private, hidden("task"));
    let (output, value) = (hidden("output"), hidden("value"));
    let returns_never =
        matches!(&signature.output, ReturnType::Type(_, ty) if matches!(**ty, Type::Never(_)));
    let (tie, fix_type) = if returns_never {
        // Returning a `!` would be reported as unreachable, and nothing coerces to one.
        (quote!(), quote!(let () = ();))
    } else {
        let fix_type = quote! {
            if let ::core::option::Option::Some(#value) = #output.none() { return #value; };
        };
        (quote!(let #output = #private::Output::INFERRED; #fix_type), fix_type)
    };

    let mut original = body.take();
    original.prepend(fix_type);
    let (start, mentions) = (arguments.start(site), site.mentions());
    let bindings = arguments.bindings;
    // The outer braces are this crate's, of edition 2024, so the temporaries of the body's last
    // expression drop before the arguments, as they do in an `async fn` of any edition.
    body.tokens = trees(quote! {
        #tie
        let #task = #start;
        #task.measure(
            #[allow(clippy::async_yields_async)]
            async move { #bindings #mentions #original }
        ).await
    });
}

struct Arguments {
    /// The text of the run-time expressions, to tell which arguments they may use.
    expressions: String,
    /// The statements that bind the arguments inside the async block.
    bindings: TokenStream,
    /// Patterns whose variables the expressions may use, each with the argument that it matches.
    needed_patterns: Vec<(Ident, Pat)>,
}

impl Arguments {
    /// Leaves a plain variable in the signature, and the user's pattern in `bindings`.
    fn rebind(&mut self, index: usize, argument: &mut PatType) {
        argument.attrs.iter_mut().for_each(expect_to_allow);
        let attributes = argument.attrs.iter().filter(|attribute| applies_to_binding(attribute));
        let attributes = quote!(#(#attributes)*);
        let pattern = (*argument.pat).clone();
        let needed = self.may_use(pattern.to_token_stream());

        if let Pat::Ident(variable @ PatIdent { by_ref: None, subpat: None, .. }) =
            &mut *argument.pat
        {
            if needed && variable.mutability.is_some() {
                argument.attrs.push(parse_quote!(#[allow(unused_mut)]));
            } else {
                variable.mutability = None;
            }
            // Or clippy would see the user reading a variable marked as unused.
            if !needed && variable.ident.to_string().starts_with('_') {
                variable.ident.set_span(Span::mixed_site().located_at(variable.ident.span()));
            }
            // Through a call, or clippy would see an unused variable bound to no effect.
            let variable = &variable.ident;
            self.bindings
                .extend(quote!(#attributes let #pattern = ::core::convert::identity(#variable);));
            return;
        }

        let span = Span::mixed_site().located_at(pattern.span());
        let whole = Ident::new(&format!("argument_{index}"), span);
        *argument.pat = syn::parse_quote_spanned!(span=> mut #whole);
        self.bindings.extend(quote! {
            #attributes let mut #whole = #whole;
            #attributes let #pattern = #whole;
        });
        if needed {
            self.needed_patterns.push((whole, pattern));
        }
    }

    fn may_use(&self, pattern: TokenStream) -> bool {
        pattern.into_iter().any(|token| match token {
            TokenTree::Group(group) => self.may_use(group.stream()),
            // Words of the text, since `format!("{x}")` uses `x` too.
            TokenTree::Ident(ident) => {
                let ident = ident.to_string();
                let mut words = self.expressions.split(|c: char| !c.is_alphanumeric() && c != '_');
                words.any(|word| word == ident.trim_start_matches("r#"))
            }
            _ => false,
        })
    }

    /// An expression that makes the task.
    fn start(&self, site: &Site) -> TokenStream {
        let start = site.task();
        if self.needed_patterns.is_empty() {
            return start;
        }
        // A match guard sees a pattern's variables, and moves nothing if it fails.
        let task = hidden("task");
        let mut evaluate = quote!(#task = ::core::option::Option::Some(#start););
        for (whole, pattern) in &self.needed_patterns {
            evaluate = quote! {
                match #whole {
                    #[allow(unused_variables, unused_mut)]
                    #pattern if { #evaluate false } => ::core::unreachable!(),
                    _ => {}
                }
            };
        }
        quote!({ let mut #task = ::core::option::Option::None; #evaluate #task.unwrap() })
    }
}

fn applies_to_binding(attribute: &Attribute) -> bool {
    ["cfg", "cfg_attr", "allow", "warn", "deny"].iter().any(|name| attribute.path().is_ident(name))
}

/// An argument is declared twice, and an expected lint may fire at only one of the two.
fn expect_to_allow(attribute: &mut Attribute) {
    if let Meta::List(list) = &mut attribute.meta
        && list.path.is_ident("expect")
    {
        list.path = parse_quote!(allow);
    }
}

//! `async fn`, whose body moves into an async block of which the polls are measured.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::{Attribute, FnArg, Pat, PatIdent, PatType, ReceiverKind, ReturnType, Signature, Type};
use syn::{Meta, PathArguments, TypeParamBound, parse_quote};

use crate::fragment::{printed, trees};
use crate::item::{Body, is_punct};
use crate::site::{Site, hidden};

/// Moves the body of an `async fn` into an async block that is measured.
///
/// Every argument moves with it and is bound there as the compiler would bind it, so arguments
/// drop in the same order, and the future is `Send` if it was.
pub fn measure(site: &Site, signature: &mut Signature, body: &mut Body, macros_follow: bool) {
    let expressions = site.run_time_expressions();
    let mut arguments = Arguments {
        expressions: quote!(#(#expressions)*).to_string(),
        bindings: TokenStream::new(),
        needed_patterns: Vec::new(),
        handed_over: Vec::new(),
        allowance: macros_follow.then(|| quote!(#[allow(unused_variables)])),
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
    let returned = match &signature.output {
        ReturnType::Type(_, ty) => Some(ungrouped(ty)),
        ReturnType::Default => None,
    };
    let (tie, fix_type) = if matches!(returned, Some(Type::Never(_))) {
        // Returning a `!` would be reported as unreachable, and nothing coerces to one.
        (quote!(), quote!(let () = ();))
    } else {
        let fix_type = quote! {
            if let ::core::option::Option::Some(#value) = #output.none() { return #value; };
        };
        (quote!(let #output = #private::Output::INFERRED; #fix_type), fix_type)
    };

    let mut original = body.take();
    let has_tail = original.tokens.last().is_some_and(|last| !is_punct(last, ';'));
    original.prepend(fix_type);
    let original = match returned.and_then(closure_bound) {
        Some(bound) if has_tail => with_signature(&bound, &original, private),
        _ => original.into_token_stream(),
    };

    let (start, mentions) = (arguments.start(site), site.mentions());
    let Arguments { bindings, handed_over, .. } = arguments;
    // The outer braces are this crate's, of edition 2024, so the temporaries of the body's last
    // expression drop before the arguments, as they do in an `async fn` of any edition.
    let future = if handed_over.is_empty() {
        quote!(async move { #bindings #mentions #original })
    } else {
        let (ticket, values) = (hidden("ticket"), quote!((#(#handed_over,)*)));
        quote!(#private::hand_over(#values, move |#ticket| async move {
            let #values = #ticket.redeem();
            #bindings #mentions #original
        }))
    };
    body.tokens = trees(quote! {
        #tie
        let #task = #start;
        #task.measure(#future).await
    });
}

struct Arguments {
    /// The text of the run-time expressions, to tell which arguments they may use.
    expressions: String,
    /// The statements that bind the arguments inside the async block.
    bindings: TokenStream,
    /// Patterns whose variables the expressions may use, each with the argument that it matches.
    needed_patterns: Vec<(Ident, Pat)>,
    /// The arguments that may be large, which the block does not capture.
    handed_over: Vec<Ident>,
    /// For the bindings, if a later macro such as `#[instrument]` may be an argument's only user.
    allowance: Option<TokenStream>,
}

impl Arguments {
    /// Leaves a plain variable in the signature, and the user's pattern in `bindings`.
    fn rebind(&mut self, index: usize, argument: &mut PatType) {
        argument.attrs.iter_mut().for_each(expect_to_allow);
        let attributes = argument.attrs.iter().filter(|attribute| applies_to_binding(attribute));
        let attributes = quote!(#(#attributes)*);
        let (pattern, allowance) = ((*argument.pat).clone(), &self.allowance);
        let needed = self.may_use(pattern.to_token_stream());
        // A tuple's pattern cannot leave a field to `cfg`.
        let is_handed_over = attributes.is_empty() && !is_small(&argument.ty);

        if let Pat::Ident(variable @ PatIdent { by_ref: None, subpat: None, .. }) =
            &mut *argument.pat
        {
            if needed && variable.mutability.is_some() {
                argument.attrs.push(parse_quote!(#[allow(unused_mut)]));
            } else {
                variable.mutability = None;
            }
            let variable = &variable.ident;
            self.handed_over.extend(is_handed_over.then(|| variable.clone()));
            self.bindings.extend(quote!(#attributes #allowance let #pattern = #variable;));
            return;
        }

        let span = Span::mixed_site().located_at(pattern.span());
        let whole = Ident::new(&format!("__hwc_argument_{index}"), span);
        *argument.pat = syn::parse_quote_spanned!(span=> mut #whole);
        self.handed_over.extend(is_handed_over.then(|| whole.clone()));
        self.bindings.extend(quote! {
            #attributes let mut #whole = #whole;
            #attributes #allowance let #pattern = #whole;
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

fn ungrouped(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungrouped(&group.elem),
        Type::Paren(paren) => ungrouped(&paren.elem),
        _ => ty,
    }
}

/// Whether a type is a reference or a primitive, of which a second copy costs next to nothing.
fn is_small(ty: &Type) -> bool {
    const PRIMITIVES: &str = "bool char f32 f64 i8 i16 i32 i64 isize u8 u16 u32 u64 usize";
    match ungrouped(ty) {
        Type::Reference(_) => true,
        Type::Path(ty) => PRIMITIVES.split(' ').any(|name| ty.path.is_ident(name)),
        _ => false,
    }
}

/// The `Fn(A) -> B` in a return type such as `impl Fn(A) -> B + Send`.
fn closure_bound(returned: &Type) -> Option<TokenStream> {
    let Type::ImplTrait(opaque) = returned else { return None };
    opaque.bounds.iter().find_map(|bound| {
        let TypeParamBound::Trait(bound) = bound else { return None };
        let last = bound.path.segments.last()?;
        let is_closure = ["Fn", "FnMut", "FnOnce"].iter().any(|name| last.ident == name);
        (is_closure && matches!(last.arguments, PathArguments::Parenthesized(_)))
            .then(|| printed(bound))
    })
}

/// Gives the closure that `body` ends in the signature that it had from the return type.
///
/// An async block has no way to state a bound on its output. But a closure also takes its signature
/// from a `dyn Fn` that it is about to be coerced to, so a pointer to its type is coerced to one.
fn with_signature(bound: &TokenStream, body: &Body, private: &TokenStream) -> TokenStream {
    let (slot, value) = (hidden("slot"), hidden("value"));
    // The slot is set after the body has run, so that it is not part of the future's state.
    quote! {
        let mut #slot;
        let _: *const (dyn #bound + '_) = #private::keep(#body, {
            #slot = ::core::option::Option::None;
            |#value| #slot = ::core::option::Option::Some(#value)
        });
        #slot.unwrap()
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

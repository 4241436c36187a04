//! Keeps the computing of a value inside its scope.
//!
//! A clock read is no barrier to arithmetic. The optimiser sinks loop-free work to the first use of
//! its result, and a small kernel then reads as taking no time. Loops and stores stay put.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{ReturnType, Signature};

use crate::fragment::trees;
use crate::item::{Body, is_punct};
use crate::site::{Site, hidden};

/// Makes `body` a scope that ends only once its value is computed.
pub fn measure_pinned(site: &Site, body: &mut Body) {
    let (private, guard, enter) = (&site.private, hidden("guard"), site.enter());
    let mut original = body.take();
    // Entered inside, where the arguments see the body's items, and dropped outside.
    original.prepend(quote!(#guard = #enter;));
    body.tokens = trees(quote! {
        let #guard;
        #private::computed(#original, #[allow(unreachable_code)] ())
    });
}

/// Whether a function ends in an expression that may be the result of arithmetic.
///
/// Others get a guard statement and no more, which leaves every coercion and lint as it was.
pub fn ends_in_plain_value(signature: &[TokenTree], body: &Body) -> bool {
    if body.tokens.last().is_none_or(|last| is_punct(last, ';')) {
        return false;
    }
    match syn::parse2(signature.iter().cloned().collect()) {
        Ok(Signature { output: ReturnType::Type(_, ty), .. }) => is_plain(ty.to_token_stream()),
        _ => false,
    }
}

fn is_plain(ty: TokenStream) -> bool {
    ty.into_iter().all(|token| match token {
        TokenTree::Group(group) => is_plain(group.stream()),
        TokenTree::Ident(word) => {
            !["impl", "dyn", "Option", "Result"].iter().any(|not| word == not)
        }
        TokenTree::Punct(punct) => !matches!(punct.as_char(), '&' | '!'),
        TokenTree::Literal(_) => true,
    })
}

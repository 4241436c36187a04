//! Keeps the meaning of `macro_rules!` fragments.
//!
//! A fragment arrives in invisible brackets, which the compiler ignores once a procedural macro has
//! handled them: `2 * $e` with `n + 1` would become `2 * n + 1`. So they are made real parentheses
//! where that matters. Fragments inside a group that is passed on whole are safe.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Expr, Type};

/// The top level of a stream, safe to put together again.
pub fn trees(tokens: TokenStream) -> Vec<TokenTree> {
    tokens.into_iter().map(protect).collect()
}

/// The tokens of syntax that syn has parsed, and so has taken apart at every level.
pub fn printed(syntax: &impl ToTokens) -> TokenStream {
    let descend = |token| match token {
        TokenTree::Group(group) => {
            let mut rebuilt = Group::new(group.delimiter(), printed(&group.stream()));
            rebuilt.set_span(group.span());
            rebuilt.into()
        }
        other => other,
    };
    syntax.to_token_stream().into_iter().map(descend).map(protect).collect()
}

fn protect(token: TokenTree) -> TokenTree {
    match token {
        TokenTree::Group(group)
            if group.delimiter() == Delimiter::None && binds_loosely(&group) =>
        {
            let mut parentheses = Group::new(Delimiter::Parenthesis, group.stream());
            // The macro's own span, so that they are never reported as needless.
            parentheses.set_span(Span::call_site().located_at(group.span()));
            parentheses.into()
        }
        other => other,
    }
}

/// A type or a pattern that reads as one of these expressions may be put in parentheses too.
fn binds_loosely(fragment: &Group) -> bool {
    match syn::parse2(fragment.stream()) {
        Ok(Expr::Assign(_) | Expr::Binary(_) | Expr::Cast(_) | Expr::Range(_)) => true,
        Ok(Expr::Unary(_) | Expr::Reference(_) | Expr::RawAddr(_)) => true,
        Ok(Expr::Closure(_) | Expr::Field(_) | Expr::Struct(_)) => true,
        Ok(_) => false,
        Err(_) => match syn::parse2(fragment.stream()) {
            Ok(Type::TraitObject(object)) => object.bounds.len() > 1,
            _ => false,
        },
    }
}

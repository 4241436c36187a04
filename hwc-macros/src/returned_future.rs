//! Plain functions that end in an async block, as those that `#[async_trait]` writes do.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::quote;

use crate::fragment::trees;
use crate::item::{Body, is_punct, word};
use crate::site::{Site, hidden};

/// The last expression of a body, split around the async block in it.
pub struct Tail {
    /// Where in the body it starts.
    start: usize,
    block: Vec<TokenTree>,
    wrapper: Wrapper,
}

enum Wrapper {
    /// The method calls after the block, if any, as in `async { .. }.boxed()`.
    Methods(Vec<TokenTree>),
    /// `Box::pin(async { .. })`: the path and the parentheses.
    BoxPin(Vec<TokenTree>, Group),
}

impl Tail {
    /// Finds it, if the function returns an async block.
    pub fn find(signature: &[TokenTree], body: &[TokenTree]) -> Option<Tail> {
        // Otherwise a method might run the block to its end, as `now_or_never` does.
        let returns_future = signature
            .iter()
            .skip_while(|token| !matches!(token, TokenTree::Group(_)))
            .filter_map(word)
            .take_while(|word| word != "where")
            .any(|word| word.ends_with("Future"));
        let last = body.iter().rposition(|token| is_punct(token, ';')).map_or(0, |at| at + 1);
        // A statement such as `if .. { .. }` needs no semicolon.
        let mut starts =
            (last..body.len()).filter(|&at| at == last || Body::new(&body[at - 1]).is_some());
        starts.find_map(|start| {
            let (block, wrapper) = match (&body[start..], split_async_block(&body[start..])) {
                (_, Some((block, rest))) if rest.is_empty() || returns_future => {
                    (block.to_vec(), Wrapper::Methods(rest.to_vec()))
                }
                ([path @ .., TokenTree::Group(call)], _) if is_box_pin(path) => {
                    let arguments = trees(call.stream());
                    let (block, rest) = split_async_block(&arguments)?;
                    rest.iter().all(|token| is_punct(token, ',')).then_some(())?;
                    (block.to_vec(), Wrapper::BoxPin(path.to_vec(), call.clone()))
                }
                _ => return None,
            };
            Some(Tail { start, block, wrapper })
        })
    }

    /// Makes the statements before the block, and the block's polls, one call.
    ///
    /// Macros such as tracing's `#[instrument]` look for the async block in the same way, so with
    /// `keeps_shape` the result is still one, at the price of a second copy of what it captures.
    pub fn measure(self, site: &Site, body: &mut Body, keeps_shape: bool) {
        let Tail { start, block, wrapper } = self;
        let (task, begin) = (hidden("task"), site.task());
        body.tokens.truncate(start);
        if start == 0 {
            body.prepend(quote!(let #task = #begin;));
        } else {
            body.prepend(quote!(let #task = #begin.first_poll();));
            body.tokens.extend(quote!(let #task = #task.pause();));
        }

        let mut future = quote!(#task.measure(#(#block)*));
        if keeps_shape {
            let keywords = &block[..block.len() - 1];
            future = quote!(#(#keywords)* { #future.await });
        }
        body.tokens.extend(wrapper.around(future));
    }
}

impl Wrapper {
    fn around(self, future: TokenStream) -> TokenStream {
        match self {
            Wrapper::Methods(calls) => quote!(#future #(#calls)*),
            Wrapper::BoxPin(path, original) => {
                let mut call = Group::new(Delimiter::Parenthesis, future);
                call.set_span(original.span());
                quote!(#(#path)* #call)
            }
        }
    }
}

/// The async block that `tokens` start with, and what follows it.
fn split_async_block(tokens: &[TokenTree]) -> Option<(&[TokenTree], &[TokenTree])> {
    let is = |at: usize, text| tokens.get(at).and_then(word).as_deref() == Some(text);
    let braces = 1 + usize::from(is(1, "move"));
    (is(0, "async") && Body::new(tokens.get(braces)?).is_some())
        .then(|| tokens.split_at(braces + 1))
}

fn is_box_pin(path: &[TokenTree]) -> bool {
    let segments = path.iter().filter(|token| !is_punct(token, ':')).map(word);
    let segments: Option<Vec<String>> = segments.collect();
    segments.is_some_and(|words| match &words[..] {
        [first, ..] if first == "return" => false,
        [.., ty, method] => ty == "Box" && method == "pin",
        _ => false,
    })
}

//! The outline of items and blocks, found without parsing what is inside them.
//!
//! Tokens that are passed on as they came keep their spans, and so the user's errors and warnings.
//! It also keeps builds quick, and syntax newer than the parser working.

use proc_macro2::{Delimiter, Group, Ident, Spacing, Span, TokenStream, TokenTree};
use quote::{ToTokens, TokenStreamExt};

use crate::fragment::trees;

#[derive(Clone)]
pub struct Item {
    pub attributes: Vec<Attribute>,
    /// From the visibility up to the body, or to the end if there is none.
    pub header: Vec<TokenTree>,
    pub body: Option<Body>,
}

pub enum Kind {
    Function(Function),
    /// An `impl` or a `trait`.
    Methods,
    Module,
    Other,
}

pub struct Function {
    pub name: Span,
    pub constness: Option<Span>,
    pub is_async: bool,
    /// Where in the header the keyword `fn` is.
    pub keyword: usize,
}

impl Item {
    pub fn new(tokens: &[TokenTree]) -> Item {
        let (attributes, rest) = split_attributes(tokens);
        if let [TokenTree::Group(fragment)] = rest
            && fragment.delimiter() == Delimiter::None
        {
            let mut item = Item::new(&trees(fragment.stream()));
            item.attributes.splice(..0, attributes);
            return item;
        }
        let body = rest.last().and_then(Body::new);
        let header = rest[..rest.len() - usize::from(body.is_some())].to_vec();
        Item { attributes, header, body }
    }

    pub fn kind(&self) -> Kind {
        let (mut constness, mut is_async) = (None, false);
        for (index, token) in self.header.iter().enumerate() {
            // A visibility's path, an ABI, or a fragment that holds one of them.
            if matches!(token, TokenTree::Group(_) | TokenTree::Literal(_)) {
                continue;
            }
            match word(token).as_deref() {
                Some("pub" | "default" | "unsafe" | "safe" | "extern" | "auto") => {}
                Some("const") => constness = Some(token.span()),
                Some("async") => is_async = true,
                Some("fn") => {
                    let name = self.header.get(index + 1).unwrap_or(token).span();
                    return Kind::Function(Function { name, constness, is_async, keyword: index });
                }
                Some("impl" | "trait") => return Kind::Methods,
                Some("mod") => return Kind::Module,
                _ => break,
            }
        }
        Kind::Other
    }
}

impl ToTokens for Item {
    fn to_tokens(&self, out: &mut TokenStream) {
        out.append_all(&self.attributes);
        out.extend(self.header.iter().cloned());
        self.body.to_tokens(out);
    }
}

/// An outer attribute.
#[derive(Clone)]
pub struct Attribute {
    pound: TokenTree,
    brackets: Group,
}

impl Attribute {
    /// The last segment of its path, and its arguments if it has any.
    pub fn meta(&self) -> Option<(Ident, Option<TokenStream>)> {
        meta(self.brackets.stream())
    }
}

/// The same, of what stands between an attribute's brackets.
pub fn meta(tokens: TokenStream) -> Option<(Ident, Option<TokenStream>)> {
    match &trees(tokens)[..] {
        [TokenTree::Group(fragment)] => meta(fragment.stream()),
        [.., TokenTree::Ident(name)] => Some((name.clone(), None)),
        [.., TokenTree::Ident(name), TokenTree::Group(list)] => {
            Some((name.clone(), Some(list.stream())))
        }
        _ => None,
    }
}

impl ToTokens for Attribute {
    fn to_tokens(&self, out: &mut TokenStream) {
        out.extend([self.pound.clone(), self.brackets.clone().into()]);
    }
}

/// What stands between braces.
#[derive(Clone)]
pub struct Body {
    /// It decides the block's edition, and so when the temporaries of its last expression drop.
    pub span: Span,
    pub inner_attributes: Vec<TokenTree>,
    pub tokens: Vec<TokenTree>,
}

impl Body {
    /// The body that `token` is, directly or as a `$block` fragment.
    pub fn new(token: &TokenTree) -> Option<Body> {
        let TokenTree::Group(group) = token else { return None };
        match group.delimiter() {
            Delimiter::Brace => Some(Body::of(group)),
            Delimiter::None => match &trees(group.stream())[..] {
                [only] => Body::new(only),
                _ => None,
            },
            _ => None,
        }
    }

    /// The body in these braces.
    pub fn of(braces: &Group) -> Body {
        let mut tokens = trees(braces.stream());
        let is_inner = |three: &&[TokenTree]| is_punct(&three[0], '#') && is_punct(&three[1], '!');
        let count = tokens.chunks_exact(3).take_while(is_inner).count();
        let inner_attributes = tokens.drain(..3 * count).collect();
        Body { span: braces.span(), inner_attributes, tokens }
    }

    /// Moves the statements into a block of their own, and leaves the inner attributes.
    pub fn take(&mut self) -> Body {
        let tokens = std::mem::take(&mut self.tokens);
        Body { span: self.span, inner_attributes: Vec::new(), tokens }
    }

    /// Makes `statements` the first to run. They go after the leading items, since clippy objects
    /// to an item that follows a statement.
    pub fn prepend(&mut self, statements: TokenStream) {
        let mut at = 0;
        while starts_item(&self.tokens[at..])
            && let Some(length) = item_length(&self.tokens[at..])
        {
            at += length;
        }
        self.tokens.splice(at..at, statements);
    }

    /// The tokens of each item in the body of an `impl`, `trait` or `mod`.
    pub fn items(&self) -> impl Iterator<Item = &[TokenTree]> {
        let mut rest = &self.tokens[..];
        std::iter::from_fn(move || {
            let length = item_length(rest).unwrap_or(rest.len());
            rest.split_off(..length).filter(|item| !item.is_empty())
        })
    }
}

impl ToTokens for Body {
    fn to_tokens(&self, out: &mut TokenStream) {
        let tokens = self.inner_attributes.iter().chain(&self.tokens).cloned().collect();
        let mut braces = Group::new(Delimiter::Brace, tokens);
        braces.set_span(self.span);
        out.append(braces);
    }
}

pub fn word(token: &TokenTree) -> Option<String> {
    match token {
        TokenTree::Ident(ident) => Some(ident.to_string()),
        _ => None,
    }
}

pub fn is_punct(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == character)
}

fn split_attributes(mut tokens: &[TokenTree]) -> (Vec<Attribute>, &[TokenTree]) {
    let mut attributes = Vec::new();
    while let [pound, TokenTree::Group(brackets), rest @ ..] = tokens
        && is_punct(pound, '#')
    {
        attributes.push(Attribute { pound: pound.clone(), brackets: brackets.clone() });
        tokens = rest;
    }
    (attributes, tokens)
}

/// Whether a block's next statement is an item.
fn starts_item(tokens: &[TokenTree]) -> bool {
    let [first, second, ..] = split_attributes(tokens).1 else { return false };
    match word(first).as_deref() {
        Some("use" | "static" | "fn" | "struct" | "enum" | "type" | "impl" | "trait") => true,
        Some("mod" | "extern" | "pub") => true,
        // Each of these also starts a block or a closure.
        Some("const" | "unsafe" | "async") => word(second).is_some_and(|next| next != "move"),
        Some("macro_rules" | "thread_local") => is_punct(second, '!'),
        _ => false,
    }
}

/// How many tokens the item at the start has, if it ends: at a semicolon, or at braces that are
/// neither a const argument nor part of a value.
fn item_length(tokens: &[TokenTree]) -> Option<usize> {
    let start = tokens.len() - split_attributes(tokens).1.len();
    let (mut open_angles, mut in_value, mut after_minus) = (0_usize, false, false);
    for (index, token) in tokens.iter().enumerate().skip(start) {
        match token {
            TokenTree::Punct(punct) => match punct.as_char() {
                ';' => return Some(index + 1),
                '<' => open_angles += 1,
                '>' if !after_minus => open_angles = open_angles.saturating_sub(1),
                '=' if open_angles == 0 => in_value = true,
                _ => {}
            },
            TokenTree::Group(group) if open_angles == 0 && !in_value && ends_item(group) => {
                let semicolon = tokens.get(index + 1).is_some_and(|next| is_punct(next, ';'));
                return Some(index + 1 + usize::from(semicolon));
            }
            _ => {}
        }
        after_minus = matches!(token, TokenTree::Punct(punct)
            if punct.as_char() == '-' && punct.spacing() == Spacing::Joint);
    }
    None
}

/// Whether a group is a body, or a fragment that holds a body or a whole item.
fn ends_item(group: &Group) -> bool {
    match group.delimiter() {
        Delimiter::Brace => true,
        Delimiter::None => item_length(&trees(group.stream())).is_some(),
        _ => false,
    }
}

//! Edits the text of one file. Every byte that is not part of an edit stays as it was.

use std::ops::Range;

use proc_macro2::{Span, TokenTree};
use quote::ToTokens;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, Expr, ImplItem, Item, Signature, Token, TraitItem};

/// A file's new text, and how many attributes were added or removed.
pub struct Edited {
    pub text: String,
    pub count: usize,
}

/// Whether `text` is a list of expressions on one line, as the attribute's arguments are.
pub fn are_arguments(text: &str) -> bool {
    // The parentheses are there for a comment to swallow, as it would the attribute's.
    format!("({text})").parse::<proc_macro2::TokenStream>().is_ok()
        && !text.contains('\n')
        && Punctuated::<Expr, Token![,]>::parse_terminated.parse_str(text).is_ok()
}

/// Puts `attribute` on each item that has functions to measure, after its other attributes.
pub fn insert(text: &str, attribute: &str) -> syn::Result<Edited> {
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let edits = Outline::of(text)?.bare_items.into_iter().map(|at| {
        let before = text[..at].trim_end_matches([' ', '\t']);
        let starts_line = matches!(before, "" | "\u{feff}") || before.ends_with('\n');
        let gap =
            if starts_line { [newline, &text[before.len()..at]].concat() } else { " ".into() };
        (at..at, [attribute, &gap].concat())
    });
    Ok(apply(text, edits))
}

/// Takes out each attribute that is spelt exactly like `attribute`, with the space after it.
pub fn remove(text: &str, attribute: &str) -> syn::Result<Edited> {
    let found = Outline::of(text)?.attributes.into_iter();
    let edits = found.filter(|range| text[range.clone()] == *attribute).map(|range| {
        (range.start..text.len() - text[range.end..].trim_start().len(), String::new())
    });
    Ok(apply(text, edits))
}

fn apply(text: &str, edits: impl Iterator<Item = (Range<usize>, String)>) -> Edited {
    let (mut edited, mut copied) = (Edited { text: String::new(), count: 0 }, 0);
    for (range, replacement) in edits {
        edited.text.extend([&text[copied..range.start], &replacement]);
        edited.count += 1;
        copied = range.end;
    }
    edited.text.push_str(&text[copied..]);
    edited
}

/// The places of interest in a file, as byte offsets in ascending order.
#[derive(Default)]
struct Outline {
    /// Where each item that needs the attribute starts, past its other attributes.
    bare_items: Vec<usize>,
    attributes: Vec<Range<usize>>,
    /// The length of the byte-order mark and the `#!` line, which syn's offsets leave out.
    preamble: usize,
    /// Whether the attribute of an enclosing `mod` reaches the items being visited.
    is_covered: bool,
}

impl Outline {
    fn of(text: &str) -> syn::Result<Outline> {
        let file = syn::parse_file(text)?;
        let mark = text.len() - text.strip_prefix('\u{feff}').unwrap_or(text).len();
        let preamble = mark + file.shebang.as_ref().map_or(0, String::len);
        let mut outline = Outline { preamble, ..Outline::default() };
        outline.visit_file(&file);
        outline.attributes.sort_by_key(|range| range.start);
        Ok(outline)
    }

    fn range(&self, span: Span) -> Range<usize> {
        let range = span.byte_range();
        self.preamble + range.start..self.preamble + range.end
    }

    fn visit_within(&mut self, is_covered: bool, visit: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.is_covered, is_covered);
        visit(self);
        self.is_covered = outer;
    }
}

impl Visit<'_> for Outline {
    fn visit_item(&mut self, item: &Item) {
        let (attributes, has_work) = match item {
            Item::Fn(it) => (&it.attrs, is_measurable(&it.sig, &it.attrs)),
            Item::Impl(it) => (&it.attrs, it.items.iter().any(is_measurable_method)),
            Item::Trait(it) => (&it.attrs, it.items.iter().any(is_provided_method)),
            Item::Mod(it) => (&it.attrs, false),
            _ => return visit::visit_item(self, item),
        };
        let is_covered = self.is_covered || attributes.iter().any(is_count_events);
        if has_work && !is_covered {
            self.bare_items.push(self.range(first_after_attributes(item)).start);
        }
        self.visit_within(is_covered, |outline| visit::visit_item(outline, item));
    }

    /// No attribute reaches the items that are declared in a block.
    fn visit_block(&mut self, block: &syn::Block) {
        self.visit_within(false, |outline| visit::visit_block(outline, block));
    }

    fn visit_attribute(&mut self, attribute: &Attribute) {
        self.attributes.push(self.range(attribute.span()));
    }
}

fn first_after_attributes(item: &Item) -> Span {
    let tokens = Vec::from_iter(item.to_token_stream());
    let is_attribute = |pair: &&[TokenTree]| matches!(pair[0], TokenTree::Punct(_));
    tokens[2 * tokens.chunks(2).take_while(is_attribute).count()].span()
}

fn is_measurable(signature: &Signature, attributes: &[Attribute]) -> bool {
    signature.constness.is_none() && !attributes.iter().any(|it| mentions(it, "naked"))
}

fn is_measurable_method(item: &ImplItem) -> bool {
    matches!(item, ImplItem::Fn(it)
        if is_measurable(&it.sig, &it.attrs) && !it.attrs.iter().any(is_count_events))
}

fn is_provided_method(item: &TraitItem) -> bool {
    matches!(item, TraitItem::Fn(it)
        if it.default.is_some() && !it.attrs.iter().any(is_count_events))
}

fn is_count_events(attribute: &Attribute) -> bool {
    mentions(attribute, "count_events")
}

/// Whether `word` is in an attribute's path, or directly in its arguments as in a `cfg_attr`.
fn mentions(attribute: &Attribute, word: &str) -> bool {
    let arguments = attribute.meta.require_list().into_iter().flat_map(|list| list.tokens.clone());
    let mut tokens = attribute.path().to_token_stream().into_iter().chain(arguments);
    tokens.any(|token| matches!(token, TokenTree::Ident(ident) if ident == word))
}

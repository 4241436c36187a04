//! The arguments that the attribute and `hwc_scope!` share.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Expr, ExprLit, Lit, LitStr, Path, Result, Token};

#[derive(Default)]
pub struct Options {
    pub events: Vec<Event>,
    pub name: Option<Setting<Expr>>,
    pub flops: Option<Setting<Expr>>,
    pub bytes: Option<Setting<Expr>>,
    pub sample: Option<Setting<Expr>>,
    pub all_threads: Option<Setting<()>>,
    pub skip: Option<Setting<()>>,
    pub krate: Option<Setting<TokenStream>>,
}

pub enum Event {
    /// A name in `hwc::events`, or a path to one.
    Typed(Path),
    Named(LitStr),
}

impl ToTokens for Event {
    fn to_tokens(&self, out: &mut TokenStream) {
        match self {
            Event::Typed(path) => path.to_tokens(out),
            Event::Named(name) => name.to_tokens(out),
        }
    }
}

/// An option's value, with its key for errors to point at.
pub struct Setting<T> {
    pub key: Ident,
    pub value: T,
}

impl Options {
    /// The path to the `hwc` crate.
    pub fn krate(&self) -> TokenStream {
        self.krate.as_ref().map_or_else(|| quote!(::hwc), |path| path.value.clone())
    }

    /// Sets the path to the `hwc` crate, unless the user has.
    pub fn default_crate(&mut self, path: TokenStream) {
        let key = Ident::new("crate", Span::call_site());
        self.krate.get_or_insert(Setting { key, value: path });
    }

    /// Parses one event or option.
    pub fn parse_argument(&mut self, input: ParseStream) -> Result<()> {
        if input.peek(LitStr) {
            let name: LitStr = input.parse()?;
            if name.value().trim().is_empty() {
                return Err(Error::new(name.span(), "an event's name cannot be empty"));
            }
            self.events.push(Event::Named(name));
            return Ok(());
        }
        if starts_setting(input) {
            return self.parse_setting(input);
        }
        let unexpected = input.error("expected an event or an option, such as `flops = 2 * n`");
        let path = Path::parse_mod_style(input).map_err(|_| unexpected)?;
        match path.get_ident().map(|word| (word, word.to_string())) {
            Some((key, word)) if word == "skip" => set(&mut self.skip, key.clone(), ()),
            Some((key, word)) if word == "all_threads" => {
                set(&mut self.all_threads, key.clone(), ())
            }
            Some((key, word)) if VALUED.contains(&word.as_str()) => Err(needs_value(key)),
            _ => {
                self.events.push(Event::Typed(path));
                Ok(())
            }
        }
    }

    fn parse_setting(&mut self, input: ParseStream) -> Result<()> {
        let key = Ident::parse_any(input)?;
        input.parse::<Token![=]>()?;
        let word = key.to_string();
        if VALUED.contains(&word.as_str()) && (input.is_empty() || input.peek(Token![,])) {
            return Err(needs_value(&key));
        }
        match word.as_str() {
            "name" => set(&mut self.name, key, input.parse()?),
            "flops" => set(&mut self.flops, key, input.parse()?),
            "bytes" => set(&mut self.bytes, key, input.parse()?),
            "sample" => set(&mut self.sample, key, parse_sample(input)?),
            "crate" => set(&mut self.krate, key, parse_crate(input)?.into_token_stream()),
            "all_threads" | "skip" => {
                Err(Error::new(key.span(), format!("`{key}` takes no value")))
            }
            _ => {
                let known = VALUED.join("`, `");
                let message = format!(
                    "unknown option `{key}`; the options are `{known}`, `all_threads` and `skip`"
                );
                Err(Error::new(key.span(), message))
            }
        }
    }
}

impl Parse for Options {
    fn parse(input: ParseStream) -> Result<Self> {
        let mut options = Options::default();
        while !input.is_empty() {
            options.parse_argument(input)?;
            parse_separator(input)?;
        }
        Ok(options)
    }
}

/// The options that are written `key = value`.
const VALUED: [&str; 5] = ["name", "flops", "bytes", "sample", "crate"];

/// Whether `key =` comes next.
pub fn starts_setting(input: ParseStream) -> bool {
    input.peek(Ident::peek_any) && input.peek2(Token![=])
}

/// Parses the comma after an argument, which the last one may lack.
pub fn parse_separator(input: ParseStream) -> Result<()> {
    if !input.is_empty() {
        input.parse::<Token![,]>()?;
    }
    Ok(())
}

/// An expression without the invisible brackets that `macro_rules!` puts around a fragment.
pub fn ungrouped(expr: &Expr) -> &Expr {
    match expr {
        Expr::Group(group) => ungrouped(&group.expr),
        _ => expr,
    }
}

fn needs_value(key: &Ident) -> Error {
    Error::new(key.span(), format!("`{key}` needs a value: `{key} = ..`"))
}

fn set<T>(slot: &mut Option<Setting<T>>, key: Ident, value: T) -> Result<()> {
    if slot.is_some() {
        return Err(Error::new(key.span(), format!("`{key}` is given twice")));
    }
    *slot = Some(Setting { key, value });
    Ok(())
}

/// A literal is checked here, for a plainer message than a constant gets from the compiler.
fn parse_sample(input: ParseStream) -> Result<Expr> {
    let period = input.parse()?;
    let valid = match ungrouped(&period) {
        Expr::Lit(ExprLit { lit: Lit::Int(number), .. }) => {
            number.base10_parse::<u32>().is_ok_and(|number| number > 0)
        }
        Expr::Lit(_) => false,
        Expr::Unary(unary) => !matches!(unary.op, syn::UnOp::Neg(_)),
        _ => true,
    };
    if valid {
        return Ok(period);
    }
    Err(Error::new_spanned(period, format!("`sample` takes an integer from 1 to {}", u32::MAX)))
}

/// A path, bare or in quotes.
fn parse_crate(input: ParseStream) -> Result<Path> {
    match input.parse::<Option<LitStr>>()? {
        Some(quoted) => quoted.parse_with(Path::parse_mod_style),
        None => Path::parse_mod_style(input),
    }
}

//! The code that starts a measurement: a `static` for the call site, and a call on it.

use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprLit, Lit};

use crate::amount::is_untyped_integer;
use crate::fragment::printed;
use crate::options::{Event, Options, Setting, ungrouped};

pub struct Site<'a> {
    options: &'a Options,
    /// Where the profile says that the scope is.
    location: Span,
    /// The name at which the function's path ends, if the site may be in an inner function.
    function: Option<String>,
    /// The path to `hwc::__private`.
    pub private: TokenStream,
}

impl<'a> Site<'a> {
    pub fn new(options: &'a Options, location: Span) -> Self {
        let krate = options.krate();
        Site { options, location, function: None, private: quote!(#krate::__private) }
    }

    pub fn in_function(self, function: Option<String>) -> Self {
        Site { function, ..self }
    }

    /// An expression that enters the scope and gives its guard.
    pub fn enter(&self) -> TokenStream {
        if self.run_time_expressions().next().is_none() {
            return self.call(quote!(enter()));
        }
        let arguments = self.arguments();
        self.call(quote!(enter_with(#arguments)))
    }

    /// An expression that gives a task, whose `measure` wraps a future.
    pub fn task(&self) -> TokenStream {
        let arguments = self.arguments();
        self.call(quote!(task(#arguments)))
    }

    /// Statements that have the compiler check every argument, and that leave no code.
    pub fn checks(&self) -> TokenStream {
        let mut checks = TokenStream::new();
        if !self.options.events.is_empty() || self.options.sample.is_some() {
            let (private, events, sample) = (&self.private, self.events(), self.sample());
            checks =
                quote!(const _: (&[#private::Event], ::core::primitive::u32) = (#events, #sample););
        }
        checks.extend(self.mentions());
        checks
    }

    /// A statement that uses what the run-time arguments use, and never runs.
    pub fn mentions(&self) -> Option<TokenStream> {
        self.run_time_expressions().next()?;
        let (name, flops, bytes) = (self.name_argument(), self.flops(), self.bytes());
        let name = self.run_time_name().map(|_| quote!(#name,));
        let values = quote!((#name #flops, #bytes));
        // Dead code still shapes a future, by what it borrows and where it could unwind. A closure
        // that is not called cannot unwind, and a borrow does not outlast an endless loop.
        let closure = (!may_jump(values.clone())).then(|| quote!(||));
        Some(quote!(if false { let _ = #closure { let _ = #values; }; loop {} };))
    }

    /// The user's expressions that are evaluated on each entry.
    pub fn run_time_expressions(&self) -> impl Iterator<Item = &Expr> {
        let amounts = self.options.flops.iter().chain(&self.options.bytes);
        self.run_time_name().into_iter().chain(amounts.map(|amount| &amount.value))
    }

    fn call(&self, method: TokenStream) -> TokenStream {
        let private = &self.private;
        // Items have no hygiene, so these two have names that the user's expressions will not.
        let (marker, name) = match &self.options.name {
            None => (
                quote!(
                    enum __HwcHere {}
                ),
                self.default_name(),
            ),
            Some(Setting { value, .. }) if is_literal(value) => (quote!(), quote!(Literal(#value))),
            Some(_) => (quote!(), quote!(RunTime)),
        };
        let (events, sample) = (self.events(), self.sample());
        let (flops, bytes) = (self.options.flops.is_some(), self.options.bytes.is_some());
        let all_threads = self.options.all_threads.as_ref().map(|_| quote!(.all_threads()));
        let location = self.location.unwrap();
        let location = format!("{}:{}", location.file(), location.line());
        quote!({
            #marker
            static __HWC_SITE: #private::Site = #private::Site::new(
                #private::SiteName::#name, #events, #sample, #flops, #bytes, #location,
            ) #all_threads;
            __HWC_SITE.#method
        })
    }

    fn default_name(&self) -> TokenStream {
        let (private, path) = (&self.private, quote!(::core::any::type_name::<__HwcHere>));
        let Some(function) = &self.function else { return quote!(Function(#path)) };
        quote!(Function(|| #private::path_in(#path(), ::core::module_path!(), #function)))
    }

    fn events(&self) -> TokenStream {
        let (krate, private) = (self.options.krate(), &self.private);
        let events = self.options.events.iter().map(|event| match event {
            Event::Named(name) => quote!(#private::Event::Named(#name)),
            Event::Typed(path) => match path.get_ident() {
                Some(name) => quote!(#private::event(#krate::events::#name)),
                None => quote!(#private::event(#path)),
            },
        });
        quote!(&[#(#events),*])
    }

    fn sample(&self) -> TokenStream {
        let private = &self.private;
        let Some(Setting { value, .. }) = &self.options.sample else { return quote!(1) };
        let period = printed(value);
        quote!(#private::sample(#period))
    }

    fn arguments(&self) -> TokenStream {
        let (name, flops, bytes) = (self.name_argument(), self.flops(), self.bytes());
        quote!(#name, #flops, #bytes)
    }

    fn run_time_name(&self) -> Option<&Expr> {
        self.options.name.as_ref().map(|name| &name.value).filter(|name| !is_literal(name))
    }

    fn name_argument(&self) -> TokenStream {
        let private = &self.private;
        let Some(name) = self.run_time_name() else { return quote!(::core::option::Option::None) };
        let (span, name) = (name.span(), printed(name));
        let borrowed = quote_spanned!(span=> &(#name));
        quote!(::core::option::Option::Some(#private::name(#borrowed)))
    }

    fn flops(&self) -> TokenStream {
        self.amount(self.options.flops.as_ref())
    }

    fn bytes(&self) -> TokenStream {
        self.amount(self.options.bytes.as_ref())
    }

    fn amount(&self, amount: Option<&Setting<Expr>>) -> TokenStream {
        let private = &self.private;
        let Some(Setting { value, .. }) = amount else { return quote!(0.0) };
        let wide = is_untyped_integer(value).then(|| quote!(::<::core::primitive::i128>));
        let value = printed(value);
        quote!(#private::number #wide(#value))
    }
}

/// A variable that the user's code cannot see. Hygiene hides it from their variables, but only the
/// prefix keeps a static or a constant of the same name from capturing its pattern.
pub fn hidden(name: &str) -> Ident {
    Ident::new(&format!("__hwc_{name}"), Span::mixed_site())
}

/// Whether an expression may leave or suspend its function, which it could not from a closure.
fn may_jump(expression: TokenStream) -> bool {
    expression.into_iter().any(|token| match token {
        TokenTree::Group(group) => may_jump(group.stream()),
        TokenTree::Ident(word) => {
            ["await", "return", "break", "continue"].iter().any(|jump| word == jump)
        }
        TokenTree::Punct(punct) => punct.as_char() == '?',
        TokenTree::Literal(_) => false,
    })
}

/// Whether a name is known at compile time.
fn is_literal(name: &Expr) -> bool {
    match ungrouped(name) {
        Expr::Lit(ExprLit { lit: Lit::Str(_), .. }) => true,
        Expr::Macro(call) => {
            ["concat", "stringify", "module_path"].iter().any(|name| call.mac.path.is_ident(name))
        }
        _ => false,
    }
}

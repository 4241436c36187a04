//! JSON text as tokens, for [`super::codec`].
//!
//! Functions are `#[inline]`, so that only programs that read profiles compile them.

use std::borrow::Cow;
use std::fmt;

use hifijson::num::Lex as _;
use hifijson::str::LexAlloc;
use hifijson::token::Lex;
use hifijson::{Expect, SliceLexer};

/// How deep a value that is passed over may nest. A tree takes two levels for each node.
const MAX_NESTING: usize = 512;

/// A whole simple value, or the start of a list or an object.
pub(super) enum Token<'a> {
    Null,
    Boolean(bool),
    /// A number of plain digits that fits.
    Whole(u64),
    /// Any other number. It may be infinite.
    Real(f64),
    String(Cow<'a, str>),
    List,
    Object,
}

/// What is wrong with a text.
#[derive(Debug)]
pub(super) struct Fault(Box<Details>);

#[derive(Debug)]
struct Details {
    kind: FaultKind,
    what: String,
    /// The keys that lead to the value, innermost first.
    path: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum FaultKind {
    /// The text ends inside its JSON.
    Cut,
    /// It is not JSON.
    Syntax,
    /// It is JSON, but a value is not what was expected.
    Value,
}

impl Fault {
    #[cold]
    pub fn new(what: impl fmt::Display) -> Self {
        Self(Box::new(Details { kind: FaultKind::Value, what: what.to_string(), path: Vec::new() }))
    }

    #[cold]
    pub fn expected(kind: &str, found: &Token<'_>) -> Self {
        let found = match found {
            Token::Null => "null".into(),
            Token::Boolean(value) => value.to_string(),
            Token::Whole(count) => count.to_string(),
            Token::Real(real) => format!("{real:?}"),
            Token::String(text) => format!("{:?}", String::from_iter(text.chars().take(40))),
            Token::List => "a list".into(),
            Token::Object => "an object".into(),
        };
        Self::new(format_args!("expected {kind}, found {found}"))
    }

    #[cold]
    fn syntax(error: impl Into<hifijson::Error>) -> Self {
        let mut fault = Self::new(error.into());
        fault.0.kind = FaultKind::Syntax;
        fault
    }

    #[cold]
    pub fn within(mut self, key: &dyn fmt::Display) -> Self {
        self.0.path.push(key.to_string());
        self
    }

    pub fn kind(&self) -> FaultKind {
        self.0.kind
    }
}

impl From<Expect> for Fault {
    fn from(expected: Expect) -> Self {
        Self::syntax(expected)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// A path through a deep tree is shortened to its innermost keys.
        const KEYS: usize = 8;
        let Details { what, path, .. } = &*self.0;
        f.write_str(what)?;
        if !path.is_empty() {
            f.write_str(if path.len() > KEYS { ", at …" } else { ", at " })?;
        }
        path.iter().take(KEYS).rev().try_for_each(|key| write!(f, "/{}", key.escape_debug()))
    }
}

type Read = Result<(), Fault>;

/// A place in a text.
pub(super) struct Reader<'a> {
    lexer: SliceLexer<'a>,
    /// How many nodes of a tree are open.
    pub depth: usize,
}

impl<'a> Reader<'a> {
    /// Calls `value` with the first token of a text that holds one value and nothing after it.
    #[inline]
    pub fn whole(text: &'a [u8], value: &mut dyn FnMut(Token<'a>, &mut Self) -> Read) -> Read {
        let mut reader = Self { lexer: SliceLexer::new(text), depth: 0 };
        let result = reader.next().and_then(|first| value(first, &mut reader));
        let rest = reader.lexer.as_slice();
        // The lexer stops at the end of a cut text, or before what is left of a word or an escape.
        let is_cut = rest.len() < 4 && rest.iter().all(|&c| c.is_ascii_lowercase() || c == b'\\');
        let mut fault = match result {
            Ok(()) if rest.trim_ascii().is_empty() => return Ok(()),
            Ok(()) => Expect::Eof.into(),
            Err(mut fault) if fault.kind() == FaultKind::Syntax && is_cut => {
                fault.0.kind = FaultKind::Cut;
                fault
            }
            Err(fault) => fault,
        };
        if fault.kind() == FaultKind::Syntax {
            let lines = text[..text.len() - rest.len()].split(|&byte| byte == b'\n');
            let (line, before) = lines.enumerate().last().unwrap_or_default();
            fault.0.what += &format!(" in line {}, column {}", line + 1, before.len() + 1);
            fault.0.path.clear();
        }
        Err(fault)
    }

    /// The first token of the next value.
    #[inline(always)]
    fn next(&mut self) -> Result<Token<'a>, Fault> {
        let lexer = &mut self.lexer;
        Ok(match lexer.ws_peek().ok_or(Expect::Value)? {
            b'0'..=b'9' | b'-' => {
                let start = lexer.as_slice();
                lexer.num_ignore().validate().map_err(Fault::syntax)?;
                number(&start[..start.len() - lexer.as_slice().len()])
            }
            b'"' => Token::String(lexer.discarded().str_string().map_err(Fault::syntax)?),
            bracket @ (b'[' | b'{') => {
                lexer.discarded();
                if bracket == b'[' { Token::List } else { Token::Object }
            }
            b'n' | b't' | b'f' => {
                lexer.null_or_bool().ok_or(Expect::Value)?.map_or(Token::Null, Token::Boolean)
            }
            _ => return Err(Expect::Value.into()),
        })
    }

    /// Calls `item` at each item of a list or an object, up to the bracket `end`.
    #[inline]
    fn items(&mut self, end: u8, mut item: impl FnMut(&mut Self) -> Read) -> Read {
        if self.lexer.expect(Lex::ws_peek, end).is_some() {
            return Ok(());
        }
        loop {
            item(self)?;
            if self.lexer.expect(Lex::ws_peek, b',').is_none() {
                return Ok(self.lexer.expect(Lex::ws_peek, end).ok_or(Expect::CommaOrEnd)?);
            }
        }
    }

    /// Calls `item` with the first token of each item of the list that begins with `first`.
    #[inline]
    pub fn list(
        &mut self,
        first: Token<'a>,
        mut item: impl FnMut(Token<'a>, &mut Self) -> Read,
    ) -> Read {
        let Token::List = first else { return Err(Fault::expected("a list", &first)) };
        self.items(b']', |from| item(from.next()?, from))
    }

    /// Calls `member` with each key of the object that begins with `first`, and with the first
    /// token of that key's value.
    #[inline]
    pub fn object(
        &mut self,
        first: Token<'a>,
        member: &mut dyn FnMut(&str, Token<'a>, &mut Self) -> Read,
    ) -> Read {
        let Token::Object = first else { return Err(Fault::expected("an object", &first)) };
        self.items(b'}', |from| {
            from.lexer.expect(Lex::ws_peek, b'"').ok_or(Expect::String)?;
            let key = from.lexer.str_string().map_err(Fault::syntax)?;
            from.lexer.expect(Lex::ws_peek, b':').ok_or(Expect::Colon)?;
            member(&key, from.next()?, from).map_err(|fault| fault.within(&key))
        })
    }

    /// Passes over the value that begins with `first`.
    #[inline]
    pub fn skip(&mut self, first: Token<'a>) -> Read {
        self.skip_within(first, MAX_NESTING)
    }

    #[inline]
    fn skip_within(&mut self, first: Token<'a>, levels: usize) -> Read {
        match first {
            Token::List | Token::Object if levels == 0 => {
                Err(Fault::new(format_args!("a value nests deeper than {MAX_NESTING} levels")))
            }
            Token::List => self.list(first, |item, from| from.skip_within(item, levels - 1)),
            Token::Object => {
                self.object(first, &mut |_, value, from| from.skip_within(value, levels - 1))
            }
            _ => Ok(()),
        }
    }
}

/// The value of a valid JSON number. Most of a profile is short counts, and checking each of them
/// as UTF-8 for std's parser would take a fifth of the time.
#[inline]
fn number(text: &[u8]) -> Token<'static> {
    let digit =
        |sum: u64, &c: &u8| sum.checked_mul(10)?.checked_add(char::from(c).to_digit(10)?.into());
    match text.iter().try_fold(0, digit) {
        Some(count) => Token::Whole(count),
        None => Token::Real(String::from_utf8_lossy(text).parse().unwrap_or(f64::NAN)),
    }
}

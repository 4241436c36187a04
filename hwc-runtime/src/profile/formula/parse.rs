//! The grammar of formulas.
//!
//! ```text
//! sum     = product (("+" | "-") product)*
//! product = signed (("*" | "/") signed)*
//! signed  = ("-" | "+") signed | atom ("^" signed)?
//! atom    = number | "(" sum ")" | function "(" sum ("," sum)* ")" | ("$" | "@") index | "@"? name
//! ```

use std::str::FromStr;

use super::{Formula, Operation, Reference, Step, Variable};

const MAX_NESTING: usize = 64;
const MAX_LENGTH: usize = 4096;

/// Name, operation, and whether it takes more than one argument.
const FUNCTIONS: [(&str, Operation, bool); 7] = [
    ("min", Operation::Min, true),
    ("max", Operation::Max, true),
    ("sum", Operation::Sum, true),
    ("avg", Operation::Avg, true),
    ("abs", Operation::Abs, false),
    ("sqrt", Operation::Sqrt, false),
    ("log", Operation::Log, false),
];

/// A formula that does not parse.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{problem} at column {column}")]
pub struct SyntaxError {
    column: usize,
    problem: Problem,
}

impl SyntaxError {
    /// Where the fault is, in characters from 1.
    pub fn column(&self) -> usize {
        self.column
    }
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
enum Problem {
    #[error("expected {0} but found {1:?}")]
    Unexpected(&'static str, char),
    #[error("expected {0} but the formula ends")]
    Ends(&'static str),
    #[error("`{0}` is not a function (min, max, sum, avg, abs, sqrt, log)")]
    UnknownFunction(String),
    #[error("`{0}` takes one argument but gets another")]
    Arguments(&'static str),
    #[error("`{0}` is malformed or too large a number")]
    Number(String),
    #[error("nesting passes the limit of {MAX_NESTING} levels")]
    TooDeep,
    #[error("the formula passes the limit of {MAX_LENGTH} characters")]
    TooLong,
}

impl FromStr for Formula {
    type Err = SyntaxError;

    fn from_str(text: &str) -> Result<Self, SyntaxError> {
        let formula = Self { text: String::new(), steps: Vec::new(), variables: Vec::new() };
        let mut parser = Parser { text, rest: text, nesting: 0, formula };
        let limit = text.char_indices().nth(MAX_LENGTH).map(|(at, _)| at);
        parser.rest = &text[..limit.unwrap_or(text.len())];
        parser.text = parser.rest;
        let parsed = parser.whole();
        if limit.is_some() && !parsed.as_ref().is_err_and(|e| e.problem == Problem::TooDeep) {
            return Err(SyntaxError { column: MAX_LENGTH + 1, problem: Problem::TooLong });
        }
        parsed.map(|()| Self { text: text.trim().to_owned(), ..parser.formula })
    }
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    nesting: usize,
    formula: Formula,
}

type Parsed<T = ()> = Result<T, SyntaxError>;

impl<'a> Parser<'a> {
    fn whole(&mut self) -> Parsed {
        self.sum()?;
        if self.peek().is_some() { Err(self.expected("an operator")) } else { Ok(()) }
    }

    fn sum(&mut self) -> Parsed {
        self.chain([('+', Operation::Sum), ('-', Operation::Subtract)], Self::product)
    }

    fn product(&mut self) -> Parsed {
        self.chain([('*', Operation::Multiply), ('/', Operation::Divide)], Self::signed)
    }

    fn chain(&mut self, signs: [(char, Operation); 2], operand: fn(&mut Self) -> Parsed) -> Parsed {
        operand(self)?;
        while let Some((_, operation)) = signs.into_iter().find(|&(sign, _)| self.eat(sign)) {
            operand(self)?;
            self.push(Step::Apply(operation, 2));
        }
        Ok(())
    }

    /// Every recursion passes through here.
    fn signed(&mut self) -> Parsed {
        if self.nesting > MAX_NESTING {
            return Err(self.error_at(self.rest, Problem::TooDeep));
        }
        self.nesting += 1;
        if self.eat('-') {
            self.signed()?;
            self.push(Step::Apply(Operation::Negate, 1));
        } else if self.eat('+') {
            self.signed()?;
        } else {
            self.atom()?;
            if self.eat('^') {
                self.signed()?;
                self.push(Step::Apply(Operation::Power, 2));
            }
        }
        self.nesting -= 1;
        Ok(())
    }

    fn atom(&mut self) -> Parsed {
        if self.eat('(') {
            self.sum()?;
            return self.close(')', "an operator or `)`");
        }
        if self.rest.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            return self.number();
        }
        let start = self.rest;
        let whole_program = self.eat('@');
        let numbered = whole_program && self.rest.starts_with(|c: char| c.is_ascii_digit());
        let reference = if numbered || (!whole_program && self.eat('$')) {
            Reference::Index(self.index()?)
        } else {
            let name = self.name()?;
            if !whole_program && self.eat('(') {
                return self.call(name, start);
            }
            // After a closing brace or quote, as in `{cache-misses}.p50`. A bare name has it already.
            let is_part = |c: char| c.is_alphanumeric() || c == '.';
            let statistic = if self.rest.starts_with('.') { self.take_while(is_part) } else { "" };
            Reference::Name([name, statistic].concat())
        };
        self.push(Step::Load(self.formula.variables.len()));
        self.formula.variables.push(Variable { reference, whole_program });
        Ok(())
    }

    fn number(&mut self) -> Parsed {
        let start = self.rest;
        let mut previous = ' ';
        let digits = self.take_while(|c| {
            let after_e = matches!(std::mem::replace(&mut previous, c), 'e' | 'E');
            c.is_ascii_digit() || "._eE".contains(c) || (after_e && "+-".contains(c))
        });
        let number = digits.replace('_', "").parse().ok().filter(|n: &f64| n.is_finite());
        let number = number.ok_or_else(|| self.error_at(start, Problem::Number(digits.into())))?;
        self.push(Step::Number(number));
        Ok(())
    }

    fn index(&mut self) -> Parsed<usize> {
        let start = self.rest;
        match self.take_while(|c| c.is_ascii_digit()) {
            "" => Err(self.expected("a metric's number")),
            digits => {
                digits.parse().map_err(|_| self.error_at(start, Problem::Number(digits.into())))
            }
        }
    }

    fn name(&mut self) -> Parsed<&'a str> {
        let quotes =
            [('{', '}', "`}`"), ('"', '"', "a closing `\"`"), ('\'', '\'', "a closing `'`")];
        if let Some((_, end, what)) = quotes.into_iter().find(|quote| self.eat(quote.0)) {
            let name = self.take_while(|c| c != end).trim();
            if name.is_empty() {
                return Err(self.expected("a name"));
            }
            return self.close(end, what).map(|()| name);
        }
        if !self.rest.starts_with(|c: char| c.is_alphabetic() || c == '_') {
            return Err(self.expected("a number, a metric or `(`"));
        }
        Ok(self.take_while(|c| c.is_alphanumeric() || "_:.".contains(c)))
    }

    fn call(&mut self, name: &str, start: &str) -> Parsed {
        let known = FUNCTIONS.into_iter().find(|function| function.0.eq_ignore_ascii_case(name));
        let (name, operation, variadic) =
            known.ok_or_else(|| self.error_at(start, Problem::UnknownFunction(name.into())))?;
        self.sum()?;
        let mut arity = 1;
        while self.eat(',') && self.peek() != Some(')') {
            if !variadic {
                return Err(self.error_at(self.rest, Problem::Arguments(name)));
            }
            self.sum()?;
            arity += 1;
        }
        self.push(Step::Apply(operation, arity));
        self.close(')', "an operator, `,` or `)`")
    }

    fn push(&mut self, step: Step) {
        self.formula.steps.push(step);
    }

    fn peek(&mut self) -> Option<char> {
        self.rest = self.rest.trim_start();
        self.rest.chars().next()
    }

    fn eat(&mut self, symbol: char) -> bool {
        let found = self.peek() == Some(symbol);
        if found {
            self.rest = &self.rest[symbol.len_utf8()..];
        }
        found
    }

    fn close(&mut self, symbol: char, what: &'static str) -> Parsed {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(what)) }
    }

    fn take_while(&mut self, mut accept: impl FnMut(char) -> bool) -> &'a str {
        let end = self.rest.find(|c| !accept(c)).unwrap_or(self.rest.len());
        let taken;
        (taken, self.rest) = self.rest.split_at(end);
        taken
    }

    fn expected(&self, what: &'static str) -> SyntaxError {
        let found = self.rest.chars().next();
        self.error_at(
            self.rest,
            found.map_or(Problem::Ends(what), |c| Problem::Unexpected(what, c)),
        )
    }

    fn error_at(&self, rest: &str, problem: Problem) -> SyntaxError {
        let column = self.text[..self.text.len() - rest.len()].chars().count() + 1;
        SyntaxError { column, problem }
    }
}

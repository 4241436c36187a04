//! A function's default name, made from what the compiler calls an item declared inside it.
//!
//! `type_name` promises no format, and it varies with the compiler's version and with where an
//! `impl` stands. Profiles are compared by name, so all of that is taken out. Nothing here
//! allocates or panics.

use std::fmt::{self, Write};

/// Types nested deeper are written as `..`, which bounds the stack that a name takes.
const MAX_DEPTH: usize = 16;

/// Writes the name of the function in which the item called `type_name` is declared:
/// `app::Solver::step`, or `<app::Solver as Step>::run` for a trait's method.
pub fn function_name(type_name: &str, out: &mut impl Write) -> fmt::Result {
    let function = type_name.rsplit_once("::").map_or(type_name, |(function, _item)| function);
    write_type(function, 0, out)
}

/// Writes a type or a path, without generic arguments and lifetimes.
fn write_type(mut text: &str, depth: usize, out: &mut impl Write) -> fmt::Result {
    if depth > MAX_DEPTH {
        return out.write_str("..");
    }
    while let Some(first) = text.chars().next() {
        let (written, rest) = if let Some(lifetime) = text.strip_prefix(" + '") {
            ("", lifetime.trim_start_matches(in_word))
        } else if let Some(lifetime) = text.strip_prefix('\'') {
            ("", lifetime.trim_start_matches(in_word).trim_start())
        } else if let Some(rest) = text.strip_prefix("->") {
            ("->", rest)
        } else if text.starts_with("for<") {
            ("", split_segment(text).1.trim_start())
        } else if first == '<' || in_word(first) {
            let (path, rest) = split_path(text);
            write_path(path, depth, out)?;
            ("", rest)
        } else {
            split(text, first.len_utf8())
        };
        out.write_str(written)?;
        text = rest;
    }
    Ok(())
}

fn write_path(path: &str, depth: usize, out: &mut impl Write) -> fmt::Result {
    // The module that holds an `<impl ..>` is left out: a method is named after its type.
    let owner = segments(path).enumerate().filter(|(_, segment)| segment.starts_with('<')).last();
    let mut rest = segments(path).skip(owner.map_or(0, |(index, _)| index));
    let first = rest.next().unwrap_or_default();
    match first.strip_prefix('<') {
        Some(owner) => write_owner(owner.strip_suffix('>').unwrap_or(owner), depth + 1, out)?,
        None => out.write_str(word(first))?,
    }
    // Closures and async bodies have no word, and `const _` has none worth showing.
    rest.map(word).filter(|word| !matches!(*word, "" | "_")).try_for_each(|word| {
        out.write_str("::")?;
        out.write_str(word)
    })
}

/// Writes what stood in angle brackets: `T`, `T as Trait`, `impl T` or `impl Trait for T`.
fn write_owner(owner: &str, depth: usize, out: &mut impl Write) -> fmt::Result {
    let (ty, trait_path) = match owner.strip_prefix("impl ") {
        Some(header) => match split_outside_brackets(header, " for ") {
            Some((trait_path, ty)) => (ty, Some(trait_path)),
            None => (header, None),
        },
        None => match split_outside_brackets(owner, " as ") {
            Some((ty, trait_path)) => (ty, Some(trait_path)),
            None => (owner, None),
        },
    };
    if trait_path.is_none() && split_path(ty).1.is_empty() {
        return write_type(ty, depth, out);
    }
    out.write_char('<')?;
    write_type(ty, depth, out)?;
    if let Some(trait_path) = trait_path {
        out.write_str(" as ")?;
        out.write_str(word(segments(trait_path).last().unwrap_or_default()))?;
    }
    out.write_char('>')
}

fn segments(path: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(path);
    std::iter::from_fn(move || {
        let (segment, after) = split_segment(rest?);
        rest = after.strip_prefix("::");
        Some(segment)
    })
}

/// The path that `text` starts with, and what follows it.
fn split_path(text: &str) -> (&str, &str) {
    let with_separators: usize = segments(text).map(|segment| segment.len() + "::".len()).sum();
    split(text, with_separators.saturating_sub("::".len()))
}

/// The `word`, `word<..>`, `<..>` or `{{..}}` that `text` starts with, and what follows it.
fn split_segment(text: &str) -> (&str, &str) {
    let word = word(text).len();
    let (_, brackets) = split(text, word);
    if !brackets.starts_with(['<', '{']) {
        return split(text, word);
    }
    split(text, word + outside_brackets(brackets).nth(1).unwrap_or(brackets.len()))
}

fn split_outside_brackets<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    outside_brackets(text).find_map(|at| {
        let (before, after) = split(text, at);
        Some((before, after.strip_prefix(separator)?))
    })
}

/// The offsets of the characters before which no angle bracket or brace is open.
fn outside_brackets(text: &str) -> impl Iterator<Item = usize> {
    let mut open = 0_usize;
    text.char_indices().filter_map(move |(at, character)| {
        let outside = open == 0;
        let (before, from) = split(text, at);
        // A const argument such as `'>'`.
        let quoted = before.ends_with('\'') && from.chars().nth(1) == Some('\'');
        match character {
            '<' | '{' if !quoted => open += 1,
            '>' | '}' if !quoted && !before.ends_with('-') => open = open.saturating_sub(1),
            _ => {}
        }
        outside.then_some(at)
    })
}

/// The identifier that `text` starts with.
fn word(text: &str) -> &str {
    let text_after = text.trim_start_matches(in_word);
    split(text, text.len() - text_after.len()).0
}

fn in_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_' || !character.is_ascii()
}

fn split(text: &str, at: usize) -> (&str, &str) {
    text.split_at_checked(at).unwrap_or((text, ""))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn name(function: &str) -> String {
        let mut name = String::new();
        function_name(&format!("{function}::Here"), &mut name).unwrap();
        name
    }

    #[test]
    fn each_form_that_the_compiler_prints_gives_the_plain_name() {
        for (printed, expected) in [
            ("app::main", "app::main"),
            ("app::größe::{{closure}}::{{closure}}", "app::größe"),
            ("app::main::{{constant}}::{{closure}}::inner", "app::main::inner"),
            ("app::Solver<_, N>::step", "app::Solver::step"),
            ("app::Solver<'_, _, N>::step", "app::Solver::step"),
            ("app::Step::provided", "app::Step::provided"),
            ("<app::Solver<_> as app::Step<u8>>::run::{{closure}}", "<app::Solver as Step>::run"),
            ("app::m::<impl app::Solver<fn(u8) -> u8, 3>>::step", "app::Solver::step"),
            ("app::m::<impl app::Step for app::Solver<'>'>>::run", "<app::Solver as Step>::run"),
            ("app::_::<impl app::Step for u8>::run", "<u8 as Step>::run"),
            ("app::_::helper", "app::helper"),
            ("<_ as app::Step<u32>>::run", "<_ as Step>::run"),
            ("<dyn app::Step>::run", "<dyn app::Step>::run"),
            ("app::m::<impl dyn app::Step<A = u8> + 'static>::run", "<dyn app::Step>::run"),
            ("app::<impl a::T for &'_ mut [a::V<_>; N]>::f", "<&mut [a::V; N] as T>::f"),
            ("app::<impl a::T for (_, a::V<_>)>::f", "<(_, a::V) as T>::f"),
            ("app::<impl a::T for fn(&u8) -> &u8>::f", "<fn(&u8) -> &u8 as T>::f"),
            ("app::<impl a::T for fn(&'_ u8) -> &'_ u8>::f", "<fn(&u8) -> &u8 as T>::f"),
            ("<for<'a> fn(&'a u8) as a::T>::f", "<fn(&u8) as T>::f"),
            ("<<a::S<_> as a::T>::f::Local as a::U>::g", "<<a::S as T>::f::Local as U>::g"),
            ("a::m::<impl a::S>::f::<impl a::T for a::R>::g", "<a::R as T>::g"),
        ] {
            assert_eq!(name(printed), expected, "{printed}");
        }
    }

    #[test]
    fn nesting_is_cut_off() {
        let deep = format!("{}a::S{}", "<".repeat(1000), " as a::T>::f".repeat(1000));
        assert!(name(&deep).starts_with(&format!("{}.. as T>::f", "<".repeat(MAX_DEPTH + 1))));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_format_never_seen_keeps_the_function_and_ends(
            path in "(<|>|::|'|-|\\{|\\}| as | for |impl |for|a|é|_| \\+ ){0,24}",
        ) {
            let name = name(&format!("app::f {path}"));
            prop_assert!(name.starts_with("app::f "), "{name}");
        }
    }
}

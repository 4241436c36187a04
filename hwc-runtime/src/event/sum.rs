//! The notation for recipes, in hwc's tables and in `HWC_RECIPES`: `r80c1 + vl*r80c0 - 2*cycles`.

use super::{CoreKind, Cpu, NoRecipe, Recipe, Term};

/// Far above any vector's lanes, and low enough that no weighted count overflows in practice.
const MAX_WEIGHT: i32 = 65_535;

/// What is wrong with an entry of `HWC_RECIPES`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum RecipeFault {
    /// There is no `=`, or nothing before it.
    #[error("expected NAME=recipe, such as PAPI_FP_OPS=r03c7+2*r04c7, with `;` between entries")]
    NoName,
    /// The name looks like a preset's and is not.
    #[error("no preset has this name")]
    UnknownPreset,
    /// The name is that of an event that needs no counter.
    #[error("this event does not come from a counter, so it takes no recipe")]
    NotACounter,
    /// A term is missing.
    #[error("expected an event, such as r01c7 or cycles")]
    MissingTerm,
    /// This term is no event.
    #[error("{0:?} is neither one of perf's names nor a raw code such as r01c7")]
    UnknownTerm(&'static str),
    /// This weight is no whole number in range.
    #[error("the weight {0:?} is not a whole number from 1 to {MAX_WEIGHT}")]
    BadWeight(&'static str),
    /// There are too many terms.
    #[error("a recipe has at most {} terms", Recipe::MAX_TERMS)]
    TooManyTerms,
}

/// The terms of `sum` on `core`. One that this core does not have is [`NoRecipe::Absent`].
pub(super) fn terms(
    sum: &'static str,
    cpu: &Cpu,
    core: CoreKind,
) -> impl Iterator<Item = Result<Term, NoRecipe>> {
    signed_terms(sum).map(move |(sign, text)| {
        let (weight, name) = match text.split_once('*').map(|(a, b)| (a.trim(), b.trim())) {
            None => ("1", text),
            Some((name, weight)) if Term::parse(name, core) != Err(NoRecipe::UnknownName) => {
                (weight, name)
            }
            Some(parts) => parts,
        };
        let weight = parse_weight(weight, cpu).map_err(NoRecipe::Custom)?;
        let term = Term::parse(name, core).map_err(|why| match why {
            NoRecipe::UnknownName if name.is_empty() => NoRecipe::Custom(RecipeFault::MissingTerm),
            NoRecipe::UnknownName => NoRecipe::Custom(RecipeFault::UnknownTerm(name)),
            why => why,
        })?;
        // Where the kernel keeps SVE off, no SVE instruction runs, so the rest is the whole sum.
        let weight =
            weight.ok_or(NoRecipe::Absent("it counts SVE instructions, and there is no SVE"))?;
        Ok(Term { weight: sign * weight, ..term })
    })
}

/// A number, or `vl`: the SVE vector length in units of 128 bits, if there is SVE.
fn parse_weight(text: &'static str, cpu: &Cpu) -> Result<Option<i32>, RecipeFault> {
    if text.eq_ignore_ascii_case("vl") {
        return Ok(cpu.vector_bits.map(|bits| i32::from(bits / 128)));
    }
    match text.parse() {
        Ok(weight @ 1..=MAX_WEIGHT) => Ok(Some(weight)),
        _ => Err(RecipeFault::BadWeight(text)),
    }
}

/// Splits a sum at its signs. There is always a first term, if only an empty one.
fn signed_terms(sum: &'static str) -> impl Iterator<Item = (i32, &'static str)> {
    let mut rest = Some(sum.trim());
    std::iter::from_fn(move || {
        let text = rest?;
        let sign = if text.starts_with('-') { -1 } else { 1 };
        let text = text.strip_prefix(['+', '-']).unwrap_or(text);
        let end = text.match_indices(['+', '-']).map(|(at, _)| at).find(|&at| is_sign(text, at));
        rest = end.map(|end| &text[end..]);
        Some((sign, text[..end.unwrap_or(text.len())].trim()))
    })
}

/// Whether the `+` or `-` at `at` is arithmetic, rather than the hyphen in `cache-misses`.
fn is_sign(text: &str, at: usize) -> bool {
    let start = text[..at].trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '-').len();
    let word_end = text[at + 1..].find(|c: char| !c.is_ascii_alphanumeric());
    let so_far = &text[start..word_end.map_or(text.len(), |end| at + 1 + end)];
    !super::perf_names::ALL.iter().any(|known| match known.name.split_at_checked(so_far.len()) {
        Some((head, tail)) => {
            at > start
                && head.eq_ignore_ascii_case(so_far)
                && (tail.is_empty() || tail.starts_with('-'))
        }
        None => false,
    })
}

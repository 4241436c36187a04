//! Names in a table: shorter forms of functions' paths, and their order.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::HashMap;

/// How many ever longer endings of a path are tried before the whole of it.
const ENDINGS: usize = 4;

/// Shortens names as far as they stay unambiguous among a set: `app::solver::Solver::step`
/// becomes `Solver::step`. A name that is not a path stays as it is.
#[derive(Debug)]
pub struct ShortNames<'a> {
    /// How many names each form could stand for.
    uses: HashMap<Cow<'a, str>, u32>,
}

impl<'a> ShortNames<'a> {
    /// Takes every name of the set, once each.
    pub fn new(names: impl IntoIterator<Item = &'a str>) -> Self {
        let mut uses = HashMap::new();
        for name in names {
            for form in shorter_forms(name).into_iter().chain([name.into()]) {
                *uses.entry(form).or_default() += 1;
            }
        }
        Self { uses }
    }

    /// The shortest form of a name that stands for no other.
    pub fn get<'n>(&self, name: &'n str) -> Cow<'n, str> {
        let is_free = |form: &Cow<'_, str>| self.uses.get(&**form) == Some(&1);
        shorter_forms(name).into_iter().find(is_free).unwrap_or(name.into())
    }
}

/// Orders names as a person would: in any letter case, and with `n = 2` before `n = 10`.
pub fn natural_order(a: &str, b: &str) -> Ordering {
    /// Each letter, and each run of digits by its length without leading zeros and then its digits.
    fn key(name: &str) -> impl Iterator<Item = (u8, usize, &[u8])> {
        let parts = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
        parts.map(|part| match part[0] {
            b'0'..=b'9' => {
                let digits = &part[part.iter().take_while(|&&digit| digit == b'0').count()..];
                (b'0', digits.len(), digits)
            }
            letter => (letter.to_ascii_lowercase(), 0, &part[..0]),
        })
    }
    key(a).cmp(key(b)).then_with(|| a.cmp(b))
}

/// Shortest first.
fn shorter_forms(name: &str) -> Vec<Cow<'_, str>> {
    if let Some((owner, method)) = name.strip_prefix('<').and_then(|rest| rest.split_once(">::"))
        && let Some((kind, implemented)) = owner.split_once(" as ")
        && [kind, implemented, method].into_iter().all(is_path)
    {
        let [kind, implemented] = [kind, implemented].map(|p| p.rsplit("::").next().unwrap_or(p));
        let forms = [format!("{kind}::{method}"), format!("<{kind} as {implemented}>::{method}")];
        return forms.into_iter().filter(|form| form != name).map(Cow::from).collect();
    }
    if !name.contains("::") || !is_path(name) {
        return Vec::new();
    }
    // A method keeps its type, and a closure its function.
    let can_begin = |(at, _): &(usize, &str)| {
        let before = name[..*at].rsplit("::").next().unwrap_or_default();
        !before.starts_with(char::is_uppercase) && !name[at + 2..].starts_with('{')
    };
    let cuts = name.rmatch_indices("::").filter(can_begin).take(ENDINGS);
    cuts.map(|(at, _)| name[at + 2..].into()).collect()
}

fn is_path(text: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || "_#{}".contains(c);
    let is_segment = |s: &str| s.starts_with(|c: char| !c.is_numeric()) && s.chars().all(is_word);
    text.split("::").all(is_segment)
}

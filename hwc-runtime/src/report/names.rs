//! Shorter names for functions' paths.

use std::borrow::Cow;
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

//! `HWC_FILTER`: which scopes are recorded.

/// Globs on full names. The last that matches decides.
#[derive(Clone, Copy, Default)]
pub struct Filter(pub &'static str);

impl Filter {
    /// Each glob, and whether it includes. A comma within brackets belongs to the glob, since the
    /// names of generic functions have some.
    pub fn rules(self) -> impl Iterator<Item = (bool, &'static str)> {
        let mut depth = 0_u32;
        let is_separator = move |character| {
            match character {
                '<' | '(' | '[' => depth += 1,
                '>' | ')' | ']' => depth = depth.saturating_sub(1),
                _ => {}
            }
            character == ',' && depth == 0
        };
        let rules = self.0.split(is_separator).map(str::trim).filter(|rule| !rule.is_empty());
        rules.map(|rule| rule.strip_prefix('-').map_or((true, rule), |glob| (false, glob.trim())))
    }

    /// Whether a scope of this name is recorded. With only exclusions, the rest is kept.
    pub fn keeps(self, name: &str) -> bool {
        let last = self.rules().filter(|(_, glob)| matches(glob, name)).last();
        last.map_or_else(|| self.rules().all(|(includes, _)| !includes), |(includes, _)| includes)
    }
}

/// Whether `name` matches `glob`, in which `*` stands for any text and `?` for one character.
/// Glob libraries allocate, which a scope's first use must not, or treat `[` and `{` as syntax,
/// though the names of Rust functions have them.
pub fn matches(glob: &str, name: &str) -> bool {
    let (mut glob, mut name) = (glob.chars(), name.chars());
    let mut after_star = None;
    loop {
        match (glob.next(), name.clone().next()) {
            (None, None) => return true,
            (Some('*'), _) => after_star = Some((glob.clone(), name.clone())),
            (Some(wanted), Some(found)) if wanted == found || wanted == '?' => _ = name.next(),
            _ => {
                let Some((rest, from)) = &mut after_star else { return false };
                if from.next().is_none() {
                    return false;
                }
                (glob, name) = (rest.clone(), from.clone());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_match_decides_and_exclusions_alone_keep_the_rest() {
        let kept = |filter| {
            ["app::main", "app::tree::get", "<Map<K, V>>::len", "é"]
                .map(|name| Filter(filter).keeps(name))
        };
        assert_eq!(kept(""), [true; 4]);
        assert_eq!(kept("app::*,-app::tree::*"), [true, false, false, false]);
        assert_eq!(kept("-app::tree::*, app::*,\r\n"), [true, true, false, false]);
        assert_eq!(kept("- <Map<K, V>>::len , -?"), [true, true, false, false]);
        assert_eq!(kept("*::*e*"), [false, true, true, false]);
        assert_eq!(kept("app"), [false; 4]);
    }
}

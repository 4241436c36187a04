//! From the value of `HWC_OUTPUT` or `HWC_TRACE` to a path.

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::path::{self, Path, PathBuf};

use super::launcher::Launch;

/// A path that may have placeholders, without the spaces and line ends around it.
pub(super) struct Pattern<'a>(&'a [u8]);

impl<'a> Pattern<'a> {
    pub fn new(value: &'a OsStr) -> Self {
        Self(value.as_encoded_bytes().trim_ascii())
    }

    pub fn has(&self, placeholder: &str) -> bool {
        let mut found = false;
        self.fill(|name| {
            found |= name == placeholder;
            None
        });
        found
    }

    pub fn ends_with_separator(&self) -> bool {
        self.0.last().is_some_and(|&last| path::is_separator(last.into()))
    }

    /// The path with `~` and its placeholders filled in. With no launcher, the rank is 0.
    pub fn expand(&self, launch: &Launch, host: &str, pid: u32) -> PathBuf {
        let path = PathBuf::from(self.fill(|name| match name {
            "rank" => Some(launch.rank.unwrap_or(0).to_string()),
            "task" => Some(launch.task.unwrap_or(0).to_string()),
            "pid" => Some(pid.to_string()),
            "host" => Some(host.replace(path::is_separator, "_")),
            _ => None,
        }));
        let home = super::environment::var(if cfg!(windows) { "USERPROFILE" } else { "HOME" });
        match (path.strip_prefix("~"), home) {
            (Ok(rest), Some(home)) => Path::new(&home).join(rest),
            _ => path,
        }
    }

    /// Replaces each `{name}` that `value` knows. It is given the name trimmed, in lower case.
    fn fill(&self, mut value: impl FnMut(&str) -> Option<String>) -> OsString {
        let mut filled = OsString::new();
        for chunk in self.0.utf8_chunks() {
            for piece in chunk.valid().split_inclusive('}') {
                let known = piece.strip_suffix('}').and_then(|it| it.rsplit_once('{')).and_then(
                    |(before, name)| Some(before.to_owned() + &value(&name.trim().to_lowercase())?),
                );
                filled.push(known.as_deref().unwrap_or(piece));
            }
            #[cfg(unix)]
            filled.push(<OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(chunk.invalid()));
        }
        filled
    }
}

/// `path` with `tag` before its extension.
pub(super) fn tagged(path: &Path, tag: impl Display) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!(".{tag}"));
    if let Some(extension) = path.extension() {
        name.push(".");
        name.push(extension);
    }
    path.with_file_name(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand(pattern: impl AsRef<OsStr>, rank: Option<u32>) -> PathBuf {
        Pattern::new(pattern.as_ref()).expand(&Launch { rank, ..Launch::default() }, "n/1", 42)
    }

    #[test]
    fn placeholders_expand_wherever_they_stand() {
        assert_eq!(expand("{host}/{rank}-{pid}.{rank}", Some(3)), Path::new("n_1/3-42.3"));
        assert_eq!(expand("p{rank}{other}.json", None), Path::new("p0{other}.json"));
        assert_eq!(expand(" p.{RANK}.{ Pid }.json \r", Some(3)), Path::new("p.3.42.json"));
        assert_eq!(expand("{{rank}}{/~/~a", Some(3)), Path::new("{3}{/~/~a"));
    }

    #[cfg(unix)]
    #[test]
    fn bytes_that_are_not_utf8_are_kept() {
        use std::os::unix::ffi::OsStrExt;
        let path = expand(OsStr::from_bytes(b"caf\xe9-{pid}"), None);
        assert_eq!(path.as_os_str().as_bytes(), b"caf\xe9-42");
    }

    #[test]
    fn a_tag_goes_before_the_extension() {
        for (path, expected) in
            [("a.b/p.json", "a.b/p.7.json"), ("a.b/p", "a.b/p.7"), (".p", ".p.7")]
        {
            assert_eq!(tagged(Path::new(path), 7), Path::new(expected));
        }
    }
}

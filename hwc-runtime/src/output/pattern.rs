//! From the value of `HWC_OUTPUT` to a file name.

use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::path::{Path, PathBuf};

use crate::profile::Run;

/// The file that a value ending in a slash stands for, inside that folder.
const DEFAULT_NAME: &str = "hwc.json";

/// The value of `HWC_OUTPUT`.
pub(super) struct Pattern<'a>(pub &'a OsStr);

impl Pattern<'_> {
    pub fn has(&self, placeholder: &str) -> bool {
        self.0.to_string_lossy().contains(placeholder)
    }

    /// The path with its placeholders filled in. A process with no launcher is rank 0.
    pub fn expand(&self, run: &Run) -> PathBuf {
        let fill = |text: &str| {
            text.replace("{rank}", &run.rank.unwrap_or(0).to_string())
                .replace("{pid}", &run.pid.to_string())
                .replace("{host}", &run.host.replace(std::path::is_separator, "_"))
        };
        let mut path = OsString::new();
        for chunk in self.0.as_encoded_bytes().utf8_chunks() {
            path.push(fill(chunk.valid()));
            #[cfg(unix)]
            path.push(<OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(chunk.invalid()));
        }
        if path.to_string_lossy().ends_with(std::path::is_separator) {
            path.push(DEFAULT_NAME);
        }
        path.into()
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
        Pattern(pattern.as_ref()).expand(&Run {
            host: "n/1".into(),
            pid: 42,
            rank,
            ..Run::default()
        })
    }

    #[test]
    fn placeholders_expand_wherever_they_stand() {
        assert_eq!(expand("{host}/{rank}-{pid}.{rank}", Some(3)), Path::new("n_1/3-42.3"));
        assert_eq!(expand("p{rank}{other}.json", None), Path::new("p0{other}.json"));
        assert_eq!(expand("out/", None), Path::new("out/hwc.json"));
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

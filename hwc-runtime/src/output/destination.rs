//! Choosing a file's name, so that a rerun replaces it and no other process of the same run does.
//!
//! A process gets the plain name unless it is a child, another running process was there first, or
//! the file already holds a result of this run. Otherwise it adds its process id.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Write};
use std::iter;
use std::path::{Path, PathBuf};

use super::file::{Draft, Target};
use super::launcher::Launch;
use super::pattern::{Pattern, tagged};
use super::presence::Presence;
use super::{Lifetime, OutputError, mark, origin, save};
use crate::profile::Run;

/// Extensions that promise something other than JSON.
const OTHER_FORMATS: [&str; 10] =
    ["html", "htm", "csv", "txt", "md", "svg", "folded", "pprof", "pb", "gz"];

/// Where one process writes one result.
pub struct Destination {
    /// The plain name, with the rank in it, or a stream's path.
    path: PathBuf,
    may_have_plain_name: bool,
    presence: Option<Presence>,
    /// The name that the first write took.
    chosen: Option<PathBuf>,
    /// The run of the process that has the plain name, if that is also this process's run.
    family: Option<String>,
}

pub struct Written {
    pub path: PathBuf,
    pub file: File,
}

impl Destination {
    /// `pattern` is the value of `HWC_OUTPUT` or `HWC_TRACE`. If it is a folder, the file in it
    /// is called `name`.
    pub fn new(pattern: &OsStr, name: &str, is_child: bool) -> Self {
        let (pattern, launch) = (Pattern::new(pattern), Launch::detect());
        let mut path = pattern.expand(&launch, &origin::host(), std::process::id());
        path = origin::folder().join(path);
        if pattern.ends_with_separator() || path.is_dir() {
            path.push(name);
        }
        let names_process = pattern.has("pid");
        let may_have_plain_name = names_process || !is_child;
        let mut presence = None;
        if let Ok(Target::File(file)) = Target::of(&path) {
            path = as_json(file);
            if let Some(task) = launch.task.filter(|_| !names_process && !pattern.has("task")) {
                path = tagged(&path, format_args!("task{task}"));
            }
            if let Some(rank) = launch.rank.filter(|_| !names_process && !pattern.has("rank")) {
                path = tagged(&path, rank);
            }
            presence = (!names_process && !is_child).then(|| Presence::announce(&path)).flatten();
        }
        let may_have_plain_name =
            may_have_plain_name && presence.as_ref().is_none_or(|presence| presence.is_first);
        Self { path, may_have_plain_name, presence, chosen: None, family: None }
    }

    pub fn is_stream(&self) -> bool {
        matches!(Target::of(&self.path), Ok(Target::Stream(_)))
    }

    /// Makes `run` say that it belongs with the file that has the plain name. An orphan cannot
    /// tell that from its ancestors.
    pub fn adopt(&mut self, run: &mut Run) {
        let Some(mut ours) = Lifetime::parse(&run.lifetime) else { return };
        if self.chosen.is_none() && !self.is_stream() {
            let theirs = writer_of(&self.path).filter(|theirs| ours.is_of_run(theirs));
            self.may_have_plain_name &= theirs.is_none();
            self.family = theirs.map(|theirs| theirs.family);
        }
        ours.is_secondary |= !self.may_have_plain_name;
        if let Some(family) = self.family.as_ref().filter(|_| !ours.is_launched) {
            run.job.clone_from(family);
        }
        run.lifetime = ours.to_string();
    }

    /// Writes the file whole. Later writes replace it, under the same name.
    pub fn write(&mut self, content: &[u8]) -> Result<Written, OutputError> {
        self.try_write(content).map_err(|cause| OutputError { path: self.path.clone(), cause })
    }

    fn try_write(&mut self, content: &[u8]) -> io::Result<Written> {
        let path = match Target::of(&self.path)? {
            Target::Stream(stream) => {
                let mut file = stream.open()?;
                file.write_all(content)?;
                return Ok(Written { path: self.path.clone(), file });
            }
            Target::File(path) => path,
        };
        let (draft, file) = Draft::write(&path, |out| out.write_all(content))?;
        if let Some(path) = self.chosen.clone() {
            return draft.replace(&path).map(|()| Written { path, file });
        }
        let yields_to_program = mark::is_library() && mark::the_program_records();
        let plain = (self.may_have_plain_name && !yields_to_program).then(|| path.clone());
        let ours = Lifetime::own();
        for name in plain.into_iter().chain(side_names(&path)) {
            if !draft.create(&name) {
                if writer_of(&name).is_some_and(|theirs| ours.is_of_run(&theirs)) {
                    continue;
                }
                draft.replace(&name)?;
            }
            self.chosen = Some(name.clone());
            return Ok(Written { path: name, file });
        }
        Err(io::ErrorKind::AlreadyExists.into())
    }

    /// Lets a later process have the plain name.
    pub fn leave(&mut self) {
        self.presence.take().into_iter().for_each(Presence::leave);
    }
}

/// JSON under a name such as `p.html` would be a trap, so that gets a further extension.
fn as_json(path: PathBuf) -> PathBuf {
    let extension = path.extension().unwrap_or_default();
    if !OTHER_FORMATS.iter().any(|other| extension.eq_ignore_ascii_case(other)) {
        return path;
    }
    let mut json = path.clone().into_os_string();
    json.push(".json");
    save::tell(format_args!(
        "a program writes only JSON, so {path:?} becomes {json:?}; `hwc report -o` converts a profile"
    ));
    json.into()
}

/// The names for a process that does not get `path`. Its id can recur within a run.
fn side_names(path: &Path) -> impl Iterator<Item = PathBuf> {
    let pid = std::process::id();
    iter::once(tagged(path, pid))
        .chain((2..u32::MAX).map(move |n| tagged(path, format_args!("{pid}-{n}"))))
}

/// Profiles and timelines name their writer near the start, so a large one need not be parsed.
fn writer_of(path: &Path) -> Option<Lifetime> {
    let mut head = Vec::new();
    File::open(path).ok()?.take(1 << 16).read_to_end(&mut head).ok()?;
    let head = String::from_utf8_lossy(&head);
    Lifetime::parse(head.split_once(r#""lifetime":""#)?.1.split_once('"')?.0)
}

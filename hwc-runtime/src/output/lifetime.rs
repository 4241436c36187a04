//! What a file says of the process that wrote it, as kept in [`Run::lifetime`].
//!
//! The text is words: three or eight by position, then any number of `key=value`.
//!
//! [`Run::lifetime`]: crate::profile::Run::lifetime

use std::fmt;
use std::time::Duration;

use super::procfs::{self, Moment, Process};
use super::{family, origin, per_process};

/// When a profile's process lived, and how it stands to others. Times are nanoseconds since 1970.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lifetime {
    /// What a process shares with its children.
    pub family: String,
    /// When hwc was loaded or first used. Two copies of hwc in one process differ in it.
    pub began: u64,
    /// When the profile was made.
    pub ended: u64,
    /// The same, by the kernel's account.
    pub span: Option<Span>,
    /// What the processes share that one command, such as `xargs`, started. It may be empty.
    pub batch: String,
    /// Whether a launcher or a scheduler named the job.
    pub is_launched: bool,
    /// Whether another process of its run has the file's plain name, or is its ancestor. A rerun
    /// does not replace such a file.
    pub is_secondary: bool,
    /// What the process was doing.
    pub state: State,
}

/// What a process was doing when its profile was made.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum State {
    /// The program asked for a snapshot, or the file does not say.
    #[default]
    Unknown,
    /// It went on, and meant to save again after this long.
    Running(Duration),
    /// A signal was ending it.
    Stopped,
    /// It was exiting.
    Exited,
}

/// From a process's birth to its profile.
#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    boot: String,
    born: Moment,
    ended: Moment,
}

impl Lifetime {
    /// This process's, until now.
    pub(super) fn own() -> Self {
        let span = || {
            Some(Span { boot: procfs::boot()?, born: Process::own()?.born, ended: Moment::now()? })
        };
        let (family, is_forked) = (family::family(), per_process::is_forked());
        Self {
            family: family.name.clone(),
            began: origin::began(),
            ended: origin::now(),
            span: span(),
            batch: if is_forked { String::new() } else { family.batch.clone() },
            is_secondary: family.has_head || is_forked,
            ..Self::default()
        }
    }

    /// `None` for a merged profile, which has no lifetime.
    pub fn parse(text: &str) -> Option<Self> {
        let words: Vec<_> = text.split(' ').collect();
        let number = |at: usize| words.get(at)?.parse().ok();
        let moment = |at| Some(Moment { tick: number(at)?, pid: number(at + 1)?.try_into().ok()? });
        let span =
            || Some(Span { boot: (*words.get(3)?).into(), born: moment(4)?, ended: moment(6)? });
        let value = |key| words.iter().find_map(|word| word.strip_prefix(key)?.strip_prefix('='));
        let keyed = |key| value(key)?.parse::<u64>().ok();
        let period = Duration::from_millis(keyed("every").unwrap_or(0));
        Some(Self {
            family: words[0].into(),
            began: number(1)?,
            ended: number(2)?,
            span: span(),
            batch: value("batch").unwrap_or_default().into(),
            is_launched: value("launched").is_some(),
            is_secondary: value("secondary").is_some(),
            state: match value("state") {
                Some("running") => State::Running(period),
                Some("stopped") => State::Stopped,
                Some("exited") => State::Exited,
                _ => State::Unknown,
            },
        })
    }

    /// What tells the process from others that had its id on its host.
    pub fn birth(&self) -> (String, u64) {
        self.span.as_ref().map_or((String::new(), self.began), |it| (it.boot.clone(), it.born.tick))
    }

    /// Whether the process still runs. `None` if it is out of this one's sight, as on another host.
    pub fn is_alive(&self) -> Option<bool> {
        let span = self.span.as_ref().filter(|it| Some(&it.boot) == procfs::boot().as_ref())?;
        Some(
            Process::with_id(span.born.pid).is_some_and(|it| it.born == span.born && !it.is_zombie),
        )
    }

    /// Whether the process behind `theirs` is of the same run as this one, which is the caller's.
    pub(super) fn is_of_run(&self, theirs: &Self) -> bool {
        let ended_meanwhile = (self.began..=origin::now()).contains(&theirs.ended);
        // An orphan no longer has its parent among its ancestors.
        let born_meanwhile = || {
            self.span.as_ref().zip(theirs.span.as_ref()).is_some_and(|(ours, theirs)| {
                let life = theirs.born..=theirs.ended;
                ours.boot == theirs.boot
                    && family::lineage().iter().any(|it| life.contains(&it.born))
            })
        };
        // Without /proc there is no seeing Cargo, but it runs tests from a folder named `deps`.
        let is_a_test = || {
            self.span.is_none()
                && std::env::current_exe()
                    .is_ok_and(|it| super::file::folder(&it).ends_with("deps"))
        };
        let same_batch = family::family().keeps_batch && theirs.batch == family::family().batch;
        self.family == theirs.family
            || same_batch
            || ended_meanwhile
            || born_meanwhile()
            || is_a_test()
    }
}

impl fmt::Display for Lifetime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.family, self.began, self.ended)?;
        if let Some(Span { boot, born, ended }) = &self.span {
            write!(f, " {boot} {} {} {} {}", born.tick, born.pid, ended.tick, ended.pid)?;
        }
        if !self.batch.is_empty() {
            write!(f, " batch={}", self.batch)?;
        }
        f.write_str(if self.is_launched { " launched=1" } else { "" })?;
        f.write_str(if self.is_secondary { " secondary=1" } else { "" })?;
        match self.state {
            State::Unknown => Ok(()),
            State::Running(period) => write!(f, " state=running every={}", period.as_millis()),
            State::Stopped => f.write_str(" state=stopped"),
            State::Exited => f.write_str(" state=exited"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lifetime_is_read_back() {
        let own = Lifetime::own();
        assert_eq!(own.span.is_some(), cfg!(target_os = "linux"));
        let full = Lifetime {
            batch: "b".into(),
            is_launched: true,
            is_secondary: true,
            state: State::Running(Duration::from_secs(2)),
            ..own.clone()
        };
        for lifetime in [Lifetime { span: None, ..full.clone() }, full, own] {
            assert_eq!(Lifetime::parse(&lifetime.to_string()), Some(lifetime));
        }
        assert_eq!(Lifetime::parse(""), None);
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn another_machine_is_judged_by_the_clock() {
        let ours = Lifetime::own();
        let is_of_run = |ended: u64| {
            let theirs = format!("elsewhere 0 {ended} another-boot 0 0 {} 0", u64::MAX);
            ours.is_of_run(&Lifetime::parse(&theirs).unwrap())
        };
        assert_eq!([ours.began - 1, ours.began, u64::MAX].map(is_of_run), [false, true, false]);
    }
}

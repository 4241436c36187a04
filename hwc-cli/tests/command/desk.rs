//! Profiles of known numbers, and a folder to run the command in.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use hwc_runtime::profile::{Histogram, Metric, Profile, Row, Status, WALL_TIME};
use tempfile::TempDir;

pub const INS: &str = "PAPI_TOT_INS";
pub const CYC: &str = "PAPI_TOT_CYC";
pub const FLOPS: &str = "PAPI_FP_OPS";
pub const SECOND: u64 = 1_000_000_000;

/// Names that some format would take for more than text.
pub const AWKWARD: [&str; 14] = [
    "=1+1",
    " @sum",
    "a;=b,\"c\"",
    "<[f64; 4] as T>::run",
    "level 2",
    "level 2.5 ",
    "# first",
    "two\nlines\r",
    "\u{1b}[31mred\u{9b}\u{202e}",
    "a|b\\|c",
    "`tick` *star*",
    "<script>",
    "7",
    "",
];

/// A scope of 10 equal calls with these totals, which include its children's.
pub fn scope(name: &str, totals: &[(&str, u64)], children: Vec<Row>) -> Row {
    let metric = |&(metric, total): &(&str, u64)| {
        let nested: u64 = children.iter().filter_map(|it| Some(it.total(metric)?.as_u64())).sum();
        let status =
            if metric.starts_with("DECLARED_") { Status::Declared } else { Status::Measured };
        let each = total as f64 / 10.0;
        let histogram = Some(Histogram::new(each, each, [(each, 10)]));
        (metric.to_owned(), Metric { histogram, ..Metric::new(status, total, total - nested) })
    };
    let metrics = totals.iter().map(metric).collect();
    Row { name: name.into(), calls: 10, metrics, children, ..Row::default() }
}

/// A scope with a time alone.
pub fn timed(name: &str, time: u64, children: Vec<Row>) -> Row {
    scope(name, &[(WALL_TIME, time)], children)
}

pub fn profile(tree: Vec<Row>) -> Profile {
    let mut profile = Profile::from_tree(tree);
    profile.run.job = "job".into();
    profile.finish();
    profile
}

/// One of four ranks, whose `fft` takes `seconds` for 1.5 G flops a second and an IPC of 2.
pub fn rank(rank: u32, seconds: u64) -> Profile {
    let totals = |n| [(WALL_TIME, n), (CYC, 3 * n), (INS, 6 * n), (FLOPS, 3 * n / 2)];
    let time = seconds * SECOND;
    let children = vec![scope("fft", &totals(time), vec![]), timed("wait", SECOND, vec![])];
    let mut profile = profile(vec![scope("solve", &totals(time + 2 * SECOND), children)]);
    (profile.run.rank, profile.run.ranks, profile.run.pid) = (Some(rank), Some(4), 100 + rank);
    profile
}

/// Each awkward name as a root, and as the leaf beneath `parent`, taking 1,000 ns in either place.
pub fn awkward() -> Profile {
    let leaves = || AWKWARD.map(|name| timed(name, 1000, vec![])).to_vec();
    profile([leaves(), vec![timed("parent", 100_000, leaves())]].concat())
}

pub struct Desk(TempDir);

/// How a command ended.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Desk {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With the folder `job`, in which `fft` takes 1, 2, 4 and 3 seconds.
    pub fn with_job() -> Self {
        let desk = Self::new();
        for (at, seconds) in (0..).zip([1, 2, 4, 3]) {
            desk.save(&format!("job/p.{at}.json"), &rank(at, seconds));
        }
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn save(&self, name: &str, profile: &Profile) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), profile.to_json()).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hwc"));
        command.args(arguments.split_whitespace()).current_dir(&self.0).env_remove("COLUMNS");
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        let output = self.command(arguments).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Ran { code: output.status.code().unwrap(), out, err }
    }

    /// What a command that must succeed prints.
    #[track_caller]
    pub fn out(&self, arguments: &str) -> String {
        let ran = self.run(arguments);
        assert_eq!(ran.code, 0, "{ran:?}");
        ran.out
    }

    /// Checks that a command stops with one line that has all these parts, and prints nothing else.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, parts: &[&str]) {
        let ran = self.run(arguments);
        assert_eq!((ran.code, ran.out.as_str(), ran.err.lines().count()), (2, "", 1), "{ran:?}");
        assert!(parts.iter().all(|part| ran.err.contains(part)), "{ran:?}");
    }
}

/// The lines of `text`, each with single spaces between its words.
pub fn squeezed(text: &str) -> Vec<String> {
    text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect()
}

#[track_caller]
pub fn assert_steers_no_terminal(text: &str) {
    assert!(!text.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202e}'), "{text:?}");
}

//! `hwc report` on a large job, against parsing its files, and each verb at two sizes.
//!
//! `cargo bench -p hwc-cli --bench merge [-- RANKS]` needs about 230 kB of disk a rank. It fails if
//! the merge takes over twice the time of parsing, or if memory grows by over 512 bytes a rank.
#![allow(unsafe_code, reason = "only wait4 gives one child's CPU time and peak memory")]

#[cfg(target_os = "linux")]
fn main() {
    linux::main();
}

#[cfg(not(target_os = "linux"))]
fn main() {
    eprintln!("This benchmark runs on Linux.");
}

#[cfg(target_os = "linux")]
mod linux {
    use std::fs;
    use std::path::{Path, PathBuf};
    use std::process::{Command, Stdio};
    use std::time::Instant;

    use hwc_runtime::profile::{Histogram, Metric, Profile, Row, Status, WALL_TIME};

    const CATEGORIES: usize = 100;
    const MAX_RATIO: f64 = 2.0;
    const MAX_BYTES_PER_RANK: f64 = 512.0;

    /// Groups of ten scopes with the default events, whose calls spread over 20%.
    fn profile(rank: usize, categories: usize) -> Profile {
        let scope = |n: usize, children| {
            let metric = |(name, scale): (&str, f64)| {
                let least = scale * (1000 + n + (rank * 31 + n * 17) % 200) as f64;
                let samples = (0..=20).map(|step| (least * (1.0 + f64::from(step) / 100.0), 50));
                let histogram = Some(Histogram::new(least, least * 1.2, samples));
                let total = (least * 1155.0) as u64;
                (
                    name.to_owned(),
                    Metric { histogram, ..Metric::new(Status::Measured, total, total / 2) },
                )
            };
            let events = [
                (WALL_TIME, 1.0),
                ("PAPI_TOT_CYC", 3.0),
                ("PAPI_TOT_INS", 7.0),
                ("PAPI_FP_OPS", 4.0),
            ];
            let metrics = events.into_iter().map(metric).collect();
            Row {
                name: format!("app::solver::stage_{n}"),
                calls: 1050,
                metrics,
                children,
                ..Row::default()
            }
        };
        let group =
            |first| scope(first, (first + 1..first + 10).map(|n| scope(n, vec![])).collect());
        let mut profile = Profile::from_tree((0..categories).step_by(10).map(group).collect());
        profile.run.rank = Some(rank as u32);
        profile.run.host = format!("node{:04}", rank / 128);
        profile.finish();
        profile
    }

    /// Seconds, and bytes.
    struct Cost {
        wall: f64,
        cpu: f64,
        memory: f64,
    }

    /// Runs a command in `folder`.
    #[allow(clippy::zombie_processes, reason = "wait4 reaps it")]
    fn cost(program: &Path, arguments: &str, folder: &Path) -> Cost {
        let start = Instant::now();
        let mut command = Command::new(program);
        command
            .args(arguments.split(' '))
            .current_dir(folder)
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let pid = command.spawn().expect("the program starts").id() as i32;
        let mut status = 0;
        // SAFETY: zeros are a valid `rusage`, and both pointers are to locals.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            assert_eq!(libc::wait4(pid, &mut status, 0, &mut usage), pid);
            usage
        };
        assert_eq!(status, 0, "{arguments}");
        let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
        let cpu = seconds(usage.ru_utime) + seconds(usage.ru_stime);
        Cost { wall: start.elapsed().as_secs_f64(), cpu, memory: usage.ru_maxrss as f64 * 1024.0 }
    }

    fn hwc(arguments: &str, folder: &Path) -> Cost {
        cost(Path::new(env!("CARGO_BIN_EXE_hwc")), arguments, folder)
    }

    /// The floor: one thread that reads each file, parses it and drops it.
    fn parse_only() {
        for file in fs::read_dir("all").unwrap() {
            std::hint::black_box(
                Profile::from_json(&fs::read(file.unwrap().path()).unwrap()).unwrap(),
            );
        }
    }

    fn merge(ranks: usize, folder: &Path) {
        let some = ranks / 10;
        let path =
            |set: &str, rank: usize| -> PathBuf { folder.join(format!("{set}/p.{rank}.json")) };
        ["all", "some"].iter().for_each(|set| fs::create_dir(folder.join(set)).unwrap());
        for rank in 0..ranks {
            fs::write(path("all", rank), profile(rank, CATEGORIES).to_json()).unwrap();
        }
        (0..some).for_each(|rank| fs::hard_link(path("all", rank), path("some", rank)).unwrap());
        let size = path("all", 0).metadata().unwrap().len();
        println!("{ranks} ranks of {CATEGORIES} categories, {} kB each", size / 1000);

        let parsing = cost(&std::env::current_exe().unwrap(), "parse", folder);
        let (small, large) = (hwc("report some", folder), hwc("report all", folder));
        for (what, cost) in
            [("parse all", &parsing), ("merge a tenth", &small), ("merge all", &large)]
        {
            println!(
                "{what:14}{:7.2} s{:7.2} s of CPU{:7.1} MB",
                cost.wall,
                cost.cpu,
                cost.memory / 1e6
            );
        }
        let (ratio, growth) =
            (large.cpu / parsing.cpu, (large.memory - small.memory) / (ranks - some) as f64);
        println!(
            "merge / parse: {ratio:.2} in CPU time, {:.2} in wall time",
            large.wall / parsing.wall
        );
        println!("memory: {growth:.0} bytes more for each rank\n");
        assert!(ratio <= MAX_RATIO && growth <= MAX_BYTES_PER_RANK);
    }

    fn verbs(folder: &Path) {
        let sizes = [1, 10, 100].map(|times| times * CATEGORIES);
        for (size, side) in sizes.into_iter().flat_map(|size| [(size, 0), (size, 1)]) {
            fs::write(folder.join(format!("{size}.{side}")), profile(side, size).to_json())
                .unwrap();
        }
        println!("{:24}{:>9}{:>9}{:>9} categories", "CPU time in ms", sizes[0], sizes[1], sizes[2]);
        let reports = ["text", "json", "html", "csv", "folded", "hatchet", "papi"]
            .map(|it| format!("report N.0 -f {it}"));
        let diffs = ["text", "md"].map(|it| format!("diff N.0 N.1 -f {it}"));
        for verb in reports.iter().chain(&diffs) {
            let [a, b, c] =
                sizes.map(|size| 1e3 * hwc(&verb.replace('N', &size.to_string()), folder).cpu);
            println!("{verb:24}{a:9.1}{b:9.1}{c:9.1}");
        }
    }

    pub fn main() {
        if std::env::args().any(|argument| argument == "parse") {
            return parse_only();
        }
        let ranks = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(10_000);
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        // First, since a child's peak memory starts from its parent's.
        merge(ranks, folder.path());
        verbs(folder.path());
    }
}

//! The hot functions of the unannotated build, as `perf record` finds them.

use std::collections::HashMap;
use std::process::Command;

fn perf(arguments: &[&str]) -> Result<String, String> {
    let output = Command::new("perf").args(arguments).output().map_err(|it| it.to_string())?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(String::from_utf8_lossy(&output.stderr).into_owned()),
    }
}

/// A function's path without generics or trait, which perf and hwc spell differently.
fn plain_path(path: &str) -> String {
    let method = path.strip_prefix('<').and_then(|path| {
        Some(format!("{}::{}", path.split_once(" as ")?.0, path.rsplit_once(">::")?.1))
    });
    let mut depth = 0;
    let is_outside_brackets = |character: &char| {
        depth += i32::from(*character == '<') - i32::from(*character == '>');
        depth == 0 && *character != '>'
    };
    method.as_deref().unwrap_or(path).chars().filter(is_outside_brackets).collect()
}

/// The share of samples that each of `functions` has, hottest first. A sample belongs to the
/// innermost of them on its stack, inlined or not, which is what a scope's self time means.
pub fn hottest(functions: &[&str]) -> Result<Vec<(String, f64)>, String> {
    let program = std::env::current_exe().map_err(|error| error.to_string())?;
    let record = ["record", "-e", "cpu-clock", "-F", "4000", "--call-graph", "dwarf,4096", "-N"];
    let record = [&record[..], &["-o", "perf.data"]].concat();
    perf(&[&record[..], &[&program.to_string_lossy(), "native-for-perf"]].concat())?;
    let stacks = perf(&["script", "-i", "perf.data", "--inline", "-F", "ip,sym"])?;

    let by_path: HashMap<_, _> = functions.iter().map(|it| (plain_path(it), *it)).collect();
    let innermost = |stack: &str| {
        let symbols = stack.lines().filter_map(|frame| frame.trim().split_once(' '));
        let mut names = symbols.map(|(_, name)| plain_path(name.trim_end_matches(" (inlined)")));
        names.find_map(|name| by_path.get(&name).copied())
    };
    let mut samples: HashMap<&str, f64> = HashMap::new();
    stacks
        .split("\n\n")
        .filter_map(innermost)
        .for_each(|it| *samples.entry(it).or_default() += 1.0);
    let all: f64 = samples.values().sum();
    let mut shares: Vec<_> = samples.iter().map(|(it, n)| ((*it).to_owned(), n / all)).collect();
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    Ok(shares)
}

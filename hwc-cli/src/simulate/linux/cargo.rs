//! Cargo builds at native speed, and hands each executable back to this command as its runner.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use cargo_config2::{Config, ResolveOptions};

use super::Failure;
use super::folder::{self, Folder};

/// Begins the names under which the user's own settings of a runner are kept.
const KEPT: &str = "HWC_SIMULATE_KEPT_";

fn runner_variable(target: &str) -> String {
    format!("CARGO_TARGET_{}_RUNNER", target.to_uppercase().replace('-', "_"))
}

/// Makes this command the runner of any cargo that `command` is or starts.
pub fn become_runner(command: &mut Command, folder: &Folder) {
    // Cargo splits the runner at spaces, which this path is sure not to have. Its length is fixed,
    // because the size of the environment moves the program's stack, and so its counts.
    let this = format!("/proc/{:/>7}/exe", std::process::id());
    for library in ["gnu", "musl"] {
        let target = format!("{}-unknown-linux-{library}", env::consts::ARCH);
        let variable = runner_variable(&target);
        command.envs(env::var_os(&variable).map(|theirs| (format!("{KEPT}{variable}"), theirs)));
        command.env(variable, format!("{this} simulate --runner {target} --"));
    }
    command.env(folder::VARIABLE, folder.path());
}

/// The runner that cargo would have used for `target`, with its arguments. Empty if there is none.
pub fn project_runner(target: &str) -> Result<Vec<OsString>, Failure> {
    let variable = runner_variable(target);
    let theirs = env::var_os(format!("{KEPT}{variable}")).map(|it| (variable.clone().into(), it));
    let variables = env::vars_os().filter(|(name, _)| *name != *variable).chain(theirs);
    let options = ResolveOptions::default().env(variables);
    let runner = Config::load_with_options(cargo_folder(), options)
        .and_then(|config| config.runner(target))
        .map_err(|error| Failure::Runner(error.to_string()))?;
    Ok(runner.into_iter().flat_map(|it| [it.path.into()].into_iter().chain(it.args)).collect())
}

/// The folder whose configuration cargo read. It runs a test as its child, in the test's package,
/// but `cargo run` becomes its runner.
fn cargo_folder() -> PathBuf {
    let parent = PathBuf::from(format!("/proc/{}", std::os::unix::process::parent_id()));
    let is_cargo = parent.join("exe").read_link().is_ok_and(|program| program.ends_with("cargo"));
    let folder = if is_cargo { parent.join("cwd").read_link() } else { env::current_dir() };
    folder.unwrap_or_default()
}

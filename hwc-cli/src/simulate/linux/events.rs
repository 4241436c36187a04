//! Which of Valgrind's models a run needs, and which events only a native run can count.

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::LazyLock;

use hwc_runtime::event::Event;
use hwc_runtime::profile::WALL_TIME;
use hwc_runtime::source::simulated::{self, Model, Refusal};

use super::count::segments;

/// The user's own `HWC_EVENTS`.
static ASKED: LazyLock<String> =
    LazyLock::new(|| std::env::var_os("HWC_EVENTS").unwrap_or_default().to_string_lossy().into());

fn asked() -> impl Iterator<Item = Event> {
    Event::parse_list(&ASKED)
}

fn model(event: Event) -> Option<Model> {
    simulated::tally(event).ok()?.model()
}

/// `HWC_EVENTS` for the native run: only what the simulated one could not count.
pub fn timed() -> String {
    let asked = asked().filter(|&event| is_distorted(event)).map(Event::name);
    [WALL_TIME].into_iter().chain(asked).collect::<Vec<_>>().join(",")
}

/// Whether only a native run can count `event`.
pub fn is_distorted(event: Event) -> bool {
    simulated::tally(event) == Err(Refusal::Distorted)
}

/// The models that `HWC_EVENTS` needs, or the scopes of an executable on this command line. The
/// arguments count too, for the sake of `env` and `taskset`.
pub fn models(command: &[OsString]) -> Vec<Model> {
    let mut models: Vec<_> = asked().filter_map(model).collect();
    for program in command.iter().filter_map(|word| which::which(word).ok()) {
        models.extend(marked(program).unwrap_or_default());
    }
    models
}

fn marked(program: PathBuf) -> Option<Vec<Model>> {
    let file = File::open(program).ok()?;
    let length = file.metadata().ok()?.len();
    let mut models = Vec::new();
    for (addresses, offset) in segments(&file)? {
        let mut bytes = vec![0; (addresses.end - addresses.start).min(length) as usize];
        file.read_exact_at(&mut bytes, offset).ok()?;
        let is_marked = |model: &Model| memchr::memmem::find(&bytes, model.mark()).is_some();
        models.extend([Model::Cache, Model::Branch].into_iter().filter(is_marked));
    }
    Some(models)
}

//! Which events each run counts, and which of Valgrind's models they need.

use std::ffi::OsString;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::LazyLock;

use hwc_runtime::event::{Event, Preset};
use hwc_runtime::profile::{Profile, WALL_TIME};
use hwc_runtime::source::simulated::{self, Model, Refusal};

use super::count::segments;

/// Counted in every scope, where they need no model, since they cost nothing more.
const ALWAYS: [Preset; 15] = {
    use Preset::*;
    [
        PAPI_TOT_INS,
        PAPI_FP_OPS,
        PAPI_SP_OPS,
        PAPI_DP_OPS,
        PAPI_FP_INS,
        PAPI_VEC_INS,
        PAPI_VEC_SP,
        PAPI_VEC_DP,
        PAPI_FMA_INS,
        PAPI_LD_INS,
        PAPI_SR_INS,
        PAPI_LST_INS,
        PAPI_BR_INS,
        PAPI_BR_CN,
        PAPI_BR_UCN,
    ]
};

/// The user's own `HWC_EVENTS`.
static ASKED: LazyLock<String> =
    LazyLock::new(|| std::env::var_os("HWC_EVENTS").unwrap_or_default().to_string_lossy().into());

fn asked() -> impl Iterator<Item = Event> {
    ASKED.split([',', ';', ' ', '\t', '\r', '\n']).filter(|name| !name.is_empty()).map(Event::parse)
}

fn model(event: Event) -> Option<Model> {
    simulated::tally(event).ok()?.model()
}

/// `HWC_EVENTS` for the simulated run.
pub fn simulated() -> String {
    let is_free = |event: &Event| simulated::tally(*event).is_ok() && model(*event).is_none();
    let always = ALWAYS.map(Event::Preset).into_iter().filter(is_free).map(Event::name);
    always.chain([ASKED.as_str()]).collect::<Vec<_>>().join(",")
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

/// Prints the table.
pub fn print(profile: &Profile) {
    hwc_runtime::report::print(profile);
}

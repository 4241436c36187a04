//! Which of the tool's models a run needs, and which events only a native run can count.

use hwc_runtime::event::Event;
use hwc_runtime::profile::{LATENCY, WALL_TIME};
use hwc_runtime::source::simulator::{self, Model, Refusal};

fn parse(list: &str) -> impl Iterator<Item = Event> + use<> {
    Event::parse_list(list.to_owned().leak())
}

/// The user's own `HWC_EVENTS`.
fn asked() -> String {
    std::env::var_os("HWC_EVENTS").unwrap_or_default().to_string_lossy().into()
}

/// `HWC_EVENTS` for the simulated run: the user's, and `more`.
pub fn simulated(more: &[&str]) -> String {
    format!("{},{}", asked(), more.join(","))
}

/// `HWC_EVENTS` for the native run: only what the simulated one could not count.
pub fn timed() -> String {
    let asked = parse(&asked()).map(Event::name).filter(|name| is_native(name));
    [WALL_TIME].into_iter().chain(asked).collect::<Vec<_>>().join(",")
}

/// Whether only a native run can measure this.
pub fn is_native(metric: &str) -> bool {
    metric == LATENCY || Event::known(metric).map(simulator::tally) == Some(Err(Refusal::Distorted))
}

/// The models that a value of `HWC_EVENTS` needs, a bit each.
pub fn models(list: &str) -> u64 {
    parse(list).filter_map(Model::of).fold(0, |all, model| all | model.bit())
}

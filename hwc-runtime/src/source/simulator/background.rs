//! The events that every simulated scope counts unasked, since the tool counts them anyway.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Tally, active, tally};
use crate::event::{Event, Preset, Preset::*};

/// Shown in the table.
const FOREGROUND: [Preset; 2] = [PAPI_TOT_INS, PAPI_FP_OPS];
/// Shown only if something asks for them.
const BACKGROUND: [Preset; 13] = [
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
];

/// The tallies that a scope or `HWC_EVENTS` has named.
static ASKED: AtomicU64 = AtomicU64::new(0);

/// What a scope counts besides the events that were `asked` of it, in place of the default events.
/// Nothing, in an ordinary run.
pub fn background_events(asked: &[Event]) -> impl Iterator<Item = Event> + use<> {
    let active = active();
    if active {
        let tallies = asked.iter().filter_map(|&event| tally(event).ok());
        ASKED.fetch_or(tallies.map(Tally::bit).fold(0, |bits, bit| bits | bit), Relaxed);
    }
    let all = FOREGROUND.into_iter().chain(BACKGROUND).map(Event::Preset);
    all.filter(move |&event| active && tally(event).is_ok_and(|tally| tally.model().is_none()))
}

/// The metrics that were counted but that the table leaves out.
pub(super) fn hidden() -> impl Iterator<Item = String> {
    let is_unasked = |tally: Tally| ASKED.load(Relaxed) & tally.bit() == 0;
    let events = BACKGROUND.map(Event::Preset).into_iter();
    let hidden = events.filter(move |&event| tally(event).is_ok_and(is_unasked));
    hidden.map(|event| event.name().into())
}

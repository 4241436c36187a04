//! `HWC_BACKEND`.

use super::Unavailable;
use crate::env;

/// Which library counts hardware events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Backend {
    /// perf_event, then libpapi for what that has no recipe for.
    Auto,
    Perf,
    Papi,
}

impl Backend {
    pub fn from_env() -> Result<Backend, Unavailable> {
        let Some(text) = env::var(c"HWC_BACKEND") else { return Ok(Backend::Auto) };
        let names = [("auto", Backend::Auto), ("perf", Backend::Perf), ("papi", Backend::Papi)];
        let known = names.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
        known.map(|(_, backend)| backend).ok_or(Unavailable::UnknownBackend(text))
    }
}

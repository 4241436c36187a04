//! Stands in for libpapi without the `papi` feature. It gives no slots, so none is asked for.

use crate::event::Event;
use crate::source::Unavailable;
use crate::source::meter::{Counts, Slots};

pub fn slot(_event: Event) -> Result<usize, Unavailable> {
    Err(Unavailable::PapiNotBuilt)
}

pub struct Frozen;

pub fn freeze() -> Frozen {
    Frozen
}

#[derive(Default)]
pub struct Session {}

impl Session {
    pub fn counting(&self) -> Slots {
        0
    }

    pub fn count(&mut self, _first: Slots, _then: Slots) -> Result<(), Unavailable> {
        Ok(())
    }

    pub fn fetch(&mut self, _slots: Slots, _counts: &mut Counts) -> Option<u64> {
        None
    }
}

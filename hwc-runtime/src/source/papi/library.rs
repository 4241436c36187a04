//! Safe wrappers of the few libpapi calls that hwc makes.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_int, c_ulong};
use std::mem::MaybeUninit;

use papi_sys as ffi;

/// `PAPI_DATATYPE_FP64`, which the bindings leave out.
const DATATYPE_FP64: c_int = 2;

/// One of libpapi's error codes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error(c_int);

impl Error {
    /// The thread already has a running set of that component.
    pub fn is_already_running(self) -> bool {
        self.0 == ffi::PAPI_EISRUN
    }

    /// libpapi's own words.
    pub fn text(self) -> String {
        // SAFETY: any code may be asked about; the answer is null or a C string.
        let text = unsafe { ffi::PAPI_strerror(self.0).as_ref().map(|text| CStr::from_ptr(text)) };
        text.map_or_else(|| format!("error {}", self.0), |text| text.to_string_lossy().into_owned())
    }
}

fn check(status: c_int) -> Result<c_int, Error> {
    if status < 0 { Err(Error(status)) } else { Ok(status) }
}

/// Initialises the library and registers the calling thread, which is harmless to repeat and needed
/// again after a fork. Calls must not overlap.
pub fn init() -> Result<(), Error> {
    unsafe extern "C" fn thread_id() -> c_ulong {
        // SAFETY: the call has no requirements.
        unsafe { libc::pthread_self() as c_ulong }
    }
    // SAFETY: the version is that of the header which the bindings come from.
    check(unsafe { ffi::PAPI_library_init(ffi::PAPI_VER_CURRENT) })?;
    // SAFETY: the library is initialised, and the function may be called from any thread.
    check(unsafe { ffi::PAPI_thread_init(Some(thread_id)) })?;
    // Most calls register a thread themselves, but PAPI 7.0 crashes looking up a name without this.
    // SAFETY: threads are initialised.
    check(unsafe { ffi::PAPI_register_thread() }).map(drop)
}

/// Frees what the library keeps for the calling thread, whose id may be used again.
pub fn unregister_thread() {
    // SAFETY: the call has no requirements, and fails harmlessly on an unknown thread.
    unsafe { ffi::PAPI_unregister_thread() };
}

/// What the library knows of an event.
pub struct EventInfo {
    pub component: c_int,
    pub is_integer: bool,
}

pub fn event_info(name: &CStr) -> Result<EventInfo, Error> {
    let mut code = 0;
    // SAFETY: the name is a C string, which is only read, and `code` is valid for writing.
    check(unsafe { ffi::PAPI_event_name_to_code(name.as_ptr() as _, &raw mut code) })?;
    let mut info = MaybeUninit::<ffi::PAPI_event_info_t>::zeroed();
    // SAFETY: the struct is plain data, valid when zeroed, and stays so if the call fails.
    let data_type = unsafe {
        ffi::PAPI_get_event_info(code, info.as_mut_ptr());
        info.assume_init_ref().data_type
    };
    // SAFETY: the call takes and gives a number.
    let component = check(unsafe { ffi::PAPI_get_event_component(code) })?;
    Ok(EventInfo { component, is_integer: data_type != DATATYPE_FP64 })
}

/// Why the component that counts the presets is switched off, if it is.
pub fn why_no_presets() -> Option<String> {
    // SAFETY: the answer is null or lasts as long as the library.
    let info = unsafe { ffi::PAPI_get_component_info(0).as_ref() }?;
    // SAFETY: the field holds a C string.
    let reason = unsafe { CStr::from_ptr(info.disabled_reason.as_ptr()) };
    (info.disabled != 0).then(|| reason.to_string_lossy().trim().to_owned())
}

/// Events of one component that start and stop together, on the thread that made the set.
pub struct EventSet {
    handle: c_int,
    /// One for each event.
    values: Vec<i64>,
}

impl EventSet {
    pub fn new() -> Result<EventSet, Error> {
        let mut handle = ffi::PAPI_NULL;
        // SAFETY: the handle is valid for writing.
        check(unsafe { ffi::PAPI_create_eventset(&raw mut handle) })?;
        Ok(EventSet { handle, values: Vec::new() })
    }

    pub fn add(&mut self, name: &CStr) -> Result<(), Error> {
        // SAFETY: the name is a C string, which is only read.
        check(unsafe { ffi::PAPI_add_named_event(self.handle, name.as_ptr() as _) })?;
        self.values.push(0);
        Ok(())
    }

    pub fn start(&mut self) -> Result<(), Error> {
        // SAFETY: the library checks the handle.
        check(unsafe { ffi::PAPI_start(self.handle) }).map(drop)
    }

    /// The counts, in the order in which the events were added.
    pub fn read(&mut self) -> Result<&[i64], Error> {
        // SAFETY: there is room for a value of each event.
        check(unsafe { ffi::PAPI_read(self.handle, self.values.as_mut_ptr()) })?;
        Ok(&self.values)
    }
}

impl Drop for EventSet {
    fn drop(&mut self) {
        // SAFETY: there is room for a value of each event. A call that does not apply only fails.
        unsafe {
            ffi::PAPI_stop(self.handle, self.values.as_mut_ptr());
            ffi::PAPI_cleanup_eventset(self.handle);
            ffi::PAPI_destroy_eventset(&raw mut self.handle);
        }
    }
}

//! Being told when a thread or the process ends, on Unix.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::sync::OnceLock;
use std::time::Duration;

use crate::heap::Text;

/// A key's destructor, unlike a Rust thread-local's, takes no allocation to register, and runs
/// again if a later destructor makes the thread a new record.
static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();

/// What to call when the process ends, and when a thread does.
type Handlers = (fn(), fn(*mut c_void));
static HANDLERS: OnceLock<Handlers> = OnceLock::new();

/// Asks to be told of the end of the process and of its threads. `on_thread_end` gets what the
/// thread last gave [`watch_thread`]. Call it once.
pub fn watch_process(on_exit: fn(), on_thread_end: fn(*mut c_void)) {
    extern "C" fn process_ends() {
        HANDLERS.get().inspect(|handlers| handlers.0());
    }
    extern "C" fn thread_ends(record: *mut c_void) {
        HANDLERS.get().inspect(|handlers| handlers.1(record));
    }

    HANDLERS.get_or_init(|| (on_exit, on_thread_end));
    stay_loaded();
    // SAFETY: the handler is a function of a library that stays loaded.
    unsafe { libc::atexit(process_ends) };
    KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: as above, and `key` is there to be written.
        (unsafe { libc::pthread_key_create(&mut key, Some(thread_ends)) } == 0).then_some(key)
    });
}

/// Has this thread's record finished when the thread ends.
pub fn watch_thread(record: *mut c_void) {
    if let Some(&Some(key)) = KEY.get() {
        // SAFETY: the key is ours, and is never deleted.
        unsafe { libc::pthread_setspecific(key, record) };
    }
}

/// Keeps a shared library that holds hwc from being unloaded from under its handlers, by
/// opening it once more and never closing that.
#[cfg(all(any(target_os = "linux", target_os = "freebsd", target_os = "netbsd"), not(miri)))]
fn stay_loaded() {
    use std::ffi::{c_char, c_int};

    const PT_LOAD: u32 = 1;

    unsafe extern "C" fn find_us(
        object: *mut libc::dl_phdr_info,
        _: usize,
        name: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a valid description, with that many headers.
        let (object, headers) = unsafe {
            (&*object, std::slice::from_raw_parts((*object).dlpi_phdr, (*object).dlpi_phnum.into()))
        };
        let offset = (&raw const KEY).addr().wrapping_sub(object.dlpi_addr as usize);
        let is_ours = headers.iter().any(|header| {
            let start = header.p_vaddr as usize;
            header.p_type == PT_LOAD && offset.wrapping_sub(start) < header.p_memsz as usize
        });
        if is_ours {
            // SAFETY: `name` is the pointer that `stay_loaded` passed.
            unsafe { *name.cast() = object.dlpi_name };
        }
        is_ours.into()
    }

    let mut name: *const c_char = std::ptr::null();
    // SAFETY: the loader's name for a loaded object is a C string, which is empty for the program
    // itself. Opening what is loaded already runs none of its code.
    unsafe {
        libc::dl_iterate_phdr(Some(find_us), (&raw mut name).cast());
        if !name.is_null() && *name != 0 {
            libc::dlopen(name, libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        }
    }
}

/// macOS never unloads a library that has thread-locals.
#[cfg(not(all(any(target_os = "linux", target_os = "freebsd", target_os = "netbsd"), not(miri))))]
fn stay_loaded() {}

/// The system's id for the calling thread, and its name. `std::thread::current` would allocate.
#[cfg(all(target_os = "linux", not(miri)))]
pub fn thread_name() -> (Option<u64>, Text) {
    use std::io::Read;

    // SAFETY: neither call takes a pointer.
    let (id, process) = unsafe { (libc::syscall(libc::SYS_gettid), libc::getpid()) };
    if id == process.into() {
        return (Some(id as u64), "main".into());
    }
    let (mut own, mut inherited) = ([0_u8; 16], [0_u8; 16]);
    // SAFETY: the kernel writes a name of at most 16 bytes.
    unsafe { libc::prctl(libc::PR_GET_NAME, own.as_mut_ptr()) };
    static MAIN: OnceLock<[u8; 16]> = OnceLock::new();
    let main = MAIN.get_or_init(|| {
        _ = std::fs::File::open("/proc/self/comm").and_then(|mut file| file.read(&mut inherited));
        inherited.map(|byte| if byte == b'\n' { 0 } else { byte })
    });
    // A thread that was given no name has the program's.
    (Some(id as u64), text(if own == *main { &[] } else { &own }))
}

#[cfg(not(all(target_os = "linux", not(miri))))]
pub fn thread_name() -> (Option<u64>, Text) {
    #[allow(unused_mut)]
    let mut name = [0_u8; 64];
    #[cfg(all(target_vendor = "apple", not(miri)))]
    // SAFETY: the thread is this one, and the buffer has that length.
    unsafe {
        libc::pthread_getname_np(libc::pthread_self(), name.as_mut_ptr().cast(), name.len());
    }
    (None, text(&name))
}

/// A name that ends in a zero, and that the system may have cut in the midst of a character.
fn text(name: &[u8]) -> Text {
    let name = name.split(|&byte| byte == 0).next().unwrap_or_default();
    name.utf8_chunks().next().map_or("thread", |chunk| chunk.valid()).into()
}

/// How often the calling thread has blocked, where the system says.
pub fn voluntary_switches() -> Option<u64> {
    #[cfg(all(target_os = "linux", not(miri)))]
    {
        let mut usage = std::mem::MaybeUninit::zeroed();
        // SAFETY: zeros are a valid `rusage`, and the call only overwrites its fields.
        unsafe {
            if libc::getrusage(libc::RUSAGE_THREAD, usage.as_mut_ptr()) == 0 {
                return Some(usage.assume_init_ref().ru_nvcsw as u64);
            }
        }
    }
    None
}

/// A thread's CPU clock, which other threads can read.
#[derive(Clone, Copy, PartialEq)]
pub struct CpuClock(Option<libc::clockid_t>);

impl CpuClock {
    pub fn of_this_thread() -> Self {
        #[cfg(all(any(target_os = "linux", target_os = "freebsd"), not(miri)))]
        {
            let mut clock = 0;
            // SAFETY: the thread is this one, and `clock` is there to be written.
            if unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) } == 0 {
                return Self(Some(clock));
            }
        }
        Self(None)
    }

    pub fn read(self) -> Option<Duration> {
        crate::source::read_clock(self.0?)
    }
}

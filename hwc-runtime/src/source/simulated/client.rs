//! The program's side of a read: Valgrind's client requests, and the socket to the command.
#![allow(unsafe_code)]

use std::arch::asm;
use std::io::{ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::sync::OnceLock;

use super::wire::{Answer, Question, SOCKET_VARIABLE, VERSION};

// Request codes, from valgrind.h and callgrind.h.
const RUNNING_ON_VALGRIND: usize = 0x1001;
const TOGGLE_COLLECT: usize = 0x4354_0002;
const DUMP_STATS_AT: usize = 0x4354_0003;
const START_INSTRUMENTATION: usize = 0x4354_0004;

/// Kept from the start, since the program may change its environment.
static COMMAND: OnceLock<SocketAddr> = OnceLock::new();

/// If so, it has callgrind start counting.
#[cold]
pub fn is_simulated() -> bool {
    if request(RUNNING_ON_VALGRIND, 0) == 0 {
        return false;
    }
    let address = crate::env::var(SOCKET_VARIABLE).map(SocketAddr::from_pathname);
    let Some(Ok(address)) = address else { return false };
    COMMAND.get_or_init(|| address);
    request(START_INSTRUMENTATION, 0);
    true
}

/// Has callgrind stop counting this thread's instructions, or go on.
#[inline(always)]
pub fn toggle_counting() {
    request(TOGGLE_COLLECT, 0);
}

/// This thread's counts. A connection lasts one read, so there is no descriptor for the program to
/// close, run short of or share with a forked child.
#[inline(never)]
pub fn read() -> Option<Answer> {
    // Connect first: once the command is gone, a dump would fill the disk or end the program.
    let mut stream = loop {
        match UnixStream::connect_addr(COMMAND.get()?) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            connected => break connected.ok()?,
        }
    };
    // SAFETY: `gettid` takes no argument and cannot fail.
    let thread = unsafe { libc::syscall(libc::SYS_gettid) } as u64;
    let mut label = [0; 17];
    write!(&mut label[..], "{thread:016x}").ok()?;
    request(DUMP_STATS_AT, label.as_ptr().expose_provenance());

    let question = Question { version: VERSION, process: std::process::id().into(), thread };
    let words = question.encode();
    let bytes = words.as_flattened();
    // SAFETY: the descriptor is open and the buffer is as long as stated. The socket's buffer is
    // empty, so the call neither waits nor sends a part. `write` could raise SIGPIPE.
    let sent = unsafe {
        libc::send(stream.as_raw_fd(), bytes.as_ptr().cast(), bytes.len(), libc::MSG_NOSIGNAL)
    };
    let mut words = [[0; 8]; Answer::WORDS];
    (sent > 0 && stream.read_exact(words.as_flattened_mut()).is_ok()).then(|| Answer::decode(words))
}

/// Makes a client request, which on a real CPU does nothing and gives 0.
#[inline(always)]
fn request(code: usize, argument: usize) -> usize {
    let block = [code, argument, 0, 0, 0, 0];
    let mut result = 0;
    // SAFETY: the rotations add up to whole turns and the last instruction moves a register onto
    // itself. Valgrind knows the sequence: it reads the block and sets the result's register.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") block.as_ptr(), inout("rdx") result, options(nostack),
        );
        #[cfg(target_arch = "aarch64")]
        asm!(
            "ror x12, x12, #3", "ror x12, x12, #13", "ror x12, x12, #51", "ror x12, x12, #61",
            "orr x10, x10, x10",
            in("x4") block.as_ptr(), inout("x3") result, options(nostack),
        );
    }
    result
}

//! Valgrind's client requests: instructions that do nothing on a real CPU.
#![allow(unsafe_code)]

use std::ffi::CStr;

use super::Tally;
use super::request::{Request, VERSION};

/// The address of the tool's greeting, or 0 if no tool of this version runs the process.
#[cold]
pub fn hello() -> usize {
    request(Request::Hello, [VERSION, 0, 0])
}

/// The text at `address`, which [`hello`] gave.
pub fn greeting_text(address: usize) -> Option<&'static str> {
    // SAFETY: the tool shares the address space, and never frees or changes this C string.
    unsafe { CStr::from_ptr(std::ptr::with_exposed_provenance(address)) }.to_str().ok()
}

/// Makes a request whose arguments are plain numbers.
#[inline]
pub fn send(code: Request, first: usize, second: usize) -> usize {
    request(code, [first, second, 0])
}

#[inline]
pub fn read(counts: &mut [u64; Tally::COUNT], all_threads: bool) {
    request(Request::Read, [counts.as_mut_ptr().expose_provenance(), all_threads.into(), 0]);
}

pub fn name(scope: usize, name: &str) {
    request(Request::Name, [scope, name.as_ptr().expose_provenance(), name.len()]);
}

/// The tool's answer, or 0 if there is no tool.
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"), not(miri)))]
#[inline(always)]
fn request(code: Request, [first, second, third]: [usize; 3]) -> usize {
    let block = [code as usize, first, second, third, 0, 0];
    let mut result = 0;
    // SAFETY: the rotations add up to whole turns and the last instruction moves a register onto
    // itself. Valgrind knows the sequence: it reads the block and sets the result's register. The
    // tool touches only the memory that this module's functions pass it.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") block.as_ptr(), inout("rdx") result, options(nostack),
        );
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!(
            "ror x12, x12, #3", "ror x12, x12, #13", "ror x12, x12, #51", "ror x12, x12, #61",
            "orr x10, x10, x10",
            in("x4") block.as_ptr(), inout("x3") result, options(nostack),
        );
    }
    result
}

#[cfg(not(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64"),
    not(miri)
)))]
fn request(_code: Request, _arguments: [usize; 3]) -> usize {
    0
}

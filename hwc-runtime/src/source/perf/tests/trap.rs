//! Runs the real `rdpmc` path with no PMU: the instruction faults, and a handler plays its part.
#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

/// No CPU has registers from this number on, so they fault even where the real ones can be read.
pub const IMAGINARY: u32 = 0x1000;

thread_local! {
    static REGISTERS: RefCell<BTreeMap<u32, u64>> = const { RefCell::new(BTreeMap::new()) };
    /// The registers that `rdpmc` has named, in order, without [`IMAGINARY`].
    static NAMED: RefCell<Vec<u32>> = const { RefCell::new(Vec::new()) };
    /// Runs once, just after the next `rdpmc`, as the kernel would on preempting the thread.
    pub static PREEMPTION: Cell<Option<Box<dyn FnOnce()>>> = const { Cell::new(None) };
}

pub fn set_register(register: u32, value: u64) {
    // A thread closes its counters after its thread-locals are gone.
    _ = REGISTERS.try_with(|registers| registers.borrow_mut().insert(register, value));
}

pub fn take_named() -> Vec<u32> {
    NAMED.take()
}

/// Installs the handler, and says whether it works.
#[cfg(all(target_os = "linux", target_arch = "x86_64", not(miri)))]
pub fn set() -> bool {
    use crate::source::perf::registers;

    extern "C" fn on_fault(_: i32, _: *mut libc::siginfo_t, context: *mut libc::c_void) {
        const RDPMC: [u8; 2] = [0x0f, 0x33];
        let [rip, rax, rcx, rdx] =
            [libc::REG_RIP, libc::REG_RAX, libc::REG_RCX, libc::REG_RDX].map(|name| name as usize);
        // SAFETY: the kernel passes the context. If its instruction pointer is wild, the
        // process was dying anyway.
        let state = unsafe {
            let state = &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs;
            if *(state[rip] as *const [u8; 2]) != RDPMC {
                libc::signal(libc::SIGSEGV, libc::SIG_DFL);
                return;
            }
            state
        };
        NAMED.with_borrow_mut(|named| named.push(state[rcx] as u32 & !IMAGINARY));
        let value = REGISTERS.with_borrow(|all| all.get(&(state[rcx] as u32)).copied());
        let value = value.unwrap_or(0) & ((1 << 48) - 1);
        (state[rax], state[rdx]) = (i64::from(value as u32), (value >> 32) as i64);
        state[rip] += 2;
        if let Some(preempt) = PREEMPTION.take() {
            preempt();
        }
    }

    const PROBE: u32 = IMAGINARY + 15;
    set_register(PROBE, 0x1234_5678_9abc);
    // SAFETY: the action is initialised, and the handler stands in for the instruction.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (on_fault as *const () as usize, libc::SA_SIGINFO);
        libc::sigaction(libc::SIGSEGV, &raw const action, std::ptr::null_mut());
        registers::read(PROBE + 1, registers::Readable::on(None)) == Some(0x1234_5678_9abc)
    }
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64", not(miri))))]
pub fn set() -> bool {
    false
}

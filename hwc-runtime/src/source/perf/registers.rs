//! The CPU's counter registers.
#![allow(unsafe_code)]

pub use arch::{fence, read, timestamp};

/// Whether this architecture has the instructions.
pub const SUPPORTED: bool = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));

/// How wide the kernel makes every counter, where that is fixed.
pub const FIXED_WIDTH: Option<u16> = if cfg!(target_arch = "aarch64") { Some(32) } else { None };

/// The registers that `rdpmc` may name: a bit for each general one, and from bit 32 each fixed one.
///
/// `rdpmc` kills the program if it names a register that the core lacks. On a hybrid chip a thread
/// can move to a smaller core between loading an index and using it, so only the registers that all
/// cores have are read this way.
#[derive(Clone, Copy, Debug)]
#[allow(dead_code, reason = "only x86 needs the mask")]
pub struct Readable(u64);

impl Readable {
    /// Those of a chip whose kinds of core share this many general registers, if it has several.
    pub fn on(common_counters: Option<u8>) -> Readable {
        let (general, fixed) = common_counters.map_or((16, 16), |general| (general.min(16), 3));
        Readable(((1 << general) - 1) | ((1 << fixed) - 1) << 32)
    }
}

#[cfg(target_arch = "x86_64")]
mod arch {
    use std::arch::asm;

    use super::Readable;

    /// Waits for earlier instructions, which `rdpmc` does not.
    #[inline(always)]
    pub fn fence() {
        // SAFETY: the instruction changes nothing.
        unsafe { asm!("lfence", options(nostack, preserves_flags)) }
    }

    /// The register that a perf page calls `index`, or `None` for 0 and any that is not readable.
    ///
    /// # Safety
    /// `index` must have just come from a mapped page of the calling thread.
    #[inline(always)]
    pub unsafe fn read(index: u32, readable: Readable) -> Option<u64> {
        let register = index.wrapping_sub(1);
        // Bit 30 marks a fixed register. Index 0 comes out as bit 63, and Intel's PERF_METRICS
        // register, which holds no count, as bit 16. Neither is ever readable.
        if readable.0.wrapping_shr(register | register >> 25) & 1 == 0 {
            return None;
        }
        let (low, high): (u64, u64);
        // SAFETY: the kernel allows `rdpmc` while such a page is mapped.
        unsafe {
            asm!("rdpmc", in("ecx") register, out("rax") low, out("rdx") high,
                 options(nostack, preserves_flags));
        }
        Some(high << 32 | low)
    }

    /// The clock that a perf page's times are extrapolated by.
    #[inline(always)]
    pub fn timestamp() -> u64 {
        // SAFETY: every x86-64 CPU has the instruction.
        unsafe { std::arch::x86_64::_rdtsc() }
    }
}

#[cfg(target_arch = "aarch64")]
mod arch {
    use std::arch::asm;

    /// Waits for earlier instructions, which a read of a system register does not.
    #[inline(always)]
    pub fn fence() {
        // SAFETY: the instruction changes nothing.
        unsafe { asm!("isb", options(nostack, preserves_flags)) }
    }

    /// The register that a perf page calls `index`, or `None` for 0 and those yet to be invented.
    ///
    /// # Safety
    /// `index` must have just come from a mapped page of the calling thread.
    #[inline(always)]
    pub unsafe fn read(index: u32, _: super::Readable) -> Option<u64> {
        let register = u64::from(index).wrapping_sub(1);
        if register > 32 {
            return None;
        }
        let value;
        // A register is named in the instruction, so this jumps into a table of 16-byte entries,
        // which costs the same for each: 31 event counters, then cycles, then instructions.
        // SAFETY: the jump is within the table, and lands on a `bti j` (`hint #36`). The kernel
        // allows the read while a page of this thread gives an index.
        unsafe {
            asm!(
                "adr {value}, 2f",
                "add {value}, {value}, {register}, lsl #4",
                "br {value}",
                "2:",
                ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30",
                r"hint #36", r"mrs {value}, pmevcntr\n\()_el0", "b 3f", "udf #0",
                ".endr",
                "hint #36", "mrs {value}, pmccntr_el0", "b 3f", "udf #0",
                "hint #36", "mrs {value}, s3_3_c9_c4_0", "nop",
                "3:",
                value = out(reg) value,
                register = in(reg) register,
                options(nostack, preserves_flags),
            );
        }
        Some(value)
    }

    /// The clock that a perf page's times are extrapolated by.
    #[inline(always)]
    pub fn timestamp() -> u64 {
        let ticks;
        // SAFETY: the kernel lets every program read the virtual counter.
        unsafe { asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nostack, preserves_flags)) };
        ticks
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod arch {
    pub fn fence() {}

    /// # Safety
    /// It has the other architectures' signature, and no requirement.
    pub unsafe fn read(_index: u32, _: super::Readable) -> Option<u64> {
        None
    }

    pub fn timestamp() -> u64 {
        0
    }
}

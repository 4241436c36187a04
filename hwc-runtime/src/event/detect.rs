//! Asks the CPU and the kernel what this machine is, without allocating.
#![allow(unsafe_code)]

pub(super) use arch::cpu;

#[cfg(target_arch = "x86_64")]
mod arch {
    use crate::event::{CoreClass, CoreKind, Cpu, CpuId};

    pub fn cpu() -> Cpu {
        // A hypervisor takes microseconds over each `cpuid`, so a guest asks only twice.
        let [vendor, version] = [0, 1].map(cpuid);
        let vendor = [vendor.ebx, vendor.edx, vendor.ecx].map(u32::to_le_bytes);
        let id = identify(vendor.as_flattened(), version.eax);
        if !matches!(id, CpuId::Intel { .. }) {
            return Cpu::new(id);
        }
        let classes = [CoreClass::Performance, CoreClass::Efficient, CoreClass::LowPower];
        let hybrid = Cpu::with_kinds(classes.into_iter().filter_map(|class| {
            Some(CoreKind { id, class, pmu: Some(super::pmu_type(class.pmu_name())?) })
        }));
        if hybrid.kinds()[0].pmu.is_some() {
            return hybrid;
        }
        Cpu::with_kinds([CoreKind { id, class: sole_class(id, version.ecx), pmu: None }])
    }

    /// The class of a chip that has one PMU. Some chips of a hybrid model have one kind of core.
    fn sole_class(id: CpuId, features: u32) -> CoreClass {
        const IN_GUEST: u32 = 1 << 31;
        const HYBRID: u32 = 1 << 15;
        const ATOM: u32 = 0x20;
        let model_is_hybrid = CoreKind { id, class: CoreClass::Performance, pmu: None }.design();
        // A guest, or a kernel older than the chip, cannot tell which kind a thread is on.
        if model_is_hybrid.is_none() || features & IN_GUEST != 0 || cpuid(7).edx & HYBRID != 0 {
            CoreClass::Plain
        } else if cpuid(0x1a).eax >> 24 == ATOM {
            CoreClass::Efficient
        } else {
            CoreClass::Performance
        }
    }

    #[allow(unused_unsafe, reason = "safe only in newer Rust")]
    fn cpuid(leaf: u32) -> std::arch::x86_64::CpuidResult {
        // SAFETY: every x86-64 CPU has the instruction, and it answers for any leaf.
        unsafe { std::arch::x86_64::__cpuid_count(leaf, 0) }
    }

    fn identify(vendor: &[u8], version: u32) -> CpuId {
        let field = |shift: u32, mask: u32| (version >> shift & mask) as u16;
        let base_family = field(8, 0xf);
        let family = base_family + if base_family == 0xf { field(20, 0xff) } else { 0 };
        let model = field(4, 0xf) | if family >= 6 { field(16, 0xf) << 4 } else { 0 };
        match vendor {
            b"GenuineIntel" => CpuId::Intel { family, model },
            b"AuthenticAMD" => CpuId::Amd { family, model },
            _ => CpuId::Other,
        }
    }

    #[test]
    fn signatures_of_real_cpus_give_their_family_and_model() {
        let intel = |version| identify(b"GenuineIntel", version);
        let amd = |version| identify(b"AuthenticAMD", version);
        assert_eq!(intel(0x0005_0657), CpuId::Intel { family: 6, model: 0x55 });
        assert_eq!(intel(0x0008_06f8), CpuId::Intel { family: 6, model: 0x8f });
        assert_eq!(amd(0x0083_0f10), CpuId::Amd { family: 0x17, model: 0x31 });
        assert_eq!(amd(0x00a1_0f11), CpuId::Amd { family: 0x19, model: 0x11 });
        assert_eq!(amd(0x00b4_0f40), CpuId::Amd { family: 0x1a, model: 0x44 });
        assert_eq!(identify(b"HygonGenuine", 0x0090_0f01), CpuId::Other);
    }
}

#[cfg(all(target_arch = "aarch64", target_os = "linux"))]
mod arch {
    use super::{pmu_type, sysfs};
    use crate::event::cpu::MAX_CORE_KINDS;
    use crate::event::{CoreKind, Cpu, CpuId};

    pub fn cpu() -> Cpu {
        let mut kinds = [None; MAX_CORE_KINDS];
        let mut free = kinds.iter_mut();
        // Only a core's PMU has a file `cpus`; the others have `cpumask`.
        sysfs::for_each_pmu(|name| {
            let first_cpu = sysfs::number(format_args!("{}/{name}/cpus", sysfs::PMUS));
            if let Some(first_cpu) = first_cpu
                && let Some(slot) = free.next()
            {
                *slot = Some(CoreKind { pmu: pmu_type(name), ..CoreKind::plain(id_of(first_cpu)) });
            }
        });
        kinds.sort_unstable_by_key(|kind| kind.map(|kind| kind.pmu));
        let mut cpu = Cpu::with_kinds(kinds.into_iter().flatten());
        if let [only] = *cpu.kinds() {
            cpu = Cpu::new(if only.pmu.is_some() { only.id } else { id_of(0) });
        }
        cpu.vector_bits = vector_bits();
        cpu
    }

    fn id_of(cpu: u64) -> CpuId {
        let path = "regs/identification/midr_el1";
        let midr = sysfs::number(format_args!("/sys/devices/system/cpu/cpu{cpu}/{path}"));
        midr.map_or(CpuId::Other, |midr| CpuId::Arm {
            implementer: (midr >> 24 & 0xff) as u16,
            part: (midr >> 4 & 0xfff) as u16,
        })
    }

    fn vector_bits() -> Option<u16> {
        const PR_SVE_GET_VL: libc::c_int = 51;
        // SAFETY: this request takes no argument and changes nothing.
        let answer = unsafe { libc::prctl(PR_SVE_GET_VL, 0_usize, 0_usize, 0_usize, 0_usize) };
        // The low 16 bits are the length in bytes.
        u16::try_from((u32::try_from(answer).ok()? & 0xffff) * 8).ok()
    }
}

#[cfg(not(any(target_arch = "x86_64", all(target_arch = "aarch64", target_os = "linux"))))]
mod arch {
    use crate::event::{Cpu, CpuId};

    pub fn cpu() -> Cpu {
        Cpu::new(CpuId::Other)
    }
}

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
fn pmu_type(name: &str) -> Option<u32> {
    sysfs::number(format_args!("{}/{name}/type", sysfs::PMUS))?.try_into().ok()
}

#[cfg(all(not(target_os = "linux"), target_arch = "x86_64"))]
fn pmu_type(_: &str) -> Option<u32> {
    None
}

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod sysfs {
    use std::fmt;
    use std::fs::File;
    use std::io::{Read, Write};

    pub const PMUS: &str = "/sys/bus/event_source/devices";

    /// The first number in a file, be it `8`, `0x410fd0c1` or `4-7,12`.
    pub fn number(path: fmt::Arguments<'_>) -> Option<u64> {
        // std passes a path this short to the kernel from its stack.
        let mut buffer = [0; 256];
        let mut cursor = std::io::Cursor::new(&mut buffer[..]);
        cursor.write_fmt(path).ok()?;
        let length = cursor.position() as usize;
        let mut file = File::open(str::from_utf8(&buffer[..length]).ok()?).ok()?;
        let length = file.read(&mut buffer).ok()?;
        let first = str::from_utf8(&buffer[..length]).ok()?.split(['-', ',', '\n']).next()?;
        match first.strip_prefix("0x") {
            Some(hex) => u64::from_str_radix(hex, 16).ok(),
            None => first.parse().ok(),
        }
    }

    /// Visits each PMU's name. `opendir` would allocate.
    #[cfg(target_arch = "aarch64")]
    pub fn for_each_pmu(mut visit: impl FnMut(&str)) {
        use std::mem::offset_of;
        use std::os::fd::AsRawFd;
        const LENGTH: usize = offset_of!(libc::dirent64, d_reclen);
        const NAME: usize = offset_of!(libc::dirent64, d_name);

        let Ok(folder) = File::open(PMUS) else { return };
        let mut buffer = [0_u8; 1024];
        loop {
            // SAFETY: the descriptor is open, and the kernel writes within the length given.
            let filled = unsafe {
                let (start, length) = (buffer.as_mut_ptr(), buffer.len());
                libc::syscall(libc::SYS_getdents64, folder.as_raw_fd(), start, length)
            };
            let Ok(filled @ 1..) = usize::try_from(filled) else { return };
            let mut entries = &buffer[..filled];
            while let Some(&[low, high]) = entries.get(LENGTH..LENGTH + 2) {
                let length = usize::from(u16::from_ne_bytes([low, high]));
                let Some(name) = entries.get(NAME..length) else { return };
                if let Ok(Ok(name)) = std::ffi::CStr::from_bytes_until_nul(name).map(|c| c.to_str())
                {
                    visit(name);
                }
                entries = &entries[length..];
            }
        }
    }
}

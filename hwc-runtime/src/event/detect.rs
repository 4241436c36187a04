//! Asks the CPU and the kernel what this machine is, without allocating.
#![allow(unsafe_code)]
#![allow(dead_code, reason = "each architecture uses its own part, and the tests use all")]

pub(super) use arch::cpu;

use super::cpu::MAX_CORE_KINDS;
use super::sysfs::{Files, PMUS};
use super::{CoreClass, CoreKind, Cpu, CpuId};

/// An x86 chip. `sole_class` is asked only if the kernel shows one PMU for all of its cores.
pub fn x86(files: &dyn Files, id: CpuId, sole_class: impl FnOnce() -> CoreClass) -> Cpu {
    if !matches!(id, CpuId::Intel { .. }) {
        return Cpu::new(id);
    }
    let classes = [CoreClass::Performance, CoreClass::Efficient, CoreClass::LowPower];
    let listed = classes
        .map(|class| Some(CoreKind { id, class, pmu: Some(pmu_type(files, class.pmu_name())?) }));
    // The kernel lists each PMU of a hybrid model, even one whose cores are off or absent. Opening
    // an event on such a PMU gives ENOMEM.
    let is_online = |kind: &CoreKind| first_cpu(files, kind.class.pmu_name()).is_some();
    let mut cpu = Cpu::with_kinds(listed.into_iter().flatten().filter(is_online));
    if cpu.kinds()[0].pmu.is_none() {
        cpu = Cpu::with_kinds([CoreKind { id, class: sole_class(), pmu: None }]);
    }
    // Cores that are off count here, since they may be switched on while the program runs.
    cpu.common_counters = Cpu::with_kinds(listed.into_iter().flatten()).common_counters;
    cpu.has_smt = files.number(format_args!("/sys/devices/system/cpu/smt/active")) != Some(0);
    cpu
}

/// An Arm chip, which has a PMU for each design of core.
pub fn arm(files: &dyn Files) -> Cpu {
    let id_of = |cpu: u64| {
        let path = "regs/identification/midr_el1";
        let midr = files.number(format_args!("/sys/devices/system/cpu/cpu{cpu}/{path}"));
        midr.map_or(CpuId::Other, |midr| CpuId::Arm {
            implementer: (midr >> 24 & 0xff) as u16,
            part: (midr >> 4 & 0xfff) as u16,
        })
    };
    let mut kinds = [None; MAX_CORE_KINDS];
    let mut free = kinds.iter_mut();
    files.list(PMUS, &mut |name| {
        if let Some(cpu) = first_cpu(files, name)
            && let Some(slot) = free.next()
        {
            *slot = Some(CoreKind { pmu: pmu_type(files, name), ..CoreKind::plain(id_of(cpu)) });
        }
    });
    kinds.sort_unstable_by_key(|kind| kind.map(|kind| kind.pmu));
    let cpu = Cpu::with_kinds(kinds.into_iter().flatten());
    match *cpu.kinds() {
        [only] => Cpu::new(if only.pmu.is_some() { only.id } else { id_of(0) }),
        _ => cpu,
    }
}

fn pmu_type(files: &dyn Files, name: &str) -> Option<u32> {
    files.number(format_args!("{PMUS}/{name}/type"))?.try_into().ok()
}

/// Only a core's PMU has the file `cpus`; the others have `cpumask`.
fn first_cpu(files: &dyn Files, pmu: &str) -> Option<u64> {
    files.number(format_args!("{PMUS}/{pmu}/cpus"))
}

#[cfg(target_arch = "x86_64")]
mod arch {
    use crate::event::sysfs::Host;
    use crate::event::{CoreClass, CoreKind, Cpu, CpuId};

    pub fn cpu() -> Cpu {
        // A hypervisor takes microseconds over each `cpuid`, so a guest asks only twice.
        let [vendor, version] = [0, 1].map(cpuid);
        let vendor = [vendor.ebx, vendor.edx, vendor.ecx].map(u32::to_le_bytes);
        let id = identify(vendor.as_flattened(), version.eax);
        super::x86(&Host, id, || sole_class(id, version.ecx))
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
    use crate::event::Cpu;
    use crate::event::sysfs::Host;

    pub fn cpu() -> Cpu {
        let mut cpu = super::arm(&Host);
        cpu.vector_bits = vector_bits();
        cpu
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

//! Real machines, as their kernels show them: the CPU's id, sysfs, the registers, SMT, the
//! watchdog, the kernel's age and a hypervisor's filter. All have the usual `ulimit -n` of 1,024.

use super::fake::Machine;
use super::model::{Core, Design};
use crate::event::sysfs::{Files, PMUS};
use crate::event::{CoreClass, Cpu, CpuId, detect};

pub struct Description {
    /// The x86 chip's id. An Arm chip has its ids in `files`.
    id: Option<CpuId>,
    files: Vec<(String, String)>,
    vector_bits: Option<u16>,
    pub machine: Machine,
}

impl Files for Description {
    fn read(&self, path: &str, buffer: &mut [u8]) -> Option<usize> {
        let (_, text) = self.files.iter().rfind(|file| file.0 == path)?;
        let text = format!("{text}\n");
        buffer[..text.len()].copy_from_slice(text.as_bytes());
        Some(text.len())
    }

    fn list(&self, path: &str, visit: &mut dyn FnMut(&str)) -> bool {
        let inside = self.files.iter().filter_map(|file| file.0.strip_prefix(path));
        inside.filter_map(|rest| rest.strip_prefix('/')?.strip_suffix("/type")).for_each(visit);
        true
    }
}

impl Description {
    /// A machine with the watchdog on, whose counters can be read from user space.
    fn new(id: Option<CpuId>, cores: &[Core]) -> Description {
        let mut machine = Machine::with_cores(cores);
        (machine.taken, machine.has_pages) = (1, true);
        Description { id, files: Vec::new(), vector_bits: None, machine }.pmu("software", 1, None)
    }

    fn file(mut self, path: String, text: impl ToString) -> Description {
        self.files.push((path, text.to_string()));
        self
    }

    fn pmu(self, name: &str, number: u32, cpus: Option<&str>) -> Description {
        let with_type = self.file(format!("{PMUS}/{name}/type"), number);
        cpus.into_iter().fold(with_type, |it, cpus| it.file(format!("{PMUS}/{name}/cpus"), cpus))
    }

    fn smt(self, is_on: bool) -> Description {
        self.file("/sys/devices/system/cpu/smt/active".into(), u8::from(is_on))
    }

    fn midr(self, cpu: u32, midr: u32) -> Description {
        let path = format!("/sys/devices/system/cpu/cpu{cpu}/regs/identification/midr_el1");
        self.file(path, format!("{midr:#018x}"))
    }

    pub fn with(mut self, change: impl FnOnce(&mut Machine)) -> Description {
        change(&mut self.machine);
        self
    }

    /// What hwc makes of it.
    pub fn cpu(&self) -> Cpu {
        let x86 = |id| detect::x86(self, id, || CoreClass::Plain);
        let mut cpu = self.id.map_or_else(|| detect::arm(self), x86);
        cpu.vector_bits = self.vector_bits;
        cpu
    }
}

pub const P_CORE: u32 = 4;
pub const E_CORE: u32 = 10;

fn intel(model: u16, general: u32, width: u64) -> Description {
    let core = Core { design: Design::IntelCore, pmu: 4, general, width };
    Description::new(Some(CpuId::Intel { family: 6, model }), &[core]).pmu("cpu", 4, None).smt(true)
}

pub fn broadwell() -> Description {
    intel(0x4f, 4, 4)
}

pub fn skylake_sp() -> Description {
    intel(0x55, 4, 4)
}

pub fn skylake_sp_without_smt() -> Description {
    intel(0x55, 8, 4).smt(false)
}

pub fn sapphire_rapids() -> Description {
    intel(0x8f, 8, 6)
}

fn intel_hybrid(model: u16, general: [u32; 2]) -> Description {
    let cores = [
        Core { design: Design::IntelCore, pmu: P_CORE, general: general[0], width: 6 },
        Core { design: Design::IntelAtom, pmu: E_CORE, general: general[1], width: 5 },
    ];
    Description::new(Some(CpuId::Intel { family: 6, model }), &cores)
        .pmu("cpu_core", P_CORE, Some("0-15"))
        .pmu("cpu_atom", E_CORE, Some("16-23"))
}

pub fn alder_lake() -> Description {
    intel_hybrid(0x97, [8, 6])
}

pub fn alder_lake_without_e_cores() -> Description {
    let only_p = |it: &mut Machine| it.empty_pmu = it.cores.pop().map(|core| core.pmu);
    alder_lake().with(only_p).pmu("cpu_atom", E_CORE, Some(""))
}

pub fn arrow_lake() -> Description {
    intel_hybrid(0xc6, [10, 8])
}

fn amd(family: u16, model: u16) -> Description {
    let core = Core { design: Design::Amd, pmu: 4, general: 6, width: 6 };
    Description::new(Some(CpuId::Amd { family, model }), &[core]).pmu("cpu", 4, None).smt(true)
}

pub fn zen_2() -> Description {
    amd(0x17, 0x31)
}

pub fn zen_4() -> Description {
    amd(0x19, 0x11)
}

fn arm_core(pmu: u32) -> Core {
    Core { design: Design::Arm, pmu, general: 6, width: 8 }
}

/// `kernel.perf_user_access` is 0, as it is by default.
pub fn graviton_2() -> Description {
    let machine =
        Description::new(None, &[arm_core(8)]).with(|it| (it.taken, it.has_pages) = (0, false));
    machine.pmu("armv8_pmuv3_0", 8, Some("0-63")).midr(0, 0x413f_d0c1)
}

/// `kernel.perf_user_access` is 1.
pub fn grace() -> Description {
    let machine = Description { vector_bits: Some(128), ..Description::new(None, &[arm_core(8)]) };
    machine
        .pmu("armv8_pmuv3_0", 8, Some("0-71"))
        .pmu("nvidia_scf_pmu_0", 9, None)
        .midr(0, 0x410f_d4f0)
}

/// A Rockchip RK3588 under Linux 6.1.
pub fn big_little() -> Description {
    Description::new(None, &[arm_core(8), arm_core(9)])
        .with(|it| (it.taken, it.takes_extended_types) = (0, false))
        .pmu("armv8_cortex_a76", 9, Some("4-7"))
        .pmu("armv8_cortex_a55", 8, Some("0-3"))
        .midr(0, 0x412f_d050)
        .midr(4, 0x414f_d0b0)
}

/// An Ice Lake guest that is allowed the architectural events alone, and is given no clock.
pub fn filtered_guest() -> Description {
    intel(0x6a, 8, 5).with(|it| {
        (it.taken, it.has_pages) = (0, false);
        it.is_filtered = |code| code.perf_type == 4;
    })
}

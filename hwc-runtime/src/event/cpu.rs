//! Which CPU this is, as far as counting goes.

use std::fmt;

use super::{CustomRecipes, tables};

/// The most kinds of core that one chip has.
pub(super) const MAX_CORE_KINDS: usize = 4;

/// How a CPU names its design.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CpuId {
    /// An Intel CPU, by `cpuid`.
    Intel {
        /// The family, extension included.
        family: u16,
        /// The model, extension included.
        model: u16,
    },
    /// An AMD CPU, by `cpuid`.
    Amd {
        /// The family, extension included.
        family: u16,
        /// The model, extension included.
        model: u16,
    },
    /// An Arm core, by its `MIDR_EL1` register.
    Arm {
        /// The designer's code: 0x41 for Arm itself.
        implementer: u16,
        /// The designer's number for the core.
        part: u16,
    },
    /// Anything else.
    Other,
}

impl CpuId {
    /// The id of this machine's first kind of core.
    pub fn detect() -> CpuId {
        super::detect::cpu().kinds[0].id
    }
}

impl fmt::Display for CpuId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            CpuId::Intel { family, model } => {
                write!(f, "Intel family {family:#x} model {model:#x}")
            }
            CpuId::Amd { family, model } => write!(f, "AMD family {family:#x} model {model:#x}"),
            CpuId::Arm { implementer, part } => {
                write!(f, "Arm implementer {implementer:#x} part {part:#x}")
            }
            CpuId::Other => f.write_str("unidentified CPU"),
        }
    }
}

/// Which of an Intel hybrid chip's cores are meant, since all of them give the same [`CpuId`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CoreClass {
    /// The id alone tells the design: every CPU but Intel's hybrids.
    Plain,
    /// The cores of the `cpu_core` PMU.
    Performance,
    /// The cores of the `cpu_atom` PMU.
    Efficient,
    /// The cores of the `cpu_lowpower` PMU.
    LowPower,
}

impl CoreClass {
    /// The kernel's name for the PMU on x86.
    pub const fn pmu_name(self) -> &'static str {
        match self {
            CoreClass::Plain => "cpu",
            CoreClass::Performance => "cpu_core",
            CoreClass::Efficient => "cpu_atom",
            CoreClass::LowPower => "cpu_lowpower",
        }
    }
}

/// The cores that share one PMU design. An event counts only while its thread is on one of them,
/// and a group cannot mix kinds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CoreKind {
    /// The design.
    pub id: CpuId,
    /// Which cores of that design.
    pub class: CoreClass,
    /// The PMU's `perf_event_attr::type`, on a chip that has more than one PMU.
    pub pmu: Option<u32>,
}

impl CoreKind {
    /// The cores of a chip that has one kind.
    pub const fn plain(id: CpuId) -> CoreKind {
        CoreKind { id, class: CoreClass::Plain, pmu: None }
    }

    /// One kind of core for each design that hwc has recipes for.
    pub fn known() -> impl Iterator<Item = CoreKind> {
        tables::examples()
    }

    /// The design's name, such as `Zen 4`, if hwc has recipes for it.
    pub fn design(self) -> Option<&'static str> {
        tables::find(self).map(|design| design.name)
    }

    /// How many general counters one thread has at least on real hardware, if the design is known.
    /// A guest may have fewer, and the kernel's watchdog may hold one.
    pub fn general_counters(self) -> Option<u8> {
        tables::find(self).map(|design| design.general_counters)
    }
}

impl fmt::Display for CoreKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.design(), self.class) {
            (Some(design), _) => f.write_str(design),
            (None, CoreClass::Plain) => self.id.fmt(f),
            (None, class) => write!(f, "{} {}", self.id, class.pmu_name()),
        }
    }
}

/// Everything that the choice of a recipe depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cpu {
    kinds: [CoreKind; MAX_CORE_KINDS],
    kind_count: usize,
    /// The length of an SVE vector, in bits, where there is SVE.
    pub vector_bits: Option<u16>,
    /// On a chip with several kinds of core, how many general counters all of them have.
    pub common_counters: Option<u8>,
    /// Whether two threads may share a core. It is true unless the kernel says otherwise.
    pub has_smt: bool,
    /// Recipes that go before hwc's own.
    pub custom: CustomRecipes,
}

impl Cpu {
    /// This machine's CPU, with the calling thread's SVE vector length and `HWC_RECIPES`.
    ///
    /// It asks the CPU and the kernel, which takes tens of microseconds: keep the result.
    pub fn detect() -> Cpu {
        Cpu { custom: CustomRecipes::from_env(), ..super::detect::cpu() }
    }

    /// A CPU with one kind of core.
    pub const fn new(id: CpuId) -> Cpu {
        let kinds = [CoreKind::plain(id); MAX_CORE_KINDS];
        let custom = CustomRecipes::new("");
        Cpu {
            kinds,
            kind_count: 1,
            vector_bits: None,
            common_counters: None,
            has_smt: true,
            custom,
        }
    }

    /// A CPU with these kinds of core, of which it keeps four. With none it is unidentified.
    pub fn with_kinds(kinds: impl IntoIterator<Item = CoreKind>) -> Cpu {
        let mut cpu = Cpu::new(CpuId::Other);
        for (index, kind) in kinds.into_iter().take(MAX_CORE_KINDS).enumerate() {
            cpu.kinds[index] = kind;
            cpu.kind_count = index + 1;
        }
        // No core of a hybrid chip has had fewer than four.
        let counters = cpu.kinds().iter().map(|kind| kind.general_counters().unwrap_or(4));
        cpu.common_counters = counters.min().filter(|_| cpu.kind_count > 1);
        cpu
    }

    /// The kinds of core: one, except on a hybrid chip.
    pub fn kinds(&self) -> &[CoreKind] {
        &self.kinds[..self.kind_count]
    }
}

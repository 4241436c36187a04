//! PAPI's presets, and a type for every event that has a bare name.

use super::{Event, TypedEvent};

/// The bit that PAPI sets in every preset's code.
const PRESET_MASK: u32 = 0x8000_0000;

macro_rules! typed_event {
    ($name:ident = $event:expr, $meaning:literal) => {
        #[doc = $meaning]
        #[derive(Clone, Copy, Debug)]
        pub struct $name;

        impl TypedEvent for $name {
            const EVENT: Event = $event;
        }

        impl $name {
            /// The event's name.
            pub const fn name(self) -> &'static str {
                stringify!($name)
            }
        }
    };
}

macro_rules! events {
    (
        builtin { $($builtin:ident = $variant:ident: $builtin_meaning:literal,)* }
        $($name:ident: $meaning:literal,)*
    ) => {
        /// One of PAPI's portable event names.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[allow(non_camel_case_types, reason = "PAPI's spelling")]
        #[repr(u8)]
        pub enum Preset {
            $(#[doc = $meaning] $name,)*
        }

        impl Preset {
            /// Every preset, in the order of PAPI's codes.
            pub const ALL: [Preset; 110] = [$(Preset::$name),*];
        }

        static PRESETS: [(&str, &str); 110] = [$((stringify!($name), $meaning)),*];

        /// The events that need no counter, with their meanings.
        pub(super) static BUILTIN: [(Event, &str); 6] = [$((Event::$variant, $builtin_meaning)),*];

        /// Every event that has a bare name, as a type of its own.
        #[allow(non_camel_case_types, reason = "PAPI's spelling")]
        pub mod names {
            use super::{Event, Preset, TypedEvent};

            $(typed_event!($builtin = Event::$variant, $builtin_meaning);)*
            $(
                typed_event!($name = Event::Preset(Preset::$name), $meaning);

                impl $name {
                    /// The code that PAPI gives this event.
                    pub const fn code(self) -> u32 {
                        Preset::$name.code()
                    }
                }
            )*
        }
    };
}

impl Preset {
    /// The name, such as `PAPI_TOT_CYC`.
    pub const fn name(self) -> &'static str {
        PRESETS[self as usize].0
    }

    /// What the preset counts, in one sentence.
    pub const fn meaning(self) -> &'static str {
        PRESETS[self as usize].1
    }

    /// The code that PAPI gives it, such as `0x8000003b` for `PAPI_TOT_CYC`.
    pub const fn code(self) -> u32 {
        PRESET_MASK | self as u32
    }
}

// A preset's position is its code.
events! {
    builtin {
        WALL_TIME = WallTime: "Elapsed time, in nanoseconds. It is always recorded.",
        CPU_TIME = CpuTime: "Time that the thread spent on a CPU, in nanoseconds.",
        PAGE_FAULTS = PageFaults: "Page faults, minor and major.",
        CONTEXT_SWITCHES = ContextSwitches: "Times that the thread left its CPU, willing or not.",
        ALLOCATIONS = Allocations: "Allocations made through CountingAllocator.",
        ALLOCATED_BYTES = AllocatedBytes: "Bytes asked of CountingAllocator.",
    }
    PAPI_L1_DCM: "Data accesses that missed the L1 cache.",
    PAPI_L1_ICM: "Instruction fetches that missed the L1 cache.",
    PAPI_L2_DCM: "Data accesses that missed the L2 cache.",
    PAPI_L2_ICM: "Instruction fetches that missed the L2 cache.",
    PAPI_L3_DCM: "Data accesses that missed the L3 cache.",
    PAPI_L3_ICM: "Instruction fetches that missed the L3 cache.",
    PAPI_L1_TCM: "Accesses of any kind that missed the L1 cache.",
    PAPI_L2_TCM: "Accesses of any kind that missed the L2 cache.",
    PAPI_L3_TCM: "Accesses of any kind that missed the L3 cache.",
    PAPI_CA_SNP: "Snoop requests.",
    PAPI_CA_SHR: "Requests to own a cache line that is shared.",
    PAPI_CA_CLN: "Requests to own a cache line that is clean.",
    PAPI_CA_INV: "Requests to invalidate a cache line.",
    PAPI_CA_ITV: "Requests that another cache hand over a line.",
    PAPI_L3_LDM: "Loads that missed the L3 cache.",
    PAPI_L3_STM: "Stores that missed the L3 cache.",
    PAPI_BRU_IDL: "Cycles in which the branch units had no work.",
    PAPI_FXU_IDL: "Cycles in which the integer units had no work.",
    PAPI_FPU_IDL: "Cycles in which the floating-point units had no work.",
    PAPI_LSU_IDL: "Cycles in which the load and store units had no work.",
    PAPI_TLB_DM: "Data accesses that missed the TLB.",
    PAPI_TLB_IM: "Instruction fetches that missed the TLB.",
    PAPI_TLB_TL: "Data accesses and instruction fetches that missed the TLB.",
    PAPI_L1_LDM: "Loads that missed the L1 cache.",
    PAPI_L1_STM: "Stores that missed the L1 cache.",
    PAPI_L2_LDM: "Loads that missed the L2 cache.",
    PAPI_L2_STM: "Stores that missed the L2 cache.",
    PAPI_BTAC_M: "Branches whose target was not in the target cache.",
    PAPI_PRF_DM: "Data prefetches that missed the cache.",
    PAPI_L3_DCH: "Data accesses that hit the L3 cache.",
    PAPI_TLB_SD: "TLB entries invalidated at another core's request.",
    PAPI_CSR_FAL: "Conditional stores that failed.",
    PAPI_CSR_SUC: "Conditional stores that succeeded.",
    PAPI_CSR_TOT: "Conditional stores, failed or not.",
    PAPI_MEM_SCY: "Cycles spent waiting for memory.",
    PAPI_MEM_RCY: "Cycles spent waiting for a read from memory.",
    PAPI_MEM_WCY: "Cycles spent waiting for a write to memory.",
    PAPI_STL_ICY: "Cycles in which no instruction was issued.",
    PAPI_FUL_ICY: "Cycles in which the core issued all the instructions it can.",
    PAPI_STL_CCY: "Cycles in which no instruction finished.",
    PAPI_FUL_CCY: "Cycles in which the core finished all the instructions it can.",
    PAPI_HW_INT: "Interrupts from hardware.",
    PAPI_BR_UCN: "Branches with no condition.",
    PAPI_BR_CN: "Branches with a condition.",
    PAPI_BR_TKN: "Conditional branches that jumped.",
    PAPI_BR_NTK: "Conditional branches that fell through.",
    PAPI_BR_MSP: "Conditional branches that were predicted wrongly.",
    PAPI_BR_PRC: "Conditional branches that were predicted rightly.",
    PAPI_FMA_INS: "Fused multiply-add instructions.",
    PAPI_TOT_IIS: "Instructions issued, whether or not they finished.",
    PAPI_TOT_INS: "Instructions that ran to the end.",
    PAPI_INT_INS: "Instructions of integer arithmetic.",
    PAPI_FP_INS: "Instructions of floating-point arithmetic, of any width.",
    PAPI_LD_INS: "Instructions that read memory.",
    PAPI_SR_INS: "Instructions that write memory.",
    PAPI_BR_INS: "Branches of every kind, with calls and returns.",
    PAPI_VEC_INS: "Instructions that work on vectors.",
    PAPI_RES_STL: "Cycles in which the core waited for any resource.",
    PAPI_FP_STAL: "Cycles in which the floating-point units were held up.",
    PAPI_TOT_CYC: "Core clock cycles, at whatever frequency the core ran.",
    PAPI_LST_INS: "Instructions that read memory, plus those that write it.",
    PAPI_SYC_INS: "Barriers and other synchronising instructions.",
    PAPI_L1_DCH: "Data accesses that hit the L1 cache.",
    PAPI_L2_DCH: "Data accesses that hit the L2 cache.",
    PAPI_L1_DCA: "Data accesses that reached the L1 cache.",
    PAPI_L2_DCA: "Data accesses that reached the L2 cache.",
    PAPI_L3_DCA: "Data accesses that reached the L3 cache.",
    PAPI_L1_DCR: "Reads of data from the L1 cache.",
    PAPI_L2_DCR: "Reads of data from the L2 cache.",
    PAPI_L3_DCR: "Reads of data from the L3 cache.",
    PAPI_L1_DCW: "Writes of data to the L1 cache.",
    PAPI_L2_DCW: "Writes of data to the L2 cache.",
    PAPI_L3_DCW: "Writes of data to the L3 cache.",
    PAPI_L1_ICH: "Instruction fetches that hit the L1 cache.",
    PAPI_L2_ICH: "Instruction fetches that hit the L2 cache.",
    PAPI_L3_ICH: "Instruction fetches that hit the L3 cache.",
    PAPI_L1_ICA: "Instruction fetches that reached the L1 cache.",
    PAPI_L2_ICA: "Instruction fetches that reached the L2 cache.",
    PAPI_L3_ICA: "Instruction fetches that reached the L3 cache.",
    PAPI_L1_ICR: "Reads of instructions from the L1 cache.",
    PAPI_L2_ICR: "Reads of instructions from the L2 cache.",
    PAPI_L3_ICR: "Reads of instructions from the L3 cache.",
    PAPI_L1_ICW: "Writes of instructions to the L1 cache.",
    PAPI_L2_ICW: "Writes of instructions to the L2 cache.",
    PAPI_L3_ICW: "Writes of instructions to the L3 cache.",
    PAPI_L1_TCH: "Accesses of any kind that hit the L1 cache.",
    PAPI_L2_TCH: "Accesses of any kind that hit the L2 cache.",
    PAPI_L3_TCH: "Accesses of any kind that hit the L3 cache.",
    PAPI_L1_TCA: "Accesses of any kind that reached the L1 cache.",
    PAPI_L2_TCA: "Accesses of any kind that reached the L2 cache.",
    PAPI_L3_TCA: "Accesses of any kind that reached the L3 cache.",
    PAPI_L1_TCR: "Reads of data or instructions from the L1 cache.",
    PAPI_L2_TCR: "Reads of data or instructions from the L2 cache.",
    PAPI_L3_TCR: "Reads of data or instructions from the L3 cache.",
    PAPI_L1_TCW: "Writes of data or instructions to the L1 cache.",
    PAPI_L2_TCW: "Writes of data or instructions to the L2 cache.",
    PAPI_L3_TCW: "Writes of data or instructions to the L3 cache.",
    PAPI_FML_INS: "Floating-point multiplications, as instructions.",
    PAPI_FAD_INS: "Floating-point additions, as instructions.",
    PAPI_FDV_INS: "Floating-point divisions, as instructions.",
    PAPI_FSQ_INS: "Floating-point square roots, as instructions.",
    PAPI_FNV_INS: "Floating-point reciprocals, as instructions.",
    PAPI_FP_OPS: "Floating-point operations: one per lane, two for a fused multiply-add.",
    PAPI_SP_OPS: "Floating-point operations in single precision.",
    PAPI_DP_OPS: "Floating-point operations in double precision.",
    PAPI_VEC_SP: "Vector instructions of single-precision arithmetic.",
    PAPI_VEC_DP: "Vector instructions of double-precision arithmetic.",
    PAPI_REF_CYC: "Cycles of a fixed-rate clock, while the core ran.",
    PAPI_HP_OPS: "Floating-point operations in half precision.",
    PAPI_VEC_HP: "Vector instructions of half-precision arithmetic.",
}

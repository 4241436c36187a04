//! The loops that `hwc peak` times.
//!
//! They are in assembly so that they run at full speed in a debug build too, and because the oldest
//! Rust that hwc supports has no AVX-512 intrinsics.
#![allow(unsafe_code)]

#[cfg(target_arch = "aarch64")]
mod aarch64;
#[cfg(target_arch = "x86_64")]
mod x86_64;

#[cfg(target_arch = "aarch64")]
pub use aarch64::detect;
#[cfg(target_arch = "x86_64")]
pub use x86_64::detect;

/// There are no kernels for this architecture.
#[cfg(not(any(target_arch = "aarch64", target_arch = "x86_64")))]
pub fn detect() -> Option<Kernels> {
    None
}

use std::num::NonZero;

/// The kernels that this CPU can run. Only [`detect`] makes them.
pub struct Kernels {
    /// The widest vector instructions among them.
    pub vector: &'static str,
    pub flops: Vec<FlopKernel>,
    pub memory: Vec<MemoryKernel>,
}

/// Independent chains of arithmetic on registers.
#[derive(Clone, Copy)]
pub struct FlopKernel {
    /// Its key in `Roofs::mflops`.
    pub roof: &'static str,
    flops_per_iteration: u64,
    /// Safe to call on a CPU that has its instructions.
    code: unsafe fn(iterations: NonZero<usize>),
}

impl FlopKernel {
    /// Returns the flops that it did.
    pub fn run(&self, iterations: NonZero<usize>) -> u64 {
        // SAFETY: `detect` gives out only kernels whose instructions this CPU has.
        unsafe { (self.code)(iterations) };
        self.flops_per_iteration * iterations.get() as u64
    }
}

/// The unit of a kernel's arrays. Every unrolled loop body divides it.
#[derive(Clone, Copy)]
#[repr(align(4096))]
pub struct Page(
    #[cfg_attr(not(test), expect(dead_code, reason = "assembly reads it"))] pub [u64; 512],
);

/// The accesses of a well-known streaming loop, with its arithmetic left out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pattern {
    /// `s += a[i]`
    Load,
    /// `s += a[i] * b[i]`
    Dot,
    /// `a[i] = s`
    Store,
    /// `a[i] *= s`
    Update,
    /// `a[i] = b[i]`
    Copy,
    /// `a[i] += s * b[i]`
    Axpy,
    /// `a[i] = b[i] + s * c[i]`
    Triad,
    /// `a[i] = b[i]`, with stores that bypass the caches.
    NonTemporalCopy,
}

impl Pattern {
    fn arrays(self) -> usize {
        match self {
            Self::Load | Self::Store | Self::Update => 1,
            Self::Dot | Self::Copy | Self::Axpy | Self::NonTemporalCopy => 2,
            Self::Triad => 3,
        }
    }

    /// How many arrays' worth of bytes a sweep loads and stores, and how many it moves between
    /// caches. The second is more where a line is fetched only to be overwritten (write-allocate).
    fn traffic(self) -> (u64, u64) {
        match self {
            Self::Load => (1, 1),
            Self::Store => (1, 2),
            Self::Dot | Self::Update | Self::NonTemporalCopy => (2, 2),
            Self::Copy => (2, 3),
            Self::Axpy => (3, 3),
            Self::Triad => (3, 4),
        }
    }
}

/// What the sweeps of a memory kernel moved, counted as the simulator counts it.
#[derive(Debug, PartialEq)]
pub struct Traffic {
    /// The bytes that instructions loaded and stored.
    pub accessed: u64,
    /// The bytes of the lines filled and written back, if the arrays do not fit in a cache.
    pub transferred: u64,
}

/// Sweeps over arrays with the widest loads and stores.
#[derive(Clone, Copy)]
pub struct MemoryKernel {
    pub pattern: Pattern,
    /// Safe to call on a CPU that has its instructions, if each array that the pattern uses is
    /// `bytes` of whole, writable pages.
    code: unsafe fn(arrays: [*mut Page; 3], bytes: NonZero<usize>, sweeps: NonZero<usize>),
}

impl MemoryKernel {
    /// Divides `pages` among the pattern's arrays, and sweeps them.
    pub fn run(&self, pages: &mut [Page], sweeps: NonZero<usize>) -> Traffic {
        let length = pages.len() / self.pattern.arrays();
        let bytes = NonZero::new(length * size_of::<Page>()).expect("a page for each array");
        let first = pages.as_mut_ptr();
        let arrays = [0, 1, 2].map(|array| first.wrapping_add(array * length));
        // SAFETY: `detect` gives out only kernels whose instructions this CPU has, and the arrays
        // that the pattern uses are `length` pages each, all inside `pages`.
        unsafe { (self.code)(arrays, bytes, sweeps) };
        let swept = bytes.get() as u64 * sweeps.get() as u64;
        let (accessed, transferred) = self.pattern.traffic();
        Traffic { accessed: accessed * swept, transferred: transferred * swept }
    }
}

#[cfg(all(test, any(target_arch = "aarch64", target_arch = "x86_64")))]
mod tests {
    use super::*;

    #[test]
    fn each_memory_kernel_writes_the_whole_of_its_first_array_and_nothing_else() {
        let word = |at: usize| at as u64 + 1000;
        for kernel in detect().unwrap().memory {
            let page = |page| Page(std::array::from_fn(|at| word(512 * page + at)));
            let mut pages: [Page; 8] = std::array::from_fn(page);
            kernel.run(&mut pages[1..7], NonZero::new(2).unwrap());
            let length = 512 * 6 / kernel.pattern.arrays();
            for (at, &found) in pages.iter().flat_map(|page| &page.0).enumerate() {
                let expected = match kernel.pattern {
                    _ if !(512..512 + length).contains(&at) => word(at),
                    Pattern::Load | Pattern::Dot | Pattern::Update => word(at),
                    Pattern::Store => u64::MAX,
                    _ => word(at + length),
                };
                assert_eq!(found, expected, "word {at} of {:?}", kernel.pattern);
            }
        }
    }

    #[test]
    fn every_kind_of_flop_has_a_kernel_that_this_cpu_can_run() {
        let kernels = detect().unwrap();
        let once = NonZero::<usize>::MIN;
        let most = |roof| {
            kernels.flops.iter().filter(|it| it.roof == roof).map(|it| it.run(once)).max().unwrap()
        };
        let lanes = match kernels.vector {
            "SSE2" | "NEON" => 2,
            "AVX" | "AVX2+FMA" => 4,
            _ => 8,
        };
        let scalar = most("f64_scalar");
        assert_eq!(
            ["f32_scalar", "f64", "f32"].map(most),
            [1, lanes, 2 * lanes].map(|n| n * scalar)
        );
    }

    #[test]
    fn a_triad_moves_a_third_more_than_it_accesses() {
        let kernels = detect().unwrap().memory;
        let triad = kernels.iter().find(|kernel| kernel.pattern == Pattern::Triad).unwrap();
        let traffic = triad.run(&mut [Page([0; 512]); 7], NonZero::new(5).unwrap());
        let elements = 5 * 2 * 512;
        assert_eq!(traffic, Traffic { accessed: 24 * elements, transferred: 32 * elements });
    }
}

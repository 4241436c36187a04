//! Kernels whose bottleneck and bytes are known, for the test and the benchmark `roofline`.

use std::hint::black_box;

use hwc::hwc_scope;
use hwc_runtime::profile::Bound;
use hwc_runtime::system::{CacheKind, SystemInfo};

/// The side of the matrices of `dgemm`.
pub const SIDE: usize = 500;
/// The columns of the matrix that is walked, an odd number of cache lines so that no sets conflict.
const COLUMNS: usize = 1000;

/// STREAM's triad on arrays that fit one level.
pub struct Triad {
    pub level: Bound,
    pub elements: usize,
    pub sweeps: usize,
}

impl Triad {
    pub fn name(&self) -> String {
        format!("triad in {}", self.level)
    }
}

/// A triad for each level of this machine, each of at least `updates` elements in all.
pub fn triads(updates: usize) -> Vec<Triad> {
    let caches = SystemInfo::detect().caches;
    let data = caches.iter().filter(|it| it.kind != CacheKind::Instruction && it.level <= 3);
    let mut sizes =
        Vec::from_iter(data.clone().map(|it| (Bound::ALL[it.level as usize], it.size / 2)));
    sizes.push((Bound::Dram, 4 * data.map(|it| it.size).max().expect("Linux lists the caches")));
    let triad = |(level, bytes): (Bound, u64)| {
        let elements = bytes as usize / 24;
        Triad { level, elements, sweeps: updates.div_ceil(elements) }
    };
    sizes.into_iter().map(triad).collect()
}

/// Runs all but `dgemm`.
pub fn run(updates: usize) {
    for triad in triads(updates) {
        let [mut a, b, c] = [1.0, 2.0, 3.0].map(|value| vec![value; triad.elements]);
        let mut sweep = || {
            a.iter_mut().zip(&b).zip(&c).for_each(|((a, b), c)| *a = b + 3.0 * c);
            black_box(&mut a);
        };
        sweep();
        hwc_scope!(triad.name());
        (0..triad.sweeps).for_each(|_| sweep());
    }

    let terms = vec![0.1; 1000];
    hwc_scope!("dependent sum", {
        let add = |sum, _| black_box(&terms).iter().fold(sum, |sum: f64, term| sum + term);
        black_box((0..updates / terms.len()).fold(0.0, add));
    });

    // A column's lines overflow any L1.
    let matrix = vec![[1_u64; COLUMNS]; 4096];
    hwc_scope!("by rows", {
        black_box(black_box(&matrix).iter().flatten().sum::<u64>());
    });
    hwc_scope!("by columns", {
        let column = |at: usize| black_box(&matrix).iter().map(|row| row[at]).sum::<u64>();
        black_box((0..COLUMNS).map(column).sum::<u64>());
    });
}

type In<T> = *const T;
#[rustfmt::skip]
type Dgemm = unsafe extern "C" fn(
    In<u8>, In<u8>, In<i32>, In<i32>, In<i32>, In<f64>, In<f64>, In<i32>, In<f64>, In<i32>,
    In<f64>, *mut f64, In<i32>,
);

/// Runs OpenBLAS's `dgemm`, once to map its buffers and once in a scope. `None` if it is absent.
#[allow(unsafe_code)]
pub fn dgemm() -> Option<impl Fn()> {
    // SAFETY: the names are C strings, the library is never unloaded, and `Dgemm` is the routine's
    // Fortran signature.
    let dgemm: Dgemm = unsafe {
        let library = libc::dlopen(c"libopenblas.so.0".as_ptr(), libc::RTLD_NOW).as_mut()?;
        std::mem::transmute::<*mut libc::c_void, Option<Dgemm>>(libc::dlsym(
            library,
            c"dgemm_".as_ptr(),
        ))?
    };
    Some(move || {
        let [a, b, mut c] = [1.0, 2.0, 3.0].map(|value| vec![value; SIDE * SIDE]);
        let (a, b, c, n) = (a.as_ptr(), b.as_ptr(), c.as_mut_ptr(), &(SIDE as i32));
        // SAFETY: each matrix has `SIDE` by `SIDE` elements.
        let multiply = || unsafe { dgemm(&b'N', &b'N', n, n, n, &1.0, a, n, b, n, &1.0, c, n) };
        multiply();
        hwc_scope!("dgemm", { multiply() });
    })
}

/// The environment for `dgemm`. An OpenBLAS that is older than the CPU falls back to SSE3, and
/// Valgrind has no AVX-512, so both runs are given the AVX2 kernel.
pub const OPENBLAS: [(&str, &str); 2] =
    [("OPENBLAS_NUM_THREADS", "1"), ("OPENBLAS_CORETYPE", "Haswell")];

//! Counts against their known values.
#![allow(unsafe_code)]

use std::arch::asm;
use std::hint::black_box;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use hwc::hwc_scope;
use hwc_runtime::profile::Status;

use crate::harness::{Subject, assert_near, exact, row, support};
use crate::kernels::{Body, Kernel, Precision};

/// An unoptimised build takes more instructions to call a kernel.
const SLACK: u64 = if cfg!(debug_assertions) { 200 } else { 20 };

/// Does `turns` flops and no more, in 3 instructions each.
#[inline(never)]
pub fn flops(turns: u64) {
    assert!(turns > 0);
    // SAFETY: it changes only the registers that it names.
    unsafe {
        asm!("2:", "addsd {0}, {0}", "dec {1}", "jnz 2b", inout(xmm_reg) 0.0 => _, inout(reg) turns => _);
    }
}

#[test]
fn kernels_of_every_width_and_precision_give_their_known_counts() {
    const TURNS: u64 = 10_000;
    let Some(subject) = Subject::new(|| {
        for kernel in Kernel::supported() {
            hwc_scope!(kernel.name);
            kernel.run(TURNS);
        }
    }) else {
        return;
    };
    let profile = subject.run().counted();
    // Valgrind hides AVX-512 from the program.
    for kernel in Kernel::supported().iter().filter(|kernel| !kernel.name.contains("512")) {
        let (row, work) = (row(&profile, kernel.name), kernel.work());
        let (single, double) = (work.single_flops * TURNS, work.double_flops * TURNS);
        let counts = ["PAPI_FP_OPS", "PAPI_SP_OPS", "PAPI_DP_OPS"].map(|event| exact(row, event));
        assert_eq!(counts, [single + double, single, double], "{}", kernel.name);

        let expected = match kernel.body {
            Body::Float { precision, lanes, fused } => {
                let (packed, single) = (lanes > 1, precision == Precision::Single);
                [true, packed, packed && single, packed && !single, fused]
            }
            _ => [false; 5],
        };
        let events = ["PAPI_FP_INS", "PAPI_VEC_INS", "PAPI_VEC_SP", "PAPI_VEC_DP", "PAPI_FMA_INS"];
        let expected = expected.map(|counts| u64::from(counts) * 8 * TURNS);
        assert_eq!(events.map(|event| exact(row, event)), expected, "{}", kernel.name);

        for (event, each) in [
            ("PAPI_TOT_INS", work.instructions),
            ("PAPI_LD_INS", work.loads),
            ("PAPI_SR_INS", work.stores),
            ("PAPI_LST_INS", work.loads + work.stores),
            ("PAPI_BR_INS", work.branches),
            ("PAPI_BR_CN", work.branches),
            ("PAPI_BR_UCN", 0),
        ] {
            assert_near(exact(row, event), each * TURNS, SLACK);
        }
        assert_eq!(row.metrics["WALL_TIME"].status, Status::Unavailable);
        assert!(row.rate().is_none());
    }
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn a_matrix_product_on_four_threads_has_two_n_cubed_flops() {
    const N: usize = 61;
    let Some(subject) = Subject::new(|| {
        let (a, b) = black_box((vec![0.5; N * N], vec![3.0; N * N]));
        let mut c = vec![0.0_f64; N * N];
        hwc_scope!("product", {
            let (parent, b) = (hwc::current(), &b);
            std::thread::scope(|threads| {
                for (a, c) in a.chunks(16 * N).zip(c.chunks_mut(16 * N)) {
                    threads.spawn(move || {
                        let _work = parent.enter();
                        for (a, c) in a.chunks(N).zip(c.chunks_mut(N)) {
                            hwc_scope!("row");
                            for (a, b) in a.iter().zip(b.chunks(N)) {
                                c.iter_mut().zip(b).for_each(|(c, b)| *c += a * b);
                            }
                        }
                    });
                }
            });
        });
        assert!(c.iter().all(|&c| c == 1.5 * N as f64));
    }) else {
        return;
    };
    let (profile, n) = (subject.run().counted(), N as u64);
    assert_eq!(exact(row(&profile, "product"), "PAPI_FP_OPS"), 2 * n.pow(3));
    let rows = profile.node(&["product", "row"]).unwrap();
    assert_eq!((rows.calls, exact(rows, "PAPI_DP_OPS")), (n, 2 * n.pow(3)));
    let each = rows.metrics["PAPI_FP_OPS"].histogram.as_ref().unwrap();
    assert_eq!([each.min(), each.max()].map(|end| end.as_u64()), [2 * n * n; 2]);
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn threads_that_take_over_each_others_numbers_keep_their_own_counts() {
    let Some(subject) = Subject::new(|| {
        for _ in 0..4 {
            std::thread::scope(|threads| {
                for _ in 0..5 {
                    threads.spawn(|| {
                        hwc_scope!("inside", { flops(30_000) });
                        flops(777);
                    });
                }
            });
        }
    }) else {
        return;
    };
    assert_eq!(exact(row(&subject.run().counted(), "inside"), "PAPI_FP_OPS"), 20 * 30_000);
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn openblas_dgemm_has_two_n_cubed_flops_and_its_scaling() {
    const N: i32 = 203;
    type In<T> = *const T;
    #[rustfmt::skip]
    type Dgemm = unsafe extern "C" fn(
        In<u8>, In<u8>, In<i32>, In<i32>, In<i32>, In<f64>, In<f64>, In<i32>, In<f64>, In<i32>,
        In<f64>, *mut f64, In<i32>,
    );
    // SAFETY: the name is a C string, and the library is never unloaded.
    let open = || unsafe { libc::dlopen(c"libopenblas.so.0".as_ptr(), libc::RTLD_NOW) };
    let Some(subject) = Subject::new(|| {
        // SAFETY: this is the routine's Fortran signature.
        let dgemm: Dgemm = unsafe { std::mem::transmute(libc::dlsym(open(), c"dgemm_".as_ptr())) };
        let a = vec![1.0; (N * N) as usize];
        let (mut c, a) = (a.clone(), a.as_ptr());
        // SAFETY: each matrix has N by N elements.
        let mut product = || unsafe {
            dgemm(&b'N', &b'N', &N, &N, &N, &2.0, a, &N, a, &N, &3.0, c.as_mut_ptr(), &N);
        };
        hwc_scope!("dgemm", { product() });
        hwc_scope!("all threads", all_threads, { product() });
        assert_eq!(c[5], f64::from(2 * N + 3 * (2 * N + 3)));
    }) else {
        return;
    };
    if open().is_null() {
        return support::skip("OpenBLAS");
    }
    let mut command = subject.command(&["--"]);
    command.env_remove("OPENBLAS_CORETYPE");
    // For each element: beta, alpha, the sum of the two, and the sum of a kernel's partial sums.
    let n = N as u64;
    let known = 2 * n.pow(3)..=2 * n.pow(3) + 4 * n * n;
    let alone = subject.finish(command.env("OPENBLAS_NUM_THREADS", "1")).counted();
    assert!(known.contains(&exact(row(&alone, "dgemm"), "PAPI_DP_OPS")), "{alone}");

    // OpenBLAS starts no more threads than there are cores.
    if std::thread::available_parallelism().unwrap().get() == 1 {
        return support::skip("two cores");
    }
    let pool = subject.finish(command.env("OPENBLAS_NUM_THREADS", "2")).counted();
    assert!(known.contains(&exact(row(&pool, "all threads"), "PAPI_DP_OPS")), "{pool}");
    assert_eq!(row(&pool, "dgemm").metrics["PAPI_DP_OPS"].status, Status::Partial, "{pool}");
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn libm_counts_through_the_plt_and_a_rep_instruction_counts_once() {
    let Some(subject) = Subject::new(|| {
        let exp =
            |times| (0..black_box(times)).for_each(|_| _ = black_box(black_box(1.5_f64).exp()));
        exp(1);
        hwc_scope!("one", { exp(1) });
        hwc_scope!("hundred", { exp(100) });
        let mut bytes = [0_u8; 50_000];
        hwc_scope!("rep", {
            // SAFETY: it fills `bytes` and no more.
            unsafe {
                let start = bytes.as_mut_ptr();
                asm!("rep stosb", inout("rdi") start => _, inout("rcx") bytes.len() => _, in("al") 1_u8);
            }
        });
    }) else {
        return;
    };
    let profile = subject.run().counted();
    let one = exact(row(&profile, "one"), "PAPI_DP_OPS");
    assert!((8..40).contains(&one), "{one}");
    assert_eq!(exact(row(&profile, "hundred"), "PAPI_DP_OPS"), 100 * one);
    assert_near(exact(row(&profile, "rep"), "PAPI_TOT_INS"), 1, SLACK);
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn nesting_recursion_unwinding_and_async_mean_what_they_do_natively() {
    fn descend(levels: u64) {
        hwc_scope!("recursive");
        flops(100);
        if levels > 1 {
            descend(levels - 1);
        }
    }
    let Some(subject) = Subject::new(|| {
        hwc_scope!("outer", {
            flops(5);
            descend(10);
        });
        let mut polls = 0;
        let mut task = pin!(hwc_scope!("task", async {
            std::future::poll_fn(|_| {
                flops(10);
                polls += 1;
                if polls < 3 { Poll::Pending } else { Poll::Ready(()) }
            })
            .await
        }));
        while task.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending() {
            flops(1000);
        }
        hwc_scope!("catches", {
            _ = std::panic::catch_unwind(|| {
                hwc_scope!("panics");
                flops(7);
                std::panic::resume_unwind(Box::new(()));
            });
            flops(2);
        });
    }) else {
        return;
    };
    let profile = subject.run().counted();
    let counts = |name| {
        let row = row(&profile, name);
        (row.calls, exact(row, "PAPI_FP_OPS"), row.own("PAPI_FP_OPS").unwrap().as_u64())
    };
    assert_eq!(counts("outer"), (1, 1005, 5));
    assert_eq!(counts("recursive"), (10, 1000, 1000));
    assert_eq!(counts("task"), (1, 30, 30));
    assert_eq!(counts("catches"), (1, 9, 2));
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn a_scope_of_many_calls_is_exact_on_every_one_even_with_sample() {
    const CALLS: u64 = 30_000;
    let Some(subject) = Subject::new(|| {
        hwc_scope!("parent");
        for call in 0..CALLS {
            hwc_scope!("short", sample = 100);
            flops(100 + call % 3);
        }
    }) else {
        return;
    };
    let profile = subject.run().counted();
    let (parent, short) = (row(&profile, "parent"), row(&profile, "short"));
    assert_eq!(exact(parent, "PAPI_FP_OPS"), 101 * CALLS);
    assert_near(exact(parent, "PAPI_TOT_INS"), 303 * CALLS, 2 * SLACK * CALLS);
    assert_eq!((short.calls, exact(short, "PAPI_FP_OPS")), (CALLS, 101 * CALLS));
    assert_eq!(short.metrics["PAPI_FP_OPS"].histogram.as_ref().unwrap().count(), CALLS);
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn hwcs_own_instructions_reach_neither_the_counts_nor_the_models() {
    let Some(subject) = Subject::new(|| {
        let mut set = hwc::EventSet::new((hwc::events::PAPI_TOT_INS,)).unwrap();
        let outcomes = (set.start(), set.stop());
        assert!(outcomes.0.is_ok() && outcomes.1.is_ok());
        assert_near(set.at::<0>(), 0, 2);

        hwc_scope!("parent");
        for _ in 0..black_box(1000) {
            hwc_scope!("empty");
        }
        hwc_scope!("snapshot", { std::mem::forget(hwc::snapshot()) });
    }) else {
        return;
    };
    let profile = subject.finish(&mut subject.command(&["--caches=standard", "--"])).counted();
    // What remains is inlined in the program: a check of the site, and the keeping of the guard.
    assert_near(exact(row(&profile, "empty"), "PAPI_TOT_INS"), 0, 5 * 1000);
    assert_near(exact(row(&profile, "parent"), "PAPI_TOT_INS"), 0, SLACK * 1000);
    assert_near(exact(row(&profile, "snapshot"), "PAPI_TOT_INS"), 0, SLACK);
    assert_near(exact(row(&profile, "parent"), "PAPI_L1_DCM"), 0, 20);
    assert_eq!(exact(row(&profile, "parent"), "PAPI_FP_OPS"), 0);
}

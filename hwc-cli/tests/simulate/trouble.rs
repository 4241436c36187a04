//! What goes wrong gets a plain message, and no short count is shown as whole.
#![allow(unsafe_code)]

use std::os::unix::process::CommandExt;
use std::process::Command;

use hwc::hwc_scope;
use hwc_runtime::profile::Status;

use crate::harness::{HWC, Subject, exact, has_note, row, support};
use crate::known::flops;

#[test]
fn without_valgrind_it_says_how_to_install_it() {
    let output =
        Command::new(HWC).args(["simulate", HWC]).env("PATH", "/nowhere").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(support::stderr(&output).contains("apt install valgrind"));
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn a_missing_program_or_one_without_scopes_is_named_as_such() {
    let Some(subject) = Subject::new(|| hwc_scope!("work", { flops(1) })) else { return };
    subject.finish(subject.frame().arg("./absent")).assert_refused(2, "no such executable");
    subject.finish(subject.frame().arg("true")).assert_refused(2, "no hwc scope");
    subject.finish(subject.frame().arg("false")).assert_refused(1, "no hwc scope");
    subject.finish(subject.command(&[]).env("HWC_DISABLE", "1")).assert_refused(2, "HWC_DISABLE");
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn avx512_is_named_with_the_way_out() {
    let Some(subject) = Subject::new(|| {
        hwc_scope!("work");
        // SAFETY: `vaddpd zmm0, zmm1, zmm2` changes one register, or raises SIGILL.
        unsafe { std::arch::asm!(".byte 0x62, 0xf1, 0xf5, 0x48, 0x58, 0xc2", out("xmm0") _) }
    }) else {
        return;
    };
    subject.run().assert_refused(128 + libc::SIGILL, "target-cpu=x86-64-v3");
}

#[test]
fn a_crash_gives_no_counts() {
    let Some(subject) = Subject::new(|| {
        hwc_scope!("work", { flops(10) });
        std::process::abort();
    }) else {
        return;
    };
    subject.run().assert_refused(128 + libc::SIGABRT, "SIGABRT");
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn scopes_that_exec_cuts_off_give_no_counts() {
    let Some(subject) = Subject::new(|| {
        hwc_scope!("work", { flops(10) });
        panic!("{}", Command::new("true").exec());
    }) else {
        return;
    };
    subject.run().assert_refused(2, "wrote no profile");
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn a_forked_child_is_added_or_else_the_totals_are_partial() {
    let Some(subject) = Subject::new(|| {
        hwc_scope!("work", { flops(100) });
        // SAFETY: no other thread holds a lock, and the child only counts and ends.
        unsafe {
            if libc::fork() == 0 {
                hwc_scope!("work", { flops(20) });
                if std::env::var_os("ABRUPT").is_some() { libc::_exit(0) } else { libc::exit(0) }
            }
            libc::wait(std::ptr::null_mut());
        }
        hwc_scope!("work", { flops(3) });
    }) else {
        return;
    };
    assert_eq!(exact(row(&subject.run().counted(), "work"), "PAPI_FP_OPS"), 123);
    let short = subject.finish(subject.command(&[]).env("ABRUPT", "1")).counted();
    assert_eq!(row(&short, "work").metrics["PAPI_FP_OPS"].status, Status::Partial);
    assert!(has_note(&short, "1 of the processes wrote no profile"));
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn a_scope_whose_work_ran_on_a_thread_in_no_scope_is_partial() {
    let Some(subject) = Subject::new(|| {
        hwc_scope!("work");
        flops(10);
        std::thread::spawn(|| flops(50_000)).join().unwrap();
    }) else {
        return;
    };
    let profile = subject.run().counted();
    assert_eq!(row(&profile, "work").metrics["PAPI_FP_OPS"].status, Status::Partial);
    assert!(
        has_note(&profile, "no scope did 50") && has_note(&profile, "all_threads"),
        "{profile}"
    );
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn generated_code_is_counted_like_any_other() {
    let Some(subject) = Subject::new(|| {
        // addsd xmm0, xmm0; ret
        let code = [0xf2_u8, 0x0f, 0x58, 0xc0, 0xc3];
        // SAFETY: the code is a whole function, in a fresh page that may be run.
        let generated: extern "C" fn(f64) -> f64 = unsafe {
            let access = libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC;
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            let page = libc::mmap(std::ptr::null_mut(), 4096, access, flags, -1, 0);
            page.cast::<[u8; 5]>().write(code);
            std::mem::transmute(page)
        };
        hwc_scope!("generated", {
            flops(10);
            generated(1.0)
        });
        hwc_scope!("compiled", { flops(10) });
    }) else {
        return;
    };
    let profile = subject.run().counted();
    assert_eq!(exact(row(&profile, "compiled"), "PAPI_FP_OPS"), 10);
    assert_eq!(exact(row(&profile, "generated"), "PAPI_FP_OPS"), 11);
}

#[test]
#[cfg_attr(debug_assertions, ignore = "slow unless optimised")]
fn a_program_that_removes_its_executable_is_counted() {
    let Some(subject) = Subject::new(|| {
        std::fs::remove_file(std::env::args_os().next().unwrap()).unwrap();
        hwc_scope!("work", { flops(10) });
    }) else {
        return;
    };
    let (words, copy) = (subject.words(), subject.folder.path().join("copy"));
    // In another process, so that no fork of this one holds the copy open for writing.
    assert!(Command::new("cp").arg(&words[0]).arg(&copy).status().unwrap().success());
    let profile = subject.finish(subject.frame().arg(copy).args(&words[1..])).counted();
    assert_eq!(exact(row(&profile, "work"), "PAPI_FP_OPS"), 10);
}

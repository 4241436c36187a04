//! What the report says when the kernel refuses.

use hwc::hwc_scope;

use crate::guest::*;

#[test]
fn paranoid_level_3_gives_one_note_with_the_remedy() {
    under(&[Kernel { paranoid: 3, ..USER_READS }], &[], || {
        hwc_scope!("scope", PAPI_TOT_CYC, PAPI_TOT_INS, PAPI_FP_OPS, CPU_TIME, { work(1_000_000) });
        let profile = Json::now();
        let metric = profile.metric("scope", INSTRUCTIONS);
        assert!(metric["status"] == "unavailable" && metric["total"].is_null(), "{metric}");
        assert_near(profile.measured("scope", "CPU_TIME", "total"), 2_000_000, 100_000);
        let notes = profile.notes();
        assert_eq!(notes.matches("kernel.perf_event_paranoid is 3").count(), 1, "{notes}");
        assert!(notes.contains("sudo sysctl kernel.perf_event_paranoid=2"), "{notes}");
        assert!(!notes.contains("no PMU"), "{notes}");
    });
}

#[test]
fn a_seccomp_filter_gives_the_container_remedy() {
    under(&[USER_READS], &[], || {
        refuse_perf_event_open();
        hwc_scope!("scope", PAPI_TOT_INS, { work(100) });
        let notes = Json::now().notes();
        assert!(notes.contains("--cap-add PERFMON"), "{notes}");
    });
}

/// Does to this thread what Docker's default profile does.
fn refuse_perf_event_open() {
    let step = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ, 1, libc::SYS_perf_event_open as u32),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: the filter outlives the call, which copies it.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
        assert_eq!(libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &filter), 0);
    }
}

#[test]
fn events_that_cannot_be_counted_leave_the_others() {
    under(&[USER_READS], &[], || {
        hwc_scope!(
            "scope",
            PAPI_TOT_INS,
            PAPI_FP_OPS,
            "cache-misses",
            "cylces",
            "cpu-migrations",
            {
                work(5000);
            }
        );
        let profile = Json::now();
        assert_near(profile.measured("scope", INSTRUCTIONS, "total"), 5000, 10);
        for (event, cause) in [
            ("PAPI_FP_OPS", "no such event on this CPU"),
            ("cache-misses", "no such event on this CPU"),
            ("cylces", "no event is named"),
            ("cpu-migrations", "perf_event_paranoid is 2, and this needs 1"),
        ] {
            let metric = profile.metric("scope", event);
            assert!(
                metric["reason"].as_str().is_some_and(|r| r.contains(cause)),
                "{event}: {metric}"
            );
        }
        assert!(profile.notes().contains("did you mean cycles?"), "{}", profile.notes());
    });
}

#[test]
fn a_flop_event_that_opens_and_stays_at_0_is_not_trusted() {
    // QEMU takes Arm's flop event and never counts it, as a hypervisor's filter does.
    under(&[USER_READS], &[("HWC_RECIPES", "PAPI_FP_OPS=r80c1")], || {
        hwc_scope!("scope", flops = 1000, { work(5000) });
        let profile = Json::now();
        assert!(profile.metric("scope", "PAPI_FP_OPS")["total"].is_null());
        assert!(
            number(&profile.category("scope")["mflops"]["mean"]) > 0,
            "the declared rate stands"
        );
        assert!(profile.notes().contains("known flops"), "{}", profile.notes());
    });
}

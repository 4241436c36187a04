//! `SystemInfo` and `Cpu::detect` against what the system says by other routes.

use hwc::SystemInfo;

#[test]
fn the_facts_are_plausible_on_any_system() {
    let system = SystemInfo::detect();
    assert!(!system.cpu_name.is_empty() && system.cpu_name == system.cpu_name.trim());
    assert!(system.page_size >= 4096 && system.page_size.is_power_of_two());
    assert!(system.total_memory > 32 << 20);
    assert!((1..=system.total_memory).contains(&system.free_memory));
    assert!(system.cores.unwrap() as usize >= std::thread::available_parallelism().unwrap().get());
}

#[cfg(target_os = "linux")]
mod linux {
    use std::fs;

    use super::SystemInfo;

    /// The values of the lines with this key in a file of `key: value` lines.
    fn values(path: &str, key: &str) -> Vec<String> {
        let text = fs::read_to_string(path).unwrap();
        let pairs = text.lines().filter_map(|line| line.split_once(':'));
        pairs.filter(|pair| pair.0.trim() == key).map(|pair| pair.1.trim().to_owned()).collect()
    }

    fn bytes(path: &str, key: &str) -> u64 {
        values(path, key)[0].strip_suffix(" kB").unwrap().parse::<u64>().unwrap() * 1024
    }

    #[test]
    fn the_facts_are_the_kernels() {
        let system = SystemInfo::detect();
        assert_eq!(system.total_memory, bytes("/proc/meminfo", "MemTotal"));
        assert_eq!(system.page_size, bytes("/proc/self/smaps", "KernelPageSize"));
        assert_eq!(system.cores.unwrap() as usize, values("/proc/cpuinfo", "processor").len());
    }

    #[cfg(target_arch = "x86_64")]
    #[test]
    fn the_cpu_is_the_one_the_kernel_sees() {
        use hwc_runtime::event::CpuId;
        let value = |key| values("/proc/cpuinfo", key).remove(0);
        let (family, model) =
            (value("cpu family").parse().unwrap(), value("model").parse().unwrap());
        let expected = match value("vendor_id").as_str() {
            "GenuineIntel" => CpuId::Intel { family, model },
            "AuthenticAMD" => CpuId::Amd { family, model },
            _ => CpuId::Other,
        };
        assert_eq!(CpuId::detect(), expected);
        assert_eq!(SystemInfo::detect().cpu_name, value("model name"));
    }

    #[test]
    #[allow(unsafe_code)]
    fn detection_leaves_the_process_as_it_was() {
        crate::support::isolated(|| {
            // Below the hard limit, so that raising it would show.
            let limit = libc::rlimit { rlim_cur: 64, rlim_max: 128 };
            // SAFETY: the pointer is to a live `rlimit`.
            assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &raw const limit) }, 0);
            let state = || {
                let count = |folder| fs::read_dir(folder).unwrap().count();
                let limits = fs::read_to_string("/proc/self/limits").unwrap();
                (count("/proc/self/fd"), count("/proc/self/task"), limits)
            };
            let before = state();
            SystemInfo::detect();
            assert_eq!(state(), before);
        });
    }
}

//! What Linux tells in /proc and /sys.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;

use super::{Cache, CacheKind, SystemInfo};

pub(super) fn complete(info: &mut SystemInfo) {
    let root = Path::new("/");
    info.cpu_name = cpu_name(root).unwrap_or_default();
    info.cores = super::sysconf(libc::_SC_NPROCESSORS_ONLN).and_then(|n| n.try_into().ok());
    info.caches = caches(root);
    [info.total_memory, info.free_memory] = memory(root);
    info.memory_limit = memory_limit(root).filter(|&limit| limit < info.total_memory);
}

/// The first CPU's name, where the kernel has one: not on arm64.
///
/// The kernel writes this file as it is read, and all of it, which sysinfo reads, takes long on
/// hundreds of cores.
fn cpu_name(root: &Path) -> Option<String> {
    let lines = BufReader::new(File::open(root.join("proc/cpuinfo")).ok()?).lines();
    lines.map_while(Result::ok).take_while(|line| !line.is_empty()).find_map(|line| {
        let (key, name) = line.split_once(':')?;
        // The second is POWER's.
        matches!(key.trim(), "model name" | "cpu").then(|| name.trim().to_owned())
    })
}

/// Total and available memory in bytes, or 0 where the kernel does not say.
fn memory(root: &Path) -> [u64; 2] {
    let text = fs::read_to_string(root.join("proc/meminfo")).unwrap_or_default();
    let field = |name| {
        let value = text.lines().find_map(|line| line.strip_prefix(name))?;
        Some(value.strip_suffix("kB")?.trim().parse::<u64>().ok()? << 10)
    };
    // Before Linux 3.14 there is no estimate of what is available.
    [field("MemTotal:"), field("MemAvailable:").or(field("MemFree:"))].map(|it| it.unwrap_or(0))
}

fn caches(root: &Path) -> Vec<Cache> {
    let folder = |index| root.join(format!("sys/devices/system/cpu/cpu0/cache/index{index}"));
    let cache = |folder: &Path| {
        let field = |name| Some(fs::read_to_string(folder.join(name)).ok()?.trim().to_owned());
        let kind = match field("type")?.as_str() {
            "Data" => CacheKind::Data,
            "Instruction" => CacheKind::Instruction,
            _ => CacheKind::Unified,
        };
        let kibibytes: u64 = field("size")?.strip_suffix('K')?.parse().ok()?;
        Some(Cache { level: field("level")?.parse().ok()?, kind, size: kibibytes << 10 })
    };
    // Firmware may describe a cache and not give its size.
    (0..).map(folder).take_while(|folder| folder.exists()).filter_map(|f| cache(&f)).collect()
}

/// The tightest limit on this process's cgroup and those above it.
///
/// sysinfo reads the top one alone, which misses a batch job's. In a container the deeper folders
/// may be hidden, and the top one is then its own.
fn memory_limit(root: &Path) -> Option<u64> {
    let memberships = fs::read_to_string(root.join("proc/self/cgroup")).ok()?;
    let limit = |membership: &str| {
        let (controllers, group) = membership.split_once(':')?.1.split_once(':')?;
        let (mount, file) = match controllers {
            "" => ("sys/fs/cgroup", "memory.max"),
            "memory" => ("sys/fs/cgroup/memory", "memory.limit_in_bytes"),
            _ => return None,
        };
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        let texts = groups.map(|group| fs::read_to_string(root.join(mount).join(group).join(file)));
        texts.filter_map(|text| text.ok()?.trim().parse::<u64>().ok()).min()
    };
    memberships.lines().filter_map(limit).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn machine(files: &[(&str, &str)]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        root
    }

    #[test]
    fn the_name_is_the_first_cpus() {
        let name = |text| cpu_name(machine(&[("proc/cpuinfo", text)]).path());
        let x86 = "processor\t: 0\ncpu family\t: 25\nmodel\t\t: 17\nmodel name\t: EPYC: 9654 \n\n";
        assert_eq!(name(x86).unwrap(), "EPYC: 9654");
        assert_eq!(name("processor\t: 0\ncpu\t\t: POWER9\n\n").unwrap(), "POWER9");
        assert_eq!(name("processor\t: 0\nCPU part\t: 0xd4f\n\nmodel name\t: later\n"), None);
    }

    #[test]
    fn free_memory_includes_what_the_kernel_can_reclaim() {
        let found = |text: &str| memory(machine(&[("proc/meminfo", text)]).path());
        let old = "MemTotal:       8000 kB\nMemFree:         1000 kB\n";
        assert_eq!(found(old), [8_192_000, 1_024_000]);
        assert_eq!(found(&format!("{old}MemAvailable:    5000 kB\n")), [8_192_000, 5_120_000]);
        assert_eq!(memory(machine(&[]).path()), [0, 0]);
    }

    #[test]
    fn a_cache_with_no_size_hides_no_other() {
        let root = machine(&[
            ("sys/devices/system/cpu/cpu0/cache/index0/level", "1\n"),
            ("sys/devices/system/cpu/cpu0/cache/index0/type", "Data\n"),
            ("sys/devices/system/cpu/cpu0/cache/index0/size", "48K\n"),
            ("sys/devices/system/cpu/cpu0/cache/index1/level", "2\n"),
            ("sys/devices/system/cpu/cpu0/cache/index1/type", "Unified\n"),
            ("sys/devices/system/cpu/cpu0/cache/index2/level", "3\n"),
            ("sys/devices/system/cpu/cpu0/cache/index2/type", "Unified\n"),
            ("sys/devices/system/cpu/cpu0/cache/index2/size", "32768K\n"),
        ]);
        let found: Vec<_> = caches(root.path()).iter().map(|c| (c.name(), c.size)).collect();
        assert_eq!(found, [("L1d".into(), 49_152), ("L3".into(), 33_554_432)]);
    }

    #[test]
    fn a_batch_jobs_limit_is_the_tightest_above_the_process() {
        let root = machine(&[
            ("proc/self/cgroup", "0::/slurm/job_7/step_0\n"),
            ("sys/fs/cgroup/slurm/memory.max", "8000000\n"),
            ("sys/fs/cgroup/slurm/job_7/memory.max", "2000000\n"),
            ("sys/fs/cgroup/slurm/job_7/step_0/memory.max", "max\n"),
            ("sys/fs/cgroup/slurm/job_8/memory.max", "1000\n"),
        ]);
        assert_eq!(memory_limit(root.path()), Some(2_000_000));
    }

    #[test]
    fn a_container_on_old_cgroups_sees_its_limit_at_the_top() {
        let root = machine(&[
            ("proc/self/cgroup", "5:cpu,cpuacct:/docker/a1\n4:memory:/docker/a1\n0::/\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "536870912\n"),
        ]);
        assert_eq!(memory_limit(root.path()), Some(536_870_912));
    }

    #[test]
    fn no_limit_is_none() {
        let root = machine(&[("proc/self/cgroup", "0::/\n"), ("sys/fs/cgroup/memory.max", "max")]);
        assert_eq!(memory_limit(root.path()), None);
        assert_eq!(memory_limit(machine(&[]).path()), None);
    }
}

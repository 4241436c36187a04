//! The sizes of the modelled caches.

use std::path::Path;
use std::{fmt, fs};

use super::Failure;
use crate::simulate::Caches;

/// The size of a line, at every level.
pub const LINE_BYTES: u64 = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Cache {
    bytes: u64,
    ways: u64,
}

/// The level-1 caches for instructions and for data, then levels 2 and 3.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hierarchy([Cache; 4]);

impl Hierarchy {
    const STANDARD: Self = Self([
        Cache { bytes: 32 << 10, ways: 8 },
        Cache { bytes: 32 << 10, ways: 8 },
        Cache { bytes: 1 << 20, ways: 16 },
        Cache { bytes: 8 << 20, ways: 16 },
    ]);

    pub fn of(caches: Caches) -> Result<Self, Failure> {
        match caches {
            Caches::Standard => Ok(Self::STANDARD),
            Caches::Host => Self::described_in(Path::new("/sys/devices/system/cpu/cpu0/cache"))
                .ok_or(Failure::UnknownCaches),
        }
    }

    fn described_in(folder: &Path) -> Option<Self> {
        let mut found = [None; 4];
        for index in fs::read_dir(folder).ok()?.flatten() {
            let read =
                |name| Some(fs::read_to_string(index.path().join(name)).ok()?.trim().to_owned());
            let place = match (read("level").as_deref(), read("type").as_deref()) {
                (Some("1"), Some("Instruction")) => 0,
                (Some("1"), Some(_)) => 1,
                (Some("2"), Some("Unified" | "Data")) => 2,
                (Some("3"), _) => 3,
                _ => continue,
            };
            let kibibytes: u64 = read("size")?.strip_suffix('K')?.parse().ok()?;
            // Some hypervisors give no associativity, or a full one, which would be slow to search.
            let ways = read("ways_of_associativity").and_then(|it| it.parse().ok());
            let ways = ways.filter(|ways| (1..=32).contains(ways)).unwrap_or(16);
            found[place] = Some(Cache { bytes: kibibytes << 10, ways });
        }
        let [fetch, data, second, last] = found.map(|it| it.filter(|it| it.sets() > 1));
        // A third level that is a copy of the second misses whenever that does.
        Some(Self([fetch?, data?, second?, last.or(second)?]))
    }

    /// The sets and ways of each cache, as the tool's `Settings` has them.
    pub fn words(self) -> impl Iterator<Item = u64> {
        self.0.into_iter().flat_map(|cache| [cache.sets(), cache.ways])
    }
}

impl Cache {
    fn sets(self) -> u64 {
        self.bytes / LINE_BYTES / self.ways
    }
}

impl fmt::Display for Hierarchy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, Cache { bytes, ways }) in ["L1i", "L1d", "L2", "L3"].iter().zip(self.0) {
            write!(f, "{name} {} KiB, {ways}-way; ", bytes >> 10)?;
        }
        write!(f, "{LINE_BYTES}-byte lines")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(caches: &[[&str; 4]]) -> Option<String> {
        let folder = tempfile::tempdir().unwrap();
        for (index, values) in caches.iter().enumerate() {
            let index = folder.path().join(format!("index{index}"));
            fs::create_dir(&index).unwrap();
            for (name, value) in
                ["level", "type", "size", "ways_of_associativity"].iter().zip(values)
            {
                fs::write(index.join(name), format!("{value}\n")).unwrap();
            }
        }
        Hierarchy::described_in(folder.path()).map(|found| found.to_string())
    }

    #[test]
    fn the_hosts_caches_are_read_with_or_without_a_third_level() {
        let caches = [
            ["1", "Data", "48K", "12"],
            ["1", "Instruction", "32K", "8"],
            ["2", "Unified", "1280K", "20"],
            ["3", "Unified", "55296K", "0"],
        ];
        let inner = "L1i 32 KiB, 8-way; L1d 48 KiB, 12-way; L2 1280 KiB, 20-way";
        let with = |last| Some(format!("{inner}; L3 {last}; 64-byte lines"));
        assert_eq!(described(&caches), with("55296 KiB, 16-way"));
        assert_eq!(described(&caches[..3]), with("1280 KiB, 20-way"));
        assert_eq!(described(&caches[..2]), None);
    }
}

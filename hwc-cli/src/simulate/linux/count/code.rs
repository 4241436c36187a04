//! Finds the instructions of a running process in its files.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use object::read::elf::ElfFile64;
use object::{Endianness, Object as _, ObjectSegment, ReadCache};
use rustc_hash::FxHashMap;

use super::classify::{Classifier, Effect, LONGEST};

/// Code that ran but could not be decoded.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Unreadable {
    #[error("code that is in no file, such as a JIT compiler's or an unloaded library's")]
    NoFile,
    #[error("{0:?}, which was replaced or removed while it ran")]
    Replaced(PathBuf),
    #[error("{0:?}, which cannot be read as x86-64 code")]
    File(PathBuf),
    #[error("code that callgrind lost track of, as it can when a program switches stacks")]
    Misplaced,
}

/// Callgrind's name for all that lies outside the `.text` of the files it understands. Addresses
/// there, those of every PLT among them, are as loaded.
const ELSEWHERE: &[u8] = b"???";

/// The code of one process, decoded once per address.
pub struct Code {
    process: u64,
    objects: FxHashMap<u64, Object>,
    decoded: FxHashMap<(u64, u64), Result<Effect, Unreadable>>,
    /// Read at most once for each dump.
    mappings: Option<Vec<Mapping>>,
    classifier: Classifier,
}

enum Object {
    Elsewhere,
    Elf(Result<Elf, Unreadable>),
}

impl Code {
    pub fn of(process: u64) -> Self {
        Self {
            process,
            objects: FxHashMap::default(),
            decoded: FxHashMap::default(),
            mappings: None,
            classifier: Classifier::default(),
        }
    }

    /// Prepares for a dump that names these objects. Each file stays open from its first mention,
    /// so that a rebuild during the run does no harm.
    pub fn meet(&mut self, objects: &[(u64, &[u8])]) {
        self.mappings = None;
        for &(number, path) in objects {
            if !self.objects.contains_key(&number) {
                let object = match path {
                    ELSEWHERE => Object::Elsewhere,
                    path => Object::Elf(self.open(Path::new(OsStr::from_bytes(path)))),
                };
                self.objects.insert(number, object);
            }
        }
    }

    pub fn at(&mut self, object: u64, address: u64) -> Result<Effect, Unreadable> {
        if let Some(known) = self.decoded.get(&(object, address)) {
            return known.clone();
        }
        let decoded = self.decode(object, address);
        self.decoded.insert((object, address), decoded.clone());
        decoded
    }

    /// Drops what was decoded, since other code may have been loaded at the same addresses.
    pub fn forget(&mut self, object: u64) {
        if matches!(self.objects.get(&object), Some(Object::Elsewhere)) {
            self.decoded.retain(|&(of, _), _| of != object);
        }
    }

    fn open(&mut self, path: &Path) -> Result<Elf, Unreadable> {
        let elf = Elf::open(path);
        if self.mappings().iter().any(|mapping| mapping.deleted && mapping.path == path) {
            return Err(Unreadable::Replaced(path.into()));
        }
        elf.ok_or_else(|| Unreadable::File(path.into()))
    }

    fn decode(&mut self, object: u64, address: u64) -> Result<Effect, Unreadable> {
        let bytes = match self.objects.get(&object).ok_or(Unreadable::Misplaced)? {
            Object::Elf(elf) => elf.as_ref().map_err(Clone::clone)?.read(address)?,
            Object::Elsewhere => {
                let mapping = self.mappings().iter().find(|it| it.range.contains(&address));
                mapping.ok_or(Unreadable::NoFile)?.read(address)?
            }
        };
        self.classifier.classify(&bytes).ok_or(Unreadable::Misplaced)
    }

    fn mappings(&mut self) -> &[Mapping] {
        self.mappings.get_or_insert_with(|| {
            let maps = fs::read(format!("/proc/{}/maps", self.process)).unwrap_or_default();
            maps.split(|&byte| byte == b'\n').filter_map(Mapping::parse).collect()
        })
    }
}

/// The addresses and the file offset of each loaded segment.
pub fn segments(file: &File) -> Option<Vec<(Range<u64>, u64)>> {
    let data = ReadCache::new(file);
    let elf = ElfFile64::<Endianness, _>::parse(&data).ok()?;
    let segments = elf.segments().map(|segment| {
        let (offset, size) = segment.file_range();
        (segment.address()..segment.address().saturating_add(size), offset)
    });
    Some(segments.collect())
}

struct Elf {
    path: PathBuf,
    file: File,
    segments: Vec<(Range<u64>, u64)>,
}

impl Elf {
    fn open(path: &Path) -> Option<Self> {
        let file = File::open(path).ok()?;
        Some(Self { path: path.into(), segments: segments(&file)?, file })
    }

    fn read(&self, address: u64) -> Result<Vec<u8>, Unreadable> {
        let segment = self.segments.iter().find(|(range, _)| range.contains(&address));
        let (range, offset) = segment.ok_or(Unreadable::Misplaced)?;
        instruction_at(&self.file, offset + (address - range.start))
            .ok_or_else(|| Unreadable::File(self.path.clone()))
    }
}

/// A part of a file that is mapped and not writable, so that it holds what the file does.
#[derive(Debug, PartialEq)]
struct Mapping {
    range: Range<u64>,
    offset: u64,
    path: PathBuf,
    deleted: bool,
}

impl Mapping {
    /// A line of `/proc/PID/maps`: range, permissions, offset, device, inode and path.
    fn parse(line: &[u8]) -> Option<Self> {
        let (fields, path) = line.split_at(memchr::memchr(b'/', line)?);
        let mut fields = str::from_utf8(fields).ok()?.split(' ');
        let hex = |text: &str| u64::from_str_radix(text, 16).ok();
        let (start, end) = fields.next()?.split_once('-')?;
        let range = hex(start)?..hex(end)?;
        let (permissions, offset) = (fields.next()?, hex(fields.next()?)?);
        let kept = path.strip_suffix(b" (deleted)");
        let path = OsStr::from_bytes(kept.unwrap_or(path)).into();
        (!permissions.contains('w')).then_some(Self {
            range,
            offset,
            path,
            deleted: kept.is_some(),
        })
    }

    fn read(&self, address: u64) -> Result<Vec<u8>, Unreadable> {
        if self.deleted {
            return Err(Unreadable::Replaced(self.path.clone()));
        }
        File::open(&self.path)
            .ok()
            .and_then(|file| instruction_at(&file, self.offset + (address - self.range.start)))
            .ok_or_else(|| Unreadable::File(self.path.clone()))
    }
}

fn instruction_at(file: &File, offset: u64) -> Option<Vec<u8>> {
    let mut bytes = vec![0; LONGEST];
    let length = file.read_at(&mut bytes, offset).ok()?;
    bytes.truncate(length);
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unwritable_mappings_of_files_are_code() {
        let parse = |line: &str| Mapping::parse(line.as_bytes());
        let expected = Mapping {
            range: 0x109000..0x10a000,
            offset: 0x1000,
            path: "/opt/my app".into(),
            deleted: true,
        };
        let line = "00109000-0010a000 r-xp 00001000 fe:00 1312     /opt/my app (deleted)";
        assert_eq!(parse(line), Some(expected));
        assert_eq!(parse(&line.replace("r-xp", "rwxp")), None);
        assert_eq!(parse("04850000-04851000 r-xp 00000000 00:00 0 "), None);
    }

    #[cfg(target_arch = "x86_64")]
    #[test]
    fn code_is_found_by_its_loaded_address() {
        let mut code = Code::of(std::process::id().into());
        code.meet(&[(1, ELSEWHERE), (2, b"/no/such/library.so")]);
        let function = instruction_at as fn(_, _) -> _ as usize as u64;
        assert!(code.at(1, function).is_ok());
        assert_eq!(code.at(1, &raw const function as u64), Err(Unreadable::NoFile));
        assert_eq!(code.at(2, 0), Err(Unreadable::File("/no/such/library.so".into())));
    }
}

//! The executables and libraries that the simulated processes map.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use hwc_runtime::source::simulator::{Model, OWN_SECTION};
use object::{Object as _, ObjectSection, ReadCache, SectionKind};

#[derive(Default)]
pub struct Objects {
    all: Vec<Object>,
    ids: HashMap<Identity, u64>,
}

/// A file's device, inode and time of change. A script may rebuild a program between two runs of it.
type Identity = (u64, u64, i64, i64);

pub struct Object {
    pub path: PathBuf,
    /// Held if its symbols will be wanted, since the path may lead elsewhere by then.
    pub file: Option<File>,
    /// The offset and size of hwc's own section, and the models that its scopes need.
    facts: [u64; 3],
}

impl Objects {
    /// The answer to the tool's question about a file: zeros if it cannot be read.
    pub fn describe(&mut self, path: &Path, keeps_open: bool) -> [u64; 4] {
        let opened = path.is_file().then(|| File::open(path).ok()).flatten();
        let Some((identity, file)) = opened.and_then(|file| Some((identity(&file)?, file))) else {
            return [0; 4];
        };
        let id = *self.ids.entry(identity).or_insert_with(|| {
            let facts = facts(&file).unwrap_or_default();
            self.all.push(Object { path: path.into(), file: keeps_open.then_some(file), facts });
            self.all.len() as u64
        });
        let [offset, size, models] = self.all[id as usize - 1].facts;
        [id, offset, size, models]
    }

    pub fn get(&self, id: u64) -> Option<&Object> {
        self.all.get(id.checked_sub(1)? as usize)
    }
}

fn identity(file: &File) -> Option<Identity> {
    file.metadata().ok().map(|it| (it.dev(), it.ino(), it.mtime(), it.mtime_nsec()))
}

fn facts(file: &File) -> Option<[u64; 3]> {
    let bytes = ReadCache::new(file);
    let elf = object::File::parse(&bytes).ok()?;
    let (offset, size) = elf.section_by_name(OWN_SECTION)?.file_range()?;
    let mut models = 0;
    // lld gives `.rodata` the flag of a section of strings.
    let constant = [SectionKind::ReadOnlyData, SectionKind::ReadOnlyString];
    for section in elf.sections().filter(|section| constant.contains(&section.kind())) {
        let data = section.data().ok()?;
        let is_marked = |model: &Model| memchr::memmem::find(data, model.mark()).is_some();
        models = Model::ALL.into_iter().filter(is_marked).fold(models, |all, it| all | it.bit());
    }
    Some([offset, size, models])
}

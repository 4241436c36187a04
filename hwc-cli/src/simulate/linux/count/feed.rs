//! The dump file of one process, removed as it is read so that it never grows.
//!
//! Callgrind opens the file by name for each dump, creates it if it is missing, and appends. It
//! makes one dump at a time, though another thread's may be under way while this one is read.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::PathBuf;

use super::dump;

pub struct Feed {
    path: PathBuf,
    /// The file removed last, which a dump under way may still be written to.
    removed: Option<File>,
    unread: Vec<u8>,
}

impl Feed {
    pub fn new(path: PathBuf) -> Self {
        Self { path, removed: None, unread: Vec::new() }
    }

    /// Gives each dump that was finished since the last call to `each`, in order.
    pub fn drain<E: From<io::Error>>(
        &mut self,
        mut each: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        // If there is a newer file now, all writing to the older one is over.
        let newer = match File::open(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            opened => Some(opened?),
        };
        if let Some(file) = &mut self.removed {
            file.read_to_end(&mut self.unread)?;
        }
        if let Some(file) = newer {
            fs::remove_file(&self.path)?;
            self.removed.insert(file).read_to_end(&mut self.unread)?;
        }
        let mut start = 0;
        while let Some(length) = dump::length(&self.unread[start..]) {
            each(&self.unread[start..][..length])?;
            start += length;
        }
        self.unread.drain(..start);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_dump_under_way_is_neither_lost_nor_reordered() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("dump");
        let open = || File::options().append(true).create(true).open(&path).unwrap();
        let mut feed = Feed::new(path.clone());
        let mut drain = || {
            let mut dumps = Vec::new();
            feed.drain(|text| {
                dumps.push(text[0]);
                io::Result::Ok(())
            })
            .unwrap();
            assert!(!path.exists());
            dumps
        };

        open().write_all(b"a\ntotals: 1\n").unwrap();
        let mut slow = open();
        assert_eq!(drain(), b"a");
        slow.write_all(b"b\ntot").unwrap();
        assert_eq!(drain(), b"");
        slow.write_all(b"als: 2\n").unwrap();
        open().write_all(b"c\ntotals: 3\n").unwrap();
        assert_eq!(drain(), b"bc");
    }
}

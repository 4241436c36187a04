//! Reads the kernel's small files without allocating, behind a trait so that tests can describe
//! other machines.
#![allow(unsafe_code)]
#![cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux has these files"))]

use std::fmt;
use std::fs::File;
use std::io::{Read, Write};

/// The folder with an entry for each PMU.
pub const PMUS: &str = "/sys/bus/event_source/devices";

pub trait Files {
    /// Fills the start of `buffer` with a file's contents, and gives their length.
    fn read(&self, path: &str, buffer: &mut [u8]) -> Option<usize>;

    /// Visits the name of each entry of a folder, and says whether it saw them all.
    fn list(&self, path: &str, visit: &mut dyn FnMut(&str)) -> bool;

    /// The first number in a file, be it `8`, `0x410fd0c1` or `4-7,12`.
    fn number(&self, path: fmt::Arguments<'_>) -> Option<u64> {
        // std passes a path this short to the kernel from its stack.
        let (mut name, mut text) = ([0; 192], [0; 32]);
        let mut cursor = std::io::Cursor::new(&mut name[..]);
        cursor.write_fmt(path).ok()?;
        let length = cursor.position() as usize;
        let length = self.read(str::from_utf8(&name[..length]).ok()?, &mut text)?;
        let first = str::from_utf8(&text[..length]).ok()?.split(['-', ',', '\n']).next()?;
        match first.strip_prefix("0x") {
            Some(hex) => u64::from_str_radix(hex, 16).ok(),
            None => first.parse().ok(),
        }
    }
}

/// This machine's files. Only Linux has any.
pub struct Host;

impl Files for Host {
    fn read(&self, path: &str, buffer: &mut [u8]) -> Option<usize> {
        cfg!(target_os = "linux").then(|| File::open(path).ok()?.read(buffer).ok())?
    }

    #[cfg(not(target_os = "linux"))]
    fn list(&self, _: &str, _: &mut dyn FnMut(&str)) -> bool {
        false
    }

    /// `opendir` would allocate.
    #[cfg(target_os = "linux")]
    fn list(&self, path: &str, visit: &mut dyn FnMut(&str)) -> bool {
        use std::mem::offset_of;
        use std::os::fd::AsRawFd;
        const LENGTH: usize = offset_of!(libc::dirent64, d_reclen);
        const NAME: usize = offset_of!(libc::dirent64, d_name);

        let Ok(folder) = File::open(path) else { return false };
        let mut buffer = [0_u8; 512];
        loop {
            // SAFETY: the descriptor is open, and the kernel writes within the length given.
            let filled = unsafe {
                let (start, length) = (buffer.as_mut_ptr(), buffer.len());
                libc::syscall(libc::SYS_getdents64, folder.as_raw_fd(), start, length)
            };
            let Ok(filled @ 1..) = usize::try_from(filled) else { return filled == 0 };
            let mut entries = &buffer[..filled];
            while let Some(&[low, high]) = entries.get(LENGTH..LENGTH + 2) {
                let length = usize::from(u16::from_ne_bytes([low, high]));
                let Some(name) = entries.get(NAME..length) else { return false };
                if let Ok(Ok(name)) = std::ffi::CStr::from_bytes_until_nul(name).map(|c| c.to_str())
                {
                    visit(name);
                }
                entries = &entries[length..];
            }
        }
    }
}

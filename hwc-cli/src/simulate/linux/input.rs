//! Gives both runs of `--timed` the same standard input.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::process::Stdio;
use std::sync::mpsc::{self, Receiver};

use super::folder::Folder;

/// What a second run reads.
pub enum Input {
    /// What was typed is gone.
    Nothing,
    /// A file, from where the first run began.
    Rewound(File, u64),
    /// A copy of what came through a pipe, unless making it failed.
    Copied(File, Receiver<io::Error>),
}

impl Input {
    /// The input of the first run and, if there is to be one, of the second.
    pub fn first(twice: bool, folder: &Folder) -> io::Result<(Stdio, Self)> {
        if !twice || io::stdin().is_terminal() {
            return Ok((Stdio::inherit(), Self::Nothing));
        }
        let mut source = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        if let Ok(start) = source.stream_position() {
            return Ok((Stdio::inherit(), Self::Rewound(source, start)));
        }
        let mut copy = File::create(folder.input())?;
        let (reader, mut program) = io::pipe()?;
        let (report, errors) = mpsc::channel();
        // It is never joined: the pipe may stay open and silent for ever.
        std::thread::Builder::new().spawn(move || {
            let mut buffer = [0; 1 << 16];
            while let Ok(length @ 1..) = source.read(&mut buffer) {
                if let Err(error) = copy.write_all(&buffer[..length]) {
                    _ = report.send(error);
                    _ = program.write_all(&buffer[..length]);
                    _ = io::copy(&mut source, &mut program);
                    break;
                }
                if program.write_all(&buffer[..length]).is_err() {
                    break;
                }
            }
        })?;
        Ok((reader.into(), Self::Copied(File::open(folder.input())?, errors)))
    }

    pub fn again(self) -> io::Result<Stdio> {
        match self {
            Self::Nothing => Ok(Stdio::null()),
            Self::Rewound(mut file, start) => {
                file.seek(SeekFrom::Start(start)).map(|_| file.into())
            }
            Self::Copied(copy, errors) => errors.try_recv().map_or(Ok(copy.into()), Err),
        }
    }
}

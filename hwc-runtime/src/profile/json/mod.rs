//! The profile file.

mod codec;
mod keys;
mod metric;
mod reader;

use std::collections::HashSet;
use std::io::{self, Read, Write};

use self::codec::{Json, Writer};
use self::reader::{Fault, FaultKind, Reader};
use super::{Machine, Profile, Row, Run};

/// The format that this version writes. It reads every format up to this one.
pub const FORMAT: u64 = 1;

/// The most metrics, formulas or cohorts of a row that a file may have. Work on a row grows with
/// their product, and no recording comes near.
const MAX_COLUMNS: usize = 1024;

const NO_FORMAT: &str = "its \"format\" is missing, or not a whole number from 1 up";

/// Why bytes are not a profile. Each reads well after a file's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// There is nothing but white space.
    #[error("the file is empty")]
    Empty,
    /// The JSON stops before its end.
    #[error("the file is cut short after {bytes} bytes")]
    Cut {
        /// Its length.
        bytes: usize,
    },
    /// It has to be unpacked first.
    #[error("the file is compressed with {format}; unpack it with `{tool}`")]
    Compressed {
        /// The compressor, such as `gzip`.
        format: &'static str,
        /// The command that unpacks it.
        tool: &'static str,
    },
    /// It is some other kind of file.
    #[error("not an hwc profile: {0}")]
    Foreign(String),
    /// It says that it is a profile, but breaks the format or contradicts itself.
    #[error("the profile is inconsistent: {0}")]
    Inconsistent(String),
    /// A later version of hwc wrote it.
    #[error(
        "the profile has format {format}, which is newer than this hwc reads ({FORMAT}); update hwc"
    )]
    Newer {
        /// The format that it states.
        format: u64,
    },
}

/// How the files of common compressors begin, with the compressor's name and its unpacker.
const COMPRESSED: [(&[u8], &str, &str); 4] = [
    (b"\x1f\x8b", "gzip", "gunzip"),
    (b"\x28\xb5\x2f\xfd", "zstd", "unzstd"),
    (b"\xfd7zXZ", "xz", "unxz"),
    (b"BZh", "bzip2", "bunzip2"),
];

impl Profile {
    /// The profile file's text.
    pub fn to_json(&self) -> String {
        to_text(self)
    }

    /// Writes the profile file's text, through a buffer of its own.
    pub fn write_json(&self, mut out: impl Write) -> io::Result<()> {
        write(self, &mut out)
    }

    /// Reads a profile file. Unknown keys, a byte order mark and CRLF line ends do no harm.
    #[inline] // so that only programs that read profiles compile the reader
    pub fn from_json(bytes: &[u8]) -> Result<Self, ReadError> {
        let text = object_text(bytes)?;
        // A file of a later format may not parse at all, so its number is looked at first.
        let format = member(text, "format").or_else(|fault| match fault.kind() {
            FaultKind::Value => Ok(None),
            _ => Err(explain(text, &fault)),
        });
        match format? {
            None | Some(0) => return Err(foreign(NO_FORMAT)),
            Some(1..=FORMAT) => {}
            Some(format) => return Err(ReadError::Newer { format }),
        }
        let profile: Self = parse(text)?;
        profile.check().map_err(ReadError::Inconsistent)?;
        Ok(profile)
    }

    #[inline]
    fn check(&self) -> Result<(), String> {
        if self.formulas.len().max(self.background.len()).max(self.metric_names().len())
            > MAX_COLUMNS
        {
            return Err(format!("it has more than {MAX_COLUMNS} metrics or formulas"));
        }
        if let Some(row) = self.categories.iter().find(|row| !row.children.is_empty()) {
            return Err(format!("the category {:?} has children", row.name));
        }
        check_rows(&self.categories)?;
        check_rows(&self.tree)
    }
}

#[inline]
fn check_rows(rows: &[Row]) -> Result<(), String> {
    let mut names = HashSet::with_capacity(rows.len());
    for row in rows {
        let fault = if !names.insert(&row.name) {
            "occurs twice"
        } else if row.open > row.calls {
            "has more open calls than calls"
        } else if row.series.as_ref().is_some_and(|s| s.step == 0 || s.calls.len() != s.time.len())
        {
            "has a series with no step, or with more or fewer times than calls"
        } else if row.cohorts.len() > MAX_COLUMNS {
            "has too many cohorts"
        } else {
            check_rows(&row.children)?;
            continue;
        };
        return Err(format!("{:?} {fault}", row.name));
    }
    Ok(())
}

fn foreign(why: &str) -> ReadError {
    ReadError::Foreign(why.to_owned())
}

impl Machine {
    /// The text that `hwc peak -o` writes.
    #[inline]
    pub fn to_json(&self) -> String {
        to_text(self)
    }

    /// Reads what `hwc peak -o` wrote.
    #[inline]
    pub fn from_json(bytes: &[u8]) -> Result<Self, ReadError> {
        parse(object_text(bytes)?)
    }
}

impl Run {
    /// The process that wrote a profile file, from the first 64 KiB of it.
    #[doc(hidden)]
    #[inline]
    pub fn from_json_head(file: impl Read) -> Option<Self> {
        let mut head = Vec::new();
        file.take(1 << 16).read_to_end(&mut head).ok()?;
        member(object_text(&head).ok()?, "run").ok()?
    }
}

fn write(value: &impl Json, out: &mut dyn Write) -> io::Result<()> {
    let mut writer = Writer::new(out);
    value.write(&mut writer);
    writer.finish()
}

fn to_text(value: &impl Json) -> String {
    let mut bytes = Vec::new();
    write(value, &mut bytes).expect("writing to memory does not fail");
    String::from_utf8(bytes).expect("JSON is UTF-8")
}

/// The file without a byte order mark, if it begins as a JSON object does.
#[inline]
fn object_text(bytes: &[u8]) -> Result<&[u8], ReadError> {
    if let Some(&(_, format, tool)) = COMPRESSED.iter().find(|known| bytes.starts_with(known.0)) {
        return Err(ReadError::Compressed { format, tool });
    }
    let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    match text.trim_ascii_start() {
        [] => Err(ReadError::Empty),
        [b'{', ..] => Ok(text),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Err(foreign("it is UTF-16, not UTF-8")),
        _ => Err(foreign("it is not a JSON object")),
    }
}

#[inline]
fn parse<T: Json>(text: &[u8]) -> Result<T, ReadError> {
    let mut value = T::default();
    let result = Reader::whole(text, &mut |first, from| value.read(first, from));
    result.map(|()| value).map_err(|fault| explain(text, &fault))
}

/// The value of one key of an object. What follows it is not looked at.
#[inline]
fn member<T: Json>(text: &[u8], wanted: &str) -> Result<Option<T>, Fault> {
    let mut found = None;
    let result = Reader::whole(text, &mut |first, from| {
        from.object(first, &mut |key, first, from| {
            if key != wanted {
                return from.skip(first);
            }
            let mut value = T::default();
            value.read(first, from)?;
            found = Some(value);
            Err(Fault::new("an error is the way to stop early"))
        })
    });
    if found.is_some() { Ok(found) } else { result.map(|()| None) }
}

#[inline]
fn explain(text: &[u8], fault: &Fault) -> ReadError {
    match fault.kind() {
        FaultKind::Cut => ReadError::Cut { bytes: text.len() },
        FaultKind::Syntax => foreign(&format!("it is not valid JSON: {fault}")),
        FaultKind::Value => ReadError::Inconsistent(fault.to_string()),
    }
}

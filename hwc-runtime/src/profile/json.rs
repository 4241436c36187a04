//! The profile file.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use super::{Machine, Process, Profile, Row, Run, wire};
use crate::system::SystemInfo;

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

#[derive(Serialize)]
struct Written<'a> {
    format: u64,
    system: &'a SystemInfo,
    #[serde(skip_serializing_if = "Option::is_none")]
    machine: &'a Option<Machine>,
    run: &'a Run,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    processes: &'a [Process],
    methods: &'a BTreeMap<String, String>,
    formulas: &'a [(String, String)],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    background: &'a [String],
    categories: &'a [Row],
    #[serde(serialize_with = "wire::nodes")]
    tree: &'a [Row],
    notes: &'a [String],
}

#[derive(Deserialize)]
struct Read {
    format: u64,
    system: SystemInfo,
    #[serde(default)]
    machine: Option<Machine>,
    #[serde(default)]
    run: Run,
    #[serde(default)]
    processes: Vec<Process>,
    #[serde(default)]
    methods: BTreeMap<String, String>,
    #[serde(default)]
    formulas: Vec<(String, String)>,
    #[serde(default)]
    background: Vec<String>,
    categories: Vec<Row>,
    #[serde(default)]
    tree: Vec<Row>,
    #[serde(default)]
    notes: Vec<String>,
}

impl Profile {
    /// The profile file's text.
    pub fn to_json(&self) -> String {
        let mut bytes = Vec::new();
        self.write_json(&mut bytes).expect("writing to memory does not fail");
        String::from_utf8(bytes).expect("JSON is UTF-8")
    }

    /// Writes the profile file's text, through a buffer of its own.
    pub fn write_json(&self, mut out: impl Write) -> io::Result<()> {
        self.write_buffered(&mut out)
    }

    /// Not generic, so that the serializer is compiled once.
    fn write_buffered(&self, out: &mut dyn Write) -> io::Result<()> {
        let Self {
            system,
            machine,
            run,
            processes,
            methods,
            formulas,
            background,
            categories,
            tree,
            notes,
        } = self;
        let format = FORMAT;
        let file = Written {
            format,
            system,
            machine,
            run,
            processes,
            methods,
            formulas,
            background,
            categories,
            tree,
            notes,
        };
        let mut out = io::BufWriter::with_capacity(1 << 16, out);
        serde_json::to_writer(&mut out, &file)?;
        out.write_all(b"\n")?;
        out.flush()
    }

    /// Reads a profile file. Unknown keys, a byte order mark and CRLF line ends do no harm.
    #[inline] // so that only programs that read profiles compile the reader
    pub fn from_json(bytes: &[u8]) -> Result<Self, ReadError> {
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        match text.trim_ascii_start() {
            [] => return Err(ReadError::Empty),
            [b'{', ..] => {}
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => return Err(foreign("it is UTF-16, not UTF-8")),
            _ => return Err(foreign("it is not a JSON object")),
        }
        let mut reader = serde_json::Deserializer::from_slice(text);
        // The library's limit is below `MAX_DEPTH`. `wire::children` bounds the only recursion.
        reader.disable_recursion_limit();
        let file = Read::deserialize(&mut reader).and_then(|file| reader.end().map(|()| file));
        let Read {
            format,
            system,
            machine,
            run,
            processes,
            methods,
            formulas,
            background,
            categories,
            tree,
            notes,
        } = file.map_err(|error| diagnose(text, &error))?;
        check_format(format)?;
        let profile = Self {
            system,
            machine,
            run,
            processes,
            methods,
            formulas,
            background,
            categories,
            tree,
            notes,
        };
        profile.check().map_err(ReadError::Inconsistent)?;
        Ok(profile)
    }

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

fn check_rows(rows: &[Row]) -> Result<(), String> {
    let mut names = HashSet::with_capacity(rows.len());
    for row in rows {
        let fault = if !names.insert(&row.name) {
            "occurs twice"
        } else if row.open > row.calls {
            "has more open calls than calls"
        } else if row.metrics.len().max(row.cohorts.len()).max(row.derived.len()) > MAX_COLUMNS {
            "has too many metrics, cohorts or derived values"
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

fn check_format(format: u64) -> Result<(), ReadError> {
    match format {
        0 => Err(foreign(NO_FORMAT)),
        1..=FORMAT => Ok(()),
        _ => Err(ReadError::Newer { format }),
    }
}

/// A file that did not read may not be meant for this reader at all, so its format comes first.
fn diagnose(text: &[u8], error: &serde_json::Error) -> ReadError {
    #[derive(Deserialize)]
    struct Header {
        format: u64,
    }
    let inconsistent = || ReadError::Inconsistent(error.to_string());
    match serde_json::from_slice::<Header>(text) {
        Ok(header) => check_format(header.format).err().unwrap_or_else(inconsistent),
        Err(skim) if skim.is_eof() || error.is_eof() => ReadError::Cut { bytes: text.len() },
        Err(skim) if skim.is_data() => foreign(NO_FORMAT),
        Err(skim) => ReadError::Foreign(format!("it is not valid JSON: {skim}")),
    }
}

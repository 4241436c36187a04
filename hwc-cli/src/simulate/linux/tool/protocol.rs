//! What the tool and the command say to each other, and the C header that gives the tool the
//! numbers of it all.
//!
//! A message is four words in the machine's byte order (its kind, the process id, an argument and a
//! length), then that many bytes.

use std::fmt::{Debug, Write as _};
use std::io::{self, Read, Write};

use hwc_runtime::source::simulator::request::{Request, VERSION};
use hwc_runtime::source::simulator::{Model, Tally};

use super::counter::{Counter, terms};
use super::decode::{Flag, HAS_DECODER};
use crate::simulate::linux::caches::LINE_BYTES;
use crate::simulate::linux::folder::{Pass, SOCKET_NAME};

/// An enum whose variants are numbered from 0, with the list of them.
macro_rules! numbered {
    ($(#[$outer:meta])* $name:ident { $($(#[$inner:meta])* $variant:ident,)* }) => {
        $(#[$outer])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($(#[$inner])* $variant,)* }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$variant),*];
        }
    };
}
pub(super) use numbered;

numbered! {
    /// The kind of a message. Only the first three are answered.
    Kind {
        /// A program has been loaded, with this `HWC_EVENTS`. The answer is the tool's `Settings`.
        Start,
        /// This file holds code. The answer is its number, the offset and size of hwc's own section,
        /// and the models that its scopes need.
        Object,
        /// These bytes begin with an instruction. The answer is a count, and that many effects.
        Decode,
        /// The process is about to become the program at this path.
        Exec,
        /// It did not.
        ExecFailed,
        /// The process has hwc's code.
        HasHwc,
        /// It has read its counts.
        Read,
        /// It has begun a scope.
        Scope,
        /// It counts an event of this model.
        Model,
        /// That model had not run until now.
        LateModel,
        /// This is the name of a scope.
        Name,
        /// These records are part of a report.
        Records,
        /// The report is whole, and replaces the last one.
        Reported,
    }
}

numbered! {
    /// What a record says of a whole scope. Their numbers follow those of the counters.
    Fact { InstructionsElsewhere, FlopsElsewhere, Synchronises, AllThreads, }
}

pub struct Message {
    pub kind: Kind,
    pub process: u32,
    pub argument: u64,
    pub payload: Vec<u8>,
}

impl Message {
    pub fn read(from: &mut impl Read) -> io::Result<Self> {
        let mut header = [[0; 8]; 4];
        from.read_exact(header.as_flattened_mut())?;
        let [kind, process, argument, length] = header.map(u64::from_ne_bytes);
        let kind = *Kind::ALL.get(kind as usize).ok_or(io::ErrorKind::InvalidData)?;
        let mut payload = Vec::new();
        from.take(length).read_to_end(&mut payload)?;
        Ok(Self { kind, process: process as u32, argument, payload })
    }

    pub fn write(&self, to: &mut impl Write) -> io::Result<()> {
        let header =
            [self.kind as u64, self.process.into(), self.argument, self.payload.len() as _];
        to.write_all(&[bytes_of(header), self.payload.clone()].concat())
    }
}

pub fn bytes_of(words: impl IntoIterator<Item = u64>) -> Vec<u8> {
    words.into_iter().flat_map(u64::to_ne_bytes).collect()
}

/// What an instruction added to a counter in a scope, or a [`Fact`] of the scope.
#[derive(Clone, Copy)]
pub struct Record {
    pub scope: u64,
    /// The number of the instruction's file, or 0 if it is in none.
    pub object: u64,
    /// Its place in the file.
    pub offset: u64,
    pub counter: usize,
    pub amount: u64,
}

impl Record {
    pub fn all_in(payload: &[u8]) -> impl Iterator<Item = Self> {
        payload.as_chunks::<8>().0.as_chunks().0.iter().map(|words| {
            let [scope, object, offset, counter, amount] = words.map(u64::from_ne_bytes);
            Self { scope, object, offset, counter: counter as usize, amount }
        })
    }

    pub fn fact(&self) -> Option<Fact> {
        Fact::ALL.get(self.counter.checked_sub(Counter::ALL.len())?).copied()
    }
}

/// The text of `generated.h`.
pub fn header() -> String {
    let mut defines = vec![
        ("VERSION".into(), VERSION.to_string()),
        ("HAS_DECODER".into(), u8::from(HAS_DECODER).to_string()),
        ("LINE_BITS".into(), LINE_BYTES.ilog2().to_string()),
        ("COUNTERS".into(), Counter::ALL.len().to_string()),
        ("DECODED_COUNTERS".into(), Counter::DECODED.to_string()),
        ("STATIC_COUNTERS".into(), Counter::STATIC.to_string()),
        ("SOCKET_NAME".into(), format!("{SOCKET_NAME:?}")),
        ("PROFILE_PATTERN".into(), format!("{:?}", Pass::Simulated.pattern())),
        ("WRITE_TALLIES(out, count)".into(), Tally::ALL.iter().map(assignment).collect()),
    ];
    defines.extend(constants("COUNTER", Counter::ALL, |it| it as usize));
    defines.extend(constants("FACT", Fact::ALL, |it| Counter::ALL.len() + it as usize));
    defines.extend(constants("FLAG", Flag::ALL, |it| it.bit().into()));
    defines.extend(constants("MESSAGE", Kind::ALL, |it| it as usize));
    defines.extend(constants("MODEL", &Model::ALL, |it| it.bit() as usize));
    defines.extend(constants("REQUEST", &Request::ALL, |it| it as usize));
    defines.iter().map(|(name, value)| format!("#define {name} {value}\n")).collect()
}

fn assignment(&tally: &Tally) -> String {
    let mut text = format!("out[{}] = 0", tally as usize);
    for (weight, counter) in terms(tally) {
        _ = write!(text, " + ({weight}) * count[{}]", counter as usize);
    }
    text + "; "
}

/// `L1Fills` of the family `COUNTER` is `COUNTER_L1_FILLS`.
fn constants<T: Copy + Debug>(
    family: &str,
    all: &[T],
    number: impl Fn(T) -> usize,
) -> impl Iterator<Item = (String, String)> {
    all.iter().map(move |&it| {
        let mut name = family.to_owned();
        for letter in format!("{it:?}").chars() {
            name.extend(letter.is_uppercase().then_some('_'));
            name.push(letter.to_ascii_uppercase());
        }
        (name, number(it).to_string())
    })
}

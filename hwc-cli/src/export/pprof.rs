//! pprof's gzipped protocol buffer: a sample for each call path, with its self values.

use std::collections::HashMap;
use std::io::{self, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use hwc_runtime::profile::{Profile, Row, Status};
use hwc_runtime::report::{harmless, meaning, primary_metric};
use prost::Message;

use super::{Unit, additive, exclusive, weakest_status};

/// The one mapping. It says that all locations have their symbols, so pprof seeks no executable.
const MAPPING_ID: u64 = 1;

pub fn write(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    let mut gzip = GzEncoder::new(out, Compression::default());
    gzip.write_all(&message(profile).encode_to_vec())?;
    gzip.try_finish()
}

fn message(profile: &Profile) -> proto::Profile {
    let metrics = additive(profile);
    let mut strings = Strings::new();
    let units = metrics.iter().map(|&name| (name, unit_name(name)));
    let sample_type = [("calls", "count")]
        .into_iter()
        .chain(units)
        .map(|(kind, unit)| proto::ValueType { kind: strings.add(kind), unit: strings.add(unit) })
        .collect();

    let categories: HashMap<_, _> = profile.categories.iter().map(|row| (&row.name, row)).collect();
    let (mut ids, mut function, mut sample) = (HashMap::new(), Vec::new(), Vec::new());
    let mut stack = Vec::new();
    for (depth, node) in profile.walk() {
        let id = *ids.entry(&node.name).or_insert_with(|| {
            let id = function.len() as u64 + 1;
            let (file, start_line) = source_of(categories.get(&node.name).unwrap_or(&node));
            let (name, filename) = (strings.add(&node.name), strings.add(file));
            function.push(proto::Function { id, name, filename, start_line });
            id
        });
        stack.truncate(depth);
        stack.push(id);
        let own = |metric| exclusive(node, metric).map_or(0, |amount| amount.as_u64());
        let values = [node.calls].into_iter().chain(metrics.iter().copied().map(own));
        sample.push(proto::Sample {
            location_id: stack.iter().rev().copied().collect(),
            value: values.map(signed).collect(),
        });
    }

    let location = |&proto::Function { id, start_line, .. }: &proto::Function| proto::Location {
        id,
        mapping_id: MAPPING_ID,
        line: vec![proto::Line { function_id: id, line: start_line }],
    };
    let primary = primary_metric(profile);
    proto::Profile {
        sample_type,
        sample,
        mapping: vec![proto::Mapping {
            id: MAPPING_ID,
            filename: strings.add(&profile.run.program),
            has_functions: true,
            has_filenames: true,
            has_line_numbers: true,
        }],
        location: function.iter().map(location).collect(),
        function,
        time_nanos: signed(profile.run.origin()),
        duration_nanos: signed(profile.run.elapsed),
        comment: comments(profile, &metrics).iter().map(|text| strings.add(text)).collect(),
        default_sample_type: strings.add(if metrics.contains(&primary) {
            primary
        } else {
            "calls"
        }),
        string_table: strings.table,
    }
}

fn unit_name(metric: &str) -> &'static str {
    match Unit::of(metric) {
        Unit::Time => "nanoseconds",
        Unit::Bytes => "bytes",
        Unit::Count | Unit::Number => "count",
    }
}

/// The file and line of a category's annotation, or an empty name and 0.
fn source_of(row: &Row) -> (&str, i64) {
    let location = row.location.as_deref().unwrap_or_default();
    let parts = location.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?)));
    parts.unwrap_or((location, 0))
}

/// The format has no statuses, so they go with the notes, which pprof prints above its reports.
fn comments(profile: &Profile, metrics: &[&str]) -> Vec<String> {
    let statuses = metrics.iter().map(|name| (name, weakest_status(profile, name)));
    let caveats = statuses
        .filter(|&(_, status)| status != Status::Measured)
        .map(|(name, status)| format!("{name} has {status} values: {}", meaning(status)));
    caveats.chain(profile.notes.iter().flat_map(|note| note.lines()).map(String::from)).collect()
}

fn signed(value: u64) -> i64 {
    value.try_into().unwrap_or(i64::MAX)
}

/// The message's table of strings, whose first must be empty.
struct Strings {
    table: Vec<String>,
    indices: HashMap<String, i64>,
}

impl Strings {
    fn new() -> Self {
        Self { table: vec![String::new()], indices: [(String::new(), 0)].into() }
    }

    fn add(&mut self, text: &str) -> i64 {
        *self.indices.entry(harmless(text).into_owned()).or_insert_with_key(|text| {
            self.table.push(text.clone());
            self.table.len() as i64 - 1
        })
    }
}

/// The fields of pprof's `profile.proto` that hwc fills. Text is an index into `string_table`.
mod proto {
    use prost::Message;

    #[derive(Message)]
    pub struct Profile {
        #[prost(message, repeated, tag = "1")]
        pub sample_type: Vec<ValueType>,
        #[prost(message, repeated, tag = "2")]
        pub sample: Vec<Sample>,
        #[prost(message, repeated, tag = "3")]
        pub mapping: Vec<Mapping>,
        #[prost(message, repeated, tag = "4")]
        pub location: Vec<Location>,
        #[prost(message, repeated, tag = "5")]
        pub function: Vec<Function>,
        #[prost(string, repeated, tag = "6")]
        pub string_table: Vec<String>,
        #[prost(int64, tag = "9")]
        pub time_nanos: i64,
        #[prost(int64, tag = "10")]
        pub duration_nanos: i64,
        #[prost(int64, repeated, tag = "13")]
        pub comment: Vec<i64>,
        #[prost(int64, tag = "14")]
        pub default_sample_type: i64,
    }

    #[derive(Message)]
    pub struct ValueType {
        #[prost(int64, tag = "1")]
        pub kind: i64,
        #[prost(int64, tag = "2")]
        pub unit: i64,
    }

    #[derive(Message)]
    pub struct Sample {
        /// The innermost scope first.
        #[prost(uint64, repeated, tag = "1")]
        pub location_id: Vec<u64>,
        #[prost(int64, repeated, tag = "2")]
        pub value: Vec<i64>,
    }

    #[derive(Message)]
    pub struct Mapping {
        #[prost(uint64, tag = "1")]
        pub id: u64,
        #[prost(int64, tag = "5")]
        pub filename: i64,
        #[prost(bool, tag = "7")]
        pub has_functions: bool,
        #[prost(bool, tag = "8")]
        pub has_filenames: bool,
        #[prost(bool, tag = "9")]
        pub has_line_numbers: bool,
    }

    #[derive(Message)]
    pub struct Location {
        #[prost(uint64, tag = "1")]
        pub id: u64,
        #[prost(uint64, tag = "2")]
        pub mapping_id: u64,
        #[prost(message, repeated, tag = "4")]
        pub line: Vec<Line>,
    }

    #[derive(Message)]
    pub struct Line {
        #[prost(uint64, tag = "1")]
        pub function_id: u64,
        #[prost(int64, tag = "2")]
        pub line: i64,
    }

    #[derive(Message)]
    pub struct Function {
        #[prost(uint64, tag = "1")]
        pub id: u64,
        #[prost(int64, tag = "2")]
        pub name: i64,
        #[prost(int64, tag = "4")]
        pub filename: i64,
        #[prost(int64, tag = "5")]
        pub start_line: i64,
    }
}

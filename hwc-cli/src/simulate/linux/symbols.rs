//! From a place in a file of code to a function and a source line.

use std::fs::File;
use std::ops::Range;

use addr2line::Context;
use addr2line::gimli::{Dwarf, EndianSlice, NativeEndian};
use object::{
    CompressionFormat, Object as _, ObjectSection, ObjectSegment, ObjectSymbol, ReadCache,
    SymbolKind,
};

use super::objects::Object;

/// Parts of the paths of source files that are not the user's: the standard libraries', those of
/// dependencies, and hwc's.
const LIBRARIES: [&str; 8] = [
    "/rustc/",
    "/rustlib/src/",
    "/rust/deps/",
    "/registry/src/",
    "/git/checkouts/",
    "/usr/include/",
    "/usr/lib/gcc/",
    "hwc-runtime/src/",
];

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: Option<String>,
    pub line: Option<u32>,
    pub function: String,
}

impl Place {
    /// Code of which no more than this is known.
    pub fn within(what: &str) -> Self {
        Self { function: format!("[{what}]"), ..Self::default() }
    }

    fn is_closure(&self) -> bool {
        self.function.contains("{closure")
    }

    pub fn is_users(&self) -> bool {
        self.file.as_ref().is_some_and(|file| !LIBRARIES.iter().any(|part| file.contains(part)))
    }
}

/// The places of the instructions at these offsets in a file.
pub fn places(object: &Object, offsets: impl Iterator<Item = u64>) -> Vec<Place> {
    let unknown = Place::within(&object.path.file_name().unwrap_or_default().to_string_lossy());
    let bytes = object.file.as_ref().map(ReadCache::new);
    let symbols = bytes.as_ref().and_then(|bytes| Some(Symbols::of(&Elf::parse(bytes).ok()?)));
    let place = |offset| symbols.as_ref()?.place(offset);
    offsets.map(|offset| place(offset).unwrap_or_else(|| unknown.clone())).collect()
}

type Elf<'a> = object::File<'a, &'a ReadCache<&'a File>>;

struct Symbols<'a> {
    /// The offsets in the file of each segment, and its address.
    segments: Vec<(Range<u64>, u64)>,
    /// In the order of their addresses.
    functions: Vec<(Range<u64>, String)>,
    debug_info: Option<Context<EndianSlice<'a, NativeEndian>>>,
}

fn functions(elf: &Elf<'_>) -> Vec<(Range<u64>, String)> {
    let all = elf.symbols().chain(elf.dynamic_symbols());
    let functions = all.filter(|it| it.kind() == SymbolKind::Text && it.size() > 0);
    let named = functions.filter_map(|it| Some((it.address(), it.size(), it.name().ok()?)));
    named.map(|(start, size, name)| (start..start + size, name.to_owned())).collect()
}

/// Distributions keep the names of a library's inner functions in a file of their own.
fn detached_functions(elf: &Elf<'_>) -> Option<Vec<(Range<u64>, String)>> {
    let (first, rest) = elf.build_id().ok()??.split_first()?;
    let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
    let file = File::open(format!("/usr/lib/debug/.build-id/{first:02x}/{rest}.debug")).ok()?;
    Some(functions(&Elf::parse(&ReadCache::new(&file)).ok()?))
}

impl<'a> Symbols<'a> {
    fn of(elf: &Elf<'a>) -> Self {
        let segments = elf.segments().map(|segment| (segment.file_range(), segment.address()));
        let segments = segments.map(|((start, size), at)| (start..start + size, at)).collect();
        let mut functions = [functions(elf), detached_functions(elf).unwrap_or_default()].concat();
        // Of the names of one function, the last is used: the shortest.
        functions.sort_by_key(|(at, name)| (at.start, std::cmp::Reverse(name.len())));
        let dwarf = Dwarf::load(|section| {
            let data = elf.section_by_name(section.name()).map(|it| it.compressed_data());
            let plain = data.transpose()?.filter(|it| it.format == CompressionFormat::None);
            object::Result::Ok(EndianSlice::new(plain.map_or(&[], |it| it.data), NativeEndian))
        });
        let debug_info = dwarf.ok().and_then(|dwarf| Context::from_dwarf(dwarf).ok());
        Self { segments, functions, debug_info }
    }

    /// Where the instruction at `offset` is charged. Of the calls that were inlined around it, that
    /// is the innermost in the user's code, or else the function that holds them all.
    fn place(&self, offset: u64) -> Option<Place> {
        let (offsets, at) = self.segments.iter().find(|(offsets, _)| offsets.contains(&offset))?;
        let address = at + (offset - offsets.start);
        let mut frames = self.frames(address).unwrap_or_default();
        let mut outermost = frames.pop().unwrap_or_default();
        // A symbol has the function's whole path, which debug information may lack.
        match self.function(address) {
            Some(name) => outermost.function = name,
            None if outermost.function.is_empty() => return None,
            None => {}
        }
        let mut users = frames.into_iter().filter(Place::is_users);
        let Some(mut place) = users.next() else { return Some(outermost) };
        // A closure goes by the name of the function around it, so that a line is not split in two.
        if place.is_closure() {
            place.function = users.find(|it| !it.is_closure()).unwrap_or(outermost).function;
        }
        Some(place)
    }

    fn function(&self, address: u64) -> Option<String> {
        let after = self.functions.partition_point(|(at, _)| at.start <= address);
        let (_, name) = self.functions[..after].last().filter(|(at, _)| at.contains(&address))?;
        Some(addr2line::demangle_auto(name.into(), None).into())
    }

    /// From the innermost.
    fn frames(&self, address: u64) -> Option<Vec<Place>> {
        let mut frames = self.debug_info.as_ref()?.find_frames(address).skip_all_loads().ok()?;
        let frames = std::iter::from_fn(|| frames.next().ok()?).map(|frame| {
            let function = frame.function.and_then(|name| Some(name.demangle().ok()?.into()));
            let (file, line) = frame.location.map_or((None, None), |at| (at.file, at.line));
            Place { function: function.unwrap_or_default(), file: file.map(Into::into), line }
        });
        Some(frames.collect())
    }
}

//! One of callgrind's dumps, as it writes them under the options in `valgrind.rs`.

use hwc_runtime::source::simulated::Tally;

/// What one thread ran since its previous dump.
#[derive(Debug, Default, PartialEq)]
pub struct Dump<'a> {
    /// Its place among the dumps of the process, from 1. It starts again after a fork or exec.
    pub part: u64,
    /// Valgrind's number for the thread, which a later thread may take over.
    pub thread: u64,
    pub trigger: Trigger,
    /// The numbers and paths of the objects that it names.
    pub objects: Vec<(u64, &'a [u8])>,
    /// In the order of the instructions within each basic block.
    pub runs: Vec<Run>,
    /// The totals of the tallies that are made of callgrind's events.
    pub totals: Vec<(Tally, u64)>,
}

/// Why a dump was made.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Trigger {
    /// hwc asked, on the thread with this id.
    Read(u64),
    /// The process ended.
    End,
    /// The program has client requests of its own.
    #[default]
    Other,
}

/// How often an instruction ran, as part of one basic block.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Run {
    pub object: u64,
    /// As linked; or as loaded, in the object that callgrind calls `???`.
    pub address: u64,
    pub count: u64,
}

/// Why text is not a dump.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Malformed {
    #[error("unexpected line {0:?}")]
    Line(String),
    #[error("its instructions do not add up to its total")]
    Total,
}

const LAST_LINE: &[u8] = b"\ntotals:";

/// The length of the first dump in `text`, if all of it is there.
pub fn length(text: &[u8]) -> Option<usize> {
    let numbers = memchr::memmem::find(text, LAST_LINE)? + LAST_LINE.len();
    Some(numbers + memchr::memchr(b'\n', &text[numbers..])? + 1)
}

pub fn parse(text: &[u8]) -> Result<Dump<'_>, Malformed> {
    let mut parser = Parser::default();
    for line in text.split(|&byte| byte == b'\n') {
        parser.take(line).ok_or_else(|| Malformed::Line(String::from_utf8_lossy(line).into()))?;
    }
    let dump = parser.dump;
    let listed = dump.runs.iter().try_fold(0_u64, |sum, run| sum.checked_add(run.count));
    match listed {
        Some(sum) if dump.totals.first() == Some(&(Tally::Instructions, sum)) => Ok(dump),
        _ => Err(Malformed::Total),
    }
}

#[derive(Default)]
struct Parser<'a> {
    dump: Dump<'a>,
    /// Callgrind's events.
    columns: Vec<&'a [u8]>,
    object: Option<u64>,
    /// The next costs are those of a call, which the callee's own lines have too.
    after_call: bool,
}

impl<'a> Parser<'a> {
    fn take(&mut self, line: &'a [u8]) -> Option<()> {
        if let Some(costs) = line.strip_prefix(b"0x") {
            if !std::mem::take(&mut self.after_call) {
                let mut words = words(costs);
                let address = number(words.next()?, 16)?;
                let count = words.next().map_or(Some(0), |count| number(count, 10))?;
                self.dump.runs.push(Run { object: self.object?, address, count });
            }
            return Some(());
        }
        let Some(end) = line.iter().position(|byte| b"=:".contains(byte)) else {
            return (line.is_empty() || line.starts_with(b"#")).then_some(());
        };
        let value = &line[end + 1..];
        match &line[..end] {
            b"ob" => self.object = Some(self.name_object(value)?),
            b"cob" => _ = self.name_object(value)?,
            b"calls" => self.after_call = true,
            b"part" => self.dump.part = number(value.trim_ascii(), 10)?,
            b"thread" => self.dump.thread = number(value.trim_ascii(), 10)?,
            b"desc" => self.describe(value),
            b"events" => self.columns = words(value).collect(),
            b"totals" => self.total(value)?,
            _ => {}
        }
        Some(())
    }

    /// Reads `(number)`, or `(number) path` at an object's first mention.
    fn name_object(&mut self, text: &'a [u8]) -> Option<u64> {
        let text = text.strip_prefix(b"(")?;
        let end = memchr::memchr(b')', text)?;
        let object = number(&text[..end], 10)?;
        if let Some(path) = text[end..].strip_prefix(b") ") {
            self.dump.objects.push((object, path));
        }
        Some(object)
    }

    fn total(&mut self, text: &[u8]) -> Option<()> {
        let totals: Vec<_> = words(text).map(|total| number(total, 10)).collect::<Option<_>>()?;
        let total = |event: &str| {
            let column = self.columns.iter().position(|&name| name == event.as_bytes())?;
            // Zeros at the end of a line are left out.
            Some(totals.get(column).copied().unwrap_or(0))
        };
        for &tally in Tally::ALL.iter().filter(|tally| !tally.is_decoded()) {
            let sum: Option<u64> = tally.name().split(" + ").map(total).sum();
            self.dump.totals.extend(sum.map(|sum| (tally, sum)));
        }
        Some(())
    }

    fn describe(&mut self, text: &[u8]) {
        if text == b" Trigger: Program termination" {
            self.dump.trigger = Trigger::End;
        } else if let Some(label) = text.strip_prefix(b" Trigger: Client Request: ") {
            let thread = number(label, 16).filter(|_| label.len() == 16);
            self.dump.trigger = thread.map_or(Trigger::Other, Trigger::Read);
        }
    }
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|&byte| byte == b' ').filter(|word| !word.is_empty())
}

fn number(digits: &[u8], radix: u32) -> Option<u64> {
    u64::from_str_radix(str::from_utf8(digits).ok()?, radix).ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const DUMP: &str = "\
# callgrind format
version: 1
cmd:  ./app totals: 3
part: 7
thread: 2

desc: Timerange: Basic block 34328 - 34334
desc: Trigger: Client Request: 00000000000004d2

positions: instr
events: Ir Bc Bcm Bi Bim
summary: 17 2


ob=(6) /opt/my (new) app
fl=(151) ???
fn=(310) <a::B as c::D<E = F>>::run
0x1258 3 2 1
0x125d 1
cob=(2) ???
cfn=(303) 0x0000000000109040 [PLT]
calls=1 0x109040 
0x125d 52 9

ob=(2)
fn=(303)
0x109040 1 0 0 4 3

totals: 5 2 1 4 3
";

    #[test]
    fn a_dump_gives_its_own_costs_and_not_its_calls() {
        let run = |object, address, count| Run { object, address, count };
        let expected = Dump {
            part: 7,
            thread: 2,
            trigger: Trigger::Read(1234),
            objects: vec![(6, b"/opt/my (new) app"), (2, b"???")],
            runs: vec![run(6, 0x1258, 3), run(6, 0x125d, 1), run(2, 0x109040, 1)],
            totals: vec![
                (Tally::Instructions, 5),
                (Tally::Predictions, 2),
                (Tally::ConditionalMisses, 1),
                (Tally::BranchMisses, 4),
            ],
        };
        assert_eq!(parse(DUMP.as_bytes()), Ok(expected));
    }

    #[test]
    fn only_hwcs_own_label_is_a_read() {
        for (text, trigger) in [
            ("Client Request: face", Trigger::Other),
            ("Client Request", Trigger::Other),
            ("Program termination", Trigger::End),
        ] {
            let dump = DUMP.replace("Client Request: 00000000000004d2", text);
            assert_eq!(parse(dump.as_bytes()).unwrap().trigger, trigger);
        }
    }

    #[test]
    fn a_dump_ends_with_its_whole_last_line() {
        assert!((0..DUMP.len()).all(|cut| length(&DUMP.as_bytes()[..cut]).is_none()));
        assert_eq!(length(DUMP.repeat(2).as_bytes()), Some(DUMP.len()));
    }

    #[test]
    fn a_lost_line_or_another_format_is_refused() {
        assert_eq!(parse(DUMP.replace("0x125d 1\n", "").as_bytes()), Err(Malformed::Total));
        let relative = DUMP.replace("0x125d 1\n", "+5 1\n");
        assert_eq!(parse(relative.as_bytes()), Err(Malformed::Line("+5 1".into())));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(6),
            ..ProptestConfig::default()
        })]

        #[test]
        fn damage_is_refused_or_still_adds_up(at in 0..DUMP.len(), cut in 0..40_usize, junk: Vec<u8>) {
            let mut text = DUMP.as_bytes().to_vec();
            text.splice(at..DUMP.len().min(at + cut), junk);
            if let Ok(dump) = parse(&text) {
                prop_assert_eq!(dump.runs.iter().map(|run| run.count).sum::<u64>(), dump.totals[0].1);
            }
        }
    }
}

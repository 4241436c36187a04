//! Users' text on a terminal.

use std::borrow::Cow;
use std::fmt;

use anstyle::{AnsiColor, Style};
use textwrap::core::Word;
use textwrap::{Options, WordSeparator, WordSplitter};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Sentences are wrapped at this width even where there is more room.
const PROSE_WIDTH: usize = 100;

pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const MARK: Style = AnsiColor::Yellow.on_default();
pub(super) const CHART: Style = AnsiColor::Cyan.on_default();

/// The text with whatever could steer a terminal, or reorder or break a line, written as an
/// escape such as `\n` or `\u{1b}`.
pub fn harmless(text: &str) -> Cow<'_, str> {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(steers) {
        return text.into();
    }
    let mut safe = String::new();
    for c in text.chars() {
        if steers(c) { safe.extend(c.escape_default()) } else { safe.push(c) }
    }
    safe.into()
}

/// The text, with its middle left out if it is wider than `width`.
pub(super) fn elide(text: &str, width: usize) -> Cow<'_, str> {
    if text.width() <= width {
        return text.into();
    }
    let fitting = |chars: &mut dyn Iterator<Item = char>| {
        let mut used = 0;
        let fits = |c: &char| {
            // A variation selector can widen the character before it.
            used += c.width().unwrap_or(0).max(1);
            used <= width.saturating_sub(1) / 2
        };
        chars.take_while(fits).map(char::len_utf8).sum::<usize>()
    };
    let (head, tail) = (fitting(&mut text.chars()), fitting(&mut text.chars().rev()));
    format!("{}…{}", &text[..head], &text[text.len() - tail..]).into()
}

/// Where the report goes.
pub(super) struct Page<'a> {
    pub out: &'a mut dyn fmt::Write,
    pub color: bool,
    /// The columns that there are to write in.
    pub width: usize,
}

impl Page<'_> {
    pub fn prose_width(&self) -> usize {
        self.width.min(PROSE_WIDTH)
    }

    pub fn plain(&mut self, text: &str) -> fmt::Result {
        self.out.write_str(text)
    }

    pub fn styled(&mut self, style: Style, text: &str) -> fmt::Result {
        if self.color && !text.is_empty() {
            write!(self.out, "{style}{text}{style:#}")
        } else {
            self.plain(text)
        }
    }

    /// Writes wrapped text after a label. Commands stay whole, so that they can be copied: those
    /// in backticks, those on an indented line of their own, and a suggested filter.
    pub fn paragraph(&mut self, label: &str, style: Style, text: &str) -> fmt::Result {
        let indent = " ".repeat(label.width());
        let options = Options::new(self.prose_width() - indent.len())
            .break_words(false)
            .word_splitter(WordSplitter::NoHyphenation)
            .word_separator(WordSeparator::Custom(words));
        let mut label = label;
        for line in text.lines().filter(|line| !line.trim().is_empty()).map(harmless) {
            let is_command = line.starts_with("  ") || line.starts_with("HWC_FILTER='");
            for part in
                if is_command { vec![line.clone()] } else { textwrap::wrap(&line, &options) }
            {
                self.styled(if label == indent { Style::new() } else { MARK }, label)?;
                self.styled(style, &part)?;
                self.plain("\n")?;
                label = &indent;
            }
        }
        Ok(())
    }
}

fn words(line: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    let mut unpaired = line.matches('`').count();
    let mut in_command = false;
    let ends_word = move |c: char| {
        if c == '`' {
            unpaired -= 1;
            in_command = !in_command && unpaired > 0;
        }
        c == ' ' && !in_command
    };
    // Collected, since the pattern must see each character once and in order.
    let words: Vec<_> = line.split_inclusive(ends_word).map(Word::from).collect();
    Box::new(words.into_iter())
}

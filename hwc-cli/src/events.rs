//! `hwc events`: every event, its meaning, and how it is counted here or why it is not.

use std::io::{self, Write};
use std::process::ExitCode;

use hwc_runtime::event::{Cpu, Event, Group, Origin, recipe};
use hwc_runtime::report::harmless;
use hwc_runtime::source::{self, Unavailable};

use crate::columns::aligned;
use crate::error::Error;
use crate::sink;

/// List the events: what each means, its recipe on this CPU, and whether it can be counted here.
#[derive(clap::Args)]
pub struct Args {
    /// Only the events with this in their name or meaning, in any letter case; * stands for
    /// anything. A raw code such as r01c7 is tried as it is. A group such as @flops gives its
    /// events.
    pattern: Option<String>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode, Error> {
        let cpu = Cpu::detect();
        cpu.custom.complaints().for_each(sink::tell);
        let pattern = self.pattern.unwrap_or_default().leak();
        let group = Group::named(pattern.trim());
        let mut events = group.map_or_else(|| matching(pattern, &cpu), |it| it.events.to_vec());
        let groups = Group::here().filter(|&it| pattern.trim().is_empty() || group == Some(it));
        let groups: Vec<_> = groups.collect();
        if events.is_empty() {
            let event = Event::parse(pattern);
            if let Err(unknown @ Unavailable::UnknownName(_)) = source::resolve(event) {
                sink::tell(format_args!("{unknown}: {}", unknown.remedy()));
                return Ok(ExitCode::FAILURE);
            }
            events.push(event);
        }
        sink::write(None, |out| write_list(out, &events, &cpu).and(write_groups(out, &groups)))?;
        Ok(ExitCode::SUCCESS)
    }
}

fn matching(pattern: &str, cpu: &Cpu) -> Vec<Event> {
    let mut events: Vec<_> = Event::all().collect();
    for name in cpu.custom.names() {
        if !events.iter().any(|event| event.name().eq_ignore_ascii_case(name)) {
            events.push(Event::Named(name));
        }
    }
    let pattern = pattern.trim().to_lowercase();
    let found_in = |text: &str| {
        let text = text.to_lowercase();
        pattern.split('*').try_fold(&*text, |rest, part| Some(rest.split_once(part)?.1)).is_some()
    };
    events.retain(|event| found_in(event.name()) || event.meaning().is_some_and(found_in));
    events
}

fn write_list(out: &mut dyn Write, events: &[Event], cpu: &Cpu) -> io::Result<()> {
    let mut notes = Vec::new();
    let mut rows =
        vec![["Event", "Here", "Meaning, and recipe on this CPU"].map(String::from).into()];
    for &event in events {
        let (verdict, note) = availability(event);
        let mark = note.map_or(String::new(), |note| {
            let index = notes.iter().position(|known| *known == note).unwrap_or_else(|| {
                notes.push(note);
                notes.len() - 1
            });
            format!(" [{}]", index + 1)
        });
        let meaning = event.meaning().map(str::to_owned);
        let recipes = recipes(event, cpu).into_iter().map(|recipe| format!("= {recipe}"));
        let text: Vec<_> = meaning.into_iter().chain(recipes).collect();
        rows.push(vec![harmless(event.name()).into(), format!("{verdict}{mark}"), text.join("\n")]);
    }
    writeln!(out, "{}", aligned(0, rows))?;
    for (index, note) in notes.iter().enumerate() {
        writeln!(out, "\n[{}] {note}", index + 1)?;
    }
    Ok(())
}

fn write_groups(out: &mut dyn Write, groups: &[&Group]) -> io::Result<()> {
    let row = |group: &&Group| {
        let columns: Vec<_> = group.columns.iter().map(|column| column.0).collect();
        vec![group.name.to_owned(), format!("{}\nColumns: {}", group.meaning, columns.join(", "))]
    };
    let title = ["Group", "For HWC_EVENTS"].map(String::from).into();
    match groups {
        [] => Ok(()),
        _ => writeln!(out, "\n{}", aligned(0, [title].into_iter().chain(groups.iter().map(row)))),
    }
}

/// Whether `event` is counted here, in a word, and what more must be said.
pub fn availability(event: Event) -> (&'static str, Option<String>) {
    match source::resolve(event) {
        // That is up to the user's program, not to this one.
        Err(cause @ Unavailable::NoAllocator) => ("on request", Some(cause.remedy())),
        Err(cause) => ("no", Some(with_remedy(cause, &cause.remedy()))),
        Ok(_) => {
            let description = source::describe(event);
            match (description.partial, description.inexact) {
                (Some(why), Some(also)) => ("partial", Some(format!("{why}; {also}"))),
                (Some(why), None) => ("partial", Some(why.into())),
                (None, Some(why)) => ("approximate", Some(why.into())),
                (None, None) => ("yes", None),
            }
        }
    }
}

/// An obstacle, with its remedy on an indented line below.
pub fn with_remedy(cause: impl std::fmt::Display, remedy: &str) -> String {
    format!("{cause}\n    remedy: {remedy}")
}

/// The recipe on each kind of core that has one, unless the event's name says it all.
fn recipes(event: Event, cpu: &Cpu) -> Vec<String> {
    let on_each = cpu.kinds().iter().filter_map(|&core| {
        let recipe = recipe(event, cpu, core).ok().filter(|found| found.origin != Origin::Name)?;
        let mut text = recipe.to_string();
        if cpu.kinds().len() > 1 {
            text += &format!(" on {core}");
        }
        if recipe.origin == Origin::Custom {
            text += " (from HWC_RECIPES)";
        }
        Some(text)
    });
    on_each.collect()
}

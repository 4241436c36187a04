//! The facts above the table.

use std::fmt;
use std::time::{Duration, UNIX_EPOCH};

use unicode_width::UnicodeWidthStr;

use super::text::{BOLD, DIM, Page, elide, harmless};
use super::units;
use crate::profile::Profile;

/// The end of the year 9999, in seconds since 1970, past which a date has no usual form.
const LAST_DATE: u64 = 253_402_300_799;

/// A profile in one line: the CPU, its cores, memory, page size, ranks and elapsed time.
pub fn headline(profile: &Profile) -> Vec<String> {
    let elapsed = (profile.run.elapsed > 0).then(|| units::time(profile.run.elapsed as f64));
    machine_facts(profile).into_iter().chain(elapsed).collect()
}

fn machine_facts(profile: &Profile) -> Vec<String> {
    let system = &profile.system;
    let (total, free) = (units::size(system.total_memory), units::size(system.free_memory));
    let unit = total.find(' ').map_or("", |at| &total[at..]);
    let memory = format!("{total} ({} free)", free.strip_suffix(unit).unwrap_or(&free));
    let ranked = profile.processes.iter().all(|process| process.id.rank.is_some());
    let processes = match profile.processes.len() as u64 {
        0 => profile.run.rank.map(|rank| format!("rank {rank}")),
        n => Some(format!("{} {}", units::grouped(n), if ranked { "ranks" } else { "processes" })),
    };
    let facts = [
        Some(system.cpu_name.clone()).filter(|name| !name.is_empty()),
        system.cores.map(|cores| format!("{cores} core{}", if cores == 1 { "" } else { "s" })),
        (system.total_memory > 0).then_some(memory),
        (system.page_size > 0).then(|| format!("{} pages", units::size(system.page_size))),
        processes,
    ];
    facts.into_iter().flatten().collect()
}

/// When the run began, how long it took, and how much of it was in scopes and in hwc itself.
pub fn run_facts(profile: &Profile) -> Vec<String> {
    let run = &profile.run;
    let started = (1..=LAST_DATE).contains(&run.started).then(|| {
        let date = humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_secs(run.started));
        format!("started {} UTC", date.to_string().trim_end_matches('Z').replace('T', " "))
    });
    let own = profile.overhead_share().map(|share| match share {
        ..0.0005 => "<0.1%".to_owned(),
        0.0005..0.0995 => format!("{:.1}%", share * 100.0),
        _ => units::coverage(share),
    });
    let facts = [
        started,
        (run.elapsed > 0).then(|| format!("ran {}", units::time(run.elapsed as f64))),
        profile.share_in_scopes().map(|share| format!("{} in scopes", units::percent(share))),
        own.map(|share| format!("hwc's own share {share}")),
    ];
    facts.into_iter().flatten().collect()
}

pub(super) fn write(page: &mut Page<'_>, profile: &Profile) -> fmt::Result {
    let mut facts = machine_facts(profile);
    if !profile.run.program.is_empty() {
        facts.insert(0, profile.run.program.clone());
    }
    page.styled(BOLD, "hwc")?;
    write_facts(page, "hwc".len(), &facts)?;
    match run_facts(profile) {
        facts if facts.is_empty() => Ok(()),
        facts => write_facts(page, 0, &facts),
    }
}

/// Ends a line that has reached the column `used`, and wraps between facts.
fn write_facts(page: &mut Page<'_>, mut used: usize, facts: &[String]) -> fmt::Result {
    for fact in facts {
        let fact = harmless(fact);
        let fact = elide(&fact, page.prose_width());
        if used > 0 && used + 3 + fact.width() > page.width {
            page.plain("\n")?;
            used = 0;
        } else if used > 0 {
            page.styled(DIM, " · ")?;
            used += 3;
        }
        page.plain(&fact)?;
        used += fact.width();
    }
    page.plain("\n")
}

//! A perf group: events that the kernel puts on the PMU together or not at all.

use super::descriptors::Descriptors;
use super::encoding;
use super::kernel::{Code, Fd, GroupRead, Kernel, MAX_MEMBERS, Role, Target};
use super::page::{Page, SlowReads, Timebase};
use super::registers::Readable;
use crate::event::Term;
use crate::heap::{self, List};
use crate::source::Unavailable;

/// An open group. It must be given to [`close`](Self::close).
pub struct Group {
    /// What each member counts, the leader first.
    codes: List<Code>,
    events: List<Fd>,
    pages: List<Page>,
    /// Set if the members' pages can be read.
    timebase: Option<Timebase>,
}

impl Group {
    /// Opens a group of at least one event, disabled.
    pub fn open(
        table: &mut Descriptors,
        codes: &[Code],
        leader: Role,
        of: Target,
    ) -> Result<Group, Unavailable> {
        if !(1..=MAX_MEMBERS).contains(&codes.len()) {
            return Err(Unavailable::DoNotFit);
        }
        let (events, pages) = (heap::list(), heap::list());
        let mut group =
            Group { codes: heap::collect(codes.iter().copied()), events, pages, timebase: None };
        for &code in codes {
            let role = group.events.first().map_or(leader, |&first| Role::MemberOf(first));
            match table.open(code, role, of) {
                Ok(event) => group.events.push(event),
                Err(cause) => {
                    group.close(table);
                    return Err(cause);
                }
            }
        }
        Ok(group)
    }

    /// Maps the members' pages. It must come before the first `read`, after which x86 would put an
    /// offset in the page that does not go with a sign-extended register.
    pub fn map(&mut self, kernel: &dyn Kernel, readable: Readable) -> Result<(), SlowReads> {
        let mapped = self.events.iter().try_fold(None, |_, &event| {
            let page = Page::new(kernel.map(event).ok_or(SlowReads::NoPages)?, readable);
            let timebase = page.view().timebase();
            self.pages.push(page);
            timebase.map(Some)
        });
        self.timebase = mapped.inspect_err(|_| self.pages.clear())?;
        Ok(())
    }

    pub fn close(mut self, table: &mut Descriptors) {
        self.pages.clear();
        // Were the leader to go first, each member would become a running group of its own.
        self.events.iter().rev().for_each(|&event| table.close(event));
    }

    pub fn leader(&self) -> Fd {
        self.events[0]
    }

    pub fn codes(&self) -> &[Code] {
        &self.codes
    }

    pub fn page(&self, member: usize) -> Option<&Page> {
        self.pages.get(member)
    }

    pub fn timebase(&self) -> Option<Timebase> {
        self.timebase
    }

    pub fn read(&self, kernel: &dyn Kernel) -> Option<GroupRead> {
        let mut state = GroupRead::ZERO;
        kernel.read(self.leader(), &mut state).then_some(state)
    }
}

/// The place of `term`'s event among a group's members.
pub fn member(codes: &[Code], term: &Term) -> Option<usize> {
    codes.iter().position(|&code| code == Code::from(term))
}

/// The weighted sum of `terms` in a read of a group with these members.
pub fn weighted_sum(codes: &[Code], terms: &[Term], state: &GroupRead) -> u64 {
    let weighted =
        |term| Some(state.counts[member(codes, term)?].wrapping_mul(encoding::weight(term)));
    terms.iter().filter_map(weighted).fold(0, u64::wrapping_add)
}

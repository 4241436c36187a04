//! Counters that the kernel runs together or not at all.

use super::descriptors::Descriptors;
use super::kernel::{Code, Fd, MAX_MEMBERS, Reading, Role};
use super::page::{Page, SlowReads, Timebase};
use crate::event::Term;
use crate::heap::{self, List};
use crate::source::Unavailable;

/// An open group. It must be given to [`close`](Self::close).
pub struct Group {
    /// Each member, the leader first.
    members: List<(Code, Fd)>,
    pages: List<Page>,
    /// Set if the members' pages can be read.
    timebase: Option<Timebase>,
}

/// The counters that `terms` need: terms that differ only in weight share one.
pub fn codes<'a>(terms: impl IntoIterator<Item = &'a Term>) -> List<Code> {
    let mut codes = heap::list();
    for code in terms.into_iter().map(Code::from) {
        if !codes.contains(&code) {
            codes.push(code);
        }
    }
    codes
}

impl Group {
    /// Opens a group of at least one counter, switched off.
    pub fn open(
        table: &mut Descriptors,
        codes: &[Code],
        leader: Role,
    ) -> Result<Group, Unavailable> {
        if !(1..=MAX_MEMBERS).contains(&codes.len()) {
            return Err(Unavailable::DoNotFit);
        }
        let mut group = Group { members: heap::list(), pages: heap::list(), timebase: None };
        for &code in codes {
            let role = group.members.first().map_or(leader, |&(_, first)| Role::MemberOf(first));
            match table.open(code, role) {
                Ok(counter) => group.members.push((code, counter)),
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
    pub fn map(&mut self, table: &Descriptors) -> Result<(), SlowReads> {
        let mapped = self.members.iter().try_fold(None, |_, &(_, counter)| {
            let page = table.kernel.map(counter).ok_or(SlowReads::NoPages)?;
            self.pages.push(page);
            page.timebase().map(Some)
        });
        self.timebase = mapped.inspect_err(|_| self.unmap(table))?;
        Ok(())
    }

    fn unmap(&mut self, table: &Descriptors) {
        self.pages.drain(..).for_each(|page| table.kernel.unmap(page));
    }

    pub fn close(mut self, table: &mut Descriptors) {
        self.unmap(table);
        // Were the leader to go first, each member would become a running group of its own.
        self.members.iter().rev().for_each(|&(_, counter)| table.close(counter));
    }

    pub fn leader(&self) -> Fd {
        self.members[0].1
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// The place of `term`'s counter among the members.
    pub fn member(&self, term: &Term) -> Option<usize> {
        self.members.iter().position(|(code, _)| *code == Code::from(term))
    }

    pub fn page(&self, member: usize) -> Option<Page> {
        self.pages.get(member).copied()
    }

    pub fn timebase(&self) -> Option<Timebase> {
        self.timebase
    }

    pub fn read(&self, table: &Descriptors) -> Option<Reading> {
        let mut reading = Reading::ZERO;
        table.kernel.read(self.leader(), &mut reading).then_some(reading)
    }
}

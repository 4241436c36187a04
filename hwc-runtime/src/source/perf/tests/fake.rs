//! A kernel and PMU for one thread, whose time passes only when a test says so.
//!
//! An event counts its [`rate`] each nanosecond that it is on the PMU.
#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ptr::NonNull;
use std::sync::{Mutex, MutexGuard};

use super::trap;
use crate::event::perf_type;
use crate::source::Unavailable;
use crate::source::perf::kernel::{Code, Fd, Kernel, Reading, Role};
use crate::source::perf::page::{CAN_READ_REGISTER, CAN_TELL_TIME, Head, Page};

pub const MILLISECOND: u64 = 1_000_000;
const WIDTH: u16 = 48;

/// Cycles count 1, instructions 2, and a raw code one more than its number.
pub fn rate(config: u64) -> u64 {
    (config & 0xffff_ffff) + 1
}

pub struct Fake(Mutex<Machine>);

#[derive(Default)]
pub struct Machine {
    /// How many counters the kernel checks a group against.
    pub counters: usize,
    /// How many of those something else holds.
    pub taken: usize,
    /// On a hybrid, the PMU of the core that the thread is on.
    pub core: Option<u32>,
    pub refusal: Option<Unavailable>,
    pub unknown_config: Option<u64>,
    pub stuck_at_zero: bool,
    pub reads_fail: bool,
    pub has_pages: bool,
    pub descriptor_limit: usize,
    pub reads: usize,
    pub switches: usize,
    pub most_open: usize,
    /// In the order in which they get the PMU.
    groups: Vec<Group>,
    members: BTreeMap<Fd, Member>,
    last_fd: Fd,
}

struct Group {
    leader: Fd,
    pinned: bool,
    on: bool,
    scheduled: bool,
    enabled: u64,
    running: u64,
}

struct Member {
    leader: Fd,
    code: Code,
    count: u64,
    head: Option<Box<Head>>,
}

impl Fake {
    pub fn new(machine: Machine) -> &'static Fake {
        Box::leak(Box::new(Fake(Mutex::new(machine))))
    }

    pub fn machine(&self) -> MutexGuard<'_, Machine> {
        self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

impl Machine {
    pub fn with_counters(counters: usize) -> Machine {
        Machine { counters, descriptor_limit: 1024, ..Machine::default() }
    }

    pub fn open_count(&self) -> usize {
        self.members.len()
    }

    /// How many counters are switched on.
    pub fn load(&self) -> usize {
        self.groups.iter().filter(|group| group.on).map(|group| self.size(group.leader)).sum()
    }

    fn size(&self, leader: Fd) -> usize {
        let members = self.members.values().filter(|member| member.leader == leader);
        members.filter(|member| member.code.perf_type != perf_type::SOFTWARE).count()
    }

    fn runs_here(&self, leader: Fd) -> bool {
        let code = self.members[&leader].code;
        self.core.is_none_or(|core| match code.perf_type {
            perf_type::SOFTWARE => true,
            perf_type::HARDWARE | perf_type::CACHE => code.config >> 32 == u64::from(core),
            pmu => pmu == core,
        })
    }

    pub fn move_to(&mut self, core: u32) {
        self.core = Some(core);
        self.schedule();
    }

    /// Runs the thread. Groups that do not all fit change places every millisecond.
    pub fn run(&mut self, mut nanoseconds: u64) {
        while nanoseconds > 0 {
            let slice = nanoseconds.min(MILLISECOND);
            nanoseconds -= slice;
            for group in self.groups.iter_mut().filter(|group| group.on) {
                group.enabled += slice;
                group.running += slice * u64::from(group.scheduled);
                let counted = slice * u64::from(group.scheduled && !self.stuck_at_zero);
                for member in self.members.values_mut().filter(|m| m.leader == group.leader) {
                    member.count += counted * rate(member.code.config);
                }
            }
            let waiting =
                |group: &Group| group.on && !group.scheduled && self.runs_here(group.leader);
            if let (MILLISECOND, Some(first)) = (slice, self.groups.iter().position(waiting)) {
                self.groups.rotate_left(first);
            }
            self.schedule();
        }
    }

    fn schedule(&mut self) {
        let mut free = self.counters - self.taken;
        let mut order: Vec<_> = (0..self.groups.len()).collect();
        order.sort_by_key(|&index| !self.groups[index].pinned);
        for index in order {
            let Group { leader, on, .. } = self.groups[index];
            let scheduled = on && self.runs_here(leader) && self.size(leader) <= free;
            free -= if scheduled { self.size(leader) } else { 0 };
            self.groups[index].scheduled = scheduled;
        }
        for (&counter, member) in &mut self.members {
            let Some(head) = &mut member.head else { continue };
            let group = self.groups.iter().find(|group| group.leader == member.leader).unwrap();
            // As on real hardware, a register counts up to 0 from far below.
            let register =
                if group.scheduled { (member.count % 1000).wrapping_sub(1 << 46) } else { 0 };
            let number = trap::IMAGINARY + counter as u32;
            trap::set_register(number, register);
            **head = Head {
                lock: head.lock + 2,
                index: if group.scheduled { number + 1 } else { 0 },
                offset: member.count.wrapping_sub(register),
                // The kernel need not touch the page of a group that cannot run.
                time_enabled: if group.scheduled { group.enabled } else { head.time_enabled },
                time_running: group.running,
                capabilities: CAN_READ_REGISTER | CAN_TELL_TIME,
                pmc_width: WIDTH,
                ..Head::default()
            };
        }
    }

    fn group(&mut self, leader: Fd) -> &mut Group {
        self.groups.iter_mut().find(|group| group.leader == leader).expect("an open leader")
    }
}

impl Kernel for Fake {
    fn open(&self, code: Code, role: Role) -> Result<Fd, Unavailable> {
        let mut machine = self.machine();
        machine.refusal.map_or(Ok(()), Err)?;
        if machine.unknown_config == Some(code.config) {
            return Err(Unavailable::NotOffered);
        }
        machine.last_fd += 1;
        let counter = machine.last_fd;
        let leader = if let Role::MemberOf(leader) = role {
            assert!(!machine.group(leader).on, "a member joined a running group");
            if machine.size(leader) == machine.counters {
                return Err(Unavailable::DoNotFit);
            }
            leader
        } else {
            let (leader, pinned) = (counter, role == Role::PinnedLeader);
            let group =
                Group { leader, pinned, on: false, scheduled: false, enabled: 0, running: 0 };
            machine.groups.push(group);
            counter
        };
        machine.members.insert(counter, Member { leader, code, count: 0, head: None });
        machine.most_open = machine.most_open.max(machine.members.len());
        Ok(counter)
    }

    fn close(&self, counter: Fd) {
        let mut machine = self.machine();
        let Member { leader, .. } = machine.members.remove(&counter).expect("an open counter");
        if leader == counter {
            machine.groups.retain(|group| group.leader != counter);
            machine.members.values_mut().filter(|m| m.leader == leader).for_each(|m| m.head = None);
        }
        machine.schedule();
    }

    fn switch(&self, leader: Fd, on: bool) {
        let mut machine = self.machine();
        machine.switches += 1;
        machine.group(leader).on = on;
        machine.schedule();
        if machine.group(leader).pinned {
            machine.run(100);
        }
    }

    fn read(&self, leader: Fd, reading: &mut Reading) -> bool {
        let mut machine = self.machine();
        machine.reads += 1;
        let &mut Group { enabled, running, pinned, scheduled, .. } = machine.group(leader);
        (reading.enabled, reading.running) = (enabled, running);
        let members = machine.members.values().filter(|member| member.leader == leader);
        reading.counts.iter_mut().zip(members).for_each(|(count, member)| *count = member.count);
        !machine.reads_fail && (scheduled || !pinned)
    }

    fn map(&self, counter: Fd) -> Option<Page> {
        let mut machine = self.machine();
        machine.has_pages.then_some(())?;
        machine.members.get_mut(&counter)?.head = Some(Box::default());
        machine.schedule();
        let head = NonNull::from(machine.members.get_mut(&counter)?.head.as_deref_mut()?);
        // SAFETY: the box lives until the page is unmapped or its group is closed.
        Some(unsafe { Page::new(head) })
    }

    fn unmap(&self, page: Page) {
        let mut machine = self.machine();
        let has_it =
            |member: &&mut Member| member.head.as_deref().map(NonNull::from) == Some(page.head());
        machine.members.values_mut().find(has_it).expect("a mapped page").head = None;
    }

    fn descriptor_limit(&self) -> usize {
        self.machine().descriptor_limit
    }

    fn thread(&self) -> i64 {
        1
    }
}

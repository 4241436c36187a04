//! A kernel and its PMUs, whose time passes only when a test says so. One thread runs at a time.
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::collections::BTreeMap;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, MutexGuard};

use super::model::{Core, Design, Work};
use super::trap;
use crate::event::perf_type;
use crate::heap::{self, List};
use crate::source::Unavailable;
use crate::source::perf::kernel::{Code, Fd, GroupRead, Kernel, Limits, Role, Target, ThreadId};
use crate::source::perf::known_flops::Flops;
use crate::source::perf::mapping::Mapping;
use crate::source::perf::page::{CAN_READ_REGISTER, CAN_TELL_TIME, Head};

pub const MILLISECOND: u64 = 1_000_000;
const WIDTH: u16 = 48;
const ENOMEM: i32 = 12;

pub struct Fake(Mutex<Machine>);

pub struct Machine {
    /// The kinds of core that are online.
    pub cores: Vec<Core>,
    /// The type of a PMU that is listed and has no cores.
    pub empty_pmu: Option<u32>,
    /// How many pinned events for cycles something else has, as the watchdog has one.
    pub taken: usize,
    /// Whether a portable event may name its PMU in the high half of its config.
    pub takes_extended_types: bool,
    /// Whether a hypervisor keeps an event at 0.
    pub is_filtered: fn(Code) -> bool,
    pub refusal: Option<Unavailable>,
    pub unknown_config: Option<u64>,
    pub reads_fail: bool,
    pub has_pages: bool,
    pub limits: Limits,
    pub reads: usize,
    pub switches: usize,
    pub most_open: usize,
    /// How many times in a row a thread starts just after the threads are listed.
    pub racing_starts: usize,
    /// The kind of core that the running thread is on.
    core: Core,
    thread: ThreadId,
    /// Each thread's groups, its inherited ones too, in the order in which they get the PMU.
    threads: BTreeMap<ThreadId, Vec<Group>>,
    /// Each event's leader and target.
    events: BTreeMap<Fd, (Fd, Target, ThreadId)>,
}

#[derive(Clone)]
struct Group {
    pinned: bool,
    inherits: bool,
    on: bool,
    scheduled: bool,
    enabled: u64,
    running: u64,
    members: Vec<Member>,
}

#[derive(Clone)]
struct Member {
    event: Fd,
    code: Code,
    count: u64,
    head: Option<Arc<FakePage>>,
}

#[derive(Default)]
pub struct FakePage(pub UnsafeCell<Head>);

// SAFETY: each test uses its pages on one thread.
unsafe impl Sync for FakePage {}

impl FakePage {
    /// A mapping that holds one count of the `Arc` until it is unmapped.
    pub fn map(self: &Arc<Self>) -> Mapping {
        unsafe fn unmap(head: NonNull<Head>) {
            // SAFETY: `map` made the pointer with `into_raw`.
            drop(unsafe { Arc::from_raw(head.cast::<FakePage>().as_ptr()) });
        }
        let head = NonNull::new(Arc::into_raw(self.clone()).cast_mut()).unwrap();
        // SAFETY: the `Arc` keeps the page until `unmap`.
        unsafe { Mapping::new(head.cast(), unmap) }
    }
}

impl Fake {
    pub fn new(machine: Machine) -> &'static Fake {
        Box::leak(Box::new(Fake(Mutex::new(machine))))
    }

    pub fn machine(&self) -> MutexGuard<'_, Machine> {
        self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }
}

impl Group {
    fn leader(&self) -> Fd {
        self.members[0].event
    }

    fn hardware(&self) -> impl Iterator<Item = Code> {
        self.members.iter().map(|it| it.code).filter(|code| code.perf_type != perf_type::SOFTWARE)
    }
}

impl Machine {
    pub fn with_cores(cores: &[Core]) -> Machine {
        Machine {
            cores: cores.to_vec(),
            empty_pmu: None,
            taken: 0,
            takes_extended_types: true,
            is_filtered: |_| false,
            refusal: None,
            unknown_config: None,
            reads_fail: false,
            has_pages: false,
            limits: Limits { soft: 1024, hard: 524_288 },
            reads: 0,
            switches: 0,
            most_open: 0,
            racing_starts: 0,
            core: cores[0],
            thread: 1,
            threads: BTreeMap::from([(1, Vec::new())]),
            events: BTreeMap::new(),
        }
    }

    pub fn with_counters(general: u32) -> Machine {
        Machine::with_cores(&[Core {
            design: Design::Plain,
            pmu: perf_type::RAW,
            general,
            width: 0,
        }])
    }

    pub fn descriptors(&self) -> impl ExactSizeIterator<Item = Fd> {
        self.events.keys().copied()
    }

    /// How many hardware events the running thread has enabled.
    pub fn load(&self) -> usize {
        self.threads[&self.thread].iter().filter(|it| it.on).flat_map(Group::hardware).count()
    }

    pub fn move_to(&mut self, pmu: u32) {
        self.core = *self.cores.iter().find(|core| core.pmu == pmu).unwrap();
        self.schedule();
    }

    /// Has the running thread start another.
    pub fn spawn(&mut self) -> ThreadId {
        let inherited = self.threads[&self.thread].iter().filter(|group| group.inherits);
        let mut groups: Vec<_> = inherited.cloned().collect();
        for group in &mut groups {
            (group.enabled, group.running) = (0, 0);
            group.members.iter_mut().for_each(|member| member.count = 0);
        }
        let thread = self.threads.len() as ThreadId + 1;
        self.threads.insert(thread, groups);
        thread
    }

    pub fn switch_to(&mut self, thread: ThreadId) {
        self.thread = thread;
        self.schedule();
    }

    pub fn run(&mut self, nanoseconds: u64) {
        self.run_work(nanoseconds, &Work::USUAL);
    }

    /// Runs the thread. Groups that do not all fit change places every millisecond.
    fn run_work(&mut self, mut nanoseconds: u64, work: &Work) {
        while nanoseconds > 0 {
            let slice = nanoseconds.min(MILLISECOND);
            nanoseconds -= slice;
            let mut groups = std::mem::take(self.groups());
            for group in groups.iter_mut().filter(|group| group.on) {
                let running = slice * u64::from(group.scheduled);
                (group.enabled, group.running) = (group.enabled + slice, group.running + running);
                for member in group.members.iter_mut().filter(|it| !(self.is_filtered)(it.code)) {
                    member.count += running * self.core.count(member.code, work);
                }
            }
            let waiting = |it: &Group| it.on && !it.scheduled && self.runs_here(it);
            if let (MILLISECOND, Some(first)) = (slice, groups.iter().position(waiting)) {
                groups.rotate_left(first);
            }
            *self.groups() = groups;
            self.schedule();
        }
    }

    fn groups(&mut self) -> &mut Vec<Group> {
        self.threads.get_mut(&self.thread).unwrap()
    }

    /// The kind of core that a hardware event is for.
    fn core_of(&self, code: Code) -> Result<Core, Unavailable> {
        let pmu = match (code.perf_type, (code.config >> 32) as u32) {
            (perf_type::HARDWARE | perf_type::CACHE, 0) | (perf_type::RAW, _) => {
                return Ok(self.cores[0]);
            }
            (perf_type::HARDWARE | perf_type::CACHE, pmu) if self.takes_extended_types => pmu,
            (pmu, _) => pmu,
        };
        let is_empty = self.empty_pmu == Some(pmu);
        let missing = if is_empty { Unavailable::Kernel(ENOMEM) } else { Unavailable::NotOffered };
        self.cores.iter().find(|core| core.pmu == pmu).copied().ok_or(missing)
    }

    fn runs_here(&self, group: &Group) -> bool {
        group.hardware().all(|code| self.core_of(code).is_ok_and(|it| it.pmu == self.core.pmu))
    }

    /// Puts the pinned groups on the PMU, then the others until one does not fit.
    fn schedule(&mut self) {
        let cycles = Code { perf_type: perf_type::HARDWARE, config: 0, needs_kernel: false };
        let (mut groups, mut codes) = (std::mem::take(self.groups()), vec![cycles; self.taken]);
        let mut in_order: Vec<_> = groups.iter_mut().collect();
        in_order.sort_by_key(|group| !group.pinned);
        let mut is_full = false;
        for group in &mut in_order {
            let all: Vec<_> = codes.iter().copied().chain(group.hardware()).collect();
            let is_wanted = group.on && self.runs_here(group);
            let is_software = all.len() == codes.len();
            group.scheduled =
                is_wanted && (is_software || !is_full && self.core.assign(&all).is_some());
            is_full |= is_wanted && !group.scheduled && !group.pinned;
            codes = if group.scheduled { all } else { codes };
        }
        let mut registers = self.core.assign(&codes).unwrap().into_iter().skip(self.taken);
        for group in in_order {
            for member in group.members.iter().filter(|it| it.code.perf_type != perf_type::SOFTWARE)
            {
                let register = group.scheduled.then(|| registers.next().unwrap());
                member.head.iter().for_each(|page| publish(page, group, member.count, register));
            }
        }
        *self.groups() = groups;
    }

    /// The group, with the copies that other threads have inherited.
    fn copies(&mut self, leader: Fd) -> impl Iterator<Item = &mut Group> {
        let (_, target, thread) = self.events[&leader];
        let last = if target == Target::CallingThread { thread } else { ThreadId::MAX };
        let groups = self.threads.range_mut(thread..=last).flat_map(|(_, groups)| groups);
        groups.filter(move |group| group.leader() == leader)
    }
}

/// Rewrites an event's page.
fn publish(page: &FakePage, group: &Group, count: u64, register: Option<u32>) {
    // As on real hardware, a register counts up to 0 from far below.
    let value = register.map_or(0, |_| (count % 1000).wrapping_sub(1 << 46));
    register.inspect(|&register| trap::set_register(trap::IMAGINARY + register, value));
    // SAFETY: a read that is under way holds no reference to the page.
    let head = unsafe { &mut *page.0.get() };
    *head = Head {
        lock: head.lock + 2,
        index: register.map_or(0, |register| trap::IMAGINARY + register + 1),
        offset: count.wrapping_sub(value),
        // The kernel need not touch the page of a group that cannot run.
        time_enabled: if group.scheduled { group.enabled } else { head.time_enabled },
        time_running: group.running,
        capabilities: CAN_READ_REGISTER | CAN_TELL_TIME,
        pmc_width: WIDTH,
        ..Head::default()
    };
}

impl Kernel for Fake {
    fn open(&self, code: Code, role: Role, of: Target, lowest: Fd) -> Result<Fd, Unavailable> {
        let machine = &mut *self.machine();
        machine.refusal.map_or(Ok(()), Err)?;
        if machine.unknown_config == Some(code.config) {
            return Err(Unavailable::NotOffered);
        }
        let is_software = code.perf_type == perf_type::SOFTWARE;
        let core = if is_software { machine.core } else { machine.core_of(code)? };
        let last = machine.events.last_key_value().map_or(0, |(&last, _)| last);
        let event = lowest.max(last + 1);
        let thread = if let Target::ThreadAndItsChildren(id) = of { id } else { machine.thread };
        let member = Member { event, code, count: 0, head: None };
        let leader = if let Role::MemberOf(leader) = role {
            let group = machine.copies(leader).next().expect("an open leader");
            assert!(!group.on, "a member joined a running group");
            let codes: Vec<_> = group.hardware().chain((!is_software).then_some(code)).collect();
            core.assign(&codes).ok_or(Unavailable::DoNotFit)?;
            group.members.push(member);
            leader
        } else {
            let (pinned, inherits) = (role == Role::PinnedLeader, of != Target::CallingThread);
            let (on, scheduled, members) = (false, false, vec![member]);
            let group = Group { pinned, inherits, on, scheduled, enabled: 0, running: 0, members };
            machine.threads.get_mut(&thread).unwrap().push(group);
            event
        };
        machine.events.insert(event, (leader, of, thread));
        machine.most_open = machine.most_open.max(machine.events.len());
        Ok(event)
    }

    fn close(&self, event: Fd) {
        let machine = &mut *self.machine();
        let (leader, target, thread) = *machine.events.get(&event).expect("an open event");
        let last = if target == Target::CallingThread { thread } else { ThreadId::MAX };
        if machine.events.contains_key(&leader) && leader != event {
            machine.copies(leader).for_each(|group| group.members.retain(|it| it.event != event));
        } else {
            machine
                .threads
                .range_mut(thread..=last)
                .for_each(|(_, groups)| groups.retain(|it| it.leader() != event));
        }
        machine.events.remove(&event);
        machine.schedule();
    }

    fn switch(&self, leader: Fd, on: bool) {
        let machine = &mut *self.machine();
        machine.switches += 1;
        machine.copies(leader).for_each(|group| group.on = on);
        machine.schedule();
    }

    fn read(&self, leader: Fd, state: &mut GroupRead) -> bool {
        let machine = &mut *self.machine();
        machine.reads += 1;
        // A trial's group is the only one enabled, and has run for a moment when it is read.
        let is_alone = machine.groups().iter().filter(|it| it.on && !it.inherits).count() == 1;
        if is_alone && machine.copies(leader).any(|it| it.pinned && it.on && it.enabled == 0) {
            machine.run_work(1, &Work { additions: [0; 8], ..Work::USUAL });
        }
        *state = GroupRead::ZERO;
        for group in machine.copies(leader) {
            (state.enabled, state.running) =
                (state.enabled + group.enabled, state.running + group.running);
            state.counts.iter_mut().zip(&group.members).for_each(|(sum, it)| *sum += it.count);
        }
        !machine.reads_fail
    }

    fn map(&self, event: Fd) -> Option<Mapping> {
        let machine = &mut *self.machine();
        let page = machine.has_pages.then(Arc::<FakePage>::default)?;
        let mut members = machine.groups().iter_mut().flat_map(|group| &mut group.members);
        members.find(|member| member.event == event)?.head = Some(page.clone());
        machine.schedule();
        Some(page.map())
    }

    fn limits(&self) -> Limits {
        self.machine().limits
    }

    fn thread(&self) -> ThreadId {
        self.machine().thread
    }

    fn threads(&self) -> Option<List<ThreadId>> {
        let machine = &mut *self.machine();
        let threads = heap::collect(machine.threads.keys().copied());
        if machine.racing_starts > 0 {
            machine.racing_starts -= 1;
            machine.spawn();
        }
        Some(threads)
    }

    fn run_known_flops(&self) -> Flops {
        self.machine().run_work(1, &Work::KNOWN_FLOPS);
        Work::KNOWN_FLOPS.flops()
    }
}

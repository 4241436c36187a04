//! Which counters one thread has switched on, and the totals that outlast each lineup.

use super::binding::{Binding, Bound, Tap, TapTerm};
use super::descriptors::Need;
use super::group::{self, Group};
use super::kernel::{Code, Reading, Role};
use super::pmu::Pmu;
use super::spec::{SOFTWARE, Spec, UNITS, Unit};
use crate::event::Term;
use crate::heap::{self, List, Map};
use crate::lock::Lock;
use crate::source::layout::GAP;
use crate::source::{CounterId, CounterSet, Unavailable};

/// How many lineups a thread keeps open while they are switched off.
const BENCH_SEATS: usize = 7;

/// The groups that count a set of lanes.
struct Lineup {
    lanes: CounterSet,
    teams: List<Team>,
    /// Some unit has several groups, which take turns.
    crowded: bool,
}

/// A group in a lineup.
struct Team {
    unit: Unit,
    lanes: CounterSet,
    group: Group,
    /// Where it stood when it was last switched off.
    rest: Reading,
}

/// A lane, and what earlier lineups counted of it.
struct Account {
    spec: Spec,
    count: u64,
    lost: u64,
}

/// One thread's perf counters.
pub struct ThreadPmu {
    pmu: &'static Lock<Pmu>,
    accounts: Map<CounterId, Account>,
    /// How long earlier lineups were switched on.
    enabled: u64,
    live: Option<Lineup>,
    /// Open and switched off, the longest unused first.
    bench: List<Lineup>,
    /// This thread's part of the descriptor budget.
    reserved: usize,
}

impl ThreadPmu {
    pub fn new(pmu: &'static Lock<Pmu>) -> Self {
        let (accounts, bench) = (heap::map(), heap::list());
        ThreadPmu { pmu, accounts, enabled: 0, live: None, bench, reserved: 0 }
    }

    /// Makes sure that the thread can have all of these lanes open, beside its others.
    pub fn admit(&mut self, lanes: &[(CounterId, Spec)]) -> Result<(), Unavailable> {
        let new = heap::collect(lanes.iter().filter(|(lane, _)| !self.accounts.contains_key(lane)));
        let old = self.accounts.values().map(|account| &account.spec);
        let all = old.chain(new.iter().map(|(_, spec)| spec));
        if !self.reserve(all.map(Spec::descriptors).sum(), Need::Essential) {
            return Err(Unavailable::DescriptorBudget);
        }
        let accounts = new.iter().map(|&&(lane, spec)| (lane, Account { spec, count: 0, lost: 0 }));
        self.accounts.extend(accounts);
        Ok(())
    }

    fn reserve(&mut self, total: usize, need: Need) -> bool {
        let more = total.saturating_sub(self.reserved);
        let granted = more == 0 || self.pmu.lock().table.reserve(more, need);
        self.reserved += if granted { more } else { 0 };
        granted
    }

    /// The lanes that have been admitted.
    pub fn admitted(&self) -> CounterSet {
        self.accounts.keys().copied().collect()
    }

    /// Whether the live counters take turns.
    pub fn is_multiplexed(&self) -> bool {
        self.live.as_ref().is_some_and(|live| live.crowded)
    }

    /// Whether the live lineup counts `needed` as well as any could.
    pub fn serves(&self, needed: CounterSet) -> bool {
        self.live.as_ref().is_some_and(|live| live.serves(needed))
    }

    /// Whether `lanes` can all count without taking turns.
    pub fn fits(&self, lanes: CounterSet) -> bool {
        (0..UNITS).all(|unit| self.fits_on(unit, lanes))
    }

    fn fits_on(&self, unit: Unit, lanes: CounterSet) -> bool {
        let codes = self.codes(unit, lanes);
        codes.is_empty() || self.pmu.lock().try_group(unit, codes).is_ok()
    }

    fn terms(&self, unit: Unit, lane: CounterId) -> &'static [Term] {
        self.accounts.get(&lane).map_or(&[], |account| account.spec.0[unit])
    }

    fn codes(&self, unit: Unit, lanes: CounterSet) -> List<Code> {
        group::codes(lanes.iter().flat_map(|lane| self.terms(unit, lane)))
    }

    /// Switches to a lineup that serves `needed`, or to none. Every [`Binding`] must have been
    /// dropped, since the pages that it reads may go.
    pub fn regroup(&mut self, needed: CounterSet) -> Result<(), Unavailable> {
        let before = self.live.as_ref().map_or(CounterSet::EMPTY, |live| live.lanes);
        self.switch_off();
        let lineup = match self.bench.iter().rposition(|lineup| lineup.serves(needed)) {
            Some(seat) => self.bench.remove(seat),
            // Keeping what fits saves switching back for it.
            None if self.fits(before | needed) => self.open(before | needed)?,
            None => self.open(needed)?,
        };
        let table = &mut self.pmu.lock().table;
        lineup.teams.iter().for_each(|team| table.switch(team.group.leader(), true));
        self.live = Some(lineup);
        Ok(())
    }

    /// Notes that these lanes miss what happens from now until a lineup has them again.
    pub fn note_gap(&mut self, lanes: CounterSet) {
        for (_, account) in self.accounts.iter_mut().filter(|(lane, _)| lanes.contains(**lane)) {
            account.lost = account.lost.wrapping_add(GAP);
        }
    }

    /// Benches the live lineup, and books what it counted.
    fn switch_off(&mut self) {
        let Some(mut lineup) = self.live.take() else { return };
        let table = &mut self.pmu.lock().table;
        lineup.teams.iter().for_each(|team| table.switch(team.group.leader(), false));
        let (mut timed, mut longest) = (CounterSet::EMPTY, 0);
        for team in &mut lineup.teams {
            let Some(now) = team.group.read(table) else {
                self.note_gap(team.lanes);
                continue;
            };
            let enabled = now.enabled.wrapping_sub(team.rest.enabled);
            let running = now.running.wrapping_sub(team.rest.running);
            for lane in team.lanes.iter() {
                let Some(account) = self.accounts.get_mut(&lane) else { continue };
                let sum = |reading| team.weighted_sum(account.spec.0[team.unit], reading);
                account.count = account.count.wrapping_add(sum(&now)).wrapping_sub(sum(&team.rest));
                // On a hybrid a lane has a team for each kind of core, all enabled at once.
                let enabled = if timed.contains(lane) { 0 } else { enabled };
                account.lost = account.lost.wrapping_add(enabled).wrapping_sub(running);
            }
            (timed, longest, team.rest) = (timed | team.lanes, longest.max(enabled), now);
        }
        self.enabled = self.enabled.wrapping_add(longest);
        self.bench.push(lineup);
    }

    /// Deals `lanes` into as few groups as first fit gives.
    fn deal(&self, lanes: CounterSet) -> List<(Unit, CounterSet)> {
        let mut teams: List<(Unit, CounterSet)> = heap::list();
        for unit in 0..UNITS {
            let here: CounterSet =
                lanes.iter().filter(|&l| !self.terms(unit, l).is_empty()).collect();
            if !here.is_empty() && self.fits_on(unit, here) {
                teams.push((unit, here));
                continue;
            }
            for lane in here.iter().map(CounterSet::from) {
                let has_room = |team: &&mut (Unit, CounterSet)| {
                    team.0 == unit && self.fits_on(unit, team.1 | lane)
                };
                match teams.iter_mut().find(has_room) {
                    Some(team) => team.1 |= lane,
                    None => teams.push((unit, lane)),
                }
            }
        }
        teams
    }

    fn open(&mut self, lanes: CounterSet) -> Result<Lineup, Unavailable> {
        let teams = self.deal(lanes);
        let crowded = teams.windows(2).any(|pair| pair[0].0 == pair[1].0 && pair[0].0 != SOFTWARE);
        let mut lineup = Lineup { lanes, teams: heap::list(), crowded };
        self.make_room(&lineup, teams.iter().map(|&(unit, on)| self.codes(unit, on).len()).sum());

        let mut pmu = self.pmu.lock();
        for &(unit, lanes) in &teams {
            match Group::open(&mut pmu.table, &self.codes(unit, lanes), Role::Leader) {
                Ok(mut group) => {
                    if unit != SOFTWARE && pmu.user_space_reads().is_ok() {
                        // Without pages, the group is read with a system call.
                        _ = group.map(&pmu.table);
                    }
                    lineup.teams.push(Team { unit, lanes, group, rest: Reading::ZERO });
                }
                Err(cause) => {
                    lineup.close(&mut pmu);
                    return Err(cause);
                }
            }
        }
        Ok(lineup)
    }

    /// Closes the benched lineups that `new` replaces, then others until its descriptors are free.
    fn make_room(&mut self, new: &Lineup, descriptors: usize) {
        while let Some(seat) =
            self.bench.iter().position(|old| new.serves(old.lanes)).or_else(|| {
                let teams = self.bench.iter().flat_map(|lineup| &lineup.teams);
                let total = descriptors + teams.map(|team| team.group.len()).sum::<usize>();
                let seats = self.bench.len();
                (seats > BENCH_SEATS || seats > 0 && !self.reserve(total, Need::Spare)).then_some(0)
            })
        {
            self.bench.remove(seat).close(&mut self.pmu.lock());
        }
    }

    /// How to read `lanes` into readings of `all`, until the next regrouping.
    pub fn bind(&self, lanes: CounterSet, all: CounterSet) -> Option<Binding> {
        let live = self.live.as_ref().filter(|live| live.lanes.covers(lanes))?;
        let (kernel, hybrid) = {
            let mut pmu = self.pmu.lock();
            (pmu.table.kernel, pmu.is_hybrid())
        };
        let bound = lanes.iter().filter_map(|lane| {
            let account = self.accounts.get(&lane)?;
            let roams = hybrid && !account.spec.is_software();
            let mut bound = Bound::new(all.rank(lane), roams);
            (bound.count, bound.lost) = (account.count, account.lost);
            for team in live.teams.iter().filter(|team| team.lanes.contains(lane)) {
                let at_rest = team.weighted_sum(account.spec.0[team.unit], &team.rest);
                bound.count = bound.count.wrapping_sub(at_rest);
            }
            Some(bound)
        });
        let taps = live.teams.iter().filter(|team| !(team.lanes & lanes).is_empty()).map(|team| {
            let places = (team.lanes & lanes).iter().map(|lane| (lane, all.rank(lane)));
            let terms = places.clone().flat_map(|(lane, place)| {
                self.terms(team.unit, lane).iter().filter_map(move |term| {
                    let member = team.group.member(term)?;
                    Some(TapTerm {
                        member,
                        page: team.group.page(member),
                        weight: weight(term),
                        place,
                    })
                })
            });
            Tap {
                leader: team.group.leader(),
                timebase: team.group.timebase(),
                roams: hybrid && team.unit != SOFTWARE,
                rest: (team.rest.enabled, team.rest.running),
                terms: heap::collect(terms),
                places: heap::collect(places.map(|(_, place)| place)),
            }
        });
        Some(Binding::new(kernel, self.enabled, heap::collect(taps), heap::collect(bound)))
    }
}

impl Drop for ThreadPmu {
    fn drop(&mut self) {
        if self.reserved > 0 {
            let mut pmu = self.pmu.lock();
            self.bench.drain(..).chain(self.live.take()).for_each(|lineup| lineup.close(&mut pmu));
            pmu.table.give_back(self.reserved);
        }
    }
}

impl Lineup {
    fn serves(&self, needed: CounterSet) -> bool {
        if self.crowded { self.lanes == needed } else { self.lanes.covers(needed) }
    }

    fn close(self, pmu: &mut Pmu) {
        self.teams.into_inner().into_iter().for_each(|team| team.group.close(&mut pmu.table));
    }
}

impl Team {
    fn weighted_sum(&self, terms: &[Term], reading: &Reading) -> u64 {
        let counts = terms.iter().filter_map(|term| {
            Some(reading.counts[self.group.member(term)?].wrapping_mul(weight(term)))
        });
        counts.fold(0, u64::wrapping_add)
    }
}

/// In two's complement, so that a wrapping product subtracts for a negative one.
fn weight(term: &Term) -> u64 {
    i64::from(term.weight).cast_unsigned()
}

//! Times every kernel many times over, on some number of threads at once.

use std::num::NonZero;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use hwc_runtime::profile::{Bound, Roofs};

use super::kernels::{FlopKernel, Kernels, MemoryKernel, Page, Pattern};
use super::load::{LEAST_CPU_SHARE, Stopwatch};
use super::{PeakError, cpus};

/// Short enough that some trials escape interrupts and other processes.
const TRIAL: Duration = Duration::from_millis(3);
/// The work between two looks at the clock: some tens of microseconds.
const BATCH_ITERATIONS: NonZero<usize> = NonZero::new(10_000).unwrap();
const BATCH_BYTES: usize = 8 << 20;
/// The machine was busy if a typical trial of a roof's kernel reached less than this share of the best.
/// That shows a busy host or sibling hyperthread, which take no CPU time from us.
const LEAST_REPEATABILITY: f64 = 0.7;

pub struct Measured {
    pub roofs: Roofs,
    pub busy: bool,
}

/// A kernel, and for a memory kernel the level and the pages that it sweeps.
#[derive(Clone, Copy)]
enum Case {
    Flops(FlopKernel),
    Memory(MemoryKernel, Bound, usize),
}

impl Case {
    /// Runs a batch, and returns its flops or bytes.
    fn run(&self, pages: &mut [Page]) -> u64 {
        match *self {
            Self::Flops(kernel) => kernel.run(BATCH_ITERATIONS),
            Self::Memory(kernel, level, length) => {
                let sweeps = NonZero::new(BATCH_BYTES / (length * size_of::<Page>()));
                let traffic =
                    kernel.run(&mut pages[..length], sweeps.unwrap_or(NonZero::<usize>::MIN));
                if level == Bound::L1 { traffic.accessed } else { traffic.transferred }
            }
        }
    }
}

/// One thread's part in one trial.
#[derive(Clone, Copy)]
struct Trial {
    work: u64,
    start: Instant,
    end: Instant,
}

impl Trial {
    /// Joins two threads' parts. Threads that took turns get no more than one that ran alone.
    fn beside(self, other: Self) -> Self {
        let (start, end) = (self.start.min(other.start), self.end.max(other.end));
        Self { work: self.work + other.work, start, end }
    }

    fn rate(self) -> f64 {
        self.work as f64 / (self.end - self.start).as_secs_f64()
    }
}

/// What the threads of one measurement share.
struct Team<'a> {
    cases: &'a [Case],
    threads: usize,
    deadline: Instant,
    arrivals: AtomicUsize,
    /// The number of rounds, once the first thread has seen the time run out.
    rounds: OnceLock<usize>,
}

impl Team<'_> {
    /// A barrier that spins: waking from sleep would take a good part of a trial.
    fn meet(&self) {
        let all = (self.arrivals.fetch_add(1, Ordering::AcqRel) / self.threads + 1) * self.threads;
        while self.arrivals.load(Ordering::Acquire) < all {
            thread::yield_now();
        }
    }

    /// Runs rounds of one trial for each case, so that a disturbance does not hit all the trials of
    /// one. Returns the trials, and the share of a CPU that the thread had.
    fn work(&self, is_first: bool, pages: &mut [Page]) -> (Vec<Trial>, f64) {
        let watch = Stopwatch::start();
        let mut trials = Vec::new();
        for round in 1.. {
            let round_began = Instant::now();
            for case in self.cases {
                // The first batch fills the caches, and leaves them as dirty as the last one will.
                case.run(pages);
                self.meet();
                let start = Instant::now();
                let mut trial = Trial { work: 0, start, end: start };
                while trial.end - start < TRIAL {
                    trial.work += case.run(pages);
                    trial.end = Instant::now();
                }
                trials.push(trial);
            }
            if is_first && Instant::now() + round_began.elapsed() > self.deadline {
                _ = self.rounds.set(round);
            }
            self.meet();
            if self.rounds.get() == Some(&round) {
                break;
            }
        }
        (trials, watch.cpu_share())
    }
}

/// Measures for about `time` with a thread for each of `places`, which is pinned if it names a CPU.
/// `sizes` has the bytes that a thread sweeps for each level.
pub fn measure(
    kernels: &Kernels,
    sizes: &[(Bound, u64)],
    places: &[Option<usize>],
    time: Duration,
) -> Result<Measured, PeakError> {
    // A triad needs a page for each of its arrays.
    let pages_of = |bytes: u64| (bytes as usize / size_of::<Page>()).max(3);
    let mut cases = Vec::from_iter(kernels.flops.iter().copied().map(Case::Flops));
    for &(level, bytes) in sizes {
        let suits =
            |it: &&MemoryKernel| it.pattern != Pattern::NonTemporalCopy || level == Bound::Dram;
        let case = |&kernel| Case::Memory(kernel, level, pages_of(bytes));
        cases.extend(kernels.memory.iter().filter(suits).map(case));
    }
    let length = pages_of(sizes.iter().map(|size| size.1).max().unwrap_or(0));
    let team = &Team {
        cases: &cases,
        threads: places.len(),
        deadline: Instant::now() + time,
        arrivals: AtomicUsize::new(0),
        rounds: OnceLock::new(),
    };
    // No thread starts until all exist, or the others would wait for a missing one for ever.
    let all_exist = &OnceLock::<bool>::new();
    let results: Vec<_> = thread::scope(|scope| {
        let spawn = |(index, &place): (usize, &Option<usize>)| {
            let mut pages = Vec::new();
            let refusal = |_| PeakError::Memory((length * size_of::<Page>() * places.len()) as u64);
            pages.try_reserve_exact(length).map_err(refusal)?;
            let work = move || {
                all_exist.wait().then(|| {
                    place.into_iter().for_each(cpus::pin);
                    // Written here, so that the pages are on this CPU's NUMA node.
                    pages.resize(length, Page([1f64.to_bits(); 512]));
                    team.work(index == 0, &mut pages)
                })
            };
            thread::Builder::new().spawn_scoped(scope, work).map_err(PeakError::Thread)
        };
        let threads: Result<Vec<_>, _> = places.iter().enumerate().map(spawn).collect();
        all_exist.get_or_init(|| threads.is_ok());
        let join = |it: thread::ScopedJoinHandle<_>| it.join().expect("a kernel does not panic");
        Ok::<_, PeakError>(threads?.into_iter().filter_map(join).collect())
    })?;

    let rate = |at: usize| {
        results.iter().map(|(trials, _)| trials[at]).reduce(Trial::beside).map_or(0.0, Trial::rate)
    };
    let rates = Vec::from_iter((0..results[0].0.len()).map(rate));
    let cpu_share = results.iter().map(|(_, share)| share).sum::<f64>() / results.len() as f64;
    let mut measured = best_of(&cases, &rates);
    measured.busy |= cpu_share < LEAST_CPU_SHARE;
    Ok(measured)
}

/// `rates` has a rate for each case, round after round.
fn best_of(cases: &[Case], rates: &[f64]) -> Measured {
    let mut ranked = Vec::from_iter(cases.iter().enumerate().map(|(at, case)| {
        let mut rates = Vec::from_iter(rates[at..].iter().copied().step_by(cases.len()));
        rates.sort_by(|a, b| b.total_cmp(a));
        (case, rates[0], rates[rates.len() / 2])
    }));
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut measured = Measured { roofs: Roofs::default(), busy: false };
    for (case, best, median) in ranked {
        let (roofs, name, unit) = match case {
            Case::Flops(kernel) => (&mut measured.roofs.mflops, kernel.roof, 1e6),
            Case::Memory(_, level, _) => (&mut measured.roofs.bytes_per_second, level.name(), 1.0),
        };
        if !roofs.contains_key(name) {
            roofs.insert(name.into(), (best / unit).round());
            measured.busy |= median < LEAST_REPEATABILITY * best;
        }
    }
    measured
}

#[cfg(all(test, any(target_arch = "aarch64", target_arch = "x86_64")))]
mod tests {
    use super::*;

    #[test]
    fn a_roof_is_the_best_trial_of_its_best_kernel_and_is_doubted_if_that_does_not_repeat() {
        let memory = super::super::kernels::detect().unwrap().memory;
        let cases = [(0, Bound::L2), (1, Bound::L2), (0, Bound::Dram)]
            .map(|(kernel, level)| Case::Memory(memory[kernel], level, 3));
        let steady = best_of(&cases, &[10., 95., 30., 80., 100., 5., 10., 90., 29.]);
        let roofs = &steady.roofs.bytes_per_second;
        assert_eq!((roofs["L2"], roofs["DRAM"], steady.busy), (100.0, 30.0, false));
        assert!(best_of(&cases, &[10., 95., 30., 80., 100., 5., 10., 90., 15.]).busy);
    }

    #[test]
    fn threads_add_up_only_while_they_run_at_once() {
        let now = Instant::now();
        let at = |seconds| now + Duration::from_secs(seconds);
        let trial = |start| Trial { work: 100, start: at(start), end: at(start + 1) };
        assert_eq!(trial(0).beside(trial(0)).rate(), 200.0);
        assert_eq!(trial(0).beside(trial(1)).rate(), 100.0);
    }
}

// Each thread's counts, whether it is in hwc's own code, and which scope it is in.
// Valgrind runs one thread at a time, so nothing here needs a lock.
#include "tool.h"

#define NOT_IN_OWN_CODE (~(Addr)0)

typedef struct {
    ULong instructions, flops;
} Work;

typedef struct {
    Counts counts;
    PrivateCaches caches;
    Predictor *predictor;
    // `own_frame`, while another thread runs.
    Addr own_frame;
    // `own_frame` at each signal whose handler is running. It wraps, as a handler need not return.
    Addr interrupted[8];
    UInt signals;
    // Where its latest signal found it, and its count of instructions at its latest system call.
    Addr signalled_at;
    ULong at_last_system_call;
    Bool was_waiting;
    // Its innermost open scope, or 0.
    ULong scope;
    // Its work when `scope` was last set, and what it has lately done in no scope.
    Work at_last_change, unscoped;
} Thread;

typedef struct {
    // What threads in no scope did while this was some thread's innermost scope.
    Work elsewhere;
    // Whether it started, woke or waited for a thread.
    Bool synchronises, has_all_threads;
    ULong last_charged;
} Scope;

// By Valgrind's ThreadId.
static Thread **threads;
static UInt thread_limit;
static Thread *running;
static Counts of_ended_threads;

static Scope *scopes;
static ULong scope_limit;

// The stack pointer with which the running thread entered hwc's own code. A return to above it
// leaves that code.
static Addr own_frame = NOT_IN_OWN_CODE;

static void set_own_frame(Addr frame) {
    own_frame = frame;
    counts = frame == NOT_IN_OWN_CODE ? &running->counts : &discarded;
}

static void leave_own_code(void) { set_own_frame(NOT_IN_OWN_CODE); }

static void note_unscoped_work(void) {
    const ULong *count = running->counts.count;
    Work now = {count[COUNTER_INSTRUCTIONS],
                count[COUNTER_SINGLE_FLOPS] + count[COUNTER_DOUBLE_FLOPS]};
    if (running->scope == 0) {
        running->unscoped.instructions += now.instructions - running->at_last_change.instructions;
        running->unscoped.flops += now.flops - running->at_last_change.flops;
    }
    running->at_last_change = now;
}

// No other thread has changed its scope since the running one got its turn, so the scopes that are
// open now were open during all of that work.
static void charge_unscoped_work(void) {
    static ULong charges;
    note_unscoped_work();
    charges++;
    for (UInt id = 0; running->unscoped.instructions && id < thread_limit; id++) {
        if (!threads[id] || threads[id] == running || threads[id]->scope == 0) continue;
        Scope *scope = &scopes[threads[id]->scope];
        if (scope->last_charged == charges) continue;
        scope->last_charged = charges;
        scope->elsewhere.instructions += running->unscoped.instructions;
        scope->elsewhere.flops += running->unscoped.flops;
    }
    running->unscoped = (Work){0, 0};
}

// The lines of a thread that is in no scope go to an open scope that counts all threads.
static void choose_scope_for_lines(void) {
    running->counts.scope = running->scope;
    for (UInt id = 0; settings.lines && running->counts.scope == 0 && id < thread_limit; id++)
        if (threads[id] && scopes[threads[id]->scope].has_all_threads)
            running->counts.scope = threads[id]->scope;
}

static void enter_scope(ULong scope, Bool has_all_threads) {
    if (UNLIKELY(scope >= scope_limit)) {
        scopes = VG_(realloc)("hwc", scopes, 2 * scope * sizeof(Scope));
        VG_(memset)(scopes + scope_limit, 0, (2 * scope - scope_limit) * sizeof(Scope));
        scope_limit = 2 * scope;
    }
    note_unscoped_work();
    running->scope = scope;
    scopes[scope].has_all_threads |= has_all_threads;
    choose_scope_for_lines();
}

static Thread *thread_of(ThreadId id) {
    if (!threads[id]) {
        threads[id] = NEW(Thread, 1);
        threads[id]->own_frame = NOT_IN_OWN_CODE;
        thread_limit = VG_MAX(thread_limit, id + 1);
    }
    return threads[id];
}

static void equip_running_thread(void) {
    if (settings.models & MODEL_CACHE && !running->caches.data.entries)
        running->caches = new_caches();
    if (settings.models & MODEL_BRANCH && !running->predictor)
        running->predictor = NEW(Predictor, 1);
    caches = running->caches, predictor = running->predictor;
}

static void switch_to(ThreadId id) {
    if (LIKELY(running && running == threads[id])) return;
    if (running) charge_unscoped_work(), running->own_frame = own_frame;
    running = thread_of(id);
    set_own_frame(running->own_frame);
    choose_scope_for_lines();
    equip_running_thread();
}

static void add_counts(Counts *sum, const Counts *more) {
    for (UInt counter = 0; counter < COUNTERS; counter++)
        sum->count[counter] += more->count[counter];
}

static Counts of_all_threads(void) {
    Counts sum = of_ended_threads;
    for (UInt id = 0; id < thread_limit; id++)
        if (threads[id]) add_counts(&sum, &threads[id]->counts);
    return sum;
}

static void end_thread(ThreadId id) {
    Thread *thread = threads[id];
    if (!thread) return;
    if (thread == running) charge_unscoped_work(), running = NULL;
    add_counts(&of_ended_threads, &thread->counts);
    free_caches(&thread->caches);
    if (thread->predictor) VG_(free)(thread->predictor);
    VG_(free)(thread);
    threads[id] = NULL;
}

// A signal handler is the program's code even if it interrupts hwc's, and may have another stack.
static void before_handler(ThreadId id, Int signal, Bool has_own_stack) {
    switch_to(id);
    running->signalled_at = own_frame == NOT_IN_OWN_CODE ? VG_(get_IP)(id) : 0;
    running->was_waiting =
        running->counts.count[COUNTER_INSTRUCTIONS] == running->at_last_system_call;
    running->interrupted[running->signals++ % 8] = own_frame;
    leave_own_code();
}

static void after_handler(ThreadId id, Int signal) {
    switch_to(id);
    set_own_frame(running->interrupted[--running->signals % 8]);
}

static void report_scopes(void) {
    charge_unscoped_work();
    for (ULong id = 1; id < scope_limit; id++) {
        const Scope *scope = &scopes[id];
        add_record((Record){id, 0, 0, FACT_INSTRUCTIONS_ELSEWHERE, scope->elsewhere.instructions});
        add_record((Record){id, 0, 0, FACT_FLOPS_ELSEWHERE, scope->elsewhere.flops});
        add_record((Record){id, 0, 0, FACT_SYNCHRONISES, scope->synchronises});
        add_record((Record){id, 0, 0, FACT_ALL_THREADS, scope->has_all_threads});
    }
}

static void reset_scopes(void) {
    charge_unscoped_work();
    for (ULong id = 1; id < scope_limit; id++) scopes[id].elsewhere = (Work){0, 0};
}

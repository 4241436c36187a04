// The tool's entry points: its start, the program's requests, and what it watches the program do.
#include "tool.h"

#include "link.c"
#include "code.c"
#include "lines.c"
#include "cache.c"
#include "branch.c"
#include "threads.c"
#include "instrument.c"

// Valgrind allows this only during a client request.
static void discard_stale_translations(void) {
    if (LIKELY(!has_stale_translations)) return;
    has_stale_translations = False;
    VG_(discard_translations_safely)(0x1000, ~(SizeT)0xfff, "hwc");
}

static void read_tallies(ULong *out, const Counts *from) {
    const ULong *count = from->count;
    WRITE_TALLIES(out, count)
}

// A signal to send again once the program has moved on, or 0.
static Int postponed;
static ULong blocks_run, postponed_until;

static void resend_signal(void) {
    system_call(__NR_kill, VG_(getpid)(), postponed, 0, 0);
    postponed = 0;
}

// A handler may allocate if it interrupted a wait in the kernel or the program's own executable.
// After some ten million blocks with no such moment, it takes its chance.
static Bool postpone(Int signal) {
    static UInt times;
    Addr address = running->signalled_at;
    if ((address && (running->was_waiting || object_at(address)->own_size)) || ++times > 100) return False;
    postponed = signal, postponed_until = blocks_run + 10000;
    return True;
}

static Bool on_request(ThreadId id, UWord *request, UWord *result) {
    static HChar *pattern;
    switch_to(id);
    *result = 0;
    switch (request[0]) {
    case REQUEST_HELLO:
        if (request[1] != VERSION) break;
        if (!pattern) {
            pattern = NEW(HChar, VG_(strlen)(folder) + sizeof "/" PROFILE_PATTERN);
            VG_(sprintf)(pattern, "%s/%s", folder, PROFILE_PATTERN);
        }
        *result = (UWord)pattern;
        break;
    case REQUEST_READ:
        tell_once(MESSAGE_READ);
        if (request[2]) {
            Counts all = of_all_threads();
            read_tallies((ULong *)request[1], &all);
        } else {
            read_tallies((ULong *)request[1], &running->counts);
        }
        break;
    case REQUEST_ATTRIBUTE:
        if (request[1]) tell_once(MESSAGE_SCOPE);
        enter_scope(request[1], request[2]);
        break;
    case REQUEST_START_MODEL:
        tell(MESSAGE_MODEL, request[1], NULL, 0);
        if (request[1] & ~settings.models) tell(MESSAGE_LATE_MODEL, request[1], NULL, 0);
        start_models(request[1]);
        break;
    case REQUEST_NAME:
        tell(MESSAGE_NAME, request[1], (const void *)request[2], request[3]);
        break;
    case REQUEST_REPORT:
        report_scopes(), report_lines(), flush_records();
        tell(MESSAGE_REPORTED, 0, NULL, 0);
        break;
    case REQUEST_RESET:
        reset_scopes(), reset_lines();
        break;
    case REQUEST_POSTPONE:
        *result = postpone(request[1]);
        break;
    default:
        return False;
    }
    discard_stale_translations();
    return True;
}

static void before_system_call(ThreadId id, UInt number, UWord *arguments, UInt count) {
    switch_to(id);
    running->at_last_system_call = running->counts.count[COUNTER_INSTRUCTIONS];
    if (postponed && number != __NR_rt_sigreturn) resend_signal();
    if (number == __NR_futex || number == __NR_sched_yield || (number == __NR_clone && arguments[0] & VKI_CLONE_THREAD))
        scopes[running->scope].synchronises |= own_frame == NOT_IN_OWN_CODE;
    // The command notices if Valgrind then fails to load the program.
    if (number == __NR_execve) {
        Bool has_path = VG_(am_is_valid_for_client)(arguments[0], 1, VKI_PROT_READ);
        tell_text(MESSAGE_EXEC, has_path ? (const HChar *)arguments[0] : NULL);
    }
}

static void after_system_call(ThreadId id, UInt number, UWord *arguments, UInt count, SysRes result) {
    if (number == __NR_execve) tell(MESSAGE_EXEC_FAILED, 0, NULL, 0);
}

static void on_turn(ThreadId id, ULong blocks) {
    switch_to(id);
    blocks_run = blocks;
    if (UNLIKELY(postponed) && blocks >= postponed_until) resend_signal();
}

static void in_forked_child(ThreadId id) {
    link_open();
    told = 0;
    for (const Object *object = objects; object; object = object->next)
        if (object->own_size) tell_once(MESSAGE_HAS_HWC);
    for (ThreadId other = 0; other < thread_limit; other++)
        if (other != id) end_thread(other);
    switch_to(id);
    reset_scopes(), reset_lines();
}

static Bool on_option(const HChar *option) {
    static const HChar name[] = "--hwc-folder=";
    if (VG_(strncmp)(option, name, sizeof name - 1) != 0) return False;
    folder = option + sizeof name - 1;
    return True;
}

static void print_usage(void) { VG_(printf)("    This tool is started by `hwc simulate`.\n"); }

static void after_options(void) {
    // Chasing can merge both sides of a branch into one block, all of which would be counted.
    VG_(clo_vex_control).guest_chase = False;
    VG_(clo_vex_control).iropt_unroll_thresh = 0;
    known_effects = VG_(HT_construct)("effects"), all_sums = VG_(HT_construct)("sums");
    threads = NEW(Thread *, VG_N_THREADS);
    scopes = NEW(Scope, scope_limit = 64);
    require(folder != NULL);
    link_open();
    tell_text(MESSAGE_START, VG_(getenv)("HWC_EVENTS"));
    hear(&settings, sizeof settings);
    VG_(atfork)(NULL, NULL, in_forked_child);
}

// The linker puts this in place of Valgrind's reader of symbols and debug information. The tool
// uses neither, and reading them takes most of a short run and fails on formats newer than Valgrind.
ULong __wrap_vgPlain_di_notify_mmap(Addr address, Bool allows_own_files, Int descriptor) { return 0; }

static void at_exit(Int status) {}

static void before_options(void) {
    VG_(details_name)("hwc");
    VG_(details_version)(NULL);
    VG_(details_description)("running counts for each thread");
    VG_(details_copyright_author)("");
    VG_(details_bug_reports_to)("hwc");
    VG_(details_avg_translation_sizeB)(400);
    VG_(basic_tool_funcs)(after_options, instrument, at_exit);
    VG_(needs_command_line_options)(on_option, print_usage, print_usage);
    VG_(needs_client_requests)(on_request);
    VG_(needs_syscall_wrapper)(before_system_call, after_system_call);
    VG_(track_new_mem_startup)(on_mapping);
    VG_(track_new_mem_mmap)(on_mapping);
    VG_(track_die_mem_munmap)(forget_objects);
    VG_(track_start_client_code)(on_turn);
    VG_(track_pre_thread_ll_exit)(end_thread);
    VG_(track_pre_deliver_signal)(before_handler);
    VG_(track_post_deliver_signal)(after_handler);
    // The tool reads no register but the stack pointer, so Valgrind need not keep others up to date
    // in compiled code. Generated code, whose handlers of faults may look at them, keeps the default.
    VG_(clo_px_file_backed) = VexRegUpdSpAtMemAccess;
}

VG_DETERMINE_INTERFACE_VERSION(before_options)

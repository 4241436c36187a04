// The tool's entry points: its start, and what it watches the program do.
#include "tool.h"

#include "link.c"
#include "code.c"
#include "lines.c"
#include "cache.c"
#include "branch.c"
#include "threads.c"
#include "requests.c"
#include "instrument.c"

static void before_system_call(ThreadId id, UInt number, UWord *arguments, UInt count) {
    switch_to(id);
    running->at_last_system_call = running->counts.count[COUNTER_INSTRUCTIONS];
    if (postponed && number != __NR_rt_sigreturn) resend_signal();
    if (number == __NR_futex || number == __NR_sched_yield ||
        (number == __NR_clone && arguments[0] & VKI_CLONE_THREAD))
        scopes[running->scope].synchronises |= own_frame == NOT_IN_OWN_CODE;
    // The command notices if Valgrind then fails to load the program.
    if (number == __NR_execve) {
        Bool has_path = VG_(am_is_valid_for_client)(arguments[0], 1, VKI_PROT_READ);
        tell_text(MESSAGE_EXEC, has_path ? (const HChar *)arguments[0] : NULL);
    }
}

static void after_system_call(ThreadId id, UInt number, UWord *arguments, UInt count,
                              SysRes result) {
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
// uses neither, and reading them takes most of a short run and fails on formats newer than
// Valgrind.
ULong __wrap_vgPlain_di_notify_mmap(Addr address, Bool allows_own_files, Int descriptor) {
    return 0;
}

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
    // in compiled code. Generated code, whose handlers of faults may look at them, keeps the
    // default.
    VG_(clo_px_file_backed) = VexRegUpdSpAtMemAccess;
}

VG_DETERMINE_INTERFACE_VERSION(before_options)

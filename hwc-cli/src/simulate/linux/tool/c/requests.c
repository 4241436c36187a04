// The client requests that hwc's library makes of the tool.
#include "tool.h"

// Valgrind allows this only during a client request.
static void discard_stale_translations(void) {
    if (LIKELY(!has_stale_translations)) return;
    has_stale_translations = False;
    VG_(discard_translations_safely)(0x1000, ~(SizeT)0xfff, "hwc");
}

static void read_tallies(ULong *restrict out, const Counts *restrict from) {
    const ULong *count = from->count;
    WRITE_TALLIES(out, count)
}

// The two requests of each end of a scope. Translated code calls this itself, which saves it a
// return to Valgrind's scheduler. Gives 0 for any other request.
static UWord serve_scope_request(const UWord *request) {
    if (request[0] == REQUEST_ATTRIBUTE) {
        if (request[1]) tell_once(MESSAGE_SCOPE);
        enter_scope(request[1], request[2]);
    } else if (request[0] == REQUEST_READ) {
        Counts all;
        tell_once(MESSAGE_READ);
        if (request[2]) all = of_all_threads();
        read_tallies((ULong *)request[1], request[2] ? &all : &running->counts);
    } else {
        return False;
    }
    return True;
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
    if ((address && (running->was_waiting || object_at(address)->own_size)) || ++times > 100)
        return False;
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
        return serve_scope_request(request);
    }
    discard_stale_translations();
    return True;
}

// The connection to the command, which decodes instructions and reads symbols.
#include "tool.h"

// Valgrind's core has this but does not declare it for tools. It moves a descriptor out of the
// program's reach, and closes it on exec.
extern Int VG_(safe_fd)(Int descriptor);

static const HChar *folder;
static Int questions = -1, lifeline = -1;

// Tools are given no sockets.
static Long system_call(Long number, Long first, Long second, Long third, Long fourth) {
#if defined(VGA_amd64)
    register Long r10 __asm__("r10") = fourth, r8 __asm__("r8") = 0, r9 __asm__("r9") = 0;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
#else
    register Long x8 __asm__("x8") = number, x0 __asm__("x0") = first, x1 __asm__("x1") = second;
    register Long x2 __asm__("x2") = third, x3 __asm__("x3") = fourth;
    register Long x4 __asm__("x4") = 0, x5 __asm__("x5") = 0;
    __asm__ volatile("svc 0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
#endif
}

static void require(Bool is_connected) {
    if (is_connected) return;
    VG_(umsg)("Giving up: a process cannot reach `hwc simulate`\n");
    VG_(exit)(2);
}

static Int connect_to_command(void) {
    struct vki_sockaddr_un address = {.sun_family = VKI_AF_UNIX};
    VG_(snprintf)(address.sun_path, sizeof address.sun_path, "%s/" SOCKET_NAME, folder);
    Long socket = system_call(__NR_socket, VKI_AF_UNIX, VKI_SOCK_STREAM, 0, 0), result;
    do result = system_call(__NR_connect, socket, (Long)&address, sizeof address, 0);
    while (result == -VKI_EINTR);
    require(result == 0);
    return VG_(safe_fd)(socket);
}

// Also in a forked child, which must not share its parent's connections.
static void link_open(void) {
    enum { ASYNC = 020000 };
    if (questions >= 0) VG_(close)(questions), VG_(close)(lifeline);
    // Nothing is ever sent on the lifeline. When the command ends, however it does, the kernel
    // closes the other end and so kills this process, even in a system call that would never
    // return.
    lifeline = connect_to_command();
    system_call(__NR_fcntl, lifeline, VKI_F_SETOWN, VG_(getpid)(), 0);
    system_call(__NR_fcntl, lifeline, VKI_F_SETSIG, VKI_SIGKILL, 0);
    system_call(__NR_fcntl, lifeline, VKI_F_SETFL, ASYNC, 0);
    questions = connect_to_command();
}

static void transfer(Long call, Long flags, const void *bytes, SizeT length) {
    while (length > 0) {
        Long done = system_call(call, questions, (Long)bytes, length, flags);
        if (done == -VKI_EINTR) continue;
        require(done > 0);
        bytes = (const UChar *)bytes + done, length -= done;
    }
}

static void tell(ULong message, ULong argument, const void *payload, SizeT length) {
    struct {
        ULong message, process, argument, length;
        UChar start[2048];
    } packet;
    packet.message = message, packet.process = VG_(getpid)();
    packet.argument = argument, packet.length = length;
    // A short message goes in one piece, so that the command wakes once.
    SizeT first = VG_MIN(length, sizeof packet.start);
    VG_(memcpy)(packet.start, payload, first);
    transfer(__NR_sendto, VKI_MSG_NOSIGNAL, &packet, sizeof packet - sizeof packet.start + first);
    transfer(__NR_sendto, VKI_MSG_NOSIGNAL, (const UChar *)payload + first, length - first);
}

static void tell_text(ULong message, const HChar *text) {
    tell(message, 0, text, text ? VG_(strlen)(text) : 0);
}

// The messages that this process has sent of those that are sent once, a bit each.
static ULong told;

static void tell_once(ULong message) {
    if (LIKELY(told >> message & 1)) return;
    told |= 1ULL << message;
    tell(message, 0, NULL, 0);
}

static void hear(void *answer, SizeT length) { transfer(__NR_recvfrom, 0, answer, length); }

// One line of a report: what an instruction, or a whole scope, added to a counter.
typedef struct {
    ULong scope, object, offset, counter, amount;
} Record;

static Record records[1024];
static UInt recorded;

static void flush_records(void) {
    tell(MESSAGE_RECORDS, 0, records, recorded * sizeof(Record));
    recorded = 0;
}

static void add_record(Record record) {
    if (record.amount == 0) return;
    records[recorded++] = record;
    if (recorded == sizeof records / sizeof(Record)) flush_records();
}

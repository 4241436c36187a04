// hwc's Valgrind tool keeps running counts for each thread, as a PMU does. This is what its parts
// share. The command compiles them as one unit, against the Valgrind that is installed.
#ifndef HWC_TOOL_H
#define HWC_TOOL_H

#include "pub_tool_basics.h"
#include "pub_tool_aspacemgr.h"
#include "pub_tool_guest.h"
#include "pub_tool_hashtable.h"
#include "pub_tool_libcassert.h"
#include "pub_tool_libcbase.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_machine.h"
#include "pub_tool_mallocfree.h"
#include "pub_tool_options.h"
#include "pub_tool_threadstate.h"
#include "pub_tool_tooliface.h"
#include "pub_tool_transtab.h"
#include "pub_tool_vki.h"
#include "pub_tool_vkiscnums.h"

// The numbers of counters, requests and messages, which the command writes from their Rust
// definitions. Counters below DECODED_COUNTERS come from the decoder, those below STATIC_COUNTERS
// are known when an instruction is translated, and the rest are the models' outcomes.
#include "generated.h"

#define NEW(type, count) ((type *)VG_(calloc)("hwc", (count), sizeof(type)))

// What the command asks for, in answer to MESSAGE_START.
typedef struct {
    ULong models, lines;
    struct Geometry {
        ULong sets, ways;
    } fetch, data, second, last;
} Settings;

typedef struct {
    ULong count[COUNTERS];
    // The scope whose source lines get these counts, or 0.
    ULong scope;
} Counts;

// What the decoder says of an instruction.
typedef struct {
    UChar length, flags, amount[DECODED_COUNTERS];
} Effect;

// A mapping of a file that holds code.
typedef struct Object {
    struct Object *next;
    Addr start, end;
    // The address of the file's first byte.
    Addr base;
    // The command's number for the file, from 1.
    ULong id;
    // Where hwc's own section is, if the file has one.
    Addr own_start;
    SizeT own_size;
} Object;

// One instruction, or with a `count` above 1 the first of several that always run together.
typedef struct Instruction {
    ULong object, offset;
    UInt count;
    UShort amount[STATIC_COUNTERS];
    // The scope that it last ran in, and its sums there. See lines.c.
    ULong scope;
    struct Sums *sums;
} Instruction;

static Settings settings;

// Where the work of hwc's own code is counted, never to be read.
static Counts discarded;
// What the running thread adds to: its own counts, or `discarded`.
static Counts *counts = &discarded;

#endif

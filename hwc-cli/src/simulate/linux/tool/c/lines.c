// For --lines: what each instruction added to the counts of each scope.
#include "tool.h"

enum { OUTCOMES = COUNTERS - STATIC_COUNTERS };

// Of one Instruction in one scope.
typedef struct Sums {
    struct Sums *next;
    UWord hash;
    const Instruction *instruction;
    ULong scope;
    // How often it ran, with the others of its `count`.
    ULong runs;
    // What the models made of it alone. Made at its first miss.
    ULong *outcomes;
} Sums;

static VgHashTable *all_sums;

static Word compare_sums(const void *first, const void *second) {
    const Sums *a = first, *b = second;
    return a->instruction != b->instruction || a->scope != b->scope;
}

// Translated code calls this only when an instruction runs in another scope than it last did.
static void move_to_scope(Instruction *instruction, ULong scope) {
    Sums wanted = {.hash = (UWord)instruction + scope * 0x9E3779B97F4A7C15,
                   .instruction = instruction,
                   .scope = scope};
    Sums *sums = VG_(HT_gen_lookup)(all_sums, &wanted, compare_sums);
    if (!sums) {
        sums = VG_(perm_malloc)(sizeof wanted, vg_alignof(Sums));
        *sums = wanted;
        VG_(HT_add_node)(all_sums, sums);
    }
    instruction->scope = scope, instruction->sums = sums;
}

// Counts an outcome of a model. `instruction` is null without --lines.
static inline void count_outcome(Instruction *instruction, UInt counter, ULong amount) {
    counts->count[counter] += amount;
    if (!instruction) return;
    if (instruction->scope != counts->scope) move_to_scope(instruction, counts->scope);
    if (!instruction->sums->outcomes) instruction->sums->outcomes = NEW(ULong, OUTCOMES);
    instruction->sums->outcomes[counter - STATIC_COUNTERS] += amount;
}

static void report_lines(void) {
    VG_(HT_ResetIter)(all_sums);
    for (const Sums *sums; (sums = VG_(HT_Next)(all_sums));) {
        if (sums->scope == 0) continue;
        const Instruction *first = sums->instruction;
        for (const Instruction *it = first; sums->runs && it < first + first->count; it++)
            for (UInt counter = 0; counter < STATIC_COUNTERS; counter++)
                add_record((Record){sums->scope, it->object, it->offset, counter,
                                    sums->runs * it->amount[counter]});
        for (UInt i = 0; sums->outcomes && i < OUTCOMES; i++)
            add_record((Record){sums->scope, first->object, first->offset, STATIC_COUNTERS + i,
                                sums->outcomes[i]});
    }
}

static void reset_lines(void) {
    VG_(HT_ResetIter)(all_sums);
    for (Sums *sums; (sums = VG_(HT_Next)(all_sums));) {
        sums->runs = 0;
        if (sums->outcomes) VG_(memset)(sums->outcomes, 0, OUTCOMES * sizeof(ULong));
    }
}

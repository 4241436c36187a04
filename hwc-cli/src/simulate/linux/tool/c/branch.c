// The branch model. Conditional branches have McFarling's gshare predictor: two-bit saturating
// counters, chosen by the branch's address and the latest outcomes. An indirect jump or call is
// predicted to go where it last went, and a return is always predicted.
#include "tool.h"

enum { INDEX_BITS = 14, HISTORY_BITS = 8, TARGETS = 1024 };

typedef struct {
    UChar confidence[1 << INDEX_BITS];
    UWord history;
    Addr targets[TARGETS];
} Predictor;

// That of the running thread.
static Predictor *predictor;

static void model_condition(Addr address, UWord taken, Instruction *instruction) {
    UWord index = address ^ predictor->history << (INDEX_BITS - HISTORY_BITS);
    UChar *confidence = &predictor->confidence[index % (1 << INDEX_BITS)];
    Bool is_miss = (*confidence >= 2) != taken;
    *confidence += taken ? *confidence < 3 : -(*confidence > 0);
    predictor->history = predictor->history << 1 | taken;
    if (is_miss) count_outcome(instruction, COUNTER_CONDITIONAL_MISSES, 1);
}

static void model_target(Addr address, Addr target, Instruction *instruction) {
    Addr *last = &predictor->targets[address % TARGETS];
    if (*last != target) count_outcome(instruction, COUNTER_INDIRECT_MISSES, 1);
    *last = target;
}

// Adds the counting to each block of code that Valgrind translates.
//
// Instructions that always run together are a run. Their amounts are added up here, so a run costs
// one addition for each counter that it changes, and a call for each thing that a model must see.
#include "tool.h"

// The register that points to a client request, and how a function's stack pointer at its entry
// compares with that after its return: on x86-64 the return pops its address.
#if defined(VGA_amd64)
#define REQUEST_REGISTER guest_RAX
#define HAS_RETURNED Iop_CmpLT64U
#else
#define REQUEST_REGISTER guest_X4
#define HAS_RETURNED Iop_CmpLE64U
#endif

typedef void (*ModelFunction)(Addr, UWord, Instruction *);

// A call of a model that is due at the end of the run.
typedef struct {
    ModelFunction function;
    IRExpr *address, *argument, *guard;
    UInt instruction;
} ModelCall;

// Valgrind puts at most 100 instructions in a block.
enum { MOST_INSTRUCTIONS = 128, MOST_CALLS = 512 };

static struct {
    IRSB *out;
    Instruction instructions[MOST_INSTRUCTIONS];
    ModelCall calls[MOST_CALLS];
    UInt length, call_count;
    // The last line of code that the cache model was told of.
    ULong fetched;
} run;

static IRExpr *word(HWord value) { return mkIRExpr_HWord(value); }

static void emit(IRStmt *statement) { addStmtToIRSB(run.out, statement); }

static IRExpr *compute(IRExpr *expression) {
    IRTemp result = newIRTemp(run.out->tyenv, typeOfIRExpr(run.out->tyenv, expression));
    emit(IRStmt_WrTmp(result, expression));
    return IRExpr_RdTmp(result);
}

static IRExpr *binary(IROp operation, IRExpr *a, IRExpr *b) {
    return compute(IRExpr_Binop(operation, a, b));
}
static IRExpr *load(IRExpr *address) { return compute(IRExpr_Load(Iend_LE, Ity_I64, address)); }
static IRExpr *field(IRExpr *base, SizeT offset) {
    return offset ? binary(Iop_Add64, base, word(offset)) : base;
}
static IRExpr *choose(IRExpr *condition, IRExpr *yes, IRExpr *no) {
    return compute(IRExpr_ITE(condition, yes, no));
}

static void emit_add(IRExpr *address, ULong amount) {
    emit(IRStmt_Store(Iend_LE, address, binary(Iop_Add64, load(address), word(amount))));
}

static void emit_call(IRExpr *guard, void *function, IRExpr **arguments) {
    IRDirty *call = unsafeIRDirty_0_N(0, "hwc", VG_(fnptr_to_fnentry)(function), arguments);
    call->guard = guard;
    emit(IRStmt_Dirty(call));
}

static IRExpr *running_counts(void) { return load(word((HWord)&counts)); }

// Ends the run, and adds it to the Counts that `target` points to.
static void end_run(IRExpr *target) {
    for (UInt counter = 0; counter < STATIC_COUNTERS; counter++) {
        ULong amount = 0;
        for (UInt i = 0; i < run.length; i++) amount += run.instructions[i].amount[counter];
        if (amount) emit_add(field(target, counter * sizeof(ULong)), amount);
    }

    Instruction *kept = NULL;
    if (settings.lines && run.length) {
        kept = VG_(perm_malloc)(run.length * sizeof(Instruction), vg_alignof(Instruction));
        VG_(memcpy)(kept, run.instructions, run.length * sizeof(Instruction));
        kept->count = run.length;
        IRExpr *scope = load(field(target, offsetof(Counts, scope)));
        IRExpr *has_moved = binary(Iop_CmpNE64, scope, load(word((HWord)&kept->scope)));
        emit_call(has_moved, move_to_scope, mkIRExprVec_2(word((HWord)kept), scope));
        emit_add(field(load(word((HWord)&kept->sums)), offsetof(Sums, runs)), 1);
    }

    for (const ModelCall *call = run.calls; call < run.calls + run.call_count; call++) {
        IRExpr *nobody = word((HWord)&discarded),
               *instruction = word(kept ? (HWord)&kept[call->instruction] : 0);
        IRExpr *is_wanted =
            binary(Iop_CmpNE64, call->guard ? choose(call->guard, target, nobody) : target, nobody);
        emit_call(is_wanted, call->function,
                  mkIRExprVec_3(call->address, call->argument, instruction));
    }
    run.length = run.call_count = 0;
}

static void end_run_if_any(void) {
    if (run.length) end_run(running_counts());
}

// Adds an instruction to the run, with no amounts yet.
static Instruction *extend_run(const Object *object, Addr address) {
    if (run.length == MOST_INSTRUCTIONS) end_run_if_any();
    // No scope has the number ~0, so its first run looks up its sums.
    run.instructions[run.length] = (Instruction){
        .object = object->id, .offset = address - object->base, .count = 1, .scope = ~0ULL};
    return &run.instructions[run.length++];
}

// The instruction that is being translated.
static struct {
    const Object *object;
    Addr address;
    const Effect *effect;
    Bool has_read, has_written;
} current;

// Its entry in the run. An exit in the middle of an instruction splits it over two runs.
static Instruction *current_entry(void) {
    if (run.call_count + 2 > MOST_CALLS) end_run_if_any();
    return run.length ? &run.instructions[run.length - 1]
                      : extend_run(current.object, current.address);
}

static void call_model(ModelFunction function, IRExpr *address, IRExpr *argument, IRExpr *guard) {
    UInt instruction = current_entry() - run.instructions;
    run.calls[run.call_count++] = (ModelCall){function, address, argument, guard, instruction};
}

static void add_effect(void) {
    Instruction *entry = current_entry();
    for (UInt counter = 0; counter < DECODED_COUNTERS; counter++)
        entry->amount[counter] = current.effect->amount[counter];
}

static void begin_instruction(const Object *object, Addr address, UInt length) {
    current.object = object, current.address = address, current.effect = effect_of(address, length);
    current.has_read = current.has_written = False;
    extend_run(object, address);
    if (!(current.effect->flags & FLAG_REPEATS)) add_effect();
    if (settings.models & MODEL_CACHE && (address + length - 1) >> LINE_BITS != run.fetched) {
        run.fetched = (address + length - 1) >> LINE_BITS;
        call_model(model_fetch, word(address), word(length), NULL);
    }
}

// Valgrind runs an instruction with a `rep` prefix once for each turn, and a CPU counts it once.
// So it is counted only by a jump, under `guard`, that does not go back to it.
static void count_last_turn(IRExpr *guard, const IRConst *destination) {
    if (!(current.effect->flags & FLAG_REPEATS) || destination->Ico.U64 == current.address) return;
    add_effect();
    end_run(guard ? choose(guard, running_counts(), word((HWord)&discarded)) : running_counts());
}

static void note_access(Bool writes, IRExpr *address, UInt size, IRExpr *guard) {
    Bool *has_accessed = writes ? &current.has_written : &current.has_read;
    current_entry()->amount[writes ? COUNTER_WRITES : COUNTER_READS] += !*has_accessed;
    *has_accessed = True;
    if (guard) call_model(count_guarded_bytes, address, word(size), guard);
    else current_entry()->amount[COUNTER_BYTES] += size;
    // A non-temporal store goes to memory past the caches, and reads nothing.
    if (writes && current.effect->flags & FLAG_STREAMS)
        current_entry()->amount[COUNTER_STREAMED_BYTES] += size;
    else call_model(writes ? model_write : model_read, address, word(size), guard);
}

static UInt size_of(IRExpr *value) { return sizeofIRType(typeOfIRExpr(run.out->tyenv, value)); }

static void note_accesses(const IRStmt *statement) {
    switch (statement->tag) {
    case Ist_WrTmp: {
        IRExpr *value = statement->Ist.WrTmp.data;
        if (value->tag == Iex_Load) note_access(False, value->Iex.Load.addr, size_of(value), NULL);
        break;
    }
    case Ist_Store:
        note_access(True, statement->Ist.Store.addr, size_of(statement->Ist.Store.data), NULL);
        break;
    case Ist_LoadG: {
        const IRLoadG *it = statement->Ist.LoadG.details;
        IRType widened, loaded;
        typeOfIRLoadGOp(it->cvt, &widened, &loaded);
        note_access(False, it->addr, sizeofIRType(loaded), it->guard);
        break;
    }
    case Ist_StoreG: {
        const IRStoreG *it = statement->Ist.StoreG.details;
        note_access(True, it->addr, size_of(it->data), it->guard);
        break;
    }
    case Ist_CAS: {
        // A locked addition is a load and then this, but reads memory only once.
        const IRCAS *it = statement->Ist.CAS.details;
        UInt size = size_of(it->dataLo) * (it->dataHi ? 2 : 1);
        if (!current.has_read) note_access(False, it->addr, size, NULL);
        note_access(True, it->addr, size, NULL);
        break;
    }
    case Ist_LLSC: {
        IRExpr *stored = statement->Ist.LLSC.storedata;
        UInt size = size_of(stored ? stored : IRExpr_RdTmp(statement->Ist.LLSC.result));
        note_access(stored != NULL, statement->Ist.LLSC.addr, size, NULL);
        break;
    }
    case Ist_Dirty: {
        const IRDirty *it = statement->Ist.Dirty.details;
        if (it->mFx == Ifx_Read || it->mFx == Ifx_Modify)
            note_access(False, it->mAddr, it->mSize, it->guard);
        if (it->mFx == Ifx_Write || it->mFx == Ifx_Modify)
            note_access(True, it->mAddr, it->mSize, it->guard);
        break;
    }
    default:
        break;
    }
}

static void before_exit(const IRStmt *exit) {
    IRJumpKind kind = exit->Ist.Exit.jk;
    // These stand for faults, such as that of a misaligned operand, so the run goes on past them.
    if (kind == Ijk_SigSEGV || kind == Ijk_SigBUS) return;
    Bool is_branch =
        HAS_DECODER ? current.effect->amount[COUNTER_CONDITIONAL_BRANCHES] : kind == Ijk_Boring;
    if (settings.models & MODEL_BRANCH && is_branch) {
        current_entry()->amount[COUNTER_PREDICTIONS] = 1;
        call_model(model_condition, word(current.address),
                   compute(IRExpr_Unop(Iop_1Uto64, exit->Ist.Exit.guard)), NULL);
    }
    end_run_if_any();
    count_last_turn(exit->Ist.Exit.guard, exit->Ist.Exit.dst);
}

static Bool is_own(const Object *object, Addr address) {
    return address - object->own_start < object->own_size;
}

// If the block may end by calling hwc, the statement from which it only sets up that call.
static Int start_of_call(const IRSB *in, const Object *object) {
    Bool is_direct = in->next->tag == Iex_Const;
    if (!object->own_size || in->jumpkind != Ijk_Call) return -1;
    if (is_direct && !is_own(object, in->next->Iex.Const.con->Ico.U64)) return -1;
    Int start = -1;
    for (Int i = in->stmts_used - 1; i >= 0 && in->stmts[i]->tag != Ist_Exit; i--) {
        const IRStmt *it = in->stmts[i];
        if (it->tag != Ist_IMark) continue;
        if (start >= 0 &&
            !(effect_of(it->Ist.IMark.addr, it->Ist.IMark.len)->flags & FLAG_SETS_ARGUMENT))
            break;
        start = i;
    }
    return start;
}

static void count_program_block(const IRSB *in, Int first, const Object *object,
                                const VexGuestLayout *layout) {
    Int call = start_of_call(in, object);
    run.fetched = 0;
    for (Int i = first; i < in->stmts_used; i++) {
        IRStmt *statement = in->stmts[i];
        if (i == call) end_run_if_any();
        if (statement->tag == Ist_IMark)
            begin_instruction(object, statement->Ist.IMark.addr, statement->Ist.IMark.len);
        else if (statement->tag == Ist_Exit) before_exit(statement);
        else if (settings.models & MODEL_CACHE) note_accesses(statement);
        emit(statement);
    }

    Bool is_direct = in->next->tag == Iex_Const;
    if (settings.models & MODEL_BRANCH && !is_direct &&
        (in->jumpkind == Ijk_Boring || in->jumpkind == Ijk_Call))
        call_model(model_target, word(current.address), in->next, NULL);
    if (call >= 0) {
        IRExpr *calls_hwc =
            binary(Iop_CmpLT64U, binary(Iop_Sub64, in->next, word(object->own_start)),
                   word(object->own_size));
        end_run(choose(calls_hwc, word((HWord)&discarded), running_counts()));
    }
    end_run_if_any();
    if (is_direct) count_last_turn(NULL, in->next->Iex.Const.con);
}

static IRExpr *stack_pointer(const VexGuestLayout *layout) {
    return compute(IRExpr_Get(layout->offset_SP, Ity_I64));
}

// Most code that hwc runs first is never run by the program, and is quicker with no counting. What
// both run, such as `memcpy`, is translated again when the program gets to it.
static void translate_again_if(IRExpr *condition, Addr block, const VexGuestLayout *layout) {
    emit(IRStmt_Put(offsetof(VexGuestArchState, guest_CMSTART), word(block)));
    emit(IRStmt_Put(offsetof(VexGuestArchState, guest_CMLEN), word(1)));
    emit(IRStmt_Exit(condition, Ijk_InvalICache, IRConst_U64(block), layout->offset_IP));
}

// Goes straight on to `next` if the block's client request is one that needs no scheduler.
static void serve_in_place(IRConst *next, const VexGuestLayout *layout) {
    IRExpr *request = compute(IRExpr_Get(offsetof(VexGuestArchState, REQUEST_REGISTER), Ity_I64));
    IRTemp is_served = newIRTemp(run.out->tyenv, Ity_I64);
    emit(IRStmt_Dirty(unsafeIRDirty_1_N(
        is_served, 0, "hwc", VG_(fnptr_to_fnentry)(serve_scope_request), mkIRExprVec_1(request))));
    emit(IRStmt_Exit(binary(Iop_CmpNE64, IRExpr_RdTmp(is_served), word(0)), Ijk_Boring, next,
                     layout->offset_IP));
}

static IRSB *instrument(VgCallbackClosure *closure, IRSB *in, const VexGuestLayout *layout,
                        const VexGuestExtents *extents, const VexArchInfo *host, IRType guest_word,
                        IRType host_word) {
    const Object *object = object_at(extents->base[0]);
    switch_to(closure->tid);
    equip_running_thread();
    run.out = deepCopyIRSBExceptStmts(in);
    // What comes before the first instruction is Valgrind's check that the code has not changed.
    Int first = 0;
    while (first < in->stmts_used && in->stmts[first]->tag != Ist_IMark) emit(in->stmts[first++]);
    if (first == in->stmts_used) return run.out;

    Bool is_entry_point = is_own(object, extents->base[0]);
    if (is_entry_point || own_frame != NOT_IN_OWN_CODE) {
        IRExpr *is_from_program =
            binary(Iop_CmpEQ64, load(word((HWord)&own_frame)), word(NOT_IN_OWN_CODE));
        if (is_entry_point)
            emit_call(is_from_program, set_own_frame, mkIRExprVec_1(stack_pointer(layout)));
        else translate_again_if(is_from_program, closure->nraddr, layout);
        for (Int i = first; i < in->stmts_used; i++) emit(in->stmts[i]);
        if (in->jumpkind == Ijk_ClientReq && in->next->tag == Iex_Const)
            serve_in_place(in->next->Iex.Const.con, layout);
    } else {
        count_program_block(in, first, object, layout);
    }

    // Any function may be the one that returns from hwc, after a tail call.
    if (in->jumpkind == Ijk_Ret)
        emit_call(binary(HAS_RETURNED, load(word((HWord)&own_frame)), stack_pointer(layout)),
                  leave_own_code, mkIRExprVec_0());
    return run.out;
}

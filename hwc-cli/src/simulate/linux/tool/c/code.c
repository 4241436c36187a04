// What is known of the program's code: which file it is from, and what each instruction does.
#include "tool.h"

static Object *objects;

// Whether some translations were made before a model that now runs.
static Bool has_stale_translations;

static void start_models(ULong models) {
    has_stale_translations |= (models & ~settings.models) != 0;
    settings.models |= models;
}

static const Object *object_at(Addr address) {
    static const Object generated;
    for (Object *object = objects; object; object = object->next)
        if (object->start <= address && address <= object->end) return object;

    const NSegment *segment = VG_(am_find_nsegment)(address);
    const HChar *path = segment && segment->kind == SkFileC ? VG_(am_get_filename)(segment) : NULL;
    if (!path) return &generated;
    struct {
        ULong id, own_offset, own_size, models;
    } answer;
    tell_text(MESSAGE_OBJECT, path);
    hear(&answer, sizeof answer);
    start_models(answer.models);
    if (answer.own_size) tell_once(MESSAGE_HAS_HWC);

    Object *object = NEW(Object, 1);
    Addr base = segment->start - segment->offset;
    *object = (Object){objects,   segment->start,           segment->end,   base,
                       answer.id, base + answer.own_offset, answer.own_size};
    return objects = object;
}

static void forget_objects(Addr start, SizeT length) {
    for (Object **link = &objects, *object; (object = *link);) {
        if (object->start < start + length && start <= object->end) {
            *link = object->next;
            VG_(free)(object);
        } else {
            link = &object->next;
        }
    }
}

// A file is looked at as soon as it is mapped, so that the models it asks for start early.
static void on_mapping(Addr start, SizeT length, Bool reads, Bool writes, Bool runs,
                       ULong debug_info) {
    forget_objects(start, length);
    if (runs) object_at(start);
}

// Effects are kept by an instruction's bytes, not by its address, so code that is generated,
// changed or unloaded needs no special case.
enum { LONGEST = 15 };
typedef struct Known {
    struct Known *next;
    UWord hash;
    // The length, then the bytes.
    union {
        UChar bytes[1 + LONGEST];
        ULong words[2];
    } key;
    Effect effect;
} Known;

static VgHashTable *known_effects;

static Word compare_known(const void *first, const void *second) {
    const Known *a = first, *b = second;
    return a->key.words[0] != b->key.words[0] || a->key.words[1] != b->key.words[1];
}

static Known known_as(Addr address, UInt length) {
    Known known = {.key.words = {0, 0}};
    known.key.bytes[0] = length;
    for (UInt i = 0; i < length; i++) known.key.bytes[1 + i] = ((const UChar *)address)[i];
    known.hash = known.key.words[0] + known.key.words[1] * 0x9E3779B97F4A7C15;
    return known;
}

static const Known *remember(Known known, Effect effect) {
    Known *kept = VG_(HT_gen_lookup)(known_effects, &known, compare_known);
    if (kept) return kept;
    kept = VG_(perm_malloc)(sizeof known, vg_alignof(Known));
    *kept = known, kept->effect = effect;
    VG_(HT_add_node)(known_effects, kept);
    return kept;
}

static const Effect *effect_of(Addr address, UInt length) {
    static const Effect plain = {.amount[COUNTER_INSTRUCTIONS] = 1};
    // Only a client request, which Valgrind takes as one instruction, is longer than the longest.
    if (!HAS_DECODER || length > LONGEST) return &plain;
    Known wanted = known_as(address, length);
    const Known *known = VG_(HT_gen_lookup)(known_effects, &wanted, compare_known);
    if (known) return &known->effect;

    // A question costs two context switches, so it asks about the code that follows too.
    enum { WINDOW = 384 };
    static Effect effects[WINDOW];
    SizeT window = VG_MIN(WINDOW, VG_PGROUNDUP(address + length) - address);
    ULong count;
    tell(MESSAGE_DECODE, 0, (const void *)address, window);
    hear(&count, sizeof count);
    hear(effects, count * sizeof(Effect));
    for (UInt i = 0; i < count; address += effects[i++].length)
        remember(known_as(address, effects[i].length), effects[i]);
    return &remember(wanted, count ? effects[0] : plain)->effect;
}

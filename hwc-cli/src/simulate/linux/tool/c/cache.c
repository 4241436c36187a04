// The cache model: set-associative caches that evict the least recently used line, allocate on a
// write and write back. Each thread has its own first and second levels, and all share the last.
#include "tool.h"

typedef struct {
    struct Geometry geometry;
    // `sets - 1` if that is a mask, which spares a division. Otherwise 0.
    ULong mask;
    // For each set, its entries from the most recently used: a line's number, doubled, plus DIRTY.
    // No program maps line 0, so 0 is an empty entry.
    ULong *entries;
} Cache;

enum { DIRTY = 1, LEVELS = 3 };

typedef struct {
    Cache fetch, data, second;
} PrivateCaches;

// Those of the running thread.
static PrivateCaches caches;
static Cache last_level;

static Cache new_cache(struct Geometry geometry) {
    ULong mask = geometry.sets & (geometry.sets - 1) ? 0 : geometry.sets - 1;
    return (Cache){geometry, mask, NEW(ULong, geometry.sets * geometry.ways)};
}

static PrivateCaches new_caches(void) {
    if (!last_level.entries) last_level = new_cache(settings.last);
    return (PrivateCaches){new_cache(settings.fetch), new_cache(settings.data),
                           new_cache(settings.second)};
}

static void free_caches(PrivateCaches *old) {
    if (!old->data.entries) return;
    VG_(free)(old->fetch.entries), VG_(free)(old->data.entries), VG_(free)(old->second.entries);
    old->data.entries = NULL;
}

static inline ULong *set_of(const Cache *cache, ULong line) {
    ULong set = LIKELY(cache->mask) ? line & cache->mask : line % cache->geometry.sets;
    return cache->entries + set * cache->geometry.ways;
}

static inline Cache *outer_cache(UInt level) { return level == 1 ? &caches.second : &last_level; }

// A dirty line leaves `level` and goes outwards until a cache has it. That is no use of the line,
// so it keeps its place in the order of eviction.
static void write_back(UInt level, ULong line, Instruction *instruction) {
    for (;; level++) {
        count_outcome(instruction, COUNTER_L1_WRITE_BACKS + level, 1);
        if (level + 1 == LEVELS) return;
        const Cache *cache = outer_cache(level + 1);
        ULong *set = set_of(cache, line);
        for (UInt way = 0; way < cache->geometry.ways; way++) {
            if (set[way] >> 1 == line) {
                set[way] |= DIRTY;
                return;
            }
        }
    }
}

// Uses a line, and gives the number of levels that missed it.
static inline UInt use_line(const Cache *cache, ULong line, ULong dirty, Instruction *instruction) {
    for (UInt level = 0; level < LEVELS; cache = outer_cache(++level), dirty = 0) {
        ULong *set = set_of(cache, line), moved = line << 1 | dirty;
        for (UInt way = 0; way < cache->geometry.ways; way++) {
            ULong entry = set[way];
            set[way] = moved, moved = entry;
            if (entry >> 1 == line) {
                set[0] |= entry & DIRTY;
                return level;
            }
        }
        if (moved & DIRTY) write_back(level, moved >> 1, instruction);
    }
    return LEVELS;
}

// An access that spans lines misses once at a level, though it may bring in several lines.
// `misses` is the first of three counters, one for each level.
static __attribute__((noinline)) void use_lines(const Cache *first, Addr address, UWord size,
                                                Instruction *instruction, UInt misses) {
    UInt deepest = 0;
    for (ULong line = address >> LINE_BITS; line <= (address + size - 1) >> LINE_BITS; line++) {
        UInt missed = use_line(first, line, misses == COUNTER_L1_WRITE_MISSES, instruction);
        for (UInt level = 0; level < missed && misses != COUNTER_L1_FETCH_MISSES; level++)
            count_outcome(instruction, COUNTER_L1_FILLS + level, 1);
        deepest = VG_MAX(deepest, missed);
    }
    for (UInt level = 0; level < deepest; level++) count_outcome(instruction, misses + level, 1);
}

// Most accesses are to the line of their set that was used last, which changes no order.
static inline void use_memory(const Cache *first, Addr address, UWord size,
                              Instruction *instruction, UInt misses) {
    ULong *set = set_of(first, address >> LINE_BITS);
    if (LIKELY(*set >> 1 == (address + size - 1) >> LINE_BITS && size <= 1 << LINE_BITS)) {
        if (misses == COUNTER_L1_WRITE_MISSES) *set |= DIRTY;
    } else {
        use_lines(first, address, size, instruction, misses);
    }
}

// Translated code calls these, unless the code is hwc's own.
static void model_fetch(Addr address, UWord size, Instruction *instruction) {
    use_memory(&caches.fetch, address, size, instruction, COUNTER_L1_FETCH_MISSES);
}

static void model_read(Addr address, UWord size, Instruction *instruction) {
    use_memory(&caches.data, address, size, instruction, COUNTER_L1_READ_MISSES);
}

static void model_write(Addr address, UWord size, Instruction *instruction) {
    use_memory(&caches.data, address, size, instruction, COUNTER_L1_WRITE_MISSES);
}

// The bytes of an access that may not happen, such as one lane of a masked load.
static void count_guarded_bytes(Addr address, UWord size, Instruction *instruction) {
    count_outcome(instruction, COUNTER_GUARDED_BYTES, size);
}

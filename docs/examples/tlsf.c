/* A vramsim plugin: Two-Level Segregated Fit (Masmano, Ripoll, Crespo and Real, 2004).
 *
 *     cc -O2 -shared -fPIC $(pkg-config --cflags vramsim) tlsf.c -o tlsf.so
 *     vramsim replay TRACE -p ./tlsf.so,region:128MiB --check
 *
 * Free blocks are kept in lists by size class: the power of two, then one of 16 steps within it.
 * Bitmaps say which lists hold anything, so allocating and freeing take constant time.
 *
 * The GPU runs behind the program, so a freed block is safe only for the stream that had it; and a
 * graph needs the memory of its pool for as long as it lives. So each stream has an arena of its
 * own in each pool, and memory passes between arenas only through the driver.
 */
#include <stdlib.h>

#include <vramsim/policy.h>

enum {
    ALIGNMENT = 256,
    LEVELS = 64,
    STEP_BITS = 4,
    STEPS = 1 << STEP_BITS
};

/* The records live on the host. The memory that they describe is only a range of addresses. */
typedef struct block {
    uint64_t address;
    uint64_t size;
    bool is_free;
    struct arena *arena;
    struct block *below; /* neighbours in the region */
    struct block *above;
    struct block *previous; /* in its size class, or among the live blocks */
    struct block *next;
} block;

typedef struct arena {
    vs_stream stream;
    vs_pool pool;
    bool may_release; /* in the default pool, or in one that was abandoned */
    uint64_t used_levels;
    uint32_t used_steps[LEVELS];
    block *lists[LEVELS][STEPS];
    struct arena *next;
} arena;

typedef struct tlsf {
    vs_device *device;
    vs_error *error;
    uint64_t region_size;
    bool flushes_when_full;
    uint64_t retries;
    arena *arenas;
    block *live;
} tlsf;

/* Options */

enum {
    REGION,
    FLUSH_WHEN_FULL
};

static const vs_option options[] = {
    [REGION] = {"region", VS_OPTION_SIZE, "64MiB", "the least to ask of the driver at a time",
                .minimum = 2 * VS_MIB, .maximum = 1024 * VS_GIB},
    [FLUSH_WHEN_FULL] = {"flush_when_full", VS_OPTION_BOOL, "True",
                         .help = "release idle regions and try again when the driver refuses"},
    {0},
};

/* Size classes */

typedef struct size_class {
    unsigned level;
    unsigned step;
} size_class;

static uint64_t round_up(uint64_t size, uint64_t multiple)
{
    return (size + multiple - 1) / multiple * multiple;
}

static size_class class_of(uint64_t size)
{
    unsigned level = 63 - (unsigned)__builtin_clzll(size);
    return (size_class){level, (unsigned)(size >> (level - STEP_BITS)) % STEPS};
}

/* The lowest size, from `size` up, at which a class begins. Any block of that class fits. */
static uint64_t class_boundary(uint64_t size)
{
    return round_up(size, UINT64_C(1) << (class_of(size).level - STEP_BITS));
}

static void push(block **list, block *item)
{
    item->previous = NULL;
    item->next = *list;
    if (item->next)
        item->next->previous = item;
    *list = item;
}

static void detach(block **list, block *item)
{
    if (item->previous)
        item->previous->next = item->next;
    else
        *list = item->next;
    if (item->next)
        item->next->previous = item->previous;
}

static void insert_free(block *item)
{
    arena *home = item->arena;
    size_class at = class_of(item->size);
    item->is_free = true;
    push(&home->lists[at.level][at.step], item);
    home->used_steps[at.level] |= 1U << at.step;
    home->used_levels |= UINT64_C(1) << at.level;
}

static void remove_free(block *item)
{
    arena *home = item->arena;
    size_class at = class_of(item->size);
    item->is_free = false;
    detach(&home->lists[at.level][at.step], item);
    if (!home->lists[at.level][at.step])
        home->used_steps[at.level] &= ~(1U << at.step);
    if (!home->used_steps[at.level])
        home->used_levels &= ~(UINT64_C(1) << at.level);
}

static block *find_free(const arena *home, uint64_t size)
{
    size_class at = class_of(class_boundary(size));
    uint32_t steps = home->used_steps[at.level] & (~0U << at.step);
    if (!steps) {
        uint64_t levels = home->used_levels & (~UINT64_C(1) << at.level);
        if (!levels)
            return NULL;
        at.level = (unsigned)__builtin_ctzll(levels);
        steps = home->used_steps[at.level];
    }
    return home->lists[at.level][__builtin_ctz(steps)];
}

/* Splitting and merging */

static vs_status split(tlsf *self, block *item, uint64_t size)
{
    block *rest = malloc(sizeof *rest);
    if (!rest)
        return vs_fail_no_memory(self->error);
    *rest = (block){item->address + size, item->size - size, .arena = item->arena, .below = item,
                    .above = item->above};
    if (rest->above)
        rest->above->below = rest;
    item->above = rest;
    item->size = size;
    insert_free(rest);
    return VS_OK;
}

/* `low` absorbs its upper neighbour. Neither may be in a list. */
static void merge(block *low)
{
    block *high = low->above;
    low->size += high->size;
    low->above = high->above;
    if (low->above)
        low->above->below = low;
    free(high);
}

/* The driver */

static vs_status add_region(tlsf *self, arena *home, uint64_t size)
{
    size = class_boundary(size);
    size = round_up(size > self->region_size ? size : self->region_size, 2 * VS_MIB);
    uint64_t address = 0;
    VS_TRY(self->device->allocate(self->device, size, &address));
    block *whole = malloc(sizeof *whole);
    if (!whole)
        return vs_fail_no_memory(self->error);
    *whole = (block){.address = address, .size = size, .arena = home};
    insert_free(whole);
    return VS_OK;
}

static vs_status release_idle_regions(tlsf *self, block *list)
{
    for (block *item = list, *next = NULL; item; item = next) {
        next = item->next;
        if (item->below || item->above)
            continue;
        VS_TRY(self->device->free(self->device, item->address));
        remove_free(item);
        free(item);
    }
    return VS_OK;
}

/* The callbacks */

static vs_status flush(void *state, vs_pool pool)
{
    tlsf *self = state;
    for (arena *home = self->arenas; home; home = home->next) {
        if (!home->may_release || (pool != 0 && home->pool != pool))
            continue;
        for (unsigned i = 0; i < LEVELS * STEPS; i++)
            VS_TRY(release_idle_regions(self, home->lists[i / STEPS][i % STEPS]));
    }
    return VS_OK;
}

static vs_status change_pool(void *state, vs_pool pool, vs_pool_change change)
{
    const tlsf *self = state;
    for (arena *home = self->arenas; home; home = home->next) {
        if (home->pool == pool && change != VS_POOL_LEAVE)
            home->may_release = change == VS_POOL_ABANDON;
    }
    return VS_OK;
}

/* NULL if the host is out of memory. */
static arena *arena_for(tlsf *self, const vs_request *request)
{
    for (arena *home = self->arenas; home; home = home->next) {
        if (home->stream == request->stream && home->pool == request->pool)
            return home;
    }
    arena *added = malloc(sizeof *added);
    if (added) {
        *added = (arena){request->stream, request->pool, request->pool == 0, .next = self->arenas};
        self->arenas = added;
    }
    return added;
}

static vs_status grow(tlsf *self, arena *home, uint64_t size)
{
    vs_status status = add_region(self, home, size);
    if (status != VS_DEVICE_FULL || !self->flushes_when_full)
        return status;
    self->retries++;
    VS_TRY(flush(self, 0));
    return add_region(self, home, size);
}

static vs_status allocate(void *state, const vs_request *request, vs_placement *placement)
{
    tlsf *self = state;
    arena *home = arena_for(self, request);
    if (!home)
        return vs_fail_no_memory(self->error);
    uint64_t size = round_up(request->size, ALIGNMENT);
    block *item = find_free(home, size);
    while (!item) {
        VS_TRY(grow(self, home, size));
        item = find_free(home, size);
    }
    remove_free(item);
    push(&self->live, item);
    if (item->size > size)
        VS_TRY(split(self, item, size));
    *placement = (vs_placement){item->address, item->size, {.pointer = item}};
    return VS_OK;
}

static vs_status free_block(void *state, vs_handle handle, vs_stream stream)
{
    tlsf *self = state;
    block *item = handle.pointer;
    (void)stream;
    detach(&self->live, item);
    if (item->above && item->above->is_free) {
        remove_free(item->above);
        merge(item);
    }
    if (item->below && item->below->is_free) {
        item = item->below;
        remove_free(item);
        merge(item);
    }
    insert_free(item);
    return VS_OK;
}

static void read_counters(void *state, vs_policy_counters *counters)
{
    const tlsf *self = state;
    counters->retries = self->retries;
}

static vs_status create(const vs_policy_config *config, void **state)
{
    tlsf *self = calloc(1, sizeof *self);
    if (!self)
        return vs_fail_no_memory(config->error);
    self->device = config->device;
    self->error = config->error;
    self->region_size = config->values[REGION].number;
    self->flushes_when_full = config->values[FLUSH_WHEN_FULL].flag;
    *state = self;
    return VS_OK;
}

static void free_records(block *list)
{
    while (list) {
        block *next = list->next;
        free(list);
        list = next;
    }
}

static void destroy(void *state)
{
    tlsf *self = state;
    free_records(self->live);
    for (arena *home = self->arenas, *next = NULL; home; home = next) {
        next = home->next;
        for (unsigned i = 0; i < LEVELS * STEPS; i++)
            free_records(home->lists[i / STEPS][i % STEPS]);
        free(home);
    }
    free(self);
}

VS_PLUGIN = {
    .abi = VS_POLICY_ABI,
    .size = sizeof(vs_policy),
    .name = "tlsf",
    .summary = "two-level segregated fit, in constant time",
    .options = options,
    .create = create,
    .destroy = destroy,
    .allocate = allocate,
    .free = free_block,
    .flush = flush,
    .change_pool = change_pool,
    .counters = read_counters,
};

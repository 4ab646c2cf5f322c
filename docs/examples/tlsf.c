/* A vramsim plugin: Two-Level Segregated Fit (Masmano, Ripoll, Crespo and Real, 2004).
 *
 *     cc -O2 -shared -fPIC $(pkg-config --cflags vramsim) tlsf.c -o tlsf.so
 *     vramsim replay TRACE -p ./tlsf.so,region:128MiB --check
 *
 * Free blocks are kept in lists by size class: the power of two, then one of 16 steps within it.
 * Bitmaps say which lists hold anything, so allocating and freeing take constant time.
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
    struct block *below; /* neighbours in the region */
    struct block *above;
    struct block *previous; /* in its size class, or among the live blocks */
    struct block *next;
} block;

typedef struct tlsf {
    vs_device *device;
    vs_error *error;
    uint64_t region_size;
    bool flushes_when_full;
    uint64_t retries;
    uint64_t used_levels;
    uint32_t used_steps[LEVELS];
    block *lists[LEVELS][STEPS];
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

static void insert_free(tlsf *self, block *item)
{
    size_class at = class_of(item->size);
    item->is_free = true;
    push(&self->lists[at.level][at.step], item);
    self->used_steps[at.level] |= 1U << at.step;
    self->used_levels |= UINT64_C(1) << at.level;
}

static void remove_free(tlsf *self, block *item)
{
    size_class at = class_of(item->size);
    item->is_free = false;
    detach(&self->lists[at.level][at.step], item);
    if (!self->lists[at.level][at.step])
        self->used_steps[at.level] &= ~(1U << at.step);
    if (!self->used_steps[at.level])
        self->used_levels &= ~(UINT64_C(1) << at.level);
}

static block *find_free(const tlsf *self, uint64_t size)
{
    size_class at = class_of(class_boundary(size));
    uint32_t steps = self->used_steps[at.level] & (~0U << at.step);
    if (!steps) {
        uint64_t levels = self->used_levels & (~UINT64_C(1) << at.level);
        if (!levels)
            return NULL;
        at.level = (unsigned)__builtin_ctzll(levels);
        steps = self->used_steps[at.level];
    }
    return self->lists[at.level][__builtin_ctz(steps)];
}

/* Splitting and merging */

static vs_status split(tlsf *self, block *item, uint64_t size)
{
    block *rest = malloc(sizeof *rest);
    if (!rest)
        return vs_fail_no_memory(self->error);
    *rest = (block){item->address + size, item->size - size, .below = item, .above = item->above};
    if (rest->above)
        rest->above->below = rest;
    item->above = rest;
    item->size = size;
    insert_free(self, rest);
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

static vs_status add_region(tlsf *self, uint64_t size)
{
    size = class_boundary(size);
    size = round_up(size > self->region_size ? size : self->region_size, 2 * VS_MIB);
    uint64_t address = 0;
    VS_TRY(self->device->allocate(self->device, size, &address));
    block *whole = malloc(sizeof *whole);
    if (!whole)
        return vs_fail_no_memory(self->error);
    *whole = (block){.address = address, .size = size};
    insert_free(self, whole);
    return VS_OK;
}

static vs_status release_idle_regions(tlsf *self, block *list)
{
    for (block *item = list, *next = NULL; item; item = next) {
        next = item->next;
        if (item->below || item->above)
            continue;
        VS_TRY(self->device->free(self->device, item->address));
        remove_free(self, item);
        free(item);
    }
    return VS_OK;
}

/* The callbacks */

static vs_status flush(void *state, vs_pool pool)
{
    tlsf *self = state;
    (void)pool;
    for (unsigned level = 0; level < LEVELS; level++) {
        for (unsigned step = 0; step < STEPS; step++)
            VS_TRY(release_idle_regions(self, self->lists[level][step]));
    }
    return VS_OK;
}

static vs_status grow(tlsf *self, uint64_t size)
{
    vs_status status = add_region(self, size);
    if (status != VS_DEVICE_FULL || !self->flushes_when_full)
        return status;
    self->retries++;
    VS_TRY(flush(self, 0));
    return add_region(self, size);
}

static vs_status allocate(void *state, const vs_request *request, vs_placement *placement)
{
    tlsf *self = state;
    uint64_t size = round_up(request->size, ALIGNMENT);
    block *item = find_free(self, size);
    while (!item) {
        VS_TRY(grow(self, size));
        item = find_free(self, size);
    }
    remove_free(self, item);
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
        remove_free(self, item->above);
        merge(item);
    }
    if (item->below && item->below->is_free) {
        item = item->below;
        remove_free(self, item);
        merge(item);
    }
    insert_free(self, item);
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
    for (unsigned level = 0; level < LEVELS; level++) {
        for (unsigned step = 0; step < STEPS; step++)
            free_records(self->lists[level][step]);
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
    .counters = read_counters,
};

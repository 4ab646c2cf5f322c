/* The key `vramsim`, which the recorder in tools/record writes. docs/recording.md lists its
 * items. The room of a simulated snapshot comes in the same form, under VS_SIMULATION_KEY. An item
 * that is missing or of the wrong kind is taken as unknown. */
#include "base/arith.h"
#include "base/text.h"
#include "import/simulation.h"
#include "import/snapshot/extras.h"

enum {
    MOST_COUNTERS = 1000 /* PyTorch has about 130, and each lookup passes all of them */
};

static vs_value find_gpu(const vs_recording *recording, const char *key)
{
    const vs_snapshot *snapshot = recording->snapshot;
    vs_value added = vs_snapshot_get(snapshot, recording->root, key);
    vs_value gpus = vs_snapshot_get(snapshot, added, "gpus");
    for (size_t i = 0; i < vs_snapshot_length(snapshot, gpus); i++) {
        vs_value gpu = vs_snapshot_item(snapshot, gpus, i);
        uint64_t number;
        if (vs_value_number(vs_snapshot_get(snapshot, gpu, "gpu"), &number) &&
            number == (uint64_t)recording->gpu->number)
            return gpu;
    }
    return (vs_value){0};
}

bool vs_is_from_recorder(const vs_recording *recording)
{
    return find_gpu(recording, "vramsim").tag == VS_VALUE_DICT;
}

bool vs_recorded_retries(const vs_recording *recording, uint64_t *retries)
{
    const vs_snapshot *snapshot = recording->snapshot;
    vs_value recorded = find_gpu(recording, "vramsim");
    vs_value stats = vs_snapshot_get(snapshot, recorded, "memory_stats");
    if (!vs_value_number(vs_snapshot_get(snapshot, stats, "num_alloc_retries"), retries))
        return false;
    uint64_t forgotten;
    if (vs_value_number(vs_snapshot_get(snapshot, recorded, "retries_forgotten"), &forgotten)) {
        *retries += forgotten;
        return true;
    }
    /* Without that item, the counters must show that no reset came after the first entry. */
    uint64_t counted = 0;
    uint64_t requests = 0;
    (void)vs_value_number(vs_snapshot_get(snapshot, stats, "allocation.all.allocated"), &counted);
    for (size_t i = 0; i < recording->entry_count; i++)
        requests += recording->entries[i].action == VS_ACTION_ALLOC;
    return counted >= requests;
}

static bool is_request(const vs_entry *entry)
{
    return entry->action == VS_ACTION_ALLOC || entry->action == VS_ACTION_FREE_REQUESTED ||
           entry->action == VS_ACTION_OOM;
}

/* Each call is given as the number of requests after it, oldest first. A call with no request
 * before it fell out of the ring buffer. */
vs_status vs_read_recorded_flushes(vs_recording *recording, vs_interjections *interjections)
{
    const vs_snapshot *snapshot = recording->snapshot;
    vs_value calls = vs_snapshot_get(snapshot, find_gpu(recording, "vramsim"), "empty_cache");
    size_t entry = recording->entry_count;
    uint64_t passed = 0; /* requests from `entry` on */
    for (size_t i = vs_snapshot_length(snapshot, calls); i-- > 0;) {
        uint64_t after;
        if (!vs_value_number(vs_snapshot_item(snapshot, calls, i), &after))
            continue;
        while (entry > 0 && (passed < after || !is_request(&recording->entries[entry - 1])))
            passed += is_request(&recording->entries[--entry]);
        if (entry == 0)
            break;
        vs_interjection flush = {.time_us = recording->entries[entry - 1].time_us,
                                 .earliest_entry = entry,
                                 .position = i,
                                 .kind = VS_EVENT_EMPTY_CACHE};
        if (!VS_PUSH(interjections, flush))
            return vs_fail_no_memory(recording->error);
    }
    return VS_OK;
}

static uint64_t read_size(const vs_snapshot *snapshot, vs_value dict, const char *key)
{
    uint64_t size;
    bool is_size = vs_value_number(vs_snapshot_get(snapshot, dict, key), &size);
    return is_size && size < VS_SIZE_LIMIT ? size : 0;
}

/* Memory outside the allocator comes and goes, and was read only at the end. So the capacity must
 * also hold the peak, and fit any sign of a full card. */
static void read_room(const vs_snapshot *snapshot, vs_value recorded, uint64_t *facts)
{
    vs_value fraction = vs_snapshot_get(snapshot, recorded, "memory_fraction");
    uint64_t capacity = read_size(snapshot, recorded, "capacity");
    facts[VS_FACT_TOTAL_MEMORY] = read_size(snapshot, recorded, "total_memory");
    facts[VS_FACT_OUTSIDE] = read_size(snapshot, recorded, "outside");
    if (fraction.tag == VS_VALUE_REAL && fraction.real > 0 && fraction.real < 1)
        facts[VS_FACT_LIMIT] = (uint64_t)(fraction.real * (double)facts[VS_FACT_TOTAL_MEMORY]);
    if (facts[VS_FACT_LIMIT] > 0 && facts[VS_FACT_CAPACITY_HIGH] > 0)
        facts[VS_FACT_LIMITED] = facts[VS_FACT_LIMIT] < capacity;
    if (capacity == 0)
        return;
    capacity = vs_max(capacity, facts[VS_FACT_PEAK_RESERVED]);
    if (facts[VS_FACT_CAPACITY_HIGH] > 0 && !facts[VS_FACT_LIMITED])
        capacity = vs_min(capacity, facts[VS_FACT_CAPACITY_HIGH]);
    facts[VS_FACT_CAPACITY] = capacity;
}

/* A simulation knew its room, so the signs of pressure have no range left to suggest. */
static void read_simulated_room(const vs_recording *recording)
{
    const vs_snapshot *snapshot = recording->snapshot;
    vs_value simulated = find_gpu(recording, VS_SIMULATION_KEY);
    uint64_t *facts = recording->gpu->facts;
    if (simulated.tag != VS_VALUE_DICT)
        return;
    uint64_t capacity = facts[VS_FACT_CAPACITY] = read_size(snapshot, simulated, "capacity");
    uint64_t limit = facts[VS_FACT_LIMIT] = read_size(snapshot, simulated, "limit");
    facts[VS_FACT_TOTAL_MEMORY] = read_size(snapshot, simulated, "total_memory");
    if (facts[VS_FACT_CAPACITY_LOW] == 0 || (!capacity && !limit))
        return;
    facts[VS_FACT_LIMITED] = limit && (!capacity || limit < capacity);
    facts[VS_FACT_CAPACITY_LOW] = facts[VS_FACT_CAPACITY_HIGH] =
        facts[VS_FACT_LIMITED] ? limit : capacity;
}

static vs_status read_counters(vs_recording *recording, vs_value stats)
{
    const vs_snapshot *snapshot = recording->snapshot;
    size_t count = vs_min(vs_snapshot_length(snapshot, stats), MOST_COUNTERS);
    for (size_t i = 0; i < count; i++) {
        vs_value key = vs_snapshot_key(snapshot, stats, i);
        vs_value value = vs_snapshot_get(snapshot, stats, vs_snapshot_text(snapshot, key, ""));
        vs_counter counter;
        if (key.tag != VS_VALUE_STRING || !vs_value_number(value, &counter.value))
            continue;
        counter.name = vs_copy_string(recording->copier, (uint32_t)key.id);
        if (counter.name == VS_NONE || !VS_PUSH(&recording->gpu->counters, counter))
            return vs_fail_no_memory(recording->error);
    }
    return VS_OK;
}

static uint32_t read_pool_flag(const vs_snapshot *snapshot, vs_value pool, const char *key,
                               uint32_t flag)
{
    return vs_value_is_true(vs_snapshot_get(snapshot, pool, key)) ? flag : 0;
}

/* The program's MemPools. One that no request used is not in the trace. */
static void read_pools(vs_recording *recording, vs_value list)
{
    const vs_snapshot *snapshot = recording->snapshot;
    vs_gpu *gpu = recording->gpu;
    for (size_t i = 0; i < vs_snapshot_length(snapshot, list); i++) {
        vs_value pool = vs_snapshot_item(snapshot, list, i);
        vs_value pair = vs_snapshot_get(snapshot, pool, "id");
        uint64_t id[2] = {0};
        for (size_t part = 0; part < 2; part++)
            (void)vs_value_number(vs_snapshot_item(snapshot, pair, part), &id[part]);
        uint32_t number = vs_intern_find(&gpu->pool_ids, id, sizeof id);
        if (number != VS_NONE && number != 0)
            gpu->pools.items[number].flags =
                read_pool_flag(snapshot, pool, "custom_allocator", VS_POOL_CUSTOM_ALLOCATOR) |
                read_pool_flag(snapshot, pool, "use_on_oom", VS_POOL_USE_ON_OOM) |
                read_pool_flag(snapshot, pool, "no_split", VS_POOL_NO_SPLIT);
    }
}

static vs_status read_platform(vs_recording *recording)
{
    const vs_snapshot *snapshot = recording->snapshot;
    vs_value added = vs_snapshot_get(snapshot, recording->root, "vramsim");
    const char *name = vs_snapshot_text(snapshot, vs_snapshot_get(snapshot, added, "platform"), "");
    if (vs_platform_named(name) == VS_PLATFORM_UNKNOWN)
        return VS_OK;
    return vs_trace_set(recording->trace, VS_PROPERTY_PLATFORM, name, recording->error);
}

/* "2.11.0+cu130" is release 2.11. */
static vs_status read_release(vs_recording *recording)
{
    const vs_snapshot *snapshot = recording->snapshot;
    vs_value added = vs_snapshot_get(snapshot, recording->root, "vramsim");
    char release[16];
    vs_copy_text(release, sizeof release,
                 vs_snapshot_text(snapshot, vs_snapshot_get(snapshot, added, "torch"), ""));
    size_t major = strspn(release, "0123456789");
    size_t minor = release[major] == '.' ? strspn(release + major + 1, "0123456789") : 0;
    if (major == 0 || minor == 0)
        return VS_OK;
    release[major + 1 + minor] = '\0';
    VS_TRY(vs_trace_set(recording->trace, VS_PROPERTY_OLDEST_VERSION, release, recording->error));
    return vs_trace_set(recording->trace, VS_PROPERTY_NEWEST_VERSION, release, recording->error);
}

vs_status vs_read_extras(vs_recording *recording)
{
    const vs_snapshot *snapshot = recording->snapshot;
    read_simulated_room(recording);
    vs_value recorded = find_gpu(recording, "vramsim");
    if (recorded.tag != VS_VALUE_DICT)
        return VS_OK;
    vs_value name = vs_snapshot_get(snapshot, recorded, "name");
    if (name.tag == VS_VALUE_STRING) {
        recording->gpu->name = vs_copy_string(recording->copier, (uint32_t)name.id);
        if (recording->gpu->name == VS_NONE)
            return vs_fail_no_memory(recording->error);
    }
    read_room(snapshot, recorded, recording->gpu->facts);
    VS_TRY(read_counters(recording, vs_snapshot_get(snapshot, recorded, "memory_stats")));
    read_pools(recording, vs_snapshot_get(snapshot, recorded, "pools"));
    VS_TRY(read_platform(recording));
    return read_release(recording);
}

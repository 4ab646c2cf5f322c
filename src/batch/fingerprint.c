#include "batch/fingerprint.h"

#include <string.h>

#include "base/arith.h"
#include "base/sha256.h"
#include "device/address_space.h"
#include "trace/trace.h"

/* Every list is preceded by its length, so that no two traces give the same words. */
typedef struct hasher {
    vs_sha256 hash;
    uint64_t base; /* of addresses */
    uint64_t words[512];
    size_t count;
} hasher;

static void flush(hasher *all)
{
    vs_sha256_add(&all->hash, all->words, all->count * sizeof *all->words);
    all->count = 0;
}

static inline void add(hasher *all, uint64_t word)
{
    if (all->count == VS_COUNT_OF(all->words))
        flush(all);
    all->words[all->count++] = word;
}

/* 0 is unknown, wherever the others lie. */
static void add_address(hasher *all, uint64_t address)
{
    add(all, address ? address - all->base : 0);
}

static void add_bytes(hasher *all, const void *bytes, size_t size)
{
    add(all, size);
    flush(all);
    vs_sha256_add(&all->hash, bytes, size);
}

static void add_text(hasher *all, const char *text)
{
    add_bytes(all, text, strlen(text));
}

static void add_table(hasher *all, const vs_interner *table)
{
    add(all, table->entries.count);
    for (uint32_t id = 0; id < table->entries.count; id++)
        add_bytes(all, vs_interned_bytes(table, id), vs_interned_size(table, id));
}

static void add_whole_trace(hasher *all, const vs_trace *trace)
{
    add(all, (uint64_t)trace->edits << 32 | trace->flags);
    add(all, trace->platform);
    add(all, trace->gpus.count > 1);
    for (vs_property property = 0; property < VS_PROPERTY_COUNT; property++)
        add_text(all, vs_trace_property(trace, property));
    add(all, trace->notes.count);
    VS_EACH (note, &trace->notes)
        add_text(all, vs_stacks_string(&trace->stacks, *note));
    /* A custom pool on any GPU rules out expandable segments on all. */
    uint32_t pool_flags = 0;
    VS_EACH (gpu, &trace->gpus) {
        VS_EACH (pool, &(*gpu)->pools)
            pool_flags |= pool->flags;
    }
    add(all, pool_flags);
}

static void add_setting(hasher *all, const vs_gpu *gpu)
{
    add_bytes(all, gpu->facts, sizeof gpu->facts);
    add(all, gpu->streams.count);
    add(all, gpu->pools.count);
    VS_EACH (pool, &gpu->pools) {
        add_bytes(all, pool->id, sizeof pool->id);
        add(all, pool->flags);
    }
    add(all, gpu->initial_blocks.count);
    VS_EACH (block, &gpu->initial_blocks)
        add(all, block->block_size << 1 | block->pending);
    add(all, gpu->initial_segments.count);
    VS_EACH (segment, &gpu->initial_segments) {
        add_address(all, segment->address);
        add_address(all, segment->reservation);
        add(all, segment->size);
        add(all, (uint64_t)segment->stream << 32 | segment->pool);
        add(all, segment->flags);
    }
}

static void add_history(hasher *all, const vs_gpu *gpu, bool with_stacks)
{
    add(all, gpu->allocations.count);
    VS_EACH (block, &gpu->allocations) {
        uint64_t stack = with_stacks ? block->stack : 0;
        add(all, block->size);
        add_address(all, block->address);
        add(all, stack << 32 | (uint64_t)block->stream << 16 | block->pool);
    }
    add(all, gpu->events.count);
    VS_EACH (event, &gpu->events) {
        uint64_t subject = with_stacks || event->kind != VS_EVENT_MARK ? event->subject : 0;
        add(all, subject << 32 | (uint64_t)event->stream << 16 | (uint64_t)event->kind << 8 |
                     event->mode);
    }
    add(all, gpu->observations.count);
    VS_EACH (seen, &gpu->observations) {
        add_address(all, seen->address);
        add(all, seen->size);
        add(all, (uint64_t)seen->event << 32 | (uint64_t)seen->stream << 8 | seen->kind);
    }
}

typedef struct extent {
    uint64_t lowest;
    uint64_t end;
} extent;

static void widen(extent *used, uint64_t address, uint64_t size)
{
    if (address)
        *used = (extent){vs_min(used->lowest, address),
                         vs_max(used->end, vs_add_saturating(address, size))};
}

/* The ranks of a job usually have the same layout, each at a random place. */
static uint64_t find_base(const vs_gpu *gpu)
{
    extent used = {UINT64_MAX, 0};
    VS_EACH (block, &gpu->allocations)
        widen(&used, block->address, block->size);
    VS_EACH (seen, &gpu->observations)
        widen(&used, seen->address, seen->size);
    VS_EACH (segment, &gpu->initial_segments) {
        widen(&used, segment->address, segment->size);
        widen(&used, segment->reservation, 0);
    }
    return used.end ? vs_space_base_of(used.lowest, used.end) : 0;
}

vs_fingerprint vs_fingerprint_of(const vs_trace *trace, size_t gpu_index, vs_sameness sameness)
{
    const vs_gpu *gpu = trace->gpus.items[gpu_index];
    bool is_for_analysis = sameness == VS_SAME_FIGURES;
    hasher all = {.base = is_for_analysis ? find_base(gpu) : 0};
    vs_sha256_start(&all.hash);
    add(&all, all.base != 0);
    add_whole_trace(&all, trace);
    add_setting(&all, gpu);
    bool with_stacks = is_for_analysis || gpu->final_failure != VS_NONE;
    add_history(&all, gpu, with_stacks);
    if (with_stacks) {
        add_table(&all, &trace->stacks.strings);
        add_table(&all, &trace->stacks.frames);
        add_table(&all, &trace->stacks.stacks);
    }
    flush(&all);
    vs_fingerprint fingerprint;
    vs_sha256_finish(&all.hash, fingerprint.text);
    return fingerprint;
}

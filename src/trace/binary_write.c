/* Encoding a trace: the magic, a version byte, then one checksummed zstd frame of varints. */
#include <string.h>
#include <zstd.h>

#include "base/sha256.h"
#include "trace/binary.h"

enum {
    CHUNK_SIZE = 128 * 1024,
    LONGEST_VARINT = 10,
    FILE_LEVEL = 3, /* of zstd */
    QUICK_LEVEL = 2
};

/* The body is hashed and compressed a chunk at a time, so it is never all in memory. */
typedef struct encoder {
    ZSTD_CCtx *compressor;
    vs_sha256 hash;
    vs_buffer *out;
    size_t filled;
    uint8_t chunk[CHUNK_SIZE];
    uint8_t compressed[CHUNK_SIZE];
} encoder;

static void compress_chunk(encoder *encoding, ZSTD_EndDirective directive)
{
    ZSTD_inBuffer in = {encoding->chunk, encoding->filled, 0};
    vs_sha256_add(&encoding->hash, in.src, in.size);
    encoding->filled = 0;
    bool done = false;
    while (!done && !encoding->out->failed) {
        ZSTD_outBuffer out = {encoding->compressed, sizeof encoding->compressed, 0};
        size_t unflushed = ZSTD_compressStream2(encoding->compressor, &out, &in, directive);
        encoding->out->failed |= ZSTD_isError(unflushed);
        vs_buffer_append(encoding->out, out.dst, out.pos);
        done = directive == ZSTD_e_end ? unflushed == 0 : in.pos == in.size;
    }
}

static inline void put(encoder *encoding, uint64_t value)
{
    if (encoding->filled > CHUNK_SIZE - LONGEST_VARINT)
        compress_chunk(encoding, ZSTD_e_continue);
    uint8_t *next = encoding->chunk + encoding->filled;
    for (; value >= 0x80; value >>= 7)
        *next++ = (uint8_t)(value | 0x80);
    *next++ = (uint8_t)value;
    encoding->filled = (size_t)(next - encoding->chunk);
}

/* The difference from `*previous`, zigzag-encoded. */
static void put_change(encoder *encoding, uint64_t value, uint64_t *previous)
{
    uint64_t change = value - *previous;
    put(encoding, change << 1 ^ (0 - (change >> 63)));
    *previous = value;
}

static void put_bytes(encoder *encoding, const uint8_t *bytes, size_t size)
{
    put(encoding, size);
    for (size_t i = 0; i < size; i++) {
        if (encoding->filled == CHUNK_SIZE)
            compress_chunk(encoding, ZSTD_e_continue);
        encoding->chunk[encoding->filled++] = bytes[i];
    }
}

static void put_ids(encoder *encoding, const uint32_t *ids, size_t count)
{
    put(encoding, count);
    for (size_t i = 0; i < count; i++)
        put(encoding, ids[i]);
}

/* The empty string and the empty stack are implied. */
static void put_stacks(encoder *encoding, const vs_stacks *stacks)
{
    put(encoding, stacks->strings.entries.count - 1);
    for (uint32_t id = 1; id < stacks->strings.entries.count; id++)
        put_bytes(encoding, vs_interned_bytes(&stacks->strings, id),
                  vs_interned_size(&stacks->strings, id));
    put(encoding, stacks->frames.entries.count);
    for (uint32_t id = 0; id < stacks->frames.entries.count; id++) {
        const vs_frame *frame = vs_interned_bytes(&stacks->frames, id);
        put(encoding, frame->file);
        put(encoding, frame->function);
        put(encoding, frame->line);
    }
    put(encoding, vs_stacks_count(stacks) - 1);
    for (uint32_t id = 1; id < vs_stacks_count(stacks); id++)
        put_ids(encoding, vs_interned_bytes(&stacks->stacks, id), vs_stacks_depth(stacks, id));
}

/* The default stream and the default pool are implied. */
static void put_names(encoder *encoding, const vs_gpu *gpu)
{
    put(encoding, gpu->name);
    size_t facts =
        gpu->facts[VS_FACT_MARGIN] ? VS_FACT_COUNT : VS_FACT_MARGIN; /* as in version 1 */
    put(encoding, facts);
    for (size_t fact = 0; fact < facts; fact++)
        put(encoding, gpu->facts[fact]);
    put(encoding, gpu->counters.count);
    VS_EACH (counter, &gpu->counters) {
        put(encoding, counter->name);
        put(encoding, counter->value);
    }
    put(encoding, gpu->streams.count - 1);
    for (size_t i = 1; i < gpu->streams.count; i++)
        put(encoding, gpu->streams.items[i]);
    put(encoding, gpu->pools.count - 1);
    for (size_t i = 1; i < gpu->pools.count; i++) {
        put(encoding, gpu->pools.items[i].id[0]);
        put(encoding, gpu->pools.items[i].id[1]);
        put(encoding, gpu->pools.items[i].flags);
    }
}

static void put_allocation(encoder *encoding, const vs_allocation *allocation, uint64_t *address)
{
    put(encoding, allocation->size);
    put_change(encoding, allocation->address, address);
    put(encoding, allocation->stack);
    put(encoding, allocation->stream);
    put(encoding, allocation->pool);
}

static void put_start(encoder *encoding, const vs_gpu *gpu)
{
    put(encoding, gpu->initial_segments.count);
    VS_EACH (segment, &gpu->initial_segments) {
        put(encoding, segment->address);
        put(encoding, segment->size);
        put(encoding, segment->reservation);
        put(encoding, segment->stream);
        put(encoding, segment->pool);
        put(encoding, segment->flags);
    }
    uint64_t address = 0;
    put(encoding, gpu->initial_blocks.count);
    for (size_t i = 0; i < gpu->initial_blocks.count; i++) {
        put_allocation(encoding, &gpu->allocations.items[i], &address);
        put(encoding, gpu->initial_blocks.items[i].block_size);
        put(encoding, gpu->initial_blocks.items[i].pending);
    }
}

/* A free names its allocation by age, so that the steps of a loop repeat byte for byte. */
static void put_events(encoder *encoding, const vs_gpu *gpu)
{
    uint64_t address = 0;
    uint64_t born = gpu->initial_blocks.count;
    put(encoding, gpu->events.count);
    VS_EACH (event, &gpu->events) {
        if (vs_event_requests(event)) {
            put(encoding, event->kind + (uint64_t)event->mode * VS_BINARY_MODE_STEP);
            put_allocation(encoding, &gpu->allocations.items[born++], &address);
        } else {
            put(encoding, event->kind);
            put(encoding,
                vs_event_names_allocation(event) ? born - event->subject : event->subject);
            put(encoding, event->stream);
        }
    }
}

static void put_evidence(encoder *encoding, const vs_gpu *gpu)
{
    uint64_t time = 0;
    put(encoding, gpu->times.count);
    VS_EACH (next, &gpu->times)
        put_change(encoding, *next, &time);

    uint64_t event = 0;
    uint64_t address = 0;
    put(encoding, gpu->observations.count);
    VS_EACH (seen, &gpu->observations) {
        put(encoding, seen->kind);
        put_change(encoding, seen->event, &event);
        put_change(encoding, seen->address, &address);
        put(encoding, seen->size);
        put(encoding, seen->stream);
    }
}

/* A trace with none of the later properties keeps the hash that it has in version 1. */
static size_t count_properties(const vs_trace *trace)
{
    size_t count = VS_PROPERTY_COUNT;
    while (count > VS_PROPERTY_PLATFORM && trace->properties[count - 1] == VS_EMPTY)
        count--;
    return count;
}

static void put_trace(encoder *encoding, const vs_trace *trace)
{
    put(encoding, trace->flags);
    put_stacks(encoding, &trace->stacks);
    put_ids(encoding, trace->properties, count_properties(trace));
    put_ids(encoding, trace->notes.items, trace->notes.count);
    put(encoding, trace->gpus.count);
    VS_EACH (gpu, &trace->gpus) {
        put(encoding, (uint64_t)(*gpu)->number);
        put_names(encoding, *gpu);
        put_start(encoding, *gpu);
        put_events(encoding, *gpu);
        put_evidence(encoding, *gpu);
    }
    compress_chunk(encoding, ZSTD_e_end);
}

static vs_status encode(const vs_trace *trace, int level, vs_buffer *out, char hash[VS_HASH_TEXT],
                        vs_error *error)
{
    encoder *encoding = malloc(sizeof *encoding);
    ZSTD_CCtx *compressor = ZSTD_createCCtx();
    out->failed |= !encoding || !compressor;
    if (encoding && compressor) {
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, level);
        ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
        encoding->compressor = compressor;
        encoding->out = out;
        encoding->filled = 0;
        vs_sha256_start(&encoding->hash);
        vs_buffer_append(out, VS_BINARY_MAGIC, VS_BINARY_MAGIC_SIZE);
        vs_buffer_putc(out, VS_BINARY_VERSION);
        put_trace(encoding, trace);
        if (hash)
            vs_sha256_finish(&encoding->hash, hash);
    }
    ZSTD_freeCCtx(compressor);
    free(encoding);
    return out->failed ? vs_fail_no_memory(error) : VS_OK;
}

vs_status vs_binary_write(const vs_trace *trace, vs_buffer *out, char hash[VS_HASH_TEXT],
                          vs_error *error)
{
    return encode(trace, FILE_LEVEL, out, hash, error);
}

vs_status vs_binary_write_quickly(const vs_trace *trace, vs_buffer *out, char hash[VS_HASH_TEXT],
                                  vs_error *error)
{
    return encode(trace, QUICK_LEVEL, out, hash, error);
}

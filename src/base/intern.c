#include "base/intern.h"

#include <string.h>

#include "base/arith.h"

static uint64_t word_at(const char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* Two independent lanes keep the multiplier busy on long keys, such as the text of a stack. The
 * last words may overlap those before them. */
static uint32_t hash_bytes(const char *bytes, size_t size)
{
    uint64_t even = size;
    uint64_t odd = 0;
    if (size < 8) {
        for (size_t i = 0; i < size; i++)
            odd = odd << 8 | (unsigned char)bytes[i];
    } else {
        for (size_t done = 0; size - done > 16; done += 16) {
            even = vs_mix(even, word_at(bytes + done));
            odd = vs_mix(odd, word_at(bytes + done + 8));
        }
        even = vs_mix(even, word_at(bytes + vs_subtract_saturating(size, 16)));
        odd = vs_mix(odd, word_at(bytes + size - 8));
    }
    return (uint32_t)(vs_mix(vs_mix(0, even), odd) >> 32);
}

/* The bucket that holds these bytes, or the empty one where they belong. */
static uint32_t *probe(const vs_interner *table, const void *bytes, size_t size, uint32_t hash)
{
    size_t mask = table->bucket_count - 1;
    size_t index = hash & mask;
    for (; table->buckets[index]; index = (index + 1) & mask) {
        const vs_interned *entry = &table->entries.items[table->buckets[index] - 1];
        if (entry->hash == hash && entry->size == size &&
            (size == 0 || memcmp(table->bytes.items + entry->offset, bytes, size) == 0))
            break;
    }
    return &table->buckets[index];
}

static bool grow_buckets(vs_interner *table)
{
    size_t count = table->bucket_count ? 2 * table->bucket_count : 64;
    uint32_t *buckets = calloc(count, sizeof *buckets);
    if (!buckets)
        return false;
    for (size_t id = 0; id < table->entries.count; id++) {
        size_t index = table->entries.items[id].hash & (count - 1);
        while (buckets[index])
            index = (index + 1) & (count - 1);
        buckets[index] = (uint32_t)id + 1;
    }
    free(table->buckets);
    table->buckets = buckets;
    table->bucket_count = count;
    return true;
}

static bool append(vs_interner *table, const void *bytes, size_t size, uint32_t hash)
{
    size_t padded = vs_round_up(size + 1, 4);
    vs_interned entry = {table->bytes.count, (uint32_t)size, hash};
    if (!VS_RESERVE(&table->bytes, padded) || !VS_PUSH(&table->entries, entry))
        return false;
    char *copy = table->bytes.items + entry.offset;
    if (size)
        memcpy(copy, bytes, size);
    memset(copy + size, 0, padded - size);
    table->bytes.count += padded;
    return true;
}

uint32_t vs_intern(vs_interner *table, const void *bytes, size_t size)
{
    if (size >= UINT32_MAX || table->entries.count >= INT32_MAX)
        return VS_NONE;
    if (2 * table->entries.count >= table->bucket_count && !grow_buckets(table))
        return VS_NONE;
    uint32_t hash = hash_bytes(bytes, size);
    uint32_t *bucket = probe(table, bytes, size, hash);
    if (*bucket == 0 && append(table, bytes, size, hash))
        *bucket = (uint32_t)table->entries.count;
    return *bucket - 1;
}

uint32_t vs_intern_find(const vs_interner *table, const void *bytes, size_t size)
{
    if (table->bucket_count == 0)
        return VS_NONE;
    return *probe(table, bytes, size, hash_bytes(bytes, size)) - 1;
}

void vs_interner_clear(vs_interner *table)
{
    free(table->bytes.items);
    free(table->entries.items);
    free(table->buckets);
    *table = (vs_interner){0};
}

/* Inputs that are large in one way only. */
#include <inttypes.h>

#include "base/arith.h"
#include "bench.h"
#include "support/tap.h"

static FILE *create(const char *path)
{
    FILE *out = fopen(path, "w");
    REQUIRE(out);
    return out;
}

/* A number below `bound` that looks random, and is the same on every run. */
static uint64_t scrambled(unsigned number, uint64_t bound)
{
    return vs_mix(vs_mix(0, number), 1) % bound;
}

/* Every second block is freed a while later, which leaves holes between those that stay. */
static void write_holes(const char *path, unsigned blocks, uint64_t sizes, unsigned flush_period)
{
    FILE *out = create(path);
    for (unsigned i = 0; i < blocks; i++) {
        (void)fprintf(out, "alloc b%u %" PRIu64 "\n", i,
                      (1 + scrambled(i, sizes)) * (16 * VS_MIB / sizes));
        if (i % 4 == 0)
            (void)fprintf(out, "free b%u\n", i / 2);
        if (flush_period && i % flush_period == 0)
            (void)fputs("empty_cache\n", out);
    }
    REQUIRE(fclose(out) == 0);
}

void write_flushes(const char *path, unsigned blocks)
{
    write_holes(path, blocks, 8, 50);
}

void write_sizes(const char *path, unsigned blocks)
{
    write_holes(path, blocks, 32768, 0);
}

/* Each stream or pool serves ten requests, and is idle in between. */
static void write_idle(const char *path, unsigned count, const char *key)
{
    FILE *out = create(path);
    for (unsigned i = 0; i < 10 * count; i++)
        (void)fprintf(out, "alloc a %" PRIu64 " %s=%u\nfree a\n", 1 + scrambled(i, 2 * VS_MIB), key,
                      i % count);
    REQUIRE(fclose(out) == 0);
}

void write_streams(const char *path, unsigned streams)
{
    write_idle(path, streams, "stream");
}

void write_pools(const char *path, unsigned pools)
{
    write_idle(path, pools, "pool");
}

void write_repeat(const char *path, unsigned rounds)
{
    FILE *out = create(path);
    (void)fprintf(out, "repeat %u\nalloc _ 512\nend\n", rounds);
    REQUIRE(fclose(out) == 0);
}

/* `histories` is a Python expression in `count` and `entry`, which makes one from its stack. */
static void write_snapshot(const char *path, unsigned count, const char *histories)
{
    static const char script[] =
        "import pickle, sys\n"
        "count = int(sys.argv[2])\n"
        "entry = lambda stack: dict(action='alloc', addr=2**32, size=1, stream=0, frames=stack)\n"
        "with open(sys.argv[1], 'wb') as out:\n"
        "    pickle.dump(dict(segments=[], device_traces=eval(sys.argv[3])), out)\n";
    char number[16];
    (void)snprintf(number, sizeof number, "%u", count);
    run_command(WORDS("python3", "-c", script, path, number, histories), -1, NULL);
}

void write_names(const char *path, unsigned frames)
{
    write_snapshot(path, frames,
                   "[[entry([dict(filename=text, name=text, line=n) for n in range(count)])]"
                   " for text in ['a' * 500000]]");
}

void write_gpus(const char *path, unsigned entries)
{
    write_snapshot(path, entries, "[[entry([])] * count] * 1000");
}

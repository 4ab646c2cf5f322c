/* A snapshot of 50 million entries, made on the fly and piped to the command. It is laid out as
 * Python's pickler lays one out, with each entry and each list of frames in the memo. */
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench.h"
#include "support/tap.h"

#define ENTRIES 50000000
#define SEGMENT_ADDRESS UINT64_C(0x7f0000000000)
#define SEGMENT_SIZE (2 * VS_MIB)
#define BLOCK_SIZE 2048

enum {
    BLOCKS_PER_STEP = 333
};

/* clang-format off */
enum opcode {
    MARK = 0x28, STOP = 0x2e, POP = 0x30, EMPTY_LIST = 0x5d, APPEND = 0x61, APPENDS = 0x65,
    BINGET = 0x68, SETITEMS = 0x75, EMPTY_DICT = 0x7d, PROTO = 0x80, LONG1 = 0x8a,
    SHORT_BINUNICODE = 0x8c, MEMOIZE = 0x94
};

/* Memo slots. */
enum word {
    ACTION, ADDR, SIZE, STREAM, TIME, FRAMES, ALLOC, FREE_REQUESTED, FREE_COMPLETED, SEGMENT_ALLOC,
    SEGMENT_FREE, SEGMENTS, DEVICE_TRACES, FILENAME, MODEL_PY, FRAME
};

static const char *const TEXTS[FRAME] = {
    "action", "addr", "size", "stream", "time_us", "frames", "alloc", "free_requested",
    "free_completed", "segment_alloc", "segment_free", "segments", "device_traces", "filename",
    "model.py"
};
/* clang-format on */

#define PUT(out, ...) \
    (void)(fwrite_unlocked)((uint8_t[]){__VA_ARGS__}, 1, sizeof(uint8_t[]){__VA_ARGS__}, out)

static void put_number(FILE *out, enum word key, uint64_t number)
{
    PUT(out, BINGET, (uint8_t)key, LONG1, 7);
    for (int byte = 0; byte < 7; byte++)
        (void)putc_unlocked((int)(number >> 8 * byte & 0xff), out);
}

static void put_entry(FILE *out, enum word action, uint64_t address, uint64_t size, uint64_t *count)
{
    PUT(out, EMPTY_DICT, MEMOIZE, MARK, BINGET, ACTION, BINGET, (uint8_t)action);
    put_number(out, ADDR, address);
    put_number(out, SIZE, size);
    put_number(out, STREAM, 0);
    put_number(out, TIME, ++*count);
    PUT(out, BINGET, FRAMES, EMPTY_LIST, MEMOIZE, BINGET, FRAME, APPEND, SETITEMS);
}

static void put_step(FILE *out, uint64_t *count)
{
    PUT(out, MARK);
    for (uint64_t block = 0; block < BLOCKS_PER_STEP; block++)
        put_entry(out, ALLOC, SEGMENT_ADDRESS + block * BLOCK_SIZE, BLOCK_SIZE, count);
    for (uint64_t block = 0; block < BLOCKS_PER_STEP; block++) {
        put_entry(out, FREE_REQUESTED, SEGMENT_ADDRESS + block * BLOCK_SIZE, BLOCK_SIZE, count);
        put_entry(out, FREE_COMPLETED, SEGMENT_ADDRESS + block * BLOCK_SIZE, BLOCK_SIZE, count);
    }
    PUT(out, APPENDS);
}

static void put_words(FILE *out)
{
    for (size_t word = 0; word < FRAME; word++) {
        PUT(out, SHORT_BINUNICODE, (uint8_t)strlen(TEXTS[word]));
        (void)fputs(TEXTS[word], out);
        PUT(out, MEMOIZE, POP);
    }
    PUT(out, EMPTY_DICT, MEMOIZE, MARK, BINGET, FILENAME, BINGET, MODEL_PY, SETITEMS, POP);
}

static void put_snapshot(FILE *out)
{
    uint64_t count = 0;
    PUT(out, PROTO, 4);
    put_words(out);
    PUT(out, EMPTY_DICT, MARK, BINGET, SEGMENTS, EMPTY_LIST, BINGET, DEVICE_TRACES, EMPTY_LIST,
        EMPTY_LIST);
    put_entry(out, SEGMENT_ALLOC, SEGMENT_ADDRESS, SEGMENT_SIZE, &count);
    PUT(out, APPEND);
    while (count < ENTRIES)
        put_step(out, &count);
    put_entry(out, SEGMENT_FREE, SEGMENT_ADDRESS, SEGMENT_SIZE, &count);
    PUT(out, APPEND, APPEND, SETITEMS, STOP);
}

/* Returns a descriptor that the snapshot can be read from. */
static int start_writer(void)
{
    int ends[2];
    REQUIRE(pipe(ends) == 0);
    pid_t writer = fork();
    REQUIRE(writer >= 0);
    if (writer == 0) {
        (void)close(ends[0]);
        FILE *out = fdopen(ends[1], "wb");
        REQUIRE(out);
        put_snapshot(out);
        _exit(fclose(out) != 0);
    }
    (void)close(ends[1]);
    return ends[0];
}

void bench_huge(const bench *setup)
{
    costs spent = {0};
    int input = start_writer();
    run_command(WORDS(setup->vramsim, "replay", "-", "-p", "recorded", "--db", "huge.db"), input,
                &spent);
    (void)close(input);
    (void)wait(NULL);
    double per_entry = median(&spent.peak_bytes) / ENTRIES;
    vs_table(setup->results, ">Entries|>Read, replay, store|>Memory|>Per entry|Target");
    vs_cell_count(setup->results, ENTRIES);
    vs_cell(setup->results, "%.1f s", median(&spent.seconds));
    vs_cell(setup->results, "%.0f MiB", median(&spent.peak_bytes) / VS_MIB);
    vs_cell(setup->results, "%.1f B", per_entry);
    cell_target(setup, "64 B", per_entry <= 64);
}

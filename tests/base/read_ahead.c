/* Decompressing on a second thread gives the bytes and the failure that one thread gives. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "base/arith.h"
#include "base/file.h"
#include "base/reader.h"
#include "support/tap.h"

int __real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*work)(void *), void *argument);
int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*work)(void *), void *argument);

enum {
    PLAIN_SIZE = 20 * VS_READ_SIZE + 5 /* more than is ever read ahead */
};

static char path[] = "read-ahead.XXXXXX";
static uint8_t plain[PLAIN_SIZE];
static uint8_t packed[ZSTD_COMPRESSBOUND(PLAIN_SIZE)];
static size_t packed_size;

static bool refuses_threads;
static unsigned threads_asked_for;

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*work)(void *), void *argument)
{
    threads_asked_for++;
    return refuses_threads ? EAGAIN : __real_pthread_create(thread, attributes, work, argument);
}

typedef struct outcome {
    size_t size;
    size_t right; /* how many of those bytes are the original ones */
    vs_error error;
} outcome;

/* Reads up to about `most` bytes of the file, in steps that depend on the seed. */
static outcome read_file(unsigned threads, size_t most, uint64_t seed)
{
    outcome read = {0};
    vs_reader *reader;
    REQUIRE_OK(vs_reader_open_file(path, &(vs_workers){threads}, &reader, &read.error),
               &read.error);
    REQUIRE_OK(vs_reader_decompress(&reader), &read.error);
    for (size_t step = 1; step > 0 && read.size < most; read.size += step) {
        step = 1 + random_below(&seed, 2 * VS_READ_SIZE);
        step = vs_reader_need(reader, step) ? step : vs_reader_available(reader);
        for (size_t i = 0; i < step && read.size + i < PLAIN_SIZE; i++)
            read.right += reader->next[i] == plain[read.size + i];
        reader->next += step;
    }
    EXPECT_EQUAL(reader->status, read.error.status);
    vs_reader_close(reader);
    return read;
}

static void write_file(size_t size)
{
    vs_error error;
    REQUIRE_OK(vs_replace_file(path, packed, size, &error), &error);
    threads_asked_for = 0;
}

static void only_a_second_thread_reads_ahead(void)
{
    write_file(packed_size);
    for (unsigned threads = 1; threads <= 2; threads++) {
        EXPECT_EQUAL(read_file(threads, SIZE_MAX, 0).right, PLAIN_SIZE);
        EXPECT_EQUAL(threads_asked_for, threads - 1);
    }
}

static void reads_on_if_no_thread_starts(void)
{
    refuses_threads = true;
    write_file(packed_size);
    EXPECT_EQUAL(read_file(2, SIZE_MAX, 0).right, PLAIN_SIZE);
    write_file(packed_size / 2);
    outcome cut = read_file(2, SIZE_MAX, 0);
    EXPECT_CONTAINS(cut.error.message, "the file ends inside its zstd data");
    EXPECT_EQUAL(threads_asked_for, 1);
    refuses_threads = false;
}

/* The thread is by then past the cut, or waits for room. */
static void a_reader_that_stops_early_sees_no_later_failure(void)
{
    for (size_t part = 1; part <= 4; part += 3) {
        write_file(packed_size / part - 1);
        for (uint64_t seed = 0; seed < 10; seed++)
            EXPECT_TEXT(read_file(2, seed * VS_KIB, seed).error.message, "");
    }
}

static void damage_shows_alike_on_two_threads(void)
{
    unsigned failures = 0;
    for (uint64_t seed = 0; seed < 30; seed++) {
        uint64_t state = seed;
        size_t place = 4 + random_below(&state, packed_size - 4);
        packed[place] ^= 0x10;
        write_file(seed % 3 ? packed_size : place);
        packed[place] ^= 0x10;
        outcome one = read_file(1, SIZE_MAX, seed);
        outcome two = read_file(2, SIZE_MAX, ~seed);
        EXPECT_EQUAL(two.size, one.size);
        EXPECT_EQUAL(two.right, one.right);
        EXPECT_TEXT(two.error.message, one.error.message);
        failures += one.error.status != VS_OK;
    }
    EXPECT(failures >= 10);
}

int main(void)
{
    uint64_t seed = 1;
    for (size_t i = 0; i < PLAIN_SIZE; i++)
        plain[i] = i >= 64 && i % 64 > 4 ? plain[i - 64] : (uint8_t)random_below(&seed, 256);
    packed_size = ZSTD_compress(packed, sizeof packed, plain, sizeof plain, 1);
    REQUIRE(!ZSTD_isError(packed_size) && close(mkstemp(path)) == 0);
    RUN(only_a_second_thread_reads_ahead);
    RUN(reads_on_if_no_thread_starts);
    RUN(a_reader_that_stops_early_sees_no_later_failure);
    RUN(damage_shows_alike_on_two_threads);
    (void)unlink(path);
    return tap_finish();
}

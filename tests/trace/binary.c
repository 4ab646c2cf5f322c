/* The binary format: round trips, and damage of every kind. */
#include "trace/binary.h"
#include "base/text.h"
#include "support/random_trace.h"
#include "support/tap.h"

static vs_error error;

static vs_buffer encode(const vs_trace *trace, char hash[VS_HASH_TEXT])
{
    vs_buffer bytes = {0};
    REQUIRE_OK(vs_binary_write(trace, &bytes, hash, &error), &error);
    return bytes;
}

static vs_buffer encoded_sample(uint64_t seed, uint32_t requests, char hash[VS_HASH_TEXT],
                                vs_trace **trace)
{
    *trace = random_trace(&(random_trace_options){.seed = seed,
                                                  .requests = requests,
                                                  .streams = 3,
                                                  .private_pools = 2,
                                                  .stacks = 5,
                                                  .empties_cache = true,
                                                  .survives_failure = true});
    return encode(*trace, hash);
}

static bool same_requests(const vs_gpu *a, const vs_gpu *b)
{
    bool same = a->events.count == b->events.count && a->allocations.count == b->allocations.count;
    for (size_t i = 0; same && i < a->events.count; i++) {
        const vs_event *x = &a->events.items[i];
        const vs_event *y = &b->events.items[i];
        same = x->kind == y->kind && x->subject == y->subject && x->stream == y->stream;
    }
    return same && memcmp(a->allocations.items, b->allocations.items,
                          a->allocations.count * sizeof(vs_allocation)) == 0;
}

static void a_trace_comes_back_whole_under_the_same_hash(void)
{
    char previous[VS_HASH_TEXT] = "";
    for (uint64_t seed = 1; seed <= 5; seed++) {
        char hash[VS_HASH_TEXT];
        char hash_again[VS_HASH_TEXT];
        vs_trace *trace;
        vs_trace *decoded;
        vs_buffer bytes = encoded_sample(seed, 20000, hash, &trace);
        REQUIRE_OK(vs_binary_decode(bytes.items, bytes.count, "copy", &decoded, &error), &error);
        vs_buffer again = encode(decoded, hash_again);
        EXPECT(same_requests(trace->gpus.items[0], decoded->gpus.items[0]));
        EXPECT_TEXT(hash_again, hash);
        EXPECT(!vs_equal(hash, previous));
        memcpy(previous, hash, sizeof previous);
        vs_buffer_clear(&bytes);
        vs_buffer_clear(&again);
        vs_trace_free(trace);
        vs_trace_free(decoded);
    }
}

/* Whether the bytes are refused, or else still give the same trace. */
static bool is_harmless(const vs_buffer *bytes, size_t size, const char *hash)
{
    vs_trace *decoded;
    vs_status status = vs_binary_decode(bytes->items, size, "damaged", &decoded, &error);
    if (status != VS_OK)
        return status == VS_BAD_INPUT;
    char decoded_hash[VS_HASH_TEXT];
    vs_buffer again = encode(decoded, decoded_hash);
    vs_buffer_clear(&again);
    vs_trace_free(decoded);
    return size == bytes->count && vs_equal(decoded_hash, hash);
}

static void no_cut_or_flipped_bit_goes_unnoticed(void)
{
    char hash[VS_HASH_TEXT];
    vs_trace *trace;
    vs_buffer bytes = encoded_sample(1, 40, hash, &trace);
    for (size_t i = 0; i < bytes.count; i++) {
        EXPECT(is_harmless(&bytes, i, hash));
        char original = bytes.items[i];
        bytes.items[i] = (char)(original ^ (1 << i % 8));
        EXPECT(is_harmless(&bytes, bytes.count, hash));
        bytes.items[i] = original;
    }
    vs_buffer_clear(&bytes);
    vs_trace_free(trace);
}

static void a_newer_version_is_refused_by_name(void)
{
    vs_trace *trace;
    vs_trace *decoded;
    vs_buffer bytes = encoded_sample(1, 10, NULL, &trace);
    bytes.items[VS_BINARY_MAGIC_SIZE] = VS_BINARY_VERSION + 1;
    EXPECT_EQUAL(vs_trace_parse(bytes.items, bytes.count, "next", &decoded, &error), VS_BAD_INPUT);
    EXPECT_CONTAINS(error.message, "newer");
    vs_buffer_clear(&bytes);
    vs_trace_free(trace);
}

int main(void)
{
    RUN(a_trace_comes_back_whole_under_the_same_hash);
    RUN(no_cut_or_flipped_bit_goes_unnoticed);
    RUN(a_newer_version_is_refused_by_name);
    return tap_finish();
}

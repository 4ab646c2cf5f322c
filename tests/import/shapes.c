/* Reading a pickle's entries by their shape gives the trace, or the message, that the machine alone
 * gives. The pickles are written here as Python writes them, and then damaged at random. */
#include <string.h>

#include "base/arith.h"
#include "base/buffer.h"
#include "import/pickle/machine.h"
#include "import/pickle/opcodes.h"
#include "support/tap.h"
#include "trace/binary.h"

enum {
    ENTRIES = 250,
    MOST_TEXTS = 64,
    FRAMES = 6
};

typedef struct writer {
    vs_buffer bytes;
    uint64_t seed;
    uint32_t slots;
    const char *texts[MOST_TEXTS];
    uint32_t text_slots[MOST_TEXTS];
    uint32_t frame_slots[FRAMES]; /* 0 until written */
    uint32_t last_list;
    unsigned oddity; /* one choice in this many is an unusual one */
    unsigned keys;   /* a bit for each optional key that entries have */
} writer;

enum {
    HAS_TIME = 1,
    HAS_CONTEXT = 2,
    HAS_POOL = 4,
    HAS_FRAMES = 8,
    ALL_KEYS = 15
};

static uint32_t pick(writer *out, size_t bound)
{
    return (uint32_t)random_below(&out->seed, bound);
}

static bool is_odd(writer *out)
{
    return pick(out, out->oddity) == 0;
}

/* An opcode, with an argument of `size` bytes. */
static void put(writer *out, uint8_t opcode, uint64_t argument, size_t size)
{
    vs_buffer_putc(&out->bytes, (char)opcode);
    for (size_t i = 0; i < size; i++)
        vs_buffer_putc(&out->bytes, (char)(argument >> 8 * i));
}

static uint32_t memoize(writer *out)
{
    put(out, MEMOIZE, 0, 0);
    return out->slots++;
}

static void put_reference(writer *out, uint32_t slot)
{
    put(out, slot < 256 ? BINGET : LONG_BINGET, slot, slot < 256 ? 1 : 4);
}

static void put_number(writer *out, uint64_t number)
{
    if (number < 1 << 16) {
        put(out, number < 256 ? BININT1 : BININT2, number, number < 256 ? 1 : 2);
    } else if (number <= INT32_MAX) {
        put(out, BININT, number, 4);
    } else {
        uint8_t size = (uint8_t)vs_min((size_t)(64 - __builtin_clzll(number)) / 8 + 1, 8);
        put(out, LONG1, 0, 0);
        put(out, size, number, size);
    }
}

static uint32_t put_new_text(writer *out, const char *text)
{
    put(out, SHORT_BINUNICODE, strlen(text), 1);
    vs_buffer_puts(&out->bytes, text);
    return memoize(out);
}

static void put_text(writer *out, const char *text)
{
    size_t i = 0;
    while (out->texts[i] && strcmp(out->texts[i], text) != 0)
        i++;
    if (out->texts[i]) {
        put_reference(out, out->text_slots[i]);
        return;
    }
    out->texts[i] = text;
    out->text_slots[i] = put_new_text(out, text);
}

static void put_item(writer *out, const char *key, uint64_t number)
{
    put_text(out, key);
    put_number(out, number);
}

/* Returns its slot. */
static uint32_t open_container(writer *out, uint8_t opcode, bool has_mark)
{
    put(out, opcode, 0, 0);
    uint32_t slot = memoize(out);
    if (has_mark)
        put(out, MARK, 0, 0);
    return slot;
}

static void put_frame(writer *out, uint32_t frame)
{
    if (out->frame_slots[frame]) {
        put_reference(out, out->frame_slots[frame]);
        return;
    }
    out->frame_slots[frame] = open_container(out, EMPTY_DICT, true);
    put_text(out, "filename");
    put_text(out, "train.py");
    put_item(out, "line", frame);
    put(out, SETITEMS, 0, 0);
}

static void put_frames(writer *out, const char *key)
{
    put_text(out, key);
    if (out->last_list && pick(out, 3) == 0) {
        put_reference(out, is_odd(out) ? pick(out, out->slots) : out->last_list);
        return;
    }
    size_t depth = is_odd(out) ? pick(out, 1100) : pick(out, 4);
    out->last_list = open_container(out, EMPTY_LIST, depth > 1);
    for (size_t i = 0; i < depth; i++)
        put_frame(out, pick(out, FRAMES));
    if (depth > 0)
        put(out, depth > 1 ? APPENDS : APPEND, 0, 0);
}

static void put_optional_items(writer *out, unsigned keys)
{
    if (keys & HAS_TIME)
        put_item(out, "time_us", (UINT64_C(1) << (is_odd(out) ? 63 : 50)) + out->bytes.count);
    if (keys & HAS_CONTEXT) {
        put_text(out, "compile_context");
        (void)put_new_text(out, is_odd(out) ? "0/1" : "N/A");
        put_text(out, "user_metadata");
        put_text(out, is_odd(out) ? "step" : "");
    }
    if (keys & HAS_POOL) {
        put_item(out, "pool_id", 0);
        put_number(out, is_odd(out) ? UINT64_C(1) << pick(out, 16) : 0);
        put(out, TUPLE2, 0, 0);
        (void)memoize(out);
    }
    if (is_odd(out))
        put_item(out, pick(out, 2) ? "size" : "unknown", 1024);
    if (keys & HAS_FRAMES)
        put_frames(out, "frames");
    if (is_odd(out))
        put_frames(out, "forward_frames");
}

static void put_entry(writer *out)
{
    static const char *const actions[] = {"alloc",         "free_requested", "free_completed",
                                          "segment_alloc", "segment_free",   "oom",
                                          "snapshot"};
    (void)open_container(out, EMPTY_DICT, true);
    put_text(out, "action");
    put_text(out, actions[pick(out, is_odd(out) ? VS_COUNT_OF(actions) : 3)]);
    if (is_odd(out))
        put(out, FRAME, 0, 8);
    put_item(out, "addr", (uint64_t)(1 + pick(out, 8)) << 40);
    put_item(out, "size", UINT64_C(1) << pick(out, 34));
    put_item(out, "stream", is_odd(out) ? UINT64_C(1) << 8 * pick(out, 6) : 0);
    put_optional_items(out, is_odd(out) ? pick(out, ALL_KEYS + 1) : out->keys);
    put(out, SETITEMS, 0, 0);
}

/* Python never does this: it gives a slot that earlier entries referred to another value. */
static void reuse_slot(writer *out)
{
    uint32_t frame = out->frame_slots[pick(out, FRAMES)];
    uint32_t other = out->frame_slots[pick(out, FRAMES)];
    if (frame && other && pick(out, 2)) {
        put_reference(out, other);
        put(out, LONG_BINPUT, frame, 4);
    } else {
        size_t i = 0;
        while (out->texts[i] && strcmp(out->texts[i], "time_us") != 0)
            i++;
        put_text(out, "unknown");
        put(out, LONG_BINPUT, out->text_slots[i], 4);
    }
    put(out, POP, 0, 0);
}

/* The caller clears it. */
static vs_buffer random_pickle(uint64_t seed, unsigned oddity)
{
    writer out = {.seed = seed, .oddity = oddity, .keys = seed % (ALL_KEYS + 1)};
    put(&out, PROTO, 4, 1);
    /* Puts the frames in slots whose numbers look like the end of a list. */
    while (seed % 100 == 99 && out.slots < (SETITEMS << 8 | APPENDS) - 30) {
        (void)open_container(&out, EMPTY_LIST, false);
        put(&out, POP, 0, 0);
    }
    (void)open_container(&out, EMPTY_DICT, true);
    put_text(&out, "device_traces");
    (void)open_container(&out, EMPTY_LIST, false);
    (void)open_container(&out, EMPTY_LIST, true);
    for (size_t i = 0; i < ENTRIES; i++) {
        put_entry(&out);
        if (is_odd(&out) && pick(&out, 4) == 0)
            reuse_slot(&out);
    }
    put(&out, APPENDS, 0, 0);
    put(&out, APPEND, 0, 0);
    put(&out, SETITEMS, 0, 0);
    put(&out, STOP, 0, 0);
    REQUIRE(!out.bytes.failed);
    return out.bytes;
}

/* What reading gives: the trace's hash, or else a message. */
static vs_error read_pickle(const vs_buffer *pickle, vs_pickle_shortcut *shortcut)
{
    vs_error outcome = {0};
    vs_reader *reader;
    vs_trace *trace;
    vs_buffer encoded = {0};
    char *bytes = malloc(pickle->count); /* with no spare room, so that sanitizers see overruns */
    REQUIRE(bytes);
    memcpy(bytes, pickle->items, pickle->count);
    REQUIRE_OK(vs_reader_open_memory(bytes, pickle->count, &reader, &outcome), &outcome);
    REQUIRE_OK(vs_trace_new(&trace, &outcome), &outcome);
    if (vs_pickle_read(reader, shortcut, trace) == VS_OK &&
        vs_trace_finish(trace, &outcome) == VS_OK)
        REQUIRE_OK(vs_binary_write(trace, &encoded, outcome.message, &outcome), &outcome);
    vs_buffer_clear(&encoded);
    vs_trace_free(trace);
    vs_reader_close(reader);
    free(bytes);
    return outcome;
}

typedef struct tally {
    size_t accepted; /* pickles */
    size_t by_shape; /* entries */
} tally;

static void compare_readings(vs_buffer *pickle, uint64_t seed, tally *total)
{
    vs_pickle_shortcut on = {0};
    vs_pickle_shortcut off = {.is_off = true};
    vs_error with = read_pickle(pickle, &on);
    vs_error without = read_pickle(pickle, &off);
    if (!EXPECT_TEXT(with.message, without.message) || !EXPECT_EQUAL(with.status, without.status))
        tap_comment("seed %llu", (unsigned long long)seed);
    EXPECT_EQUAL(off.entries_read, 0);
    total->accepted += with.status == VS_OK;
    total->by_shape += on.entries_read;
    vs_buffer_clear(pickle);
}

static void reads_most_entries_of_every_layout_by_shape(void)
{
    for (uint64_t seed = 0; seed <= ALL_KEYS; seed++) {
        tally total = {0};
        vs_buffer pickle = random_pickle(seed, UINT32_MAX);
        compare_readings(&pickle, seed, &total);
        EXPECT_EQUAL(total.accepted, 1);
        EXPECT(total.by_shape > ENTRIES / 4);
    }
}

static void agrees_on_unusual_entries(void)
{
    tally total = {0};
    for (uint64_t seed = 0; seed < 400; seed++) {
        vs_buffer pickle = random_pickle(seed, 5 + (unsigned)seed % 50);
        compare_readings(&pickle, seed, &total);
    }
    EXPECT(total.accepted > 300 && total.by_shape > 400 * ENTRIES / 8);
}

static void damage(vs_buffer *pickle, uint64_t *seed)
{
    char *byte = pickle->items + random_below(seed, pickle->count);
    size_t rest = (size_t)(pickle->items + pickle->count - byte);
    uint64_t kind = random_below(seed, 8);
    if (kind == 0) {
        pickle->count -= rest - 1;
    } else if (kind == 1) {
        memmove(byte, byte + 1, rest - 1);
    } else if (kind < 5) {
        *byte = (char)(*byte ^ 1 << random_below(seed, 8));
    } else {
        *byte = pickle->items[random_below(seed, pickle->count)];
    }
}

static void agrees_on_damaged_pickles(void)
{
    tally total = {0};
    for (uint64_t seed = 0; seed < 3000; seed++) {
        uint64_t state = ~seed;
        vs_buffer pickle = random_pickle(seed, 200);
        for (uint64_t i = 0; i <= seed % 2; i++)
            damage(&pickle, &state);
        compare_readings(&pickle, seed, &total);
    }
    EXPECT(total.accepted > 300 && total.accepted < 2700 && total.by_shape > 3000 * ENTRIES / 10);
}

int main(void)
{
    RUN(reads_most_entries_of_every_layout_by_shape);
    RUN(agrees_on_unusual_entries);
    RUN(agrees_on_damaged_pickles);
    return tap_finish();
}

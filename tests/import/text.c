/* The text format: what each statement puts into a trace, and that nothing is lost on the way out.
 */
#include "trace/text.h"
#include "base/arith.h"
#include "base/text.h"
#include "support/tap.h"

static vs_error error;

static vs_trace *parse(const char *text)
{
    vs_trace *trace;
    REQUIRE_OK(vs_trace_parse(text, strlen(text), "input", &trace, &error), &error);
    return trace;
}

static bool has_note(const vs_trace *trace, const char *part)
{
    for (size_t i = 0; vs_trace_note(trace, i); i++) {
        if (strstr(vs_trace_note(trace, i), part))
            return true;
    }
    return false;
}

static void sizes_take_units_and_arithmetic(void)
{
    vs_trace *trace = parse("alloc a 4096\nalloc b 1.5GiB\nalloc c 20 MiB # spaced\n"
                            "alloc d 16GB\nalloc e 1MiB+3*4KiB-1\nalloc f 0x200");
    const uint64_t sizes[] = {4096, 1610612736, 20971520, 16000000000, 1060863, 512};
    const vs_gpu *gpu = trace->gpus.items[0];
    REQUIRE(gpu->allocations.count == VS_COUNT_OF(sizes));
    for (size_t i = 0; i < VS_COUNT_OF(sizes); i++)
        EXPECT_EQUAL(gpu->allocations.items[i].size, sizes[i]);
    vs_trace_free(trace);
}

static void repeats_nest_and_count(void)
{
    vs_trace *trace =
        parse("alloc x-1 1\nrepeat 3 as i\n repeat {i} as ii\n  alloc _ 100*{i}+{ii}\n"
              " end\n alloc x{i} 7\n free x{i-1}\nend\nrepeat 0\nfree nothing\nend");
    const uint64_t sizes[] = {1, 7, 100, 7, 200, 201, 7};
    const vs_gpu *gpu = trace->gpus.items[0];
    REQUIRE(gpu->allocations.count == VS_COUNT_OF(sizes));
    for (size_t i = 0; i < VS_COUNT_OF(sizes); i++)
        EXPECT_EQUAL(gpu->allocations.items[i].size, sizes[i]);
    EXPECT_EQUAL(VS_LAST(&gpu->events).kind, VS_EVENT_FREE);
    EXPECT_EQUAL(VS_LAST(&gpu->events).subject, 3);
    vs_trace_free(trace);
}

static void streams_pools_and_gpus_are_kept_apart(void)
{
    vs_trace *trace = parse("gpu 2\nstream 90\nalloc a 1\ngpu 1\nalloc a 2\ngpu 2\nenter g\n"
                            "alloc b 3 stream=5\nalloc c 4 pool=default\nleave g\nalloc d 5\n"
                            "free a pending=5\ncomplete a\n");
    REQUIRE(trace->gpus.count == 2);
    EXPECT_EQUAL(trace->gpus.items[0]->allocations.items[0].stream, 0);
    const vs_gpu *gpu = trace->gpus.items[1];
    const uint64_t handles[] = {90, 5, 90, 90};
    for (size_t i = 0; i < VS_COUNT_OF(handles); i++) {
        EXPECT_EQUAL(gpu->streams.items[gpu->allocations.items[i].stream], handles[i]);
        EXPECT_EQUAL(gpu->allocations.items[i].pool, i == 1);
    }
    const vs_event *request = &gpu->events.items[gpu->events.count - 2];
    EXPECT_EQUAL(request->kind, VS_EVENT_FREE_REQUESTED);
    EXPECT_EQUAL(gpu->streams.items[request->stream], 5);
    EXPECT_EQUAL(VS_LAST(&gpu->events).kind, VS_EVENT_FREE_COMPLETED);
    vs_trace_free(trace);
}

static void a_site_may_hold_colons(void)
{
    vs_trace *trace = parse("alloc a 1 site=C:\\code\\net.cpp:41:ns::forward");
    const vs_frame *frame =
        vs_stacks_frame(&trace->stacks, trace->gpus.items[0]->allocations.items[0].stack, 0);
    EXPECT_TEXT(vs_stacks_string(&trace->stacks, frame->file), "C:\\code\\net.cpp");
    EXPECT_EQUAL(frame->line, 41);
    EXPECT_TEXT(vs_stacks_string(&trace->stacks, frame->function), "ns::forward");
    vs_trace_free(trace);
}

static void tolerant_turns_lapses_into_notes(void)
{
    vs_trace *trace = parse("tolerant\nfree 0x10 stream=1\nalloc 0xA0 5\nalloc 0xa0 6\n"
                            "alloc 0xb0 0\nalloc 0xc0 12");
    const vs_gpu *gpu = trace->gpus.items[0];
    EXPECT_EQUAL(gpu->allocations.count, 2);
    EXPECT_EQUAL(gpu->allocations.items[1].address, 0xa0);
    EXPECT_EQUAL(gpu->events.items[1].kind, VS_EVENT_FREE);
    EXPECT(has_note(trace, "cut off") && has_note(trace, "never allocates"));
    EXPECT(has_note(trace, "came up again") && has_note(trace, "0 bytes"));
    EXPECT(trace->flags & VS_TRACE_LOSSY);
    vs_trace_free(trace);
}

static void mistakes_name_their_line_and_cause(void)
{
    static const char *const cases[][2] = {
        {"alloc a 1\n\naloc b 2", "line 3: 'aloc' is not a statement of the text format; did you "
                                  "mean 'alloc'?"},
        {"alloc a 1 straem=2", "did you mean 'stream'?"},
        {"alloc a 1 stream=2 stream=3", "'stream=' is given twice"},
        {"alloc 20MiB", "the size is missing"},
        {"alloc a 20 megs", "'megs' is one word too many"},
        {"alloc a 1,024", "'1,024' is not a size"},
        {"alloc a 0", "above 0"},
        {"alloc a 1-2", "negative"},
        {"alloc a 4GiB*4GiB", "too large"},
        {"repeat 2\r\nalloc a 1\r\nend", "line 2: the block 'a' is still live"},
        {"alloc a 1\rgpu 1\rfree a", "line 3: no block named 'a' is live on GPU 1"},
        {"alloc a 1\ncomplete a", "was not freed with pending"},
        {"alloc a 1\nfree a pending=1\nfree a", "already freed"},
        {"alloc a 1\nlive b 1", "before the first event"},
        {"alloc a 1 stack=s", "no earlier line defines the stack 's'"},
        {"mark \"open", "closing quote"},
        {"mark a\nrepeat 2\nmark b", "line 2: this 'repeat' has no 'end'"},
        {"mark a\nend", "closes no 'repeat'"},
        {"repeat 100000\nrepeat 100000\nalloc _ 1\nend\nend", "expand to more than the limit"},
        {"pool p id=0,0 no-split", "only a private pool"},
        {"vramsim-trace 3", "use a newer vramsim"},
        {"fact peak-reserve 1", "did you mean 'peak-reserved'?"},
    };
    for (size_t i = 0; i < VS_COUNT_OF(cases); i++) {
        vs_trace *trace;
        EXPECT_EQUAL(vs_trace_parse(cases[i][0], strlen(cases[i][0]), "input", &trace, &error),
                     VS_BAD_INPUT);
        EXPECT_CONTAINS(error.message, cases[i][1]);
    }
}

/* In the form that the writer gives, so that it must come back letter for letter. */
static void nothing_is_lost(void)
{
    static const char text[] = "vramsim-trace 2\n"
                               "format \"my tool\"\n"
                               "allocator torch\n"
                               "settings max_split_size_mb:128\n"
                               "versions \"\" 2.11\n"
                               "flags block-sizes lossy\n"
                               "note \"a=\\\"b\\\" \\\\ # \\x0a é\"\n"
                               "\n"
                               "gpu 1 name=\"A GPU\"\n"
                               "fact total-memory 80GiB\n"
                               "fact incomplete 1\n"
                               "counter num_ooms 3\n"
                               "stream 0x55aa0000\n"
                               "stream 7\n"
                               "stream 0\n"
                               "pool p1 id=4,0 no-split use-on-oom\n"
                               "frame f0 C:\\a.py 12 \"\"\n"
                               "stack s1 f0 f0\n"
                               "segment 0x200000 2MiB small expandable reservation=0x100000 "
                               "stream=7 pool=p1\n"
                               "live b0 1000 address=0x200000 stream=7 pool=p1 block=1KiB pending\n"
                               "seen map 0x400000 20MiB stream=7\n"
                               "alloc b1 3MiB address=0x400000 stack=s1 time=5\n"
                               "enter p1 time=6\n"
                               "fail 1025 pool=default time=7\n"
                               "leave p1 time=8\n"
                               "free b1 stream=7 time=9\n"
                               "complete b0 time=10\n"
                               "abandon p1 time=11\n"
                               "empty_cache p1 time=12\n"
                               "synchronize 7 time=13\n"
                               "synchronize time=14\n"
                               "mark \"#1\" time=15\n"
                               "seen unmap 0x400000 20MiB\n";
    vs_trace *trace = parse(text);
    vs_buffer written = {0};
    REQUIRE_OK(vs_text_write(trace, &written, &error), &error);
    EXPECT_TEXT(vs_buffer_text(&written), text);
    EXPECT_TEXT(vs_trace_note(trace, 0), "a=\"b\" \\ # \n é");
    vs_buffer_clear(&written);
    vs_trace_free(trace);
}

static void driver_calls_get_totals_and_a_warning(void)
{
    static const char *const cases[][2] = {
        {"alloc a 2MiB\nalloc b 20MiB\nalloc c 128MiB\n", "PyTorch's caching allocator"},
        {"alloc a 60GiB\nalloc b 1000\n", "nearly all the memory"},
        {"repeat 20 as i\nalloc _ 512+{i}*512\nend\n", "Nothing is freed"},
        {"repeat 20\nalloc a 2MiB\nfree a\nend\n", NULL},
        {"alloc a 4000\nalloc b 2MiB\nalloc c 3MiB\n", NULL},
    };
    for (size_t i = 0; i < VS_COUNT_OF(cases); i++) {
        char text[200];
        (void)snprintf(text, sizeof text, "flags driver-calls\nallocator cuda-malloc\n%s",
                       cases[i][0]);
        vs_trace *trace = parse(text);
        EXPECT(cases[i][1] ? has_note(trace, cases[i][1]) : !vs_trace_note(trace, 0));
        if (i == 0)
            EXPECT_EQUAL(vs_trace_describe_gpu(trace, 0).peak_reserved, 150 * VS_MIB);
        vs_trace_free(trace);
    }
}

int main(void)
{
    RUN(sizes_take_units_and_arithmetic);
    RUN(repeats_nest_and_count);
    RUN(streams_pools_and_gpus_are_kept_apart);
    RUN(a_site_may_hold_colons);
    RUN(tolerant_turns_lapses_into_notes);
    RUN(mistakes_name_their_line_and_cause);
    RUN(nothing_is_lost);
    RUN(driver_calls_get_totals_and_a_warning);
    return tap_finish();
}

#include "device/cuda/pattern.h"

#include <string.h>

#include "base/arith.h"

enum {
    WORD = sizeof(uint32_t),
    THREADS = 512,
    MOST_BLOCKS = 4096
};

/* In PTX, which the driver compiles itself:
 *
 *     compare(uint32_t *words, uint64_t count, uint32_t pattern):
 *         for (i = this thread; i < count; i += all threads)
 *             if (words[i] != pattern)
 *                 verdict = 1;
 */
static const char KERNEL[] =
    ".version 6.0\n"
    ".target sm_50\n"
    ".address_size 64\n"
    ".visible .global .align 4 .u32 verdict;\n"
    ".visible .entry compare(.param .u64 words, .param .u64 count, .param .u32 pattern)\n"
    "{\n"
    "    .reg .pred %done, %differs;\n"
    "    .reg .u32 %block, %blocks, %thread, %threads, %want, %got, %one;\n"
    "    .reg .u64 %base, %count, %index, %stride, %address;\n"
    "    ld.param.u64 %base, [words];\n"
    "    ld.param.u64 %count, [count];\n"
    "    ld.param.u32 %want, [pattern];\n"
    "    cvta.to.global.u64 %base, %base;\n"
    "    mov.u32 %one, 1;\n"
    "    mov.u32 %block, %ctaid.x;\n"
    "    mov.u32 %blocks, %nctaid.x;\n"
    "    mov.u32 %thread, %tid.x;\n"
    "    mov.u32 %threads, %ntid.x;\n"
    "    cvt.u64.u32 %index, %thread;\n"
    "    mad.wide.u32 %index, %block, %threads, %index;\n"
    "    mul.wide.u32 %stride, %blocks, %threads;\n"
    "next:\n"
    "    setp.ge.u64 %done, %index, %count;\n"
    "    @%done ret;\n"
    "    mad.lo.u64 %address, %index, 4, %base;\n"
    "    ld.global.u32 %got, [%address];\n"
    "    setp.ne.u32 %differs, %got, %want;\n"
    "    @%differs st.global.u32 [verdict], %one;\n"
    "    add.u64 %index, %index, %stride;\n"
    "    bra next;\n"
    "}\n";

/* The aligned words of a span, and the loose bytes at either end, which go through the host. */
typedef struct parts {
    vs_span words;
    vs_span ends[2];
} parts;

static parts divide(vs_span span)
{
    uint64_t end = vs_span_end(span);
    uint64_t first = vs_min(vs_round_up(span.address, WORD), end);
    uint64_t last = vs_max(vs_round_down(end, WORD), first);
    return (parts){{first, last - first},
                   {{span.address, first - span.address}, {last, end - last}}};
}

vs_status vs_paint(vs_painter *painter, vs_span span, uint32_t pattern)
{
    vs_card *card = painter->card;
    parts part = divide(span);
    if (part.words.size > 0)
        VS_TRY(
            VS_CARD_CALL(card, cuMemsetD32, part.words.address, pattern, part.words.size / WORD));
    for (size_t i = 0; i < VS_COUNT_OF(part.ends); i++) {
        if (part.ends[i].size > 0)
            VS_TRY(VS_CARD_CALL(card, cuMemcpyHtoD, part.ends[i].address, &pattern,
                                part.ends[i].size));
    }
    return VS_OK;
}

static vs_status compare_words(vs_painter *painter, vs_span words, uint32_t pattern, bool *intact)
{
    vs_card *card = painter->card;
    uint64_t count = words.size / WORD;
    unsigned blocks = (unsigned)vs_min(count / THREADS + 1, MOST_BLOCKS);
    void *arguments[] = {&words.address, &count, &pattern};
    uint32_t verdict = 0;
    VS_TRY(VS_CARD_CALL(card, cuLaunchKernel, painter->kernel, blocks, 1, 1, THREADS, 1, 1, 0, NULL,
                        arguments, NULL));
    VS_TRY(VS_CARD_CALL(card, cuMemcpyDtoH, &verdict, painter->verdict, sizeof verdict));
    *intact = verdict == 0;
    return *intact ? VS_OK : vs_paint(painter, (vs_span){painter->verdict, WORD}, 0);
}

vs_status vs_paint_check(vs_painter *painter, vs_span span, uint32_t pattern, bool *intact)
{
    parts part = divide(span);
    VS_TRY(compare_words(painter, part.words, pattern, intact));
    for (size_t i = 0; i < VS_COUNT_OF(part.ends); i++) {
        char bytes[WORD] = {0};
        if (part.ends[i].size > 0)
            VS_TRY(VS_CARD_CALL(painter->card, cuMemcpyDtoH, bytes, part.ends[i].address,
                                part.ends[i].size));
        *intact &= memcmp(bytes, &pattern, part.ends[i].size) == 0;
    }
    return VS_OK;
}

/* Makes each kind of call once, and proves that the kernel can tell one wrong word. */
static vs_status rehearse(vs_painter *painter, vs_span scratch)
{
    bool whole = false;
    bool damaged = true;
    VS_TRY(vs_paint(painter, (vs_span){painter->verdict, WORD}, 0));
    VS_TRY(vs_paint(painter, scratch, 1));
    VS_TRY(vs_paint_check(painter, scratch, 1, &whole));
    VS_TRY(vs_paint(painter, (vs_span){vs_round_down(vs_span_end(scratch), WORD) - WORD, WORD}, 2));
    VS_TRY(vs_paint_check(painter, scratch, 1, &damaged));
    if (whole && !damaged)
        return VS_OK;
    return vs_fail(painter->card->error, VS_ENVIRONMENT,
                   "the kernel that checks patterns does not work on the %s", painter->card->name);
}

vs_status vs_painter_open(vs_painter *painter, vs_card *card)
{
    const uint64_t scratch_size = 16 * VS_MIB + 1;
    vs_cu_word scratch = 0;
    size_t size = 0;
    *painter = (vs_painter){.card = card};
    VS_TRY(vs_cu_find_content_calls(&card->api, card->error));
    VS_TRY(VS_CARD_CALL(card, cuModuleLoadData, &painter->module, KERNEL));
    VS_TRY(VS_CARD_CALL(card, cuModuleGetFunction, &painter->kernel, painter->module, "compare"));
    VS_TRY(VS_CARD_CALL(card, cuModuleGetGlobal, &painter->verdict, &size, painter->module,
                        "verdict"));
    VS_TRY(VS_CARD_CALL(card, cuMemAlloc, &scratch, scratch_size));
    vs_status status = rehearse(painter, (vs_span){scratch, scratch_size});
    (void)card->api.cuMemFree(scratch);
    return status;
}

void vs_painter_close(vs_painter *painter)
{
    if (painter->module)
        (void)painter->card->api.cuModuleUnload(painter->module);
}

/* The gzip and zstd filters. Both accept concatenated members, as their tools do. */
#define ZLIB_CONST
#include <limits.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "base/arith.h"
#include "base/reader.h"

/* Past the allowance, output that is this many times its input is taken for a bomb. With gzip only
 * a pattern of a few bytes, repeated, gets so far. With zstd a snapshot saved as JSON, which is
 * mostly the same stacks over and over, shrinks some thousands of times, and a short
 * pattern about ten thousand times. */
#define BOMB_ALLOWANCE (256 * VS_MIB)
#define GZIP_BOMB_RATIO 400
#define ZSTD_BOMB_RATIO 8000

static vs_status check_for_bomb(vs_reader *input, uint64_t produced, unsigned ratio)
{
    if (produced <= BOMB_ALLOWANCE || produced / ratio <= vs_reader_offset(input))
        return VS_OK;
    return vs_reader_fail(input,
                          "it expands more than %u times, so it looks like a compression bomb; if "
                          "you trust it, decompress it first",
                          ratio);
}

typedef struct gzip_state {
    z_stream stream;
    uint64_t produced;
    bool started;
    bool inside_member;
} gzip_state;

static vs_status inflate_some(gzip_state *gzip, vs_reader *input)
{
    z_stream *stream = &gzip->stream;
    stream->next_in = input->next;
    stream->avail_in = (uInt)vs_min(vs_reader_available(input), UINT_MAX);
    int result = inflate(stream, Z_NO_FLUSH);
    input->next = stream->next_in;
    gzip->inside_member = result != Z_STREAM_END;
    if (result == Z_STREAM_END)
        result = inflateReset(stream);
    if (result == Z_MEM_ERROR)
        return vs_fail_no_memory(input->error);
    if (result == Z_BUF_ERROR)
        return vs_reader_cut_short(input, "its gzip data");
    if (result != Z_OK)
        return vs_reader_fail(input, "the gzip data is damaged (%s)",
                              stream->msg ? stream->msg : "no cause given");
    return VS_OK;
}

static vs_status read_gzip(void *state, vs_reader *input, uint8_t *bytes, size_t capacity,
                           size_t *size)
{
    gzip_state *gzip = state;
    const int gzip_wrapper = 16;
    if (!gzip->started && inflateInit2(&gzip->stream, MAX_WBITS + gzip_wrapper) != Z_OK)
        return vs_fail_no_memory(input->error);
    gzip->started = true;
    gzip->stream.next_out = bytes;
    gzip->stream.avail_out = (uInt)vs_min(capacity, UINT_MAX);
    while (gzip->stream.next_out == bytes && (vs_reader_need(input, 1) || gzip->inside_member))
        VS_TRY(inflate_some(gzip, input));
    *size = (size_t)(gzip->stream.next_out - bytes);
    gzip->produced += *size;
    return check_for_bomb(input, gzip->produced, GZIP_BOMB_RATIO);
}

static void finish_gzip(void *state)
{
    gzip_state *gzip = state;
    if (gzip->started)
        inflateEnd(&gzip->stream);
}

typedef struct zstd_state {
    ZSTD_DCtx *context;
    uint64_t produced;
    bool inside_frame;
} zstd_state;

static vs_status unzstd_some(zstd_state *zstd, vs_reader *input, ZSTD_outBuffer *out)
{
    ZSTD_inBuffer in = {input->next, vs_reader_available(input), 0};
    size_t result = ZSTD_decompressStream(zstd->context, out, &in);
    input->next += in.pos;
    zstd->inside_frame = result != 0;
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        return vs_fail_no_memory(input->error);
    if (ZSTD_isError(result))
        return vs_reader_fail(input, "the zstd data is damaged (%s)", ZSTD_getErrorName(result));
    if (zstd->inside_frame && in.size == 0 && out->pos == 0)
        return vs_reader_cut_short(input, "its zstd data");
    return VS_OK;
}

static vs_status read_zstd(void *state, vs_reader *input, uint8_t *bytes, size_t capacity,
                           size_t *size)
{
    zstd_state *zstd = state;
    if (!zstd->context)
        zstd->context = ZSTD_createDCtx();
    if (!zstd->context)
        return vs_fail_no_memory(input->error);
    ZSTD_outBuffer out = {.size = capacity};
    out.dst = bytes;
    while (out.pos == 0 && (vs_reader_need(input, 1) || zstd->inside_frame))
        VS_TRY(unzstd_some(zstd, input, &out));
    *size = out.pos;
    zstd->produced += out.pos;
    return check_for_bomb(input, zstd->produced, ZSTD_BOMB_RATIO);
}

static void finish_zstd(void *state)
{
    ZSTD_freeDCtx(((zstd_state *)state)->context);
}

/* pzstd starts its output with a skippable frame. */
static bool starts_like_zstd(vs_reader *reader)
{
    return vs_reader_starts_with(reader, "\x28\xb5\x2f\xfd", 4) ||
           vs_reader_starts_with(reader, "\x50\x2a\x4d\x18", 4);
}

vs_status vs_reader_decompress(vs_reader **reader)
{
    static const vs_filter gzip = {sizeof(gzip_state), read_gzip, finish_gzip};
    static const vs_filter zstd = {sizeof(zstd_state), read_zstd, finish_zstd};
    if (vs_reader_starts_with(*reader, "\x1f\x8b", 2))
        return vs_reader_filter(reader, &gzip);
    if (starts_like_zstd(*reader))
        return vs_reader_filter(reader, &zstd);
    return (*reader)->status;
}

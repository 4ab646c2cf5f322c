/* The filters that a file's first bytes call for: gzip, zstd, UTF-16 and UTF-32. The first two
 * accept concatenated members, as their tools do. */
#define ZLIB_CONST
#include <errno.h>
#include <iconv.h>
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
    bool inside_member;
} gzip_state;

static bool start_gzip(void *state)
{
    const int gzip_wrapper = 16;
    return inflateInit2(&((gzip_state *)state)->stream, MAX_WBITS + gzip_wrapper) == Z_OK;
}

/* Tape and block devices pad a file with zeros. */
static bool finds_next_member(vs_reader *input)
{
    while (vs_reader_need(input, 1) && *input->next == 0)
        input->next++;
    return vs_reader_available(input) > 0;
}

static vs_status inflate_some(gzip_state *gzip, vs_reader *input)
{
    (void)vs_reader_need(input, 1);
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
    gzip->stream.next_out = bytes;
    gzip->stream.avail_out = (uInt)vs_min(capacity, UINT_MAX);
    while (gzip->stream.next_out == bytes && (gzip->inside_member || finds_next_member(input)))
        VS_TRY(inflate_some(gzip, input));
    *size = (size_t)(gzip->stream.next_out - bytes);
    gzip->produced += *size;
    return check_for_bomb(input, gzip->produced, GZIP_BOMB_RATIO);
}

static void finish_gzip(void *state)
{
    inflateEnd(&((gzip_state *)state)->stream);
}

typedef struct zstd_state {
    ZSTD_DCtx *context;
    uint64_t produced;
    bool inside_frame;
} zstd_state;

/* By default the library refuses the windows of `zstd --long=28` and above. */
static bool start_zstd(void *state)
{
    ZSTD_DCtx *context = ((zstd_state *)state)->context = ZSTD_createDCtx();
    if (context)
        ZSTD_DCtx_setParameter(context, ZSTD_d_windowLogMax,
                               ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    return context != NULL;
}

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

#define LONGEST_CHARACTER 4 /* bytes */

static bool start_iconv(iconv_t *converter, const char *encoding)
{
    *converter = iconv_open("UTF-8", encoding);
    return (intptr_t)*converter != -1;
}

static bool start_utf16(void *state)
{
    return start_iconv(state, "UTF-16");
}

static bool start_utf32(void *state)
{
    return start_iconv(state, "UTF-32");
}

static vs_status read_iconv(void *state, vs_reader *input, uint8_t *bytes, size_t capacity,
                            size_t *size)
{
    char *out = (char *)bytes;
    while (out == (char *)bytes && vs_reader_need(input, 1)) {
        bool is_last = !vs_reader_need(input, LONGEST_CHARACTER);
        char *in = (char *)input->next;
        size_t left = vs_reader_available(input);
        bool stopped = iconv(*(iconv_t *)state, &in, &left, &out, &capacity) == (size_t)-1;
        input->next = (const uint8_t *)in;
        if (stopped && errno == EILSEQ)
            return vs_reader_fail(input, "its UTF-16 or UTF-32 text is damaged");
        if (stopped && errno == EINVAL && is_last)
            return vs_reader_cut_short(input, "a character");
    }
    *size = (size_t)(out - (char *)bytes);
    return VS_OK;
}

static void finish_iconv(void *state)
{
    iconv_close(*(iconv_t *)state);
}

static const vs_filter GZIP = {sizeof(gzip_state), start_gzip, read_gzip, finish_gzip};
static const vs_filter ZSTD = {sizeof(zstd_state), start_zstd, read_zstd, finish_zstd};
static const vs_filter UTF16 = {sizeof(iconv_t), start_utf16, read_iconv, finish_iconv};
static const vs_filter UTF32 = {sizeof(iconv_t), start_utf32, read_iconv, finish_iconv};

typedef struct signature {
    const char *bytes; /* NULL ends a table */
    size_t size;
    const vs_filter *filter;
} signature;

static const signature COMPRESSIONS[] = {
    {"\x1f\x8b", 2, &GZIP},
    {"\x28\xb5\x2f\xfd", 4, &ZSTD},
    {"\x50\x2a\x4d\x18", 4, &ZSTD}, /* a skippable frame, which pzstd starts with */
    {0},
};

static const signature BYTE_ORDER_MARKS[] = {
    {"\xff\xfe\0\0", 4, &UTF32}, /* first, since it starts like the mark of UTF-16 */
    {"\0\0\xfe\xff", 4, &UTF32}, {"\xff\xfe", 2, &UTF16}, {"\xfe\xff", 2, &UTF16}, {0},
};

static vs_status filter_by(vs_reader **reader, const signature *table)
{
    for (const signature *row = table; row->bytes; row++) {
        if (vs_reader_starts_with(*reader, row->bytes, row->size))
            return vs_reader_filter(reader, row->filter);
    }
    return (*reader)->status;
}

vs_status vs_reader_decompress(vs_reader **reader)
{
    vs_reader *input = *reader;
    VS_TRY(filter_by(reader, COMPRESSIONS));
    if (*reader != input && input->has_spare_thread)
        vs_reader_read_ahead(*reader, input);
    return VS_OK;
}

vs_status vs_reader_to_utf8(vs_reader **reader)
{
    VS_TRY(filter_by(reader, BYTE_ORDER_MARKS));
    while (vs_reader_starts_with(*reader, "\xef\xbb\xbf", 3))
        (*reader)->next += 3;
    return (*reader)->status;
}

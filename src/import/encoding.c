/* Turns text saved as UTF-16 or UTF-32, as PowerShell and spreadsheets do, into UTF-8. */
#include "import/encoding.h"

#include "base/arith.h"

#define BYTE_ORDER_MARK 0xfeff
#define REPLACEMENT 0xfffd

typedef struct encoding {
    size_t width; /* of a code unit, in bytes; 0 until it is known */
    bool big_endian;
} encoding;

static uint32_t unit_at(const uint8_t *bytes, encoding form)
{
    uint32_t unit = 0;
    for (size_t i = 0; i < form.width; i++)
        unit = unit << 8 | bytes[form.big_endian ? i : form.width - 1 - i];
    return unit;
}

/* A byte order mark, or failing that a few characters of plain ASCII. */
static bool starts_in(vs_reader *reader, encoding form)
{
    enum {
        UNITS_CHECKED = 8
    };
    if (vs_reader_need(reader, form.width) && unit_at(reader->next, form) == BYTE_ORDER_MARK)
        return true;
    if (!vs_reader_need(reader, UNITS_CHECKED * form.width))
        return false;
    for (size_t i = 0; i < UNITS_CHECKED; i++) {
        uint32_t unit = unit_at(reader->next + i * form.width, form);
        if (unit < '\t' || unit > '~')
            return false;
    }
    return true;
}

/* UTF-32 comes first, since its little-endian mark starts like that of UTF-16. */
static encoding detect(vs_reader *reader)
{
    static const encoding forms[] = {{4, false}, {4, true}, {2, false}, {2, true}};
    for (size_t i = 0; i < VS_COUNT_OF(forms); i++) {
        if (starts_in(reader, forms[i]))
            return forms[i];
    }
    return (encoding){0};
}

static uint32_t next_character(vs_reader *input, encoding form)
{
    uint32_t unit = unit_at(input->next, form);
    input->next += form.width;
    if (unit < 0xd800 || unit > 0xdfff)
        return unit > 0x10ffff ? REPLACEMENT : unit;
    uint32_t low = vs_reader_need(input, form.width) ? unit_at(input->next, form) : 0;
    if (unit > 0xdbff || low < 0xdc00 || low > 0xdfff)
        return REPLACEMENT;
    input->next += form.width;
    return 0x10000 + ((unit - 0xd800) << 10 | (low - 0xdc00));
}

static size_t encode_utf8(uint32_t character, uint8_t bytes[4])
{
    static const uint8_t first_of_length[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t length = 1U + (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    for (size_t i = length - 1; i > 0; i--, character >>= 6)
        bytes[i] = (uint8_t)(0x80 | (character & 0x3f));
    bytes[0] = (uint8_t)(first_of_length[length] | character);
    return length;
}

typedef struct decoder {
    encoding form;
    uint8_t character[4]; /* as UTF-8 */
    size_t length;
    size_t given;
} decoder;

static vs_status read_wide(void *state, vs_reader *input, uint8_t *bytes, size_t capacity,
                           size_t *size)
{
    decoder *wide = state;
    if (wide->form.width == 0)
        wide->form = detect(input);
    for (*size = 0; *size < capacity; bytes[(*size)++] = wide->character[wide->given++]) {
        if (wide->given < wide->length)
            continue;
        if (!vs_reader_need(input, wide->form.width))
            return vs_reader_available(input) ? vs_reader_cut_short(input, "a character") : VS_OK;
        wide->length = encode_utf8(next_character(input, wide->form), wide->character);
        wide->given = 0;
    }
    return VS_OK;
}

vs_status vs_reader_to_utf8(vs_reader **reader)
{
    static const vs_filter wide = {sizeof(decoder), read_wide, NULL};
    if (detect(*reader).width > 0)
        VS_TRY(vs_reader_filter(reader, &wide));
    while (vs_reader_starts_with(*reader, "\xef\xbb\xbf", 3))
        (*reader)->next += 3;
    return (*reader)->status;
}

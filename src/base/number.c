#include "base/number.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/arith.h"
#include "base/text.h"

static bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

/* Returns what follows the digits; NULL if there are none, or too many. */
static const char *scan_integer(const char *text, uint64_t *value)
{
    if (!is_digit(*text))
        return NULL;
    for (*value = 0; is_digit(*text); text++) {
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, (uint64_t)(*text - '0'), value))
            return NULL;
    }
    return text;
}

bool vs_parse_integer(const char *text, uint64_t *value)
{
    const char *rest = scan_integer(text, value);
    return rest && *rest == '\0';
}

const char *vs_scan_real(const char *text, double *value)
{
    locale_t neutral = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!neutral)
        return NULL;
    char *rest;
    *value = strtod_l(text, &rest, neutral);
    freelocale(neutral);
    return rest != text && isfinite(*value) ? rest : NULL;
}

bool vs_parse_real(const char *text, double *value)
{
    const char *rest = vs_scan_real(text, value);
    return rest && *rest == '\0';
}

/* 0 if it is not a unit. */
static uint64_t unit_bytes(const char *unit)
{
    static const char *const prefixes[] = {"k", "m", "g", "t"};
    if (*unit == '\0' || strcasecmp(unit, "b") == 0)
        return 1;
    uint64_t binary = 1;
    uint64_t decimal = 1;
    for (size_t i = 0; i < VS_COUNT_OF(prefixes); i++) {
        binary *= 1024;
        decimal *= 1000;
        if (strncasecmp(unit, prefixes[i], 1) != 0)
            continue;
        if (unit[1] == '\0' || strcasecmp(unit + 1, "i") == 0 || strcasecmp(unit + 1, "ib") == 0)
            return binary;
        return strcasecmp(unit + 1, "b") == 0 ? decimal : 0;
    }
    return 0;
}

/* The bytes in the fraction whose digits are [first, end), rounded down. */
static uint64_t fraction_bytes(const char *first, const char *end, uint64_t unit)
{
    uint64_t bytes = 0;
    while (end > first)
        bytes = (bytes + (uint64_t)(*--end - '0') * unit) / 10;
    return bytes;
}

vs_status vs_parse_size(const char *text, uint64_t *size, vs_error *error)
{
    uint64_t whole = 0;
    const char *rest = scan_integer(text, &whole);
    if (!rest && is_digit(*text))
        return vs_fail(error, VS_BAD_INPUT, "the size '%s' is too large", text);

    const char *fraction = rest && *rest == '.' ? rest + 1 : rest;
    const char *fraction_end = fraction ? fraction + strspn(fraction, "0123456789") : NULL;
    uint64_t unit = fraction_end ? unit_bytes(fraction_end + strspn(fraction_end, " ")) : 0;
    if (unit == 0 || (unit == 1 && fraction_end != fraction))
        return vs_fail(error, VS_BAD_INPUT,
                       "'%s' is not a size; write whole bytes or use a unit, as in 512MiB, "
                       "1.5GiB or 16GB",
                       text);

    bool overflowed = __builtin_mul_overflow(whole, unit, size);
    *size = vs_add_saturating(*size, fraction_bytes(fraction, fraction_end, unit));
    if (overflowed || *size >= VS_SIZE_LIMIT)
        return vs_fail(error, VS_BAD_INPUT, "the size '%s' is too large", text);
    return VS_OK;
}

VS_PRINTF(1, 2) static vs_short_text short_text(const char *format, ...)
{
    vs_short_text result;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

vs_short_text vs_count_text(uint64_t count)
{
    if (count < 1000)
        return short_text("%" PRIu64, count);
    return short_text("%s,%03" PRIu64, VS_COUNT(count / 1000), count % 1000);
}

vs_short_text vs_size_text(uint64_t size)
{
    if (size < VS_KIB)
        return short_text("%" PRIu64 " B", size);
    uint64_t unit = size < VS_MIB ? VS_KIB : VS_MIB;
    const char *name = size < VS_MIB ? "KiB" : "MiB";
    if (size >= 100 * unit || size % unit == 0)
        return short_text("%s %s", VS_COUNT(size / unit + (size % unit >= unit / 2)), name);
    uint64_t tenths = (size * 10 + unit / 2) / unit;
    return short_text("%" PRIu64 ".%" PRIu64 " %s", tenths / 10, tenths % 10, name);
}

vs_short_text vs_size_change_text(int64_t change)
{
    uint64_t magnitude = change < 0 ? 0 - (uint64_t)change : (uint64_t)change;
    return short_text("%c%s", change < 0 ? '-' : '+', VS_SIZE(magnitude));
}

vs_short_text vs_percent_text(double share)
{
    uint64_t tenths = (uint64_t)((fabs(share) < 1e12 ? fabs(share) : 1e12) * 1000 + 0.5);
    return short_text("%s%s.%" PRIu64 "%%", share < 0 ? "-" : "", VS_COUNT(tenths / 10),
                      tenths % 10);
}

vs_short_text vs_percent_change_text(uint64_t before, uint64_t after)
{
    if (before == after || before == 0)
        return short_text(before == after ? "0%%" : "new");
    double share = ((double)after - (double)before) / (double)before;
    return short_text("%s%s", share > 0 ? "+" : "", vs_percent_text(share).text);
}

vs_short_text vs_size_literal(uint64_t size)
{
    static const char *const units[] = {"", "KiB", "MiB", "GiB"};
    size_t unit = 0;
    for (; size != 0 && size % 1024 == 0 && unit + 1 < VS_COUNT_OF(units); unit++)
        size /= 1024;
    return short_text("%" PRIu64 "%s", size, units[unit]);
}

vs_short_text vs_real_literal(double value)
{
    vs_short_text result = {""};
    for (int digits = 1; digits <= 17; digits++) {
        result = short_text("%.*g", digits, value);
        char *decimal_comma = strchr(result.text, ',');
        if (decimal_comma)
            *decimal_comma = '.';
        double read_back;
        if (vs_parse_real(result.text, &read_back) && read_back == value)
            break;
    }
    return result;
}

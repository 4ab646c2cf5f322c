#include "report/page/template.h"

#include <math.h>

#include "base/text.h"
#include "report/document.h"
#include "report/page/assets.h"

enum {
    LONGEST_KEY = 40,
    THOUSANDTHS = 1000
};

typedef struct scope {
    const json_t *value;
    const struct scope *outer;
} scope;

typedef struct tag {
    char sigil; /* 0 for a value */
    char key[LONGEST_KEY];
    const char *end; /* what follows the tag */
} tag;

/* Values */

static const char *entity_for(char byte)
{
    switch (byte) {
    case '&':
        return "&amp;";
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    case '"':
        return "&quot;";
    case '\'':
        return "&#39;";
    default:
        return NULL;
    }
}

/* XML has no way to write U+FFFE and U+FFFF. */
static bool starts_with_noncharacter(const char *text)
{
    return vs_starts_with(text, "\xef\xbf\xbe") || vs_starts_with(text, "\xef\xbf\xbf");
}

void vs_append_markup_text(vs_buffer *out, const char *text)
{
    static const char replacement[] = "\xef\xbf\xbd";
    vs_buffer printable = {0};
    vs_append_printable(&printable, text);
    for (const char *byte = vs_buffer_text(&printable); *byte; byte++) {
        if (entity_for(*byte)) {
            vs_buffer_puts(out, entity_for(*byte));
        } else if (starts_with_noncharacter(byte)) {
            vs_buffer_puts(out, replacement);
            byte += strlen(replacement) - 1;
        } else {
            vs_buffer_putc(out, *byte);
        }
    }
    out->failed |= printable.failed;
    vs_buffer_clear(&printable);
}

void vs_append_decimal(vs_buffer *out, double value)
{
    const double largest = 1e16; /* whose thousandths still fit */
    unsigned long long parts = (unsigned long long)(fmin(fabs(value), largest) * THOUSANDTHS + 0.5);
    vs_buffer_printf(out, "%s%llu", value < 0 && parts ? "-" : "", parts / THOUSANDTHS);
    unsigned fraction = (unsigned)(parts % THOUSANDTHS);
    int digits = 3;
    for (; fraction && fraction % 10 == 0; fraction /= 10)
        digits--;
    if (fraction)
        vs_buffer_printf(out, ".%0*u", digits, fraction);
}

static void append_value(vs_buffer *out, const json_t *value)
{
    if (json_is_string(value))
        vs_append_markup_text(out, json_string_value(value));
    else if (json_is_integer(value))
        vs_buffer_printf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        vs_append_decimal(out, json_real_value(value));
}

static const json_t *look_up(const scope *inner, const char *key)
{
    if (vs_equal(key, "."))
        return inner->value;
    for (; inner; inner = inner->outer) {
        const json_t *value = json_object_get(inner->value, key);
        if (value)
            return value;
    }
    return NULL;
}

static bool is_true(const json_t *value)
{
    if (json_is_array(value))
        return json_array_size(value) > 0;
    if (json_is_string(value))
        return json_string_length(value) > 0;
    return value && !json_is_null(value) && !json_is_false(value);
}

/* Templates */

static void append_markup(vs_buffer *out, const char *text, const char *end)
{
    for (; text < end; text++) {
        bool starts_line = out->count == 0 || out->items[out->count - 1] == '\n';
        if (!starts_line || (*text != ' ' && *text != '\n'))
            vs_buffer_putc(out, *text);
    }
}

/* `text` starts with "{{". */
static bool read_tag(const char *text, tag *found)
{
    const char *start = text + strlen("{{");
    const char *close = strstr(start, "}}");
    if (!close)
        return false;
    *found = (tag){.end = close + strlen("}}")};
    if (strchr("#^/>!", *start))
        found->sigil = *start++;
    if (found->sigil == '!')
        return true;
    if (close - start >= LONGEST_KEY)
        return false;
    memcpy(found->key, start, (size_t)(close - start));
    return true;
}

static void fill(vs_buffer *out, const char *text, const char *end, const scope *values);

/* Returns what follows the section. */
static const char *fill_section(vs_buffer *out, const tag *opening, const char *end,
                                const scope *values)
{
    char closing[sizeof "{{/}}" + LONGEST_KEY];
    (void)snprintf(closing, sizeof closing, "{{/%s}}", opening->key);
    const char *close = strstr(opening->end, closing);
    if (!close || close >= end) {
        out->failed = true;
        return end;
    }
    const json_t *value = look_up(values, opening->key);
    if (opening->sigil == '^') {
        if (!is_true(value))
            fill(out, opening->end, close, values);
    } else if (json_is_array(value)) {
        for (size_t i = 0; i < json_array_size(value); i++)
            fill(out, opening->end, close, &(scope){json_array_get(value, i), values});
    } else if (is_true(value)) {
        fill(out, opening->end, close, &(scope){value, values});
    }
    return close + strlen(closing);
}

static void include(vs_buffer *out, const char *name, const scope *values)
{
    const char *text = vs_asset(name);
    if (!text)
        out->failed = true;
    else if (vs_ends_with(name, ".css") || vs_ends_with(name, ".js"))
        vs_buffer_puts(out, text);
    else
        fill(out, text, text + strlen(text) - vs_ends_with(text, "\n"), values);
}

static void fill(vs_buffer *out, const char *text, const char *end, const scope *values)
{
    while (text < end && !out->failed) {
        const char *open = strstr(text, "{{");
        if (!open || open >= end) {
            append_markup(out, text, end);
            return;
        }
        append_markup(out, text, open);
        tag found;
        if (!read_tag(open, &found) || found.sigil == '/') {
            out->failed = true;
            return;
        }
        text = found.end;
        if (found.sigil == '#' || found.sigil == '^')
            text = fill_section(out, &found, end, values);
        else if (found.sigil == '>')
            include(out, found.key, values);
        else if (found.sigil != '!')
            append_value(out, look_up(values, found.key));
    }
}

void vs_template_fill(vs_buffer *out, const char *text, const json_t *values)
{
    fill(out, text, text + strlen(text), &(scope){values, NULL});
}

#include "replay/options.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "base/number.h"
#include "base/text.h"

const char *vs_option_type_name(vs_option_type type)
{
    switch (type) {
    case VS_OPTION_BOOL:
        return "True or False";
    case VS_OPTION_INTEGER:
        return "a whole number";
    case VS_OPTION_SIZE:
        return "a size";
    case VS_OPTION_REAL:
        return "a number";
    case VS_OPTION_TEXT:
        break;
    }
    return "text";
}

static bool parse_typed(const vs_option *option, const char *text, vs_option_value *value)
{
    vs_error ignored;
    switch (option->type) {
    case VS_OPTION_BOOL:
        value->flag = strcasecmp(text, "true") == 0;
        return value->flag || strcasecmp(text, "false") == 0;
    case VS_OPTION_INTEGER:
        return vs_parse_integer(text, &value->number);
    case VS_OPTION_SIZE:
        return vs_parse_size(text, &value->number, &ignored) == VS_OK;
    case VS_OPTION_REAL:
        return vs_parse_real(text, &value->real);
    case VS_OPTION_TEXT:
        break;
    }
    value->text = text;
    return true;
}

static void write_value(vs_buffer *out, const vs_option *option, vs_option_value value)
{
    if (option->type == VS_OPTION_BOOL)
        vs_buffer_puts(out, value.flag ? "True" : "False");
    else if (option->type == VS_OPTION_INTEGER)
        vs_buffer_printf(out, "%" PRIu64, value.number);
    else if (option->type == VS_OPTION_SIZE)
        vs_buffer_puts(out, vs_size_literal(value.number).text);
    else if (option->type == VS_OPTION_REAL)
        vs_buffer_puts(out, vs_real_literal(value.real).text);
    else
        vs_buffer_puts(out, value.text);
}

static bool same_value(const vs_option *option, vs_option_value a, vs_option_value b)
{
    if (option->type == VS_OPTION_BOOL)
        return a.flag == b.flag;
    if (option->type == VS_OPTION_REAL)
        return a.real == b.real;
    return option->type == VS_OPTION_TEXT ? vs_equal(a.text, b.text) : a.number == b.number;
}

static vs_status parse_value(const vs_option *option, const char *text, vs_option_value *value,
                             vs_error *error)
{
    if (!parse_typed(option, text, value))
        return vs_fail(error, VS_BAD_INPUT, "option %s must be %s, not '%s'", option->name,
                       vs_option_type_name(option->type), text);
    if (option->type != VS_OPTION_INTEGER && option->type != VS_OPTION_SIZE)
        return VS_OK;
    bool too_small = value->number < option->minimum;
    if (!too_small && (option->maximum == 0 || value->number <= option->maximum))
        return VS_OK;
    uint64_t bound = too_small ? option->minimum : option->maximum;
    return vs_fail(error, VS_BAD_INPUT, "option %s must be at %s %s, not '%s'", option->name,
                   too_small ? "least" : "most",
                   option->type == VS_OPTION_SIZE ? vs_size_literal(bound).text : VS_COUNT(bound),
                   text);
}

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        text[--length] = '\0';
    return text;
}

/* Stores the value of one "key:value" at the index of its option. */
static vs_status read_item(const vs_policy *table, char *item, const char **given, vs_error *error)
{
    char *colon = strchr(item, ':');
    if (!colon)
        return vs_fail(error, VS_BAD_INPUT, "'%s' is not of the form key:value", item);
    *colon = '\0';
    vs_suggestion nearest = {.typed = trim(item)};
    for (size_t i = 0; table->options && table->options[i].name; i++) {
        vs_suggestion_offer(&nearest, table->options[i].name);
        if (vs_equal(table->options[i].name, nearest.typed)) {
            given[i] = trim(colon + 1);
            return VS_OK;
        }
    }
    vs_error_set(error, VS_BAD_INPUT, "%s has no option '%s'", table->name, nearest.typed);
    return vs_error_suggest(error, &nearest);
}

static vs_status resolve_option(const vs_option *option, const char *given, vs_option_value *value,
                                vs_buffer *canonical, vs_error *error)
{
    vs_option_value fallback = {0};
    if (option->fallback && !parse_typed(option, option->fallback, &fallback))
        return vs_fail(error, VS_BAD_INPUT, "option %s declares the default '%s', which is not %s",
                       option->name, option->fallback, vs_option_type_name(option->type));
    if (!given && !option->fallback)
        return vs_fail(error, VS_BAD_INPUT, "option %s is required: %s", option->name,
                       option->help ? option->help : vs_option_type_name(option->type));
    *value = fallback;
    if (given)
        VS_TRY(parse_value(option, given, value, error));
    if (!option->fallback || !same_value(option, *value, fallback)) {
        vs_buffer_printf(canonical, "%s%s:", canonical->count ? "," : "", option->name);
        write_value(canonical, option, *value);
    }
    return VS_OK;
}

vs_status vs_options_parse(const vs_policy *table, char *text, vs_option_value *values,
                           char settings[VS_SETTINGS_LENGTH], vs_error *error)
{
    const char *given[VS_OPTION_LIMIT] = {0};
    while (text) {
        char *item = trim(strsep(&text, ","));
        if (*item)
            VS_TRY(read_item(table, item, given, error));
    }

    vs_buffer canonical = {0};
    vs_status status = VS_OK;
    for (size_t i = 0; status == VS_OK && table->options && table->options[i].name; i++)
        status = resolve_option(&table->options[i], given[i], &values[i], &canonical, error);
    if (status == VS_OK && canonical.failed)
        status = vs_fail_no_memory(error);
    if (status == VS_OK && !vs_copy_text(settings, VS_SETTINGS_LENGTH, vs_buffer_text(&canonical)))
        status = vs_fail(error, VS_BAD_INPUT, "its options are too long");
    vs_buffer_clear(&canonical);
    return status;
}

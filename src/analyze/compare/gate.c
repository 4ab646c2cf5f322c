/* Quantities by name, and rules from their text. */
#include <vramsim/gate.h>

#include "analyze/compare/verdict.h"
#include "base/number.h"
#include "base/text.h"
#include "model/run.h"

static const vs_quantity DERIVED[] = {
    {"fragmentation", VS_UNIT_SHARE},
    {"driver_calls", VS_UNIT_COUNT},
    {"min_capacity", VS_UNIT_BYTES},
};

static const char *const WORD_RULES[] = {"oom", "any_oom", "missing"};

static vs_quantity quantity_of_field(const vs_metric_field *field)
{
    return (vs_quantity){field->name, field->is_size ? VS_UNIT_BYTES : VS_UNIT_COUNT, field};
}

vs_quantity vs_peak_reserved(void)
{
    return quantity_of_field(vs_metric_named("peak_reserved"));
}

/* False past the last. */
static bool quantity_at(size_t index, vs_quantity *quantity)
{
    if (index < VS_COUNT_OF(DERIVED)) {
        *quantity = DERIVED[index];
        return true;
    }
    const vs_metric_field *field = vs_metric_field_at(index - VS_COUNT_OF(DERIVED));
    if (field)
        *quantity = quantity_of_field(field);
    return field != NULL;
}

vs_status vs_quantity_find(const char *name, vs_quantity *quantity, vs_error *error)
{
    vs_suggestion nearest = {.typed = name};
    for (size_t i = 0; quantity_at(i, quantity); i++) {
        if (vs_equal(quantity->name, name))
            return VS_OK;
        vs_suggestion_offer(&nearest, quantity->name);
    }
    vs_error_set(error, VS_BAD_INPUT,
                 "there is no metric '%s' (the usual ones are peak_reserved, peak_allocated, "
                 "fragmentation, syncs, retries and driver_calls)",
                 name);
    return vs_error_suggest(error, &nearest);
}

uint64_t vs_quantity_of(const vs_quantity *quantity, const vs_metrics *metrics)
{
    if (quantity->field)
        return vs_metric_get(metrics, quantity->field);
    if (vs_is_min_capacity(quantity))
        return metrics->min_capacity;
    if (quantity->unit == VS_UNIT_COUNT)
        return vs_add_saturating(metrics->device_allocs, metrics->device_frees);
    vs_wide unused = vs_subtract_saturating(metrics->peak_reserved, metrics->peak_requested);
    return unused ? (uint64_t)(unused * VS_WHOLE / metrics->peak_reserved) : 0;
}

/* "0.25" or "25%". Digits beyond the precision of a share are dropped. */
static bool parse_share(const char *text, uint64_t *share)
{
    const char *const digits = "0123456789";
    const size_t most_whole_digits = 9;
    size_t whole_digits = strspn(text, digits);
    const char *fraction = text + whole_digits + (text[whole_digits] == '.');
    size_t fraction_digits = strspn(fraction, digits);
    const char *suffix = fraction + fraction_digits;
    if (whole_digits + fraction_digits == 0 || whole_digits > most_whole_digits ||
        (*suffix && !vs_equal(suffix, "%")))
        return false;

    uint64_t unit = *suffix ? VS_WHOLE / 100 : VS_WHOLE;
    *share = 0;
    for (size_t i = 0; i < whole_digits; i++)
        *share = *share * 10 + (uint64_t)(text[i] - '0') * unit;
    for (size_t i = 0; i < fraction_digits; i++) {
        unit /= 10;
        *share += (uint64_t)(fraction[i] - '0') * unit;
    }
    return true;
}

static vs_status parse_bound(const char *text, vs_rule *rule, vs_error *error)
{
    const char *name = rule->quantity.name;
    if (rule->kind == VS_RULE_RELATIVE_GROWTH)
        return parse_share(text, &rule->bound)
                   ? VS_OK
                   : vs_fail(error, VS_BAD_INPUT, "'%s' is not a percentage", text);
    if (rule->quantity.unit == VS_UNIT_SHARE)
        return parse_share(text, &rule->bound) && rule->bound <= VS_WHOLE
                   ? VS_OK
                   : vs_fail(error, VS_BAD_INPUT,
                             "%s lies between 0 and 1; write a bound such as 0.2 or 20%%", name);
    if (vs_ends_with(text, "%"))
        return vs_fail(error, VS_BAD_INPUT, "a percentage is a change; write %s>+%s", name, text);
    if (rule->quantity.unit == VS_UNIT_BYTES)
        return vs_parse_size(text, &rule->bound, error);
    return vs_parse_integer(text, &rule->bound)
               ? VS_OK
               : vs_fail(error, VS_BAD_INPUT, "%s is a count, and '%s' is not a whole number", name,
                         text);
}

static vs_status parse_word(vs_rule *rule, vs_error *error)
{
    vs_suggestion nearest = {.typed = rule->text};
    rule->kind = VS_RULE_FINISHES;
    for (size_t i = 0; i < VS_COUNT_OF(WORD_RULES); i++) {
        if (vs_equal(WORD_RULES[i], rule->text))
            return VS_OK;
        vs_suggestion_offer(&nearest, WORD_RULES[i]);
    }
    if (vs_quantity_find(rule->text, &rule->quantity, error) == VS_OK)
        return vs_fail(error, VS_BAD_INPUT,
                       "it has no bound; write it in quotes, as '%s>+5%%', or the shell takes the "
                       "rest for a file to write",
                       rule->text);
    vs_error_set(
        error, VS_BAD_INPUT,
        "a rule says when to fail: METRIC>BOUND, METRIC>+CHANGE, METRIC>+PERCENT%% or oom");
    return vs_error_suggest(error, &nearest);
}

static vs_status parse_text(vs_rule *rule, vs_error *error)
{
    char name[VS_RULE_LENGTH];
    size_t name_length = strcspn(rule->text, ">");
    if (rule->text[name_length] == '\0')
        return parse_word(rule, error);
    vs_copy_text(name, name_length + 1, rule->text);
    VS_TRY(vs_quantity_find(name, &rule->quantity, error));

    const char *bound = rule->text + name_length + 1;
    rule->inclusive = *bound == '=';
    bound += rule->inclusive;
    if (*bound != '+') {
        rule->kind = VS_RULE_CEILING;
        return parse_bound(bound, rule, error);
    }
    rule->kind = vs_ends_with(bound, "%") ? VS_RULE_RELATIVE_GROWTH : VS_RULE_GROWTH;
    return parse_bound(bound + 1, rule, error);
}

vs_status vs_rule_parse(const char *text, vs_rule *rule, vs_error *error)
{
    *rule = (vs_rule){0};
    size_t length = 0;
    for (const char *byte = text; *byte; byte++) {
        if (*byte == ' ' || *byte == '\t')
            continue;
        if (length + 1 == sizeof rule->text)
            return vs_fail(error, VS_BAD_INPUT, "the rule '%.*s...' is too long", VS_RULE_LENGTH,
                           text);
        rule->text[length++] = *byte;
    }
    vs_status status = parse_text(rule, error);
    if (status != VS_OK)
        vs_error_prefix(error, "rule '%s': ", text);
    return status;
}

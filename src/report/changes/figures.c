/* Quantities and their changes, as people and programs read them. */
#include "base/arith.h"
#include "base/text.h"
#include "report/changes/changes.h"

vs_short_text vs_value_text(const vs_quantity *quantity, uint64_t value)
{
    if (quantity->unit == VS_UNIT_SHARE)
        return vs_share_text(value, VS_WHOLE);
    return quantity->unit == VS_UNIT_BYTES ? vs_size_text(value) : vs_count_text(value);
}

vs_short_text vs_value_change_text(const vs_quantity *quantity, uint64_t before, uint64_t after)
{
    vs_short_text change = {"0"};
    if (before == after)
        return change;
    vs_short_text amount = vs_value_text(quantity, vs_max(before, after) - vs_min(before, after));
    (void)snprintf(change.text, sizeof change.text, "%c%.*s%s", after > before ? '+' : '-',
                   (int)vs_min(strcspn(amount.text, "%"), sizeof change.text - sizeof "+ pt"),
                   amount.text, quantity->unit == VS_UNIT_SHARE ? " pt" : "");
    return change;
}

vs_short_text vs_amount_of_change(uint64_t before, uint64_t after)
{
    uint64_t change = vs_max(before, after) - vs_min(before, after);
    vs_short_text share = vs_share_text(change, before);
    return vs_equal(share.text, vs_percent_text(0).text) ? vs_size_text(change) : share;
}

vs_short_text vs_quantity_words(const vs_quantity *quantity)
{
    vs_short_text words;
    vs_copy_text(words.text, sizeof words.text, quantity->name);
    for (char *gap = words.text; (gap = strchr(gap, '_'));)
        *gap = ' ';
    return words;
}

void vs_put_value(vs_document *document, json_t *parent, const char *key,
                  const vs_quantity *quantity, uint64_t value)
{
    if (quantity->unit == VS_UNIT_SHARE)
        vs_put(document, parent, key, json_real((double)value / (double)VS_WHOLE));
    else
        vs_put_number(document, parent, key, value);
}

bool vs_headline_quantity(size_t index, vs_quantity *quantity)
{
    static const char *const names[] = {"peak_reserved", "peak_allocated", "fragmentation",
                                        "syncs",         "retries",        "driver_calls"};
    vs_error unused;
    return index < VS_COUNT_OF(names) && vs_quantity_find(names[index], quantity, &unused) == VS_OK;
}

void vs_say_fidelities(vs_document *document, const vs_fidelity_counts counts)
{
    static const struct {
        vs_fidelity fidelity;
        const char *meaning;
    } grades[] = {
        {VS_FIDELITY_EXACT, "the recording is reproduced, address for address"},
        {VS_FIDELITY_PREDICTED, "replayed, but not recorded this way"},
        {VS_FIDELITY_ESTIMATE, "the trace or the model lacks something"},
        {VS_FIDELITY_LOWER_BOUND, "the recording ends in an out-of-memory error"},
    };
    const char *separator = " ";
    vs_say(document, VS_PART_BULLET, "Trust:");
    for (size_t i = 0; i < VS_COUNT_OF(grades); i++) {
        size_t count = counts[grades[i].fidelity];
        if (count == 0)
            continue;
        vs_say_more(document, "%s%s for %s run%s (%s)", separator,
                    vs_fidelity_name(grades[i].fidelity), VS_COUNT(count), vs_plural(count),
                    grades[i].meaning);
        separator = "; ";
    }
    vs_say_more(document, ".");
}

#include "report/page/axis.h"

#include <math.h>

#include "base/arith.h"

#define NEAR_THE_END 95 /* percent; a label there ends at its tick */
#define TAG_SPACING 17  /* pixels */

static uint64_t divide_up(uint64_t value, uint64_t divisor)
{
    return value / divisor + (value % divisor != 0);
}

static uint64_t round_step(uint64_t least)
{
    uint64_t power = 1;
    while (power <= least / 10)
        power *= 10;
    uint64_t factor = divide_up(least, power);
    return power * (factor <= 2 ? factor : factor <= 5 ? 5 : 10);
}

vs_axis vs_axis_of(const char *unit, uint64_t per_unit, uint64_t highest, uint64_t most_steps)
{
    /* Room to round up in, whatever a database says. */
    highest = vs_min(vs_max(highest, 1), UINT64_MAX / 4);
    uint64_t step = round_step(divide_up(divide_up(highest, per_unit), most_steps)) * per_unit;
    return (vs_axis){unit, per_unit, step, divide_up(highest, step) * step};
}

vs_axis vs_size_axis(uint64_t highest, uint64_t most_steps)
{
    if (highest >= VS_MIB)
        return vs_axis_of("MiB", VS_MIB, highest, most_steps);
    return highest >= VS_KIB ? vs_axis_of("KiB", VS_KIB, highest, most_steps)
                             : vs_axis_of("B", 1, highest, most_steps);
}

void vs_put_axis(vs_document *document, json_t *parent, const char *key, const vs_axis *axis,
                 double height)
{
    json_t *item = vs_put_object(document, parent, key);
    vs_put_text(document, item, "unit", axis->unit);
    json_t *ticks = vs_put_list(document, item, "ticks");
    for (uint64_t value = 0; value <= axis->top; value += axis->step) {
        json_t *tick = vs_put_object(document, ticks, NULL);
        vs_put_text(document, tick, "label", VS_COUNT(value / axis->per_unit));
        vs_put_real(document, tick, "x", vs_across(axis, value));
        vs_put_real(document, tick, "y", vs_down(axis, value, height));
        vs_put_flag(document, tick, "first", value == 0);
        vs_put_flag(document, tick, "last", vs_across(axis, value) > NEAR_THE_END);
    }
}

/* Equal levels keep their order. */
static void sort_tags(vs_tag *tags, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        vs_tag next = tags[i];
        size_t place = i;
        for (; place > 0 && tags[place - 1].level > next.level; place--)
            tags[place] = tags[place - 1];
        tags[place] = next;
    }
}

void vs_put_tags(vs_document *document, vs_tag *tags, size_t count, double height)
{
    sort_tags(tags, count);
    double highest = 0;
    for (size_t i = 0; i < count; i++) {
        double lowest = height - TAG_SPACING * (double)(count - 1 - i);
        double y = fmin(fmax(tags[i].level, highest), lowest);
        vs_put_real(document, tags[i].item, "tag_y", y);
        vs_put_real(document, tags[i].item, "lead_y", tags[i].level - y);
        highest = y + TAG_SPACING;
    }
}

/* Axes that run from zero to a round number. */
#ifndef VS_REPORT_PAGE_AXIS_H
#define VS_REPORT_PAGE_AXIS_H

#include "report/page/values.h"

typedef struct vs_axis {
    const char *unit; /* its name */
    uint64_t per_unit;
    uint64_t step; /* between ticks */
    uint64_t top;  /* above 0 */
} vs_axis;

/* Each reaches `highest` in at most `most_steps` steps of 1, 2 or 5 times a power of ten units. */
vs_axis vs_axis_of(const char *unit, uint64_t per_unit, uint64_t highest, uint64_t most_steps);
vs_axis vs_size_axis(uint64_t highest, uint64_t most_steps);

/* Where a value lies: across, in percent of the width; or down, in the units of `height`. */
static inline double vs_across(const vs_axis *axis, uint64_t value)
{
    return vs_percent_of(value, axis->top);
}

static inline double vs_down(const vs_axis *axis, uint64_t value, double height)
{
    return height * (1 - vs_across(axis, value) / 100);
}

/* Puts {unit, ticks: [{label, x, y, first, last}]}. */
void vs_put_axis(vs_document *document, json_t *parent, const char *key, const vs_axis *axis,
                 double height);

/* The badge that names a line, level with its end or as near as the other badges allow. */
typedef struct vs_tag {
    json_t *item;
    double level; /* of the end of the line, in pixels from the top */
} vs_tag;

/* Adds tag_y to each item, and lead_y: the way from there to its level. Reorders `tags`. */
void vs_put_tags(vs_document *document, vs_tag *tags, size_t count, double height);

#endif

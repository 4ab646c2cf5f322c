/* Horizontal bars on an axis of bytes, each under its label. */
#include "base/arith.h"
#include "report/page/axis.h"
#include "report/page/sections.h"

enum {
    BAR_PITCH = 44, /* pixels */
    AXIS_HEIGHT = 42,
    MOST_STEPS = 5,
    LONGEST_LABEL = 100
};

void vs_put_bars(vs_document *document, json_t *parent, const vs_bar *bars, size_t count)
{
    uint64_t highest = 0;
    for (size_t i = 0; i < count; i++)
        highest = vs_max(highest, vs_max(bars[i].from, bars[i].to));
    vs_axis axis = vs_size_axis(highest, MOST_STEPS);

    json_t *item = vs_put_object(document, parent, "bars");
    vs_put_axis(document, item, "x_axis", &axis, 0);
    vs_put_number(document, item, "bottom", BAR_PITCH * count);
    vs_put_number(document, item, "height", BAR_PITCH * count + AXIS_HEIGHT);
    json_t *rows = vs_put_list(document, item, "rows");
    for (size_t i = 0; i < count; i++) {
        uint64_t low = vs_min(bars[i].from, bars[i].to);
        json_t *row = vs_put_object(document, rows, NULL);
        vs_put_shortened(document, row, "label", bars[i].label, LONGEST_LABEL);
        vs_put_text(document, row, "value", bars[i].value);
        vs_put_text(document, row, "colour", bars[i].colour);
        vs_put_flag(document, row, "empty", bars[i].from == bars[i].to);
        vs_put_number(document, row, "y", BAR_PITCH * i);
        vs_put_real(document, row, "x", vs_across(&axis, low));
        vs_put_real(document, row, "width",
                    vs_across(&axis, vs_max(bars[i].from, bars[i].to) - low));
    }
}

void vs_put_peak_bars(const vs_section_context *context, json_t *parent)
{
    const vs_run_group *group = context->group;
    vs_bar bars[VS_MOST_DETAILED_RUNS];
    vs_buffer names[VS_MOST_DETAILED_RUNS] = {0};
    vs_short_text sizes[VS_MOST_DETAILED_RUNS];
    vs_short_text colours[VS_MOST_DETAILED_RUNS];
    for (size_t i = 0; i < group->detail_count; i++) {
        const vs_run *run = group->details[i].run;
        vs_append_run_name(&names[i], context, run);
        vs_buffer_puts(&names[i], run->oom ? " (out of memory)" : "");
        sizes[i] = vs_size_text(run->metrics.peak_reserved);
        (void)snprintf(colours[i].text, sizeof colours[i].text, "colour-%zu", i + 1);
        bars[i] = (vs_bar){vs_buffer_text(&names[i]), sizes[i].text, colours[i].text, 0,
                           run->metrics.peak_reserved};
        context->document->failed |= names[i].failed;
    }
    vs_put_bars(context->document, parent, bars, group->detail_count);
    for (size_t i = 0; i < group->detail_count; i++)
        vs_buffer_clear(&names[i]);
}

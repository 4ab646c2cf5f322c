/* `validate --device cuda`: one table for each GPU of the trace, with a row for each policy. */
#include <inttypes.h>

#include "base/arith.h"
#include "report/views.h"

/* For programs */

static json_t *put_side(vs_document *document, json_t *item, const char *key, const vs_side *side)
{
    json_t *figures = vs_put(document, item, key, json_object());
    vs_put_text(document, figures, "status", side->oom ? "oom" : "ok");
    vs_put_number(document, figures, "peak_reserved", side->metrics.peak_reserved);
    vs_put_number(document, figures, "peak_device_used", side->metrics.peak_device_used);
    vs_put_number(document, figures, "retries", side->metrics.retries);
    vs_put_number(document, figures, "syncs", side->metrics.syncs);
    vs_put_number(document, figures, "driver_us", side->metrics.driver_us);
    return figures;
}

static void put_mismatch(vs_document *document, json_t *item, const vs_side_by_side *sides)
{
    bool differs = sides->differences & VS_DIFFERS_PLACEMENTS;
    json_t *first = vs_put(document, item, "first_mismatch", differs ? json_object() : json_null());
    if (!differs)
        return;
    vs_put_number(document, first, "allocation", sides->mismatch);
    vs_put_number(document, first, "size", vs_max(sides->placed[0].size, sides->placed[1].size));
    vs_put_address(document, first, "real_address", sides->placed[0].address);
    vs_put_address(document, first, "replayed_address", sides->placed[1].address);
}

static void put_check(vs_document *document, const vs_check *done)
{
    /* In the order of the vs_difference bits. */
    static const char *const names[] = {"driver", "prediction", "counts", "placements"};
    const vs_side_by_side *sides = &done->sides;
    json_t *item = vs_put(document, document->list, NULL, json_object());
    vs_put_number(document, item, "gpu", (uint64_t)done->gpu);
    vs_put_text(document, item, "policy", done->policy);
    vs_put_text(document, item, "allocator", done->allocator);
    vs_put_text(document, item, "device", done->device);
    vs_put_text(document, item, "gpu_name", sides->gpu);
    vs_put_text(document, item, "driver_version", sides->driver);
    vs_put(document, item, "passed", json_boolean(sides->differences == 0));
    json_t *differences = vs_put(document, item, "differences", json_array());
    for (size_t bit = 0; bit < VS_COUNT_OF(names); bit++) {
        if (sides->differences >> bit & 1)
            vs_put_text(document, differences, NULL, names[bit]);
    }
    vs_put_optional(document, item, "capacity", done->capacity);
    vs_put_optional(document, item, "limit", done->limit);
    put_side(document, item, "real", &sides->real);
    json_t *predicted = put_side(document, item, "predicted", &sides->blind);
    json_t *range = vs_put(document, predicted, "peak_reserved_range", json_array());
    vs_put_number(document, range, NULL, sides->blind_low);
    vs_put_number(document, range, NULL, sides->blind_high);
    vs_put_number(document, item, "driver_peak_used", sides->driver_peak_used);
    vs_put_number(document, item, "driver_largest_gap", sides->driver_largest_gap);
    vs_put_number(document, item, "touched_blocks", sides->touched);
    vs_put_number(document, item, "allocations", sides->allocations);
    vs_put_number(document, item, "matched", sides->matched);
    put_mismatch(document, item, sides);
}

/* For people */

static void cell_peak(vs_document *document, const vs_side *side)
{
    vs_cell(document, "%s%s", side->oom ? "OOM at " : "", VS_SIZE(side->metrics.peak_reserved));
}

static void cell_counts(vs_document *document, uint64_t real, uint64_t predicted, bool compared)
{
    vs_cell_count(document, real);
    if (compared && real != predicted)
        vs_say_more(document, " (%s predicted)", VS_COUNT(predicted));
}

static void add_row(vs_document *document, const vs_check *done)
{
    const vs_side_by_side *sides = &done->sides;
    const vs_metrics *real = &sides->real.metrics;
    const vs_metrics *blind = &sides->blind.metrics;
    vs_cell(document, "%s", done->policy);
    cell_peak(document, &sides->blind);
    cell_peak(document, &sides->real);
    vs_cell_size(document, sides->driver_peak_used);
    cell_counts(document, real->syncs, blind->syncs, !sides->is_fitted);
    cell_counts(document, real->retries, blind->retries, !sides->is_fitted);
    if (sides->is_fitted)
        vs_cell(document, "-");
    else
        vs_cell(document, "%s of %s", VS_COUNT(sides->matched), VS_COUNT(sides->allocations));
    vs_cell(document, "%s", sides->differences ? "differs" : "agrees");
}

static void explain(vs_document *document, const vs_check *done)
{
    const vs_side_by_side *sides = &done->sides;
    const char *name = done->policy;
    uint64_t peak = sides->real.metrics.peak_reserved;
    if (sides->differences & VS_DIFFERS_DRIVER)
        vs_say(document, VS_PART_BULLET,
               "%s: The driver's figure was up to %s from the pages that the policy held. It "
               "covers the whole card, so another process can be the cause.",
               name, VS_SIZE(sides->driver_largest_gap));
    if (sides->is_fitted)
        vs_say(document, VS_PART_BULLET,
               "%s: The GPU ran the driver's own pool. The fitted model's error is %s; up to %d%% "
               "counts as agreement.",
               name, vs_percent_change_text(peak, sides->blind.metrics.peak_reserved).text,
               VS_MODEL_TOLERANCE_PERCENT);
    else if (sides->differences & VS_DIFFERS_PREDICTION && sides->blind_low < sides->blind_high)
        vs_say(document, VS_PART_BULLET,
               "%s: The peak depends on the driver's addresses. It was %s the predicted range, %s "
               "to %s.",
               name, peak >= sides->blind_low && peak <= sides->blind_high ? "within" : "outside",
               VS_SIZE(sides->blind_low), VS_SIZE(sides->blind_high));
    if (sides->differences & VS_DIFFERS_PLACEMENTS)
        vs_say(document, VS_PART_BULLET,
               "%s: Even with the driver's addresses, allocation %s went to 0x%" PRIx64
               " on the GPU and to 0x%" PRIx64 " in the simulator (0x0 is a failure).",
               name, VS_COUNT(sides->mismatch), sides->placed[0].address, sides->placed[1].address);
}

void vs_view_gpu_checks(vs_document *document, vs_check *const *checks, size_t count)
{
    size_t agreed = 0;
    uint64_t touched = 0;
    for (size_t i = 0; i < count; i++) {
        agreed += checks[i]->passed;
        touched += checks[i]->sides.touched;
    }
    vs_say(document, VS_PART_FINDING,
           "GPU %d of the trace, on %s (driver %s): the simulator agrees for %zu of %zu %s.",
           checks[0]->gpu, checks[0]->sides.gpu, checks[0]->sides.driver, agreed, count,
           count == 1 ? "policy" : "policies");
    vs_table(
        document,
        "Policy|>Predicted peak|>Real peak|>Driver's peak|>Syncs|>Retries|>Placed alike|Result");
    for (size_t i = 0; i < count; i++) {
        put_check(document, checks[i]);
        add_row(document, checks[i]);
    }
    for (size_t i = 0; i < count; i++)
        explain(document, checks[i]);
    if (touched > 0)
        vs_say(document, VS_PART_BULLET, "All %s blocks of these runs kept their pattern.",
               VS_COUNT(touched));
}

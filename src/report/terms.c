#include "base/text.h"
#include "model/run.h"
#include "report/views.h"

bool vs_same_room(const vs_run *a, const vs_run *b)
{
    return a->spec.capacity == b->spec.capacity && a->spec.limit == b->spec.limit;
}

bool vs_fits_room_of(const vs_run *run, const vs_run *base)
{
    bool within_limit = !base->spec.limit || run->metrics.peak_reserved <= base->spec.limit;
    bool within_capacity =
        !base->spec.capacity || run->metrics.peak_device_used <= base->spec.capacity;
    return !run->oom && (vs_same_room(run, base) || (within_limit && within_capacity));
}

static bool keeps_recorded_cache(const vs_run *run, const vs_run *other)
{
    return vs_equal(run->policy, "recorded") && !vs_run_starts_afresh(run) &&
           vs_run_starts_afresh(other);
}

bool vs_start_alike(const vs_run *a, const vs_run *b)
{
    return !keeps_recorded_cache(a, b) && !keeps_recorded_cache(b, a);
}

void vs_say_room_flags(vs_document *document, const vs_run *run)
{
    if (run->spec.capacity)
        vs_say_more(document, "--capacity %s%s", vs_size_literal(run->spec.capacity).text,
                    run->spec.limit ? " " : "");
    if (run->spec.limit)
        vs_say_more(document, "--limit %s", vs_size_literal(run->spec.limit).text);
}

#include "base/run.h"
#include "base/text.h"
#include "report/views.h"

bool vs_same_room(const vs_run *a, const vs_run *b)
{
    return a->capacity == b->capacity && a->limit == b->limit;
}

bool vs_fits_room_of(const vs_run *run, const vs_run *base)
{
    bool within_limit = !base->limit || run->metrics.peak_reserved <= base->limit;
    bool within_capacity = !base->capacity || run->metrics.peak_device_used <= base->capacity;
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
    if (run->capacity)
        vs_say_more(document, "--capacity %s%s", vs_size_literal(run->capacity).text,
                    run->limit ? " " : "");
    if (run->limit)
        vs_say_more(document, "--limit %s", vs_size_literal(run->limit).text);
}

#include "blocks/backing.h"

#include "base/arith.h"

void vs_backing_clear(vs_backing *backing)
{
    vs_spans_clear(&backing->mapped);
    vs_spans_clear(&backing->spare);
}

static uint64_t step_floor(const vs_backing *backing, uint64_t address)
{
    return backing->base + vs_round_down(address - backing->base, backing->step);
}

static uint64_t step_ceiling(const vs_backing *backing, uint64_t address)
{
    return backing->base + vs_round_up(address - backing->base, backing->step);
}

static vs_span steps_touching(const vs_backing *backing, vs_span span)
{
    return vs_span_between(step_floor(backing, span.address),
                           step_ceiling(backing, vs_span_end(span)));
}

vs_span vs_backing_steps_within(const vs_backing *backing, vs_span span)
{
    return vs_span_between(step_ceiling(backing, span.address),
                           step_floor(backing, vs_span_end(span)));
}

static uint64_t bytes_within(const vs_spans *spans, vs_span bounds)
{
    uint64_t bytes = 0;
    for (vs_span run = vs_spans_from(spans, bounds.address);
         run.size > 0 && run.address < vs_span_end(bounds);
         run = vs_spans_from(spans, vs_span_end(run)))
        bytes += vs_span_common(run, bounds).size;
    return bytes;
}

static vs_status add_spare(vs_backing *backing, vs_span steps)
{
    return vs_spans_add(&backing->spare, steps) ? VS_OK : vs_fail_no_memory(backing->error);
}

static vs_status map(vs_backing *backing, vs_span steps)
{
    VS_TRY(backing->device->map(backing->device, steps.address, steps.size, backing->step));
    backing->mapped_bytes += steps.size;
    if (!vs_spans_add(&backing->mapped, steps))
        return vs_fail_no_memory(backing->error);
    return add_spare(backing, steps);
}

static vs_status unmap(vs_backing *backing, vs_span steps)
{
    VS_TRY(backing->device->unmap(backing->device, steps.address, steps.size));
    backing->mapped_bytes -= steps.size;
    if (!vs_spans_remove(&backing->mapped, steps) || !vs_spans_remove(&backing->spare, steps))
        return vs_fail_no_memory(backing->error);
    return VS_OK;
}

/* Unmaps spare steps inside `bounds`, the highest first, until only `keep` bytes are mapped. */
static vs_status shrink(vs_backing *backing, vs_span bounds, uint64_t keep)
{
    while (backing->mapped_bytes > keep) {
        vs_span run = vs_span_common(vs_spans_before(&backing->spare, vs_span_end(bounds)), bounds);
        if (run.size == 0)
            break;
        uint64_t size = vs_min(run.size, backing->mapped_bytes - keep);
        VS_TRY(unmap(backing, (vs_span){vs_span_end(run) - size, size}));
    }
    return VS_OK;
}

static vs_status map_what_fits(vs_backing *backing, vs_span steps)
{
    vs_device *device = backing->device;
    uint64_t left = device->properties.capacity ? device->available(device) : UINT64_MAX;
    uint64_t size = vs_min(steps.size, vs_round_down(left, backing->step));
    if (size > 0)
        VS_TRY(map(backing, (vs_span){steps.address, size}));
    return size == steps.size ? VS_OK : VS_DEVICE_FULL;
}

static vs_status map_gaps(vs_backing *backing, vs_span steps)
{
    uint64_t end = vs_span_end(steps);
    for (uint64_t at = steps.address; at < end;) {
        vs_span run = vs_spans_from(&backing->mapped, at);
        vs_span gap = vs_span_between(at, run.size > 0 ? vs_min(run.address, end) : end);
        if (gap.size > 0)
            VS_TRY(map_what_fits(backing, gap));
        at = gap.size > 0 ? vs_span_end(gap) : vs_span_end(run);
    }
    return VS_OK;
}

/* To the device a move is an unmap and then a map, so the bytes held never overshoot. */
static vs_status fill(vs_backing *backing, vs_span steps)
{
    uint64_t missing = steps.size - bytes_within(&backing->mapped, steps);
    uint64_t keep = vs_subtract_saturating(backing->mapped_bytes, missing);
    VS_TRY(shrink(backing, vs_span_between(vs_span_end(steps), UINT64_MAX), keep));
    VS_TRY(shrink(backing, vs_span_between(0, steps.address), keep));
    return map_gaps(backing, steps);
}

vs_status vs_backing_use(vs_backing *backing, vs_span span)
{
    vs_span steps = steps_touching(backing, span);
    if (!vs_spans_cover(&backing->mapped, steps))
        VS_TRY(fill(backing, steps));
    return vs_spans_remove(&backing->spare, steps) ? VS_OK : vs_fail_no_memory(backing->error);
}

vs_status vs_backing_vacate(vs_backing *backing, vs_span span, vs_span hole)
{
    vs_span steps =
        vs_span_common(steps_touching(backing, span), vs_backing_steps_within(backing, hole));
    return steps.size > 0 ? add_spare(backing, steps) : VS_OK;
}

vs_status vs_backing_trim(vs_backing *backing, uint64_t keep)
{
    if (keep >= backing->mapped_bytes)
        return VS_OK;
    return shrink(backing, vs_span_between(0, UINT64_MAX), vs_round_up(keep, backing->step));
}

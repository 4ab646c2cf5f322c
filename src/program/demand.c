#include "program/demand.h"

uint64_t vs_demand_at_start(const vs_gpu *gpu)
{
    uint64_t live = 0;
    for (size_t i = 0; i < gpu->initial_blocks.count; i++) {
        if (!gpu->initial_blocks.items[i].pending)
            live = vs_add_saturating(live, gpu->allocations.items[i].size);
    }
    return live;
}

vs_demand_peak vs_demand_peak_within(const vs_gpu *gpu, uint64_t first, uint64_t last)
{
    uint64_t live = vs_demand_at_start(gpu);
    vs_demand_peak peak = {live, 0};
    for (uint64_t done = 1; done <= last; done++) {
        live = vs_demand_after(gpu, &gpu->events.items[done - 1], live);
        if (done <= first || live > peak.bytes)
            peak = (vs_demand_peak){live, done};
    }
    return peak;
}

vs_demand_peak vs_demand_floor(const vs_gpu *gpu)
{
    uint64_t live = vs_demand_at_start(gpu);
    vs_demand_peak peak = {live, 0};
    for (uint32_t i = 0; i < gpu->events.count; i++) {
        const vs_event *event = &gpu->events.items[i];
        live = vs_need_after(gpu, event, live);
        uint64_t refused =
            i == gpu->final_failure ? gpu->allocations.items[event->subject].size : 0;
        uint64_t wanted = vs_add_saturating(live, refused);
        peak = wanted > peak.bytes ? (vs_demand_peak){wanted, i + 1} : peak;
    }
    return peak;
}

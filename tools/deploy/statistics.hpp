// The figures and the layout of a vs_live, as memory_stats() and memory_snapshot() want them.
#pragma once

#include "gpu.hpp"

namespace vramsim
{

using c10::CachingDeviceAllocator::DeviceStats;

// Calls `action` on each tally and PyTorch's counterpart of it.
template <typename Action> void pair_up(vs_live_stats &ours, DeviceStats &theirs, Action action)
{
    for (size_t i = 0; i < VS_LIVE_CLASSES; i++) {
        action(ours.allocated_blocks[i], theirs.allocation[i]);
        action(ours.allocated_bytes[i], theirs.allocated_bytes[i]);
        action(ours.active_blocks[i], theirs.active[i]);
        action(ours.active_bytes[i], theirs.active_bytes[i]);
        action(ours.requested_bytes[i], theirs.requested_bytes[i]);
    }
    action(ours.reserved_bytes, theirs.reserved_bytes[VS_LIVE_ALL]);
}

inline DeviceStats device_stats(vs_live_stats &ours)
{
    DeviceStats theirs;
    pair_up(ours, theirs, [](const vs_tally &tally, auto &stat) {
        stat.current = tally.current;
        stat.peak = tally.peak;
        stat.allocated = tally.added;
        stat.freed = tally.removed;
    });
    theirs.num_alloc_retries = ours.retries;
    theirs.num_ooms = ours.failures;
    theirs.num_sync_all_streams = ours.waits;
    theirs.num_device_alloc = ours.device_allocs;
    theirs.num_device_free = ours.device_frees;
    theirs.max_split_size = -1;
    return theirs;
}

inline void reset_peaks(vs_live_stats &ours)
{
    DeviceStats unused;
    pair_up(ours, unused, [](vs_tally &tally, auto &) { tally.peak = tally.current; });
}

inline void reset_sums(vs_live_stats &ours)
{
    DeviceStats unused;
    pair_up(ours, unused, [](vs_tally &tally, auto &) { tally.added = tally.removed = 0; });
    ours.retries = ours.failures = ours.waits = ours.device_allocs = ours.device_frees = 0;
}

inline caching::SegmentInfo segment_info(const Segment &segment, c10::DeviceIndex gpu)
{
    caching::SegmentInfo info;
    info.device = gpu;
    info.address = segment.place.address;
    info.total_size = segment.place.size;
    info.stream = static_cast<cudaStream_t>(segment.place.stream);
    info.is_large = !segment.is_small;
    info.is_expandable = segment.is_expandable;
    info.owner_private_pool_id = pool_of(segment);
    for (const vs_live_part &block : segment.blocks) {
        caching::BlockInfo &added = info.blocks.emplace_back();
        added.size = block.place.size;
        added.requested_size = block.requested;
        added.allocated = block.is_held;
        added.active = block.is_active;
        info.requested_size += block.requested;
        info.allocated_size += block.is_held ? added.size : 0;
        info.active_size += block.is_active ? added.size : 0;
    }
    return info;
}

} // namespace vramsim

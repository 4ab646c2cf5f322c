// One GPU of allocator.cpp: a vs_live under a lock, in PyTorch's types and with its exceptions.
#pragma once

#include <c10/cuda/CUDACachingAllocator.h>

#include <algorithm>
#include <mutex>
#include <vector>

#include "live.h"

namespace vramsim
{

namespace caching = c10::cuda::CUDACachingAllocator;
using PoolId = c10::cuda::MempoolId_t;
using StreamFilter = std::function<bool(cudaStream_t)>;

inline vs_live_pool_id plain(PoolId id)
{
    return {{id.first, id.second}};
}

inline PoolId pool_of(const vs_live_part &part)
{
    return {part.place.pool.parts[0], part.place.pool.parts[1]};
}

struct Segment : vs_live_part {
    std::vector<vs_live_part> blocks;
};

class Gpu
{
  public:
    Gpu(const vs_loaded_policy *policy, std::string name, c10::DeviceIndex index)
        : live(vs_live_open(policy, index, false)), name(std::move(name)),
          device(c10::DeviceType::CUDA, index)
    {
        TORCH_CHECK(live, "vramsim: out of host memory");
    }

    // Calls a function of live.h, and throws if it fails.
    template <typename Function, typename... Arguments>
    void call(Function function, Arguments... arguments)
    {
        std::lock_guard<std::mutex> lock(mutex);
        check(function(live, arguments...));
    }

    // 0 if the card is full. The newest scope that wants the stream decides the pool.
    uint64_t allocate(size_t size, cudaStream_t stream)
    {
        std::lock_guard<std::mutex> lock(mutex);
        auto scope = std::find_if(scopes.rbegin(), scopes.rend(),
                                  [stream](const Scope &open) { return open.wants(stream); });
        return place({size, stream, plain(scope == scopes.rend() ? PoolId{} : scope->pool)});
    }

    uint64_t restore(const vs_live_request &request)
    {
        std::lock_guard<std::mutex> lock(mutex);
        return place(request);
    }

    // A destructor cannot throw, so a failure is left for the next request to report.
    void free(void *pointer)
    {
        std::lock_guard<std::mutex> lock(mutex);
        uint64_t size = 0;
        (void)vs_live_free(live, reinterpret_cast<uintptr_t>(pointer), &size);
        tell_profiler(reinterpret_cast<uintptr_t>(pointer), -static_cast<int64_t>(size));
    }

    // Where PyTorch does not say which scopes are captures, all are taken for one, as it does
    // itself.
    void enter(PoolId pool, StreamFilter wants)
    {
        std::lock_guard<std::mutex> lock(mutex);
        check(vs_live_add_user(live, plain(pool)));
        if (!HAS_CAPTURE_MARKS)
            check(vs_live_begin_capture(live));
        scopes.push_back({pool, std::move(wants)});
    }

    void leave(PoolId pool)
    {
        std::lock_guard<std::mutex> lock(mutex);
        auto scope = std::find_if(scopes.rbegin(), scopes.rend(),
                                  [pool](const Scope &open) { return open.pool == pool; });
        TORCH_CHECK(scope != scopes.rend(), "vramsim: the private pool was not entered");
        scopes.erase(std::next(scope).base());
        if (!HAS_CAPTURE_MARKS)
            check(vs_live_end_capture(live));
    }

    int user_count(PoolId pool)
    {
        std::lock_guard<std::mutex> lock(mutex);
        return static_cast<int>(vs_live_user_count(live, plain(pool)));
    }

    template <typename Action> auto with_stats(Action action)
    {
        std::lock_guard<std::mutex> lock(mutex);
        return action(*vs_live_stats_of(live));
    }

    std::vector<Segment> layout()
    {
        std::vector<Segment> segments;
        vs_live_walker walker = {
            &segments,
            [](void *list, const vs_live_part *segment) {
                static_cast<std::vector<Segment> *>(list)->push_back({*segment, {}});
            },
            [](void *list, const vs_live_part *block) {
                static_cast<std::vector<Segment> *>(list)->back().blocks.push_back(*block);
            }};
        call(vs_live_walk, &walker);
        return segments;
    }

    // The blocks that the program holds in a pool.
    std::vector<vs_live_request> held_in(PoolId pool)
    {
        std::vector<vs_live_request> held;
        for (const Segment &segment : layout()) {
            for (const vs_live_part &block : segment.blocks) {
                if (block.is_held && pool_of(block) == pool)
                    held.push_back(block.place);
            }
        }
        return held;
    }

    std::atomic<double> fraction{1};

  private:
    struct Scope {
        PoolId pool;
        StreamFilter wants;
    };

    void check(vs_status status) const
    {
        TORCH_CHECK(status == VS_OK, "vramsim, running ", name, " on GPU ", int{device.index()},
                    ": ", vs_live_message(live));
    }

    uint64_t place(const vs_live_request &request)
    {
        uint64_t address = 0;
        uint64_t size = 0;
        vs_status status = vs_live_allocate(live, &request, &address, &size);
        if (status == VS_DEVICE_FULL)
            return 0;
        check(status);
        tell_profiler(address, static_cast<int64_t>(size));
        return address;
    }

    void tell_profiler(uint64_t address, int64_t change) const
    {
        const vs_live_stats *stats = vs_live_stats_of(live);
        c10::reportMemoryUsageToProfiler(reinterpret_cast<void *>(address), change,
                                         stats->allocated_bytes[VS_LIVE_ALL].current,
                                         stats->reserved_bytes.current, device);
    }

    vs_live *const live;
    const std::string name;
    const c10::Device device;
    std::mutex mutex;
    std::vector<Scope> scopes;
};

} // namespace vramsim

// build-bridge defines a HAS_ macro for each feature that it finds in the install's headers, so a
// local build between two releases works as well as a release does.
#include <algorithm>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

#if HAS_THC_ALLOCATOR
#include "thc.h"
#else
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>
#endif

#include "bridge.h"

// libtorch_cuda, which is not loaded, would call these where they exist.
namespace c10::cuda::_internal
{
void setHasPrimaryContext(bool (*hook)(DeviceIndex));
}

namespace c10::cuda::detail
{
void init_p2p_access_cache(int64_t device_count);
}

namespace
{

namespace torch = c10::cuda::CUDACachingAllocator;
using c10::cuda::CUDAStream;

struct Pool : vs_bridge_pool {
    unsigned open_scopes = 0;
    bool is_owned = false; // the program's graphs or MemPool still count as a user
};

std::vector<CUDAStream> streams;
std::vector<cudaStream_t> handles;
std::vector<Pool> pools;
uint32_t routed_pool;
unsigned open_captures;
void (*set_capture)(uint64_t);

template <typename Action> const char *guarded(Action action)
{
    static std::string message;
    try {
        action();
        return nullptr;
    } catch (const c10::Error &error) {
        message = error.what_without_backtrace();
    } catch (const std::exception &error) {
        message = error.what();
    }
    return message.c_str();
}

// Streams

#if HAS_EXTERNAL_STREAMS
void make_streams(uint32_t count)
{
    while (streams.size() < count) {
        cudaStream_t handle;
        C10_CUDA_CHECK(cudaStreamCreate(&handle));
        streams.push_back(c10::cuda::getStreamFromExternal(handle, 0));
    }
}
#else
void make_streams(uint32_t count)
{
    const int streams_per_priority = 32;
    for (int i = 0; i < 2 * streams_per_priority; i++)
        streams.push_back(c10::cuda::getStreamFromPool(i >= streams_per_priority, 0));
    std::sort(streams.begin(), streams.end(),
              [](CUDAStream a, CUDAStream b) { return a.stream() < b.stream(); });
    if (count > streams.size())
        throw std::runtime_error("the trace needs more streams than the 65 that this release has");
}
#endif

void *allocate_on(uint64_t size, uint32_t stream)
{
#if HAS_ALLOCATE_ON_STREAM
    return torch::raw_alloc_with_stream(size, handles[stream]);
#else
    c10::cuda::setCurrentCUDAStream(streams[stream]);
    return torch::raw_alloc(size);
#endif
}

// Private pools, through each of the three interfaces that they have had

#if HAS_POOL_FILTERS || HAS_POOL_STREAMS || HAS_CAPTURE_NOTICES
c10::cuda::MempoolId_t id_of(uint32_t pool)
{
    return {pools[pool].id[0], pools[pool].id[1]};
}
#endif

#if HAS_POOL_FILTERS
void begin_scope(uint32_t pool)
{
    torch::beginAllocateToPool(0, id_of(pool),
                               [pool](cudaStream_t) { return routed_pool == pool; });
}

void end_scope(uint32_t pool)
{
    torch::endAllocateToPool(0, id_of(pool));
}

void drop_user(uint32_t pool)
{
    torch::releasePool(0, id_of(pool));
}

void *allocate_in(uint64_t size, uint32_t stream, uint32_t pool)
{
    routed_pool = pool;
    return allocate_on(size, stream);
}
#elif HAS_POOL_STREAMS
// A scope belongs to one stream, so it is held open on a handle that no request uses.
cudaStream_t idle_stream(uint32_t pool)
{
    return reinterpret_cast<cudaStream_t>(&pools[pool]);
}

void begin_scope(uint32_t pool)
{
    torch::beginAllocateStreamToPool(0, idle_stream(pool), id_of(pool));
}

void end_scope(uint32_t pool)
{
    torch::endAllocateStreamToPool(0, idle_stream(pool));
}

void drop_user(uint32_t pool)
{
    torch::releasePool(0, id_of(pool));
}

void *allocate_in(uint64_t size, uint32_t stream, uint32_t pool)
{
    if (pool == 0)
        return allocate_on(size, stream);
    torch::beginAllocateStreamToPool(0, handles[stream], id_of(pool));
    drop_user(pool);
    std::shared_ptr<void> end_at_return(
        nullptr, [stream](void *) { torch::endAllocateStreamToPool(0, handles[stream]); });
    return allocate_on(size, stream);
}
#elif HAS_CAPTURE_NOTICES
// The allocator asks the driver which graph a stream is captured into. A pool's number serves.
void begin_scope(uint32_t pool)
{
    torch::notifyCaptureBegin(0, pool, id_of(pool));
}

void end_scope(uint32_t pool)
{
#if HAS_TWO_STEP_CAPTURE_END
    torch::notifyCaptureAboutToEnd(0, pool);
    torch::notifyCaptureEnded(0, pool);
#else
    torch::notifyCaptureEnd(0, pool);
#endif
}

void drop_user(uint32_t pool)
{
    torch::notifyCaptureDestroy(0, id_of(pool));
}

void *allocate_in(uint64_t size, uint32_t stream, uint32_t pool)
{
    set_capture(pool);
    return allocate_on(size, stream);
}
#else
void begin_scope(uint32_t)
{
}

void end_scope(uint32_t)
{
}

void drop_user(uint32_t)
{
}

void *allocate_in(uint64_t size, uint32_t stream, uint32_t)
{
    return allocate_on(size, stream);
}
#endif

void mark_capture(bool begins)
{
    open_captures = begins ? open_captures + 1 : open_captures - 1;
    set_capture(open_captures > 0);
#if HAS_CAPTURE_MARKS
    begins ? torch::markCaptureBegin(0) : torch::markCaptureEnd(0);
#endif
}

void set_ownership(uint32_t pool, bool is_owned)
{
    pools[pool].is_owned = is_owned;
#if HAS_NO_SPLIT
    if (is_owned && pools[pool].no_split)
        torch::setNoSplit(0, id_of(pool));
#endif
#if HAS_USE_ON_OOM_SWITCH
    if (pools[pool].use_on_oom)
        torch::setUseOnOOM(0, id_of(pool), is_owned);
#elif HAS_USE_ON_OOM
    if (is_owned && pools[pool].use_on_oom)
        torch::setUseOnOOM(0, id_of(pool));
#endif
}

// Beginning a scope adds a user. The first stands for the pool's owners; later ones are dropped.
void open_scope(uint32_t pool)
{
    if (pools[pool].open_scopes++ > 0)
        return;
    begin_scope(pool);
    if (pools[pool].is_owned)
        drop_user(pool);
    else
        set_ownership(pool, true);
    if (pools[pool].is_graph)
        mark_capture(true);
}

void close_scope(uint32_t pool)
{
    if (pools[pool].open_scopes == 0 || --pools[pool].open_scopes > 0)
        return;
    end_scope(pool);
    if (pools[pool].is_graph)
        mark_capture(false);
}

// The interface

const char *start(const vs_bridge_setup *setup)
{
    return guarded([setup] {
        set_capture = setup->set_capture;
        pools.resize(setup->pool_count);
        for (uint32_t i = 0; i < setup->pool_count; i++)
            static_cast<vs_bridge_pool &>(pools[i]) = setup->pools[i];
#if HAS_PRIMARY_CONTEXT_HOOK
        c10::cuda::_internal::setHasPrimaryContext([](c10::DeviceIndex) { return true; });
#endif
#if HAS_PEER_CACHE
        c10::cuda::detail::init_p2p_access_cache(1);
#endif
#if HAS_INIT
        torch::init(1);
#endif
        streams.push_back(c10::cuda::getDefaultCUDAStream(0));
        make_streams(setup->stream_count);
        for (CUDAStream stream : streams)
            handles.push_back(stream.stream());
    });
}

const char *set_memory_fraction(double fraction)
{
#if HAS_MEMORY_FRACTION
    return guarded([fraction] { torch::setMemoryFraction(fraction, 0); });
#else
    (void)fraction;
    return "this release has no memory fraction";
#endif
}

const char *allocate(uint64_t size, uint32_t stream, uint32_t pool, uint64_t *address)
{
    // Only a request inside a scope can reach a private pool.
    bool lacks_scope = pool != 0 && pools[pool].open_scopes == 0;
    const char *thrown = guarded([=] {
        if (lacks_scope)
            open_scope(pool);
        *address = reinterpret_cast<uintptr_t>(allocate_in(size, stream, pool));
    });
    const char *thrown_later = lacks_scope ? guarded([pool] { close_scope(pool); }) : nullptr;
    return thrown_later ? thrown_later : thrown;
}

const char *free_block(uint64_t address)
{
    return guarded([address] { torch::raw_delete(reinterpret_cast<void *>(address)); });
}

const char *record_stream(uint64_t address, uint32_t stream)
{
    return guarded([=] {
        void *pointer = reinterpret_cast<void *>(address);
#if HAS_RECORD_DATA_POINTER
        c10::DataPtr block(pointer, pointer, torch::get()->raw_deleter(),
                           c10::Device(c10::DeviceType::CUDA, 0));
        torch::recordStream(block, streams[stream]);
        (void)block.release_context();
#else
        torch::recordStream(pointer, streams[stream]);
#endif
    });
}

const char *empty_cache(uint32_t pool)
{
    return guarded([pool] {
#if HAS_EMPTY_ONE_POOL
        torch::emptyCache(id_of(pool));
#else
        if (pool == 0)
            torch::emptyCache();
#endif
    });
}

const char *enter_pool(uint32_t pool)
{
    return guarded([pool] { open_scope(pool); });
}

const char *leave_pool(uint32_t pool)
{
    return guarded([pool] { close_scope(pool); });
}

const char *abandon_pool(uint32_t pool)
{
    return guarded([pool] {
        if (!pools[pool].is_owned)
            return;
        set_ownership(pool, false);
        drop_user(pool);
    });
}

void copy_stats(vs_bridge_stats &stats)
{
#if HAS_DEVICE_STATS
    const auto counted = torch::getDeviceStats(0);
    stats.allocated = counted.allocated_bytes[0].current;
    stats.reserved = counted.reserved_bytes[0].current;
    stats.peak_allocated = counted.allocated_bytes[0].peak;
    stats.peak_active = counted.active_bytes[0].peak;
    stats.peak_reserved = counted.reserved_bytes[0].peak;
    stats.peak_inactive_split = counted.inactive_split_bytes[0].peak;
    stats.retries = counted.num_alloc_retries;
    stats.failures = counted.num_ooms;
#else
    stats.allocated = torch::currentMemoryAllocated(0);
    stats.reserved = torch::currentMemoryCached(0);
    stats.peak_allocated = torch::maxMemoryAllocated(0);
    stats.peak_reserved = torch::maxMemoryCached(0);
#endif
#if HAS_REQUESTED_BYTES
    stats.peak_requested = counted.requested_bytes[0].peak;
#endif
#if HAS_CALL_COUNTS
    stats.sync_all_streams = counted.num_sync_all_streams;
    stats.device_allocs = counted.num_device_alloc;
    stats.device_frees = counted.num_device_free;
#endif
#if HAS_REJECTIONS
    stats.failures += counted.num_oom_rejections;
#endif
}

const char *read_stats(vs_bridge_stats *stats)
{
    const uint64_t none = VS_BRIDGE_UNCOUNTED;
    *stats = {none, none, none, none, none, none, none, none, none, none, none, none};
    return guarded([stats] { copy_stats(*stats); });
}

} // namespace

extern "C" __attribute__((visibility("default"))) const vs_bridge vs_torch_bridge = {
    .version = RELEASE,
    .cuda_version = BUILT_FOR_CUDA,
    .reads_settings = READS_SETTINGS,
    .flush_waits = !HAS_THC_ALLOCATOR,
    .has_pools =
        (HAS_POOL_FILTERS || HAS_POOL_STREAMS || HAS_CAPTURE_NOTICES) && BUILT_FOR_CUDA >= 11000,
    .empties_one_pool = HAS_EMPTY_ONE_POOL,
    .start = start,
    .set_memory_fraction = set_memory_fraction,
    .allocate = allocate,
    .free = free_block,
    .record_stream = record_stream,
    .empty_cache = empty_cache,
    .enter_pool = enter_pool,
    .leave_pool = leave_pool,
    .abandon_pool = abandon_pool,
    .read_stats = read_stats,
};

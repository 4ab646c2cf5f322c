// PyTorch's allocator interface, answered by a vramsim policy. It is compiled against the headers
// of the PyTorch that it goes into; build-bridge defines the HAS_ macros.
//
// Whatever cannot be answered throws. The interface's own defaults either throw too, or only label
// a history, which is refused here.
#include <c10/core/DeviceGuard.h>
#include <c10/core/impl/GPUTrace.h>
#include <c10/cuda/CUDAAllocatorConfig.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/util/flat_hash_map.h>

#include <cstdlib>
#include <cstring>
#include <deque>

#include "install.h"
#include "statistics.hpp"

namespace vramsim
{
namespace
{

using c10::DeviceIndex;
using c10::CachingAllocator::format_size;

// What torch.compile's graphs save of a pool, and go back to.
struct Checkpoint : caching::AllocatorState {
    PoolId pool;
    std::vector<vs_live_request> blocks;
};

void free_block(void *pointer);

class Allocator final : public caching::CUDAAllocator
{
  public:
    Allocator(const vs_loaded_policy *policy, const char *policy_name)
        : policy(policy), policy_name(policy_name)
    {
    }

    std::string name() override
    {
        return "vramsim";
    }

    void init(int count) override
    {
        for (auto index = static_cast<DeviceIndex>(gpus.size()); index < count; index++) {
            gpus.emplace_back(policy, policy_name, index);
#if HAS_FRACTION_SETTING
            setMemoryFraction(caching::CUDAAllocatorConfig::per_process_memory_fraction(), index);
#endif
        }
    }

    bool initialized() override
    {
        return !gpus.empty();
    }

    // Blocks

    c10::DataPtr allocate(size_t size) override
    {
        DeviceIndex index = c10::cuda::current_device();
        return own(allocate_on(index, size, c10::cuda::getCurrentCUDAStream(index)), index);
    }

    void *raw_alloc(size_t size) override
    {
        return raw_alloc_with_stream(size, c10::cuda::getCurrentCUDAStream());
    }

    void *raw_alloc_with_stream(size_t size, cudaStream_t stream) override
    {
        return allocate_on(c10::cuda::current_device(), size, stream);
    }

    void raw_delete(void *pointer) override
    {
        if (!pointer)
            return;
        Gpu &owner = owner_of(pointer, true);
        if (const auto *tracer = c10::impl::GPUTrace::get_trace())
            (*tracer)->trace_gpu_memory_deallocation(c10::kCUDA, address_of(pointer));
        owner.free(pointer);
    }

    c10::DeleterFnPtr raw_deleter() const override
    {
        return free_block;
    }

    void recordStream(const c10::DataPtr &block, c10::cuda::CUDAStream stream) override
    {
        if (!block.get() || block.get_deleter() != free_block)
            return;
        Gpu &owner = owner_of(block.get(), false);
        owner.call(vs_live_share, address_of(block.get()), stream.stream(), stream.device_index());
    }

    void emptyCache(PoolId pool) override
    {
        for (Gpu &each : gpus)
            each.call(vs_live_flush, plain(pool));
    }

    // cuDNN's benchmark tries no workspace above this.
    void cacheInfo(DeviceIndex index, size_t *largest) override
    {
        if (*largest == 0)
            *largest = room_on(index).available;
        for (const Segment &segment : gpu(index).layout()) {
            for (const vs_live_part &block : segment.blocks)
                *largest = std::max<size_t>(*largest, block.is_active ? 0 : block.place.size);
        }
    }

    double getMemoryFraction(DeviceIndex index) override
    {
        return gpu(index).fraction;
    }

    void setMemoryFraction(double fraction, DeviceIndex index) override
    {
        gpu(index).call(vs_live_set_fraction, fraction);
        gpu(index).fraction = fraction;
    }

    void attachOutOfMemoryObserver(caching::OutOfMemoryObserver observer) override
    {
        std::lock_guard<std::mutex> lock(mutex);
        observers.push_back(std::move(observer));
    }

#if HAS_REJECTION_OBSERVER
    // No request is rejected ahead of time.
    void attachOomRejectionObserver(caching::OomRejectionObserver) override
    {
    }
#endif

    // Copies

    void copy_data(void *target, const void *source, size_t size) const override
    {
        C10_CUDA_CHECK(cudaMemcpy(target, source, size, cudaMemcpyDefault));
    }

    void enablePeerAccess(DeviceIndex reader, DeviceIndex owner) override
    {
        c10::DeviceGuard guard(c10::Device(c10::kCUDA, reader));
        cudaError_t result = cudaDeviceEnablePeerAccess(owner, 0);
        if (result == cudaErrorPeerAccessAlreadyEnabled)
            (void)cudaGetLastError();
        else
            C10_CUDA_CHECK(result);
        gpu(owner).call(vs_live_add_peer, reader);
    }

    // Without peer access, only the call for peers can copy mapped memory.
    cudaError_t memcpyAsync(void *target, int target_gpu, const void *source, int source_gpu,
                            size_t size, cudaStream_t stream, bool are_peers) override
    {
        if (are_peers || target_gpu == source_gpu)
            return cudaMemcpyAsync(target, source, size, cudaMemcpyDeviceToDevice, stream);
        return cudaMemcpyPeerAsync(target, target_gpu, source, source_gpu, size, stream);
    }

    // Private pools

    void beginAllocateToPool(DeviceIndex index, PoolId pool, StreamFilter wants) override
    {
        gpu(index).enter(pool, std::move(wants));
    }

    void endAllocateToPool(DeviceIndex index, PoolId pool) override
    {
        gpu(index).leave(pool);
    }

#if HAS_CAPTURE_MARKS
    void markCaptureBegin(DeviceIndex index) override
    {
        gpu(index).call(vs_live_begin_capture);
    }

    void markCaptureEnd(DeviceIndex index) override
    {
        gpu(index).call(vs_live_end_capture);
    }
#endif

    void releasePool(DeviceIndex index, PoolId pool) override
    {
        gpu(index).call(vs_live_drop_user, plain(pool));
    }

    int getPoolUseCount(DeviceIndex index, PoolId pool) override
    {
        return gpu(index).user_count(pool);
    }

#if HAS_SHARED_POOL_ALLOCATOR
    using PoolAllocator = std::shared_ptr<CUDAAllocator>;
#else
    using PoolAllocator = CUDAAllocator *;
#endif

    void createOrIncrefPool(DeviceIndex index, PoolId pool, PoolAllocator allocator) override
    {
        if (allocator)
            refuse("a MemPool with an allocator of its own");
        gpu(index).call(vs_live_add_user, plain(pool));
    }

#if HAS_USE_ON_OOM_SWITCH
    void setUseOnOOM(DeviceIndex, PoolId, bool lends) override
    {
        if (lends)
            refuse("a MemPool with use_on_oom");
    }
#endif

    std::shared_ptr<caching::AllocatorState> getCheckpointState(DeviceIndex index,
                                                                PoolId pool) override
    {
        auto checkpoint = std::make_shared<Checkpoint>();
        checkpoint->pool = pool;
        checkpoint->blocks = gpu(index).held_in(pool);
        return checkpoint;
    }

    caching::CheckpointDelta
    setCheckpointPoolState(DeviceIndex index,
                           std::shared_ptr<caching::AllocatorState> state) override
    {
        const auto &checkpoint = dynamic_cast<const Checkpoint &>(*state);
        caching::CheckpointDelta delta;
        for (const vs_live_request &block : gpu(index).held_in(checkpoint.pool)) {
            delta.ptrs_freed.push_back(reinterpret_cast<void *>(block.address));
            raw_delete(delta.ptrs_freed.back());
        }
        for (const vs_live_request &block : checkpoint.blocks)
            delta.dataptrs_allocd.push_back(own(list(gpu(index).restore(block), index), index));
        return delta;
    }

    bool checkPoolLiveAllocations(DeviceIndex index, PoolId pool,
                                  const std::unordered_set<void *> &expected) override
    {
        std::unordered_set<void *> held;
        for (const vs_live_request &block : gpu(index).held_in(pool))
            held.insert(reinterpret_cast<void *>(block.address));
        return held == expected;
    }

    // Statistics

    DeviceStats getDeviceStats(DeviceIndex index) override
    {
        return gpu(index).with_stats(device_stats);
    }

    void resetAccumulatedStats(DeviceIndex index) override
    {
        gpu(index).with_stats(reset_sums);
    }

    void resetPeakStats(DeviceIndex index) override
    {
        gpu(index).with_stats(reset_peaks);
    }

#if HAS_HISTORY_FILTER
    caching::SnapshotInfo snapshot(PoolId pool, bool) override
#else
    caching::SnapshotInfo snapshot(PoolId pool) override
#endif
    {
        caching::SnapshotInfo taken{};
        taken.device_traces.resize(gpus.size());
        for (DeviceIndex index = 0; index < static_cast<DeviceIndex>(gpus.size()); index++) {
            for (const Segment &segment : gpu(index).layout()) {
                if (pool == PoolId{} || pool == pool_of(segment))
                    taken.segments.push_back(segment_info(segment, index));
            }
        }
        return taken;
    }

    vs_live_summary summary(size_t index)
    {
        auto read = [](const vs_live_stats &stats) { return stats.summary; };
        return index < gpus.size() ? gpus[index].with_stats(read) : vs_live_summary{};
    }

    // What a policy cannot do

    bool isEnabled() const override
    {
        return true;
    }

    void enable(bool caches) override
    {
        if (!caches)
            refuse("switching the cache off");
    }

    bool isHistoryEnabled() override
    {
        return false;
    }

#if HAS_HISTORY_FILTER
    void recordHistory(bool enabled, caching::CreateContextFn, size_t, caching::RecordContext, bool,
                       const std::vector<std::string> &) override
#else
    void recordHistory(bool enabled, caching::CreateContextFn, size_t, caching::RecordContext,
                       bool) override
#endif
    {
        if (enabled)
            refuse("recording the memory history");
    }

    void attachAllocatorTraceTracker(caching::AllocatorTraceTracker) override
    {
        refuse("registering segments with NCCL");
    }

#if HAS_SEGMENT_SIZES
    std::vector<caching::StreamSegmentSize> getExpandableSegmentSizes(DeviceIndex) override
    {
        refuse("registering segments with NCCL");
    }
#endif

    void *getBaseAllocation(void *, size_t *) override
    {
        refuse(SHARING);
    }

    caching::ShareableHandle shareIpcHandle(void *) override
    {
        refuse(SHARING);
    }

    std::shared_ptr<void> getIpcDevPtr(std::string) override
    {
        refuse(SHARING);
    }

  private:
    static constexpr const char *SHARING = "sharing CUDA tensors between processes (IPC)";

    [[noreturn]] void refuse(const char *what) const
    {
        TORCH_CHECK_NOT_IMPLEMENTED(false, "vramsim: ", what, " does not work under the policy ",
                                    policy_name, "; leave that out, or run without vramsim deploy");
    }

    static uintptr_t address_of(void *pointer)
    {
        return reinterpret_cast<uintptr_t>(pointer);
    }

    static c10::DataPtr own(void *pointer, DeviceIndex index)
    {
        return {pointer, pointer, free_block, c10::Device(c10::kCUDA, index)};
    }

    Gpu &gpu(DeviceIndex index)
    {
        TORCH_CHECK(index >= 0 && static_cast<size_t>(index) < gpus.size(), "vramsim: GPU ",
                    int{index}, " does not exist, or CUDA has not been started");
        return gpus[index];
    }

    vs_live_room room_on(DeviceIndex index)
    {
        vs_live_room room;
        gpu(index).call(vs_live_measure, &room);
        return room;
    }

    Gpu &owner_of(void *pointer, bool forgets)
    {
        std::lock_guard<std::mutex> lock(mutex);
        auto found = owners.find(pointer);
        TORCH_CHECK(found != owners.end(), "vramsim: no block is allocated at ", pointer);
        Gpu &owner = *found->second;
        if (forgets)
            owners.erase(found);
        return owner;
    }

    void *list(uint64_t address, DeviceIndex index)
    {
        void *pointer = reinterpret_cast<void *>(address);
        if (const auto *tracer = c10::impl::GPUTrace::get_trace())
            (*tracer)->trace_gpu_memory_allocation(c10::kCUDA, address);
        std::lock_guard<std::mutex> lock(mutex);
        owners[pointer] = &gpu(index);
        return pointer;
    }

    void *allocate_on(DeviceIndex index, size_t size, cudaStream_t stream)
    {
        if (size == 0)
            return nullptr;
        uint64_t address = gpu(index).allocate(size, stream);
        if (!address)
            run_out(index, size);
        return list(address, index);
    }

    // Libraries that retry with a smaller batch know the error by its first words.
    [[noreturn]] void run_out(DeviceIndex index, size_t size)
    {
        vs_live_room room = room_on(index);
        DeviceStats stats = getDeviceStats(index);
        uint64_t allocated = stats.allocated_bytes[VS_LIVE_ALL].current;
        uint64_t reserved = stats.reserved_bytes[VS_LIVE_ALL].current;
        double fraction = gpu(index).fraction;
        auto allowed = static_cast<uint64_t>(fraction * static_cast<double>(room.total));
        c10::reportOutOfMemoryToProfiler(size, allocated, reserved, {c10::kCUDA, index});

        std::unique_lock<std::mutex> lock(mutex);
        auto to_tell = observers;
        lock.unlock();
        for (const caching::OutOfMemoryObserver &observer : to_tell)
            observer(index, size, allowed, room.free);

        TORCH_CHECK_WITH(OutOfMemoryError, false, "CUDA out of memory. Tried to allocate ",
                         format_size(size), ". GPU ", int{index}, " has a total capacity of ",
                         format_size(room.total), " of which ", format_size(room.free),
                         " is free. ", fraction < 1 ? format_size(allowed) + " allowed; " : "",
                         "Of the allocated memory ", format_size(allocated),
                         " is allocated by PyTorch, and ", format_size(reserved - allocated),
                         " is reserved by PyTorch but unallocated. The allocator is vramsim's "
                         "policy ",
                         policy_name, ", which PyTorch's settings do not tune.");
    }

    const vs_loaded_policy *const policy;
    const std::string policy_name;
    std::deque<Gpu> gpus; // fixed once CUDA has started
    std::mutex mutex;     // for the two below
    ska::flat_hash_map<void *, Gpu *> owners;
    std::vector<caching::OutOfMemoryObserver> observers;
};

// Never destroyed, since tensors are freed until the very end.
Allocator *installed;

void free_block(void *pointer)
{
    installed->raw_delete(pointer);
}

// PyTorch parses its settings at their first use, and then asserts that a backend named in them is
// the allocator. Other settings stay unread, as the program may yet change them.
void parse_settings_that_name_a_backend()
{
    for (const char *variable : {"PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF"}) {
        const char *settings = std::getenv(variable);
        if (settings && std::strstr(settings, "backend"))
            (void)caching::CUDAAllocatorConfig::release_lock_on_cudamalloc();
    }
}

} // namespace
} // namespace vramsim

vs_status vs_deploy_replace(const vs_loaded_policy *policy, const char *name,
                            vs_deploy_summary **summary, vs_error *error)
{
    using namespace vramsim;
    if (installed || caching::get()->initialized())
        return vs_fail(error, VS_BAD_INPUT,
                       "PyTorch has started CUDA already, and then keeps its allocator");
    parse_settings_that_name_a_backend();
    installed = new Allocator(policy, name);
    *summary = [](size_t gpu, vs_live_summary *read) { *read = installed->summary(gpu); };
    caching::allocator.store(installed);
    c10::SetAllocator(c10::kCUDA, installed, UINT8_MAX);
    return VS_OK;
}

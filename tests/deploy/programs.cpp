// Programs that use PyTorch's allocator as the rest of PyTorch does. Each prints what it finds.
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>

#include <iostream>
#include <thread>

#define PROGRAM extern "C" __attribute__((visibility("default"))) void

namespace c10::cuda::_internal
{
void setHasPrimaryContext(bool (*hook)(DeviceIndex));
}

namespace
{

namespace caching = c10::cuda::CUDACachingAllocator;

constexpr size_t MIB = 1 << 20;

void start()
{
    c10::cuda::_internal::setHasPrimaryContext([](c10::DeviceIndex) { return true; });
    caching::init(c10::cuda::device_count());
}

c10::DataPtr take(size_t mib)
{
    return c10::GetAllocator(c10::kCUDA)->allocate(mib * MIB);
}

void print_mib(c10::DeviceIndex gpu = 0)
{
    auto stats = caching::getDeviceStats(gpu);
    std::cout << stats.allocated_bytes[0].current / MIB << '/'
              << stats.reserved_bytes[0].current / MIB << '/' << stats.reserved_bytes[0].peak / MIB
              << std::endl;
}

template <typename Error, typename Action> void print_error(Action action)
{
    try {
        action();
    } catch (const Error &error) {
        std::cout << error.what_without_backtrace() << std::endl;
    }
}

} // namespace

PROGRAM statistics()
{
    start();
    c10::DataPtr kept = take(6);
    take(10);
    print_mib();
    size_t largest = 1;
    caching::cacheInfo(0, &largest);
    std::cout << largest / MIB << ' ' << caching::snapshot().segments.at(0).blocks.size() << ' ';
    caching::emptyCache();
    caching::resetPeakStats(0);
    print_mib();
}

PROGRAM full_card()
{
    start();
    caching::attachOutOfMemoryObserver(
        [](int64_t, size_t size, size_t, size_t) { std::cout << size / MIB << std::endl; });
    c10::DataPtr kept = take(1024);
    print_error<c10::OutOfMemoryError>([] { take(4096); });
    take(1024);
    print_mib();
}

PROGRAM threads_and_gpus()
{
    start();
    std::vector<c10::DataPtr> kept(8);
    std::vector<std::thread> threads;
    for (size_t i = 0; i < kept.size(); i++) {
        threads.emplace_back([i, &kept] {
            c10::cuda::set_device(i < 3);
            c10::cuda::setCurrentCUDAStream(c10::cuda::getStreamFromPool());
            for (size_t turn = 0; turn < 2000; turn++)
                caching::recordStream(take(2 + 2 * (turn % 5)), c10::cuda::getDefaultCUDAStream(0));
            kept[i] = take(2);
        });
    }
    for (std::thread &thread : threads)
        thread.join();
    caching::enablePeerAccess(0, 1);
    kept[0].clear();
    for (c10::DeviceIndex gpu = 0; gpu < 2; gpu++)
        std::cout << caching::getDeviceStats(gpu).allocated_bytes[0].current / MIB << std::endl;
}

// As torch.compile does when it records a second path after the first graph.
PROGRAM graph_tree()
{
    start();
    c10::cuda::MempoolId_t pool{0, 1};
    caching::beginAllocateToPool(0, pool, [](cudaStream_t) { return true; });
    c10::DataPtr temporary = take(4);
    c10::DataPtr output = take(8);
    temporary.clear();
    caching::endAllocateToPool(0, pool);
    auto checkpoint = caching::getCheckpointState(0, pool);
    void *address = output.get();
    output.clear();
    caching::emptyCache();
    auto delta = caching::setCheckpointPoolState(0, checkpoint);
    std::cout << (delta.dataptrs_allocd.at(0).get() == address)
              << caching::checkPoolLiveAllocations(0, pool, {address})
              << caching::checkPoolLiveAllocations(0, pool, {}) << ' ';
    print_mib();
}

PROGRAM refusals()
{
    start();
    print_error<c10::NotImplementedError>([] { caching::shareIpcHandle(take(2).get()); });
    print_error<c10::NotImplementedError>([] { caching::attachAllocatorTraceTracker({}); });
}

PROGRAM two_streams()
{
    start();
    take(2);
    c10::cuda::setCurrentCUDAStream(c10::cuda::getStreamFromPool());
    for (int attempt = 0; attempt < 2; attempt++)
        print_error<c10::Error>([] { take(2); });
    print_mib();
}

/* Plays a probe script through a real cudaMallocAsync pool, set up as PyTorch sets it up. */
#include <cuda_runtime.h>

#include <set>

#include "script.h"

namespace
{

void check(cudaError_t status)
{
    if (status == cudaSuccess)
        return;
    std::cerr << "CUDA: " << cudaGetErrorString(status) << '\n';
    std::exit(1);
}

__global__ void stay_busy(long long cycles)
{
    long long start = clock64();
    while (clock64() - start < cycles) {
    }
}

class AsyncProbe
{
  public:
    explicit AsyncProbe(const Case &header)
    {
        cudaMemPoolProps properties{};
        properties.allocType = cudaMemAllocationTypePinned;
        properties.location.type = cudaMemLocationTypeDevice;
        properties.maxSize = static_cast<size_t>(header.option("max_size", 0));
        own_pool_ = header.name.rfind("default-pool", 0) != 0;
        check(own_pool_ ? cudaMemPoolCreate(&pool_, &properties)
                        : cudaDeviceGetDefaultMemPool(&pool_, 0));

        double asked = header.option("release_threshold", -1);
        uint64_t threshold = asked < 0 ? UINT64_MAX : static_cast<uint64_t>(asked);
        check(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &threshold));
        if (header.capacity)
            fill_card(header.capacity);
    }

    ~AsyncProbe()
    {
        check(cudaDeviceSynchronize());
        for (void *pointer : live_)
            check(cudaFreeAsync(pointer, nullptr));
        check(cudaDeviceSynchronize());
        check(own_pool_ ? cudaMemPoolDestroy(pool_) : cudaMemPoolTrimTo(pool_, 0));
        check(cudaFree(filler_));
        for (auto &entry : streams_)
            check(cudaStreamDestroy(entry.second));
    }

    void *allocate(uint64_t size, uint32_t number)
    {
        void *pointer = nullptr;
        cudaError_t status = cudaMallocFromPoolAsync(&pointer, size, pool_, stream(number));
        if (status == cudaErrorMemoryAllocation)
            return nullptr;
        check(status);
        live_.insert(pointer);
        return pointer;
    }

    void free(void *pointer, uint64_t, uint32_t number)
    {
        live_.erase(pointer);
        check(cudaFreeAsync(pointer, stream(number)));
    }

    void control(const Step &step)
    {
        if (step.verb == "k")
            stay_busy<<<1, 1, 0, stream(step.stream)>>>(static_cast<long long>(step.size));
        else
            check(cudaDeviceSynchronize());
        if (step.verb == "t")
            check(cudaMemPoolTrimTo(pool_, 0));
    }

    uint64_t reserved() const
    {
        uint64_t bytes = 0;
        check(cudaMemPoolGetAttribute(pool_, cudaMemPoolAttrReservedMemCurrent, &bytes));
        return bytes;
    }

  private:
    void fill_card(uint64_t room)
    {
        /* The first use of a pool takes some memory for the driver's own tables. */
        free(allocate(1, 0), 1, 0);
        control(Step{"t"});
        size_t available = 0;
        size_t total = 0;
        check(cudaMemGetInfo(&available, &total));
        check(cudaMalloc(&filler_, (available - room) >> 21 << 21));
    }

    cudaStream_t stream(uint32_t number)
    {
        if (number == 0)
            return nullptr;
        if (!streams_.count(number))
            check(cudaStreamCreateWithFlags(&streams_[number], cudaStreamNonBlocking));
        return streams_[number];
    }

    cudaMemPool_t pool_ = nullptr;
    bool own_pool_ = false;
    void *filler_ = nullptr;
    std::set<void *> live_;
    std::map<uint32_t, cudaStream_t> streams_;
};

} // namespace

int main()
{
    return run_script<AsyncProbe>();
}

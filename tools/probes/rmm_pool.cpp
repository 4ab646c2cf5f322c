/* Plays a probe script through RMM's own pool_memory_resource. Needs no GPU. */
#include <rmm/error.hpp>
#include <rmm/mr/callback_memory_resource.hpp>
#include <rmm/mr/pool_memory_resource.hpp>

#include "script.h"

namespace
{

/* Keeps the handles clear of the small ones that CUDA sets aside for its default streams. */
constexpr uintptr_t HANDLE_STEP = 16;

uintptr_t last_stream_id = 0;

class RmmProbe
{
  public:
    explicit RmmProbe(const Case &header)
        : driver_(header.capacity),
          pool_(upstream(), static_cast<size_t>(header.option("initial_size", 0)), maximum(header))
    {
    }

    void *allocate(uint64_t size, uint32_t number)
    {
        try {
            return pool_.allocate(stream(number), size, 256);
        } catch (const rmm::out_of_memory &) {
            return nullptr;
        }
    }

    void free(void *pointer, uint64_t size, uint32_t number)
    {
        pool_.deallocate(stream(number), pointer, size, 256);
    }

    void control(const Step &)
    {
    }

    uint64_t reserved() const
    {
        return driver_.held();
    }

  private:
    static std::optional<size_t> maximum(const Case &header)
    {
        auto size = static_cast<size_t>(header.option("maximum_size", 0));
        return size ? std::optional(size) : std::nullopt;
    }

    rmm::mr::callback_memory_resource upstream()
    {
        auto allocate = [this](size_t size, auto &&...) {
            void *pointer = driver_.allocate(size);
            if (!pointer)
                throw rmm::out_of_memory("the driver is full");
            return pointer;
        };
        return {allocate, [this](void *, size_t size, auto &&...) { driver_.free(size); }};
    }

    static cuda::stream_ref stream(uint32_t number)
    {
        return reinterpret_cast<cudaStream_t>(number * HANDLE_STEP);
    }

    PaperDriver driver_;
    rmm::mr::pool_memory_resource pool_;
};

} // namespace

/* The few CUDA calls that the pool makes. RMM orders its free lists by event handle, and makes a
 * stream's event right after asking for its id, so these put the lists in stream order. */

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long *id)
{
    *id = last_stream_id = reinterpret_cast<uintptr_t>(stream) / HANDLE_STEP;
    return cudaSuccess;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned)
{
    *event = reinterpret_cast<cudaEvent_t>(last_stream_id * HANDLE_STEP);
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t)
{
    return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned)
{
    return cudaSuccess;
}

rmm::cuda_device_id rmm::get_current_cuda_device()
{
    return rmm::cuda_device_id{0};
}

int main()
{
    return run_script<RmmProbe>();
}

/* Plays a probe script through the BFCAllocator inside TensorFlow's wheel. Needs no GPU. */
#include <xla/tsl/framework/bfc_allocator.h>

#include "script.h"

namespace
{

class Backing : public tsl::SubAllocator
{
  public:
    explicit Backing(PaperDriver &driver) : SubAllocator({}, {}), driver_(driver)
    {
    }

    void *Alloc(size_t, size_t size, size_t *received) override
    {
        *received = size;
        return driver_.allocate(size);
    }

    void Free(void *, size_t size) override
    {
        driver_.free(size);
    }

    bool SupportsCoalescing() const override
    {
        return false;
    }

  private:
    PaperDriver &driver_;
};

class BfcProbe
{
  public:
    explicit BfcProbe(const Case &header)
        : driver_(header.capacity),
          allocator_(std::make_unique<Backing>(driver_),
                     static_cast<size_t>(header.option("memory_limit", 0)), "probe",
                     options(header))
    {
    }

    void *allocate(uint64_t size, uint32_t)
    {
        return allocator_.AllocateRaw(256, size);
    }

    void free(void *pointer, uint64_t, uint32_t)
    {
        allocator_.DeallocateRaw(pointer);
    }

    void control(const Step &)
    {
    }

    uint64_t reserved() const
    {
        return driver_.held();
    }

  private:
    static tsl::BFCAllocator::Options options(const Case &header)
    {
        tsl::BFCAllocator::Options result;
        result.allow_growth = header.option("preallocate", 0) == 0;
        result.allow_retry_on_failure = false;
        result.garbage_collection = header.option("garbage_collection", 0) != 0;
        result.fragmentation_fraction = header.option("fragmentation_fraction", 0);
        return result;
    }

    PaperDriver driver_;
    tsl::BFCAllocator allocator_;
};

} // namespace

int main()
{
    return run_script<BfcProbe>();
}

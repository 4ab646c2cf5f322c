/* The device: all that a policy sees of a GPU, whether simulated or real.
 *
 * The device counts every call, so a policy keeps no statistics about the driver. A call returns
 * VS_DEVICE_FULL when the driver refuses for lack of memory; a policy may then release something
 * and try again. Any other failure has already been described to the user: return its status.
 */
#ifndef VRAMSIM_DEVICE_H
#define VRAMSIM_DEVICE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <vramsim/error.h>

#define VS_KIB (UINT64_C(1) << 10)
#define VS_MIB (UINT64_C(1) << 20)
#define VS_GIB (UINT64_C(1) << 30)

/* Every size in a trace is below this, so rounding one up or adding two cannot overflow. */
#define VS_SIZE_LIMIT (UINT64_C(1) << 60)

/* Streams are numbered densely from 0, the default stream, in the order of their handles, or in a
 * running program of their first use. */
typedef uint32_t vs_stream;

#define VS_ALL_STREAMS UINT32_C(0xffff)

/* An event recorded on the device when the program freed a block that a stream still uses. */
typedef uint32_t vs_event_id;

typedef struct vs_device_properties {
    uint64_t total_memory; /* the size of the card, as cudaMemGetInfo reports it */
    uint64_t capacity;     /* how much of it the allocator can get; 0 is unlimited */
    uint64_t granularity;  /* virtual-memory calls work in multiples of this */
    bool total_is_assumed; /* neither the trace nor the user gave the size of the card */
} vs_device_properties;

typedef struct vs_device vs_device;

struct vs_device {
    vs_device_properties properties;

    /* cudaMalloc and cudaFree. A free blocks the host, so it counts as a sync. */
    vs_status (*allocate)(vs_device *device, uint64_t size, uint64_t *address);
    vs_status (*free)(vs_device *device, uint64_t address);

    /* A range of addresses with no memory behind it. Unmap all of it before releasing it. */
    vs_status (*reserve)(vs_device *device, uint64_t size, uint64_t *address);
    vs_status (*release)(vs_device *device, uint64_t address);

    /* Backs part of a reservation with memory, all or nothing, in pages of `page_size` bytes.
     * Any run of whole pages can be unmapped later. An unmap counts as a sync. */
    vs_status (*map)(vs_device *device, uint64_t address, uint64_t size, uint64_t page_size);
    vs_status (*unmap)(vs_device *device, uint64_t address, uint64_t size);

    /* Blocks the host until the events have completed, or with a `count` of 0 until every stream
     * is idle. It counts as one sync. */
    vs_status (*wait)(vs_device *device, const vs_event_id *events, size_t count);

    /* The bytes that the driver could still hand out. */
    uint64_t (*available)(vs_device *device);

    /* Shows mapped pages at a second, reserved address too, which takes no memory. So scattered
     * pages can serve as one block, and need no unmap to go back. Blocks overlap if they share
     * bytes, at whichever address. An alias is unmapped whole, and before its source. */
    vs_status (*alias)(vs_device *device, uint64_t address, uint64_t size, uint64_t source);

    /* As `wait` for these events, but all later work of every stream does the waiting. The host
     * goes on, so this is no sync. */
    vs_status (*order_after)(vs_device *device, const vs_event_id *events, size_t count);
};

/* No event has this bit. It marks the call of `wait` that vs_device_order makes. */
#define VS_ORDER_BIT (UINT32_C(1) << 31)

/* Makes `stream` wait for the work that other streams have been given so far, as
 * cudaStreamWaitEvent does, so that it may take what they have freed. The host goes on, so this is
 * no sync. With VS_ALL_STREAMS, every stream waits. */
static inline vs_status vs_device_order(vs_device *device, vs_stream stream)
{
    vs_event_id marked = VS_ORDER_BIT | stream;
    return device->wait(device, &marked, 1);
}

#endif

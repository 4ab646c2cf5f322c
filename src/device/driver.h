/* The two halves of a device.
 *
 * A *backend* is the driver itself, simulated or real. The *driver* in front of it is what a policy
 * sees as its vs_device: it refuses calls that make no sense, counts the rest, and tells an
 * observer.
 */
#ifndef VS_DEVICE_DRIVER_H
#define VS_DEVICE_DRIVER_H

#include <vramsim/replay.h>

#include "base/spans.h"

/* One driver call: its arguments on the way in, its results on the way out. */
typedef struct vs_call {
    vs_call_kind kind;
    uint64_t address; /* the result of ALLOCATE and RESERVE */
    uint64_t size;
    uint64_t page_size;        /* MAP */
    uint64_t source;           /* of a MAP or UNMAP of an alias; otherwise 0 */
    const vs_event_id *events; /* WAIT */
    size_t event_count;
    bool is_ordering; /* a WAIT of streams, not of the host: of all for `events`, or with none of
                         `stream` for the others. No backend hears of the latter */
    vs_stream stream;
    uint64_t pages;       /* result: the bytes of whole pages that the call took or gave back */
    uint64_t nanoseconds; /* result: what it cost, even if it was refused */
} vs_call;

typedef struct vs_backend vs_backend;

/* A backend describes its failures, other than VS_DEVICE_FULL, in the vs_error that it was opened
 * with. It is given valid calls only. */
struct vs_backend {
    vs_device_properties properties;
    vs_status (*call)(vs_backend *backend, vs_call *call);
    uint64_t (*available)(vs_backend *backend);

    /* Gives back everything that is still held, and frees the backend. */
    void (*close)(vs_backend *backend);

    /* The rest may be NULL. */

    /* Takes memory as held already: `call` is an ALLOCATE or a MAP with its address set. */
    vs_status (*adopt)(vs_backend *backend, vs_call *call);

    /* The program's side of a pending free. After `complete_event` the event has completed. */
    vs_status (*record_event)(vs_backend *backend, vs_event_id event, vs_stream stream);
    vs_status (*complete_event)(vs_backend *backend, vs_event_id event);
};

typedef struct vs_driver_counts {
    uint64_t held; /* bytes asked for and not given back */
    uint64_t used; /* the same in whole pages */
    uint64_t peak_held;
    uint64_t peak_used;
    uint64_t least_refused; /* no refused call would have left less in use; 0 if there was none */
    uint64_t allocs;        /* allocations and maps */
    uint64_t frees;         /* frees and unmaps */
    uint64_t waits;
    uint64_t nanoseconds;
} vs_driver_counts;

/* Hears of every call that succeeded, after it was counted. A failure fails the call. */
typedef struct vs_observer {
    void *context;
    vs_status (*notify)(void *context, const vs_call *call);
} vs_observer;

/* The record of an alias, or with no source that of an allocation or a reservation. */
typedef struct vs_region {
    vs_node node; /* key: address; tie: size */
    uint64_t source;
} vs_region;

#define VS_NEWEST_ALLOCATIONS 16

typedef struct vs_driver {
    vs_device device;
    vs_backend *backend;
    vs_observer observer;
    vs_error *error;
    vs_driver_counts counts;
    vs_status fault; /* the first failure other than VS_DEVICE_FULL, in case a policy hides it */

    /* Most allocations are soon freed, so they enter the tree only when this list is full. */
    vs_span newest[VS_NEWEST_ALLOCATIONS];
    size_t newest_count;
    vs_tree allocations;
    vs_tree reservations;
    vs_slab regions;
    vs_spans mapped;
    vs_tree aliases;
} vs_driver;

/* Takes over `backend`. */
void vs_driver_init(vs_driver *driver, vs_backend *backend, vs_observer observer, vs_error *error);
void vs_driver_close(vs_driver *driver);

/* Counts a recorded segment as held, though not as a call. */
vs_status vs_driver_adopt(vs_driver *driver, const vs_segment_info *segment);

/* Puts every allocation in `allocations`. False if the host is out of memory. */
bool vs_driver_sort_allocations(vs_driver *driver);

/* Takes the first part off `rest`, and gives it by the addresses that its pages were mapped at.
 * Without aliases that is all of `rest`, unchanged. */
vs_span vs_driver_resolve(const vs_driver *driver, vs_span *rest);

/* Whether all of `span` is memory that the policy holds. */
bool vs_driver_holds(const vs_driver *driver, vs_span span);

#endif

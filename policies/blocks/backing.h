/* The memory behind one reservation, mapped in equal steps that can move to where they are needed.
 *
 * A mapped step is spare if nothing uses any of it. Spans given to these calls may start and end
 * anywhere in the reservation. A call takes O(log n) for each run of steps that it changes.
 */
#ifndef VS_BLOCKS_BACKING_H
#define VS_BLOCKS_BACKING_H

#include <vramsim/device.h>

#include "base/spans.h"

/* Set the first four fields and zero the rest. */
typedef struct vs_backing {
    vs_device *device;
    vs_error *error;
    uint64_t step;
    uint64_t base; /* of the reservation; steps count from here */
    vs_spans mapped;
    vs_spans spare;
    uint64_t mapped_bytes;
} vs_backing;

void vs_backing_clear(vs_backing *backing);

/* The steps that lie wholly inside `span`; perhaps none. */
vs_span vs_backing_steps_within(const vs_backing *backing, vs_span span);

/* Puts memory behind all of `span`, which is now in use. Spare steps move there, the highest first,
 * before the device is asked for more. On VS_DEVICE_FULL, what could be had stays there, spare. */
vs_status vs_backing_use(vs_backing *backing, vs_span span);

/* `span` was in use, and has now become part of the unused span `hole`. */
vs_status vs_backing_vacate(vs_backing *backing, vs_span span, vs_span hole);

/* Releases spare steps, the highest first, for as long as at least `keep` bytes stay mapped. */
vs_status vs_backing_trim(vs_backing *backing, uint64_t keep);

#endif

/* A layout: every segment and block that a policy holds at one moment. */
#ifndef VS_REPLAY_LAYOUT_H
#define VS_REPLAY_LAYOUT_H

#include <vramsim/policy.h>

#include "base/array.h"
#include "device/driver.h"

typedef struct vs_layout_segment {
    vs_segment_info info;
    size_t first_block;
    size_t block_count;
} vs_layout_segment;

typedef struct vs_layout_block {
    vs_block_info info;
    uint32_t allocation; /* that occupies it, or VS_NONE */
} vs_layout_block;

typedef struct vs_layout {
    VS_ARRAY(vs_layout_segment) segments; /* by ascending address */
    VS_ARRAY(vs_layout_block) blocks;
    bool failed; /* the host ran out of memory */
} vs_layout;

/* An allocation in use, as the replay knows it. */
typedef struct vs_occupant {
    vs_span span;
    uint32_t allocation;
    bool pending;
} vs_occupant;

/* Asks the policy for its layout or, if it cannot walk, pieces one together from what the driver
 * gave it. `occupants` are sorted by address. False if the host is out of memory. */
bool vs_layout_take(vs_layout *layout, const vs_policy *policy, void *state, vs_driver *driver,
                    bool in_pages, const vs_occupant *occupants, size_t occupant_count);

void vs_layout_clear(vs_layout *layout);

static inline const vs_layout_block *vs_layout_blocks(const vs_layout *layout,
                                                      const vs_layout_segment *segment)
{
    return layout->blocks.items + segment->first_block;
}

#endif

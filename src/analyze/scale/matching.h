/* Finds each request of one recording in another, which was made at a smaller value. */
#ifndef VS_ANALYZE_SCALE_MATCHING_H
#define VS_ANALYZE_SCALE_MATCHING_H

#include "analyze/scale/recordings.h"

/* Sets matches[i] to the allocation of `smaller` that is allocation i of `larger`, or VS_NONE.
 * Matches ascend. False if the host is out of memory. */
bool vs_match_requests(const vs_scale_recording *larger, const vs_scale_recording *smaller,
                       uint32_t *matches);

#endif

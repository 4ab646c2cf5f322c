/* Holding a simulation to the recording. */
#ifndef VRAMSIM_VALIDATE_H
#define VRAMSIM_VALIDATE_H

#include <vramsim/replay.h>
#include <vramsim/site.h>

typedef struct vs_check {
    int gpu;
    char *policy;
    char *allocator;
    bool passed; /* every address, any failure, and the reserved bytes are as recorded */
    vs_match match;
    vs_site site; /* of the first mismatch */
    uint64_t capacity;
    uint64_t limit;
    bool lacks_ages; /* of the cached blocks that it starts with, which garbage collection needs */
    bool limit_inferred;    /* that capacity or limit was inferred, not given or recorded */
    uint64_t recorded_peak; /* reserved bytes; 0 if the trace does not show them */
    uint64_t replayed_peak;
    uint64_t recorded_final;
    uint64_t replayed_final;
} vs_check;

VS_API vs_status vs_validate(const vs_trace *trace, const vs_replay_options *options,
                             vs_check **check, vs_error *error);
VS_API void vs_check_free(vs_check *check);

#endif

/* Tells which GPUs of different traces must give the same results. */
#ifndef VS_BATCH_FINGERPRINT_H
#define VS_BATCH_FINGERPRINT_H

#include <vramsim/trace.h>

/* What must be the same. The name of the file, the GPU's number, times and the handles of streams
 * never count. */
typedef enum vs_sameness {
    VS_NEVER_THE_SAME,
    VS_SAME_RUNS,   /* with their digests, so addresses count; stacks only if it is cut short */
    VS_SAME_FIGURES /* of any analysis, so stacks count; all addresses may be shifted together */
} vs_sameness;

/* A SHA-256 of all that counts. It is for one process, and never stored. */
typedef struct vs_fingerprint {
    char text[VS_HASH_TEXT];
} vs_fingerprint;

vs_fingerprint vs_fingerprint_of(const vs_trace *trace, size_t gpu_index, vs_sameness sameness);

#endif

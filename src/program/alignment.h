/* Matches the requests of two steps, or of two recordings, that are the same but for their sizes.
 */
#ifndef VS_PROGRAM_ALIGNMENT_H
#define VS_PROGRAM_ALIGNMENT_H

#include "program/program.h"

typedef struct vs_keyed_request {
    uint64_t key; /* equal for requests that may match */
    uint32_t allocation;
} vs_keyed_request;

typedef VS_ARRAY(vs_keyed_request) vs_request_list;

/* Sets matches[i] to the index in `b` of a's request i, or VS_NONE; matches ascend. A request that
 * only one side has, such as a workspace, is passed over. Returns the number of matches. */
size_t vs_align(const vs_request_list *a, const vs_request_list *b, uint32_t *matches);

#endif

/* How the releases of PyTorch's allocator differ. There is one model; a release is a set of traits.
 */
#ifndef VS_TORCH_TRAITS_H
#define VS_TORCH_TRAITS_H

#include <vramsim/policy.h>

typedef uint64_t vs_torch_traits;

/* Sizes and order */
#define VS_TORCH_2MIB_SEGMENTS (UINT64_C(1) << 0)   /* segments of 2 MiB, 20 MiB and multiples */
#define VS_TORCH_TIES_BY_BLOCK (UINT64_C(1) << 1)   /* equal sizes go by block serial */
#define VS_TORCH_TIES_BY_SEGMENT (UINT64_C(1) << 2) /* by segment serial, then address */

/* Pending frees and flushes */
#define VS_TORCH_FLUSH_WAITS (UINT64_C(1) << 3)      /* a flush first completes pending frees */
#define VS_TORCH_QUEUE_PER_STREAM (UINT64_C(1) << 4) /* one late event does not hold up others */
#define VS_TORCH_SCOPE_BLOCKS_FLUSH (UINT64_C(1) << 5)
#define VS_TORCH_ONLY_CAPTURES_BLOCK (UINT64_C(1) << 6) /* use_mem_pool still polls and flushes */

/* Pools */
#define VS_TORCH_PRIVATE_POOLS (UINT64_C(1) << 7)
#define VS_TORCH_EXPANDABLE_POOLS (UINT64_C(1) << 8) /* private pools get expandable segments */
#define VS_TORCH_USE_ON_OOM (UINT64_C(1) << 9)
#define VS_TORCH_BORROWS_EARLY (UINT64_C(1) << 10) /* use_on_oom pools come before any release */
#define VS_TORCH_NO_SPLIT (UINT64_C(1) << 11)

/* Settings */
#define VS_TORCH_FRACTION (UINT64_C(1) << 12)
#define VS_TORCH_MAX_SPLIT (UINT64_C(1) << 13)
#define VS_TORCH_COLLECTION (UINT64_C(1) << 14)
#define VS_TORCH_DIVISIONS (UINT64_C(1) << 15)
#define VS_TORCH_ONE_DIVISION_IS_EXACT (UINT64_C(1) << 16) /* d = 1 leaves sizes unrounded */
#define VS_TORCH_ROUNDUP_BYPASS (UINT64_C(1) << 17)
#define VS_TORCH_DIVISION_TABLE (UINT64_C(1) << 18)
#define VS_TORCH_BACKEND (UINT64_C(1) << 19)
#define VS_TORCH_EXPANDABLE (UINT64_C(1) << 20)
#define VS_TORCH_HOST_OPTIONS (UINT64_C(1) << 21) /* pinned_* and the lock */
#define VS_TORCH_NON_SPLIT_ROUNDING (UINT64_C(1) << 22)
#define VS_TORCH_CAPTURE_REUSE (UINT64_C(1) << 23)
#define VS_TORCH_SHARED_PARSER \
    (UINT64_C(1) << 24) /* M may equal L; '>' spares the last slot named */
#define VS_TORCH_FRACTION_OPTION (UINT64_C(1) << 25)
#define VS_TORCH_LARGE_SEGMENT_OPTION (UINT64_C(1) << 26)

/* `version` is a name that vs_torch_release gives. */
vs_torch_traits vs_torch_traits_of(const char *version);

/* The first and last releases that have the trait. */
const char *vs_torch_first_with(vs_torch_traits trait);
const char *vs_torch_last_with(vs_torch_traits trait);

/* Implements vs_policy.release. */
bool vs_torch_release(size_t index, vs_release *release);

#endif

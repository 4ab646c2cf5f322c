/* How the releases of PyTorch's allocator differ: one model, and a set of traits for each. */
#ifndef VS_TORCH_TRAITS_H
#define VS_TORCH_TRAITS_H

#include <vramsim/policy.h>

typedef uint64_t vs_torch_traits;

#define VS_TRAIT(bit) (UINT64_C(1) << (bit))

/* Sizes and order */
#define VS_TORCH_2MIB_SEGMENTS VS_TRAIT(0)   /* segments of 2 MiB, 20 MiB and multiples */
#define VS_TORCH_TIES_BY_BLOCK VS_TRAIT(1)   /* equal sizes go by block serial */
#define VS_TORCH_TIES_BY_SEGMENT VS_TRAIT(2) /* by segment serial, then address */

/* Pending frees and releases */
#define VS_TORCH_FLUSH_WAITS VS_TRAIT(3)         /* a flush first completes pending frees */
#define VS_TORCH_QUEUE_PER_STREAM VS_TRAIT(4)    /* one late event does not hold up others */
#define VS_TORCH_SCOPE_BLOCKS_FLUSH VS_TRAIT(5)  /* in a scope a request fails unflushed */
#define VS_TORCH_EMPTIES_IN_SCOPE VS_TRAIT(6)    /* empty_cache there fails no assertion */
#define VS_TORCH_ONLY_CAPTURES_BLOCK VS_TRAIT(7) /* use_mem_pool still polls and flushes */
#define VS_TORCH_CAPTURE_KEEPS_ALL VS_TRAIT(8)   /* a capture stops every release */
#define VS_TORCH_SPARES_EXPANDABLE VS_TRAIT(9)   /* in the oversize release */

/* Pools */
#define VS_TORCH_PRIVATE_POOLS VS_TRAIT(10)
#define VS_TORCH_EXPANDABLE_POOLS VS_TRAIT(11) /* private pools get expandable segments */
#define VS_TORCH_USE_ON_OOM VS_TRAIT(12)
#define VS_TORCH_BORROWS_EARLY VS_TRAIT(13)  /* use_on_oom pools come before any release */
#define VS_TORCH_LENDS_NO_PAGES VS_TRAIT(31) /* their expandable segments are not lent */
#define VS_TORCH_NO_SPLIT VS_TRAIT(14)

/* Settings */
#define VS_TORCH_FRACTION VS_TRAIT(15)
#define VS_TORCH_MAX_SPLIT VS_TRAIT(16)
#define VS_TORCH_COLLECTION VS_TRAIT(17)
#define VS_TORCH_DIVISIONS VS_TRAIT(18)
#define VS_TORCH_ONE_DIVISION_IS_EXACT VS_TRAIT(19) /* 1 does not round; 0 is an error */
#define VS_TORCH_ROUNDUP_BYPASS VS_TRAIT(20)
#define VS_TORCH_DIVISION_TABLE VS_TRAIT(21)
#define VS_TORCH_BACKEND VS_TRAIT(22)
#define VS_TORCH_EXPANDABLE VS_TRAIT(23)
#define VS_TORCH_NON_SPLIT_ROUNDING VS_TRAIT(24)
#define VS_TORCH_CAPTURE_REUSE VS_TRAIT(25)
#define VS_TORCH_SHARED_PARSER VS_TRAIT(26) /* M may equal L; '>' spares the last slot named */
#define VS_TORCH_FRACTION_OPTION VS_TRAIT(27)
#define VS_TORCH_LARGE_SEGMENT_OPTION VS_TRAIT(28)
#define VS_TORCH_THROW_OPTION VS_TRAIT(29)
#define VS_TORCH_RESERVE_OPTION VS_TRAIT(30) /* also drops a reservation that is too small */

/* `version` is a name that vs_torch_release gives. */
vs_torch_traits vs_torch_traits_of(const char *version);

/* The first and last releases that have the trait. */
const char *vs_torch_first_with(vs_torch_traits trait);
const char *vs_torch_last_with(vs_torch_traits trait);

/* Implements vs_policy.release. */
bool vs_torch_release(size_t index, vs_release *release);

#endif

/* A pickle's memo: the objects that it can refer to again, by slot. */
#ifndef VS_IMPORT_PICKLE_MEMO_H
#define VS_IMPORT_PICKLE_MEMO_H

#include "import/snapshot/values.h"

#define VS_MEMO_LIMIT INT32_MAX /* slots */

/* Python memoizes two or three objects per entry, so a slot has only a tag and an id. It is 0 while
 * unused. */
typedef VS_ARRAY(uint32_t) vs_memo;

static inline uint32_t vs_memo_pack(vs_value value)
{
    return value.tag << VS_VALUE_ID_BITS | (uint32_t)value.id;
}

/* A value's `origin` is its slot plus one, so that the slot can follow it as it is filled. */
static inline vs_value vs_memo_unpack(uint32_t packed, size_t slot)
{
    return (vs_value){.tag = packed >> VS_VALUE_ID_BITS,
                      .origin = (uint32_t)slot + 1,
                      .id = packed & (VS_VALUE_ID_LIMIT - 1)};
}

#endif

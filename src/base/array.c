#include "base/array.h"

#include "base/arith.h"

void *vs_array_grow(void *items, size_t item_size, size_t count, size_t more, size_t *capacity)
{
    size_t wanted;
    size_t bytes;
    if (__builtin_add_overflow(count, more, &wanted))
        return items;
    wanted = vs_max(vs_max(wanted, 8), vs_add_saturating(*capacity, *capacity / 2));
    if (__builtin_mul_overflow(wanted, item_size, &bytes))
        return items;
    void *grown = realloc(items, bytes);
    if (!grown)
        return items;
    *capacity = wanted;
    return grown;
}

void vs_sort(void *items, size_t count, size_t item_size,
             int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort(items, count, item_size, compare);
}

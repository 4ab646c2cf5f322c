/* Growable arrays. A zeroed array is empty; free(array.items) releases it. */
#ifndef VS_BASE_ARRAY_H
#define VS_BASE_ARRAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define VS_ARRAY(type)   \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

#define VS_HAS_ROOM(array, more) \
    ((array)->items && (array)->capacity - (array)->count >= (size_t)(more))

/* By type, since the size of an expression that is a pointer looks like a mistake to linters. */
#define VS_ITEM_SIZE(array) sizeof(__typeof__(*(array)->items))

/* Makes room for `more` items after the last. False if the host is out of memory. */
#define VS_RESERVE(array, more)                                                                   \
    (VS_HAS_ROOM(array, more) ||                                                                  \
     ((array)->items = vs_array_grow((array)->items, VS_ITEM_SIZE(array), (array)->count, (more), \
                                     &(array)->capacity),                                         \
      VS_HAS_ROOM(array, more)))

/* Appends one item. False if the host is out of memory. */
#define VS_PUSH(array, ...) \
    (VS_RESERVE(array, 1) && ((array)->items[(array)->count++] = (__VA_ARGS__), true))

/* Declares `item` as a pointer to each item in turn. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is a name being declared */
#define VS_EACH(item, array)                                 \
    for (__typeof__(*(array)->items) *item = (array)->items; \
         item && item != (array)->items + (array)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

#define VS_LAST(array) ((array)->items[(array)->count - 1])

#define VS_SORT(array, compare) \
    vs_sort((array)->items, (array)->count, VS_ITEM_SIZE(array), compare)

/* Returns the larger allocation, or `items` with `capacity` unchanged if there is no memory. */
void *vs_array_grow(void *items, size_t item_size, size_t count, size_t more, size_t *capacity);

/* qsort that accepts an empty array. It is not stable, so `compare` must order every pair. */
void vs_sort(void *items, size_t count, size_t item_size,
             int (*compare)(const void *, const void *));

/* calloc that gives NULL only when memory is short, even for no items. */
static inline void *vs_zeroed(size_t count, size_t item_size)
{
    return calloc(count ? count : 1, item_size);
}

#endif

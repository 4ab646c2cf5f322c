#include "program/alignment.h"

enum {
    MOST_SKIPPED = 64, /* requests, on both sides together */
    AGREEMENT = 8      /* requests that must match after a skip; backward has few distinct keys */
};

static bool agrees(const vs_request_list *a, size_t i, const vs_request_list *b, size_t j,
                   size_t length)
{
    if (i >= a->count || j >= b->count)
        return false;
    for (; length > 0 && i < a->count && j < b->count; length--) {
        if (a->items[i++].key != b->items[j++].key)
            return false;
    }
    return true;
}

/* Skips as few requests as it takes to agree again. */
static bool skip(const vs_request_list *a, size_t *i, const vs_request_list *b, size_t *j)
{
    for (size_t total = 1; total <= MOST_SKIPPED; total++) {
        for (size_t in_a = 0; in_a <= total; in_a++) {
            if (agrees(a, *i + in_a, b, *j + total - in_a, AGREEMENT)) {
                *i += in_a;
                *j += total - in_a;
                return true;
            }
        }
    }
    return false;
}

/* A single request that only one side has is by far the most common difference. */
static bool skip_one(const vs_request_list *a, size_t *i, const vs_request_list *b, size_t *j)
{
    for (size_t length = AGREEMENT; length >= 2; length /= 2) {
        bool in_a = agrees(a, *i + 1, b, *j, length);
        if (in_a || agrees(a, *i, b, *j + 1, length)) {
            ++*(in_a ? i : j);
            return true;
        }
    }
    return false;
}

size_t vs_align(const vs_request_list *a, const vs_request_list *b, uint32_t *matches)
{
    size_t count = 0;
    for (size_t i = 0; i < a->count; i++)
        matches[i] = VS_NONE;
    for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
        if (a->items[i].key == b->items[j].key) {
            matches[i++] = (uint32_t)j++;
            count++;
        } else if (!skip_one(a, &i, b, &j) && !skip(a, &i, b, &j)) {
            i++;
            j++;
        }
    }
    return count;
}

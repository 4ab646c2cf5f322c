/* The recent set must answer as a scan of a plain list does. */
#include <string.h>

#include "blocks/recent_set.h"
#include "support/tap.h"

enum {
    BLOCK_COUNT = 300,
    LARGEST_SIZE = 200,
    STEP_COUNT = 60000
};

typedef struct model {
    vs_block *members[BLOCK_COUNT]; /* oldest first */
    size_t count;
} model;

static size_t position_of(const model *list, const vs_block *block)
{
    size_t at = 0;
    while (at < list->count && list->members[at] != block)
        at++;
    return at;
}

static bool finds_what_a_scan_does(const vs_recent_set *set, const model *list, uint64_t size)
{
    const vs_block *found = vs_recent_set_first_fit(set, size);
    for (size_t at = list->count; at-- > 0;) {
        if (list->members[at]->size < size)
            continue;
        if (found != list->members[at])
            return false;
        found = vs_recent_set_next_fit(set, found, size);
    }
    return found == NULL;
}

static void change_one(vs_recent_set *set, model *list, vs_block *block, uint64_t *seed)
{
    size_t at = position_of(list, block);
    block->size = 1 + random_below(seed, LARGEST_SIZE);
    if (at == list->count) {
        REQUIRE(vs_recent_set_push(set, block));
        list->members[list->count++] = block;
    } else if (random_below(seed, 3) == 0) {
        vs_recent_set_resize(set, block);
    } else {
        vs_recent_set_remove(set, block);
        memmove(&list->members[at], &list->members[at + 1], (--list->count - at) * sizeof(void *));
    }
}

static void matches_a_list_through_growth_and_compaction(void)
{
    static vs_block blocks[BLOCK_COUNT];
    vs_recent_set set = {0};
    model list = {0};
    uint64_t seed = 1;
    EXPECT(finds_what_a_scan_does(&set, &list, 1));
    for (uint64_t step = 0; step < STEP_COUNT; step++) {
        uint64_t in_play = 1 + step * BLOCK_COUNT / STEP_COUNT;
        change_one(&set, &list, &blocks[random_below(&seed, in_play)], &seed);
        if (!EXPECT(finds_what_a_scan_does(&set, &list, 1 + random_below(&seed, LARGEST_SIZE))))
            break;
    }
    EXPECT(set.leaf_count <= 4 * BLOCK_COUNT);
    vs_recent_set_clear(&set);
}

int main(void)
{
    RUN(matches_a_list_through_growth_and_compaction);
    return tap_finish();
}

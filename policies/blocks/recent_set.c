#include "blocks/recent_set.h"

#include <stdlib.h>

enum {
    FEWEST_LEAVES = 32
};

void vs_recent_set_clear(vs_recent_set *set)
{
    free(set->largest);
    free(set->blocks);
    *set = (vs_recent_set){0};
}

static uint32_t close_gaps(vs_recent_set *set)
{
    uint32_t count = 0;
    for (uint32_t leaf = 0; leaf < set->end; leaf++) {
        vs_block *block = set->blocks[leaf];
        if (block) {
            block->bin = count;
            set->blocks[count++] = block;
        }
    }
    return count;
}

static bool double_leaves(vs_recent_set *set)
{
    if (set->leaf_count > UINT32_MAX / 2)
        return false;
    size_t leaf_count = vs_max((size_t)set->leaf_count * 2, FEWEST_LEAVES);
    vs_block **blocks = realloc(set->blocks, leaf_count * sizeof(vs_block *));
    if (!blocks)
        return false;
    set->blocks = blocks;
    uint64_t *largest = realloc(set->largest, 2 * leaf_count * sizeof *largest);
    if (!largest)
        return false;
    set->largest = largest;
    set->leaf_count = (uint32_t)leaf_count;
    return true;
}

static void rebuild_tree(vs_recent_set *set)
{
    uint64_t *largest = set->largest;
    for (size_t leaf = 0; leaf < set->leaf_count; leaf++)
        largest[set->leaf_count + leaf] = leaf < set->end ? set->blocks[leaf]->size : 0;
    for (size_t node = set->leaf_count - 1; node > 0; node--)
        largest[node] = vs_max(largest[2 * node], largest[2 * node + 1]);
    largest[0] = 0; /* read as the root's sibling */
}

bool vs_recent_set_compact(vs_recent_set *set)
{
    set->end = close_gaps(set);
    bool has_room = set->end < set->leaf_count / 2 || double_leaves(set);
    if (set->leaf_count > 0)
        rebuild_tree(set);
    return has_room;
}

vs_block *vs_recent_set_next_fit(const vs_recent_set *set, const vs_block *block, uint64_t size)
{
    for (size_t node = (size_t)set->leaf_count + block->bin; node > 1; node /= 2) {
        if (node % 2 == 1 && set->largest[node - 1] >= size)
            return vs_recent_set_descend(set, node - 1, size);
    }
    return NULL;
}

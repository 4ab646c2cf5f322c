/* An intrusive ordered set, with expected depth O(log n).
 *
 * Nodes are ordered by `key`, then by `tie`; no two may be equal in both. A small set is a chain of
 * right children, which is a sorted list and quicker to change than a balanced tree. One that
 * outgrows that becomes a treap (Seidel and Aragon, 1996), whose priorities are hashes of the
 * nodes' addresses. Its shape shows in nothing but speed.
 */
#ifndef VS_BASE_TREE_H
#define VS_BASE_TREE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct vs_node {
    struct vs_node *child[2];
    struct vs_node *parent;
    uint64_t key; /* in a tree, they may change only so that the node keeps its place */
    uint64_t tie;
} vs_node;

/* A zeroed tree is empty. */
typedef struct vs_tree {
    vs_node *root;
    uint32_t others; /* nodes besides the root */
    bool is_treap;   /* until only the root is left */
} vs_tree;

void vs_tree_insert(vs_tree *tree, vs_node *node);
void vs_tree_remove(vs_tree *tree, vs_node *node);

/* The lookups give NULL if there is no such node. */

/* The first node whose key is at least `key`. */
static inline vs_node *vs_tree_at_least(const vs_tree *tree, uint64_t key)
{
    vs_node *found = NULL;
    for (vs_node *node = tree->root; node; node = node->child[node->key < key]) {
        if (node->key >= key)
            found = node;
    }
    return found;
}

/* The last node whose key is at most `key`. */
static inline vs_node *vs_tree_at_most(const vs_tree *tree, uint64_t key)
{
    vs_node *found = NULL;
    for (vs_node *node = tree->root; node; node = node->child[node->key <= key]) {
        if (node->key <= key)
            found = node;
    }
    return found;
}

/* The last node whose key is at most `key`, and the one after it. */
static inline void vs_tree_around(const vs_tree *tree, uint64_t key, vs_node **below,
                                  vs_node **above)
{
    *below = *above = NULL;
    for (vs_node *node = tree->root; node; node = node->child[node->key <= key]) {
        *below = node->key <= key ? node : *below;
        *above = node->key <= key ? *above : node;
    }
}

/* The last node that comes before `key` and `tie`. */
static inline vs_node *vs_tree_before(const vs_tree *tree, uint64_t key, uint64_t tie)
{
    vs_node *found = NULL;
    for (vs_node *node = tree->root; node;) {
        bool is_before = (node->key < key) | ((node->key == key) & (node->tie < tie));
        found = is_before ? node : found;
        node = node->child[is_before];
    }
    return found;
}

/* The first node whose key is `key`. */
static inline vs_node *vs_tree_find(const vs_tree *tree, uint64_t key)
{
    vs_node *node = vs_tree_at_least(tree, key);
    return node && node->key == key ? node : NULL;
}

static inline vs_node *vs_tree_first(const vs_tree *tree)
{
    vs_node *node = tree->root;
    while (node && node->child[0])
        node = node->child[0];
    return node;
}

static inline vs_node *vs_tree_last(const vs_tree *tree)
{
    return vs_tree_at_most(tree, UINT64_MAX);
}

vs_node *vs_tree_next(const vs_node *node);

#endif

#include "base/tree.h"

#include "base/arith.h"

enum {
    LEFT,
    RIGHT
};

#define LONGEST_CHAIN 12

/* In a small treap, a new node that is not deep stays a leaf, whatever its priority: most nodes
 * are soon removed again. */
#define MOST_LOOSE 256
#define DEEPEST_LOOSE 8

static uint64_t priority(const vs_node *node)
{
    return vs_mix(0, (uintptr_t)node) * UINT64_C(0x9e3779b97f4a7c15);
}

/* Free of branches, since the outcome is a coin toss. */
static int side_for(const vs_node *node, const vs_node *parent)
{
    return (node->key > parent->key) | ((node->key == parent->key) & (node->tie > parent->tie));
}

/* The pointer through which the tree holds `node`. */
static vs_node **link_to(vs_tree *tree, const vs_node *node)
{
    vs_node *parent = node->parent;
    return parent ? &parent->child[parent->child[RIGHT] == node] : &tree->root;
}

/* Rotates `node` into its parent's place. */
static inline void lift(vs_tree *tree, vs_node *node)
{
    vs_node *parent = node->parent;
    int side = parent->child[RIGHT] == node;
    vs_node *inner = node->child[!side];

    *link_to(tree, parent) = node;
    node->parent = parent->parent;
    node->child[!side] = parent;
    parent->parent = node;
    parent->child[side] = inner;
    if (inner)
        inner->parent = parent;
}

static void insert_in_treap(vs_tree *tree, vs_node *node)
{
    vs_node *parent = NULL;
    vs_node **link = &tree->root;
    unsigned depth = 0;
    for (; *link; depth++) {
        parent = *link;
        link = &parent->child[side_for(node, parent)];
    }
    node->child[LEFT] = node->child[RIGHT] = NULL;
    node->parent = parent;
    *link = node;
    if (tree->others < MOST_LOOSE && depth <= DEEPEST_LOOSE)
        return;

    uint64_t own = priority(node);
    while (node->parent && priority(node->parent) < own)
        lift(tree, node);
}

static void insert_in_chain(vs_tree *tree, vs_node *node)
{
    vs_node *before = NULL;
    vs_node **link = &tree->root;
    while (*link && side_for(node, *link) == RIGHT) {
        before = *link;
        link = &before->child[RIGHT];
    }
    node->child[LEFT] = NULL;
    node->child[RIGHT] = *link;
    node->parent = before;
    if (*link)
        (*link)->parent = node;
    *link = node;
}

static void make_treap(vs_tree *tree)
{
    vs_node *next = tree->root;
    tree->root = NULL;
    tree->is_treap = true;
    while (next) {
        vs_node *node = next;
        next = node->child[RIGHT];
        insert_in_treap(tree, node);
    }
}

void vs_tree_insert(vs_tree *tree, vs_node *node)
{
    tree->others += tree->root != NULL;
    if (!tree->is_treap && tree->others == LONGEST_CHAIN)
        make_treap(tree);
    if (tree->is_treap)
        insert_in_treap(tree, node);
    else
        insert_in_chain(tree, node);
}

void vs_tree_remove(vs_tree *tree, vs_node *node)
{
    while (node->child[LEFT] && node->child[RIGHT])
        lift(tree, node->child[priority(node->child[RIGHT]) > priority(node->child[LEFT])]);

    vs_node *heir = node->child[node->child[LEFT] == NULL];
    *link_to(tree, node) = heir;
    if (heir)
        heir->parent = node->parent;
    tree->others -= tree->root != NULL;
    tree->is_treap &= tree->others > 0;
}

vs_node *vs_tree_next(const vs_node *node)
{
    vs_node *below = node->child[RIGHT];
    if (below) {
        while (below->child[LEFT])
            below = below->child[LEFT];
        return below;
    }
    while (node->parent && node->parent->child[RIGHT] == node)
        node = node->parent;
    return node->parent;
}

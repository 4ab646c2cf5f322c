/* Call sites: the line of the program that an allocation is charged to, and the calls around it. */
#ifndef VRAMSIM_SITE_H
#define VRAMSIM_SITE_H

#include <vramsim/device.h>

typedef struct vs_code_line {
    char *file; /* "" if there is no such line; `function` then says what is known */
    char *function;
    uint32_t line;
} vs_code_line;

/* It owns its text, so it outlives the trace. It is freed with the result that holds it. */
typedef struct vs_site {
    vs_code_line place;  /* the innermost frame that is not PyTorch's own */
    vs_code_line *stack; /* where asked for, a whole stack through it, innermost first */
    size_t depth;

    /* If `place` is in an installed library, the user's nearest line that led there. Otherwise, or
     * if there is no one such line, its texts are NULL. */
    vs_code_line called_from;
} vs_site;

typedef enum vs_code_owner {
    VS_OWNER_USER,
    VS_OWNER_LIBRARY, /* an installed package, or Python's own */
    VS_OWNER_TORCH,
    VS_OWNER_NATIVE, /* C or C++ */
    VS_OWNER_NONE    /* it stands in for a stack that was not recorded */
} vs_code_owner;

typedef struct vs_call_frame {
    vs_code_line place;
    vs_code_owner owner;
    bool is_glue; /* it only passes a call on, as a decorator does */
} vs_call_frame;

#define VS_NO_CALLER UINT32_MAX

/* A stack: its innermost frame, and the stack of its caller. */
typedef struct vs_call_node {
    uint32_t frame;
    uint32_t caller; /* an earlier node, or VS_NO_CALLER */
} vs_call_node;

/* Stacks that share their outer frames. It is freed with the result that holds it. */
typedef struct vs_call_tree {
    struct {
        vs_call_node *items;
        size_t count, capacity;
    } nodes;
    struct {
        vs_call_frame *items;
        size_t count, capacity;
    } frames;
    struct {
        char **items; /* that the frames point to */
        size_t count, capacity;
    } texts;
} vs_call_tree;

static inline const vs_call_frame *vs_frame_of_node(const vs_call_tree *tree, uint32_t node)
{
    return &tree->frames.items[tree->nodes.items[node].frame];
}

#endif

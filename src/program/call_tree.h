/* Gathers the stacks of chosen allocations in a vs_call_tree. */
#ifndef VS_PROGRAM_CALL_TREE_H
#define VS_PROGRAM_CALL_TREE_H

#include <vramsim/site.h>

#include "program/program.h"

/* Set `program` and a zeroed `tree`, and zero the rest. */
typedef struct vs_tree_builder {
    const vs_program *program;
    vs_call_tree *tree;
    vs_map texts;  /* by the trace's string */
    vs_map frames; /* by the trace's frame */
    vs_map nodes;  /* by caller and frame */
    vs_map stacks; /* nodes, by vs_stack_key */
} vs_tree_builder;

/* Equal for allocations that have the same node. Of those with no stack, it keeps apart the ones
 * from before the recording, and those of the backward pass. */
uint32_t vs_stack_key(const vs_program *program, uint32_t allocation);

/* Finds or adds the node of an allocation. VS_NONE if the host is out of memory. */
uint32_t vs_tree_add_stack(vs_tree_builder *builder, uint32_t allocation);

/* Adds an outermost node that is no line of code. VS_NONE likewise. */
uint32_t vs_tree_add_named(vs_call_tree *tree, const char *name);

void vs_tree_builder_clear(vs_tree_builder *builder);
void vs_call_tree_clear(vs_call_tree *tree);

#endif

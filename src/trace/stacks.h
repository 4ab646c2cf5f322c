/* Interned strings, frames and call stacks. */
#ifndef VS_TRACE_STACKS_H
#define VS_TRACE_STACKS_H

#include "base/intern.h"

/* Id 0 is the empty string, and the empty stack. */
#define VS_EMPTY 0U

#define VS_STRING_LIMIT (1U << 20) /* bytes */
#define VS_STACK_LIMIT 65536U      /* frames */

typedef struct vs_frame {
    uint32_t file; /* strings */
    uint32_t function;
    uint32_t line;
} vs_frame;

typedef struct vs_stacks {
    vs_interner strings; /* valid UTF-8 */
    vs_interner frames;
    vs_interner stacks;  /* of frame ids, innermost first */
    bool shortens_homes; /* in the strings that are added */
} vs_stacks;

/* False if the host is out of memory. */
bool vs_stacks_init(vs_stacks *stacks);
void vs_stacks_clear(vs_stacks *stacks);

/* Each returns an id, or VS_NONE if the host is out of memory. */
uint32_t vs_stacks_add_string(vs_stacks *stacks, const char *text, size_t size);
uint32_t vs_stacks_add_frame(vs_stacks *stacks, vs_frame frame);
uint32_t vs_stacks_add_stack(vs_stacks *stacks, const uint32_t *frames, size_t depth);

static inline const char *vs_stacks_string(const vs_stacks *stacks, uint32_t string)
{
    return vs_interned_bytes(&stacks->strings, string);
}

static inline size_t vs_stacks_count(const vs_stacks *stacks)
{
    return stacks->stacks.entries.count;
}

static inline size_t vs_stacks_depth(const vs_stacks *stacks, uint32_t stack)
{
    return vs_interned_size(&stacks->stacks, stack) / sizeof(uint32_t);
}

/* Level 0 is the innermost. */
static inline const vs_frame *vs_stacks_frame(const vs_stacks *stacks, uint32_t stack, size_t level)
{
    const uint32_t *frames = vs_interned_bytes(&stacks->stacks, stack);
    return vs_interned_bytes(&stacks->frames, frames[level]);
}

/* Copies stacks from one table to another, each once. Set `from` and `to`, and zero the rest. */
typedef struct vs_stack_copier {
    const vs_stacks *from;
    vs_stacks *to;
    vs_map copied; /* stacks */
    vs_map copied_strings;
} vs_stack_copier;

/* Each returns the id in `to`, or VS_NONE if the host is out of memory. */
uint32_t vs_copy_string(vs_stack_copier *copier, uint32_t string);
uint32_t vs_copy_stack(vs_stack_copier *copier, uint32_t stack);

void vs_stack_copier_clear(vs_stack_copier *copier);

#endif

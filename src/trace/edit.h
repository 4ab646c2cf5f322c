/* Rewriting one GPU of a trace. Changes are noted against the numbers of the source's events and
 * allocations, so that several what-ifs can share an editor, and are all made at the end. */
#ifndef VS_TRACE_EDIT_H
#define VS_TRACE_EDIT_H

#include "trace/trace.h"

/* The kind of an event that is left out. */
#define VS_EVENT_DROPPED VS_EVENT_KIND_COUNT

typedef struct vs_edited_allocation {
    vs_allocation allocation; /* a size of 0 leaves it out, with its events */
    bool is_moved;            /* `freed_at` stands in for the source's free */
    uint32_t freed_at;
} vs_edited_allocation;

typedef struct vs_added_event {
    uint32_t at; /* it comes before this event of the source */
    uint32_t order;
    uint32_t allocation;
    vs_event_kind kind;
} vs_added_event;

typedef struct vs_editor {
    const vs_gpu *source;
    vs_trace *trace; /* the copy, whose stacks have the source's numbers */
    vs_gpu *gpu;     /* with its streams, pools and starting segments, but no events yet */

    /* These two may be changed in place. Added allocations follow the source's. */
    VS_ARRAY(vs_edited_allocation) allocations;
    vs_event *events;

    VS_ARRAY(vs_added_event) added;
    bool failed; /* the host ran out of memory; vs_editor_write reports it */
} vs_editor;

/* Adds `source` to a trace from vs_trace_copy_text. Close the editor, whatever the status. */
vs_status vs_editor_open(vs_editor *editor, vs_trace *copy, const vs_gpu *source, vs_error *error);
void vs_editor_close(vs_editor *editor);

/* Events that are added before the same event keep the order of the calls. `at` may be the number
 * of events, for the end, or VS_NONE, for never. */

/* Returns the new allocation. */
uint32_t vs_editor_allocate(vs_editor *editor, uint32_t at, vs_allocation allocation);

/* Frees an allocation there, and not where the source does. VS_NONE is no allocation. */
void vs_editor_free(vs_editor *editor, uint32_t at, uint32_t allocation);

/* New stacks, each with a frame in `function` of `file`. The first is that function when called by
 * the `depth` outermost frames of `stack`; in the second, it takes their place. */
uint32_t vs_editor_stack_into(vs_editor *editor, const char *file, const char *function,
                              uint32_t stack, size_t depth);
uint32_t vs_editor_stack_from(vs_editor *editor, const char *file, const char *function,
                              uint32_t stack, size_t depth);

/* Writes the GPU's events. A source that ends out of memory still does: its failed request stays,
 * if only with one byte, and none is added after it. */
vs_status vs_editor_write(vs_editor *editor, vs_error *error);

#endif

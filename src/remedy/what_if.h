/* The table of what-ifs. Each is an edit of the trace; vs_trace_edit makes a set of them. */
#ifndef VS_REMEDY_WHAT_IF_H
#define VS_REMEDY_WHAT_IF_H

#include <vramsim/site.h>

#include "remedy/edits.h"

typedef struct vs_what_if {
    unsigned edit; /* its VS_EDIT_ flag */
    const char *name;
    const char *premise; /* follows "What if"; vs_what_if_premise fills it in */
    const char *cost;    /* a phrase, such as "a second forward pass" */
    const char *code;    /* the line of PyTorch to write; vs_what_if_code fills it in */
    unsigned margin;     /* percent by which it may put peak reserved off; see docs/figures.md */

    bool needs_layers;
    vs_obstacle (*check)(const vs_edit_target *target);
    void (*apply)(vs_edit_target *target);
} vs_what_if;

/* In the order of their flags, which is also that of their cost from VS_EDIT_FREE_EARLIER on. NULL
 * past the last. */
const vs_what_if *vs_what_if_at(size_t index);

/* Takes no replay, and at most one walk through the trace. */
vs_status vs_check_what_if(const vs_what_if *what_if, const vs_program *program,
                           vs_obstacle *obstacle, vs_error *error);

/* With the number of GPUs or of bytes that `edited`, from vs_trace_edit, was made with on its GPU
 * `gpu`. The caller frees the text; NULL if the host is out of memory. */
char *vs_what_if_premise(const vs_what_if *what_if, const vs_trace *edited, const vs_gpu *gpu);
char *vs_what_if_code(const vs_what_if *what_if, const vs_trace *edited, const vs_gpu *gpu);

/* For free-earlier: fills in a zeroed site with the line whose outputs a step leaves most of to the
 * next, unless `*bytes` comes out as 0. False if the host is out of memory. */
bool vs_find_stale_line(const vs_stacks *stacks, const vs_program *program, vs_site *site,
                        uint64_t *bytes);

#endif

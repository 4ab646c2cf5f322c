/* An explanation in the making: what its parts share, and the parts in the order that they run. */
#ifndef VS_ANALYZE_EXPLAIN_INQUIRY_H
#define VS_ANALYZE_EXPLAIN_INQUIRY_H

#include <vramsim/explain.h>

#include "analyze/demand.h"
#include "replay/plan.h"

/* The events between which the program holds an allocation. */
typedef struct vs_lifetime {
    uint32_t born; /* VS_NONE if it was live at the start */
    uint32_t died; /* VS_NONE if it is never freed */
} vs_lifetime;

typedef struct vs_inquiry {
    const vs_explain_options *options;
    const vs_trace *trace;
    const vs_gpu *gpu;
    vs_plan plan;
    vs_pass_result whole;   /* with its driver calls, and its placements if any request failed */
    vs_lifetime *lifetimes; /* by allocation */
    uint32_t *site_keys;    /* by stack; see vs_site_key */

    uint64_t events_done;  /* at the moment */
    uint32_t failed_event; /* of the request to explain, or VS_NONE */
    bool failure_replayed; /* the replay fails there too */
    vs_layout layout;      /* at the moment */

    vs_explanation *explanation;
    vs_error *error;
} vs_inquiry;

/* Equal for stacks that have the same site: 0 if they have none, otherwise 1 + its frame's id. */
uint32_t vs_site_key(vs_inquiry *inquiry, uint32_t stack);

/* moment.c: settles the moment and the failure to explain, and takes the layout. */
vs_status vs_find_moment(vs_inquiry *inquiry);

/* breakdown.c: the shares and the map. */
vs_status vs_break_down(vs_inquiry *inquiry);

/* holders.c: the holders, and their places in the map. */
vs_status vs_find_holders(vs_inquiry *inquiry);

/* purpose.c */
vs_purpose vs_purpose_of(const vs_inquiry *inquiry, uint32_t allocation);

/* diagnosis.c */
vs_status vs_diagnose(vs_inquiry *inquiry);

/* steps.c: the first event of each repetition of the outermost loop; none if there is no loop. */
typedef VS_ARRAY(uint32_t) vs_step_starts;
vs_status vs_find_steps(const vs_inquiry *inquiry, vs_step_starts *starts);

/* growth.c */
vs_status vs_find_growth(vs_inquiry *inquiry);

/* advice.c */
vs_status vs_find_advice(vs_inquiry *inquiry);

#endif

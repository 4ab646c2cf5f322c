/* The words that stand for numbers in the text format. Each list ends with a NULL name. */
#ifndef VS_TRACE_TEXT_VOCABULARY_H
#define VS_TRACE_TEXT_VOCABULARY_H

#include <stdint.h>

typedef struct vs_term {
    const char *name;
    uint32_t value;
} vs_term;

extern const vs_term vs_trace_flag_terms[];
extern const vs_term vs_pool_flag_terms[];
extern const vs_term vs_segment_flag_terms[];
extern const vs_term vs_mode_terms[];
extern const vs_term vs_fact_terms[];
extern const vs_term vs_observation_terms[];

/* The name of pool 0. */
#define VS_DEFAULT_POOL_NAME "default"

#endif

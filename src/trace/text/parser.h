/* What the parts of the text reader share. */
#ifndef VS_TRACE_TEXT_PARSER_H
#define VS_TRACE_TEXT_PARSER_H

#include "trace/text/words.h"
#include "trace/trace.h"

/* What the statements so far have said about one GPU. Maps "by name" are keyed by an id from
 * vs_text_parser.names. */
typedef struct vs_text_gpu {
    vs_gpu *gpu;
    vs_map blocks_by_name; /* the allocations that are live or pending */
    vs_map blocks_by_address;
    vs_map pending; /* a set of allocations */
    vs_map pools_by_name;
    VS_ARRAY(uint16_t) open_pools; /* innermost last */
    uint16_t stream;               /* of a request that names none */
} vs_text_gpu;

/* What `tolerant` let pass. */
typedef struct vs_text_lapses {
    uint64_t unknown_frees;
    uint64_t missed_frees;
    uint64_t empty_requests;
    bool cut_off;
} vs_text_lapses;

typedef struct vs_text_parser {
    vs_trace *trace;
    vs_error *error;
    vs_words words;
    vs_interner names;
    vs_map frames_by_name;
    vs_map stacks_by_name;
    vs_text_gpu *gpus[VS_GPU_LIMIT]; /* by number */
    vs_text_gpu *current;            /* set before any statement that is `per_gpu` */
    bool tolerant;
    vs_text_lapses lapses;
} vs_text_parser;

typedef struct vs_statement {
    const char *name; /* NULL ends a list */
    vs_status (*read)(vs_text_parser *parser);
    bool per_gpu;
} vs_statement;

extern const vs_statement vs_event_statements[];
extern const vs_statement vs_declaration_statements[];

#define vs_text_fail(parser, ...) vs_fail((parser)->error, VS_BAD_INPUT, __VA_ARGS__)

vs_status vs_text_select_gpu(vs_text_parser *parser, uint64_t number);

/* The id of a name of any kind. */
vs_status vs_text_name(vs_text_parser *parser, const char *text, uint32_t *name);
vs_status vs_text_string(vs_text_parser *parser, const char *text, uint32_t *string);

/* The current GPU's pool of this name, which is declared if it is new. */
vs_status vs_text_pool(vs_text_parser *parser, const char *text, uint16_t *pool);

/* Each takes its key from the statement, and leaves the value alone if it is absent. */
vs_status vs_text_keyed_stream(vs_text_parser *parser, const char *key, uint16_t *stream);
vs_status vs_text_keyed_pool(vs_text_parser *parser, uint16_t *pool);
vs_status vs_text_keyed_stack(vs_text_parser *parser, uint32_t *stack); /* stack= or site= */

#endif

/* The repeated layers of a model in training: what one would checkpoint, or give to FSDP. */
#ifndef VS_REMEDY_LAYERS_H
#define VS_REMEDY_LAYERS_H

#include "program/program.h"

/* One call of a module. Its fields are events, unless they say otherwise. */
typedef struct vs_layer {
    uint32_t first;          /* its first request */
    uint32_t end;            /* the first request after it */
    uint32_t backward_first; /* VS_NONE if the pass fails before that */
    uint32_t backward_end;   /* likewise */
    uint32_t released;       /* what it saved is gone by then, if only because the pass failed */
    uint32_t output;         /* an allocation, or VS_NONE */
    uint32_t outer_depth;    /* the number of frames outside its `forward` */
    bool is_checkpointed;
} vs_layer;

/* A forward pass with its backward pass. */
typedef struct vs_training_pass {
    uint32_t first;
    uint32_t forward_end; /* the first request of backward, or the one that failed in forward */
    uint32_t last;        /* the last request of backward, or the one that failed */
    bool has_failed;
    size_t first_layer;
    size_t layer_count;
} vs_training_pass;

typedef struct vs_layers {
    VS_ARRAY(vs_training_pass) passes;
    VS_ARRAY(vs_layer) layers; /* in the order of their calls */
} vs_layers;

/* False if the host is out of memory. Clear them afterwards in any case. */
bool vs_find_layers(const vs_program *program, vs_layers *layers);
void vs_layers_clear(vs_layers *layers);

/* Why the layers cannot be edited, as a static clause; NULL if they can. */
const char *vs_layers_obstacle(const vs_program *program, const vs_layers *layers);

/* Whether the layer made this allocation for its own backward pass. */
bool vs_layer_saves(const vs_program *program, const vs_training_pass *pass, const vs_layer *layer,
                    uint32_t allocation);

/* Whether one operator made this allocation and the next: it makes all under one stack. */
bool vs_operator_goes_on(const vs_program *program, uint32_t allocation);

/* The part of vs_find_layers that reads stacks. It sets `first`, `end`, `output` and
 * `outer_depth`. */
bool vs_choose_layers(const vs_program *program, vs_layers *layers);

#endif

/* The parameters that FSDP would gather together: those of each layer, and the rest. */
#ifndef VS_REMEDY_UNITS_H
#define VS_REMEDY_UNITS_H

#include "remedy/layers.h"

typedef struct vs_unit {
    VS_ARRAY(uint32_t) parameters; /* allocations */
    uint64_t bytes;
    uint64_t trained_bytes; /* of those that get a gradient */
} vs_unit;

/* One for each layer of a pass, and last the root. */
typedef VS_ARRAY(vs_unit) vs_units;

/* There must be a layer. False if the host is out of memory; clear the units in any case. */
bool vs_find_units(const vs_program *program, const vs_layers *layers, vs_units *units);
void vs_units_clear(vs_units *units);

/* Whether the allocation is a parameter of the model as it starts to train. */
static inline bool vs_is_model_parameter(const vs_program *program, const vs_layers *layers,
                                         uint32_t allocation)
{
    const vs_lifetime *life = &program->lifetimes[allocation];
    uint32_t start = layers->passes.items[0].first;
    return program->roles[allocation] == VS_ROLE_PARAMETERS && life->born < start &&
           life->died > start;
}

static inline bool vs_makes_gradient(const vs_program *program, const vs_event *event)
{
    return event->kind == VS_EVENT_ALLOCATE && program->roles[event->subject] == VS_ROLE_GRADIENTS;
}

#endif

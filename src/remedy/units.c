/* A layer's parameters have the sizes of the gradients that its part of backward makes. Those with
 * no gradient, frozen or not reached before a failure, are dealt out evenly by size. */
#include "remedy/units.h"

#include "base/arith.h"

typedef struct dealer {
    const vs_program *program;
    vs_units *units;
    vs_map last;       /* by size: the last parameter that has no unit yet */
    uint32_t *earlier; /* by parameter: the one of its size before it, or VS_NONE */
} dealer;

static uint64_t size_of(const dealer *dealing, uint32_t allocation)
{
    return dealing->program->gpu->allocations.items[allocation].size;
}

/* Gives the unit a parameter of this size, if one is left. */
static bool deal(dealer *dealing, vs_unit *unit, uint64_t size)
{
    uint32_t parameter = vs_map_take(&dealing->last, size);
    if (parameter == VS_NONE)
        return true;
    uint32_t earlier = dealing->earlier[parameter];
    unit->bytes = vs_add_saturating(unit->bytes, size);
    return VS_PUSH(&unit->parameters, parameter) &&
           (earlier == VS_NONE || vs_map_put(&dealing->last, size, earlier));
}

static size_t count_gradients(const vs_program *program, const vs_training_pass *pass)
{
    size_t count = 0;
    for (uint32_t i = pass->forward_end; i <= pass->last; i++)
        count += vs_makes_gradient(program, &program->gpu->events.items[i]);
    return count;
}

/* While gradients accumulate, only the first pass of a step makes them. */
static const vs_training_pass *find_fullest_pass(const vs_program *program, const vs_layers *layers)
{
    const vs_training_pass *fullest = NULL;
    size_t most = 0;
    VS_EACH (pass, &layers->passes) {
        size_t parts = pass->layer_count ? pass->layer_count + count_gradients(program, pass) : 0;
        fullest = parts > most ? pass : fullest;
        most = vs_max(most, parts);
    }
    return fullest;
}

static bool deal_trained(dealer *dealing, const vs_training_pass *pass, const vs_layer *layers)
{
    size_t left = pass->layer_count;
    for (uint32_t i = pass->forward_end; i <= pass->last; i++) {
        const vs_event *event = &dealing->program->gpu->events.items[i];
        while (left > 0 && i >= layers[left - 1].backward_end)
            left--;
        if (!vs_makes_gradient(dealing->program, event))
            continue;
        bool in_layer = left > 0 && i >= layers[left - 1].backward_first;
        vs_unit *unit = in_layer ? &dealing->units->items[left - 1] : &VS_LAST(dealing->units);
        if (!deal(dealing, unit, size_of(dealing, event->subject)))
            return false;
        unit->trained_bytes = unit->bytes;
    }
    return true;
}

/* Of the parameters that are left with this size, the first `takers` layers get equally many. */
static bool deal_rest(dealer *dealing, uint64_t size, size_t takers)
{
    size_t count = 0;
    for (uint32_t i = vs_map_get(&dealing->last, size); i != VS_NONE; i = dealing->earlier[i])
        count++;
    size_t each = count / takers;
    while (count-- > 0) {
        bool is_spare = count >= each * takers;
        vs_unit *unit = is_spare ? &VS_LAST(dealing->units) : &dealing->units->items[count / each];
        if (!deal(dealing, unit, size))
            return false;
    }
    return true;
}

static int compare_numbers(const void *a, const void *b)
{
    return vs_compare(*(const uint32_t *)a, *(const uint32_t *)b);
}

static bool deal_all(dealer *dealing, const vs_layers *layers)
{
    const vs_program *program = dealing->program;
    const vs_training_pass *pass = find_fullest_pass(program, layers);
    if (!pass)
        return false;
    const vs_layer *own = layers->layers.items + pass->first_layer;
    for (size_t i = 0; i <= pass->layer_count; i++) {
        if (!VS_PUSH(dealing->units, (vs_unit){0}))
            return false;
    }
    for (uint32_t i = 0; i < program->gpu->allocations.count; i++) {
        if (!vs_is_model_parameter(program, layers, i))
            continue;
        dealing->earlier[i] = vs_map_get(&dealing->last, size_of(dealing, i));
        if (!vs_map_put(&dealing->last, size_of(dealing, i), i))
            return false;
    }
    if (!deal_trained(dealing, pass, own))
        return false;
    size_t unfinished = 0;
    while (unfinished < pass->layer_count && own[unfinished].backward_end == VS_NONE)
        unfinished++;
    for (uint32_t i = 0; i < program->gpu->allocations.count; i++) {
        if (vs_is_model_parameter(program, layers, i) &&
            !deal_rest(dealing, size_of(dealing, i), unfinished ? unfinished : pass->layer_count))
            return false;
    }
    VS_EACH (unit, dealing->units)
        VS_SORT(&unit->parameters, compare_numbers);
    return true;
}

bool vs_find_units(const vs_program *program, const vs_layers *layers, vs_units *units)
{
    dealer dealing = {program, units};
    dealing.earlier = vs_zeroed(program->gpu->allocations.count, sizeof *dealing.earlier);
    bool had_memory = dealing.earlier && deal_all(&dealing, layers);
    vs_map_clear(&dealing.last);
    free(dealing.earlier);
    return had_memory;
}

void vs_units_clear(vs_units *units)
{
    VS_EACH (unit, units)
        free(unit->parameters.items);
    free(units->items);
    *units = (vs_units){0};
}

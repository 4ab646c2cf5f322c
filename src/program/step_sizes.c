/* Sizes the requests that a failed step had still to make. Each follows one that the step did make,
 * and that varied in the same way over the completed steps. */
#include <math.h>

#include "base/arith.h"
#include "program/projection.h"

#define GOOD_LIKENESS 0.1 /* the most by which two sizes may drift apart, as a logarithm */

typedef struct example_set {
    VS_ARRAY(const vs_step_request *) examples; /* made requests; one for each history of sizes */
    const vs_step_request *largest;             /* of those that changed size; or NULL */
    vs_map by_history;
} example_set;

static double change_of(const vs_step_request *request)
{
    return (double)request->new_size / (double)request->sizes[0];
}

static bool varied(const vs_step_request *request)
{
    for (size_t i = 1; i < VS_MOST_SAMPLES; i++) {
        if (request->sizes[i] && request->sizes[i] != request->sizes[0])
            return true;
    }
    return false;
}

static uint64_t history_key(const vs_step_request *request)
{
    uint64_t key = request->is_fixed + 2U * request->is_upcoming;
    for (size_t i = 0; i < VS_MOST_SAMPLES; i++)
        key = vs_mix(vs_mix(key, 1), request->sizes[i]);
    return key;
}

static bool add_example(example_set *set, const vs_step_request *request)
{
    if (request->new_size != request->sizes[0] &&
        (!set->largest || request->new_size > set->largest->new_size))
        set->largest = request;
    uint64_t key = vs_mix(history_key(request), request->new_size);
    return vs_map_get(&set->by_history, key) != VS_NONE ||
           (vs_map_put(&set->by_history, key, 1) && VS_PUSH(&set->examples, request));
}

/* How far a request was from following an example raised to `power`, at worst. */
static double drift(const vs_step_request *request, const vs_step_request *example, double power)
{
    double worst = 0;
    for (size_t i = 1; i < VS_MOST_SAMPLES; i++) {
        if (!request->sizes[i])
            continue;
        if (!example->sizes[i])
            return INFINITY;
        double own = log((double)request->sizes[i] / (double)request->sizes[0]);
        double other = log((double)example->sizes[i] / (double)example->sizes[0]);
        worst = fmax(worst, fabs(own - power * other));
    }
    return worst;
}

/* Attention grows with the square of a length, and the step may fail before it gets there. A size
 * that follows nothing, as a workspace's, is taken to grow like the largest tensor. */
static double change_by_history(const example_set *set, const vs_step_request *request)
{
    double least = GOOD_LIKENESS;
    double change = request->is_upcoming ? 1 : change_of(set->largest);
    for (int power = 1; power <= 2; power++) {
        VS_EACH (example, &set->examples) {
            double own = varied(*example) ? drift(request, *example, power) : INFINITY;
            if (own < (power == 1 ? least : least / 2)) {
                least = own;
                change = pow(change_of(*example), power);
            }
        }
    }
    return change;
}

/* Where all completed steps were alike, only equal sizes tell what grows together. */
static double change_by_size(const example_set *set, const vs_step_request *request)
{
    if (request->is_fixed || request->is_upcoming)
        return 1;
    VS_EACH (example, &set->examples) {
        if ((*example)->sizes[0] == request->sizes[0])
            return change_of(*example);
    }
    return change_of(set->largest);
}

static uint64_t find_size(const example_set *set, const vs_step_request *request)
{
    double change = 1;
    if (set->largest && !varied(set->largest))
        change = change_by_size(set, request);
    else if (set->largest && varied(request))
        change = change_by_history(set, request);
    return (uint64_t)fmin(fmax(round((double)request->sizes[0] * change), 1),
                          (double)VS_SIZE_LIMIT / 2);
}

/* Layers repeat, so few histories are distinct. `sized` maps each to its first request. */
static bool size_requests(const example_set *set, vs_step_request *requests, size_t count,
                          size_t first, vs_map *sized)
{
    for (size_t i = first; i < count; i++) {
        uint64_t key = history_key(&requests[i]);
        uint32_t alike = vs_map_get(sized, key);
        requests[i].new_size =
            alike != VS_NONE ? requests[alike].new_size : find_size(set, &requests[i]);
        if (alike == VS_NONE && !vs_map_put(sized, key, (uint32_t)i))
            return false;
    }
    return true;
}

double vs_size_rest_of_step(vs_step_request *requests, size_t count, size_t first)
{
    example_set set = {0};
    vs_map sized = {0};
    double growth = 1;
    bool had_memory = true;
    for (size_t i = first; had_memory && i-- > 0;) {
        if (requests[i].made == VS_NONE)
            continue;
        had_memory = add_example(&set, &requests[i]);
        growth = requests[i].new_size != requests[i].sizes[0] ? change_of(&requests[i]) : growth;
    }
    had_memory = had_memory && size_requests(&set, requests, count, first, &sized);
    free(set.examples.items);
    vs_map_clear(&set.by_history);
    vs_map_clear(&sized);
    return had_memory ? growth : 0;
}

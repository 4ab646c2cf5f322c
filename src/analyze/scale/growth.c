#include "analyze/scale/growth.h"

#include <string.h>

#include "analyze/scale/matching.h"
#include "base/number.h"
#include "program/demand.h"
#include "trace/copy.h"

/* Each is one part in this many. */
enum {
    MOST_UNMATCHED = 2, /* of the growth between two recordings */
    MINOR_SHARE = 1000  /* of the peak: a block that says little of how the program grows */
};

/* Comparing two recordings */

/* The most bytes that are live at once, of the tensors that have a size here. */
static uint64_t peak_of(const vs_program *program, const uint64_t *sizes)
{
    uint64_t live = 0;
    uint64_t most = 0;
    VS_EACH (event, &program->gpu->events) {
        if (!vs_event_names_allocation(event) || vs_is_scratch(program, event->subject))
            continue;
        live += event->kind == VS_EVENT_ALLOCATE ? sizes[event->subject] : 0;
        live -= vs_event_frees(event) ? sizes[event->subject] : 0;
        most = vs_max(most, live);
    }
    return most;
}

typedef struct difference {
    uint64_t growth;      /* of the tensors that both have */
    uint64_t only_larger; /* the tensors without a match */
    uint64_t only_smaller;
} difference;

static bool find_difference(const vs_program *larger, const vs_program *smaller,
                            const uint32_t *matches, difference *found)
{
    size_t count = larger->gpu->allocations.count;
    uint64_t *sizes = vs_zeroed(vs_max(count, smaller->gpu->allocations.count), sizeof *sizes);
    if (!sizes)
        return false;
    for (uint32_t i = 0; i < count; i++)
        sizes[i] = matches[i] == VS_NONE ? 0
                                         : vs_subtract_saturating(vs_size_of(larger, i),
                                                                  vs_size_of(smaller, matches[i]));
    found->growth = peak_of(larger, sizes);
    for (uint32_t i = 0; i < count; i++)
        sizes[i] = matches[i] == VS_NONE ? vs_size_of(larger, i) : 0;
    found->only_larger = peak_of(larger, sizes);
    for (uint32_t i = 0; i < smaller->gpu->allocations.count; i++)
        sizes[i] = vs_size_of(smaller, i);
    for (uint32_t i = 0; i < count; i++) {
        if (matches[i] != VS_NONE)
            sizes[matches[i]] = 0;
    }
    found->only_smaller = peak_of(smaller, sizes);
    free(sizes);
    return true;
}

static uint64_t bytes_requested(const vs_program *program)
{
    uint64_t sum = 0;
    for (uint32_t i = 0; i < program->gpu->allocations.count; i++)
        sum = vs_add_saturating(sum, vs_is_scratch(program, i) ? 0 : vs_size_of(program, i));
    return sum;
}

static vs_status check_matches(const vs_scale_recording *larger, const vs_scale_recording *smaller,
                               const uint32_t *matches, vs_error *error)
{
    difference found;
    if (!find_difference(&larger->program, &smaller->program, matches, &found))
        return vs_fail_no_memory(error);
    uint64_t unmatched = vs_max(found.only_larger, found.only_smaller);
    if (found.growth > 0 && unmatched <= found.growth / MOST_UNMATCHED)
        return VS_OK;
    if (unmatched == 0)
        return vs_fail(
            error, VS_BAD_INPUT,
            "no tensor is larger in %s than in %s; check that the program uses the batch "
            "size or length, and does not pad both to the same",
            larger->name, smaller->name);
    if (bytes_requested(&larger->program) < bytes_requested(&smaller->program))
        return vs_fail(error, VS_BAD_INPUT,
                       "%s, at %s, asks for less than %s, at %s; give the values in the order of "
                       "the recordings, which must be of one program",
                       larger->name, VS_COUNT(larger->value), smaller->name,
                       VS_COUNT(smaller->value));
    return vs_fail(error, VS_BAD_INPUT,
                   "%s of the tensors in %s have no match in %s. Either they are not of one "
                   "program, or a value is wrong, or the program makes more tensors, not larger "
                   "ones, as a loop over the length does",
                   VS_SIZE(unmatched), (unmatched == found.only_larger ? larger : smaller)->name,
                   (unmatched == found.only_larger ? smaller : larger)->name);
}

/* Finding the laws */

typedef struct fitter {
    vs_size_model *model;
    uint32_t *matches[VS_SCALE_MOST_RECORDINGS]; /* of the base in each other one; then NULL */
    uint64_t minor_size;
    unsigned power;   /* of the latest tensor that grows and is not minor */
    vs_interner seen; /* a law_key for each law */
} fitter;

/* All that decides a law. */
typedef struct law_key {
    uint64_t sizes[VS_SCALE_MOST_RECORDINGS]; /* 0 where a recording lacks the request */
    uint64_t power;
    uint64_t is_scratch;
} law_key;

static law_key key_of(const fitter *f, uint32_t allocation)
{
    const vs_scale_recordings *recordings = f->model->recordings;
    const vs_program *base = &f->model->base->program;
    law_key key = {.power = f->power, .is_scratch = vs_is_scratch(base, allocation)};
    key.sizes[recordings->count - 1] = vs_size_of(base, allocation);
    for (size_t i = 0; f->matches[i]; i++) {
        if (f->matches[i][allocation] != VS_NONE)
            key.sizes[i] = vs_size_of(&recordings->items[i].program, f->matches[i][allocation]);
    }
    return key;
}

/* A library changes its algorithm between sizes, and its workspace then jumps, comes or goes. Such
 * a block is taken to grow like the tensors around it. A tensor that only the base has may also
 * have grown from nothing since the recording before. */
static vs_size_law find_law(const fitter *f, const law_key *key)
{
    const vs_scale_recordings *recordings = f->model->recordings;
    vs_size_sample samples[VS_SCALE_MOST_RECORDINGS] = {0};
    size_t count = 0;
    for (size_t i = 0; i < recordings->count; i++) {
        if (key->sizes[i])
            samples[count++] = (vs_size_sample){recordings->items[i].value, key->sizes[i]};
    }
    vs_size_sample last = {f->model->base->value, key->sizes[recordings->count - 1]};
    bool may_jump = key->is_scratch || last.size < f->minor_size;
    vs_size_law law;
    if (count > 1 && vs_fit_size_law(samples, count, &law) &&
        (law.power <= f->power || !may_jump || (law.is_exact && !key->is_scratch)))
        return law;
    uint64_t step = last.value - recordings->items[recordings->count - 2].value;
    return vs_guess_size_law(last, f->power, may_jump ? 1 : (double)last.value / (double)step);
}

static bool find_laws(fitter *f)
{
    vs_size_model *model = f->model;
    const vs_program *base = &model->base->program;
    model->is_exact = true;
    for (uint32_t i = 0; i < base->gpu->allocations.count; i++) {
        law_key key = key_of(f, i);
        uint32_t id = model->law_of[i] = vs_intern(&f->seen, &key, sizeof key);
        if (id == VS_NONE || (id == model->laws.count && !VS_PUSH(&model->laws, find_law(f, &key))))
            return false;
        const vs_size_law *law = &model->laws.items[id];
        model->is_exact &= law->is_exact;
        if (law->power && !key.is_scratch && vs_size_of(base, i) >= f->minor_size)
            f->power = law->power;
    }
    return true;
}

static vs_status fit_model(fitter *f, vs_error *error)
{
    vs_size_model *model = f->model;
    size_t count = model->base->program.gpu->allocations.count;
    for (size_t i = 0; i + 1 < model->recordings->count; i++) {
        const vs_scale_recording *smaller = &model->recordings->items[i];
        f->matches[i] = vs_zeroed(count, sizeof(uint32_t));
        if (!f->matches[i] || !vs_match_requests(model->base, smaller, f->matches[i]))
            return vs_fail_no_memory(error);
        VS_TRY(check_matches(model->base, smaller, f->matches[i], error));
    }
    model->law_of = vs_zeroed(count, sizeof *model->law_of);
    return model->law_of && find_laws(f) ? VS_OK : vs_fail_no_memory(error);
}

vs_status vs_size_model_open(vs_size_model *model, const vs_scale_recordings *recordings,
                             vs_error *error)
{
    *model = (vs_size_model){recordings, &VS_LAST(recordings)};
    fitter f = {model, .minor_size = model->base->program.floor.bytes / MINOR_SHARE, .power = 1};
    vs_status status = fit_model(&f, error);
    for (size_t i = 0; i < recordings->count; i++)
        free(f.matches[i]);
    vs_interner_clear(&f.seen);
    return status;
}

void vs_size_model_close(vs_size_model *model)
{
    free(model->laws.items);
    free(model->law_of);
}

/* Using them */

static const vs_size_law *law_of(const vs_size_model *model, uint32_t allocation)
{
    return &model->laws.items[model->law_of[allocation]];
}

/* Stops once the tensors exceed VS_SCALE_MOST_BYTES. */
static vs_demand_peak find_peak(const vs_size_model *model, vs_estimate estimate, uint64_t value)
{
    const vs_gpu *gpu = model->base->program.gpu;
    vs_demand_peak peak = {0};
    uint64_t live = 0;
    for (uint32_t i = 0; i < gpu->events.count && peak.bytes <= VS_SCALE_MOST_BYTES; i++) {
        const vs_event *event = &gpu->events.items[i];
        if (!vs_event_is_needed(event) ||
            (event->kind != VS_EVENT_ALLOCATE && !vs_event_frees(event)))
            continue;
        uint64_t size = vs_size_at(law_of(model, event->subject), estimate, value);
        live = vs_event_frees(event) ? live - size : live + size;
        peak = live > peak.bytes ? (vs_demand_peak){live, i + 1} : peak;
    }
    return peak;
}

uint64_t vs_tensors_at(const vs_size_model *model, vs_estimate estimate, uint64_t value)
{
    return find_peak(model, estimate, value).bytes;
}

void vs_roles_at(const vs_size_model *model, uint64_t value, vs_role_growth roles[VS_ROLE_COUNT])
{
    const vs_program *program = &model->base->program;
    uint64_t done = find_peak(model, VS_ESTIMATE_BEST, value).events_done;
    for (uint32_t i = 0; i < program->gpu->allocations.count; i++) {
        const vs_lifetime *life = &program->lifetimes[i];
        if (life->born >= done || life->died < done ||
            !vs_event_is_needed(&program->gpu->events.items[life->born]))
            continue;
        const vs_size_law *law = law_of(model, i);
        uint64_t size = vs_size_at(law, VS_ESTIMATE_BEST, value);
        vs_role_growth *role = &roles[program->roles[i]];
        *(law->power ? &role->growing : &role->fixed) += size;
        role->superlinear += law->power > 1 ? size : 0;
    }
}

vs_status vs_trace_at(const vs_size_model *model, vs_estimate estimate, uint64_t value,
                      vs_trace **trace, vs_error *error)
{
    const vs_scale_recording *source = model->recordings->items;
    while (source != model->base && source->value != value)
        source++;
    const vs_program *program = &source->program;
    VS_TRY(vs_trace_copy_until(program->trace, program->gpu, (uint32_t)program->gpu->events.count,
                               trace, error));
    vs_gpu *gpu = (*trace)->gpus.items[0];
    for (uint32_t i = 0; source->value != value && i < gpu->allocations.count; i++)
        gpu->allocations.items[i].size = vs_size_at(law_of(model, i), estimate, value);
    memset(gpu->facts, 0, sizeof gpu->facts); /* they hold for the recorded sizes and card only */
    return vs_trace_finish(*trace, error);
}

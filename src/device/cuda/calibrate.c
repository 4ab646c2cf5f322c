/* Every call goes through the backend of a replay, so the costs are those that it measures. */
#include "device/cuda/calibrate.h"

#include "base/arith.h"
#include "base/text.h"
#include "device/cuda/backend.h"

/* The page of PyTorch's expandable segments, which make nearly all maps. */
#define MAPPED_PAGE (20 * VS_MIB)

static const uint64_t SIZES[] = {2 * VS_MIB,   20 * VS_MIB,  60 * VS_MIB,
                                 200 * VS_MIB, 600 * VS_MIB, 2000 * VS_MIB};

enum {
    ROUNDS = 21,
    KINDS = VS_CALL_WAIT + 1
};

typedef struct samples {
    uint64_t nanoseconds[KINDS][ROUNDS];
} samples;

vs_cost vs_fit_cost(const vs_timing *timings, size_t count)
{
    double weights = 0;
    double sizes = 0;
    double times = 0;
    double squares = 0;
    double products = 0;
    for (size_t i = 0; i < count; i++) {
        double size = (double)timings[i].size / (double)VS_GIB;
        double time = (double)vs_max(timings[i].nanoseconds, 1);
        double weight = 1 / (time * time);
        weights += weight;
        sizes += weight * size;
        times += weight * time;
        squares += weight * size * size;
        products += weight * size * time;
    }
    double spread = weights * squares - sizes * sizes;
    double slope = spread > 0 ? (weights * products - sizes * times) / spread : 0;
    slope = slope > 0 ? slope : 0;
    double fixed = (times - slope * sizes) / weights;
    if (fixed < 0)
        return (vs_cost){0, (uint64_t)(products / squares + 0.5)};
    return (vs_cost){(uint64_t)(fixed + 0.5), (uint64_t)(slope + 0.5)};
}

static vs_status time_call(vs_backend *backend, vs_call *call, vs_call_kind kind, samples *taken,
                           size_t round)
{
    call->kind = kind;
    VS_TRY(backend->call(backend, call));
    taken->nanoseconds[kind][round] = call->nanoseconds;
    return VS_OK;
}

static vs_status time_round(vs_backend *backend, uint64_t size, samples *taken, size_t round)
{
    static const vs_call_kind order[] = {VS_CALL_ALLOCATE, VS_CALL_FREE,  VS_CALL_RESERVE,
                                         VS_CALL_MAP,      VS_CALL_UNMAP, VS_CALL_RELEASE,
                                         VS_CALL_WAIT};
    const vs_event_id event = 0;
    vs_call call = {
        .size = size, .page_size = vs_min(size, MAPPED_PAGE), .events = &event, .event_count = 1};
    VS_TRY(backend->record_event(backend, event, 0));
    for (size_t i = 0; i < VS_COUNT_OF(order); i++)
        VS_TRY(time_call(backend, &call, order[i], taken, round));
    return VS_OK;
}

static int compare_times(const void *a, const void *b)
{
    return vs_compare(*(const uint64_t *)a, *(const uint64_t *)b);
}

static vs_status measure_costs(vs_backend *backend, vs_cost *costs)
{
    vs_timing medians[KINDS][VS_COUNT_OF(SIZES)];
    size_t count = 0;
    for (; count < VS_COUNT_OF(SIZES); count++) {
        if (count > 1 && SIZES[count] > backend->properties.capacity / 2)
            break;
        samples taken;
        for (size_t round = 0; round < ROUNDS; round++)
            VS_TRY(time_round(backend, SIZES[count], &taken, round));
        for (size_t kind = 0; kind < KINDS; kind++) {
            vs_sort(taken.nanoseconds[kind], ROUNDS, sizeof(uint64_t), compare_times);
            /* No memory moves in these, and a reservation is far larger than any size here. */
            bool is_flat =
                kind == VS_CALL_RESERVE || kind == VS_CALL_RELEASE || kind == VS_CALL_WAIT;
            medians[kind][count] =
                (vs_timing){is_flat ? 0 : SIZES[count], taken.nanoseconds[kind][ROUNDS / 2]};
        }
    }
    for (size_t kind = 0; kind < KINDS; kind++)
        costs[kind] = vs_fit_cost(medians[kind], count);
    return VS_OK;
}

static vs_status measure(vs_card *card, vs_profile *profile)
{
    *profile = (vs_profile){
        .total_memory = card->total_memory,
        .context_overhead = card->context_overhead,
        .granularity = card->granularity,
    };
    vs_copy_text(profile->gpu, sizeof profile->gpu, card->name);
    vs_copy_text(profile->driver, sizeof profile->driver, card->driver);
    vs_backend *backend;
    VS_TRY(vs_cuda_open(card, 0, &backend));
    vs_status status = measure_costs(backend, profile->costs);
    backend->close(backend);
    return vs_card_require(card, status);
}

vs_status vs_calibrate(const char *device, vs_profile *profile, vs_error *error)
{
    vs_card card;
    vs_status status = vs_card_open(&card, device, 1, error);
    if (status == VS_OK)
        status = measure(&card, profile);
    vs_card_close(&card);
    return status;
}

#include "device/cuda/card.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include <vramsim/policy.h>

#include "base/number.h"
#include "base/text.h"

uint64_t vs_nanoseconds(void)
{
    struct timespec now;
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}

vs_status vs_card_require(vs_card *card, vs_status status)
{
    if (status != VS_DEVICE_FULL)
        return status;
    vs_error_prefix(card->error, "the GPU has too little free memory: ");
    card->error->status = VS_ENVIRONMENT;
    return VS_ENVIRONMENT;
}

vs_status vs_card_free_bytes(vs_card *card, uint64_t *bytes)
{
    size_t available = 0;
    size_t total = 0;
    VS_TRY(vs_card_require(card, VS_CARD_CALL(card, cuMemGetInfo, &available, &total)));
    card->total_memory = total;
    *bytes = available;
    return VS_OK;
}

vs_status vs_card_synchronize(vs_card *card, vs_stream stream)
{
    if (stream != VS_ALL_STREAMS)
        return VS_CARD_CALL(card, cuStreamSynchronize, card->streams.items[stream]);
    return vs_cu_status(&card->api, card->api.cuCtxSynchronize(), "cuCtxSynchronize", card->error);
}

/* The driver's library is a file that every user can open and none has to create. Where it cannot
 * be locked, the run goes ahead without. Its real name ends in the driver's version. */
static void lock_driver(vs_card *card, char path[PATH_MAX])
{
    struct link_map *library = NULL;
    if (dlinfo(card->api.library, RTLD_DI_LINKMAP, (void *)&library) != 0 ||
        !realpath(library->l_name, path)) {
        *path = '\0';
        return;
    }
    card->lock = open(path, O_RDONLY | O_CLOEXEC);
    while (card->lock >= 0 && flock(card->lock, LOCK_EX) != 0 && errno == EINTR)
        continue;
}

static vs_status name_driver(vs_card *card, const char *path)
{
    int cuda = 0;
    VS_TRY(VS_CARD_CALL(card, cuDriverGetVersion, &cuda));
    const char *suffix = strstr(vs_base_name(path), ".so.");
    const char *release =
        suffix && strchr(suffix + strlen(".so."), '.') ? suffix + strlen(".so.") : "";
    (void)snprintf(card->driver, sizeof card->driver, "%.32s%sCUDA %d.%d", release,
                   *release ? ", " : "", cuda / 1000, cuda % 1000 / 10);
    return VS_OK;
}

static vs_status choose_gpu(vs_card *card, const char *name, int count)
{
    uint64_t ordinal = 0;
    bool is_named = vs_equal(name, "cuda") || (vs_starts_with(name, "cuda:") &&
                                               vs_parse_integer(name + strlen("cuda:"), &ordinal));
    if (!is_named)
        return vs_fail(card->error, VS_BAD_INPUT, "'%s' is not a GPU; use cuda or cuda:N", name);
    if (ordinal >= (uint64_t)count)
        return vs_fail(card->error, VS_ENVIRONMENT,
                       "there is no GPU %s; the driver sees %d, numbered from 0", name, count);
    card->memory = (vs_cu_memory_kind){.type = VS_CU_PINNED, .location.type = VS_CU_ON_DEVICE};
    int *device = &card->memory.location.device;
    VS_TRY(VS_CARD_CALL(card, cuDeviceGet, device, (int)ordinal));
    return VS_CARD_CALL(card, cuDeviceGetName, card->name, sizeof card->name - 1, *device);
}

static vs_status make_context(vs_card *card)
{
    size_t granularity = 0;
    uint64_t available = 0;
    VS_TRY(VS_CARD_CALL(card, cuCtxGetCurrent, &card->callers_context));
    VS_TRY(
        VS_CARD_CALL(card, cuDevicePrimaryCtxRetain, &card->context, card->memory.location.device));
    VS_TRY(VS_CARD_CALL(card, cuCtxSetCurrent, card->context));
    VS_TRY(VS_CARD_CALL(card, cuMemGetAllocationGranularity, &granularity, &card->memory, 0));
    VS_TRY(vs_card_free_bytes(card, &available));
    card->granularity = granularity;
    card->context_overhead = card->total_memory - available;
    return VS_OK;
}

static vs_status make_streams(vs_card *card, size_t count)
{
    if (!VS_RESERVE(&card->streams, count + 1))
        return vs_fail_no_memory(card->error);
    card->streams.items[card->streams.count++] = NULL;
    for (; card->streams.count < count; card->streams.count++)
        VS_TRY(VS_CARD_CALL(card, cuStreamCreate, &card->streams.items[card->streams.count],
                            VS_CU_STREAM_NON_BLOCKING));
    return VS_OK;
}

static vs_status find_card(vs_card *card, const char *device, vs_error *error)
{
    *card = (vs_card){.error = error, .lock = -1};
    int count = 0;
    VS_TRY(vs_cu_start(&card->api, &count, error));
    return choose_gpu(card, device, count);
}

vs_status vs_card_check(const char *device, vs_error *error)
{
    vs_card card;
    return find_card(&card, device, error);
}

vs_status vs_card_open(vs_card *card, const char *device, size_t stream_count, vs_error *error)
{
    char path[PATH_MAX];
    VS_TRY(find_card(card, device, error));
    lock_driver(card, path);
    VS_TRY(name_driver(card, path));
    VS_TRY(vs_card_require(card, make_context(card)));
    return vs_card_require(card, make_streams(card, stream_count));
}

vs_status vs_card_join(vs_card *card, int ordinal, vs_error *error)
{
    char device[sizeof "cuda:-2147483648"];
    (void)snprintf(device, sizeof device, "cuda:%d", ordinal);
    VS_TRY(find_card(card, device, error));
    return vs_card_require(card, make_context(card));
}

void vs_card_close(vs_card *card)
{
    for (size_t i = 1; i < card->streams.count; i++)
        (void)card->api.cuStreamDestroy(card->streams.items[i]);
    free((void *)card->streams.items);
    if (card->context) {
        (void)card->api.cuCtxSetCurrent(card->callers_context);
        (void)card->api.cuDevicePrimaryCtxRelease(card->memory.location.device);
    }
    if (card->lock >= 0)
        (void)close(card->lock);
}

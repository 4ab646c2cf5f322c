#include "device/cuda/api.h"

#include <vramsim/host.h>

#include <dlfcn.h>
#include <string.h>

#include "base/arith.h"

#define DRIVER_LIBRARY "libcuda.so.1"
#define OLDEST_CUDA "11.3"

typedef struct symbol {
    const char *name;
    size_t offset; /* of its pointer in vs_cu_api */
} symbol;

#define SYMBOL(name, suffix, ...) {#name suffix, offsetof(vs_cu_api, name)},

/* `release` is the first of CUDA that has them all. */
static vs_status find(vs_cu_api *api, const symbol *symbols, size_t count, const char *release,
                      vs_error *error)
{
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(api->library, symbols[i].name);
        if (!address)
            return vs_fail(error, VS_ENVIRONMENT,
                           "the NVIDIA driver lacks %s; one for CUDA %s or later is needed",
                           symbols[i].name, release);
        memcpy((char *)api + symbols[i].offset, (void *)&address, sizeof address);
    }
    return VS_OK;
}

vs_status vs_cu_find_pool_calls(vs_cu_api *api, vs_error *error)
{
    static const symbol symbols[] = {VS_CU_POOL_CALLS(SYMBOL)};
    return find(api, symbols, VS_COUNT_OF(symbols), OLDEST_CUDA, error);
}

vs_status vs_cu_find_content_calls(vs_cu_api *api, vs_error *error)
{
    static const symbol symbols[] = {VS_CU_CONTENT_CALLS(SYMBOL)};
    return find(api, symbols, VS_COUNT_OF(symbols), OLDEST_CUDA, error);
}

vs_status vs_cu_find_live_calls(vs_cu_api *api, vs_error *error)
{
    static const symbol symbols[] = {VS_CU_LIVE_CALLS(SYMBOL)};
    return find(api, symbols, VS_COUNT_OF(symbols), "12.5", error);
}

static const char *describe(const vs_cu_api *api, vs_cu_result result)
{
    const char *text = NULL;
    return api->cuGetErrorString(result, &text) == VS_CU_SUCCESS && text ? text : "unknown error";
}

vs_status vs_cu_status(const vs_cu_api *api, vs_cu_result result, const char *call, vs_error *error)
{
    if (result == VS_CU_SUCCESS)
        return VS_OK;
    vs_status status = result == VS_CU_OUT_OF_MEMORY ? VS_DEVICE_FULL : VS_ENVIRONMENT;
    return vs_fail(error, status, "the NVIDIA driver failed in %s: %s (error %d)", call,
                   describe(api, result), result);
}

vs_status vs_cu_load(vs_cu_api *api, vs_error *error)
{
    static const symbol symbols[] = {VS_CU_CORE_CALLS(SYMBOL)};
    *api = (vs_cu_api){.library = dlopen(DRIVER_LIBRARY, RTLD_NOW | RTLD_LOCAL)};
    if (!api->library)
        return vs_fail(error, VS_ENVIRONMENT,
                       "this needs an NVIDIA GPU, and its driver cannot be loaded: %s", dlerror());
    return find(api, symbols, VS_COUNT_OF(symbols), OLDEST_CUDA, error);
}

vs_status vs_cu_start(vs_cu_api *api, int *gpu_count, vs_error *error)
{
    VS_TRY(vs_cu_load(api, error));
    *gpu_count = 0;
    vs_cu_result result = api->cuInit(0);
    if (result == VS_CU_SUCCESS)
        result = api->cuDeviceGetCount(gpu_count);
    if (result != VS_CU_SUCCESS && result != VS_CU_NO_DEVICE)
        return vs_fail(error, VS_ENVIRONMENT,
                       "this needs an NVIDIA GPU, and its driver does not start: %s (error %d)",
                       describe(api, result), result);
    if (*gpu_count == 0)
        return vs_fail(error, VS_ENVIRONMENT,
                       "this needs an NVIDIA GPU, and the driver sees none; check nvidia-smi and "
                       "CUDA_VISIBLE_DEVICES");
    return VS_OK;
}

vs_status vs_check_driver(bool starts, vs_error *error)
{
    vs_cu_api api;
    int gpu_count;
    return starts ? vs_cu_start(&api, &gpu_count, error) : vs_cu_load(&api, error);
}

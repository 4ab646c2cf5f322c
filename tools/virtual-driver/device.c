/* Driver calls about the driver itself, its devices and their contexts. The devices share one
 * memory: they serve only to test a client's handling of several. */
#include <dlfcn.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/number.h"
#include "base/text.h"
#include "state.h"

enum {
    MOST_DEVICES = 8,
    ATTRIBUTE_UNIFIED_ADDRESSING = 41,
    ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    ATTRIBUTE_VIRTUAL_MEMORY_SUPPORTED = 102
};

static const struct description {
    CUresult result;
    const char *name;
    const char *text;
} descriptions[] = {
    {CUDA_SUCCESS, "CUDA_SUCCESS", "no error"},
    {CUDA_ERROR_INVALID_VALUE, "CUDA_ERROR_INVALID_VALUE", "invalid argument"},
    {CUDA_ERROR_OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
    {CUDA_ERROR_NOT_INITIALIZED, "CUDA_ERROR_NOT_INITIALIZED", "initialization error"},
    {CUDA_ERROR_INVALID_DEVICE, "CUDA_ERROR_INVALID_DEVICE", "invalid device ordinal"},
    {CUDA_ERROR_INVALID_HANDLE, "CUDA_ERROR_INVALID_HANDLE", "invalid resource handle"},
    {CUDA_ERROR_NOT_FOUND, "CUDA_ERROR_NOT_FOUND", "named symbol not found"},
    {CUDA_ERROR_NOT_READY, "CUDA_ERROR_NOT_READY", "device not ready"},
    {CUDA_ERROR_NOT_SUPPORTED, "CUDA_ERROR_NOT_SUPPORTED", "operation not supported"},
};

static struct CUctx_st {
    char unused;
} primary_contexts[MOST_DEVICES];

static _Thread_local CUdevice current_device;

static const struct description *describe(CUresult result)
{
    for (size_t i = 0; i < VS_COUNT_OF(descriptions); i++)
        if (descriptions[i].result == result)
            return &descriptions[i];
    return NULL;
}

static int device_count(void)
{
    const char *text = getenv("VRAMSIM_VIRTUAL_GPUS");
    uint64_t count = 1;
    return text && vs_parse_integer(text, &count) ? (int)vs_min(count, MOST_DEVICES) : 1;
}

static CUresult check_device(CUdevice device)
{
    return device >= 0 && device < device_count() ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuInit(unsigned flags)
{
    (void)flags;
    vs_virtual_enter();
    return vs_virtual_leave(CUDA_SUCCESS);
}

CUresult cuDriverGetVersion(int *version)
{
    *version = CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult result, const char **name)
{
    const struct description *description = describe(result);
    *name = description ? description->name : NULL;
    return description ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult result, const char **text)
{
    const struct description *description = describe(result);
    *text = description ? description->text : NULL;
    return description ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* Searches this library alone: the real driver may be in the process too. */
static void *find_own_symbol(const char *name)
{
    Dl_info self;
    void *library = dladdr(descriptions, &self) ? dlopen(self.dli_fname, RTLD_LAZY) : NULL;
    if (!library)
        return NULL;
    void *symbol = dlsym(library, name);
    (void)dlclose(library);
    return symbol;
}

CUresult cuGetProcAddress_v2(const char *name, void **function, int version,
                             unsigned long long flags, int *missing)
{
    (void)version;
    (void)flags;
    char revised[128];
    (void)snprintf(revised, sizeof revised, "%s_v2", name);
    *function = find_own_symbol(revised);
    if (!*function)
        *function = find_own_symbol(name);
    if (missing)
        *missing = !*function;
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuGetProcAddress(const char *name, void **function, int version, unsigned long long flags)
{
    return cuGetProcAddress_v2(name, function, version, flags, NULL);
}

/* There is no log to tell of. */
CUresult cuLogsRegisterCallback(void *callback, void *context, void **handle)
{
    (void)callback;
    (void)context;
    if (handle)
        *handle = NULL;
    return CUDA_SUCCESS;
}

CUresult cuLogsUnregisterCallback(void *handle)
{
    (void)handle;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = device_count();
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    *device = ordinal;
    return check_device(ordinal);
}

CUresult cuDeviceGetName(char *name, int capacity, CUdevice device)
{
    if (capacity <= 0)
        return CUDA_ERROR_INVALID_VALUE;
    (void)vs_copy_text(name, (size_t)capacity, VS_VIRTUAL_GPU_NAME);
    return check_device(device);
}

/* Every feature that is not listed is absent. */
CUresult cuDeviceGetAttribute(int *value, int attribute, CUdevice device)
{
    switch (attribute) {
    case ATTRIBUTE_UNIFIED_ADDRESSING:
    case ATTRIBUTE_VIRTUAL_MEMORY_SUPPORTED:
        *value = 1;
        break;
    case ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        *value = 8;
        break;
    default:
        *value = 0;
    }
    return check_device(device);
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice device)
{
    *bytes = vs_virtual_enter()->properties.total_memory;
    return vs_virtual_leave(check_device(device));
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    CUresult result = check_device(device);
    *context = result == CUDA_SUCCESS ? &primary_contexts[device] : NULL;
    return result;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *is_active)
{
    *flags = 0;
    *is_active = 1;
    return check_device(device);
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device)
{
    return check_device(device);
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    *context = &primary_contexts[current_device];
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    uintptr_t device = context ? (uintptr_t)context - (uintptr_t)primary_contexts : 0;
    if (device >= MOST_DEVICES)
        return CUDA_ERROR_INVALID_VALUE;
    current_device = (CUdevice)device;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    *device = current_device;
    return CUDA_SUCCESS;
}

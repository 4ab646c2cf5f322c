/* The entry point, and all that is asked of CUPTI and of the driver. */
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/arith.h"
#include "recorder.h"

/* Looks a function up under the type that its header gives it. */
#define FIND(library, name) ((__typeof__(&(name)))dlsym(library, #name))

static const char *const CUPTI_NAMES[] = {"libcupti.so.13", "libcupti.so.12", "libcupti.so"};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pid_t process;
static __typeof__(&cuptiGetDeviceId) get_device_id;

int vs_gpu_of(CUcontext context)
{
    uint32_t gpu = 0;
    return context && get_device_id(context, &gpu) == CUPTI_SUCCESS ? (int)gpu : 0;
}

/* None of these calls is watched, so they cannot come back to the lock. */
vs_card_facts vs_ask_about_card(int gpu)
{
    vs_card_facts card = {0};
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!driver)
        return card;
    CUdevice current = -1;
    size_t total = 0;
    (void)FIND(driver, cuDeviceGetName)(card.name, sizeof card.name - 1, gpu);
    (void)FIND(driver, cuDeviceTotalMem_v2)(&card.total, gpu);
    if (FIND(driver, cuCtxGetDevice)(&current) == CUDA_SUCCESS && current == gpu)
        (void)FIND(driver, cuMemGetInfo_v2)(&card.available, &total);
    (void)dlclose(driver);
    return card;
}

static void CUPTIAPI on_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                             const void *data)
{
    (void)unused;
    const CUpti_CallbackData *call = data;
    const vs_watched_call *watched;
    for (size_t i = 0; (watched = vs_watched_call_at(i)) && watched->id != id; i++)
        continue;
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API || !watched || watched->site != call->callbackSite)
        return;
    int programs_errno = errno;
    (void)pthread_mutex_lock(&lock);
    watched->record(call);
    (void)pthread_mutex_unlock(&lock);
    errno = programs_errno;
}

/* A forked child inherits this handler, but not the trace. */
static void on_exit_of_program(void)
{
    if (getpid() != process)
        return;
    (void)pthread_mutex_lock(&lock);
    vs_output_finish();
    (void)pthread_mutex_unlock(&lock);
}

static void *open_cupti_in(const char *folder, const char *subfolder, int mode)
{
    void *library = NULL;
    for (size_t i = 0; !library && folder && i < VS_COUNT_OF(CUPTI_NAMES); i++) {
        char path[PATH_MAX];
        (void)snprintf(path, sizeof path, "%s%s%s", folder, subfolder, CUPTI_NAMES[i]);
        library = dlopen(path, RTLD_LAZY | mode);
    }
    return library;
}

/* A process can have only one CUPTI at work, so one that the program brought comes first. */
static void *open_cupti(void)
{
    void *library = open_cupti_in("", "", RTLD_NOLOAD);
    if (!library)
        library = open_cupti_in("", "", 0);
    const char *toolkits[] = {getenv("CUDA_HOME"), VS_CUDA_HOME, "/usr/local/cuda"};
    for (size_t i = 0; !library && i < VS_COUNT_OF(toolkits); i++) {
        library = open_cupti_in(toolkits[i], "/lib64/", 0);
        if (!library)
            library = open_cupti_in(toolkits[i], "/extras/CUPTI/lib64/", 0);
    }
    return library;
}

/* NULL, or why it could not. */
static const char *subscribe(void)
{
    void *cupti = open_cupti();
    if (!cupti)
        return "libcupti was not found; set CUDA_HOME, or put its folder on LD_LIBRARY_PATH";
    get_device_id = FIND(cupti, cuptiGetDeviceId);
    if (!get_device_id)
        return "its libcupti lacks cuptiGetDeviceId";
    CUpti_SubscriberHandle subscriber;
    CUptiResult result = FIND(cupti, cuptiSubscribe)(&subscriber, on_call, NULL);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        return "another profiler is using CUPTI";
    if (result != CUPTI_SUCCESS) {
        const char *reason = "CUPTI does not start";
        (void)FIND(cupti, cuptiGetResultString)(result, &reason);
        return reason;
    }
    /* An older CUPTI refuses the calls that it does not know, which its driver then lacks too. */
    const vs_watched_call *watched;
    for (size_t i = 0; (watched = vs_watched_call_at(i)); i++)
        (void)FIND(cupti, cuptiEnableCallback)(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                                               watched->id);
    return NULL;
}

/* The driver calls this as it starts, if CUDA_INJECTION64_PATH names this library. */
VS_API int InitializeInjection(void);

int InitializeInjection(void)
{
    if (process != 0 || !vs_output_prepare())
        return 1;
    process = getpid();
    const char *failure = subscribe();
    if (failure)
        (void)fprintf(stderr, "vramsim: cannot record process %d: %s\n", (int)process, failure);
    else
        (void)atexit(on_exit_of_program);
    return 1;
}

#include <dlfcn.h>
#include <errno.h>

#include "base/arith.h"
#include "base/text.h"
#include "host.h"

/* The driver comes first, so that its functions are the ones that every later library binds to.
 * The others answer to the names that libraries are linked against. */
static const char *const stand_ins[] = {
    "libcuda.so.1",      "libcuda.so",      "libnvidia-ml.so.1",
    "libcudart.so.11.0", "libcudart.so.12", "libcudart.so.13",
};

static vs_status load_stand_in(const char *name, int scope, void **library, vs_error *error)
{
    const char *host = program_invocation_name; /* vramsim starts it by its whole path */
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%.*s../virtual-driver/%s", (int)(vs_base_name(host) - host),
                   host, name);
    *library = dlopen(path, RTLD_NOW | scope);
    if (!*library)
        return vs_fail(error, VS_ENVIRONMENT, "cannot load the virtual driver: %s", dlerror());
    return VS_OK;
}

/* A bridge brings a runtime library of its own. */
static vs_status load_driver(void **driver, vs_error *error)
{
    size_t count = vs_host.job.binary.kind == VS_BINARY_TORCH ? 3 : VS_COUNT_OF(stand_ins);
    VS_TRY(load_stand_in(stand_ins[0], RTLD_GLOBAL, driver, error));
    for (size_t i = 1; i < count; i++) {
        void *alias;
        VS_TRY(load_stand_in(stand_ins[i], RTLD_LOCAL, &alias, error));
    }
    void *control;
    VS_TRY(vs_host_find(*driver, VS_VIRTUAL_CONTROL_SYMBOL, &control, error));
    vs_host.driver = control;
    return VS_OK;
}

vs_status vs_host_load(vs_device *device, void **library, vs_error *error)
{
    const vs_hosted_binary *binary = &vs_host.job.binary;
    void *driver;
    VS_TRY(load_driver(&driver, error));
    vs_host.driver->attach(device, binary->timed);
    /* Lazily, so that a call which is not simulated matters only if it is made. */
    vs_host_cross();
    *library = dlopen(binary->library, RTLD_LAZY);
    vs_host_cross();
    if (!*library)
        return vs_fail(error, VS_BAD_INPUT, "cannot load the allocator: %s", dlerror());
    return vs_redirect_static_runtime(binary->allocator, driver, error);
}

vs_status vs_host_find(void *library, const char *name, void **symbol, vs_error *error)
{
    *symbol = dlsym(library, name);
    if (!*symbol)
        return vs_fail(error, VS_BAD_INPUT, "%s exports no '%s'; C++ needs extern \"C\" for that",
                       vs_base_name(vs_host.job.binary.library), name);
    return VS_OK;
}

#include "replay/runners/torch_install.h"

#include <string.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/sha256.h"
#include "base/text.h"
#include "replay/runners/child.h"

#define ALLOCATOR_FILE "libc10_cuda.so"
#define SOURCE_FOLDER "allocator-host/torch-bridge/"
#define BUILD_SCRIPT SOURCE_FOLDER "build-bridge"

/* The first is the one to compile. NULL ends each list. */
static const char *const SOURCES[][8] = {
    [VS_BRIDGE_REPLAY] = {"bridge.cpp", "bridge.h", "build-bridge"},
    [VS_BRIDGE_DEPLOY] = {"allocator.cpp", "gpu.hpp", "statistics.hpp", "install.h", "live.h",
                          "vramsim/error.h", "build-bridge"},
};

static bool join(char path[PATH_MAX], const char *folder, const char *rest)
{
    if (strlen(folder) + 1 + strlen(rest) >= PATH_MAX)
        return false;
    stpcpy(stpcpy(stpcpy(path, folder), "/"), rest);
    return true;
}

vs_status vs_torch_install_find(const char *folder, vs_torch_install *install, vs_error *error)
{
    static const char *const places[] = {"lib", "torch/lib", "build/lib", "."};
    for (size_t i = 0; i < VS_COUNT_OF(places); i++) {
        char place[PATH_MAX];
        if (join(place, folder, places[i]) && realpath(place, install->libraries) &&
            join(install->allocator, install->libraries, ALLOCATOR_FILE) &&
            access(install->allocator, F_OK) == 0)
            return VS_OK;
    }
    return vs_fail(error, VS_BAD_INPUT,
                   "there is no lib/" ALLOCATOR_FILE " in '%s'; dir must name the torch folder of "
                   "a PyTorch that was built for CUDA",
                   folder);
}

static vs_status add_file(vs_sha256 *sum, const char *path, vs_error *error)
{
    char hash[VS_HASH_TEXT];
    VS_TRY(vs_sha256_file(path, hash, error));
    vs_sha256_add(sum, hash, strlen(hash));
    return VS_OK;
}

vs_status vs_torch_install_hash(const vs_torch_install *install, char hash[VS_HASH_TEXT],
                                vs_error *error)
{
    char core[PATH_MAX];
    vs_sha256 sum;
    vs_sha256_start(&sum);
    (void)join(core, install->libraries, "libc10.so"); /* shorter than the allocator's path */
    VS_TRY(add_file(&sum, core, error));
    VS_TRY(add_file(&sum, install->allocator, error));
    vs_sha256_finish(&sum, hash);
    return VS_OK;
}

/* Covers all that a compiled bridge depends on, including the path that it loads the install by. */
static vs_status cache_key(const vs_torch_install *install, const char *hash, vs_bridge_kind kind,
                           char key[VS_HASH_TEXT], vs_error *error)
{
    vs_sha256 sum;
    vs_sha256_start(&sum);
    vs_sha256_add(&sum, hash, strlen(hash));
    vs_sha256_add(&sum, install->libraries, strlen(install->libraries));
    for (const char *const *source = SOURCES[kind]; *source; source++) {
        char relative[PATH_MAX];
        char path[PATH_MAX];
        (void)snprintf(relative, sizeof relative, SOURCE_FOLDER "%s", *source);
        VS_TRY(vs_helper_path(relative, path, error));
        VS_TRY(add_file(&sum, path, error));
    }
    vs_sha256_finish(&sum, key);
    return VS_OK;
}

static vs_status cache_folder(const char *key, char folder[PATH_MAX], vs_error *error)
{
    static const char *const homes[][2] = {
        {"VRAMSIM_CACHE", ""}, {"XDG_CACHE_HOME", "/vramsim"}, {"HOME", "/.cache/vramsim"}};
    for (size_t i = 0; i < VS_COUNT_OF(homes); i++) {
        const char *home = getenv(homes[i][0]);
        if (home && *home &&
            snprintf(folder, PATH_MAX, "%s%s/bridges/%.24s", home, homes[i][1], key) < PATH_MAX)
            return VS_OK;
    }
    return vs_fail(error, VS_ENVIRONMENT, "there is no folder for the cache; set VRAMSIM_CACHE");
}

static vs_status compile(const vs_torch_install *install, vs_bridge_kind kind, const char *folder,
                         vs_error *error)
{
    char script[PATH_MAX];
    VS_TRY(vs_helper_path(BUILD_SCRIPT, script, error));
    vs_child child = {.arguments = (const char *const[]){script, SOURCES[kind][0],
                                                         install->libraries, folder, NULL}};
    vs_child_end end;
    VS_TRY(vs_child_run(&child, &end, error));
    if (end.status != 0)
        return vs_fail(error, VS_ENVIRONMENT, "cannot build the bridge to %s: %s",
                       install->allocator, end.output_tail);
    return VS_OK;
}

vs_status vs_torch_install_bridge(const vs_torch_install *install, const char *hash,
                                  vs_bridge_kind kind, char bridge[PATH_MAX], vs_error *error)
{
    char key[VS_HASH_TEXT];
    char folder[PATH_MAX];
    VS_TRY(cache_key(install, hash, kind, key, error));
    VS_TRY(cache_folder(key, folder, error));
    if (!join(bridge, folder, "bridge.so"))
        return vs_fail(error, VS_ENVIRONMENT, "the path of the cache is too long");
    return access(bridge, F_OK) == 0 ? VS_OK : compile(install, kind, folder, error);
}

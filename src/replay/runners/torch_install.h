/* A PyTorch install, and the bridge that is compiled for it. */
#ifndef VS_REPLAY_RUNNERS_TORCH_INSTALL_H
#define VS_REPLAY_RUNNERS_TORCH_INSTALL_H

#include <limits.h>

#include <vramsim/trace.h>

typedef struct vs_torch_install {
    char libraries[PATH_MAX]; /* an absolute path */
    char allocator[PATH_MAX]; /* libc10_cuda.so there */
} vs_torch_install;

/* `folder` is the torch package, the folder above it, a prefix, or a source tree with a build. */
vs_status vs_torch_install_find(const char *folder, vs_torch_install *install, vs_error *error);

/* Of the libraries that make up the allocator. */
vs_status vs_torch_install_hash(const vs_torch_install *install, char hash[VS_HASH_TEXT],
                                vs_error *error);

typedef enum vs_bridge_kind {
    VS_BRIDGE_REPLAY, /* lets a replay call PyTorch's allocator */
    VS_BRIDGE_DEPLOY  /* lets PyTorch call a policy */
} vs_bridge_kind;

/* The bridge for the install with that hash. Compiles it unless it is in the cache. */
vs_status vs_torch_install_bridge(const vs_torch_install *install, const char *hash,
                                  vs_bridge_kind kind, char bridge[PATH_MAX], vs_error *error);

#endif

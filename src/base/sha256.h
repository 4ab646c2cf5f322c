/* SHA-256 (FIPS 180-4), which names traces and outside binaries in the store. */
#ifndef VS_BASE_SHA256_H
#define VS_BASE_SHA256_H

#include <nettle/sha2.h>
#include <vramsim/trace.h>

typedef struct sha256_ctx vs_sha256;

static inline void vs_sha256_start(vs_sha256 *hash)
{
    sha256_init(hash);
}

static inline void vs_sha256_add(vs_sha256 *hash, const void *bytes, size_t size)
{
    sha256_update(hash, size, bytes);
}

void vs_sha256_finish(vs_sha256 *hash, char text[VS_HASH_TEXT]);

/* What sha256sum prints for the file. */
vs_status vs_sha256_file(const char *path, char text[VS_HASH_TEXT], vs_error *error);

#endif

/* SHA-256 (FIPS 180-4), which names traces and outside binaries in the store. */
#ifndef VS_BASE_SHA256_H
#define VS_BASE_SHA256_H

#include <vramsim/trace.h>

typedef struct vs_sha256 {
    uint32_t state[8];
    uint64_t size;
    uint8_t block[64];
} vs_sha256;

void vs_sha256_start(vs_sha256 *hash);
void vs_sha256_add(vs_sha256 *hash, const void *bytes, size_t size);
void vs_sha256_finish(vs_sha256 *hash, char text[VS_HASH_TEXT]);

/* What sha256sum prints for the file. */
vs_status vs_sha256_file(const char *path, char text[VS_HASH_TEXT], vs_error *error);

#endif

#include "base/sha256.h"

#include <errno.h>
#include <nettle/base16.h>
#include <stdio.h>
#include <string.h>

void vs_sha256_finish(vs_sha256 *hash, char text[VS_HASH_TEXT])
{
    uint8_t digest[SHA256_DIGEST_SIZE];
    sha256_digest(hash, sizeof digest, digest);
    base16_encode_update(text, sizeof digest, digest);
    text[BASE16_ENCODE_LENGTH(sizeof digest)] = '\0';
}

vs_status vs_sha256_file(const char *path, char text[VS_HASH_TEXT], vs_error *error)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return vs_fail(error, VS_BAD_INPUT, "cannot open %s: %s", path, strerror(errno));
    vs_sha256 hash;
    vs_sha256_start(&hash);
    char chunk[16384];
    while (!feof(file) && !ferror(file))
        vs_sha256_add(&hash, chunk, fread(chunk, 1, sizeof chunk, file));
    int cause = ferror(file) ? errno : 0;
    (void)fclose(file);
    if (cause)
        return vs_fail(error, VS_BAD_INPUT, "cannot read %s: %s", path, strerror(cause));
    vs_sha256_finish(&hash, text);
    return VS_OK;
}

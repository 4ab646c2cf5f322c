#include "base/sha256.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/arith.h"

/* The fractional parts of the cube roots of the first 64 primes. */
static const uint32_t ROUND_CONSTANTS[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

static uint32_t rotate(uint32_t word, unsigned bits)
{
    return word >> bits | word << (32 - bits);
}

static void expand(const uint8_t block[64], uint32_t schedule[64])
{
    for (size_t i = 0; i < 16; i++) {
        const uint8_t *word = block + 4 * i;
        schedule[i] =
            (uint32_t)word[0] << 24 | (uint32_t)word[1] << 16 | (uint32_t)word[2] << 8 | word[3];
    }
    for (size_t i = 16; i < 64; i++) {
        uint32_t early = schedule[i - 15];
        uint32_t late = schedule[i - 2];
        schedule[i] = schedule[i - 16] + (rotate(early, 7) ^ rotate(early, 18) ^ early >> 3) +
                      schedule[i - 7] + (rotate(late, 17) ^ rotate(late, 19) ^ late >> 10);
    }
}

/* The letters are the standard's. */
static void compress(uint32_t state[8], const uint8_t block[64])
{
    uint32_t schedule[64];
    expand(block, schedule);
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
    uint32_t e = state[4], f = state[5], g = state[6], h = state[7];
    for (size_t i = 0; i < 64; i++) {
        uint32_t choice = (e & f) ^ (~e & g);
        uint32_t majority = (a & b) ^ (a & c) ^ (b & c);
        uint32_t t1 = h + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) + choice +
                      ROUND_CONSTANTS[i] + schedule[i];
        uint32_t t2 = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) + majority;
        h = g;
        g = f;
        f = e;
        e = d + t1;
        d = c;
        c = b;
        b = a;
        a = t1 + t2;
    }
    const uint32_t result[8] = {a, b, c, d, e, f, g, h};
    for (size_t i = 0; i < 8; i++)
        state[i] += result[i];
}

void vs_sha256_start(vs_sha256 *hash)
{
    /* The fractional parts of the square roots of the first 8 primes. */
    *hash = (vs_sha256){.state = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f,
                                  0x9b05688c, 0x1f83d9ab, 0x5be0cd19}};
}

void vs_sha256_add(vs_sha256 *hash, const void *bytes, size_t size)
{
    const uint8_t *next = bytes;
    while (size > 0) {
        size_t filled = hash->size % sizeof hash->block;
        size_t taken = vs_min(size, sizeof hash->block - filled);
        memcpy(hash->block + filled, next, taken);
        hash->size += taken;
        next += taken;
        size -= taken;
        if (filled + taken == sizeof hash->block)
            compress(hash->state, hash->block);
    }
}

void vs_sha256_finish(vs_sha256 *hash, char text[VS_HASH_TEXT])
{
    uint64_t bits = hash->size * 8;
    vs_sha256_add(hash, "\x80", 1);
    while (hash->size % sizeof hash->block != sizeof hash->block - sizeof bits)
        vs_sha256_add(hash, "", 1);
    for (int shift = 56; shift >= 0; shift -= 8)
        vs_sha256_add(hash, &(uint8_t){(uint8_t)(bits >> shift)}, 1);
    for (size_t i = 0; i < 8; i++)
        (void)snprintf(text + 8 * i, 9, "%08" PRIx32, hash->state[i]);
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

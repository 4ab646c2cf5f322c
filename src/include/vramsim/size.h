/* Sizes, as people write them. */
#ifndef VRAMSIM_SIZE_H
#define VRAMSIM_SIZE_H

#include <vramsim/device.h>

/* Short text, returned by value so that a call can stand in an argument list. */
typedef struct vs_short_text {
    char text[40];
} vs_short_text;

/* Bytes, or a number with a unit: 4096, 512MiB, 1.5 GiB, 16GB. KiB, MiB, GiB and TiB are powers of
 * 1024, as are K, M, G and T; KB, MB, GB and TB are powers of 1000. Case is ignored. The result is
 * below VS_SIZE_LIMIT. */
VS_API vs_status vs_parse_size(const char *text, uint64_t *size, vs_error *error);

/* For people: "512 B", "3.5 KiB", "20 MiB", "6,118 MiB". MiB is the largest unit, so that the
 * figures in a column compare at a glance, and with those of nvidia-smi. */
VS_API vs_short_text vs_size_text(uint64_t size);

#endif

/* A real GPU: its context, and the streams of one trace. It belongs to the thread that opened it.
 *
 * The driver's figure of used memory covers the whole card, so two users would spoil each other's
 * readings. Opening therefore waits until no other thread or process has a card open.
 */
#ifndef VS_DEVICE_CUDA_CARD_H
#define VS_DEVICE_CUDA_CARD_H

#include "base/array.h"
#include "device/cuda/api.h"

typedef struct vs_card {
    vs_cu_api api;
    vs_error *error; /* receives every failure */
    char name[80];
    char driver[80];
    uint64_t total_memory;
    uint64_t context_overhead; /* in use once the context was made, other processes included */
    uint64_t granularity;
    vs_cu_memory_kind memory;       /* plain memory of this card */
    VS_ARRAY(vs_cu_handle) streams; /* by vs_stream */

    int lock;
    vs_cu_handle context;
    vs_cu_handle callers_context;
} vs_card;

/* Makes a driver call, and gives its vs_status. */
#define VS_CARD_CALL(card, name, ...) \
    vs_cu_status(&(card)->api, (card)->api.name(__VA_ARGS__), #name, (card)->error)

/* Fails as opening would for lack of a driver or of that GPU, but makes no context. */
vs_status vs_card_check(const char *device, vs_error *error);

/* `device` is "cuda" or "cuda:N". Close the card afterwards, whatever the status. */
vs_status vs_card_open(vs_card *card, const char *device, size_t stream_count, vs_error *error);

/* Opens a card that this process uses already. It waits for nobody, makes no stream, and leaves the
 * card's context current. */
vs_status vs_card_join(vs_card *card, int ordinal, vs_error *error);
void vs_card_close(vs_card *card);

/* The driver's own figure of free bytes. */
vs_status vs_card_free_bytes(vs_card *card, uint64_t *bytes);

/* Waits for a stream, or with VS_ALL_STREAMS for the device. */
vs_status vs_card_synchronize(vs_card *card, vs_stream stream);

/* For work that is no request of a policy: turns VS_DEVICE_FULL into VS_ENVIRONMENT. */
vs_status vs_card_require(vs_card *card, vs_status status);

/* A monotonic clock. */
uint64_t vs_nanoseconds(void);

#endif

/* The real driver as a backend. It takes plain device memory only, never managed memory. */
#ifndef VS_DEVICE_CUDA_BACKEND_H
#define VS_DEVICE_CUDA_BACKEND_H

#include "device/cuda/card.h"
#include "device/driver.h"

/* With a `capacity` above 0, the backend takes the rest of the card for itself, so that the driver
 * refuses beyond it. Otherwise its capacity is what the card has free. The card outlives it. */
vs_status vs_cuda_open(vs_card *card, uint64_t capacity, vs_backend **backend);

/* The most that can be asked for as a capacity. */
vs_status vs_cuda_usable(vs_card *card, uint64_t *usable);

#endif

/* Measuring a real GPU's profile. */
#ifndef VS_DEVICE_CUDA_CALIBRATE_H
#define VS_DEVICE_CUDA_CALIBRATE_H

#include <vramsim/host.h>

#include "device/profile.h"

/* The cost of one kind of call at one size. */
typedef struct vs_timing {
    uint64_t size;
    uint64_t nanoseconds;
} vs_timing;

/* The line with the least relative error. Neither of its figures is negative. */
vs_cost vs_fit_cost(const vs_timing *timings, size_t count);

#endif

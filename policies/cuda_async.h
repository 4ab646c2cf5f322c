#ifndef VS_CUDA_ASYNC_H
#define VS_CUDA_ASYNC_H

#include <vramsim/device.h>

/* The pool maps memory in steps of this size, so only the whole steps in a capacity matter to it.
 */
#define VS_CUDA_ASYNC_STEP (32 * VS_MIB)

#endif

/* Filling GPU memory with a repeated word, and checking every byte of it later. */
#ifndef VS_DEVICE_CUDA_PATTERN_H
#define VS_DEVICE_CUDA_PATTERN_H

#include "base/spans.h"
#include "device/cuda/card.h"

typedef struct vs_painter {
    vs_card *card;
    vs_cu_handle module;
    vs_cu_handle kernel;
    vs_cu_word verdict; /* a word on the GPU, which the kernel sets at a difference */
} vs_painter;

/* Whatever memory the driver needs for the two calls below, it has taken when this returns. Close
 * the painter afterwards, whatever the status. */
vs_status vs_painter_open(vs_painter *painter, vs_card *card);
void vs_painter_close(vs_painter *painter);

/* Both work on the default stream, in the order of the calls. */
vs_status vs_paint(vs_painter *painter, vs_span span, uint32_t pattern);
vs_status vs_paint_check(vs_painter *painter, vs_span span, uint32_t pattern, bool *intact);

#endif

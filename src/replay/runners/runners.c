#include "base/arith.h"
#include "replay/runners/hosted.h"

const vs_runner *vs_runner_at(size_t index)
{
    static const vs_runner *const RUNNERS[] = {&vs_torch_binary_runner, &vs_pluggable_runner};
    return index < VS_COUNT_OF(RUNNERS) ? RUNNERS[index] : NULL;
}

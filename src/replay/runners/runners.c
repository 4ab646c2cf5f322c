#include "replay/choice.h"

const vs_runner *vs_runner_at(size_t index)
{
    (void)index;
    return NULL;
}

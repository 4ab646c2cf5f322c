/* Some clients include the runtime interface under this name. */
#include "cuda_runtime_api.h"

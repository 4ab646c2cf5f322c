#include "replay/pass.h"

vs_status vs_pass_run_on_gpu(const vs_pass *pass, vs_pass_result *result, vs_error *error)
{
    (void)result;
    return vs_fail(error, VS_ENVIRONMENT, "this build has no support for the device '%s'",
                   pass->device);
}

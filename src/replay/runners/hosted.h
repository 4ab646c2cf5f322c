/* Carrying out a pass in the allocator host. */
#ifndef VS_REPLAY_RUNNERS_HOSTED_H
#define VS_REPLAY_RUNNERS_HOSTED_H

#include "replay/runners/job.h"

#define VS_TIMEOUT_DEFAULT "20"
#define VS_TIMEOUT_MOST 1000000
#define VS_TIMEOUT_OPTION                                                                   \
    {                                                                                       \
        "timeout", VS_OPTION_INTEGER, VS_TIMEOUT_DEFAULT,                                   \
            "seconds that one call may take before it counts as a hang", 1, VS_TIMEOUT_MOST \
    }

extern const vs_runner vs_torch_binary_runner;
extern const vs_runner vs_pluggable_runner;

/* A crash, a hang of `timeout` seconds or a call that is not simulated is VS_POLICY_FAULT. */
vs_status vs_hosted_run(const vs_hosted_binary *binary, uint64_t timeout, const vs_pass *pass,
                        vs_pass_result *result, vs_error *error);

#endif

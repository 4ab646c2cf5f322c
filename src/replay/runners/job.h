/* What passes between a runner and the allocator host, the child process that carries out a pass.
 *
 * Both come from one build, so structures travel as they lie in memory. The reply is still checked,
 * since a faulty allocator can overwrite anything in its process.
 */
#ifndef VS_REPLAY_RUNNERS_JOB_H
#define VS_REPLAY_RUNNERS_JOB_H

#include <limits.h>
#include <stdatomic.h>

#include "base/buffer.h"
#include "replay/pass.h"

/* The files that the host starts with. */
enum {
    VS_JOB_DESCRIPTOR = 3,
    VS_REPLY_DESCRIPTOR = 4,
    VS_PROGRESS_DESCRIPTOR = 5
};

typedef enum vs_binary_kind {
    VS_BINARY_TORCH,
    VS_BINARY_PLUGGABLE
} vs_binary_kind;

/* The allocator binary that the host is to load. */
typedef struct vs_hosted_binary {
    vs_binary_kind kind;
    char library[PATH_MAX];            /* the bridge, or the pluggable allocator */
    char allocator[PATH_MAX];          /* the library that calls CUDA */
    char settings[VS_SETTINGS_LENGTH]; /* for PYTORCH_CUDA_ALLOC_CONF */
    char allocate_name[256];
    char free_name[256];
    bool timed; /* in place of the pass, measure the allocator's bare replay loop */
} vs_hosted_binary;

/* Shared memory, by which the runner tells a hang from a long trace and says where a crash was. */
typedef struct vs_progress {
    _Atomic uint64_t crossings; /* into the binary and out again: odd while inside */
    uint64_t allocations;       /* begun so far */
} vs_progress;

/* A job as the host has it. `pass` points into the rest. */
typedef struct vs_job {
    vs_hosted_binary binary;
    vs_pass pass;
    vs_loaded_policy policy;
    char name[VS_ERROR_LENGTH];
    char device[32];
    vs_script script;
    vs_trace *trace;
} vs_job;

vs_status vs_job_encode(const vs_hosted_binary *binary, const vs_pass *pass, vs_buffer *out,
                        vs_error *error);

/* Leaves the callbacks of job->policy.table to be filled in. The job lasts as long as the process.
 */
vs_status vs_job_decode(const void *bytes, size_t size, vs_job *job, vs_error *error);

/* `outcome` has the status of the pass. */
void vs_reply_encode(const vs_error *outcome, const vs_pass_result *result, vs_buffer *out);

/* Gives the status of the pass, as if it had run here. */
vs_status vs_reply_decode(const void *bytes, size_t size, vs_pass_result *result, vs_error *error);

#endif
